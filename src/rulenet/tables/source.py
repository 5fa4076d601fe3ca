"""What a model remembers of its training file, to read other files in the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from rulenet.checks import checked
from rulenet.storage.file import PathLike
from rulenet.tables.reading import Habits, Kind, Reader
from rulenet.tasks.features import Value

Categories = tuple[Value, ...] | None  # None for a column of numbers.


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
        reader = Reader(**self.options | options)
        # The target may be absent, unless it is a series that has nothing else.
        spared = self.target if learned.keys() - {self.target} else None
        frame, _ = reader.read(path, kinds, spared, self.ignore, self.habits)
        for name, values in learned.items():
            if values and kinds[name] == "text" and name in frame:
                frame[name] = _as_learned(frame[name], values)
        return frame


def _kind(values: Categories) -> Kind:
    types = {type(value) for value in values or () if value is not None}
    return "number" if values is None or (types and types <= {int, float}) else "text"


def _as_learned(cells: pd.Series, values: tuple[Value, ...]) -> pd.Series:
    """A model fitted in Python may know Booleans or numbers where a file has text."""
    meanings = {
        spelling: value
        for value in values
        if isinstance(value, int | float)
        for spelling in (str(value), str(value).lower(), str(value).upper())
    }
    return cells.astype(object).replace(meanings) if meanings else cells
