"""Testing and applying a saved forecaster on table files."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rulenet.estimators.series.clock import Indices
from rulenet.estimators.series.forecaster import RuleNetForecaster
from rulenet.estimators.series.model import Learned
from rulenet.estimators.series.past import Timeline
from rulenet.estimators.series.rows import read_rows
from rulenet.storage.file import PathLike
from rulenet.tables.source import Categories
from rulenet.workflows.facts import Facts, Remarked
from rulenet.workflows.files import NO_CLASSES, beside, reason_columns, retargeted
from rulenet.workflows.scoring import Tested

RIVALS = {
    "baseline": "same as last time",
    "autoregression": "least squares on the same lags",
}
TESTED_LEVEL = 0.9


def against_last(learned: Learned, line: Timeline, steps: Indices) -> Tested:
    """Set the predictions of some steps beside the last value before each."""
    rivals = {"baseline": line.values[line.last_known(steps)]}
    return Tested(False, line.values[steps], learned.at(line, steps), rivals)


def is_covered(learned: Learned, line: Timeline, steps: Indices, part: Tested) -> Any:
    """Say which of the tested values lie within their intervals, if there are any."""
    if learned.spread is None:
        return []
    low, high = learned.interval(line, steps, part.predicted, TESTED_LEVEL).T
    return (low <= part.actual) & (part.actual <= high)


def scores(parts: Sequence[Tested], covered: Sequence[Any]) -> Facts:
    facts = Tested.joined(parts).facts(RIVALS)
    if len(hits := np.concatenate(covered)):
        remark = f"of the values lay within their {TESTED_LEVEL:.0%} intervals"
        facts["interval_coverage"] = Remarked(float(hits.mean()), remark)
    return facts


@dataclass(frozen=True)
class FileForecaster:
    model: RuleNetForecaster
    interval: float | None = None  # The share of values that intervals should hold.

    def evaluate(self, path: PathLike, target: str | None, **options: Any) -> Facts:
        """Score each value of a file that has enough before it, one step ahead."""
        frame, columns = self._read(path, target, options)
        panel, name, parts, covered = self.model.panel_, columns["y"].name, [], []
        for key, _, line in panel.timelines(read_rows(**columns)):
            steps = np.intersect1d(line.examples(panel.layout.lags), line.places)
            parts.append(against_last(panel.models[key], line, steps))
            covered.append(is_covered(panel.models[key], line, steps, parts[-1]))
        if not (tested := sum(len(part.actual) for part in parts)):
            raise ValueError(
                f"no value of {name!r} has {panel.layout.lags:,} before it to test"
            )
        untested, why = len(frame) - tested, "no value, or too few before it"
        return {
            "target": name,
            "untested_rows": Remarked(untested, why) if untested else 0,
            **scores(parts, covered),
        }

    def predict(
        self,
        path: PathLike,
        proba: bool,
        keep: Sequence[str],
        reasons: int = 0,
        **options: Any,
    ) -> pd.DataFrame:
        """Predict each row of a file from those that come earlier."""
        if proba:
            raise ValueError(NO_CLASSES)
        frame, columns = self._read(path, None, options)
        found = self.model.predict(**columns, interval=self.interval)
        answers = dict(found.items()) if self.interval else {"prediction": found}
        if empty := np.isnan(answers["prediction"]).sum():
            warnings.warn(
                f"the earliest {empty:,} row(s) have too few values before them, "
                "so their predictions are empty",
                stacklevel=2,
            )
        if reasons:
            rows = self.model.inputs(**columns)
            given = dict(
                zip(
                    rows.index,
                    self.model.rule_set().reasons(rows, reasons),
                    strict=True,
                )
            )
            answers |= reason_columns(
                [given.get(row, []) for row in range(len(frame))], reasons
            )
        return beside(frame, keep, answers)

    def forecast(self, path: PathLike, steps: int, **options: Any) -> pd.DataFrame:
        """Give a row for each step after the last value of each series in a file."""
        columns = self._read(path, None, options)[1]
        found = self.model.forecast(steps, **columns, interval=self.interval)
        found = found if self.interval else found.to_frame("prediction")
        table: pd.DataFrame = found.reset_index(allow_duplicates=True)
        place = found.index.nlevels - 1
        if (times := table.iloc[:, place]).dtype.kind == "M":
            table.isetitem(place, times.astype("str").array)
        return table

    def _read(
        self, path: PathLike, target: str | None, options: dict[str, Any]
    ) -> tuple[pd.DataFrame, dict[str, Any]]:
        """Give a file's table, and its columns as the forecaster's arguments."""
        source, roles = retargeted(self.model.source_, target), self.model.panel_.roles
        learned: dict[str, Categories] = {source.target: None}
        if roles.time:
            learned[roles.time] = (
                None if self.model.panel_.clock.unit == "number" else ()
            )
        for variable in roles.keys + roles.drivers:
            learned[variable.name] = variable.categories
        with warnings.catch_warnings():  # A saved driver lacks its unused categories.
            warnings.filterwarnings("ignore", ".* only values that no rule names")
            frame = source.read(path, learned, **options)
        return frame, {
            "y": frame.reindex(columns=[source.target])[source.target],
            "times": frame[roles.time] if roles.time else None,
            "drivers": columns_of(frame, [v.name for v in roles.drivers]),
            "series": columns_of(frame, [v.name for v in roles.keys]),
        }


def columns_of(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame | None:
    return frame[list(names)] if names else None
