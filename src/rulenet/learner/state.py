"""What a model has learned, apart from what is set: all that a model file holds."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.conditions.base import Representation
from rulenet.core.history import POINTS, History
from rulenet.core.population import slots_for
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.storage.file import Arrays
from rulenet.tasks.base import FEW_INPUTS, Indices

MAX_RULES = 1_000_000
MAX_PRODUCT = 50_000_000
MAX_COUNT = 2**53
MAX_STATISTIC = 1e100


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

    def allows(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        return (-MAX_STATISTIC * self.is_signed <= values) & (values <= MAX_STATISTIC)


@dataclass
class State:
    schema: Schema
    limit: int  # Of the population, in copies of rules.
    statistics: dict[str, Statistic]
    arrays: Arrays
    examples: Bits  # Typical inputs, to word rules by.

    @classmethod
    def blank(
        cls,
        representation: Representation,
        limit: int,
        statistics: dict[str, Statistic],
        figures: int,
    ) -> Self:
        """Make room for rules with `statistics`, and a history of so many `figures`."""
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
        arrays: Arrays = {
            "genomes": np.zeros((slots, representation.words), np.int64),
            "numerosity": np.zeros(slots, np.int64),
            "timestamp": np.zeros(slots, np.int64),
            **{
                name: np.zeros(s.shape(slots, schema)) for name, s in statistics.items()
            },
            "clock": np.zeros(1, np.int64),
            "trials": np.zeros(1, np.int64),
            "history": np.zeros((POINTS, figures)),
            "rng": np.zeros(4, np.uint64),
            "lesson_seed": np.zeros(4, np.uint64),
        }
        examples = np.empty((0, schema.width), schema.dtype)
        return cls(schema, limit, statistics, arrays, examples)

    @property
    def history(self) -> History:
        span = 10 if self.schema.is_multi_step else 50
        return History(self.arrays["history"], self.arrays["trials"], span)

    @property
    def trials(self) -> int:
        return int(self.arrays["trials"][0])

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

    def to_arrays(self) -> Arrays:
        return self.arrays | {"examples": self.examples}

    def fill(self, saved: Arrays, representation: Representation) -> None:
        """Take arrays from outside, once sure that compiled code can run on them."""
        for name, array in self.arrays.items():
            if (saved[name].shape, saved[name].dtype) != (array.shape, array.dtype):
                raise ValueError(f"its {name} array has the wrong shape or type")
            array[...] = saved[name]
        examples = saved["examples"].astype(float if self.schema.is_numeric else bool)
        self.examples = examples.astype(self.schema.dtype)
        arrays, numerosity = self.arrays, self.arrays["numerosity"]
        names = "numerosity", "timestamp", "clock", "trials", "replayed"
        counts = [arrays[name] for name in names if name in arrays]
        sound = {
            "numbers": all(np.isfinite(array).all() for array in arrays.values()),
            "counts": all(((c >= 0) & (c < MAX_COUNT)).all() for c in counts),
            "numerosities": numerosity.sum(dtype=float) <= self.limit
            and not numerosity[self.limit :].any(),
            "statistics": all(
                kind.allows(arrays[name]).all()
                for name, kind in self.statistics.items()
            ),
            "rules": representation.are_valid(arrays["genomes"][self.slots]),
            "random numbers": arrays["rng"].any(),
            "examples": self.examples.shape[1:] == (self.schema.width,)
            and len(self.examples) <= FEW_INPUTS
            and np.isfinite(self.examples).all(),
        }
        for what, is_sound in sound.items():
            if not is_sound:
                raise ValueError(f"its {what} are out of range")
