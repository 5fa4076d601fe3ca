"""The public face of every learner."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.checks import Count, Within, checked
from rulenet.compaction.cut import cut_down
from rulenet.compaction.situations import situations
from rulenet.conditions.base import NOBODY
from rulenet.conditions.custom import Condition
from rulenet.core import loop
from rulenet.core.population import slots_for
from rulenet.learner.engine import PopulationSize, batches
from rulenet.learner.remembering import Remembering
from rulenet.learner.rulebook import Rulebook
from rulenet.learner.state import State
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.storage import file
from rulenet.tasks.base import External, Indices, Task, as_task
from rulenet.tasks.real import RealFunction

if TYPE_CHECKING:
    import pandas as pd
    from gymnasium import Env

Interval = Annotated[int, Within(1, 10**15)]
SEEN = 256  # Inputs enough to tell which rules the model follows.


@dataclass(kw_only=True, eq=False, repr=False)
class Learner(Remembering):
    """A learning classifier system."""

    def learn(
        self,
        task: "Task | Env[Any, Any]",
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
        run: Any = self._play if isinstance(task, External) else self._run
        self.reset()
        if self._state is None and not isinstance(task, External):
            task.lesson(np.random.default_rng(0))  # If it fails, the model stays new.
        state = self._state or self._begin(task.schema, populate=True)
        self._adopt(task)
        while trials:
            stretch = min(trials, every) if callback else trials
            run(task, state, state.trials + stretch)
            trials -= stretch
            if callback and callback(self):
                break
        return self

    def evaluate(self, task: "Task | Env[Any, Any]") -> float:
        """Measure greedy play on a task, changing nothing."""
        task, model = self._view(task), self
        if self._state is None:
            model = type(self)(**self.get_params())
            model._begin(task.schema, populate=False)
        if self._has_memory:
            return model._score_in_steps(task)
        if isinstance(task, External):
            return model._mean_return(task)  # type: ignore[arg-type]
        if isinstance(task, RealFunction):
            unit = task.schema.unit
            return task.error(lambda inputs: model._decide(inputs, 1)[1][:, 0] * unit)
        return task.score(lambda inputs: model._decide(inputs)[0])

    def act(self, observation: Any) -> Any:
        """Give the greedy action for an observation, or for each row of a 2-D array.

        With memory each call is one step of an episode, until `reset`.
        """
        if self._has_memory:
            return self.schema_.actions[self._step(observation)]
        schema = self._learned().schema
        inputs, is_batch = schema.read(observation)
        actions = self._decide(inputs)[0]
        return schema.action_values[actions] if is_batch else schema.actions[actions[0]]

    def action_values(self, observation: Any) -> NDArray[np.float64]:
        """Give the reward expected of each action, in the order of the task's."""
        schema = self.schema_
        with self._shown(observation) as (inputs, is_batch):
            values = self._decide(inputs, len(schema.actions))[1] * schema.unit
        return values if is_batch else values[0]

    def match(self, observation: Any) -> Indices:
        """Give, for each of `rules()`, the number of the action it advocates, or -1."""
        with self._shown(observation) as (inputs, is_batch):
            actions = self._poll(inputs)
        return actions if is_batch else actions[0]

    def reset(self) -> None:
        """Begin a new episode. A learner without memory has nothing to forget."""
        self._leave_episode()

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

    def set_rules(self, rules: Any, task: "Task | Env[Any, Any] | None" = None) -> Self:
        """Replace the population with a table like `rules()`.

        Statistics are optional. A model that has not learned takes its inputs and
        actions from `task` or, failing that, from the rules.
        """
        import pandas as pd

        table = pd.DataFrame(rules)
        blank = self._representation(Schema.of_bits(1))
        if lacking := [c for c in blank.written_columns if c not in table.columns]:
            raise ValueError(f"rules need the column {lacking[0]!r}")
        if not all(isinstance(condition, str) for condition in table["condition"]):
            raise ValueError("each condition must be text; read files with dtype=str")
        if task is not None:
            schema = (task := self._view(task)).schema
        elif self._state:
            schema = self._state.schema
        else:
            schema = blank.schema_of(table)
        state = self._state or self._blank(schema)
        representation = self._representation(schema.remembering(self.memory))
        book = Rulebook.parse(table, representation, state.statistics)
        self._write(book, state)
        self._leave_episode()
        state.schema = replace(state.schema, knows_reward=True)  # Or units would move.
        self._state, self._running = state, None
        if task is not None:
            self._adopt(task)
        return self

    def cut(self, task: "Task | Env[Any, Any] | None" = None) -> Self:
        """Give a copy with only the few rules that keep the model's greedy actions.

        Where `task` has real observations, more go as long as its score is no lower.
        """
        if len(self.schema_.actions) == 1 or self._has_memory > self.memory:
            raise ValueError("cut needs a choice of actions, and no memory_nodes")
        task, model = None if task is None else self._view(task), deepcopy(self)
        if not len(model._learned().slots):
            return model
        cut_down(model, situations(model, task), task)
        model.reset()
        return model

    def describe(self, top: int = 10) -> str:
        """Say in words what the first `top` of `rules()` do.

        In a maze, rules that the model follows go before those that value other moves.
        """
        top, state, book = checked("top", top, Count), self._learned(), self._rulebook()
        heading = (
            f"{self!r} after {state.trials:,} trials: {len(book.genomes):,} distinct "
            f"rules, {book.numerosity.sum():,} with copies"
        )
        rows = np.arange(len(book.genomes))
        seen = state.examples[:SEEN]
        if state.schema.is_multi_step and len(seen) and not self._has_memory:
            actions = self._poll(seen)
            followed = (actions == self._decide(seen)[0][:, None]).sum(axis=0)
            is_overruled = followed < np.maximum((actions != NOBODY).sum(axis=0), 1)
            rows = np.argsort(is_overruled, kind="stable")
        representation = self._representation(state.schema)
        return f"{heading}\n{book.text(representation, state, rows[:top])}"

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
        parameters = {
            name: Condition.to_json(v) for name, v in self.get_params().items()
        }
        header = {"model": type(self).__name__, "parameters": parameters}
        if (state := self._state) is None:
            return file.Contents(header, {})
        learned = {"schema": state.schema.to_json(), "population_size": state.limit}
        return file.Contents(header | learned, state.to_arrays())

    @classmethod
    def from_contents(cls, contents: file.Contents) -> Self:
        header, arrays = contents
        saved = header["parameters"].items()
        model = cls(**{name: Condition.from_json(value) for name, value in saved})
        if arrays:
            schema = Schema.from_json(header["schema"])
            limit = checked(
                "population_size", header["population_size"], PopulationSize
            )
            if arrays["numerosity"].shape != (slots_for(limit),):  # Before allocating.
                raise ValueError(
                    "its numerosity array does not fit its population_size"
                )
            state = model._blank(schema, limit)
            state.fill(arrays, model._representation(state.schema))
            model._check_saved(state)
            model._state = state
        return model

    def __str__(self) -> str:
        return self.describe() if self._state else repr(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_contents, (self.to_contents(),)

    def _view(self, task: Any) -> Task:
        if self._task is not None and task is self._task:
            return self._task
        task = as_task(task)
        schema = (
            self._state.schema.present if self._state else self._suited(task.schema)
        )
        return task.seen_through(schema)

    def _poll(self, inputs: Bits) -> Indices:
        book = self._rulebook()
        actions = np.full((len(inputs), len(book.genomes)), NOBODY)
        for rows in batches(len(inputs)):
            loop.poll(self._live().population, inputs[rows], book.rows, actions[rows])
        return actions

    def _rulebook(self) -> Rulebook:
        return Rulebook.of(self._learned())

    def _write(self, book: Rulebook, state: State) -> None:
        book.write(state, self._shares_slots)

    def _curve(self) -> dict[str, NDArray[Any]]:
        curve = self._learned().history.columns(self._census_names(self.schema_))
        errors = [name for name in curve if name.endswith("error")]
        curve |= {name: curve[name] * self.schema_.unit for name in errors}
        if self.schema_.is_function:  # No answer is right or wrong, only near or far.
            curve["performance"] = curve["error"].copy()
        return curve
