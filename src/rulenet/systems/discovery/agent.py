"""Between reviews: the rules act, and their steps are kept."""

from typing import NamedTuple

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.core.estimating import mean_over
from rulenet.core.loop import Floats, Step
from rulenet.core.population import COPIES, MATCHED, Population
from rulenet.core.prediction_array import TINY, PredictionArray
from rulenet.schema.features import Bits
from rulenet.systems.control.exploring import Explorer
from rulenet.systems.discovery.replay import Replay
from rulenet.systems.discovery.watch import HAS_OWN_RULES, Watch
from rulenet.tasks.base import Indices

TRIES = 6  # Of each action, before an explorer trusts the rules of a place.
ALIKE = 1e-5  # An explorer is lost where all values are within this share of the best.
NEAR = 0.02  # A value ties with the best within this share of the gap to the worst.


class Overall(NamedTuple):
    """For each rule, its actions' best prediction, total experience and mean error."""

    prediction: Floats
    experience: Floats
    error: Floats


@compiled
class ReplayAgent(NamedTuple):
    population: Population
    prediction_array: PredictionArray
    # [slot, action] in CXCS. In XCS it has one column, for the rule's own action.
    predictions: Floats
    experience: Floats  # Likewise, as is the next.
    errors: Floats
    overall: Overall
    fitness: Floats
    tries: Floats  # For each action.
    replay: Replay
    watch: Watch
    explorer: Explorer
    rng: Rng
    discount: float
    keeps_exploit_steps: bool
    review_due: Indices

    def enlist(self, slot: int) -> None:
        self.population.enlist(slot)

    def populate(self) -> None:
        """The recipe writes the first rules, if there are any."""

    def consult(self, inputs: Bits, row: int) -> None:
        population, columns = self.population, self.predictions.shape[1]
        self.prediction_array.clear()
        for member in range(population.match(inputs, row)):
            rule = population.match_set[member]
            first = population.advocated[member] if columns == 1 else 0
            for column in range(columns):
                self.prediction_array.vote(
                    first + column,
                    self.predictions[rule, column],
                    self.fitness[rule] + TINY,
                )

    def choose(self, inputs: Bits, row: int, explores: bool) -> int:
        self.consult(inputs, row)
        array = self.prediction_array
        if not explores:
            return array.best()
        highest, span = array.highest(), 0.0
        for action in range(len(array.weights)):
            span = max(span, highest - array.value(action))
        is_lost = span <= ALIKE * (abs(highest) + 1) or self.is_novel()
        return self.explorer.pick(array, self.rng, is_lost, NEAR * span)

    def is_novel(self) -> bool:
        """Say whether the matching rules have hardly tried some action."""
        population, tries = self.population, self.tries
        columns = self.predictions.shape[1]
        tries[:] = 0
        for member in range(population.counts[MATCHED]):
            rule = population.match_set[member]
            first = population.advocated[member] if columns == 1 else 0
            for column in range(columns):
                tries[first + column] += self.experience[rule, column]
        is_novel = False
        for action in range(len(tries)):
            is_novel |= self.prediction_array.allowed[action] and tries[action] < TRIES
        return is_novel

    def reinforce(self, inputs: Bits, step: Step) -> float:
        array, payoff = self.prediction_array, step.reward
        self.consult(inputs, step.row)
        expected = array.value(step.action)
        if not step.is_over:  # A time limit is no ending, so it looks ahead too.
            self.consult(inputs, step.after)
            payoff += self.discount * array.highest()
        if step.explores or self.keeps_exploit_steps:
            self.tally(step)
            self.replay.record(inputs[step.row], step)
            if not step.is_over:
                self.replay.arrive(inputs[step.after], array.highest(), array.allowed)
            self.watch.note(step, payoff - expected)
            self.review_due[0] = self.watch.is_due()
        if step.is_last:
            self.explorer.end_spell()
        return payoff

    def tally(self, step: Step) -> None:
        """A model's first rules have no fitness, and keep running means."""
        predictions, experience, errors = self.predictions, self.experience, self.errors
        columns = predictions.shape[1]
        rule = min(step.action // columns, self.population.limit)
        is_first = self.population.numerosity[rule] and not self.fitness[rule]
        if is_first and self.watch.figures[HAS_OWN_RULES]:
            cell = rule, step.action % columns
            experience[cell] += 1
            rate = 1 / experience[cell]
            predictions[cell] += rate * (step.reward - predictions[cell])
            errors[cell] += rate * (abs(step.reward - predictions[cell]) - errors[cell])
            best, steps, error = predictions[cell], 0.0, 0.0
            for column in range(columns):
                best = max(best, predictions[rule, column])
                steps += experience[rule, column]
                error += errors[rule, column] / columns
            overall = self.overall
            overall.prediction[rule], overall.experience[rule] = best, steps
            overall.error[rule] = error

    def census(self, figures: Floats) -> None:
        figures[0] = mean_over(self.population, self.overall.error)
        figures[1] = self.population.counts[COPIES]
