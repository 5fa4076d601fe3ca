"""Arithmetic that the learners share."""

from rulenet.compiled.jit import inlined
from rulenet.core.loop import Floats
from rulenet.core.population import COPIES, Population


@inlined
def approach(value: float, target: float, rate: float) -> float:
    """Widrow-Hoff, arriving at last rather than fading into slow subnormal floats."""
    return value + rate * (target - value) if abs(target - value) > 1e-12 else target


@inlined
def power(base: float, exponent: float) -> float:
    whole = int(exponent)
    return base**whole if whole == exponent else base**exponent  # The first is faster.


@inlined
def mean_over(population: Population, values: Floats) -> float:
    """Average a statistic over all copies of all rules."""
    total = 0.0
    for slot in range(population.extent()):
        total += values[slot] * population.numerosity[slot]
    return total / max(1, population.counts[COPIES])
