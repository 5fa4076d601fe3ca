"""Ternary rules: a condition over 0, 1 and the wildcard #, and an action.

A genome is the action, then for every 64 input bits a word of the bits that are tested
and a word of the values that they must have.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rulenet.compiled.jit import compiled
from rulenet.compiled.lanes import (
    LANES,
    WORDS,
    Words,
    count_bits,
    load,
    lowest_bit,
    store,
    vectors,
)
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import Advocacy, Genomes, Representation
from rulenet.schema.features import Bits
from rulenet.schema.schema import ANY, Pattern, Schema
from rulenet.tasks.base import Indices

SYMBOLS = "01#"


@compiled
class TernaryRules(NamedTuple):
    genomes: Genomes
    rejecters: Words  # [512 slots, input bit, its value]: the rules that it rules out.
    width: int
    actions: int
    wildcard_probability: float
    cover_wildcard_probability: float
    stays_in_niche: bool

    def symbol(self, slot: int, position: int) -> int:
        word, bit = 1 + 2 * (position >> 6), position & 63
        tested, value = self.genomes[slot, word], self.genomes[slot, word + 1]
        return int(value >> bit & 1) if tested >> bit & 1 else ANY

    def set_symbol(self, slot: int, position: int, symbol: int) -> None:
        word, mask = 1 + 2 * (position >> 6), np.int64(1) << (position & 63)
        genome = self.genomes[slot]
        genome[word] = genome[word] & ~mask | (mask if symbol != ANY else 0)
        genome[word + 1] = genome[word + 1] & ~mask | (mask if symbol == 1 else 0)

    def randomize(self, slot: int, rng: Rng) -> None:
        self.genomes[slot, 0] = rng.below(self.actions)
        for position in range(self.width):
            if rng.uniform() >= self.wildcard_probability:
                self.set_symbol(slot, position, rng.below(2))

    def cover(self, slot: int, observation: Bits, action: int, rng: Rng) -> None:
        self.genomes[slot, 0] = action
        for position in range(self.width):
            if rng.uniform() >= self.cover_wildcard_probability:
                self.set_symbol(slot, position, int(observation[position]))

    def mutate(self, slot: int, observation: Bits, rate: float, rng: Rng) -> None:
        """With chance `rate`, each symbol and the action become another."""
        position = rng.gap(rate)
        while position < self.width:
            symbol = self.symbol(slot, position)
            if self.stays_in_niche:
                symbol = int(observation[position]) if symbol == ANY else ANY
            else:
                symbol = rng.other_than(symbol, len(SYMBOLS))
            self.set_symbol(slot, position, symbol)
            position += 1 + rng.gap(rate)
        if position == self.width:
            self.genomes[slot, 0] = rng.other_than(self.genomes[slot, 0], self.actions)

    def exchange(self, first: int, second: int, position: int) -> None:
        symbol = self.symbol(first, position)
        self.set_symbol(first, position, self.symbol(second, position))
        self.set_symbol(second, position, symbol)

    def contains(self, general: int, special: int) -> bool:
        one, other = self.genomes[general], self.genomes[special]
        misfits, extra = one[0] ^ other[0], 0
        for word in range(1, 2 * -(-self.width // 64), 2):
            misfits |= one[word] & (~other[word] | one[word + 1] ^ other[word + 1])
            extra |= other[word] & ~one[word]
        return misfits == 0 and extra != 0

    def size(self, slot: int) -> int:
        tested = 0
        for word in range(1, 2 * -(-self.width // 64), 2):
            tested += count_bits(np.uint64(self.genomes[slot, word]))
        return tested

    def tested(self, slot: int, positions: Indices) -> int:
        """List the input bits that a rule tests, and return their number."""
        count = 0
        for word in range(-(-self.width // 64)):
            bits = np.uint64(self.genomes[slot, 1 + 2 * word])
            while bits:
                positions[count] = 64 * word + lowest_bit(bits)
                bits &= bits - np.uint64(1)
                count += 1
        return count

    def forget(self) -> None:
        """The index holds for all inputs."""

    def turn_to(self, inputs: Bits, row: int) -> bool:
        return False

    def enter(self, slot: int, twin: int) -> None:
        first = slot // LANES * 2 * self.width * WORDS + slot % LANES // 64
        mask = np.uint64(1) << (slot & 63)
        for position in range(self.width):
            symbol = self.symbol(slot, position)
            for value in range(2):
                word = first + (2 * position + value) * WORDS
                rejects = mask if symbol == 1 - value else np.uint64(0)
                self.rejecters[word] = self.rejecters[word] & ~mask | rejects

    def match(self, inputs: Bits, row: int, found: Words) -> None:
        for group in range(len(found) // WORDS):
            matching, first = load(found, group), group * 2 * self.width
            for position in range(self.width):
                value: Any = np.int64(inputs[row, position])
                matching = matching & ~load(
                    self.rejecters, first + 2 * position + value
                )
            store(found, group, matching)

    def action(self, slot: int, row: int) -> int:
        return int(self.genomes[slot, 0])


@dataclass(frozen=True)
class Ternary(Representation):
    size_name = "specificity"

    schema: Schema
    wildcard_probability: float
    cover_wildcard_probability: float
    stays_in_niche: bool = False  # Whether mutation keeps a rule matching its input.

    @property
    def words(self) -> int:
        return 1 + 2 * -(-self.schema.width // 64)

    def compile(self, genomes: Genomes) -> TernaryRules:
        width = self.schema.width
        return TernaryRules(
            genomes,
            vectors(len(genomes) // LANES, width, 2),
            width,
            len(self.schema.actions),
            self.wildcard_probability,
            self.cover_wildcard_probability,
            self.stays_in_niche,
        )

    def patterns(self, genomes: Genomes) -> Pattern:
        """Unpack the conditions: a row of 0, 1 and `ANY` for each."""
        tested, values = (
            np.unpackbits(
                np.ascontiguousarray(words, "<i8").view(np.uint8),
                axis=1,
                count=self.schema.width,
                bitorder="little",
            )
            for words in (genomes[:, 1::2], genomes[:, 2::2])
        )
        return np.where(tested, values, ANY).astype(np.uint8)

    def pack(self, patterns: Pattern, actions: Any) -> Genomes:
        """Make genomes of conditions and the numbers of their actions."""
        genomes = np.zeros((len(patterns), self.words), np.int64)
        genomes[:, 0] = actions
        for start, bits in (1, patterns != ANY), (2, patterns == 1):
            packed = np.zeros((len(bits), 4 * (self.words - 1)), np.uint8)
            packed[:, : -(-bits.shape[1] // 8)] = np.packbits(bits, 1, "little")
            genomes[:, start::2] = packed.view("<i8")
        return genomes

    def are_valid(self, genomes: Genomes) -> bool:
        actions = genomes[:, 0] % len(self.schema.actions)
        return np.array_equal(genomes, self.pack(self.patterns(genomes), actions))

    def widen(self, genome: Genomes, others: Bits) -> Genomes:
        pattern = self.patterns(genome[None])[0]
        wide, rejects = np.full_like(pattern, ANY), others == 1 - pattern.astype(int)
        while rejects.any():
            test = rejects.sum(axis=0).argmax()
            wide[test], rejects = pattern[test], rejects[~rejects[:, test]]
        return self.pack(wide[None], genome[0])[0]

    def enclosing(self, bounds: Any, actions: Any) -> Genomes:
        is_1, may_be_1 = bounds[..., 0] >= 0, bounds[..., 1] >= 1
        return self.pack(np.where(is_1, 1, ANY * may_be_1), actions)

    def columns(self, genomes: Genomes) -> dict[str, Any]:
        symbols = np.frombuffer(SYMBOLS.encode(), np.uint8)[self.patterns(genomes)]
        return {
            "condition": [row.tobytes().decode() for row in symbols],
            "action": self.schema.action_values[genomes[:, 0]],
        }

    def parse(self, condition: str, action: Any) -> Genomes:
        if len(condition) != self.schema.width or set(condition) - set(SYMBOLS):
            raise ValueError(
                f"a condition is {self.schema.width} symbols out of 0, 1 and #, "
                f"not {condition!r}"
            )
        pattern = np.array([list(map(SYMBOLS.index, condition))], np.uint8)
        return self.pack(pattern, self.action_number(action)).ravel()

    def shape_of(self, condition: str, action: Any) -> tuple[int, list[str]]:
        return len(condition), [str(action)]

    def advocacy(self, genomes: Genomes, examples: Bits) -> list[Advocacy]:
        pairs = zip(self.patterns(genomes), genomes[:, 0].tolist(), strict=True)
        return [[(self.schema.tests(pattern), action)] for pattern, action in pairs]
