"""The tests that evolution builds rules from, each with the rows that pass it."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.lanes import LANES, Words
from rulenet.estimators.columns import UNKNOWN, Cells, TableColumn, between
from rulenet.estimators.net.conditions import Check, Flags, Floats, OneOf, Threshold
from rulenet.estimators.net.demands import Demands, least_rows
from rulenet.estimators.net.sample import Sample
from rulenet.estimators.net.screening import FEW_VALUES, leanings

CUTS = 16
TAILS = np.array([0.003, 0.01, 0.03])
SHARES = np.r_[TAILS, np.arange(1, CUTS) / CUTS, 1 - TAILS[::-1]]  # Below each cut.
MANY_VALUES, FEWEST_ROWS = 32, 3  # Among so many categories, rarer ones go untested.
MOST_SINGLES = 200  # Other categories are named only in sets.
SET_SIZES = 8
MOST_CODES, CODE_NATS = 16, 2.0


class Library(NamedTuple):
    """Tests by column, such that neighbours are alike."""

    tests: list[Check]
    rows: Words  # For each test, a bit for each row that passes it.
    nats: Floats  # The log of the number of tests like each.
    column_nats: float  # Those of naming a column.

    @property
    def usual_nats(self) -> float:
        """Give those of a bound on a column with many values."""
        return self.column_nats + math.log(len(SHARES) + 1) / 2


class Family(NamedTuple):
    """Tests of one form on one column."""

    tests: list[Check]
    flags: Flags  # The rows that pass each.
    nats: float  # Those of picking one, once the column is named.


def is_unordered(column: TableColumn) -> bool:
    """Say whether a column is tested by sets. December is next to January."""
    return column.kind == "category" or column.part in ("month", "weekday")


def may_be_codes(column: TableColumn, cells: Cells) -> bool:
    """Say whether numbers may only stand for categories, as 1 to 7 may for jobs."""
    values = cells[~np.isnan(cells)]
    is_small = (values >= 0) & (values <= MOST_CODES) & (values % 1 == 0)
    return column.kind == "number" and bool(is_small.all())


def pack(flags: Flags) -> Words:
    """Turn each row of flags into bits, in whole vectors."""
    packed = np.zeros((len(flags), -(-flags.shape[1] // LANES) * LANES // 8), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view(np.uint64)


def build_library(
    sample: Sample,
    columns: tuple[TableColumn, ...],
    chosen: list[int],
    demands: Demands,
) -> Library:
    """Try tests of the `chosen` columns on `sample`. The real rows suggest them."""
    real, enough = demands.real, least_rows(demands.real)
    tests: list[Check] = []
    rows, choices = [pack(np.zeros((0, len(sample.counts)), bool))], []
    for place in chosen:
        cells = sample.cells[place]
        is_free = place not in demands.directions
        if is_free and is_unordered(columns[place]):
            families = list(_sets(place, cells, real))
        else:
            are_codes = is_free and may_be_codes(columns[place], real.cells[place])
            families = list(_bounds(place, cells, real, are_codes))
        missing = np.isnan(cells)  # A few blanks do not show what blanks mean.
        if np.isnan(real.cells[place]) @ real.counts >= enough and not missing.all():
            families += [
                Family(
                    [t._replace(or_missing=True) for t in each], flags | missing, n + 1
                )
                for each, flags, n in families
            ]
            absent: list[Check] = [
                OneOf(place, (), False, True),
                OneOf(place, (), True),
            ]
            families.append(Family(absent, np.array([missing, ~missing]), 1.0))
        for family in families:
            tests += family.tests
            rows.append(pack(family.flags))
            choices += [family.nats] * len(family.tests)
    # Columns that were screened out had their chance to look good too.
    screened_out = len(columns) - len(chosen)
    column = math.log(len({test.column for test in tests}) + screened_out + 1)
    return Library(tests, np.concatenate(rows), np.array(choices) + column, column)


def _bounds(
    place: int, cells: Cells, real: Sample, are_codes: bool
) -> Iterator[Family]:
    ordered = np.sort(real.cells[place, ~np.isnan(real.cells[place])])
    values = np.unique(ordered)
    if len(values) < 2:
        return
    if are_codes and values[0] + 1 == values[-1]:
        yield _equalities(place, cells, [(v,) for v in values.tolist()], False, 0.0)
        return
    gaps = np.arange(len(values) - 1)
    if len(gaps) > CUTS:
        edge = least_rows(real) / real.counts.sum()
        quantiles = ordered[(SHARES.clip(edge, 1 - edge) * len(ordered)).astype(int)]
        gaps = np.unique(values.searchsorted(quantiles).clip(max=gaps[-1]))
    cuts = list(
        map(between, values[gaps].tolist(), values[gaps + 1].tolist(), strict=True)
    )
    nats = math.log(len(cuts)) / 2  # Neighbouring cuts are not independent chances.
    above = cells > np.array(cuts)[:, None]
    for is_above, flags in (True, above), (False, ~(above | np.isnan(cells))):
        yield Family([Threshold(place, is_above, cut) for cut in cuts], flags, nats)
    for tests, flags, nats in _sets(place, cells, real) if are_codes else ():
        yield Family(tests, flags, nats + CODE_NATS)


def _sets(place: int, cells: Cells, real: Sample) -> Iterator[Family]:
    is_known = real.cells[place] > UNKNOWN
    codes = real.cells[place, is_known].astype(np.intp)
    counts = np.bincount(codes, real.counts[is_known])
    seen = int((counts > 0).sum())
    # Among many categories, rules could else learn names by heart.
    usable = np.flatnonzero(counts >= FEWEST_ROWS if seen > MANY_VALUES else counts)
    if seen < 2 or not len(usable):
        return
    pulls = (leanings(real) * real.counts)[:, is_known]
    sums, counts = (
        np.array([np.bincount(codes, p)[usable] for p in pulls]),
        counts[usable],
    )
    telling = np.argsort(-(sums**2).sum(axis=0) / counts, kind="stable")[:MOST_SINGLES]
    parts: list[NDArray[Any]] = list(telling[:, None])
    if len(usable) > FEW_VALUES:
        parts += [part for each in sums for part in _extremes(each, counts)]
    elif len(usable) > 3:
        parts += map(np.array, combinations(range(len(usable)), 2))
    sets = {tuple(np.sort(usable[part]).astype(np.float64).tolist()) for part in parts}
    for size in sorted({len(each) for each in sets}):
        alike = sorted(each for each in sets if len(each) == size)
        nats = max(math.log(math.comb(len(usable), size)) - math.log(2), 0)
        yield _equalities(place, cells, alike, False, nats)
        if 2 * size != seen or len(usable) > FEW_VALUES:
            yield _equalities(place, cells, alike, True, nats + 0.01)


def _extremes(sums: Floats, counts: NDArray[Any]) -> Iterator[NDArray[np.intp]]:
    """Yield sets of the categories with the lowest means, and with the highest."""
    half = len(counts) // 2
    sizes = np.geomspace(2, half, SET_SIZES).round().astype(int).tolist()
    rising = np.argsort(sums / counts, kind="stable")
    for order in rising, rising[::-1]:
        inside = counts[order[:half]].cumsum()
        gains = sums[order[:half]].cumsum() ** 2 / (inside * (counts.sum() - inside))
        yield from (order[:size] for size in {*sizes, int(gains.argmax()) + 1})


def _equalities(
    place: int,
    cells: Cells,
    sets: list[tuple[float, ...]],
    is_negated: bool,
    nats: float,
) -> Family:
    if len(sets[0]) == 1:
        flags = cells == np.array(sets)
    else:
        flags = np.array([np.isin(cells, values) for values in sets])
    if is_negated:
        flags = ~(flags | np.isnan(cells))
    return Family([OneOf(place, values, is_negated) for values in sets], flags, nats)
