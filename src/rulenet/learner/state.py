"""What a model has learned, apart from what is set: all that a model file holds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulenet.checks import Within
from rulenet.conditions.base import Representation
from rulenet.core.history import History
from rulenet.core.population import slots_for
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.storage.file import Arrays
from rulenet.tasks.base import FEW_INPUTS, Indices

MAX_RULES = 1_000_000
MAX_PRODUCT = 50_000_000
MAX_COUNT = 2**53
MAX_STATISTIC = 1e100
PopulationSize = Annotated[int, Within(2, MAX_RULES)]
Depth = Annotated[int, Within(0, 64)]  # Of a memory, in steps.


class Statistic(NamedTuple):
    """Something that is learned about each rule."""

    default: float  # In the learner's units.
    is_payoff: bool = False  # Users then see it in the task's units of reward.
    is_signed: bool = False
    per_action: bool = False
    is_total: bool = False  # Over all the copies of a rule, and not of each.
    per_input: bool = False

    def unit(self, schema: Schema) -> float:
        return schema.unit if self.is_payoff else 1.0

    def shape(self, rules: int, schema: Schema) -> tuple[int, ...]:
        if self.per_input:
            return rules, schema.width
        return (rules, len(schema.actions)) if self.per_action else (rules,)

    def filled(self, rules: int, schema: Schema) -> NDArray[np.float64]:
        return np.full(self.shape(rules, schema), float(self.default))

    def allows(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        return (-MAX_STATISTIC * self.is_signed <= values) & (values <= MAX_STATISTIC)


class Saved(NamedTuple):
    """An array that a part of a learner learns, and that a model file holds.

    Attributes:
        shape: Its shape or, if it is `per_rule`, that of each rule's entry.
        start: What it holds in a new model.
        reset_to: What it holds after `set_rules`, unless it is to stay as it is.
        is_sound: Says whether compiled code can run on such values from a file. If it
            is `per_rule`, it is given the entries of living rules only.
        used: Counts, from a state's arrays, the leading rows that are in use. A file
            holds only those, and the others may hold anything.
        any_length: Whether its first axis has any length. A review may then replace it.
        holds_observations: Whether it tells of a user's data. A model can be saved
            without such arrays, which then start afresh, all together.
    """

    shape: tuple[int, ...] = ()
    dtype: type[Any] = np.float64
    start: ArrayLike | None = None
    per_rule: bool = False
    reset_to: ArrayLike | None = None
    is_sound: Callable[[NDArray[Any]], Any] | None = None
    used: Callable[[Arrays], int] | None = None
    any_length: bool = False
    holds_observations: bool = False

    def blank(self, slots: int) -> NDArray[Any]:
        if self.used:  # To clear a replay takes a millisecond.
            return np.empty(self.shape, self.dtype)
        array = np.zeros((slots,) * self.per_rule + self.shape, self.dtype)
        if self.start is not None:  # Else it takes no memory until it is used.
            array[...] = self.start
        return array


def are_counts(values: NDArray[np.int64]) -> bool:
    return bool(((values >= 0) & (values < MAX_COUNT)).all())


COUNTER = Saved((1,), np.int64, is_sound=are_counts)
RULE_COUNTS = Saved((), np.int64, per_rule=True, is_sound=are_counts)
# What every learner saves. The shapes of the first two depend on its recipe.
CORE = {
    "genomes": Saved((), np.int64, per_rule=True),
    "history": Saved(),
    "numerosity": RULE_COUNTS,
    "timestamp": RULE_COUNTS,
    "clock": COUNTER,
    "trials": COUNTER,
    "review_due": COUNTER,
    "rng": Saved((4,), np.uint64, is_sound=np.any),
    "lesson_seed": Saved((4,), np.uint64),
}


@dataclass
class State:
    schema: Schema
    limit: int  # Of the population, in copies of rules.
    statistics: dict[str, Statistic]
    saved: dict[str, Saved]  # Declares every array that is not a statistic.
    arrays: Arrays
    examples: Bits  # Typical inputs, to word rules by.

    @classmethod
    def blank(
        cls,
        representation: Representation,
        limit: int,
        statistics: dict[str, Statistic],
        saved: dict[str, Saved],
        figures: int,
    ) -> Self:
        """Make room for rules, and for a history with `figures` of the agent's own."""
        schema, slots = representation.schema, slots_for(limit)
        sizes = {"input bits": schema.width}
        if any(statistic.per_action for statistic in statistics.values()):
            sizes["actions"] = len(schema.actions)
        for what, size in sizes.items():
            if limit * size > MAX_PRODUCT:
                raise ValueError(
                    f"population_size times {what} is limited to {MAX_PRODUCT:,}, "
                    f"and {limit:,} × {size:,} is more"
                )
        saved = (
            CORE
            | saved
            | {
                "genomes": CORE["genomes"]._replace(shape=(representation.words,)),
                "history": Saved(History.shape(figures)),
            }
        )
        arrays = {name: kind.blank(slots) for name, kind in saved.items()}
        arrays |= {n: np.zeros(s.shape(slots, schema)) for n, s in statistics.items()}
        examples = np.empty((0, schema.width), schema.dtype)
        return cls(schema, limit, statistics, saved, arrays, examples)

    @property
    def history(self) -> History:
        span = 10 if self.schema.is_multi_step else 50
        return History(self.arrays["history"], self.arrays["trials"], span)

    @property
    def trials(self) -> int:
        return int(self.arrays["trials"][0])

    @property
    def review_due(self) -> Indices:
        """One flag, which an agent sets to ask for its recipe's review."""
        return self.arrays["review_due"]

    @property
    def slots(self) -> Indices:
        """Where the rules are."""
        return np.flatnonzero(self.arrays["numerosity"])

    def seed(self, seed: int | None) -> None:
        """Start two streams: the learner's, and the one that problems come from."""
        words = np.random.SeedSequence(seed).generate_state(8, np.uint64)
        self.arrays["rng"][:], self.arrays["lesson_seed"][:] = words.reshape(2, 4)

    def lesson_generator(self, lesson: int) -> np.random.Generator:
        """A lesson depends on its number alone, so learning can resume within it."""
        return np.random.default_rng([lesson, *self.arrays["lesson_seed"].tolist()])

    def become(self, blank: State) -> None:
        """Take on the parts of a blank state, and keep the arrays that both have."""
        self.saved, self.statistics = blank.saved, blank.statistics
        self.arrays = {
            n: self.arrays.get(n, array) for n, array in blank.arrays.items()
        }

    def reset_parts(self) -> None:
        """Forget what the parts have learned about rules that are now replaced."""
        for name, kind in self.saved.items():
            if kind.reset_to is not None:
                self.arrays[name][self.slots if kind.per_rule else ...] = kind.reset_to

    def forget_observations(self) -> None:
        """Empty the replay, and all else that tells of the data but the examples."""
        for name, kind in self.saved.items():
            if kind.holds_observations:
                self.arrays[name] = kind.blank(len(self.arrays["genomes"]))

    def to_arrays(self, observations: bool = True) -> Arrays:
        """Give the arrays for a file, with or without those that hold observations."""
        examples = self.examples if observations else self.examples[:0]
        arrays = self.arrays | {"examples": examples}
        extent = self._extent
        for name in self.arrays:
            kind = self._kind(name)
            if kind.holds_observations and not observations:
                del arrays[name]
            elif kind.used:
                arrays[name] = arrays[name][: kind.used(self.arrays)]
            # Numerosities stay whole, so that a tiny file cannot ask for much memory.
            elif kind.per_rule and name != "numerosity":
                arrays[name] = arrays[name][:extent]
        return arrays

    @property
    def _extent(self) -> int:
        """Count the slots up to the last that holds a rule."""
        return int(self.slots.max(initial=-1)) + 1

    def _kind(self, name: str) -> Saved:
        return Saved(per_rule=True) if name in self.statistics else self.saved[name]

    def fill(self, given: Arrays, representation: Representation) -> None:
        """Take arrays from outside, once sure that compiled code can run on them."""
        private = {name for name, kind in self.saved.items() if kind.holds_observations}
        absent = private if private.isdisjoint(given) else set()
        names = [name for name in self.arrays if name not in absent]
        for name in names:
            array, values = self.arrays[name], given[name]
            kind = self._kind(name)
            if kind.any_length and len(values):
                shape = len(values), *array.shape[1:]
                array = self.arrays[name] = np.empty(shape, array.dtype)
            elif kind.used or kind.per_rule:
                array = array[: len(values)]
            if (values.shape, values.dtype) != (array.shape, array.dtype):
                raise ValueError(f"its {name} array has the wrong shape or type")
            array[...] = values
        examples = given["examples"].astype(float if self.schema.is_numeric else bool)
        self.examples = examples.astype(self.schema.dtype)
        arrays, slots, extent = self.arrays, self.slots, self._extent
        copies = arrays["numerosity"].sum(dtype=float)
        if copies > self.limit or extent > self.limit:
            raise ValueError("its numerosities are out of range")
        for name in names:
            kind, length = self._kind(name), len(given[name])
            used = kind.used(arrays) if kind.used else None
            if used not in (None, length) or length < extent * kind.per_rule:
                raise ValueError(f"its {name} array has the wrong shape or type")
        sound = {
            "numbers": all(np.isfinite(given[name]).all() for name in names),
            "statistics": all(
                kind.allows(given[name]).all() for name, kind in self.statistics.items()
            ),
            "rules": representation.are_valid(arrays["genomes"][slots]),
            "examples": self.examples.shape[1:] == (self.schema.width,)
            and len(self.examples) <= FEW_INPUTS
            and np.isfinite(self.examples).all(),
        }
        for what, is_sound in sound.items():
            if not is_sound:
                raise ValueError(f"its {what} are out of range")
        for name in names:
            if is_valid := (kind := self._kind(name)).is_sound:
                values = arrays[name][slots] if kind.per_rule else given[name]
                if values.size and not is_valid(values):
                    raise ValueError(f"its {name} array is out of range")
