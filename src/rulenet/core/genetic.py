"""The genetic algorithm's steps that all learners share."""

from typing import Any, Literal, NamedTuple, Protocol, Self, get_args

from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import Rules
from rulenet.core.population import NURSERY, Population
from rulenet.schema.features import Bits
from rulenet.tasks.base import Indices

CrossoverName = Literal["one_point", "two_point", "uniform"]
ONE_POINT, TWO_POINT, UNIFORM = range(3)


class Varier(Protocol):
    """What makes offspring differ from their parents."""

    @property
    def crossover_rate(self) -> float: ...

    @property
    def mutation_rate(self) -> float: ...

    def cross(
        self, rules: Any, first: int, second: int, width: int, rng: Rng
    ) -> None: ...

    def mutate(self, rules: Any, child: int, observation: Bits, rng: Rng) -> None: ...


@compiled
class Variation(NamedTuple):
    crossover: int
    crossover_rate: float  # χ
    mutation_rate: float  # μ

    @classmethod
    def of(
        cls, crossover: CrossoverName, crossover_rate: float, mutation_rate: float
    ) -> Self:
        return cls(
            get_args(CrossoverName).index(crossover), crossover_rate, mutation_rate
        )

    def cross(
        self, rules: Rules, first: int, second: int, width: int, rng: Rng
    ) -> None:
        start, stop = 0, width
        if self.crossover == ONE_POINT:
            start = 1 + rng.below(width - 1)
        elif self.crossover == TWO_POINT:
            start, stop = rng.below(width + 1), rng.below(width + 1)
        for position in range(min(start, stop), max(start, stop)):
            if self.crossover != UNIFORM or rng.below(2):
                rules.exchange(first, second, position)

    def mutate(self, rules: Rules, child: int, observation: Bits, rng: Rng) -> None:
        rules.mutate(child, observation, self.mutation_rate, rng)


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
    variation: Varier,
    rng: Rng,
) -> bool:
    """Put two offspring in the nursery, and say whether they were crossed."""
    rules, width = population.rules, len(observation)
    for child in range(NURSERY):
        population.copy(parents[child], population.nursery(child))
    crossed = rng.uniform() < variation.crossover_rate
    if crossed:
        variation.cross(rules, population.nursery(0), population.nursery(1), width, rng)
    for child in range(NURSERY):
        variation.mutate(rules, population.nursery(child), observation, rng)
    return crossed
