"""The public face of every learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.checks import Count, Parameters, Seed, Within, checked
from rulenet.learners import loop
from rulenet.learners.history import SUMS
from rulenet.learners.population import Population
from rulenet.learners.rulebook import Rulebook
from rulenet.learners.state import MAX_RULES, State, Statistic
from rulenet.rules.base import NOBODY, Representation
from rulenet.storage import file
from rulenet.tasks.base import LESSON, Indices, Task, World
from rulenet.tasks.features import Bits
from rulenet.tasks.schema import Schema

if TYPE_CHECKING:
    import pandas as pd

PopulationSize = Annotated[int, Within(2, MAX_RULES)]
Interval = Annotated[int, Within(1, 10**15)]
BURST = 0.1  # Seconds in compiled code, where Ctrl-C is not heard.


@dataclass(kw_only=True, eq=False, repr=False)
class Learner(Parameters, ABC):
    """A learning classifier system. Parameters are set; `_state` is learned."""

    population_size: PopulationSize | None = None
    random_state: Seed | None = None

    _state: State | None = field(default=None, init=False)
    # Derived from the state and the parameters, and dropped when they change.
    _running: loop.Agent | None = field(default=None, init=False)
    _task: Task | None = field(default=None, init=False)
    _lesson: tuple[int, World] | None = field(default=None, init=False)
    _burst: int = field(default=1, init=False)

    _census: ClassVar[tuple[str, ...]] = ()  # The agent's own columns of the history.
    _fixed: ClassVar[tuple[str, ...]] = ()  # Parameters that shape what is learned.
    _shares_slots: ClassVar[bool] = True  # Whether copies make one macroclassifier.

    @abstractmethod
    def _representation(self, schema: Schema) -> Representation:
        """Choose the kind of rule."""

    @abstractmethod
    def _default_size(self, schema: Schema) -> int:
        """Derive the population size from the task."""

    @abstractmethod
    def _statistics(self) -> dict[str, Statistic]:
        """Name what is learned about each rule."""

    @abstractmethod
    def _own_arrays(self, schema: Schema) -> file.Arrays:
        """Make the blank arrays for whatever else is learned."""

    @abstractmethod
    def _agent(self, population: Population, state: State) -> loop.Agent:
        """Put the compiled side together."""

    def learn(
        self,
        task: Task,
        trials: int,
        *,
        callback: Callable[[Self], bool | None] | None = None,
        every: int = 1000,
    ) -> Self:
        """Run `trials` more explore trials, each followed by an exploit trial.

        `callback(model)` is called after every `every` of them and after the last.
        It stops learning by returning True.
        """
        trials, every = (
            checked("trials", trials, Count),
            checked("every", every, Interval),
        )
        if not (callback is None or callable(callback)):
            raise TypeError(f"callback must be callable, not {callback!r}")
        task = self._view(task)
        if self._state is None:
            task.lesson(np.random.default_rng(0))  # If it fails, the model stays new.
        state = self._state or self._begin(task.schema, populate=True)
        self._adopt(task)
        while trials:
            stretch = min(trials, every) if callback else trials
            self._run(task, state, state.trials + stretch)
            trials -= stretch
            if callback and callback(self):
                break
        return self

    def evaluate(self, task: Task) -> float:
        """Measure greedy play on a task, changing nothing."""
        task, model = self._view(task), self
        if self._state is None:
            model = type(self)(**self.get_params())
            model._begin(task.schema, populate=False)
        return task.score(lambda inputs: model._decide(inputs)[0])

    def act(self, observation: Any) -> Any:
        """Give the greedy action for an observation, or for each row of a 2-D array."""
        inputs, is_batch = self.schema_.read(observation)
        actions = self._decide(inputs)[0]
        if is_batch:
            return self.schema_.action_values[actions]
        return self.schema_.actions[actions[0]]

    def action_values(self, observation: Any) -> NDArray[np.float64]:
        """Give the reward expected of each action, in the order of the task's."""
        inputs, is_batch = self.schema_.read(observation)
        values = self._decide(inputs, len(self.schema_.actions))[1] * self.schema_.unit
        return values if is_batch else values[0]

    def match(self, observation: Any) -> Indices:
        """Give, for each of `rules()`, the number of the action it advocates, or -1."""
        inputs, is_batch = self.schema_.read(observation)
        book = self._rulebook()
        actions = np.full((len(inputs), len(book.genomes)), NOBODY)
        for rows in _batches(len(inputs)):
            loop.poll(self._live().population, inputs[rows], book.rows, actions[rows])
        return actions if is_batch else actions[0]

    def reset(self) -> None:
        """Begin a new episode. A learner without memory has nothing to forget."""

    @property
    def schema_(self) -> Schema:
        """The inputs and actions that the model has learned with."""
        return self._learned().schema

    @property
    def trials_(self) -> int:
        """The number of trials so far."""
        return self._state.trials if self._state else 0

    @property
    def history_(self) -> "pd.DataFrame":
        """The learning curve: means over exploit trials, and a census of the rules."""
        import pandas as pd

        return pd.DataFrame(self._curve())

    def summary(self) -> dict[str, float]:
        """Give the last row of `history_`, or nothing before the first trial."""
        curve = self._curve() if self.trials_ else {}
        return {name: column[-1].item() for name, column in curve.items()}

    def rules(self, *, text: bool = True) -> "pd.DataFrame":
        """List the distinct rules, those whose copies predict most reward first.

        The `text` column words each rule, which takes a while for many networks.
        """
        representation = self._representation(self.schema_)
        return self._rulebook().table(representation, self._learned(), text)

    def set_rules(self, rules: Any, task: Task | None = None) -> Self:
        """Replace the population with a table like `rules()`.

        Only `condition` and `action` are required. A model that has not learned takes
        its inputs and actions from `task` or, failing that, from the rules.
        """
        import pandas as pd

        table = pd.DataFrame(rules)
        if not {"condition", "action"} <= set(table.columns):
            raise ValueError("rules need the columns 'condition' and 'action'")
        if not all(isinstance(condition, str) for condition in table["condition"]):
            raise ValueError("each condition must be text; read files with dtype=str")
        if task is not None:
            schema = (task := self._view(task)).schema
        elif self._state:
            schema = self._state.schema
        else:
            schema = self._representation(Schema.of_bits(1)).schema_of(table)
        book = Rulebook.parse(table, self._representation(schema), self._statistics())
        state = self._state or self._blank(schema)
        self._write(book, state)
        self._state, self._running = state, None
        if task is not None:
            self._adopt(task)
        return self

    def describe(self, top: int = 10) -> str:
        """Say in words what the first `top` of `rules()` do."""
        state, book = self._learned(), self._rulebook()
        heading = (
            f"{self!r} after {state.trials:,} trials: {len(book.genomes):,} distinct "
            f"rules, {book.numerosity.sum():,} with copies"
        )
        representation = self._representation(state.schema)
        return (
            f"{heading}\n{book.text(representation, state, checked('top', top, Count))}"
        )

    def wiring(self, rule: int = 0) -> Any:
        """Give the network in a row of `rules()`, for `plot_wiring`."""
        genomes, state = self._rulebook().genomes, self._learned()
        if checked("rule", rule, Count) >= len(genomes):
            raise ValueError(f"there is no rule {rule}: the model has {len(genomes):,}")
        return self._representation(state.schema).wiring(genomes[rule], state.examples)

    def save(self, path: file.PathLike) -> None:
        """Write the model, whole, for `rulenet.load`."""
        file.write(path, self.to_contents())

    def to_contents(self) -> file.Contents:
        """Give what a model file holds."""
        self._check_together()  # Or the file would not open.
        header = {"model": type(self).__name__, "parameters": self.get_params()}
        if (state := self._state) is None:
            return file.Contents(header, {})
        learned = {"schema": state.schema.to_json(), "population_size": state.limit}
        return file.Contents(header | learned, state.to_arrays())

    @classmethod
    def from_contents(cls, contents: file.Contents) -> Self:
        header, arrays = contents
        model = cls(**header["parameters"])
        if arrays:
            schema = Schema.from_json(header["schema"])
            limit = checked(
                "population_size", header["population_size"], PopulationSize
            )
            state = model._blank(schema, limit)
            state.fill(arrays, model._representation(schema))
            model._state = state
        return model

    def __str__(self) -> str:
        return self.describe() if self._state else repr(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_contents, (self.to_contents(),)

    def __setattr__(self, name: str, value: Any) -> None:
        is_new_seed = name == "random_state" and value != self.random_state
        super().__setattr__(name, value)
        if not name.startswith("_") and self._state:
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

    def _view(self, task: Task) -> Task:
        if not isinstance(task, Task):
            raise TypeError(f"expected a task, such as Multiplexer(11), not {task!r}")
        return task.seen_through(self._state.schema) if self._state else task

    def _adopt(self, task: Task) -> None:
        """Speak of inputs as this task does."""
        if task is self._task:
            return
        state, self._task, self._lesson, self._burst = self._learned(), task, None, 1
        if state.schema != task.schema:
            state.schema, self._running = task.schema, None
        if self._representation(task.schema).reads_examples:
            state.examples = task.examples()

    def _learned(self) -> State:
        if self._state is None:
            raise NotLearnedError("the model has no rules yet: call learn or set_rules")
        return self._state

    def _blank(self, schema: Schema, limit: int | None = None) -> State:
        limit = limit or self.population_size or self._default_size(schema)
        figures = SUMS + len(self._census_names(schema))
        state = State.blank(
            self._representation(schema), limit, self._statistics(), figures
        )
        state.arrays |= self._own_arrays(schema)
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
        agent = self._agent(population, state)
        loop.start(agent, populate)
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
            loop.run(agent, last[1], state.history, trials)
            pace = trials / max(perf_counter() - began, 1e-9)
            self._burst = max(1, min(4 * self._burst, LESSON, int(pace * BURST)))

    def _decide(self, inputs: Bits, width: int = 0) -> tuple[Indices, loop.Floats]:
        actions, values = (
            np.empty(len(inputs), np.int64),
            np.empty((len(inputs), width)),
        )
        for rows in _batches(len(inputs)):
            loop.decide(self._live(), inputs[rows], actions[rows], values[rows])
        return actions, values

    def _rulebook(self) -> Rulebook:
        return Rulebook.of(self._learned())

    def _write(self, book: Rulebook, state: State) -> None:
        book.write(state, self._shares_slots)

    def _census_names(self, schema: Schema) -> tuple[str, ...]:
        return "rules", self._representation(schema).size_name, *self._census

    def _curve(self) -> dict[str, NDArray[Any]]:
        curve = self._learned().history.columns(self._census_names(self.schema_))
        errors = (name for name in curve if name.endswith("error"))
        return curve | {name: curve[name] * self.schema_.unit for name in errors}


def _batches(rows: int) -> list[slice]:
    """Return to Python now and then, where Ctrl-C is heard."""
    return [slice(start, start + 2 * LESSON) for start in range(0, rows, 2 * LESSON)]


class NotLearnedError(ValueError, AttributeError):
    """Also an AttributeError, so that `hasattr(model, "history_")` answers."""
