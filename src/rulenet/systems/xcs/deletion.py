"""XCS's deletion: a roulette on niche size, with a penalty for unfit rules.

The penalty depends on the mean fitness, which moves at every step. So the wheel holds
the votes for a `ceiling` above the mean, and a draw is kept with the chance that makes
up the difference. That is the exact roulette, with no walk over the population.
"""

from typing import NamedTuple

from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.rng import Rng
from rulenet.core.loop import Floats
from rulenet.core.population import COPIES, Population
from rulenet.core.prediction_array import TINY
from rulenet.core.roulette import MAX_VOTE
from rulenet.systems.xcs.estimates import XCSEstimates
from rulenet.tasks.base import Indices

MAX_MISSES = 32
UNIT = 2.0**28  # The total is in fixed point, so that it never drifts.


@inlined
def _units(fitness: float) -> int:
    return int(min(fitness, 1000.0) * UNIT)


@compiled
class RouletteDeletion(NamedTuple):
    threshold: float  # θ_del
    weak_share: float  # δ
    ceiling: Floats  # One number, at or above the mean fitness. It is saved.
    total_fitness: Indices  # One number.

    def recount(self, old_fitness: float, new_fitness: float) -> None:
        self.total_fitness[0] += _units(new_fitness) - _units(old_fitness)

    def vote(
        self, estimates: XCSEstimates, rule: int, copies: int, mean: float
    ) -> float:
        vote = estimates.niche_size[rule] * copies
        fitness = estimates.fitness[rule] / copies + TINY
        if (
            estimates.experience[rule] > self.threshold
            and fitness < self.weak_share * mean
        ):
            vote *= min(mean / fitness, MAX_VOTE)
        return min(vote, MAX_VOTE)

    def post(self, population: Population, estimates: XCSEstimates, rule: int) -> None:
        """Bring a rule's vote on the wheel up to date."""
        copies = population.numerosity[rule]
        if copies:
            vote = self.vote(estimates, rule, copies, self.ceiling[0])
            population.deletion.set_vote(rule, vote)

    def draw(self, population: Population, estimates: XCSEstimates, rng: Rng) -> int:
        mean = (self.total_fitness[0] + 1) / UNIT / population.counts[COPIES]
        misses = 0
        while True:
            # With the ceiling at the mean itself, no draw can miss.
            if misses == MAX_MISSES or not mean <= self.ceiling[0] <= 2 * mean:
                self.ceiling[0] = mean if misses else 1.25 * mean
                for slot in range(population.extent()):
                    self.post(population, estimates, slot)
            rule = population.deletion.spin(rng)
            copies = population.numerosity[rule]
            posted = self.vote(estimates, rule, copies, self.ceiling[0])
            if rng.uniform() * posted <= self.vote(estimates, rule, copies, mean):
                return rule
            misses += 1
