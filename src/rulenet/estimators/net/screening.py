"""Finding the columns of a wide table that matter, alone or only as a pair."""

from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.estimators.columns import Cells
from rulenet.estimators.net.conditions import Floats, Singles
from rulenet.estimators.net.sample import Sample

MANY_COLUMNS, COLUMNS_KEPT = 200, (100, 500)  # Of a short table, and of a long one.
FEW_COLUMNS = 16  # Evolution finds the pairs among so few by itself.
FEW_VALUES = 5  # Up to here all sets of categories are tried, and numbers may be codes.
MOST_ORDERS = 12
PAIRS = 8
CLEAR, MOST_CLEAR = 5, 30  # Effects of so many standard errors would drown the pairs.
MOST_PRODUCTS = 2**39  # Rows times pairs of contrasts, which takes some seconds.
ROWS_FOR_PAIRS = 8000
BLOCK, BLOCK_CELLS = 1024, 2**18


class Screen(NamedTuple):
    columns: list[int]  # Those that rules may test.
    pairs: list[tuple[int, int]]  # Those that say more together than apart.


def screen(sample: Sample, usable: list[int]) -> Screen:
    """Choose among the `usable` columns."""
    if len(usable) <= FEW_COLUMNS:
        return Screen(usable, [])
    pairs = _pairs(sample, usable)
    most = int(np.clip(len(sample.counts) // 2, *COLUMNS_KEPT))
    if len(usable) > max(most, MANY_COLUMNS):
        blocks = batched(usable, BLOCK_CELLS // len(sample.counts), strict=False)
        strengths = [_strengths_alone(sample.cells[[*b]], sample) for b in blocks]
        best = np.argsort(np.concatenate(strengths), kind="stable")[-most:]
        usable = [usable[place] for place in best]
    return Screen(sorted({*usable, *(c for pair in pairs for c in pair)}), pairs)


def leanings(sample: Sample) -> NDArray[np.float64]:
    """Give a few quantities, with a mean of 0, that stand for the target."""
    values: NDArray[Any] = sample.targets[None]
    if sample.classes > FEW_VALUES:
        halves = np.random.default_rng(0).integers(
            2, size=(MOST_ORDERS, sample.classes)
        )
        values = halves[:, sample.targets]
    elif sample.classes > 2:
        values = sample.targets == np.arange(sample.classes)[:, None]
    return values - np.average(values, axis=1, weights=sample.counts)[:, None]


def _strengths_alone(table: Cells, sample: Sample) -> Floats:
    """Give the variance of the target that each column explains, beyond luck."""
    pulls, rows = leanings(sample) * sample.counts, table.shape[1]
    noise = (pulls**2 / sample.counts).sum() / rows
    quartiles = np.sort(table, axis=1)[:, np.arange(1, 4) * rows // 4]
    is_odd = (table != np.floor(table)) | (table < 0) | (table > rows // 10)
    are_codes = ~(is_odd & (present := ~np.isnan(table))).any(axis=1, keepdims=True)
    bins = np.where(are_codes, table, sum(table > q[:, None] for q in quartiles.T))
    bins = np.where(present, bins + 1, 0).astype(np.intp)
    width = int(bins.max()) + 1
    bins += np.arange(len(table))[:, None] * width
    sizes, *sums = (
        np.bincount(bins.ravel(), np.tile(each, len(table)), len(table) * width)
        for each in (sample.counts, *pulls)
    )
    freedom = (sizes.reshape(-1, width) > 0).sum(axis=1) - 1
    squares = np.square(sums).sum(axis=0) / sizes.clip(1e-9)
    excess = squares.reshape(-1, width).sum(axis=1) - noise * freedom
    return excess / np.sqrt(freedom.clip(1))


def _pairs(sample: Sample, usable: list[int]) -> list[tuple[int, int]]:
    """Correlate the target with the product of every two contrasts, as one matrix."""
    rows = slice(ROWS_FOR_PAIRS)
    contrasts, owners = _contrasts(sample.cells[usable, rows])
    target = (leanings(sample)[:, rows] * sample.counts[rows]).astype(np.float32)
    affordable = 2 * MOST_PRODUCTS // max(len(owners), 1) ** 2
    contrasts, target = contrasts[:, :affordable], target[:, :affordable]
    found: list[tuple[float, int, int]] = []
    for pull in target[: min(affordable // max(target.shape[1], 1), 3)]:
        pull = _without_clear_effects(pull, contrasts)
        for start in range(0, len(owners), BLOCK):
            ones, others = contrasts[start : start + BLOCK], contrasts[start:]
            scores = np.abs((ones * pull) @ others.T)
            scores[owners[start : start + BLOCK, None] >= owners[start:]] = 0
            mates = scores.argmax(axis=1)
            for one in np.argsort(-scores.max(axis=1), kind="stable")[: 4 * PAIRS]:
                # A product of two rare contrasts has heavy tails, so it is studentised.
                terms = ones[one] * pull * others[mates[one]]
                if scores[one, mates[one]]:
                    score = float(scores[one, mates[one]] / np.linalg.norm(terms))
                    found.append(
                        (score, owners[start + one], owners[start + mates[one]])
                    )
    ranked = [(usable[a], usable[b]) for _, a, b in sorted(found, reverse=True)]
    return list(dict.fromkeys(ranked))[:PAIRS]


def _contrasts(table: Cells) -> tuple[Singles, NDArray[np.intp]]:
    """Give standardised scores of the columns, and the column of each score.

    A column is cut at its thirds, for a trend. One of few values also gets a score for
    its middle against its ends, which is how genes often act.
    """
    ordered, missing = np.sort(table, axis=1), np.isnan(table)
    last = (~missing).sum(axis=1, keepdims=True) - 1
    low, high = (np.take_along_axis(ordered, last * k // 3, 1) for k in (1, 2))
    bottom, top = ordered[:, :1], np.take_along_axis(ordered, last, 1)
    is_coded = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) < FEW_VALUES
    low = np.where(is_coded[:, None], bottom, low)
    high = np.where(is_coded[:, None], np.nextafter(top, -np.inf), high)
    above = (table > low).astype(np.float32), (table > high).astype(np.float32)
    scores = np.concatenate([above[0] + above[1], (above[0] - above[1])[is_coded]])
    owners = np.concatenate([np.arange(len(table)), np.flatnonzero(is_coded)])
    present = ~missing[owners]
    scores -= scores.sum(axis=1, keepdims=True) / (last[owners] + 1).clip(1)
    scores *= present
    spreads = scores.std(axis=1)
    kept = np.flatnonzero(spreads > 0)
    kept = kept[np.argsort(owners[kept], kind="stable")]
    return scores[kept] / spreads[kept, None], owners[kept]


def _without_clear_effects(pull: Singles, contrasts: Singles) -> Singles:
    pull = pull - pull.mean()
    effects = np.abs(contrasts @ pull)
    top = np.argsort(-effects, kind="stable")[:MOST_CLEAR]
    clear = contrasts[top[effects[top] > CLEAR * np.linalg.norm(pull)]].T
    return pull - clear @ np.linalg.lstsq(clear, pull)[0] if clear.size else pull
