"""What a forecaster has learned, and its predictions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulenet.estimators.net.measured import MeasuredRules, blocks
from rulenet.estimators.series.clock import ROWS, Clock
from rulenet.estimators.series.past import (
    MAX_VALUE,
    MEANINGS,
    Floats,
    Indices,
    Timeline,
    features,
)

MAX_AHEAD = 10_000


@dataclass(frozen=True)
class Learned:
    slopes: Floats  # One a lag, the latest first.
    rules: MeasuredRules
    clock: Clock | None
    tail: Timeline  # The last steps of training, from which a forecast may go on.

    def inputs(self, lagged: Floats, ticks: Floats) -> pd.DataFrame:
        rows = features(lagged, (self.clock or ROWS).calendar(ticks))
        return rows[self.rules.rule_set.inputs]

    def predict(self, lagged: Floats, ticks: Floats) -> Floats:
        return lagged @ self.slopes + self.rules.rule_set.predict(
            self.inputs(lagged, ticks)
        )

    def at(self, line: Timeline, steps: Indices) -> Floats:
        """Predict some steps, each from the values before it."""
        lags = len(self.slopes)
        parts = (steps[part] for part in blocks(len(steps), lags + len(MEANINGS)))
        found = [self.predict(line.lagged(p, lags), line.ticks[p]) for p in parts]
        return np.concatenate([[], *found])

    def staged(self, line: Timeline, steps: Indices) -> Iterator[Floats]:
        """Predict with the linear part and the first 0, 1, 2, ... rules."""
        lagged = line.lagged(steps, len(self.slopes))
        linear = lagged @ self.slopes
        yield linear + self.rules.overlap[0] @ self.rules.weights[:, 0]
        for part in self.rules.staged_predict(self.inputs(lagged, line.ticks[steps])):
            yield linear + part

    def onwards(self, past: Floats, ticks: Floats) -> Floats:
        """Predict the steps after `past`, each from the predictions before it."""
        if len(ticks) > MAX_AHEAD:
            raise ValueError(f"a forecast is limited to {MAX_AHEAD:,} steps ahead")
        lags = len(self.slopes)
        values = np.concatenate([past[-lags:], ticks])
        for step in range(len(ticks)):
            lagged = values[None, step : step + lags][:, ::-1]
            values[step + lags] = self.predict(lagged, ticks[step : step + 1])[0]
            if not abs(values[step + lags]) < MAX_VALUE:
                raise ValueError(
                    f"the forecast grows without bound by step {step + 1:,}"
                )
        return values[lags:]
