"""Moving the thresholds and margins of all soft bounds at once, down the gradient."""

from typing import NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import kernel
from rulenet.estimators.net.conditions import Candidate, Check, Singles, Threshold
from rulenet.estimators.net.output import Layer
from rulenet.estimators.net.revision import State
from rulenet.estimators.net.search import RuleSearch

BATCH = 256
STEPS = 100  # For a table of one batch. A larger one gets somewhat more.
CENTRE_RATE, SLOPE_RATE, WEIGHT_RATE = 0.06, 0.05, 0.2
INSET = 1.5  # Times the least rows of a rule, since those on a slope count in part.
NARROWEST = np.float32(1e-3)  # Of the width that a ramp began with.
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


class Ramps(NamedTuple):
    """Soft bounds. In its own units, each starts out rising from -1/2 to 1/2."""

    cells: Singles
    rule_of: NDArray[np.int64]
    if_missing: Singles
    centres: Singles
    slopes: Singles


@kernel
def forward(ramps: Ramps, start: int, truth: Singles, held: Singles) -> None:
    """Scale the strengths of a batch of rows by the truth of each ramp."""
    for ramp in range(len(ramps.cells)):
        cells, rule = ramps.cells[ramp, start:], held[ramps.rule_of[ramp]]
        centre, slope = ramps.centres[ramp], ramps.slopes[ramp]
        if_missing, values = ramps.if_missing[ramp], truth[ramp]
        for row in range(len(rule)):
            value = HALF + slope * (cells[row] - centre)
            value = min(max(value, ZERO), ONE) if value == value else if_missing
            values[row] = value
            rule[row] *= value


@kernel
def backward(
    ramps: Ramps, start: int, truth: Singles, pulls: Singles, out: Singles
) -> None:
    """Share each rule's pull (slope times strength) among its ramps, row by row."""
    for ramp in range(len(ramps.cells)):
        cells, pull = ramps.cells[ramp, start:], pulls[ramps.rule_of[ramp]]
        values, shifts, tilts = truth[ramp], out[0, ramp], out[1, ramp]
        for row in range(len(pull)):
            value = values[row]
            is_moving = (value > ZERO) & (value < ONE) & (cells[row] == cells[row])
            share = pull[row] / value if is_moving else ZERO
            shifts[row], tilts[row] = share, share * (value - HALF)


def tune(search: RuleSearch, rules: list[Candidate], layer: Layer) -> State:
    """Train the soft bounds and the weights together."""
    bounds = [test for rule in rules for test in rule.condition if _is_soft(test)]
    if not bounds:
        return rules, layer
    sharp = [tuple(t for t in rule.condition if not _is_soft(t)) for rule in rules]
    held = np.array([search.held(condition) for condition in [(), *sharp]])
    units = [bound.margin * (2 if bound.is_above else -2) for bound in bounds]
    cells = [
        (search.sample.cells[bound.column] - bound.threshold) / unit
        for bound, unit in zip(bounds, units, strict=True)
    ]
    ramps = Ramps(
        np.clip(cells, -1e6, 1e6).astype(np.float32),
        np.array(
            [n for n, r in enumerate(rules, 1) for t in r.condition if _is_soft(t)]
        ),
        np.array([_if_missing(search, bound) for bound in bounds], np.float32),
        np.zeros(len(bounds), np.float32),
        np.ones(len(bounds), np.float32),
    )
    limits = [
        np.sort((_limits(search, bound) - bound.threshold) / unit).clip(-1e6, 1e6)
        for bound, unit in zip(bounds, units, strict=True)
    ]
    weights = _descend(ramps, np.array(limits, np.float32).T, held, layer)
    moved = (
        bound._replace(
            threshold=bound.threshold + centre * unit, margin=bound.margin / slope
        )
        for bound, unit, centre, slope in zip(
            bounds, units, ramps.centres.tolist(), ramps.slopes.tolist(), strict=True
        )
    )
    tuned = [
        Candidate(tuple(next(moved) if _is_soft(t) else t for t in condition), nats)
        for condition, nats in rules
    ]
    forward(ramps, 0, np.empty_like(ramps.cells), held)
    return tuned, Layer(layer.loss, held, layer.ridges, weights).refit(2)


def _is_soft(test: Check) -> TypeGuard[Threshold]:
    return isinstance(test, Threshold) and test.margin > 0


def _if_missing(search: RuleSearch, bound: Threshold) -> float:
    return 1.0 if bound.or_missing else float(search.truth(bound).mean())


def _limits(search: RuleSearch, bound: Threshold) -> NDArray[np.float64]:
    """Give a column's extremes, and the cells that have enough rows beyond them."""
    ordered = search.ordered(bound.column)
    few = min(int(search.demands.least_rows * INSET), len(ordered) // 2)
    return ordered[[0, few, -1 - few, -1]]


def _descend(ramps: Ramps, limits: Singles, sharp: Singles, layer: Layer) -> Singles:
    """Move the ramps by Adam, each held to its start by a spring. Give the weights.

    Both ends of a ramp stay inside the data, and it does not retreat to a few rows.
    """
    (count, rows), centres = ramps.cells.shape, ramps.centres
    batches = -(-rows // BATCH)
    size, steps = rows // batches, int(STEPS * batches**0.3)
    weights, log_slopes = layer.weights.copy(), np.zeros_like(centres)
    lowest, low, high, highest = limits
    rates = np.array(
        [CENTRE_RATE, SLOPE_RATE, WEIGHT_RATE * np.abs(weights[1:]).mean()]
    )
    rates = rates.astype(np.float32).repeat([count, count, weights.size])
    mean, square = np.zeros_like(rates), np.zeros_like(rates)
    truth, ones = np.empty((count, size), np.float32), np.ones(size, np.float32)
    shares = np.empty((2, count, size), np.float32)
    for step in range(steps):
        start = step * size % (rows - size + 1)
        batch = slice(start, start + size)
        held = sharp[:, batch].copy()
        forward(ramps, start, truth, held)
        slopes = layer.loss(weights.T @ held, batch).slopes
        backward(ramps, start, truth, weights @ slopes * held, shares)
        shifts, tilts = shares @ ones
        downhill = np.concatenate(
            [
                -shifts * ramps.slopes - centres / batches,
                tilts - log_slopes / batches,
                (held @ slopes.T - layer.ridges * weights / batches).ravel(),
            ]
        )
        mean += 0.15 * (downhill - mean)
        square += max(0.02, 1 / (step + 1)) * (downhill * downhill - square)
        moves = (1 - step / steps) * rates * mean / (np.sqrt(square) + 1e-9)
        centres += moves[:count]
        halves = HALF * np.exp(-log_slopes - moves[count : 2 * count])
        starts = np.minimum(np.maximum(centres - halves, lowest), high)
        ends = np.maximum(np.minimum(centres + halves, highest), low)
        centres[:] = (starts + ends) / 2
        np.reciprocal(np.maximum(ends - starts, NARROWEST), out=ramps.slopes)
        log_slopes = np.log(ramps.slopes)
        weights += moves[2 * count :].reshape(weights.shape)
    return weights
