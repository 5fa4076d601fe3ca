"""The systems that Vasilyev's experiments compare in mazes.

Each starts from a preset, so that no change of a default moves the results.
"""

from typing import Any

from rulenet.experiments.studies.design import with_settings
from rulenet.learner.base import Learner
from rulenet.systems.anticipatory.acs import ACS
from rulenet.systems.connectionist.cxcs import CXCS
from rulenet.systems.xcs import XCS

# What makes Butz and Wilson's XCS solve Markov mazes: specific rules, and a slow GA.
TUNED: dict[str, Any] = XCS.presets["butz-wilson-2001"] | {
    "population_size": 10_000,
    "learning_rate": 0.5,
    "discount": 0.95,
    "relative_threshold": 0,
    "error_share": 0.003,
    "wildcard_probability": 0,
    "ga_threshold": 300,
    "selection": "tournament",
    "crossover_rate": 0,
    "mutation_rate": 0.01,
    "action_set_subsumption": False,
}


def q_table(learning_rate: float = 0.2, discount: float = 0.71) -> Learner:
    """Make a table of Q-values for a maze: the baseline that generalises nothing.

    With no wildcards and no GA, XCS covers one rule for each perception and action.
    That rule alone gives the action's value, and its update is Q-learning's. An
    entry's first 1 / `learning_rate` targets are averaged.
    """
    return XCS(**TUNED).set_params(
        population_size=8 * 4096,  # An entry for each action in the largest maze.
        learning_rate=learning_rate,
        discount=discount,
        initial_estimate=0,
        ga="off",
    )


def _delta_cxcs() -> Learner:
    """Make CXCS with our own output rule, and those tuned settings that it has."""
    shared = {name: TUNED[name] for name in TUNED.keys() & CXCS().get_params().keys()}
    return CXCS(output_rule="delta", **shared).set_params(
        population_size=1600, ga_threshold=800, mutation_rate=0.007
    )


# With Wilson's settings for his own maze, Woods2.
WILSON = XCS.preset("wilson-1995", wildcard_probability=0.5, mutation_rate=0.01)
PAPERS: dict[str, Learner] = {
    # Vasilyev cites Wilson for the parameters only, so the procedures are the usual
    # ones of Butz and Wilson. `WILSON` itself is judged as a variant.
    "XCS, 1995": with_settings(WILSON, update="prediction_first", cover_share=0),
    "CXCS, accumulation": CXCS.preset("vasilyev-accumulation"),
    "CXCS, bucket brigade": CXCS.preset("vasilyev-bucket-brigade"),
    "ACS, literal": ACS.preset("stolzmann-2000"),
}
OURS: dict[str, Learner] = {
    "XCS, tuned": XCS(**TUNED),
    "CXCS, delta": _delta_cxcs(),
    "ACS, tuned": ACS.preset(
        "stolzmann-2000",
        learning_rate=0.2,
        reward_rate=0.2,
        requires_change=True,
        reward_rule="discounted",
        selection="greedy",
    ),
    "Q-table": q_table(),
}
SYSTEMS = PAPERS | OURS
