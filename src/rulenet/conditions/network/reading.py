"""Saying what a network rule does, by running it on many inputs.

A set of inputs is a row of packed bits here, one bit an input.
"""

from collections.abc import Callable, Iterator

import numpy as np

from rulenet.compiled.jit import kernel
from rulenet.compiled.lanes import LANES, WORDS, Words, store, vectors
from rulenet.conditions.base import Genomes
from rulenet.conditions.network.dynamics import Dynamics
from rulenet.conditions.network.genome import HEAD
from rulenet.schema.features import Bits
from rulenet.schema.schema import ANY, Pattern, Schema
from rulenet.tasks.base import all_inputs, random_inputs

MAX_REGIONS = 4
MIN_HITS = 30
MAX_SAMPLE = 2**16
Runner = Callable[[Genomes, Words, Words], None]


@kernel
def run_all(dynamics: Dynamics, genome: Genomes, inputs: Words, sets: Words) -> None:
    """Write the inputs on which a rule's nodes agree on 0, then those on 1."""
    blocks = len(sets) // (HEAD * WORDS)
    for block in range(blocks):
        off, on = dynamics.run(genome, inputs, block)
        store(sets, block, off)
        store(sets, blocks + block, on)


class Reader:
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
        self.everywhere = _packed(np.ones((1, len(inputs)), np.uint8))[0]
        ones = _packed(inputs.T)
        self.where = np.stack([~ones & self.everywhere, ones], axis=1)  # [bit, value]
        self.inputs = vectors(ones.shape[1] // WORDS, width)
        self._set_inputs(slice(None), ones)

    def summary(self, genome: Genomes) -> str:
        """Say in a line where a rule advocates each action."""
        claims = [
            self._claim(action, inside)
            for action, inside in zip(genome, self._sets(genome), strict=False)
            if inside.any()
        ]
        return "; ".join(claims) or f"matches none of the {self.population}"

    def account(self, genome: Genomes) -> str:
        """Say what a rule depends on, and list the largest regions of each action."""
        sets = self._sets(genome)
        if not sets.any():
            return self.summary(genome)
        names = [self.schema.names[i] for i in self._dependencies(genome, sets)]
        share = f"{len(names)} of {len(self.schema.features)}"
        extent = "" if self.is_whole else " at least"
        lines = [f"depends{extent} on {', '.join(names) or 'no input'} ({share})"]
        for action, inside in zip(genome, sets, strict=False):
            if inside.any():
                lines.append(f"advocates {self._claim(action, inside)}")
                lines += [f"    {line}" for line in self._regions(inside)]
        return "\n".join(lines)

    def _set_inputs(self, bits: slice | Bits, ones: Words) -> None:
        inputs = self.inputs.reshape(-1, self.schema.width, WORDS)
        inputs[:, bits] = ones.reshape(len(ones), -1, WORDS).swapaxes(0, 1)

    def _sets(self, genome: Genomes) -> Words:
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
                changes = not np.array_equal(self._sets(genome), sets)
                self._set_inputs(bits, self.where[bits, 1])
                if changes:
                    yield position
                    break

    def _claim(self, action: int, inside: Words) -> str:
        share = _percent(_count(inside) / self.count)
        claim = f"{self.schema.say_action(action)} on {share} of {self.population}"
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
        return not (self.is_whole or self.is_typical) and _count(inside) < MIN_HITS

    def _common(self, inside: Words) -> Pattern:
        """Find tests that all of a set pass, without those that others imply."""
        occurs = np.bitwise_or.reduce(self.where & inside, axis=2) > 0
        pattern = np.where(occurs.all(axis=1), ANY, occurs[:, 1]).astype(np.uint8)
        if not self.is_typical:
            return pattern
        return self._shortened(pattern, self._fitting(pattern))

    def _regions(self, inside: Words) -> Iterator[str]:
        """Word regions that lie wholly within a set, and what each adds to it."""
        common, left, total = self._common(inside), inside, _count(inside)
        if np.array_equal(self._fitting(common), inside) or self._is_chance(inside):
            return
        for number in range(MAX_REGIONS):
            region = self._region(common, inside, left)
            fitting = self._fitting(region)
            added, left = _count(left & fitting), left & ~fitting
            further = self.schema.say(np.where(region == common, ANY, region))
            lead = "or if" if number else "there, if" if (common != ANY).any() else "if"
            yield f"{lead} {further} ({_percent(added / total)})"
            if not left.any():
                return
        yield f"or in smaller regions ({_percent(_count(left) / total)})"

    def _region(self, common: Pattern, inside: Words, wanted: Words) -> Pattern:
        """Add the tests of most information gain, until no input outside is left."""
        pattern, outside = common.copy(), self._fitting(common) & ~inside
        while outside.any():
            kept = np.bitwise_count(self.where & wanted).sum(axis=2)
            stray = np.bitwise_count(self.where & outside).sum(axis=2)
            before = _count(wanted) / (_count(wanted) + _count(outside))
            helps = (kept > 0) & (stray < _count(outside))
            gain = np.full(kept.shape, -np.inf)
            gain[helps] = kept[helps] * np.log(
                kept[helps] / (kept + stray)[helps] / before
            )
            bit, value = np.unravel_index(gain.argmax(), gain.shape)
            pattern[bit] = value
            wanted, outside = (
                wanted & self.where[bit, value],
                outside & self.where[bit, value],
            )
        return np.where(common != ANY, common, self._shortened(pattern, inside, common))

    def _shortened(
        self, pattern: Pattern, within: Words, keep: Pattern | int = ANY
    ) -> Pattern:
        """Drop each test without which the pattern still lies `within` a set."""
        pattern = pattern.copy()
        for bit in np.flatnonzero((pattern != ANY) & (keep == ANY)):
            value, pattern[bit] = pattern[bit], ANY
            if (self._fitting(pattern) & ~within).any():
                pattern[bit] = value
        return pattern

    def _fitting(self, pattern: Pattern) -> Words:
        bits = np.flatnonzero(pattern != ANY)
        fitting: Words = np.bitwise_and.reduce(self.where[bits, pattern[bits]], axis=0)
        return fitting & self.everywhere


def _packed(rows: Bits) -> Words:
    padded = np.pad(np.ascontiguousarray(rows), [(0, 0), (0, -rows.shape[1] % LANES)])
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")


def _count(inputs: Words) -> int:
    return int(np.bitwise_count(inputs).sum())


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
