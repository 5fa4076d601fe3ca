"""From a table to weighted conditions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulenet.estimators.net.conditions import Candidate, Conjunction, strength
from rulenet.estimators.net.demands import Demands
from rulenet.estimators.net.distillation import distilled
from rulenet.estimators.net.exact import exact_rules
from rulenet.estimators.net.growth import Growth
from rulenet.estimators.net.library import build_library
from rulenet.estimators.net.losses import Loss, loss_on
from rulenet.estimators.net.output import Layer
from rulenet.estimators.net.polish import tidied
from rulenet.estimators.net.sample import Sample
from rulenet.estimators.net.screening import Screen, screen
from rulenet.estimators.net.search import RuleSearch
from rulenet.estimators.net.training_set import TrainingSet

EXACT_RIDGE = 0.02
FAINT_RULES = 6  # The most, where only a teacher finds more than luck would.
MANY_CLASSES, CLASSES_SEARCHED = 128, 64
MANY_CLASSES_RIDGE = 0.1


class Stage(NamedTuple):
    """Rules so far, and their layer over the rows of `sample`."""

    rules: list[Candidate]
    layer: Layer
    sample: Sample
    is_exact: bool = False


@dataclass
class Training:
    data: TrainingSet
    max_rules: int
    demands: Demands
    generator: np.random.Generator

    def stages(self, start: list[Conjunction]) -> Iterator[Stage]:
        """Learn rules, beginning with those of `start`. Yield each step's result."""
        sample = self._searched
        rules = [Candidate(each) for each in start[: self.max_rules]]
        ranks = self.data.target.ranks
        yield (first := _fitted(rules, sample, loss_on(sample, ranks)))
        search = self._search(sample) if np.ptp(sample.targets) else None
        if not search:
            return
        if not self.demands.directions and (
            exact := exact_rules(search, self.max_rules)
        ):
            stage = _fitted(exact, sample, loss_on(sample, None), EXACT_RIDGE)
            yield stage._replace(is_exact=True)
            return
        growth = Growth(search, first.rules, first.layer, self.max_rules)
        yield from (Stage(*state, sample) for state in growth.begin())
        larger = None
        # A teacher would learn groups by heart, and trust columns screened in by luck.
        if self.data.groups is None and len(self._screen.columns) == len(sample.cells):
            larger = distilled(sample, self.data.columns, growth)
        if growth.is_chance() and not larger:
            yield first
            return
        if larger:
            sample, loss = larger
            layer = _fitted(growth.rules, sample, loss, growth.ridge).layer
            search = self._search(sample) or search
            most = (
                min(self.max_rules, FAINT_RULES)
                if growth.is_chance()
                else self.max_rules
            )
            growth = Growth(search, growth.rules, layer, most, growth.ridge)
        yield from (Stage(*state, sample) for state in growth.improve(bool(larger)))

    def finished(
        self, stage: Stage, is_hurried: bool
    ) -> tuple[list[Conjunction], Layer]:
        """Tidy a stage's rules, and weigh them for the last time."""
        rules, layer, sample, is_exact = stage
        real, steps = self.data.sample, 0 if is_hurried else 10
        if sample.classes < real.classes:
            loss = loss_on(real, None)
            steps = max(steps, 1)  # Even in a hurry, since these weights begin at 0.
            _, layer, sample, _ = _fitted(rules, real, loss, MANY_CLASSES_RIDGE, steps)
            steps = 1
        conditions = [rule.condition for rule in rules]
        few = 0 if is_exact else self.demands.least_rows / 2
        conditions, layer = tidied(conditions, layer, sample.cells, real, few)
        layer.refit(steps, 0.01)
        while conditions and not is_exact:  # Rounding and refitting may break a demand.
            is_allowed = self.demands.allow(
                conditions, layer.held[1:], layer.weights[1:, 0], sample
            )
            if is_allowed.all():
                break
            del conditions[place := int(is_allowed.argmin())]
            layer = layer.without(place + 1).refit(max(steps, 1), 0.01)
        return conditions, layer

    @cached_property
    def _searched(self) -> Sample:
        """The rows to search on. Rules that part some of many classes part the rest."""
        sample = self.data.sample
        if sample.classes <= MANY_CLASSES or self.data.target.ranks is not None:
            return sample
        sizes = np.bincount(sample.targets, sample.counts)
        chosen = self.generator.choice(
            len(sizes),
            min(CLASSES_SEARCHED, int((sizes > 0).sum())),
            False,
            sizes / sizes.sum(),
        )
        part = sample.part(np.isin(sample.targets, chosen))
        targets = np.sort(chosen).searchsorted(part.targets)
        return part._replace(targets=targets, classes=CLASSES_SEARCHED)

    @cached_property
    def _screen(self) -> Screen:
        usable = np.flatnonzero(np.isfinite(self.demands.repetition)).tolist()
        return screen(self.data.sample, usable)

    def _search(self, sample: Sample) -> RuleSearch | None:
        columns, (chosen, pairs) = self.data.columns, self._screen
        library = build_library(sample, columns, chosen, self.demands)
        if not library.tests:
            return None
        return RuleSearch(sample, library, columns, pairs, self.demands, self.generator)


def _fitted(
    rules: list[Candidate],
    sample: Sample,
    loss: Loss,
    ridge: float = 1,
    steps: int = 20,
) -> Stage:
    held = [strength(rule.condition, sample.cells) for rule in rules]
    return Stage(rules, Layer.of(loss, held, ridge).refit(steps, 0.01), sample)
