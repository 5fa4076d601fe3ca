"""When each value of a series was taken, and when the next ones will be.

A tick is a time as a number: itself, a count of months, or for a date the microseconds
since 1970 by the clock on the wall. A step is one of the ticks that a clock expects.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.checks import Within, checked
from rulenet.estimators.series import zones
from rulenet.ruleset.conditions import Floats
from rulenet.tables.dates import as_dates, is_utc, shown_order

Unit = Literal["number", "date", "month"]
Step = Annotated[float, Within(0, 1e300, above=True)]
Indices = NDArray[np.intp]
Dates = NDArray[np.datetime64]

SECOND = 10**6
MINUTE, HOUR, DAY, WEEK = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND, 604_800 * SECOND
MOST_EMPTY_STEPS = 100_000
MOST_EMPTY_SHARE = 20  # Empty steps for each that has a row.
EVERY_DAY, WORKING_DAYS = "1111111", "1111100"


class MonthDay(NamedTuple):
    """A day in each month, such as the 15th or the last working day."""

    day: int  # 31 is the last.
    weekdays: str = EVERY_DAY  # Those that it may fall on, from Monday.
    roll: Any = "forward"  # Where it moves if it falls on another.
    offset: int = 0  # The allowed days to count on from there.

    def of(self, months: Dates) -> Dates:
        day, month = np.timedelta64(1, "D"), np.timedelta64(1, "M")
        dates = np.minimum(months + (self.day - 1) * day, months + month - day)
        return np.busday_offset(dates, self.offset, self.roll, self.weekdays)


class Times(NamedTuple):
    """A column of times, as read. The column's index counts the rows."""

    column: pd.Series
    ticks: Floats
    instants: Floats  # Unlike ticks, they differ in the hour that a clock repeats.

    def of_rows(self, rows: Indices) -> Times:
        return Times(self.column.iloc[rows], self.ticks[rows], self.instants[rows])


@dataclass(frozen=True)
class Clock:
    """How times become steps. Without a `step`, each row is one."""

    unit: Unit
    step: float | None = None
    day_first: bool = False  # What 01/02/2024 meant in training.
    pace: float = 1.0  # The mean distance between times.
    week: tuple[float, ...] = ()  # The times of the week with steps, if not all have.
    days: tuple[MonthDay, ...] = ()  # If the unit is the month: its ticks.
    zone: zones.Zone | None = None

    def __post_init__(self) -> None:
        checked("a clock's unit", self.unit, Unit)
        checked("a clock's step", self.step, Step | None)
        checked("day_first", self.day_first, bool)
        checked("a clock's pace", self.pace, Step)
        for tick in self.week:
            checked("a time of the week", tick, Annotated[float, Within(0, WEEK)])

    def read(self, column: pd.Series) -> Times:
        if self.unit == "number":
            ticks = pd.to_numeric(column, errors="coerce").to_numpy(float)
            refuse(column, ~np.isfinite(ticks), "is not a number")
            return Times(column, ticks, ticks)
        wall = utc = self.dates(column)
        if self.zone and is_utc(column):
            wall = self.zone.wall(utc)
        if self.unit == "month":
            ticks = self.month_ticks(wall.to_numpy())
            return Times(column, ticks, ticks)
        return Times(column, _microseconds(wall), _microseconds(utc))

    def dates(self, column: pd.Series) -> pd.Series:
        """Read dates, as UTC if they name a zone."""
        day_first = shown_order(column)
        dates = as_dates(column, self.day_first if day_first is None else day_first)
        refuse(column, dates.isna().to_numpy(), "is not a date")
        return dates

    def corrected_by(self, column: pd.Series) -> Self:
        """Guess the zone again, if later times show that the guess was wrong."""
        if not (self.zone and self.zone.doubtful_from and is_utc(column)):
            return self
        utc, wall = self.dates(column), zones.written_wall(column, self.day_first)
        if (wall == utc).all():  # They are in UTC, and say nothing of the zone.
            return self
        if (wall == self.zone.wall(utc)).all() and str(
            utc.max()
        ) < self.zone.doubtful_from:
            return self
        return replace(self, zone=zones.zone_of(column, utc, self.day_first))

    def fits(self, ticks: Floats) -> bool:
        """Say whether each distinct time lies near a step of its own."""
        if not self.step:
            return True
        steps = (np.unique(ticks) - self._origin(ticks)) / self.step
        leeway = 0.25 if self.unit == "date" else 0.01  # Loggers and holidays.
        is_near = np.abs(steps - steps.round()).max() <= leeway
        return bool(is_near and np.diff(steps.round()).all())

    def lay_out(self, ticks: Floats) -> tuple[Floats, Indices]:
        """Give all the steps that the times span, and each time's place among them."""
        if not self.step:
            return np.unique(ticks, return_inverse=True)
        if not self.fits(ticks):
            raise ValueError(f"the times do not keep to the step of {self}")
        origin = self._origin(ticks)
        counts = ((ticks - origin) / self.step).round()
        most = max(MOST_EMPTY_STEPS, MOST_EMPTY_SHARE * len(ticks))
        if (empty := np.ptp(counts) + 1 - len(ticks)) > most:
            raise ValueError(
                f"the times skip {empty:,.0f} steps of {self}, and the limit is "
                f"{most:,}: check the earliest and the latest"
            )
        every = np.arange(counts.min(), counts.max() + 1)
        kept = every[self._is_open(origin + every * self.step) | np.isin(every, counts)]
        return origin + kept * self.step, kept.searchsorted(counts)

    def following(self, tick: float, count: int) -> Floats:
        """Give the steps after `tick`. Without a step or a week they are a guess."""
        ahead = np.arange(count)
        if not self.week:
            return tick + (ahead + 1) * self.pace
        # A later file may keep another time of day than training did.
        week = np.array(self.week) + (tick % self.step if self.step else 0)
        start = np.searchsorted(week, tick % WEEK, side="right")
        weeks, slots = np.divmod(start + ahead, len(week))
        return (tick // WEEK + weeks) * WEEK + week[slots]

    def calendar(self, ticks: Floats) -> dict[str, Floats]:
        """Give the parts of each date that a season may hang on."""
        if self.unit == "number":
            return {}
        dates = self._wall(ticks)
        parts = {"month": dates.month}
        if self.unit == "date":
            parts |= {"weekday": dates.day_of_week + 1, "hour": dates.hour}
        if self.unit == "date" or len(self.days) > 1:
            parts["day_of_month"] = dates.day
        return {name: part.to_numpy(float) for name, part in parts.items()}

    def times(self, ticks: Floats) -> tuple[pd.Index[Any], Indices]:
        """Give the times of some steps in order, and the place in `ticks` of each.

        When the clocks change, an hour's steps come twice or not at all.
        """
        places = np.arange(len(ticks))
        if self.unit == "number":
            return pd.Index(ticks if (ticks % 1).any() else ticks.astype(int)), places
        if not self.zone:
            return self._wall(ticks), places
        is_fine = self.pace <= HOUR
        passes = [
            self._wall(ticks).tz_localize(
                self.zone.name,
                ambiguous=np.full(len(ticks), is_summer),
                nonexistent="NaT" if is_fine else "shift_forward",
            )
            for is_summer in (True, not is_fine)
        ]
        found = pd.concat([pd.Series(places, times) for times in passes])
        found = found[found.index.notna() & ~found.index.duplicated()].sort_index()
        return found.index, found.to_numpy()

    def __str__(self) -> str:
        if not self.step:
            return "one row"
        if self.unit == "number":
            return f"{self.step:g}"
        if len(self.days) > 1:
            return f"one of {len(self.days)} days in a month"
        sizes = {"day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
        sizes = {"month": 1} if self.unit == "month" else sizes
        unit = next((u for u in sizes if self.step % sizes[u] == 0), "second")
        count = self.step / sizes[unit]
        closed = ", but for times of the week with no rows" if self.week else ""
        return f"{count:g} {unit}{'s' * (count != 1)}{closed}"

    def _origin(self, ticks: Floats) -> float:
        """Give a step: one of the latest times, unless all are a little off."""
        latest = np.sort(ticks)[-50:]
        if self.unit != "date" or not self.step:
            return float(latest[-1])
        phases, counts = np.unique(latest % self.step, return_counts=True)
        if 2 * counts.max() >= len(latest):
            return float(phases[counts.argmax()])
        apart = (latest - latest[-1] + self.step / 2) % self.step - self.step / 2
        grain = min(self.step / 4, HOUR)
        return float(round((latest[-1] + np.median(apart)) / grain) * grain)

    def _is_open(self, ticks: Floats) -> NDArray[np.bool_]:
        if not (self.week and self.step):
            return np.ones(len(ticks), np.bool_)
        return np.isin(ticks % WEEK - ticks % self.step, self.week)

    def month_ticks(self, dates: Dates) -> Floats:
        months = dates.astype("M8[M]")
        misses = [abs(day.of(months) - dates) for day in self.days]
        nearest = np.argmin(misses, axis=0)
        return (months.astype(np.int64) * len(self.days) + nearest).astype(float)

    def _wall(self, ticks: Floats) -> pd.DatetimeIndex:
        if self.unit != "month":
            return pd.DatetimeIndex(ticks.astype("M8[us]"))
        months, places = np.divmod(ticks.astype(np.int64), len(self.days))
        dates = np.choose(places, [d.of(months.astype("M8[M]")) for d in self.days])
        return pd.DatetimeIndex(dates.astype("M8[us]"))


ROWS = Clock("number")  # Of a series without times.


def repeats(times: Times, clock: Clock) -> NDArray[np.bool_]:
    """Mark each time that has come before, unless a change of clocks explains it."""
    is_repeat = pd.Series(times.instants).duplicated().to_numpy()
    if is_repeat.any() and clock.unit == "date" and not is_utc(times.column):
        wall = pd.Series(times.ticks.astype("M8[us]"))
        return is_repeat & ~zones.is_set_back(wall).to_numpy()
    return is_repeat


def refuse(column: pd.Series, is_wrong: NDArray[np.bool_], cause: str) -> None:
    if is_wrong.any():
        place = int(is_wrong.argmax())
        where = f"in row {column.index[place] + 1:,}"
        where += f" of {column.name!r}" if column.name else ""
        if pd.isna(value := column.iloc[place]):
            raise ValueError(f"the time is missing {where}")
        raise ValueError(f"the time {str(value)!r} {where} {cause}")


def _microseconds(dates: pd.Series) -> Floats:
    return dates.to_numpy().astype("M8[us]").astype(np.int64).astype(float)
