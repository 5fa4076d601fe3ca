"""A series on its steps, and what a rule may know of the steps before each."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rulenet.estimators.series.clock import ROWS, Clock
from rulenet.schema.features import as_numbers

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MAX_VALUE = 1e100
MEANINGS = {
    "month": "the month of the step, from 1 to 12",
    "weekday": "the day of the step, from 1 on Monday to 7",
    "hour": "the hour of the step, in UTC if the times have a zone",
    "change": "lag_1 minus lag_2",
    "mean": "the mean of all lags",
    "highest": "the highest of all lags",
    "lowest": "the lowest of all lags",
    "excess": "lag_1 minus the mean of all lags",
    "trend": "the mean of the newer half of the lags, minus that of the rest",
}


@dataclass(frozen=True)
class Timeline:
    values: Floats  # One a step. NaN where a value or a whole row is missing.
    ticks: Floats  # The time of each step.
    places: Indices  # The step of each row that was given.

    @classmethod
    def of(cls, values: Floats, ticks: Floats, clock: Clock) -> Self:
        rises = np.diff(ticks) > 0
        if rises.any() and not rises.all():
            row = int((rises != rises[0]).argmax()) + 2
            warnings.warn(f"sorted by time, which turns at row {row:,}", stacklevel=2)
        places = clock.places(ticks)
        spread = np.full(places.max() + 1, np.nan)
        spread[places] = values
        if clock.step:
            return cls(
                spread, ticks.min() + clock.step * np.arange(len(spread)), places
            )
        return cls(spread, np.sort(ticks), places)

    @classmethod
    def of_times(cls, values: Floats, times: Any, clock: Clock | None) -> Self:
        ticks = clock.ticks(times) if clock else np.arange(float(len(values)))
        return cls.of(values, ticks, clock or ROWS)

    def after(self, earlier: Self, clock: Clock) -> Self:
        """Put steps before these. Only these keep their `places`."""
        ticks = np.concatenate([earlier.ticks, self.ticks])
        whole = self.of(np.concatenate([earlier.values, self.values]), ticks, clock)
        places = whole.places[len(earlier.ticks) + self.places]
        return type(self)(whole.values, whole.ticks, places)

    def until(self, step: int) -> Self:
        return type(self)(self.values[:step], self.ticks[:step], np.arange(step))

    @cached_property
    def filled(self) -> Floats:
        """The values, with the last known one for each that is missing."""
        return np.asarray(pd.Series(self.values).ffill(), np.float64)

    @cached_property
    def known(self) -> Indices:
        return np.flatnonzero(~np.isnan(self.values))

    def examples(self, lags: int) -> Indices:
        """Give the steps that have a value, and `lags` steps before them."""
        return self.known[self.known >= self.known[:1].sum() + lags]

    def lagged(self, steps: Indices, lags: int) -> Floats:
        """Give the values before each step, the latest first."""
        return sliding_window_view(self.filled, lags)[steps - lags, ::-1]


def features(lagged: Floats, calendar: dict[str, NDArray[Any]]) -> pd.DataFrame:
    """Give the columns that rules test. The calendar's come first."""
    columns = calendar | {f"lag_{lag}": each for lag, each in enumerate(lagged.T, 1)}
    if half := lagged.shape[1] // 2:
        columns["change"] = lagged[:, 0] - lagged[:, 1]
    if lagged.shape[1] > 2:
        columns["mean"] = lagged.mean(axis=1)
        columns["highest"], columns["lowest"] = lagged.max(axis=1), lagged.min(axis=1)
        columns["excess"] = lagged[:, 0] - columns["mean"]
        columns["trend"] = lagged[:, :half].mean(axis=1) - lagged[:, half:].mean(axis=1)
    return pd.DataFrame(columns, copy=False)


def read_series(name: str, y: Any, times: Any) -> tuple[Floats, Any]:
    """Give the values that a user passes, and their times or None."""
    index = getattr(y, "index", None)
    if times is None and isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        times = index
    if np.ndim(y) != 1 or not len(y):
        raise ValueError(f"a series has one value a step, not the shape {np.shape(y)}")
    values = as_numbers(name, pd.Series(y).to_numpy())
    if (np.abs(values) > MAX_VALUE).any():
        raise ValueError(f"the values of {name!r} are limited to ±{MAX_VALUE:g}")
    if times is not None and len(times) != len(values):
        raise ValueError(f"there are {len(values):,} values, but {len(times):,} times")
    return values, times
