"""Interval rules: two bounds for each number of an observation, and an action.

A genome is the action, then each number's lower and upper bound as floats, in the
task's own units. Both are included, and one that is idle is infinite. Covering and
mutation round bounds to a few decimals, so that a printed rule is short and exact.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled
from rulenet.compiled.lanes import LANES, WORDS, Words, load, lowest_bit, store, vectors
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import Advocacy, Genomes, Representation
from rulenet.ruleset.conditions import NEVER, Tests
from rulenet.schema.features import ANY, Bits
from rulenet.schema.quantities import Quantity, Real, Whole, decimals
from rulenet.schema.schema import Schema

Floats = NDArray[np.float64]
LOWEST, HIGHEST, GRID, REACH = range(4)
BUCKETS = 64  # Into which the index cuts each number's usual values.
INTERVAL = re.compile(r"\s*(?:#|\[([^\[\],]+),([^\[\],]+)\])\s*")


@compiled
class IntervalRules(NamedTuple):
    genomes: Genomes
    bounds: Floats  # The same memory, as floats.
    # The index: for each 512 slots, number and bucket, the rules that reach into it.
    in_bucket: Words
    edges: NDArray[np.float32]  # [number, bucket]: the value above which it begins.
    buckets: NDArray[np.int64]  # Room for the bucket of each number.
    axes: Floats  # [number]: its range, its steps to a unit, and its reach.
    actions: int
    wildcard_probability: float
    spread: float
    mutation_step: float
    stays_in_niche: bool

    def set_bounds(self, slot: int, position: int, one: float, other: float) -> None:
        """Put two bounds in order, and leave out one that the range does not pass."""
        low, high, axis = min(one, other), max(one, other), self.axes[position]
        # Adding 0 turns -0 into 0, since equal rules must have equal words.
        self.bounds[slot, 1 + 2 * position] = (
            -np.inf if low <= axis[LOWEST] else low + 0
        )
        self.bounds[slot, 2 + 2 * position] = (
            np.inf if high >= axis[HIGHEST] else high + 0
        )

    def below(self, position: int, value: float) -> float:
        """Round down to the grid."""
        grid = self.axes[position, GRID]
        steps = np.rint(value * grid)
        return min((steps - (steps / grid > value)) / grid, value)

    def above(self, position: int, value: float) -> float:
        return -self.below(position, -value)

    def surround(self, slot: int, position: int, value: float, rng: Rng) -> None:
        """Put each bound from half of the spread to all of it away from a value."""
        low, high = -np.inf, np.inf
        if rng.uniform() >= self.wildcard_probability:
            reach = self.spread * self.axes[position, REACH]
            low = self.above(position, value - (1 + rng.uniform()) * reach / 2)
            high = self.below(position, value + (1 + rng.uniform()) * reach / 2)
            low, high = min(low, value), max(high, value)
        self.set_bounds(slot, position, low, high)

    def randomize(self, slot: int, rng: Rng) -> None:
        self.genomes[slot, 0] = rng.below(self.actions)
        for position, axis in enumerate(self.axes):
            width = axis[HIGHEST] - axis[LOWEST] + 1 / axis[GRID]
            value = self.below(position, axis[LOWEST] + rng.uniform() * width)
            self.surround(slot, position, value, rng)

    def cover(self, slot: int, observation: Bits, action: int, rng: Rng) -> None:
        self.genomes[slot, 0] = action
        for position in range(len(self.axes)):
            self.surround(slot, position, observation[position], rng)

    def shifted(self, position: int, bound: float, rng: Rng) -> float:
        """Move a bound up or down, by at least a step of the grid."""
        axis = self.axes[position]
        start = min(max(bound, axis[LOWEST]), axis[HIGHEST])
        shift = (2 * rng.uniform() - 1) * self.mutation_step
        end = start + shift * (axis[HIGHEST] - axis[LOWEST])
        return self.above(position, end) if shift > 0 else self.below(position, end)

    def mutate(self, slot: int, observation: Bits, rate: float, rng: Rng) -> None:
        """With chance `rate`, each bound moves and the action becomes another."""
        gene, bounds = rng.gap(rate), self.bounds[slot, 1:]
        while gene < len(bounds):
            position = gene >> 1
            bounds[gene] = self.shifted(position, bounds[gene], rng)
            low, high = bounds[2 * position], bounds[2 * position + 1]
            if self.stays_in_niche:
                low = min(low, self.below(position, observation[position]))
                high = max(high, self.above(position, observation[position]))
            self.set_bounds(slot, position, low, high)
            gene += 1 + rng.gap(rate)
        if gene == len(bounds):
            self.genomes[slot, 0] = rng.other_than(self.genomes[slot, 0], self.actions)

    def exchange(self, first: int, second: int, position: int) -> None:
        """Swap whole intervals, so that no offspring's bounds are out of order."""
        one, other = self.genomes[first], self.genomes[second]
        for word in range(1 + 2 * position, 3 + 2 * position):
            one[word], other[word] = other[word], one[word]

    def contains(self, general: int, special: int) -> bool:
        one, other = self.bounds[general], self.bounds[special]
        encloses, is_wider = self.genomes[general, 0] == self.genomes[special, 0], False
        for low in range(1, len(one), 2):
            encloses &= one[low] <= other[low] and one[low + 1] >= other[low + 1]
            is_wider |= one[low] < other[low] or one[low + 1] > other[low + 1]
        return encloses and is_wider

    def size(self, slot: int) -> int:
        bounds, tested = self.bounds[slot], 0
        for low in range(1, len(bounds), 2):
            tested += bounds[low] > -np.inf or bounds[low + 1] < np.inf
        return tested

    def forget(self) -> None:
        """The index holds for all inputs."""

    def turn_to(self, inputs: Bits, row: int) -> bool:
        return False

    def bucket(self, position: int, value: float) -> int:
        """Counting in single precision takes a few vector operations, and no branch."""
        count, single = np.int32(0), np.float32(value)
        for bucket in range(BUCKETS):
            count = np.int32(count + (single > self.edges[position, bucket]))
        return max(int(count) - 1, 0)

    def enter(self, slot: int, twin: int) -> None:
        width, mask = len(self.axes), np.uint64(1) << (slot & 63)
        for position in range(width):
            low = self.bucket(position, self.bounds[slot, 1 + 2 * position])
            high = self.bucket(position, self.bounds[slot, 2 + 2 * position])
            first = (slot // LANES * width + position) * BUCKETS * WORDS
            for bucket in range(BUCKETS):
                word = np.uint64(first + bucket * WORDS + slot % LANES // 64)
                reaches = mask if low <= bucket <= high else np.uint64(0)
                self.in_bucket[word] = self.in_bucket[word] & ~mask | reaches

    def match(self, inputs: Bits, row: int, found: Words) -> None:
        """The index leaves the rules that are near, and their bounds then decide."""
        width, buckets = len(self.axes), self.buckets
        for position in range(width):
            buckets[position] = self.bucket(position, inputs[row, position])
        for group in range(len(found) // WORDS):
            near = load(found, group)
            for position in range(width):
                first = (group * width + position) * BUCKETS
                near = near & load(self.in_bucket, first + buckets[position])
            store(found, group, near)
        for word in range(len(found)):
            left = kept = found[word]
            while left:
                bit, is_inside = lowest_bit(left), True
                bounds = self.bounds[np.uint64(64 * word + bit)]
                for position in range(width):
                    value = inputs[row, position]
                    is_inside &= bounds[1 + 2 * position] <= value
                    is_inside &= value <= bounds[2 + 2 * position]
                kept ^= np.uint64(not is_inside) << np.uint64(bit)
                left &= left - np.uint64(1)
            found[word] = kept

    def action(self, slot: int, row: int) -> int:
        return int(self.genomes[slot, 0])


@dataclass(frozen=True)
class Intervals(Representation):
    size_name = "specificity"

    schema: Schema
    wildcard_probability: float
    spread: float  # The furthest that covering puts a bound, as a share of the range.
    mutation_step: float  # The furthest that mutation moves one, likewise.
    stays_in_niche: bool = False

    @cached_property
    def quantities(self) -> tuple[Quantity, ...]:
        if self.schema.is_numeric:
            return cast(tuple[Quantity, ...], self.schema.features)
        return tuple(Whole(name, 0, 1) for name in self.schema.bit_names())

    @property
    def words(self) -> int:
        return 1 + 2 * self.schema.width

    def compile(self, genomes: Genomes) -> IntervalRules:
        return IntervalRules(
            genomes,
            genomes.view(np.float64),
            vectors(len(genomes) // LANES, self.schema.width, BUCKETS),
            np.array(list(map(_edges, self.quantities)), np.float32),
            np.zeros(self.schema.width, np.int64),
            np.array(list(map(_axis, self.quantities)), np.float64),
            len(self.schema.actions),
            self.wildcard_probability,
            self.spread,
            self.mutation_step,
            self.stays_in_niche,
        )

    def bounds(self, genomes: Genomes) -> Floats:
        """Unpack the conditions: [rule, number, lower or upper]."""
        return genomes.view(np.float64)[:, 1:].reshape(-1, self.schema.width, 2)

    def are_valid(self, genomes: Genomes) -> bool:
        low, high = self.bounds(genomes).T
        actions = genomes[:, 0]
        are_known = (actions >= 0) & (actions < len(self.schema.actions))
        are_ordered = (low <= high) & (low < np.inf) & (high > -np.inf)
        return bool(are_known.all() and are_ordered.all())

    def widen(self, genome: Genomes, others: Bits) -> Genomes:
        """Move each bound of a whole number out, to just short of the nearest."""
        bounds = self.bounds(genome[None])[0].copy()
        for position in np.flatnonzero([q.is_whole for q in self.quantities]):
            is_inside = (bounds[:, 0] <= others) & (others <= bounds[:, 1])
            is_inside[:, position] = True
            values = others[is_inside.all(axis=1), position].astype(float)
            low, high = bounds[position]
            bounds[position, 0] = values[values < low].max(initial=-np.inf) + 1
            bounds[position, 1] = values[values > high].min(initial=np.inf) - 1
        return np.r_[genome[0], bounds.ravel().view(np.int64)]

    def enclosing(self, bounds: Any, actions: Any) -> Genomes:
        is_whole = np.array([quantity.is_whole for quantity in self.quantities])
        wholes = np.floor(bounds) + np.array([1, 0])
        bounds = np.where(is_whole[:, None], wholes, bounds) + 0.0
        return np.c_[actions, bounds.reshape(len(bounds), -1).view(np.int64)]

    def confine(self, genomes: Genomes, wider: Schema) -> None:
        """Close the bounds that were left out, so that what is new gets covered."""
        features: Any = wider.features if wider.is_numeric else self.quantities
        lows, highs = self.bounds(genomes).transpose(2, 1, 0)
        for old, new, low, high in zip(
            self.quantities, features, lows, highs, strict=True
        ):
            if new.low < old.low:
                np.copyto(low, np.minimum(old.low, high), where=np.isinf(low))
            if new.high > old.high:
                np.copyto(high, np.maximum(old.high, low), where=np.isinf(high))

    def columns(self, genomes: Genomes) -> dict[str, Any]:
        written = self._each_interval(genomes, lambda _, *ends: _written(*ends))
        return {
            "condition": list(map(" ".join, written)),
            "action": self.schema.action_values[genomes[:, 0]],
        }

    def parse(self, condition: str, action: Any) -> Genomes:
        genome = np.zeros((1, self.words), np.int64)
        genome[0, 0], pairs = self.action_number(action), INTERVAL.findall(condition)
        try:
            if INTERVAL.sub("", condition) or len(pairs) != self.schema.width:
                raise ValueError
            bounds = [(float(a or "-inf"), float(b or "inf")) for a, b in pairs]
            genome.view(np.float64)[0, 1:] = np.sort(bounds).ravel() + 0
            if not self.are_valid(genome):
                raise ValueError
        except ValueError:
            raise ValueError(
                f"a condition is {self.schema.width} intervals, each like [0.5, 2] or "
                f"[-inf, 3] or #, not {condition!r}"
            ) from None
        return genome[0]

    def shape_of(self, condition: str, action: Any) -> tuple[int, list[str]]:
        return condition.count("#") + condition.count("["), [str(action)]

    def schema_of(self, table: Any) -> Schema:
        raise ValueError("intervals do not say what the task is: pass task=")

    def advocacy(self, genomes: Genomes, examples: Bits) -> list[Advocacy]:
        tests: Iterable[Tests] = map(self._bit_tests, self.bounds(genomes))
        if self.schema.is_numeric:
            parts = self._each_interval(
                genomes, lambda at, *ends: self.quantities[at].between(at, *ends)
            )
            tests = (sum(each, ()) for each in parts)
        return [[pair] for pair in zip(tests, genomes[:, 0].tolist(), strict=True)]

    def _each_interval[Made](
        self, genomes: Genomes, make: Callable[[int, float, float], Made]
    ) -> Iterator[tuple[Made, ...]]:
        """For each rule, make something of each number's place and bounds.

        Rules share most of their intervals, so each is made once.
        """
        make, columns = cache(make), self.bounds(genomes).transpose(1, 2, 0).tolist()
        made = (
            map(partial(make, at), *ends, strict=True)
            for at, ends in enumerate(columns)
        )
        return zip(*made, strict=True)

    def _bit_tests(self, bounds: Floats) -> Tests:
        low, high = bounds.T
        has_0, has_1 = ((low <= bit) & (bit <= high) for bit in (0, 1))
        if not (has_0 | has_1).all():
            return (NEVER,)
        return self.schema.tests(np.where(has_0 & has_1, ANY, has_1).astype(np.uint8))


def _axis(quantity: Quantity) -> tuple[float, float, float, float]:
    low, high = quantity.low, quantity.high
    if quantity.is_whole:  # It may be a mere label, so covering stays at its value.
        return low, high, 1, 0
    return low, high, 10.0 ** max(0, decimals(low, high)), high - low


def _edges(quantity: Quantity) -> Floats:
    """Go by a real number's quantiles, or an outlier would crowd one bucket."""
    quantiles = quantity.thresholds if isinstance(quantity, Real) else ()
    knots = quantity.low, *quantiles, quantity.high
    places = np.arange(BUCKETS) * ((len(knots) - 1) / BUCKETS)
    return np.interp(places, range(len(knots)), knots)


def _written(*bounds: float) -> str:
    low, high = (repr(bound).removesuffix(".0") for bound in bounds)
    return "#" if (low, high) == ("-inf", "inf") else f"[{low}, {high}]"
