"""Rules as plain data, and what they work out for rows of inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.ruleset.conditions import Cells, Floats, Tests, strength
from rulenet.ruleset.decisions import Choice, Decision, Mask
from rulenet.ruleset.rows import Rows, read_date, read_rows
from rulenet.ruleset.variables import Linear, OfDate, Variable
from rulenet.schema.parts import Part

Combination = Literal["sum", "mean", "max", "first"]
Output = float | Linear
BLOCK_ROWS = 2**14  # So many rows at a time stay in the processor's cache.


class Rule(NamedTuple):
    tests: Tests  # With none, the rule always holds.
    outputs: Mapping[int, Output]  # By the place of the score that each goes to.
    vote: float = 1.0  # The rule's weight in a mean.
    remark: str = ""  # Printed in place of the label that the rule favours.
    usual: float = 0.0  # Its mean strength in training, from which reasons count.


@dataclass(frozen=True, eq=False)
class RuleBase:
    """Variables, rules, and how the outputs of the rules that hold become scores.

    `combine` is one of:

    - "sum": each score adds up its outputs, each times its rule's strength.
    - "mean": each score is the mean of its outputs, weighted by the rules' votes.
    - "max": each score is the highest of its outputs.
    - "first": the first rule that holds, and has an output that the action mask
      allows, gives all the scores.
    """

    variables: tuple[Variable, ...]
    rules: tuple[Rule, ...]
    decision: Decision
    combine: Combination = "sum"
    target: str = "action"  # The name of what is predicted.
    parts: tuple[Part, ...] = ()  # How an environment nests its observations.

    @cached_property
    def inputs(self) -> list[str]:
        """The names of the inputs, in the order of a row."""
        return [each.name for each in self.variables if each.formula is None]

    def predict(self, X: Any, mask: Any = None) -> Any:
        """Give the model's answer for each row, or for a single observation.

        A table's columns are found by name, and an array's by position. `mask`
        has a flag for each action, or a row of them for each row.
        """
        rows = self.read(X)
        mask = self._mask(mask, rows.length)
        answers = self.decision.answers(self.scores_of(rows, mask), mask)
        if rows.is_batch:
            return answers
        return answers[0] if answers.ndim > 1 else answers.tolist()[0]

    def predict_proba(self, X: Any) -> Floats:
        """Give a classifier's probability of each class, for each row."""
        if not isinstance(self.decision, Choice):
            raise ValueError("only a classifier has probabilities")
        return self.decision.probabilities(self.scores(X))

    def scores(self, X: Any) -> Floats:
        """Give each row's scores. One that no rule gives is NaN, or in a sum 0."""
        return self.scores_of(self.read(X))

    def strengths(self, X: Any) -> Floats:
        """Say how far each rule (a column) holds on each row, from 0 to 1."""
        rows = self.read(X)
        held = np.empty((len(self.rules), rows.length))
        for block, cells, length in self.blocks(rows):
            for place, rule in enumerate(self.rules):
                held[place, block] = strength(rule.tests, cells, length)
        return held.T

    def read(self, X: Any) -> Rows:
        return read_rows(X, self.inputs, self.parts)

    def blocks(self, rows: Rows) -> Iterator[tuple[slice, Cells, int]]:
        """Give the variables' cells, for some rows at a time."""
        for start in range(0, rows.length, BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            columns = [column[block] for column in rows.columns]
            yield block, self.cells(columns), min(BLOCK_ROWS, rows.length - start)

    def cells(self, columns: Sequence[Any]) -> Cells:
        """Read each variable from the inputs' columns, when it is first wanted."""
        given = dict(zip(self.inputs, columns, strict=True))

        @cache
        def cells(column: int) -> Floats:
            variable = self.variables[column]
            if variable.formula is None:
                return variable.read(given[variable.name])
            if isinstance(variable.formula, OfDate):
                name, part = variable.name, variable.formula.part
                return variable.filled(read_date(name, given[name], part))
            return variable.filled(variable.formula.of(cells, len(columns[0])))

        for column, variable in enumerate(self.variables):
            is_number = variable.categories is None and not variable.is_date
            if is_number and variable.formula is None:
                cells(column)  # Bad numbers are refused, also where no rule looks.
        return cells

    def scores_of(self, rows: Rows, mask: Mask | None = None) -> Floats:
        scores = np.empty((rows.length, self.decision.outputs))
        for block, cells, length in self.blocks(rows):
            allowed = None if mask is None else mask[block]
            scores[block] = self.combined(cells, length, allowed)
        return scores

    def combined(self, cells: Cells, rows: int, mask: Mask | None = None) -> Floats:
        """Work out the scores rule by rule, in the order that every export follows."""
        is_added = self.combine in ("sum", "mean")
        scores = np.full((self.decision.outputs, rows), 0.0 if is_added else np.nan)
        votes, is_open = np.zeros_like(scores), np.ones(rows, np.bool_)
        for rule in self.rules:
            held = strength(rule.tests, cells, rows)
            if self.combine == "first":
                if mask is not None:
                    held *= mask[:, list(rule.outputs)].any(axis=1)
                held *= is_open
                is_open &= held == 0
            elif self.combine == "mean":
                held *= rule.vote
            for place, output in rule.outputs.items():
                value = self._value(output, cells, rows)
                if is_added:
                    scores[place] += held * value
                else:
                    np.fmax(scores[place], value, out=scores[place], where=held > 0)
                if self.combine == "mean":
                    votes[place] += held
        if self.combine == "mean":
            scores /= np.where(votes > 0, votes, np.nan)
        return scores.T

    def _value(self, output: Output, cells: Cells, rows: int) -> float | Floats:
        if not isinstance(output, Linear):
            return output
        if np.isnan(values := output.of(cells, rows)).any():
            blank = next(c for c, _ in output.terms if np.isnan(cells(c)).any())
            name = self.variables[blank].name
            raise ValueError(f"a formula needs {name!r}, which is missing in a row")
        return values

    def _mask(self, given: Any, rows: int) -> NDArray[np.bool_] | None:
        if given is None:
            return None
        mask, actions = np.asarray(given, np.bool_), self.decision.outputs
        is_choice = isinstance(self.decision, Choice)
        if not is_choice or mask.shape not in ((actions,), (rows, actions)):
            raise ValueError("an action mask has a flag for each discrete action")
        return np.broadcast_to(mask, (rows, actions))
