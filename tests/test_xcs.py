"""XCS and CXCS beside their equations: one step, and subsumption."""

import numpy as np
import pytest
from xcs_rules import (
    BREEDING,
    NO_GA,
    OLD,
    WIDE,
    always,
    assert_drawn_by,
    by_condition,
    given,
)

import rulenet as rn

ESTIMATES = ["prediction", "error", "fitness", "experience", "niche_size"]
# Food lies east of each cell. A trial that goes north is cut short after 2 steps.
CELLS = rn.Maze.from_text("******\n*.F.F*\n******", max_steps=2)
NORTH, EAST = 0, 2


def updated(rules, payoff, accuracy, beta=0.2):
    """Butz and Wilson's update of an action set."""
    rules = rules.assign(experience=rules["experience"] + 1)
    rate = np.maximum(beta, 1 / rules["experience"])
    rules["prediction"] += rate * (payoff - rules["prediction"])
    rules["error"] += rate * (abs(payoff - rules["prediction"]) - rules["error"])
    rules["niche_size"] += rate * (rules["numerosity"].sum() - rules["niche_size"])
    kappa = np.where(rules["error"] < 10, 1, accuracy(rules["error"].clip(10) / 10))
    shares = kappa * rules["numerosity"]
    rules["fitness"] += beta * (shares / shares.sum() - rules["fitness"])
    return rules


# One step


def test_the_prediction_array_is_weighted_by_fitness_alone():
    model = given(
        ["1##", "#1#", "##1", "0##"],
        {},
        action=[0, 0, 1, 1],
        prediction=[100, 500, 300, 900],
        fitness=[0.1, 0.3, 0.2, 0.6],
        numerosity=[9, 1, 1, 1],
    )
    rows = [[1, 1, 1], [0, 1, 1], [1, 0, 1]]
    expected = [[400, 300], [500, 750], [100, 300]]
    np.testing.assert_allclose(model.action_values(rows), expected)
    assert model.act(rows).tolist() == [0, 1, 1]


def test_an_action_without_advocates_has_no_entry():
    assert given(["###"], {}, action=1, prediction=-5).act([0, 0, 0]) == 1


@pytest.mark.parametrize("answer", [0, 1])
@pytest.mark.parametrize(
    ("accuracy", "formula"),
    [("power", lambda r: 0.1 * r**-5), ("exponential", lambda r: 0.1 ** (r - 1))],
)
def test_steps_follow_the_equations(answer, accuracy, formula):
    payoff = 1000 * (answer == 0)
    model = given(
        ["###", "0##", "1##", "#0#", "#1#"],
        NO_GA | {"accuracy": accuracy},
        prediction=payoff + np.array([20, -40, 5, 300, -9]),
        error=[15, 30, 2, 50, 12],
        fitness=[0.5, 0.1, 0.2, 0.3, 0.4],
        experience=[30, 1, 9, 0, 3],
        niche_size=[4, 9, 2, 1, 7],
        numerosity=[3, 1, 2, 5, 4],
    )
    for _ in range(8):
        before = by_condition(model)
        after = by_condition(model.learn(always(answer), 1)).loc[before.index]
        acted = after["experience"] > before["experience"]
        assert acted.sum() == 3
        expected = updated(before[acted], payoff, formula)
        np.testing.assert_allclose(after[acted][ESTIMATES], expected[ESTIMATES])
        assert after[~acted].equals(before[~acted])


def test_covering_offers_every_action_and_then_stops():
    model = rn.XCS(ga="off", wildcard_probability=0.25, random_state=0)
    rules = model.learn(always(0, 400), 1).rules().sort_values("experience")
    assert sorted(rules["action"]) == [0, 1]
    idle, acted = rules[ESTIMATES].to_numpy()
    assert idle.tolist() == [0.01, 0, 0.01, 0, 1]
    payoff = 1000 * (rules["action"].iloc[1] == 0)
    assert acted == pytest.approx([payoff, 0, 0.01 + 0.2 * 0.99, 1, 1])
    for condition in rules["condition"]:
        assert_drawn_by([condition.count("#"), 400 - condition.count("#")], [1, 3])
    assert all(a == b or "#" in a + b for a, b in zip(*rules["condition"], strict=True))
    model = rn.XCS(ga="off", wildcard_probability=1, random_state=0)
    assert model.learn(always(0), 50).rules()["numerosity"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("action", "steps", "target"),
    [(NORTH, 4, lambda value: 0.9 * value), (EAST, 2, lambda value: 1000)],
    ids=["cap", "food"],
)
def test_the_step_cap_bootstraps_and_food_does_not(action, steps, target):
    """In a maze, the exploit trial learns too."""
    parameters = NO_GA | {"learning_rate": 0.5, "discount": 0.9}
    model = given(
        ["#" * 16], parameters, CELLS, action=action, prediction=400, experience=10
    )
    value = 400
    for _ in range(steps):
        value += 0.5 * (target(value) - value)
    rule = model.learn(CELLS, 1).rules().iloc[0]
    assert (rule["prediction"], rule["experience"]) == pytest.approx(
        (value, 10 + steps)
    )


@pytest.mark.parametrize("answer", [0, 1])
def test_the_delta_rule_follows_its_equations(answer):
    model = given(
        ["###", "0##", "1##"],
        NO_GA,
        learner=rn.CXCS,
        weight_0=[900, 700, 990],
        weight_1=[100, 30, 5],
        action_error_0=[40, 20, 4],
        action_error_1=[10, 60, 2],
        updates_0=[30, 1, 0],
        updates_1=[2, 0, 9],
        fitness=[0.6, 0.2, 0.3],
        numerosity=[3, 1, 2],
    )
    np.testing.assert_allclose(model.action_values([0, 0, 0]), [850, 82.5])
    taken = []
    for _ in range(10):
        before = by_condition(model)
        after = by_condition(model.learn(always(answer), 1)).loc[before.index]
        matched = after["experience"] > before["experience"]
        assert matched.sum() == 2
        rules = before[matched].copy()
        taken.append(action := int((after != before)["updates_1"].any()))
        payoff, weight = 1000 * (action == answer), f"weight_{action}"
        error, updates = f"action_error_{action}", f"updates_{action}"
        rules[updates] += 1
        rate = np.maximum(0.2, 1 / rules[updates])
        rules[weight] += rate * (payoff - rules[weight])
        rules[error] += rate * (abs(payoff - rules[weight]) - rules[error])
        rules["prediction"] = rules.filter(like="weight_").max(axis=1)
        rules["error"] = rules.filter(like="action_error_").mean(axis=1)
        ratio = rules["error"].clip(10) / 10
        shares = np.where(ratio == 1, 1, 0.1 * ratio**-5) * rules["numerosity"]
        rules["fitness"] += 0.2 * (shares / shares.sum() - rules["fitness"])
        names = rules.columns.difference(["action", "experience", "niche_size"])
        np.testing.assert_allclose(after[matched][names], rules[names], atol=1e-9)
        assert after[~matched].equals(before[~matched])
    assert set(taken) == {0, 1}


# Subsumption and macroclassifiers

WHO_MAY_SUBSUME = pytest.mark.parametrize(
    ("is_on", "error", "subsumes"),
    [(True, 9, True), (False, 9, False), (True, 11, False)],
)


@WHO_MAY_SUBSUME
def test_action_set_subsumption(is_on, error, subsumes):
    model = given(
        ["###", "0##", "1##", "#0#"],
        BREEDING | NO_GA | {"action_set_subsumption": is_on},
        action=[0, 0, 0, 1],
        prediction=[1000, 1000, 1000, 0],
        error=[error, 50, 50, 0],
        experience=OLD,
        numerosity=[1, 2, 4, 8],
    )
    numerosity = sorted(model.learn(always(0), 30).rules()["numerosity"])
    assert numerosity == ([7, 8] if subsumes else [1, 2, 4, 8])


def test_a_rule_subsumes_only_once_it_is_past_the_threshold():
    parameters = NO_GA | {"action_set_subsumption": True, "subsumption_threshold": 20}
    model = given(["###", "0##", "1##"], parameters)
    assert len(model.learn(always(0), 20).rules()) == 3
    assert by_condition(model.learn(always(0), 1))["numerosity"]["###"] == 2


@WHO_MAY_SUBSUME
def test_ga_subsumption(is_on, error, subsumes):
    parameters = BREEDING | {"ga_subsumption": is_on, "mutation_rate": 0.25}
    model = given(
        ["#" * WIDE], parameters, prediction=1000, error=error, experience=OLD
    )
    rules = model.learn(always(0, WIDE), 20).rules()
    assert rules["numerosity"].sum() == 41
    assert ((rules["action"] == 0).sum() == 1) == subsumes
    assert (rules["action"] == 1).any()  # A child of another action is never absorbed.


def test_equal_offspring_join_a_macroclassifier_when_the_ga_is_due():
    parameters = BREEDING | {"mutation_rate": 0, "ga_threshold": 9}
    model = given(["###"], parameters, experience=OLD, fitness=0.5)
    for trials, numerosity in (9, 1), (1, 3), (9, 3), (1, 5):
        rules = model.learn(always(0), trials).rules()
        assert rules[["numerosity", "fitness"]].to_numpy().tolist() == [
            [numerosity, 0.5]
        ]
    assert np.count_nonzero(model.to_contents().arrays["numerosity"]) == 1


def test_equal_rules_that_are_given_pool_their_fitness():
    model = given(
        ["1##", "1##", "#1#"], {}, fitness=[0.4, 0.4, 0.2], prediction=[1000, 1000, 0]
    )
    assert model.action_values([1, 1, 1])[0] == pytest.approx(800)
