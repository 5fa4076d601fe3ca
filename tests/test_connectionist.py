"""CLCS, the bare network, and the output rules that they share."""

import copy

import numpy as np
import pytest

from rulenet import Maze, Multiplexer
from rulenet.systems.connectionist.clcs import CLCS
from rulenet.systems.connectionist.competitive import CompetitiveNetwork
from rulenet.systems.connectionist.output import SETTLING

WOODS1, MAZE5 = Maze("woods1"), Maze("maze5")
CORRIDOR = Maze.from_text("******\n*...F*\n******", max_steps=6)
EAST, WEST = 2, 6
PAPERS_RULES = ["accumulation", "bucket_brigade"]
each_output_rule = pytest.mark.parametrize("rule", [*PAPERS_RULES, "delta"])
each_learner = pytest.mark.parametrize("learner", [CLCS, CompetitiveNetwork])


def mean_score(learner, task, trials=3000, seeds=10, **parameters):
    models = (learner(random_state=seed, **parameters) for seed in range(seeds))
    return np.mean([model.learn(task, trials).evaluate(task) for model in models])


def weights_of(model):
    """Give the weights in the order of the conditions, which learning leaves alone."""
    rules = model.rules(text=False).sort_values("condition")
    return rules.filter(like="weight_").to_numpy(copy=True)


@each_output_rule
@pytest.mark.parametrize("hidden_rule", ["bucket_brigade", "q_learning"])
def test_clcs_learns_mazes_in_every_pairing(rule, hidden_rule):
    assert mean_score(CLCS, WOODS1, output_rule=rule, hidden_rule=hidden_rule) <= 4
    assert mean_score(CLCS, MAZE5, output_rule=rule, hidden_rule=hidden_rule) <= 20


@each_output_rule
def test_the_bare_network_learns_woods1(rule):
    assert mean_score(CompetitiveNetwork, WOODS1, output_rule=rule) <= 12


@each_output_rule
@pytest.mark.parametrize(
    ("learner", "parameters"), [(CLCS, {"ga": "off"}), (CompetitiveNetwork, {})]
)
def test_an_output_rule_beats_frozen_weights(rule, learner, parameters):
    parameters = parameters | {"output_rule": rule, "seeds": 4}
    frozen = mean_score(learner, WOODS1, output_rate=0, **parameters)
    assert mean_score(learner, WOODS1, **parameters) < frozen / 2


@each_output_rule
def test_single_step_tasks(rule):
    task = Multiplexer(6)
    assert mean_score(CLCS, task, 10_000, 3, output_rule=rule) > 0.95
    # No linear layer can solve a multiplexer, but it can beat chance.
    assert mean_score(CompetitiveNetwork, task, 3000, 3, output_rule=rule) > 0.55


def reference_trial(rule, weights, signals, cell, rate=0.25, success=0.8, failure=-0.5):
    """Play greedily in the corridor. `signals` has a row x for each cell."""
    weights, steps = weights.copy(), []

    def responses(x):
        return x @ weights / np.abs(x).sum()

    while cell < 3 and len(steps) < CORRIDOR.max_steps:
        x = signals[cell]
        winner, response = responses(x).argmax(), responses(x).max()
        cell = max(0, cell + {EAST: 1, WEST: -1}.get(winner, 0))
        if rule == "delta":
            target = 1 if cell == 3 else 0.7 * responses(signals[cell]).max()
            weights[:, winner] += rate * (target - response) * x
        if rule == "bucket_brigade":
            weights[:, winner] -= rate * response * x
            for last_x, last_winner, _ in steps[-1:]:
                weights[:, last_winner] += success * rate * response * last_x
        steps.append((x, winner, response))
    r = success if cell == 3 else failure
    if rule == "bucket_brigade":
        weights[:, winner] += rate * r * x
    if rule == "accumulation":
        for age, (x, winner, response) in enumerate(reversed(steps)):
            slope = 1 / np.cosh(response) ** 2
            weights[:, winner] += np.sign(r) * rate * abs(r) ** age * slope * x
    return weights, cell == 3


@each_output_rule
@each_learner
def test_an_output_rule_follows_its_equations(rule, learner):
    model = learner(
        output_rule=rule,
        output_rate=0.25,
        success_signal=0.8,
        failure_signal=-0.5,
        discount=0.7,
        explore_rate=0,
        random_state=0,
    )
    if learner is CLCS:
        model.set_params(ga="off", min_match_size=1)
    # The bare network's own conditions, which serve CLCS as well.
    conditions = sorted(("#" * bit + "1" + "#" * 16)[:16] for bit in range(17))
    fires = [
        ["1" not in condition or bits[condition.index("1")] for condition in conditions]
        for bits in CORRIDOR.observations
    ]
    signals = np.where(fires, 1, 0 if learner is CLCS else -1)
    generator, outcomes = np.random.default_rng(0), set()
    for _ in range(20):
        start = generator.random((8, len(conditions)))
        start[EAST, 0] += generator.choice([0, 10])  # The bias, for some successes.
        columns = {f"weight_{action}": column for action, column in enumerate(start)}
        model.set_rules({"condition": conditions, "action": 0, **columns}, CORRIDOR)
        before = weights_of(model)
        after = weights_of(model.learn(CORRIDOR, 1))
        trials = (reference_trial(rule, before, signals, cell) for cell in range(3))
        fitting = {is_won for weights, is_won in trials if np.allclose(weights, after)}
        assert fitting
        outcomes |= fitting
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("adaptation", "after_failure", "after_success"),
    [("rises_with_error", 1.05, 0.7), ("falls_with_error", 0.7, 1.05), ("off", 1, 1)],
)
def test_the_rate_follows_the_error(adaptation, after_failure, after_success):
    task = Maze.from_text("****\n*.F*\n****")
    model = CLCS(
        rate_adaptation=adaptation,
        output_rule="accumulation",
        output_rate=0.1,
        explore_rate=0,
        min_match_size=1,
        random_state=0,
    )
    rate = 0.1
    for action, factor in (WEST, after_failure), (WEST, 1), (EAST, after_success):
        model.set_rules({"condition": ["#" * 16], "action": [action]}, task)
        rate *= factor
        found = model.learn(task, 1).summary()["output_rate"]
        assert found == pytest.approx(rate / (1 + (action == EAST) / SETTLING))


@pytest.mark.parametrize("adaptation", ["rises_with_error", "falls_with_error"])
def test_the_rate_keeps_its_bounds_and_zero_freezes_it(adaptation):
    model = CompetitiveNetwork(
        rate_adaptation=adaptation, min_output_rate=0.05, max_output_rate=0.11
    )
    model.set_params(random_state=0).learn(WOODS1, 500)
    assert model.history_["output_rate"].between(0.05, 0.11).all()
    before = weights_of(model)
    model.set_params(output_rate=0).learn(WOODS1, 50)
    assert np.array_equal(weights_of(model), before)


@pytest.mark.parametrize(
    ("hidden_rule", "bid"), [("q_learning", 800), ("bucket_brigade", 200)]
)
def test_the_hidden_rules_differ_in_who_pays(hidden_rule, bid):
    task = Maze.from_text("*****\n*..F*\n*****", max_steps=2)
    far, near = ("".join(map(str, bits)) for bits in task.observations)
    rules = {
        "condition": [far, near, near[:-1] + "#"],
        "action": [EAST, EAST, WEST],
        "strength": [0, 200, 800],
    }
    model = CLCS(hidden_rule=hidden_rule, learning_rate=0.5, discount=0.9, ga="off")
    model.set_params(output_rate=0, explore_rate=0, min_match_size=1, random_state=0)
    earned = set()
    for _ in range(10):  # Trials that start near the food pay the far rule nothing.
        table = model.set_rules(rules, task).learn(task, 1).rules()
        earned.add(table.set_index("condition")["strength"][far])
    assert earned == {0, 0.5 * 0.9 * bid}


@pytest.mark.parametrize(("crossover_rate", "weights"), [(0, {0, 1}), (1, {0, 0.5, 1})])
def test_offspring_copy_or_average_their_parents_weights(crossover_rate, weights):
    task, seen = Maze.from_text("****\n*.F*\n****"), set()
    rules = {"condition": ["#" * 16, "1" + "#" * 15], "action": [EAST, WEST]}
    model = CLCS(crossover_rate=crossover_rate, mutation_rate=0.5, ga_threshold=0)
    model.set_params(output_rate=0, explore_rate=0, min_match_size=1, random_state=0)
    model.set_params(learning_rate=1e-6)
    for _ in range(30):
        table = model.set_rules(rules, task).learn(task, 1).rules()
        seen |= set(table[~table["condition"].isin(rules["condition"])]["weight_2"])
    assert seen == weights


def test_a_small_population_keeps_its_limit():
    model = CLCS(population_size=5, ga_threshold=0, mutation_rate=0.2, random_state=0)
    model.set_rules({"condition": ["#" * 16], "action": [0], "numerosity": [5]}, MAZE5)
    assert 1 < model.learn(MAZE5, 200).rules()["numerosity"].sum() <= 5


@each_output_rule
@each_learner
def test_a_forward_pass_picks_the_models_action(rule, learner):
    model = learner(output_rule=rule, random_state=0).learn(WOODS1, 1000)
    unseen = np.random.default_rng(0).integers(2, size=(500, 16))
    observations = np.vstack([WOODS1.observations, unseen])
    network = model.network()
    fired = (2 * observations - 1) @ network.hidden_weights + network.hidden_bias > 0
    actions = (fired @ network.output_weights + network.output_bias).argmax(axis=1)
    assert np.array_equal(actions, model.act(observations))
    assert np.array_equal(actions, network.forward(observations))
    assert network.forward(observations[0]) == actions[0]
    advocated = np.where(fired, model.rules()["action"].to_numpy(), -1)
    assert np.array_equal(advocated, model.match(observations))


def test_ties_and_silence_go_to_the_first_action():
    rules = {
        "condition": ["1#####", "#1####", "##1###"],
        "action": [0, 0, 0],
        "weight_0": [0.3, 0.2, 0.1],
        "weight_1": [0.1, 0.2, 0.3],
    }
    model = CLCS().set_rules(rules, Multiplexer(6))
    observations = [[1, 1, 1, 0, 0, 0], [0] * 6, [0, 1, 1, 0, 0, 0]]
    assert list(model.act(observations)) == [0, 0, 1]
    assert list(model.network().forward(observations)) == [0, 0, 1]


@each_output_rule
@each_learner
def test_learning_can_be_split_and_saved(rule, learner):
    def new():
        return learner(
            output_rule=rule, rate_adaptation="falls_with_error", random_state=1
        )

    whole = new().learn(MAZE5, 300)
    split = copy.deepcopy(new().learn(MAZE5, 7).learn(MAZE5, 100)).learn(MAZE5, 193)
    assert split.rules().equals(whole.rules())
    assert split.history_.equals(whole.history_)


@each_learner
def test_the_size_of_the_reward_changes_nothing(learner):
    models = [
        learner(random_state=0).learn(Maze("woods1", reward=reward), 200)
        for reward in (1, 1000)
    ]
    assert np.array_equal(*map(weights_of, models))


@each_learner
def test_rules_make_a_round_trip(learner):
    model = learner(random_state=0).learn(WOODS1, 300)
    twin = learner().set_rules(model.rules(), WOODS1)
    assert twin.rules().equals(model.rules())
    assert twin.evaluate(WOODS1) == model.evaluate(WOODS1)


def test_a_rule_without_weights_advocates_its_action():
    model = CLCS().set_rules({"condition": ["#" * 16], "action": [EAST]}, CORRIDOR)
    assert model.evaluate(CORRIDOR) == CORRIDOR.optimum


def test_mistakes_are_refused():
    with pytest.raises(ValueError, match="conditions are fixed"):
        CompetitiveNetwork().set_rules({"condition": ["1#"], "action": [1]})
    with pytest.raises(ValueError, match="at least 17"):
        CompetitiveNetwork(population_size=16).learn(WOODS1, 1)
    with pytest.raises(ValueError, match="cannot be above"):
        CLCS(min_output_rate=0.5, max_output_rate=0.1)


def test_clcs_keeps_what_it_has_learned_once_its_population_is_full():
    task = Multiplexer(11)
    model = CLCS(random_state=0).learn(task, 200_000)
    assert len(model.rules(text=False)) == 2000
    assert model.evaluate(task) > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_clcs_keeps_a_maze_that_it_has_solved(seed):
    maze = Maze("maze4")
    model = CLCS(random_state=seed).learn(maze, 4000)
    steps = [model.learn(maze, 2000).evaluate(maze) for _ in range(10)]
    assert max(steps) < 1.05 * maze.optimum
