"""The genetic algorithm's steps that all learners share."""

from typing import Literal, NamedTuple, Self, get_args

from rulenet.compiled.jit import inlined
from rulenet.compiled.rng import Rng
from rulenet.core.population import NURSERY, Population
from rulenet.schema.features import Bits
from rulenet.tasks.base import Indices

Crossover = Literal["one_point", "two_point", "uniform"]
ONE_POINT, TWO_POINT, UNIFORM = range(3)


class Variation(NamedTuple):
    crossover: int
    crossover_rate: float
    mutation_rate: float

    @classmethod
    def of(
        cls, crossover: Crossover, crossover_rate: float, mutation_rate: float
    ) -> Self:
        return cls(get_args(Crossover).index(crossover), crossover_rate, mutation_rate)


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
    variation: Variation,
    rng: Rng,
) -> bool:
    """Put two offspring in the nursery, and say whether they were crossed."""
    rules, width = population.rules, len(observation)
    for child in range(NURSERY):
        population.copy(parents[child], population.nursery(child))
    crossed = rng.uniform() < variation.crossover_rate
    if crossed:
        start, stop = 0, width
        if variation.crossover == ONE_POINT:
            start = 1 + rng.below(width - 1)
        elif variation.crossover == TWO_POINT:
            start, stop = rng.below(width + 1), rng.below(width + 1)
        for position in range(min(start, stop), max(start, stop)):
            if variation.crossover != UNIFORM or rng.below(2):
                rules.exchange(population.nursery(0), population.nursery(1), position)
    for child in range(NURSERY):
        rules.mutate(
            population.nursery(child), observation, variation.mutation_rate, rng
        )
    return crossed
