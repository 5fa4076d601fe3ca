"""The tests that evolution builds rules from, each with the rows that pass it."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.lanes import LANES, Words
from rulenet.tables.net.columns import UNKNOWN, Cells, Column
from rulenet.tables.net.conditions import Among, Bound, Test
from rulenet.tables.net.sample import Sample

CUTS = 16
TAILS = np.array([0.003, 0.01, 0.03])
FEW_VALUES = (
    5  # Up to here, every set of categories is tried, and numbers may be codes.
)
MOST_VALUES = 64
MOST_ORDERS = 4

Flags = NDArray[np.bool_]


class Library(NamedTuple):
    """Tests by column, such that neighbours are alike."""

    tests: list[Test]
    rows: Words  # For each test, a bit for each row that passes it.
    choices: NDArray[np.float64]  # The log of the number of tests like each.


def pack(flags: NDArray[np.bool_] | NDArray[np.uint8]) -> Words:
    """Turn each row of flags into bits, in whole vectors."""
    packed = np.zeros((len(flags), -(-flags.shape[1] // LANES) * LANES // 8), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view(np.uint64)


def build_library(sample: Sample, columns: tuple[Column, ...]) -> Library:
    tests: list[Test] = []
    rows, choices = [pack(np.zeros((0, len(sample.counts)), bool))], []
    for place, cells in enumerate(sample.cells):
        is_number = columns[place].categories is None
        missing = np.isnan(cells)
        groups = list(
            _bounds(place, cells, missing) if is_number else _sets(place, cells, sample)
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
    varied = len({test.column for test in tests})
    return Library(
        tests, np.concatenate(rows), np.array(choices) + math.log(varied + 1)
    )


Group = tuple[list[Test], Flags, float]


def _bounds(place: int, cells: Cells, missing: Flags) -> Iterator[Group]:
    ordered = np.sort(cells[~missing])
    values = np.unique(ordered)
    if len(values) < 2:
        return
    if len(values) == 2:
        yield _equalities(place, cells, [(v,) for v in values.tolist()], False, 0.0)
        return
    cuts = values[:-1]
    if len(cuts) > CUTS:
        shares = np.r_[TAILS, np.arange(1, CUTS) / CUTS, 1 - TAILS]
        below_top = ordered[(shares * len(ordered)).astype(np.intp)].clip(max=cuts[-1])
        cuts = np.unique(below_top)
    extra = math.log(len(cuts)) / 2  # Neighbouring cuts are not independent chances.
    above = cells > cuts[:, None]
    for is_above, flags in (True, above), (False, ~(above | missing)):
        yield [Bound(place, is_above, cut) for cut in cuts.tolist()], flags, extra
    if len(values) <= FEW_VALUES:
        inner = [(value,) for value in values[1:-1].tolist()]
        for is_negated in False, True:
            yield _equalities(place, cells, inner, is_negated, extra + 0.5)


def _sets(place: int, cells: Cells, sample: Sample) -> Iterator[Group]:
    is_known = cells > UNKNOWN
    codes = cells[is_known].astype(np.intp)
    counts = np.bincount(codes, sample.counts[is_known])
    common = np.argsort(-counts, kind="stable")[: min(MOST_VALUES, (counts > 0).sum())]
    values = np.sort(common).astype(np.float64).tolist()
    if len(values) + (cells == UNKNOWN).any() < 2:
        return
    sets = {(value,) for value in values}
    if len(values) <= FEW_VALUES:
        sets |= set(combinations(values, 2) if len(values) > 3 else ())
    else:
        for target in _leanings(sample):
            means = np.bincount(codes, (target * sample.counts)[is_known])[common]
            order = common[np.argsort(means / counts[common], kind="stable")]
            for size in range(2, len(values) // 2 + 1):
                for part in order[:size], order[-size:]:
                    sets.add(tuple(np.sort(part).astype(np.float64).tolist()))
    for size in sorted({len(each) for each in sets}):
        alike = sorted(each for each in sets if len(each) == size)
        extra = math.log(math.comb(len(values), size) / 2) if len(values) > 1 else 0.0
        yield _equalities(place, cells, alike, False, extra)
        if 2 * size != len(values) or len(values) > FEW_VALUES:
            yield _equalities(place, cells, alike, True, extra + 0.01)


def _leanings(sample: Sample) -> list[NDArray[np.float64]]:
    """Give the quantities by which it is worth ordering categories."""
    if sample.classes <= 2:
        return [sample.targets]
    sizes = np.bincount(sample.targets, sample.counts)
    return [
        sample.targets == k for k in np.argsort(-sizes, kind="stable")[:MOST_ORDERS]
    ]


def _equalities(
    place: int,
    cells: Cells,
    sets: list[tuple[float, ...]],
    is_negated: bool,
    extra: float,
) -> Group:
    flags = (cells == np.array(sets)[:, :, None]).any(axis=1)
    if is_negated:
        flags = ~(flags | np.isnan(cells))
    return [Among(place, values, is_negated) for values in sets], flags, extra
