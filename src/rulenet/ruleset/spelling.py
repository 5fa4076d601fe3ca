"""Finding a value among a column's categories, however a file has spelled it.

Exported Python carries a copy of this file, so it uses only the standard library.
"""

from contextlib import suppress

Value = str | int | float | bool | None  # None is a missing cell.
BOOLEANS = {"false": False, "true": True}


def look_up(
    name: str, values: list[Value], known: dict[Value, int], unknown: int
) -> list[int]:
    """Give the place of each value among a column's categories."""
    if strangers := [value for value in values if value not in known]:
        known = known | _respelled(name, strangers, known)
    return [known.get(value, unknown) for value in values]


def _respelled(
    name: str, values: list[Value], known: dict[Value, int]
) -> dict[Value, int]:
    """Match text to the number or Boolean that it spells, and the other way round.

    Readers of one file differ in which they give. Two texts are never matched.
    """
    spellings: dict[Value, list[Value]] = {}
    for category in known:
        spellings.setdefault(meaning(category), []).append(category)
    has_numbers = not all(isinstance(category, str) for category in known)
    places: dict[Value, int] = {}
    for value in values:
        if isinstance(value, str):
            if has_numbers and (meant := meaning(value)) in known:
                places[value] = known[meant]
        elif texts := spellings.get(value):
            if len(texts) > 1:
                raise ValueError(
                    f"column {name!r} holds {value}, which could be training's "
                    f"{texts[0]!r} or {texts[1]!r}: give the column as text"
                )
            places[value] = known[texts[0]]
    return places


def meaning(value: Value) -> Value:
    """Give the number or Boolean that text spells, or else the value itself."""
    if not isinstance(value, str):
        return value
    for number in int, float:  # A long code would lose digits as a float.
        with suppress(ValueError):
            return number(value)
    return BOOLEANS.get(value.strip().lower(), value)
