"""Reading printed rules back in, after a person may have changed them."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace
from math import inf, isfinite
from typing import Any

import numpy as np

from rulenet.checks import unknown
from rulenet.ruleset import text
from rulenet.ruleset.base import Output, Rule
from rulenet.ruleset.conditions import NEVER, Among, Bound, Comparison, Interval, Slope
from rulenet.ruleset.escaping import WORD, literal
from rulenet.ruleset.spelling import Value, look_up
from rulenet.ruleset.variables import UNSEEN, Linear, OfDate, Variable
from rulenet.ruleset.wording import DAY, is_date

Variables = tuple[Variable, ...]
NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d)?)?")
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
TOKEN = re.compile(
    rf"{DATE.pattern}|{NUMBER.pattern}%?|{QUOTED}|"
    rf"{WORD.pattern}|->|[<>!=]=|\S"
)
HEAD = re.compile(r"\s*rule\s.*\bcondition\s*")
DATE_PARTS = "month", "day", "weekday", "hour"
AFTER_A_NAME = {"<", "<=", ">", ">=", "=", "==", "!=", "is", "in", "not", "from", ":"}
LESS = "<", "<="


def read_condition(
    words: str, variables: Sequence[Variable]
) -> tuple[tuple[Comparison, ...], Variables]:
    """Read one condition. The variables gain the categories and date parts it names."""
    line = _Line(words, list(variables))
    tests = line.condition()
    line.finish()
    return tests, tuple(line.variables)


def read_rules(
    words: str, variables: Sequence[Variable], labels: Sequence[Value] = ()
) -> tuple[tuple[Rule, ...], Variables]:
    """Read rules that add up: a printed model, or just a condition on each line.

    A rule without a weight gets no outputs, and the class after its arrow becomes its
    `remark`. `labels` are for over two classes.
    """
    lines, known = words.splitlines(), list(variables)
    start = next((at + 1 for at, line in enumerate(lines) if HEAD.fullmatch(line)), 0)
    rules: list[Rule] = []
    numbered: dict[int, int] = {}  # The place of each rule that has a number.
    for raw in filter(str.strip, lines[start:]):
        line = _Line(raw, known)
        if re.fullmatch(r"and \d+ more", raw.strip()):
            raise ValueError("the text is cut short: describe all the rules")
        if raw.strip() in (text.SHARES, text.USUAL) or line.is_usual_value():
            continue
        if line.peek() == "rule" and line.peek(2) == ":":
            line.shares(rules, numbered)
        elif rules and (line.peek(1) == ":" or line.is_formula()):
            rules[-1] = rules[-1]._replace(outputs=line.outputs(rules[-1], labels))
        else:
            number, rule = line.rule()
            numbered |= {} if number is None else {number: len(rules)}
            rules.append(rule)
        line.finish()
    return tuple(rules), tuple(known)


class _Line:
    """The tokens of a line that are still to be read."""

    def __init__(self, words: str, variables: list[Variable]) -> None:
        self.words, self.variables = words.strip(), variables
        self.tokens: list[str] = TOKEN.findall(words)

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[ahead] if ahead < len(self.tokens) else ""

    def skip(self, *wanted: str) -> bool:
        """Pass over these tokens, if they come next."""
        if is_next := self.tokens[: len(wanted)] == list(wanted):
            del self.tokens[: len(wanted)]
        return is_next

    def expect(self, *wanted: str) -> None:
        if not self.skip(*wanted):
            raise self.mistake(repr(" ".join(wanted)))

    def finish(self) -> None:
        if self.tokens:
            raise self.mistake("'and' or the end")

    def mistake(self, wanted: str) -> ValueError:
        found = repr(self.peek()) if self.tokens else "the end"
        return ValueError(f"cannot read {self.words!r}: expected {wanted}, not {found}")

    def is_usual_value(self) -> bool:
        return self.peek(1) in ("=", "(") and self.tokens[-1] == ";"

    def is_formula(self) -> bool:
        return self.peek() == "plus" and self.peek(1) not in AFTER_A_NAME

    def rule(self) -> tuple[int | None, Rule]:
        """Read a rule's number and weight, if it has them, and its condition."""
        figures = []
        while NUMBER.match(self.peek()) and self.peek(1) not in LESS:
            figures.append(self.tokens.pop(0))
        number = int(figures.pop(0)) if figures and figures[0].isdecimal() else None
        has_weight = figures and NUMBER.fullmatch(figures[0])
        outputs = {0: self._finite(float(figures[0]))} if has_weight else {}
        tests = self.condition()
        if self.skip("->"):
            return number, Rule(tests, outputs, remark=literal(self.value("a class")))
        self.skip("(", "corrects", "others", ")")
        return number, Rule(tests, outputs)

    def outputs(self, rule: Rule, labels: Sequence[Value]) -> dict[int, Output]:
        """Read the line under a rule: a weight for each class, or a formula."""
        outputs = dict(rule.outputs)
        if self.is_formula():
            self.expect("plus")
            before = outputs.get(0, 0.0)
            terms = list(before.terms) if isinstance(before, Linear) else []
            while self.tokens:
                self.skip("+")
                slope = -1.0 if self.skip("-") else 1.0
                if NUMBER.fullmatch(self.peek()):
                    slope *= self.number()
                    self.expect("*")
                terms.append((self.variable(), slope))
            return {0: Linear(text.constant_of(before), tuple(terms))}
        while self.tokens:
            if (label := self.value()) not in labels:
                raise unknown("class", str(label), list(map(str, labels)))
            self.expect(":")
            outputs[labels.index(label)] = float(self.number())
        return outputs

    def shares(self, rules: list[Rule], numbered: dict[int, int]) -> None:
        """Read how far tests hold on a blank. One that has gone is passed over."""
        while self.skip("rule"):
            place, shares = numbered.get(int(self.number())), []
            self.expect(":")
            while not self.skip(";"):
                shares.append((self.variable(), float(self.number())))
                self.skip(",")
            if not all(0 <= share <= 1 for _, share in shares):
                raise ValueError(f"cannot read {self.words!r}: a share is from 0 to 1")
            if place is not None:
                rules[place] = _with_shares(rules[place], shares)

    def condition(self) -> tuple[Comparison, ...]:
        if self.skip("always"):
            return ()
        if self.skip("never"):
            return (NEVER,)
        tests = [self.test()]
        while self.skip("and"):
            tests.append(self.test())
        return tuple(tests)

    def test(self) -> Comparison:
        if self.skip("("):
            test = self.test()
            self.expect("or", "missing", ")")
            return test._replace(if_missing=1.0)
        if self.peek(1) in LESS and NUMBER.match(self.peek()):
            return self._range()
        column = self.variable()
        for words, is_negated in (("is",), False), (("is", "not"), True):
            if self.skip(*words, "missing"):
                return Among(column, (), is_negated, float(not is_negated))
        for words, is_negated in (("in",), False), (("not", "in"), True):
            if self.skip(*words, "{"):
                return Among(column, self._set(column), is_negated)
        if self.peek() in ("=", "==", "!="):
            is_negated = self.tokens.pop(0) == "!="
            return Among(column, (self.cell(column),), is_negated)
        return self._comparison(self._ordered(column))

    def _comparison(self, column: int) -> Comparison:
        if self.skip("from"):
            start = self.cell(column)
            if not self.skip("up", "to"):
                self.expect("down", "to")
            if (end := self.cell(column)) == start:
                raise ValueError(
                    f"cannot read {self.words!r}: a slope's ends are equal"
                )
            return Slope(column, start, end)
        if self.skip(">="):
            return Interval(column, self.cell(column), inf)
        if self.skip("<"):
            return Interval(column, -inf, self.cell(column), includes_high=False)
        if self.peek() not in (">", "<="):
            raise self.mistake("a test such as > 5, = a or 'is missing'")
        is_above, threshold = self.tokens.pop(0) == ">", self.cell(column)
        margin = abs(float(self.number())) if self.skip("±") else 0.0
        return Bound(column, is_above, threshold, margin, 0.5 if margin else 0.0)

    def _range(self) -> Interval:
        first, includes_low = self.tokens.pop(0), self.tokens.pop(0) == "<="
        column = self._ordered(self.variable())
        if self.peek() not in LESS:
            raise self.mistake("< or <=")
        includes_high, self.tokens[0] = self.peek() == "<=", first
        low, high = self.cell(column), self.cell(column)
        return Interval(column, low, high, includes_low, includes_high=includes_high)

    def _set(self, column: int) -> tuple[float, ...]:
        cells = [self.cell(column)]
        while self.skip(","):
            cells.append(self.cell(column))
        self.expect("}")
        return tuple(dict.fromkeys(cells))

    def _ordered(self, column: int) -> int:
        if self.variables[column].categories is not None:
            raise self.mistake("=, != or 'in', since the column holds categories")
        return column

    def variable(self) -> int:
        """Read a name, or a part of a date such as month(sold)."""
        part: Any = "time"
        if has_part := self.peek() in DATE_PARTS and self.peek(1) == "(":
            part, _ = self.tokens.pop(0), self.tokens.pop(0)
        name = str(self.value("a column's name"))
        if has_part:
            self.expect(")")
        names = [variable.name for variable in self.variables]
        if name not in names:
            raise unknown("column", name, list(dict.fromkeys(names)))
        if not self.variables[column := names.index(name)].is_date:
            if has_part:
                raise ValueError(f"cannot read {self.words!r}: {name!r} is not a date")
            return column
        formula = OfDate(column, part)
        formulas = [variable.formula for variable in self.variables]
        if formula not in formulas:
            self.variables.append(Variable(name, formula=formula))
        return [*formulas, formula].index(formula)

    def cell(self, column: int) -> float:
        """Read a number, a date, or a category, which is added if it is new."""
        variable = self.variables[column]
        if is_date(variable):
            if not DATE.fullmatch(self.peek()):
                raise self.mistake("a date such as 2024-12-31")
            return int(np.datetime64(self.tokens.pop(0), "s").astype(np.int64)) / DAY
        if variable.categories is None:
            return self.number() if variable.is_long else float(self.number())
        value, labels = self.value(), variable.categories
        known = {label: place for place, label in enumerate(labels)}
        if (place := look_up(variable.name, [value], known, UNSEEN)[0]) != UNSEEN:
            return place
        self.variables[column] = replace(variable, categories=(*labels, value))
        return len(labels)

    def number(self) -> float:
        if not NUMBER.fullmatch(token := self.peek()):
            raise self.mistake("a number")
        self._finite(float(self.tokens.pop(0)))
        return int(token) if token.lstrip("+-").isdecimal() else float(token)

    def _finite(self, number: float) -> float:
        if not isfinite(number):
            raise ValueError(f"cannot read {self.words!r}: a number is too large")
        return number

    def value(self, wanted: str = "a value") -> Value:
        token = self.peek()
        if NUMBER.fullmatch(token):
            return self.number()
        if token in ("True", "False") or re.fullmatch(QUOTED, token):
            try:
                return ast.literal_eval(self.tokens.pop(0))
            except SyntaxError:
                raise ValueError(f"cannot read {token} in {self.words!r}") from None
        if not (WORD.fullmatch(token) or DATE.fullmatch(token)):
            raise self.mistake(wanted)
        return self.tokens.pop(0)


def _with_shares(rule: Rule, shares: list[tuple[int, float]]) -> Rule:
    tests = []
    for test in text.comparisons(rule):
        pair = next((pair for pair in shares if pair[0] == test.column), None)
        if pair and not test.if_missing:
            shares.remove(pair)
            test = test._replace(if_missing=pair[1])
        tests.append(test)
    return rule._replace(tests=tuple(tests))
