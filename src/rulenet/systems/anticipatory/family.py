"""The parameters and the public methods that ACS and ACS2 share."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from rulenet.checks import Amount, Probability, Rate, checked
from rulenet.compiled.rng import Rng
from rulenet.conditions.anticipations import AnticipationRules, Anticipations
from rulenet.core.loop import Agent
from rulenet.core.population import Population
from rulenet.core.prediction_array import PredictionArray
from rulenet.learner.base import Learner
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.rulebook import Rulebook
from rulenet.learner.state import Saved, State, Statistic
from rulenet.learner.voting import Votes
from rulenet.schema.schema import Schema
from rulenet.systems.anticipatory.marks import Marks
from rulenet.systems.anticipatory.model import (
    FIRST_PREDICTION,
    FIRST_QUALITY,
    ModelSettings,
    WorldModel,
)
from rulenet.tasks.base import Task
from rulenet.tasks.mazes.maze import Maze


class ACSFamily(Learner):
    """What ACS and ACS2 share.

    Attributes:
        population_size: The most rules, copies counted. The papers have no limit. By
            default 100 for each input bit and action, within bounds.
        learning_rate: β.
        discount: γ.
        explore_rate: ε or p_x, the chance of a random action on an explore trial.
        inadequacy_threshold: θ_i, the quality below which a rule is deleted.
        reliability_threshold: θ_r, the quality above which a rule is reliable.
        requires_change: Whether only rules that anticipate a change can bid.
        caution: How many times its payoff error a rule takes off its prediction when
            it bids. The papers have 0.
        random_state: The seed.
    """

    learning_rate: Rate = 0.2
    discount: Probability = 0.95
    explore_rate: Probability = 0.9
    inadequacy_threshold: Probability = 0.1
    reliability_threshold: Probability = 0.9
    requires_change: bool = True
    caution: Amount = 0.0

    def knowledge(self, maze: Maze, *, per_action: bool = False) -> Any:
        """Give the share of a maze's moves that a reliable rule anticipates rightly.

        A step into a wall is no move. With `per_action`, give an array of each
        action's share, which is NaN for an action that never moves.
        """
        if not isinstance(maze, Maze):
            raise TypeError(f"knowledge is measured on a Maze, not on {maze!r}")
        if maze.noise_bits:
            raise ValueError(
                "knowledge needs a maze without noise_bits, which no rule foresees"
            )
        axis = 0 if checked("per_action", per_action, bool) else None
        self._view(maze)
        book, representation = self.engine_.rulebook(), Anticipations(self.schema_)
        is_reliable = book.statistics["quality"] > self.reliability_threshold
        effects = representation.effects(book.genomes)
        layout = maze.layout
        moves = layout.moves != np.arange(len(layout.moves))[:, None]
        known = np.zeros_like(moves)
        for cell, before in enumerate(maze.observations):
            actions = self.match(before)
            rules = np.flatnonzero(is_reliable & (actions >= 0))
            after = layout.views[layout.moves[cell, actions[rules]]]
            is_right = effects[rules] == representation.effects_between(before, after)
            known[cell, actions[rules[is_right.all(axis=1)]]] = True
        with np.errstate(invalid="ignore"):
            shares = (known & moves).sum(axis) / moves.sum(axis)
        return shares if per_action else float(shares)

    def _view(self, task: Task) -> Task:
        task = super()._view(task)
        if not task.schema.is_multi_step:
            raise ValueError(
                f"{type(self).__name__} learns how an action changes the next "
                f"observation, and {task!r} ends after one step; use XCS or YCS for it"
            )
        if self._engine and not np.array_equal(
            task.schema.owners, self.schema_.present.owners
        ):
            raise ValueError(f"the model learned other attributes than {task!r} has")
        return task


def usual_size(schema: Schema) -> int:
    return min(max(2000, 100 * schema.width * len(schema.actions)), 12_000)


def anticipatory_recipe(
    settings: Settings,
    schema: Schema,
    agent: Callable[[Settings, Population, State], Agent],
) -> Recipe:
    marks = Saved((len(schema.features),), np.int64, per_rule=True, reset_to=0)
    return Recipe(
        settings=settings,
        conditions=Anticipations(schema),
        statistics={
            "quality": Statistic(FIRST_QUALITY),
            "prediction": Statistic(FIRST_PREDICTION, is_payoff=True, is_signed=True),
            "error": Statistic(0, is_payoff=True),
        },
        agent=partial(agent, settings),
        votes=partial(_votes, settings),
        saved={"marks": marks},
        census=("reliable", "quality"),
        anticipates=True,
        complete=_check_qualities,
    )


def _votes(settings: Settings, state: State) -> Votes:
    """Give each rule's bid, as `WorldModel.bid` does."""
    arrays, prediction = state.arrays, state.arrays["prediction"]
    doubt = np.minimum(settings.caution * arrays["error"], 0.99 * abs(prediction))
    bids = arrays["quality"] * (prediction - doubt)
    if settings.requires_change:
        rules = Anticipations(state.schema).compile(arrays["genomes"])
        bids[[s for s in state.slots.tolist() if not rules.expects_change(s)]] = np.nan
    return Votes("max", bids)


def _check_qualities(book: Rulebook) -> None:
    if (is_over := book.statistics["quality"] > 1).any():
        raise ValueError(f"rule {is_over.argmax() + 1}: quality cannot be above 1")


def world_model(
    given: Settings, population: Population, state: State, *more: str, keeps_roots: bool
) -> WorldModel:
    """Put the shared compiled side together. Offspring inherit `more` arrays."""
    arrays, schema = state.arrays, state.schema
    settings = ModelSettings(
        given.learning_rate,
        given.discount,
        given.explore_rate,
        given.inadequacy_threshold,
        given.reliability_threshold,
        given.requires_change,
        given.caution,
        keeps_roots,
    )
    return WorldModel(
        population,
        cast(AnticipationRules, population.rules),
        Marks(arrays["marks"], np.zeros(len(schema.features), np.int64)),
        arrays["quality"],
        arrays["prediction"],
        arrays["error"],
        tuple(arrays[name] for name in (*state.statistics, *more)),
        settings,
        PredictionArray.empty(len(schema.actions)),
        Rng(arrays["rng"]),
        arrays["clock"],
    )
