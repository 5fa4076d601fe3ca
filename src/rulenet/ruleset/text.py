"""A whole rule set as text."""

from collections.abc import Mapping, Sequence
from math import inf

from rulenet.ruleset.base import Output, Rule, RuleBase
from rulenet.ruleset.conditions import Bound, Comparison, Opaque, Slope, plain
from rulenet.ruleset.decisions import Amounts, Choice
from rulenet.ruleset.escaping import escaped, literal, signed
from rulenet.ruleset.variables import UNSEEN, Linear
from rulenet.ruleset.wording import say, say_cell, say_linear, say_name

Facts = Mapping[str, Sequence[str]]  # More columns, each with a cell for each rule.
LINE_WIDTH = 88
SHARES = "On a missing cell these tests hold by their usual share:"
USUAL = "A missing cell counts as:"
COMBINATIONS = {
    "sum": "Add up the weights of the rules that hold.",
    "mean": "Average the values of the rules that hold, weighted by their votes.",
    "max": "Take the highest value among the rules that hold.",
    "first": "Follow the first rule that holds.",
}


def describe(base: RuleBase, top: int | None, facts: Facts) -> str:
    """Write out all the rules, or only the first `top` and the bias."""
    places = range(len(base.rules))[: None if top is None else top + has_bias(base)]
    more = len(base.rules) - len(places)
    lines = table(base, places, facts, f"and {more} more" if more else "")
    return "\n".join([*preamble(base), "", *lines])


def table(
    base: RuleBase, places: Sequence[int], facts: Facts, ending: str = ""
) -> list[str]:
    """Write some of the rules, each with its number and its cell of each fact."""
    rules = {number(base, place): base.rules[place] for place in places}
    columns = {"rule": list(map(str, rules))}
    has_weight = base.combine == "sum" and base.decision.outputs == 1
    if has_weight:
        weights = (constant_of(rule.outputs.get(0, 0.0)) for rule in rules.values())
        columns["weight"] = list(map(signed, weights))
    elif base.combine == "mean":
        columns["vote"] = [f"{rule.vote:.4g}" for rule in rules.values()]
    columns |= {name: [cells[p] for p in places] for name, cells in facts.items()}
    head, *starts = aligned([[name, *cells] for name, cells in columns.items()])
    lines = [f"{head}  condition"]
    for start, rule in zip(starts, rules.values(), strict=True):
        lines.append(f"{start}  {say_rule(base, rule)}")
        if has_weight and isinstance(linear := rule.outputs.get(0), Linear):
            lines += _say_terms(base, linear)
        elif not has_weight and base.combine != "first":
            lines += _wrapped(say_outputs(base, rule))
    return lines + [ending] * bool(ending) + _say_blanks(base, rules)


def _say_terms(base: RuleBase, linear: Linear) -> list[str]:
    """Put the terms of a rule's formula on lines under it."""
    lines: list[str] = []
    for term in linear.terms:
        words = say_linear(Linear(0, (term,)), base.variables)
        if lines and len(lines[-1] + words) + 3 <= LINE_WIDTH:
            lines[-1] += f" - {words[1:]}" if term[1] < 0 else f" + {words}"
        else:
            lines.append(f"{'':8}plus {words}")
    return lines


def has_bias(base: RuleBase) -> bool:
    return base.combine == "sum" and bool(base.rules) and not base.rules[0].tests


def number(base: RuleBase, place: int) -> int:
    """People count rules from 1, so the bias of a sum is rule 0."""
    return place + 1 - has_bias(base)


def aligned(columns: Sequence[Sequence[str]]) -> list[str]:
    """Join columns of cells into lines, with each column flush right."""
    widths = [max(map(len, cells)) for cells in columns]
    return [
        "  ".join(map(str.rjust, row, widths, strict=True))
        for row in zip(*columns, strict=True)
    ]


def say_rule(base: RuleBase, rule: Rule) -> str:
    """Word a rule's condition and, where there is a choice, what it favours."""
    condition, decision = say(rule.tests, base.variables), base.decision
    if rule.remark:
        return f"{condition} ({escaped(rule.remark)})"
    if not isinstance(decision, Choice):
        outputs = "; ".join(say_outputs(base, rule)) if base.combine == "first" else ""
        return f"{condition} -> {outputs}" if outputs else condition
    if len(rule.outputs) < 2 or not any(map(_varies, rule.outputs.values())):
        return f"{condition} -> {say_place(base, favoured(decision, rule))}"
    if base.combine != "first":
        return condition
    return f"{condition} -> {_say_contest(base, rule)}"


def _say_contest(base: RuleBase, rule: Rule) -> str:
    """Word a choice by formulas. Of the constants, only the highest can win."""
    rivals = {place: each for place, each in rule.outputs.items() if _varies(each)}
    constants = sorted(rule.outputs.keys() - rivals.keys())
    if constants:
        other = max(constants, key=lambda place: constant_of(rule.outputs[place]))
        rivals[other] = constant_of(rule.outputs[other])
    place, formula = next(iter(rivals.items()))
    if constants and len(rivals) == 2 and isinstance(formula, Linear):
        sign = ">" if place > other else ">="  # The first wins a tie.
        limit = literal(constant_of(rivals[other]))
        test = f"{say_linear(formula, base.variables)} {sign} {limit}"
        return f"{say_place(base, place)} if {test}, else {say_place(base, other)}"
    outputs = say_outputs(base, Rule((), dict(sorted(rivals.items()))))
    return f"\n{'':8}".join(["the highest of", *outputs])


def _varies(output: Output) -> bool:
    return isinstance(output, Linear) and bool(output.terms)


def say_in_a_line(base: RuleBase, rule: Rule) -> str:
    first, *rest = map(str.strip, say_rule(base, rule).split("\n"))
    return f"{first} {'; '.join(rest)}".rstrip()


def favoured(choice: Choice, rule: Rule) -> int:
    """Give the place of the label that a rule does most for."""
    values = {place: constant_of(output) for place, output in rule.outputs.items()}
    if choice.probability == "logistic":
        return len(choice.labels) - 1 if values.get(0, 0) > 0 else 0
    if choice.probability == "softmax":
        values = dict.fromkeys(range(choice.outputs), 0.0) | values
    return max(sorted(values), key=values.__getitem__, default=0)


def say_place(base: RuleBase, place: int) -> str:
    """Name a class, an action, or one of the numbers that are predicted."""
    decision = base.decision
    if decision.words:
        return escaped(decision.words[place])
    if isinstance(decision, Choice):
        return literal(decision.labels[place])
    return literal(base.target) + f"[{place}]" * (decision.outputs > 1)


def say_outputs(base: RuleBase, rule: Rule) -> list[str]:
    """Word each of a rule's outputs. Those for a choice come highest first."""
    pairs, is_choice = list(rule.outputs.items()), isinstance(base.decision, Choice)
    if is_choice and base.combine != "first":
        pairs.sort(key=lambda pair: -constant_of(pair[1]))
    entries = []
    for place, output in pairs:
        if isinstance(output, Linear):
            value = say_linear(output, base.variables)
        else:
            value = signed(output) if base.combine == "sum" else literal(output)
        entries.append(f"{say_place(base, place)}{': ' if is_choice else ' = '}{value}")
    return entries


def preamble(base: RuleBase) -> list[str]:
    """Say how to apply the rules."""
    count = len(base.rules) - has_bias(base)
    size = f"{count} rule{'s' * (count != 1)} for {literal(base.target)}."
    return [
        f"{size} {COMBINATIONS[base.combine]}",
        *say_decision(base),
        *say_slopes(base.rules),
    ]


def say_decision(base: RuleBase) -> list[str]:
    if isinstance(base.decision, Choice):
        return _say_choice(base, base.decision)
    return _say_limits(base, base.decision)


def say_slopes(rules: Sequence[Rule]) -> list[str]:
    lines, tests = [], [test for rule in rules for test in comparisons(rule)]
    if any(isinstance(test, Slope) for test in tests):
        lines += [
            '"From a up to b" (or down) is a slope: it holds not at all at a, wholly',
            "at b, and evenly between. Multiply the rule's weight by that part.",
        ]
    if any(isinstance(test, Bound) and test.margin for test in tests):
        lines += [
            "A test with ± holds in part: from 0 to 1 evenly across the ±, and by",
            "half on a missing cell. Multiply the rule's weight by each such part.",
        ]
    return lines


def comparisons(rule: Rule) -> list[Comparison]:
    return [test for test in plain(rule.tests) if not isinstance(test, Opaque)]


def _say_blanks(base: RuleBase, rules: Mapping[int, Rule]) -> list[str]:
    """Say what a missing cell counts as, where a test's own words do not."""
    lines, shares, tested = [], [], set()
    for rule_number, rule in rules.items():
        tested |= {test.column for test in comparisons(rule)}
        if parts := [
            f"{say_name(base.variables[test.column])} {literal(test.if_missing)}"
            for test in comparisons(rule)
            if 0 < test.if_missing < 1 and not (isinstance(test, Bound) and test.margin)
        ]:
            shares.append(f"rule {rule_number}: {', '.join(parts)};")
    if shares:
        lines += ["", SHARES, *_wrapped(shares, indent=0)]
    if usual := [
        f"{say_name(variable)} = {say_cell(variable.usual, variable)};"
        for variable in map(base.variables.__getitem__, sorted(tested))
        if variable.usual is not None
        and (variable.categories is None or variable.usual != UNSEEN)
    ]:
        lines += ["", USUAL, *_wrapped(usual, indent=0)]
    return lines


def _say_choice(base: RuleBase, choice: Choice) -> list[str]:
    if base.combine == "first" or len(choice.labels) == 1:
        return []
    first, second = say_place(base, 0), say_place(base, 1)
    if choice.probability == "logistic":
        limit = f"{choice.log_odds:.6g}"
        limit += f" (a probability of {choice.cut_off:g})" * (choice.cut_off != 0.5)
        return [f"A sum above {limit} predicts {second}, and any other {first}."]
    if choice.probability == "softmax":
        return ["The class with the highest sum is predicted."]
    if choice.probability == "shares":
        return ["The class of highest value wins, or if none has any the commonest."]
    return [f"The action of highest value wins, or if none has a value {first}."]


def _say_limits(base: RuleBase, amounts: Amounts) -> list[str]:
    lines = []
    for place, (low, high) in enumerate(zip(amounts.low, amounts.high, strict=True)):
        limits = [f"at least {literal(low)}"] * (low > -inf)
        limits += [f"at most {literal(high)}"] * (high < inf)
        if limits:
            lines.append(f"Keep {say_place(base, place)} {' and '.join(limits)}.")
    return lines


def constant_of(output: Output) -> float:
    return output.constant if isinstance(output, Linear) else output


def _wrapped(entries: list[str], indent: int = 6) -> list[str]:
    """Put entries on indented lines, without splitting any."""
    lines: list[str] = []
    for entry in entries:
        if not lines or len(f"{lines[-1]}  {entry}") > LINE_WIDTH:
            lines.append(" " * indent)
        lines[-1] += f"  {entry}"
    return lines
