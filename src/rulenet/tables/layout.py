"""Where the table is among a file's rows: its title, its header and its data."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, pairwise
from statistics import multimode
from typing import NamedTuple

import pandas as pd

from rulenet.tables.cells import ANY_NUMBER, MISSING_NUMBER

SAMPLE_ROWS = 1000
ROWS_TO_SHOW_LEVELS = 10  # In fewer, a category may well appear only once.
BATCH_CELLS = 500_000  # As Python strings, cells take several times their final room.


class Row(NamedTuple):
    line: int
    cells: list[str]

    def is_empty(self) -> bool:
        return not any(map(str.strip, self.cells))

    def filled_width(self) -> int:
        return max(place for place, cell in enumerate(self.cells, 1) if cell.strip())


def usual_width(widths: Iterable[int]) -> int:
    return max(multimode(widths), default=0)


def tabulate(
    rows: Iterator[Row], header: bool | None, expected: Collection[str]
) -> pd.DataFrame:
    """Gather rows as text. Without a header, the columns are a RangeIndex."""
    sample = list(islice(rows, SAMPLE_ROWS))
    filled = [row for row in sample if not row.is_empty()]
    if not filled and not (expected and sample):
        raise ValueError("the file is empty")
    if filled and header is not False:
        table = filled[_title_length(filled) :]
        if header or _starts_with_header(table, expected):
            line, names = table[0]
            below = chain((row for row in sample if row.line > line), rows)
            return _gather(below, table[0]).set_axis(names, axis="columns")
    return _gather(chain(sample, rows), (filled or sample)[0])


def _title_length(rows: list[Row]) -> int:
    """Count the top rows that are a lone cell, or narrow and above a gap."""
    widths = [row.filled_width() for row in rows]
    table_width = usual_width(widths)
    length = 0
    for index, (row, following) in enumerate(pairwise(rows)):
        if widths[index] >= table_width:
            break
        if following.line > row.line + 1 or (widths[index] == 1 and length == index):
            length = index + 1
    return length


def _has_names(row: Row, expected: Collection[str]) -> bool:
    # Half are enough, so that a header with a misspelled name is not taken for data.
    cells = {cell.strip().casefold() for cell in row.cells}
    found = sum(name.strip().casefold() in cells for name in expected)
    return 2 * found >= len(expected) > 0


def _starts_with_header(rows: list[Row], expected: Collection[str]) -> bool:
    if expected:
        return _has_names(rows[0], expected)
    width = len(rows[0].cells)
    sample = pd.DataFrame([row.cells for row in rows if len(row.cells) == width])
    votes = {_is_name(sample[place].str.strip()) for place in sample.columns}
    numbered = width > 2 and rows[0].cells == [str(place) for place in range(width)]
    if numbered or votes >= {True, False}:
        raise ValueError(
            f"line {rows[0].line} could be column names or data: "
            "set header to true or false"
        )
    return False not in votes


def _is_name(column: pd.Series) -> bool | None:
    """Say whether the top cell is unlike those below, or None if they give no sign."""
    top, below = column.iloc[0], column.iloc[1:]
    below = below[~below.isin(MISSING_NUMBER)]
    if top in MISSING_NUMBER:
        return None
    if re.fullmatch(ANY_NUMBER, top) or below.eq(top).any():
        return False
    all_numbers = len(below) > 0 and below.str.fullmatch(ANY_NUMBER).all()
    all_repeat = (
        len(below) >= ROWS_TO_SHOW_LEVELS and below.duplicated(keep=False).all()
    )
    return True if all_numbers or all_repeat else None


def _gather(rows: Iterator[Row], first: Row) -> pd.DataFrame:
    width = len(first.cells)
    data = _data_rows(rows, first)
    batches = []
    while batch := list(islice(data, BATCH_CELLS // width + 1)):
        batches.append(pd.DataFrame(batch, dtype="str"))
    if not batches:
        raise ValueError(
            "there is a header but no rows (if it is data, set header to false)"
        )
    return pd.concat(batches, ignore_index=True)


def _data_rows(rows: Iterator[Row], first: Row) -> Iterator[list[str]]:
    width = len(first.cells)
    skipped = []
    for row in rows:
        # In a table of one column, an empty cell is the only way to be missing.
        if row.is_empty() and not width == len(row.cells) == 1:
            skipped.append(row.line)
        elif len(row.cells) == width:
            yield row.cells
        else:
            raise ValueError(
                f"line {row.line} has {len(row.cells)} cells, but line {first.line} "
                f"has {width}: mend the row, or set separator or skip_lines"
            )
    if skipped:
        warnings.warn(
            f"skipped {len(skipped)} empty row(s), the first at line {skipped[0]}",
            stacklevel=2,
        )
