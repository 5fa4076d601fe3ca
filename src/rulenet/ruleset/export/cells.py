"""Variables and tests as code."""

from collections.abc import Callable, Sequence
from math import inf

from rulenet.ruleset.conditions import (
    Among,
    Bound,
    Comparison,
    Interval,
    Opaque,
    Slope,
    Tests,
    is_soft,
    plain,
)
from rulenet.ruleset.export.language import Language
from rulenet.ruleset.variables import Indicator, Linear, OfDate, Summary, Variable
from rulenet.ruleset.wording import say_name


class CellWriter:
    """Writes a step for each variable when it is first needed."""

    def __init__(self, variables: Sequence[Variable], language: Language) -> None:
        self.variables, self.language = variables, language
        self.names: dict[int, str] = {}

    def name(self, column: int) -> str:
        if column not in self.names:
            variable, language = self.variables[column], self.language
            label = f"x {say_name(variable)}"
            name = language.let(label, self._code(variable))
            if variable.usual is not None:
                usual = language.is_missing(name), language.number(variable.usual)
                name = language.let(f"{label} filled", language.case([usual], name))
            self.names[column] = name
        return self.names[column]

    def strength(self, tests: Tests) -> str:
        """Give code for how far a condition holds, from 0 to 1."""
        conditions, factors, language = [], [], self.language
        for test in plain(tests):
            if isinstance(test, Opaque):
                names = list(map(self.name, range(len(self.variables))))
                conditions.append(language.opaque(test, names))
            elif is_soft(test) or 0 < test.if_missing < 1:
                factors.append(self._partial(test))
            else:
                conditions.append(self._condition(test))
        if conditions:
            factors.append(language.flag(self._joined(language.all_of, conditions)))
        return " * ".join(factors) or "1"

    def linear(self, formula: Linear) -> str:
        number = self.language.number
        terms = [f"{number(slope)} * {self.name(c)}" for c, slope in formula.terms]
        return self.total([number(float(formula.constant)), *terms])

    def total(self, terms: Sequence[str]) -> str:
        """Add up from left to right, in steps if there are many terms."""
        most, rest = self.language.most_terms, list(terms)
        while len(rest) > most:
            rest[:most] = [
                self.language.let("subtotal", self.language.added(rest[:most]))
            ]
        return self.language.added(rest)

    def highest(self, names: Sequence[str]) -> str:
        """Compare any number of names, a few at a time, and name the highest value."""
        size = self.language.most_compared
        while len(names) > 1:
            groups = (names[at : at + size] for at in range(0, len(names), size))
            names = [
                self.language.let("highest", self.language.highest(g)) for g in groups
            ]
        return names[0]

    def any_missing(self, columns: Sequence[int]) -> str | None:
        """Give a condition that a cell of any of the columns is missing, if one can."""
        language = self.language
        fallible = [c for c in columns if self.variables[c].usual is None]
        tests = [language.is_missing(self.name(column)) for column in fallible]
        return self._joined(language.any_of, tests) if tests else None

    def unless(self, is_missing: str | None, code: str) -> str:
        language = self.language
        return (
            language.case([(is_missing, language.missing)], code)
            if is_missing
            else code
        )

    def _joined(self, join: Callable[[Sequence[str]], str], tests: list[str]) -> str:
        """Join conditions, in steps if there are many."""
        language, most = self.language, self.language.most_terms
        while len(tests) > most:
            parts = (join(tests[at : at + most]) for at in range(0, len(tests), most))
            flags = (language.let("some tests", language.flag(part)) for part in parts)
            tests = list(map(language.holds, flags))
        return join(tests)

    def _code(self, variable: Variable) -> str:
        match formula := variable.formula:
            case None:
                return self.language.read(variable)
            case Indicator():
                return self.strength(formula.tests)
            case OfDate():
                code = self.language.date_part(self.name(formula.column), formula.part)
                return self.unless(self.any_missing([formula.column]), code)
            case Linear():
                columns = [column for column, _ in formula.terms]
                return self.unless(self.any_missing(columns), self.linear(formula))
            case Summary():
                return self.unless(
                    self.any_missing(formula.columns), self._summary(formula)
                )

    def _summary(self, summary: Summary) -> str:
        names = list(map(self.name, summary.columns))
        if summary.kind == "mean":
            return f"({self.total(names)}) / {self.language.number(float(len(names)))}"
        if summary.kind == "highest":
            return self.highest(names)
        return f"-{self.highest([f'(-{name})' for name in names])}"

    def _condition(self, test: Comparison) -> str:
        """Give a sharp test as a condition."""
        language, name = self.language, self.name(test.column)
        number, conditions = language.number, []
        if isinstance(test, Among) and not test.values and test.if_missing == 1:
            return "1 > 0" if test.is_negated else language.is_missing(name)
        if isinstance(test, Among):
            values = [number(v if v % 1 else int(v)) for v in test.values]
            conditions.append(language.among(name, values, test.is_negated))
        if isinstance(test, Bound):
            sign = ">" if test.is_above else "<="
            conditions.append(f"{name} {sign} {number(test.threshold)}")
        if isinstance(test, Interval):
            above, below = ">" + "=" * test.includes_low, "<" + "=" * test.includes_high
            ends = (above, test.low), (below, test.high)
            conditions += [f"{name} {s} {number(e)}" for s, e in ends if abs(e) < inf]
        condition = language.all_of(conditions or [language.among(name, [], True)])
        if test.if_missing == 1:
            return language.any_of([language.is_missing(name), condition])
        return language.known(name, condition)

    def _partial(self, test: Comparison) -> str:
        """Give the truth of a slope, or of a test that holds in part on a blank."""
        language, name = self.language, self.name(test.column)
        number = language.number
        if isinstance(test, Slope):
            width = number(float(test.end - test.start))
            line = f"({name} - {number(test.start)}) / {width}"
            truth = language.clip(line, "0", "1")
        elif isinstance(test, Bound) and test.margin:
            line = f"({name} - {number(test.threshold)}) * {number(test.gradient)}"
            truth = language.clip(f"{line} + {number(0.5)}", "0", "1")
        else:
            truth = language.flag(self._condition(test._replace(if_missing=0.0)))
        if self.variables[test.column].usual is not None:
            return truth
        blank = language.is_missing(name), number(float(test.if_missing))
        return language.case([blank], truth)
