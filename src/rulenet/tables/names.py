"""The names of a file's columns, and how they meet those of a model."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

import pandas as pd

LISTED_NAMES = 30


def name_key(name: str) -> str:
    """Give what `weight_kg` and `Weight Kg` have in common."""
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFC", name).casefold()) or name


def tidy_name(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def named(cells: pd.DataFrame) -> pd.DataFrame:
    """Name nameless columns by place, and drop the empty ones at the edges."""
    names = [tidy_name(name) if isinstance(name, str) else "" for name in cells.columns]
    used = [
        place
        for place, name in enumerate(names)
        if name or not _is_blank(cells.iloc[:, place])
    ]
    places = range(used[0] if any(names) else 0, used[-1] + 1)
    names = [names[place] or f"column_{place + 1}" for place in places]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"more than one column is named {repeated[0]!r}: "
            "rename one, or set header to false if that row is data"
        )
    return cells.iloc[:, list(places)].set_axis(names, axis="columns")


def named_as_in_training(
    cells: pd.DataFrame, trained: list[str], inputs: list[str], target: str | None
) -> pd.DataFrame:
    if not isinstance(cells.columns, pd.RangeIndex):
        cells = named(cells)
        for key in tidy_name, name_key:  # The exact name first, then another spelling.
            absent = _by_key((n for n in trained if n not in cells.columns), key)
            spare = _by_key(cells.columns.difference(trained), key)
            found = absent.keys() & spare.keys()
            cells = cells.rename(columns={spare[each]: absent[each] for each in found})
        if not cells.columns.isin(inputs).any():
            raise ValueError(
                f"the model's columns are {listed(inputs)}, but the file's are "
                f"{listed(cells.columns)}: rename them or, to take them in order, "
                "set header to false and skip_lines past the names"
            )
        require(inputs, cells)
        return cells
    width = len(cells.columns)
    spare_cells = cells.iloc[:, len(trained) :].items()
    if width > len(trained) and all(_is_blank(column) for _, column in spare_cells):
        width = len(trained)  # Each line ends in a separator.
    for names in (trained, [name for name in trained if name != target], inputs):
        if len(names) == width:
            return cells.iloc[:, :width].set_axis(names, axis="columns")
    raise ValueError(
        f"there are {width} columns and no header that names the {len(inputs)} "
        f"inputs: {listed(inputs)}" + ("; check separator" if width == 1 else "")
    )


def _by_key(names: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    """Index names by `key`, leaving out those that it cannot tell apart."""
    keys = {name: key(name) for name in names}
    counts = Counter(keys.values())
    return {each: name for name, each in keys.items() if counts[each] == 1}


def _is_blank(column: pd.Series) -> bool:
    return bool(column.astype("str").str.strip().eq("").all())


def require(names: Iterable[str], frame: pd.DataFrame) -> None:
    if absent := [name for name in names if name not in frame.columns]:
        raise ValueError(
            f"there is no column {listed(absent)}; "
            f"the columns are {listed(frame.columns)}"
        )


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - LISTED_NAMES:,} more" if names[LISTED_NAMES:] else ""
    return ", ".join(map(repr, names[:LISTED_NAMES])) + more
