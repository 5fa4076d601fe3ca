"""Readers of workbooks, ARFF and Parquet."""

import re
from collections.abc import Iterator
from typing import IO, Any

import arff
import pandas as pd
from python_calamine import CalamineError

from rulenet.checks import unknown
from rulenet.tables.layout import Row

AS_WRITTEN: dict[str, Any] = {"header": None, "dtype": object, "na_filter": False}
ARFF_ATTRIBUTE = r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|[^\s'"]+)\s+)"""
ARFF_NUMBER = re.compile(ARFF_ATTRIBUTE + r"(integer|real|numeric)\b.*")
ARFF_DATE = re.compile(ARFF_ATTRIBUTE + r"date\b.*")
ARFF_WORD = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\S+""")


def sheet_rows(
    file: IO[bytes], sheet: str | None, decimal: str, skip_lines: int
) -> Iterator[Row]:
    """Spell out the rows of a sheet: by default the first with more than one column."""

    def spelled(cell: object) -> str:
        return str(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)

    try:
        with pd.ExcelFile(file, engine="calamine") as book:
            names = list(map(str, book.sheet_names))
            if sheet not in (None, *names):
                raise unknown("sheet", str(sheet), names)
            sheets = []
            for name in names if sheet is None else [sheet]:
                sheets.append(pd.read_excel(book, name, **AS_WRITTEN))
                if sheets[-1].shape[1] > 1:
                    break
    except CalamineError as error:
        raise ValueError(f"this is not an xlsx workbook ({error})") from error
    table = max(sheets, key=lambda each: each.shape[1]).to_numpy()
    for line, cells in enumerate(table[skip_lines:], skip_lines + 1):
        yield Row(line, [spelled(cell) for cell in cells])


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
        if line.endswith(",") and line.count(",") == width:
            line = line[:-1]
        elif "," not in line and not line.startswith("{"):
            line = ",".join(ARFF_WORD.findall(line))
        yield line


def read_parquet(file: IO[bytes]) -> pd.DataFrame:
    frame = pd.read_parquet(file, dtype_backend="numpy_nullable")
    named_index = [
        name for name in frame.index.names if name not in (None, *frame.columns)
    ]
    return frame.reset_index(named_index).reset_index(drop=True).rename(columns=str)
