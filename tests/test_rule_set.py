"""A rule set as data: its text, its scorecard, its reasons and its file."""

import json
import re
from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from made_rules import SHAPES, VARIABLES, made_rows, made_rules

import rulenet as rn
from rulenet.ruleset import saving
from rulenet.ruleset.base import Rule
from rulenet.ruleset.conditions import Among, Bound, Slope
from rulenet.ruleset.decisions import Amounts, Choice
from rulenet.ruleset.parsing import read_condition
from rulenet.ruleset.variables import Variable
from rulenet.ruleset.wording import say

SUMS = [shape for shape, (combine, _) in SHAPES.items() if combine == "sum"]
LOANS = rn.RuleSet(
    (Variable("income"), Variable("home", ("own", "rent")), Variable("debts")),
    (
        Rule((), {0: -1.0}, usual=1.0),
        Rule((Slope(0, 20, 80, 0.5),), {0: 3.0}, usual=0.5),
        Rule((Among(1, (1,)), Bound(2, True, 2)), {0: -2.0}, usual=0.25),
        Rule((Among(1, (0,)),), {0: 0.5}, usual=0.5),
    ),
    Choice(("declined", "granted"), "logistic"),
    target="loan",
)
PEOPLE = pd.DataFrame(
    {"income": [26, 80, None], "home": ["rent", "boat", "own"], "debts": [3, 5, 0]}
)


def test_scores_are_what_the_text_says():
    assert LOANS.inputs == ["income", "home", "debts"]
    assert LOANS.scores(PEOPLE)[:, 0] == pytest.approx([-2.7, 2, 1])
    assert LOANS.predict(PEOPLE).tolist() == ["declined", "granted", "granted"]
    assert str(LOANS).splitlines()[5:] == [
        "rule  weight  condition",
        "   0      -1  always -> declined",
        "   1      +3  income from 20 up to 80 -> granted",
        "   2      -2  home = rent and debts > 2 -> declined",
        "   3    +0.5  home = own -> granted",
        "",
        "On a missing cell these tests hold by their usual share:",
        "  rule 1: income 0.5;",
    ]


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.iloc[:, ::-1].assign(unused=1),
        lambda table: table.set_axis(range(3), axis=1),
        lambda table: table.to_numpy(),
        lambda table: table.to_numpy().tolist(),
        lambda table: table.to_dict("records"),
        pl.from_pandas,
    ],
)
def test_rows_come_in_any_usual_form(convert):
    assert LOANS.predict(convert(PEOPLE)).tolist() == LOANS.predict(PEOPLE).tolist()


def test_one_row_gets_one_answer_and_a_wrong_one_an_error():
    for row in PEOPLE.iloc[0], PEOPLE.iloc[0].to_dict(), [26, "rent", 3]:
        assert LOANS.predict(row) == "declined"
    assert len(LOANS.predict(PEOPLE[:0])) == 0
    for rows, cause in (
        (PEOPLE[["income", "home"]], "need the input 'debts'"),
        ([[1, 2]], "a row has 3 values"),
        (PEOPLE.assign(debts="many"), "'debts' should hold numbers"),
    ):
        with pytest.raises(ValueError, match=cause):
            LOANS.predict(rows)


def test_reasons_count_from_the_usual_row_and_give_its_own_values():
    assert LOANS.reasons(PEOPLE, top=2) == [
        [
            "home = rent and debts = 3: 1.5 towards declined",
            "income = 26: 1.2 towards declined",
        ],
        ["income = 80: 1.5 towards granted", "home = boat: 0.25 towards granted"],
        ["home = own: 0.75 towards granted"],
    ]
    prices = replace(LOANS, decision=Amounts(), target="price")
    assert prices.reasons(PEOPLE[:1], top=1) == [
        ["home = rent and debts = 3: lowers price by 1.5"]
    ]


def test_reasons_of_a_list_or_a_vote_are_the_rules_that_decide():
    rules = Rule((Bound(2, True, 4),), {1: 1.0}, 9.0), Rule((), {0: 0.5})
    for combine in "first", "mean", "max":
        policy = rn.RuleSet(LOANS.variables, rules, Choice(("go", "stop")), combine)
        assert policy.reasons(PEOPLE[:2]) == [
            ["rule 2: always -> go"],
            ["rule 1: debts > 4 -> stop (here debts = 5)"],
        ]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_prints_and_explains_without_control_characters(shape):
    rules = made_rules(shape, 0)
    lines = [*str(rules).split("\n"), *np.concatenate(rules.reasons(made_rows(0), 2))]
    assert all(line.isprintable() for line in lines) and len(lines) > 100


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("shape", SUMS)
def test_the_printed_text_reads_back_to_the_same_scores(shape, seed):
    rules, table = made_rules(shape, seed), made_rows(seed)
    again = rules.edited(str(rules))
    assert again.conditions() == rules.conditions()
    np.testing.assert_allclose(again.scores(table), rules.scores(table), atol=1e-12)


def test_a_person_can_drop_change_and_add_rules():
    lines = str(LOANS).replace("debts > 2", "debts >= 5").splitlines()
    kept = [line for line in lines if "home = own" not in line]
    rules = LOANS.edited("\n".join([*kept, "+7 home in {boat, 'a tent'}"]))
    assert rules.scores(PEOPLE)[:, 0] == pytest.approx([-0.7, 9, 0.5])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("+1 incme > 5", "did you mean 'income'"),
        ("income > 5", "needs a weight"),
        ("+1 income > five", "expected a number, not 'five'"),
        ("+1 income > 5 or debts > 1", "expected 'and' or the end, not 'or'"),
        ("+1 income > 50,000", "not ','"),
        ("+1 home > own", "holds categories"),
        ("+1 income from 5 up to 5", "ends are equal"),
        ("+1 month(income) = 1", "is not a date"),
        ("+1 debts > 5 -> declined", "favours granted, not declined"),
        ("+1 debts > 5 (income > 1 or missing)", "expected 'and'"),
        ("+1e999 always", "too large"),
        (LOANS.describe(1), "cut short"),
    ],
)
def test_text_that_cannot_be_read_is_refused_with_its_cause(words, cause):
    with pytest.raises(ValueError, match=cause):
        LOANS.edited(words)


@pytest.mark.parametrize("shape", SUMS)
def test_a_scorecard_applied_by_hand_gives_the_scores(shape):
    rules, table = made_rules(shape, 0, 60), made_rows(0, 40)
    card, cells = rules.scorecard(), rules.cells(rules.read(table).columns)
    rest = tuple(rules.rules[place] for place in card.interactions)
    total = replace(rules, rules=rest).scores(table) + card.start
    for column, _, bands in card.tables:
        is_open = np.ones(len(table), bool)
        for words, first, last, ends in sorted(bands, key=lambda b: "any " in b[0]):
            tests = () if "any " in words else read_condition(words, VARIABLES)[0]
            holds = replace(rules, rules=(Rule(tests, {}),)).strengths(table)[:, 0] > 0
            points = np.tile(first, (len(table), 1))
            if first != last:
                along = (cells(column) - ends[0]) / (ends[1] - ends[0])
                points += np.outer(along, np.subtract(last, first))
            total[holds & is_open] += points[holds & is_open]
            is_open &= ~holds
        assert not is_open.any()
    assert len(card.tables) > 5
    np.testing.assert_allclose(total, rules.scores(table), atol=1e-9)


def test_a_scorecard_lists_columns_and_then_the_rules_that_interact():
    lines = [" ".join(line.split()) for line in str(LOANS.scorecard()).splitlines()]
    assert lines[7:12] == [
        "income",
        "income <= 20 0",
        "20 < income <= 80 0 to +3",
        "income > 80 +3",
        "income is missing +1.5",
    ]
    assert lines[-1] == "2 -2 home = rent and debts > 2 -> declined"
    with pytest.raises(ValueError, match="whose weights add up"):
        made_rules("votes", 0).scorecard()


@pytest.mark.parametrize("shape", SHAPES)
def test_a_saved_rule_set_is_the_same_and_a_spoiled_one_is_refused_or_works(shape):
    rules, table = made_rules(shape, 0), made_rows(0, 5)
    saved = json.dumps(saving.to_json(rules))
    assert vars(saving.from_json(json.loads(saved))).items() <= vars(rules).items()
    spots = list(re.finditer(r"-?\d[\d.e-]*|null|true|false|\[\]", saved))
    rng = np.random.default_rng(0)
    for spot in rng.choice(spots, 40):
        other = rng.choice(["-5", "99", "0.5", "null", "NaN", '"x"', "[]"])
        try:
            spoiled = saving.from_json(
                json.loads(saved[: spot.start()] + other + saved[spot.end() :])
            )
        except ValueError, TypeError, LookupError:  # What `load` reports as invalid.
            continue
        assert (
            str(spoiled) and spoiled.to_python() and len(spoiled.strengths(table)) == 5
        )


def test_a_users_text_is_escaped_in_rules_notebooks_and_plots():
    name = "a\x1b[2J\u202e<b>$x$"
    assert say([Among(0, (0,))], [Variable(name, (name,))]) == f"{name!r} = {name!r}"
    assert "&lt;b&gt;" in replace(LOANS, target=name)._repr_html_()
    figure = rn.plot_history(pd.DataFrame({"trial": [1, 2], name: [0, 1]}))
    figure.savefig(picture := BytesIO(), format="svg")
    assert ElementTree.fromstring(picture.getvalue()).tag.endswith("svg")
