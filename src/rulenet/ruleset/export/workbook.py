"""A rule set as a workbook with live formulas: type a row, and see each rule fire."""

from collections.abc import Sequence
from io import BytesIO
from string import ascii_uppercase
from typing import Any
from zipfile import ZipFile

from xlsxwriter import Workbook

from rulenet.ruleset import text
from rulenet.ruleset.base import RuleBase
from rulenet.ruleset.export.language import Cases, Language
from rulenet.ruleset.export.walk import Walk, result_names
from rulenet.ruleset.spelling import Value
from rulenet.ruleset.variables import Variable
from rulenet.storage.outputs import MARK

LONGEST_FORMULA, LONGEST_TEXT, MOST_ROWS = 8192, 32_767, 1_048_576  # Excel's limits.
DAYS_BEFORE_1970 = 25_569  # In a spreadsheet's count.
TYPED = {"bg_color": "#FFF8DC", "border": 1, "align": "right"}  # The cells of inputs.


class Listing:
    """Rows that are filled from the top down, in some columns of a sheet."""

    def __init__(self, sheet: Any, column: int = 0, row: int = 0) -> None:
        self.sheet, self.column, self.row = sheet, column, row

    def add(self, *cells: Value, style: Any = None) -> str:
        """Add a row of values, never formulas, and give its second cell's address."""
        if self.row == MOST_ROWS:
            raise ValueError(f"the rules need more than a sheet's {MOST_ROWS:,} rows")
        for column, cell in enumerate(cells, self.column):
            if isinstance(cell, str) or (isinstance(cell, int) and abs(cell) >= 1e15):
                self.sheet.write_string(self.row, column, str(cell), style)
            else:
                self.sheet.write(self.row, column, cell, style)
        self.row += 1
        return f"{self.sheet.name}!{ascii_uppercase[self.column + 1]}{self.row}"

    def add_formula(self, label: str, code: str, note: str | None = None) -> str:
        if len(code) >= LONGEST_FORMULA:
            raise ValueError(f"{label!r} is too long for a formula of a workbook")
        address = self.add(label, None, note)
        # With no stored value, a spreadsheet works the formula out as it opens.
        self.sheet.write_formula(self.row - 1, self.column + 1, f"={code}", None, "")
        return address


class Spreadsheet(Language):
    """Each step is a row with a formula. Users' text is in cells, never in formulas."""

    title, missing = "a workbook", '""'
    most_terms = most_compared = 50  # Excel nests functions up to 64 deep.

    def __init__(self, book: Any, answers: int) -> None:
        super().__init__()
        model, working, lists = map(book.add_worksheet, ("Model", "Working", "Lists"))
        self.answers, self.inputs = Listing(model), Listing(model, row=answers + 2)
        self.rules, self.working = Listing(model, column=3), Listing(working)
        self.lists, self.book = Listing(lists), book
        bold = book.add_format({"bold": True})
        self.answers.add("Answer", style=bold)
        self.inputs.add("Input", "Type a value", style=bold)
        self.rules.add("Rule", "Holds", "Condition", style=bold)
        self.working.add("Step", "Value", style=bold)
        for column, width in enumerate((28, 18, 3, 10, 8, 90)):
            model.set_column(column, column, width)
        working.set_column(0, 1, 30)

    def let(self, label: str, code: str, note: str = "") -> str:
        if note:
            return self.rules.add_formula(label, code, note)
        return self.working.add_formula(label, code)

    def read(self, variable: Variable) -> str:
        if variable.is_long:
            raise ValueError(f"a workbook would round the numbers of {variable.name!r}")
        labels, sheet, row = variable.categories, self.inputs.sheet, self.inputs.row
        kind = "yyyy-mm-dd hh:mm" if variable.is_date else "General"
        if labels and all(isinstance(label, str) for label in labels):
            kind = "@"  # Text, or 007 would become 7 as it is typed.
        cell = self.inputs.add(variable.name)
        sheet.write_blank(
            row, 1, None, self.book.add_format(TYPED | {"num_format": kind})
        )
        code = f"{cell}+0"
        if labels is not None:
            code = self.missing if variable.unseen is None else str(variable.unseen)
        if labels:
            first, listed = self.lists.row, self._listed(labels)
            choices = {"validate": "list", "source": f"={listed}", "show_error": False}
            sheet.data_validation(row, 1, row, 1, choices)
            # An equals sign alone would take "a" for "A".
            is_same = (
                f"({listed}={cell})*(1-ISTEXT({listed})*(1-EXACT({listed},{cell})))"
            )
            places = f"SUMPRODUCT(MAX({is_same}*(ROW({listed})-{first})))"
            place = self.let("place in the list", places)
            code = self.case([(f"{place}>0", f"{place}-1")], code)
        return self.case([(self.is_missing(cell), self.missing)], code)

    def date_part(self, date: str, part: str) -> str:
        if part == "time":
            return f"ROUND(({date}-{DAYS_BEFORE_1970})*86400,0)/86400"
        return f"WEEKDAY({date},2)" if part == "weekday" else f"{part.upper()}({date})"

    def case(self, cases: Cases, otherwise: str) -> str:
        chain = "".join(f"IF({when},{value}," for when, value in cases)
        return f"{chain}{otherwise}{')' * len(cases)}"

    def all_of(self, conditions: Sequence[str]) -> str:
        return f"AND({','.join(conditions)})" if conditions[1:] else conditions[0]

    def any_of(self, conditions: Sequence[str]) -> str:
        return f"OR({','.join(conditions)})" if conditions[1:] else conditions[0]

    def is_missing(self, name: str) -> str:
        return f'{name}=""'

    def known(self, name: str, comparison: str) -> str:
        return f'AND({name}<>"",{comparison})'

    def among(self, name: str, values: Sequence[str], is_negated: bool) -> str:
        found = f"{name}={values[0]}" if values else "FALSE"
        if len(values) > 1:
            found = f"ISNUMBER(MATCH({name},{{{','.join(values)}}},0))"
        return f"NOT({found})" if is_negated else found

    def highest(self, names: Sequence[str]) -> str:
        return f"MAX({','.join(names)})"

    def clip(self, name: str, low: str, high: str) -> str:
        return f"MEDIAN({low},{name},{high})"

    def label(self, place: str, labels: Sequence[Value]) -> str:
        label = f"INDEX({self._listed(labels)},{place}+1)"
        return self.case([(self.is_missing(place), self.missing)], label)

    def _listed(self, values: Sequence[Value]) -> str:
        """Put values in cells, and give their range."""
        first = self.lists.row + 1
        for value in values:
            if isinstance(value, str) and len(value) > LONGEST_TEXT:
                raise ValueError(f"{value[:40]!r}... is too long for a workbook's cell")
            self.lists.add(value)
        return f"Lists!$A${first}:$A${self.lists.row}"


def to_xlsx(base: RuleBase) -> bytes:
    book, names = Workbook(buffer := BytesIO(), {"in_memory": True}), result_names(base)
    spreadsheet = Spreadsheet(book, len(names))
    predictions, probabilities = Walk(base, spreadsheet).results()
    for name, code in zip(names, predictions + probabilities, strict=True):
        spreadsheet.answers.add_formula(name, code)
    for line in "", *text.preamble(base):
        spreadsheet.rules.add(line or None)
    book.close()
    with ZipFile(buffer, "a") as archive:
        archive.comment = MARK.encode()
    return buffer.getvalue()
