"""RuleNet on each kind of column: numbers, categories, dates, blanks and groups."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from clinic import estimator
from sklearn.metrics import log_loss

import rulenet as rn


def classifier(**parameters):
    return estimator("two classes", **parameters)


def regressor(**parameters):
    return estimator("number", **parameters)


@pytest.mark.parametrize("model", [classifier(), regressor(), regressor(soft=False)])
@pytest.mark.parametrize("cut", [0.15, 0.35])
def test_float32_gives_the_same_answers(model, cut):
    X = pd.DataFrame({"dose": [0.1, 0.2, 0.3, 0.4, 0.5] * 20})
    for seen, other in (X, X.astype("float32")), (X.astype("float32"), X):
        assert model.fit(seen, X["dose"] > cut).score(other, X["dose"] > cut) > 0.9999


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64", object])
def test_long_whole_numbers_do_not_merge(dtype, tmp_path):
    X = pd.DataFrame({"code": [5, *(2**62 + n for n in range(4))] * 20}, dtype=dtype)
    y = np.tile([0, 0, 1, 1, 0], 20)
    classifier().fit(X, y).save(tmp_path / "model")
    assert rn.load(tmp_path / "model").score(X, y) == 1


@pytest.mark.parametrize("stores", [1000, 1001, 3000])
def test_the_telling_few_of_many_categories_are_found(stores):
    store = np.repeat(np.arange(stores), 6)
    X = pd.DataFrame({"store": [f"s{i}" for i in store]})
    y = np.where(store >= stores - 5, 100.0, 1.0)
    assert regressor().fit(X, y).score(X, y) > 0.999


def test_a_level_that_training_lacks_takes_its_place_in_the_order():
    levels = ["none", "low", "mid", "high", "severe", "extreme"]
    X = pd.DataFrame({"grade": pd.Categorical(levels, levels, ordered=True)})
    seen = X.iloc[[1, 2, 3, 5] * 25]
    model = classifier().fit(seen, seen["grade"] >= "high")
    assert model.predict(X).tolist() == [False] * 3 + [True] * 3
    assert model.predict(X.astype(str)).tolist() == [False] * 3 + [True] * 3


def test_bands_are_inputs_and_targets():
    ages = pd.Series(np.arange(1, 91))
    bands = pd.cut(ages, [0, 18, 65, 90])
    assert (
        classifier().fit(bands.to_frame(), ages > 65).score(bands.to_frame(), ages > 65)
        == 1
    )
    assert classifier().fit(ages.to_frame(), bands).predict([[30]]) == ["(18, 65]"]


@pytest.mark.parametrize("library", [lambda X: X, pl.from_pandas])
def test_the_month_the_weekday_and_the_trend_of_a_date_are_learned(library, tmp_path):
    days = pd.Series(pd.date_range("2021-01-01", periods=1000))
    y = (
        5 * days.dt.month.isin([12, 1, 2])
        + 3 * (days.dt.day_of_week > 4)
        + days.index / 200
    )
    X = library(pd.DataFrame({"sold": days.dt.date}))
    regressor().fit(X, y).save(tmp_path / "model")
    model = rn.load(tmp_path / "model")
    assert model.score(X, y) > 0.999 and model.feature_importances_ == [1]
    assert "month(sold) in {1, 2, 12}" in str(model) and "sold from 202" in str(model)
    assert model.set_params(warm_start=True).fit(X, y).score(X, y) > 0.999


@pytest.mark.parametrize("soft", [True, False])
@pytest.mark.parametrize("blanks", [0, 1])
@pytest.mark.parametrize("column", ["area", "age", "town", "pool"])
def test_a_blank_column_leaves_the_mean_prediction(column, blanks, soft):
    generator = np.random.default_rng(0)
    X = pd.DataFrame(
        {"area": generator.lognormal(size=600), "age": generator.random(600)}
    )
    X = X.assign(town=generator.choice([*"abc"], 600), pool=generator.random(600) < 0.3)
    y = (
        X["area"]
        + 4 * X["age"].between(0.3, 0.7)
        + 5 * (X["pool"] & (X["town"] == "a"))
    )
    X[column] = X[column].mask(X.index < blanks)
    model = regressor(soft=soft, max_rules=8).fit(X, y)
    shift = model.predict(X.assign(**{column: np.nan})) - model.predict(X)
    assert abs(shift.mean()) < 0.03 * y.std()


@pytest.mark.parametrize(("noise", "cuts"), [(1, [7]), (0, [3]), (1, [3, 6])])
def test_a_blank_column_leaves_the_mean_probability(noise, cuts):
    generator = np.random.default_rng(0)
    X = pd.DataFrame(
        {"debt": generator.lognormal(size=800), "age": generator.random(800)}
    )
    risk = 2 * X["debt"] + noise * (3 * X["age"] + generator.logistic(size=800))
    model = rn.RuleNetClassifier(random_state=0).fit(X, np.digitize(risk, cuts))
    usual = model.predict_proba(X)[:, -1]
    for column in X:
        blanked = model.predict_proba(X.assign(**{column: np.nan}))[:, -1]
        assert abs(blanked.mean() - usual.mean()) < 0.1 * usual.std()


@pytest.mark.parametrize("family", [rn.RuleNetClassifier, rn.LCSClassifier])
def test_dates_may_be_text_as_read_csv_leaves_them(family):
    days = pd.date_range("2021-01-01", periods=1095)
    X, y = pd.DataFrame({"day": days.strftime("%Y-%m-%d")}), days.month == 12
    model = family(random_state=0).fit(X[:730], y[:730])
    assert model.score(X[730:], y[730:]) == 1


def test_small_whole_numbers_may_be_codes():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.integers(12, size=(400, 2)), columns=["job", "years"])
    y = 3 * X["job"].isin([2, 7]) + X["years"] + generator.normal(0, 0.5, 400)
    conditions = regressor().fit(X, y).rules()["condition"]
    assert "job in {2, 7}" in set(conditions)
    assert not conditions.str.contains("years (?:in|not|!?=)").any()


def visits(seed):
    """Six visits a patient, whose outcome is mostly the patient's own."""
    generator = np.random.default_rng(seed)
    patient = np.repeat(np.arange(120), 6)
    X = pd.DataFrame(generator.normal(size=(120, 4))[patient], columns=[*"abcd"])
    X = X.assign(id=patient + 1000 * seed, name=[f"p{seed}-{p}" for p in patient])
    X["dose"] = generator.normal(size=len(X))
    risk = X["a"] + X["dose"] + generator.normal(0, 3, 120)[patient]
    return X, risk + generator.logistic(size=len(X)) > 0


def test_groups_stop_patients_from_being_learned_by_heart():
    (X, y), (new, truth) = visits(0), visits(1)
    plain, grouped = classifier().fit(X, y), classifier().fit(X, y, groups=X["name"])
    assert not grouped.feature_importances_[4:6].any()
    losses = [log_loss(truth, model.predict_proba(new)) for model in (grouped, plain)]
    assert losses[0] < np.log(2) + 0.02 < losses[1]
    with pytest.raises(ValueError, match="groups should have a label for each"):
        grouped.fit(X, y, groups=X["name"][1:])


def test_a_few_large_groups_leave_the_effects_within_them():
    generator = np.random.default_rng(0)
    X, hospital = generator.normal(size=(1500, 3)), np.arange(1500) % 5
    y = X[:, 0] / 2 + hospital + generator.normal(size=1500)
    model = regressor().fit(np.c_[X, hospital], y, groups=hospital)
    assert model.feature_importances_[0] > 0.9


def test_ordered_classes_share_one_score():
    generator = np.random.default_rng(0)
    X, levels = generator.normal(size=(1400, 4)), ["poor", "fair", "good", "best"]
    y = pd.qcut(X[:, 0] - X[:, 1] + generator.normal(size=1400), 4, levels)
    model = classifier(monotone={0: 1}).fit(X[:400], y[:400])
    chances = pd.DataFrame(model.predict_proba(X[400:]), columns=model.classes_)[levels]
    steps = np.diff(np.log(chances), axis=1)
    assert np.ptp(steps - steps[:, :1], axis=0).max() < 1e-9
    assert (
        log_loss(y[400:].codes, chances) < 1.05 and steps.mean(axis=1) @ X[400:, 0] > 0
    )
