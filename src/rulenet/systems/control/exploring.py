"""How to explore an environment, and when to leave a good policy alone."""

from typing import NamedTuple

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.core.loop import Floats, Step
from rulenet.core.prediction_array import PredictionArray

EXPLORING = 0.02, 0.4  # The least and the most chance of a random action.
SPELL = 256  # The most steps that share a way of exploring, or wait to be learned from.
HOLDING_TAIL = 0.8  # An action is held for n steps or more with chance n^(-1 / this).
HELD_SHARE = 0.1  # Of the steps that repeat an action, those that rules learn from.
TELLING = 50  # An episode with fewer steps says too little about a policy.
CHANCE, TAIL, HELD, LEFT, STEPS, SHARE = HABITS = range(6)
LEAST, MOST, WORST, BEST, HAS_PLAYED, RESTS = RECORDS = range(6)


@compiled
class Explorer(NamedTuple):
    """Each spell of steps has its own chance of a random action. Half of the spells
    hold such an action for a while, which reaches states that dithering does not."""

    least_chance: float
    most_chance: float
    holds: bool
    habit: Floats

    def end_spell(self) -> None:
        self.habit[STEPS] = 0

    def pick(
        self, prediction_array: PredictionArray, rng: Rng, is_lost: bool, slack: float
    ) -> int:
        """Choose an action, and note the `SHARE` of such steps that is worth learning.

        Rules that learn from all steps would see each action mostly where it is greedy,
        and so mistake a difference of states for a difference of actions. So
        the greedy action counts only as often as chance takes each other one.
        An agent that `is_lost` always acts at random. Values within `slack` are tied.
        """
        habit, best = self.habit, prediction_array.best()
        if habit[STEPS] % SPELL == 0:
            spread = self.most_chance - self.least_chance
            habit[CHANCE] = self.least_chance + spread * rng.uniform()
            habit[TAIL], habit[LEFT] = HOLDING_TAIL * self.holds * rng.below(2), 0
        habit[STEPS] += 1
        habit[LEFT] -= 1
        if habit[LEFT] >= 1 and prediction_array.allowed[int(habit[HELD])]:
            habit[SHARE] = HELD_SHARE
            return int(habit[HELD])
        action = prediction_array.draw_allowed(rng)
        chance = 1.0 if is_lost else habit[CHANCE]
        # Chance breaks a tie.
        if prediction_array.value(action) >= prediction_array.value(best) - slack:
            best = action
        if rng.uniform() >= chance:
            action = best
        else:
            habit[HELD], habit[LEFT] = action, (1 - rng.uniform()) ** -habit[TAIL]
        each = chance / len(prediction_array.weights)
        is_greedy = action == best and chance > 0
        habit[SHARE] = each / (each + 1 - chance) if is_greedy else 1.0
        return action


@compiled
class Extremes(NamedTuple):
    """The least and most reward so far, and the worst and best return."""

    figures: Floats  # They are saved.
    total: Floats  # One number: this episode's return.
    may_rest: bool

    def note(self, step: Step) -> None:
        """After greedy play as good as any so far, rules rest for an episode.

        Where many actions are nearly equal, more learning would only blur them.
        """
        figures = self.figures
        figures[LEAST] = min(figures[LEAST], step.reward)
        figures[MOST] = max(figures[MOST], step.reward)
        total = self.total[0] = self.total[0] * (step.number > 0) + step.reward
        if step.is_last:
            if not figures[HAS_PLAYED] or total < figures[WORST]:
                figures[WORST] = total
            if not figures[HAS_PLAYED] or total > figures[BEST]:
                figures[BEST] = total
            is_test = not step.explores and step.number + 1 >= TELLING
            figures[RESTS] = is_test and total >= figures[BEST] > figures[WORST]
            figures[HAS_PLAYED] = True

    def rests(self) -> bool:
        return self.may_rest and self.figures[RESTS] > 0

    def plausible(self, payoff: float, horizon: float, hope: float) -> float:
        """Keep a payoff within what rewards can add up to, so that none runs away.

        A new rule's `hope` is allowed too: it draws play to what is untried.
        """
        least, most = self.figures[LEAST], self.figures[MOST]
        return min(max(payoff, least * horizon), max(most * horizon, hope))
