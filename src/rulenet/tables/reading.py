"""Table files as DataFrames, with the columns that the caller asks for."""

import codecs
import gzip
import re
import warnings
import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import pandas as pd
import pyarrow.compute as pc

from rulenet.checks import Count, Within, checked
from rulenet.tables import cells, formats, names
from rulenet.tables.advice import AdviceError, AdviceWarning
from rulenet.tables.cells import TYPED_POINT, Kind, narrowed, spelled
from rulenet.tables.cells import column_kinds as column_kinds
from rulenet.tables.delimited import delimited_grid
from rulenet.tables.layout import has_names, tabulate
from rulenet.tables.names import require, tidy_name

Habits = dict[str, str]  # The decimal mark that was seen with a separator.
WORKBOOKS = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
UNREADABLE = ValueError, EOFError, LookupError, gzip.BadGzipFile, zlib.error


def read_table(
    path: str | PathLike[str],
    target: str | None = None,
    *,
    ignore: str | Iterable[str] = (),
    **options: Any,
) -> tuple[pd.DataFrame, pd.Series]:
    """Read a local file as inputs and a `target`: by default the last column.

    `ignore` leaves columns out, and the `options` are those of `Reader`.
    """
    frame = read_frame(path, ignore=(ignore := _as_list(ignore)), **options)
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
    """How a file is written. What is None is worked out from the file."""

    header: bool | None = None  # Whether the first row holds the names.
    header_rows: int | None = None  # How many rows the header takes.
    separator: str | None = None
    quote: str | None = None  # What encloses a cell, or "none".
    decimal: str | None = None
    day_first: bool | None = None  # Whether 01/02/2024 is in February.
    skip_lines: int = 0  # How many lines at the top are no part of the table.
    encoding: str = "utf-8"
    missing: str | Iterable[str] = ()  # More words that stand for no value.
    sheet: str | None = None
    remembered: Collection[str] = ()  # The options that are another file's.

    def __post_init__(self) -> None:
        checked("decimal", self.decimal, Literal[".", ","] | None)
        checked("quote", self.quote, Literal['"', "'", "none"] | None)
        checked("header_rows", self.header_rows, Annotated[int, Within(1, 15)] | None)
        checked("skip_lines", self.skip_lines, Count)
        if self.separator is not None and len(self.separator) != 1:
            raise ValueError(f"separator must be one character, not {self.separator!r}")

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
            header, found, separator = self._cells(Path(path), inputs)
            if not found or not len(found[0]):
                raise ValueError("the table has no rows")
            if kinds and header is None:
                columns = names.in_order(found, list(kinds), inputs, target)
            else:
                columns = names.by_header(header, found)
            if kinds:
                columns = names.as_in_training(columns, list(kinds), inputs)
            found.clear()  # So that each column's text is freed once it is parsed.
            wanted = {name: kinds.get(name, "text") for name in columns if kinds}
            wanted |= {name: "text" for name in columns if tidy_name(name) in ignored}
            return self._parsed(columns, wanted, separator, habits or {})
        except UnicodeError as error:
            remedy = "{set} {encoding} (such as cp1252), or save it as CSV or xlsx"
            cause = f"{path}: this is not {self.encoding} text"
            raise AdviceError(cause, remedy) from error
        except UNREADABLE as error:
            cause, remedy = error.args if type(error) is AdviceError else (error, "")
            cause = "a row is over 16 MB" if "straddling obj" in str(cause) else cause
            cause = " ".join(f"{path}: {cause}".splitlines())
            raise AdviceError(cause, remedy) from error

    def _cells(self, path: Path, inputs: Collection[str]) -> tuple[Any, list[Any], str]:
        """Give the header, the columns (Series if typed) and the separator."""
        suffix, skip = path.suffix.lower(), self.skip_lines
        if suffix in WORKBOOKS:
            grid, separator = formats.sheet_grid(path, self.sheet), ""
            grid = grid.below(self._skipped(grid.top(skip + 1), inputs))
        elif is_arff(path):
            return *formats.read_arff(self._text(path).decode()), ""
        elif suffix in (".parquet", ".pq") or any(path.rglob("*.parquet")):
            return *formats.read_parquet(path), ""
        else:
            lines = self._text(path).split(b"\n", skip)
            top = (x.partition(b"\n")[0].decode() for x in lines)
            words = ([*re.split("[\t;,|]", x), *x.split()] for x in top)
            skip = self._skipped(enumerate(words, 1), inputs)
            options = self.separator, self.quote, skip + 1, inputs
            grid, separator = delimited_grid(b"\n".join(lines[skip:]), *options)
        return *tabulate(grid, self.header, self.header_rows, inputs), separator

    def _skipped(self, top: Iterable[tuple[int, Any]], inputs: Collection[str]) -> int:
        """Count the lines to skip. Another file's count must not swallow our header."""
        if "skip_lines" not in self.remembered or not self.skip_lines:
            return self.skip_lines
        headers = [n - 1 for n, row in top if has_names(row, inputs)]
        if headers and self.header is not False:
            return min(headers[-1], self.skip_lines)
        cause = f"skipped {self.skip_lines} line(s), as in training"
        warnings.warn(
            AdviceWarning(cause, "if they are data, {set} {skip_lines=0}"), stacklevel=2
        )
        return self.skip_lines

    def _text(self, path: Path) -> bytes:
        """Give a text file as UTF-8, with one kind of line break."""
        data, encoding = path.read_bytes(), codecs.lookup(self.encoding).name
        data = gzip.decompress(data) if path.suffix.lower() == ".gz" else data
        is_open = encoding == "utf-8" or "encoding" in self.remembered
        is_utf8 = data.isascii() or data.decode(errors="ignore").encode() == data
        if is_open and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = "utf-16"
        elif is_open and is_utf8 and b"\0" not in data:
            data, encoding = data.removeprefix(codecs.BOM_UTF8), ""
        data = data.decode(encoding).encode() if encoding else data
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if (place := data.find(b"\0")) >= 0:
            if 4 * data.count(b"\0") > len(data):  # As in UTF-16, or in no text at all.
                raise UnicodeError
            line = data.count(b"\n", 0, place) + 1
            raise ValueError(f"line {line} has a NUL character: remove it")
        return data

    def _parsed(
        self, columns: Any, kinds: dict[str, Kind], separator: str, habits: Habits
    ) -> Reading:
        """Give each column its kind, in place."""
        missing = [word.strip() for word in _as_list(self.missing)]
        attrs = getattr(next(iter(columns.values())), "attrs", {})
        for name, column in columns.items():
            if isinstance(column, pd.Series):
                stored = column.dtype.kind in "iuf" and kinds.get(name) != "text"
                kinds.setdefault(name, "number" if stored else "text")
                columns[name] = narrowed(column, missing) if stored else spelled(column)
        texts = [name for name in columns if not isinstance(columns[name], pd.Series)]
        numbers = {name: columns[name] for name in texts if kinds.get(name) != "text"}
        habit = habits.get(separator)
        mark = self.decimal or cells.decimal_mark(numbers, separator, habit)
        habits, mark = {separator: mark} if separator and mark else {}, mark or "."
        for name in () if separator else texts:
            point = mark if name in numbers else "."
            columns[name] = pc.replace_substring(columns[name], TYPED_POINT, point)
        likely = {n: columns[n] for n in numbers if cells.starts_as_number(columns[n])}
        columns |= (numbers := cells.bare_numbers(likely, mark, missing))
        percents = []
        for name in (name for name in texts if name not in numbers):
            text = spelled(columns[name])
            columns[name] = cells.parsed(name, text, kinds.get(name), mark, missing)
            if columns[name].dtype != "str" and cells.has(text, "%"):
                percents.append(name)
        # A copy gathers like columns into blocks, which makes a wide table quick.
        frame = pd.DataFrame(columns, copy=len(columns) > 100)
        frame.attrs = attrs
        return Reading(frame, habits, percents)


def split_target(
    frame: pd.DataFrame, target: str | None = None, *, ignore: str | Iterable[str] = ()
) -> tuple[pd.DataFrame, pd.Series]:
    """Part a table from `read_frame` into inputs and target, as `read_table` does."""
    ignored = list(map(tidy_name, _as_list(ignore)))
    require(ignored, frame)
    kept = frame.drop(columns=ignored)
    if len(kept.columns) < 2:
        cause = f"a target and an input are needed, but there is only {list(kept)}"
        raise AdviceError(cause, "check {separator} and {ignore}")
    target = kept.columns[-1] if target is None else tidy_name(str(target))
    require([target], frame)
    if target in ignored:
        raise ValueError(f"column {target!r} is both the target and ignored")
    return kept.drop(columns=target), kept[target]


def is_arff(path: str | PathLike[str]) -> bool:
    return str(path).lower().endswith((".arff", ".arff.gz"))


def _as_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))
