"""Every kind of model agrees with its rule set, and with that in Python and SQL."""

import gzip
import json
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from cases import ALL, each
from exports import as_module, assert_exports, in_python

import rulenet as rn


def assert_acts_alike(model, X):
    rules, actions = model.rule_set(), model.act(X)
    try:
        rules.to_sql()
    except ValueError as error:
        assert "network rules have no form in SQL" in str(error)
        assert_exports(rules, X, actions, targets=[in_python])
    else:
        assert_exports(rules, X, actions)


def mixed_table(seed, words=("red", "green", "it's blue")):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "colour": rng.choice(words, 300),
            "side": rng.choice(words[-2:], 300),
            "the size": rng.integers(10, size=300) / 2,
            "weight": rng.normal(size=300).round(1),
            "is_new": rng.random(300) < 0.5,
            "grade": pd.Categorical.from_codes(
                rng.integers(3, size=300), list("cab"), True
            ),
            "sold": pd.Timestamp("2023-01-01")
            + pd.to_timedelta(rng.integers(700, size=300), "D"),
        }
    )
    y = X["the size"] + 2 * (X["colour"] == "red") * X["is_new"] + X["weight"]
    y += X["grade"].cat.codes + 2 * (X["sold"].dt.month > 6) + (X["side"] == "green")
    blanked = X.columns if seed else ["colour", "weight"]
    for name in blanked:
        X[name] = X[name].mask(rng.random(300) < 0.1)
    return X, y


@each(ALL)
def test_every_learner(case):
    is_slow = case.name in ("rbn-lcs-ga", "xcs-network")  # 100 cycles in plain Python.
    assert_acts_alike(case.trained(size=16 if is_slow else 40), case.inputs(30))


@each([case for case in ALL if case.name in ("xcs", "clcs", "acs2") and case.is_maze])
def test_a_mask_and_a_population_that_has_only_ties(case):
    model, X = case.trained(1), case.inputs()
    assert_acts_alike(model, X)
    model, mask = case.trained(), np.arange(8) % 3 == 1
    actions = model.act(X, action_mask=mask)
    assert model.rule_set().predict(X, mask).tolist() == actions.tolist()


@pytest.mark.parametrize("name", ["CartPole-v1", "Blackjack-v1", "FrozenLake-v1"])
def test_an_environment_in_its_own_observations(name):
    env = gymnasium.make(name)
    model = rn.XCS(population_size=200, random_state=0).learn(env, 30)
    env.observation_space.seed(0)
    seen = [env.reset(seed=n)[0] for n in range(30)]
    seen += [env.observation_space.sample() for _ in range(30)]
    rules = model.rule_set()
    assert [rules.predict(each) for each in seen] == list(map(model.act, seen))
    assert_acts_alike(model, np.array(seen, float).reshape(len(seen), -1))


def test_a_function_gives_its_payoff():
    task = rn.RealFunction(lambda x: np.sin(3 * x[0]), [(0, 1)])
    model = rn.XCS(population_size=100, random_state=0).learn(task, 500)
    X = np.linspace(0, 1, 51)[:, None]
    assert_exports(model.rule_set(), X, model.action_values(X)[:, 0])


def test_past_steps_are_named_inputs():
    maze = rn.Maze("woods101")
    model = rn.XCS(memory=1, random_state=0).learn(maze, 100)
    rules, last, action = model.rule_set(), maze.observations[0], None
    assert rules.inputs[16:18] == ["action (1 step ago)", "north (1 step ago)[0]"]
    rows, actions = [], []
    model.reset()
    for seen in maze.observations:  # Each differs from the one before it.
        rows.append([*seen.tolist(), action, *last.tolist()])
        last, action = seen, model.act(seen)
        actions.append(action)
    assert_exports(rules, pd.DataFrame(rows, columns=rules.inputs), actions)


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (rn.RuleNetClassifier(random_state=0), 2),
        (rn.RuleNetClassifier(soft=False, random_state=0), 3),
        (rn.RuleNetRegressor(random_state=0), 0),
        (rn.LCSClassifier(trials=2000, random_state=0), 3),
        (rn.LCSClassifier(rn.XCS(prediction="linear"), trials=500, random_state=0), 2),
        (rn.LCSClassifier(rn.CompetitiveNetwork(), trials=500, random_state=0), 3),
    ],
    ids=repr,
)
def test_every_estimator_on_blanks_and_new_categories(model, classes):
    X, y = mixed_table(0)
    model.fit(
        X, pd.qcut(y, classes, list("abc")[:classes]).astype(str) if classes else y
    )
    later, _ = mixed_table(1, ("red", "green", "it's blue", "RED"))
    chances = model.predict_proba(later) if classes else None
    assert model.rule_set().inputs == list(X)
    assert_exports(model.rule_set(), later, model.predict(later), chances)
    assert "rule" in model._repr_mimebundle_()["text/html"].lower()


def test_a_forecaster():
    days, rng = pd.date_range("2024-01-01", periods=200), np.random.default_rng(0)
    sales = pd.Series(rng.poisson(3 + 20 * (days.day_of_week == 5)), days)
    model = rn.RuleNetForecaster(lags=4, random_state=0).fit(sales)
    rows = model.inputs(sales)
    assert_exports(model.rule_set(), rows, model.predict(sales)[rows.index])


@pytest.mark.parametrize("name", ["MountainCar-v0", "Pendulum-v1", "Blackjack-v1"])
def test_a_policy(name):
    env = gymnasium.make(name)
    model = rn.RuleNetPolicy(random_state=0).learn(env, steps=3000)
    env.observation_space.seed(0)
    seen = [env.observation_space.sample() for _ in range(100)]
    X, actions = np.array(seen, float), np.array(list(map(model.act, seen)))
    rules = model.rule_set()
    np.testing.assert_allclose(rules.predict(seen), actions, rtol=1e-6)  # In float32.
    assert_exports(rules, X, rules.predict(seen))


class Above(rn.Condition):
    length = staticmethod(lambda inputs: 1)

    @staticmethod
    def cover(genes, observation, rng):
        genes[0] = observation[0] + observation[1] - 1

    @staticmethod
    def matches(genes, observation):
        return observation[0] + observation[1] > genes[0]

    @staticmethod
    def mutate(genes, rate, rng):
        pass

    @staticmethod
    def say(genes, names):
        return f"{names[0]} + {names[1]} > {genes[0]}\x1b"


def test_a_users_condition_is_exported_once_it_says_how(monkeypatch):
    given = {"condition": ["0.5", "1.5"], "action": [1, 0], "prediction": [5, 9]}
    model = rn.XCS(representation=Above()).set_rules(given, rn.Multiplexer(6))
    rules, X = model.rule_set(), np.tri(3, 6, -1, int)
    assert rules.conditions()[0] == r"A0 + A1 > 1.5\x1b"
    with pytest.raises(ValueError, match="Above needs a method `python`"):
        rules.to_python()
    with pytest.raises(ValueError, match="own Condition have no form in SQL"):
        rules.to_sql()
    python = staticmethod(lambda genes, names: f"{names[0]} + {names[1]} > {genes[0]}")
    monkeypatch.setattr(Above, "python", python)
    assert_exports(rules, X, [0, 1, 0], targets=[in_python])


@pytest.mark.parametrize(
    "name", ["acs", "clcs", "ycs", "xcs-cartpole", "classifier", "rulenet-classifier"]
)
def test_a_released_model_exports_the_answers_that_it_gave(name, tmp_path):
    folder = Path(__file__).parent / "models" / "2"
    expected = json.loads((folder / "expected.json").read_text("utf-8"))[name]
    packed = (folder / f"{name}.rulenet.gz").read_bytes()
    (tmp_path / name).write_bytes(gzip.decompress(packed))
    rules = rn.load(tmp_path / name).rule_set()
    rows = pd.DataFrame(expected["rows"]).set_axis(rules.inputs, axis=1)
    assert_exports(rules, rows, expected["answers"])


def test_a_forecaster_of_several_series_with_drivers():
    days, rng = pd.date_range("2024-01-01", periods=150), np.random.default_rng(0)
    table = pd.DataFrame({"day": [*days, *days], "shop": ["a"] * 150 + ["b"] * 150})
    table["price"], table["sky"] = rng.random(300), rng.choice(["sun", "rain"], 300)
    y = 9 * (table["sky"] == "sun") + 5 * table["price"] + 20 * (table["shop"] == "a")
    others = {"drivers": table[["price", "sky"]], "series": table["shop"]}
    model = rn.RuleNetForecaster(lags=3, random_state=0).fit(y, table["day"], **others)
    rows = model.inputs(y, table["day"], **others)
    answers = model.predict(y, table["day"], **others)[rows.index]
    assert_exports(model.rule_set(), rows, answers)


def test_the_commands(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = mixed_table(0)
    X = X[["colour", "the size", "weight"]]
    model = rn.RuleNetRegressor(random_state=0).fit(X, y)
    model.save("model")
    X.to_csv("rows.csv", index=False)
    rules = model.rule_set()
    assert run("export model --to python")[0] == rules.to_python()
    assert (
        rules.to_sql(("a", "b"), "id")
        in run("export model --to sql --table a.b --keep id")[0]
    )
    for language in ["python", "sql", "xlsx"] * 2:  # Each may replace its own kind.
        assert run(f"export model --to {language} --out {language}") == ("", [])
    assert as_module(rules)["INPUTS"] == list(X)
    for line, cause in (
        ("--to sql --out rows.csv", "overwrite"),
        ("--to sql --out model", "overwrite"),
        ("--to xlsx", "--out"),
        ("--to python --table t", "for --to sql"),
        ("--to excel", "xlsx"),
    ):
        assert cause in run(f"export model {line}", 2)[1][0]
    assert run("show model --scorecard")[0] == f"{rules.scorecard()}\n"
    rows = run("predict model rows.csv --reasons 2 --json")[0]["predictions"]
    assert [row["reason_1"] for row in rows] == [r[0] for r in model.reasons(X)]
