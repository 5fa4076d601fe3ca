"""Proposing rules: the GA's best, and softer versions of them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.rng import Rng
from rulenet.tables.net.conditions import Bound, Condition, Test
from rulenet.tables.net.evolution import CURVE_BITS, NO_TEST, SLOPE_BITS, Pool, evolve
from rulenet.tables.net.knobs import K
from rulenet.tables.net.library import Library, pack
from rulenet.tables.net.output import Layer, Singles
from rulenet.tables.net.sample import Sample

POOL_SIZE = 48
CACHED_CELLS = 2**25


class Rule(NamedTuple):
    genes: tuple[int, ...]  # The tests of the library that `condition` began as.
    condition: Condition


class Search:
    def __init__(
        self,
        sample: Sample,
        library: Library,
        max_tests: int,
        is_soft: bool,
        generator: np.random.Generator,
    ) -> None:
        self.sample, self.library, self.generator = sample, library, generator
        self.rng = Rng(generator.integers(1, 2**63, 4, np.uint64))
        rows = len(sample.counts)
        self.truth = lru_cache(CACHED_CELLS // rows)(self._truth)
        self.soften = lru_cache(None)(self._soften)
        self.ordered = lru_cache(None)(self._ordered)
        self.is_soft = is_soft
        columns = [test.column for test in library.tests]
        _, starts, column_of = np.unique(
            columns, return_index=True, return_inverse=True
        )
        planes = np.zeros(
            (1 + SLOPE_BITS + CURVE_BITS, library.rows.shape[1]), np.uint64
        )
        planes[0] = pack(np.ones((1, rows), bool))
        self.pool = Pool(
            np.full((POOL_SIZE + 1, max_tests + 1), NO_TEST),
            np.zeros(POOL_SIZE),
            np.zeros(POOL_SIZE, np.int64),
            library.rows,
            library.choices.copy(),
            column_of,
            np.append(starts, len(columns)),
            planes[0].copy(),
            planes,
        )
        self.lines = self._lines() if is_soft else []
        self.line_held = np.array([self.held(rule) for rule in self.lines], np.float32)
        self.line_prices = np.array([self.price(r) for r in self.lines])
        self.line_ridges = np.array([self.ridge(r) for r in self.lines], np.float32)

    def held(self, rule: Rule) -> Singles:
        product = self.truth(rule.condition[0])
        for test in rule.condition[1:]:
            product = product * self.truth(test)
        return product

    def price(self, rule: Rule) -> float:
        return (
            K.rule
            + sum(self.pool.prices[gene] for gene in rule.genes)
            - (K.free * self.pool.prices[rule.genes[0]])
        )

    def ridge(self, rule: Rule) -> float:
        return 1 + K.longer * (len(rule.genes) - 1)

    def best(
        self,
        layer: Layer,
        ridge: float,
        effort: float,
        seed: Rule | None = None,
        direction: Singles | None = None,
    ) -> tuple[Rule, float]:
        """Find a rule to add, and estimate its gain less its price."""
        pool = self.pool
        if seed:
            for slot in range(len(seed.genes) + 1):
                genes = seed.genes[:slot] + seed.genes[slot + 1 :]
                pool.genomes[POOL_SIZE - 1 - slot, : len(genes) + 1] = *genes, NO_TEST
        rules: list[Rule] = []
        turns = 1 if layer.loss.outputs == 1 else 2
        for turn in range(turns):
            if layer.loss.outputs > 1 and (turn or direction is None):
                direction = self._direction(layer, rules[0] if rules else None, ridge)
            self._evolve(layer, direction, ridge, int(effort / turns))
            ranked = np.argsort(-pool.fitness, kind="stable")[
                : int(K.finalists) // turns
            ]
            found = [
                tuple(sorted({*genome[: genome.index(NO_TEST)]}))
                for genome in pool.genomes[ranked].tolist()
            ]
            rules += [self._rule(genes, 0) for genes in found if genes]
        if self.is_soft:
            rules += [self._rule(rule.genes, K.soft) for rule in rules]
        if seed:
            kept = dict(zip(*seed, strict=True))
            rules += [
                Rule(r.genes, tuple(kept.get(g, t) for g, t in zip(*r, strict=True)))
                for r in rules[len(rules) // 2 :]
            ]
        rules = list(dict.fromkeys(rules)) or [self._rule((0,), 0)]
        held = np.array([self.held(rule) for rule in rules])
        prices = np.array([self.price(rule) for rule in rules])
        ridges = np.array([self.ridge(rule) for rule in rules], np.float32)
        if self.lines:
            slopes = ((self.line_held @ layer.fit.slopes.T) ** 2).sum(axis=1)
            top = np.argsort(-slopes, kind="stable")[: int(K.lines)]
            rules += [self.lines[line] for line in top]
            held = np.concatenate([held, self.line_held[top]])
            prices = np.append(prices, self.line_prices[top])
            ridges = np.append(ridges, self.line_ridges[top])
        values = layer.gains(held, ridges * ridge) - prices
        return rules[values.argmax()], float(values.max())

    def _evolve(
        self, layer: Layer, direction: Singles | None, ridge: float, effort: int
    ) -> None:
        slopes, curves = layer.fit.slopes[0], layer.fit.curves[0]
        if layer.loss.outputs > 1:
            assert direction is not None
            direction = direction / (np.linalg.norm(direction) + np.float32(1e-20))
            slopes, curves = (
                direction @ layer.fit.slopes,
                direction**2 @ layer.fit.curves,
            )
        slopes, curves = slopes.astype(np.float64), curves.astype(np.float64) + 1e-12
        sizes = np.abs(slopes)
        self.pool.planes[1:] = 0
        evolve(
            self.pool,
            slopes,
            curves,
            sizes.cumsum(),
            (sizes.max() + 1e-12) / (2 ** (SLOPE_BITS - 1) - 1),
            curves.max() / (2**CURVE_BITS - 1),
            ridge * (1 + K.longer),
            len(self.library.tests),
            effort,
            self.rng,
        )

    def _direction(self, layer: Layer, rule: Rule | None, ridge: float) -> Singles:
        """Choose the mix of classes that the GA's one score stands for."""
        slopes, curves = layer.fit.slopes, layer.fit.curves
        if rule:
            held = self.held(rule)
            return slopes @ held / (curves @ held + ridge)
        misses = layer.fit.losses.cumsum(dtype=np.float64)
        row = np.searchsorted(misses, self.generator.random() * misses[-1])
        direction = slopes[:, min(row, len(misses) - 1)]
        for _ in range(int(K.power)):
            direction = slopes @ (direction @ slopes)
            direction /= np.abs(direction).max() + np.float32(1e-20)
        return direction

    def _rule(self, genes: tuple[int, ...], softness: float) -> Rule:
        return Rule(genes, tuple(self.soften(gene, softness) for gene in genes))

    def _soften(self, gene: int, softness: float) -> Test:
        """Let a bound hold in part, on up to `softness` of the rows on each side."""
        test = self.library.tests[gene]
        if not softness or not isinstance(test, Bound):
            return test
        ordered = self.ordered(test.column)
        place = int(np.searchsorted(ordered, test.threshold, "right"))
        middle = ordered[place - 1] / 2 + ordered[place] / 2
        reach = int(softness * len(ordered))
        low = ordered[max(place - 1 - reach, (place - 1) // 8)]
        high = ordered[
            min(place + reach, len(ordered) - 1 - (len(ordered) - 1 - place) // 8)
        ]
        margin = min(middle - low, high - middle) * 0.75 + (high / 2 - low / 2) * 0.25
        return test._replace(threshold=float(middle), margin=float(margin))

    def _lines(self) -> list[Rule]:
        """Give each column of numbers a test so soft that it is nearly a linear term."""
        tests, lines = self.library.tests, []
        for start in self.pool.starts[:-1].tolist():
            if isinstance(test := tests[start], Bound):
                ordered = self.ordered(test.column)
                edge = int(K.edge * len(ordered))
                low, high = ordered[edge], ordered[-1 - edge]
                if high > low:
                    line = Bound(
                        test.column,
                        True,
                        float(low / 2 + high / 2),
                        float(high / 2 - low / 2),
                    )
                    lines.append(Rule((start,), (line,)))
        return lines

    def _ordered(self, column: int) -> NDArray[np.float64]:
        cells = self.sample.cells[column]
        return np.sort(cells[~np.isnan(cells)])

    def _truth(self, test: Test) -> Singles:
        return test.truth(self.sample.cells[test.column]).astype(np.float32)
