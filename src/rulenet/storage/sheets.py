"""Tables for other programs, in which users' text stays text."""

import re
from typing import Any

lazy import pandas as pd

# What a spreadsheet would run: a sign first, unless it is alone or begins a number.
FORMULA = re.compile(r"(?![-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\Z)\s*[-+=@].", re.DOTALL)


def defused(table: pd.DataFrame) -> pd.DataFrame:
    """Put a ' before each name and cell that a spreadsheet would run as a formula."""
    safe = table.rename(columns=_defused)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].map(_defused)
    return safe


def _defused(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
