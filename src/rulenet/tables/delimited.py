"""Delimited text. Python's reader says what it means, and Arrow's speeds that up."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rulenet.tables.layout import SAMPLE_ROWS, Block, Row, usual_width
from rulenet.tables.names import name_key

# A comma may be a decimal mark, so it loses a tie.
SEPARATORS = "\t;,|"
BLOCK_CHARACTERS = 2_000_000


def delimited_rows(
    file: IO[str], separator: str | None, skip_lines: int, expected: Collection[str]
) -> tuple[Iterator[Row | Block], str]:
    """Split a text file, leaving out its blank lines, and say which separator did.

    The first `SAMPLE_ROWS` always come one by one.
    """
    sample = list(islice(file, skip_lines, skip_lines + SAMPLE_ROWS))
    if any("\0" in line for line in sample):
        raise UnicodeError
    separator = separator or _guess_separator(sample, expected)
    return _split(sample, file, separator, skip_lines), separator


def _split(
    lines: list[str], file: IO[str], separator: str, done: int
) -> Iterator[Row | Block]:
    widths: list[int] = []
    while lines:
        is_sampled = len(widths) >= SAMPLE_ROWS
        if is_sampled and (cells := _plain(lines, separator, usual_width(widths))):
            yield Block(done + 1, cells)
            done += len(lines)
        else:
            # A quoted cell may run on past these lines.
            reader, start = _reader(chain(lines, file), separator, strict=True), done
            while reader.line_num < len(lines):
                if row := _next_row(reader, done + 1):
                    yield Row(done + 1, row)
                    if not is_sampled:
                        widths.append(len(row))
                done = start + reader.line_num
        lines = file.readlines(BLOCK_CHARACTERS if widths[SAMPLE_ROWS - 1 :] else 1)


def _next_row(reader: Iterator[list[str]], line: int) -> list[str]:
    try:
        return next(reader)
    except csv.Error as error:
        raise ValueError(
            f"line {line} has a stray quote or a huge cell ({error})"
        ) from error


def _plain(lines: list[str], separator: str, width: int) -> pa.Table | None:
    """Split lines at speed, if each is a whole row of `width` cells and not empty.

    Arrow lets a stray quote swallow rows, so it gets only quotes around a whole cell.
    """
    if separator == " ":
        lines = list(_tidied(lines, separator))
    text = "".join(lines)
    if '"' in text:
        mark = re.escape(separator)
        cell = rf'("([^"]|"")*"|[^"{mark}]{"+" if separator == " " else "*"})'
        is_whole = pc.match_substring_regex(lines, rf"^{cell}({mark}{cell})*\n?$")
        if not pc.all(is_whole).as_py():
            return None
    elif separator == " ":
        while "  " in text:
            text = text.replace("  ", " ")
    names, data = list(map(str, range(width))), text.encode()
    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string())
            ),
        )
    except ValueError:
        return None
    return cells if len(cells) == len(lines) and not _has_empty_row(cells) else None


def _has_empty_row(cells: pa.Table) -> bool:
    is_empty = pa.scalar(True)
    for column in cells.columns:
        is_empty = pc.and_(is_empty, pc.equal(pc.utf8_trim_whitespace(column), ""))
        if not pc.any(is_empty).as_py():
            return False
    return True


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    tidied = _tidied(lines, separator)
    return csv.reader(tidied, delimiter=separator, skipinitialspace=True, strict=strict)


def _tidied(lines: Iterable[str], separator: str) -> Iterator[str]:
    if separator == " ":
        return (line.replace("\t", " ").strip() + "\n" for line in lines)
    return (
        "\n" if line.isspace() and separator not in line else line for line in lines
    )


def _guess_separator(lines: list[str], expected: Collection[str]) -> str:
    """Choose the separator that gives the most rows one width, of two cells or more."""

    def regular_rows(separator: str) -> int:
        if not any(separator in line for line in lines):
            return 0
        widths = [len(row) for row in _reader(lines, separator, strict=False) if row]
        width = usual_width(widths)
        return widths.count(width) if width > 1 else 0

    top = lines[0].strip().strip('"') if lines else ""
    if len(expected) == 1 and name_key(top) in map(name_key, expected):
        return "\t"  # One column, whose spaces and commas belong to its values.
    best = max(SEPARATORS, key=regular_rows)
    # Spaces come last, because words and timestamps hold them too.
    return next((mark for mark in (best, " ") if regular_rows(mark)), ",")
