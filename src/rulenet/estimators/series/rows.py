"""Taking the rows that a user passes: values, times, drivers, and whose they are."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulenet.estimators.columns import infer_columns
from rulenet.estimators.series.clock import Clock, Indices, Times, refuse, repeats
from rulenet.estimators.series.model import MAX_VALUE
from rulenet.estimators.series.past import Timeline
from rulenet.ruleset.conditions import Floats
from rulenet.ruleset.variables import UNSEEN, Variable, as_numbers
from rulenet.schema.frames import as_frame

MAX_DRIVERS = 100
MOST_CATEGORIES = 100  # Of a driver. Rarer ones count as unseen.
Key = tuple[int, ...]  # Which series: a place among the categories of each key column.


class SeriesRows(NamedTuple):
    name: str
    values: Floats
    times: pd.Series | None
    drivers: pd.DataFrame
    keys: pd.DataFrame


class Roles(NamedTuple):
    """The columns that a forecaster reads."""

    target: str
    time: str | None
    drivers: tuple[Variable, ...] = ()
    keys: tuple[Variable, ...] = ()

    def labels(self, key: Key) -> tuple[Any, ...]:
        pairs = zip(self.keys, key, strict=True)
        return tuple((variable.categories or ())[place] for variable, place in pairs)

    def title(self, key: Key) -> str:
        """Name a series in a message."""
        whose = ", ".join(map(repr, self.labels(key)))
        return repr(self.target) + f" of {whose}" * bool(key)

    def groups(self, rows: SeriesRows) -> dict[Key, Indices]:
        """Give the rows of each series."""
        if not self.keys:
            return {(): np.arange(len(rows.values))}
        places = _cells(self.keys, rows.keys, "series")
        for column, variable in enumerate(self.keys):
            if (is_new := ~(places[:, column] > UNSEEN)).any():
                row = int(is_new.argmax())
                label = rows.keys[variable.name].tolist()[row]
                raise ValueError(
                    f"row {row + 1:,} belongs to no series that the model knows: its "
                    f"{variable.name!r} is {'blank' if pd.isna(label) else repr(label)}"
                )
        keys, owners = np.unique(places.astype(int), axis=0, return_inverse=True)
        members = np.split(owners.argsort(kind="stable"), np.bincount(owners).cumsum())
        return dict(zip(map(tuple, keys.tolist()), members, strict=False))

    def timelines(
        self, rows: SeriesRows, clock: Clock
    ) -> Iterator[tuple[Key, Indices, Timeline]]:
        """Put each series on its steps, and say which rows it has."""
        drivers = _cells(self.drivers, rows.drivers, "drivers")
        times = (
            None if self.time is None or rows.times is None else clock.read(rows.times)
        )
        for key, own in self.groups(rows).items():
            if times is None:
                ticks = np.arange(float(len(own)))
            else:
                ticks = _checked_ticks(times.of_rows(own), clock)
            yield key, own, Timeline.of(clock, ticks, rows.values[own], drivers[own])


def read_rows(y: Any, times: Any, drivers: Any, series: Any) -> SeriesRows:
    """Check what a user passes. With no `y`, all the values are still to come."""
    if y is None:
        given = next(each for each in (drivers, times, series) if each is not None)
        index = given.index if isinstance(given, pd.Series | pd.DataFrame) else None
        y = pd.Series(np.full(len(given), np.nan), index)
    if np.ndim(y) != 1 or not len(y):
        raise ValueError(f"a series has one value a step, not the shape {np.shape(y)}")
    name, y = _name(y, "value"), pd.Series(y)
    if times is None and _is_dated(y.index):
        if isinstance(drivers, pd.Series | pd.DataFrame) and _is_dated(drivers.index):
            y = _on_index(y, drivers.index)
        times = y.index.get_level_values(-1)
        if series is None and y.index.nlevels > 1:
            series = y.index.droplevel(-1).to_frame(index=False)
    values = as_numbers(name, y.to_numpy())
    if (np.abs(values) > MAX_VALUE).any():
        raise ValueError(f"the values of {name!r} are limited to ±{MAX_VALUE:g}")
    if times is not None:
        _check_length(len(values), len(times), "times")
        times = pd.Series(times).reset_index(drop=True)
    drivers, keys = _frame(drivers, "driver", len(y)), _frame(series, "series", len(y))
    return SeriesRows(name, values, times, drivers, keys)


def infer_roles(rows: SeriesRows) -> Roles:
    drivers = []
    for column in infer_columns(rows.drivers):
        cells, categories = rows.drivers[column.name], column.categories
        if column.kind == "date" or cells.isna().all():
            raise ValueError(f"the driver {column.name!r} must hold numbers or labels")
        if cells.hasnans and cells.nunique() == 1:  # A mark on some rows.
            categories = tuple(cells.dropna()[:1].tolist())
        elif categories and len(categories) > MOST_CATEGORIES:
            categories = tuple(cells.value_counts().index[:MOST_CATEGORIES].tolist())
        drivers.append(Variable(column.name, categories))
    labels = rows.keys.astype("category")
    keys = tuple(Variable(c.name, c.categories) for c in infer_columns(labels))
    time = None if rows.times is None else _name(rows.times, "time")
    return Roles(rows.name, time, tuple(drivers), keys)


def _checked_ticks(times: Times, clock: Clock) -> Floats:
    cause = (
        "comes twice in one series: if there are several, say which column names them"
    )
    refuse(times.column, repeats(times, clock), cause)
    is_first = ~pd.Series(times.ticks).duplicated().to_numpy()
    rises = np.diff(times.ticks[is_first]) > 0
    if rises.any() and not rises.all():
        row = times.column.index[is_first][int((rises != rises[0]).argmax()) + 1] + 1
        warnings.warn(f"sorted by time, which turns at row {row:,}", stacklevel=2)
    return times.ticks


def _cells(variables: tuple[Variable, ...], frame: pd.DataFrame, noun: str) -> Floats:
    if lacking := [each.name for each in variables if each.name not in frame]:
        raise ValueError(f"the model was fitted with {noun}, and needs {lacking[0]!r}")
    columns = [variable.read(frame[variable.name]) for variable in variables]
    return np.reshape(columns, (len(variables), len(frame))).T


def _frame(given: Any, noun: str, rows: int) -> pd.DataFrame:
    if given is None:
        return pd.DataFrame(index=range(rows))
    if isinstance(given, dict) or np.ndim(given) == 1:
        named = given if isinstance(given, dict) else {_name(given, noun): given}
        given = pd.DataFrame({n: pd.Series(c).array for n, c in named.items()})
    frame = as_frame(given, MAX_DRIVERS).reset_index(drop=True)
    _check_length(rows, len(frame), f"rows of {noun} columns")
    return frame.rename(columns=lambda n: n if isinstance(n, str) else f"{noun}_{n}")


def _check_length(values: int, count: int, noun: str) -> None:
    if count != values:
        raise ValueError(f"there are {values:,} values, but {count:,} {noun}")


def _is_dated(index: pd.Index[Any]) -> bool:
    return isinstance(index.get_level_values(-1), pd.DatetimeIndex | pd.PeriodIndex)


def _on_index(y: pd.Series, index: pd.Index[Any]) -> pd.Series:
    """Line values up with drivers, which may go on beyond them."""
    if y.index.equals(index):
        return y
    if len(lacking := y.index.difference(index)):
        raise ValueError(f"the drivers have no row for {lacking[0]}")
    return y.reindex(index)


def _name(column: Any, default: str) -> str:
    return column.name if isinstance(getattr(column, "name", None), str) else default
