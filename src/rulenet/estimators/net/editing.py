"""Changing a RuleNet's rules by hand, and fitting their weights afresh."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from rulenet.checks import Within, checked
from rulenet.estimators.net.blanks import with_usual_shares
from rulenet.estimators.net.conditions import Floats
from rulenet.estimators.net.demands import least_rows
from rulenet.estimators.net.losses import loss_on
from rulenet.estimators.net.measured import MeasuredRules
from rulenet.estimators.net.measuring import cells_of, measured
from rulenet.estimators.net.output import Layer
from rulenet.estimators.net.polish import round_weights
from rulenet.estimators.net.prior import adapted
from rulenet.estimators.net.training_set import TrainingSet
from rulenet.estimators.net.translation import Comparisons, Variables, variables_of
from rulenet.ruleset.base import Rule
from rulenet.ruleset.conditions import Cells, strength, truth
from rulenet.ruleset.parsing import read_condition, read_rules
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.text import comparisons, constant_of
from rulenet.ruleset.wording import say

ROUNDS = 6  # Of estimating how large a weight usually is.
NUMBERED = re.compile(r"^ *(\d+)[ \t]+(?!<|rules? for ).*", re.MULTILINE)
Weight = Annotated[float, Within(-1e150, 1e150)]
RuleName = int | str  # A rule's printed number, or its condition.


class Edits(NamedTuple):
    rules: str | Sequence[str] | None
    drop: Sequence[RuleName]
    add: Sequence[str]
    fix: Mapping[RuleName, float] | Sequence[RuleName]


class Draft:
    """The rules that a user has written, each under the words of its condition."""

    def __init__(self, text: str, variables: Variables, data: TrainingSet) -> None:
        labels = [] if data.target.classes is None else data.target.classes.tolist()
        rules, self.variables = read_rules(text, variables, labels)
        self.rules = {say(r.tests, self.variables): r for r in rules if r.tests}
        self.numbered = {
            int(line[1]): say(
                read_rules(line[0], self.variables)[0][0].tests, self.variables
            )
            for line in NUMBERED.finditer(text)
        } or dict(enumerate(self.rules, 1))

    def add(self, condition: str) -> None:
        tests, self.variables = read_condition(
            checked("add", condition, str), self.variables
        )
        if tests:
            self.rules.setdefault(say(tests, self.variables), Rule(tests, {}))

    def find(self, name: RuleName) -> str:
        if isinstance(name, str):
            words = say(*read_condition(name, self.variables))
        else:
            words = self.numbered.get(name, "")
        if words not in self.rules:
            raise ValueError(f"there is no rule {name!r} to drop or fix")
        return words


def edited(
    old: RuleSet | None, edits: Edits, data: TrainingSet, directions: dict[int, int]
) -> MeasuredRules:
    if edits.rules is None and not old:
        raise ValueError("refit needs rules, or an estimator that has been fitted")
    text = str(old) if edits.rules is None else "\n".join(_listed(edits.rules))
    draft = Draft(text, old.variables if old else variables_of(data.inputs), data)
    for words in {draft.find(name) for name in _listed(edits.drop)}:
        del draft.rules[words]
    for condition in _listed(edits.add):
        draft.add(condition)
    fixed, sample = _fixed(draft, edits.fix, data), data.sample
    cells = cells_of(draft.variables, data, sample.places)
    conditions = [tuple(comparisons(rule)) for rule in draft.rules.values()]
    rows = cells, sample.counts, least_rows(sample)
    conditions = with_usual_shares(conditions, *rows)
    held = np.array(
        [strength(each, cells, len(sample.counts)) for each in [(), *conditions]]
    )
    signs = np.zeros(len(held))
    for place, words in enumerate(draft.rules, 1):
        if place not in fixed and not np.ptp(held[place]):
            where = "every" if held[place, 0] else "no"
            raise ValueError(
                f"the rule {words!r} holds on {where} row, so it has no weight"
            )
        signs[place] = _sign(
            conditions[place - 1], draft.variables, cells, data, directions
        )
        if (
            np.isnan(signs[place])
            or signs[place] * _step(fixed.get(place), data)[0] < 0
        ):
            raise ValueError(f"the rule {words!r} goes against monotone")
    weights = _weights(held, [0, *map(len, conditions)], fixed, signs, data)
    if data.classes > 1:
        conditions = with_usual_shares(conditions, *rows, weights)
    return measured(data, conditions, draft.variables, weights)


def _listed(given: RuleName | Iterable[Any]) -> list[Any]:
    return [given] if isinstance(given, int | str) else list(given)


def _fixed(
    draft: Draft, fix: Mapping[RuleName, float] | Sequence[RuleName], data: TrainingSet
) -> dict[int, Floats]:
    """Give the weights of the fixed rules, by their places after the bias."""
    fixed, outputs = {}, data.classes if data.classes > 2 else 1
    for name in _listed(fix):
        words, weights = draft.find(name), np.zeros(outputs)
        if isinstance(fix, Mapping) and outputs == 1:
            weights[0] = checked("a fixed weight", fix[name], Weight)
        elif isinstance(fix, Mapping) or not (written := draft.rules[words].outputs):
            raise ValueError(
                f"to fix the rule {words!r}, write its weights in the text"
            )
        else:
            weights[list(written)] = list(map(constant_of, written.values()))
        fixed[list(draft.rules).index(words) + 1] = weights
    return fixed


def _step(weights: Floats | None, data: TrainingSet) -> Floats:
    """Turn a rule's printed weights into those of the layer."""
    if weights is None:
        return np.zeros(1)
    if data.target.ranks is not None:
        return np.polyfit(data.target.ranks, weights, 1)[:1]
    return weights / data.units[1]


def _sign(
    condition: Comparisons,
    variables: Variables,
    cells: Cells,
    data: TrainingSet,
    directions: dict[int, int],
) -> float:
    """Give the sign that monotone columns demand of a weight: 0 if any, NaN if none."""
    signs: set[float] = set()
    for place, direction in directions.items():
        values = data.sample.cells[place]
        order = np.argsort(values)[: (~np.isnan(values)).sum()]
        for test in condition:
            if variables[test.column].name == data.columns[place].name:
                steps = np.diff(truth(test, cells(test.column))[order])
                signs |= set(direction * np.sign(steps[steps != 0]))
    return np.nan if len(signs) > 1 else sum(signs)


def _weights(
    held: Floats,
    lengths: list[int],
    fixed: dict[int, Floats],
    signs: Floats,
    data: TrainingSet,
) -> Floats:
    """Fit the free weights. One that would have the wrong sign stays at 0."""
    loss = loss_on(data.sample, data.target.ranks)
    if fixed:
        steps = np.array([_step(each, data) for each in fixed.values()])
        loss.offset = (steps.T @ held[list(fixed)]).astype(np.float32)
    free = [place for place in range(len(held)) if place not in fixed]
    while True:
        layer, ridge = Layer.of(loss, held[free[1:]], 1).refit(20), 1.0
        for _ in range(ROUNDS):
            layer, ridge = adapted(layer, [lengths[place] for place in free[1:]], ridge)
        agreement = layer.refit(20, 0.01).weights[:, 0] * signs[free]
        if agreement.min() >= 0:
            break
        del free[agreement.argmin()]
    found = round_weights(layer, data)
    weights = np.zeros((len(held), found.shape[1]))
    weights[free] = found
    for place, each in fixed.items():
        weights[place] = each
    return weights
