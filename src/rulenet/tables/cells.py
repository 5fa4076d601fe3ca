"""What cells mean: numbers, text or nothing."""

import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Kind = Literal["number", "text"]
Text: TypeAlias = pa.ChunkedArray

MISSING = frozenset({"", "?"})
MISSING_NUMBER = MISSING.union(
    ["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None"],
    ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!"],  # A spreadsheet's.
)
THOUSANDS = {".": "[, \xa0\u202f]", ",": "[. \xa0\u202f]"}
UNITS = "$€£¥%"
LARGEST_EXACT_FLOAT = 2**53
SAMPLE = 1000


def _number_pattern(decimal: str) -> str:
    whole = f"([0-9]+|[1-9][0-9]?[0-9]?({THOUSANDS[decimal]}[0-9]{{3}})+)"
    fraction = f"[{decimal}][0-9]+"
    size = (
        f"(({whole}([{decimal}][0-9]*)?|{fraction})([eE][-+]?[0-9]+)?|[iI]nf(inity)?)"
    )
    before, after = f"([{UNITS}] ?)?", f"( ?[{UNITS}])?"
    return "|".join(
        [
            f"([-+−]?{before}|[{UNITS}] ?[-−]){size}{after}",
            rf"{before}\({before}{size}{after}\)",  # A loss, as accounts write it.
            f"{whole}{fraction}-",  # Likewise. But 2- is a school mark.
        ]
    )


NUMBER = {decimal: _number_pattern(decimal) for decimal in THOUSANDS}
ANY_NUMBER = f"({NUMBER['.']}|{NUMBER[',']})"


def column_kinds(frame: pd.DataFrame) -> dict[str, Kind]:
    """Say which columns hold numbers and which text, in their order."""
    return {
        name: "number" if pd.api.types.is_any_real_numeric_dtype(dtype) else "text"
        for name, dtype in zip(frame.columns, frame.dtypes, strict=True)
    }


def spelled(column: pd.Series) -> Text:
    """Give cells as text, without the differences that nobody can see."""
    is_float = pd.api.types.is_float_dtype(column)
    column = column.astype("str")
    cells = pa.chunked_array(column.str.removesuffix(".0") if is_float else column)
    if not _all(pc.string_is_ascii(cells)):
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFC"), "\xa0", " ")
    return pc.utf8_trim_whitespace(cells)


def decimal_mark(
    columns: Mapping[str, Text], separator: str, habit: str | None
) -> str | None:
    """Find the one mark under which every column of numbers reads as numbers.

    `habit` settles a tie. Give None if no number has a point or a comma.
    """
    if habit != "," and not any(_any(_has(cells, ",")) for cells in columns.values()):
        columns = {name: cells[:SAMPLE] for name, cells in columns.items()}
    samples = {
        name: cells.filter(pc.or_(_has(cells, "."), _has(cells, ",")))[:SAMPLE]
        for name, cells in columns.items()
    }
    samples = {n: s for n, s in samples.items() if s and _all(_is(s, ANY_NUMBER))}
    marks = [
        mark
        for mark, number in NUMBER.items()
        if all(_all(_is(sample, number)) for sample in samples.values())
    ]
    if not samples:
        return None
    if len(marks) == 1:
        return marks[0]
    if habit in marks:
        return habit
    # Where semicolons part the cells, a point often parts thousands.
    doubtful = {",": "comma", ".": "point"} if separator == ";" else {",": "comma"}
    for mark, noun in doubtful.items():
        for name, sample in samples.items():
            if marked := sample.filter(_has(sample, mark)):
                raise ValueError(
                    f"the {noun} in {marked[0].as_py()!r} (column {name!r}) is "
                    "ambiguous: set decimal to ',' or '.'"
                )
    return "."


def parsed(
    name: str, cells: Text, kind: Kind | None, decimal: str, missing: Collection[str]
) -> pd.Series:
    """Give a column its `kind`, or else the kind that its cells suggest."""
    if kind != "text":
        filled = _without(cells, MISSING_NUMBER.union(missing))
        if kind is None and filled.null_count == len(filled):
            return _series(filled)
        numbers = _plain_numbers(filled, decimal)
        if numbers is None and (kind or not _are_labels(filled)):
            numbers = _any_numbers(name, filled, kind, decimal)
        if numbers is not None and (kind or not _has_codes(filled)):
            return numbers
    return _series(_without(cells, MISSING.union(missing)))


def has_percents(cells: Text) -> bool:
    return _any(_has(cells, "%"))


def stored_numbers(column: pd.Series, missing: Collection[str]) -> pd.Series:
    """Take a column that its file holds as numbers already."""
    if missing:
        is_missing = pc.is_in(spelled(column), pa.array(missing))
        column = column.convert_dtypes().mask(is_missing.to_numpy())
    return _narrowed(column)


def _narrowed(numbers: pd.Series) -> pd.Series:
    """Choose int64 for whole numbers, Int64 if some are missing, and else float64."""
    if not pd.api.types.is_integer_dtype(numbers):
        numbers = numbers.astype("float64")
        values = numbers.to_numpy()
        if ((values > np.floor(values)) | (abs(values) > LARGEST_EXACT_FLOAT)).any():
            return numbers
    return numbers.astype("Int64" if numbers.hasnans else "int64")


def ends_in_sum(column: pd.Series) -> bool:
    """Say whether the last cell is the sum of those above, but for rounding."""
    cells = spelled(column)
    for decimal, number in NUMBER.items():
        values = _numbers(pc.if_else(_is(cells, number), cells, None), decimal)
        total = values.astype(float).iloc[-1]
        if abs(values.iloc[:-1].sum() - total) < abs(total) / 1000:
            return True
    return False


def _plain_numbers(cells: Text, decimal: str) -> pd.Series | None:
    """Convert at speed if every cell is a bare number that a float holds well."""
    if decimal == ",":
        if _any(_has(cells, ".")):
            return None
        cells = pc.replace_substring(cells, ",", ".")
    with suppress(pa.ArrowInvalid):
        cells[:SAMPLE].cast(pa.float64())  # Failing on a whole column takes long.
        numbers = cells.cast(pa.float64())
        if _all(pc.less(pc.abs(numbers), float(LARGEST_EXACT_FLOAT))):
            return _narrowed(pd.Series(numbers.to_numpy()))
    return None


def _any_numbers(
    name: str, cells: Text, kind: Kind | None, decimal: str
) -> pd.Series | None:
    """Convert numbers however they are spelled, or give None if there are words."""
    is_word = pc.invert(_is(cells, NUMBER[decimal]))
    if words := pc.sum(is_word).as_py():
        row = pc.index(is_word, True).as_py()
        cause = f"{cells[row].as_py()!r} in row {row + 1} is not a number"
        cause += " (if it stands for no value, set missing)"
        is_rare = 2 * words < len(cells) - cells.null_count
    elif len(units := [unit for unit in UNITS if _any(_has(cells, unit))]) > 1:
        cause, is_rare = f"it mixes {units[0]} and {units[1]}", True
    elif units == ["%"] and not _all(_is(cells, ".*%.*|[0.,]+")):
        cause, is_rare = "only some of its numbers have %", True
    else:
        return _numbers(cells, decimal)
    if kind == "number":
        raise ValueError(f"column {name!r} must hold numbers, but {cause}")
    if is_rare and not _has_codes(cells):
        warnings.warn(f"column {name!r} is read as text: {cause}", stacklevel=2)
    return None


def _numbers(cells: Text, decimal: str) -> pd.Series:
    plain = pc.replace_substring_regex(
        cells, f"{THOUSANDS[decimal]}|[{UNITS}]|^[+]", ""
    )
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-")
    if _any(_has(plain, "(")) or _any(pc.ends_with(plain, "-")):
        plain = pc.replace_substring_regex(plain, r"^\(?(.*)[-)]$", r"-\1")
    kind = pa.int64() if _all(_is(plain, "-?[0-9]{1,18}")) else pa.float64()
    return _narrowed(pd.Series(pd.arrays.ArrowExtensionArray(plain.cast(kind))))


def _has_codes(cells: Text) -> bool:
    """Say whether a cell is a code, such as 007, which would lose its zeros."""
    return _any(_is(cells.filter(pc.starts_with(cells, "0")), "0[0-9]+"))


def _are_labels(cells: Text) -> bool:
    """Say whether all cells are like (1), or digits that are too many for a number."""
    if _any(_is(cells[:SAMPLE], "[0-9]{19,}")):
        return _all(_is(cells, "[0-9]+"))
    return all(_all(_is(part, r"\([0-9]+\)")) for part in (cells[:SAMPLE], cells))


def _without(cells: Text, words: Collection[str]) -> Text:
    is_listed = pc.is_in(cells, pa.array(words))
    return pc.if_else(is_listed, None, cells) if _any(is_listed) else cells


def _series(cells: Text) -> pd.Series:
    return pd.Series(cells, dtype="str")


def _has(cells: Text, part: str) -> Any:
    return pc.match_substring(cells, part)


def _is(cells: Text, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def _any(flags: Any) -> bool:
    return pc.any(flags, min_count=0).as_py()


def _all(flags: Any) -> bool:
    return pc.all(flags, min_count=0).as_py()
