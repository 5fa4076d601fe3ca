"""A RuleNet's rule set, with what was measured of it in training."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.ruleset.conditions import Floats
from rulenet.ruleset.decisions import Choice
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.saving import from_json, to_json
from rulenet.ruleset.text import constant_of, has_bias
from rulenet.storage.file import Contents

BLOCK_CELLS = 2**22  # Work on so many scores at a time.
ARRAYS = "coverage", "precision", "overlap", "importances"


@dataclass(frozen=True, eq=False)
class MeasuredRules:
    """Rule 0 is the bias, which always holds. Arrays have a row for each rule."""

    rule_set: RuleSet
    coverage: Floats  # The share of the rows on which a rule holds at all.
    precision: Floats  # The share of those in its class, or their mean target.
    overlap: Floats  # The mean product of each two rules' strengths.
    importances: Floats  # Of each input.

    @cached_property
    def weights(self) -> Floats:
        """One column, or one for each class if there are over two."""
        weights = np.zeros((len(self.coverage), self.rule_set.decision.outputs))
        for row, rule in zip(weights, self.rule_set.rules, strict=True):
            row[list(rule.outputs)] = list(map(constant_of, rule.outputs.values()))
        return weights

    def staged_scores(self, X: Any) -> Iterator[Floats]:
        """Score with the first 1, 2, ... rules, reweighted to stand in for all."""
        held, weights, overlap = self.rule_set.strengths(X), self.weights, self.overlap
        for end in range(2, len(weights) + 1):
            rest = overlap[:end, end:] @ weights[end:]
            first = weights[:end] + np.linalg.lstsq(overlap[:end, :end], rest)[0]
            yield held[:, :end] @ first

    def rules(self) -> pd.DataFrame:
        """List the bias, as rule 0, and then the rules, the most telling first."""
        decision = self.rule_set.decision
        weights, places = self.weights, favoured(self.weights)
        is_choice = isinstance(decision, Choice)
        outcomes = (
            decision.values
            if isinstance(decision, Choice)
            else np.array(["lower", "higher"])
        )
        table: dict[str, Any] = {
            "condition": self.rule_set.conditions(),
            "outcome": outcomes[places],
            "weight": weights.max(axis=1),
            "coverage": self.coverage,
            "precision" if is_choice else "mean": self.precision,
            "corrects": [bool(rule.remark) for rule in self.rule_set.rules],
        }
        if weights.shape[1] > 1:
            labels = outcomes.tolist()
            table["weights"] = [
                {labels[p]: row[p] for p in sorted(rule.outputs, key=lambda p: -row[p])}
                for rule, row in zip(self.rule_set.rules, weights.tolist(), strict=True)
            ]
        return pd.DataFrame(table).rename_axis("rule")

    def describe(self, top: int | None = None) -> str:
        """Give the text that `print` shows, or only its first `top` rules."""
        rules = self.rule_set
        facts = {"coverage": [f"{share:.1%}" for share in self.coverage]}
        if isinstance(rules.decision, Choice):
            facts["precision"] = [f"{share:.1%}" for share in self.precision]
        else:
            facts["mean"] = list(map(say_mean, self.precision))
        return rules.describe(top, facts)

    def to_contents(self) -> Contents:
        arrays = {name: np.ascontiguousarray(getattr(self, name)) for name in ARRAYS}
        return Contents({"rule_set": to_json(self.rule_set)}, arrays)

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        rules, arrays = from_json(contents.header["rule_set"]), contents.arrays
        if not has_bias(rules):
            raise ValueError("its rules are not a sum that begins with a bias")
        count, share = len(rules.rules), (0, 1)
        has_classes = isinstance(rules.decision, Choice)
        shapes = (count,), (count,), (count, count), (len(rules.inputs),)
        ranges = share, share if has_classes else (-1e300, 1e300), share, share
        for name, shape, (low, high) in zip(ARRAYS, shapes, ranges, strict=True):
            if arrays[name].shape != shape or arrays[name].dtype != np.float64:
                raise ValueError(f"{name} should be floats of shape {shape}")
            if not ((low <= arrays[name]) & (arrays[name] <= high)).all():
                raise ValueError(f"{name} should lie between {low} and {high}")
        return cls(rules, *(arrays[name] for name in ARRAYS))


def say_mean(mean: float) -> str:
    """Give four digits, and no exponent for a number as ordinary as a price."""
    return f"{float(f'{mean:.4g}'):.12g}"


def favoured(weights: Floats) -> NDArray[np.intp]:
    """Give the place of the class that each row of weights favours."""
    if weights.shape[1] == 1:
        return (weights[:, 0] > 0).astype(np.intp)
    return weights.argmax(axis=1)


def blocks(rows: int, width: int) -> Iterator[slice]:
    step = max(BLOCK_CELLS // width, 1)
    return (slice(start, start + step) for start in range(0, rows, step))
