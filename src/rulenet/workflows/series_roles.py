"""The role of each column in a forecast: the time, a series' name, or a driver."""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulenet.estimators.series.calendars import reading_clock
from rulenet.estimators.series.clock import repeats
from rulenet.tables.dates import has_dates
from rulenet.tables.names import require, tidy_name

TIME_NAME = re.compile("(?i)year|date|time(stamp)?|month|week|day|period|step|t")
MOST_LABELS = 8  # Columns that are tried, up to three together, as the series' names.


class Choices(NamedTuple):
    """The columns that the user names, or else that the file shows."""

    time: str | None = None
    series: Sequence[str] = ()
    drivers: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return [*filter(None, [self.time]), *self.series, *self.drivers]


def complete(given: Choices, others: pd.DataFrame, y: pd.Series) -> Choices:
    """Find what the user has not named among the `others` beside the target `y`."""
    time = given.time and tidy_name(given.time)
    series, drivers = [*map(tidy_name, given.series)], [*map(tidy_name, given.drivers)]
    named = pd.Index([y.name, *Choices(time, series, drivers).names])
    if named.has_duplicates:
        raise ValueError(f"column {named[named.duplicated()][0]!r} is given two roles")
    require(named[1:].tolist(), others)
    free = others.drop(columns=named[1:])
    if not (time := time or next((str(n) for n in free if has_dates(free[n])), None)):
        time, series = _counted_time(others, free, y, series)
    if time:
        clock = reading_clock(others[time])
        times, free = clock.read(others[time]), free.drop(columns=time, errors="ignore")
        if not series and repeats(times, clock).any():
            series = _telling_apart(others[time], free)
        order = np.argsort(times.instants, kind="stable")
        others, free, y = others.iloc[order], free.iloc[order], y.iloc[order]
    series = series or _interleaved(free, y)
    free = free.drop(columns=series, errors="ignore")
    whose = [others[name] for name in series] or np.zeros(len(y))
    if not time:
        _refuse_disorder(free, others.columns[:1], whose)
    return Choices(time, series, drivers or _known_ahead(free, y, whose))


def _counted_time(
    others: pd.DataFrame, free: pd.DataFrame, y: pd.Series, series: list[str]
) -> tuple[str | None, list[str]]:
    """Find numbers that are named as time, and come once in each series."""
    names = [n for n in free.select_dtypes("number") if TIME_NAME.fullmatch(str(n))]
    for name in sorted(map(str, names), key=lambda name: not free[name].is_unique):
        times, keys = free[name], series
        if not (keys or times.is_unique):  # In order, it may be a year beside months.
            is_sorted = times.is_monotonic_increasing or times.is_monotonic_decreasing
            keys = _interleaved(free, y) if is_sorted else _telling_apart(times, free)
        if not others[[name, *keys]].duplicated().any():
            return name, keys
    return None, series


def _labels(free: pd.DataFrame, rows_each: int) -> list[str]:
    """List the columns that could name series, those with fewest values first."""
    counts = {
        str(name): column.nunique()
        for name, column in free.items()
        if not (
            column.dtype.kind == "f" or column.hasnans or TIME_NAME.fullmatch(str(name))
        )
    }
    names = [name for name in counts if 1 < counts[name] <= len(free) / rows_each]
    return sorted(names, key=lambda name: (free[name].dtype != "str", counts[name]))


def _telling_apart(times: pd.Series, free: pd.DataFrame) -> list[str]:
    """Find the fewest columns of labels that tell apart the rows of each time."""
    labels = _labels(free, 5)[:MOST_LABELS]
    if (repeated := times.duplicated().mean()) < 0.1:  # That is a mistake in the file.
        return []
    for names in (c for size in (1, 2, 3) for c in combinations(labels, size)):
        # The few that may be left come from a change of clocks, or are refused later.
        if free[list(names)].join(times).duplicated().mean() < repeated / 40:
            return list(names)
    return []


def _interleaved(free: pd.DataFrame, y: pd.Series) -> list[str]:
    """Find a label whose own last row says far more of a value than the row before."""
    for name in _labels(free, 15):
        groups = y.astype(float).groupby(free[name])
        own = (groups.diff() ** 2).mean()
        mixed = ((y.astype(float) - groups.transform("mean")).diff() ** 2).mean()
        if own < mixed / 2:
            return [name]
    return []


def _known_ahead(free: pd.DataFrame, y: pd.Series, whose: Any) -> list[str]:
    """Take as drivers the columns that go on after the target's last value."""
    is_ahead = y.astype(float).groupby(whose).bfill().isna()
    return [
        str(name)
        for name, column in free.items()
        if is_ahead.any()
        and column[is_ahead].notna().all()
        and column.nunique() > 1
        and not (column.dtype == "str" and column.nunique() > len(column) / 3)
    ]


def _refuse_disorder(free: pd.DataFrame, first: pd.Index[str], whose: Any) -> None:
    """Keep rows whose times are not understood from being learned out of order."""
    remedy = "or --ignore that column to take them as they are"
    for name, column in free.select_dtypes("integer").items():
        if not (changes := column.groupby(whose).diff()).lt(0).any():
            continue
        if name in first and not changes.gt(0).any():
            raise ValueError(
                f"{name!r} only falls, so the newest row may be first: give --time, "
                f"reverse the rows, {remedy}"
            )
        if str(name).lower() == "year":
            raise ValueError(
                f"{name!r} goes back in row {changes.lt(0).argmax() + 1:,}: name each "
                f"row's series with --series, put the oldest first, {remedy}"
            )
