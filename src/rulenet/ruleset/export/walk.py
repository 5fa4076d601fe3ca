"""The one walk over a rule set that every export makes.

It works in the same order as `RuleBase.combined`, so that rounding is the same too.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from math import inf
from typing import NamedTuple

from rulenet.ruleset import text
from rulenet.ruleset.base import Output, Rule, RuleBase
from rulenet.ruleset.decisions import Amounts, Choice
from rulenet.ruleset.escaping import signed
from rulenet.ruleset.export.cells import CellWriter
from rulenet.ruleset.export.language import Language
from rulenet.ruleset.variables import Linear

NO_SCORE = -1e300  # Below any that a rule gives.
Batch = list[tuple[Rule, str]]  # Rules, each with the name of its strength.


class AnswerCode(NamedTuple):
    """Code for the answers."""

    predictions: list[str]  # One, unless the answer is several numbers.
    probabilities: list[str]  # For a classifier, one for each class.


def result_names(base: RuleBase) -> list[str]:
    """Name the columns of `AnswerCode`, as `rulenet predict` does."""
    decision = base.decision
    if isinstance(decision, Choice):
        labels = decision.labels if decision.probability else ()
        return ["prediction", *(f"probability_{label}" for label in labels)]
    if decision.outputs == 1:
        return ["prediction"]
    return [f"prediction_{place}" for place in range(decision.outputs)]


class Walk:
    """Writes the steps that lead from a row's inputs to its `results`."""

    def __init__(self, base: RuleBase, language: Language) -> None:
        self.base, self.language = base, language
        self.cells = CellWriter(base.variables, language)
        self.places = range(base.decision.outputs)
        is_ranked = isinstance(base.decision, Choice) and not base.decision.probability
        self.no_score = language.number(NO_SCORE if is_ranked else 0.0)

    def results(self) -> AnswerCode:
        decision, language = self.base.decision, self.language
        combinations = {
            "sum": self._sums,
            "mean": self._means,
            "max": self._maxima,
            "first": self._firsts,
        }
        scores = combinations[self.base.combine]()
        given = partial(self.cells.unless, self._lacks_a_cell())
        if isinstance(decision, Amounts):
            return AnswerCode(list(map(given, self._clipped(decision, scores))), [])
        probabilities = self._probabilities(decision, scores)
        if decision.probability == "logistic":
            limit = language.number(decision.log_odds + decision.tie)
            last = str(len(decision.labels) - 1)
            place = language.case([(f"{scores[0]} > {limit}", last)], "0")
        elif decision.probability == "shares":
            place = self._winner(decision, probabilities)
        else:
            place = self._winner(decision, scores)
        place = language.let("winner", given(place))
        prediction = language.label(place, decision.labels)
        return AnswerCode([prediction], list(map(given, probabilities)))

    def _batches(self, is_reversed: bool = False) -> Iterator[Batch]:
        """Write the rules' strengths, for as many at a time as fit in a formula."""
        base, language = self.base, self.language
        starts = range(0, len(base.rules), language.most_terms - 1)
        for start in reversed(starts) if is_reversed else starts:
            batch = []
            for place, rule in enumerate(
                base.rules[start : start + starts.step], start
            ):
                label = f"rule {text.number(base, place)}"
                code = self.cells.strength(rule.tests)
                batch.append((rule, language.let(label, code, self._note(rule))))
            yield batch
            language.next_batch()

    def _note(self, rule: Rule) -> str:
        words = text.say_in_a_line(self.base, rule)
        if self.base.combine == "sum" and len(self.places) == 1:
            weight = text.constant_of(rule.outputs.get(0, 0.0))
            return f"{words} ({signed(weight)})"
        return words

    def _value(self, output: Output) -> str:
        if not isinstance(output, Linear):
            return self.language.number(float(output))
        code = self.cells.linear(output)
        return self.language.let("formula", code) if output.terms else code

    def _label(self, what: str, place: int) -> str:
        is_only = len(self.places) == 1
        return what if is_only else f"{what} for {text.say_place(self.base, place)}"

    def _add(self, what: str, totals: list[str], terms: dict[int, list[str]]) -> None:
        for place, more in terms.items():
            code = self.cells.total([totals[place], *more])
            totals[place] = self.language.let(self._label(what, place), code)

    def _sums(self) -> list[str]:
        scores = [self.language.number(0.0) for _ in self.places]
        for batch in self._batches():
            terms = defaultdict(list)
            for rule, strength in batch:
                for place, output in rule.outputs.items():
                    terms[place].append(f"{self._value(output)} * {strength}")
            self._add("score", scores, terms)
        return scores

    def _means(self) -> list[str]:
        language = self.language
        totals = [language.number(0.0) for _ in self.places]
        votes = totals.copy()
        for batch in self._batches():
            terms, weights = defaultdict(list), defaultdict(list)
            for rule, strength in batch:
                weight = f"{strength} * {language.number(float(rule.vote))}"
                for place, output in rule.outputs.items():
                    terms[place].append(f"{weight} * {self._value(output)}")
                    weights[place].append(weight)
            self._add("total", totals, terms)
            self._add("votes", votes, weights)
        means = (
            language.case([(f"{vote} > 0", f"{total} / {vote}")], self.no_score)
            for total, vote in zip(totals, votes, strict=True)
        )
        return [language.let(self._label("score", p), m) for p, m in enumerate(means)]

    def _maxima(self) -> list[str]:
        language, lowest = self.language, self.language.number(NO_SCORE)
        scores = [lowest for _ in self.places]
        for batch in self._batches():
            bids = defaultdict(list)
            for rule, strength in batch:
                for place, output in rule.outputs.items():
                    if isinstance(output, Linear):
                        raise ValueError("the highest of formulas has no export")
                    bids[place].append((output, language.holds(strength)))
            for place, pairs in bids.items():
                ranked = sorted(pairs, key=lambda pair: -pair[0])
                cases = [(holds, self._value(bid)) for bid, holds in ranked]
                best = language.let("highest bid", language.case(cases, lowest))
                scores[place] = self.cells.highest([scores[place], best])
        return [
            language.let(
                self._label("score", place),
                language.case([(f"{score} > {lowest}", score)], self.no_score),
            )
            for place, score in enumerate(scores)
        ]

    def _firsts(self) -> list[str]:
        """Begin with the last rules, so that the earlier ones overrule them."""
        language, scores = self.language, [self.no_score for _ in self.places]
        for batch in self._batches(is_reversed=True):
            conditions = [self._decides(rule, strength) for rule, strength in batch]
            for place in self.places:
                values = [
                    self._value(rule.outputs[place])
                    if place in rule.outputs
                    else self.no_score
                    for rule, _ in batch
                ]
                cases = list(zip(conditions, values, strict=True))
                code = language.case(cases, scores[place])
                scores[place] = language.let(self._label("score", place), code)
        return scores

    def _decides(self, rule: Rule, strength: str) -> str:
        holds = self.language.holds(strength)
        is_partial = len(rule.outputs) < len(self.places)
        if is_partial and isinstance(self.base.decision, Choice):
            allows = self.language.allows(list(rule.outputs))
            return self.language.all_of([holds, allows]) if allows else holds
        return holds

    def _clipped(self, amounts: Amounts, scores: list[str]) -> Iterator[str]:
        language = self.language
        for score, low, high in zip(scores, amounts.low, amounts.high, strict=True):
            limits = ("<", low), (">", high)
            ends = [(sign, language.number(e)) for sign, e in limits if abs(e) < inf]
            cases = [(f"{score} {sign} {end}", end) for sign, end in ends]
            yield language.case(cases, score) if cases else score

    def _probabilities(self, choice: Choice, scores: list[str]) -> list[str]:
        language, zero = self.language, self.language.number(0.0)
        if choice.probability is None:
            return []
        if len(choice.labels) == 1:
            return [language.number(1.0)]
        if choice.probability == "shares":
            lift = self.cells.highest([zero, *(f"(-{score})" for score in scores)])
            parts = [f"({score} + {lift})" for score in scores]
        else:
            scores = [zero, *scores] if choice.probability == "logistic" else scores
            top = self.cells.highest(scores)
            parts = [language.exp(f"{score} - {top}") for score in scores]
        total = language.let("sum over the classes", self.cells.total(parts))
        if choice.probability != "shares":
            return [f"{part} / {total}" for part in parts]
        return [
            language.let(
                self._label("share", place),
                language.case([(f"{total} > 0", f"{part} / {total}")], prior),
            )
            for place, (part, prior) in enumerate(
                zip(parts, map(language.number, choice.prior), strict=True)
            )
        ]

    def _winner(self, choice: Choice, scores: Sequence[str]) -> str:
        language = self.language
        ranks = [
            f"({score} - {language.number(handicap)})" if handicap else score
            for place, score in enumerate(scores)
            for handicap in [choice.tie * place]
        ]
        if own := language.winner(ranks):
            return own
        best, size, code = self.cells.highest(ranks), language.most_terms, "0"
        cases = [(f"{rank} >= {best}", str(place)) for place, rank in enumerate(ranks)]
        for start in reversed(range(0, len(cases), size)):
            code = language.let(
                "first highest", language.case(cases[start:][:size], code)
            )
        return code

    def _lacks_a_cell(self) -> str | None:
        """There is no answer for a row that lacks a cell of some formula."""
        outputs = (each for rule in self.base.rules for each in rule.outputs.values())
        formulas = (output for output in outputs if isinstance(output, Linear))
        columns = {column for formula in formulas for column, _ in formula.terms}
        if not (condition := self.cells.any_missing(sorted(columns))):
            return None
        flag = self.language.let("lacks an input", self.language.flag(condition))
        return self.language.holds(flag)
