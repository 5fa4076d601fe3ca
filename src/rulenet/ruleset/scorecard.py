"""Rules that add up, as a table of points for each column and the few that interact."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from math import floor, inf, log10, nan
from typing import Any, NamedTuple

import numpy as np

from rulenet.ruleset import text
from rulenet.ruleset.base import Rule, RuleBase
from rulenet.ruleset.conditions import (
    Among,
    Bound,
    Comparison,
    Interval,
    Slope,
    is_soft,
    truth,
)
from rulenet.ruleset.decisions import Choice
from rulenet.ruleset.escaping import signed
from rulenet.ruleset.variables import Linear, OfDate, Variable
from rulenet.ruleset.wording import say, say_name

Points = tuple[float, ...]  # One number, or one for each of over two classes.
SHOWN_DIGITS = 4  # Of the largest number of points.
MOST_LISTED = 6  # Of a calendar's values, where the rest can be named instead.
OTHER = "any other value"
CALENDAR = {"month": (1, 12), "day": (1, 31), "weekday": (1, 7), "hour": (0, 23)}


class Band(NamedTuple):
    """A line of a table. Along a slope, points run evenly from `points` to `last`."""

    words: str
    points: Points
    last: Points
    ends: tuple[float, float] | None = None  # Of a range of numbers.


class PointsTable(NamedTuple):
    column: int
    name: str
    bands: list[Band]  # A value takes the first that fits it.


class Scorecard(NamedTuple):
    base: RuleBase
    start: Points
    tables: list[PointsTable]  # Those whose points differ most come first.
    interactions: list[int]  # The places of all other rules.

    def __str__(self) -> str:
        base, heads = self.base, ["points"]
        if len(self.start) > 1:
            heads = [text.say_place(base, place) for place in range(len(self.start))]
        lines = [("", *heads), ("Start from", *map(signed, self.start))]
        bands = (band for table in self.tables for band in table.bands)
        largest = max((abs(p) for band in bands for p in band.points), default=0)
        digits = max(0, SHOWN_DIGITS - 1 - floor(log10(largest or 1)))
        blank = ("",) * len(heads)
        for table in self.tables:
            lines += [("", *blank), (table.name, *blank)]
            lines += [
                (f"  {band.words}", *_say_points(band, digits)) for band in table.bands
            ]
        words, *cells = zip(*lines, strict=True)
        width = min(max(map(len, words)), 60)
        pairs = zip(words, text.aligned(cells), strict=True)
        body = [f"{left:{width}}  {right}".rstrip() for left, right in pairs]
        return "\n".join([*self._preamble(), "", *body, *self._others()])

    def _preamble(self) -> list[str]:
        lines = ["Add up the points of the first line that fits in each table."]
        if any(b.points != b.last for table in self.tables for b in table.bands):
            lines.append("Points such as +1 to +3 change evenly across their range.")
        return lines + text.say_decision(self.base)

    def _others(self) -> list[str]:
        if not self.interactions:
            return []
        rules = [self.base.rules[place] for place in self.interactions]
        return [
            "",
            "Then add the weights of these rules where they hold.",
            *text.say_slopes(rules),
            "",
            *text.table(self.base, self.interactions, {}),
        ]


def scorecard(base: RuleBase) -> Scorecard:
    is_ranked = isinstance(base.decision, Choice) and not base.decision.probability
    if base.combine != "sum" or is_ranked:
        raise ValueError(
            "a scorecard needs rules whose weights add up, as RuleNet's do"
        )
    start, interactions = np.zeros(base.decision.outputs), []
    by_column: dict[int, list[Rule]] = defaultdict(list)
    for place, rule in enumerate(base.rules):
        tests = text.comparisons(rule)
        columns = {test.column for test in tests}
        has_formula = any(isinstance(each, Linear) for each in rule.outputs.values())
        if has_formula or len(columns) > 1 or sum(map(is_soft, tests)) > 1:
            interactions.append(place)  # Two slopes of one column make a curve.
        elif columns:
            by_column[columns.pop()].append(rule)
        else:
            start += _weights(rule, len(start))
    tables = [
        PointsTable(c, say_name(base.variables[c]), _Effect(base, c, rules).bands())
        for c, rules in by_column.items()
    ]
    tables.sort(key=lambda t: -np.ptp([b.points for b in t.bands], 0).max())
    return Scorecard(base, tuple(start.tolist()), tables, interactions)


class _Effect:
    """What the rules on one column add, as a function of its cell."""

    def __init__(self, base: RuleBase, column: int, rules: Sequence[Rule]) -> None:
        self.base, self.column, self.rules = base, column, rules
        self.variable: Variable = base.variables[column]

    def bands(self) -> list[Band]:
        variable, formula = self.variable, self.variable.formula
        if variable.categories is not None:
            other = nan if variable.unseen is None else variable.unseen
            bands = self._sets(range(len(variable.categories)), self.at(other))
        elif isinstance(formula, OfDate) and formula.part in CALENDAR:
            first, last = CALENDAR[formula.part]
            bands = self._sets(range(first, last + 1), None)
        else:
            bands = self._ranges()
        missing = self.at(nan)
        return [*bands, Band(self._say(Among(0, (), False, 1.0)), missing, missing)]

    def at(self, cell: Any, beside: Any = None) -> Points:
        """Give the points at a cell, with sharp tests as they are at a cell beside."""
        if cell != cell and self.variable.usual is not None:
            cell = self.variable.usual
        total, largest = np.zeros(self.base.decision.outputs), 0.0
        for rule in self.rules:
            held = 1.0
            for test in text.comparisons(rule):
                seen = cell if beside is None or is_soft(test) else beside
                held *= truth(test, np.array([seen], object))[0]
            total += held * _weights(rule, len(total))
            largest = max(largest, *map(abs, total))
        total[np.abs(total) < 1e-12 * largest] = 0  # What cancels out leaves no dust.
        return tuple(float(f"{points:.12g}") + 0.0 for points in total)

    def _sets(self, cells: range, other: Points | None) -> list[Band]:
        groups: dict[Points, list[int]] = defaultdict(list)
        for cell in cells:
            groups[self.at(cell)].append(cell)
        if (
            other is None
            and len(largest := max(groups.values(), key=len)) > MOST_LISTED
        ):
            other = self.at(largest[0])
        bands = [
            Band(self._say(Among(0, tuple(group))), points, points)
            for points, group in groups.items()
            if points != other
        ]
        return bands if other is None else [*bands, Band(OTHER, other, other)]

    def _ranges(self) -> list[Band]:
        tests = (test for rule in self.rules for test in text.comparisons(rule))
        cuts = sorted({cut for test in tests for cut in _cuts(test) if abs(cut) < inf})
        if not cuts:
            return [Band(self._say(Among(0, (), True)), self.at(0.0), self.at(0.0))]
        exceptions: list[Band] = []
        ranges: list[tuple[float, float, Points, Points]] = []
        outside: Any = Fraction(cuts[0]) - 1, Fraction(cuts[-1]) + 1
        for low, high in pairwise([-inf, *cuts, inf]):
            near, far = max(low, outside[0]), min(high, outside[1])
            inside = (Fraction(near) + Fraction(far)) / 2
            points, last = self.at(near, inside), self.at(far, inside)
            if high < inf and (own := self.at(high)) != last:
                exceptions.append(Band(self._say(Among(0, (high,))), own, own))
            if ranges and ranges[-1][2] == ranges[-1][3] == points == last:
                low = ranges.pop()[0]
            ranges.append((low, high, points, last))
        return exceptions + [
            Band(self._say_range(low, high), points, last, (low, high))
            for low, high, points, last in ranges
        ]

    def _say_range(self, low: float, high: float) -> str:
        if (low, high) == (-inf, inf):
            return OTHER
        return self._say(Interval(0, low, high, includes_low=False))

    def _say(self, test: Comparison) -> str:
        return say([test], [self.variable])


def _cuts(test: Comparison) -> Iterator[float]:
    """Give the cells at which a test's truth jumps or bends."""
    match test:
        case Bound():
            middle, margin = Fraction(str(test.threshold)), Fraction(str(test.margin))
            ends = float(middle - margin), float(middle + margin)
            yield from ends if margin else [test.threshold]
        case Slope():
            yield from (test.start, test.end)
        case Interval():
            yield from (test.low, test.high)
        case Among():
            yield from test.values


def _weights(rule: Rule, outputs: int) -> Any:
    return np.array([rule.outputs.get(place, 0.0) for place in range(outputs)])


def _say_points(band: Band, digits: int) -> Iterator[str]:
    for first, last in zip(band.points, band.last, strict=True):
        ends = dict.fromkeys(round(end, digits) for end in (first, last))
        yield " to ".join(signed(end) if end else "0" for end in ends)
