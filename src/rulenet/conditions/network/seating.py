"""Which panel each rule sits in, when rules keep no state from input to input.

A panel runs until its slowest network repeats, so networks of one K sit together.
Equal rules share a seat.
"""

from typing import NamedTuple, Self

import numpy as np

from rulenet.compiled.jit import compiled
from rulenet.compiled.lanes import (
    BYTES,
    PICKS_AT_ONCE,
    PICKS_IN_PARTS,
    WORDS,
    Words,
    vectors,
)
from rulenet.conditions.base import NOBODY, Genomes
from rulenet.conditions.network.dynamics import RunSettings
from rulenet.conditions.network.genome import MAX_CONNECTIVITY, connectivity, links_at
from rulenet.conditions.network.panels import Panels, keep_matching
from rulenet.schema.features import Bits
from rulenet.tasks.base import Indices

# Single rows that cost less than a block. Without AVX2 they are slow.
HANDFUL = 64 if PICKS_AT_ONCE or PICKS_IN_PARTS else 2


@compiled
class Seating(NamedTuple):
    """A deleted rule keeps its seat, until there are enough to seat all again."""

    panels: Panels
    handful: int
    room: int  # In panels.
    seats: Indices  # For each slot.
    next_seats: Indices  # For each K.
    limit: Indices  # One number: the panels that are too many, or 0 until a match.
    verdicts: Words  # A byte a slot.

    @classmethod
    def empty(cls, settings: RunSettings, slots: int) -> Self:
        panels = Panels.empty(settings, 2 * slots)
        return cls(
            panels,
            HANDFUL if panels.members else 0,
            len(panels.states) // WORDS,
            np.zeros(slots, np.int64),
            np.zeros(MAX_CONNECTIVITY + 1, np.int64),
            np.zeros(1, np.int64),
            vectors(slots // BYTES),
        )

    def renew(self, is_stale: bool) -> bool:
        panels = self.panels
        if is_stale or panels.used[0] >= self.limit[0]:
            for panel in range(panels.used[0]):
                panels.top_k[panel] = 0
            panels.used[0] = self.limit[0] = 0
            for k in range(len(self.next_seats)):
                self.next_seats[k] = 0
            return True
        return False

    def enter(self, genome: Genomes, slot: int, twin: int) -> None:
        k, used = connectivity(genome[links_at(0)]), self.panels.used[0]
        if twin != NOBODY:
            self.seats[slot] = self.seats[twin]
        elif used < self.room:  # Else `renew` seats all before the next match.
            is_open = self.next_seats[k] % self.panels.members
            seat = self.next_seats[k] if is_open else used * self.panels.members
            self.panels.enter(genome, seat)
            self.seats[slot], self.next_seats[k] = seat, seat + 1

    def match_one(self, observation: Bits, found: Words) -> None:
        panels, used = self.panels, self.panels.used[0]
        self.limit[0] = self.limit[0] or min(used + used // 4 + 2, self.room)
        panels.run(observation, False)
        by_slot, by_seat = self.verdicts.view(np.uint8), panels.verdicts.view(np.uint8)
        for slot in range(BYTES * len(found)):
            by_slot[slot] = by_seat[np.uint64(self.seats[slot])]
        keep_matching(self.verdicts, found)

    def side(self, slot: int) -> int:
        return self.panels.side(self.seats[slot])
