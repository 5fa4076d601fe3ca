"""Testing and applying a saved forecaster on table files."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rulenet.estimators.series.forecaster import RuleNetForecaster
from rulenet.estimators.series.model import Learned
from rulenet.estimators.series.past import Indices, Timeline
from rulenet.storage.file import PathLike
from rulenet.tables.source import Categories
from rulenet.workflows.facts import Facts, Remarked
from rulenet.workflows.files import NO_CLASSES, beside, retargeted
from rulenet.workflows.scoring import Tested

RIVALS = {
    "baseline": "same as last time",
    "autoregression": "least squares on the same lags",
}


def against_last(learned: Learned, line: Timeline, steps: Indices) -> Tested:
    """Set the predictions of some steps beside the last value before each."""
    rivals = {"baseline": line.filled[steps - 1]}
    return Tested(False, line.values[steps], learned.at(line, steps), rivals)


@dataclass(frozen=True)
class FileForecaster:
    model: RuleNetForecaster

    def evaluate(self, path: PathLike, target: str | None, **options: Any) -> Facts:
        """Score each value of a file that has enough before it, one step ahead."""
        frame, y, times = self._read(path, target, options)
        learned, line = self.model.learned_, self.model.timeline(y, times)
        steps = np.intersect1d(line.examples(len(learned.slopes)), line.places)
        if not len(steps):
            raise ValueError(
                f"no value of {y.name!r} has {len(learned.slopes):,} before it to test"
            )
        untested, why = len(frame) - len(steps), "no value, or too few before it"
        return {
            "target": y.name,
            "untested_rows": Remarked(untested, why) if untested else 0,
            **against_last(learned, line, steps).facts(RIVALS),
        }

    def predict(
        self, path: PathLike, proba: bool, keep: Sequence[str], **options: Any
    ) -> pd.DataFrame:
        """Predict each row of a file from those that come earlier."""
        if proba:
            raise ValueError(NO_CLASSES)
        frame, y, times = self._read(path, None, options)
        predicted = self.model.predict(y, times)
        if empty := np.isnan(predicted).sum():
            warnings.warn(
                f"the earliest {empty:,} row(s) have too few values before them, "
                "so their predictions are empty",
                stacklevel=2,
            )
        return beside(frame, keep, {"prediction": predicted})

    def forecast(self, path: PathLike, steps: int, **options: Any) -> pd.DataFrame:
        """Give a row for each step after a file's last value."""
        forecast = self.model.forecast(steps, *self._read(path, None, options)[1:])
        table = forecast.rename("prediction").reset_index()
        if forecast.index.dtype.kind == "M":
            table.isetitem(0, forecast.index.astype("str").array)
        return table

    def _read(
        self, path: PathLike, target: str | None, options: dict[str, Any]
    ) -> tuple[pd.DataFrame, pd.Series, pd.Series | None]:
        source = retargeted(self.model.source_, target)
        time, clock = self.model.time_, self.model.learned_.clock
        learned: dict[str, Categories] = {source.target: None}
        if time and clock:
            learned[time] = None if clock.unit == "number" else ()
        frame = source.read(path, learned, **options)
        y = frame.reindex(columns=[source.target])[source.target]
        return frame, y, frame[time] if time else None
