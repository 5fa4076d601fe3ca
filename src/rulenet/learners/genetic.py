"""The genetic algorithm's steps that all learners share."""

from rulenet.compiled.jit import inlined
from rulenet.compiled.rng import Rng
from rulenet.learners.population import NURSERY, Population
from rulenet.tasks.base import Indices
from rulenet.tasks.features import Bits


@inlined
def is_due(population: Population, niche: Indices, time: int, threshold: float) -> bool:
    """Say whether a niche's mean wait is over `threshold`, and if so restamp it."""
    waited, copies = 0.0, 0
    for rule in niche:
        waited += (time - population.timestamp[rule]) * population.numerosity[rule]
        copies += population.numerosity[rule]
    if waited <= threshold * copies:
        return False
    for rule in niche:
        population.timestamp[rule] = time
    return True


@inlined
def breed(
    population: Population,
    parents: tuple[int, int],
    observation: Bits,
    crossover_rate: float,
    mutation_rate: float,
    rng: Rng,
) -> bool:
    """Put two offspring in the nursery, and say whether they were crossed."""
    rules, width = population.rules, len(observation)
    for child in range(NURSERY):
        population.copy(parents[child], population.nursery(child))
    crossed = rng.uniform() < crossover_rate
    if crossed:
        for position in range(1 + rng.below(width - 1), width):  # At a single point.
            rules.exchange(population.nursery(0), population.nursery(1), position)
    for child in range(NURSERY):
        rules.mutate(population.nursery(child), observation, mutation_rate, rng)
    return crossed
