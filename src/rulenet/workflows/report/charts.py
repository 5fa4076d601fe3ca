"""Where the marks of a small chart go. The page draws them as SVG.

Matplotlib would take longer to import and draw than the model takes to fit, and its
text could be neither searched nor read aloud.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

LEFT, RIGHT, TOP, BOTTOM = 52, 16, 10, 40  # Margins, in pixels.
TICKS = 5


def number(value: float) -> str:
    """Word a number with four digits at most, as 12.35, 1,235 or 1.235M."""
    for size, suffix in (1e9, "B"), (1e6, "M"), (1e4, "k"):
        if size <= abs(value) < 1e12:
            return f"{value / (1e3 if suffix == 'k' else size):.4g}{suffix}"
    return f"{value + 0.0:,.4g}"


def percent(value: float) -> str:
    return f"{100 * value + 0.0:.3g}%"


class Axis(NamedTuple):
    label: str
    low: float
    high: float
    say: Callable[[float], str] = number
    least_step: float = 0.0  # 1 for whole numbers.
    steps: int = TICKS

    @classmethod
    def around(cls, label: str, values: Any, *rest: Any) -> Axis:
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        room = 0.0 if high > low else abs(low) / 10 or 1.0
        return cls(label, low - room, high + room, *rest)

    def ticks(self) -> list[float]:
        """Give round values, a step of 1, 2 or 5 times a power of ten apart."""
        rough = max((self.high - self.low) / (self.steps + 1), self.least_step)
        power = 10 ** np.floor(np.log10(rough))
        step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough)
        first, last = np.ceil(self.low / step - 1e-9), np.floor(self.high / step + 1e-9)
        return [float(place * step) for place in np.arange(first, last + 1)]

    def worded(self) -> list[tuple[float, str]]:
        """Give each tick with its words, in full if short ones would be alike."""
        words = list(map(self.say, ticks := self.ticks()))
        if len(set(words)) < len(words):
            words = [f"{tick:.10g}" for tick in ticks]
        return list(zip(ticks, words, strict=True))

    def share(self, values: Any) -> Any:
        return (np.asarray(values, float) - self.low) / (self.high - self.low)


class Trace(NamedTuple):
    name: str  # For the legend, if any.
    xs: Any
    ys: Any
    style: Literal["line", "dots", "guide", "shade"] = "line"


@dataclass(frozen=True)
class SvgChart:
    title: str
    x: Axis
    y: Axis
    traces: Sequence[Trace]
    width: int = 460
    height: int = 250

    def across(self, values: Any) -> Any:
        return np.round(LEFT + self.x.share(values) * (self.width - LEFT - RIGHT), 1)

    def down(self, values: Any) -> Any:
        room = self.height - TOP - BOTTOM
        return np.round(TOP + 6 + (1 - self.y.share(values)) * (room - 12), 1)

    @property
    def frame(self) -> tuple[int, int, int, int]:
        return LEFT, TOP, self.width - RIGHT, self.height - BOTTOM

    def path(self, trace: Trace) -> str:
        """Give an SVG path. A dot is a line of no length with round ends."""
        points = zip(self.across(trace.xs), self.down(trace.ys), strict=True)
        pairs = [f"{x:g} {y:g}" for x, y in points if np.isfinite(x + y)]
        if trace.style == "dots":
            return "".join(f"M{pair}h0" for pair in pairs)
        return "M" + "L".join(pairs) if pairs else ""


def shade(edges: Any, counts: Any, y: Axis, height: float = 1.0) -> Trace:
    """Draw a histogram, up to a share `height` of the chart."""
    tops = y.low + counts / (counts.max() or 1) * height * (y.high - y.low)
    return Trace("", edges.repeat(2), [y.low, *tops.repeat(2), y.low], "shade")
