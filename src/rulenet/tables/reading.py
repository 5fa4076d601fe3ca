"""Table files as DataFrames, with the columns that the caller asks for."""

import codecs
import csv
import gzip
import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from rulenet.tables import formats
from rulenet.tables.cells import (
    Kind,
    column_kinds,
    decimal_mark,
    parsed,
    spelled,
    stored_numbers,
)
from rulenet.tables.delimited import delimited_rows
from rulenet.tables.layout import tabulate
from rulenet.tables.names import named, named_as_in_training, require, tidy_name

__all__ = ["Kind", "column_kinds", "read_frame", "read_table", "split_target"]

Habits = dict[str, str]  # The decimal mark that was seen with a separator.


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
    return Reader(**options).read(path, kinds or {}, target, ignore, {})[0]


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
        habits: Habits,
    ) -> tuple[pd.DataFrame, Habits]:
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
            frame, mark = self._parsed(columns, wanted, habits.get(separator))
        except UnicodeError as error:
            raise ValueError(
                f"{path}: this is not {self.encoding} text; if it is text, "
                "set encoding (such as cp1252 or utf-16)"
            ) from error
        except (ValueError, EOFError, csv.Error, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path}: {' '.join(str(error).splitlines())}") from error
        return frame, {separator: mark} if separator and mark else {}

    def _cells(
        self, path: Path, inputs: Collection[str]
    ) -> tuple[pd.DataFrame, dict[str, Kind], str]:
        """Give a file's cells, the kinds that it declares and its separator, if any."""
        suffix, skip_lines = path.suffix.lower(), self.skip_lines
        # The readers get an open file, so none takes the path for a URL or a pattern.
        if suffix == ".xlsx":
            with path.open("rb") as file:
                mark = self.decimal or "."
                sheet = formats.sheet_rows(file, self.sheet, mark, skip_lines)
                return tabulate(sheet, self.header, inputs), {}, ""
        if suffix in (".parquet", ".pq"):
            with path.open("rb") as file:
                cells = formats.read_parquet(file)
            return cells, column_kinds(cells), ""
        opener = gzip.open if suffix == ".gz" else open
        try:
            is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
        except LookupError as error:
            raise ValueError(error) from error
        encoding = "utf-8-sig" if is_utf8 else self.encoding
        with opener(path, "rt", encoding=encoding) as text:
            if path.name.lower().endswith((".arff", ".arff.gz")):
                cells = formats.read_arff(text)
                return cells, column_kinds(cells), ""
            rows, separator = delimited_rows(text, self.separator, skip_lines, inputs)
            return tabulate(rows, self.header, inputs), {}, separator

    def _parsed(
        self, columns: dict[str, Any], kinds: Mapping[str, Kind], habit: str | None
    ) -> tuple[pd.DataFrame, str | None]:
        """Give each column its kind, in place, and say which decimal mark they have."""
        missing, texts = [word.strip() for word in _as_list(self.missing)], []
        for name, column in columns.items():
            is_number = pd.api.types.is_any_real_numeric_dtype(column)
            if is_number and kinds.get(name) != "text":
                columns[name] = stored_numbers(column, missing)
            else:
                columns[name] = spelled(column)
                texts.append(name)
        mark = self.decimal or decimal_mark(
            {name: columns[name] for name in texts if kinds.get(name) != "text"}, habit
        )
        for name in texts:
            kind = kinds.get(name)
            columns[name] = parsed(name, columns[name], kind, mark or ".", missing)
        return pd.DataFrame(columns, copy=False), mark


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


def _as_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))
