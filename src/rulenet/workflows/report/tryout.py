"""The form in which a reader tries out a row, and the rules as a script takes them."""

from math import isinf
from typing import Any

import numpy as np
import pandas as pd

from rulenet.ruleset.conditions import Comparison
from rulenet.ruleset.decisions import Choice
from rulenet.ruleset.escaping import literal
from rulenet.ruleset.text import comparisons, constant_of, say_place
from rulenet.ruleset.variables import UNSEEN, OfDate
from rulenet.ruleset.wording import say_cell
from rulenet.workflows.report.effects import Effects


def tryout(effects: Effects, event: int) -> dict[str, Any]:
    """Describe a field for each input that a rule tests, and the rules."""
    rules, decision = effects.rules, effects.rules.decision
    sources: dict[int, dict[str, Any]] = {}
    for column in effects.tested:
        sources[column] = {"column": column}
        if isinstance(formula := rules.variables[column].formula, OfDate):
            sources[column] = formula._asdict()
    inputs = sorted({source["column"] for source in sources.values()})
    data = {
        "sources": sources,
        "usual": {column: rules.variables[column].usual for column in sources},
        "rules": [
            {
                "words": words,
                "tests": list(map(_plain, comparisons(rule))),
                "outputs": {p: constant_of(each) for p, each in rule.outputs.items()},
            }
            for rule, words in zip(rules.rules, rules.conditions(), strict=True)
        ],
        "outputs": decision.outputs,
    }
    if isinstance(decision, Choice):
        labels = [say_place(rules, place) for place in range(len(decision.labels))]
        data |= {"labels": labels, "limit": decision.log_odds, "event": event}
    else:
        data |= {"low": _number(decision.low[0]), "high": _number(decision.high[0])}
    return {"fields": [_field(effects, column) for column in inputs], "data": data}


def _field(effects: Effects, column: int) -> dict[str, Any]:
    """Start from a usual value, which tells nothing of any one row."""
    variable = effects.rules.variables[column]
    field: dict[str, Any] = {"column": column, "name": variable.name, "value": ""}
    cells = effects.sample[variable.name].dropna()
    if variable.categories is not None:
        places = range(len(variable.categories))
        options = {place: say_cell(place, variable) for place in places}
        field["options"] = options | {UNSEEN: "any other"}
        modes = pd.Series(effects.cells(column)).mode()
        return field | {"value": int(modes[0]) if len(modes) else UNSEEN}
    if variable.is_date:
        has_hours = (cells != cells.dt.normalize()).any()
        middle = cells.median().isoformat() if len(cells) else ""
        kind = "datetime-local" if has_hours else "date"
        return field | {"type": kind, "value": middle[: 16 if has_hours else 10]}
    if not len(cells):
        return field | {"type": "text"}
    middle = np.sort(cells.to_numpy())[len(cells) // 2]
    is_whole, rounded = cells.dtype.kind in "iu", float(f"{middle:.6g}")
    return field | {"type": "text", "value": literal(middle if is_whole else rounded)}


def _plain(test: Comparison) -> dict[str, Any]:
    fields = {name: _number(value) for name, value in test._asdict().items()}
    return {"kind": type(test).__name__, **fields}


def _number(value: Any) -> Any:
    """Give as text what JSON lacks: infinity, and whole numbers of many digits."""
    if isinstance(value, tuple):
        return list(map(_number, value))
    if isinstance(value, int) and abs(value) > 2**53:
        return str(value)
    return str(value).replace("inf", "Infinity") if isinf(value) else value
