"""Readers of workbooks, ARFF and Parquet."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import IO, Any

import arff
import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
)

from rulenet.checks import unknown
from rulenet.tables.layout import Row

WORKSHEET = SheetTypeEnum.WorkSheet
ARFF_ATTRIBUTE = r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|[^\s'"]+)\s+)"""
ARFF_NUMBER = re.compile(ARFF_ATTRIBUTE + r"(integer|real|numeric)\b.*")
ARFF_DATE = re.compile(ARFF_ATTRIBUTE + r"date\b.*")
ARFF_WORD = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s,]+""")


def sheet_rows(
    file: IO[bytes], sheet: str | None, decimal: str, skip_lines: int
) -> Iterator[Row]:
    """Spell out the rows of a sheet: by default the first with more than one column."""

    try:
        book = CalamineWorkbook.from_filelike(file)
        names = [each.name for each in book.sheets_metadata if each.typ == WORKSHEET]
        if sheet not in (None, *names):
            raise unknown("sheet", str(sheet), names)
        sheets = []
        for name in names if sheet is None else [sheet]:
            found = book.get_sheet_by_name(name, load_merged_cells=True)
            sheets.append(_sheet_cells(found))
            if _width(sheets[-1]) > 1:
                break
    except CalamineError as error:
        raise ValueError(f"this is not an xlsx workbook ({error})") from error
    table = max(sheets, key=_width, default=[])
    for line, cells in enumerate(table[skip_lines:], skip_lines + 1):
        yield Row(line, [_spelled(cell, decimal) for cell in cells])


def _sheet_cells(sheet: CalamineSheet) -> list[list[Any]]:
    """Give a sheet's rows. Cells that are merged down a column all hold its value."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right < _width(rows):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _width(rows: list[list[Any]]) -> int:
    return len(rows[0]) if rows else 0


def _spelled(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return str(int(cell) if cell.is_integer() else cell).replace(".", decimal)
    return f"{cell} 00:00:00" if type(cell) is date else str(cell)


def read_arff(file: IO[str]) -> pd.DataFrame:
    try:
        content = arff.load(_strict_arff(file))
    except arff.ArffException as error:
        # str(error) fails if the line that it quotes holds a percent sign.
        cause = error.message.replace("%d", str(error.line))
        raise ValueError(f"this is not valid ARFF ({cause})") from error
    types = {
        name: "float64" if declared == "NUMERIC" else "str"
        for name, declared in content["attributes"]
    }
    return pd.DataFrame(content["data"], columns=list(types), dtype=object).astype(
        types
    )


def _strict_arff(file: IO[str]) -> Iterator[str]:
    """Respell what is usual in ARFF files but liac-arff refuses, line for line."""
    width = 0
    for line in file:
        line = re.sub(r"^\s*(@\w+)\s+", r"\1 ", line)
        width += line.lower().startswith("@attribute")
        # It would also truncate a fraction in an integer column.
        yield ARFF_DATE.sub(r"\1string", ARFF_NUMBER.sub(r"\1numeric", line))
        if line.lower().startswith("@data"):
            break
    for line in map(str.strip, file):
        if line.count(",") != width - 1 and not line.startswith(("{", "%")):
            words = ARFF_WORD.findall(line)  # Any run of commas and spaces parts them.
            line = ",".join(words) if len(words) == width else line
        yield line


def read_parquet(file: IO[bytes]) -> pd.DataFrame:
    frame = pd.read_parquet(file, dtype_backend="numpy_nullable")
    named_index = [
        name for name in frame.index.names if name not in (None, *frame.columns)
    ]
    frame = frame.reset_index(named_index).reset_index(drop=True).rename(columns=str)
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = frame[name].map(_plain, na_action="ignore").infer_objects()
    return frame


def _plain(cell: object) -> object:
    """Give a database's exact number as a number, and bytes as text."""
    if isinstance(cell, Decimal):
        return int(cell) if cell.as_tuple().exponent == 0 else float(cell)
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell
