"""LCSClassifier's bits keep the answer, and its file keeps nothing private."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rulenet as rn
from rulenet.storage import file

GRADES = ["low", "mid", "high", "severe", "extreme"]


@pytest.fixture(scope="module")
def X():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((6000, 3)), columns=[*"abc"])
    number = random.integers(300, size=6000)
    return table.assign(
        store=[f"s{each}" for each in number],
        day=pd.to_datetime(random.integers(18_000, 19_500, 6000), unit="D"),
        serial=2**60 + random.integers(6, size=6000),
    )


def number(X):
    return X["store"].str[1:].astype(int)


def fitted(X, y, **settings):
    return rn.LCSClassifier(random_state=0, **settings).fit(X, y)


def reloaded(model):
    return type(model).from_contents(model.to_contents())


@pytest.mark.parametrize(
    "concept",
    [
        lambda X: X["a"] > 0.98,
        lambda X: (X["a"] - 0.5).abs() < 0.02,
        lambda X: (X["a"] * 12).astype(int),
        lambda X: (X["a"] > 0.47) ^ (X["b"] > 0.53),
        lambda X: number(X) >= 295,
        lambda X: number(X) % 7,
        lambda X: (number(X) % 2 == 0) & (X["a"] > 0.4),
        lambda X: (X["day"].dt.month == 12) | (X["day"].dt.day_of_week == 6),
        lambda X: X["serial"] > 2**60 + 3,
    ],
    ids=["tail", "band", "ranges", "xor", "five", "groups", "both", "dates", "long"],
)
def test_each_class_is_found_in_new_rows(X, concept):
    y, new = concept(X), X[5000:]
    model = reloaded(fitted(X[:5000], y[:5000], trials=40_000))
    predicted = model.predict(new)
    assert (predicted == y[5000:]).groupby(y).mean().min() > 0.94
    assert np.array_equal(model.rule_set().predict(new), predicted)
    assert np.allclose(model.rule_set().predict_proba(new), model.predict_proba(new))


def test_the_one_column_that_matters_is_found_among_thousands():
    X = np.random.default_rng(0).random((150, 5000))
    model = fitted(X[:100], X[:100, -1] > 0.3)
    assert model.score(X[100:], X[100:, -1] > 0.3) > 0.95


def test_bins_is_a_limit(X):
    table = rn.Table(X[["a"]], (X["a"] * 12).astype(int), bins=4)
    assert table.schema.width == 3


def test_thresholds_lie_between_values():
    X = pd.DataFrame({"dose": [0.1, 0.2, 0.3, 0.4, 0.5] * 20})
    model = fitted(X, X["dose"] > 0.35)
    assert model.score(X.astype("float32"), X["dose"] > 0.35) == 1
    assert "0.35" in str(model)


def test_a_blank_counts_as_a_usual_value():
    X = pd.DataFrame({"x": np.arange(1000.0)})
    y = (X["x"] - 900).clip(0) // 10
    assert fitted(X, y).predict(X[:1] * np.nan).tolist() == [0]


def test_ordered_categories_keep_their_order():
    def grades(*names):
        return pd.DataFrame({"grade": pd.Categorical(names, GRADES, True)})

    X = grades(*["low", "mid", "high", "extreme", "extreme"] * 20)
    model = reloaded(fitted(X, X["grade"] >= "high"))
    assert model.predict(grades("severe", None, "low")).tolist() == [True, True, False]


@pytest.mark.parametrize(
    "table",
    [
        lambda ages: pd.DataFrame({"band": pd.cut(ages, [0, 18, 65, 90])}),
        lambda ages: pd.DataFrame({"age": [Decimal(int(age)) / 4 for age in ages]}),
        lambda ages: pa.table({"age": ages, "ward": ["a", "b"] * 45}),
    ],
)
def test_it_takes_the_tables_that_rulenet_does(table):
    ages = np.arange(1, 91)
    assert fitted(table(ages), ages > 65).score(table(ages), ages > 65) == 1


@pytest.mark.parametrize("learner", [None, rn.RBNLCS(population_size=50)])
def test_a_file_holds_no_rows_unless_asked(X, learner):
    def kept(**settings):
        model = fitted(
            X[["a", "b"]], X["a"] > 0.5, learner=learner, trials=300, **settings
        )
        copy = reloaded(model)
        assert np.array_equal(copy.predict(X[["a", "b"]]), model.predict(X[["a", "b"]]))
        return sum(array.nbytes for array in model.to_contents().arrays.values()), copy

    (small, bare), (large, _) = kept(), kept(keep_rows=True)
    assert small < large and not len(bare.learner_.engine_.state.examples)


def test_a_file_holds_only_values_that_its_rules_name(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = np.arange(400)
    X = pd.DataFrame({"email": [f"p{row % 200}@example.org" for row in rows]})
    X = X.assign(ward=[f"ward-{row % 3}" for row in rows], age=rows % 70)
    X.assign(is_old=X["age"] > 40).to_csv("people.csv", index=False)
    run("fit people.csv --learner xcs --use email --trials 2000 --save model")
    assert "example.org" not in str(file.read("model").header)
    assert run("evaluate model people.csv --json")[0]["accuracy"] == 1
    model = fitted(X[["ward"]], X["ward"] == "ward-1", trials=1)
    model.learner_.set_rules({"condition": ["#1#"], "action": [True]})
    saved = str(model.to_contents().header)
    assert "ward-1" in saved and "ward-0" not in saved
    assert reloaded(model).predict(X[["ward"]][:3]).tolist() == [False, True, False]


def test_exact_classes_get_few_rules_and_noisy_ones_many():
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 10))
    exact = fitted(X[:1000] > 0, (X[:1000, 0] > 0) & (X[:1000, 1] > 0))
    assert len(exact.rules()) < 10 and exact.learner_.recipe_["discovery"] == "replay"
    y = X[:, :6].sum(axis=1) + random.logistic(size=4000) > 0
    scores = [
        fitted(X[:1000], y[:1000], learner=learner).score(X[1000:], y[1000:])
        for learner in (None, rn.XCS(discovery="replay"))
    ]
    assert scores[0] > scores[1] + 0.02
