"""RuleNetPolicy: the public face of the search."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import field
from functools import partial, update_wrapper
from typing import Annotated, Any, Self

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box
from numpy.typing import NDArray
lazy import pandas as pd
lazy from matplotlib.figure import Figure

from rulenet.checks import Count, NotLearnedError, Parameters, Seed, Within, checked
from rulenet.estimators.policy.episodes import Controller, Game, play_all
from rulenet.estimators.policy.saving import restore_search, search_contents
from rulenet.estimators.policy.search import Field, OutOfSteps, Player, PolicySearch
from rulenet.estimators.policy.workers import Workers
from rulenet.ruleset import text
from rulenet.ruleset.model import Model
from rulenet.ruleset.ruleset import RuleSet
from rulenet.schema.parts import as_rows
from rulenet.schema.spaces import Spaces
from rulenet.storage import file
from rulenet.tasks.base import Task
from rulenet.tasks.gym.environment import EPISODES, Environment
from rulenet.tasks.mazes.maze import Maze
lazy from rulenet.estimators.policy.imitating import Classroom, follow_teacher
lazy from rulenet.estimators.policy.pictures import plot_curve, plot_policy

Positive = Annotated[int, Within(1, 10**15)]
WorkerCount = Annotated[int, Within(1, 1024)]
IMITATION_STEPS = 100_000


def suits(task: Task) -> bool:
    """Say whether this is the better learner for a task: wherever numbers are real."""
    if not isinstance(task, Environment):
        return False
    is_continuous = isinstance(task.env.action_space, Box)
    return is_continuous or Spaces.of(task.env.observation_space, 1).has_reals


def default_steps(task: Any) -> int:
    """Choose a budget from the number of inputs, and the length of an episode."""
    with _opened(task) as opened:
        inputs = len(Spaces.of(opened.env.observation_space, 1).slots)
        return max(300_000 if inputs <= 6 else 1_000_000, 10 * opened.max_steps)


class _AlsoOnClass:
    """A method that, called on the class, works on a new instance with the defaults."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method

    def __get__(self, instance: Any, owner: type) -> Callable[..., Any]:
        bound = partial(self.method, owner() if instance is None else instance)
        return update_wrapper(bound, self.method, updated=())


class RuleNetPolicy(Parameters, Model):
    """A short list of rules that controls an environment, evolved for its return.

    Args:
        max_rules: The most rules that the policy may have. It uses as few as it can.
        memory: How many earlier observations and actions the rules see.
        random_state: The seed. It gives the same policy on any number of workers.
    """

    max_rules: Annotated[int, Within(1, 64)] = 8
    memory: Annotated[int, Within(0, 64)] = 0
    random_state: Seed | None = None

    _search: PolicySearch | None = field(default=None, init=False)
    _spare: int = field(default=0, init=False)  # Steps that the last budget left over.
    _controller: Controller | None = field(default=None, init=False)  # For `act`.

    learns_from = "task"

    def learn(
        self,
        env: Any,
        steps: int | None = None,
        *,
        workers: int | None = None,
        callback: Callable[[Self], bool | None] | None = None,
        every: int = 10_000,
    ) -> Self:
        """Search for `steps` more steps of an environment, counting every one.

        Only whole episodes are played. What is left over goes to the next call.

        Args:
            env: A Gymnasium environment, or its id or `EnvSpec`; or a maze.
            steps: The budget. By default 300,000, or a million with over 6 inputs,
                and it then stops early with a policy that never fails.
            workers: Processes that play, which needs an id. By default one a core.
            callback: Called with the policy after about `every` steps, and at the end.
                It stops learning by returning True.
        """
        workers = checked("workers", workers, WorkerCount | None)
        every = checked("every", every, Positive)
        if not (callback is None or callable(callback)):
            raise TypeError(f"callback must be callable, not {callback!r}")
        with _opened(env) as task, ExitStack() as stack:
            until_solved = steps is None
            steps = _budget(default_steps(task) if steps is None else steps, task)
            search = self._search or self._new_search(task)
            search.interface.check(task)
            player: Player = partial(play_all, task.env, search.interface)
            if isinstance(env, str | EnvSpec) and workers != 1:
                pool = Workers(task.env, search.interface, workers, steps)
                player = stack.enter_context(closing(pool)).play
            elif workers not in (None, 1):
                raise ValueError(
                    "workers make their own environments: give learn an id"
                )
            budget, due = search.steps + self._spare + steps, search.steps + every
            self._search, self._spare = search, 0
            is_stopped = False

            def report() -> None:
                nonlocal due, is_stopped
                if callback and search.steps >= due:
                    due = search.steps + every
                    if is_stopped := bool(callback(self)):
                        raise OutOfSteps

            playing = Field(
                search, player, budget, self.max_rules, task.max_steps, report
            )
            playing.run(until_solved)
            self.reset()
            if playing.cuts:
                task.warn_of_cuts(f"{playing.cuts:,} episodes")
        if not is_stopped:
            is_done = until_solved and search.standing.is_solved
            self._spare = 0 if is_done else budget - search.steps
            if callback:
                callback(self)
        return self

    @_AlsoOnClass
    def imitate(
        self, teacher: Callable[[Any], Any], env: Any, steps: int = IMITATION_STEPS
    ) -> Self:
        """Replace the rules by a few that act as `teacher(observation)` does.

        It takes at most `steps` steps. `learn` can then improve on the teacher.
        """
        if not callable(teacher):
            raise TypeError(
                "the teacher must be a function of an observation, such as a model's "
                f"act or predict, not {teacher!r:.80}"
            )
        with _opened(env) as task:
            search, steps = self._new_search(task), _budget(steps, task)
            room = Classroom(teacher, task.env, search.interface)
            try:
                follow_teacher(search, room, steps, self.max_rules, task.max_steps)
            finally:
                if search.has_begun:  # A teacher that fails at once costs no rules.
                    self._search, self._spare, self._controller = search, 0, None
        return self

    def act(self, observation: Any, *, action_mask: Any = None) -> Any:
        """Give the action for an observation, or for each of many.

        `action_mask` has a 1 for each discrete action that is allowed. With memory each
        call is one step of an episode, until `reset`.
        """
        search = self._learned()
        interface, champion = search.interface, search.standing.champion
        if action_mask is not None and not interface.is_discrete:
            raise ValueError("an action_mask needs discrete actions")
        controller = self._controller
        if controller is None or controller.policy is not champion:
            controller = self._controller = Controller(interface, champion)
        controller.forget()
        if not controller.is_row(observation):
            rows, is_batch = as_rows(interface.parts, observation)
            if is_batch:
                return controller.act_on_each(rows, action_mask)
        return controller.act(observation, action_mask)

    def reset(self) -> None:
        """Begin a new episode. A policy without memory has nothing to forget."""
        self._controller = None

    def evaluate(self, env: Any) -> float:
        """Give the mean return from the seeds 0 to 99, which learning never plays."""
        with _opened(env) as task:
            search = self._search or self._new_search(task)
            search.interface.check(task)
            policy, returns, cuts = search.standing.champion, [], 0
            games = [Game(policy, seed, task.max_steps) for seed in range(EPISODES)]
            for episode in play_all(task.env, search.interface, games):
                returns.append(math.fsum(episode.rewards))
                cuts += (
                    len(episode.rewards) == task.max_steps and not episode.is_terminal
                )
            if cuts:
                task.warn_of_cuts(f"{cuts} of {EPISODES} episodes")
        return math.fsum(returns) / EPISODES

    @property
    def has_learned(self) -> bool:
        return self._search is not None

    @property
    def steps_(self) -> int:
        """The steps that have been taken in environments so far."""
        return self._search.steps if self._search else 0

    @property
    def history_(self) -> pd.DataFrame:
        """The best policy after each round: its return in learning, and its size."""
        return pd.DataFrame(self.curve())

    def curve(self) -> dict[str, NDArray[Any]]:
        """Give the columns of `history_`, without importing pandas."""
        search = self._learned()
        standing, rows = search.standing, list(search.state[0].history)
        if not rows or rows[-1][0] < search.steps:
            champion = standing.champion
            rows.append(
                (search.steps, standing.score, champion.rules, champion.numbers)
            )
        columns = zip(
            ("step", "return", "rules", "numbers"), np.transpose(rows), strict=True
        )
        return {n: c if n == "return" else c.astype(np.int64) for n, c in columns}

    def summary(self) -> dict[str, float]:
        """Give the last row of `history_`, or nothing before learning."""
        curve = self.curve() if self._search else {}
        return {name: column[-1].item() for name, column in curve.items()}

    def rule_set(self) -> RuleSet:
        search = self._learned()
        return search.interface.rule_set(search.standing.champion)

    def rules(self) -> pd.DataFrame:
        """List the rules in their order. `share` is of the steps that each decides."""
        rules = self.rule_set()
        words = [text.say_rule(rules, rule) for rule in rules.rules]
        return pd.DataFrame(
            {"condition": rules.conditions(), "share": self._shares(), "text": words}
        )

    def describe(self, top: int | None = None) -> str:
        shares = [f"{share:.0%}" for share in self._shares()]
        rules = self.rule_set().describe(top, {"share": shares})
        return f"{self!r} after {self.steps_:,} steps\n{rules}"

    def plot_history(self) -> Figure:
        """Draw the best policy's return and size against the steps."""
        return plot_curve(self.history_)

    def plot_policy(
        self, x: str | int | None = None, y: str | int | None = None
    ) -> Figure:
        """Draw the action over two inputs, given by name or place.

        By default they are the two that matter most. The others stay at their medians.
        """
        search = self._learned()
        return plot_policy(search.interface, search.standing, x, y)

    def to_contents(self) -> file.Contents:
        header = {"model": self.saved_name, "parameters": self.get_params()}
        if self._search is None:
            return file.Contents(header, {})
        learned, arrays = search_contents(self._search)
        return file.Contents(header | learned | {"spare": self._spare}, arrays)

    @classmethod
    def from_contents(cls, contents: file.Contents) -> Self:
        model = cls(**contents.header["parameters"])
        if contents.arrays:
            model._search = restore_search(contents)
            model._spare = checked("spare", contents.header["spare"], Count)
            model.set_params(**model.get_params())  # They must fit the rules.
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_contents, (self.to_contents(),)

    def _checked(self, name: str, value: Any) -> Any:
        value = super()._checked(name, value)
        if search := self._search:
            if name == "memory" and value != search.interface.memory:
                raise ValueError("memory cannot change once the policy has rules")
            if name == "max_rules" and value < (rules := search.most_rules):
                raise ValueError(f"max_rules cannot fall below the {rules} in use")
        return value

    def _new_search(self, task: Environment) -> PolicySearch:
        seed: Any = np.random.SeedSequence(self.random_state).entropy
        return PolicySearch.of(task, self.memory, seed)

    def _learned(self) -> PolicySearch:
        if self._search is None:
            raise NotLearnedError("the policy has no rules yet: call learn or imitate")
        return self._search

    def _shares(self) -> NDArray[np.float64]:
        standing = self._learned().standing
        deciders = standing.champion.deciders(standing.states)
        return np.bincount(deciders, minlength=standing.champion.rules) / len(deciders)


@contextmanager
def _opened(given: Any) -> Iterator[Environment]:
    """Give the task, and afterwards close its environment if it was made here."""
    if isinstance(given, Maze):
        given = Environment(given.to_env(), action_names=given.schema.action_words)
    if isinstance(given, Task) and not isinstance(given, Environment):
        raise ValueError(
            f"RuleNetPolicy learns an environment or a maze, not {given!r}"
        )
    task = given if isinstance(given, Environment) else Environment(given)
    try:
        yield task
    finally:
        if isinstance(given, str | EnvSpec):
            task.env.close()


def _budget(steps: Any, task: Environment) -> int:
    if (steps := checked("steps", steps, Count)) < task.max_steps:
        raise ValueError(
            f"steps must cover one episode of {task!r}, which may take "
            f"{task.max_steps:,}, and is {steps:,}"
        )
    return int(steps)
