"""Proposing a node that tells a region's targets from its other rows.

A node that tests a range of counts improves a wire at a time, so it is climbed to. One
that tests for an odd count says nothing until all its wires are right, so it is solved
for.
"""

import numpy as np

from rulenet.compiled.jit import kernel
from rulenet.compiled.lanes import Words, count_bits
from rulenet.conditions.network.grown import CountingNode
from rulenet.conditions.network.search.pool import NodePool, Offer
from rulenet.conditions.network.search.sets import (
    N_LOG_N,
    entropy,
    glance,
    overlap,
    packed,
    saving,
    size_of,
    unpacked,
)
from rulenet.ruleset.conditions import Floats
from rulenet.schema.features import Bits
from rulenet.tasks.base import Indices

MAX_FAN_IN = 160
STEP_SHARE = 0.7  # Of a wire's price, that a step of the climb must save.
MAX_WEIGHT = 16
PROMISING = 0.3  # The share of the variance that a vote must explain at once.
NEWTON_STEPS, RIDGE = 10, 0.01
BASES = 3  # The wires themselves, then solutions on random rows.
# Up to so many sources, all their triples, or all their pairs, are tried.
TRIPLES, PAIRS, SOLVED = 64, 400, 1000


def propose_range(
    pool: NodePool, offer: Offer, region: Words, target: Words, price: float
) -> int | None:
    """Give the wire of a node such as "at least 6 of", if one is worth its price."""
    wires, tallies = _climb(offer, glance(region), target, price)
    saved, node = _best_range(wires, tallies, price)
    return pool.add(node) if saved > 0 else None


def propose_vote(
    pool: NodePool, region: Words, target: Words, price: float
) -> int | None:
    """As `propose_range`, for inputs of unequal weight, at which a climb gets stuck.

    The weights come from logistic regression, and are rounded ever more finely.
    """
    if pool.width > MAX_FAN_IN:
        return None
    rows = np.flatnonzero(unpacked(region := glance(region)))
    sets = np.array([*pool.values[: 2 * pool.width : 2], target])[:, : len(region)]
    columns = unpacked(sets)[:, rows]
    bits, hits = columns[:-1], columns[-1]
    weights = _logistic_weights(bits, hits)
    if not weights.any():
        return None
    opposed = weights < 0
    votes, wires = bits ^ opposed[:, None], 2 * np.arange(pool.width) + opposed
    best, most = None, 0.0
    for heaviest in range(2, MAX_WEIGHT + 1):
        times = np.rint(abs(weights) * heaviest / abs(weights).max()).astype(int)
        if times.sum() > MAX_FAN_IN:
            break
        counts, size = times @ votes, times.sum() + 1
        tallies = [np.bincount(c, minlength=size) for c in (counts, counts[hits == 1])]
        saved, node = _best_range(
            wires.repeat(times).tolist(), np.array(tallies), price
        )
        if saved > most:
            best, most = node, saved
    return None if best is None else pool.add(best)


def _logistic_weights(bits: Bits, hits: Bits) -> Floats:
    """Fit by Newton's method. Give zeros if the first step explains little."""
    terms = np.vstack([bits, np.ones_like(hits)]).astype(np.float64)
    weights, ridge = np.zeros(len(terms)), RIDGE * np.eye(len(terms))
    for step in range(NEWTON_STEPS):
        chances = (1 + np.tanh(weights @ terms / 2)) / 2
        if step == 1 and np.var(hits - chances) > (1 - PROMISING) * np.var(hits):
            return np.zeros(len(bits))
        curvature = terms * (chances * (1 - chances)) @ terms.T + ridge
        weights += np.linalg.solve(
            curvature, terms @ (hits - chances) - ridge @ weights
        )
    # Rounded, so that the last digits, which differ between machines, decide nothing.
    return weights[:-1].round(4)


def _best_range(
    wires: list[int], tallies: Indices, price: float
) -> tuple[float, CountingNode]:
    """Give the net bits that the best range of counts saves, and its node."""
    below = np.c_[[0, 0], tallies.cumsum(axis=1)]
    low, stop = np.triu_indices(len(wires) + 2, 1)
    saved = saving(N_LOG_N, below[:, -1], below[:, stop] - below[:, low])
    saved -= price * ((low > 0) & (stop <= len(wires)))  # A second bound.
    best = saved.argmax()
    if len(wires) < 2:
        return 0.0, CountingNode.all_of(wires)
    node = _tidy(sorted(wires), int(low[best]), int(stop[best]) - 1)
    return saved[best] - price * (len(wires) + 1), node


def _climb(
    offer: Offer, region: Words, target: Words, price: float
) -> tuple[list[int], Indices]:
    """Choose wires whose count says most about the target.

    Also give the rows and the targets at each count. A wire that is chosen twice
    counts twice, and choosing its opposite takes it back.
    """
    wires: list[int] = []
    levels = region[None]  # The rows at each count.
    tallies = np.array([[size_of(region)], [size_of(region & target[: len(region)])]])
    unexplained = np.inf
    while len(wires) < MAX_FAN_IN:
        raised = np.empty((2, len(offer.wires), len(levels)), np.int64)
        _overlaps(offer.values, levels, target, raised)
        outcomes = np.zeros((2, len(offer.wires), len(levels) + 1), np.int64)
        outcomes[..., 1:] = raised
        outcomes[..., :-1] += tallies[:, None] - raised
        left = entropy(N_LOG_N, *outcomes).sum(axis=1)
        best = left.argmin()
        if unexplained - left[best] < STEP_SHARE * price:
            break
        unexplained, tallies = left[best], outcomes[:, best]
        moved = levels & offer.values[best, : len(region)]
        levels = np.vstack([levels ^ moved, np.zeros_like(region)])
        levels[1:] |= moved
        if (opposite := offer.wires[best] ^ 1) in wires:
            wires.remove(opposite)
            levels, tallies = levels[1:-1], tallies[:, 1:-1]
        else:
            wires.append(offer.wires[best])
    return wires, tallies


@kernel
def _overlaps(values: Words, levels: Words, target: Words, counts: Indices) -> None:
    for wire in range(len(values)):
        for level in range(len(levels)):
            rows, hits = overlap(values[wire], levels[level], target)
            counts[0, wire, level], counts[1, wire, level] = rows, hits


def _tidy(wires: list[int], low: int, high: int) -> CountingNode:
    """Of the nodes that say the same or its opposite, give one and the same."""
    count = len(wires)
    if 2 * sum(wire & 1 for wire in wires) + (wires[0] & 1) > count:
        wires, low, high = [wire ^ 1 for wire in wires], count - high, count - low
    if low == 0:
        low, high = high + 1, count
    if (low, high) == (1, count):
        return CountingNode.all_of(wire ^ 1 for wire in wires)
    return CountingNode(tuple(wires), low, high)


def propose_odd(
    pool: NodePool,
    offer: Offer,
    region: Words,
    target: Words,
    price: float,
    generator: np.random.Generator,
) -> int | None:
    """Give the wire of a node "an odd number of", if one is worth its price.

    This is information-set decoding. Elimination finds the XOR of sources that is right
    on a few random rows, and a search of its neighbours allows for errors among those.
    """
    region, sources = glance(region), len(offer.wires) // 2
    if sources > SOLVED:
        return None
    words = len(region)
    target = target[:words] & region
    whole = size_of(region), size_of(target)
    # Each row is an XOR of sources: its values, then a flag for each source in it.
    values = [0 * region, *(offer.values[::2, :words] & region), region, target]
    flags = np.eye(len(values), sources, -1, bool)
    basis = np.hstack([values, packed(flags)])
    degree, best, most = 1 + (sources <= PAIRS) + (sources <= TRIPLES), None, 0.0
    for attempt in range(BASES):
        if attempt:
            _eliminate(basis, words, generator.integers(words, size=len(basis)))
        start = basis[-1].copy()
        start[:words] ^= target
        nearest = _nearest(basis[:-1], start, target, *whole, degree)
        found = start ^ np.bitwise_xor.reduce(basis[list(nearest)])
        part = size_of(found[:words]), size_of(found[:words] & target)
        places = np.flatnonzero(unpacked(found[words:])).tolist()
        saved = saving(N_LOG_N, whole, part) - price * (len(places) + 1)
        if saved > most and len(places) > 1:
            best, most = CountingNode.odd(offer.wires[2 * at] for at in places), saved
    return None if best is None else pool.add(best)


@kernel
def _eliminate(basis: Words, words: int, starts: Indices) -> None:
    """Gauss-Jordan: give each row but the last a bit that no other row has."""
    for row in range(len(basis) - 1):
        for step in range(words):
            word = (starts[row] + step) % words
            bits = basis[row, word]
            if bits:
                pivot = bits & ~(bits - np.uint64(1))
                for other in range(len(basis)):
                    if other != row and basis[other, word] & pivot:
                        for at in range(basis.shape[1]):
                            basis[other, at] ^= basis[row, at]
                break


@kernel
def _nearest(
    basis: Words, start: Words, target: Words, rows: int, hits: int, degree: int
) -> tuple[int, int, int]:
    """Find the rows whose XOR with `start` is most correlated with the target.

    Row 0 is all false, and stands in where fewer than three are used.
    """
    best, highest = (0, 0, 0), -1.0
    for first in range(len(basis) if degree > 2 else 1):
        for second in range(first + (first > 0), len(basis) if degree > 1 else 1):
            for third in range(second + (second > 0), len(basis)):
                a, b, c, ones, shared = basis[first], basis[second], basis[third], 0, 0
                for word in range(len(target)):
                    value = start[word] ^ a[word] ^ b[word] ^ c[word]
                    ones += count_bits(value)
                    shared += count_bits(value & target[word])
                covariance = float(shared * rows - ones * hits)
                score = covariance * covariance / (ones * (rows - ones) + 1)
                if score > highest:
                    best, highest = (first, second, third), score
    return best
