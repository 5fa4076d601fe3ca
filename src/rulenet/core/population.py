"""The population store. Learners see slots; how rules are found stays in here."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.lanes import LANES, WORDS, Words, lowest_bit, vectors
from rulenet.conditions.base import NOBODY, Genomes, Rules
from rulenet.core.roulette import Wheel
from rulenet.schema.features import Bits
from rulenet.tasks.base import Indices

NURSERY = 2  # Slots after the last, where offspring are made.
COPIES, DISTINCT, CONNECTIONS, MATCHED, MATCHED_ROW, FULL_WORDS, GROUPS = range(7)


def slots_for(limit: int) -> int:
    """Give the length of the per-rule arrays for a population of `limit`."""
    return -(-(limit + NURSERY) // LANES) * LANES


@inlined
def _hash(genome: Genomes) -> int:
    mixed = np.uint64(0)
    for word in range(len(genome)):
        mixed ^= np.uint64(genome[word])
        mixed = np.multiply(mixed ^ mixed >> 29, np.uint64(0x9E3779B97F4A7C15))
    return np.int64(mixed >> 24)  # type: ignore[return-value]


@compiled
class Twins(NamedTuple):
    """A hash table of the genomes, which links each rule to the next in its bucket."""

    buckets: NDArray[np.int32]
    links: Indices
    hashes: Indices

    @classmethod
    def empty(cls, slots: int) -> Self:
        buckets = np.full(2 << (slots - 1).bit_length(), NOBODY, np.int32)
        return cls(buckets, np.empty(slots, np.int64), np.empty(slots, np.int64))

    def bucket(self, slot: int) -> int:
        return int(self.hashes[slot] & len(self.buckets) - 1)

    def find(self, genomes: Genomes, genome: Genomes, key: int) -> int:
        """Give the first listed rule that equals a genome of hash `key`, or NOBODY."""
        other = self.buckets[key & len(self.buckets) - 1]
        while other != NOBODY:
            if self.hashes[other] == key:
                difference = 0
                for word in range(len(genome)):
                    difference |= genome[word] ^ genomes[other, word]
                if not difference:
                    break
            other = self.links[other]
        return int(other)

    def first_like(self, genomes: Genomes, slot: int) -> int:
        """Give the first listed rule that equals a hashed one, or NOBODY."""
        return self.find(genomes, genomes[slot], self.hashes[slot])

    def add(self, slot: int) -> None:
        self.links[slot] = self.buckets[self.bucket(slot)]
        self.buckets[self.bucket(slot)] = slot

    def remove(self, slot: int) -> None:
        other = self.buckets[self.bucket(slot)]
        if other == slot:
            self.buckets[self.bucket(slot)] = self.links[slot]
            return
        while self.links[other] != slot:
            other = self.links[other]
        self.links[other] = self.links[slot]


@compiled
class Population(NamedTuple):
    """Rules in slots. Only genomes, numerosities and time stamps need saving."""

    rules: Rules
    numerosity: Indices  # 0 in a free slot.
    timestamp: Indices  # When each rule last took part in the GA.
    limit: int
    deletion: Wheel
    twins: Twins
    occupied: Words
    found: Words
    match_set: Indices
    advocated: Indices  # The action of each rule in the match set.
    counts: Indices

    @classmethod
    def around(
        cls, rules: Rules, numerosity: Indices, timestamp: Indices, limit: int
    ) -> Self:
        """Wrap saved arrays. The learner then has to `enlist` each rule."""
        slots = len(numerosity)
        return cls(
            rules,
            numerosity,
            timestamp,
            limit,
            Wheel.empty(slots),
            Twins.empty(slots),
            vectors(slots // LANES),
            vectors(slots // LANES),
            np.empty(slots, np.int64),
            np.empty(slots, np.int64),
            np.array([0, 0, 0, 0, NOBODY, 0, 0]),
        )

    def clear(self) -> None:
        """In Python, remove all rules."""
        for array in self.numerosity, self.occupied, self.counts, *self.deletion:
            array[:] = 0
        self.twins.buckets[:] = self.counts[MATCHED_ROW] = NOBODY

    def nursery(self, child: int) -> int:
        return self.limit + child

    def extent(self) -> int:
        """Give a number of slots past which there is no rule."""
        return min(self.counts[GROUPS] * LANES, self.limit)

    def is_full(self) -> bool:
        return bool(self.counts[COPIES] >= self.limit)

    def blank(self, slot: int) -> None:
        for word in range(self.rules.genomes.shape[1]):
            self.rules.genomes[slot, word] = 0

    def copy(self, slot: int, target: int) -> None:
        genomes = self.rules.genomes
        for word in range(genomes.shape[1]):
            genomes[target, word] = genomes[slot, word]

    def add(self, child: int, time: int) -> int:
        """Move a rule from the nursery to the lowest free slot, and return that."""
        word = self.counts[FULL_WORDS]  # No slot is free before it.
        while not ~self.occupied[word]:
            word += 1
        self.counts[FULL_WORDS] = word
        slot = 64 * int(word) + lowest_bit(~self.occupied[word])
        self.copy(child, slot)
        self.numerosity[slot], self.timestamp[slot] = 1, time
        self.enlist(slot)
        return slot

    def enlist(self, slot: int) -> None:
        """Count and index the rule that a slot holds."""
        twin = self.twin(slot)
        self.twins.add(slot)
        self.rules.enter(slot, twin)
        self.occupied[slot >> 6] |= np.uint64(1) << (slot & 63)
        self.counts[GROUPS] = max(self.counts[GROUPS], slot // LANES + 1)
        self.counts[DISTINCT] += twin == NOBODY
        self.counts[MATCHED_ROW] = NOBODY
        self.tally(slot, self.numerosity[slot])

    def tally(self, slot: int, copies: int) -> None:
        self.counts[COPIES] += copies
        self.counts[CONNECTIONS] += copies * self.rules.size(slot)

    def twin(self, child: int) -> int:
        """Hash a rule that is not enlisted, and find an equal one, or NOBODY."""
        self.twins.hashes[child] = _hash(self.rules.genomes[child])
        return self.twins.first_like(self.rules.genomes, child)

    def holds(self, genome: Genomes) -> bool:
        return self.twins.find(self.rules.genomes, genome, _hash(genome)) != NOBODY

    def grow(self, slot: int, copies: int) -> None:
        """Add copies to a rule."""
        self.numerosity[slot] += copies
        self.tally(slot, copies)

    def remove(self, slot: int, copies: int) -> None:
        """Take copies away from a rule, whose slot is freed with the last."""
        self.grow(slot, -copies)
        if not self.numerosity[slot]:
            self.occupied[slot >> 6] ^= np.uint64(1) << (slot & 63)
            self.counts[FULL_WORDS] = min(self.counts[FULL_WORDS], slot >> 6)
            self.deletion.set_units(slot, 0)
            self.twins.remove(slot)
            self.counts[DISTINCT] -= (
                self.twins.first_like(self.rules.genomes, slot) == NOBODY
            )
            self.counts[MATCHED_ROW] = NOBODY

    def forget(self) -> None:
        """Drop what is known of particular inputs, since others are coming."""
        self.counts[MATCHED_ROW] = NOBODY
        self.rules.forget()

    def match(self, inputs: Bits, row: int) -> int:
        """Form the match set, in order of slots, and return its size."""
        if self.counts[MATCHED_ROW] == row:  # A step looks ahead to the next.
            return self.counts[MATCHED]
        rules, found = self.rules, self.found[: self.counts[GROUPS] * WORDS]
        if rules.turn_to(inputs, row):
            self.index_again()
        for word in range(len(found)):
            found[word] = self.occupied[word]
        rules.match(inputs, row, found)
        size, match_set, advocated = 0, self.match_set, self.advocated
        for word in range(len(found)):
            members = found[word]
            while members:
                match_set[np.uint64(size)] = 64 * word + lowest_bit(members)
                members &= members - np.uint64(1)
                size += 1
        # Apart from the loop above, whose ends the CPU cannot foresee.
        for member in range(size):
            advocated[member] = rules.action(match_set[member], row)
        self.counts[MATCHED], self.counts[MATCHED_ROW] = size, row
        return size

    def index_again(self) -> None:
        """Index the first of each set of twins, and then the others from it."""
        firsts = self.match_set  # It is about to be made anew.
        for slot in range(self.extent()):
            firsts[slot] = slot
            if self.numerosity[slot]:
                firsts[slot] = self.twins.first_like(self.rules.genomes, slot)
                if firsts[slot] == slot:
                    self.rules.enter(slot, NOBODY)
        for slot in range(self.extent()):
            if firsts[slot] != slot:
                self.rules.enter(slot, firsts[slot])

    def select(self, action: int, action_set: Indices) -> int:
        """Copy the match set's advocates of an action, and return their number."""
        size = 0
        for member in range(self.counts[MATCHED]):
            action_set[size] = self.match_set[member]
            size += self.advocated[member] == action
        return size

    def matching(self, slots: Indices) -> int:
        """Copy the match set, which the next match overwrites, and return its size."""
        for member in range(self.counts[MATCHED]):
            slots[member] = self.match_set[member]
        return self.counts[MATCHED]

    def everyone(self, slots: Indices) -> int:
        """List all rules, and return their number."""
        size = 0
        for slot in range(self.extent()):
            slots[size] = slot
            size += self.numerosity[slot] > 0
        return size

    def survivors(self, slots: Indices) -> int:
        """Move the slots that still hold a rule to the front, and count them."""
        size = 0
        for slot in slots:
            slots[size] = slot
            size += self.numerosity[slot] > 0
        return size
