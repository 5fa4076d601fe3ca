"""Choosing how each column of a table becomes bits.

A column gets a bit wherever the classes are seen to change along it. It also gets
spare bits, which take no heed of the classes, so that the learner can find what shows
only in several columns together.
"""

import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.checks import Within, checked
from rulenet.estimators.columns import TableColumn, between, infer_columns
from rulenet.estimators.labels import class_labels
from rulenet.estimators.splits import Ranks, Split, TreeSplits, find_splits
from rulenet.schema.cuts import Dates, Subsets
from rulenet.schema.features import Category, Feature, Number, Value
from rulenet.schema.schema import MAX_BITS, Schema

MAX_COLUMNS = 100_000
Bins = Annotated[int, Within(2, 64)]
SPARE_BINS = 5
MOST_DATE_CUTS = 8  # In each part.
FEW_CATEGORIES = 16  # Up to so many always have a bit each.
MOST_SPARE_CATEGORIES = 64
WIDE = 128  # Bits. Beyond this, spare ones cost a learner more than they give.
ROWS_A_BIT = 10  # With fewer, a wide table's spare bits would only fit its noise.
FOLDS = 5


def infer_schema(
    rows: pd.DataFrame, labels: NDArray[Any], target: str, bins: int | None
) -> Schema:
    bins, actions = checked("bins", bins, Bins | None), class_labels(labels, target)
    classes = pd.Index(actions).get_indexer(pd.Index(labels))
    named = zip(infer_columns(rows), rows.items(), strict=True)
    encoders = [_encoder(column, cells, classes) for column, (_, cells) in named]
    spare = (bins or SPARE_BINS) - 1
    features = [
        each.feature([[] for _ in each.ranks], spare, spare) for each in encoders
    ]
    if _width(features) > WIDE or any(each.can_gain(spare) for each in encoders):
        found = find_splits([ranks for e in encoders for ranks in e.ranks], classes)
        features = _within_budget(encoders, found, bins)
    if not _width(features):
        raise ValueError(
            "no column tells one sample from another, except as an identifier"
        )
    return Schema(tuple(features), tuple(actions))


def _within_budget(
    encoders: list[Encoder], found: TreeSplits, bins: int | None
) -> list[Feature]:
    """Give a wide table fewer spare bits, and none if they cannot help."""
    remaining, most = iter(found.splits), (bins or 64) - 1
    splits = [list(islice(remaining, len(each.ranks))) for each in encoders]

    def features(spare: int) -> list[Feature]:
        return [
            e.feature(own, most, spare) for e, own in zip(encoders, splits, strict=True)
        ]

    spare = (bins or SPARE_BINS) - 1
    while _width(chosen := features(spare)) > WIDE and spare > 1 and not bins:
        spare -= 1
    if _width(chosen) <= WIDE:
        return chosen
    needed = features(0)
    is_short = len(encoders[0].ranks[0]) < ROWS_A_BIT * _width(chosen)
    if (found.is_exact or is_short) and _width(needed):
        return needed
    # Spare bits go to the first columns, as far as the learner's input has room.
    extra = np.cumsum([a.width - b.width for a, b in zip(chosen, needed, strict=True)])
    if (count := int(np.sum(extra <= MAX_BITS - _width(needed)))) < len(chosen):
        warnings.warn(
            f"a learner sees {MAX_BITS:,} bits, so from {chosen[count].name!r} on, a "
            "column is left out unless it was seen to bear on the class",
            stacklevel=2,
        )
    return chosen[:count] + needed[count:]


def _width(features: list[Feature]) -> int:
    return sum(feature.width for feature in features)


class Encoder(ABC):
    """Turns one column into ranks to be split, and their splits into a feature."""

    ranks: list[Ranks]

    @abstractmethod
    def can_gain(self, spare: int) -> bool:
        """Say whether `spare` cuts leave some of the column's values together."""

    @abstractmethod
    def feature(self, splits: list[list[Split]], most: int, spare: int) -> Feature:
        """Use the best `most` splits, and fill up to `spare` cuts with others."""


class Numbers(Encoder):
    """Numbers, or anything else in an order. A missing cell has the rank -1."""

    def __init__(self, name: str, cells: NDArray[np.float64]) -> None:
        self.name, is_there = name, ~np.isnan(cells)
        self.has_missing = not is_there.all()
        self.distinct, places, counts = np.unique(
            cells[is_there], return_inverse=True, return_counts=True
        )
        self.shares = counts.cumsum() / max(int(counts.sum()), 1)
        self.middle = int(np.searchsorted(self.shares, 0.5))
        self.ranks = [np.full(len(cells), -1)]
        self.ranks[0][is_there] = places

    def can_gain(self, spare: int) -> bool:
        return len(self.distinct) > spare + 1

    def cuts(self, splits: list[Split], most: int, spare: int) -> list[int]:
        """Give the ranks to cut after."""
        if not self.can_gain(spare):
            return list(range(len(self.distinct) - 1))
        cuts = {(s.low + s.high) // 2 for s in [s for s in splits if s.low >= 0][:most]}
        even = [(cut + 1) / (spare + 1) for cut in range(spare)]
        for cut in sorted(cuts):  # Each takes the place of the nearest spare cut.
            even = sorted(even, key=lambda share: abs(share - self.shares[cut]))[1:]
        return sorted(cuts | {int(np.abs(self.shares[:-1] - s).argmin()) for s in even})

    def feature(self, splits: list[list[Split]], most: int, spare: int) -> Number:
        cuts, values = self.cuts(splits[0], most, spare), self.distinct
        thresholds = tuple(between(*values[cut : cut + 2].tolist()) for cut in cuts)
        has_missing = self.has_missing and bool(len(values) and (spare or splits[0]))
        return Number(
            self.name, thresholds, has_missing, int(np.searchsorted(cuts, self.middle))
        )


class OrderedLabels(Encoder):
    def __init__(self, column: TableColumn, places: NDArray[np.float64]) -> None:
        self.labels, self.order = column.levels, Numbers(column.name, places)
        self.ranks = self.order.ranks

    def can_gain(self, spare: int) -> bool:
        return self.order.can_gain(spare)

    def feature(self, splits: list[list[Split]], most: int, spare: int) -> Feature:
        number = self.order.feature(splits, most, spare)
        subsets = [self.labels[int(cut) + 1 :] for cut in number.thresholds]
        if number.has_missing or not subsets:
            return Subsets(
                number.name, (*subsets, *[(None,)] * number.has_missing), True
            )
        usual = self.labels[int(self.order.distinct[self.order.middle])]
        return Subsets(number.name, tuple(subsets), usual=usual)


class DateParts(Encoder):
    def __init__(self, column: TableColumn, cells: pd.Series) -> None:
        self.parts = {p.part: Numbers(p.name, p.read(cells)) for p in column.parts()}
        self.ranks = [part.ranks[0] for part in self.parts.values()]

    def can_gain(self, spare: int) -> bool:
        return True

    def feature(self, splits: list[list[Split]], most: int, spare: int) -> Feature:
        numbers = [
            part.feature(
                [own], min(most, MOST_DATE_CUTS), min(spare, 4) * (name == "time")
            )
            for (name, part), own in zip(self.parts.items(), splits, strict=True)
        ]
        return Dates(
            numbers[0].name,
            tuple(self.parts),
            tuple(number.thresholds for number in numbers),
            tuple(number.usual or 0 for number in numbers),
            numbers[0].has_missing,
        )


class Labels(Encoder):
    """A few categories get a bit each. Many are also grouped by their classes."""

    def __init__(
        self, column: TableColumn, places: NDArray[np.float64], classes: Ranks
    ) -> None:
        self.name, self.labels = column.name, (*column.levels, None)
        codes = np.nan_to_num(places, nan=len(column.levels)).astype(np.intp)
        self.counts = np.bincount(codes, minlength=len(self.labels))
        self.ranks = [codes]
        if self.can_gain(0):
            # Each row is ranked by its category's other rows, or a label that only
            # names its rows would seem to tell their classes.
            folds = np.random.default_rng(0).permutation(len(codes)) % FOLDS
            unseen = np.empty(len(codes))
            for fold in range(FOLDS):
                rest = folds != fold
                unseen[~rest] = self._leanings(codes, classes, rest)[codes[~rest]]
            self.order = Numbers(self.name, unseen)
            self.ranks = self.order.ranks
            self.leanings = self._leanings(codes, classes, folds >= 0)

    def can_gain(self, spare: int) -> bool:
        return len(self.labels) - 1 > FEW_CATEGORIES

    def feature(self, splits: list[list[Split]], most: int, spare: int) -> Feature:
        has_missing, counts = bool(self.counts[-1]), self.counts[:-1]
        groups = self._groups(splits[0]) if self.can_gain(spare) else ()
        if self.can_gain(spare) and not spare:
            return Subsets(self.name, groups, has_missing)
        if not (splits[0] or spare) or np.count_nonzero(self.counts) < 2:
            return Subsets(self.name, ())
        if len(counts) == 2 and not has_missing:  # One bit tells two apart.
            usual = int(counts.argmax())
            return Category(self.name, (self.labels[1 - usual],), (self.labels[usual],))
        is_own = counts > 0
        if len(counts) > MOST_SPARE_CATEGORIES:
            is_own = counts > max(counts.sum() / MOST_SPARE_CATEGORIES, 1)
        own = tuple((self.labels[place],) for place in np.flatnonzero(is_own))
        return Subsets(self.name, tuple(dict.fromkeys(groups + own)), has_missing)

    def _leanings(
        self, codes: Ranks, classes: Ranks, rows: NDArray[np.bool_]
    ) -> NDArray[np.float64]:
        """Give each category its likeliest class plus that class's share of its rows.

        One made-up row of the usual mix is added to each. The last number is for a
        category with no rows.
        """
        prior = np.bincount(classes) / len(classes)
        pairs, counts = np.unique(
            codes[rows] * len(prior) + classes[rows], return_counts=True
        )
        owners, own = np.divmod(pairs, len(prior))
        order = np.argsort(votes := counts + prior[own], kind="stable")
        best = np.full(len(self.labels) + 1, prior.argmax())
        most = np.full(len(best), prior.max())
        best[owners[order]], most[owners[order]] = own[order], votes[order]
        totals = np.bincount(codes[rows], minlength=len(best)) + 1
        return np.minimum(most / totals, 1 - 1e-9) + best.astype(np.float64)

    def _groups(self, splits: list[Split]) -> tuple[tuple[Value, ...], ...]:
        """Group the categories. Those that are like an unseen one need no bit."""
        cuts = np.array(self.order.cuts(splits, len(splits), 0), np.intp)
        edges = (self.order.distinct[cuts] + self.order.distinct[cuts + 1]) / 2
        *groups, usual = np.searchsorted(edges, self.leanings).tolist()
        members: dict[int, list[Value]] = {}
        for label, group in zip(self.labels, groups, strict=True):
            if group != usual:
                members.setdefault(group, []).append(label)
        return tuple(tuple(members[group]) for group in sorted(members))


def _encoder(column: TableColumn, cells: pd.Series, classes: Ranks) -> Encoder:
    if column.kind == "long":
        # Floats will do if they merge few values, and they place new ones in order.
        is_kept = len(set(map(float, column.levels))) > 0.99 * len(column.levels)
        column = replace(column, kind="number", levels=()) if is_kept else column
    if column.kind == "date":
        return DateParts(column, cells)
    places = column.read(cells)
    if column.kind in ("ordered", "long"):
        return OrderedLabels(column, places)
    if column.kind == "category":
        return Labels(column, places, classes)
    present = places[~np.isnan(places)]
    if len(present) and np.isin(present, (0, 1)).all() and np.ptp(present):
        kind = float if cells.dtype.kind == "f" else int
        return Labels(replace(column, levels=(kind(0), kind(1))), places, classes)
    return Numbers(column.name, places)
