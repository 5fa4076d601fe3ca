"""The tests that evolution builds rules from, each with the rows that pass it."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.lanes import LANES, Words
from rulenet.estimators.net.columns import UNKNOWN, Cells, Column
from rulenet.estimators.net.conditions import Among, Bound, Test
from rulenet.estimators.net.sample import Sample

CUTS = 16
TAILS = np.array([0.003, 0.01, 0.03])
FEW_VALUES = (
    5  # Up to here, all sets of categories are tried, and numbers may be codes.
)
MANY_VALUES, FEWEST_ROWS = 32, 3  # Among so many categories, rarer ones go untested.
MOST_VALUES = 500
MOST_ORDERS = 12
SET_SIZES = 8
MOST_COLUMNS = 500

Flags = NDArray[np.bool_]


class Library(NamedTuple):
    """Tests by column, such that neighbours are alike."""

    tests: list[Test]
    rows: Words  # For each test, a bit for each row that passes it.
    nats: NDArray[np.float64]  # The log of the number of tests like each.
    column_nats: float  # Those of naming a column.

    @property
    def usual_nats(self) -> float:
        """Give those of a bound on a column with many values."""
        return self.column_nats + math.log(CUTS + 2 * len(TAILS)) / 2


def pack(flags: NDArray[np.bool_] | NDArray[np.uint8]) -> Words:
    """Turn each row of flags into bits, in whole vectors."""
    packed = np.zeros((len(flags), -(-flags.shape[1] // LANES) * LANES // 8), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view(np.uint64)


def roundest(low: float, high: float) -> float:
    """Give the number with fewest digits from `low` up to, but without, `high`."""
    if max(-low, high) > 1e305:  # Rounding could overflow.
        return low
    middle = low / 2 + high / 2
    first = -math.floor(math.log10(high / 2 - low / 2 or 1e-320)) - 2
    for digits in range(first, first + 4):
        for number in round(middle, digits), round(low, digits):
            if low <= number < high:
                return number + 0.0
    return low


def build_library(sample: Sample, columns: tuple[Column, ...], real: Sample) -> Library:
    """Try tests on `sample`. Sets of categories are chosen on its `real` rows."""
    tests: list[Test] = []
    rows, choices = [pack(np.zeros((0, len(sample.counts)), bool))], []
    for place in _promising(sample, columns):
        cells = sample.cells[place]
        is_number = columns[place].categories is None
        missing = np.isnan(cells)
        groups = list(
            _bounds(place, cells, missing) if is_number else _sets(place, cells, real)
        )
        if missing.any() and not missing.all():
            groups += [
                (
                    [t._replace(or_missing=True) for t in group],
                    flags | missing,
                    extra + 1,
                )
                for group, flags, extra in groups
            ]
            absent: list[Test] = [Among(place, (), False, True), Among(place, (), True)]
            groups.append((absent, np.array([missing, ~missing]), 1.0))
        for group, flags, extra in groups:
            tests += group
            rows.append(pack(flags))
            choices += [extra] * len(group)
    column = math.log(len({test.column for test in tests}) + 1)
    return Library(tests, np.concatenate(rows), np.array(choices) + column, column)


Group = tuple[list[Test], Flags, float]


def _promising(sample: Sample, columns: tuple[Column, ...]) -> list[int]:
    """Of a very wide table, keep the columns that say most about the target alone."""
    if len(columns) <= MOST_COLUMNS:
        return list(range(len(columns)))
    leanings = np.array(_leanings(sample), np.float64)
    leanings -= np.average(leanings, axis=1, weights=sample.counts)[:, None]
    leanings *= sample.counts
    noise = (leanings**2 / sample.counts).sum() / len(sample.counts)
    scores = []
    for column, cells in zip(columns, sample.cells, strict=True):
        if column.categories is None:
            quartiles = np.sort(cells)[np.arange(1, 4) * len(cells) // 4]
            groups = np.where(np.isnan(cells), 4, quartiles.searchsorted(cells))
        else:
            groups = np.unique(cells, return_inverse=True)[1]
        sizes = np.bincount(groups, sample.counts)
        squares = sum(np.bincount(groups, each) ** 2 for each in leanings)
        scores.append((squares / sizes.clip(1e-9)).sum() - noise * (sizes > 0).sum())
    return sorted(np.argsort(scores, kind="stable")[-MOST_COLUMNS:].tolist())


def _bounds(place: int, cells: Cells, missing: Flags) -> Iterator[Group]:
    ordered = np.sort(cells[~missing])
    values = np.unique(ordered)
    if len(values) < 2:
        return
    are_codes = len(values) <= FEW_VALUES and not (values % 1).any()
    if are_codes and values[0] + 1 == values[-1]:
        yield _equalities(place, cells, [(v,) for v in values.tolist()], False, 0.0)
        return
    lows, highs = values[:-1], values[1:]
    if len(lows) > CUTS:
        shares = np.r_[TAILS, np.arange(1, CUTS) / CUTS, 1 - TAILS[::-1]]
        leeway = np.minimum(np.minimum(shares, 1 - shares), 1 / CUTS) / 4
        ends = ordered[((shares + [[-1], [1]] * leeway) * len(ordered)).astype(np.intp)]
        ends = ends.clip(max=lows[-1])
        lows, highs = ends[0], values[values.searchsorted(ends[1], "right")]
    cuts = np.unique(list(map(roundest, lows.tolist(), highs.tolist())))
    cuts = cuts[np.unique(values.searchsorted(cuts, "right"), return_index=True)[1]]
    extra = math.log(len(cuts)) / 2  # Neighbouring cuts are not independent chances.
    above = cells > cuts[:, None]
    for is_above, flags in (True, above), (False, ~(above | missing)):
        yield [Bound(place, is_above, cut) for cut in cuts.tolist()], flags, extra
    if are_codes and len(values) > 2:
        inner: list[tuple[float, ...]] = [(value,) for value in values[1:-1].tolist()]
        for is_negated in False, True:
            yield _equalities(place, cells, inner, is_negated, extra + 0.5)


def _sets(place: int, cells: Cells, sample: Sample) -> Iterator[Group]:
    is_known = sample.cells[place] > UNKNOWN
    codes = sample.cells[place, is_known].astype(np.intp)
    counts = np.bincount(codes, sample.counts[is_known])
    is_usable = counts > 0
    if is_usable.sum() > MANY_VALUES:  # Else rules could learn names by heart.
        is_usable = counts >= FEWEST_ROWS
    common = np.argsort(-counts, kind="stable")[: min(MOST_VALUES, is_usable.sum())]
    values = np.sort(common).astype(np.float64).tolist()
    if (counts > 0).sum() + (cells == UNKNOWN).any() < 2:
        return
    sets: set[tuple[float, ...]] = {(value,) for value in values}
    if len(values) <= FEW_VALUES:
        sets |= set(combinations(values, 2) if len(values) > 3 else ())
    else:
        sizes = np.unique(np.geomspace(2, len(values) // 2, SET_SIZES).round())
        for target in _leanings(sample):
            means = np.bincount(codes, (target * sample.counts)[is_known])[common]
            order = common[np.argsort(means / counts[common], kind="stable")]
            for size in sizes.astype(int):
                for part in order[:size], order[-size:]:
                    sets.add(tuple(np.sort(part).astype(np.float64).tolist()))
    for size in sorted({len(each) for each in sets}):
        alike = sorted(each for each in sets if len(each) == size)
        extra = math.log(math.comb(len(values), size) / 2) if len(values) > 1 else 0.0
        yield _equalities(place, cells, alike, False, extra)
        if 2 * size != (counts > 0).sum() or len(values) > FEW_VALUES:
            yield _equalities(place, cells, alike, True, extra + 0.01)


def _leanings(sample: Sample) -> list[NDArray[Any]]:
    """Give the quantities by which it is worth ordering categories."""
    if sample.classes <= 2:
        return [sample.targets]
    if sample.classes <= FEW_VALUES:
        return [sample.targets == k for k in range(sample.classes)]
    halves = np.random.default_rng(0).integers(2, size=(MOST_ORDERS, sample.classes))
    return list(halves[:, sample.targets])


def _equalities(
    place: int,
    cells: Cells,
    sets: list[tuple[float, ...]],
    is_negated: bool,
    extra: float,
) -> Group:
    if len(sets[0]) == 1:
        flags = cells == np.array(sets)
    else:
        flags = np.array([np.isin(cells, values) for values in sets])
    if is_negated:
        flags = ~(flags | np.isnan(cells))
    return [Among(place, values, is_negated) for values in sets], flags, extra
