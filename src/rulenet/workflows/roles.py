"""What a table's columns are for: which are identifiers, and what the target asks."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from rulenet.tables.cells import ANY_NUMBER, MISSING_NUMBER
from rulenet.tables.dates import has_dates
from rulenet.tables.names import listed, name_key
from rulenet.workflows.facts import Remarked

Task = Literal["classify", "regress"]

FEW_VALUES = 10
FEW_WORDS = 3  # However often they come, as `unknown` or `-` may.
NEARLY_ALL = 0.9
SAMPLE = 1000
ID_WORDS = {"id", "uid", "uuid"}
COUNTER_WORDS = {"code", "idx", "index", "key", "no", "nr", "number", "row", "serial"}
CLASS_WORDS = {"class", "label", "category", "type", "cluster"}
TARGET_NAMES = {"class", "label", "target", "y"}
SUBJECT = re.compile(
    "(account|borrower|client|customer|donor|email|employee|household|member|mrn"
    "|participant|patient|person|respondent|student|subject|user)"
    f"({'|'.join(sorted(ID_WORDS | COUNTER_WORDS))}|name|num|ref)?"
)
KEY_NAME = re.compile(
    "(?!.*(hour|day|week|month|period)).*(id|key|no|nr|num|number|ref)"
)
MANY_VALUES = 20  # An identifier with fewer, such as a shop's, serves as a category.
NO_CLASS = MISSING_NUMBER - {"None"}  # None may well be a class, as of a treatment.


def default_target(frame: pd.DataFrame) -> Remarked:
    """Choose the last column or, if that only names the rows, one called a target."""
    last = frame.columns[-1]
    if _last_word(last) in ID_WORDS and identifier_sign(frame[last], [*frame]):
        names = [name for name in frame.columns if name.lower() in TARGET_NAMES]
        if len(names) != 1:
            raise ValueError(
                f"the last column, {last!r}, names the rows: give --target"
            )
        return Remarked(names[0], f"by its name, since {last} only names the rows")
    return Remarked(last, "the last column; --target chooses another")


def default_series(frame: pd.DataFrame) -> Remarked:
    """Choose the last column, or the only one with numbers."""
    numbers = frame.select_dtypes("number").columns
    if len(numbers) == 1 and not _is_mostly_numbers(frame.iloc[:, -1]):
        return Remarked(numbers[0], "the only column of numbers")
    return default_target(frame)


def choose_task(y: pd.Series, is_declared: bool) -> Remarked:
    """Choose a `Task`, and say why. `is_declared` if the file lists its categories."""
    values = y.nunique()
    if y.dtype == "str":
        return Remarked("classify", "the target is text")
    if y.dtype.kind == "f":
        return Remarked("regress", "the target has fractions")
    if is_declared and values > 2:
        return Remarked("regress", "the file declares the target a number")
    counted = f"{values:,} different whole numbers"
    if 2 * values <= len(y):
        if values <= FEW_VALUES:
            return Remarked("classify", f"the target has only {counted}")
        if _last_word(y.name) in CLASS_WORDS:
            return Remarked("classify", f"the target's name says so, of {counted}")
    return Remarked("regress", f"the target has {counted}")


def refuse_stray_words(column: pd.Series, remedy: str) -> None:
    """Refuse a measurement that a few words would turn into countless categories."""
    if column.dtype != "str" or _last_word(column.name) in ID_WORDS | COUNTER_WORDS:
        return
    distinct = (cells := column.dropna()).drop_duplicates()
    if len(distinct) > 2 * FEW_VALUES and _is_mostly_numbers(distinct):
        words = cells[~cells.str.fullmatch(ANY_NUMBER)]
        is_rare = len(words) <= len(cells) / 20 + 1
        if len(words) and (is_rare or words.nunique() <= FEW_WORDS):
            raise ValueError(
                f"column {column.name!r} holds numbers, but for words such as "
                f"{words.iloc[0]!r} in row {words.index[0] + 1}: mend them, name them "
                f"with --missing, or give {remedy}"
            )


def identifier_sign(column: pd.Series, names: list[Any]) -> str | None:
    """Say what shows that this one of the columns `names` only names the rows."""
    is_text, word = column.dtype == "str", _last_word(column.name)
    if not (is_text or column.dtype.kind in "iu"):
        return None
    if (values := column.nunique()) < FEW_VALUES:
        return None
    share = values / column.count()
    if (word in ID_WORDS and share > 0.5) or (word in COUNTER_WORDS and share == 1):
        return "named as an identifier"
    if is_text and has_dates(column):
        return "dates, which later rows will not share"
    if share < NEARLY_ALL:
        return None
    if is_text:
        return "text that hardly ever repeats"
    if values == len(column) and word != "year":
        is_nameless = column.name == "column_1" and "column_2" not in names
        if is_nameless or column.name == "Unnamed: 0":  # As pandas writes and reads it.
            return "an index without a name"
        is_first = column.name == names[0]
        is_dense = int(column.max()) - int(column.min()) < values / NEARLY_ALL
        signs = is_first, column.is_monotonic_increasing, column.min() in (0, 1)
        if is_dense and sum(signs) >= 2:
            return "numbers the rows"
    if column.name == "column_1" and column.min() >= 10_000:
        return "long whole numbers that hardly ever repeat, in the first column"
    return None


def is_named_as_identifier(name: str) -> bool:
    return _last_word(name) in ID_WORDS or bool(SUBJECT.fullmatch(name_key(name)))


def repeated_identifier(frame: pd.DataFrame) -> str | None:
    """Find a column that names whom a row is about, where some have several rows."""
    found = []
    for name in without_fractions(frame):
        is_named = is_named_as_identifier(name)
        if not (is_named or _is_like_keys(frame[name])):
            continue
        values, rows = frame[name].nunique(), frame[name].count()
        is_subject = bool(SUBJECT.fullmatch(name_key(name))) or name.lower() in ID_WORDS
        is_common = values <= NEARLY_ALL * rows
        is_many = values >= (FEW_VALUES if is_subject else MANY_VALUES)
        repeats = values < rows and (is_common or _last_word(name) in ID_WORDS)
        if is_many and repeats and (is_named or _has_traits(frame, name)):
            found.append((is_named, is_common, is_subject, values, name))
    return max(found)[-1] if found else None


def _is_like_keys(column: pd.Series) -> bool:
    """Say whether a column is named like `pat_no` or `ptid`, or filled like `P0042`."""
    if KEY_NAME.fullmatch(name_key(str(column.name))):
        return True
    if column.dtype != "str":
        return False
    stems = {re.sub(r"\d{2,}", "#", word) for word in column[:50].dropna()}
    return len(stems) == 1 and bool(re.fullmatch(r"[^\W\d][^#]*#", stems.pop()))


def _has_traits(frame: pd.DataFrame, name: str) -> bool:
    """Say whether another column is the same in each key's rows, as a birthday is."""
    rows = frame.iloc[: SAMPLE * 20, :SAMPLE].drop(columns=name, errors="ignore")
    keys = frame[name].factorize()[0][: len(rows)]
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) > NEARLY_ALL * len(rows):
        return False
    traits = (cells.factorize(use_na_sentinel=False)[0] for _, cells in rows.items())
    return any(
        (trait == trait[firsts][places]).all()
        and np.bincount(trait).max() < NEARLY_ALL * len(rows)
        for trait in traits
    )


def numbered(groups: pd.Series) -> pd.Series:
    """Count the groups from 0. A row that names none is a group by itself."""
    places, names = groups.factorize()
    places[places < 0] = len(names) + np.arange((places < 0).sum())
    return pd.Series(places, groups.index, name=groups.name)


def without_fractions(frame: pd.DataFrame) -> list[str]:
    """Name the columns of text or whole numbers: only they can be more than inputs."""
    kinds = zip(frame.columns, frame.dtypes, strict=True)
    return [name for name, dtype in kinds if dtype.kind in "Oiu"]


def needs_a_look(column: pd.Series) -> bool:
    """Pass over, at little cost, a few plain values, as most of a wide table has."""
    if len(distinct := column.array.unique()) >= FEW_VALUES:
        return True
    words = list(map(str, distinct.tolist()))
    may_be_dates = any(len(word) > 4 and re.search(r"\d", word) for word in words)
    return may_be_dates or bool(spellings(words))


def words_of(column: pd.Series) -> list[str]:
    return list(column.dropna().unique()[:SAMPLE]) if column.dtype == "str" else []


def spellings(values: Sequence[str]) -> str | None:
    """List values that differ only in capitals, spaces or a final full stop."""
    alike: dict[str, list[str]] = {}
    for value in values:
        key = unicodedata.normalize("NFKC", value).casefold().removesuffix(".")
        alike.setdefault(re.sub(r"(?<=[^\W\d])[\s_-]+(?=\w)", "", key), []).append(
            value
        )
    several = (each for each in alike.values() if len(each) > 1)
    return next((f"the spellings {listed(each)}" for each in several), None)


def _is_mostly_numbers(column: pd.Series) -> bool:
    sample = column.dropna()[:SAMPLE].astype("str")
    return bool(2 * sample.str.fullmatch(ANY_NUMBER).sum() > len(sample))


def _last_word(name: object) -> str:
    """Give `id` for `InstanceID` and `user_id`, but not for `paid`."""
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", str(name))
    return words[-1].lower() if words else ""
