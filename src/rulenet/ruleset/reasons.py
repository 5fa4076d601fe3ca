"""Why each row gets its answer, in words and with the row's own values."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
lazy import pandas as pd

from rulenet.ruleset import text
from rulenet.ruleset.base import Rule, RuleBase
from rulenet.ruleset.conditions import Cells, Floats, strength, truth
from rulenet.ruleset.decisions import Choice
from rulenet.ruleset.escaping import literal
from rulenet.ruleset.rows import Rows
from rulenet.ruleset.variables import Linear
from rulenet.ruleset.wording import say_cell, say_name

Columns = tuple[int, ...]
Values = Callable[[Iterable[int], int], str]  # Words some columns' values in a row.


def reasons(base: RuleBase, rows: Rows, top: int) -> list[list[str]]:
    found: list[list[str]] = []
    for block, cells, length in base.blocks(rows):
        given = dict(zip(base.inputs, (c[block] for c in rows.columns), strict=True))
        explain = _by_effect if base.combine == "sum" else _by_rule
        found += explain(base, cells, length, _values(base, cells, given), top)
    return found


def _by_effect(
    base: RuleBase, cells: Cells, rows: int, values: Values, top: int
) -> Iterator[list[str]]:
    """Rank the columns by how far they move the sum from that of a usual row.

    For a choice, those that favour the winner over the runner-up come first.
    """
    decision, scores = base.decision, base.combined(cells, rows)
    towards = np.ones_like(scores)  # What a point of each score is worth in each row.
    if is_choice := isinstance(decision, Choice):
        winner, each = decision.places(scores), np.arange(rows)
        if decision.probability == "logistic":
            rival, towards[:, 0] = (1 - winner) % len(decision.labels), 2 * winner - 1
        else:
            scores[each, winner] = -np.inf
            rival, towards[:] = scores.argmax(axis=1), 0
            towards[each, winner], towards[each, rival] = 1, -1
    effects: dict[Columns, Floats] = defaultdict(lambda: np.zeros(rows))
    for rule in base.rules:
        for columns, part in _effects(rule, cells, towards):
            effects[columns] += part
    groups, table = list(effects), np.array(list(effects.values())).reshape(-1, rows).T
    order = np.lexsort((-np.abs(table), is_choice & (table <= 0), table == 0))[:, :top]
    places = [text.say_place(base, place) for place in range(_places(base))]
    for row, best in enumerate(order.tolist()):
        words = []
        for group in best:
            if not (effect := float(table[row, group])):
                break
            size = literal(float(f"{abs(effect):.3g}"))
            if is_choice:
                label = places[winner[row] if effect > 0 else rival[row]]
                verdict = f"{size} towards {label}"
            else:
                verdict = (
                    f"{'raises' if effect > 0 else 'lowers'} {places[0]} by {size}"
                )
            words.append(f"{values(groups[group], row)}: {verdict}")
        yield words


def _places(base: RuleBase) -> int:
    return len(base.decision.labels) if isinstance(base.decision, Choice) else 1


def _effects(
    rule: Rule, cells: Cells, towards: Floats
) -> Iterator[tuple[Columns, Floats]]:
    """Credit a rule that holds more than usual to all its columns together.

    One that holds less is put down to the test that fails most.
    """
    rows, tests = len(towards), text.comparisons(rule)
    held, weight = strength(rule.tests, cells, rows), np.zeros(rows)
    for place, output in rule.outputs.items():
        weight += towards[:, place] * text.constant_of(output)
        for column, slope in output.terms if isinstance(output, Linear) else ():
            yield (column,), held * towards[:, place] * slope * cells(column)
    if not tests:
        return
    effect, is_held = (held - rule.usual) * weight, held > rule.usual
    yield tuple(sorted({test.column for test in tests})), effect * is_held
    weakest = np.argmin([truth(test, cells(test.column)) for test in tests], axis=0)
    for place, test in enumerate(tests):
        yield (test.column,), effect * (~is_held & (weakest == place))


def _by_rule(
    base: RuleBase, cells: Cells, rows: int, values: Values, top: int
) -> Iterator[list[str]]:
    """List the rules that hold and count most for the answer."""
    winner = np.zeros(rows, np.intp)
    if isinstance(base.decision, Choice):
        winner = base.decision.places(base.combined(cells, rows))
    found: list[list[str]] = [[] for _ in range(rows)]
    wanted = np.full(rows, 1 if base.combine == "first" else top)
    for _, place, output in sorted(_claims(base)):
        rule = base.rules[place]
        holds = strength(rule.tests, cells, rows) > 0
        speaks = holds & (wanted > 0) & (output is None or winner == output)
        wanted -= speaks
        words = f"rule {text.number(base, place)}: {text.say_in_a_line(base, rule)}"
        columns = dict.fromkeys(test.column for test in text.comparisons(rule))
        for row in np.flatnonzero(speaks).tolist():
            own = f" (here {values(columns, row)})" if columns else ""
            found[row].append(words + own)
    return iter(found)


def _claims(base: RuleBase) -> Iterator[tuple[float, int, int | None]]:
    """Give each rule's rank, its place, and the output that it speaks for if one."""
    for place, rule in enumerate(base.rules):
        if base.combine == "first":
            yield 0, place, None
        elif isinstance(base.decision, Choice):
            output = text.favoured(base.decision, rule)
            value = text.constant_of(rule.outputs.get(output, 0.0))
            yield -rule.vote * value, place, output
        else:
            yield -rule.vote, place, None


def _values(base: RuleBase, cells: Cells, given: dict[str, Any]) -> Values:
    @cache
    def worded(column: int) -> list[str]:
        variable = base.variables[column]
        is_input = variable.formula is None
        source = given[variable.name] if is_input else cells(column)
        positions, distinct = pd.factorize(source)  # A missing cell gets -1.
        name = say_name(variable)
        words = [
            f"{name} = {literal(value) if is_input else say_cell(value, variable)}"
            for value in distinct
        ]
        return np.array([*words, f"{name} is missing"], object)[positions].tolist()

    return lambda columns, row: " and ".join(worded(c)[row] for c in columns)
