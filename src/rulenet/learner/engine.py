"""Behind every learner: its state, its compiled agent, and keeping them in step."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import perf_counter
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.binding import bound
from rulenet.compiled.pinning import pinned
from rulenet.conditions.base import NOBODY, Genomes
from rulenet.conditions.ternary import Ternary
from rulenet.core import loop
from rulenet.core.population import Population
from rulenet.learner.recipe import Recipe
from rulenet.learner.rulebook import Rulebook
from rulenet.learner.state import CORE, State
from rulenet.learner.window import Window
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.tasks.base import LESSON, External, Indices, Quiz, Task, World

BURST = 0.1  # Seconds in compiled code, where Ctrl-C is not heard.
SEEN = 256  # Inputs enough to tell which rules the model follows.


class Engine:
    """Runs a recipe on a state. Its inputs are encoded, and its actions are numbers.

    The recipe and the agent are made when they are first needed, and again after
    `restart`. Only the state is ever saved.
    """

    def __init__(self, make_recipe: Callable[[Schema], Recipe], schema: Schema) -> None:
        self.make_recipe, recipe = make_recipe, make_recipe(schema)
        self.has_memory = bool(schema.memory or recipe.memory)
        if self.has_memory and not schema.is_multi_step:
            raise ValueError(
                "a model with memory needs a task of many steps, such as a maze or "
                "Recall(2); to set_rules, give it as task="
            )
        self.state = _blank(recipe)
        self.state.seed(recipe.settings.random_state)
        self.memory: loop.Memory | None = None
        self.running: loop.Agent | None = None  # The agent, if it has been built.
        self.task: Task | None = None  # The last that was adopted.
        self.lesson: tuple[int, World] | None = None  # Its number, and its world.
        # The task's optimal rules, [O], if it knows them.
        self.optimal = np.empty((0, recipe.conditions.words), np.int64)
        self._recipe: Recipe | None = recipe
        self._stage: Task | None = None  # The task as it stood in the last lesson.
        self._burst = 1  # Trials to a call of compiled code.
        # The trials so far at the last `step`, and its action. A trial ends an episode.
        self._acted = 0, NOBODY
        self._follow: Any = None

    @property
    def recipe(self) -> Recipe:
        if self._recipe is None:
            self._recipe = self.make_recipe(self.state.schema)
            self._follow_recipe(self._recipe)
        return self._recipe

    def _follow_recipe(self, recipe: Recipe) -> None:
        """If new parameters have brought other parts, hand the rules over to those."""
        state = self.state
        before = {*state.saved, *state.statistics}
        if before == {*CORE, *recipe.saved, *recipe.statistics}:
            return
        book, blank = self.rulebook(), _blank(recipe)
        statistics = {
            name: book.statistics.get(
                name, kind.filled(len(book.genomes), state.schema)
            )
            for name, kind in recipe.statistics.items()
        }
        state.become(blank)
        state.review_due[0] = 0
        self._write(book._replace(statistics=statistics))

    @property
    def agent(self) -> loop.Agent:
        return self.running or self.start()

    def start(self, populate: bool = False) -> loop.Agent:
        """Build the agent from the state, and if asked let it make its first rules."""
        recipe, state, arrays = self.recipe, self.state, self.state.arrays
        if populate and recipe.begin:
            recipe.begin(state)
        rules = recipe.conditions.compile(arrays["genomes"])
        population = Population.around(
            rules, arrays["numerosity"], arrays["timestamp"], state.limit
        )
        agent = pinned(recipe.agent(population, state))
        self._history = pinned(state.history)
        loop.start(agent, populate)
        if self.has_memory:
            own, last = recipe.memory, self.memory
            ignores_bumps = recipe.settings.memory != "auto"
            self.memory = pinned(
                own(agent, state) if own else Window.empty(state.schema, ignores_bumps)
            )
            if last:  # An episode outlasts a change of parameters.
                copy_over(last.episode(), self.memory.episode())
        self.running = agent
        return agent

    def restart(self) -> None:
        """Drop the agent. Call it after changing the state's arrays from Python."""
        self.running = None

    def change_recipe(self, make_recipe: Callable[[Schema], Recipe]) -> None:
        self.make_recipe = make_recipe
        self._recipe = self.running = self.task = None

    def change_schema(self, schema: Schema) -> None:
        self.state.schema, self._recipe, self.running = schema, None, None

    def adopt(self, task: Task) -> None:
        """Take on a task's names, ranges and typical inputs."""
        if task is self.task or isinstance(task, External):
            return
        state, self.task, self.lesson, self._burst = self.state, task, None, 1
        if state.schema != (schema := task.schema.remembering(state.schema.memory)):
            self.recipe.conditions.confine(state.arrays["genomes"], schema)
            self.change_schema(schema)
        needs_examples = schema.is_multi_step or self.recipe.conditions.reads_examples
        if needs_examples and not schema.memory:
            state.examples = task.examples()

    def run(self, task: Task, until: int) -> None:
        """Run trials in a compiled world, until there have been so many in all."""
        state = self.state
        self.adopt(task)
        while True:
            if self.review():  # A run of no trials takes a census of the new rules.
                self._run_lesson(task, max(state.trials - 1, 0) // LESSON, 0)
            if state.trials >= until:
                return
            before, began = state.trials, perf_counter()
            trials = min(until - before, LESSON - before % LESSON, self._burst)
            self._run_lesson(task, before // LESSON, trials)
            pace = (state.trials - before) / max(perf_counter() - began, 1e-9)
            self._burst = max(1, min(16 * self._burst, LESSON, int(pace * BURST)))

    def _run_lesson(self, task: Task, number: int, trials: int) -> None:
        world, agent, state = self.world(task, number), self.agent, self.state
        arguments = self.memory, world, self._history, self.optimal, state.review_due
        try:
            loop.run(agent, *arguments, trials)
        except Exception:
            self.recover()
            raise

    def recover(self) -> None:
        """Leave a model that can be saved, after an error amid a step."""
        numerosity = self.state.arrays["numerosity"]
        # An offspring may have been counted, and no rule yet deleted for it.
        numerosity[numerosity.argmax()] -= numerosity.sum() > self.state.limit
        self.restart()

    def world(self, task: Task, number: int) -> World:
        """Give the lesson of this number."""
        if (last := self.lesson) is not None and last[0] == number:
            return last[1]
        if (stage := task.at(number * LESSON)) is not self._stage:
            self._stage, self.optimal = stage, self._optimal_genomes(stage)
        world = stage.lesson(self.state.lesson_generator(number))
        if self.recipe.tests_first and isinstance(world, Quiz) and world.max_steps == 1:
            world = world.tested_first()
        world = pinned(world)
        if last is None or world.inputs is not last[1].inputs:
            self.agent.population.forget()
        self.lesson = number, world
        return world

    def _optimal_genomes(self, task: Task) -> Genomes:
        """Only ternary rules that advocate an action can be those of [O]."""
        conditions = self.recipe.conditions
        is_classic = isinstance(conditions, Ternary) and not self.recipe.advocacy
        rules = task.optimal_rules() if is_classic and not self.has_memory else None
        return cast(Ternary, conditions).pack(*rules) if rules else self.optimal[:0]

    def review(self) -> bool:
        """Hold the recipe's review, if the agent has asked for one. Say if it had."""
        if not (self.state.review_due[0] and (review := self.recipe.review)):
            return False
        agent, self.running = self.agent, None  # An interrupted review leaves none.
        schema = self.state.schema
        if not review(self.state, agent):
            self.running = agent
        self.state.review_due[0] = 0  # Only now: after Ctrl-C it is held again.
        if self.state.schema is not schema:  # It now remembers more steps, or fewer.
            self.has_memory = self.state.schema.memory > 0
            task, self.optimal = self.task, self.optimal[:0]
            self.memory = self._follow = self._recipe = self._stage = self.task = None
            if task:
                self.adopt(task)
        return True

    def decide(self, inputs: Bits, width: int = 0) -> tuple[Indices, loop.Floats]:
        """Give each row's greedy action, and the first `width` actions' values."""
        agent, count = self.agent, len(inputs)
        actions, values = np.empty(count, np.int64), np.empty((count, width))
        if count == 1:
            loop.decide(agent, inputs, actions, values)
        else:
            for rows in _batches(count):
                loop.decide(agent, inputs[rows], actions[rows], values[rows])
        return actions, values

    @contextmanager
    def masked(self, allowed: NDArray[np.bool_] | None) -> Iterator[None]:
        """For a while, rule out the actions that are not `allowed`."""
        flags = self.agent.prediction_array.allowed
        flags[:] = True if allowed is None else allowed
        try:
            yield
        finally:
            flags[:] = True

    def poll(self, inputs: Bits) -> Indices:
        """Give, for each row and each rule of the rulebook, its action or NOBODY."""
        book, population = self.rulebook(), pinned(self.agent.population)
        actions = np.full((len(inputs), len(book.genomes)), NOBODY)
        for rows in _batches(len(inputs)):
            loop.poll(population, inputs[rows], book.rows, actions[rows])
        if self.recipe.advocacy:
            return np.where(actions == NOBODY, NOBODY, book.genomes[:, 0])
        return actions

    def rulebook(self) -> Rulebook:
        book = Rulebook.of(self.state)
        if self.recipe.advocacy:
            book.genomes[:, 0] = self.recipe.advocacy(book)
        return book

    def followed_first(self, book: Rulebook) -> Indices:
        """Order the rules so that, in a maze, those that are overruled come last."""
        seen = self.state.examples[:SEEN]
        if self.has_memory or not (self.state.schema.is_multi_step and len(seen)):
            return np.arange(len(book.genomes))
        actions = self.poll(seen)
        followed = (actions == self.decide(seen)[0][:, None]).sum(axis=0)
        is_overruled = followed < np.maximum((actions != NOBODY).sum(axis=0), 1)
        return np.argsort(is_overruled, kind="stable")

    def write(self, book: Rulebook) -> None:
        """Replace the population."""
        self._write(book)
        # Later rewards must not change the unit that these rules were given in.
        self.change_schema(replace(self.state.schema, knows_reward=True))

    def _write(self, book: Rulebook) -> None:
        if self.recipe.complete:
            self.recipe.complete(book)
        book.write(self.state, self.recipe.shares_slots)
        self.state.reset_parts()

    def curve(self) -> dict[str, NDArray[Any]]:
        """Give the columns of `history_`, without importing pandas."""
        schema, recipe = self.state.schema, self.recipe
        curve = self.state.history.columns(recipe.conditions.size_name, recipe.census)
        errors = [name for name in curve if name.endswith("error")]
        curve |= {name: curve[name] * schema.unit for name in errors}
        if schema.is_function:  # No answer is right or wrong, only near or far.
            curve["performance"] = curve["error"].copy()
        return curve

    # The rest is for a model with memory, to which each observation is a step.

    def step(self, observation: Any) -> int:
        """Take an observation as the next step, and give the greedy action."""
        inputs, is_batch = self.state.schema.present.read(observation)
        if is_batch:
            raise ValueError(
                "a model with memory takes the steps of an episode one at a time, "
                "not a batch"
            )
        agent, trials = self.agent, self.state.trials
        action = self._acted[1] if self._acted[0] == trials else NOBODY
        arguments = agent, self.memory, inputs, action
        self._follow = self._follow or bound(loop.follow, *arguments)
        self._acted = trials, int(self._follow(*arguments))
        return self._acted[1]

    def leave_episode(self) -> None:
        """Make the next `step` the first of an episode."""
        self._acted = 0, NOBODY

    def shown(self, inputs: Bits, row: int = 0) -> Bits:
        """Give what rules were shown of the last step, which was this row of inputs."""
        inputs, row = loop.show(self.memory, inputs, row)
        return inputs[row : row + 1]

    def score_in_steps(self, task: Task) -> float:
        """Play greedily from each start of a compiled world, and give the mean."""
        agent, memory, exam = self.agent, self.memory, task.exam()
        assert memory is not None
        turns = len(exam.order)
        totals = (
            loop.rehearse(agent, memory, exam, first, min(first + 64, turns))
            for first in range(0, turns, 64)  # Ctrl-C is heard in between.
        )
        agent.population.forget()
        return sum(totals) / turns

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Come back to the present episode afterwards."""
        if not self.has_memory:
            yield
            return
        agent, memory, acted = self.agent, self.memory, self._acted
        assert memory is not None
        copies = [array.copy() for array in memory.episode()]
        try:
            yield
        finally:
            copy_over(copies, memory.episode())
            self.memory, self._acted = memory, acted
            agent.population.forget()


def _blank(recipe: Recipe) -> State:
    limit, figures = recipe.settings.population_size, len(recipe.census)
    return State.blank(
        recipe.conditions, limit, recipe.statistics, recipe.saved, figures
    )


def copy_over(sources: Iterable[NDArray[Any]], targets: Iterable[NDArray[Any]]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target[:] = source


def _batches(rows: int) -> list[slice]:
    """Return to Python now and then, where Ctrl-C is heard."""
    return [slice(start, start + 2 * LESSON) for start in range(0, rows, 2 * LESSON)]
