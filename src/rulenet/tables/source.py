"""What a model remembers of its training file, to read other files in the same way."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from rulenet.storage.file import PathLike
from rulenet.tables.reading import Kind, read_frame
from rulenet.tasks.features import Category, Value
from rulenet.tasks.schema import Schema


@dataclass(frozen=True)
class Source:
    target: str
    columns: list[str]  # All, in order: they name those of a file without a header.
    ignore: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)  # For `read_frame`.

    def read(
        self, path: PathLike, schema: Schema, is_labelled: bool, **options: Any
    ) -> pd.DataFrame:
        """Read a file into the values that a model with `schema` has learned.

        The target stays text, whatever it holds, unless `is_labelled`.
        """
        categories = {
            feature.name: feature.values + feature.rest
            for feature in schema.features
            if isinstance(feature, Category)
        }
        if is_labelled:
            categories[self.target] = schema.actions
        kinds: dict[str, Kind] = dict.fromkeys(self.columns, "text")
        kinds |= dict.fromkeys(schema.names, "number")
        kinds |= {name: _kind(values) for name, values in categories.items()}
        frame = read_frame(
            path,
            kinds,
            target=self.target,
            ignore=self.ignore,
            **self.options | options,
        )
        for name, values in categories.items():
            if kinds[name] == "text" and name in frame:
                frame[name] = _as_learned(frame[name], values)
        return frame


def _kind(values: tuple[Value, ...]) -> Kind:
    types = {type(value) for value in values if value is not None}
    return "number" if types and types <= {int, float} else "text"


def _as_learned(cells: pd.Series, values: tuple[Value, ...]) -> pd.Series:
    """A model fitted in Python may know Booleans or numbers where a file has text."""
    meanings = {
        spelling: value
        for value in values
        if isinstance(value, int | float)
        for spelling in (str(value), str(value).lower(), str(value).upper())
    }
    return cells.astype(object).replace(meanings) if meanings else cells
