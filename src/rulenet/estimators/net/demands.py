"""What a rule must meet besides fitting well: rows to rest on, and the user's say."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulenet.estimators.net.conditions import (
    Check,
    Conjunction,
    Flags,
    Floats,
    OneOf,
    Singles,
    Threshold,
)
from rulenet.estimators.net.sample import Sample

TABLE_ROWS, SUPPORT = (0, 50, 150, 300), (0, 5, 5, 10)  # Rows on each side of a rule.


def least_rows(sample: Sample) -> float:
    """Give the rows that a rule must rest on. It may be about the smallest class."""
    least = np.interp(sample.counts.sum(), TABLE_ROWS, SUPPORT)
    if not sample.classes:
        return float(least)
    sizes = np.bincount(sample.targets, sample.counts)
    return float(min(least, sizes[sizes > 0].min()))


@dataclass(frozen=True)
class Demands:
    max_tests: int
    is_soft: bool
    directions: dict[int, int]  # 1 or -1, for each monotone column.
    repetition: Floats  # How many times more evidence a rule on each column needs.
    real: Sample

    @cached_property
    def least_rows(self) -> float:
        return least_rows(self.real)

    def imposed_on(self, condition: Conjunction) -> Conjunction:
        """Cut an older model's condition down to what these demands permit."""
        tests = [
            test._replace(margin=0.0)
            if isinstance(test, Threshold) and not self.is_soft
            else test
            for test in condition
            if np.isfinite(self.repetition[test.column])
            if isinstance(test, Threshold) or test.column not in self.directions
        ]
        return tuple(tests[: self.max_tests])

    def allow(
        self,
        conditions: list[Conjunction],
        held: Singles,
        weights: Singles,
        sample: Sample,
    ) -> Flags:
        """Say whether each rule, with its strengths on `sample`, meets the demands."""
        is_allowed = self._are_supported(conditions, held, sample)
        return (
            is_allowed & self._are_monotone(conditions, weights)
            if self.directions
            else is_allowed
        )

    def _are_supported(
        self, conditions: list[Conjunction], held: Singles, sample: Sample
    ) -> Flags:
        """Say whether each rule rests on enough real rows, and leaves out enough.

        Rows count by Kish's formula, so those that a slope barely touches add little. A
        lone category needs half as many, since no search has fitted a border around it.
        """
        counts = sample.real_counts.astype(np.float32)
        inside, outside = (
            (part @ counts) ** 2 / ((part * part) @ counts + 1e-20)
            for part in (held, held.max(axis=1, keepdims=True) - held)
        )
        is_lone = [len(each) == 1 and isinstance(each[0], OneOf) for each in conditions]
        least = self.least_rows * np.where(is_lone, 0.499, 0.999)
        return np.minimum(inside, outside) >= least

    def sign(self, test: Check) -> int:
        """Give the sign that this test demands of a weight, or 0 if either will do."""
        if not isinstance(test, Threshold):
            return 0  # On a monotone column it only tests for blanks.
        return self.directions.get(test.column, 0) * (1 if test.is_above else -1)

    def _are_monotone(self, conditions: list[Conjunction], weights: Singles) -> Flags:
        """Say whether each rule, given its weight, keeps to the directions."""
        return np.array(
            [
                {self.sign(test) for test in condition} <= {0, np.sign(weight)}
                for condition, weight in zip(conditions, weights, strict=True)
            ],
            bool,
        )

    def scepticism(self, conditions: list[Conjunction]) -> Floats:
        """Say how many times more evidence each rule needs, as its rows repeat."""
        return np.array(
            [max(self.repetition[test.column] for test in each) for each in conditions]
        )
