"""How payoffs vary among a node's steps, and how far a test explains that."""

import math
from typing import NamedTuple

from rulenet.compiled.jit import compiled, inlined
from rulenet.core.loop import Floats
from rulenet.systems.discovery.replay import Steps
from rulenet.tasks.base import Indices

# Payoffs are alike if they differ by this share of their size, or of the range of all
# payoffs if that is less. The second share of that range is for rounding.
TOLERANCE, RESOLUTION = 0.002, 1e-8
START, END, MEAN, VARIANCE, LOWEST, RANGE = FIGURES = range(6)


def range_of(payoffs: Floats) -> float:
    """It takes half the time of NumPy's `ptp`, for a few values."""
    return float(payoffs.max() - payoffs.min())


@compiled
class NodeSteps(NamedTuple):
    """Steps with their payoffs. Each node has a stretch of `rows`, sorted by action."""

    steps: Steps
    payoffs: Floats
    rows: Indices
    spread: Floats  # One number: the range of all payoffs.
    groups: Floats  # `FIGURES` of each action whose payoffs vary in the node in hand.

    def survey(self, start: int, end: int) -> tuple[int, float]:
        """Fill in a node's `groups`. Give their count, and its squared errors."""
        rows, actions, count, squares = self.rows, self.steps.actions, 0, 0.0
        spread = self.spread[0]
        while start < end:
            action, first = actions[rows[start]], self.payoffs[rows[start]]
            stop, total, square, low, high = start, 0.0, 0.0, 0.0, 0.0
            while stop < end and actions[rows[stop]] == action:
                offset = self.payoffs[rows[stop]] - first
                total, square = total + offset, square + offset * offset
                low, high, stop = min(low, offset), max(high, offset), stop + 1
            shift = total / (stop - start)
            square -= total * shift
            squares += square
            size = min(abs(first + shift), spread)
            if high - low > TOLERANCE * size + RESOLUTION * spread:
                group = self.groups[count]
                group[START], group[END], group[MEAN] = start, stop, first + shift
                group[VARIANCE] = square / (stop - start)
                group[LOWEST], group[RANGE] = first + low, high - low
                count += 1
            start = stop
        return count, squares

    def furthest_off(self, groups: int) -> int:
        """Give the row whose payoff is most deviations from its action's mean."""
        furthest, most = 0, -1.0
        for index in range(groups):
            group = self.groups[index]
            for position in range(int(group[START]), int(group[END])):
                row = self.rows[position]
                distance = (self.payoffs[row] - group[MEAN]) ** 2 / group[VARIANCE]
                if distance > most:
                    furthest, most = row, distance
        return furthest

    def evidence(self, groups: int, column: int, threshold: float) -> float:
        """Give G, which is about χ² with a degree for each group if a test is idle.

        A z-test would take one rare payoff for strong evidence. So payoffs are scaled
        to lie from 0 to 1, and judged as proportions, allowing for their dispersion.
        """
        total = 0.0
        for index in range(groups):
            group, count, above = self.groups[index], 0.0, 0.0
            start, end = int(group[START]), int(group[END])
            for position in range(start, end):
                row = self.rows[position]
                # As a float alone, it needs no branch that the CPU would mispredict.
                passes = 1.0 if self.steps.inputs[row, column] > threshold else 0.0
                count += passes
                above += passes * (self.payoffs[row] - group[LOWEST])
            size, above = end - start, above / group[RANGE]
            share = (group[MEAN] - group[LOWEST]) / group[RANGE]
            deviance = _deviance(above, count, share)
            deviance += _deviance(share * size - above, size - count, share)
            dispersion = group[VARIANCE] / group[RANGE] ** 2 / (share * (1 - share))
            total += deviance / dispersion
        return total


@inlined
def _deviance(successes: float, trials: float, share: float) -> float:
    total, failures = 0.0, trials - successes
    if trials and successes > 1e-9:
        total += successes * math.log(successes / (trials * share))
    if trials and failures > 1e-9:
        total += failures * math.log(failures / (trials * (1 - share)))
    return 2 * total
