"""The rules as a model of the world: the compiled steps that ACS and ACS2 share."""

from typing import NamedTuple

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.conditions.anticipations import AnticipationRules
from rulenet.conditions.base import NOBODY
from rulenet.core.estimating import approach, mean_over
from rulenet.core.loop import Floats, Step
from rulenet.core.population import Population
from rulenet.core.prediction_array import PredictionArray
from rulenet.schema.features import Bits
from rulenet.systems.anticipatory.marks import Marks
from rulenet.tasks.base import Indices

FIRST_QUALITY = FIRST_PREDICTION = 0.5
FADE = 0.4  # A shortfall is forgotten at this share of the learning rate.
TOURNAMENT = 8  # Rules drawn when a full population must lose one.
USUAL_VOTE = 2.0**30


class ModelSettings(NamedTuple):
    learning_rate: float
    discount: float
    explore_rate: float
    inadequacy_threshold: float
    reliability_threshold: float
    requires_change: bool
    caution: float
    keeps_roots: bool  # Whether rules that test nothing are safe from deletion.


@compiled
class WorldModel(NamedTuple):
    population: Population
    rules: AnticipationRules
    marks: Marks
    quality: Floats
    prediction: Floats
    error: Floats
    estimates: tuple[Floats, ...]  # Those three, and any that the learner adds.
    settings: ModelSettings
    prediction_array: PredictionArray
    rng: Rng
    clock: Indices  # One number: explore steps so far.

    def is_reliable(self, rule: int) -> bool:
        return bool(self.quality[rule] > self.settings.reliability_threshold)

    def is_root(self, rule: int) -> bool:
        return self.settings.keeps_roots and not self.rules.size(rule)

    def can_bid(self, rule: int) -> bool:
        return not self.settings.requires_change or self.rules.expects_change(rule)

    def bid(self, rule: int) -> float:
        """A rule that matches both near and far from food has an unsteady payoff."""
        prediction = self.prediction[rule]
        doubt = min(self.settings.caution * self.error[rule], 0.99 * abs(prediction))
        return float(self.quality[rule] * (prediction - doubt))

    def pay(self, rule: int, payoff: float, rate: float) -> None:
        """Move a rule's prediction toward a payoff, and its error toward the gap.

        A rule whose effect has always come true is not let down by chance, but by a
        cell that is further from food. So with `caution` its error is the largest
        recent shortfall, and its bid holds at that cell too.
        """
        shortfall, error = self.prediction[rule] - payoff, self.error[rule]
        if self.marks.is_marked(rule) or not self.settings.caution:
            self.error[rule] = approach(error, abs(shortfall), rate)
        else:
            self.error[rule] = max(shortfall, approach(error, 0.0, FADE * rate))
        self.prediction[rule] = approach(self.prediction[rule], payoff, rate)

    def offer(self, action: int, value: float) -> None:
        """Keep the highest value of each action in the prediction array."""
        prediction_array = self.prediction_array
        if (
            not prediction_array.weights[action]
            or value > prediction_array.totals[action]
        ):
            prediction_array.totals[action], prediction_array.weights[action] = (
                value,
                1.0,
            )

    def consult(self, inputs: Bits, row: int) -> None:
        population = self.population
        self.prediction_array.clear()
        for member in range(population.match(inputs, row)):
            rule = population.match_set[member]
            if self.can_bid(rule):
                self.offer(population.advocated[member], self.bid(rule))

    def payoff(self, inputs: Bits, step: Step) -> float:
        """Give the reward, plus the best bid that follows it, discounted."""
        if step.is_over:
            return step.reward
        self.consult(inputs, step.after)
        best = self.prediction_array.highest()
        return step.reward + self.settings.discount * best

    def observe(self, inputs: Bits, step: Step) -> bool:
        """Take in an explore step, and say whether it changed the perception."""
        self.clock[0] += 1
        self.marks.perceive(inputs[step.row], self.rules.bounds)
        return self.rules.observe(inputs[step.row], inputs[step.after])

    def raise_quality(self, rule: int) -> None:
        rate = self.settings.learning_rate
        self.quality[rule] = approach(self.quality[rule], 1.0, rate)

    def blame(self, rule: int) -> None:
        """Lower a rule's quality, and mark it with the perception."""
        rate = self.settings.learning_rate
        self.quality[rule] = approach(self.quality[rule], 0.0, rate)
        self.marks.add(rule)

    def delete_if_inadequate(self, rule: int) -> None:
        copies = self.population.numerosity[rule]
        is_poor = self.quality[rule] < self.settings.inadequacy_threshold
        if copies and is_poor and not self.is_root(rule):
            self.population.remove(rule, copies)

    def newcomer(self, action: int) -> int:
        """Put in the nursery a rule that tests nothing and expects no change."""
        child = self.population.nursery(0)
        self.population.blank(child)
        self.rules.advocate(child, action)
        for values in self.estimates:
            values[child] = 0.0
        self.quality[child], self.prediction[child] = FIRST_QUALITY, FIRST_PREDICTION
        return child

    def offspring(self, parent: int) -> int:
        """Put a copy of a rule in the nursery."""
        child = self.population.nursery(0)
        self.population.copy(parent, child)
        self.inherit(child, parent)
        return child

    def inherit(self, rule: int, parent: int) -> None:
        for values in self.estimates:
            values[rule] = values[parent]

    def enlist(self, slot: int) -> None:
        self.population.enlist(slot)
        self.expose(slot)

    def expose(self, slot: int) -> None:
        """Enter a rule in the draw for deletion, where a root all but never comes."""
        vote = 0.0 if self.is_root(slot) else USUAL_VOTE
        self.population.deletion.set_vote(slot, vote)

    def insert(self, child: int) -> None:
        population = self.population
        if population.is_full():
            population.remove(self.draw_victim(), 1)
        slot = population.add(child, self.clock[0])
        self.inherit(slot, child)
        self.marks.clear(slot)
        self.expose(slot)

    def draw_victim(self) -> int:
        victim = NOBODY
        for _ in range(TOURNAMENT):
            rule = self.population.deletion.spin(self.rng)
            if victim == NOBODY or self.quality[rule] < self.quality[victim]:
                victim = rule
        return victim

    def census(self, figures: Floats) -> None:
        population, reliable = self.population, 0
        for slot in range(population.limit):
            reliable += (population.numerosity[slot] > 0) & self.is_reliable(slot)
        figures[0], figures[1] = reliable, mean_over(population, self.quality)
