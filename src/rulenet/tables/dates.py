"""Dates as people write them."""

import re
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

DATE = (
    r"\d{4}-?Q\d|\d{4}[-/]\d\d?|\d\d?/\d{4}|.*\d[-/.]\d\d?[-/.]\d.*"
    r"|.*\d.*[A-Za-z]{3}.*\d.*|[A-Za-z]{3}.*\d{4}.*"
)
YEAR_MONTH, DAY = r"((?:18|19|20)\d\d)(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
RESPELLINGS = {
    f"^{YEAR_MONTH}{DAY}$": r"\1-\2-\3",
    f"^{YEAR_MONTH}$": r"\1-\2",
    r"^(\d{4})M(\d\d?)$": r"\1-\2",
    r"^(Q\d)[ /-]?(\d{4})$": r"\2\1",
    r"^(\d{4}) (Q\d)$": r"\1\2",
}
ISO_WEEK, MONTH_YEAR = r"\d{4}-W\d\d", r"[A-Za-z]{3}-\d\d"
ZONE = r"(?:Z| ?UTC| ?[-+]\d\d(?::?\d\d)?)$"
ZONED_MIDNIGHT = rf"[ T]00:00(?::00(?:\.0+)?)?{ZONE}"
# Codes such as 1.2.3 and 1001-1 would pass for dates.
HAS_YEAR = re.compile(r"(1[5-9]|2\d)\d\d|[-/. ]\d\d( |$)")
SAMPLE = 20


def has_dates(column: pd.Series) -> bool:
    """Say whether most text is dates, or every number is one such as 20240131."""
    cells, compact = column.dropna(), re.compile(f"{YEAR_MONTH}{DAY}?")
    if column.dtype != "str":
        return len(cells) > 0 and all(compact.fullmatch(str(cell)) for cell in cells)
    sample = cells[:SAMPLE].tolist()
    if not (likely := list(filter(HAS_YEAR.search, sample))):
        return False
    return 2 * int(as_dates(pd.Series(likely), day_first=False).count()) > len(sample)


def as_dates(column: pd.Series, day_first: bool) -> pd.Series:
    """Read dates, as UTC if they name a zone and an hour. Other text becomes NaT."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if column.dtype.kind == "M":
        return (
            column.dt.tz_convert(None)
            if is_utc(column)
            else column.dt.tz_localize(None)
        )
    text = column.astype("str")
    top = text.dropna()[:2]
    if top.str.fullmatch(ISO_WEEK).all():
        return pd.to_datetime(text + "-1", format="%G-W%V-%u", errors="coerce")
    # Jan-01 is a day if Jan-02 comes next.
    if top.str.fullmatch(MONTH_YEAR).all() and top.str[:3].is_unique:
        return _unwrapped(pd.to_datetime(text, format="%b-%y", errors="coerce"))
    for pattern, spelling in RESPELLINGS.items():
        if top.str.match(pattern).all():
            text = text.str.replace(pattern, spelling, regex=True)
    if _are_zoned_days(text):
        text = text.str.replace(ZONED_MIDNIGHT, "", regex=True)
    text = text.where(text.str.fullmatch(DATE))
    is_iso = text.dropna().str.match(r"\d{4}[-/.]\d").all()
    read: Any = partial(pd.to_datetime, errors="coerce", utc=True)
    with warnings.catch_warnings(action="ignore"):  # That the first has no set format.
        dates = (
            read(text, format="ISO8601") if is_iso else read(text, dayfirst=day_first)
        )
    if (is_odd := dates.isna() & text.notna()).any():  # One by one, which is slow.
        dates[is_odd] = read(
            text[is_odd], format="mixed", dayfirst=day_first and not is_iso
        )
    dates = dates.dt.tz_convert(None)
    return dates if top.str.contains(r"\d{4}").any() else _unwrapped(dates)


def is_utc(column: pd.Series) -> bool:
    """Say whether `as_dates` turns these times from their own zone to UTC."""
    if column.dtype.kind == "M":
        local = column.dt.tz_localize(None)
        return bool(column.dt.tz) and not local.equals(local.dt.normalize())
    has_zone = re.search(rf":\d\d(?:\.\d+)?{ZONE}", str(column.iloc[0]))
    return bool(has_zone) and not _are_zoned_days(column.astype("str"))


def _are_zoned_days(text: pd.Series) -> bool:
    parts = text[:2], text  # The first two say no sooner.
    return all(part.str.contains(ZONED_MIDNIGHT).all() for part in parts)


def _unwrapped(dates: pd.Series) -> pd.Series:
    """Mend years of two digits that were put in different centuries, as 68 and 69."""
    years = np.unique(dates.dt.year.dropna())
    if len(years) < 2 or np.ptp(years) < 99:
        return dates
    is_late = dates.dt.year > years[np.diff(years).argmax()]
    return dates.mask(is_late, dates - pd.DateOffset(years=100))


def shown_order(column: pd.Series) -> bool | None:
    """Say whether the day comes before the month, if a number above 12 shows it."""
    if column.dtype.kind != "O" or not re.match(r"\d\d?[-/.]", str(column.iloc[0])):
        return None
    parts = column.astype("str").str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").astype(float)
    first, second = parts.gt(12).any()
    if first and second:
        raise ValueError("the dates mix day first with month first")
    return bool(first) if first or second else None


def is_day_first(column: pd.Series) -> bool:
    """Take the order that the dates show, or else the one that spaces them evenly."""

    def unevenness(day_first: bool) -> float:
        gaps = (
            as_dates(column[:1000], day_first).sort_values().diff().dt.total_seconds()
        )
        return gaps.max() / max(gaps.median(), 1)

    shown = shown_order(column)
    return bool(unevenness(True) < unevenness(False)) if shown is None else shown
