"""What a RuleNet's rules say, and that they say all."""

from itertools import product

import numpy as np
import pandas as pd
import printed
import pytest
from clinic import KINDS, clinic, estimator, fitted

import rulenet as rn
from rulenet.ruleset.conditions import Among, Bound, Slope

every_kind = pytest.mark.parametrize("kind", KINDS)
soft_or_sharp = pytest.mark.parametrize("soft", [True, False])


def parsed(model):
    return [tests for tests, _ in printed.read_rules(str(model))]


def strengths(tests, X):
    return np.array([printed.strength(tests, row) for row in X.to_dict("records")])


@every_kind
@soft_or_sharp
def test_the_text_is_the_model(kind, soft):
    model, (X, y) = fitted(kind, soft), clinic(kind, seed=1)
    assert model.score(X, y) > (0.5 if kind == "four classes" else 0.8)
    X.loc[:20, "ward"], X.loc[10:30, "age"] = "never seen", np.nan
    expected = printed.apply(str(model), X)
    assert model.predict(X).tolist() == pytest.approx(expected)
    assert ("is a slope" in str(model)) == soft


@every_kind
@soft_or_sharp
def test_coverage_and_precision_are_those_of_the_training_rows(kind, soft):
    model, (X, y) = fitted(kind, soft), clinic(kind)
    for tests, rule in zip(parsed(model), model.rules().itertuples(), strict=True):
        held = strengths(tests, X) > 0
        assert rule.coverage == pytest.approx(held.mean())
        if kind == "number":
            assert rule.mean == pytest.approx(np.average(y, weights=held))
        else:
            right = y == rule.outcome
            assert rule.precision == pytest.approx(np.average(right, weights=held))


@every_kind
@soft_or_sharp
def test_rules_are_few_short_round_and_have_no_idle_test(kind, soft):
    model, (X, _) = fitted(kind, soft), clinic(kind)
    conditions = model.rules()["condition"]
    assert conditions.is_unique and len(conditions) <= 31
    for tests in parsed(model)[1:]:
        assert 1 <= len(tests) <= 5
        for test in tests:
            others = [each for each in tests if each is not test]
            assert (strengths(others, X) != strengths(tests, X)).any()
    variables = model.rule_set().variables
    tests = [test for rule in model.rule_set().rules for test in rule.tests]
    for test in (test for test in tests if not isinstance(test, Among)):
        cells = X[variables[test.column].name]
        is_slope = isinstance(test, Slope)
        for number in (test.start, test.end) if is_slope else (test.threshold,):
            assert cells.min() <= number <= cells.max()
            assert is_slope or number not in set(cells)
            assert float(f"{number:.5g}") == number
    assert any(isinstance(test, Slope if soft else Bound) for test in tests)


@every_kind
def test_contributions_add_up_to_the_score(kind):
    model, X = fitted(kind), clinic(kind, 50, seed=1)[0].set_axis(range(100, 150))
    told = model.explain(X)
    scores = model.predict(X) if kind == "number" else model.decision_function(X)
    sums = told["bias"] + told["rules"].map(lambda rules: sum(rules.values()))
    assert told.index.equals(X.index)
    assert told["prediction"].tolist() == model.predict(X).tolist()
    assert np.allclose(told["score"], scores.reshape(len(X), -1).max(axis=1))
    assert np.allclose(sums, told["score"])
    for number, tests in enumerate(parsed(model)[1:], 1):
        fires = [number in rules for rules in told["rules"]]
        assert fires == (strengths(tests, X) > 1e-12).tolist()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_clean_threshold_is_one_rule_and_other_rows_are_marked(sign):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 2)), columns=["x", "z"])
    model = rn.RuleNetClassifier(random_state=0).fit(X, sign * X["x"] > 0)
    _, condition = model.rules()["condition"]
    assert condition in ("x > 0", "x <= 0")
    assert model.score(X, sign * X["x"] > 0) == 1
    assert model.explain(X)["covered"].equals(X.eval(condition).rename("covered"))


@pytest.mark.parametrize("rows", [49, 107, 333, 1001])
def test_a_pure_rule_has_a_precision_of_exactly_one(rows):
    X = pd.DataFrame({"x": np.arange(rows) % 7})
    rules = rn.RuleNetClassifier(random_state=0).fit(X, X["x"] > 3).rules()
    assert rules["precision"][1] == rules["coverage"][0] == 1


def test_an_interval_is_two_bounds_with_the_lower_first():
    X = pd.DataFrame({"rise_time": np.arange(400) % 100})
    model = rn.RuleNetClassifier(random_state=0).fit(X, X["rise_time"].between(14, 83))
    assert model.rules()["condition"][1] == "rise_time > 13.5 and rise_time <= 83.5"


@soft_or_sharp
def test_no_test_rests_on_a_few_outliers(soft):
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"area": generator.lognormal(7, 0.4, 900).round()})
    X["grade"] = generator.integers(1, 10, 900)
    y = X["area"] * X["grade"] * generator.lognormal(0, 0.1, 900)
    y[X["area"].nlargest(3).index] /= 10
    for tests in parsed(rn.RuleNetRegressor(soft=soft, random_state=0).fit(X, y))[1:]:
        for test in tests:
            others = [each for each in tests if each is not test]
            assert (strengths(others, X) != strengths(tests, X)).sum() > 5


def test_values_on_an_edge_are_told_apart():
    X = pd.DataFrame({"x": [0.1 + 0.2, 0.3, 1e-12, -5.0] * 50})
    for wanted in X["x"][:4]:
        model = rn.RuleNetClassifier(random_state=0).fit(X, X["x"] == wanted)
        assert printed.apply(str(model), X) == (X["x"] == wanted).tolist()


def test_logical_tables_get_their_exact_short_answers():
    bits = np.array(list(product([0, 1], repeat=11)))
    answers = bits[np.arange(len(bits)), 3 + bits[:, :3] @ [4, 2, 1]]
    monks = np.array(list(product(*(range(n) for n in (3, 3, 2, 3, 4, 2)))))
    is_monk = (monks[:, 0] == monks[:, 1]) | (monks[:, 4] == 0)
    for X, y, seen, fewest in (bits, answers, 1600, 8), (monks, is_monk, 150, 4):
        rows = np.random.default_rng(0).permutation(len(X))[:seen]
        model = rn.RuleNetClassifier(random_state=0).fit(X[rows], y[rows])
        assert model.score(X, y) == 1
        assert len(model.rules()) - 1 <= fewest


def test_a_small_truth_table_is_learned():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert rn.RuleNetClassifier(random_state=0).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("rows", [600, 1500])
def test_a_noisy_interaction_without_main_effects_is_found(rows):
    generator = np.random.default_rng(0)
    X = generator.integers(2, size=(rows + 1000, 20))
    y = X[:, 3] ^ X[:, 11]
    noisy = y ^ (generator.random(len(y)) < 0.2)
    model = rn.RuleNetClassifier(random_state=0).fit(X[:rows], noisy[:rows])
    assert model.score(X[rows:], y[rows:]) > 0.97
    assert set(np.argsort(model.feature_importances_)[-2:]) == {3, 11}
    assert model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("truth", "least"),
    [
        (lambda a, b: (abs(a - 0.4) < 0.05) | (abs(b - 0.7) < 0.03), 0.98),
        (lambda a, b: np.sin(12 * a) * 0.3 + 0.5 > b, 0.95),
    ],
    ids=["narrow bands", "wave"],
)
def test_sharp_and_smooth_borders_are_both_found_in_noise(truth, least):
    generator = np.random.default_rng(0)
    X = generator.random((6000, 6))
    y = truth(X[:, 0], X[:, 1])
    noisy = y ^ (generator.random(len(y)) < 0.05)
    model = rn.RuleNetClassifier(random_state=0).fit(X[:3000], noisy[:3000])
    assert model.score(X[3000:], y[3000:]) > least


@every_kind
def test_stages_lead_up_to_the_whole_model(kind):
    model, (X, y) = fitted(kind), clinic(kind)
    stages = list(model.staged_predict(X))
    assert len(stages) == len(model.rules()) - 1
    assert stages[-1].tolist() == pytest.approx(model.predict(X).tolist())
    misses = [np.std(p - y) if kind == "number" else np.mean(p != y) for p in stages]
    assert misses[0] > misses[4] > misses[-1]


def test_describe_gives_the_first_rules():
    model = fitted("two classes")
    *lines, last = model.describe(3).split("\n\n")[1].split("\n")
    assert [line.split() for line in lines] == [
        line.split() for line in str(model).split("\n\n")[1].split("\n")[: len(lines)]
    ]
    assert lines[-1].split()[0] == "3"
    assert last == f"and {len(model.rules()) - 4} more"


@every_kind
def test_limits_on_rules_and_tests_hold(kind):
    model = estimator(kind, max_rules=4, max_tests=1).fit(*clinic(kind))
    assert [len(tests) for tests in parsed(model)] == [0, 1, 1, 1, 1]
