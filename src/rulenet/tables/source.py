"""What a model remembers of its training file, to read other files in the same way."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rulenet.checks import checked
from rulenet.storage.file import PathLike
from rulenet.tables.cells import spelled
from rulenet.tables.reading import Habits, Kind, Reader
from rulenet.tasks.features import Value

Categories = tuple[Value, ...] | None  # None for a column of numbers.
DIGITS = {"false": "0", "true": "1"}


@dataclass(frozen=True)
class Source:
    target: str
    columns: list[str]  # All, in order: they name those of a file without a header.
    ignore: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)  # For `Reader`.
    habits: Habits = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = checked("columns", self.columns, list) + self.ignore
        for name in self.target, *names:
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
        corrections = Reader(**self.options).corrections(Path(path), inputs or learned)
        reader = Reader(**self.options | corrections | options)
        if reader.skip_lines and "skip_lines" not in corrections | options:
            warnings.warn(
                f"skip_lines is {reader.skip_lines}, as in training: "
                "set it to 0 if those lines are data",
                stacklevel=2,
            )
        # The target may be absent, unless it is a series that has nothing else.
        spared = self.target if inputs else None
        frame, _ = reader.read(path, kinds, spared, self.ignore, self.habits)
        for name, values in learned.items():
            if values and kinds[name] == "text" and name in frame:
                frame[name] = _as_learned(frame[name], values)
                if name in inputs:
                    _warn_if_all_new(frame[name].dropna(), values)
        return frame


def _kind(values: Categories) -> Kind:
    types = {type(value) for value in values or () if value is not None}
    return "number" if values is None or (types and types <= {int, float}) else "text"


def _as_learned(cells: pd.Series, values: tuple[Value, ...]) -> pd.Series:
    """Give each cell the value of training's that it spells, if there is one."""
    meanings = _meanings(values)
    places, distinct = cells.factorize()  # A missing cell gets -1.
    texts: list[Any] = distinct.tolist()
    found = [*(meanings.get(text, text) for text in texts), meanings.get("?")]
    if found == [*texts, None]:
        return cells
    return pd.Series(np.array(found, object)[places], cells.index, object)


def _warn_if_all_new(cells: pd.Series, values: tuple[Value, ...]) -> None:
    if len(cells) > 1 and set(values).isdisjoint(cells.unique()):
        warnings.warn(
            f"column {cells.name!r} has only values that training never saw, "
            f"such as {cells.iloc[0]!r}",
            stacklevel=2,
        )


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
