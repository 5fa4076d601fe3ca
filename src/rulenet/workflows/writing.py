"""Tables as CSV, as pandas would write them but several times faster."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulenet.storage.sheets import defused

BLOCK_CELLS = 500_000


def csv_blocks(table: pd.DataFrame) -> Iterator[str]:
    """Give the header and then the rows. No cell is a formula to a spreadsheet."""
    yield defused(table[:0]).to_csv(index=False, lineterminator="\n")
    step = BLOCK_CELLS // table.shape[1] + 1
    for start in range(0, len(table), step):
        cells = [_cells(column) for _, column in table[start : start + step].items()]
        lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
        # A lone empty cell is quoted, or readers would skip its line.
        yield "".join([f"{line}\n" if line else '""\n' for line in lines.to_pylist()])


def _cells(column: pd.Series) -> Any:
    if column.dtype.kind in "iu":
        return pa.array(column).cast(pa.string())
    if column.dtype.kind == "f":
        text = pa.array(column).cast(pa.string())
        return _where(text, "^-?[0-9]+$", "", text, ".0")
    words = column.astype("str")
    if words.str.contains("^[^0-9A-Za-z]").any():  # Defusing goes cell by cell.
        words = defused(words.to_frame()).iloc[:, 0].astype("str")
    text = pa.array(words).cast(pa.string())
    return _where(text, '[",\r\n]', '"', pc.replace_substring(text, '"', '""'), '"')


def _where(text: Any, pattern: str, *parts: Any) -> Any:
    """Put the joined `parts` in place of the cells that match."""
    joined = pc.binary_join_element_wise(*parts, "")
    return pc.if_else(pc.match_substring_regex(text, pattern), joined, text)
