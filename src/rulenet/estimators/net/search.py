"""Proposing rules: the fittest conditions, softer versions, and linear terms."""

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulenet.estimators.columns import TableColumn
from rulenet.estimators.net.conditions import (
    Candidate,
    Check,
    Conjunction,
    Floats,
    OneOf,
    Singles,
    Threshold,
)
from rulenet.estimators.net.demands import Demands
from rulenet.estimators.net.finder import Finder
from rulenet.estimators.net.library import Library, is_unordered
from rulenet.estimators.net.output import Layer
from rulenet.estimators.net.sample import Sample
from rulenet.estimators.net.screening import FEW_VALUES

CACHED_CELLS = 2**24
FINALISTS = 20  # The fittest conditions, which are judged exactly.
STEEP, NARROW, WIDE = 0.03, 0.2, 0.5  # Shares of the rows on each side of a new bound.
STEEP_NATS = 12  # Steep bounds fit noise best, so they must win clearly.
LINES_TRIED, LARGE_SETS, PRODUCTS_TRIED = 12, 24, 6
LINE_TAIL = 0.02  # A linear term is flat on outliers among this share at each end.
SINGLES = 6  # The columns whose best lone test is judged.
FEWEST_SOFT = 4  # A column with fewer values than this has only sharp bounds.


class RuleSearch:
    """Turns the conditions that are found into rules, and tries them on a sample."""

    def __init__(
        self,
        sample: Sample,
        library: Library,
        columns: tuple[TableColumn, ...],
        pairs: list[tuple[int, int]],
        demands: Demands,
        generator: np.random.Generator,
    ) -> None:
        self.sample, self.library, self.columns = sample, library, columns
        self.demands, self.generator = demands, generator
        rows = len(sample.counts)
        self.truth = lru_cache(CACHED_CELLS // rows)(self._truth)
        self.ordered = cache(self._ordered)
        self.soften = cache(self._soften)
        self.rule = cache(self._rule)
        self.ranking = lru_cache(CACHED_CELLS // rows // 8)(self._ranking)
        self.finder = Finder(library, rows, pairs, demands, generator)
        tested = sorted({test.column for test in library.tests})
        soft = [c for c in tested if len(self.ordered(c))]
        self.lines = list(map(self._line, soft))
        self.line_held = np.array([self._truth(line) for line in self.lines])
        # The GA follows one mix of classes, and misses sets that part very many.
        sets = {
            gene: len(test.values)
            for gene, test in enumerate(library.tests)
            if sample.classes > FEW_VALUES and isinstance(test, OneOf)
            if len(test.values) > FEW_VALUES and not test.is_negated
        }
        self.sets = sorted(sets, key=sets.__getitem__)[-LARGE_SETS:]

    def held(self, condition: Conjunction) -> Singles:
        """Say how far a condition holds on each row."""
        if not condition:
            return np.ones(len(self.sample.counts), np.float32)
        product = self.truth(condition[0])
        for test in condition[1:]:
            product = product * self.truth(test)
        return product

    def candidates(
        self, layer: Layer, ridge: float, price: float, effort: int
    ) -> list[Candidate]:
        """Find rules that would suit a layer, if a nat of description costs `price`."""
        slopes, curves = layer.fit.slopes, layer.fit.curves
        if layer.loss.outputs > 1:
            direction = self._direction(layer)
            slopes, curves = direction @ slopes, direction**2 @ curves
        found, singles = self.finder.find(slopes, curves, ridge, price, effort)
        best, singles = found[0], singles[:SINGLES]
        found = [genes for genes in found[:FINALISTS] if len(genes) > 1]
        parts = [
            best[:place] + best[place + 1 :]
            for place in range(len(best))
            if len(best) > 2
        ]
        rules = [
            self.rule(frozenset(genes), softness)
            for softness in ((NARROW, WIDE) if self.demands.is_soft else (0,))
            for genes in found + singles + parts
            if genes
        ]
        if self.demands.is_soft:
            for genes in found[:2] + singles[:2]:
                steep = self.rule(frozenset(genes), STEEP)
                if steep not in rules:  # As one without a soft bound is.
                    rules.append(steep._replace(nats=steep.nats + STEEP_NATS))
        rules += [self.rule(frozenset([gene]), 0) for gene in self.sets]
        return list(dict.fromkeys(rules))

    def slopes(self, rules: list[Candidate], layer: Layer) -> list[Candidate]:
        """Find plain slopes that would suit a layer, alone or within a rule."""
        if not self.lines:
            return []
        lines, fit = self.line_held, layer.fit
        pulls = lines @ fit.slopes.T
        top = np.argsort(-(pulls**2).sum(axis=1), kind="stable")[:LINES_TRIED]
        found = [Candidate((self.lines[line],)) for line in top]
        bases = [
            n
            for n, r in enumerate(rules, 1)
            if len(r.condition) < self.demands.max_tests
        ]
        held, weights = layer.held[bases], layer.weights[bases]
        weights = weights / (np.linalg.norm(weights, axis=1, keepdims=True) + 1e-9)
        curves = weights**2 @ fit.curves * held**2
        totals = curves.sum(axis=1, keepdims=True) + np.float32(1e-9)
        spreads = curves @ np.square(lines).T - (curves @ lines.T) ** 2 / totals
        gains = (weights @ fit.slopes * held @ lines.T) ** 2 / (spreads.clip(0) + 1)
        for best in np.argsort(-gains.ravel(), kind="stable")[:PRODUCTS_TRIED]:
            (condition, nats), line = (
                rules[bases[best // len(lines)] - 1],
                self.lines[best % len(lines)],
            )
            if all(test.column != line.column for test in condition):
                nats += self.library.usual_nats
                falling = line._replace(is_above=not line.is_above)
                found += [
                    Candidate((*condition, each), nats) for each in (line, falling)
                ]
        return found

    def _rule(self, genes: frozenset[int], softness: float) -> Candidate:
        """Turn genes into a rule, which has at most one bound on a column's side."""
        kept: dict[tuple[int, bool | None], int] = {}
        for gene in sorted(genes):
            test = self.library.tests[gene]
            if not isinstance(test, Threshold):
                kept[gene, None] = gene
            elif test.is_above or (test.column, False) not in kept:
                kept[test.column, test.is_above] = gene
        nats = [self.library.nats[gene] for gene in kept.values()]
        condition = tuple(self.soften(gene, softness) for gene in kept.values())
        return Candidate(condition, sum(nats) - min(max(nats), self.library.usual_nats))

    def _direction(self, layer: Layer) -> Singles:
        """Choose a mix of classes for the GA's one score, from a badly fitted row."""
        slopes = layer.fit.slopes
        misses = layer.fit.losses.cumsum(dtype=np.float64)
        row = np.searchsorted(misses, self.generator.random() * misses[-1])
        direction: Singles = slopes @ (slopes[:, min(row, len(misses) - 1)] @ slopes)
        direction /= np.linalg.norm(direction) + np.float32(1e-20)
        return direction

    def _soften(self, gene: int, softness: float) -> Check:
        """Let a bound hold in part, on up to `softness` of the rows on each side."""
        test = self.library.tests[gene]
        if not softness or not isinstance(test, Threshold):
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
        ends = max(middle - margin, ordered[0]), min(middle + margin, ordered[-1])
        return test.spanning(*map(float, ends))

    def _line(self, column: int) -> Threshold:
        """Give a slope over all of a column but its outliers."""
        ordered = self.ordered(column)
        edge = int(LINE_TAIL * len(ordered))
        low, high = ordered[[edge, -1 - edge]].tolist()
        reach = (high - low) / 2 or math.inf
        ends = (
            max(low - reach, float(ordered[0])),
            min(high + reach, float(ordered[-1])),
        )
        return Threshold(column, True, 0).spanning(*ends)

    def _ordered(self, column: int) -> Floats:
        """Sort a column's real cells, or give none if it cannot have slopes."""
        kind = self.columns[column]
        if not self.demands.is_soft or kind.levels or is_unordered(kind):
            return np.empty(0)
        cells = self.demands.real.cells[column]
        ordered = np.sort(cells[~np.isnan(cells)])
        values = np.unique(ordered)
        if len(values) < FEWEST_SOFT:
            return ordered[:0]
        is_tame = np.abs(values).max() < 1e150 and np.diff(values).min() > 1e-150
        return ordered if is_tame else ordered[:0]

    def _ranking(self, column: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Give the sorted rows, their values, and where each value but the top ends."""
        cells = self.sample.cells[column]
        order = np.argsort(cells, kind="stable")[: (~np.isnan(cells)).sum()]
        values, starts = np.unique(cells[order], return_index=True)
        return order, values, starts[1:] - 1

    def _truth(self, test: Check) -> Singles:
        return test.truth(self.sample.cells[test.column]).astype(np.float32)
