"""Random rule sets of every shape, and rows that meet their edges."""

from math import inf

import numpy as np
import pandas as pd

from rulenet.ruleset.base import Rule
from rulenet.ruleset.conditions import Among, Bound, Interval, Slope
from rulenet.ruleset.decisions import Amounts, Choice
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.variables import Linear, OfDate, Summary, Variable

# Names and values that would be code in some target, if they were not kept as text.
WORDS = "a", "A", "it's", 'say "hi"', "=1+1", "007", "x'); DROP TABLE data; --", "and"
TENTHS = [round(0.1 * step, 1) for step in range(-3, 8)]
DATES = "1969-12-31 23:00:00", "2020-02-29 00:00:00", "2020-03-01 07:30:15"
VARIABLES = (
    Variable('a "b"\n--'),
    Variable("select", usual=0.2),
    Variable("=full", usual=0.0),
    Variable("word", WORDS),
    Variable("flag", (False, True), usual=0, unseen=None),
    Variable("code", (1, 2, 30)),
    Variable("sold", is_date=True),
    *(Variable("sold", formula=OfDate(6, p)) for p in ("time", "month", "weekday")),
    *(Variable("sold", formula=OfDate(6, part)) for part in ("day", "hour")),
    Variable("mean", formula=Summary("mean", (0, 1, 2))),
    Variable("lowest", formula=Summary("lowest", (1, 2))),
    Variable("change", formula=Linear(0.0, ((0, 1.0), (1, -1.0)))),
)
EDGES = {
    7: [-1.0, 18321.0, 18322.0],
    8: [2, 3, 12],
    9: [3, 6, 7],
    10: [1, 29],
    11: [0, 7],
}
THREE = "low", "=mid", "it's high"
SHAPES = {
    "two classes": ("sum", Choice(("no", "yes"), "logistic")),
    "a cut-off": ("sum", Choice((False, True), "logistic", cut_off=0.3)),
    "one class": ("sum", Choice((7,), "logistic")),
    "many classes": ("sum", Choice(tuple(range(9)), "softmax")),
    "a number": ("sum", Amounts(low=(0.0,))),
    "votes": ("mean", Choice(THREE)),
    "shares": ("mean", Choice(THREE, "shares", prior=(0.2, 0.5, 0.3))),
    "a payoff": ("mean", Amounts()),
    "bids": ("max", Choice(THREE)),
    "a list": ("first", Choice(THREE, tie=0.0)),
    "formulas": ("first", Amounts((-0.3, -inf), (0.4, inf), (2,))),
}


def made_rules(shape, seed, count=12):
    rng, (combine, decision) = np.random.default_rng(seed), SHAPES[shape]
    rules = [
        Rule(
            tuple(_test(rng, combine == "sum") for _ in range(rng.integers(1, 4))),
            _outputs(
                rng, decision.outputs, combine != "max" and shape != "many classes"
            ),
            float(rng.choice([1, 0.1, 1e-200])),
        )
        for _ in range(count)
    ]
    bias = [Rule((), dict.fromkeys(range(decision.outputs), 0.1))] * (combine == "sum")
    return RuleSet(VARIABLES, (*bias, *rules), decision, combine, "=y")


def made_rows(seed, count=150):
    rng = np.random.default_rng(seed)
    pools = [TENTHS] * 3 + [[*WORDS, "new"], [False, True], [1, 2, 30, 4], DATES]
    cells = [
        [[*pool, None][i] for i in rng.integers(len(pool) + 1, size=count)]
        for pool in pools
    ]
    table = pd.DataFrame(dict(zip((v.name for v in VARIABLES), cells, strict=False)))
    return table.assign(sold=pd.to_datetime(table["sold"]))


def _outputs(rng, outputs, has_formulas):
    """Weights are tenths, so that sums often tie but for rounding."""

    def output():
        weight, slope = rng.choice([w for w in TENTHS if w], 2).tolist()
        is_formula = has_formulas and rng.random() < 0.15
        return Linear(weight, ((1, slope), (2, 1.0))) if is_formula else weight

    return {place: output() for place in rng.integers(outputs, size=2).tolist()}


def _test(rng, may_be_soft):
    column = int(rng.choice([c for c in range(len(VARIABLES)) if c != 6]))
    labels = VARIABLES[column].categories
    pool = range(len(labels)) if labels else EDGES.get(column, TENTHS)
    low, high = sorted(rng.choice(pool, 2, replace=False).tolist())
    flag, other = (rng.random(2) < 0.5).tolist()
    blank = float(rng.choice([0, 1, 0.3] if may_be_soft else [0, 1]))
    tests = [Among(column, (low, high)[: rng.integers(1, 3)], flag, blank)]
    tests += [Among(column, (), flag, float(not flag))] * (rng.random() < 0.3)
    if not labels:
        tests += [Bound(column, flag, low, 0.0, blank)]
        tests += [Interval(column, low, high, flag, blank, other)]
    if may_be_soft and not labels:
        tests += [Slope(column, *(low, high)[:: 1 if flag else -1], blank)]
        tests += [Bound(column, flag, low, 0.25, 0.5)]
    return tests[rng.integers(len(tests))]
