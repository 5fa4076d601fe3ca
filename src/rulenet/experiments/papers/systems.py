"""The systems that Vasilyev's experiments compare in mazes.

Each parameter in play is spelled out, so that no change of a default moves the results.
"""

from typing import Any

from rulenet.learner.base import Learner
from rulenet.systems.anticipatory.acs import ACS
from rulenet.systems.connectionist.cxcs import CXCS
from rulenet.systems.xcs import XCS

# These settings are the defaults of rulenet 0.1.0 in a maze.
FAMILY_SETTINGS: dict[str, Any] = {
    "population_size": 10_000,
    "learning_rate": 0.5,
    "discount": 0.95,
    "explore_rate": 1,
    "error_threshold": 0,
    "error_share": 0.003,
    "accuracy": "power",
    "accuracy_falloff": 0.1,
    "fitness_exponent": 5,
    "cover_actions": 8,
    "wildcard_probability": 0,
    "initial_estimate": 0.01,
    "initial_fitness": 0.01,
    "ga": "niche",
    "ga_threshold": 300,
    "selection": "tournament",
    "tournament_share": 0.4,
    "crossover": "two_point",
    "crossover_rate": 0,
    "mutation": "niche",
    "mutation_rate": 0.01,
    "deletion_threshold": 20,
    "deletion_share": 0.1,
    "ga_subsumption": True,
    "action_set_subsumption": False,
    "subsumption_threshold": 20,
}
XCS_SETTINGS: dict[str, Any] = FAMILY_SETTINGS | {
    "replay_size": 0,
    "prediction": "constant",
}
DELTA_SETTINGS: dict[str, Any] = FAMILY_SETTINGS | {
    "population_size": 1600,
    "ga_threshold": 800,
    "mutation_rate": 0.007,
}
OUTPUT_RULE_SETTINGS: dict[str, Any] = FAMILY_SETTINGS | {
    "population_size": 1600,
    "cover_actions": 1,
    "explore_rate": 0,
    "ga_threshold": 1000,
    "output_rate": 0.5,
    "rate_adaptation": "off",
    "rate_increase": 1.05,
    "rate_decrease": 0.7,
    "min_output_rate": 0.0001,
    "max_output_rate": 0.9,
    "failure_signal": -0.9,
}
ACS_SETTINGS: dict[str, Any] = {
    "population_size": 12000,
    "learning_rate": 0.2,
    "reward_rate": 0.2,
    "discount": 0.95,
    "explore_rate": 0.9,
    "inadequacy_threshold": 0.1,
    "reliability_threshold": 0.9,
    "requires_change": True,
    "caution": 0,
    "reward_rule": "discounted",
    "selection": "greedy",
}


def q_table(learning_rate: float = 0.2, discount: float = 0.71) -> Learner:
    """Make a table of Q-values for a maze: the baseline that generalises nothing.

    With no wildcards and no GA, XCS covers one rule for each perception and action.
    That rule alone gives the action's value, and its update is Q-learning's. An
    entry's first 1 / `learning_rate` targets are averaged.
    """
    return XCS(**XCS_SETTINGS).set_params(
        population_size=8 * 4096,  # An entry for each action in the largest maze.
        learning_rate=learning_rate,
        discount=discount,
        wildcard_probability=0,
        initial_estimate=0,
        ga="off",
    )


PAPERS: dict[str, Learner] = {
    # Wilson's settings for his own maze, Woods2.
    "XCS, 1995": XCS(**XCS_SETTINGS).set_params(
        population_size=800,
        learning_rate=0.2,
        discount=0.71,
        error_threshold=10,
        error_share=0,
        accuracy="exponential",
        accuracy_falloff=0.1,
        cover_actions=1,
        wildcard_probability=0.5,
        initial_estimate=10,
        ga="match_set",
        ga_threshold=25,
        selection="roulette",
        crossover="one_point",
        crossover_rate=0.8,
        mutation="free",
        mutation_rate=0.01,
        deletion_threshold=0,
        ga_subsumption=False,
        action_set_subsumption=False,
    ),
    "CXCS, accumulation": CXCS(
        output_rule="accumulation", success_signal=0.3, **OUTPUT_RULE_SETTINGS
    ),
    "CXCS, bucket brigade": CXCS(
        output_rule="bucket_brigade", success_signal=0.9, **OUTPUT_RULE_SETTINGS
    ),
    # Stolzmann's bucket brigade, with Butz's usual rate.
    "ACS, literal": ACS(**ACS_SETTINGS).set_params(
        learning_rate=0.05,
        reward_rate=0.05,
        reward_rule="bucket_brigade",
        selection="roulette",
        requires_change=False,
    ),
}
OURS: dict[str, Learner] = {
    "XCS, defaults": XCS(**XCS_SETTINGS),
    "CXCS, delta": CXCS(output_rule="delta", **DELTA_SETTINGS),
    "ACS, defaults": ACS(**ACS_SETTINGS),
    "Q-table": q_table(),
}
SYSTEMS = PAPERS | OURS
