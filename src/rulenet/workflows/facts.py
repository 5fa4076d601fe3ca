"""Results with names, as the terminal and the report give them."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Remarked(NamedTuple):
    """A value, and what a person should know of it."""

    value: Any
    remark: str


class Estimate(NamedTuple):
    """A measured value, and its 95% interval."""

    value: float
    low: float
    high: float
    remark: str = ""


class Aside(NamedTuple):
    """A value for programs, which a person is spared."""

    value: Any


Facts = dict[str, Any]


def plain(facts: Mapping[str, Any]) -> dict[str, Any]:
    """Give the values for JSON, with any `intervals` and, as `notes`, remarks."""
    values = {
        name: fact.value if isinstance(fact, Remarked | Estimate | Aside) else fact
        for name, fact in facts.items()
    }
    remarked = {n: f for n, f in facts.items() if isinstance(f, Remarked | Estimate)}
    more = {
        "intervals": {
            n: [f.low, f.high] for n, f in remarked.items() if isinstance(f, Estimate)
        },
        "notes": {name: fact.remark for name, fact in remarked.items() if fact.remark},
    }
    return values | {name: entries for name, entries in more.items() if entries}


def in_words(facts: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Give the name, value and remark of each fact that a person should see."""
    lines = []
    for name, fact in facts.items():
        value, remark = fact if isinstance(fact, Remarked) else (fact, "")
        if isinstance(fact, Estimate):
            interval = f"{worded(fact.low, 3)} to {worded(fact.high, 3)}"
            value, remark = fact.value, "; ".join(filter(None, [interval, fact.remark]))
        if not (value is None or isinstance(value, Aside)):
            lines.append((name.replace("_", " "), worded(value), remark))
    return lines


def worded(value: Any, places: int = 4) -> str:
    if isinstance(value, float):
        if 10**4 <= abs(value) < 10**15:
            return f"{value:,.0f}"
        is_plain = not value or 0.001 <= abs(value) < 10**4
        return f"{value:.{places}f}" if is_plain else f"{value:.{places - 1}e}"
    if isinstance(value, dict):
        return "; ".join(f"{name}: {why}" for name, why in value.items()) or "none"
    return f"{value:,}" if isinstance(value, int) else str(value)
