"""Each paper's exact system, for `preset`.

A preset names every setting that is in play, so that no change of a default moves it,
and one more setting changes that one factor.
"""

from typing import Any

from rulenet.schema.schema import MAX_ACTIONS

Presets = dict[str, dict[str, Any]]

_BUTZ_WILSON: dict[str, Any] = {
    "discovery": "ga",
    "population_size": 2000,
    "learning_rate": 0.2,
    "discount": 0.71,
    "exploration": "epsilon_greedy",
    "explore_rate": 1,
    "update": "prediction_first",
    "relative_threshold": 0.01,
    "error_share": 0,
    "accuracy": "power",
    "accuracy_falloff": 0.1,
    "fitness_exponent": 5,
    "cover_actions": MAX_ACTIONS,  # That is, all that a task has.
    "cover_share": 0,
    "wildcard_probability": 0.33,
    "initial_estimate": 0.01,
    "initial_fitness": 0.01,
    "ga": "niche",
    "ga_threshold": 25,
    "selection": "roulette",
    "tournament_share": 0.4,
    "crossover": "two_point",
    "crossover_rate": 0.8,
    "mutation": "niche",
    "mutation_rate": 0.04,
    "deletion": "roulette",
    "deletion_threshold": 20,
    "deletion_share": 0.1,
    "ga_subsumption": True,
    "action_set_subsumption": True,
    "subsumption_threshold": 20,
}
_WILSON = _BUTZ_WILSON | {
    "population_size": 800,
    "update": "fitness_first",
    "accuracy": "exponential",
    "cover_actions": 1,
    "cover_share": 0.5,
    "initial_estimate": 10,
    "ga": "match_set",
    "crossover": "one_point",
    "mutation": "free",
    "deletion_threshold": 0,
    "ga_subsumption": False,
    "action_set_subsumption": False,
}
_CLASSIC = {"representation": "ternary", "prediction": "constant"}
XCS_PRESETS: Presets = {
    "wilson-1995": _WILSON | _CLASSIC,
    "butz-wilson-2001": _BUTZ_WILSON | _CLASSIC,
}

_BULL: dict[str, Any] = {
    "population_size": 2000,
    "learning_rate": 0.2,
    "fitness_exponent": 10,
    "ga": "niche",
    "ga_threshold": 25,
    "ga_rate": 0.25,  # Only the panmictic GA reads it.
    "discount": 0.71,  # Only tasks of many steps read it.
    "mutation_rate": 0.01,
    "initial_estimate": 10,
    "initial_population": "random",
    "cover_actions": 1,
    "vote": "mean",
    "prediction": "constant",
}
YCS_PRESETS: Presets = {
    "bull-2008": _BULL
    | {
        "representation": "ternary",
        "wildcard_probability": 0.6,
        "cover_wildcard_probability": 0,
        "crossover_rate": 0.5,
        "covering": True,
    }
}
RBNLCS_PRESETS: Presets = {
    "bull-2008": _BULL
    | {
        "discovery": "ga",
        "crossover_rate": 0,
        "covering": False,
        "min_connectivity": 1,
        "max_connectivity": 5,
        "connectivity_per": "rule",
        "mutate_connectivity": False,
        "cycles": 100,
        "agreement": 0.75,
        "agreement_cycles": 2,
        "agreement_of": "same_nodes",
        "agreement_rounding": "up",
        "memory_nodes": 0,
    }
}


def _vasilyev(settings: dict[str, Any]) -> Presets:
    """Give a system with each of the paper's two output rules."""
    shared = {
        "rate_adaptation": "off",
        "rate_increase": 1.05,
        "rate_decrease": 0.7,
        "min_output_rate": 0.0001,
        "max_output_rate": 0.9,
    }
    accumulation = {"output_rule": "accumulation", "success_signal": 0.3}
    brigade = {"output_rule": "bucket_brigade", "success_signal": 0.9}
    return {
        "vasilyev": shared | settings | brigade,
        "vasilyev-accumulation": shared | settings | accumulation,
        "vasilyev-bucket-brigade": shared | settings | brigade,
    }


# The paper leaves most of XCS's settings open. These are the reproduction's.
CXCS_PRESETS = _vasilyev(
    _BUTZ_WILSON
    | {
        "population_size": 1600,
        "learning_rate": 0.5,
        "discount": 0.95,
        "explore_rate": 0,
        "relative_threshold": 0,
        "error_share": 0.003,
        "cover_actions": 1,
        "wildcard_probability": 0,
        "ga_threshold": 1000,
        "selection": "tournament",
        "crossover_rate": 0,
        "mutation_rate": 0.01,
        "action_set_subsumption": False,
        "output_rate": 0.5,
        "failure_signal": -0.9,
    }
)
_CONTROLLED = {"discount": 0.9, "explore_rate": 0.3}
CLCS_PRESETS = _vasilyev(
    _CONTROLLED
    | {
        "population_size": 2000,
        "output_rate": 0.2,
        "failure_signal": -0.6,
        "hidden_rule": "q_learning",
        "learning_rate": 0.2,
        "min_match_size": 16,
        "settles": False,
        "wildcard_probability": 0.2,
        "ga": "niche",
        "ga_threshold": 200,
        "crossover_rate": 0.5,
        "mutation_rate": 0.01,
    }
)
COMPETITIVE_PRESETS = _vasilyev(
    _CONTROLLED | {"output_rate": 0.1, "failure_signal": -1}
)

_ANTICIPATORY: dict[str, Any] = {
    "population_size": 12_000,  # The papers have no limit.
    "learning_rate": 0.05,
    "discount": 0.95,
    "inadequacy_threshold": 0.1,
    "reliability_threshold": 0.9,
    "caution": 0,
}
ACS_PRESETS: Presets = {
    "stolzmann-2000": _ANTICIPATORY
    | {
        "explore_rate": 0.9,
        "requires_change": False,
        "reward_rate": 0.05,
        "reward_rule": "bucket_brigade",
        "selection": "roulette",
    }
}
ACS2_PRESETS: Presets = {
    "butz-stolzmann-2002": _ANTICIPATORY
    | {
        "explore_rate": 1,
        "requires_change": True,
        "exploration_bias": 0.5,
        "subsumption_threshold": 20,
        "ga": "niche",
        "ga_threshold": 100,
        "crossover_rate": 0.8,
        "mutation_rate": 0.3,
        "action_set_limit": 20,
    }
}
