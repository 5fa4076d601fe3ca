"""What a table's rules do: each column's effect, and how often each rule recurs."""

import calendar
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from rulenet.ruleset.conditions import Cells, Floats
from rulenet.ruleset.decisions import Choice
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.text import comparisons, constant_of, say_place
from rulenet.ruleset.variables import UNSEEN, OfDate, Variable
from rulenet.ruleset.wording import is_date, say_cell, say_name
from rulenet.workflows.report import charts
from rulenet.workflows.report.charts import Axis, SvgChart, Trace

SAMPLE_ROWS, AVERAGED_SCORES, GRID = 2000, 600, 120
MOST_COLUMNS, MOST_CLASSES, MOST_BARS = 12, 5, 12
NAMES = {"month": calendar.month_abbr[1:], "weekday": calendar.day_abbr[:]}
ALIKE = 0.7  # The least correlation of two rules that count as the same.


@dataclass(frozen=True)
class Effects:
    rules: RuleSet
    X: pd.DataFrame
    shown: Sequence[int]  # The classes, by place, whose probabilities are drawn.

    @cached_property
    def sample(self) -> pd.DataFrame:
        return self.X.sample(min(SAMPLE_ROWS, len(self.X)), random_state=0)

    @cached_property
    def cells(self) -> Cells:
        return self.rules.cells(self.rules.read(self.sample).columns)

    @cached_property
    def tested(self) -> list[int]:
        """The variables that rules test, in the order of the rules."""
        tests = (test for rule in self.rules.rules for test in comparisons(rule))
        return list(dict.fromkeys(test.column for test in tests))

    def panels(self, importances: dict[str, float]) -> list[dict[str, Any]]:
        """Give a chart or bars for each of the chief variables, all on one scale."""
        variables, is_chance = self.rules.variables, bool(self.shown)
        ranked = sorted(self.tested, key=lambda c: -importances[variables[c].name])
        grids = {c: g for c in ranked[:MOST_COLUMNS] if len(g := self._grid(c))}
        means = {column: self._means(column, grid) for column, grid in grids.items()}
        if not means:
            return []
        values = np.append(np.concatenate(list(means.values())), [0] * is_chance)
        y = Axis.around("", values, charts.percent if is_chance else charts.number)
        names = [say_place(self.rules, place) for place in self.shown] or [""]
        return [self._panel(c, grids[c], means[c], y, names) for c in grids]

    def recurrence(self, copies: Sequence[RuleSet]) -> list[int]:
        """Count, for each rule, the copies with a like one on the same columns."""
        counts = np.zeros(len(self.rules.rules), int)
        held, weights, columns = self._profile(self.rules)
        for copy in copies:
            other_held, other_weights, other_columns = self._profile(copy)
            # "x > 5, plus 1" and "x <= 5, minus 1" say the same.
            likeness = held.T @ other_held * np.sign(weights @ other_weights.T)
            is_same = [[ours == theirs for theirs in other_columns] for ours in columns]
            counts += ((likeness >= ALIKE) & is_same).any(axis=1)
        return counts.tolist()

    def _profile(self, rules: RuleSet) -> tuple[Floats, Floats, list[set[str]]]:
        """Give each rule's strengths as a unit vector, its weights and its columns."""
        held = rules.strengths(self.sample)
        held = held - held.mean(axis=0)
        held /= np.linalg.norm(held, axis=0).clip(1e-12)
        outputs = [
            {p: constant_of(o) for p, o in r.outputs.items()} for r in rules.rules
        ]
        weights = pd.DataFrame(outputs)
        if isinstance(ours := self.rules.decision, Choice) and ours.outputs > 1:
            assert isinstance(rules.decision, Choice)  # A copy may lack a rare class.
            weights = weights.rename(columns=dict(enumerate(rules.decision.labels)))
            weights = weights.reindex(columns=ours.labels).fillna(0)
            weights = weights.sub(weights.mean(axis=1), axis=0)
        tests = map(comparisons, rules.rules)
        columns = [
            {say_name(rules.variables[t.column]) for t in each} for each in tests
        ]
        return held, weights.fillna(0).to_numpy(float), columns

    def _known(self, column: int) -> Floats:
        cells = self.cells(column).astype(float)
        return cells[~np.isnan(cells)]

    def _grid(self, column: int) -> Floats:
        """Choose the values of a variable at which to try the rules."""
        known, variable = self._known(column), self.rules.variables[column]
        if variable.categories is not None:
            places, counts = np.unique(known, return_counts=True)
            commonest = places[np.argsort(-counts, kind="stable")[:MOST_BARS]]
            return commonest[
                np.argsort(np.where(commonest == UNSEEN, np.inf, commonest))
            ]
        if len(distinct := np.unique(known)) <= 31:
            return distinct
        low, high = np.quantile(known, [0.005, 0.995])
        return np.linspace(low, high, GRID) if low < high else distinct[[0, -1]]

    def _means(self, column: int, grid: Floats) -> Floats:
        """Give the mean prediction if every row had each value (Friedman, 2001)."""
        decision = self.rules.decision
        rows = min(len(self.sample), max(AVERAGED_SCORES // decision.outputs, 10))

        def cells(other: int) -> Floats:
            if other == column:
                return grid.repeat(rows)
            return np.tile(self.cells(other)[:rows], len(grid))

        scores = self.rules.combined(cells, rows * len(grid))
        if isinstance(decision, Choice):
            answers = decision.probabilities(scores)[:, self.shown]
        else:
            answers = decision.answers(scores)
        return answers.reshape(len(grid), rows, -1).mean(axis=1)

    def _panel(
        self, column: int, grid: Floats, means: Floats, y: Axis, names: list[str]
    ) -> dict[str, Any]:
        variable = self.rules.variables[column]
        title = say_name(variable)
        formula = variable.formula
        named = NAMES.get(formula.part) if isinstance(formula, OfDate) else None
        if variable.categories is not None or named or len(grid) <= 2:
            words = [_say(cell, variable, named) for cell in grid.tolist()]
            bars = list(zip(words, means.tolist(), strict=True))
            return {"title": title, "bars": bars, "axis": y, "names": names}
        x = Axis.around("", grid)._replace(least_step=float((grid % 1 == 0).all()))
        if is_date(variable):
            x = x._replace(say=partial(say_cell, variable=variable), steps=2)
        elif isinstance(formula, OfDate) or 1800 < x.low < x.high < 2200:
            x = x._replace(say="{:g}".format)  # A year has no comma.
        traces = [_shade(self._known(column), x, y)]
        names = names if len(names) > 1 else [""]
        traces += [Trace(n, grid, line) for n, line in zip(names, means.T, strict=True)]
        return {"title": title, "chart": SvgChart(title, x, y, traces, 320, 190)}


def _say(cell: float, variable: Variable, named: Sequence[str] | None) -> str:
    if named:
        return named[int(cell) - 1]
    is_other = variable.categories is not None and cell == UNSEEN
    return "any other" if is_other else say_cell(cell, variable)


def _shade(cells: Floats, x: Axis, y: Axis) -> Trace:
    """Show where the rows lie. Bins part between values, or round ones would comb."""
    values = np.unique([*cells[(x.low <= cells) & (cells <= x.high)], x.low, x.high])
    every = np.r_[x.low, values, x.high]
    middles = (every[1:] + every[:-1]) / 2
    edges = np.unique(middles[middles.searchsorted(np.linspace(x.low, x.high, 25))])
    widths = np.diff(edges)
    if len(edges) == len(values) + 1:  # A value at an end has only half its bin.
        widths[[0, -1]] *= 2
    return charts.shade(edges, np.histogram(cells, edges)[0] / widths, y, 0.2)
