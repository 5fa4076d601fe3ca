import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import rulenet as rn
from rulenet import LCSClassifier


def small(kind=rn.YCS, trials=3000, random_state=0):
    learner = kind(population_size=300)
    return LCSClassifier(learner, trials=trials, random_state=random_state)


@pytest.fixture
def X():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "colour": random.choice(["red", "green", "blue"], 200),
            "size": random.choice([1.5, 2.5, np.nan], 200),
            "ripe": random.random(200) < 0.5,
        }
    )


@pytest.fixture
def y(X):
    return X["colour"] == "red"


@parametrize_with_checks([small(), small(rn.RBNLCS)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [rn.YCS, rn.RBNLCS])
@pytest.mark.parametrize("labels", [("cat", "dog"), (2, 4), (False, True)])
def test_a_mixed_table_is_learned_in_its_own_labels(X, y, kind, labels):
    y, before = np.where(y, *labels), X.copy()
    model = small(kind).fit(X, y)
    assert model.classes_.tolist() == list(labels)
    assert model.predict(X).tolist() == y.tolist()
    assert model.score(X, y) == 1
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize("kind", [rn.YCS, rn.RBNLCS])
def test_three_classes_are_learned_and_shown(X, kind):
    model = small(kind, trials=10_000).fit(X, X["colour"])
    assert model.score(X, X["colour"]) == 1
    assert "colour" in str(model)
    assert not model.rules()["text"].str.contains(r"\bx\d").any()


def test_a_missing_cell_is_a_value_of_its_own(X):
    assert small().fit(X, X["size"].isna()).score(X, X["size"].isna()) == 1


def test_an_unseen_category_is_no_error(X):
    model = small().fit(X, X["ripe"])
    assert model.score(X.assign(colour="mauve"), X["ripe"]) == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_a_printed_condition_selects_the_rows_that_its_rule_does(sign):
    X = pd.DataFrame({"x": [0.1 + 0.2, 0.3, 1e-12, -5.0, -1.0]})
    model = small().fit(X, sign * X["x"] > 0)
    assert model.score(X, sign * X["x"] > 0) == 1
    matches = model.learner_.match(X) >= 0
    for text, matched in zip(model.rules()["text"], matches.T, strict=True):
        condition = text.split(" -> ")[0]
        names = {"always": True, "never": False}
        assert [eval(condition, names | {"x": x}) for x in X["x"]] == list(matched)


def test_other_columns_are_refused(X, y):
    model = small(trials=10).fit(X, y)
    for other in X.iloc[:, ::-1], X.iloc[:, 1:], X.assign(extra=1):
        with pytest.raises(ValueError, match="feature names"):
            model.predict(other)


@pytest.mark.parametrize("trials", [1, 2000])
def test_predict_gives_the_most_probable_class(trials):
    random = np.random.default_rng(0)
    X, y = random.random((400, 4)), random.random(400) < 0.3
    model = small(trials=trials).fit(X, y)
    shares = model.predict_proba(X)
    assert np.allclose(shares.sum(axis=1), 1)
    assert (model.predict(X) == model.classes_[shares.argmax(axis=1)]).all()


def test_where_no_rule_matches_the_classes_have_their_training_shares(X, y):
    model = small(trials=1).fit(X, y)
    model.learner_.set_rules({"condition": [], "action": []})
    assert np.allclose(model.predict_proba(X), [1 - y.mean(), y.mean()])


def test_a_seed_on_either_is_honoured(X, y):
    def rules(own, learners):
        model = small(trials=200, random_state=own)
        return model.set_params(learner__random_state=learners).fit(X, y).rules()

    assert rules(0, None).equals(rules(None, 0))
    assert rules(0, 1).equals(rules(0, None))
    assert not rules(None, None).equals(rules(None, None))
    assert rules(np.random.RandomState(1), 0).equals(rules(np.random.RandomState(1), 2))


def test_each_fit_starts_afresh_and_leaves_the_learner_alone(X, y):
    model = small(trials=200).fit(X[["size"]], X["ripe"]).fit(X, y)
    assert model.rules().equals(clone(model).fit(X, y).rules())
    assert model.learner.trials_ == 0


def test_a_grid_search_reaches_the_default_learner(X, y):
    search = GridSearchCV(
        LCSClassifier(trials=500, random_state=0),
        {"learner__population_size": [10, 20]},
        scoring=lambda model, X, y: model.learner_.recipe_["population_size"],
        cv=2,
    )
    assert search.fit(X, y).cv_results_["mean_test_score"].tolist() == [10, 20]


def test_it_composes():
    X = np.random.default_rng(0).integers(3, size=(90, 2))
    members = [("rules", small()), ("tree", DecisionTreeClassifier(random_state=0))]
    model = make_pipeline(StandardScaler(), VotingClassifier(members, voting="soft"))
    assert cross_val_score(model, X, X[:, 0] > 0, cv=2).tolist() == [1, 1]


def test_progress_is_reported_and_an_interrupted_fit_is_usable(X, y):
    def interrupt(done, total):
        assert total == 3000
        if done == 2000:
            raise KeyboardInterrupt

    model = small()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, progress=interrupt)
    assert model.rules().equals(small(trials=2000).fit(X, y).rules())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("learner", [None, rn.YCS(population_size=50)])
def test_a_saved_or_pickled_model_is_the_same(X, y, tmp_path, learner, is_named):
    X = X if is_named else X.to_numpy()
    model = LCSClassifier(learner, trials=np.int64(300), bins=3, random_state=0)
    model.fit(X, y).save(tmp_path / "model")
    for copy in rn.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert repr(copy.learner) == repr(learner)
        assert (copy.trials, copy.bins, copy.random_state) == (300, 3, 0)
        assert str(copy) == str(model)
        assert np.array_equal(copy.predict_proba(X), model.predict_proba(X))


def test_an_unfitted_model_prints_but_has_no_rules():
    assert str(LCSClassifier(bins=3)) == "LCSClassifier(bins=3)"
    with pytest.raises(NotFittedError):
        LCSClassifier().rules()


@pytest.mark.parametrize(
    "wrong", [{"trials": 0}, {"bins": 1}, {"learner": "ycs"}, {"random_state": -1}]
)
def test_a_bad_parameter_is_named(X, y, wrong):
    with pytest.raises(ValueError, match=f"{next(iter(wrong))} must be"):
        LCSClassifier(**wrong).fit(X, y)


@pytest.mark.parametrize("learner", [rn.CLCS, rn.CompetitiveNetwork, rn.CXCS])
def test_signed_responses_give_probabilities_in_their_order(learner):
    X = np.random.default_rng(0).integers(4, size=(200, 3))
    model = LCSClassifier(learner(), trials=2000, random_state=0).fit(X, X[:, 0])
    shares = model.predict_proba(X)
    assert ((shares >= 0) & (shares <= 1)).all()
    np.testing.assert_array_equal(model.predict(X), model.learner_.act(X))
