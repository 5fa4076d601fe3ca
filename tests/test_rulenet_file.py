"""A RuleNet's model file opens whole or is refused."""

import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from clinic import KINDS, clinic, estimator, fitted

import rulenet as rn
from rulenet.loading import load_for_use
from rulenet.storage import file

STRANGE = None, -1, 10**400, 1e308, float("nan"), "x", [], [[]], {}, True


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("load", [rn.load, load_for_use])
def test_a_saved_model_is_the_same(kind, load, tmp_path):
    model, (X, _) = fitted(kind), clinic(kind, seed=1)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert str(loaded) == str(model) and loaded.source_ == model.source_
    pd.testing.assert_frame_equal(loaded.explain(X), model.explain(X))
    assert (loaded.feature_importances_ == model.feature_importances_).all()


def test_parameters_and_labels_keep_their_types(tmp_path):
    X, y = np.arange(40.0)[:, None], np.arange(40) // 20 * 2 + 2
    model = estimator(
        "two classes",
        class_weight={2: 3.0},
        max_tests=2,
        monotone={0: 1},
        costs={4: 2.0},
    ).fit(X, y)
    model.save(tmp_path / "model")
    loaded = rn.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert loaded.predict(X).dtype == y.dtype


def test_a_file_holds_only_the_values_that_its_rules_name(tmp_path):
    rows = np.arange(400)
    X = pd.DataFrame(
        {"email": [f"p{i % 200}@example.org" for i in rows], "age": rows % 70}
    )
    X["ward"] = np.array(["secret a", "secret b", "secret c", "named"])[rows % 4]
    X["grade"] = pd.Categorical(
        ["secret"] * 400, ["secret", "secret too"], ordered=True
    )
    model = estimator("two classes").fit(X, (X["age"] > 40) & (X["ward"] == "named"))
    model.save(tmp_path / "model")
    for saved in (tmp_path / "model").read_bytes(), pickle.dumps(model):
        assert b"named" in saved and b"secret" not in saved and b"@example" not in saved


def test_predicting_imports_neither_scikit_learn_nor_numba(run_python, tmp_path):
    fitted("number").save(tmp_path / "model")
    code = """if True:
        import sys, pandas, rulenet.loading
        model = rulenet.loading.load_for_use(sys.argv[1])
        model.predict(pandas.DataFrame({n: [1] for n in model.rule_set().inputs}))
        print({"sklearn", "numba"} & set(sys.modules))"""
    assert run_python(code, tmp_path / "model") == "set()\n"


def places(node):
    """Yield the way to each part of a header, but only to the start of long lists."""
    if isinstance(node, dict | list | tuple):
        for key in node if isinstance(node, dict) else range(min(len(node), 4)):
            yield (key,)
            yield from ((key, *rest) for rest in places(node[key]))


def altered(contents):
    header, arrays = contents
    for *way, last in places(header):
        for value in STRANGE:
            node = changed = deepcopy(header)
            for key in way:
                node = node[key]
            node[last] = value
            yield file.Contents(changed, arrays)
    for name, array in arrays.items():
        for other in array[:-1], array * np.nan, array.astype(np.int8), array + 1e301:
            yield file.Contents(header, arrays | {name: other})


@pytest.mark.parametrize("kind", ["four classes", "number"])
def test_an_altered_file_is_refused_or_works(kind, tmp_path, monkeypatch):
    X, y = clinic(kind)
    estimator(kind, max_rules=3).fit(X, y).save(tmp_path / "model")
    refused = 0
    for contents in altered(file.read(tmp_path / "model")):
        monkeypatch.setattr(file, "read", lambda _, contents=contents: contents)
        try:
            model = rn.load("model")
        except ValueError as error:
            assert "is not a valid rulenet model" in str(error)
            refused += 1
        else:
            rules = model.rule_set()
            assert len(rules.predict([[1.0] * len(rules.inputs)])) == 1
    assert refused > 400


def test_a_net_that_is_fitted_without_scikit_learn_is_the_same(run_python, tmp_path):
    (tmp_path / "table").write_bytes(pickle.dumps(clinic()))
    code = """if True:
        import pickle, sys
        from rulenet.estimators.net.trainable import new_net
        X, y = pickle.load(open(sys.argv[1], "rb"))
        new_net(True, random_state=0).fit(X, y).save(sys.argv[2])
        print("sklearn" in sys.modules)"""
    assert run_python(code, tmp_path / "table", tmp_path / "model") == "False\n"
    loaded, model = rn.load(tmp_path / "model"), fitted("two classes")
    assert type(loaded) is type(model) and str(loaded) == str(model)
