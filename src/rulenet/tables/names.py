"""The names of a file's columns, and how they meet those of a model."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from rulenet.tables.advice import AdviceError
from rulenet.tables.cells import TYPED_POINT

LISTED_NAMES = 30


def name_key(name: str) -> str:
    """Give what `weight_kg` and `Weight Kg` have in common."""
    return (
        re.sub(r'[\s_."-]', "", unicodedata.normalize("NFC", name).casefold()) or name
    )


def tidy_name(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().replace(TYPED_POINT, "."))


def by_header(header: list[str] | None, columns: list[Any]) -> dict[str, Any]:
    """Name nameless columns by place, and drop the empty ones at the edges."""
    names = list(map(tidy_name, header or [""] * len(columns)))
    used = [p for p, name in enumerate(names) if name or not _is_blank(columns[p])]
    places = range(used[0] if any(names) else 0, max(used, default=0) + 1)
    names = [names[place] or f"column_{place + 1}" for place in places]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        cause = f"more than one column is named {repeated[0]!r}"
        raise AdviceError(cause, "rename one, or {set} {header=false} if it is data")
    return dict(zip(names, columns[places.start :], strict=False))


def as_in_training(found: Any, trained: list[str], inputs: list[str]) -> dict[str, Any]:
    for key in tidy_name, name_key:  # The exact name first, then another spelling.
        absent = _by_key(set(trained) - found.keys(), key)
        spare = _by_key(found.keys() - trained, key)
        renamed = {spare[each]: absent[each] for each in absent.keys() & spare.keys()}
        found = {renamed.get(name, name): cells for name, cells in found.items()}
    if found.keys().isdisjoint(inputs):
        cause = f"the model's columns are {listed(inputs)}, but the file's are "
        remedy = "rename them or, to take them in order, {set} {header=false} and "
        raise AdviceError(cause + listed(found), remedy + "{skip_lines} past the names")
    require(inputs, found)
    return found


def in_order(
    columns: list[Any], trained: list[str], inputs: list[str], target: str | None
) -> dict[str, Any]:
    if all(map(_is_blank, columns[len(trained) :])):  # Each line ends in a separator.
        columns = columns[: len(trained)]
    for names in (trained, [name for name in trained if name != target], inputs):
        if len(names) == len(columns):
            return dict(zip(names, columns, strict=True))
    cause = f"there are {len(columns)} columns and no header that names the "
    cause += f"{len(inputs)} inputs: {listed(inputs)}"
    raise AdviceError(cause, "check {separator}" * (len(columns) == 1))


def _by_key(names: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    """Index names by `key`, leaving out those that it cannot tell apart."""
    keys = {name: key(name) for name in names}
    counts = Counter(keys.values())
    return {each: name for name, each in keys.items() if counts[each] == 1}


def _is_blank(column: Any) -> bool:
    return all(not str(cell).strip() for cell in column)


def require(names: Iterable[str], table: pd.DataFrame | dict[str, Any]) -> None:
    if absent := [name for name in names if name not in table]:
        have = listed(map(str, table))
        raise ValueError(f"there is no column {listed(absent)}; the columns are {have}")


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - LISTED_NAMES:,} more" if names[LISTED_NAMES:] else ""
    return ", ".join(map(repr, names[:LISTED_NAMES])) + more
