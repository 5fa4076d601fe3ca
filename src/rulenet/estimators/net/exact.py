"""Looking for a short, exact answer: sharp rules that each cover just one class."""

import math

import numpy as np

from rulenet.estimators.columns import between
from rulenet.estimators.net.conditions import Candidate, Conjunction, Flags, Threshold
from rulenet.estimators.net.finder import aim_at
from rulenet.estimators.net.screening import FEW_VALUES
from rulenet.estimators.net.search import RuleSearch

# An answer is believed only if it is much shorter than the table, in nats a row.
SHORT, VERY_SHORT = 0.25, 0.05
FEWEST_OWN_ROWS = 3  # Of each rule, in an answer that is not very short.
TRUTH_TABLE_ROWS = 16
OFFSPRING = 3000
RETRIES = 2
IMPURITY = 0.01  # One row of another class divides the fitness by about 100.


def exact_rules(search: RuleSearch, max_rules: int) -> list[Candidate] | None:
    """Cover all classes but one, which is left to the bias, or give up."""
    sample = search.sample
    classes = np.unique(sample.targets)
    if not sample.classes or not 1 < len(classes) <= max_rules + 1:
        return None
    covers: list[list[Candidate] | None] = []
    for label in classes:
        covers.append(_cover(search, sample.targets == label, max_rules))
        if covers.count(None) > 1:
            return None
    spared = covers.index(max(covers, key=_length))
    rules = [
        rule
        for place, (label, cover) in enumerate(zip(classes, covers, strict=True))
        if cover and place != spared
        for rule in _shortest(search, sample.targets == label, cover)
    ]
    nats = _nats(search, rules) / _evidence(search)
    if len(rules) > max_rules or nats > SHORT:
        return None
    if nats > VERY_SHORT:
        flags = np.array([_holds(search, rule.condition) for rule in rules])
        own = (flags & (flags.sum(axis=0) == 1)) @ sample.counts
        bounds = [
            t for rule in rules for t in rule.condition if isinstance(t, Threshold)
        ]
        if own.min() < FEWEST_OWN_ROWS or any(
            len(np.unique(sample.cells[bound.column])) > FEW_VALUES for bound in bounds
        ):
            return None
    return rules


def _shortest(
    search: RuleSearch, wanted: Flags, cover: list[Candidate]
) -> list[Candidate]:
    """Cover the rows again, since a greedy cover depends on luck."""
    for _ in range(RETRIES if len(cover) > 1 else 0):
        other = _cover(search, wanted, len(cover) + 2)
        cover = min(cover, other or cover, key=_length)
    return cover


def _cover(search: RuleSearch, wanted: Flags, most: int) -> list[Candidate] | None:
    """Add the pure rule that takes most of the rows left, while an end is in sight."""
    budget = SHORT * _evidence(search)
    rules: list[Candidate] = []
    left = wanted
    while left.any():
        aim = aim_at(left, ~wanted, IMPURITY, has_bias=False)
        found = search.finder.evolved(aim, 0.1, OFFSPRING)
        rule = search.rule(frozenset(found[0]), 0)
        if (_holds(search, rule.condition) & ~wanted).any():
            return None
        for _ in range(2):
            rule = rule._replace(condition=_widened(search, rule.condition, wanted))
        holds = _holds(search, rule.condition)
        taken = max(float((left & holds).sum()), 0.01)
        needed = left.sum() / taken  # If all do as well.
        nats = _nats(search, rules) + needed * _nats(search, [rule])
        if len(rules) + needed > most + 2 or nats > 1.5 * budget:
            return None
        rules, left = [*rules, rule], left & ~holds
    flags = [_holds(search, rule.condition) for rule in rules]
    depth = np.sum(flags, axis=0)
    for place in reversed(range(len(rules))):
        if (depth[flags[place]] > 1).all():
            depth -= flags[place]
            del rules[place]
    return rules


def _widened(search: RuleSearch, condition: Conjunction, wanted: Flags) -> Conjunction:
    """Drop each test that a pure rule can spare, and move each bound to its edge."""
    for test in condition:
        others = tuple(each for each in condition if each is not test)
        inside = _holds(search, others)
        if others and not (inside & ~wanted).any():
            condition = others
        elif isinstance(test, Threshold):
            sign = 1 if test.is_above else -1
            cells = sign * search.sample.cells[test.column]
            edge = np.fmax.reduce(cells[inside & ~wanted], initial=-np.inf)
            beyond = cells[inside & (cells > edge)]
            if len(beyond) and np.isfinite(edge):
                gap = sorted([sign * float(edge), sign * float(beyond.min())])
                condition = (*others, test._replace(threshold=between(*gap)))
    return condition


def _holds(search: RuleSearch, condition: Conjunction) -> Flags:
    return search.held(condition) > 0


def _evidence(search: RuleSearch) -> float:
    """Count the rows. A small truth table is all the evidence that there can be."""
    sample = search.sample
    if len(sample.counts) <= TRUTH_TABLE_ROWS:
        sizes = [len(np.unique(cells)) for cells in sample.cells]
        if max(sizes) <= FEW_VALUES and math.prod(sizes) == len(sample.counts):
            return math.inf
    return float(sample.counts.sum())


def _nats(search: RuleSearch, rules: list[Candidate]) -> float:
    usual = search.library.column_nats * 1.3  # A column, and one of a few values.
    return sum(max(len(rule.condition) * usual, rule.nats) for rule in rules)


def _length(rules: list[Candidate] | None) -> tuple[float, int]:
    if rules is None:
        return np.inf, 0
    return len(rules), sum(len(rule.condition) for rule in rules)
