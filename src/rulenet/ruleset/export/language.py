"""What the walk over a rule set needs of a language.

Code is text. A *name* is code that is cheap to repeat, as `let` returns it.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence

from rulenet.ruleset.conditions import Opaque
from rulenet.ruleset.spelling import Value
from rulenet.ruleset.variables import Variable

Cases = Sequence[tuple[str, str]]  # Conditions and values. The first that holds counts.


class Language(ABC):
    title: str
    missing: str  # The value of a missing cell.
    most_terms: int  # In one formula, so that any number of rules stays within limits.
    most_compared: int  # By one call of `highest`.

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._repeats: Counter[str] = Counter()

    @abstractmethod
    def let(self, label: str, code: str, note: str = "") -> str:
        """Add a step that works something out, and give its name."""

    @abstractmethod
    def read(self, variable: Variable) -> str:
        """Give code for an input's number, place or date, before blanks are filled."""

    @abstractmethod
    def date_part(self, date: str, part: str) -> str:
        """Give a part of a date that is not missing."""

    @abstractmethod
    def case(self, cases: Cases, otherwise: str) -> str: ...

    @abstractmethod
    def all_of(self, conditions: Sequence[str]) -> str: ...

    @abstractmethod
    def any_of(self, conditions: Sequence[str]) -> str: ...

    @abstractmethod
    def is_missing(self, name: str) -> str: ...

    @abstractmethod
    def among(self, name: str, values: Sequence[str], is_negated: bool) -> str:
        """Give a condition for `known`. With no values it fails, unless negated."""

    @abstractmethod
    def highest(self, names: Sequence[str]) -> str: ...

    @abstractmethod
    def label(self, place: str, labels: Sequence[Value]) -> str:
        """Give code for the label at a place, or for nothing if that is missing."""

    def number(self, number: float) -> str:
        return repr(number if isinstance(number, int) else float(number))

    def added(self, terms: Sequence[str]) -> str:
        signed = (f" - {t[1:]}" if t[0] == "-" else f" + {t}" for t in terms[1:])
        return terms[0] + "".join(signed)

    def exp(self, code: str) -> str:
        return f"EXP({code})"

    def clip(self, name: str, low: str, high: str) -> str:
        return self.case([(f"{name} < {low}", low), (f"{name} > {high}", high)], name)

    def known(self, name: str, comparison: str) -> str:
        """Make a comparison fail on a missing cell, if it would not by itself."""
        return comparison

    def flag(self, condition: str) -> str:
        """Turn a condition into 1 or 0."""
        return self.case([(condition, "1")], "0")

    def holds(self, flag: str) -> str:
        return f"{flag} > 0"

    def allows(self, places: Sequence[int]) -> str | None:
        """Say that the mask allows one of some actions, if the language has masks."""
        return None

    def winner(self, ranks: Sequence[str]) -> str | None:
        """Give code for the place of the first highest, if the language has its own."""
        return None

    def opaque(self, test: Opaque, names: Sequence[str]) -> str:
        raise ValueError(f"{test.kind} have no form in {self.title}: export to Python")

    def next_batch(self) -> None:
        """Note that the steps of the rules so far will not be used again."""
        return

    def identifier(self, label: str) -> str:
        """Make a new name of plain letters, whatever a user's label holds."""
        name = stem = "_".join(re.findall("[a-z0-9]+", label.lower()))[:40]
        while name in self._taken:
            self._repeats[stem] += 1
            name = f"{stem}_{self._repeats[stem] + 1}"
        self._taken.add(name)
        return name
