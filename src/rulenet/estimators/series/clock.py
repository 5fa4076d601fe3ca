"""When each value of a series was taken: dates as people write them, and their step."""

import re
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.checks import Within, checked
from rulenet.tables.dates import as_dates, has_dates, is_day_first, is_utc, shown_order

Unit = Literal["number", "date", "month"]
Step = Annotated[float, Within(0, 1e300, above=True)]

TIME_NAME = re.compile("(?i)year|date|time(stamp)?|month|week|day|period|step|t")
MOST_GAPS = 0.1  # A series that lacks more of its steps has no fixed step.
MOST_EMPTY_STEPS = 100_000
HOUR = 3600 * 10**6  # Dates count in microseconds.
WEEK = 7 * 24 * HOUR


def time_column(frame: pd.DataFrame) -> str | None:
    """Find the first column of dates, or else one of numbers that is named as time."""
    for name, column in frame.items():
        if has_dates(column):
            return str(name)
    names = map(str, frame.select_dtypes("number"))
    return next(
        (n for n in names if TIME_NAME.fullmatch(n) and frame[n].is_unique), None
    )


@dataclass(frozen=True)
class Clock:
    """How times become steps. Without a `step`, each row is one."""

    unit: Unit
    step: float | None = None
    day_first: bool = False  # What 01/02/2024 meant in training.
    pace: float = 1.0  # The mean distance between times.
    week: tuple[float, ...] = ()  # Without a step: the times that most weeks have.
    day: int = 1  # Of the month, where that is the unit. 31 is its last.
    is_utc: bool = False

    def __post_init__(self) -> None:
        checked("a clock's unit", self.unit, Unit)
        checked("a clock's step", self.step, Step | None)
        checked("day_first", self.day_first, bool)
        checked("is_utc", self.is_utc, bool)
        checked("a clock's day", self.day, Annotated[int, Within(1, 31)])
        checked("a clock's pace", self.pace, Step)
        for tick in self.week:
            checked("a time of the week", tick, Annotated[float, Within(0, WEEK)])

    @classmethod
    def of(cls, times: Any) -> Self:
        """Find the usual distance between times."""
        column = pd.Series(times).reset_index(drop=True)
        if column.dtype.kind in "iuf" and not has_dates(column):
            clock = cls("number")
        else:
            clock = cls("date", day_first=is_day_first(column), is_utc=is_utc(column))
            dates = clock._dated(column).dt
            is_last = dates.is_month_end.all()
            if (is_last or dates.day.nunique() == 1) and dates.to_period("M").is_unique:
                day = 31 if is_last else int(dates.day.iloc[0])
                clock = cls("month", day_first=clock.day_first, day=day)
        ticks = np.sort(clock.ticks(column))
        sizes, counts = np.unique(np.diff(ticks), return_counts=True)
        steps = (ticks - ticks[0]) / (step := float(sizes[counts.argmax()]))
        is_regular = _is_whole(steps) and len(steps) >= (1 - MOST_GAPS) * steps[-1]
        if is_regular:
            return replace(clock, step=step, pace=step)
        span = float(ticks[-1] - ticks[0])
        clock = replace(clock, pace=span / (len(ticks) - 1))
        if clock.unit != "date":
            return clock
        slots, counts = np.unique(ticks % WEEK, return_counts=True)
        return replace(clock, week=tuple(slots[counts > 1 + span / WEEK / 2].tolist()))

    def following(self, tick: float, count: int) -> NDArray[np.float64]:
        """Give the times after `tick`. Without a step or a week they are a guess."""
        ahead = np.arange(count)
        if not self.week:
            return tick + (ahead + 1) * self.pace
        start = np.searchsorted(self.week, tick % WEEK, side="right")
        weeks, slots = np.divmod(start + ahead, len(self.week))
        return (tick // WEEK + weeks) * WEEK + np.array(self.week)[slots]

    def ticks(self, times: Any) -> NDArray[np.float64]:
        """Give times as numbers in the clock's unit. Each must be there, and once."""
        column = pd.Series(times).reset_index(drop=True)
        if self.unit == "number":
            ticks = pd.to_numeric(column, errors="coerce").to_numpy(float)
            _refuse(column, ~np.isfinite(ticks), "is not a number")
        else:
            dates = self._dated(column).to_numpy()
            ticks = dates.astype(self._dtype).astype(np.int64).astype(float)
        repeats = pd.Series(ticks).duplicated().to_numpy()
        _refuse(column, repeats, "comes twice, but a series has one value at a time")
        return ticks

    def places(self, ticks: NDArray[np.float64]) -> NDArray[np.intp]:
        """Count each time's steps from the earliest."""
        if not self.step:
            return np.argsort(np.argsort(ticks))
        steps = (ticks - ticks.min()) / self.step
        if not _is_whole(steps):
            raise ValueError(f"the times do not keep to training's step of {self}")
        if (empty := steps.max() + 1 - len(steps)) > max(MOST_EMPTY_STEPS, len(steps)):
            raise ValueError(
                f"the times skip {empty:,.0f} steps of {self}, and the limit is "
                f"{MOST_EMPTY_STEPS:,}: check the earliest and the latest"
            )
        return steps.round().astype(np.intp)

    def calendar(self, ticks: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
        """Give the parts of each date that a season may hang on."""
        if self.unit == "number":
            return {}
        dates = pd.DatetimeIndex(self.times(ticks))
        parts = {"month": dates.month}
        if self.unit == "date":
            parts |= {"weekday": dates.day_of_week + 1, "hour": dates.hour}
        return {name: part.to_numpy() for name, part in parts.items()}

    def times(self, ticks: NDArray[np.float64]) -> "pd.Index[Any]":
        """Undo `ticks`."""
        if self.unit == "number":
            return pd.Index(ticks if (ticks % 1).any() else ticks.astype(np.int64))
        dates = pd.DatetimeIndex(ticks.astype(self._dtype).astype("datetime64[us]"))
        if self.day > 1:
            dates += pd.to_timedelta(np.minimum(self.day, dates.days_in_month) - 1, "D")
        return dates.tz_localize("UTC") if self.is_utc else dates

    def __str__(self) -> str:
        if not self.step:
            return "one row"
        if self.unit == "number":
            return f"{self.step:g}"
        sizes = {"day": 24 * HOUR, "hour": HOUR, "minute": HOUR // 60, "second": 10**6}
        sizes = {"month": 1} if self.unit == "month" else sizes
        unit = next((u for u in sizes if self.step % sizes[u] == 0), "second")
        count = self.step / sizes[unit]
        return f"{count:g} {unit}{'s' * (count != 1)}"

    @property
    def _dtype(self) -> str:
        return "datetime64[M]" if self.unit == "month" else "datetime64[us]"

    def _dated(self, column: pd.Series) -> pd.Series:
        day_first = shown_order(column)
        dates = as_dates(column, self.day_first if day_first is None else day_first)
        _refuse(column, dates.isna().to_numpy(), "is not a date")
        return dates


ROWS = Clock("number")  # Of a series without times.


def _is_whole(steps: NDArray[np.float64]) -> bool:
    return bool(np.abs(steps - steps.round()).max() < 0.01)


def _refuse(column: pd.Series, is_wrong: NDArray[np.bool_], cause: str) -> None:
    if is_wrong.any():
        row = int(is_wrong.argmax())
        where = f"in row {row + 1:,}" + (f" of {column.name!r}" if column.name else "")
        if pd.isna(value := column.iloc[row]):
            raise ValueError(f"the time is missing {where}")
        raise ValueError(f"the time {str(value)!r} {where} {cause}")
