"""A series on its steps, and what a rule may know at each of them."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from rulenet.estimators.series.clock import Clock, Indices
from rulenet.ruleset.conditions import Cells, Floats
from rulenet.ruleset.variables import Linear, Summary, Variable

MAX_LAGS = 1000
MOST_DRIVER_LAGS = 7
MEANINGS = {
    "month": "the month of the step, from 1 to 12",
    "weekday": "the day of the step, from 1 on Monday to 7",
    "hour": "the hour of the step",
    "day_of_month": "the day of the step, from 1 to 31",
    "change": "lag_1 minus lag_2",
    "mean": "the mean of all lags",
    "highest": "the highest of all lags",
    "lowest": "the lowest of all lags",
    "excess": "lag_1 minus the mean of all lags",
    "newer_mean": "the mean of the newer half of the lags",
    "older_mean": "the mean of the older half of the lags",
    "trend": "the mean of the newer half of the lags, minus that of the rest",
}


@dataclass(frozen=True)
class Timeline:
    clock: Clock
    ticks: Floats  # The time of each step.
    values: Floats  # NaN where a value or a whole row is missing.
    drivers: Floats  # A row a step, of numbers and the places of categories.
    places: Indices  # The step of each row that was given.
    filled: Floats  # The values, with an estimate for each that is missing.

    @classmethod
    def of(cls, clock: Clock, ticks: Floats, values: Floats, drivers: Floats) -> Self:
        steps, places = clock.lay_out(ticks)
        spread = np.full((len(steps), 1 + drivers.shape[1]), np.nan)
        order = np.argsort(~np.isnan(values), kind="stable")  # Of two, a known one.
        spread[places[order]] = np.column_stack([values, drivers])[order]
        last_known = np.array(pd.Series(spread[:, 0]).ffill(), np.float64)
        return cls(clock, steps, spread[:, 0], spread[:, 1:], places, last_known)

    def after(self, earlier: Self) -> Self:
        """Put steps before these. Only these keep their `places`."""
        whole = self.of(
            self.clock,
            np.concatenate([earlier.ticks, self.ticks]),
            np.concatenate([earlier.values, self.values]),
            np.concatenate([earlier.drivers, self.drivers]),
        )
        return replace(whole, places=whole.places[len(earlier.ticks) + self.places])

    def extended(self, steps: int) -> Self:
        """Go on by the clock until there are so many steps."""
        more = max(steps - len(self.ticks), 0)
        ticks = np.append(self.ticks, self.clock.following(self.ticks[-1], more))
        values, filled = (
            np.append(v, [np.nan] * more) for v in (self.values, self.filled)
        )
        drivers = np.pad(self.drivers, [(0, more), (0, 0)], constant_values=np.nan)
        return replace(self, ticks=ticks, values=values, drivers=drivers, filled=filled)

    def part(self, start: int, end: int) -> Self:
        arrays = self.ticks, self.values, self.drivers, self.filled
        ticks, values, drivers, filled = (each[start:end].copy() for each in arrays)
        return type(self)(
            self.clock, ticks, values, drivers, np.arange(len(ticks)), filled
        )

    @cached_property
    def known(self) -> Indices:
        return np.flatnonzero(~np.isnan(self.values))

    @cached_property
    def end(self) -> int:
        """The step after the last value."""
        return int(self.known.max(initial=-1)) + 1

    @cached_property
    def first_steps(self) -> dict[int, int]:
        """For each sign, the first step whose value has it, or one past the end."""
        flags = {sign: np.append(self.values * sign > 0, True) for sign in (-1, 1)}
        return {sign: int(each.argmax()) for sign, each in flags.items()}

    @cached_property
    def calendar(self) -> dict[str, Floats]:
        return self.clock.calendar(self.ticks)

    @cached_property
    def steady_drivers(self) -> Floats:
        """The drivers, with the last known number for each that is missing."""
        return pd.DataFrame(self.drivers).ffill().bfill().to_numpy()

    def examples(self, lags: int) -> Indices:
        """Give the steps that have a value, and `lags` steps before them."""
        return self.known[self.known >= self.known[:1].sum() + lags]

    def last_known(self, steps: Indices) -> Indices:
        """Give the latest step with a value before each of `steps`."""
        return self.known[self.known.searchsorted(steps) - 1]

    def lagged(self, steps: Indices, lags: int) -> Floats:
        """Give the values before each step, the latest first."""
        return sliding_window_view(self.filled, lags)[steps - lags, ::-1]


@dataclass(frozen=True)
class Layout:
    """The variables of a forecaster's rules: seasons, lags, drivers, and summaries."""

    lags: int
    seasons: tuple[str, ...] = ()
    drivers: tuple[Variable, ...] = ()

    @cached_property
    def lag_columns(self) -> range:
        return range(len(self.seasons), len(self.seasons) + self.lags)

    @cached_property
    def is_number(self) -> list[bool]:
        """For each driver. Among categories a blank means none, as with holidays."""
        return [driver.categories is None for driver in self.drivers]

    @cached_property
    def driver_columns(self) -> dict[int, tuple[int, int]]:
        """For each column of a driver: which driver it is, and how many steps ago."""
        delays = range(min(self.lags, MOST_DRIVER_LAGS) + 1)
        pairs = [(driver, lag) for driver in range(len(self.drivers)) for lag in delays]
        return dict(enumerate(pairs, self.lag_columns.stop))

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        variables = [Variable(name) for name in self.seasons]
        variables += [Variable(f"lag_{lag + 1}") for lag in range(self.lags)]
        for driver, lag in self.driver_columns.values():
            name = self.drivers[driver].name + f"_lag_{lag}" * (lag > 0)
            variables.append(replace(self.drivers[driver], name=name))
        taken = {variable.name for variable in variables}

        def add(name: str, formula: Any) -> int:
            name += "_of_lags" * (name in taken)
            variables.append(Variable(name, formula=formula))
            return len(variables) - 1

        lags, half = tuple(self.lag_columns), self.lags // 2
        if self.lags > 1:
            add("change", _difference(lags[0], lags[1]))
        if self.lags > 2:
            mean = add("mean", Summary("mean", lags))
            add("highest", Summary("highest", lags))
            add("lowest", Summary("lowest", lags))
            add("excess", _difference(lags[0], mean))
            newer = add("newer_mean", Summary("mean", lags[:half]))
            older = add("older_mean", Summary("mean", lags[half:]))
            add("trend", _difference(newer, older))
        return tuple(variables)

    def cells(self, line: Timeline, steps: Indices, lagged: Floats) -> Cells:
        """Give each variable's cells at some steps, before which came `lagged`."""

        @cache
        def cells(column: int) -> Floats:
            variable = self.variables[column]
            if isinstance(variable.formula, Linear | Summary):
                return variable.formula.of(cells, len(steps))
            if column in self.lag_columns:
                return lagged[:, column - self.lag_columns.start]
            if column not in self.driver_columns:
                return line.calendar[variable.name][steps]
            driver, lag = self.driver_columns[column]
            table = line.steady_drivers if self.is_number[driver] else line.drivers
            return table[steps - lag, driver]

        return cells


def _difference(first: int, second: int) -> Linear:
    return Linear(0.0, ((first, 1.0), (second, -1.0)))
