"""Readers of workbooks, ARFF and Parquet."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import Any

import arff
import numpy as np
import pandas as pd
import pyarrow as pa
import python_calamine as calamine
lazy from pyarrow import dataset, fs

from rulenet.checks import unknown
from rulenet.tables.cells import LARGEST_EXACT_FLOAT, TYPED_POINT
from rulenet.tables.layout import Grid

NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}  # Kept exact.
WEIGHTS = "sample_weight"  # The entry of `attrs` that holds an ARFF file's weights.
ARFF_QUOTED = r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
ARFF_ATTRIBUTE = rf"""(?i)^(\s*@attribute\s+(?:{ARFF_QUOTED}|[^\s'"]+)\s+)"""
ARFF_NUMBER = re.compile(ARFF_ATTRIBUTE + r"(integer|real|numeric)\b.*")
ARFF_DATE = re.compile(ARFF_ATTRIBUTE + r"date\b.*")
ARFF_WORD = re.compile(rf"{ARFF_QUOTED}|[^\s,]+")
# The % of a value such as 5% begins no comment.
ARFF_COMMENT = re.compile(rf"""({ARFF_QUOTED})|(?:(?<![^\s}}'"])%|%(?=\s+\w)).*""")
ARFF_WEIGHT = re.compile(r"(?<=[^\s,])[\s,]+\{\s*([\d.]+(?:[eE][-+]?\d+)?)\s*\}$")


def sheet_grid(path: Path, sheet: str | None) -> Grid:
    """Spell out a sheet: by default the first in sight with more than one column."""
    kind = path.suffix[1:].lower()
    merges = kind not in ("ods", "xlsb")  # Calamine cannot list theirs.
    try:
        book = calamine.CalamineWorkbook.from_filelike(BytesIO(path.read_bytes()))
        sheets = {each.name: each for each in book.sheets_metadata}
        shown = calamine.SheetVisibleEnum.Visible, calamine.SheetTypeEnum.WorkSheet
        names = [name for name, s in sheets.items() if (s.visible, s.typ) == shown]
        if sheet is not None and sheet not in sheets:
            raise unknown("sheet", sheet, sheets)
        table: list[Any] = []  # Its columns.
        for name in names if sheet is None else [sheet]:
            found = book.get_sheet_by_name(name, load_merged_cells=merges)
            rows = found.to_python(skip_empty_area=False)
            ranges = found.merged_cell_ranges if merges else None
            # Cells that are merged down a column all hold its value.
            for (top, left), (bottom, right) in ranges or ():
                for row in rows[top + 1 : bottom + 1] if left == right else ():
                    row[left : left + 1] = rows[top][left : left + 1]
            if len(table := max(table, list(zip(*rows, strict=True)), key=len)) > 1:
                break
    except calamine.CalamineError as error:
        raise ValueError(f"this is not an {kind} workbook ({error})") from error
    if not table:
        raise ValueError("the file is empty")
    columns = [pa.array(map(_spelled, column), pa.large_string()) for column in table]
    names = list(map(str, range(len(columns))))
    return Grid(pa.table(columns, names), np.arange(len(table[0])) + 1, [], set())


def _spelled(cell: object) -> str:
    if isinstance(cell, float):
        is_whole = cell.is_integer() and abs(cell) < LARGEST_EXACT_FLOAT
        return str(int(cell) if is_whole else cell).replace(".", TYPED_POINT)
    return f"{cell} 00:00:00" if type(cell) is date else str(cell)


def read_arff(text: str) -> tuple[list[str], list[pd.Series]]:
    weights: list[float] = []
    try:
        content = arff.load(_strict_arff(text, weights))
    except arff.ArffException as error:
        # str(error) fails if the line that it quotes holds a percent sign.
        cause = error.message.replace("%d", str(error.line))
        raise ValueError(f"this is not valid ARFF ({cause})") from error
    names, kinds = zip(*content["attributes"], strict=True)
    frame = pd.DataFrame(content["data"], columns=names, dtype=object)
    frame.attrs = {WEIGHTS: weights} if set(weights) - {1} else {}
    types = (float if kind == "NUMERIC" else "str" for kind in kinds)
    return list(names), [frame[n].astype(t) for n, t in zip(names, types, strict=True)]


def _strict_arff(text: str, weights: list[float]) -> Iterator[str]:
    """Respell, line for line, what liac-arff refuses. Take out each row's weight."""
    bare = (ARFF_COMMENT.sub(r"\1", x) if "%" in x else x for x in text.split("\n"))
    lines, width = map(str.strip, bare), 0
    for line in lines:
        line = re.sub(r"^\s*(@\w+)\s+", r"\1 ", line)
        width += line.lower().startswith("@attribute")
        # It would also truncate a fraction in an integer column.
        yield ARFF_DATE.sub(r"\1string", ARFF_NUMBER.sub(r"\1numeric", line))
        if line.lower().startswith("@data"):
            break
    for line in lines:
        weight = line.endswith("}") and ARFF_WEIGHT.search(line)
        weights += [float(weight[1]) if weight else 1.0] * bool(line)
        line = line[: weight.start()] if weight else line
        if line.count(",") != width - 1 and not line.startswith("{"):
            words = ARFF_WORD.findall(line)  # Any run of commas and spaces parts them.
            line = ",".join(words) if len(words) == width else line
        yield line


def read_parquet(path: Path) -> tuple[list[str], list[pd.Series]]:
    """Read a file, or a folder of them, in which `year=2024/` adds a column."""
    local = {"partitioning": "hive", "filesystem": fs.LocalFileSystem()}
    parts = dataset.dataset(str(path.resolve(strict=True)), **local)
    schemas = [parts.schema, *(each.physical_schema for each in parts.get_fragments())]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    table = parts.replace_schema(schema).to_table()
    frame = table.to_pandas(types_mapper=NULLABLE.get)
    index = [name for name in frame.index.names if name not in (None, *frame.columns)]
    frame = frame.reset_index(index).reset_index(drop=True)
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = frame[name].map(_plain, na_action="ignore").infer_objects()
    # A partition's column comes last, unless pandas has noted its place.
    noted = [each["name"] for each in (schema.pandas_metadata or {}).get("columns", ())]
    names = dict.fromkeys([*index, *(name for name in noted if name in frame), *frame])
    return list(map(str, names)), [frame[name] for name in names]


def _plain(cell: object) -> object:
    """Give a database's exact number as a number, and bytes as text."""
    if isinstance(cell, Decimal):
        return int(cell) if cell.as_tuple().exponent == 0 else float(cell)
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell
