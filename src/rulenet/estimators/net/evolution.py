"""A steady-state GA that looks for the condition which would remove the most loss.

A genome lists tests of the library. Gradients and curvatures are held as bit planes,
so summing them over a condition's rows takes a few population counts for 64 rows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled, kernel
from rulenet.compiled.lanes import Words, count_bits
from rulenet.compiled.rng import Rng
from rulenet.core.roulette import spin

NO_TEST = -1
SLOPE_BITS, CURVE_BITS = 7, 5
COVER, CROSS, ADD, DROP, SWAP = 0.2, 0.35, 0.55, 0.65, 0.75  # Running sums of chances.

Floats = NDArray[np.float64]
Genomes = NDArray[np.int64]


class Aim(NamedTuple):
    """What each row asks of a rule."""

    slopes: Floats
    curves: Floats
    misses: Floats  # The running sum of the slopes' sizes.
    slope_unit: float
    curve_unit: float
    ridge: float
    total: float  # Of the curves. It is infinite if there is no bias.


@compiled
class Pool(NamedTuple):
    """Candidate conditions, and the tests that they are made of."""

    genomes: Genomes  # Each ends with NO_TEST. The last is the offspring.
    fitness: Floats
    keys: NDArray[np.int64]  # Equal for conditions that hold on the same rows.
    rows: Words
    prices: Floats
    signs: NDArray[np.int64]  # That of the weight which each test allows, or 0 for any.
    column_of: NDArray[np.int64]
    starts: NDArray[np.int64]  # Where each column's tests begin, and the last end.
    match: Words
    planes: Words

    def size(self, slot: int) -> int:
        size = 0
        while self.genomes[slot, size] != NO_TEST:
            size += 1
        return size

    def any_test(self, column: int, rng: Rng) -> int:
        start = self.starts[column]
        return start + rng.below(self.starts[column + 1] - start)

    def test_for(self, row: int, rng: Rng) -> int:
        """Draw a test, and if possible one that a row passes."""
        column, test = rng.below(len(self.starts) - 1), 0
        for _ in range(6):
            test = self.any_test(column, rng)
            if count_bits(
                self.rows[test, row >> 6] & np.uint64(1) << np.uint64(row & 63)
            ):
                break
        return test

    def parent(self, rng: Rng) -> int:
        one, other = rng.below(len(self.fitness)), rng.below(len(self.fitness))
        return one if self.fitness[one] > self.fitness[other] else other

    def breed(self, misses: Floats, rng: Rng) -> None:
        """Make an offspring by covering a badly fitted row, crossover or mutation."""
        genomes, child = self.genomes, len(self.fitness)
        most, parent, choice = genomes.shape[1] - 1, self.parent(rng), rng.uniform()
        size = self.size(parent)
        for place in range(size):
            genomes[child, place] = genomes[parent, place]
        place = rng.below(size)
        if choice < COVER or not size:
            row, size = spin(misses, rng), 1 + rng.below(min(most, 2 + rng.below(4)))
            for place in range(size):
                genomes[child, place] = self.test_for(row, rng)
        elif choice < CROSS:
            mate = self.parent(rng)
            for gene in range(self.size(mate)):
                if rng.uniform() < 0.5:
                    place = rng.below(min(size + 1, most))
                    genomes[child, place] = genomes[mate, gene]
                    size = max(size, place + 1)
        elif choice < ADD or DROP <= choice < SWAP:
            if choice < ADD and size < most:
                place, size = size, size + 1
            genomes[child, place] = self.any_test(rng.below(len(self.starts) - 1), rng)
        elif choice < DROP and size > 1:
            size -= 1
            genomes[child, place] = genomes[child, size]
        else:
            test = genomes[child, place]
            column, near = self.column_of[test], test + rng.below(5) - 2
            if (
                near == test
                or not self.starts[column] <= near < self.starts[column + 1]
            ):
                near = self.any_test(column, rng)
            genomes[child, place] = near
        genomes[child, size] = NO_TEST

    def allows(self, slot: int, slope: float) -> bool:
        for place in range(self.size(slot)):
            if self.signs[self.genomes[slot, place]] * slope < 0:
                return False
        return True

    def sums(self, slot: int) -> tuple[int, int, int, float]:
        """Count a condition's rows, and add up their planes and its price."""
        match, rows, planes = self.match, self.rows, self.planes
        for word in range(len(match)):
            match[word] = planes[0, word]
        price = 0.0
        for place in range(self.size(slot)):
            test = self.genomes[slot, place]
            price += self.prices[test]
            for word in range(len(match)):
                match[word] &= rows[test, word]
        count = slope = curve = 0
        for plane in range(len(planes)):
            bits, total = planes[plane], 0
            for word in range(len(match)):
                total += count_bits(match[word] & bits[word])
            if plane > SLOPE_BITS:
                curve += total << plane - 1 - SLOPE_BITS
            elif plane:
                slope += total << plane - 1
            else:
                count = total
        return count, slope, curve, price

    def slice_into(
        self, first: int, bits: int, values: Floats, low: float, unit: float
    ) -> None:
        """Round values to whole units, passing each error on, and store their bits."""
        error = 0.0
        for row in range(len(values)):
            exact = (values[row] - low) / unit + error
            level = min(max(int(exact + 0.5), 0), (1 << bits) - 1)
            error = exact - level
            for plane in range(bits):
                bit = np.uint64(level >> plane & 1)
                self.planes[first + plane, row >> 6] |= bit << np.uint64(row & 63)


@kernel
def evolve(
    pool: Pool, aim: Aim, starters: Genomes, merits: Floats, offspring: int, rng: Rng
) -> None:
    """Judge the pool afresh, then the `starters`, then offspring.

    The fitness of each starter is left in `merits`.

    Fitness is the sum of slopes squared, over the sum of curves, less the tests' price.
    """
    slopes, curves, misses, slope_unit, curve_unit, ridge, total = aim
    genomes, fitness, keys = pool.genomes, pool.fitness, pool.keys
    child, zero, worst = len(fitness), 1 << SLOPE_BITS - 1, 0
    for part in range(2):
        pool.slice_into(
            1 + part * SLOPE_BITS,
            CURVE_BITS if part else SLOPE_BITS,
            curves if part else slopes,
            0.0 if part else -zero * slope_unit,
            curve_unit if part else slope_unit,
        )
    for turn in range(child + len(starters) + offspring):
        slot = min(turn, child)
        if turn >= child + len(starters):
            pool.breed(misses, rng)
        elif turn >= child:
            for place in range(genomes.shape[1]):
                genomes[child, place] = starters[turn - child, place]
        count, slope_units, curve_units, price = pool.sums(slot)
        slope, curve = (
            (slope_units - zero * count) * slope_unit,
            curve_units * curve_unit,
        )
        # The bias moves too, and takes up the part of a rule that all rows share.
        gain = slope * slope / (2 * (max(curve * (1 - curve / total), 0.0) + ridge))
        if not pool.allows(slot, slope):
            gain = 0.0
        value, key = gain - price, (count << 42) ^ (slope_units << 21) ^ curve_units
        if 0 <= turn - child < len(starters):
            merits[turn - child] = value
        if turn >= child and value <= fitness[worst]:
            continue
        twin = -1
        for other in range(slot):
            if keys[other] == key:
                twin = other
        if turn < child:
            fitness[slot], keys[slot] = (value, key) if twin < 0 else (-np.inf, -1)
        else:
            slot = worst if twin < 0 else twin
            if value > fitness[slot]:
                fitness[slot], keys[slot] = value, key
                for place in range(genomes.shape[1]):
                    genomes[slot, place] = genomes[child, place]
        if turn >= child - 1:
            for other in range(child):
                if fitness[other] < fitness[worst]:
                    worst = other
