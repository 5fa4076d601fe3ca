"""A rule set in a model file's header. All that is read is checked."""

import math
from dataclasses import asdict
from typing import Annotated, Any, Literal, get_args

from rulenet.checks import Within, checked
from rulenet.ruleset.base import Combination, Output, Rule, RuleBase
from rulenet.ruleset.conditions import Among, Bound, Interval, Slope, Test
from rulenet.ruleset.decisions import Amounts, Choice, Decision
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.variables import UNSEEN, Formula, Linear, OfDate, Summary, Variable
from rulenet.schema.parts import DatePart, Part

Share = Annotated[float, Within(0, 1)]
LARGEST_OUTPUT = 1e300  # So that sums stay finite.


def to_json(base: RuleBase) -> dict[str, Any]:
    """Write rules whose tests are bounds, slopes, intervals and sets."""
    return {
        "variables": [
            vars(each) | {"formula": each.formula and _tagged(each.formula)}
            for each in base.variables
        ],
        "rules": [
            rule._asdict()
            | {
                "tests": list(map(_tagged, rule.tests)),
                "outputs": [
                    [place, _tagged(output) if isinstance(output, Linear) else output]
                    for place, output in rule.outputs.items()
                ],
            }
            for rule in base.rules
        ],
        "decision": {"kind": type(base.decision).__name__, **asdict(base.decision)},
        "combine": base.combine,
        "target": base.target,
        "parts": base.parts,
    }


def from_json(saved: dict[str, Any]) -> RuleSet:
    variables: list[Variable] = []
    for fields in saved["variables"]:
        variables.append(_variable(fields, variables))
    if not distinct("inputs", [v.name for v in variables if v.formula is None]):
        raise ValueError("it has no inputs")
    decision = _decision(saved["decision"])
    rules = tuple(
        Rule(
            tuple(_test(each, variables) for each in fields["tests"]),
            {
                _place("an output", place, decision.outputs): _output(output, variables)
                for place, output in fields["outputs"]
            },
            checked("a vote", fields["vote"], Annotated[float, Within(0, 1e100)]),
            checked("a remark", fields["remark"], str),
            checked("a usual strength", fields["usual"], Share),
        )
        for fields in _list("rules", saved["rules"])
    )
    return RuleSet(
        tuple(variables),
        rules,
        decision,
        checked("combine", saved["combine"], Combination),
        checked("target", saved["target"], str),
        tuple(Part(*map(tuple, part)) for part in saved["parts"]),
    )


def distinct(name: str, values: Any) -> tuple[Any, ...]:
    """Check a list of names or labels."""
    for value in _list(name, values):
        checked(f"each of {name}", value, str | int | float)
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError(f"{name} hold {value}")
    if len(set(values)) < len(values):
        raise ValueError(f"{name} repeat")
    return tuple(values)


def _tagged(data: Any) -> dict[str, Any]:
    return {"is": type(data).__name__, **data._asdict()}


def _variable(fields: dict[str, Any], earlier: list[Variable]) -> Variable:
    labels, usual, unseen = fields["categories"], fields["usual"], fields["unseen"]
    labels = None if labels is None else distinct("categories", labels)
    variable = Variable(
        checked("a variable's name", fields["name"], str),
        labels,
        usual,
        unseen,
        checked("is_date", fields["is_date"], bool),
        checked("is_long", fields["is_long"], bool),
        fields["formula"] and _formula(fields["formula"], earlier),
        _words(fields["words"], len(labels or ())),
    )
    for cell in usual, unseen:
        if cell not in (None, UNSEEN):
            _cell("what a blank or a new value counts as", cell, variable)
    if isinstance(variable.formula, OfDate):
        date = earlier[variable.formula.column]
        if not date.is_date or date.name != variable.name:
            raise ValueError(f"{variable.name!r} is not a date")
    return variable


def _formula(fields: dict[str, Any], variables: list[Variable]) -> Formula:
    kind = checked("a formula", fields["is"], Literal["Linear", "Summary", "OfDate"])
    if kind == "Linear":
        return _linear(fields, variables)
    if kind == "OfDate":
        column = _place("a date's column", fields["column"], len(variables))
        return OfDate(column, checked("a date's part", fields["part"], DatePart))
    if not (columns := tuple(_column(c, variables) for c in fields["columns"])):
        raise ValueError("a summary has no columns")
    kinds = Summary.__annotations__["kind"]
    return Summary(checked("a summary", fields["kind"], kinds), columns)


def _linear(fields: dict[str, Any], variables: list[Variable]) -> Linear:
    terms = ((_column(c, variables), _weight(slope)) for c, slope in fields["terms"])
    return Linear(_weight(fields["constant"]), tuple(terms))


def _output(saved: Any, variables: list[Variable]) -> Output:
    return _linear(saved, variables) if isinstance(saved, dict) else _weight(saved)


def _test(fields: dict[str, Any], variables: list[Variable]) -> Test:
    kinds: Any = Literal["Bound", "Slope", "Interval", "Among"]
    kind = checked("a test", fields["is"], kinds)
    column = _column(fields["column"], variables)
    variable = variables[column]
    if_missing = checked("if_missing", fields["if_missing"], Share)
    if kind == "Among":
        values = tuple(_cell("a test's value", v, variable) for v in fields["values"])
        is_negated = checked("is_negated", fields["is_negated"], bool)
        return Among(column, values, is_negated, if_missing)
    if kind == "Interval":
        low, high = (
            end if end in (-math.inf, math.inf) else _cell("a bound", end, variable)
            for end in (fields["low"], fields["high"])
        )
        has_low = checked("includes_low", fields["includes_low"], bool)
        has_high = checked("includes_high", fields["includes_high"], bool)
        return Interval(column, low, high, has_low, if_missing, has_high)
    if kind == "Slope":
        start, end = (_cell("a slope", fields[n], variable) for n in ("start", "end"))
        if not 0 < abs(end - start) < math.inf:
            raise ValueError("a slope's two ends should differ, by a finite number")
        return Slope(column, start, end, if_missing)
    threshold = _cell("a threshold", fields["threshold"], variable)
    if (margin := _finite("a margin", fields["margin"])) and not margin > 1e-308:
        raise ValueError(f"a margin cannot be {margin}")
    is_above = checked("is_above", fields["is_above"], bool)
    return Bound(column, is_above, threshold, margin, if_missing)


def _decision(fields: dict[str, Any]) -> Decision:
    if checked("a decision", fields["kind"], Literal["Choice", "Amounts"]) == "Amounts":
        low, high = (tuple(map(float, fields[end])) for end in ("low", "high"))
        shape = tuple(_place("a shape", n, len(low) + 1) for n in fields["shape"])
        is_ordered = all(a <= b for a, b in zip(low, high, strict=True))
        if not (is_ordered and math.prod(shape) == len(low) > 0):
            raise ValueError("the bounds of its answers do not fit together")
        return Amounts(low, high, shape, _words(fields["words"], len(low)))
    labels = distinct("classes", fields["labels"])
    kinds = get_args(Choice.__annotations__["probability"])[0] | None
    choice = Choice(
        labels,
        checked("probability", fields["probability"], kinds),
        checked("cut_off", fields["cut_off"], Share),
        tuple(checked("a prior", share, Share) for share in fields["prior"]),
        _words(fields["words"], len(labels)),
        _finite("tie", fields["tie"]),
    )
    if not labels or (choice.probability == "logistic" and len(labels) > 2):
        raise ValueError(f"it has {len(labels)} classes")
    if not 0 < choice.cut_off < 1:
        raise ValueError("cut_off should lie between 0 and 1")
    if choice.probability == "shares" and len(choice.prior) != len(labels):
        raise ValueError("it should have a prior for each class")
    return choice


def _column(saved: Any, variables: list[Variable]) -> int:
    column = _place("a column", saved, len(variables))
    if variables[column].is_date:
        raise ValueError("a date is used whole, and not by its parts")
    return column


def _cell(name: str, saved: Any, variable: Variable) -> float:
    cell = _finite(name, saved)
    if variable.categories is not None and not 0 <= cell < len(variable.categories):
        raise ValueError(f"{name} is not a category of {variable.name!r}")
    return cell


def _words(saved: Any, count: int) -> tuple[str, ...]:
    if 0 < len(_list("words", saved)) < count:
        raise ValueError("it has too few words")
    return tuple(checked("a word", word, str) for word in saved)


def _list(name: str, saved: Any) -> Any:
    return checked(name, saved, list | tuple)


def _place(name: str, saved: Any, count: int) -> int:
    places: Any = Annotated[int, Within(0, count - 1)]
    return checked(name, saved, places)


def _weight(saved: Any) -> float:
    kind = Annotated[float, Within(-LARGEST_OUTPUT, LARGEST_OUTPUT)]
    return checked("a weight", saved, kind)


def _finite(name: str, saved: Any) -> Any:
    """Check a number, and leave a whole one exact."""
    is_number = isinstance(saved, int | float) and not isinstance(saved, bool)
    if not (is_number and math.isfinite(saved)):
        raise ValueError(f"{name} should be a finite number, not {saved!r}")
    return saved
