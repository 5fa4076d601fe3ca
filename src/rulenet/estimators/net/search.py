"""Proposing rules: the GA's best, softer versions of them, and linear terms."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.rng import Rng
from rulenet.estimators.net.conditions import Among, Bound, Condition, Test
from rulenet.estimators.net.evolution import (
    CURVE_BITS,
    NO_TEST,
    SLOPE_BITS,
    Pool,
    evolve,
)
from rulenet.estimators.net.library import FEW_VALUES, Library, pack
from rulenet.estimators.net.output import Layer, Singles
from rulenet.estimators.net.sample import Sample

POOL_SIZE = 48
CACHED_CELLS = 2**24
FINALISTS, TAKEN_APART = 8, 3  # The fittest are judged, and the tests of a few alone.
STEEP, NARROW, WIDE = 0.03, 0.2, 0.5  # Shares of the rows on each side of a new bound.
STEEP_NATS = 12  # Steep bounds fit noise best, so they must win clearly.
LINES_TRIED, LARGE_SETS = 12, 24
LINE_TAIL = 0.02  # A linear term is flat on outliers among this share at each end.
FEWEST_SOFT = 4  # A column with fewer values than this has only sharp bounds.


class Rule(NamedTuple):
    condition: Condition
    nats: float  # What it takes to describe the tests, beyond one test.


class Search:
    """A pool of candidate conditions, which lives on from one search to the next."""

    def __init__(
        self,
        sample: Sample,
        library: Library,
        max_tests: int,
        is_soft: bool,
        generator: np.random.Generator,
    ) -> None:
        self.sample, self.library, self.generator = sample, library, generator
        self.max_tests, self.is_soft = max_tests, is_soft
        self.rng = Rng(generator.integers(1, 2**63, 4, np.uint64))
        rows = len(sample.counts)
        self.truth = lru_cache(CACHED_CELLS // rows)(self._truth)
        self.ordered = cache(self._ordered)
        self.soften = cache(self._soften)
        self.rule = cache(self._rule)
        self.ranking = lru_cache(CACHED_CELLS // rows // 8)(self._ranking)
        columns = [test.column for test in library.tests]
        _, starts, column_of = np.unique(
            columns, return_index=True, return_inverse=True
        )
        everyone = pack(np.ones((1, rows), bool))
        self.pool = Pool(
            np.full((POOL_SIZE + 1, max_tests + 1), NO_TEST),
            np.zeros(POOL_SIZE),
            np.zeros(POOL_SIZE, np.int64),
            library.rows,
            library.nats.copy(),
            column_of,
            np.append(starts, len(columns)),
            everyone[0].copy(),
            everyone.repeat(1 + SLOPE_BITS + CURVE_BITS, axis=0),
        )
        self.lines = self._lines() if is_soft else []
        self.line_held = np.array([self._truth(line) for line in self.lines])
        self.bends = [bend for line in self.lines for bend in self._bends(line.column)]
        # The GA follows one mix of classes, and misses sets that part very many.
        sets = {
            gene: len(test.values)
            for gene, test in enumerate(library.tests)
            if sample.classes > FEW_VALUES and isinstance(test, Among)
            if len(test.values) > FEW_VALUES and not test.is_negated
        }
        self.sets = sorted(sets, key=sets.__getitem__)[-LARGE_SETS:]

    def held(self, condition: Condition) -> Singles:
        """Say how far a condition holds on each row."""
        if not condition:
            return np.ones(len(self.sample.counts), np.float32)
        product = self.truth(condition[0])
        for test in condition[1:]:
            product = product * self.truth(test)
        return product

    def candidates(
        self, layer: Layer, ridge: float, price: float, offspring: int
    ) -> list[Rule]:
        """Find rules that would suit a layer, if a nat of description costs `price`."""
        slopes, curves = layer.fit.slopes, layer.fit.curves
        if layer.loss.outputs > 1:
            direction = self._direction(layer)
            slopes, curves = direction @ slopes, direction**2 @ curves
        found = self.fittest(slopes.ravel(), curves.ravel(), ridge, price, offspring)
        best = found[0]
        parts = [[gene] for genes in found[:TAKEN_APART] for gene in genes]
        parts += [best[:place] + best[place + 1 :] for place in range(len(best))]
        rules = [
            self.rule(frozenset(genes), softness)
            for softness in ((NARROW, WIDE) if self.is_soft else (0,))
            for genes in found[:FINALISTS] + parts
            if genes
        ]
        if self.is_soft:
            for genes in found[:TAKEN_APART]:
                steep = self.rule(frozenset(genes), STEEP)
                if steep not in rules:  # As one without a soft bound is.
                    rules.append(steep._replace(nats=steep.nats + STEEP_NATS))
        rules += [self.rule(frozenset([gene]), 0) for gene in self.sets]
        if self.lines:
            pulls = ((self.line_held @ layer.fit.slopes.T) ** 2).sum(axis=1)
            top = np.argsort(-pulls, kind="stable")[:LINES_TRIED]
            rules += [Rule((self.lines[line],), 0.0) for line in top]
        return list(dict.fromkeys(rules))

    def fittest(
        self,
        slopes: NDArray[Any],
        curves: NDArray[Any],
        ridge: float,
        price: float,
        offspring: int,
        has_bias: bool = True,
    ) -> list[list[int]]:
        """Run the GA, and give the tests of its conditions, the fittest first."""
        pool = self.pool
        slopes, curves = slopes.astype(np.float64), curves.astype(np.float64)
        sizes = np.abs(slopes)
        pool.planes[1:], pool.prices[:] = 0, price * self.library.nats
        evolve(
            pool,
            slopes,
            curves,
            sizes.cumsum(),
            (sizes.max() or 1.0) / (2 ** (SLOPE_BITS - 1) - 1),
            (curves.max() or 1.0) / (2**CURVE_BITS - 1),
            float(ridge),
            curves.sum() + 1e-12 if has_bias else np.inf,
            len(self.library.tests),
            offspring,
            self.rng,
        )
        ranked = pool.genomes[np.argsort(-pool.fitness, kind="stable")].tolist()
        return [genes[: genes.index(NO_TEST)] for genes in ranked if genes[0] >= 0]

    def _rule(self, genes: frozenset[int], softness: float) -> Rule:
        """Turn genes into a rule, which has at most one bound on a column's side."""
        kept: dict[tuple[int, bool | None], int] = {}
        for gene in sorted(genes):
            test = self.library.tests[gene]
            if not isinstance(test, Bound):
                kept[gene, None] = gene
            elif test.is_above or (test.column, False) not in kept:
                kept[test.column, test.is_above] = gene
        nats = [self.library.nats[gene] for gene in kept.values()]
        condition = tuple(self.soften(gene, softness) for gene in kept.values())
        return Rule(condition, sum(nats) - min(max(nats), self.library.usual_nats))

    def _direction(self, layer: Layer) -> Singles:
        """Choose a mix of classes for the GA's one score, from a badly fitted row."""
        slopes = layer.fit.slopes
        misses = layer.fit.losses.cumsum(dtype=np.float64)
        row = np.searchsorted(misses, self.generator.random() * misses[-1])
        direction = slopes @ (slopes[:, min(row, len(misses) - 1)] @ slopes)
        return direction / (np.linalg.norm(direction) + np.float32(1e-20))

    def _soften(self, gene: int, softness: float) -> Test:
        """Let a bound hold in part, on up to `softness` of the rows on each side."""
        test = self.library.tests[gene]
        if not softness or not isinstance(test, Bound):
            return test
        ordered = self.ordered(test.column)
        if not len(ordered):
            return test
        place, last = (
            int(ordered.searchsorted(test.threshold, "right")),
            len(ordered) - 1,
        )
        middle = ordered[place - 1] / 2 + ordered[place] / 2
        reach = int(softness * len(ordered))
        low = ordered[max(place - 1 - reach, (place - 1) // 8)]
        high = ordered[min(place + reach, last - (last - place) // 8)]
        margin = min(middle - low, high - middle) * 0.75 + (high / 2 - low / 2) * 0.25
        return test._replace(threshold=float(middle), margin=float(margin))

    def _lines(self) -> list[Bound]:
        """Give each column of numbers a bound so soft that it is nearly linear."""
        lines = []
        for start in self.pool.starts[:-1].tolist():
            test = self.library.tests[start]
            if isinstance(test, Bound) and len(ordered := self.ordered(test.column)):
                edge = int(LINE_TAIL * len(ordered))
                low, high = float(ordered[edge]) / 2, float(ordered[-1 - edge]) / 2
                reach = (high - low) / 2
                low = max(low - reach, float(ordered[0]) / 2)
                high = min(high + reach, float(ordered[-1]) / 2)
                if high > low:
                    lines.append(Bound(test.column, True, low + high, high - low))
        return lines

    def _bends(self, column: int) -> list[Bound]:
        """Give bounds that fall to a half at one end, from the middle or other end."""
        ordered = self.ordered(column)
        edge = int(LINE_TAIL * len(ordered))
        knees = sorted(set(ordered[[edge, len(ordered) // 2, -1 - edge]].tolist()))
        low, high = knees[0], knees[-1]
        rising = [Bound(column, True, low, knee - low) for knee in knees[1:]]
        return rising + [Bound(column, False, high, high - knee) for knee in knees[:-1]]

    def _ordered(self, column: int) -> NDArray[np.float64]:
        """Sort a column's cells, or give none if its bounds cannot be soft."""
        cells = self.sample.cells[column]
        ordered = np.sort(cells[~np.isnan(cells)])
        values = np.unique(ordered)
        is_tame = np.abs(values).max() < 1e150 and np.diff(values).min() > 1e-150
        return ordered if is_tame and len(values) >= FEWEST_SOFT else ordered[:0]

    def _ranking(self, column: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Give the sorted rows, their values, and where each value but the top ends."""
        cells = self.sample.cells[column]
        order = np.argsort(cells, kind="stable")[: (~np.isnan(cells)).sum()]
        values, starts = np.unique(cells[order], return_index=True)
        return order, values, starts[1:] - 1

    def _truth(self, test: Test) -> Singles:
        return test.truth(self.sample.cells[test.column]).astype(np.float32)
