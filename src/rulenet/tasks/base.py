"""What a task offers: a schema, lessons for the compiled loop, and a score."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self, cast

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled
from rulenet.compiled.lanes import LANES
from rulenet.schema.features import Bits
from rulenet.schema.schema import PAYOFF, Pattern, Schema

LESSON = 4096  # Trials whose inputs are drawn ahead together.
FEW_INPUTS = 4096  # Up to so many inputs are listed once, and answers to them kept.
Indices = NDArray[np.int64]
Floats = NDArray[np.float64]
Policy = Callable[[Bits], NDArray[Any]]  # Actions, or the values of a function.


class World(Protocol):
    """The compiled side of a task, for one lesson. Its states are rows of `inputs`."""

    @property
    def inputs(self) -> Bits: ...

    @property
    def order(self) -> Indices:
        """The state that each turn starts in. Explore and exploit trials alternate."""

    @property
    def max_steps(self) -> int: ...

    @property
    def rewrites(self) -> bool:
        """Whether `start` and `step` overwrite the row of the state that they give."""

    def start(self, turn: int) -> int:
        """Begin a trial, and give its state. Its luck depends on the turn alone."""

    def step(self, state: int, action: int) -> tuple[int, float, bool]:
        """Give the next state, the reward, and whether the trial is over."""

    def performance(self, steps: int, reward: float) -> float:
        """Score a trial for the learning curve, given its last reward."""


@compiled
class Quiz(NamedTuple):
    """A lesson of questions. A trial of many steps asks the rows that follow, too."""

    inputs: Bits
    answers: Indices
    order: Indices
    max_steps: int
    payoffs: Floats  # [row, whether the answer is right]. One row may serve for all.
    was_right: NDArray[np.bool_]  # One flag, for the last answer.
    rewrites: bool = False

    @classmethod
    def of(
        cls, inputs: Bits, answers: Indices, order: Indices, max_steps: int = 1
    ) -> Self:
        """Make a quiz in which a right answer pays 1000, and a wrong one 0."""
        payoffs = np.array([[0, PAYOFF]])
        return cls(inputs, answers, order, max_steps, payoffs, np.zeros(1, bool))

    def turn_by_turn(self, order: Indices) -> Self:
        """Ask these rows, with a row for each turn that can differ from all others."""
        payoffs = np.broadcast_to(self.payoffs, (len(self.inputs), 2))[order]
        asked = self.of(self.inputs[order], self.answers[order], np.arange(len(order)))
        return asked._replace(payoffs=payoffs)

    def tested_first(self) -> Self:
        """Ask each exploit trial the input that the next explore trial learns from.

        That input is as new to the model as any other, and one match serves for both.
        """
        rows = np.r_[self.order[::2], self.order[1::2]]  # The explore trials' go first.
        order = (np.arange(len(rows)) + 1) // 2
        # A lesson's last trial has no next one. It repeats the oldest input of the last
        # block, for which new rules still get answers.
        order[-1] -= LANES
        if len(self.inputs) <= FEW_INPUTS:  # Answers to these may be kept for good.
            return self._replace(order=rows[order])
        # The rows that are never asked stay: with fewer, answers to all would be kept.
        return self.turn_by_turn(rows)._replace(order=order)

    def start(self, turn: int) -> int:
        return self.order[turn]

    def step(self, state: int, action: int) -> tuple[int, float, bool]:
        self.was_right[0] = is_right = action == self.answers[state]
        reward = self.payoffs[min(state, len(self.payoffs) - 1), int(is_right)]
        return state + (self.max_steps > 1), reward, self.max_steps == 1

    def performance(self, steps: int, reward: float) -> float:
        return 1.0 * self.was_right[0]


class Task(ABC):
    schema: Schema
    measure = "accuracy"  # What `score` returns.
    lower_is_better = False
    tolerance = 0.0  # The share of `reference` that a solution may fall short by.

    @abstractmethod
    def lesson(self, generator: np.random.Generator) -> World:
        """Draw the problems of the next `LESSON` trials."""

    @abstractmethod
    def score(self, policy: Policy) -> float:
        """Measure a policy that gives an action for each row of inputs."""

    @property
    def reference(self) -> float | None:
        """The best score that is possible, if the task knows it."""
        return None

    def is_solved(self, score: float) -> bool:
        """Say whether a score is as good as the reference, within the tolerance."""
        if (best := self.reference) is None:
            return False
        shortfall = score - best if self.lower_is_better else best - score
        return shortfall <= (self.tolerance + 1e-9) * abs(best)

    def facts(self, score: float) -> dict[str, Any]:
        """Name a score, and put what it should be compared with beside it."""
        return {self.measure: score}

    def optimal_rules(self) -> tuple[Pattern, Indices] | None:
        """Give the conditions and actions of [O], if the task knows them.

        Those are the most general rules that always predict their payoff rightly.
        """
        return None

    def at(self, trials: int) -> Task:
        """Give the task as it stands after so many trials. Few ever change."""
        return self

    def exam(self) -> World:
        """Give a world whose turns try every start, to score a model with memory.

        Unless a task knows better, those are the states that `examples` lists.
        """
        world: Any = self.lesson(np.random.default_rng(0))
        return cast(World, world._replace(order=np.arange(len(self.examples()))))

    def examples(self) -> Bits:
        """Return typical inputs, or none if all patterns of bits are equally so."""
        return np.empty((0, self.schema.width), np.uint8)

    def seen_through(self, schema: Schema) -> Self:
        """Return this task as a model that has learned with `schema` sees it."""
        if (shape := _shape(self.schema)) != _shape(schema):
            raise ValueError(
                f"the model learned a task of {_shape(schema)}, "
                f"but {self!r} has {shape}{_remedy(schema, self.schema)}"
            )
        return self

    def _call(self, first: str, **options: Any) -> str:
        """Word the call that makes this task, with those options that are in use."""
        used = (f"{name}={value!r}" for name, value in options.items() if value)
        return f"{type(self).__name__}({', '.join([first, *used])})"


class External(Task):
    """A task that Python steps, so that it has no lessons: see `Environment`."""

    def lesson(self, generator: np.random.Generator) -> World:
        raise TypeError(f"{self!r} is stepped from Python, and has no lessons")

    @abstractmethod
    def random_return(self) -> float:
        """Score uniformly random actions."""

    def facts(self, score: float) -> dict[str, Any]:
        return {self.measure: score, "random_return": self.random_return()}


def _remedy(learned: Schema, given: Schema) -> str:
    if learned.has_quantities:
        return ""
    if not learned.is_plain:
        return "; a model of a table takes only tables"
    if given.is_multi_step and given.width == learned.width:
        return "; if its rules came from set_rules, pass task= there"
    return ""


def _shape(schema: Schema) -> str:
    inputs = "input bits" if schema.is_plain else "columns"
    steps = ", over many steps" if schema.is_multi_step else ""
    return f"{schema.length} {inputs} and {len(schema.actions)} actions{steps}"


def quiz_from(inputs: Bits, answers: Indices, generator: np.random.Generator) -> Quiz:
    """Draw a lesson from listed problems, uniformly, so their order never matters."""
    order = generator.integers(len(inputs), size=2 * LESSON)
    if len(inputs) <= FEW_INPUTS:
        return Quiz.of(inputs, answers, order)
    return Quiz.of(inputs[order], answers[order], np.arange(len(order)))


def all_inputs(bits: int) -> Bits:
    """List every pattern of bits, in counting order."""
    counts = np.arange(0, 2**32, 2 ** (32 - bits)).astype(">u4")
    return np.unpackbits(counts.view(np.uint8).reshape(-1, 4), axis=1, count=bits)


def random_inputs(rows: int, bits: int, generator: np.random.Generator) -> Bits:
    packed = generator.integers(256, size=-(-rows * bits // 8), dtype=np.uint8)
    return np.unpackbits(packed, count=rows * bits).reshape(rows, bits)
