"""Tests and intervals that hold for a few seeds, tied scores and many comparisons."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

LEVEL = 0.05
EXACT = 100  # The most scores, of both sides together, for which p is exact.
Floats = NDArray[np.float64]


class Contest(NamedTuple):
    wins: float  # The share of all pairs in which the first is higher; a tie is half.
    p: float


def rank_test(first: Floats, second: Floats) -> Contest:
    """Make the two-sided Mann-Whitney test, whose null distribution allows for ties."""
    m, n = len(first), len(second)
    # In single precision, so that rounding errors do not break ties.
    scores = np.concatenate([first, second]).astype(np.float32)
    _, groups, ties = np.unique(scores, return_inverse=True, return_counts=True)
    total = int(_doubled_ranks(ties)[groups[:m]].sum())
    wins = (total - m * (m + 1)) / (2 * m * n)
    if len(ties) == 1:
        return Contest(wins, 1.0)
    if m + n <= EXACT:
        chances = _null(tuple(ties), m)
        tail = min(chances[: total + 1].sum(), chances[total:].sum())
        return Contest(wins, min(1.0, 2 * float(tail)))
    untied = m + n + 1 - (ties**3 - ties).sum() / ((m + n) * (m + n - 1))
    z = (abs(wins - 0.5) * m * n - 0.5) / math.sqrt(m * n * untied / 12)
    return Contest(wins, min(1.0, math.erfc(z / math.sqrt(2))))


def _doubled_ranks(ties: NDArray[np.intp]) -> NDArray[np.intp]:
    """Give each group of equal scores twice its mean rank, which is a whole number."""
    return 2 * ties.cumsum() - ties + 1


@lru_cache(maxsize=1024)
def _null(ties: tuple[int, ...], m: int) -> Floats:
    """Give the chance of each total of `m` doubled ranks that are drawn at random."""
    ranks = _doubled_ranks(np.array(ties)).repeat(ties)
    ways = np.zeros((m + 1, ranks[-m:].sum() + 1))  # [ranks drawn, their total]
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank]
    return ways[m] / ways[m].sum()


def holm(p: Floats) -> Floats:
    """Adjust p-values, so that `LEVEL` bounds the chance of even one false finding."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def seeds_needed(tests: int) -> int:
    """Give the fewest seeds at which the clearest of so many tests is significant."""
    return next(n for n in range(1, 99) if 2 * tests / math.comb(2 * n, n) <= LEVEL)


def margin(deviation: Any, count: Any) -> Any:
    """Give half the width of a mean's confidence interval, by Student's t."""
    return stdtrit(count - 1, 1 - LEVEL / 2) * deviation / np.sqrt(count)
