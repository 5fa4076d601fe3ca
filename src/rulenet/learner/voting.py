"""A population and its system's way of voting, as a rule set."""

from typing import Literal, NamedTuple

import numpy as np

from rulenet.conditions.base import Representation
from rulenet.core.prediction_array import TIE
from rulenet.learner.rulebook import Rulebook
from rulenet.learner.state import State
from rulenet.ruleset.base import Output, Rule
from rulenet.ruleset.conditions import Floats, Opaque, plain
from rulenet.ruleset.decisions import Amounts, Choice, Decision
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.variables import Linear
from rulenet.schema.schema import Schema


class Votes(NamedTuple):
    """What each slot adds to the prediction array, in the learner's units.

    An action's value is the weighted "mean" or the "max" over the rules that match. It
    is "bipolar" where every rule takes part in the mean, negated unless it matches.
    """

    combine: Literal["mean", "max", "bipolar"]
    values: Floats  # [slot] for its own action, or [slot, action]. NaN is no bid.
    weights: Floats | None = None


def rule_set(conditions: Representation, state: State, votes: Votes) -> RuleSet:
    """Give the greedy policy, with the rules in the order of `rules()`."""
    schema, book = state.schema, Rulebook.of(state)
    is_linear = "slope" in state.statistics
    values = votes.values
    if is_linear:
        values = np.column_stack([state.arrays["intercept"], state.arrays["slope"]])
    values, weights = _merged(votes._replace(values=values * schema.unit), state, book)
    if votes.combine == "bipolar":  # The bias takes each value off; a match adds two.
        values /= len(values)
        bias = Rule((), dict(enumerate((-values.sum(axis=0)).tolist())))
        values *= 2
    rules = [bias] if votes.combine == "bipolar" else []
    advocacy = conditions.advocacy(book.genomes, state.examples)
    for cases, value, weight in zip(advocacy, values.tolist(), weights, strict=True):
        for tests, action in cases:
            outputs: dict[int, Output] = {action: value}
            if is_linear:
                terms = zip(schema.bit_columns, value[1:], strict=True)
                outputs = {action: Linear(value[0], tuple(t for t in terms if t[1]))}
            elif values.ndim == 2:
                outputs = dict(enumerate(value))
            if not np.isnan(value).any():
                rules.append(Rule(tests, outputs, weight))
    if not is_linear:
        schema = _shortest(schema, rules)
    return RuleSet(
        schema.variables,
        tuple(rules),
        _decision(schema),
        "sum" if votes.combine == "bipolar" else votes.combine,
        "payoff" if schema.is_function else "action",
        () if schema.memory else schema.parts,
    )


def _merged(votes: Votes, state: State, book: Rulebook) -> tuple[Floats, list[float]]:
    """Give each distinct rule the one value and weight that stand for all its slots."""
    slots, count = state.slots, len(book.genomes)
    rows, values = book.rows[slots], votes.values[slots]
    weights = np.ones(len(slots)) if votes.weights is None else votes.weights[slots]
    totals = np.bincount(rows, weights, count)
    if votes.combine == "max":
        merged = np.full((count, *values.shape[1:]), np.nan)
        np.fmax.at(merged, rows, values)
    else:
        merged = np.zeros((count, *values.shape[1:]))
        np.add.at(merged, rows, (values.T * (weights / totals[rows])).T)
    return merged, totals.tolist()


def _shortest(schema: Schema, rules: list[Rule]) -> Schema:
    """Leave out the past steps that are older than any that a rule tests."""
    tests = [test for rule in rules for test in plain(rule.tests)]
    ends = (np.inf if isinstance(test, Opaque) else test.column for test in tests)
    last = max(ends, default=0)
    shorter = map(schema.present.remembering, range(schema.memory))
    return next((each for each in shorter if last < len(each.inputs)), schema)


def _decision(schema: Schema) -> Decision:
    if schema.is_function:
        return Amounts()
    return Choice(schema.actions, words=schema.action_words, tie=TIE * schema.unit)
