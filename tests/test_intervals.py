"""Interval rules and linear prediction, beside plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from cases import assert_outcome, outcome, reloaded

import rulenet as rn
from rulenet.compiled.jit import kernel
from rulenet.compiled.rng import Rng
from rulenet.conditions.interval import Intervals
from rulenet.schema.quantities import Real, Whole
from rulenet.schema.schema import Schema
from rulenet.systems.control.prediction import DRIFT, PRIOR

UNIT = Real("x", (), low=0.0, high=1.0)
BOUNDS = {"age": (20, 80), "dose": (-0.01, 0.01)}


def wave(x):
    return 500 + np.sin(x[0] / 10) * x[1]


@pytest.fixture(scope="module")
def task():
    return rn.RealFunction(wave, BOUNDS)


@pytest.fixture(scope="module")
def model(task):
    return rn.XCS(random_state=0).learn(task, 10_000)


def operators(*features, spread=0.1):
    """Give a representation, and its operators as plain Python."""
    schema = Schema(features, (0, 1), is_numeric=True)
    intervals = Intervals(schema, 0.0, spread, 0.1, True)
    rules = intervals.compile(np.zeros((512, intervals.words), np.int64))
    return intervals, rules, Rng(np.arange(1, 5, dtype=np.uint64))


def test_spread_is_the_furthest_that_a_bound_lies():
    intervals, rules, rng = operators(UNIT)
    for slot in range(200):
        rules.cover(slot, np.array([0.5]), 0, rng)
    low, high = intervals.bounds(rules.genomes[:200])[:, 0].T
    assert 0.4 <= low.min() < low.max() <= 0.46
    assert 0.54 <= high.min() < high.max() <= 0.6


@pytest.mark.parametrize("spread", [0, 0.1])
@pytest.mark.parametrize("value", [0.1 + 0.2, 0.3, 1e-12, -5.0, 0.0, 1.0, 1e30])
def test_covering_and_mutation_keep_the_value_inside(value, spread):
    intervals, rules, rng = operators(UNIT, spread=spread)
    rules.cover(0, np.array([value]), 0, rng)
    for _ in range(30):
        low, high = intervals.bounds(rules.genomes[:1])[0, 0]
        assert low <= value <= high
        rules.mutate(0, np.array([value]), 1.0, rng)


def test_crossover_swaps_whole_intervals():
    intervals, rules, _ = operators(UNIT, UNIT)
    rules.genomes[:2] = [intervals.parse(c, 0) for c in ("[.1,.4] #", "[.2,.9] [0,1]")]
    rules.exchange(0, 1, 0)
    conditions = intervals.columns(rules.genomes[:2])["condition"]
    assert conditions == ["[0.2, 0.9] #", "[0.1, 0.4] [0, 1]"]


@pytest.mark.parametrize(
    ("condition", "text"),
    [
        ("[83, 13] [2, 2]", "13 <= rise_time <= 83 and gear = 2"),
        ("[-inf, 5] [1, 9]", "rise_time <= 5 and gear >= 1"),
        ("[5, inf] [0, 3]", "rise_time >= 5"),
        ("# #", "always"),
        ("# [1.2, 1.8]", "never"),
    ],
)
def test_a_rule_is_worded_in_the_tasks_terms(condition, text):
    rise_time = Real("rise_time", (), low=0.0, high=100.0)
    intervals = operators(rise_time, Whole("gear", 0, 3))[0]
    genomes = intervals.parse(condition, 1)[None]
    assert intervals.summarize(genomes, None) == [f"{text} -> 1"]


@pytest.mark.parametrize("condition", ["#", "# [1, nan]", "# [inf, inf]", "# 1", "01"])
def test_a_bad_condition_is_refused(task, condition):
    with pytest.raises(ValueError, match=r"rule 1.*2 intervals"):
        rn.XCS().set_rules([{"condition": condition, "action": 0}], task)


@kernel
def _match_all(rules, inputs, found):
    for slot in range(len(rules.genomes)):
        rules.enter(slot, -1)
    for row in range(len(inputs)):
        rules.match(inputs, row, found[row])


@pytest.mark.parametrize(
    "quantity",
    [
        UNIT,
        Real.like("x", np.r_[np.linspace(0, 1, 99), 1e9]),
        Real("x", (), low=0.0, high=1e-30),
        Whole("x", 0, 0),
        Whole("x", 0, 2**53 - 1),
    ],
)
def test_the_index_finds_what_plain_comparison_does(quantity):
    intervals = operators(quantity, UNIT, quantity)[0]
    rules = intervals.compile(np.zeros((1024, intervals.words), np.int64))
    generator, edges = np.random.default_rng(0), rules.edges[0]
    values = np.r_[edges, np.nextafter(edges, 9), np.linspace(0, 1, 17), -1e30, 1e30]
    inputs = generator.choice(values, (200, 3))
    for _ in range(2):  # The second rules take the slots of the first.
        drawn = generator.choice(np.r_[values, [-np.inf, np.inf] * 40], (1024, 3, 2))
        rules.bounds[:, 1:] = np.sort(drawn).reshape(1024, -1)
        _match_all(rules, inputs, found := np.full((200, 16), 2**64 - 1, np.uint64))
        low, high = np.sort(drawn).transpose(2, 0, 1)
        expected = ((low <= inputs[:, None]) & (inputs[:, None] <= high)).all(axis=2)
        matched = np.unpackbits(found.view(np.uint8), axis=1, bitorder="little")
        np.testing.assert_array_equal(matched, expected)
        assert 0.02 < expected.mean() < 0.9


def test_the_table_of_rules_is_the_model(model):
    rules = model.rules()
    points = np.random.default_rng(0).uniform((10, -0.02), (90, 0.02), (30, 2))
    points[:15] = points[:15].round(3) * (0, 1) + points[:15].round() * (1, 0)  # Edges.
    tests = [text.split(" -> ")[0].replace("always", "True") for text in rules["text"]]
    tests = [compile(test, "rule", "eval") for test in tests]
    fits = np.array(
        [[eval(t, {"age": age, "dose": dose}) for t in tests] for age, dose in points]
    )
    np.testing.assert_array_equal(model.match(points) == 0, fits)
    lines = points @ rules[["slope_age", "slope_dose"]].to_numpy().T
    weights = fits * (rules["fitness"].to_numpy() + 1e-200)
    expected = np.average(lines + rules["intercept"].to_numpy(), 1, weights)
    np.testing.assert_allclose(model.action_values(points)[:, 0], expected, atol=1e-9)


def test_rules_round_trip_through_csv(model, task, tmp_path):
    model.rules().to_csv(tmp_path / "rules.csv", index=False)
    twin = rn.XCS().set_rules(pd.read_csv(tmp_path / "rules.csv", dtype=str), task)
    pd.testing.assert_frame_equal(twin.rules(), model.rules())
    assert twin.evaluate(task) == pytest.approx(model.evaluate(task))


def test_least_squares_agrees_with_a_plain_kalman_filter():
    seen = []

    def function(x):
        seen.append(x.copy())
        return x[0] ** 2 - 100 * x[1]

    task = rn.RealFunction(function, BOUNDS)
    rule = {"condition": "# #", "action": 0, "prediction": 7}
    model = rn.XCS(ga="off", random_state=0).set_rules([rule], task)
    seen.clear()
    model.learn(task, 50)
    weights, covariance = np.array([7.0, 0, 0]), PRIOR * np.eye(3)
    for x in seen[:100:2]:  # Exploit trials take the others.
        scaled = np.r_[1, (x - (50, 0)) / (30, 0.01)]
        gain = covariance @ scaled / (1 + scaled @ covariance @ scaled)
        weights += gain * (x[0] ** 2 - 100 * x[1] - weights @ scaled)
        covariance += DRIFT * np.eye(3) - np.outer(gain, scaled @ covariance)
    assert model.action_values([80, -0.01])[0] == pytest.approx(weights @ (1, 1, -1))
    assert "payoff = " in str(model)


def test_a_function_is_approximated_in_its_own_units(model, task):
    points = np.random.default_rng(1).uniform((20, -0.01), (80, 0.01), (2000, 2))
    error = np.abs(model.action_values(points)[:, 0] - wave(points.T)).mean()
    assert error < 0.01 * 0.02  # Of the function's range.
    assert model.evaluate(task) == pytest.approx(error, rel=0.2)
    assert model.history_["performance"][-20:].mean() == pytest.approx(error, rel=0.5)


def test_a_function_is_learned_in_parts_as_at_once(model, task, tmp_path):
    parts = rn.XCS(random_state=0)
    for trials in 1, 4095, 904, 5000:
        parts = reloaded(parts.learn(rn.RealFunction(wave, BOUNDS), trials), tmp_path)
    assert_outcome(parts, outcome(model))


def test_ternary_rules_predict_linearly_from_bits():
    task = rn.RealFunction(lambda x: x[0] + 2 * x[1], [(0, 1)] * 2)
    model = rn.YCS(representation="ternary", prediction="linear", population_size=2)
    model.set_params(ga_threshold=10**9, random_state=0)
    model.set_rules([{"condition": "#" * 14, "action": 0}], task).learn(task, 2000)
    assert model.evaluate(task) < 0.08  # Eight levels of each input allow 0.07.


@pytest.mark.parametrize(
    ("function", "bounds", "cause"),
    [
        (sum, [(1, 0)], "bounds"),
        (sum, [(0, np.inf)], "bounds"),
        (sum, [], "bounds"),
        (sum, [("0", "1")], "bounds"),
        (lambda x: np.nan, [(0, 1)], "finite"),
        (lambda x: x, [(0, 1)] * 2, "finite number"),
        (3, [(0, 1)], "callable"),
    ],
)
def test_a_bad_function_is_refused(function, bounds, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        rn.RealFunction(function, bounds)


def test_linear_prediction_from_too_many_inputs_is_refused():
    task = rn.RealFunction(sum, [(0, 1)] * 400)
    with pytest.raises(ValueError, match="prediction='constant'"):
        rn.XCS(prediction="linear").learn(task, 1)
