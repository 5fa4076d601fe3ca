"""Table files as DataFrames, with the columns that the caller asks for."""

import codecs
import csv
import gzip
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from io import TextIOWrapper
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple

import pandas as pd

from rulenet.tables import formats
from rulenet.tables.cells import (
    Kind,
    column_kinds,
    decimal_mark,
    has_percents,
    parsed,
    spelled,
    stored_numbers,
)
from rulenet.tables.delimited import delimited_rows
from rulenet.tables.layout import has_names, tabulate
from rulenet.tables.names import named, named_as_in_training, require, tidy_name

__all__ = ["Kind", "column_kinds", "read_frame", "read_table", "split_target"]

Habits = dict[str, str]  # The decimal mark that was seen with a separator.
WORKBOOKS, PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")
UNREADABLE = ValueError, EOFError, csv.Error, gzip.BadGzipFile, zlib.error
WIDE_MARKS = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
BLOCK_BYTES = 2**20


def read_table(
    path: str | PathLike[str],
    target: str | None = None,
    *,
    ignore: str | Iterable[str] = (),
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    skip_lines: int = 0,
    encoding: str = "utf-8",
    missing: str | Iterable[str] = (),
    sheet: str | None = None,
) -> tuple[pd.DataFrame, pd.Series]:
    """Read a local table file as inputs `X` and target `y`.

    Args:
        path: Delimited text or ARFF (either may be gzipped), Parquet or xlsx.
        target: The column to predict; by default the last that is not ignored.
        ignore: Columns to leave out.
        header: Whether the first row holds the names; guessed by default.
        separator: The character between cells; guessed by default.
        decimal: The decimal mark, "." or ","; guessed by default.
        skip_lines: How many lines at the top are no part of the table.
        encoding: The encoding of a text file.
        missing: Words that stand for no value, beside the usual ones.
        sheet: The name of a workbook's sheet; by default the first with a table.
    """
    ignore = _as_list(ignore)
    frame = read_frame(
        path,
        ignore=ignore,
        header=header,
        separator=separator,
        decimal=decimal,
        skip_lines=skip_lines,
        encoding=encoding,
        missing=missing,
        sheet=sheet,
    )
    return split_target(frame, target, ignore=ignore)


def read_frame(
    path: str | PathLike[str],
    kinds: Mapping[str, Kind] | None = None,
    *,
    target: str | None = None,
    ignore: str | Iterable[str] = (),
    **options: Any,
) -> pd.DataFrame:
    """Read every row and column of a file, in order. The options are `read_table`'s.

    `kinds` is `column_kinds` of the training file: its columns are then read as they
    were in training, and the file must have them all but `target` and `ignore`.
    Ignored columns, and those that `kinds` lacks, come back as text.
    """
    return Reader(**options).read(path, kinds or {}, target, ignore).frame


class Reading(NamedTuple):
    """A table, and how its numbers were written."""

    frame: pd.DataFrame
    habits: Habits
    percents: list[str]  # The columns of numbers that had a %.


@dataclass(frozen=True, kw_only=True)
class Reader:
    """The options of `read_table` that say how a file is written."""

    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    skip_lines: int = 0
    encoding: str = "utf-8"
    missing: str | Iterable[str] = ()
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.separator is not None and len(self.separator) != 1:
            raise ValueError(f"separator must be one character, not {self.separator!r}")
        if self.skip_lines < 0:
            raise ValueError(f"skip_lines must be 0 or more, not {self.skip_lines}")

    def read(
        self,
        path: str | PathLike[str],
        kinds: Mapping[str, Kind],
        target: str | None,
        ignore: str | Iterable[str],
        habits: Habits | None = None,
    ) -> Reading:
        """Do as `read_frame`. The training file's `habits` tell what `1.234` means."""
        ignored = set(map(tidy_name, _as_list(ignore)))
        inputs = [n for n in kinds if n != target and tidy_name(n) not in ignored]
        try:
            cells, declared, separator = self._cells(Path(path), inputs)
            if cells.empty:
                raise ValueError("the table has no rows")
            if kinds:
                cells = named_as_in_training(cells, list(kinds), inputs, target)
                wanted = {name: kinds.get(name, "text") for name in cells.columns}
            else:
                cells = named(cells)
                wanted = {tidy_name(name): kind for name, kind in declared.items()}
            wanted |= {n: "text" for n in cells.columns if tidy_name(n) in ignored}
            columns = {str(name): column for name, column in cells.items()}
            del cells  # So that each column's text is freed once it is parsed.
            return self._parsed(columns, wanted, separator, habits or {})
        except UnicodeError as error:
            raise ValueError(
                f"{path}: this is not {self.encoding} text; if it is text, set "
                "encoding (such as cp1252), and else save it as CSV, xlsx or Parquet"
            ) from error
        except UNREADABLE as error:
            raise ValueError(f"{path}: {' '.join(str(error).splitlines())}") from error

    def corrections(self, path: Path, inputs: Collection[str]) -> dict[str, Any]:
        """Give the options that a file plainly needs in place of these.

        Another file's would garble its words, or skip its rows, without an error.
        """
        found: dict[str, Any] = {}
        suffix = path.suffix.lower()
        if not path.is_file():  # A pipe can be read only once.
            return found
        if suffix in PARQUET or is_arff(path):
            found["skip_lines"] = 0
        with suppress(*UNREADABLE):  # Reading the whole will name the cause.
            if (
                self.encoding != "utf-8"
                and suffix not in WORKBOOKS
                and _is_unicode(path)
            ):
                found["encoding"] = "utf-8"
            reader = replace(self, **found)
            if reader.skip_lines and reader.header is not False:
                top = enumerate(reader._top_lines(path))
                if headers := [line for line, cells in top if has_names(cells, inputs)]:
                    found["skip_lines"] = headers[-1]
        return found

    def _top_lines(self, path: Path) -> list[list[str]]:
        """Split roughly the lines to skip, and the next."""
        count = self.skip_lines + 1
        if path.suffix.lower() in WORKBOOKS:
            with path.open("rb") as file:
                rows = formats.sheet_rows(file, self.sheet, ".", 0)
                return [row.cells for row in islice(rows, count)]
        with self._text(path) as text:
            lines = [line.replace('"', "") for line in islice(text, count)]
        return [[*re.split("[\t;,|]", line), *line.split()] for line in lines]

    def _cells(
        self, path: Path, inputs: Collection[str]
    ) -> tuple[pd.DataFrame, dict[str, Kind], str]:
        """Give a file's cells, the kinds that it declares and its separator, if any."""
        suffix, skip_lines = path.suffix.lower(), self.skip_lines
        # The readers get an open file, so none takes the path for a URL or a pattern.
        if suffix in WORKBOOKS:
            with path.open("rb") as file:
                mark = self.decimal or "."
                sheet = formats.sheet_rows(file, self.sheet, mark, skip_lines)
                return tabulate(sheet, self.header, inputs), {}, ""
        if suffix in PARQUET:
            with path.open("rb") as file:
                cells = formats.read_parquet(file)
            return cells, column_kinds(cells), ""
        with self._text(path) as text:
            if is_arff(path):
                cells = formats.read_arff(text)
                return cells, column_kinds(cells), ""
            rows, separator = delimited_rows(text, self.separator, skip_lines, inputs)
            return tabulate(rows, self.header, inputs), {}, separator

    @contextmanager
    def _text(self, path: Path) -> Iterator[IO[str]]:
        try:
            encoding = codecs.lookup(self.encoding).name
        except LookupError as error:
            raise ValueError(error) from error
        with _bytes(path) as file:
            if encoding == "utf-8":
                is_wide = file.peek(2).startswith(WIDE_MARKS)
                encoding = "utf-16" if is_wide else "utf-8-sig"
            with TextIOWrapper(file, encoding) as text:
                yield text

    def _parsed(
        self,
        columns: dict[str, Any],
        kinds: Mapping[str, Kind],
        separator: str,
        habits: Habits,
    ) -> Reading:
        """Give each column its kind, in place."""
        missing, texts = [word.strip() for word in _as_list(self.missing)], []
        for name, column in columns.items():
            is_number = pd.api.types.is_any_real_numeric_dtype(column)
            if is_number and kinds.get(name) != "text":
                columns[name] = stored_numbers(column, missing)
            else:
                columns[name] = spelled(column)
                texts.append(name)
        mark = self.decimal or decimal_mark(
            {name: columns[name] for name in texts if kinds.get(name) != "text"},
            separator,
            habits.get(separator),
        )
        percents = []
        for name in texts:
            cells = columns[name]
            columns[name] = parsed(name, cells, kinds.get(name), mark or ".", missing)
            if columns[name].dtype != "str" and has_percents(cells):
                percents.append(name)
        habits = {separator: mark} if separator and mark else {}
        return Reading(pd.DataFrame(columns, copy=False), habits, percents)


def split_target(
    frame: pd.DataFrame, target: str | None = None, *, ignore: str | Iterable[str] = ()
) -> tuple[pd.DataFrame, pd.Series]:
    """Part a table from `read_frame` into inputs and target, as `read_table` does."""
    ignored = list(map(tidy_name, _as_list(ignore)))
    require(ignored, frame)
    kept = frame.drop(columns=ignored)
    if len(kept.columns) < 2:
        raise ValueError(
            f"a target and at least one input are needed, but there is only "
            f"{list(kept.columns)}: check separator and ignore"
        )
    target = kept.columns[-1] if target is None else tidy_name(str(target))
    require([target], frame)
    if target in ignored:
        raise ValueError(f"column {target!r} is both the target and ignored")
    return kept.drop(columns=target), kept[target]


def is_arff(path: str | PathLike[str]) -> bool:
    return str(path).lower().endswith((".arff", ".arff.gz"))


def _bytes(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _is_unicode(path: Path) -> bool:
    """Say whether a file has a byte-order mark, or UTF-8 beyond ASCII."""
    with _bytes(path) as file:
        blocks = iter(lambda: file.read(BLOCK_BYTES) + file.readline(), b"")
        block = next((each for each in blocks if not each.isascii()), b"")
    is_utf8 = block and block.decode(errors="ignore").encode() == block
    return bool(is_utf8) or block.startswith(WIDE_MARKS)


def _as_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))
