"""Forecasts keep to the calendar: absent days, changes of clocks, and odd months."""

import numpy as np
import pandas as pd
import pytest
from pandas.tseries import offsets
from pandas.tseries.holiday import USFederalHolidayCalendar

import rulenet as rn


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def fitted(y, times=None, lags=2, **settings):
    model = rn.RuleNetForecaster(lags=lags, random_state=0, **settings).fit(y, times)
    return type(model).from_contents(model.to_contents())


def peaks(hours):
    return 10 + 30 * (hours.hour == 8) + noise(len(hours))


@pytest.mark.parametrize(
    ("spelling", "step"),
    [
        ("%d/%m/%Y", "D"),
        ("%m/%d/%y", "D"),
        ("%d.%m.%Y", "MS"),
        ("%m/%d/%Y", "MS"),
        ("%Y/%m/%d", "QE"),
        ("%Y%m%d", "D"),
        ("%Y-%m-%dT00:00:00+01:00", "D"),
        ("%b %Y", "MS"),
        ("%d-%b-%y", "W"),
        ("%m/%d/%Y %I:%M %p", "30min"),
        *(
            ("%Y-%m-%d", step)
            for step in (
                "B",
                "2W",
                "4W",
                "YE",
                "BME",
                "BMS",
                "BQE",
                "BYE",
                "SME",
                "SMS",
            )
        ),
        *(("%Y-%m-%d", step) for step in ("WOM-1MON", "WOM-3FRI", "LWOM-SUN", "10D")),
        ("%Y-%m-%d", offsets.CustomBusinessDay(weekmask="Mon Wed Fri")),
        ("%Y-%m-%d", offsets.CustomBusinessDay(weekmask="Tue Fri")),
        ("%Y-%m-%d %H:%M", offsets.CustomBusinessHour(weekmask="1111111")),
    ],
    ids=str,
)
def test_a_forecast_goes_on_by_the_calendar(spelling, step):
    dates = pd.date_range("2021-01-01", periods=54, freq=step)
    forecast = fitted(np.arange(40.0), dates[:40].strftime(spelling)).forecast(14)
    assert forecast.index.tolist() == dates[40:].tolist()
    assert forecast.tolist() == pytest.approx(range(40, 54), abs=0.05)


@pytest.mark.parametrize(
    "step",
    [offsets.CustomBusinessMonthEnd, offsets.CustomBusinessDay],
)
def test_holidays_do_not_hide_the_calendar(step):
    holidays = step(calendar=USFederalHolidayCalendar())
    dates = pd.date_range(end="2023-08-31", periods=83, freq=holidays)
    assert fitted(noise(80), dates[:80]).forecast(3).index.tolist() == list(dates[80:])


@pytest.mark.parametrize(("step", "moved"), [("h", "2min"), ("W", "1D"), ("MS", "3D")])
def test_times_may_be_a_little_off(step, moved):
    dates = pd.date_range("2021-01-01", periods=62, freq=step)
    shifts = np.random.default_rng(0).random(60) * pd.Timedelta(moved)
    forecast = fitted(np.arange(60.0), dates[:60] + shifts).forecast(2)
    assert abs(forecast.index - dates[60:]).max() <= pd.Timedelta(moved)
    assert forecast.tolist() == pytest.approx([60, 61], abs=0.05)


@pytest.mark.parametrize("absent", [0.2, 0.5, 0.7])
@pytest.mark.parametrize("step", ["D", "B"])
def test_absent_days_spoil_neither_the_week_nor_the_trend(absent, step):
    days = pd.date_range("2024-01-01", periods=308, freq=step)
    truth = pd.Series(50 + np.arange(308) / 2 + 30 * (days.day_of_week == 4), days)
    is_kept = np.random.default_rng(1).random(300) > absent
    is_kept[-1] = True
    forecast = fitted((truth + noise(308))[:300][is_kept], lags=7).forecast(8)
    assert forecast.index.tolist() == list(days[300:])
    assert (forecast - truth).abs().max() < 3.5


@pytest.mark.filterwarnings("ignore:the times fit several zones")
@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("zone", "end"),
    [
        ("Europe/Berlin", "2024-10-26 23:00"),
        ("Europe/Berlin", "2024-10-27 05:00"),
        ("Europe/London", "2024-11-05 12:00"),
        ("America/New_York", "2024-03-09 20:00"),
        ("Australia/Sydney", "2024-04-07 06:00"),
        ("Asia/Kolkata", "2024-10-26 23:00"),
    ],
)
def test_a_peak_keeps_its_local_hour_when_clocks_change(zone, end, as_text):
    hours = pd.date_range(end=end, periods=400, freq="h", tz=zone)
    later = pd.date_range(hours[-1], periods=49, freq="h")[1:]
    times = hours.astype("str") if as_text else hours
    forecast = fitted(peaks(hours), times, lags=24).forecast(48)
    assert forecast.index.tolist() == later.tolist()
    assert (forecast > 25).tolist() == list(later.hour == 8)


def test_a_guessed_zone_is_said_and_can_be_corrected():
    hours = pd.date_range("2024-10-10", "2024-10-29", freq="h", tz="Africa/Maputo")
    y, text = peaks(hours), hours.astype("str")
    with pytest.warns(
        UserWarning, match="part on 2024-10-27: Europe/Berlin is assumed"
    ):
        (model := fitted(y[:400], text[:400])).forecast(24)
    assert model.forecast(9, y, text).idxmax() == hours[-1] + pd.Timedelta("8h")
    told = fitted(y[:400], hours[:400].tz_convert("UTC"), zone="Africa/Maputo")
    assert told.forecast(24).idxmax() == hours[416]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("step", ["h", "15min"])
@pytest.mark.parametrize("day", ["2024-10-29", "2024-04-02"])
def test_local_times_without_a_zone_may_repeat_or_skip_an_hour(day, step):
    hours = pd.date_range(end=day, periods=600, freq=step, tz="Europe/Berlin")
    model = fitted(y := peaks(hours), wall := hours.tz_localize(None))
    assert model.forecast(40).idxmax().hour == 8
    assert np.abs(model.predict(y, wall) - y)[2:].max() < 5


def test_a_logger_may_ignore_summer_time():
    hours = pd.date_range("2024-03-29", periods=62, freq="2h", tz="Europe/Berlin")
    forecast = fitted(np.arange(60.0), hours[:60]).forecast(2)
    assert forecast.index.tolist() == list(hours[60:])


def test_times_without_a_pattern_count_rows():
    seconds = np.random.default_rng(0).exponential(9000, 60).cumsum().round()
    forecast = fitted(np.arange(60.0), pd.to_datetime(seconds, unit="s")).forecast(2)
    assert forecast.to_dict() == pytest.approx({1: 60, 2: 61})
