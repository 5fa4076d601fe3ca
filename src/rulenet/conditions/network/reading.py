"""Saying what a network rule does, by running it on many inputs.

A set of inputs is a row of packed bits here, one bit an input.
"""

from collections.abc import Callable, Iterator

import numpy as np

from rulenet.compiled.jit import kernel
from rulenet.compiled.lanes import LANES, WORDS, Words, vectors
from rulenet.conditions.base import Genomes
from rulenet.conditions.network.dynamics import Dynamics
from rulenet.conditions.network.formulas import Formula
from rulenet.conditions.network.genome import HEAD
from rulenet.conditions.network.search.lists import Effort, NetworkSearch
from rulenet.conditions.network.search.pool import NodePool
from rulenet.conditions.network.search.sets import packed, size_of, unpacked
from rulenet.schema.features import Bits
from rulenet.schema.schema import ANY, Pattern, Schema
from rulenet.tasks.base import all_inputs, random_inputs

FORMULA_ROOM = 120  # As in a genome. That is about ten cases.
FORMULA_ROWS = 2**14  # A formula is sought on so many inputs, and checked on all.
FORMULA_EFFORT = 3e6
MIN_HITS = 30
MAX_SAMPLE = 2**16
Runner = Callable[[Genomes, Words, Words], None]


@kernel
def run_all(dynamics: Dynamics, genome: Genomes, inputs: Words, sets: Words) -> None:
    """Write the inputs on which a rule's nodes agree on 0, then those on 1."""
    dynamics.run(genome, inputs, sets)


def as_blocks(bits: Words) -> Words:
    """Turn a set of inputs for each bit into a vector for each block and bit."""
    blocks = vectors(bits.size // WORDS)
    blocks[:] = bits.reshape(len(bits), -1, WORDS).swapaxes(0, 1).ravel()
    return blocks


class NetworkReader:
    """Runs rules on a table's rows, on all inputs if there are few, or on a sample."""

    def __init__(
        self,
        schema: Schema,
        run: Runner,
        examples: Bits,
        exact_bits: int,
        noun: str = "",
    ) -> None:
        width, self.is_typical = schema.width, len(examples) > 0
        self.is_whole = not self.is_typical and width <= exact_bits
        if self.is_typical:
            inputs = examples
            self.population = noun or ("seen inputs" if schema.is_plain else "rows")
        elif self.is_whole:
            inputs, self.population = all_inputs(width), noun or "inputs"
        else:
            rows = max(LANES, min(2**exact_bits, MAX_SAMPLE, 2**27 // width**2))
            inputs = random_inputs(rows, width, np.random.default_rng(0))
            self.population = f"{rows:,} sampled {noun or 'inputs'}"
        self.schema, self.run, self.count = schema, run, len(inputs)
        self.everywhere = packed(np.ones((1, len(inputs)), np.uint8))[0]
        ones = packed(np.ascontiguousarray(inputs.T))
        self.where = np.stack([~ones & self.everywhere, ones], axis=1)  # [bit, value]
        self.rows, self.inputs = inputs, as_blocks(ones)

    def summary(self, genome: Genomes) -> str:
        """Say in a line where a rule advocates each action."""
        claims = [
            self._claim(action, inside)
            for action, inside in zip(genome, self.sets(genome), strict=False)
            if inside.any()
        ]
        return "; ".join(claims) or f"matches none of the {self.population}"

    def account(self, genome: Genomes) -> str:
        """Say what a rule depends on, and give a formula for each action."""
        sets = self.sets(genome)
        if not sets.any():
            return self.summary(genome)
        names = [self.schema.names[i] for i in self._dependencies(genome, sets)]
        share = f"{len(names)} of {len(self.schema.features)}"
        extent = "" if self.is_whole else " at least"
        lines = [f"depends{extent} on {', '.join(names) or 'no input'} ({share})"]
        for action, inside in zip(genome, sets, strict=False):
            if inside.any():
                lines.append(f"advocates {self._claim(action, inside)}")
                lines += [f"    {line}" for line in self._formula(inside)]
        return "\n".join(lines)

    def extent(self, genome: Genomes, value: int) -> str:
        """Say where a rule's nodes agree on a value."""
        return self._extent(self.sets(genome)[value])

    def _set_inputs(self, bits: Bits, ones: Words) -> None:
        inputs = self.inputs.reshape(-1, self.schema.width, WORDS)
        inputs[:, bits] = ones.reshape(len(ones), -1, WORDS).swapaxes(0, 1)

    def sets(self, genome: Genomes) -> Words:
        """Find the inputs on which the rule advocates each of its two actions."""
        sets = vectors(HEAD, len(self.everywhere) // WORDS)
        self.run(genome, self.inputs, sets)
        return sets.reshape(HEAD, -1) & self.everywhere

    def _dependencies(self, genome: Genomes, sets: Words) -> Iterator[int]:
        """Find the features for which some other value changes the answer somewhere."""
        for position, feature in enumerate(self.schema.features):
            bits = self.schema.owners == position
            for code in feature.codes if bits.any() else ():
                self._set_inputs(bits, code[:, None] * self.everywhere)
                changes = not np.array_equal(self.sets(genome), sets)
                self._set_inputs(bits, self.where[bits, 1])
                if changes:
                    yield position
                    break

    def _claim(self, action: int, inside: Words) -> str:
        return f"{self.schema.say_action(action)} {self._extent(inside)}"

    def _extent(self, inside: Words) -> str:
        claim = f"on {_percent(size_of(inside) / self.count)} of {self.population}"
        if not inside.any():
            return claim
        common = self._common(inside)
        if (common == ANY).all() or self._is_chance(inside):
            return claim
        is_all = np.array_equal(self._fitting(common), inside)
        extent = "exactly" if is_all else "only"
        if not (self.is_whole or self.is_typical):
            extent = "seen only"  # A sample proves nothing of the other inputs.
        return f"{claim}, {extent} where {self.schema.say(common)}"

    def _is_chance(self, inside: Words) -> bool:
        """Say whether a set is so few of a sample that they share values by luck."""
        return not (self.is_whole or self.is_typical) and size_of(inside) < MIN_HITS

    def _common(self, inside: Words) -> Pattern:
        """Find tests that all of a set pass, without those that others imply."""
        occurs = np.bitwise_or.reduce(self.where & inside, axis=2) > 0
        pattern = np.where(occurs.all(axis=1), ANY, occurs[:, 1]).astype(np.uint8)
        if not self.is_typical:
            return pattern
        return self._shortened(pattern, self._fitting(pattern))

    def _formula(self, inside: Words) -> list[str]:
        """Search for a short formula of a set, within the tests that it all passes."""
        passing = self._fitting(self._common(inside))
        if np.array_equal(passing, inside) or self._is_chance(inside):
            return []
        rows, generator = np.flatnonzero(unpacked(passing)), np.random.default_rng(0)
        is_inside = unpacked(inside)[rows] == 1
        # Few inputs are repeated, so that the search takes none of them for chance.
        drawn = np.resize(generator.permutation(len(rows)), FORMULA_ROWS)
        pool, target = NodePool(self.rows[rows[drawn]]), packed(is_inside[drawn])
        effort = Effort(FORMULA_EFFORT)
        wire = NetworkSearch(
            pool, pool.everywhere, target, FORMULA_ROOM, effort, generator
        ).run()
        if wire is None:
            return ["no short formula says where"]
        network = pool.network(wire)
        right = np.mean(network.holds(self.rows[rows]) == is_inside)
        first, *more = Formula(network, self.schema).lines()
        lead = "there, " * (not np.array_equal(passing, self.everywhere))
        how = "exactly" if right == 1 else f"roughly (right on {int(100 * right)}%)"
        if right == 1 and not (self.is_whole or self.is_typical):
            how = "in the sample"
        return [f"{lead}{how} where {first}", *(f"    {line}" for line in more)]

    def _shortened(self, pattern: Pattern, within: Words) -> Pattern:
        """Drop each test without which the pattern still lies `within` a set."""
        pattern = pattern.copy()
        for bit in np.flatnonzero(pattern != ANY):
            value, pattern[bit] = pattern[bit], ANY
            if (self._fitting(pattern) & ~within).any():
                pattern[bit] = value
        return pattern

    def _fitting(self, pattern: Pattern) -> Words:
        bits = np.flatnonzero(pattern != ANY)
        fitting: Words = np.bitwise_and.reduce(self.where[bits, pattern[bits]], axis=0)
        return fitting & self.everywhere


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
