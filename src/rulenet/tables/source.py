"""What a model remembers of its training file, to read other files in the same way."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rulenet.checks import checked
from rulenet.schema.features import Value
from rulenet.storage.file import PathLike
from rulenet.tables.cells import Kind, spelled
from rulenet.tables.names import name_key
from rulenet.tables.reading import Habits, Reader

Categories = tuple[Value, ...] | None  # None for a column of numbers.
ONE_FILES = "header_rows", "quote"  # These would silently spoil a tidier file.
DIGITS = {"false": "0", "true": "1"}


@dataclass(frozen=True)
class Source:
    target: str
    columns: list[str]  # All, in order: they name those of a file without a header.
    ignore: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)  # For `Reader`.
    habits: Habits = field(default_factory=dict)
    percents: list[str] | None = None  # The columns that had a %, if that is known.

    def __post_init__(self) -> None:
        names = checked("columns", self.columns, list) + self.ignore
        names += checked("percents", self.percents, list | None) or []
        for name in {type(name): name for name in (self.target, *names)}.values():
            checked("a column's name", name, str)
        Reader(**self.options)
        for mark in self.habits.values():
            Reader(decimal=mark)

    def read(
        self, path: PathLike, learned: Mapping[str, Categories], **options: Any
    ) -> pd.DataFrame:
        """Read the `learned` columns of a file as in training, and the rest as text."""
        kinds: dict[str, Kind] = dict.fromkeys(self.columns, "text")
        kinds |= {name: _kind(values) for name, values in learned.items()}
        inputs = learned.keys() - {self.target}
        remembered = {n: v for n, v in self.options.items() if n not in ONE_FILES}
        reader = Reader(**remembered | options, remembered=remembered.keys() - options)
        # The target may be absent, unless it is a series that has nothing else.
        spared = self.target if inputs else None
        frame, _, percents = reader.read(path, kinds, spared, self.ignore, self.habits)
        self._check_percents(frame, percents)
        for name, values in learned.items():
            if values and kinds[name] == "text" and name in frame:
                frame[name] = _as_learned(frame[name], values)
                if name in inputs:
                    _warn_of_new(frame[name].dropna(), values)
        return frame

    def _check_percents(self, frame: pd.DataFrame, percents: list[str]) -> None:
        """Refuse 12% on one side and no % on the other, where it may be 12 or 0.12."""
        changed = () if self.percents is None else set(percents) ^ set(self.percents)
        for name in frame.select_dtypes("number").columns.intersection(list(changed)):
            if frame[name].any():
                has, lacks = ("here", "in training")[:: 1 if name in percents else -1]
                raise ValueError(
                    f"column {name!r} has % {has} but not {lacks}, where 12% may be 12 "
                    "or 0.12: write it as in training (a workbook holds 0.12)"
                )


def _kind(values: Categories) -> Kind:
    types = {type(value) for value in values or () if value is not None}
    return "number" if values is None or (types and types <= {int, float}) else "text"


def _as_learned(cells: pd.Series, values: tuple[Value, ...]) -> pd.Series:
    """Give each cell the value of training's that it spells, if there is one."""
    meanings = _meanings(values)
    places, texts = cells.factorize()  # A missing cell gets -1.
    found = [*(meanings.get(text, text) for text in texts), meanings.get("?")]
    if found == [*texts, None]:
        return cells
    return pd.Series(np.array(found, object)[places], cells.index, object)


def _warn_of_new(cells: pd.Series, values: tuple[Value, ...]) -> None:
    """Warn of what looks like a mistake: another spelling, or no known value at all."""
    spellings = {name_key(value): value for value in values if isinstance(value, str)}
    new = sorted((distinct := set(cells.unique())).difference(values), key=str)
    if alike := next((v for v in new if name_key(str(v)) in spellings), None):
        cause = f"{alike!r}, which is not training's {spellings[name_key(alike)]!r}"
    elif len(cells) >= 30 and len(new) == len(distinct):
        cause = f"only values that no rule names, such as {new[0]!r}"
    else:
        return
    warnings.warn(f"column {cells.name!r} has {cause}", stacklevel=2)


def _meanings(values: tuple[Value, ...]) -> dict[str, Value]:
    """Index values by how a file may have them.

    A model fitted in Python may know Booleans, numbers, `?` or padded words, and
    programs differ in how they write true and false.
    """
    known = [value for value in values if value is not None]
    texts = spelled(pd.Series(list(map(str, known)), dtype="str")).to_pylist()
    meanings: dict[str, Value] = dict(zip(texts, known, strict=True))
    is_boolean = {text.lower() for text in texts} <= DIGITS.keys()
    for text, value in zip(texts, known, strict=True):
        if (word := text.lower()) in DIGITS:
            digits = [DIGITS[word]] if is_boolean else []
            for spelling in word, word.title(), word.upper(), *digits:
                meanings.setdefault(spelling, value)
    return meanings | {value: value for value in known if isinstance(value, str)}
