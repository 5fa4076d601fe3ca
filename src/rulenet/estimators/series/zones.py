"""Time zones. People act by the clock on the wall, so a series is laid out by it."""

from collections import Counter
from datetime import UTC
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import numpy as np
import pandas as pd

from rulenet.tables.dates import ZONE, as_dates

# Of several zones with the same clocks, these are the ones to name.
FAMILIAR = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "Australia/Sydney"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
)
HOURS_COMPARED = 2 * 366 * 24
MOST_PROBES = 100


class Zone(NamedTuple):
    name: str
    # If the zone is a guess: the day on which others that fit the times part from it.
    doubtful_from: str | None = None

    def wall(self, utc: pd.Series) -> pd.Series:
        return utc.dt.tz_localize(UTC).dt.tz_convert(self.name).dt.tz_localize(None)


def named(name: str) -> Zone:
    try:
        ZoneInfo(name)
    except ZoneInfoNotFoundError, OSError, ValueError:
        raise ValueError(
            f"unknown time zone {name!r}; try one like Europe/Berlin or UTC"
        ) from None
    return Zone(name)


def written_wall(column: pd.Series, day_first: bool) -> pd.Series:
    """Give times that name a zone as their own clocks showed them."""
    if column.dtype.kind == "M":
        return column.dt.tz_localize(None)
    text = column.astype("str").str.replace(
        rf"(:\d\d(?:\.\d+)?){ZONE}", r"\1", regex=True
    )
    return as_dates(text, day_first)


def zone_of(column: pd.Series, utc: pd.Series, day_first: bool) -> Zone:
    """Take the times' own zone, or else the commonest that has their offsets."""
    if column.dtype.kind == "M" and isinstance(column.dt.tz, ZoneInfo):
        return Zone(column.dt.tz.key)
    offsets = (written_wall(column, day_first) - utc).set_axis(utc).sort_index()
    is_utc = (offsets == pd.Timedelta(0)).all()
    if is_utc or not (names := _fitting(offsets)):
        return Zone("UTC")
    hours = pd.date_range(utc.max(), periods=HOURS_COMPARED, freq="h", tz=UTC)
    futures = {
        name: hours.tz_convert(name).tz_localize(None).to_numpy() for name in names
    }
    votes = Counter(future.tobytes() for future in futures.values())
    best = max(names, key=lambda n: (votes[futures[n].tobytes()], n in FAMILIAR))
    differs = (np.array(list(futures.values())) != futures[best]).any(axis=0)
    return Zone(best, str(hours[differs.argmax()].date()) if differs.any() else None)


def _fitting(offsets: pd.Series) -> list[str]:
    """List the zones that agree with the offsets at each change, and now and then."""
    is_probed = offsets.ne(offsets.shift(1)) | offsets.ne(offsets.shift(-1))
    is_probed.iloc[:: len(offsets) // MOST_PROBES + 1] = True
    probes = offsets[is_probed.to_numpy()][::-1]
    moments = pd.DatetimeIndex(probes.index).tz_localize(UTC).to_pydatetime()
    pairs = list(zip(moments, probes, strict=True))
    return [
        zone.key
        for zone in map(ZoneInfo, sorted(available_timezones()))
        if "/" in zone.key
        and all(moment.astimezone(zone).utcoffset() == gap for moment, gap in pairs)
    ]


def is_set_back(wall: pd.Series) -> pd.Series:
    """Mark times without a zone that come twice because the clocks went back.

    That happens once a year, to a single hour of a weekend's night in autumn.
    """
    counts, dates = wall.groupby(wall).transform("size"), wall.dt
    is_likely = (counts == 2) & (dates.day_of_week >= 5) & ((dates.hour + 1) % 24 < 5)
    is_likely &= dates.month.isin((3, 4, 9, 10, 11))
    hours = dates.floor("h").where(is_likely)
    is_hourly = dates.hour.nunique() > 12
    return is_likely & is_hourly & (hours.groupby(dates.year).transform("nunique") == 1)
