"""A reader for each file format."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import IO

import arff
import pandas as pd
from python_calamine import CalamineError

from rulenet.tables.layout import SAMPLE_ROWS, Row, usual_width

# A comma may be a decimal mark, so it loses a tie.
SEPARATORS = "\t;,|"
ARFF_ATTRIBUTE = r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|[^\s'"]+)\s+)"""
ARFF_INTEGER = re.compile(ARFF_ATTRIBUTE + r"integer\b")
ARFF_DATE = re.compile(ARFF_ATTRIBUTE + r"date\b.*")


def delimited_rows(
    file: IO[str], separator: str | None, skip_lines: int, expected: Collection[str]
) -> Iterator[Row]:
    """Split the lines of a text file, leaving out the blank ones."""
    lines = islice(file, skip_lines, None)
    sample = list(islice(lines, SAMPLE_ROWS))
    if any("\0" in line for line in sample):
        raise UnicodeError
    separator = separator or _guess_separator(sample, expected)
    reader = csv.reader(
        _tidied(chain(sample, lines), separator),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    line = skip_lines + 1
    try:
        for cells in reader:
            if cells:
                yield Row(line, cells)
            line = skip_lines + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"line {line} has a stray quote or a huge cell ({error})"
        ) from error


def _tidied(lines: Iterable[str], separator: str) -> Iterator[str]:
    if separator == " ":
        return (line.replace("\t", " ").strip() + "\n" for line in lines)
    return (
        "\n" if line.isspace() and separator not in line else line for line in lines
    )


def _guess_separator(lines: list[str], expected: Collection[str]) -> str:
    """Choose the separator that gives the most rows one width, of two cells or more."""

    def regular_rows(separator: str) -> int:
        reader = csv.reader(
            _tidied(lines, separator), delimiter=separator, skipinitialspace=True
        )
        widths = [len(cells) for cells in reader if cells]
        width = usual_width(widths)
        return widths.count(width) if width > 1 else 0

    if len(expected) == 1 and lines and lines[0].strip().strip('"') in expected:
        return "\t"  # One column, whose spaces and commas belong to its values.
    best = max(SEPARATORS, key=regular_rows)
    # Spaces come last, because words and timestamps hold them too.
    return next((mark for mark in (best, " ") if regular_rows(mark)), ",")


def sheet_rows(file: IO[bytes], decimal: str, skip_lines: int) -> Iterator[Row]:
    """Spell out the rows of a workbook's first sheet."""

    def spelled(cell: object) -> str:
        return str(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)

    try:
        sheet = pd.read_excel(
            file, engine="calamine", header=None, dtype=object, na_filter=False
        )
    except CalamineError as error:
        raise ValueError(f"this is not an xlsx workbook ({error})") from error
    for line, cells in enumerate(sheet.to_numpy()[skip_lines:], skip_lines + 1):
        yield Row(line, [spelled(cell) for cell in cells])


def read_arff(file: IO[str]) -> pd.DataFrame:
    # liac-arff would truncate a fraction in an integer column, and it refuses dates.
    lines = (ARFF_INTEGER.sub(r"\1numeric", line) for line in file)
    lines = (ARFF_DATE.sub(r"\1string", line) for line in lines)
    try:
        content = arff.load(lines)
    except arff.ArffException as error:
        # str(error) fails if the line that it quotes holds a percent sign.
        cause = error.message.replace("%d", str(error.line))
        raise ValueError(f"this is not valid ARFF ({cause})") from error
    types = {
        name: "float64" if declared in ("NUMERIC", "REAL") else "str"
        for name, declared in content["attributes"]
    }
    return pd.DataFrame(content["data"], columns=list(types), dtype=object).astype(
        types
    )


def read_parquet(file: IO[bytes]) -> pd.DataFrame:
    frame = pd.read_parquet(file, dtype_backend="numpy_nullable")
    named_index = [
        name for name in frame.index.names if name not in (None, *frame.columns)
    ]
    return frame.reset_index(named_index).reset_index(drop=True).rename(columns=str)
