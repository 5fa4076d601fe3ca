"""Where the table is among a file's rows: its title, its header and its data."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, pairwise
from statistics import multimode
from typing import NamedTuple, cast

import pandas as pd
import pyarrow as pa

from rulenet.tables.cells import ANY_NUMBER, MISSING_NUMBER, ends_in_sum
from rulenet.tables.names import name_key

SAMPLE_ROWS = 1000
ROWS_TO_SHOW_LEVELS = 10  # In fewer, a category may well appear only once.
BATCH_CELLS = 500_000  # As Python strings, cells take several times their final room.
TOTAL = re.compile(r"(?i)\s*(grand )?(totals?|sum):?\s*")


class Row(NamedTuple):
    line: int
    cells: list[str]

    def is_empty(self) -> bool:
        return not any(map(str.strip, self.cells))

    def filled_width(self) -> int:
        return max(place for place, cell in enumerate(self.cells, 1) if cell.strip())


class Block(NamedTuple):
    """Rows on consecutive lines, none of them empty."""

    line: int
    cells: pa.Table


def usual_width(widths: Iterable[int]) -> int:
    return max(multimode(widths), default=0)


def tabulate(
    rows: Iterator[Row | Block], header: bool | None, expected: Collection[str]
) -> pd.DataFrame:
    """Gather rows as text. Without a header, the columns are a RangeIndex."""
    sample = cast(list[Row], list(islice(rows, SAMPLE_ROWS)))
    filled = [row for row in sample if not row.is_empty()]
    if not filled and not (expected and sample):
        raise ValueError("the file is empty")
    if filled and header is not False:
        title = _title_length(filled)
        first = filled[title]
        if header or _starts_with_header(filled[title:], expected):
            top = [row for row in sample if row.line > first.line]
            first = _as_wide_as(first, top)
            return _gather(chain(top, rows), first).set_axis(
                first.cells, axis="columns"
            )
        # With no header below it, only a gap tells a title from a row that lacks cells.
        if title and first.line > filled[title - 1].line + 1:
            warnings.warn(f"skipped a title above line {first.line}", stacklevel=2)
            sample = filled = [row for row in sample if row.line >= first.line]
    return _gather(chain(sample, rows), (filled or sample)[0])


def _as_wide_as(header: Row, rows: list[Row]) -> Row:
    """Allow for a separator that ends the header alone, or each row but the header."""
    widths = {len(row.cells) for row in rows if not row.is_empty()}
    if len(widths) != 1 or abs((width := widths.pop()) - len(header.cells)) != 1:
        return header
    longer = rows if width > len(header.cells) else [header]
    if any(row.cells[-1].strip() for row in longer):
        return header
    return header._replace(cells=[*header.cells, ""][:width])


def _title_length(rows: list[Row]) -> int:
    """Count the narrow top rows that are a lone cell, a comment or above a gap."""
    widths = [row.filled_width() for row in rows]
    table_width = usual_width(widths)
    length = 0
    for index, (row, following) in enumerate(pairwise(rows)):
        if widths[index] >= table_width:
            break
        is_remark = widths[index] == 1 or row.cells[0].startswith("#")
        if following.line > row.line + 1 or (is_remark and length == index):
            length = index + 1
    return length


def has_names(cells: Iterable[str], expected: Collection[str]) -> bool:
    # Half are enough, so that a header with a misspelled name is not taken for data.
    keys = set(map(name_key, cells))
    return 2 * sum(name_key(name) in keys for name in expected) >= len(expected)


def _starts_with_header(rows: list[Row], expected: Collection[str]) -> bool:
    if expected and has_names(rows[0].cells, expected):
        return True
    width, votes = len(rows[0].cells), _votes(rows)
    if expected:  # Other names are no data, but one odd cell makes no header.
        return False not in votes and 2 * votes.count(True) > width
    _refuse_second_header(rows)
    numbered = width > 2 and rows[0].cells == [str(place) for place in range(width)]
    if numbered or (True in votes and False in votes):
        raise ValueError(
            f"line {rows[0].line} could be column names or data: "
            "set header to true or false"
        )
    return False not in votes


def _refuse_second_header(rows: list[Row]) -> None:
    """Files that were joined whole would pass for one without a header."""
    copies = [row.line for row in rows[1:] if row.cells == rows[0].cells]
    if not 0 < len(copies) <= len(rows) / ROWS_TO_SHOW_LEVELS:
        return
    votes = _votes([row for row in rows if row.line not in copies])
    if True in votes and False not in votes:
        raise ValueError(
            f"line {copies[0]} repeats the names of line {rows[0].line}: "
            "remove it, or set header to false if both are data"
        )


def _votes(rows: list[Row]) -> list[bool | None]:
    width = len(rows[0].cells)
    columns = zip(*(row.cells for row in rows if len(row.cells) == width), strict=True)
    return [_is_name([cell.strip() for cell in column]) for column in columns]


def _is_name(column: Sequence[str]) -> bool | None:
    """Say whether the top cell is unlike those below, or None if they give no sign."""
    top, is_number = column[0], re.compile(ANY_NUMBER).fullmatch
    below = Counter(cell for cell in column[1:] if cell not in MISSING_NUMBER)
    if top in MISSING_NUMBER:
        return None
    if is_number(top) or top in below:
        return False
    all_numbers = below and all(map(is_number, below))
    all_repeat = below.total() >= ROWS_TO_SHOW_LEVELS and min(below.values()) > 1
    return True if all_numbers or all_repeat else None


def _gather(rows: Iterator[Row | Block], first: Row) -> pd.DataFrame:
    width = len(first.cells)
    schema = pa.schema({str(place): pa.large_string() for place in range(width)})
    tables = []
    for kind, run in groupby(_data(rows, first), type):
        if kind is list:
            while batch := list(islice(run, BATCH_CELLS // width + 1)):
                tables.append(pa.table(list(zip(*batch, strict=True)), schema=schema))
        else:
            tables.extend(run)
    if not tables:
        raise ValueError(
            "there is a header but no rows (if it is data, set header to false)"
        )
    cells = pa.concat_tables(tables).to_pandas(use_threads=False)
    return _without_totals(cells.set_axis(range(width), axis="columns"))


def _data(rows: Iterator[Row | Block], first: Row) -> Iterator[list[str] | pa.Table]:
    width = len(first.cells)
    skipped: list[int] = []
    for row in _minding_gaps(rows) if width == 1 else rows:
        count = len(row.cells) if isinstance(row, Row) else row.cells.num_columns
        # In a table of one column, an empty cell is the only way to be missing.
        if isinstance(row, Row) and row.is_empty() and not width == count == 1:
            skipped.append(row.line)
        elif count == width:
            yield row.cells
        else:
            raise ValueError(
                f"line {row.line} has {count} cells, but line {first.line} "
                f"has {width}: mend the row, or set separator or skip_lines"
            )
    if skipped:
        warnings.warn(
            f"skipped {len(skipped)} empty row(s), the first at line {skipped[0]}",
            stacklevel=2,
        )


def _minding_gaps(rows: Iterator[Row | Block]) -> Iterator[Row | Block]:
    """Warn of blank lines in a single column, where they may be its empty cells."""
    gaps, due = [], 0
    for row in rows:
        if due and row.line > due:
            gaps.append(due)
        is_row = isinstance(row, Row)
        due = row.line + (1 + row.cells[0].count("\n") if is_row else len(row.cells))
        yield row
    if gaps:
        warnings.warn(
            f"skipped blank lines in {len(gaps)} place(s), the first at line "
            f"{gaps[0]}: write ? for a missing value",
            stacklevel=2,
        )


def _without_totals(cells: pd.DataFrame) -> pd.DataFrame:
    """Leave out a last row that is labelled as a total, and holds a column's sum."""
    labels = [cell.strip() for cell in cells.iloc[-1] if TOTAL.fullmatch(cell)]
    if labels and len(cells) > 2 and any(ends_in_sum(c) for _, c in cells.items()):
        warnings.warn(f"skipped the last row, {labels[0]!r}: it is a sum", stacklevel=2)
        return cells.iloc[:-1]
    return cells
