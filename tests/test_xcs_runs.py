"""What XCS and CXCS must achieve over whole runs, and what must hold throughout."""

import faulthandler
import pickle
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from cases import assert_outcome, outcome
from hypothesis import given, settings
from hypothesis import strategies as st

import rulenet as rn

MAZE5, MUX6 = rn.Maze("maze5"), rn.Multiplexer(6)
PAPERS_RULES = ["accumulation", "bucket_brigade"]
each_output_rule = pytest.mark.parametrize("rule", [*PAPERS_RULES, "delta"])
LEARNERS = {
    "xcs": rn.XCS,
    "xcs-network": partial(rn.XCS, representation="network"),
    "delta": rn.CXCS,
    **{rule: partial(rn.CXCS, output_rule=rule) for rule in PAPERS_RULES},
}
each_learner = pytest.mark.parametrize("name", LEARNERS)


def runs(learner, task, trials, seeds=10, **parameters):
    return [
        learner(random_state=seed, **parameters).learn(task, trials)
        for seed in range(seeds)
    ]


def mean_score(models, task):
    return np.mean([model.evaluate(task) for model in models])


# Results


def test_xcs_solves_maze5():
    assert mean_score(runs(rn.XCS, MAZE5, 3000), MAZE5) <= 4.75


def test_cxcs_solves_maze5_early_and_with_few_rules():
    models = runs(rn.CXCS, MAZE5, 200)
    assert mean_score(models, MAZE5) <= 5.2
    assert mean_score([model.learn(MAZE5, 800) for model in models], MAZE5) <= 4.75
    assert np.mean([len(model.rules(text=False)) for model in models]) <= 300


@pytest.mark.parametrize("rule", PAPERS_RULES)
def test_the_papers_rules_reach_its_figure_on_maze5(rule):
    assert mean_score(runs(rn.CXCS, MAZE5, 200, output_rule=rule), MAZE5) <= 12


@pytest.mark.parametrize("rule", PAPERS_RULES)
def test_an_output_rule_beats_frozen_weights(rule):
    learner = partial(rn.CXCS, output_rule=rule, cover_actions=1, ga="off")
    frozen = mean_score(runs(learner, MAZE5, 200, output_rate=0), MAZE5)
    assert mean_score(runs(learner, MAZE5, 200), MAZE5) < frozen / 2


@pytest.mark.parametrize(
    ("learner", "bits", "trials"),
    [(rn.XCS, 11, 15_000), (rn.XCS, 20, 60_000), (rn.CXCS, 20, 100_000)],
)
def test_multiplexers(learner, bits, trials):
    task = rn.Multiplexer(bits)
    assert mean_score(runs(learner, task, trials), task) >= 0.995


def test_network_rules_learn_through_the_same_code():
    models = runs(LEARNERS["xcs-network"], MUX6, 30_000, seeds=3)
    assert mean_score(models, MUX6) >= 0.95
    rules = models[0].rules(text=False)
    assert {"k", "fitness", "niche_size"} <= set(rules)
    assert rules["numerosity"].max() > 1


# The network view


def forward(network, rows):
    fired = (
        2 * rows.astype(int) - 1
    ) @ network.hidden_weights + network.hidden_bias > 0
    totals, scales = fired @ network.output_weights, fired @ network.normalisation
    responses = np.where(scales > 0, totals / np.where(scales > 0, scales, 1), -np.inf)
    responses[~fired.any(axis=1)] = network.output_bias
    return responses.argmax(axis=1)


@each_output_rule
@pytest.mark.parametrize(
    ("task", "parameters"),
    [
        (MAZE5, {}),
        (rn.Maze("woods1", reward=1), {"cover_actions": 8, "explore_rate": 1}),
        (rn.Maze("maze4"), {"wildcard_probability": 0.4, "ga_threshold": 25}),
        (rn.Multiplexer(11), {}),
    ],
    ids=["maze5", "woods1", "general", "mux11"],
)
def test_a_forward_pass_picks_the_action_of_act(rule, task, parameters):
    random = np.random.default_rng(0).integers(2, size=(500, task.schema.width))
    rows = np.vstack([task.examples(), random])
    for model in runs(rn.CXCS, task, 0, seeds=3, output_rule=rule, **parameters):
        for trials in 0, 3, 50, 1000:
            network, actions = model.learn(task, trials).network(), model.act(rows)
            np.testing.assert_array_equal(forward(network, rows), actions)
            np.testing.assert_array_equal(network.forward(rows), actions)
        assert len(set(actions)) > 1


# Rules that are given


@each_output_rule
@pytest.mark.parametrize("prediction", [500, 0])
def test_a_rule_without_weights_keeps_its_action(rule, prediction):
    rules = {"condition": ["######"], "action": 1, "prediction": prediction}
    model = rn.CXCS(output_rule=rule).set_rules(pd.DataFrame(rules), MUX6)
    assert model.rules()["action"].tolist() == [1]
    assert model.act([0] * 6) == 1


def test_the_delta_rule_takes_over_the_rules_of_xcs():
    """XCS has two rules for a condition, and the delta rule makes one of them."""
    xcs = rn.XCS(random_state=0).learn(MUX6, 10_000)
    assert xcs.evaluate(MUX6) == 1
    assert rn.CXCS().set_rules(xcs.rules(), MUX6).evaluate(MUX6) == 1


# Limits


@each_learner
@pytest.mark.parametrize("task", [MUX6, MAZE5], ids=["mux6", "maze5"])
def test_the_limit_holds_while_covering_and_the_ga_add_rules(name, task):
    sizes = []
    LEARNERS[name](
        population_size=50,
        ga_threshold=0,
        action_set_subsumption=name != "xcs-network",
        random_state=0,
    ).learn(
        task,
        200,
        callback=lambda m: sizes.append(m.to_contents().arrays["numerosity"].sum()),
        every=1,
    )
    assert max(sizes) == 50


CHANCE = st.sampled_from([0, 1e-9, 0.5, 1])
RATE = st.sampled_from([1e-9, 0.2, 1])
AMOUNT = st.sampled_from([0, 1e-9, 20, 1e12])
SETTINGS = {
    "learning_rate": RATE,
    "discount": CHANCE,
    "explore_rate": CHANCE,
    "error_threshold": AMOUNT,
    "error_share": CHANCE,
    "accuracy": st.sampled_from(["power", "exponential"]),
    "accuracy_falloff": RATE,
    "fitness_exponent": st.sampled_from([0, 0.5, 100]),
    "cover_actions": st.sampled_from([1, 2, 100]),
    "initial_estimate": AMOUNT,
    "initial_fitness": AMOUNT,
    "ga": st.sampled_from(["niche", "match_set", "off"]),
    "ga_threshold": st.sampled_from([0, 5]),
    "selection": st.sampled_from(["tournament", "roulette"]),
    "tournament_share": st.sampled_from([0.01, 1]),
    "crossover": st.sampled_from(["one_point", "two_point", "uniform"]),
    "crossover_rate": CHANCE,
    "mutation_rate": CHANCE,
    "deletion_threshold": AMOUNT,
    "deletion_share": CHANCE,
    "ga_subsumption": st.booleans(),
    "subsumption_threshold": AMOUNT,
}
TERNARY = {
    "action_set_subsumption": st.booleans(),
    "wildcard_probability": CHANCE,
    "mutation": st.sampled_from(["niche", "free"]),
}
OUTPUT = {
    "output_rate": CHANCE,
    "rate_adaptation": st.sampled_from(["rises_with_error", "falls_with_error"]),
    "success_signal": RATE,
    "failure_signal": st.sampled_from([-1, 0]),
}


@each_learner
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_any_settings_end_with_a_sound_population(name, data):
    kinds = SETTINGS | (TERNARY if name != "xcs-network" else {})
    kinds |= OUTPUT if name in PAPERS_RULES else {}
    parameters = data.draw(st.fixed_dictionaries({}, optional=kinds))
    size = data.draw(st.sampled_from([2, 3, 30]))
    task = data.draw(
        st.sampled_from([MUX6, rn.Parity(1), rn.Maze("woods1", max_steps=5)])
    )
    model = LEARNERS[name](population_size=size, random_state=0, **parameters)
    faulthandler.dump_traceback_later(240, exit=True)  # Compiled code hears no signal.
    try:
        twin = pickle.loads(pickle.dumps(model.learn(task, 150)))
        for one in model, twin:
            one.learn(task, 150)
    finally:
        faulthandler.cancel_dump_traceback_later()
    rules, history = outcome(model)
    assert np.isfinite(rules.select_dtypes("number")).all(axis=None)
    assert np.isfinite(history).all(axis=None)
    assert (rules[["error", "fitness", "niche_size"]] >= 0).all(axis=None)
    assert history["copies"].max() <= size
    assert history["copies"].iloc[-1] == rules["numerosity"].sum()
    assert_outcome(twin, (rules, history))


def test_a_maze_model_first_describes_the_moves_that_it_makes():
    model = rn.XCS(random_state=0).learn(MAZE5, 2000)
    numbers = re.findall(r"^Rule (\d+)", model.describe(20), re.MULTILINE)
    actions = model.match(MAZE5.observations)[:, np.array(numbers, int) - 1]
    cells, rules = np.nonzero(actions >= 0)
    assert len(set(rules)) == 20
    assert MAZE5.best_actions[cells, actions[cells, rules]].all()
