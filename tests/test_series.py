"""Forecasting a series from its past, in Python and on the command line."""

import pickle
import re
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulenet as rn
from rulenet.storage import file

DAYS = pd.date_range("2020-01-01", periods=400, name="day")


def switching(count=400):
    """Make a series that no line follows: it jumps whenever it has been high."""
    noise, values = np.random.default_rng(0).normal(size=count), [0.0]
    for each in noise[1:]:
        values.append(round(0.6 * values[-1] - 5 * (values[-1] > 1) + 0.5 + each, 2))
    return pd.Series(values, DAYS[:count], name="sales")


@pytest.fixture(scope="module")
def model():
    return rn.RuleNetForecaster(lags=3, random_state=0).fit(switching(300))


@pytest.fixture(autouse=True)
def sales(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (series := switching()).to_csv("sales.csv")
    return series


def frame(text):
    return pd.read_csv(StringIO(text))


def test_rules_beat_both_baselines_which_are_what_they_claim(run, sales):
    facts, _ = run("fit sales.csv --lags 3 --seed 0 --json")
    assert facts["rmse"] < 0.85 * min(
        facts["autoregression_rmse"], facts["baseline_rmse"]
    )
    y = sales.to_numpy()
    X = np.array(
        [[1, *y[step - 3 : step]] if step > 2 else [0] * 4 for step in range(400)]
    )
    tested, errors = np.arange(400 - facts["tested_rows"], 400), []
    for steps in np.array_split(tested, 5):
        slopes = np.linalg.lstsq(X[3 : steps[0]], y[3 : steps[0]])[0]
        errors += list(X[steps] @ slopes - y[steps])
    assert facts["autoregression_rmse"] ** 2 == pytest.approx(
        np.mean(np.square(errors))
    )
    assert facts["baseline_rmse"] ** 2 == pytest.approx(
        np.mean(np.diff(y)[tested - 1] ** 2)
    )


def test_a_prediction_knows_nothing_of_its_own_step_or_later(model, sales):
    changed = sales.mask(sales.index >= DAYS[200], 50)
    before, after = model.predict(sales), model.predict(changed)
    assert np.array_equal(before[:201], after[:201], equal_nan=True)
    assert before[201] != after[201] and np.isnan(before).sum() == 3


def test_the_rule_set_is_the_model(model, sales):
    rows = pd.DataFrame({f"lag_{k}": sales.shift(k) for k in (1, 2, 3)})[3:]
    days, rules = rows.index, model.rule_set()
    rows = rows.assign(weekday=days.day_of_week + 1, day_of_month=days.day)
    assert set(rules.inputs) == set(rows) and len(model.rules()) > 1
    assert np.array_equal(rules.predict(rows), model.predict(sales)[3:])
    assert np.array_equal(model.inputs(sales), rows[rules.inputs])
    assert all(condition in str(model) for condition in rules.conditions())


def test_noise_gets_no_rules_and_a_trend_goes_on():
    noise = np.random.default_rng(1).normal(size=500)
    assert len(rn.RuleNetForecaster(lags=4, random_state=0).fit(noise).rules()) == 1
    line = rn.RuleNetForecaster(lags=2).fit(list(range(0, 90, 3)))
    assert line.forecast(3).tolist() == pytest.approx([90, 93, 96], abs=0.01)
    assert rn.RuleNetForecaster(lags=2).fit(
        [5] * 20
    ).forecast().item() == pytest.approx(5)


def test_a_forecast_builds_on_its_own_steps(model, sales):
    forecast = model.forecast(4)
    assert forecast.index.equals(DAYS[300:304])
    assert np.allclose(
        model.predict(pd.concat([sales[:300], forecast]))[300:], forecast
    )


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_a_forecast_skips_the_days_that_training_lacks(zone):
    days = pd.bdate_range("2024-01-01", periods=207, tz=zone)
    y = pd.Series(np.random.default_rng(0).normal(size=207), days)
    y += 9 * (days.day_of_week == 4)
    rn.RuleNetForecaster(lags=1, random_state=0).fit(y[:202]).save("model")
    forecast = rn.load("model").forecast(5)
    assert forecast.index.equals(days[202:].tz_localize(None))
    assert forecast.gt(4).tolist() == [False, False, True, False, False]


def test_a_missing_row_is_a_missing_value(model, sales):
    holed = model.predict(sales.mask(sales.index == DAYS[50]))
    assert np.allclose(
        np.delete(holed, 50)[3:], model.predict(sales.drop(DAYS[50]))[3:]
    )


def test_a_saved_model_is_whole_and_a_spoiled_one_is_refused(model, sales):
    model.save("model")
    for copy in rn.load("model"), pickle.loads(pickle.dumps(model)):
        assert str(copy) == str(model) and copy.forecast(3).equals(model.forecast(3))
    header, arrays = model.to_contents()
    file.write("model", file.Contents(header, arrays | {"tail": np.ones(2)}))
    with pytest.raises(ValueError, match="tail should hold"):
        rn.load("model")


def test_a_file_may_go_on_from_training_and_run_backwards(run, model, sales):
    model.save("model")
    sales[300:][::-1].to_csv("later.csv")
    expected = model.predict(sales)[300:]
    out, notes = run("predict model later.csv")
    assert np.allclose(frame(out)["prediction"][::-1], expected) and not notes
    facts, _ = run("evaluate model later.csv --json")
    assert facts["rmse"] ** 2 == pytest.approx(((expected - sales[300:]) ** 2).mean())
    Path("dates.csv").write_text("day\n2020-10-28\n2020-10-29\n")
    assert np.allclose(
        frame(run("predict model dates.csv")[0])["prediction"], model.forecast(3)[1:]
    )
    ahead = frame(run("predict model sales.csv --ahead 2")[0])
    assert ahead["day"].tolist() == ["2021-02-04", "2021-02-05"]


def test_the_dates_may_come_last(run, sales):
    sales.reset_index().iloc[:40, ::-1].to_csv("turned.csv", index=False)
    facts, _ = run("fit turned.csv --lags 1 --json")
    assert (facts["target"], facts["time"]) == ("sales", "day")


def test_a_lone_column_is_a_series(run, sales):
    sales.to_csv("lone.csv", index=False)
    assert run("fit lone.csv --lags 2 --save model --json")[0]["time"] is None
    out, (note,) = run("predict model lone.csv")
    assert frame(out)["prediction"].isna().tolist() == [True] * 2 + [False] * 398
    assert "earliest 2 row" in note
    assert frame(run("show model --csv")[0])["times"].tolist()[-2:] == [
        "lag_1",
        "lag_2",
    ]
    Path("lone.csv").write_text("sales\n1\n2\n\n3\n")
    assert len(run("predict model lone.csv")[0].split()) == 1 + 4


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (
            ("2020-01-05", "2020-01-04"),
            "--lags 2",
            "row 5 of 'day' comes twice.*--ignore",
        ),
        (("2020-01-05", "soon"), "--lags 2", "'soon' in row 5 of 'day' is not a date"),
        (("", ""), "--lags 200", "needs 610 values"),
        (("", ""), "--lags 0", "lags must be"),
        (("", ""), "--lags 2 --target day", "needs numbers"),
        (("", ""), "--lags 2 --time dy", "'dy'"),
        (("", ""), "--lags 2 --driver sales", "two roles"),
        (("", ""), "--driver day", "give --lags"),
        (("", ""), "--lags 2 --set zone=Mars", "unknown time zone"),
        (("", ""), "--lags 2 --learner xcs", "only classifies"),
    ],
)
def test_a_mistake_gets_one_line(run, change, options, cause):
    Path("sales.csv").write_text(Path("sales.csv").read_text().replace(*change))
    (note,) = run(f"fit sales.csv {options}", 2)[1]
    assert re.search(cause, note)


@pytest.mark.parametrize(
    ("step", "spelling", "following"),
    [
        ("MS", "{:%b-%y}", "1971-01-01"),  # 68 and 69 lie either side of a pivot.
        ("ME", "{:%Y-%m-%d}", "2001-02-28"),
        ("MS", "{:%Y%m}", "2001-01-01"),
        ("MS", "{:%YM%m}", "2001-01-01"),
        ("QS", "Q{0.quarter} {0.year}", "2001-01-01"),
        ("QS", "{0.year} Q{0.quarter}", "2001-01-01"),
        ("W-MON", "{:%G-W%V}", "2001-01-15"),
    ],
)
def test_the_newest_row_may_come_first(step, spelling, following):
    dates = pd.date_range(end=following, periods=41, freq=step)[-2::-1]
    times = [spelling.format(date) for date in dates]
    model = rn.RuleNetForecaster(lags=2).fit(np.arange(40.0)[::-1], times)
    assert model.forecast().to_dict() == {pd.Timestamp(following): pytest.approx(40)}


def test_falling_times_that_are_not_understood_are_refused(run, tmp_path):
    rows = [f"{2020 - row // 12},{12 - row % 12},{row}.5" for row in range(48)]
    (path := tmp_path / "s.csv").write_text("\n".join(["year,month,sales", *rows]))
    assert "newest row may be first" in run(f"fit {path} --lags 2", 2)[1][0]


def test_dates_may_be_whole_numbers(run, sales):
    sales.set_axis(DAYS.strftime("%Y%m%d"))[-40:].to_csv("whole.csv")
    assert "(a step is 1 day)" in run("fit whole.csv --lags 1 --save model")[0]
    assert "\n2021-02-04," in run("predict model whole.csv --ahead 1")[0]
