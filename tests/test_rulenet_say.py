"""What makes a RuleNet fit to sign: support, honest figures, and the analyst's say."""

import numpy as np
import pandas as pd
import pytest
from clinic import KINDS, clinic, estimator, fitted
from sklearn.base import clone
from sklearn.inspection import permutation_importance

import rulenet as rn
from rulenet.ruleset.model import restore


def houses(rows=400, seed=0):
    generator = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "area": generator.lognormal(7, 0.5, rows).round(),
            "age": generator.integers(0, 100, rows),
            "pool": generator.random(rows) < 0.3,
            "town": generator.choice(["north", "south", "east"], rows),
        }
    )
    price = X["area"] * (1 + X["pool"] / 2) * (50 + (X["age"] - 60) ** 2 / 30)
    return X, (price * generator.lognormal(0, 0.2, rows)).rename("price")


def loans(rows=3000, seed=0):
    generator = np.random.default_rng(seed)
    X = pd.DataFrame(generator.normal(size=(rows, 5)), columns=[*"abcde"])
    risk = X["a"] + X["b"].abs() - X["c"] / 2 + generator.logistic(size=rows)
    return X, pd.Series(np.where(risk > 4, "default", "repaid"))


def refittable(kind):
    return restore(fitted(kind).to_contents())


def test_no_rule_rests_on_three_houses_and_no_price_is_negative():
    X, y = houses()
    y[X["area"].nlargest(3).index] *= 10
    model = estimator("number").fit(X, y)
    held = model.rule_set().strengths(X)
    assert (held.sum(axis=0) ** 2 / (held**2).sum(axis=0)).min() > 9.9
    odd = X.apply(
        lambda cells: cells.sample(frac=1, random_state=len(cells.name)).array
    )
    assert model.predict(odd.assign(area=1)).min() >= 0
    assert model.fit(X, -y).predict(odd.assign(area=1)).max() <= 0


def test_a_rule_that_only_corrects_others_says_so():
    generator = np.random.default_rng(0)
    ill = generator.random(2000) < 0.5
    X = pd.DataFrame({"ill": ill, "treated": ill ^ (generator.random(2000) < 0.15)})
    y = 4 * X["ill"] - 1.5 * X["treated"] + generator.logistic(size=2000) > 1
    model = estimator("two classes").fit(X, y)
    rules = model.rules().set_index(model.rules()["condition"].str.split().str[0])
    assert rules["corrects"].to_dict() == {
        "always": False,
        "ill": False,
        "treated": True,
    }
    assert str(model).count("(corrects others)") == 1


def test_importance_is_that_of_permutation():
    X, y = houses(1000)
    X["twin"] = X["area"] + np.random.default_rng(1).normal(0, 50, 1000)
    model = estimator("number").fit(X, y)
    drops = permutation_importance(model, X, y, random_state=0).importances_mean
    assert model.feature_importances_ == pytest.approx(drops / drops.sum(), abs=0.04)


@pytest.mark.parametrize("soft", [True, False])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_monotone_column_moves_every_row_one_way(direction, soft):
    X, y = houses()
    monotone = {"age": direction, "pool": 1, "area": 1}
    model = estimator("number", monotone=monotone, soft=soft).fit(X, y)
    assert model.score(X, y) > 0.3
    grids = {
        "age": range(-5, 105, 3),
        "pool": [False, True],
        "area": range(0, 5000, 200),
    }
    for name, grid in grids.items():
        paths = [model.predict(X[:40].assign(**{name: value})) for value in grid]
        assert (np.diff(paths, axis=0) * monotone[name] >= -1e-9).all()


@pytest.mark.parametrize(
    ("kind", "parameters", "message"),
    [
        ("number", {"monotone": {"agee": 1}}, "did you mean 'age'"),
        ("number", {"monotone": {"age": 2}}, "a value of monotone"),
        ("number", {"monotone": {"ward": 1}}, "'ward' has no order"),
        ("four classes", {"monotone": {"age": 1}}, "two classes, or ordered"),
        ("four classes", {"cut_off": 0.2}, "cut_off needs two classes"),
        ("two classes", {"cut_off": 0.2, "costs": {"ill": 2}}, "give one"),
        ("two classes", {"recall": {"il": 0.9}}, "recall names 'il'"),
        ("two classes", {"recall": {}}, "name one class"),
    ],
)
def test_a_demand_that_cannot_be_met_is_refused(kind, parameters, message):
    with pytest.raises(ValueError, match=message):
        estimator(kind, **parameters).fit(*clinic(kind))


def test_costs_set_a_cut_off_that_the_model_keeps(tmp_path):
    X, y = loans()
    plain = estimator("two classes").fit(X, y)
    estimator("two classes", costs={"default": 9}).fit(X, y).save(tmp_path / "model")
    model = rn.load(tmp_path / "model")
    chances = model.predict_proba(X)
    assert model.cut_off_ == 0.9 and (chances == plain.predict_proba(X)).all()
    assert ((model.predict(X) == "default") == (chances[:, 0] >= 0.1)).all()


@pytest.mark.parametrize("label", ["default", "repaid"])
def test_a_wanted_recall_is_met_on_new_rows(label):
    model = estimator("two classes", recall={label: 0.8}).fit(*loans())
    for (X, y), least in (loans(), 0.8), (loans(20_000, 1), 0.76):
        assert least <= np.mean(model.predict(X[y == label]) == label) < 0.88


def test_seeds_agree_on_the_riskiest_fifth():
    (X, y), new = loans(), loans(seed=1)[0]
    models = (estimator("two classes", random_state=s).fit(X, y) for s in range(5))
    fifths = [set(np.argsort(model.decision_function(new))[:600]) for model in models]
    assert len(set.intersection(*fifths)) > 0.9 * 600


@pytest.mark.parametrize("kind", KINDS)
def test_the_printed_text_reads_back_in(kind):
    (X, y), before = clinic(kind), fitted(kind)
    for model in refittable(kind), clone(before):
        model.refit(X, y, rules=str(before))
        assert sorted(model.rules()["condition"]) == sorted(before.rules()["condition"])
        assert model.score(X, y) >= before.score(X, y) - 0.03


@pytest.mark.parametrize("kind", KINDS)
def test_rules_are_dropped_added_and_fixed(kind):
    (X, y), model = clinic(kind), refittable(kind)
    before = model.rules()
    added = "30 <= age < 41 and ward = '7'"
    model.refit(X, y, drop=[1, before["condition"][2]], add=[added], fix=[3])
    after = model.rules().set_index("condition")
    assert set(after.index) == {*before["condition"].drop([1, 2]), added}
    assert after["weight"][before["condition"][3]] == before["weight"][3]
    assert model.set_params(warm_start=True).fit(X, y).score(X, y) > 0.6


def test_the_other_rules_make_up_for_a_fixed_weight():
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 50, "b": [0, 1, 0, 1] * 50})
    y = 3 * X["a"] + 5 * X["b"]
    model = estimator("number").refit(
        X, y, rules=["a = 1", "b = 1"], fix={"a = 1": 1.0}
    )
    weights = model.rules().set_index("condition")["weight"].to_dict()
    assert weights == pytest.approx({"always": 1, "a = 1": 1, "b = 1": 5}, abs=0.1)
    model.set_params(monotone={"b": -1}).refit(X, y)
    assert model.rules().set_index("condition")["weight"]["b = 1"] == 0


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"drop": [99]}, "no rule 99"),
        ({"add": ["ward = typo"]}, "holds on no row"),
        ({"add": ["agee > 3"]}, "did you mean 'age'"),
        ({"rules": ["age > 50"], "fix": [1]}, "write its weights"),
        ({"rules": ["30 < age <= 50"]}, "goes against monotone"),
    ],
)
def test_a_bad_edit_is_refused_and_the_model_stays(edit, message):
    model = refittable("number").set_params(monotone={"age": 1})
    with pytest.raises(ValueError, match=message):
        model.refit(*clinic("number"), **edit)
    assert str(model) == str(fitted("number"))


def test_reasons_count_from_the_usual_row():
    X, y = loans()
    model = estimator("two classes", costs={"default": 20}).fit(X, y)
    row = pd.DataFrame([[0.5, 1.0, -3.0, 0.0, 0.0]], columns=X.columns)
    ((first,),) = model.reasons(row, top=1)
    assert (
        model.predict(row) == ["default"] and first.startswith("c ") and "-3" in first
    )
