"""Measuring finished rules on the training rows, and putting the most telling first."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from rulenet.estimators.net.measured import (
    BLOCK_CELLS,
    MeasuredRules,
    favoured,
)
from rulenet.estimators.net.training_set import TrainingSet
from rulenet.estimators.net.translation import Comparisons, Variables, forgetting
from rulenet.ruleset.base import Rule
from rulenet.ruleset.conditions import Cells, Floats, strength
from rulenet.ruleset.decisions import Amounts, Choice, Decision
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.variables import OfDate
from rulenet.schema.frames import date_part

CORRECTS = "corrects others"
HURRIED_ROWS = 20_000
SHUFFLED_ROWS, SHUFFLED_SCORES, MOST_SHUFFLES = 4000, 2**18, 16


def measured(
    data: TrainingSet,
    conditions: list[Comparisons],
    variables: Variables,
    weights: Floats,
    is_hurried: bool = False,
) -> MeasuredRules:
    """Make the model of conditions and their weights, which begin with the bias."""
    conditions, variables = forgetting([(), *conditions], variables)
    decision = _decision(data)
    rules = _weighted(conditions, weights)
    rule_set = RuleSet(variables, rules, decision, target=data.target.name)
    step = len(data.rows) // HURRIED_ROWS + 1 if is_hurried else 1
    coverage, precision, overlap, corrects = _statistics(rule_set, weights, data, step)
    importances = _importances(rule_set, conditions, weights, data)
    order = _telling_order(overlap, weights)
    rules = tuple(
        rule._replace(remark=CORRECTS if is_correction else "", usual=usual)
        for rule, is_correction, usual in zip(
            rules, corrects, overlap[0].tolist(), strict=True
        )
    )
    return MeasuredRules(
        replace(rule_set, rules=tuple(rules[place] for place in order)),
        coverage[order],
        precision[order],
        overlap[np.ix_(order, order)],
        importances,
    )


def _decision(data: TrainingSet) -> Decision:
    """A target that was never on one side of 0 is never predicted there."""
    values, classes = data.target.values, data.target.classes
    if classes is not None:
        return Choice(
            tuple(classes.tolist()), "softmax" if len(classes) > 2 else "logistic"
        )
    low = 0.0 if values.min() >= 0 else -np.inf
    return Amounts((low,), (0.0 if low < 0 and values.max() <= 0 else np.inf,))


def _weighted(conditions: Sequence[Comparisons], weights: Floats) -> tuple[Rule, ...]:
    """Make rules that list their weights other than 0. The bias lists all."""
    return tuple(
        Rule(
            tests,
            {
                place: w
                for place, w in enumerate(row)
                if w or not tests or len(row) == 1
            },
        )
        for tests, row in zip(conditions, weights.tolist(), strict=True)
    )


def cells_of(
    variables: Variables, data: TrainingSet, rows: np.ndarray | slice
) -> Cells:
    """Read a variable on some of the training rows, when it is first wanted."""

    @cache
    def cells(column: int) -> Floats:
        variable = variables[column]
        values = data.rows[variable.name].iloc[rows]
        if isinstance(variable.formula, OfDate):
            return date_part(variable.name, values, variable.formula.part)
        return variable.read(values.array)

    return cells


def _statistics(
    rule_set: RuleSet, weights: Floats, data: TrainingSet, step: int
) -> tuple[Floats, Floats, Floats, list[bool]]:
    """Give each rule's coverage, precision, overlaps, and whether it corrects others.

    It does if its weight points one way and the target, where it holds, the other.
    """
    count, total = len(weights), data.weights[::step].sum()
    overlap, sums = np.zeros((count, count)), np.zeros((4, count))
    size = BLOCK_CELLS // count * step
    for start in range(0, len(data.rows), size):
        part = slice(start, start + size, step)
        shares, hits = data.weights[part] / total, data.target.values[None, part]
        cells = cells_of(rule_set.variables, data, part)
        held = np.array([strength(r.tests, cells, len(shares)) for r in rule_set.rules])
        if data.classes:
            hits = hits == favoured(weights)[:, None]
        overlap += held * shares @ held.T
        is_held = held > 0
        sums += [
            is_held @ shares,
            is_held * hits @ shares,
            held * hits @ shares,
            hits @ shares + np.zeros(count),
        ]
    coverage, covered_hits, held_hits, usual = sums
    precision = covered_hits / coverage.clip(1e-300)
    excess = held_hits - overlap[0] * usual
    if data.classes:  # Sums in another order differ in their last digits.
        precision = precision.round(12).clip(0, 1)
    else:
        excess *= np.sign(weights[:, 0])
    corrects = [False, *(excess[1:] < 0).tolist()]
    return coverage.round(12), precision, (overlap / overlap[0, 0]).clip(0, 1), corrects


def _importances(
    rule_set: RuleSet,
    conditions: Sequence[Comparisons],
    weights: Floats,
    data: TrainingSet,
) -> Floats:
    """Shuffle each input, and share out the squared changes of the predictions.

    That is what permutation importance expects to find, without the targets' noise.
    """
    sample, decision = data.sample, rule_set.decision
    rows = min(SHUFFLED_ROWS, SHUFFLED_SCORES // weights.shape[1])
    places, counts = sample.places[:rows], sample.counts[:rows]
    copies = min(rows // len(places), MOST_SHUFFLES)
    own = np.tile(np.arange(len(places)), copies)
    generator = np.random.default_rng(0)
    other = generator.choice(len(places), len(own), p=counts / counts.sum())
    cells = cells_of(rule_set.variables, data, places)
    held = np.array([strength(each, cells, len(places)) for each in conditions])[:, own]
    scores = held.T @ weights

    def answers(scores: Floats) -> Floats:
        if isinstance(decision, Choice):
            return decision.probabilities(scores)
        return decision.answers(scores)[:, None] / data.units[1]

    names = [variable.name for variable in rule_set.variables]
    before, changes = answers(scores), dict.fromkeys(rule_set.inputs, 0.0)
    tested = [{names[test.column] for test in each} for each in conditions]
    for name in set().union(*tested):

        def shuffled(column: int, name: str = name) -> Floats:
            return cells(column)[other if names[column] == name else own]

        moved = [place for place, each in enumerate(tested) if name in each]
        after = np.array([strength(conditions[p], shuffled, len(own)) for p in moved])
        change = answers(scores + (after - held[moved]).T @ weights[moved]) - before
        changes[name] = float((change**2).sum(axis=1) @ counts[own])
    shares = np.array(list(changes.values()))
    return shares / (shares.sum() or 1)


def _telling_order(overlap: Floats, weights: Floats) -> list[int]:
    """Order rules so that the first few can best stand in for all. The bias leads."""
    if weights.shape[1] > 1:
        weights = weights - weights.mean(axis=1, keepdims=True)
    weights = weights / (np.abs(weights[1:]).max(initial=0) or 1)
    weights[0] = 0
    left, order = overlap.copy(), [0]
    while len(order) < len(left):
        last = left[order[-1]]
        left = left - np.outer(last, last) / max(last[order[-1]], 1e-12)
        gains = ((left @ weights) ** 2).sum(axis=1) / left.diagonal().clip(1e-12)
        gains[order] = -1
        order.append(int(gains.argmax()))
    return order
