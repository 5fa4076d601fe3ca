"""The learning curve, in bounded memory: when it is full, neighbours are merged."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled

POINTS = 2048
MEANS = ("performance", "error", "uncovered", "steps")  # Of the exploit trials.
SUMS = len(MEANS)
COUNTED = 3  # Every census has the distinct rules, their mean size, and %[O].
UNKNOWN = -1.0  # %[O], where the optimal rules are not known.


@compiled
class History(NamedTuple):
    """Each point has the sums behind `MEANS`, then a census from its last trial."""

    points: NDArray[np.float64]
    trials: NDArray[np.int64]  # One number.
    first_span: int  # Trials to a point, before any are merged.

    @staticmethod
    def shape(figures: int) -> tuple[int, int]:
        """Give that of `points`, for an agent that has so many figures of its own."""
        return POINTS, SUMS + COUNTED + figures

    def span(self) -> int:
        span = self.first_span
        while span * POINTS < self.trials[0]:
            span *= 2
        return span

    def latest(self) -> int:
        """Give the point that the last trial fell in."""
        return int(self.trials[0] - 1) // self.span()

    def record(
        self, performance: float, error: float, uncovered: float, steps: float
    ) -> None:
        """Count a trial."""
        if self.trials[0] == self.span() * POINTS:
            self.halve()
        self.trials[0] += 1
        point = self.points[self.latest()]
        point[0] += performance
        point[1] += error
        point[2] += uncovered
        point[3] += steps

    def halve(self) -> None:
        points = self.points
        for point in range(POINTS):
            for column in range(points.shape[1]):
                value = 0.0
                if 2 * point < POINTS:
                    earlier = points[2 * point, column] if column < SUMS else 0.0
                    value = earlier + points[2 * point + 1, column]
                points[point, column] = value

    def columns(self, size: str, census: tuple[str, ...]) -> dict[str, NDArray[Any]]:
        trials, span = int(self.trials[0]), self.span()
        ends = np.minimum(np.arange(span, trials + span, span), trials)
        points = self.points[: len(ends)].copy()
        points[:, :SUMS] /= np.diff(ends, prepend=0)[:, None]
        names = *MEANS, "rules", size, "optimal", *census
        columns = dict(zip(names, points.T, strict=True))
        columns["rules"] = columns["rules"].astype(np.int64)
        steps, optimal = columns.pop("steps"), columns.pop("optimal")
        if (steps > 1).any():
            # Files of formats 1 and 2 have no steps: they are read as 0.
            columns["steps"] = np.where(steps < 1, np.nan, steps)
        if (optimal != UNKNOWN).any():
            columns["optimal"] = np.where(optimal == UNKNOWN, np.nan, optimal)
        return {"trial": ends, **columns}
