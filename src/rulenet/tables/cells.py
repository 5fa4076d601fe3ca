"""What cells mean: numbers, text or nothing."""

import warnings
from collections.abc import Mapping
from typing import Literal

import pandas as pd

Kind = Literal["number", "text"]

MISSING = ["", "?"]
MISSING_NUMBER = [
    *MISSING,
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "NaN",
    "nan",
    "NULL",
    "null",
    "None",
]
THOUSANDS = {".": "[, \xa0\u202f]", ",": "[. \xa0\u202f]"}
NUMBER = {
    decimal: rf"[-+−]?((([0-9]+|[1-9][0-9]?[0-9]?({thousands}[0-9]{{3}})+)"
    rf"([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][-+]?[0-9]+)?|[iI]nf(inity)?)"
    for decimal, thousands in THOUSANDS.items()
}
ANY_NUMBER = f"({NUMBER['.']}|{NUMBER[',']})"
LARGEST_EXACT_FLOAT = 2**53


def column_kinds(frame: pd.DataFrame) -> dict[str, Kind]:
    """Say which columns hold numbers and which text, in their order."""
    return {
        name: "number"
        if pd.api.types.is_any_real_numeric_dtype(frame[name])
        else "text"
        for name in frame.columns
    }


def parse_cells(
    cells: pd.DataFrame, kinds: Mapping[str, Kind], decimal: str | None
) -> pd.DataFrame:
    """Give each column its kind in `kinds`, or else the kind that its cells suggest."""
    stored = column_kinds(cells)
    columns = {
        name: cells[name]
        if stored[name] == "number" and kinds.get(name) != "text"
        else _spelled(cells[name])
        for name in stored
    }
    decimal = decimal or _decimal_mark(
        [
            column
            for name, column in columns.items()
            if column.dtype == "str" and kinds.get(name) != "text"
        ]
    )
    return pd.DataFrame(
        {name: _parse(columns.pop(name), kinds.get(name), decimal) for name in stored},
        copy=False,
    )


def _spelled(column: pd.Series) -> pd.Series:
    if pd.api.types.is_float_dtype(column):
        return column.astype("str").str.removesuffix(".0")
    return column.astype("str").str.strip()


def _decimal_mark(columns: list[pd.Series]) -> str:
    """Find the one mark under which every column of numbers reads as numbers."""
    samples = [column[column.str.contains("[.,]")].head(1000) for column in columns]
    samples = [sample for sample in samples if sample.str.fullmatch(ANY_NUMBER).all()]
    with_comma = [sample for sample in samples if sample.str.contains(",").any()]
    if not with_comma:
        return "."
    marks = [
        mark
        for mark, number in NUMBER.items()
        if all(sample.str.fullmatch(number).all() for sample in samples)
    ]
    if len(marks) == 1:
        return marks[0]
    sample = with_comma[0]
    raise ValueError(
        f"the comma in {sample[sample.str.contains(',')].iloc[0]!r} (column "
        f"{sample.name!r}) is ambiguous: set decimal to ',' or '.'"
    )


def _parse(column: pd.Series, kind: Kind | None, decimal: str) -> pd.Series:
    if column.dtype != "str":
        return _narrowed(column)
    text = column.mask(column.isin(MISSING))
    if kind == "text":
        return text
    filled = text.mask(text.isin(MISSING_NUMBER))
    words = filled[filled.notna() & ~filled.str.fullmatch(NUMBER[decimal])]
    if words.empty:
        if kind is None and filled.isna().all():
            return filled
        if kind is None and filled.str.fullmatch("0[0-9]+").any():
            return text  # A code, such as 007, would lose its zeros.
        return _numbers(filled, decimal)
    cause = f"{words.iloc[0]!r} in row {words.index[0] + 1} is not a number"
    if kind == "number":
        raise ValueError(f"column {column.name!r} must hold numbers, but {cause}")
    if 2 * len(words) < filled.count():
        warnings.warn(f"column {column.name!r} is read as text: {cause}", stacklevel=2)
    return text


def _numbers(text: pd.Series, decimal: str) -> pd.Series:
    plain = text.str.replace(f"{THOUSANDS[decimal]}|^[+]", "", regex=True)
    plain = plain.str.replace(",", ".").str.replace("−", "-")
    if plain.dropna().str.fullmatch("-?[0-9]{1,18}").all():
        return _narrowed(plain.astype("int64[pyarrow]"))
    return _narrowed(plain.astype("float64[pyarrow]"))


def _narrowed(numbers: pd.Series) -> pd.Series:
    """Choose int64 for whole numbers, Int64 if some are missing, and else float64."""
    if not pd.api.types.is_integer_dtype(numbers):
        numbers = numbers.astype("float64")
        known = numbers.dropna()
        if not (known.eq(known.round()) & known.abs().le(LARGEST_EXACT_FLOAT)).all():
            return numbers
    return numbers.astype("Int64" if numbers.hasnans else "int64")
