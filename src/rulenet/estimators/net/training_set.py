"""A table, its target, and what the user asks of the model."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.estimators.columns import TableColumn
from rulenet.estimators.net.conditions import Floats
from rulenet.estimators.net.evidence import (
    Repetition,
    class_emphasis,
    effective_counts,
    repetition,
)
from rulenet.estimators.net.sample import Sample, draw_sample


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    values: NDArray[Any]  # Numbers, or the places of classes.
    classes: NDArray[Any] | None = None
    ranks: Floats | None = None  # Of the classes, if they are ordered.
    class_weights: Floats | None = None


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Rows to learn from. Each has a weight above 0, and may belong to a group."""

    rows: pd.DataFrame
    inputs: tuple[TableColumn, ...]
    target: Target
    weights: Floats
    groups: pd.Series[Any] | None

    @cached_property
    def columns(self) -> tuple[TableColumn, ...]:
        """What rules can test: the inputs, with each date taken apart."""
        return tuple(part for column in self.inputs for part in column.parts())

    @property
    def classes(self) -> int:
        return 0 if self.target.classes is None else len(self.target.classes)

    @cached_property
    def repetition(self) -> Repetition:
        values, has_classes = self.target.values, bool(self.classes)
        return repetition(self.rows, self.columns, values, has_classes, self.groups)

    @cached_property
    def units(self) -> tuple[float, float]:
        """The mean and the deviation of a numeric target."""
        if self.classes:
            return 0.0, 1.0
        values, shares = self.target.values, self.weights / self.weights.sum()
        if not np.ptp(values):
            return float(values[0]), abs(float(values[0])) * 1e-12 or 1.0
        centre = math.fsum(values * shares)  # Exact, so the rows' order cannot matter.
        unit = np.abs(values - centre).max()
        return centre, unit * math.sqrt(
            math.fsum(((values - centre) / unit) ** 2 * shares)
        )

    @cached_property
    def emphasis(self) -> Floats:
        """The factor on each class's odds that sample weights stand for."""
        return class_emphasis(self.weights, self.target.values, self.classes)

    @cached_property
    def sample(self) -> Sample:
        values, weights = self.target.values, self.weights
        if self.classes:
            weights = weights / self.emphasis[values]
        counts = effective_counts(weights) / self.repetition.usual
        sample = draw_sample(self.rows, self.columns, values, counts, self.classes)
        if self.classes:
            return sample
        centre, scale = self.units
        return sample._replace(targets=(sample.targets - centre) / scale)

    def odds_shift(self) -> Floats:
        """Give what the weights of rows and classes add to the bias."""
        if self.classes < 2:
            return np.zeros(1)
        given = self.target.class_weights
        logs = np.log((self.emphasis * (1 if given is None else given)).clip(1e-300))
        return logs[1:] - logs[0] if self.classes == 2 else logs - np.median(logs)
