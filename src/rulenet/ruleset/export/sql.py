"""A rule set as one query of standard SQL.

A query cannot use a column that it has just named, so the steps are spread over a chain
of stages. Each stage passes on only the columns that later ones need.
"""

import math
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from rulenet.ruleset.base import RuleBase
from rulenet.ruleset.export.language import Cases, Language
from rulenet.ruleset.export.walk import Walk, result_names
from rulenet.ruleset.spelling import Value
from rulenet.ruleset.variables import Variable

# What a formula holds: text, a user's column, or else a word such as a step's name.
TOKEN = re.compile(r"""'[^']*'|"[^"]*"|([a-z]\w*)""")
BOOLEANS = {True: ("true", "True", "TRUE"), False: ("false", "False", "FALSE")}
# A database may load these words of a file as Booleans.
READ_AS = {"true": ("true", "yes", "t"), "false": ("false", "no", "f")}


class SQLStep(NamedTuple):
    stage: int
    code: str
    note: str


class SQL(Language):
    title, missing = "SQL", "NULL"
    most_terms, most_compared = 500, 6

    def __init__(self, rules: int) -> None:
        super().__init__()
        # SQLite allows a depth of 1,000 over all stages. A chain is as deep as it is
        # long. Brackets make it shallow, at the cost of adding in another order.
        self.longest_chain = 100 if rules < self.most_terms else 4
        self.steps: dict[str, SQLStep] = {}
        self.first_stage = self.last_stage = 0
        self.columns: dict[str, str] = {}  # Those that are read, by their lower case.

    def needs(self, code: str) -> list[str]:
        return [name for name in TOKEN.findall(code) if name in self.steps]

    def let(self, label: str, code: str, note: str = "") -> str:
        stage = max(
            (self.steps[name].stage + 1 for name in self.needs(code)), default=0
        )
        if stage or "given." not in code:  # Only the first stage sees the table.
            stage = max(stage, self.first_stage)
        name = self.identifier(label if " " in label else f"the {label}")
        self.steps[name] = SQLStep(stage, code, note)
        self.last_stage = max(self.last_stage, stage)
        return name

    def next_batch(self) -> None:
        self.first_stage = self.last_stage

    def column(self, name: str) -> str:
        """Name a column with its table, or SQLite would take an absent one as text."""
        if (other := self.columns.setdefault(name.lower(), name)) != name:
            raise ValueError(f"SQL cannot tell the column {name!r} from {other!r}")
        return f"given.{quoted(name)}"

    def read(self, variable: Variable) -> str:
        cell = self.column(variable.name)
        if variable.categories is not None:
            return self._place(cell, variable)
        text = f"CAST({cell} AS VARCHAR(40))"
        if variable.is_date:
            return f"NULLIF({text}, '')"
        kind = "DECIMAL(38)" if variable.is_long else "DOUBLE PRECISION"
        # SQLite would read an empty text as 0.
        blank = f"LOWER({text}) IN ('', 'nan', '-nan')", "NULL"
        return self.case([blank], f"CAST({cell} AS {kind})")

    def _place(self, cell: str, variable: Variable) -> str:
        labels = variable.categories or ()
        cases = [(f"{cell} IS NULL", "NULL")]
        if labels and all(type(label) in (int, float) for label in labels):
            cases.append((f"LOWER(CAST({cell} AS VARCHAR(40))) = 'nan'", "NULL"))
            tests = [f"{cell} = {self._literal(label)}" for label in labels]
        else:
            longest = max([255, *(len(str(label)) + 1 for label in labels)])
            text = f"CAST({cell} AS VARCHAR({longest}))"
            spelled = (map(self._literal, _spellings(each, labels)) for each in labels)
            tests = [self.among(text, list(each), False) for each in spelled]
        cases += [(test, str(place)) for place, test in enumerate(tests)]
        unseen = "NULL" if variable.unseen is None else str(int(variable.unseen))
        return self.case(cases, unseen)

    def date_part(self, date: str, part: str) -> str:
        """Engines share no functions of dates, but all write one as 2024-12-31."""

        def digits(start: int, length: int = 2) -> str:
            text = f"NULLIF(SUBSTR({date}, {start}, {length}), '')"
            return f"COALESCE(CAST({text} AS INTEGER), 0)"

        if part in (starts := {"month": 6, "day": 9, "hour": 12}):
            return digits(starts[part])
        # Count years from March, so that a leap day comes last.
        is_early = self.flag(f"{digits(6)} < 3")
        year = self.let("year from March", f"{digits(1, 4)} - {is_early}")
        month = f"({digits(6)} - 3 + 12 * {is_early})"
        leaps = f"FLOOR({year} / 4e0) - FLOOR({year} / 100e0) + FLOOR({year} / 400e0)"
        within = f"FLOOR((153 * {month} + 2) / 5e0) + {digits(9)}"
        days = self.let("days from 1970", f"365 * {year} + {leaps} + {within} - 719469")
        if part == "weekday":
            return f"{days} + 4 - 7 * FLOOR(({days} + 3) / 7e0)"
        seconds = f"3600 * {digits(12)} + 60 * {digits(15)} + {digits(18)}"
        return f"({days} * 86400 + {seconds}) / 86400e0"

    def case(self, cases: Cases, otherwise: str) -> str:
        chain = " ".join(f"WHEN {when} THEN {value}" for when, value in cases)
        return f"CASE {chain} ELSE {otherwise} END"

    def all_of(self, conditions: Sequence[str]) -> str:
        return self._chain(" AND ".join, conditions)

    def any_of(self, conditions: Sequence[str]) -> str:
        return f"({self._chain(' OR '.join, conditions)})"

    def added(self, terms: Sequence[str]) -> str:
        return self._chain(super().added, terms)

    def _chain(self, join: Callable[[Sequence[str]], str], parts: Sequence[str]) -> str:
        while len(parts) > (size := self.longest_chain):
            starts = range(0, len(parts), size)
            parts = [f"({join(parts[at : at + size])})" for at in starts]
        return join(parts)

    def is_missing(self, name: str) -> str:
        return f"{name} IS NULL"

    def among(self, name: str, values: Sequence[str], is_negated: bool) -> str:
        if not values:
            return f"{name} IS NOT NULL" if is_negated else "1 = 0"
        if len(values) == 1:
            return f"{name} {'<>' if is_negated else '='} {values[0]}"
        return f"{name} {'NOT ' * is_negated}IN ({', '.join(values)})"

    def highest(self, names: Sequence[str]) -> str:
        cases = [
            (self.all_of([f"{name} >= {other}" for other in names[place + 1 :]]), name)
            for place, name in enumerate(names[:-1])
        ]
        return self.case(cases, names[-1]) if cases else names[0]

    def label(self, place: str, labels: Sequence[Value]) -> str:
        if any(isinstance(label, str) for label in labels):  # A column has one type.
            labels = list(map(str, labels))
        pairs = enumerate(map(self._literal, labels))
        return self.case([(f"{place} = {at}", label) for at, label in pairs], "NULL")

    def number(self, number: float) -> str:
        """With an exponent a number is a float. Without, it may be a decimal."""
        if isinstance(number, int):
            return str(number)
        digits = repr(float(number)).removesuffix(".0")
        # SQLite rounds twice as it reads, which matters half way between two floats.
        if abs(Fraction(digits) - Fraction(number)) > 0.49 * math.ulp(number):
            digits = f"{number:.18g}"
        return digits if "e" in digits else f"{digits}e0"

    def _literal(self, value: Any) -> str:
        if isinstance(value, bool):
            return str(value).upper()
        return quoted(value, "'") if isinstance(value, str) else self.number(value)


def to_sql(base: RuleBase, table: Sequence[str], keep: Sequence[str]) -> str:
    sql = SQL(len(base.rules))
    outputs = {name: sql.let("kept column", sql.column(name)) for name in keep}
    predictions, probabilities = Walk(base, sql).results()
    answers = dict(zip(result_names(base), predictions + probabilities, strict=True))
    if clashes := answers.keys() & {name.lower() for name in keep}:
        raise ValueError(f"cannot keep {min(clashes)!r}: the output has such a column")
    outputs |= answers
    stages = _stages(sql, ".".join(map(quoted, table)), list(outputs.values()))
    columns = ",\n".join(f"  {code} AS {quoted(n)}" for n, code in outputs.items())
    return f"WITH {stages}\nSELECT\n{columns}\nFROM {_stage(sql.last_stage)}"


def quoted(text: str, mark: str = '"') -> str:
    if "\0" in text or (mark == '"' and not text):
        raise ValueError(f"SQL has no way to write {text!r}")
    return mark + text.replace(mark, mark * 2) + mark


def _stages(sql: SQL, table: str, results: list[str]) -> str:
    last_use = {name: sql.last_stage + 1 for c in results for name in sql.needs(c)}
    for step in sql.steps.values():
        for name in sql.needs(step.code):
            last_use[name] = max(last_use.get(name, 0), step.stage)
    # A window stops SQLite from pasting each formula into all the places that use it.
    stages = [
        ["  ROW_NUMBER() OVER () AS row_place"] for _ in range(sql.last_stage + 1)
    ]
    for name, (stage, code, note) in sql.steps.items():
        stages[stage].append(f"  -- {note}\n" * bool(note) + f"  {code} AS {name}")
        for later in stages[stage + 1 : last_use.get(name, 0)]:
            later.append(f"  {name}")
    sources = [f"{table} AS given", *map(_stage, range(sql.last_stage))]
    return ", ".join(
        "{} AS (SELECT\n{}\nFROM {})".format(_stage(at), ",\n".join(columns), source)
        for at, (columns, source) in enumerate(zip(stages, sources, strict=True))
    )


def _stage(place: int) -> str:
    return f"rulenet_stage_{place + 1}"


def _spellings(label: Any, labels: Sequence[Value]) -> list[str]:
    """List the texts that a category may be cast to, unless one is a category too."""
    if isinstance(label, str):
        others = [word for word, forms in READ_AS.items() if label.lower() in forms]
    else:
        others = [str(label), *BOOLEANS.get(label, ())]
        others += [str(int(label)), f"{int(label)}.0"] * (label == int(label))
    own = [label] if isinstance(label, str) else []
    return own + [text for text in dict.fromkeys(others) if text not in labels]
