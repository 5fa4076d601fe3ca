"""A rule set as a workbook with live formulas: type a row, and see each rule fire."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from xlsxwriter import Workbook

from rulenet.ruleset import text
from rulenet.ruleset.base import RuleBase
from rulenet.ruleset.decisions import Choice
from rulenet.ruleset.export.language import Cases, Language
from rulenet.ruleset.export.walk import Walk
from rulenet.ruleset.spelling import Value
from rulenet.ruleset.variables import Variable
from rulenet.storage.outputs import MARK

LONGEST_FORMULA, LONGEST_TEXT, MOST_ROWS = 8192, 32_767, 1_048_576  # Excel's limits.
DAYS_BEFORE_1970 = 25_569  # In a spreadsheet's count.


class Spreadsheet(Language):
    """Each step is a row of a label, a formula and a note. Users' text is in cells."""

    title, missing = "a workbook", '""'
    most_terms = most_compared = 50  # Excel nests functions up to 64 deep.

    def __init__(self, book: Any, first_input: int) -> None:
        super().__init__()
        self.sheets = {n: book.add_worksheet(n) for n in ("Model", "Rules", "Working")}
        self.lists = book.add_worksheet("Lists")
        self.rows = {"Model": first_input, "Rules": 1, "Working": 1, "Lists": 0}
        self.bold = book.add_format({"bold": True})
        typed = {"bg_color": "#FFF8DC", "border": 1, "align": "right"}
        self.typed = {
            kind: book.add_format(typed | {"num_format": kind})
            for kind in ("General", "@", "yyyy-mm-dd hh:mm")
        }

    def let(self, label: str, code: str, note: str = "") -> str:
        name = "Rules" if note else "Working"
        row = self._next_row(name)
        self.put(name, row, label, code, note)
        return f"{name}!B{row + 1}"

    def put(self, name: str, row: int, label: str, code: str, note: str = "") -> None:
        if len(code) >= LONGEST_FORMULA:
            raise ValueError(f"{label} is too long for a formula of a workbook")
        sheet = self.sheets[name]
        sheet.write_string(row, 0, label)
        # With no stored value, a spreadsheet works the formula out as it opens.
        sheet.write_formula(row, 1, f"={code}", None, "")
        sheet.write_string(row, 2, note[:LONGEST_TEXT])

    def read(self, variable: Variable) -> str:
        if variable.is_long:
            raise ValueError(f"a workbook would round the numbers of {variable.name!r}")
        sheet, row = self.sheets["Model"], self._next_row("Model")
        labels, kind = variable.categories, "General"
        if variable.is_date:
            kind = "yyyy-mm-dd hh:mm"
        elif labels and all(isinstance(label, str) for label in labels):
            kind = "@"  # Or 007 would become 7 as it is typed.
        sheet.write_string(row, 0, variable.name)
        sheet.write_blank(row, 1, None, self.typed[kind])
        cell = f"Model!B{row + 1}"
        code = f"{cell}+0"
        if labels is not None:
            code = self.missing if variable.unseen is None else str(variable.unseen)
        if labels:
            first, listed = self.rows["Lists"], self._listed(labels)
            choices = {"validate": "list", "source": f"={listed}", "show_error": False}
            sheet.data_validation(row, 1, row, 1, choices)
            places = f"EXACT({listed},{cell})*(ROW({listed})-{first})"
            place = self.let("place in the list", f"SUMPRODUCT(MAX({places}))")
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
        """Put values in cells, where text cannot be run, and give their range."""
        first = self.rows["Lists"] + 1
        for value in values:
            if isinstance(value, str) and len(value) > LONGEST_TEXT:
                raise ValueError(f"{value[:40]!r}... is too long for a workbook's cell")
            is_long = isinstance(value, int) and abs(value) >= 10**15
            if isinstance(value, str) or is_long:
                self.lists.write_string(self._next_row("Lists"), 0, str(value))
            else:
                self.lists.write(self._next_row("Lists"), 0, value)
        return f"Lists!$A${first}:$A${self.rows['Lists']}"

    def _next_row(self, name: str) -> int:
        if self.rows[name] == MOST_ROWS:
            raise ValueError(
                f"the rules need more than a workbook's {MOST_ROWS:,} rows"
            )
        self.rows[name] += 1
        return self.rows[name] - 1


def to_xlsx(base: RuleBase) -> bytes:
    book = Workbook(buffer := BytesIO(), {"in_memory": True})
    labels = ["prediction"]
    if not isinstance(base.decision, Choice):
        places = range(base.decision.outputs)
        labels = [f"prediction_{at}" for at in places] if places[1:] else labels
    elif base.decision.probability:
        labels += [f"probability_{label}" for label in base.decision.labels]
    spreadsheet = Spreadsheet(book, first_input=len(labels) + 3)
    predictions, probabilities = Walk(base, spreadsheet).results()
    for row, pair in enumerate(zip(labels, predictions + probabilities, strict=True)):
        spreadsheet.put("Model", row + 1, *pair)
    _lay_out(spreadsheet, base, len(labels) + 2)
    book.close()
    with ZipFile(buffer, "a") as archive:
        archive.comment = MARK.encode()
    return buffer.getvalue()


def _lay_out(spreadsheet: Spreadsheet, base: RuleBase, inputs_row: int) -> None:
    model, rules, working = spreadsheet.sheets.values()
    for sheet, row, heads in (
        (model, 0, ["Answer"]),
        (model, inputs_row, ["Input", "Type a value"]),
        (rules, 0, ["Rule", "Holds", "Condition"]),
        (working, 0, ["Step", "Value"]),
    ):
        sheet.write_row(row, 0, heads, spreadsheet.bold)
        sheet.set_column(0, 0, 12 if sheet is rules else 30)
        sheet.set_column(1, 1, 8 if sheet is rules else 18)
    last = spreadsheet.rows["Rules"]
    for row, line in enumerate(text.preamble(base), last + 1):
        rules.write_string(row, 0, line)
