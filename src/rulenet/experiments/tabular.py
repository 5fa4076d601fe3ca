"""Tabular Q-learning: the baseline that generalises nothing."""

from rulenet.learners.xcs import XCS


def q_table(learning_rate: float = 0.2, discount: float = 0.71) -> XCS:
    """Make a table of Q-values for a maze, which runs in the learners' own loop.

    With no wildcards and no GA, XCS covers one rule for each perception and action.
    That rule alone gives the action's value, and its update is Q-learning's. An
    entry's first 1 / `learning_rate` targets are averaged.
    """
    return XCS(
        population_size=8 * 4096,  # An entry for each action in the largest maze.
        learning_rate=learning_rate,
        discount=discount,
        wildcard_probability=0,
        initial_estimate=0,
        ga="off",
    )
