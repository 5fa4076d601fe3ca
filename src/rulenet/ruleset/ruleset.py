"""The public face of a model's rules."""

from rulenet.checks import Count, checked
from rulenet.ruleset import text
from rulenet.ruleset.base import RuleBase
from rulenet.ruleset.wording import say


class RuleSet(RuleBase):
    """What a model decides, as plain data that predicts, prints and exports."""

    def conditions(self) -> list[str]:
        """Word each rule's condition."""
        return [say(rule.tests, self.variables) for rule in self.rules]

    def describe(self, top: int | None = None, facts: text.Facts | None = None) -> str:
        """Write out all the rules or the first `top`, with more columns of `facts`."""
        return text.describe(self, checked("top", top, Count | None), facts or {})

    def __str__(self) -> str:
        return self.describe()

    def __repr__(self) -> str:
        return f"<RuleSet of {len(self.rules):,} rules on {len(self.inputs):,} inputs>"

    def _repr_html_(self) -> str:
        return as_html(self.describe(NOTEBOOK_RULES))


NOTEBOOK_RULES = 100


def as_html(words: str) -> str:
    from html import escape

    # The classes stop a notebook from reading text between $ signs as mathematics.
    return f'<pre class="tex2jax_ignore mathjax_ignore">{escape(words)}</pre>'
