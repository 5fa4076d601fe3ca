"""A forecast that a person can read: a weighted sum of past values, mended by rules."""

import warnings
from dataclasses import field, replace
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from rulenet.checks import Parameters, Seed, Within, checked
from rulenet.estimators.net.measured import say_mean
from rulenet.estimators.progress import Progress, shares
from rulenet.estimators.series import saving
from rulenet.estimators.series.clock import ROWS
from rulenet.estimators.series.model import MAX_AHEAD, Learned
from rulenet.estimators.series.panel import ENDS, Panel
from rulenet.estimators.series.past import MAX_LAGS, MEANINGS, Layout, Timeline
from rulenet.estimators.series.rows import (
    Key,
    Roles,
    SeriesRows,
    infer_roles,
    read_rows,
)
from rulenet.ruleset.decisions import Amounts
from rulenet.ruleset.escaping import literal
from rulenet.ruleset.model import Model
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.variables import UNSEEN
from rulenet.storage import file
from rulenet.tables.source import Source
lazy from rulenet.estimators.series.calendars import find_clock
lazy from rulenet.estimators.series.training import train

SPARE_VALUES = 5  # Beyond two a lag.
MOST_SEARCHED = 10  # With more series, rules test only the calendar and the drivers.
MAX_SERIES = 10_000
Level = Annotated[float, Within(0.01, 0.99)]


class RuleNetForecaster(Model, Parameters):
    """Predict a series from its own past, the calendar, and other columns.

    The methods take the same rows. `y` is a list, an array or a pandas Series. Its
    times are `times` or else the Series' index of dates, and without either the values
    are taken in order. `drivers` are columns that are known ahead, such as a price.
    `series` says whose each value is, if there are several series.

    Args:
        lags: How many past values the model sees.
        max_rules: The most rules for a series. Only those that clearly pay are kept.
        zone: The time zone, such as "Europe/Berlin"; by default that of the times.
        random_state: The seed.
    """

    learns_from = "series"

    lags: Annotated[int, Within(1, MAX_LAGS)] = 12
    max_rules: Annotated[int, Within(1, 500)] = 30
    zone: str | None = None
    random_state: Seed | None = None
    _panel: Panel | None = field(default=None, init=False)
    _source: Source | None = field(default=None, init=False)

    def fit(
        self,
        y: Any,
        times: Any = None,
        *,
        drivers: Any = None,
        series: Any = None,
        progress: Progress | None = None,
    ) -> Self:
        """Learn afresh. After Ctrl-C the model holds what it has found so far."""
        roles, lines = self.timelines(read_rows(y, times, drivers, series))
        others = [variable.name for variable in roles.keys + roles.drivers]
        columns = [*filter(None, [roles.time]), *others, roles.target]
        return self.fit_timelines(roles, lines, Source(roles.target, columns), progress)

    def timelines(
        self, rows: SeriesRows, day_first: bool | None = None
    ) -> tuple[Roles, dict[Key, Timeline]]:
        """Find the clock of training's rows, and put each series on its steps."""
        roles, clock = infer_roles(rows), ROWS
        if len(groups := list(roles.groups(rows).values())) > MAX_SERIES:
            raise ValueError(f"there may be {MAX_SERIES:,} series, not {len(groups):,}")
        if rows.times is not None:
            clock = find_clock(rows.times, groups, self.zone, day_first)
        return roles, {key: line for key, _, line in roles.timelines(rows, clock)}

    def fit_timelines(
        self,
        roles: Roles,
        lines: dict[Key, Timeline],
        source: Source,
        progress: Progress | None = None,
    ) -> Self:
        """Do as `fit`, for series that have been put on their steps."""
        lines = self._long_enough(roles, lines)
        clock, layout = next(iter(lines.values())).clock, self._layout(roles, lines)
        panel, models = Panel(roles, clock, layout, {}), dict[Key, Learned]()
        values = np.concatenate([line.values[line.known] for line in lines.values()])
        # A series that has kept to one side of 0, as counts do, is kept there.
        low = 0.0 if values.min() >= 0 else -np.inf
        high = 0.0 if values.max() <= 0 and low else np.inf
        generator = np.random.default_rng(self.random_state)

        def keep(key: Key, learned: Learned) -> None:
            models[key] = learned
            self._panel, self._source = replace(panel, models=models), source

        stages = shares(progress or (lambda done, total: None), len(lines))
        for (key, line), stage in zip(lines.items(), stages, strict=True):
            search = stage if len(lines) <= MOST_SEARCHED else None
            bounds, kept = Amounts((low,), (high,)), partial(keep, key)
            train(line, layout, bounds, self.max_rules, generator, kept, search)
            if not search:
                stage(1, 1)
        return self

    def predict(
        self,
        y: Any,
        times: Any = None,
        *,
        drivers: Any = None,
        series: Any = None,
        interval: float | None = None,
    ) -> Any:
        """Predict each value from those before it. It is NaN where they are too few.

        After the last known value, predictions build on predictions. With `interval`,
        such as 0.9, the array becomes a table of `prediction`, `low` and `high`.
        """
        level = checked("interval", interval, Level | None)
        table = self.panel_.predict(read_rows(y, times, drivers, series), level)
        if not level:
            return table[:, 0]
        is_indexed = isinstance(y, pd.Series) and len(y) == len(table)
        return pd.DataFrame(
            table, y.index if is_indexed else None, ["prediction", *ENDS]
        )

    def forecast(
        self,
        steps: int = 1,
        y: Any = None,
        times: Any = None,
        *,
        drivers: Any = None,
        series: Any = None,
        interval: float | None = None,
    ) -> Any:
        """Predict the steps after the last value of `y`, or else of training.

        The index holds their times or, where those follow no pattern, counts from 1.
        With `interval`, the Series becomes a table of `prediction`, `low` and `high`.
        """
        steps = checked("steps", steps, Annotated[int, Within(1, MAX_AHEAD)])
        level = checked("interval", interval, Level | None)
        has_rows = y is not None or drivers is not None
        rows = read_rows(y, times, drivers, series) if has_rows else None
        table = self.panel_.forecast(rows, steps, level)
        return table if level else table["prediction"].rename(self.panel_.roles.target)

    def inputs(
        self, y: Any, times: Any = None, *, drivers: Any = None, series: Any = None
    ) -> pd.DataFrame:
        """Give what `rule_set()` takes, for each row with enough values before it.

        The index holds the rows' positions.
        """
        panel, parts = self.panel_, []
        layout, rows = panel.layout, read_rows(y, times, drivers, series)
        for key, own, line in panel.timelines(rows):
            has_past = line.places >= line.known[0] + layout.lags
            steps = line.places[is_kept := has_past & (line.places <= line.end)]
            cells = layout.cells(line, steps, line.lagged(steps, layout.lags))
            columns: dict[str, Any] = {}
            for column, variable in enumerate(layout.variables):
                if variable.categories is not None:
                    places = np.nan_to_num(cells(column), nan=UNSEEN - 1).astype(int)
                    labels = np.array([*variable.categories, None, "(other)"], object)
                    columns[variable.name] = labels[places]
                elif variable.formula is None:
                    columns[variable.name] = cells(column)
            names = (variable.name for variable in panel.roles.keys)
            columns.update(zip(names, panel.roles.labels(key), strict=True))
            parts.append(pd.DataFrame(columns, own[is_kept]))
        return pd.concat(parts).sort_index()

    @property
    def has_learned(self) -> bool:
        return self._panel is not None

    @property
    def panel_(self) -> Panel:
        if self._panel is None:
            raise AttributeError("this RuleNetForecaster has not been fitted: call fit")
        return self._panel

    @property
    def source_(self) -> Source:
        """How the command line reads a file for this model."""
        assert self.panel_ and self._source
        return self._source

    def rule_set(self) -> RuleSet:
        """Give the prediction one step ahead as plain data: see `inputs`."""
        return self.panel_.rule_set

    def rules(self) -> pd.DataFrame:
        """List the bias, as rule 0, and then the rules. Each series has its own."""
        rules = [r for learned in self.panel_.models.values() for r in learned.rules]
        table = pd.DataFrame(rules).drop(columns="tests")
        table.insert(0, "condition", self.rule_set().conditions())
        table.insert(1, "outcome", np.where(table["weight"] > 0, "higher", "lower"))
        return table.set_axis(table.index + bool(self.panel_.roles.keys)).rename_axis(
            "rule"
        )

    def linear_part(self) -> pd.Series:
        """Give the weight of each lag and driver. Several series make a MultiIndex."""
        panel = self.panel_
        names = [variable.name for variable in panel.layout.variables]
        slopes = {
            (*panel.roles.labels(key), names[column]) if key else names[column]: slope
            for key, learned in panel.models.items()
            for column, slope in learned.terms
        }
        return pd.Series(slopes)

    def flat_rules(self, top: int | None = None) -> pd.DataFrame:
        """List the first `top` rules, and then each term of the linear part."""
        panel, rules = self.panel_, self.rules()
        starts = np.cumsum([0, *(len(m.rules) for m in panel.models.values())])
        terms = [
            (rules["condition"].iloc[start], slope, panel.layout.variables[column].name)
            for start, learned in zip(starts, panel.models.values(), strict=False)
            for column, slope in learned.terms
        ]
        linear = pd.DataFrame(terms, columns=["condition", "weight", "times"])
        return pd.concat([rules[: None if top is None else top + 1], linear])

    def introduction(self) -> str:
        """Say what the names in the rules mean."""
        panel = self.panel_
        lines = [
            f"lag_k is {literal(panel.roles.target)} k steps ago, and a step is "
            f"{panel.clock}."
        ]
        used = set().union(*(learned.used_columns for learned in panel.models.values()))
        for column in sorted(used - {*panel.layout.lag_columns}):
            name = panel.layout.variables[column].name
            if column not in panel.layout.driver_columns:
                zone = panel.clock.zone if name == "hour" else None
                where = f", in {literal(zone.name)}" if zone else ""
                lines.append(
                    f"{name} is {MEANINGS[name.removesuffix('_of_lags')]}{where}."
                )
        if any(panel.layout.driver_columns.get(column, (0, 0))[1] for column in used):
            lines.append("A driver's name with _lag_k is its value k steps ago.")
        return "\n".join(lines)

    def describe(self, top: int | None = None) -> str:
        """Give the whole model in words, or only its first `top` rules."""
        rules = self.rules()
        facts = {
            "coverage": [f"{share:.1%}" for share in rules["coverage"]],
            "mean": list(map(say_mean, rules["mean"])),
        }
        return f"{self.introduction()}\n\n{self.rule_set().describe(top, facts)}"

    def to_contents(self) -> file.Contents:
        header, arrays = saving.to_contents(self.panel_, self.source_)
        named = {"model": self.saved_name, "parameters": self.get_params()}
        return file.Contents(named | header, arrays)

    @classmethod
    def from_contents(cls, contents: file.Contents) -> Self:
        model = cls(**contents.header["parameters"])
        model._panel = saving.from_contents(contents)
        model._source = Source(**contents.header["source"])
        return model

    def _long_enough(
        self, roles: Roles, lines: dict[Key, Timeline]
    ) -> dict[Key, Timeline]:
        lags, needed = self.lags, 2 * self.lags + SPARE_VALUES
        counts = {
            key: len(line.examples(lags)) + min(lags, len(line.known))
            for key, line in lines.items()
        }
        if (most := max(counts.values())) < needed:
            raise ValueError(
                f"{lags:,} lags need {needed:,} values, and there are {most:,}"
            )
        if short := [key for key in lines if counts[key] < needed]:
            warnings.warn(
                f"left out {len(short):,} series with fewer than {needed:,} values, "
                f"such as {roles.title(short[0])}",
                stacklevel=3,
            )
        return {key: line for key, line in lines.items() if counts[key] >= needed}

    def _layout(self, roles: Roles, lines: dict[Key, Timeline]) -> Layout:
        longest = max(lines.values(), key=lambda line: len(line.known))
        taken = {variable.name for variable in roles.drivers + roles.keys}
        # A season that has not come round twice cannot be told from a trend.
        seasons = tuple(
            name
            for name, part in longest.calendar.items()
            if (np.diff(part[: longest.end]) < 0).sum() > 1 and name not in taken
        )
        layout = Layout(self.lags, seasons, roles.drivers)
        names = pd.Index([variable.name for variable in layout.variables + roles.keys])
        if names.has_duplicates:
            name = names[names.duplicated()][0]
            raise ValueError(
                f"the name {name!r} would mean two things: rename that column"
            )
        return layout
