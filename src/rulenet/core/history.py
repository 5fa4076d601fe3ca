"""The learning curve, in bounded memory: when it is full, neighbours are merged."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled

POINTS = 2048
MEANS = ("performance", "error", "uncovered")  # Of the exploit trials.
SUMS = len(MEANS)
COUNTED = 2  # The figures of every census: distinct rules, and their mean size.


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

    def record(self, performance: float, error: float, uncovered: float) -> None:
        """Count a trial."""
        if self.trials[0] == self.span() * POINTS:
            self.halve()
        self.trials[0] += 1
        point = self.points[self.latest()]
        point[0] += performance
        point[1] += error
        point[2] += uncovered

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
        columns = dict(zip((*MEANS, "rules", size, *census), points.T, strict=True))
        return {"trial": ends, **columns, "rules": columns["rules"].astype(np.int64)}
