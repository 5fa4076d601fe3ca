"""From a table to a rule set."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.estimators.net.columns import Column
from rulenet.estimators.net.conditions import Condition, strength
from rulenet.estimators.net.distillation import rehearsal
from rulenet.estimators.net.exact import exact_rules
from rulenet.estimators.net.growth import Growth
from rulenet.estimators.net.library import build_library
from rulenet.estimators.net.model import Floats, RuleSet, blocks, strengths
from rulenet.estimators.net.output import Layer, Loss
from rulenet.estimators.net.polish import round_weights, telling_order, tidied
from rulenet.estimators.net.sample import Sample, draw_sample
from rulenet.estimators.net.search import Rule, Search

EXACT_RIDGE = 0.02
STEPS_A_RULE = 3  # About as many as learning takes.


class Problem(NamedTuple):
    rows: pd.DataFrame
    columns: tuple[Column, ...]
    target: str
    classes: NDArray[Any] | None
    targets: NDArray[Any]  # Numbers, or the places of classes.
    counts: Floats  # How many rows each stands for.
    emphasis: Floats  # The counts, times the weight of each row's class.


class Stage(NamedTuple):
    """Rules so far, and their layer over the rows of `sample`."""

    rules: list[Rule]
    layer: Layer
    sample: Sample


@dataclass
class Training:
    problem: Problem
    generator: np.random.Generator
    max_rules: int
    max_tests: int
    is_soft: bool

    def __post_init__(self) -> None:
        rows, columns, _, labels, targets, _, emphasis = self.problem
        classes = 0 if labels is None else len(labels)
        sample = draw_sample(rows, columns, targets, emphasis, classes, self.generator)
        self.centre, self.scale = 0.0, 1.0
        if not classes:
            self.centre = float(np.average(sample.targets, weights=sample.counts))
            misses = sample.targets - self.centre
            if np.ptp(misses):
                unit = np.abs(misses).max()
                variance = np.average((misses / unit) ** 2, weights=sample.counts)
                self.scale = float(unit * math.sqrt(variance))
            else:
                self.scale = abs(self.centre) * 1e-12 or 1.0
            sample = sample._replace(targets=misses / self.scale)
        self.sample = sample

    def run(
        self,
        start: tuple[Condition, ...],
        keep: Callable[[RuleSet], None],
        progress: Callable[[int, int], object],
    ) -> None:
        """Learn rules and hand them to `keep`, also if learning is cut short."""
        rules = [Rule(each, 0.0) for each in start[: self.max_rules]]
        total = STEPS_A_RULE * self.max_rules
        stage = _fitted(rules, self.sample, Loss(self.sample))
        try:
            for step, reached in enumerate(self._stages(stage)):
                stage = reached
                progress(min(step, total - 1), total)
            keep(self._finish(stage, is_hurried=False))
        except BaseException:
            keep(self._finish(stage, is_hurried=True))
            raise
        progress(total, total)

    def _stages(self, stage: Stage) -> Iterator[Stage]:
        sample, columns = self.sample, self.problem.columns
        yield stage
        search = self._search(sample)
        if not search or not np.ptp(sample.targets):
            return
        if exact := exact_rules(search, self.max_rules):
            yield _fitted(exact, sample, stage.layer.loss, EXACT_RIDGE)
            return
        growth = Growth(search, stage.rules, stage.layer, self.max_rules)
        yield from (Stage(*state, sample) for state in growth.begin())
        if growth.is_chance():
            yield stage
            return
        conditions = [rule.condition for rule in growth.rules]
        if more := rehearsal(sample, columns, conditions, growth.layer, self.generator):
            sample, loss = more
            layer = _fitted(growth.rules, sample, loss, growth.ridge).layer
            search = self._search(sample) or search
            growth = Growth(search, growth.rules, layer, self.max_rules, growth.ridge)
        yield from (Stage(*state, sample) for state in growth.improve(bool(more)))

    def _search(self, sample: Sample) -> Search | None:
        library = build_library(sample, self.problem.columns, self.sample)
        if not library.tests:
            return None
        return Search(sample, library, self.max_tests, self.is_soft, self.generator)

    def _finish(self, stage: Stage, is_hurried: bool) -> RuleSet:
        kept = [rule.condition for rule in stage.rules]
        kept, layer = tidied(kept, stage.layer, stage.sample.cells, self.sample.cells)
        layer.refit(0 if is_hurried else 10, 0.01)
        weights = round_weights(layer, self.centre, self.scale)
        places = [0, *(np.flatnonzero(weights[1:].any(axis=1)) + 1)]
        everything = [(), *kept]
        conditions, weights = tuple(everything[p] for p in places), weights[places]
        overlap, precision = self._measure(conditions, weights, is_hurried)
        order = telling_order(overlap, weights)
        return RuleSet(
            self.problem.columns,
            self.problem.target,
            self.problem.classes,
            tuple(conditions[place] for place in order),
            weights[order],
            overlap[np.ix_(order, order)],
            precision[order],
        )

    def _measure(
        self, conditions: tuple[Condition, ...], weights: Floats, is_hurried: bool
    ) -> tuple[Floats, Floats]:
        """Give overlap and precision on all rows or, in a hurry, on some."""
        rows, columns, _, classes, targets, counts, _ = self.problem
        if is_hurried:
            some = slice(None, None, len(rows) // 20_000 + 1)
            rows, targets, counts = rows.iloc[some], targets[some], counts[some]
        overlap, hits = np.zeros((len(weights), len(weights))), np.zeros(len(weights))
        for part in blocks(len(rows), len(weights)):
            held = strengths(conditions, columns, rows.iloc[part])
            weighted = held.T * (counts[part] / counts.sum())
            overlap += weighted @ held
            if classes is None:
                hits += weighted @ targets[part]
            else:
                right = targets[part] == RuleSet.outcomes(weights)[:, None]
                hits += (weighted * right).sum(axis=1)
        precision = hits / overlap[0].clip(1e-300)
        if classes is not None:  # Sums in another order differ in their last digits.
            precision = precision.round(12).clip(0, 1)
        return (overlap / overlap[0, 0]).clip(0, 1), precision


def _fitted(rules: list[Rule], sample: Sample, loss: Loss, ridge: float = 1.0) -> Stage:
    cells, rows = sample.cells.__getitem__, len(sample.counts)
    held = [strength(rule.condition, cells, rows) for rule in rules]
    return Stage(rules, Layer.of(loss, held, ridge), sample)
