"""Stolzmann's ACS (2000), in which one rule acts and learns on each step."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from rulenet.checks import Rate
from rulenet.compiled.jit import compiled
from rulenet.conditions.base import NOBODY
from rulenet.core.loop import Floats, Step
from rulenet.core.population import MATCHED, Population
from rulenet.core.prediction_array import PredictionArray
from rulenet.core.roulette import spin
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.state import State
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.systems.anticipatory.family import (
    ACSFamily,
    anticipatory_recipe,
    usual_size,
    world_model,
)
from rulenet.systems.anticipatory.model import FIRST_QUALITY, WorldModel
from rulenet.systems.presets import ACS_PRESETS
from rulenet.tasks.base import Indices

ACTING, WAITING = range(2)


class ACSSettings(NamedTuple):
    reward_rate: float
    passes_buckets: bool
    spins_roulette: bool


@compiled
class ACSAgent(NamedTuple):
    population: Population
    prediction_array: PredictionArray
    model: WorldModel
    settings: ACSSettings
    chain: Indices  # The rule that is acting, and the last one if it awaits its pay.
    bid_sums: Floats

    def enlist(self, slot: int) -> None:
        self.model.enlist(slot)

    def populate(self) -> None:
        """Give each action a root: a rule that tests nothing and expects no change."""
        for action in range(len(self.prediction_array.weights)):
            self.admit(self.model.newcomer(action))

    def admit(self, child: int) -> None:
        if self.population.twin(child) == NOBODY:
            self.model.quality[child] = FIRST_QUALITY
            self.model.insert(child)

    def consult(self, inputs: Bits, row: int) -> None:
        self.model.consult(inputs, row)

    def choose(self, inputs: Bits, row: int, explores: bool) -> int:
        model, population = self.model, self.population
        population.match(inputs, row)
        if not self.has_candidates():
            self.populate()
        model.consult(inputs, row)
        member = NOBODY
        if not explores or model.rng.uniform() >= model.settings.explore_rate:
            spins = explores and self.settings.spins_roulette
            member = self.draw_by_bid() if spins else self.highest_bidder()
        while member == NOBODY or (
            not self.is_allowed(member) and self.has_candidates()
        ):
            member = model.rng.below(population.counts[MATCHED])
        self.chain[ACTING] = population.match_set[member]
        return int(population.advocated[member])

    def is_allowed(self, member: int) -> bool:
        return bool(self.prediction_array.allowed[self.population.advocated[member]])

    def has_candidates(self) -> bool:
        member, size = 0, self.population.counts[MATCHED]
        while member < size and not self.is_allowed(member):
            member += 1
        return member < size

    def can_bid(self, member: int) -> bool:
        rule = self.population.match_set[member]
        return self.is_allowed(member) and self.model.can_bid(rule)

    def highest_bidder(self) -> int:
        best, highest = NOBODY, -np.inf
        for member in range(self.population.counts[MATCHED]):
            rule = self.population.match_set[member]
            if self.can_bid(member) and self.model.bid(rule) > highest:
                best, highest = member, self.model.bid(rule)
        return best

    def draw_by_bid(self) -> int:
        sums, total = self.bid_sums[: self.population.counts[MATCHED]], 0.0
        for member in range(len(sums)):
            rule = self.population.match_set[member]
            total += max(self.model.bid(rule), 0.0) * self.can_bid(member)
            sums[member] = total
        return spin(sums, self.model.rng)

    def reinforce(self, inputs: Bits, step: Step) -> float:
        rule, payoff = self.chain[ACTING], self.model.payoff(inputs, step)
        if self.settings.passes_buckets:
            self.pass_bucket(rule, step)
        else:
            self.pay(rule, payoff)
        if step.explores:
            self.anticipate(rule, inputs, step)
        if step.is_last:
            self.chain[WAITING] = NOBODY
            self.populate()  # Rules that a user has set may lack some roots.
        return payoff

    def pay(self, rule: int, amount: float) -> None:
        self.model.pay(rule, amount, self.settings.reward_rate)

    def pass_bucket(self, rule: int, step: Step) -> None:
        """Pay a rule its reward or, if it has none, the next rule's prediction."""
        # If the waiting rule was deleted, whichever has its slot now is paid instead.
        if self.chain[WAITING] != NOBODY:
            self.pay(self.chain[WAITING], self.model.prediction[rule])
        self.chain[WAITING] = rule
        if step.reward or step.is_over:
            self.pay(rule, step.reward)
            self.chain[WAITING] = NOBODY

    def anticipate(self, rule: int, inputs: Bits, step: Step) -> None:
        """The anticipatory learning process."""
        model, rules, marks = self.model, self.model.rules, self.model.marks
        has_changed, child = model.observe(inputs, step), NOBODY
        if has_changed and rules.is_expected(rule):
            model.raise_quality(rule)
            attribute = marks.draw_novelty(rule, model.rng)
            if attribute != NOBODY:  # Specify an unchanging component.
                child = model.offspring(rule)
                rules.specify(child, attribute, inputs[step.row])
        elif has_changed and self.is_correctable(rule):
            child = model.offspring(rule)
            rules.correct(child)  # Specify the changing components.
        else:  # The action was useless, or the rule is past correcting.
            marks.clear(rule)
            model.blame(rule)
            model.delete_if_inadequate(rule)
        if child != NOBODY:
            self.admit(child)

    def is_correctable(self, rule: int) -> bool:
        rules = self.model.rules
        return rules.is_correctable(rule) and not rules.tests_missed_change(rule)

    def census(self, figures: Floats) -> None:
        self.model.census(figures)


class ACS(ACSFamily):
    """Stolzmann's ACS. It takes the parameters of `ACSFamily`, and these.

    Attributes:
        reward_rate: b_r, the rate at which predictions learn, if it is to differ from
            that of qualities, b_q, which is `learning_rate`.
        reward_rule: Whether a prediction moves toward ACS2's "discounted" payoff or,
            by Stolzmann's "bucket_brigade", toward the next rule's prediction.
        selection: Whether a rule that is not picked at random on an explore trial is
            the "greedy" choice, or is drawn by "roulette" on the bids.
    """

    reward_rate: Rate | None = None
    reward_rule: Literal["discounted", "bucket_brigade"] = "discounted"
    selection: Literal["greedy", "roulette"] = "greedy"

    presets = ACS_PRESETS

    def make_recipe(self, schema: Schema) -> Recipe:
        settings = self.resolve(
            population_size=usual_size(schema), reward_rate=self.learning_rate
        )
        if settings.population_size <= len(schema.actions):
            raise ValueError(
                f"ACS keeps a rule for each of the {len(schema.actions):,} actions, so "
                f"population_size must be above that, not {settings.population_size:,}"
            )
        return replace(
            anticipatory_recipe(settings, schema, _agent), hand_over=_hand_over
        )


def _agent(given: Settings, population: Population, state: State) -> ACSAgent:
    model = world_model(given, population, state, keeps_roots=True)
    settings = ACSSettings(
        given.reward_rate,
        given.reward_rule == "bucket_brigade",
        given.selection == "roulette",
    )
    chain, sums = np.full(2, NOBODY), np.zeros(len(population.numerosity))
    return ACSAgent(population, model.prediction_array, model, settings, chain, sums)


def _hand_over(old: ACSAgent, new: ACSAgent) -> None:
    new.chain[:] = old.chain
