"""Discovery from replay, as a part of a learner's recipe."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulenet.compiled.rng import Rng
from rulenet.conditions.base import NOBODY, Representation
from rulenet.core import loop
from rulenet.core.population import Population
from rulenet.core.prediction_array import PredictionArray
from rulenet.learner.recipe import Settings
from rulenet.learner.state import MAX_PRODUCT, Saved, State
from rulenet.schema.schema import Schema
from rulenet.systems.control.exploring import EXPLORING, HABITS, Explorer
from rulenet.systems.discovery import forest, past
from rulenet.systems.discovery.agent import Overall, ReplayAgent
from rulenet.systems.discovery.replay import Replay, Steps
from rulenet.systems.discovery.review import Review, Verdict
from rulenet.systems.discovery.rules import boxes_of, widened_boxes_of
from rulenet.systems.discovery.tree import ROOT
from rulenet.systems.discovery.watch import (
    FEWEST,
    FIGURES,
    HAS_OWN_RULES,
    IS_SETTLED,
    Watch,
    variance_of,
)

STEPS, BYTES = 2**18, 2**26  # The most that a replay holds by default.
MAX_BYTES = 2**30
SMOOTH_STEPS = 2**16  # Where values are smooth, older steps are not worth their time.
WANDERING = 0.05, 0.8  # Chances of a random action, where no momentum is lost by one.
SUPPORT = 8  # Steps for each given rule, before the replay may overrule them.
EXACT = 0.0025  # The share of the variance of payoffs that exact rules may leave.
CLOSE = 1e-5  # And the share by which new rules must do better than given ones.
SETTINGS = {
    *("population_size", "memory", "random_state"),
    *("discount", "explore_rate", "trace_decay", "rests"),
}
CHOICES = {
    "discovery": ("replay",),
    "representation": ("ternary", "interval"),
    "prediction": ("constant",),
    "output_rule": ("delta",),
}


def takes(name: str, value: Any) -> bool:
    """Say whether discovery from replay has a use for a parameter of this value."""
    if name in CHOICES:
        return value in CHOICES[name]
    return name in SETTINGS or (name == "replay_size" and value > 0)


def defaults(schema: Schema) -> dict[str, Any]:
    actions = len(schema.actions)
    rows = min(STEPS, BYTES // (schema.present.width * np.dtype(schema.dtype).itemsize))
    exploring = EXPLORING if schema.has_reals else WANDERING
    is_maze = not (schema.parts or schema.is_numeric)
    return {
        "discovery": "replay",
        "population_size": min(10_000, MAX_PRODUCT // max(schema.width, actions)),
        "replay_size": max(1, rows // actions),
        "discount": (0.95 if is_maze else 0.99) if schema.is_multi_step else 0.0,
        "explore_rate": exploring if schema.is_multi_step else 1.0,
    }


@dataclass(frozen=True)
class Discovery:
    """Makes the agent, declares its arrays, and holds its reviews.

    Attributes:
        per_action: The statistics that hold a rule's predictions, experience and errors
            for every action. With none, each rule advocates one action.
    """

    settings: Settings
    conditions: Representation
    per_action: tuple[str, ...] = ()

    @property
    def chooses_memory(self) -> bool:
        return self.settings.memory == "auto" and self.conditions.schema.is_multi_step

    @property
    def rules_a_leaf(self) -> int:
        return 1 if self.per_action else len(self.conditions.schema.actions)

    @property
    def fewest(self) -> int:
        """Give the fewest steps between reviews.

        Single steps cost far less than a review, and a few say little of many inputs.
        """
        schema = self.conditions.schema
        wanted = 0 if schema.is_multi_step else 4 * schema.width**2
        return max(FEWEST, min(wanted, 480))

    def saved(self) -> dict[str, Saved]:
        schema = self.conditions.schema
        kept = schema.present if self.chooses_memory else schema
        size = max(2, self.settings.replay_size * len(schema.actions))
        if size * kept.width * np.dtype(schema.dtype).itemsize > MAX_BYTES:
            raise ValueError(
                f"replay_size is limited to {MAX_BYTES // 2**20:,} MB of inputs, and "
                f"{self.settings.replay_size:,} steps of each action are more"
            )
        watch = Saved((len(FIGURES),), reset_to=0, holds_observations=True)
        return Replay.saved(kept, size) | forest.saved(schema) | {"watch": watch}

    def agent(self, population: Population, state: State) -> ReplayAgent:
        arrays, schema = state.arrays, state.schema
        names = self.per_action or Overall._fields
        by_action = (arrays[name].reshape(len(arrays[name]), -1) for name in names)
        predictions, experience, errors = by_action
        rate = self.settings.explore_rate
        least, most = rate if isinstance(rate, tuple) else (rate, rate)
        return ReplayAgent(
            population,
            PredictionArray.empty(len(schema.actions)),
            predictions,
            experience,
            errors,
            Overall(*(arrays[name] for name in Overall._fields)),
            arrays["fitness"],
            np.zeros(len(schema.actions)),
            Replay.around(arrays),
            Watch(arrays["watch"]),
            Explorer(least, most, rate == EXPLORING, np.zeros(len(HABITS))),
            Rng(arrays["rng"]),
            float(self.settings.discount),
            schema.is_multi_step,
            state.review_due,
        )

    def begin(self, state: State) -> None:
        """On single steps, start with rules that always match and cover every action.

        That spares a review of one step, which would take as long as a thousand.
        """
        schema, arrays = state.schema, state.arrays
        if schema.is_multi_step:
            return
        count = min(self.rules_a_leaf, state.limit)
        everywhere = np.full((count, schema.width, 2), (-np.inf, np.inf))
        arrays["genomes"][:count] = self.conditions.enclosing(everywhere, range(count))
        arrays["numerosity"][:count] = arrays["niche_size"][:count] = 1
        Watch(arrays["watch"]).wait(0, 1 + self.fewest)
        arrays["watch"][HAS_OWN_RULES] = True

    def review(self, state: State, agent: ReplayAgent) -> bool:
        """Replace the rules with better ones, and say whether the agent is outdated."""
        if not self._needs_review(agent):
            return False
        trees, replay, watch = forest.trees(state.arrays), agent.replay, agent.watch
        steps = replay.latest(SMOOTH_STEPS if len(trees) > 1 else replay.kept())
        if (steps.actions == NOBODY).all():
            return False
        schema, given, old_error = state.schema, self.settings, watch.mean_square()
        if self.chooses_memory:
            steps = past.with_windows(steps, schema := past.deeper(schema))
        most_leaves = max(1, state.limit // self.rules_a_leaf)
        review = Review(steps, schema, most_leaves, agent.rng)
        if review.is_smooth(trees):
            verdict = review.renew(trees, given.discount, given.trace_decay)
        else:
            verdict = review.refine(trees[-1], given.discount)

        count, is_alone = len(steps.actions), len(verdict.trees) == 1
        variance = variance_of(verdict.payoffs)
        # Payoffs that look ahead move as learning goes on, until the rules are exact.
        is_steady = not steps.leads_on.any() or (
            is_alone and old_error < EXACT * variance
        )
        watch.expect(variance, verdict.errors)
        may_hurry = is_alone and state.schema.memory > 0
        watch.wait(count, self.fewest, is_steady and count > 3 * FEWEST, may_hurry)
        is_as_large = len(verdict.trees[-1].children) == len(trees[-1].children)
        watch.figures[IS_SETTLED] = is_as_large

        if not watch.figures[HAS_OWN_RULES] and (held := len(state.slots)):
            is_better = np.mean(verdict.errors**2) + CLOSE * variance < old_error
            if not (is_better and count >= SUPPORT * held):
                return False
        if self.chooses_memory:
            schema = past.fitting(schema, verdict.trees)
        columns = self._rules(verdict, steps, schema, state.limit)
        forest.keep(verdict.trees, state.arrays)
        return _install(columns, schema, state, agent)

    def _needs_review(self, agent: ReplayAgent) -> bool:
        """If it does not, set the time of the next."""
        watch, replay = agent.watch, agent.replay
        if watch.sees_change():  # The kept steps are of a task that is no more.
            replay.latest(0)
            watch.wait(0, self.fewest)
            return False
        may_rest = self.settings.rests and watch.figures[HAS_OWN_RULES]
        if watch.is_exact() or (may_rest and watch.is_unbeatable()):
            watch.wait(min(replay.kept(), SMOOTH_STEPS), self.fewest, watch.is_exact())
            return False
        return True

    def warm_up(self) -> None:
        """Review some made-up steps, in which the first input decides the reward."""
        schema = self.conditions.schema
        arrays = {n: kind.blank(0) for n, kind in Replay.saved(schema, FEWEST).items()}
        steps = Replay.around(arrays).steps
        for array in steps:
            array[:] = 0
        steps.inputs[::2] = steps.rewards[::2] = 1
        steps.leads_on[:-1] = schema.is_multi_step
        if self.chooses_memory:
            past.with_windows(steps, past.deeper(schema))
        review = Review(steps, schema, 2, Rng(np.ones(4, np.uint64)))
        tree = review.refine(ROOT, 0.5).trees[0]
        self._rules(review.refine(tree, 0.5), steps, schema, 2)

    def _rules(
        self, verdict: Verdict, steps: Steps, schema: Schema, limit: int
    ) -> dict[str, Any]:
        """Give the population's new arrays, by name."""
        pairs = zip(verdict.trees, verdict.estimates, strict=True)
        if steps.leads_on.any():  # Later payoffs may yet set apart what now agrees.
            parts = [boxes_of(*pair, schema.width) for pair in pairs]
        else:
            parts = [widened_boxes_of(*pair, schema.width, steps) for pair in pairs]
        bounds, *estimates, fitness = map(np.concatenate, zip(*parts, strict=True))
        each = self.rules_a_leaf
        count = min(each * len(bounds), limit)
        leaves, actions = np.divmod(np.arange(count), each)
        estimates = [e.reshape(each * len(bounds), -1)[:count] for e in estimates]
        predictions, experience, errors = estimates
        columns = dict(zip(self.per_action, estimates, strict=False))
        conditions = replace(self.conditions, schema=schema)  # type: ignore[type-var]
        return columns | {
            "genomes": conditions.enclosing(bounds[leaves], actions),
            "prediction": predictions.max(axis=1),
            "experience": experience.sum(axis=1),
            "error": errors.sum(axis=1) / errors.shape[1],
            "fitness": fitness[leaves],
            "niche_size": len(parts),
            "numerosity": 1,
        }


def _install(
    columns: dict[str, Any], schema: Schema, state: State, agent: ReplayAgent
) -> bool:
    """Make these rules the population, and say whether their inputs are others."""
    arrays, (count, words) = state.arrays, columns["genomes"].shape
    if is_reshaped := schema.memory != state.schema.memory:
        genomes = np.zeros((len(arrays["genomes"]), words), np.int64)
        examples = np.empty((0, schema.width), schema.dtype)
        arrays["genomes"], state.schema, state.examples = genomes, schema, examples
    agent.watch.figures[HAS_OWN_RULES] = True
    agent.population.clear()
    for name, values in columns.items():
        arrays[name][:count] = values
    if not is_reshaped:  # That is quicker than making a new agent.
        loop.start(agent, False)
    return is_reshaped
