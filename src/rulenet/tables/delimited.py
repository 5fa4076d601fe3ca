"""Delimited text, which Arrow splits."""

import re
from collections.abc import Collection
from io import BytesIO
from itertools import islice
from statistics import multimode
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from rulenet.tables.advice import AdviceError
from rulenet.tables.cells import MISSING_NUMBER, NUMBER_PATTERN
from rulenet.tables.layout import SAMPLE_ROWS, Grid, Row, rows_like
from rulenet.tables.names import name_key

SEPARATORS = "\t;,|"  # A comma may be a decimal mark, so it loses a tie.
OPENING = "(^|[S\n]) *Q"
LONGEST_ROW = 2**24  # In bytes: a row must fit in one of Arrow's blocks.


class Dialect(NamedTuple):
    """How cells are written. In the patterns below, S and Q stand for these two."""

    separator: str
    quote: str  # Empty if quotes are plain text.

    def split(self, data: bytes, width: int, nulls: Collection[str] = ()) -> Any:
        """Give a table of the rows that are blank or `width` wide, and the rest."""
        names, others = list(map(str, range(width))), list[Any]()
        set_aside: Any = others.append
        reading = csv.ReadOptions(use_threads=False, column_names=names)
        reading.block_size = LONGEST_ROW
        parsing = csv.ParseOptions(delimiter=self.separator, newlines_in_values=True)
        parsing.quote_char, parsing.ignore_empty_lines = self.quote or False, False
        parsing.invalid_row_handler = lambda row: set_aside(row) or "skip"
        cells = csv.ConvertOptions(null_values=nulls, strings_can_be_null=True)
        cells.column_types = dict.fromkeys(names, pa.large_string())
        cells.check_utf8 = cells.quoted_strings_can_be_null = False
        return csv.read_csv(pa.py_buffer(data), reading, parsing, cells), others

    def width(self, sample: bytes) -> tuple[int, int]:
        """Give the usual number of cells in a row, and how many rows have it."""
        lone, others = self.split(self.tidied(sample) + b"\n", 1)
        widths = [1] * (len(lone) - len(rows_like(lone)))
        widths += [row.actual_columns for row in others]
        return (width := max(multimode(widths or [1]))), widths.count(width)

    def tidied(self, data: bytes) -> bytes:
        """Remove the spaces that Arrow would count as cells, or that hide a quote."""
        if self.separator == " ":
            words = re.compile(self._spelled(r"(?:Q[^Q]*Q)+[^\s]*|[^\s]+").encode())
            split = words.findall if self.finds("Q", data) else bytes.split
            return b"\n".join([b" ".join(split(line)) for line in data.split(b"\n")])
        if not self.finds("(^|[S\n]) +Q|Q +([S\n]|$)", data):
            return data
        padded = self._spelled("(?m)(^|S) *((?:Q[^Q]*Q)+) *")
        return pc.replace_substring_regex(data, padded, r"\1\2").as_py()

    def finds(self, pattern: str, data: bytes) -> bool:
        """Search for a pattern, in text that has a quote at all."""
        has_quote, pattern = ord(self.quote or "\0") in data, self._spelled(pattern)
        return has_quote and pc.match_substring_regex(data, pattern).as_py()

    def stray_quote(self, data: bytes) -> int:
        """Give the line of a quote that does not enclose its cell, or else 0."""
        cell = "(?:(?:Q[^Q]*Q)+|[^QS\n][^S\n]*|)"
        if not self.finds("Q", data) or self.finds(f"^({cell}[S\n])*{cell}$", data):
            return 0
        good = re.finditer(self._spelled(f"(?:{cell}[S\n])*+").encode(), data)
        return data.count(b"\n", 0, next(good).end()) + 1

    def _spelled(self, pattern: str) -> str:
        marks = {"Q": self.quote or "\0", "S": self.separator}
        return re.sub("[QS]", lambda mark: rf"\x{ord(marks[mark[0]]):02x}", pattern)


def delimited_grid(
    data: bytes, separator: str | None, quote: str | None, start: int, expected: Any
) -> tuple[Grid, str]:
    """Split UTF-8 text that begins at line `start`, and say which separator did."""
    if not (data := data.rstrip(b"\n")):
        raise ValueError("the file is empty")
    if separator and not separator.isascii():  # Arrow's separators are one byte.
        bare = re.compile(f'("[^"]*")|{separator}'.encode())
        data, separator = bare.sub(lambda found: found[1] or b"\x1f", data), "\x1f"
    top = list(islice(BytesIO(data), SAMPLE_ROWS))
    sample = b"".join(top[: max(20, 500 * SAMPLE_ROWS // max(map(len, top)))])
    mark = {None: '"', "none": ""}.get(quote, quote or "")
    dialect = Dialect(separator or _guess_separator(sample, mark, expected), mark)
    data, single = dialect.tidied(data), dialect._replace(quote="'")
    is_single = single.finds(OPENING, sample) and not dialect.finds(OPENING, data)
    if is_single and not quote and not single.stray_quote(tidy := single.tidied(data)):
        dialect, data = single, tidy
    if line := dialect.stray_quote(data):
        cause = f"line {start + line - 1} has a stray quote"
        raise AdviceError(cause, "mend it, or {set} {quote=none} if it is plain text")
    grid = _grid(data, sample, dialect, start, sure=quote is not None)
    if separator is None:
        _refuse_other_separator(grid)
    return grid, dialect.separator


def _grid(data: bytes, sample: bytes, dialect: Dialect, start: int, sure: bool) -> Grid:
    """Split the text, and number its rows. Unless `sure`, doubt the quotes."""
    # A program that quotes even plain words, as R does, leaves only "no value" bare.
    is_wordy = dialect.finds(r"\n(.*S)?Q\w[^QS\n]*Q([S\n]|$)", sample.strip())
    width, mark = dialect.width(sample)[0], dialect.separator.encode()
    table, others = dialect.split(data, width, MISSING_NUMBER if is_wordy else ())
    heights = np.ones(len(table) + len(others), int)  # In lines.
    usual = np.delete(np.arange(len(heights)), [row.number - 1 for row in others])
    if dialect.finds("Q", data) and len(heights) <= data.count(b"\n"):
        for row in others:
            heights[row.number - 1] += row.text.count("\n")
        for column in table.columns:
            heights[usual] += pc.count_substring(column, "\n").fill_null(0).to_numpy()
    places, empty = heights.cumsum() - heights, rows_like(table)
    tall = np.flatnonzero(heights > 1)
    texts = data.split(b"\n") if len(empty) or len(tall) else []
    joined = (text for r in tall for text in texts[places[r] : places[r] + heights[r]])
    are_rows = (t.count(mark) == width - 1 and b'""' not in t for t in joined if t)
    if width > 1 and len(tall) and not sure and all(are_rows):
        cause = f"the quote in line {start + places[tall[0]]} joins rows into one cell"
        raise AdviceError(cause, "{set} {quote=none} if it is text, or {quote='\"'}")
    lines, odd = places[usual], list[Row]()
    blank = [r for r in empty if not texts[lines[r]].replace(mark, b"_").strip()]
    # A lone column's blank lines are its empty cells, unless it is double-spaced.
    is_spaced = 2 * len(blank) >= len(lines) - 1 and set(np.diff(blank)) == {2}
    blank = blank if width > 1 or is_spaced else []
    gaps = (start + lines[blank]).tolist()
    for row in others:
        line = start + int(places[row.number - 1])
        if not row.text.strip(f'\t "{dialect.separator}'):
            gaps.append(line)
        elif len(odd) <= SAMPLE_ROWS:  # So many are sure to be refused.
            cells, _ = dialect.split(row.text.encode(), row.actual_columns)
            odd.append(Row(line, [column[0].as_py() for column in cells.columns]))
    return Grid(table, start + lines, odd, set(gaps)).without(blank)


def _guess_separator(sample: bytes, quote: str, expected: Collection[str]) -> str:
    """Choose the separator that gives the most rows one width, of two cells or more."""
    top = sample.partition(b"\n")[0].decode().strip()
    if len(expected) == 1 and name_key(top) in map(name_key, expected):
        return "\t"  # One column, whose spaces and commas belong to its values.
    for marks in SEPARATORS, " ":  # Spaces come last, as words hold them too.
        found = {m: Dialect(m, quote).width(sample) for m in marks if ord(m) in sample}
        if even := {mark: rows for mark, (width, rows) in found.items() if width > 1}:
            return max(even, key=even.__getitem__)
    return ","


def _refuse_other_separator(grid: Grid) -> None:
    """Refuse a column in which every cell, the name too, is itself a row of numbers."""
    marks, is_number = re.compile(r"\s*[;|]\s*|,\s*|\s+"), NUMBER_PATTERN.fullmatch
    for column in grid.table.slice(0, 20).columns[:20]:
        cells = [cell.strip() for cell in column.to_pylist() if cell]
        rows = [[bool(is_number(x)) for x in marks.split(cell)] for cell in cells]
        is_regular = len(rows) > 1 and len(set(map(len, rows))) == 1
        has_pairs = all(2 <= sum(row) >= len(row) - sum(row) for row in rows[1:])
        if is_regular and has_pairs and not any(map(is_number, cells)):
            cause = f"{cells[-1]!r:.60} looks like several cells in one"
            raise AdviceError(cause, "{set} {separator} (a space stands for tabs too)")
