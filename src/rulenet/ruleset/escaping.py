"""The one escaping of users' text, for terminals, pages, plots and exports."""

import re

from rulenet.ruleset.spelling import Value

# A plain word. An environment's input may also have an index, and be of a past step.
WORD = re.compile(r"[^\W\d][\w.-]*(?:\[-?\d+\])?(?: \(\d+ steps? ago\))?")
RESERVED = {"always", "and", "in", "is", "missing", "never", "not", "or"}
RESERVED |= {"True", "False"}


def escaped(text: str) -> str:
    """Spell out each character that cannot be shown, such as ESC, as Python would."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def literal(value: Value) -> str:
    """Write a plain word or a number as it is, and any other text as Python would."""
    if isinstance(value, str):
        is_plain = WORD.fullmatch(value) and value not in RESERVED
        return value if is_plain else repr(str(value))
    return str(value).removesuffix(".0")


def signed(number: float) -> str:
    return f"{'+' * bool(number >= 0)}{literal(number + 0.0)}"
