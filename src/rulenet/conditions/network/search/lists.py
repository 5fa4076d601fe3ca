"""The search itself: fit a decision list, propose nodes where it is weak, and refit."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from math import log2
from typing import NamedTuple

import numpy as np

from rulenet.compiled.lanes import Words
from rulenet.conditions.network.grown import FIRST_WIRE, CountingNode
from rulenet.conditions.network.search.conjunctions import Climber, best_conjunction
from rulenet.conditions.network.search.pool import NodePool
from rulenet.conditions.network.search.proposals import (
    propose_odd,
    propose_range,
    propose_vote,
)
from rulenet.conditions.network.search.sets import confusion

MAX_ROUNDS = 12
PATIENCE = 2  # Rounds that find nothing shorter.
REGIONS = 4  # Where nodes are proposed, in a round.
KEPT_SHARE = 0.6  # Of a clause's wires, in the region around it.
NESTED_SHARE = 0.3  # Of proposals, that may read nodes as well as inputs.
CALL = 2000  # The effort of one call, beside the words that it scans.
NEARLY = 1.5  # A list up to so many times the best length is worth thinning.
EITHER, YES, NO = (False, True), (True,), (False,)  # The verdicts that a list may use.


class Clause(NamedTuple):
    """Where all the wires are true, and no earlier clause held, the verdict stands."""

    wires: list[int]
    verdict: bool
    rows: Words  # Where the wires are true.


class CaseList(NamedTuple):
    clauses: list[Clause]
    length: float  # Of its description, in bits.
    mistakes: float  # The part of that which lists its mistakes.

    @property
    def wires(self) -> list[int]:
        return [wire for clause in self.clauses for wire in clause.wires]


@dataclass
class Effort:
    """What searches may still spend, in words scanned: unlike time, that repeats."""

    left: float

    def spend(self, sets: Words) -> None:
        self.left -= sets.size + CALL


@dataclass
class NetworkSearch:
    pool: NodePool
    rows: Words  # Those that matter.
    target: Words
    room: int  # In a genome, for the list's nodes.
    effort: Effort
    generator: np.random.Generator

    def __post_init__(self) -> None:
        self.price = log2(2 * self.pool.width) + 1  # Of a wire, in bits.
        self.best = self._measured([])
        self.tried: set[tuple[frozenset[int], tuple[bool, ...]]] = set()

    def run(self) -> int | None:
        """Give the wire that best tells the targets, or None if none is worth it."""
        if self.best.mistakes < 2 * self.price:  # The least clause's price.
            return None
        regions, failures = [self.rows], 0
        for number in range(MAX_ROUNDS):
            before, used = self.best.length, self.pool.behind(self.best.wires)
            proposed = {w for region in regions for w in self._proposals(region, used)}
            if number == 1:  # It is slow, and the first round is often enough.
                vote = propose_vote(self.pool, self.rows, self.target, self.price)
                proposed |= set() if vote is None else {vote}
            for nodes in used | proposed, used, frozenset[int]():
                self._try(nodes, EITHER)
                if self.best.mistakes < self.best.length / 2:  # Now for brevity.
                    self._try(nodes, YES)
                    self._try(nodes, NO)
            failures = 0 if self.best.length < before - self.price else failures + 1
            clauses = len(self.best.clauses)
            is_done = clauses == 0 or (clauses == 1 and not self.best.mistakes)
            if is_done or failures == PATIENCE or self.effort.left < 0:
                break
            regions = list(self._weak_regions())
        return self._wired(self.best.clauses) if self.best.clauses else None

    def _proposals(self, region: Words, used: frozenset[int]) -> list[int]:
        if confusion(region, self.target) < 3 * self.price:  # The least node's price.
            return []
        offer = self.pool.offer(used if self.generator.random() < NESTED_SHARE else ())
        problem = self.pool, offer, region, self.target, self.price
        self.effort.spend(offer.values)
        wires = propose_range(*problem), propose_odd(*problem, self.generator)
        return [wire for wire in wires if wire is not None]

    def _weak_regions(self) -> Iterator[Words]:
        """Draw the regions of some clauses, widened if they hold no mistakes."""
        clauses = self.best.clauses
        regions = self._regions(clauses)
        for place in self.generator.permutation(len(regions))[:REGIONS]:
            if confusion(regions[place], self.target) >= 2 * self.price:
                yield regions[place]
            elif place < len(clauses):
                wires = np.array(clauses[place].wires)
                is_kept = self.generator.random(len(wires)) < KEPT_SHARE
                yield self.pool.within(self.rows, wires[is_kept])

    def _try(self, nodes: frozenset[int], verdicts: tuple[bool, ...]) -> None:
        is_spent = self.tried and self.effort.left < 0  # One fit is always made.
        if is_spent or (nodes, verdicts) in self.tried:
            return
        self.tried.add((nodes, verdicts))
        found = self._measured(self._covering(nodes, verdicts))
        if found.length < NEARLY * self.best.length:
            found = self._thinned(found)
        if found.length < self.best.length:
            self.best = found

    def _covering(
        self, nodes: frozenset[int], verdicts: tuple[bool, ...]
    ) -> list[Clause]:
        """Add the clause that saves most on the rows still left, again and again."""
        offer, left, clauses = self.pool.offer(nodes), self.rows, []
        climber = Climber.over(offer.values, self.price)
        targets = {False: ~self.target, True: self.target}
        behind = self.pool.behind(nodes)
        room = self.room - self.pool.fan_in(behind) - FIRST_WIRE * len(behind)
        length = 0.0
        while length < NEARLY * self.best.length:
            clause, most = None, 0.0
            for verdict in verdicts:
                size, saved = best_conjunction(climber, left, targets[verdict])
                self.effort.spend(offer.values)
                if saved > most:
                    wires = sorted(offer.wires[at] for at in climber.best[:size])
                    rows = self.pool.within(self.rows, wires)
                    clause, most = Clause(wires, verdict, rows), saved
            if clause is None:
                break
            room -= len(clause.wires) + 2 * (FIRST_WIRE + 1)  # Its node, and a turn's.
            if room < 0:
                break
            region = left & clause.rows
            left = left ^ region
            length += self.price * (len(clause.wires) + 1)
            length += confusion(region, self.target)
            clauses.append(clause)
        return clauses

    def _thinned(self, found: CaseList) -> CaseList:
        """Drop the clauses that later ones have made needless."""
        for place in reversed(range(len(found.clauses))):
            others = found.clauses[:place] + found.clauses[place + 1 :]
            found = min(found, self._measured(others), key=lambda each: each.length)
        return found

    def _regions(self, clauses: list[Clause]) -> Words:
        """Give the rows that each clause decides, and then those that none does."""
        regions = np.array([*(clause.rows for clause in clauses), self.rows])
        regions[1:] &= ~np.bitwise_or.accumulate(regions[:-1])
        self.effort.spend(regions)
        return regions

    def _measured(self, clauses: list[Clause]) -> CaseList:
        wires = [wire for clause in clauses for wire in clause.wires]
        behind = self.pool.behind(wires)
        # A change of verdict takes a node as well.
        turns = sum(a.verdict != b.verdict for a, b in pairwise(clauses))
        nodes = len(clauses) + 2 * len(behind) + 2 * turns
        mistakes = confusion(self._regions(clauses), self.target)
        length = self.price * (nodes + len(wires) + self.pool.fan_in(behind)) + mistakes
        return CaseList(clauses, length, mistakes)

    def _wired(self, clauses: list[Clause]) -> int:
        """Make the nodes of a list. Where no clause holds, it overturns the last."""
        rest: list[int] = []  # A wire that is true where later clauses say yes.
        for verdict, run in groupby(reversed(clauses), lambda each: each.verdict):
            misses = [self.pool.add(CountingNode.all_of(c.wires)) ^ 1 for c in run]
            passes = [*reversed(misses), *(wire ^ verdict for wire in rest)]
            rest = [self.pool.add(CountingNode.all_of(passes)) ^ verdict]
        return rest[0]
