"""Finding wires that, where all are true, pick out targets."""

from typing import NamedTuple, Self

import numpy as np

from rulenet.compiled.jit import compiled, kernel
from rulenet.compiled.lanes import Words
from rulenet.conditions.network.search.sets import N_LOG_N, Entropies, overlap, saving
from rulenet.tasks.base import Indices

MAX_WIRES = 32
STARTS = 2  # First wires to try, and four times as many if those lead nowhere.
POLISHES = 3
ANY_SAVING = 1e-3
NONE = -1


@compiled
class Climber(NamedTuple):
    """Builds a conjunction. It names wires by their places in `values`."""

    values: Words  # [wire, word]
    price: float  # Of a wire, in bits.
    n_log_n: Entropies
    chosen: Indices
    best: Indices
    region: Words
    promise: Entropies  # What each wire saves by itself.

    @classmethod
    def over(cls, values: Words, price: float) -> Self:
        chosen, best = np.zeros((2, MAX_WIRES), np.int64)
        region, promise = np.zeros_like(values[0]), np.zeros(len(values))
        return cls(values, price, N_LOG_N, chosen, best, region, promise)

    def narrow(
        self, left: Words, target: Words, size: int, skip: int
    ) -> tuple[int, int]:
        """Set `region` by the chosen wires but one, and count its rows and targets."""
        region = self.region
        for word in range(len(region)):
            region[word] = left[word]
        for place in range(size):
            if place != skip:
                wire = self.values[self.chosen[place]]
                for word in range(len(region)):
                    region[word] &= wire[word]
        return overlap(region, region, target)

    def survey(self, left: Words, target: Words, size: int) -> int:
        """Find what each further wire would save, and give the one that saves most."""
        whole, promise = self.narrow(left, target, size, NONE), self.promise
        for wire in range(0, len(promise), 2):
            promise[wire] = promise[wire + 1] = 0.0
            if whole[1] < whole[0]:
                part = overlap(self.values[wire], self.region, target)
                is_poorer = part[1] * whole[0] < whole[1] * part[0]
                promise[wire + is_poorer] = saving(self.n_log_n, whole, part)
        return self.most_promising()

    def most_promising(self) -> int:
        best = 0
        for wire in range(len(self.promise)):
            if self.promise[wire] > self.promise[best]:
                best = wire
        return best

    def extend(self, left: Words, target: Words, size: int, least: float) -> int:
        """Add wires while they save at least so much, and give the new size."""
        while size < MAX_WIRES:
            wire = self.survey(left, target, size)
            if self.promise[wire] < least:
                break
            self.chosen[size] = wire
            size += 1
        return size

    def prune(self, left: Words, target: Words, size: int) -> int:
        """Drop wires that are not worth their price, and give the new size."""
        while size:
            part = self.narrow(left, target, size, NONE)
            idlest, least = NONE, self.price
            for place in range(size):
                whole = self.narrow(left, target, size, place)
                is_richer = part[1] * whole[0] > whole[1] * part[0]
                saved = saving(self.n_log_n, whole, part) * is_richer
                saved -= 1e-6 * (whole[0] - part[0])  # In a tie, free the most rows.
                if saved < least:
                    idlest, least = place, saved
            if idlest == NONE:
                break
            size -= 1
            self.chosen[idlest] = self.chosen[size]
        return size

    def climb(self, left: Words, target: Words) -> int:
        """Go on from the first chosen wire, until no one change pays.

        The first pass overshoots, as a wire may pay only together with later ones.
        """
        size, pruned = 1, NONE
        for polish in range(1 + POLISHES):
            size = self.extend(left, target, size, self.price if polish else ANY_SAVING)
            if size == pruned:
                break
            size = pruned = self.prune(left, target, size)
        return size


@kernel
def best_conjunction(climber: Climber, left: Words, target: Words) -> tuple[int, float]:
    """Leave wires in `climber.best`. Give their number, and the net bits saved."""
    whole, best_size, most = overlap(left, left, target), 0, 0.0
    for start in range(4 * STARTS):
        first = climber.survey(left, target, 0)
        for _ in range(start):
            climber.promise[first] = 0.0
            first = climber.most_promising()
        if climber.promise[first] < ANY_SAVING or (best_size and start >= STARTS):
            break
        climber.chosen[0] = first
        size = climber.climb(left, target)
        part = climber.narrow(left, target, size, NONE)
        saved = saving(climber.n_log_n, whole, part) - climber.price * (size + 1)
        if saved > most and part[1] * whole[0] > whole[1] * part[0]:
            best_size, most = size, saved
            for place in range(size):
                climber.best[place] = climber.chosen[place]
    return best_size, most
