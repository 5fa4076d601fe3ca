"""Applying a RuleNet's printed text to rows, with none of its code."""

import ast
import re

import pandas as pd

TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[(){},:±]|[^\s(){},:±]+""")


def value(token):
    try:
        return ast.literal_eval(token)
    except SyntaxError, ValueError:
        return token


def read_test(tokens):
    """Take one test off the tokens, and give a function from a row to its truth."""
    or_missing = tokens[0] == "("
    del tokens[:or_missing]
    name, verb = value(tokens.pop(0)), tokens.pop(0)
    if verb == "is":
        wanted = tokens.pop(0) == "missing"
        del tokens[: not wanted]
        values = []
    elif verb in ("in", "not"):
        end = tokens.index("}")
        values = [value(token) for token in tokens[tokens.index("{") + 1 : end : 2]]
        del tokens[: end + 1]
    elif verb == "from":
        values = [value(tokens[0]), value(tokens[3])]
        del tokens[:4]
    else:
        values = [value(tokens.pop(0))]
    del tokens[: 3 * or_missing]

    def truth(row):
        cell = row[name]
        if verb == "is":
            return float(pd.isna(cell) == wanted)
        if pd.isna(cell):
            return truth.if_missing
        if verb == "from":
            return min(max((cell - values[0]) / (values[1] - values[0]), 0), 1)
        if verb in (">", "<="):
            return float((cell > values[0]) == (verb == ">"))
        return float((cell in values) == (verb in ("=", "in")))

    truth.name, truth.if_missing = name, float(or_missing)
    return truth


def read_condition(tokens):
    if tokens[0] == "always":
        return []
    tests = [read_test(tokens)]
    while tokens[:1] == ["and"]:
        del tokens[0]
        tests.append(read_test(tokens))
    return tests


def strength(tests, row):
    product = 1.0
    for test in tests:
        product *= test(row)
    return product


def read_rules(text):
    """Give each rule's tests, and its weights by class."""
    _, table, *footer = text.split("\n\n")
    head, *lines = table.split("\n")
    rules = []
    for line in lines:
        tokens = TOKEN.findall(line)
        if tokens[1] == ":":  # More of the last rule's weights.
            pairs = zip(tokens[::3], tokens[2::3], strict=True)
            rules[-1][1].update({value(label): float(w) for label, w in pairs})
        else:
            weights = {None: float(tokens[1])} if "weight" in head else {}
            rules.append((read_condition(tokens[len(head.split()) - 1 :]), weights))
    for number, shares in re.findall(r"rule (\d+): (.*?);", "".join(footer)):
        tokens = TOKEN.findall(shares)
        for name, share in zip(tokens[::3], tokens[1::3], strict=True):
            tests = rules[int(number)][0]
            test = next(t for t in tests if t.name == value(name) and not t.if_missing)
            test.if_missing = float(share)
    return rules


def apply(text, rows):
    """Give the predictions that the text describes."""
    preamble, rules = text.split("\n\n")[0], read_rules(text)
    sides = re.search(r"above 0 predicts (.*), and any other (.*)\.", preamble)
    predictions = []
    for row in rows.to_dict("records"):
        sums = {label: 0.0 for _, weights in rules for label in weights}
        for tests, weights in rules:
            part = strength(tests, row)
            for label, weight in weights.items():
                sums[label] += part * weight
        if sides:
            predictions.append(value(sides[1 if sums[None] > 0 else 2]))
        else:
            predictions.append(sums[None] if None in sums else max(sums, key=sums.get))
    return predictions
