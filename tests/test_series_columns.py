"""Forecasts of counts, of several series, with drivers, and with intervals."""

from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulenet as rn
from rulenet.workflows import fitting

DAYS = pd.date_range("2024-01-01", periods=207, name="day")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fitting, "MANY_ROWS", 0)  # One stretch is quicker than five.


@pytest.fixture(scope="module")
def shop():
    """Sales that follow today's price, a holiday, and the adverts of two days ago."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "price": random.uniform(4, 8, 207).round(2),
            "adverts": random.poisson(3, 207),
            "holiday": np.where(np.arange(207) % 17 == 15, "fair", None),
            "clerk": random.choice(["ann@example.org", "bob@example.org"], 207),
        },
        DAYS,
    )
    effects = -6 * table["price"] + 4 * table["adverts"].shift(2, fill_value=3)
    effects += 25 * table["holiday"].notna()
    return table.assign(sales=100 + effects + random.normal(size=207))


def stores(order):
    """Three wandering series, a hundred times apart in size."""
    steps = np.random.default_rng(0).normal(size=(60, 3)).cumsum(axis=0)
    wide = pd.DataFrame((50 + steps) * [1, 100, 0.01], DAYS[:60], [*"ABC"])
    long = wide.rename_axis(columns="store").stack().rename("sales").reset_index()
    return wide, long.sort_values(order, kind="stable")


def table(run, line):
    return pd.read_csv(StringIO(run(line)[0]))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_series_that_keeps_its_sign_is_forecast_so(sign):
    y = sign * np.arange(59.0, -1, -1)
    model = rn.RuleNetForecaster(lags=2).fit(y)
    assert (model.forecast(5, interval=0.9) * sign).min(axis=None) == 0
    assert rn.RuleNetForecaster(lags=2).fit(y - sign).forecast().item() * sign < -1
    assert model.forecast(1, y - sign).item() == pytest.approx(-2 * sign, abs=0.01)


def test_drivers_are_used_at_their_delays(shop):
    drivers, y = shop.drop(columns="sales"), shop["sales"]
    model = rn.RuleNetForecaster(lags=3, random_state=0)
    model.fit(y[:200], drivers=drivers[:200]).save("model")
    slopes = model.linear_part()
    assert slopes[["price", "adverts_lag_2"]].tolist() == pytest.approx(
        [-6, 4], abs=0.2
    )
    assert "example.org" not in Path("model").read_text(errors="ignore")
    for each in model, rn.load("model"):
        for forecast in (
            each.forecast(7, drivers=drivers[200:]),
            each.forecast(7, drivers=drivers[200:].reset_index(drop=True)),
            each.forecast(7, y[:200], drivers=drivers),
        ):
            assert forecast.index.equals(DAYS[200:])
            assert (forecast - y).abs().max() < 3.5
        rows = each.inputs(y, drivers=drivers)
        expected = each.predict(y, drivers=drivers)[rows.index]
        assert np.array_equal(each.rule_set().predict(rows), expected)
    with pytest.raises(ValueError, match="needs 'price' for step 8"):
        model.forecast(8, drivers=drivers[200:])
    with pytest.raises(ValueError, match="fitted with drivers, and needs 'price'"):
        model.predict(y)


def test_columns_are_drivers_if_named_or_if_they_go_on_ahead(run, shop):
    shop[:200].to_csv("past.csv")
    shop.assign(sales=shop["sales"][:200]).to_csv("plan.csv")
    alone, _ = run("fit past.csv --lags 3 --json")
    named = "--driver price --driver adverts --driver holiday"
    facts, _ = run(f"fit past.csv --lags 3 {named} --save model --json")
    assert facts["rmse"] < 1.5 and alone["rmse"] > 8 and not alone["drivers"]
    ahead = table(run, "predict model plan.csv --ahead 7 --interval 0.99")
    assert (
        shop["sales"][200:]
        .reset_index(drop=True)
        .between(ahead["low"], ahead["high"])
        .all()
    )
    assert "needs 'price'" in run("predict model past.csv --ahead 1", 2)[1][0]
    reasons = table(run, "predict model past.csv --reasons 1")["reason_1"]
    assert (
        reasons[:3].isna().all()
        and reasons[3:].str.contains("price|adverts|holiday").all()
    )
    assert run("evaluate model past.csv --json")[0]["rmse"] < 1.5
    assert "'price', 'adverts'" in run("fit plan.csv --lags 3 --json")[0]["drivers"]


@pytest.mark.parametrize(
    ("order", "times"),
    [
        ("day", lambda days, _: days),
        ("store", lambda days, _: days),
        ("day", lambda days, _: None),
        ("day", lambda days, store: days + pd.to_timedelta(store.map(ord) - 65, "h")),
        ("store", lambda days, _: 1900 + days.dt.day_of_year),
    ],
    ids=["interleaved", "stacked", "untimed", "staggered", "years"],
)
def test_several_series_are_told_apart(run, order, times):
    wide, long = stores(order)
    long = long.assign(day=times(long["day"], long["store"])).dropna(axis=1)
    long.rename(columns={"day": "year"}).to_csv("stores.csv", index=False)
    assert run("fit stores.csv --lags 2 --save model --json")[0]["series"] == "'store'"
    ahead = table(run, "predict model stores.csv --ahead 2")
    assert ahead["store"].tolist() == [*"AABBCC"]
    assert ahead["prediction"][::2].tolist() == pytest.approx(wide.iloc[-1], rel=0.04)
    predicted = table(run, "predict model stores.csv")["prediction"]
    assert (predicted / long["sales"].to_numpy() - 1).abs().max() < 0.1


def test_several_series_share_one_rule_set():
    y = stores("day")[1].set_index(["store", "day"])["sales"]
    new = pd.Series([1.0], pd.MultiIndex.from_tuples([("D", DAYS[59])]))
    with pytest.warns(UserWarning, match=r"left out 1 series.*'D'"):
        whole = pd.concat([y, new]).rename_axis(y.index.names)
        rn.RuleNetForecaster(lags=2, random_state=0).fit(whole).save("model")
    model = rn.load("model")
    rows = model.inputs(y)
    assert np.array_equal(model.rule_set().predict(rows), model.predict(y)[rows.index])
    assert model.forecast().index.tolist() == [(store, DAYS[60]) for store in "ABC"]
    with pytest.raises(ValueError, match=r"no series that the model knows.*'Z'"):
        model.predict(y.rename({"A": "Z"}))


@pytest.mark.parametrize("wanders", [False, True])
def test_intervals_hold_their_share_and_widen_only_as_they_must(wanders):
    steps = np.random.default_rng(0).normal(size=6000)
    y = steps.cumsum() if wanders else steps
    model = rn.RuleNetForecaster(lags=3, random_state=0).fit(y[:3000])
    for level in 0.5, 0.9:
        ends = model.predict(y, interval=level)[3000:]
        inside = (ends["low"] <= y[3000:]) & (y[3000:] <= ends["high"])
        assert inside.mean() == pytest.approx(level, abs=0.04)
    ends = model.forecast(25, interval=0.9)
    widths = (ends["high"] - ends["low"]).to_numpy()[[0, 3, 24]] / (2 * 1.645)
    assert widths == pytest.approx([1, 2, 5] if wanders else [1, 1, 1], rel=0.2)
    with pytest.raises(ValueError, match="interval must be"):
        model.forecast(interval=90)
