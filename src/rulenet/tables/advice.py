"""Messages that name the reading option which would settle a doubt."""

import re

FIELD = re.compile(r"\{(\w+)(?:=(.*?))?\}")


class AdviceError(ValueError):
    """Takes a cause and a remedy with fields: `{set} {header=false} or {quote}`."""

    def __str__(self) -> str:
        return self.worded(as_flags=False)

    def worded(self, as_flags: bool) -> str:
        """Spell the options as Python has them, or as the command line does."""
        cause, remedy = self.args
        remedy = FIELD.sub(_flag if as_flags else _keyword, remedy)
        return f"{cause}: {remedy}" if remedy else cause


class AdviceWarning(AdviceError, UserWarning):
    """The same, where reading can go on."""


def _keyword(field: re.Match[str]) -> str:
    return f"{field[1]} to {field[2]}" if field[2] else field[1]


def _flag(field: re.Match[str]) -> str:
    name, value = field[1].replace("_", "-"), field[2]
    yes, no = f"--{name}", f"--no-{name}"
    flags = {None: yes, "true": yes, "false": no, "true or false": f"{yes} or {no}"}
    return "give" if name == "set" else flags.get(value, f"{yes} {value}")
