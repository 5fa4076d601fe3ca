"""Results with names, as the terminal and the report give them."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Remarked(NamedTuple):
    """A value, and what a person should know of it."""

    value: Any
    remark: str


class Aside(NamedTuple):
    """A value for programs, which a person is spared."""

    value: Any


Facts = dict[str, Any]


def plain(facts: Mapping[str, Any]) -> dict[str, Any]:
    """Give the values for JSON, and any remarks under `notes`."""
    values = {
        name: fact.value if isinstance(fact, Remarked | Aside) else fact
        for name, fact in facts.items()
    }
    notes = {name: f.remark for name, f in facts.items() if isinstance(f, Remarked)}
    return values | {"notes": notes} if notes else values


def in_words(facts: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Give the name, value and remark of each fact that a person should see."""
    lines = []
    for name, fact in facts.items():
        value, remark = fact if isinstance(fact, Remarked) else (fact, "")
        if not (value is None or isinstance(value, Aside)):
            lines.append((name.replace("_", " "), worded(value), remark))
    return lines


def worded(value: Any) -> str:
    if isinstance(value, float):
        if 10**4 <= abs(value) < 10**15:
            return f"{value:,.0f}"
        is_plain = not value or 0.001 <= abs(value) < 10**4
        return f"{value:.4f}" if is_plain else f"{value:.3e}"
    if isinstance(value, dict):
        return "; ".join(f"{name}: {why}" for name, why in value.items()) or "none"
    return f"{value:,}" if isinstance(value, int) else str(value)
