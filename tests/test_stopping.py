"""Learning without a number of trials, and the history's steps and %[O]."""

import gymnasium
import numpy as np
import pytest
from cases import assert_outcome, outcome

import rulenet as rn
from rulenet.learner import stopping
from rulenet.schema.schema import ANY


@pytest.mark.parametrize("name", ["mux11", "maze5", "mux135"])
def test_it_stops_when_solved_as_if_it_had_been_told_the_trials(name):
    task = rn.task(name)
    model = rn.XCS(random_state=0).learn(task)
    assert model.stopped_ == "solved"
    assert task.is_solved(model.evaluate(task))
    if name == "mux135":  # It has come through a long plateau.
        assert model.history_["performance"][:400].mean() < 0.55
    else:
        told = rn.XCS(random_state=0).learn(task, model.trials_)
        assert_outcome(told, outcome(model))
        assert told.stopped_ is None


def test_an_environment_is_solved_at_its_own_threshold():
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    model = rn.XCS(random_state=0).learn(env)
    assert (model.stopped_, model.evaluate(env)) == ("solved", 1)


def test_a_learner_that_cannot_solve_a_task_levels_off():
    task = rn.Parity(6)
    model = rn.CompetitiveNetwork(random_state=0).learn(task)
    assert model.stopped_ == "levelled off"
    assert model.trials_ >= stopping.longest_plateau(task) / 5


def test_a_callback_is_called_as_usual_and_can_stop_it():
    seen, task = [], rn.Multiplexer(11)
    model = rn.XCS(random_state=0).learn(
        task, callback=lambda model: seen.append(model.trials_), every=130
    )
    assert seen == [*range(130, model.trials_, 130), model.trials_]
    model = rn.XCS(random_state=0).learn(task, callback=lambda _: True, every=30)
    assert (model.stopped_, model.trials_) == ("callback", 30)


def test_the_history_has_an_episodes_length():
    history = rn.XCS(random_state=0).learn(rn.Maze("woods1"), 50).history_
    assert history["steps"].equals(history["performance"])
    assert "optimal" not in history


def test_the_history_has_the_share_of_optimal_rules():
    task, shares = rn.Multiplexer(6), set()
    patterns, actions = task.optimal_rules()
    texts = (
        "".join(row) for row in np.where(patterns == ANY, "#", patterns.astype(str))
    )
    optimal = set(zip(texts, actions.tolist(), strict=True))
    model = rn.XCS.preset("butz-wilson-2001", population_size=400, random_state=0)
    for _ in range(10):
        rules = model.learn(task, 510).rules(text=False)
        found = optimal & set(zip(rules["condition"], rules["action"], strict=True))
        assert model.summary()["optimal"] == len(found) / 16
        shares.add(len(found))
    assert len(shares) > 2
    assert "steps" not in model.history_
