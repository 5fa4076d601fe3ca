"""Finding the calendar that a series' times keep to, though many may be absent."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtr

from rulenet.estimators.series import zones
from rulenet.estimators.series.clock import (
    DAY,
    HOUR,
    MINUTE,
    MOST_EMPTY_SHARE,
    SECOND,
    WEEK,
    WORKING_DAYS,
    Clock,
    Dates,
    Indices,
    MonthDay,
)
from rulenet.ruleset.conditions import Floats
from rulenet.tables.dates import has_dates, is_day_first, is_utc

LEAST_FILLED = 0.15  # If fewer of the steps have a row, each row is a step instead.
MOSTLY = 0.8  # Holidays may move or remove the rest.
MONTH_DAYS = (
    *map(MonthDay, range(31, 0, -1)),
    *(
        MonthDay(day, WORKING_DAYS, roll)
        for day in (31, *range(1, 31))
        for roll in ("modifiedpreceding", "modifiedfollowing")
    ),
    *(MonthDay(1, WORKING_DAYS, "forward", count) for count in range(1, 15)),
    *(MonthDay(31, WORKING_DAYS, "backward", -count) for count in range(1, 10)),
    *(  # The first Monday, the third Friday, the last Sunday and so on.
        MonthDay(day, f"{1 << weekday:07b}", "modifiedfollowing")
        for day, weekday in product((31, 1, 8, 15, 22), range(7))
    ),
)


def reading_clock(
    column: pd.Series, zone: str | None = None, day_first: bool | None = None
) -> Clock:
    """Give a clock that can read the times, and has no step yet."""
    if column.dtype.kind in "iuf" and not has_dates(column):
        return Clock("number")
    if day_first is None:
        day_first = is_day_first(column.drop_duplicates())
    clock = Clock("date", day_first=day_first)
    if zone:
        return replace(clock, zone=zones.named(zone))
    if is_utc(column):
        found = zones.zone_of(column, clock.dates(column), clock.day_first)
        return replace(clock, zone=found)
    return clock


def find_clock(
    column: pd.Series,
    groups: Sequence[Indices],
    zone: str | None,
    day_first: bool | None,
) -> Clock:
    """Find the steps of a column of times. Each of `groups` holds one series' rows."""
    reader = reading_clock(column, zone, day_first)
    times = reader.read(column)
    clock = _shared(reader, [times.ticks[rows] for rows in groups])
    if np.ptp(times.ticks - times.instants):  # A machine may ignore summer time.
        utc = replace(reader, zone=zones.Zone("UTC"))
        steady = _shared(utc, [times.instants[rows] for rows in groups])
        if (steady.step or 0) > (clock.step or 0):
            return steady
    return clock


def _shared(reader: Clock, series: list[Floats]) -> Clock:
    """Take the longest series' clock if it suits all, or else that of all times."""
    clock = _stepped(reader, np.unique(max(series, key=len)))
    if clock.unit == "month":
        months = [each.astype("M8[us]").astype("M8[M]") for each in series]
        if all(pd.Series(m).value_counts().max() <= len(clock.days) for m in months):
            return clock
    elif all(map(clock.fits, series)):
        return clock
    return _stepped(reader, np.unique(np.concatenate(series)))


def _stepped(reader: Clock, ticks: Floats) -> Clock:
    """Choose the clock whose steps the distinct, sorted times fill best."""
    if len(ticks) < 2:
        return reader
    by_rows = replace(reader, pace=float(np.ptp(ticks)) / (len(ticks) - 1))
    found = [*_monthly(reader, ticks), *_even(reader, ticks)]
    filled, clock = max(found, key=lambda pair: pair[0], default=(0, by_rows))
    return clock if filled >= LEAST_FILLED else by_rows


def _even(reader: Clock, ticks: Floats) -> Iterator[tuple[float, Clock]]:
    """Give the clock with the longest step that fits, and the share that has rows."""
    gaps = np.diff(ticks)
    sizes, counts = np.unique(gaps, return_counts=True)
    steps = {float(sizes[counts.argmax()]), float(sizes[0])}
    if not (gaps % 1).any() and sizes[-1] < 2**62:
        steps.add(float(np.gcd.reduce(sizes.astype(np.int64))))
    if reader.unit == "date" and 2 * counts.max() < len(gaps):  # Perhaps a logger's.
        usual = np.quantile(gaps, 0.4)
        unit = next((u for u in (DAY, HOUR, MINUTE, SECOND) if usual > 0.8 * u), 1)
        steps = {s for s in steps if s % unit == 0 or s < usual / 2}
        steps.add(float(max(round(usual / unit), 1) * unit))
    for step in sorted(steps, reverse=True):
        clock = replace(reader, step=step, pace=step)
        if np.ptp(ticks) / step < MOST_EMPTY_SHARE * len(ticks) and clock.fits(ticks):
            if reader.unit == "date" and MINUTE <= step <= DAY and WEEK % step == 0:
                clock = replace(clock, week=_open_times(clock, ticks))
            yield len(ticks) / len(clock.lay_out(ticks)[0]), clock
            return


def _open_times(clock: Clock, ticks: Floats) -> tuple[float, ...]:
    """List the times of the week that have rows, unless chance explains the others."""
    assert clock.step
    steps, places = clock.lay_out(ticks)
    has_row = np.isin(np.arange(len(steps)), places)
    week = np.arange(0, WEEK, clock.step)
    slots = (steps % WEEK // clock.step).astype(np.intp)
    is_open = np.ones(len(week), np.bool_)
    # Whole days and times of day show in a short series, and single slots in a long.
    for group in 2 * [week // DAY, week % DAY // clock.step] + [week // clock.step]:
        group, counted = group.astype(np.intp), is_open[slots]
        members, size = group[slots[counted]], group[-1] + 1
        chances = np.bincount(members, minlength=size)
        rows = np.bincount(members[has_row[counted]], minlength=size)
        is_open &= ~_is_closed(rows, chances)[group]
    return () if is_open.all() else tuple(week[is_open].tolist())


def _is_closed(rows: Indices, chances: Indices) -> NDArray[np.bool_]:
    is_usual = rows >= chances * (rows.sum() / chances.sum()) / 3
    rate = min(rows[is_usual].sum() / chances[is_usual].sum(), 0.97)
    is_unlikely = bdtr(rows, chances, rate) < 0.01 / len(rows)
    return (rows < chances * rate / 3) & is_unlikely


def _monthly(reader: Clock, ticks: Floats) -> Iterator[tuple[float, Clock]]:
    """Give the clock of one to three days in each month, and how well it is kept."""
    dates = ticks.astype("M8[us]").astype("M8[D]")
    if reader.unit != "date" or not np.diff(dates).astype(int).all():
        return
    months = dates.astype("M8[M]")
    _, places, counts = np.unique(months, return_inverse=True, return_counts=True)
    if (size := int(counts.max())) > 3:
        return
    whole = dates[counts[places] == size].reshape(-1, size)
    days, shares = zip(*map(_month_day, whole.T), strict=True)
    is_exact = min(shares) >= MOSTLY and len(whole) >= MOSTLY * len(counts) - 2
    if size > 1 and not (is_exact and len(whole) > 3):
        return
    clock = replace(reader, unit="month", days=days, zone=None)
    counted = clock.month_ticks(dates)
    if not np.diff(counted).all():
        return
    step = float(np.gcd.reduce(np.diff(counted).astype(np.int64)))
    filled = len(counted) / (np.ptp(counted) / step + 1)
    # Dates that only roughly keep a day must fill their months, and lose a tie.
    if is_exact or filled >= MOSTLY:
        yield filled * (1 if is_exact else MOSTLY), replace(clock, step=step, pace=step)


def _month_day(dates: Dates) -> tuple[MonthDay, float]:
    """Give the day that most of the dates fall on, and their share."""
    months = dates.astype("M8[M]")
    misses = np.abs([(day.of(months) - dates).astype(int) for day in MONTH_DAYS])
    shares = (misses == 0).mean(axis=1)
    # Where none is usual, a plain day of the month that is near them all will do.
    best = shares.argmax() if shares.max() >= 0.5 else misses[:31].sum(axis=1).argmin()
    return MONTH_DAYS[best], float(shares[best])
