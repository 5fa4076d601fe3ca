"""RuleNet as an estimator: the contract, awkward tables, seeds, and stopping."""

import pickle

import numpy as np
import pandas as pd
import pytest
from clinic import KINDS, clinic, estimator, fitted
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

import rulenet as rn
from rulenet.estimators.net import sample

every_kind = pytest.mark.parametrize("kind", KINDS)


def small(kind="two classes", **parameters):
    return estimator(kind, max_rules=4, **parameters)


def noise(rows, columns):
    return np.random.default_rng(0).normal(size=(rows, columns))


# As for scikit-learn's forests, a weight of 2 is not the same as a second row.
UNLIKE_COPIES = {
    "check_sample_weight_equivalence_on_dense_data": "a weight's scale is no evidence"
}


@parametrize_with_checks(
    [small(), small("number")],
    expected_failed_checks=lambda model: UNLIKE_COPIES,
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("labels", [("cat", "dog"), (2, 4), (False, True)])
def test_text_columns_and_labels_need_no_encoding(labels):
    X = pd.DataFrame({"colour": ["red", "green", "blue"] * 20, "size": range(60)})
    y = [labels[colour == "red"] for colour in X["colour"]]
    before = X.copy()
    model = rn.RuleNetClassifier().fit(X, y)
    assert model.predict(X).tolist() == y
    assert model.rules()["condition"][1] in ("colour = red", "colour != red")
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([True, False], ["True", "False"]),
        ([True, False], ["TRUE", "false"]),
        ([True, False], ["1", "0"]),
        ([7, 8], ["007", "8.0"]),
        ([0.1, 2.0], ["0.10", "2"]),
        ([2**60 + 1, 2**60], [str(2**60 + 1), str(2**60)]),
    ],
)
def test_a_category_is_the_same_as_a_value_and_as_its_text(values, texts):
    tables = [pd.DataFrame({"x": c * 20}, dtype="category") for c in (values, texts)]
    for seen, other in tables, tables[::-1]:
        model = small().fit(seen, [1, 0] * 20)
        assert model.predict(other).tolist() == [1, 0] * 20


def test_texts_stay_distinct_and_a_number_that_could_be_either_is_refused():
    model = small().fit(pd.DataFrame({"x": ["007", "7", "8"] * 20}), [1, 0, 0] * 20)
    assert model.predict(pd.DataFrame({"x": ["007", "7", 8]})).tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match=r"'x' holds 7, .* '007' or '7'"):
        model.predict(pd.DataFrame({"x": [7]}))


def test_other_columns_are_refused():
    X, _ = clinic()
    for other in X.iloc[:, ::-1], X.iloc[:, 1:], X.assign(more=1):
        with pytest.raises(ValueError, match="feature names"):
            fitted("two classes").predict(other)


def test_noise_gets_modest_probabilities_that_agree_with_predict():
    X, y = noise(800, 5), np.random.default_rng(1).random(400) < 0.3
    model = rn.RuleNetClassifier(random_state=0).fit(X[:400], y)
    chances = model.predict_proba(X[400:])
    assert (model.predict(X[400:]) == model.classes_[chances.argmax(axis=1)]).all()
    assert np.abs(chances[:, 1] - 0.3).mean() < 0.08


def test_rows_of_no_weight_are_left_out():
    X = noise(200, 3)
    y = X[:, 0] > 0
    model = small().fit(np.r_[X, X], np.r_[y, ~y], np.repeat([1, 0], 200))
    assert str(model) == str(small().fit(X, y))
    assert model.score(X, y) == 1


def test_the_scale_of_weights_does_not_matter():
    X, y = clinic()
    weights = np.random.default_rng(0).random(len(X))
    one, other = (small().fit(X, y, weights * scale) for scale in (1, 2**-20))
    assert str(one) == str(other)
    assert str(small().fit(X, y, np.full(len(X), 100))) == str(small().fit(X, y))


@pytest.mark.parametrize("kind", ["two classes", "number"])
def test_heavy_weights_make_no_rules_of_noise(kind):
    generator = np.random.default_rng(0)
    X, y = generator.random((200, 5)), generator.random(200) < 0.5
    assert len(estimator(kind).fit(X, y, 100 + np.arange(200) % 3).rules()) == 1


def test_weighting_a_class_only_moves_the_odds():
    X = noise(1000, 4)
    y = X[:, 0] + np.random.default_rng(1).logistic(size=1000) > 3
    plain = small().fit(X, y).decision_function(X)
    for model in (
        small(class_weight={True: 16}).fit(X, y),
        small().fit(X, y, 1 + 15 * y),
    ):
        assert model.decision_function(X) - plain == pytest.approx(np.log(16), abs=0.02)


@pytest.mark.parametrize("class_weight", ["balanced", {True: 9}])
def test_class_weights_move_predictions_but_not_the_counts(class_weight):
    X = noise(1500, 2)
    y = X[:, 0] + X[:, 1] > 1.8
    plain = small().fit(X[:, :1], y)
    weighted = small(class_weight=class_weight).fit(X[:, :1], y)
    assert (
        plain.predict(X[y, :1]).mean() < 0.5 < 0.7 < weighted.predict(X[y, :1]).mean()
    )
    bias = weighted.rules().loc[0]
    assert bias["precision"] == pytest.approx(np.mean(y == bias["outcome"]))


def test_it_composes():
    X = noise(150, 3)
    y = (X[:, 0] > 0) & (X[:, 1] > -0.5)
    members = [("net", small()), ("tree", DecisionTreeClassifier(random_state=0))]
    voters = make_pipeline(StandardScaler(), VotingClassifier(members, voting="soft"))
    assert cross_val_score(voters, X, y, cv=2).mean() > 0.9
    search = GridSearchCV(small("number"), {"max_rules": [1, 4]}, cv=2)
    assert search.fit(X, X.sum(axis=1)).best_params_ == {"max_rules": 4}


@every_kind
def test_a_second_fit_starts_afresh_and_predict_changes_nothing(kind):
    X, y = clinic(kind)
    model = small(kind).fit(noise(50, 2), np.arange(50) % 2).fit(X, y)
    assert str(model) == str(small(kind).fit(X[::-1], y[::-1]))
    before = model.to_contents().header
    model.predict(X.assign(ward="never seen"))
    assert model.to_contents().header == before


def test_a_seed_and_a_pickle_give_the_same_in_another_process(run_python, tmp_path):
    X, y = clinic()
    model = small().fit(X, y)
    (tmp_path / "all").write_bytes(pickle.dumps((model, X, y)))
    code = """if True:
        import pickle, sys, sklearn
        model, X, y = pickle.load(open(sys.argv[1], "rb"))
        print(model, sklearn.clone(model).fit(X, y))
        print(model.set_params(warm_start=True, max_rules=6).fit(X, y))"""
    first = f"{model} {model}\n"
    then = model.set_params(warm_start=True, max_rules=6).fit(X, y)
    assert run_python(code, tmp_path / "all", PYTHONUTF8=1) == f"{first}{then}\n"


def test_without_a_seed_searches_differ():
    X = noise(300, 6)
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3], [-1, 0, 1])
    assert len({str(small(random_state=None).fit(X, y)) for _ in range(5)}) > 1


def test_seeds_agree_on_the_riskiest_rows():
    X = noise(2500, 12)
    risk = X[:, :6].sum(axis=1) / 2 + (X[:, 0] > 1) * X[:, 1]
    y = risk + np.random.default_rng(1).logistic(size=2500) > 3
    models = (rn.RuleNetClassifier(random_state=seed).fit(X, y) for seed in range(3))
    riskiest = [set(model.decision_function(X).argsort()[-500:]) for model in models]
    assert len(set.intersection(*riskiest)) > 0.95 * 500


def test_the_number_of_threads_does_not_change_the_model():
    X = noise(1500, 20)
    y = X[:, :3].sum(axis=1) > np.random.default_rng(1).logistic(size=1500)
    texts = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            seen = []
            model = estimator("two classes")
            model.fit(X, y, progress=lambda *_, seen=seen: seen.append(blas_threads()))
            assert seen[0] == {1} and blas_threads() == {threads}
        texts.append(str(model))
    assert texts[0] == texts[1]


def blas_threads():
    return {
        each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"
    }


@every_kind
@pytest.mark.parametrize("steps", [0, 5, 14])
def test_ctrl_c_leaves_a_whole_model_that_can_go_on(kind, steps, tmp_path):
    def interrupt(done, total):
        if done == steps:
            raise KeyboardInterrupt

    model, (X, y) = estimator(kind, max_rules=10), clinic(kind)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, progress=interrupt)
    assert min(steps, 3) <= len(model.rules()) - 1 <= steps
    model.save(tmp_path / "model")
    loaded = rn.load(tmp_path / "model")
    assert (loaded.predict(X) == model.predict(X)).all()
    assert loaded.set_params(warm_start=True).fit(X, y).score(X, y) > 0.6


def test_a_warm_start_begins_with_the_old_rules_and_keeps_their_classes():
    def interrupt(done, total):
        raise KeyboardInterrupt

    X, y = clinic()
    model = small(warm_start=True).fit(X, y)
    before = set(model.rules()["condition"])
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, progress=interrupt)
    assert set(model.rules()["condition"]) == before
    with pytest.raises(ValueError, match="'new' is not one that the model began with"):
        model.fit(X, y.replace("ill", "new"))


def test_a_warm_start_obeys_new_limits():
    X = noise(500, 3)
    y = (X > -0.5).all(axis=1) ^ (np.random.default_rng(1).random(500) < 0.08)
    model = estimator("two classes").fit(X, y)
    assert " and " in "".join(model.rules()["condition"])
    model.set_params(warm_start=True, max_tests=1, soft=False, max_rules=3).fit(X, y)
    conditions = model.rules()["condition"][1:]
    assert len(conditions) == 3 and conditions.str.fullmatch(r"x\d \S+ \S+").all()


def test_progress_rises_to_its_total():
    calls = []
    small().fit(*clinic(), progress=lambda *call: calls.append(call))
    assert calls == sorted(calls) and len(calls) > 4
    assert calls[-1][0] == calls[-1][1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X.assign(age=np.inf), y), "'age' holds an infinite"),
        (lambda X, y: (X.assign(day=pd.Timedelta(0)), y), "'day' holds timedelta"),
        (lambda X, y: (X, y[1:]), "400 rows"),
        (lambda X, y: (X, y.mask(y.index == 4)), "first in row 5"),
        (lambda X, y: (X, y, -np.ones(400)), "Negative"),
        (lambda X, y: (np.zeros((2, 100_001)), y[:2]), "100,000 columns"),
        (lambda X, y: (np.zeros((1001, 1)), range(1001)), "limit is 1,000"),
    ],
)
def test_bad_input_is_refused_and_the_old_model_stays(change, message):
    model = small(max_tests=1).fit(noise(20, 1), np.arange(20) % 2)
    before = str(model)
    with pytest.raises(ValueError, match=message):
        model.fit(*change(*clinic()))
    assert str(model) == before and model.n_features_in_ == 1


def test_an_infinite_cell_is_refused_in_predict():
    with pytest.raises(ValueError, match="'weight' holds an infinite"):
        fitted("number").predict(clinic()[0].assign(weight=-np.inf))


@pytest.mark.parametrize(
    "parameters",
    [{"max_rules": 0}, {"max_tests": 99}, {"soft": 1}, {"class_weight": {"il": 2}}],
)
def test_a_bad_parameter_is_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        clone(rn.RuleNetClassifier(**parameters)).fit(*clinic())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["two classes", "number"])
@pytest.mark.parametrize("scale", [1e-300, 1e-30, 1e30, 1e300])
def test_units_do_not_matter(kind, scale):
    X = noise(300, 3)
    y = X[:, 0] + X[:, 2] / 3
    y = y * scale**0.4 if kind == "number" else y > 0
    X = X[:, :2] * scale
    assert small(kind).fit(X, y).score(X, y) > 0.75


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["two classes", "number"])
def test_tables_that_say_nothing_give_the_bias(kind):
    X = pd.DataFrame({"same": 1.0, "empty": np.nan, "word": "a"}, range(30))
    assert len(small(kind).fit(X, np.arange(30) % 2).rules()) == 1
    assert small(kind).fit(noise(30, 2), [7] * 30).predict([[0, 0]]) == [7]
    assert small(kind).fit([[1.0]], [7]).predict([[0]]) == [7]


def test_an_identifier_is_not_learned_by_heart():
    X, y = clinic()
    model = estimator("two classes").fit(X.assign(id=[f"p{i}" for i in X.index]), y)
    assert model.feature_importances_[-1] == 0


def test_a_pure_interaction_of_three_numbers_is_found():
    X = noise(2500, 12)
    y = X[:, [1, 4, 9]].prod(axis=1) > 0
    noisy = y ^ (np.random.default_rng(1).random(2500) < 0.1)
    model = rn.RuleNetClassifier(random_state=0).fit(X[:1500], noisy[:1500])
    assert model.score(X[1500:], y[1500:]) > 0.9


def test_very_many_classes_are_learned():
    generator = np.random.default_rng(0)
    y = np.arange(1600) % 140
    X = generator.normal(size=(140, 8))[y] + generator.normal(0, 0.2, (1600, 8))
    model = estimator("classes", max_rules=10).fit(X[:800], y[:800])
    assert model.score(X[800:], y[800:]) > 0.75

    def interrupt(done, total):
        if done == 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:800], y[:800], progress=interrupt)
    assert model.score(X[800:], y[800:]) > 0.3


def test_sets_of_categories_tell_more_classes_apart_than_there_are_rules():
    y = np.arange(1200) % 60
    X = pd.DataFrame({"code": [f"c{label}" for label in y]})
    assert estimator("classes", max_rules=12).fit(X, y).score(X, y) > 0.9


def test_the_telling_column_of_a_very_wide_table_is_kept():
    X = noise(100, 700)
    model = small("number").fit(X, X[:, 650])
    assert model.feature_importances_[650] > 0.9


@pytest.mark.parametrize("are_genes", [True, False])
def test_a_pure_interaction_is_found_among_2000_columns(are_genes):
    generator = np.random.default_rng(0)
    if are_genes:  # The risk is the same for each value of either column alone.
        X = generator.binomial(2, 0.5, (800, 2000))
        y = (X[:, 77] == 1) ^ (X[:, 1500] == 1)
    else:
        X = generator.normal(size=(800, 2000))
        y = (X[:, 77] > 0) ^ (X[:, 1500] > 0)
    model = small().fit(X, y ^ (generator.random(800) < 0.2))
    assert model.feature_importances_[[77, 1500]].min() > 0.4


def test_a_large_table_is_sampled_with_its_rare_class(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 4000)
    X = noise(50_000, 2)
    y = (X[:, 0] + X[:, 1] / 5 > 3.1).astype(int)
    model = small().fit(X, y)
    assert model.predict(X[y == 1]).mean() > 0.6
    assert model.predict_proba(X)[:, 1].sum() == pytest.approx(y.sum(), rel=0.5)
    assert model.rules()["precision"][0] == pytest.approx(1 - y.mean())
