"""The chances with which XCS selects parents and deletes rules."""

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
    agent, rng = model.engine_.agent, CountingRng()
    drawn = [
        agent.deletion.draw(agent.population, agent.estimates, rng) for _ in range(50)
    ]
    assert_drawn_by(np.bincount(drawn, minlength=2), [1, 1])
