"""Behind every learner: its state, its compiled agent, and keeping them in step."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rulenet.checks import Parameters, Seed, Within
from rulenet.compiled.pinning import pinned
from rulenet.conditions.base import Representation
from rulenet.core import loop
from rulenet.core.history import SUMS
from rulenet.core.population import Population, slots_for
from rulenet.learner.state import MAX_RULES, State, Statistic
from rulenet.learner.window import Window
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.storage import file
from rulenet.tasks.base import LESSON, External, Indices, Task, World

PopulationSize = Annotated[int, Within(2, MAX_RULES)]
MAX_MEMORY = 64
BURST = 0.1  # Seconds in compiled code, where Ctrl-C is not heard.


@dataclass(kw_only=True, eq=False, repr=False)
class Engine(Parameters, ABC):
    """Parameters are set, and `_state` is learned. A system fills in the hooks."""

    population_size: PopulationSize | None = None
    memory: Annotated[int, Within(0, MAX_MEMORY)] = 0
    random_state: Seed | None = None

    _state: State | None = field(default=None, init=False)
    # Derived from the state and the parameters, and dropped when they change.
    _running: loop.Agent | None = field(default=None, init=False)
    _memory: loop.Memory | None = field(default=None, init=False)  # Of that agent.
    _task: Task | None = field(default=None, init=False)
    _lesson: tuple[int, World] | None = field(default=None, init=False)
    _burst: int = field(default=1, init=False)

    _census: ClassVar[tuple[str, ...]] = ()  # The agent's own columns of the history.
    _fixed: ClassVar[tuple[str, ...]] = ("memory",)  # These shape what is learned.
    _shares_slots: ClassVar[bool] = True  # Whether copies make one macroclassifier.
    _anticipates: ClassVar[bool] = False  # Whether it learns what an action leads to.

    @abstractmethod
    def _representation(self, schema: Schema) -> Representation:
        """Choose the kind of rule."""

    @abstractmethod
    def _default_size(self, schema: Schema) -> int:
        """Derive the population size from the task."""

    @abstractmethod
    def _statistics(self, schema: Schema) -> dict[str, Statistic]:
        """Name what is learned about each rule."""

    @abstractmethod
    def _agent(self, population: Population, state: State) -> loop.Agent:
        """Put the compiled side together."""

    @property
    def _has_memory(self) -> bool:
        """Whether an action can depend on earlier steps. If so, see `_new_memory`."""
        return self.memory > 0

    def _new_memory(self, agent: loop.Agent, state: State) -> loop.Memory:
        """Make what takes an agent from step to step."""
        return Window.empty(state.schema)

    def _hand_over(self, old: Any, new: Any) -> None:
        """Amid an episode, give a new agent what the old one had yet to learn from."""

    def _own_arrays(self, schema: Schema, slots: int) -> file.Arrays:
        """Make the blank arrays for whatever else is learned."""
        return {}

    def _check_saved(self, state: State) -> None:
        """Refuse such arrays from a file, if learning could not go on from them."""

    def _suited(self, schema: Schema) -> Schema:
        """Say how a new model reads a task's inputs. Most kinds of rule need bits."""
        return replace(schema, is_numeric=False) if schema.is_numeric else schema

    def _derived(self, schema: Schema) -> dict[str, Any]:
        """Give values for the parameters that None leaves to the task."""
        return {}

    def _setting(self, name: str, schema: Schema) -> Any:
        value = getattr(self, name)
        return self._derived(schema)[name] if value is None else value

    def __setattr__(self, name: str, value: Any) -> None:
        if name[0] == "_":
            self.__dict__[name] = value
            return
        is_new_seed = name == "random_state" and value != self.random_state
        super().__setattr__(name, value)
        if self._state:
            self._running = self._task = None
            if is_new_seed:
                self._state.seed(self.random_state)

    def _checked(self, name: str, value: Any) -> Any:
        value, state = super()._checked(name, value), self._state
        if name == "population_size" and state and value not in (None, state.limit):
            raise ValueError(
                f"population_size is {state.limit:,} and cannot change once a model "
                "has rules; give them to a new model with set_rules"
            )
        if name in self._fixed and state and value != getattr(self, name):
            raise ValueError(f"{name} cannot change once a model has rules")
        return value

    def _adopt(self, task: Task) -> None:
        """Speak of inputs as this task does."""
        if task is self._task or isinstance(task, External):
            return
        state, self._task, self._lesson, self._burst = self._learned(), task, None, 1
        if state.schema != (schema := task.schema.remembering(self.memory)):
            self._representation(state.schema).confine(state.arrays["genomes"], schema)
            state.schema, self._running = schema, None
        needs_examples = self._representation(schema).reads_examples
        if (schema.is_multi_step or needs_examples) and not self.memory:
            state.examples = task.examples()

    def _learned(self) -> State:
        if self._state is None:
            raise NotLearnedError("the model has no rules yet: call learn or set_rules")
        return self._state

    def _blank(self, schema: Schema, limit: int | None = None) -> State:
        schema = schema.remembering(self.memory)
        limit = limit or self.population_size or self._default_size(schema)
        figures = SUMS + len(self._census_names(schema))
        state = State.blank(
            self._representation(schema), limit, self._statistics(schema), figures
        )
        state.arrays |= self._own_arrays(schema, slots_for(limit))
        state.seed(self.random_state)
        return state

    def _begin(self, schema: Schema, populate: bool) -> State:
        state = self._blank(schema)
        self._running, self._state = self._start(state, populate), state
        return state

    def _start(self, state: State, populate: bool) -> loop.Agent:
        self._check_together()
        arrays = state.arrays
        rules = self._representation(state.schema).compile(arrays["genomes"])
        population = Population.around(
            rules, arrays["numerosity"], arrays["timestamp"], state.limit
        )
        agent = pinned(self._agent(population, state))
        loop.start(agent, populate)
        if self._has_memory:
            last, self._memory = self._memory, pinned(self._new_memory(agent, state))
            if last:  # An episode outlasts a change of parameters.
                copy_over(last.episode(), self._memory.episode())
        return agent

    def _live(self) -> loop.Agent:
        if self._running is None:
            self._running = self._start(self._learned(), populate=False)
        return self._running

    def _run(self, task: Task, state: State, until: int) -> None:
        while state.trials < until:
            self._adopt(task)  # A callback may have changed parameters.
            agent, (number, done) = self._live(), divmod(state.trials, LESSON)
            last = self._lesson
            if last is None or last[0] != number:
                world = task.lesson(state.lesson_generator(number))
                if last is None or world.inputs is not last[1].inputs:
                    agent.population.forget()
                self._lesson = last = number, world
            trials = min(until - state.trials, LESSON - done, self._burst)
            began = perf_counter()
            loop.run(agent, self._memory, last[1], state.history, trials)
            pace = trials / max(perf_counter() - began, 1e-9)
            self._burst = max(1, min(4 * self._burst, LESSON, int(pace * BURST)))

    def _decide(self, inputs: Bits, width: int = 0) -> tuple[Indices, loop.Floats]:
        agent, count = self._live(), len(inputs)
        actions, values = np.empty(count, np.int64), np.empty((count, width))
        if count == 1:
            loop.decide(agent, inputs, actions, values)
        else:
            for rows in batches(count):
                loop.decide(agent, inputs[rows], actions[rows], values[rows])
        return actions, values

    def _census_names(self, schema: Schema) -> tuple[str, ...]:
        return "rules", self._representation(schema).size_name, *self._census


def copy_over(sources: Iterable[NDArray[Any]], targets: Iterable[NDArray[Any]]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target[:] = source


def batches(rows: int) -> list[slice]:
    """Return to Python now and then, where Ctrl-C is heard."""
    return [slice(start, start + 2 * LESSON) for start in range(0, rows, 2 * LESSON)]


class NotLearnedError(ValueError, AttributeError):
    """Also an AttributeError, so that `hasattr(model, "history_")` answers."""
