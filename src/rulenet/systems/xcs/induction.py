"""Rules induced from replay: the project's own addition to XCS, for single steps.

When a reward surprises the system, a new rule borrows the positions that a proven rule
tests, and is specialised and generalised until it fits the replay. XCS then judges it
like any other. Replay also turns away offspring that the GA has made too general.
"""

from typing import TYPE_CHECKING, NamedTuple, Protocol

from rulenet.compiled.jit import compiled
from rulenet.conditions.base import NOBODY
from rulenet.conditions.ternary import TernaryRules
from rulenet.core.loop import Step
from rulenet.core.population import DISTINCT
from rulenet.schema.features import Bits
from rulenet.schema.schema import PAYOFF
from rulenet.systems.xcs.replay import Replay

if TYPE_CHECKING:
    from rulenet.systems.xcs.agent import XCSAgent

SURPRISE = 0.4 * PAYOFF
BUDGET = 500_000  # Bits of replay that a step may search, on average.
BORROW_RATE = 0.95  # The other rules start with no test, and so find new positions.
DONOR_DRAWS = 32
MIN_SUPPORT = 8  # Fewer trials would too often agree by chance.
FITNESS = 0.2


class Reviewer(Protocol):
    def review(self, agent: "XCSAgent", observation: Bits, step: Step) -> None:
        """Look back on an explore step."""

    def admits(self, child: int, parent: int, observation: Bits) -> bool:
        """Say whether an offspring may join the population."""


@compiled
class NoReview(NamedTuple):
    """XCS as Butz and Wilson describe it."""

    unused: int = 0  # Numba cannot pass an empty tuple as an argument.

    def review(self, agent: "XCSAgent", observation: Bits, step: Step) -> None:
        pass

    def admits(self, child: int, parent: int, observation: Bits) -> bool:
        return True


@compiled
class Induction(NamedTuple):
    replay: Replay
    conditions: TernaryRules

    def review(self, agent: "XCSAgent", observation: Bits, step: Step) -> None:
        replay, action = self.replay, step.action
        replay.record(observation, action, step.reward > PAYOFF / 2)
        if abs(step.reward - agent.prediction_array.value(action)) > SURPRISE:
            cost = replay.trials(action) * len(observation)
            if agent.rng.uniform() * cost < BUDGET:
                self.induce(agent, observation, action, step.reward)

    def induce(
        self, agent: "XCSAgent", observation: Bits, action: int, reward: float
    ) -> None:
        replay, conditions = self.replay, self.conditions
        donor = self.donor(agent) if agent.rng.uniform() < BORROW_RATE else NOBODY
        count = 0 if donor == NOBODY else conditions.tested(donor, replay.tests)
        replay.aim(action, reward > PAYOFF / 2)
        count = replay.specialize(observation, action, count, agent.rng)
        if count == NOBODY:
            return
        count, support = replay.generalize(observation, action, count)
        if support >= MIN_SUPPORT:
            child = agent.newcomer(reward, FITNESS, support)
            conditions.genomes[child, 0] = action
            for position in replay.tests[:count]:
                conditions.set_symbol(child, position, int(observation[position]))
            agent.insert(child, NOBODY)

    def donor(self, agent: "XCSAgent") -> int:
        """Give the most experienced accurate rule among a few, or NOBODY."""
        donor, most = NOBODY, 0.0
        for _ in range(DONOR_DRAWS):
            rule = agent.rng.below(agent.population.counts[DISTINCT])
            experience = agent.estimates.experience[rule]
            if experience > most and agent.is_accurate(rule):
                donor, most = rule, experience
        return donor

    def admits(self, child: int, parent: int, observation: Bits) -> bool:
        """Under noise, replay refutes parents too, and so leaves the GA alone."""
        is_sound = not self.is_refuted(child, observation)
        return is_sound or self.is_refuted(parent, observation)

    def is_refuted(self, rule: int, observation: Bits) -> bool:
        """Say whether a rule of this niche matches both successes and failures."""
        replay, action = self.replay, self.conditions.genomes[rule, 0]
        replay.aim(action, True)
        count = self.conditions.tested(rule, replay.tests)
        support, failures = replay.sift(observation, action, count)
        return 0 < failures < support
