"""Table files as DataFrames, with the columns that the caller asks for."""

import codecs
import csv
import gzip
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from os import PathLike
from pathlib import Path

import pandas as pd

from rulenet.tables import formats
from rulenet.tables.cells import Kind, column_kinds, parse_cells
from rulenet.tables.layout import tabulate

__all__ = ["Kind", "column_kinds", "read_frame", "read_table", "split_target"]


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
    )
    return split_target(frame, target, ignore=ignore)


def read_frame(
    path: str | PathLike[str],
    kinds: Mapping[str, Kind] | None = None,
    *,
    target: str | None = None,
    ignore: str | Iterable[str] = (),
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    skip_lines: int = 0,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read every row and column of a file, in order. The options are `read_table`'s.

    `kinds` is `column_kinds` of the training file: its columns are then read as they
    were in training, and the file must have them all but `target` and `ignore`.
    Ignored columns, and those that `kinds` lacks, come back as text.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    if separator is not None and len(separator) != 1:
        raise ValueError(f"separator must be one character, not {separator!r}")
    if skip_lines < 0:
        raise ValueError(f"skip_lines must be 0 or more, not {skip_lines}")
    path, kinds = Path(path), kinds or {}
    ignored = {name.strip() for name in _as_list(ignore)}
    inputs = [name for name in kinds if name != target and name.strip() not in ignored]
    try:
        cells, declared = _read_cells(
            path, inputs, header, separator, decimal, skip_lines, encoding
        )
        if cells.empty:
            raise ValueError("the table has no rows")
        if kinds:
            cells = _named_as_in_training(cells, list(kinds), inputs, target)
            _require(inputs, cells)
            wanted = {name: kinds.get(name, "text") for name in cells.columns}
        else:
            cells = _named(cells)
            wanted = {name.strip(): kind for name, kind in declared.items()}
        wanted |= {name: "text" for name in cells.columns if name.strip() in ignored}
        return parse_cells(cells, wanted, decimal)
    except UnicodeError as error:
        raise ValueError(
            f"{path}: this is not {encoding} text; if it is text, "
            "set encoding (such as cp1252 or utf-16)"
        ) from error
    except (ValueError, EOFError, csv.Error, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path}: {' '.join(str(error).splitlines())}") from error


def split_target(
    frame: pd.DataFrame, target: str | None = None, *, ignore: str | Iterable[str] = ()
) -> tuple[pd.DataFrame, pd.Series]:
    """Part a table from `read_frame` into inputs and target, as `read_table` does."""
    ignored = [name.strip() for name in _as_list(ignore)]
    _require(ignored, frame)
    kept = frame.drop(columns=ignored)
    if len(kept.columns) < 2:
        raise ValueError(
            f"a target and at least one input are needed, but there is only "
            f"{list(kept.columns)}: check separator and ignore"
        )
    target = kept.columns[-1] if target is None else str(target).strip()
    _require([target], frame)
    if target in ignored:
        raise ValueError(f"column {target!r} is both the target and ignored")
    return kept.drop(columns=target), kept[target]


def _read_cells(
    path: Path,
    inputs: Collection[str],
    header: bool | None,
    separator: str | None,
    decimal: str | None,
    skip_lines: int,
    encoding: str,
) -> tuple[pd.DataFrame, dict[str, Kind]]:
    """Return a file's cells, and the kinds that its format declares, if any."""
    suffix = path.suffix.lower()
    # The readers get an open file, so none can take the path for a URL or a pattern.
    if suffix == ".xlsx":
        with path.open("rb") as file:
            rows = formats.sheet_rows(file, decimal or ".", skip_lines)
            return tabulate(rows, header, inputs), {}
    if suffix in (".parquet", ".pq"):
        with path.open("rb") as file:
            cells = formats.read_parquet(file)
        return cells, column_kinds(cells)
    opener = gzip.open if suffix == ".gz" else open
    try:
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
    except LookupError as error:
        raise ValueError(error) from error
    with opener(path, "rt", encoding="utf-8-sig" if is_utf8 else encoding) as text:
        if path.name.lower().endswith((".arff", ".arff.gz")):
            cells = formats.read_arff(text)
            return cells, column_kinds(cells)
        rows = formats.delimited_rows(text, separator, skip_lines, inputs)
        return tabulate(rows, header, inputs), {}


def _named(cells: pd.DataFrame) -> pd.DataFrame:
    """Name nameless columns by place, and drop the empty ones at the edges."""
    names = [name.strip() if isinstance(name, str) else "" for name in cells.columns]
    used = [
        place
        for place, name in enumerate(names)
        if name or cells.iloc[:, place].astype("str").str.strip().ne("").any()
    ]
    places = range(used[0] if any(names) else 0, used[-1] + 1)
    names = [names[place] or f"column_{place + 1}" for place in places]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"more than one column is named {repeated[0]!r}: "
            "rename one, or set header to false if that row is data"
        )
    return cells.iloc[:, list(places)].set_axis(names, axis="columns")


def _named_as_in_training(
    cells: pd.DataFrame, trained: list[str], inputs: list[str], target: str | None
) -> pd.DataFrame:
    if not isinstance(cells.columns, pd.RangeIndex):
        return _named(cells).rename(columns={name.strip(): name for name in trained})
    width = len(cells.columns)
    if width > len(trained) and cells.iloc[:, len(trained) :].eq("").all(axis=None):
        width = len(trained)  # Each line ends in a separator.
    for names in (trained, [name for name in trained if name != target], inputs):
        if len(names) == width:
            return cells.iloc[:, :width].set_axis(names, axis="columns")
    raise ValueError(
        f"there are {width} columns and no header that names the {len(inputs)} "
        f"inputs: {_listed(inputs)}"
    )


def _require(names: Iterable[str], frame: pd.DataFrame) -> None:
    if absent := [name for name in names if name not in frame.columns]:
        raise ValueError(
            f"there is no column {_listed(absent)}; "
            f"the columns are {_listed(frame.columns)}"
        )


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _as_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))
