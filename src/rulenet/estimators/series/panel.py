"""One or several series that share their columns and clock, each with its model."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rulenet.estimators.series.clock import DAY, HOUR, Clock, Indices
from rulenet.estimators.series.model import MAX_AHEAD, MAX_VALUE, Learned
from rulenet.estimators.series.past import Layout, Timeline
from rulenet.estimators.series.rows import Key, Roles, SeriesRows
from rulenet.ruleset.conditions import Among, Floats
from rulenet.ruleset.ruleset import RuleSet

ENDS = "low", "high"


@dataclass(frozen=True)
class Panel:
    roles: Roles
    clock: Clock
    layout: Layout
    models: dict[Key, Learned]

    @cached_property
    def rule_set(self) -> RuleSet:
        """All the models' rules. With several series, each rule first tests whose."""
        first, rules = len(self.layout.variables), []
        for key, learned in self.models.items():
            whose = (Among(first + n, (float(place),)) for n, place in enumerate(key))
            tests = tuple(whose)
            rules += [r._replace(tests=tests + r.tests) for r in learned.rule_set.rules]
        return replace(
            next(iter(self.models.values())).rule_set,
            variables=self.layout.variables + self.roles.keys,
            rules=tuple(rules),
            target=self.roles.target,
        )

    def timelines(self, rows: SeriesRows) -> Iterator[tuple[Key, Indices, Timeline]]:
        """Lay out each series, after training's last steps if it goes on from them."""
        clock, lags = self.clock, self.layout.lags
        has_values = not np.isnan(rows.values).all()
        if self.roles.time and rows.times is not None:
            clock = clock.corrected_by(rows.times)
        elif self.roles.time and has_values:
            raise ValueError("the model was fitted with times, so it needs them")
        is_timed = bool(self.roles.time) and rows.times is not None
        lines = self.roles.timelines(rows, clock if is_timed else Clock("number"))
        for key, own, line in lines:
            if not (learned := self.models.get(key)):
                title = self.roles.title(key)
                warnings.warn(f"{title} is left out, as in training", stacklevel=2)
                continue
            tail = learned.tail
            if not (is_timed or has_values):  # The rows are the next steps, in order.
                ticks = clock.following(tail.ticks[-1], len(own))
                line = replace(line, clock=clock, ticks=ticks)
            if (is_timed or not has_values) and _goes_on(line, tail):
                line = line.after(tail)
            if not len(line.known) or np.ptp(line.known) + 1 < lags:
                raise ValueError(
                    f"a prediction needs {lags:,} earlier values of "
                    f"{self.roles.title(key)}, and there are {len(line.known):,}"
                )
            yield key, own, learned.with_gaps_filled(line)

    def predict(self, rows: SeriesRows, level: float | None) -> Floats:
        """Give each row's prediction and, with a `level`, the ends of its interval."""
        table = np.full((len(rows.values), 3 if level else 1), np.nan)
        for key, own, line in self.timelines(rows):
            steps = np.arange(line.known[0] + self.layout.lags, len(line.ticks))
            past = self.models[key].at(line, steps[steps < line.end])
            predicted = np.append(past, self._onwards(key, line, len(line.ticks)))
            found = np.full((len(line.ticks), table.shape[1]), np.nan)
            found[steps] = self._with_ends(key, line, steps, predicted, level)
            table[own] = found[line.places]
        return table

    def forecast(
        self, rows: SeriesRows | None, count: int, level: float | None
    ) -> pd.DataFrame:
        """Give `count` steps after each series of `rows`, or else of training."""
        lines = {key: learned.tail for key, learned in self.models.items()}
        if rows is not None:
            lines = {key: line for key, _, line in self.timelines(rows)}
        if not lines:
            raise ValueError("the model has learned none of these series")
        parts = [self._forecast(key, line, count, level) for key, line in lines.items()]
        if not self.roles.keys:
            return parts[0]
        names = [variable.name for variable in self.roles.keys]
        return pd.concat(parts, keys=list(map(self.roles.labels, lines)), names=names)

    def _forecast(
        self, key: Key, line: Timeline, count: int, level: float | None
    ) -> pd.DataFrame:
        clock, end = line.clock, line.end
        # The clocks may skip an hour's steps in each year.
        skipped = (HOUR / clock.pace + 1) * (count * clock.pace / (300 * DAY) + 1)
        line = line.extended(end + count + (int(skipped) if clock.zone else 0))
        index: pd.Index[Any] = pd.RangeIndex(1, count + 1, name="step")
        places = np.arange(count)
        if clock.step or clock.week:
            times, places = clock.times(line.ticks[end:])
            index, places = times[:count].rename(self.roles.time), places[:count]
        if clock.zone and (day := clock.zone.doubtful_from) and str(index[-1]) >= day:
            warnings.warn(
                f"the times fit several zones, whose clocks part on {day}: "
                f"{clock.zone.name} is assumed, unless you give the zone",
                stacklevel=3,
            )
        predicted = self._onwards(key, line, end + int(places.max()) + 1)[places]
        table = self._with_ends(key, line, end + places, predicted, level)
        return pd.DataFrame(table, index, ["prediction", *ENDS][: table.shape[1]])

    def _onwards(self, key: Key, line: Timeline, stop: int) -> Floats:
        """Predict from the last value up to the step `stop`."""
        if stop - line.end > 1.01 * MAX_AHEAD:
            raise ValueError(f"a forecast is limited to {MAX_AHEAD:,} steps ahead")
        self._check_drivers(key, line, stop)
        path = self.models[key].onwards(line, np.array([line.end]), stop - line.end)[0]
        if (is_wild := ~(np.abs(path) < MAX_VALUE)).any():
            step = is_wild.argmax() + 1
            raise ValueError(f"the forecast grows without bound by step {step:,}")
        return path

    def _with_ends(
        self,
        key: Key,
        line: Timeline,
        steps: Indices,
        predicted: Floats,
        level: float | None,
    ) -> Floats:
        if not level:
            return predicted[:, None]
        ends = self.models[key].interval(line, steps, predicted, level)
        return np.column_stack([predicted, ends])

    def _check_drivers(self, key: Key, line: Timeline, stop: int) -> None:
        """Refuse to guess at the drivers of steps that are still to come."""
        for column, (driver, lag) in self.layout.driver_columns.items():
            if column not in self.models[key].used_columns:
                continue
            variable, steps = (
                self.layout.drivers[driver],
                np.arange(line.end, stop - lag),
            )
            is_given = np.isin(steps, line.places)
            if variable.categories is None:
                is_given &= ~np.isnan(line.drivers[steps, driver])
            if not is_given.all():
                raise ValueError(
                    f"the forecast of {self.roles.title(key)} needs {variable.name!r} "
                    f"for step {is_given.argmin() + 1:,} after the last value: add "
                    "rows that give the drivers, and leave their values blank"
                )


def _goes_on(line: Timeline, tail: Timeline) -> bool:
    """Say whether a series begins soon after training's last step."""
    clock, first = line.clock, line.ticks[0]
    if first <= tail.ticks[-1] or not clock.fits(np.append(tail.ticks, line.ticks)):
        return False
    if not len(line.known):
        return True
    latest = clock.following(tail.ticks[-1], len(tail.ticks))[-1]
    return bool(clock.step and first < latest + clock.step / 2)
