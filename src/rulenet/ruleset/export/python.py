"""A rule set as a Python module that needs only the standard library."""

import inspect
from collections.abc import Callable, Sequence
from textwrap import wrap
from typing import Any

import numpy as np

from rulenet.ruleset import spelling, text
from rulenet.ruleset.base import RuleBase
from rulenet.ruleset.conditions import Opaque
from rulenet.ruleset.decisions import Amounts
from rulenet.ruleset.export import runtime
from rulenet.ruleset.export.language import Cases, Language
from rulenet.ruleset.export.walk import Walk
from rulenet.ruleset.spelling import Value
from rulenet.ruleset.variables import Variable
from rulenet.storage.outputs import MARK

HEAD = f'''"""{MARK}. `predict(row)` takes a dict with a value for each of INPUTS."""

from datetime import datetime, timedelta
from math import exp, nan
from typing import Any
'''
FOR_CLASSES = '''
def predict(row):
    return decide(row)[0]


def predict_proba(row):
    """Give a dict of each class's probability."""
    return dict(zip(LABELS, decide(row)[1]))
'''
PARTS = {"weekday": "isoweekday()"}


class Python(Language):
    title, missing = "Python", "nan"
    most_terms = most_compared = 100

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self.helpers: dict[str, None] = {}  # A set that keeps its order.

    def call(self, function: Callable[..., Any], *arguments: str) -> str:
        self.helpers[inspect.getsource(function)] = None
        return f"{function.__name__}({', '.join(arguments)})"

    def let(self, label: str, code: str, note: str = "") -> str:
        name = self.identifier(label)
        self.lines += [f"# {note}"] * bool(note) + [f"{name} = {code}"]
        return name

    def read(self, variable: Variable) -> str:
        cell = f"row[{variable.name!r}]"
        self.call(runtime.is_blank)
        if variable.is_date:
            return self.call(runtime.as_date, cell)
        if variable.categories is None:
            number = self.call(runtime.as_number, cell)
            return self.call(runtime.as_whole, cell) if variable.is_long else number
        self.helpers[inspect.getsource(spelling).split('"""', 2)[2]] = None
        unseen = "nan" if variable.unseen is None else self.number(variable.unseen)
        labels = repr(list(variable.categories))
        return self.call(runtime.as_place, repr(variable.name), cell, labels, unseen)

    def date_part(self, date: str, part: str) -> str:
        if part == "time":
            return self.call(runtime.days, date)
        return f"{date}.{PARTS.get(part, part)}"

    def case(self, cases: Cases, otherwise: str) -> str:
        gap = " " if len(cases) < 2 else "\n        "
        chain = "".join(f"{value} if {when} else{gap}" for when, value in cases)
        return f"({gap.strip(' ')}{' ' * 8 * (len(cases) > 1)}{chain}{otherwise})"

    def all_of(self, conditions: Sequence[str]) -> str:
        return " and ".join(conditions)

    def any_of(self, conditions: Sequence[str]) -> str:
        return f"({' or '.join(conditions)})"

    def is_missing(self, name: str) -> str:
        return self.call(runtime.is_nan, name)

    def among(self, name: str, values: Sequence[str], is_negated: bool) -> str:
        listed = f"[{', '.join(values)}]"
        if is_negated:
            return f"not {self.is_missing(name)} and {name} not in {listed}"
        return f"{name} == {values[0]}" if len(values) == 1 else f"{name} in {listed}"

    def highest(self, names: Sequence[str]) -> str:
        return f"max([{', '.join(names)}])"

    def label(self, place: str, labels: Sequence[Value]) -> str:
        return f"None if {self.is_missing(place)} else LABELS[{place}]"

    def exp(self, code: str) -> str:
        return f"exp({code})"

    def clip(self, name: str, low: str, high: str) -> str:
        return f"min(max({name}, {low}), {high})"

    def flag(self, condition: str) -> str:
        return f"({condition})"

    def holds(self, flag: str) -> str:
        return flag

    def allows(self, places: Sequence[int]) -> str:
        return self.any_of(["mask is None", *(f"mask[{place}]" for place in places)])

    def winner(self, ranks: Sequence[str]) -> str:
        return self.call(runtime.first_highest, f"[{', '.join(ranks)}]", "mask")

    def opaque(self, test: Opaque, names: Sequence[str]) -> str:
        self.helpers[test.helpers] = None
        return f"bool({test.python(names)})"


def to_python(base: RuleBase) -> str:
    python, decision = Python(), base.decision
    predictions, probabilities = Walk(base, python).results()
    constants = _constant("INPUTS", base.inputs)
    if isinstance(decision, Amounts):
        nested = np.array(predictions, object).reshape(decision.shape).tolist()
        signature, answer = "predict(row)", _listed(nested)
    else:
        constants += _constant("LABELS", decision.labels)
        signature, answer = "predict(row, mask=None)", predictions[0]
    if probabilities:
        signature = "decide(row, mask=None)"
        answer = f"({answer}), {_listed(probabilities)}"
    notes = [f"# {line}" for line in text.preamble(base)]
    body = "".join(f"    {line}\n" for line in [*notes, *python.lines])
    parts = [HEAD + constants, f"def {signature}:\n{body}    return {answer}"]
    parts += [FOR_CLASSES] * bool(probabilities) + list(python.helpers)
    return "\n\n\n".join(part.strip() for part in parts if part) + "\n"


def _constant(name: str, values: Sequence[Value]) -> str:
    entries = " ".join(f"{value!r},".replace(" ", "\0") for value in values)
    lines = wrap(entries, 84, break_long_words=False, break_on_hyphens=False)
    body = "".join(f"    {line}\n" for line in lines).replace("\0", " ")
    return f"\n{name} = [\n{body}]"


def _listed(nested: Any) -> str:
    return nested if isinstance(nested, str) else f"[{', '.join(map(_listed, nested))}]"
