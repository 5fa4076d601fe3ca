"""The public face of a model's rules."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self
lazy from html import escape

from rulenet.checks import Count, checked
from rulenet.ruleset import text
from rulenet.ruleset.base import Rule, RuleBase
from rulenet.ruleset.decisions import Choice
from rulenet.ruleset.parsing import read_rules
from rulenet.ruleset.reasons import reasons
from rulenet.ruleset.scorecard import Scorecard, scorecard
from rulenet.ruleset.wording import say
lazy from rulenet.ruleset.export.python import to_python
lazy from rulenet.ruleset.export.sql import to_sql
lazy from rulenet.ruleset.export.workbook import to_xlsx

NOTEBOOK_RULES = 100


class RuleSet(RuleBase):
    """What a model decides, as plain data that predicts, prints and exports."""

    def conditions(self) -> list[str]:
        """Word each rule's condition."""
        return [say(rule.tests, self.variables) for rule in self.rules]

    def describe(self, top: int | None = None, facts: text.Facts | None = None) -> str:
        """Write out all the rules or the first `top`, with more columns of `facts`."""
        return text.describe(self, checked("top", top, Count | None), facts or {})

    def reasons(self, X: Any, top: int = 3) -> list[list[str]]:
        """Give each row's `top` reasons for its answer, the strongest first."""
        return reasons(self, self.read(X), checked("top", top, Count))

    def scorecard(self) -> Scorecard:
        """Give a table of points for each column, and the rules that interact."""
        return scorecard(self)

    def edited(self, words: str) -> Self:
        """Give the rule set that a changed copy of this one's text describes."""
        if self.combine != "sum":
            raise ValueError("only rules whose weights add up can be read from text")
        labels = self.decision.labels if isinstance(self.decision, Choice) else ()
        rules, variables = read_rules(words, self.variables, labels)
        usual = {rule.tests: rule.usual for rule in self.rules}
        plain = (Rule(r.tests, r.outputs, usual=usual.get(r.tests, 0.0)) for r in rules)
        edited = replace(self, variables=variables, rules=tuple(plain))
        for rule in rules:
            edited._check_written(rule)
        return edited

    def _check_written(self, rule: Rule) -> None:
        condition = say(rule.tests, self.variables)
        if not rule.outputs:
            raise ValueError(f"the rule {condition!r} needs a weight, such as +1.5")
        if rule.remark and isinstance(self.decision, Choice):
            favoured = text.say_place(self, text.favoured(self.decision, rule))
            if favoured != rule.remark and any(rule.outputs.values()):
                raise ValueError(
                    f"the weight of {condition!r} favours {favoured}, not "
                    f"{rule.remark}: change the weight, or the class after the arrow"
                )

    def to_python(self) -> str:
        """Write a module that needs only the standard library: `predict(row)`."""
        return to_python(self)

    def to_sql(
        self, table: str | Sequence[str] = "data", keep: str | Sequence[str] = ()
    ) -> str:
        """Write a query that gives the `prediction` for each row of a table.

        `table` is one name, or the parts of one such as ("sales", "orders"). The
        columns in `keep` are copied to the result.
        """
        return to_sql(self, _names("table", table), _names("keep", keep))

    def to_xlsx(self) -> bytes:
        """Make the contents of a workbook in which a person can try out a row."""
        return to_xlsx(self)

    def __str__(self) -> str:
        return self.describe()

    def __repr__(self) -> str:
        return f"<RuleSet of {len(self.rules):,} rules on {len(self.inputs):,} inputs>"

    def _repr_html_(self) -> str:
        return as_html(self.describe(NOTEBOOK_RULES))


def _names(what: str, given: str | Sequence[str]) -> list[str]:
    given = checked(what, given, str | list | tuple)
    names = [given] if isinstance(given, str) else given
    return [checked(what, name, str) for name in names]


def as_html(words: str) -> str:
    # The classes stop a notebook from reading text between $ signs as mathematics.
    return f'<pre class="tex2jax_ignore mathjax_ignore">{escape(words)}</pre>'
