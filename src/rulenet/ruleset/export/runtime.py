"""Functions that exported Python carries along. They use the standard library."""

from datetime import datetime, timedelta
from math import nan
from typing import Any

from rulenet.ruleset.spelling import look_up


def is_blank(value: Any) -> bool:
    """Say whether a cell is None, or NaN, or missing in the way of pandas."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")


def is_nan(cell: Any) -> bool:
    return bool(cell != cell)


def as_number(value: Any) -> float:
    return nan if is_blank(value) or value == "" else float(value)


def as_whole(value: Any) -> float:
    """Keep a long whole number exact."""
    return int(value) if str(value).lstrip("-").isdecimal() else as_number(value)


def as_place(name: str, value: Any, categories: list[Any], unseen: float) -> float:
    """Give the place of a value among the categories."""
    if is_blank(value):
        return nan
    known = {category: place for place, category in enumerate(categories)}
    place = look_up(name, [value], known, -1)[0]
    return unseen if place < 0 else place


def as_date(value: Any) -> Any:
    if is_blank(value) or value == "":
        return nan
    return datetime.fromisoformat(str(value)).replace(tzinfo=None)


def days(date: datetime) -> float:
    return (date - datetime(1970, 1, 1)) / timedelta(days=1)


def first_highest(ranks: list[float], mask: Any) -> int:
    """Give the place of the highest, among those that the mask allows."""
    places = [place for place in range(len(ranks)) if mask is None or mask[place]]
    return max(places, key=lambda place: ranks[place], default=0)
