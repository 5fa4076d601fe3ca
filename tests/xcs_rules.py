"""An XCS that starts from given rules, and a check of its random draws."""

import numpy as np
import pandas as pd

import rulenet as rn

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
