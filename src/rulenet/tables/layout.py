"""Where the table is among a file's rows: its title, its header and its data."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from statistics import multimode
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulenet.tables.advice import AdviceError
from rulenet.tables.cells import MISSING_NUMBER, NUMBER_PATTERN, Text, ends_in_sum
from rulenet.tables.names import name_key

SAMPLE_ROWS, SAMPLE_CELLS, SAMPLE_COLUMNS = 1000, 20_000, 40
ROWS_TO_SHOW_LEVELS = 10  # In fewer, a category may well appear only once.
TOTAL = re.compile(r"(?i)\s*(grand )?(totals?|sum):?\s*")


class Row(NamedTuple):
    line: int
    cells: list[str]

    def filled(self) -> list[int]:
        return [place for place, cell in enumerate(self.cells) if cell.strip()]


class Grid(NamedTuple):
    """A file's cells, as text."""

    table: pa.Table  # The rows of the usual width.
    lines: NDArray[np.intp]  # The line of each.
    odd: list[Row]  # The rows of another width.
    blank: set[int]  # The lines that hold nothing, not even a separator.

    def without(self, rows: Any) -> Self:
        kept = np.delete(np.arange(len(self.lines)), rows)
        table = self.table.take(kept) if len(rows) else self.table
        return self._replace(table=table, lines=self.lines[kept])

    def below(self, line: int) -> Grid:
        start = np.searchsorted(self.lines, line, "right")
        odd = [row for row in self.odd if row.line > line]
        return Grid(self.table[start:], self.lines[start:], odd, self.blank)

    def top(self, count: int) -> list[Row]:
        """Give the first rows that hold anything, of whatever width."""
        columns = (c.to_pylist() for c in self.table.slice(0, count).columns)
        cells = ([cell or "" for cell in row] for row in zip(*columns, strict=True))
        rows = sorted(
            [*map(Row, self.lines[:count].tolist(), cells, strict=True), *self.odd]
        )
        return [row for row in rows[:count] if any(map(str.strip, row.cells))]


def rows_like(table: pa.Table, cells: Sequence[str] = ()) -> NDArray[np.intp]:
    """Find the rows that have these cells: by default, the empty rows."""
    is_like = np.ones(len(table), bool)
    for place in range(table.num_columns):
        cell = cells[place].strip() if cells else ""
        is_same = pc.equal(pc.utf8_trim_whitespace(table[place]), cell)
        is_like &= is_same.fill_null(False).to_numpy()
        if not is_like.any():
            break
    return np.flatnonzero(is_like)


def tabulate(
    grid: Grid, header: bool | None, header_rows: int | None, expected: Collection[str]
) -> tuple[list[str] | None, list[Text]]:
    """Give the names, if there is a header, and the columns below."""
    width, empty = grid.table.num_columns, rows_like(grid.table)
    filled, names, above = grid.without(empty), None, 0
    rows = filled.top(min(SAMPLE_ROWS, max(SAMPLE_CELLS // width, 16)))
    if not rows and not (expected and len(grid.lines)):
        raise ValueError("the file is empty")
    if rows and header is not False:
        table = rows[(title := _title_length(rows)) :]
        if header or header_rows or _starts_with_header(table, expected):
            above = table[: header_rows or 1][-1].line
            names = Row(table[0].line, _as_wide_as(table[0].cells, filled.below(above)))
        # With no header below it, only a gap tells a title from a row that lacks cells.
        elif title and table[0].line > rows[title - 1].line + 1:
            warnings.warn(f"skipped a title above line {table[0].line}", stacklevel=2)
            above = table[0].line - 1
    # In a table of one column, an empty cell is the only way to be missing.
    body = (filled if width > 1 else grid).below(above)
    skipped = [line for line in grid.lines[empty] if line > above and width > 1]
    if not (len(body.lines) or body.odd):
        cause = "there is a header but no rows"
        raise AdviceError(cause, "if it is data, {set} {header=false}")
    if rows := [row for row in rows if row.line > above]:
        _refuse_second_table(body, rows, grid.blank.union(skipped))
        _refuse_ragged(body, names or rows[0])
        if names and width > 1 and not header_rows:
            _refuse_second_header(body, rows, names)
    if skipped:
        text = f"skipped {len(skipped)} empty row(s), the first at line {skipped[0]}"
        warnings.warn(text, stacklevel=2)
    return names.cells if names else None, _without_totals(body.table).columns


def _as_wide_as(names: list[str], body: Grid) -> list[str]:
    """Allow for a separator that ends the header alone, or each row but the header."""
    spare = body.table.select(range(len(names), width := body.table.num_columns))
    if width == len(names) + 1 and len(rows_like(spare)) == len(spare):
        return [*names, ""]
    return names[:-1] if width == len(names) - 1 and not names[-1].strip() else names


def _title_length(rows: list[Row]) -> int:
    """Count the narrow top rows that are a lone cell, a comment or above a gap."""
    filled = [row.filled() for row in rows]
    table_width, length = max(multimode(places[-1] for places in filled)), 0
    for index, (row, following) in enumerate(pairwise(rows)):
        if filled[index][-1] >= table_width:
            break
        is_remark = len(filled[index]) == 1 or row.cells[0].startswith("#")
        if following.line > row.line + 1 or (is_remark and length == index):
            length = index + 1
    return length


def has_names(cells: Iterable[str], expected: Collection[str]) -> bool:
    # Half are enough, so that a header with a misspelled name is not taken for data.
    keys = set(map(name_key, cells))
    return 2 * sum(name_key(name) in keys for name in expected) >= len(expected)


def _starts_with_header(rows: list[Row], expected: Collection[str]) -> bool:
    top = rows[0]
    if expected and has_names(top.cells, expected):
        return True
    others = [row for row in rows if row.cells != top.cells]
    # Files that were joined whole repeat their header, but seldom.
    is_seldom = len(rows) - len(others) - 1 <= len(rows) / ROWS_TO_SHOW_LEVELS
    votes = _votes(top, others if is_seldom else rows[1:])
    if expected:  # Other names are no data, but one odd cell makes no header.
        return False not in votes and 2 * votes.count(True) > len(votes)
    has_number = any(NUMBER_PATTERN.fullmatch(cell.strip()) for cell in top.cells)
    if not has_number and votes.count(True) > votes.count(False):
        return True  # A name may also be one of its column's values.
    years = [int(cell) for cell in top.cells if re.fullmatch(r"(19|20)\d\d", cell)]
    numbered = len(votes) > 2 and top.cells == list(map(str, range(len(top.cells))))
    numbered |= set(np.diff(years)) in ({1}, {-1}, {5}, {10})
    next_is_names = rows[1:] and _are_names(rows[1], rows[2:])
    if numbered or (False in votes and (True in votes or next_is_names)):
        cause = f"line {top.line} could be column names or data"
        raise AdviceError(cause, "{set} {header=true or false}, or {skip_lines}")
    return False not in votes


def _votes(top: Row, rows: list[Row]) -> list[bool | None]:
    """Ask the first and last columns whether `top` holds their names."""
    width, half = len(top.cells), SAMPLE_COLUMNS // 2
    table = [row.cells for row in (top, *rows) if len(row.cells) == width]
    places = (place for place in range(width) if not half <= place < width - half)
    return [_is_name(*(cells[place].strip() for cells in table)) for place in places]


def _is_name(top: str, *cells: str) -> bool | None:
    """Say whether the top cell is unlike those below, or None if they give no sign."""
    below = Counter(cell for cell in cells if cell not in MISSING_NUMBER)
    if top in MISSING_NUMBER:
        return None
    if NUMBER_PATTERN.fullmatch(top) or top in below:
        return False
    all_numbers = below and all(map(NUMBER_PATTERN.fullmatch, below))
    all_repeat = below.total() >= ROWS_TO_SHOW_LEVELS and min(below.values()) > 1
    return True if all_numbers or all_repeat else None


def _are_names(row: Row, rows: list[Row]) -> bool:
    """Say whether a row is like no data, and plainly like names or units."""
    # The next two rows may belong to the header too.
    votes = _votes(row, rows[2:] if len(rows) > ROWS_TO_SHOW_LEVELS + 2 else rows)
    return False not in votes and votes.count(True) >= min(len(row.filled()), 2) > 0


def _refuse_second_header(body: Grid, rows: list[Row], header: Row) -> None:
    if len(copies := rows_like(body.table, header.cells)):
        cause = f"line {body.lines[copies[0]]} repeats the names of line {header.line}"
        raise AdviceError(cause, "remove it, or {set} {header_rows=1} if it is data")
    if _are_names(rows[0], rows[1:]):
        raise AdviceError(
            f"line {rows[0].line} looks like a second row of names or units",
            "{set} {header_rows=2} to skip it, {header_rows=1} if it is data, or "
            f"{{skip_lines={rows[0].line - 1}}} if it holds the names",
        )


def _refuse_second_table(body: Grid, rows: list[Row], gaps: set[int]) -> None:
    """Refuse a title, a note or new names below the first and last gaps in the data."""
    ends = sorted(line for line in gaps if line > rows[0].line and line + 1 not in gaps)
    for line in sorted({*ends[:5], *ends[-5:]}) if len(rows[0].cells) > 1 else ():
        for row in body.below(line).top(1):
            words = [c for c in row.cells if c.strip() and not NUMBER_PATTERN.match(c)]
            is_title = len(row.filled()) == len(words) == 1 and len(row.cells) != 2
            if is_title or _are_names(row, [r for r in rows if r.line < line]):
                cause = f"a second table or a note begins at line {row.line}"
                raise AdviceError(cause, "move it to a file or sheet of its own")


def _refuse_ragged(body: Grid, first: Row) -> None:
    widths = dict.fromkeys(body.lines[:1], body.table.num_columns)
    widths |= {row.line: len(row.cells) for row in body.odd}
    if line := min((x for x in widths if widths[x] != len(first.cells)), default=0):
        cause = f"line {line} has {widths[line]} cells, but line {first.line} has "
        remedy = "mend the row, or {set} {separator} or {skip_lines}"
        raise AdviceError(f"{cause}{len(first.cells)}", remedy)
    if body.odd:  # So the rows of the usual width are all in a long title.
        raise AdviceError(f"line {first.line} is below a title", "{set} {skip_lines}")


def _without_totals(table: pa.Table) -> pa.Table:
    """Leave out a last row that is labelled as a total, and holds a column's sum."""
    last = [column[-1].as_py() or "" for column in table.columns]
    label = next((cell.strip() for cell in last if TOTAL.fullmatch(cell)), None)
    if label and len(table) > 2 and any(map(ends_in_sum, table.columns)):
        warnings.warn(f"skipped the last row, {label!r}: it is a sum", stacklevel=2)
        return table[:-1]
    return table
