"""What cells mean: numbers, text or nothing."""

import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulenet.tables.advice import AdviceError, AdviceWarning

Kind = Literal["number", "text"]
type Text = pa.ChunkedArray

MISSING = frozenset({"", "?"})
MISSING_NUMBER = MISSING.union(
    ["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", r"\N"],
    ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!"],  # A spreadsheet's.
)
THOUSANDS = {".": "[, \xa0\u202f]", ",": "[. \xa0\u202f]"}
UNITS = "$€£¥%"
LARGEST_EXACT_FLOAT = 2**53
SAMPLE, BATCH_CELLS = 1000, 1_000_000
# The point of a number that a workbook has typed, and so is a point under either
# decimal mark. Unicode sets this code aside for a program's own use.
TYPED_POINT = "\ufdd0"


def _number_pattern(decimal: str) -> str:
    whole = f"([0-9]+|[1-9][0-9]?[0-9]?({THOUSANDS[decimal]}[0-9]{{3}})+)"
    fraction = f"[{decimal}][0-9]+"
    size = rf"(({whole}([{decimal}][0-9]*)?|{fraction})([eE][-+]?\d+)?|[iI]nf(inity)?)"
    before, after = f"([{UNITS}] ?)?", f"( ?[{UNITS}])?"
    # Accounts write a loss as (1.50) or 1.50-. But 2- is a school mark.
    losses = rf"{before}\({before}{size}{after}\)|{whole}{fraction}-"
    return f"([-+−]?{before}|[{UNITS}] ?[-−]){size}{after}|{losses}"


NUMBER = {decimal: _number_pattern(decimal) for decimal in THOUSANDS}
ANY_NUMBER = f"({NUMBER['.']}|{NUMBER[',']})"
NUMBER_PATTERN = re.compile(rf"{ANY_NUMBER}|-?\d+{TYPED_POINT}[-+e\d]+")


def column_kinds(frame: pd.DataFrame) -> dict[str, Kind]:
    """Say which columns hold numbers and which text, in their order."""
    kinds = zip(frame.columns, frame.dtypes, strict=True)
    return {name: "number" if dtype.kind in "iuf" else "text" for name, dtype in kinds}


def spelled(column: pd.Series | Text) -> Text:
    """Give cells as text, without the differences that nobody can see."""
    cells: Text = column
    if isinstance(column, pd.Series):
        ending = ".0" * (column.dtype.kind == "f")
        cells = pa.chunked_array(column.astype("str").str.removesuffix(ending))
    if pc.all(pc.string_is_ascii(cells)).as_py() is False:
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFC"), "\xa0", " ")
    return pc.utf8_trim_whitespace(cells)


def decimal_mark(
    columns: Mapping[str, Text], separator: str, habit: str | None
) -> str | None:
    """Find the mark, if any, under which all numbers read. `habit` settles a tie."""
    whole = _joined(columns.values())
    if habit != "," and separator != ";" and not has(whole, ","):
        return "." if has(whole, ".") else None
    if len(whole) <= BATCH_CELLS:  # Ask many short columns at once, if that settles it.
        marked = whole.filter(_is(whole, ".*[.,].*"))
        if len(marks := [m for m in NUMBER if _all(marked, NUMBER[m])]) == 1:
            return marks[0]
    samples = {n: c.filter(_is(c, ".*[.,].*"))[:SAMPLE] for n, c in columns.items()}
    samples = {n: spelled(s) for n, s in samples.items() if s}
    samples = {n: s for n, s in samples.items() if _all(s, ANY_NUMBER)}
    marks = [mark for mark in NUMBER if _all(_joined(samples.values()), NUMBER[mark])]
    if samples and (len(marks) == 1 or habit in marks):
        return habit if habit in marks else marks[0]
    # Where semicolons part the cells, a point often parts thousands.
    for name, sample in samples.items():
        for cell in sample.to_pylist():
            if "," in cell or (separator == ";" and marks):
                cause = f"{cell!r} in column {name!r} is ambiguous"
                raise AdviceError(cause, "{set} {decimal=',' or '.'}")
    return "." if samples else None


def parsed(
    name: str, cells: Text, kind: Kind | None, decimal: str, missing: Collection[str]
) -> pd.Series:
    """Give a column its `kind`, or else the kind that its cells suggest."""
    filled = _without(cells, MISSING_NUMBER.union(missing))
    if kind == "number" or (kind is None and _may_be_numbers(filled.drop_null())):
        cause, remedy = _fault(filled, decimal)
        if not cause:
            return _numbers(filled, decimal)
        if kind == "number":
            raise AdviceError(f"column {name!r} must hold numbers, but {cause}", remedy)
        cause = f"column {name!r} is read as text: {cause}"
        warnings.warn(AdviceWarning(cause, remedy), stacklevel=2)
    is_empty = kind is None and filled.null_count == len(filled)
    text = filled if is_empty else _without(cells, MISSING.union(missing))
    return pd.Series(text, dtype="str")


def _may_be_numbers(cells: Text) -> bool:
    """Say whether most cells are numbers, and not codes: 007, (1) or a long key."""
    sample = set(cells[:: len(cells) // 50 + 1].to_pylist())
    if not any(map(NUMBER_PATTERN.fullmatch, sample)) or _count(cells, r"0\d+"):
        return False
    is_key = _count(cells, r"\d{19,}") and _all(cells, r"\d+")
    is_label = is_key or _all(cells, r"\(\d+\)")
    return not is_label and 2 * _count(cells, ANY_NUMBER) > len(cells)


def _fault(cells: Text, decimal: str) -> tuple[str, str]:
    """Say what, if anything, keeps cells from being numbers, and what would help."""
    if (row := pc.index(_is(cells, NUMBER[decimal]), False).as_py()) >= 0:
        cause = f"{cells[row].as_py()!r:.60} in row {row + 1} is not a number"
        return cause, "if it stands for no value, {set} {missing}"
    if len(units := [unit for unit in UNITS if has(cells, unit)]) > 1:
        return f"it mixes {units[0]} and {units[1]}", ""
    is_mixed = units == ["%"] and not _all(cells, ".*%.*|[0.,]+")
    return "only some of its numbers have %" * is_mixed, ""


def _numbers(cells: Text, decimal: str) -> pd.Series:
    signs = f"{THOUSANDS[decimal]}|[{UNITS}]|^[+]"
    plain = pc.replace_substring_regex(cells, signs, "")
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-")
    plain = pc.replace_substring_regex(plain, r"^\(?(.*)[-)]$", r"-\1")
    kind = pa.int64() if _all(plain, "-?[0-9]{1,18}") else pa.float64()
    return narrowed(pd.Series(pd.arrays.ArrowExtensionArray(plain.cast(kind))))


def narrowed(numbers: pd.Series, missing: Collection[str] = ()) -> pd.Series:
    """Choose int64 for whole numbers, Int64 if some are missing, and else float64."""
    if missing:
        is_missing = pc.is_in(spelled(numbers), pa.array(missing))
        numbers = numbers.convert_dtypes().mask(is_missing.to_numpy())
    if numbers.dtype.kind == "f":
        values = (numbers := numbers.astype("float64")).to_numpy()
        if ((values > np.floor(values)) | (abs(values) > LARGEST_EXACT_FLOAT)).any():
            return numbers
    is_huge = numbers.dtype.kind == "u" and (numbers >= 2**63).any()
    kind: Any = "UInt64" if is_huge else "Int64"
    return numbers.astype(kind if numbers.hasnans else kind.lower())


def starts_as_number(cells: Text) -> bool:
    return not (first := str(cells[0]))[:1].isalpha() or first in MISSING_NUMBER


def bare_numbers(
    columns: Mapping[str, Text], decimal: str, missing: Collection[str]
) -> dict[str, Any]:
    """Convert at speed, many at once, the columns of plain numbers that floats hold."""
    names, cells = list(columns), _joined(columns.values())
    if len(names) == 1 or 0 < len(cells) <= BATCH_CELLS:
        with suppress(pa.ArrowInvalid):
            return dict(_bare_columns(cells, names, decimal, missing))
    # Halve the columns until they fit in a batch, or those with words stand alone.
    halves = (names[: len(names) // 2], names[len(names) // 2 :]) if names[1:] else ()
    parts = (bare_numbers({n: columns[n] for n in h}, decimal, missing) for h in halves)
    return {name: values for part in parts for name, values in part.items()}


def _bare_columns(
    cells: Text, names: list[str], decimal: str, missing: Collection[str]
) -> Iterator[tuple[str, Any]]:
    cells = _without(cells.combine_chunks(), MISSING_NUMBER.union(missing))
    cells = pc.ascii_trim_whitespace(cells)
    if decimal == ",":  # A point parts thousands, so it must fail the cast.
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
    cells[:SAMPLE].cast(pa.float64())  # Failing on a whole column takes long.
    numbers = cells.cast(pa.float64())
    is_code = pc.and_(pc.greater_equal(cells, "00"), pc.less(cells, "0:"))  # As 007 is.
    is_plain = pc.and_not(pc.less(pc.abs(numbers), float(LARGEST_EXACT_FLOAT)), is_code)
    grid = np.array(numbers).reshape(len(names), -1)
    plain, gaps = np.reshape(is_plain.fill_null(True), grid.shape), np.isnan(grid)
    has_fractions, has_gaps = (grid > np.floor(grid)).any(axis=1), gaps.any(axis=1)
    for place in np.flatnonzero(plain.all(axis=1) & ~gaps.all(axis=1)).tolist():
        kind = float if has_fractions[place] else "Int64" if has_gaps[place] else int
        make: Any = pd.array if kind == "Int64" else np.asarray
        yield names[place], make(grid[place], kind)


def ends_in_sum(column: Text) -> bool:
    """Say whether the last cell is the sum of those above, but for rounding."""
    cells = pc.replace_substring(spelled(column), TYPED_POINT, ".")
    for mark, number in NUMBER.items():
        values = _numbers(pc.if_else(_is(cells, number), cells, None), mark).fillna(0)
        if abs(values.iloc[:-1].sum() - values.iloc[-1]) < abs(values.iloc[-1]) / 1000:
            return True
    return False


def has(cells: Text, part: str) -> bool:
    # A search of the bytes is much the quicker, but they may include other rows.
    likely = (c for c in cells.chunks if part.encode() in bytes(c.buffers()[2] or b""))
    return any(pc.any(pc.match_substring(chunk, part)).as_py() for chunk in likely)


def _joined(columns: Collection[Text]) -> Text:
    return pa.chunked_array([x for c in columns for x in c.chunks], pa.large_string())


def _without(cells: Text, words: Collection[str]) -> Text:
    is_listed = pc.is_in(cells, pa.array(words))
    return pc.if_else(is_listed, None, cells) if pc.any(is_listed).as_py() else cells


def _is(cells: Text, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def _count(cells: Text, pattern: str) -> int:
    return pc.sum(_is(cells, pattern), min_count=0).as_py()


def _all(cells: Text, pattern: str) -> bool:
    return _count(cells, pattern) == len(cells) - cells.null_count
