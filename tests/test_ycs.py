"""YCS beside Bull (2008), and what it and RBN-LCS must achieve."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest

import rulenet as rn

NO_GA = {"ga_threshold": 1e9}
# Every trial breeds two exact copies, and estimates stay as they were given.
BREEDING = {
    "ga_threshold": 0,
    "ga_rate": 1,
    "mutation_rate": 0,
    "crossover_rate": 0,
    "learning_rate": 1e-15,
    "covering": False,
}
ESTIMATES = ["prediction", "error", "niche_size"]
# Three kinds of rule. Any input matches exactly one of each kind.
KINDS = ["0##", "1##", "#0#", "#1#", "##0", "##1"]


def always(answer, bits=3):
    return rn.BooleanTask(lambda _: answer, bits)


def ycs(conditions, parameters, size=100, **columns):
    rules = pd.DataFrame({"condition": conditions, "action": 1} | columns)
    return rn.YCS(population_size=size, random_state=0, **parameters).set_rules(rules)


def by_condition(model):
    return model.rules(text=False).set_index("condition")


def copies_of_kinds(model):
    return by_condition(model)["numerosity"][KINDS].to_numpy().reshape(3, 2).sum(axis=1)


def assert_drawn_by(counts, weights):
    """Allow three and a half standard deviations."""
    chances, draws = np.divide(weights, np.sum(weights)), np.sum(counts)
    spread = np.sqrt(draws * chances * (1 - chances))
    assert (np.abs(counts - draws * chances) <= 3.5 * spread).all(), counts


def matches(rules, rows):
    """Give each rule's action on each row where it matches, and -1 elsewhere."""
    symbols = np.array([list(condition) for condition in rules["condition"]])
    fits = (symbols == "#") | (symbols == rows.astype(str)[:, None])
    return np.where(fits.all(axis=2), rules["action"].to_numpy(), -1)


# Reinforcement


@pytest.mark.parametrize(
    ("answer", "steps"),
    [
        (1, [(520, 200, 8.6), (616, 256, 7.48)]),
        (0, [(320, 160, 8.6), (256, 192, 7.48)]),
    ],
)
def test_equations_1_to_3(answer, steps):
    model = ycs(["###"], NO_GA, numerosity=3, prediction=400, error=100, niche_size=10)
    for expected in steps:
        rules = model.learn(always(answer), 1).rules()
        assert rules[ESTIMATES].iloc[0].tolist() == pytest.approx(expected)


def test_only_the_action_set_is_updated():
    model = ycs(KINDS * 2, NO_GA | {"learning_rate": 0.5}, action=[0] * 6 + [1] * 6)
    rules = model.learn(always(1), 1).rules()
    updated = rules[(rules[ESTIMATES] != 10).any(axis=1)]
    assert updated["niche_size"].tolist() == [6.5] * 3
    assert updated["action"].nunique() == 1


def test_exploration_is_blind_to_predictions():
    parameters = NO_GA | {"learning_rate": 1e-7}
    model = ycs(
        ["###"] * 2, parameters, action=[0, 1], prediction=[0, 1000], error=1000
    )
    errors = model.learn(always(1), 2000).rules()["error"].to_numpy()
    updates = np.log(errors / 1000) / np.log(1 - 1e-7)
    assert updates.sum() == pytest.approx(2000)
    assert_drawn_by(updates, [1, 1])


def test_history_measures_exploit_trials():
    model = ycs(
        ["###", "1##"],
        BREEDING | NO_GA,
        action=[1, 0],
        prediction=[700, 5],
        error=[1, 5],
        numerosity=[3, 1],
    )
    point = model.learn(always(1), 50).history_.iloc[0]
    names = ["performance", "error", "uncovered", "rules", "specificity", "rule_error"]
    assert point[names].tolist() == pytest.approx([1, 300, 0, 2, 1 / 12, 2])


# Matching and acting


@pytest.mark.parametrize("width", [1, 6, 63, 64, 65, 130])
def test_ternary_matching(width):
    generator = np.random.default_rng(width)
    tested = min(0.6, 3 / width)
    chances = [tested / 2, tested / 2, 1 - tested]
    symbols = generator.choice(list("01#"), (700, width), p=chances)
    conditions = list(map("".join, symbols))
    model = ycs(conditions, {}, 700, action=generator.integers(2, size=700))
    rules, rows = model.rules(text=False), generator.integers(2, size=(50, width))
    assert set(rules["condition"]) == set(conditions)
    expected = matches(rules, rows)
    assert 0.1 < np.mean(expected >= 0) < 0.9
    np.testing.assert_array_equal(model.match(rows), expected)


@pytest.mark.parametrize("learner", [rn.YCS, partial(rn.RBNLCS, discovery="ga")])
def test_act_takes_the_highest_mean_prediction(learner):
    model = learner(population_size=600, random_state=0).learn(rn.Multiplexer(11), 2000)
    rows = np.random.default_rng(0).integers(2, size=(300, 11))
    rules, advocated = model.rules(text=False), model.match(rows)
    votes = np.stack([advocated == 0, advocated == 1], 1) * rules["numerosity"].values
    both = votes.any(axis=2).all(axis=1)
    means = votes[both] @ rules["prediction"].values / votes[both].sum(axis=2)
    assert both.sum() > 200
    np.testing.assert_allclose(model.action_values(rows[both]), means)
    np.testing.assert_array_equal(model.act(rows[both]), means.argmax(axis=1))


def test_an_action_without_advocates_is_not_taken():
    assert ycs(["1##"], {}, prediction=-5).act([1, 0, 0]) == 1


@pytest.mark.parametrize(
    ("exponent", "fitness"), [(10, 1 / 1025), (1, 1 / 3), (0.5, 1 / (2**0.5 + 1))]
)
def test_equation_4(exponent, fitness):
    parameters = {"vote": "fitness", "fitness_exponent": exponent}
    model = ycs(["###", "1##"], parameters, prediction=[0, 1000], error=[0, 2])
    value = model.action_values([1, 0, 0])[1]
    assert value == pytest.approx(1000 * fitness / (1 + fitness))


def test_text_is_the_condition():
    rules = {"condition": ["01#1##", "######"], "action": [1, 0], "prediction": [9, 1]}
    text = rn.YCS().set_rules(rules, rn.Multiplexer(6)).rules()["text"]
    assert text.tolist() == ["A0 = 0 and A1 = 1 and D1 = 1 -> 1", "always -> 0"]


# New rules


def test_the_first_population_is_random():
    model = rn.YCS(wildcard_probability=0.6, random_state=0).learn(rn.Parity(70), 0)
    rules = model.rules(text=False)
    assert (rules[ESTIMATES] == 10).all(axis=None)
    assert_drawn_by(np.bincount(rules["action"]), [1, 1])
    symbols = "".join(rules["condition"])
    assert_drawn_by(np.array([symbols.count(s) for s in "01#"]), [0.2, 0.2, 0.6])


@pytest.mark.parametrize("wildcards", [0, 0.5])
def test_covering_makes_one_rule_that_matches(wildcards):
    parameters = NO_GA | {"cover_wildcard_probability": wildcards}
    model = ycs(["1" * 70], parameters, 300).learn(rn.Parity(70), 200)
    covered = by_condition(model).drop("1" * 70)
    assert len(covered) == 200
    assert set(covered["prediction"]) == {8, 208}  # Each was updated once.
    assert_drawn_by(np.bincount(covered["action"]), [1, 1])
    share = "".join(covered.index).count("#") / (200 * 70)
    assert share == pytest.approx(wildcards, rel=0.03)


def test_one_advocate_is_enough_to_prevent_covering():
    assert len(ycs(["###"], NO_GA).learn(always(0), 100).rules()) == 1


def test_covering_can_be_turned_off():
    model = ycs(["1" * 70], {"covering": False}).learn(rn.Parity(70), 50)
    assert (len(model.rules()), model.history_["uncovered"][0]) == (1, 1)


# The genetic algorithm


def test_the_niche_ga_runs_when_the_mean_wait_is_over_the_threshold():
    model = ycs(["###"], BREEDING | {"ga_threshold": 3})
    sizes = [model.learn(always(1), 1).rules()["numerosity"][0] for _ in range(9)]
    assert sizes == [1, 1, 1, 3, 3, 3, 3, 5, 5]


@pytest.mark.parametrize("ga", ["niche", "panmictic"])
def test_only_the_panmictic_ga_breeds_outside_the_action_set(ga):
    conditions = ["#" * 40, "1" * 40]
    model = ycs(conditions, BREEDING | {"ga": ga}, 400, numerosity=100)
    copies = by_condition(model.learn(rn.Parity(40), 50))["numerosity"]
    assert copies.sum() == 300
    assert (copies["1" * 40] > 100) == (ga == "panmictic")


def test_the_panmictic_ga_runs_at_its_rate():
    model = ycs(["###"], BREEDING | {"ga": "panmictic", "ga_rate": 0.25}, 3000)
    runs = model.learn(always(1), 2000).rules()["numerosity"][0] // 2
    assert_drawn_by(np.array([runs, 2000 - runs]), [1, 3])


# So many copies are given below that offspring hardly shift the odds.


@pytest.mark.parametrize("ga", ["niche", "panmictic"])
def test_parents_are_drawn_by_fitness(ga):
    parameters = BREEDING | {"ga": ga, "fitness_exponent": 2}
    errors = np.repeat([0, 1, 3], 2)
    model = ycs(KINDS, parameters, 32_000, numerosity=5000, error=errors)
    born = copies_of_kinds(model.learn(always(1), 400)) - 10_000
    assert born.sum() == 800
    assert_drawn_by(born, [1, 1 / 2, 1 / 10])


def test_parents_are_drawn_evenly_when_all_fitness_underflows():
    parameters = BREEDING | {"fitness_exponent": 100}
    model = ycs(KINDS, parameters, 7000, numerosity=1000, error=1e6)
    assert_drawn_by(copies_of_kinds(model.learn(always(1), 100)) - 2000, [1, 1, 1])


def test_rules_are_replaced_by_niche_size():
    model = ycs(
        [*KINDS, "###"],
        BREEDING,
        30_001,
        numerosity=[5000] * 6 + [1],
        error=[1000] * 6 + [0],  # Only the last rule breeds.
        niche_size=[10, 10, 30, 30, 60, 60, 0],
    )
    gone = 10_000 - copies_of_kinds(model.learn(always(1), 400))
    assert gone.sum() == 800
    assert_drawn_by(gone, [1, 3, 6])


def test_offspring_inherit_their_parents_estimates():
    estimates = {"prediction": 123, "error": 4, "niche_size": 56}
    model = ycs(["###"], BREEDING | {"mutation_rate": 1}, **estimates)
    rules = model.learn(always(1), 1).rules()
    assert rules["numerosity"].sum() == 3
    np.testing.assert_allclose(rules[ESTIMATES], [[123, 4, 56]] * len(rules))


def test_crossover_is_at_one_point_and_averages_the_estimates():
    parameters = BREEDING | {"ga": "panmictic", "crossover_rate": 0.8}
    parents = {"prediction": [100, 300], "error": [2, 6], "niche_size": [10, 20]}
    model = ycs(["0000", "####"], parameters | {"fitness_exponent": 0}, **parents)
    start, task, cuts = model.rules(), always(1, 4), []
    for _ in range(200):
        rules = by_condition(model.set_rules(start).learn(task, 1))
        children = rules.drop(["0000", "####"])
        if len(children):
            cut = len(re.fullmatch("(0+)#+", max(children.index))[1])
            assert min(children.index) == "#" * cut + "0" * (4 - cut)
            np.testing.assert_allclose(children[ESTIMATES], [[200, 4, 15]] * 2)
        cuts.append(cut if len(children) else 0)
    # Half of the pairs are one parent twice.
    assert_drawn_by(np.bincount(cuts), [0.6, 0.4 / 3, 0.4 / 3, 0.4 / 3])


def test_mutation_changes_each_symbol_and_the_action_at_its_rate():
    start = "#" * 70
    parameters = BREEDING | {"mutation_rate": 0.2}
    model = ycs([start], parameters, 31_000, numerosity=30_000)
    children = by_condition(model.learn(rn.Parity(70), 300)).drop(start)
    symbols = np.array([list(condition) for condition in children.index])
    assert len(symbols) > 500
    assert_drawn_by(np.array([np.sum(symbols == s) for s in "01#"]), [1, 1, 8])
    np.testing.assert_allclose(np.mean(symbols != "#", axis=0), 0.2, atol=0.07)
    assert_drawn_by(np.bincount(children["action"]), [1, 4])


# Results


def test_ycs_learns_the_11_bit_multiplexer():
    task = rn.Multiplexer(11)
    models = (rn.YCS(random_state=seed).learn(task, 30_000) for seed in range(10))
    assert np.mean([model.evaluate(task) for model in models]) >= 0.99


def test_rbn_lcs_learns_the_11_bit_multiplexer():
    task = rn.Multiplexer(11)
    models = [rn.RBNLCS(discovery="ga", random_state=seed) for seed in range(3)]
    for bar in 0.98, 0.995:
        assert np.mean([m.learn(task, 30_000).evaluate(task) for m in models]) >= bar


def test_rbn_lcs_learns_the_20_bit_multiplexer():
    task = rn.Multiplexer(20)  # With K of 2 or less, networks settle early.
    model = rn.RBNLCS(max_connectivity=2, random_state=0)
    assert model.learn(task, 150_000).evaluate(task) >= 0.99
