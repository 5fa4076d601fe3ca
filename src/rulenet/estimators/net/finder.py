"""Finding the conjunctions of a library's tests that would remove the most loss.

A greedy search builds on the best tests, and involves no chance. The GA goes on from
there, and reaches what no single test leads to. Its finds count only if they are
clearly fitter, or else the seed would choose among rules that are all but equal.
"""

from itertools import combinations
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.rng import Rng
from rulenet.estimators.net.conditions import Floats, Singles, Threshold
from rulenet.estimators.net.demands import Demands
from rulenet.estimators.net.evolution import (
    CURVE_BITS,
    NO_TEST,
    SLOPE_BITS,
    Aim,
    Genomes,
    Pool,
    evolve,
)
from rulenet.estimators.net.library import Library, pack

Genes = list[int]  # The places of a condition's tests in the library.

POOL_SIZE, OFFSPRING = 48, 1500
MOST_ROWS = 2**14  # To search on. They are in no order, and finds are judged on all.
MOST_TRIPLES = 5000  # That is 32 columns.
TESTS_FOR_A_PAIR = 6  # Of each of its columns.
STRIDE = 3  # A condition is extended by every third bound, and then refined.
ROOTS, LEVELS = 2, 3
CLEARLY, CLEAR_NATS = 1.5, 2.0  # A factor on the greedy best, and a sum.


def aim_at(
    slopes: NDArray[Any], curves: NDArray[Any], ridge: float, has_bias: bool = True
) -> Aim:
    slopes, curves = (each.ravel().astype(np.float64) for each in (slopes, curves))
    sizes = np.abs(slopes)
    return Aim(
        slopes,
        curves,
        sizes.cumsum(),
        (sizes.max() or 1.0) / (2 ** (SLOPE_BITS - 1) - 1),
        (curves.max() or 1.0) / (2**CURVE_BITS - 1),
        float(ridge),
        curves.sum() + 1e-12 if has_bias else np.inf,
    )


class Finder:
    """Two pools of conditions, which live on from one search to the next."""

    def __init__(
        self,
        library: Library,
        rows: int,
        pairs: list[tuple[int, int]],
        demands: Demands,
        generator: np.random.Generator,
    ) -> None:
        self.most = demands.max_tests
        self.rng = Rng(generator.integers(1, 2**63, 4, np.uint64))
        self.tested = tested = np.array([test.column for test in library.tests])
        # Luck gains more from rows that repeat each other.
        self.nats = library.nats * demands.repetition[tested]
        _, starts, column_of = np.unique(tested, return_index=True, return_inverse=True)
        everyone = pack(np.ones((1, rows), bool))
        self.greedy = Pool(
            np.full((POOL_SIZE + 1, self.most + 1), NO_TEST),
            np.zeros(POOL_SIZE),
            np.zeros(POOL_SIZE, np.int64),
            library.rows,
            self.nats.copy(),
            np.array([demands.sign(test) for test in library.tests]),
            column_of,
            np.append(starts, len(tested)),
            everyone[0].copy(),
            everyone.repeat(1 + SLOPE_BITS + CURVE_BITS, axis=0),
        )
        self.bred = self.greedy._replace(
            genomes=self.greedy.genomes.copy(), fitness=self.greedy.fitness.copy()
        )
        genes = np.arange(len(tested))
        is_cut = np.array([isinstance(test, Threshold) for test in library.tests])
        is_few = np.bincount(column_of)[column_of] <= 4 * STRIDE
        self.coarse = genes[~is_cut | is_few | (genes % STRIDE == 0)]
        self.unevenness = np.abs(np.bitwise_count(library.rows).sum(axis=1) - rows / 2)
        paired = self._paired(pairs if self.most > 1 else [])
        self.triples = self._triples()
        self.starters = np.concatenate([self._extended([], genes), *paired])

    def find(
        self, slopes: Singles, curves: Singles, ridge: float, price: float, effort: int
    ) -> tuple[list[Genes], list[Genes]]:
        """Give the fittest conditions, and each column's best test, the best first.

        A nat of description costs `price`. More `effort` widens both searches.
        """
        price *= min(MOST_ROWS / slopes.size, 1) ** 0.5
        slopes, curves = slopes.ravel()[:MOST_ROWS], curves.ravel()[:MOST_ROWS]
        bias = slopes.sum() / (curves.sum() + 1e-12)  # Some rows need their own.
        aim = aim_at(slopes - bias * curves, curves, ridge)
        self.greedy.prices[:] = price * self.nats
        merits = self._run(self.greedy, aim, self.starters)[: len(self.tested)]
        singles = self._best_of_columns(merits)
        roots = [self._sides(gene, merits) for gene in singles[: ROOTS * effort]]
        tries = [self._extended([g], self.coarse) for each in roots for g in each]
        leader: Genes = []
        for _ in range(LEVELS if self.most > 1 else 0):
            self._run(self.greedy, aim, np.concatenate(tries))
            best = next((g for g in _ranked(self.greedy) if len(g) > 1), leader)
            if best == leader:
                break
            leader, tries = best, self._near(best)
        found, bar = _ranked(self.greedy), max(self.greedy.fitness.max(), 0)
        starters = [self.greedy.genomes[:-1], *self.triples * (effort > 1)]
        self._run(self.bred, aim, np.concatenate(starters), OFFSPRING * effort)
        clear = (self.bred.fitness > CLEARLY * bar + CLEAR_NATS * price).sum()
        return _ranked(self.bred)[:clear] + found, [[gene] for gene in singles]

    def evolved(self, aim: Aim, price: float, offspring: int) -> list[Genes]:
        """Give the conditions that the GA alone finds, the fittest first."""
        self.bred.prices[:] = price * self.nats
        self._run(self.bred, aim, self.starters, offspring)
        return _ranked(self.bred)

    def _run(
        self, pool: Pool, aim: Aim, starters: Genomes, offspring: int = 0
    ) -> Floats:
        """Offer a pool the starters and then offspring. Give the starters' fitness."""
        pool.planes[1:], merits = 0, np.zeros(len(starters))
        pool = pool._replace(match=pool.match[: -(-len(aim.slopes) // 64)])
        evolve(pool, aim, starters, merits, offspring, self.rng)
        return merits

    def _of_column(self, column: int) -> NDArray[np.intp]:
        return np.flatnonzero(self.tested == column)

    def _best_of_columns(self, merits: Floats) -> Genes:
        starts = self.greedy.starts[:-1]
        best = np.maximum.reduceat(merits, starts)
        ties = np.flatnonzero(merits == best[self.greedy.column_of])
        firsts = ties[ties.searchsorted(starts)]
        return [*firsts[np.argsort(-best, kind="stable")].tolist()]

    def _sides(self, gene: int, merits: Floats) -> Genes:
        """Give a test, and the best of its column that shares no row with it."""
        others, rows = self._of_column(self.tested[gene]), self.greedy.rows
        apart = others[~(rows[others] & rows[gene]).any(axis=1)]
        return [gene, *apart[np.argsort(-merits[apart], kind="stable")[:1]]]

    def _near(self, genes: Genes) -> list[Genomes]:
        """List a condition with each test moved in its column, and with a test more."""
        near = [
            self._extended(
                genes[:place] + genes[place + 1 :], self._of_column(self.tested[gene])
            )
            for place, gene in enumerate(genes)
        ]
        has_room = len(genes) < self.most
        return [*near, self._extended(genes, self.coarse)] if has_room else near

    def _extended(self, genes: Genes, others: NDArray[np.intp]) -> Genomes:
        genomes = np.full((len(others), self.most + 1), NO_TEST)
        genomes[:, : len(genes)], genomes[:, len(genes)] = genes, others
        return genomes

    def _paired(self, pairs: list[tuple[int, int]]) -> list[Genomes]:
        """Join the most even tests of each pair of columns."""

        def evenest(column: int) -> NDArray[np.intp]:
            genes = self._of_column(column)
            order = np.argsort(self.unevenness[genes], kind="stable")
            return genes[order[:TESTS_FOR_A_PAIR]]

        return [
            self._extended([gene], evenest(other))
            for one, other in pairs
            for gene in evenest(one)
        ]

    def _triples(self) -> list[Genomes]:
        """Join the most even tests of every three columns, if there are few."""
        genes = self._best_of_columns(-self.unevenness)
        if self.most < 3 or not 0 < (count := comb(len(genes), 3)) <= MOST_TRIPLES:
            return []
        genomes = np.full((count, self.most + 1), NO_TEST)
        genomes[:, :3] = list(combinations(genes, 3))
        return [genomes]


def _ranked(pool: Pool) -> list[Genes]:
    ranked = pool.genomes[np.argsort(-pool.fitness, kind="stable")].tolist()
    return [genes[: genes.index(NO_TEST)] for genes in ranked if genes[0] >= 0]
