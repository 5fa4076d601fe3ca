"""XCS and CXCS beside their equations: one step, the GA and deletion."""

import numpy as np
import pandas as pd
import pytest

import rulenet as rn

ESTIMATES = ["prediction", "error", "fitness", "experience", "niche_size"]
NO_GA = {"ga": "off", "cover_actions": 1}
# Rules that are OLD keep their estimates exactly, and every trial breeds.
OLD = 1e90
BREEDING = {
    "learning_rate": 1e-300,
    "cover_actions": 1,
    "explore_rate": 0,
    "ga_threshold": 0,
    "crossover_rate": 0,
    "ga_subsumption": False,
}
WIDE = 40  # So many bits that a specific rule never matches twice.
# Food lies east of each cell. A trial that goes north is cut short after 2 steps.
CELLS = rn.Maze.from_text("******\n*.F.F*\n******", max_steps=2)
NORTH, EAST = 0, 2


def always(answer, bits=3):
    return rn.BooleanTask(lambda _: answer, bits)


def given(conditions, parameters, task=None, learner=rn.XCS, **columns):
    rules = pd.DataFrame({"condition": conditions, "action": 0} | columns)
    parameters = {"population_size": 10_000, "random_state": 0} | parameters
    if learner is rn.XCS:
        parameters["replay_size"] = 0
    return learner(**parameters).set_rules(rules, task or always(0, len(conditions[0])))


def by_condition(model):
    return model.rules(text=False).set_index("condition")


def assert_drawn_by(counts, weights):
    """Allow three and a half standard deviations."""
    chances, draws = np.divide(weights, np.sum(weights)), np.sum(counts)
    spread = np.sqrt(draws * chances * (1 - chances))
    assert (np.abs(counts - draws * chances) <= 3.5 * spread).all(), (counts, chances)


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


# Selection


def offspring(fitness, numerosity, marks, trials=2000, **parameters):
    """Breed from parents of which each input matches one of each pair.

    Mutation makes the offspring so specific that they never match again. They inherit
    their parent's mark as their prediction.
    """
    conditions = [
        "#" * position + bit + "#" * (WIDE - 1 - position)
        for position in range(len(marks))
        for bit in "01"
    ]
    columns = {"fitness": fitness, "numerosity": numerosity, "prediction": marks}
    model = given(
        conditions,
        BREEDING | {"mutation_rate": 1} | parameters,
        experience=OLD,
        **{name: np.repeat(values, 2) for name, values in columns.items()},
    )
    rules = model.learn(always(0, WIDE), trials).rules(text=False)
    children = rules[rules["experience"] == 0]
    assert children["numerosity"].sum() == 2 * trials
    return children


def times_chosen(children):
    return children.groupby("prediction")["numerosity"].sum().to_numpy()


def test_the_roulette_draws_by_fitness():
    children = offspring([0.1, 0.3, 0.6], [7, 1, 2], [1, 2, 3], selection="roulette")
    assert_drawn_by(times_chosen(children), [1, 3, 6])


def test_the_fittest_copy_in_a_tournament_wins():
    children = offspring([0.3, 0.4, 0.5], [1, 2, 5], [1, 2, 3])
    weights = [0.4, 0.6 * (1 - 0.6**2), 0.6**3 * (1 - 0.6**5)]
    assert_drawn_by(times_chosen(children), weights)


@pytest.mark.parametrize("numerosity", [[9], [1] * 9], ids=["one rule", "nine rules"])
@pytest.mark.parametrize(
    ("rival", "weights"),
    [
        (0.25, [0.9 * (1 - 0.9**9), 0.1]),
        (0.125, [9, 1]),
        (0.0625, [1 - 0.9**9, 0.9**9 * 0.1]),
    ],
    ids=["fitter", "as fit", "less fit"],
)
def test_numerosity_counts_in_tournaments(numerosity, rival, weights):
    fitness, marks = [0.125 * n for n in numerosity], [1] * len(numerosity)
    children = offspring(
        [*fitness, rival], [*numerosity, 1], [*marks, 2], tournament_share=0.1
    )
    assert_drawn_by(times_chosen(children), weights)


@pytest.mark.parametrize(
    ("crossover_rate", "expected"),
    [(0, [[100, 0.01], [300, 0.03]]), (1, [[100, 0.01], [200, 0.02], [300, 0.03]])],
)
def test_offspring_start_from_their_parents(crossover_rate, expected):
    children = offspring(
        [0.4, 0.6], [4, 2], [100, 300], 100, crossover_rate=crossover_rate
    )
    found = np.unique(children[["prediction", "fitness"]].round(9), axis=0)
    assert found.tolist() == expected
    assert (children["action"] == 1).all()


# Deletion


def test_deletion_is_the_exact_roulette():
    """Rules that never match fill the population, so each covering deletes a copy."""
    # Two fit rules, a young and an old unfit one, and one just short of being unfit.
    fitness = np.array([1, 0.5, 0.02, 0.02, 0.035])
    experience = np.array([50, 50, 20, 21, 50])
    niche_size = np.array([100, 300, 200, 20, 200])
    copies, trials = np.full(5, 20_000.0), 4000
    conditions = [f"{rule:0{WIDE}b}" for rule in range(5)]
    parameters = NO_GA | {
        "population_size": 100_000,
        "wildcard_probability": 0,
        "learning_rate": 1e-300,
        "initial_fitness": 0,
    }
    model = given(
        conditions,
        parameters,
        fitness=fitness,
        experience=experience,
        niche_size=niche_size,
        numerosity=copies,
    )
    left = by_condition(model.learn(always(0, WIDE), trials))["numerosity"]
    assert left.sum() == 100_000
    mean = fitness.sum() / 100_000
    for _ in range(trials):
        is_unfit = (experience > 20) & (fitness / copies < 0.1 * mean)
        votes = niche_size * copies * np.where(is_unfit, mean * copies / fitness, 1)
        copies -= votes / votes.sum()
    assert is_unfit.tolist() == [False, False, False, True, False]
    assert_drawn_by(20_000 - left[conditions].to_numpy(), 20_000 - copies)


class CountingRng:
    def __init__(self):
        self.generator, self.draws = np.random.default_rng(0), 0

    def uniform(self):
        self.draws += 1
        assert self.draws < 10_000, "deletion takes too many draws"
        return self.generator.random()

    def below(self, limit):
        return int(self.uniform() * limit)


def test_a_rule_that_is_nearly_unfit_does_not_stall_deletion():
    """It is unfit beside the ceiling, so its vote on the wheel is far too large."""
    model = given(
        ["0##", "1##"], {"deletion_share": 1e-8}, fitness=[1, 0.55e-8], experience=50
    )
    agent, rng = model._live(), CountingRng()
    drawn = [
        agent.deletion.draw(agent.population, agent.estimates, rng) for _ in range(50)
    ]
    assert_drawn_by(np.bincount(drawn, minlength=2), [1, 1])
