"""From steps to rules: split each action's steps by networks, until payoffs agree.

Every rule starts as "always". The rule with most error is split in two, by a network
that tells its higher payoffs from its lower ones, for as long as one can be found.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulenet.compiled.lanes import Words
from rulenet.conditions.network.grown import FIRST_WIRE, CountingNode, GrownNetwork
from rulenet.conditions.network.search.lists import Effort, NetworkSearch
from rulenet.conditions.network.search.pool import NodePool
from rulenet.conditions.network.search.sets import confusion, packed, unpacked
from rulenet.core.loop import Floats
from rulenet.schema.features import Bits
from rulenet.tasks.base import Indices

CLEAR = 20  # Bits saved, above which a split is no accident.


class SingleSteps(NamedTuple):
    inputs: Bits
    actions: Indices
    payoffs: Floats


class GrownRule(NamedTuple):
    network: GrownNetwork
    action: int
    prediction: float
    error: float  # Mean absolute.
    squared_error: float  # Summed over its steps.


@dataclass(eq=False)
class Niche:
    """The steps of one action at which all of some wires are true."""

    pool: NodePool  # Of that action's steps.
    action: int
    all_payoffs: Floats
    wires: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        self.rows = self.pool.within(self.pool.everywhere, self.wires)
        is_inside = unpacked(self.rows)[: len(self.all_payoffs)].view(bool)
        self.payoffs = self.all_payoffs[is_inside]
        # The mean is taken about one payoff, so that equal payoffs leave no error.
        first = self.payoffs[0]
        prediction = float(first + (self.payoffs - first).mean())
        misses = abs(self.payoffs - prediction)
        network = self.pool.network(self.pool.add(CountingNode.all_of(self.wires)))
        errors = float(misses.mean()), float(np.square(misses).sum())
        self.rule = GrownRule(network, self.action, prediction, *errors)

    def higher_payoffs(self) -> Words:
        """Give the steps above the level that leaves least error (Otsu's method)."""
        levels, counts = np.unique(self.payoffs, return_counts=True)
        below = counts.cumsum()[:-1]
        shortfall = (counts * (levels - self.rule.prediction)).cumsum()[:-1]
        gains = shortfall**2 / (below * (len(self.payoffs) - below))
        return packed(self.all_payoffs > levels[gains.argmax()])

    def halves(self, wire: int) -> list[Niche]:
        """Split by a wire, unless that leaves one side empty."""
        sides = wire, wire ^ 1
        if not all(self.pool.within(self.rows, [side]).any() for side in sides):
            return []
        whole = self.pool, self.action, self.all_payoffs
        return [Niche(*whole, (*self.wires, side)) for side in sides]


@dataclass
class NicheSplitter:
    limit: int  # Of rules.
    room: int  # In a genome.
    generator: np.random.Generator
    effort: float  # What is left for all searches together.

    def rules(self, steps: SingleSteps) -> list[GrownRule]:
        niches = []
        for action in np.unique(steps.actions)[: self.limit].tolist():
            own = steps.actions == action
            pool = NodePool(steps.inputs[own])
            niches.append(Niche(pool, action, steps.payoffs[own]))
        is_pair = len(niches) == 2 and self.limit >= 4
        if is_pair and (shared := self._better_of_two(steps)):
            niches = [half for each in niches for half in self._split_by(shared, each)]
        done: list[Niche] = []
        while niches and len(niches) + len(done) < self.limit:
            niches.sort(key=lambda niche: niche.rule.squared_error)
            waiting = sum(niche.rule.squared_error > 0 for niche in niches)
            halves = self._split(worst := niches.pop(), waiting)
            niches += halves
            done += [] if halves else [worst]
        return [niche.rule for niche in done + niches]

    def _better_of_two(self, steps: SingleSteps) -> GrownNetwork | None:
        """With two actions a poor payoff speaks for the other, so all steps count."""
        is_high = steps.payoffs > steps.payoffs.mean()
        target = packed(is_high == (steps.actions == steps.actions.max()))
        pool = NodePool(steps.inputs)
        wire = self._search(pool, pool.everywhere, target, self.room, self.effort)
        return None if wire is None else pool.network(wire)

    def _split_by(self, network: GrownNetwork, niche: Niche) -> list[Niche]:
        if not niche.rule.squared_error:
            return [niche]
        halves, target = niche.halves(niche.pool.adopt(network)), niche.higher_payoffs()
        left = sum(confusion(half.rows, target) for half in halves)
        is_clear = halves and confusion(niche.rows, target) - left > CLEAR
        return halves if is_clear else [niche]

    def _split(self, niche: Niche, waiting: int) -> list[Niche]:
        """Search with a fair share of the effort. Every action gets one search."""
        if not niche.rule.squared_error or (niche.wires and self.effort < 0):
            return []
        room, target = self.room - niche.rule.network.entries, niche.higher_payoffs()
        wire = self._search(niche.pool, niche.rows, target, room, self.effort / waiting)
        return [] if wire is None else niche.halves(wire)

    def _search(
        self, pool: NodePool, rows: Words, target: Words, room: int, share: float
    ) -> int | None:
        room -= 2 * FIRST_WIRE  # For a rule's head, and the node that joins its wires.
        effort = Effort(share)
        wire = NetworkSearch(pool, rows, target, room, effort, self.generator).run()
        self.effort -= share - effort.left
        return wire
