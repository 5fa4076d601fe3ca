"""Save a small model of each kind, once, in the folder of a new format version.

python tests/models/make.py
"""

import gzip
import json
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd

import rulenet as rn
from rulenet.storage.file import VERSION
from rulenet.systems.registry import LEARNERS

SMALL = {"population_size": 40, "random_state": 0}


def learners(random):
    maze, mux = rn.Maze("woods101"), rn.Multiplexer(6)
    bits, cells = random.integers(2, size=(8, 6)).tolist(), maze.observations.tolist()
    for name, learner in LEARNERS.items():
        task, rows = (maze, cells) if "acs" in name else (mux, bits)
        model = learner(random_state=0) if name == "competitive" else learner(**SMALL)
        yield name, model.learn(task, 300), rows
    accumulation = rn.CXCS(output_rule="accumulation", **SMALL)
    yield "cxcs-accumulation", accumulation.learn(maze, 30), cells
    yield "xcs-network", rn.XCS(representation="network", **SMALL).learn(mux, 300), bits
    yield "xcs-memory", rn.XCS(memory=1, **SMALL).learn(maze, 30), cells
    nodes = rn.RBNLCS(memory_nodes=2, **SMALL).learn(rn.Recall(1), 30)
    yield "rbn-lcs-memory", nodes, [row[:1] for row in bits]
    cart = rn.XCS(**SMALL).learn(gymnasium.make("CartPole-v1"), 3)
    yield "xcs-cartpole", cart, random.normal(0, 0.05, (8, 4)).round(3).tolist()
    lake = rn.XCS(**SMALL).learn(gymnasium.make("FrozenLake-v1"), 30)
    yield "xcs-lake", lake, list(range(8))
    yield "xcs-ga", rn.XCS(discovery="ga", **SMALL).learn(mux, 300), bits
    yield "rbn-lcs-ga", rn.RBNLCS(discovery="ga", **SMALL).learn(mux, 300), bits
    yield "cxcs-auto", rn.CXCS(memory="auto", **SMALL).learn(maze, 100), cells
    rows = random.normal(0, 0.05, (8, 4)).round(3).tolist()
    lines = rn.XCS(prediction="linear", **SMALL)
    yield "xcs-linear", lines.learn(gymnasium.make("CartPole-v1"), 3), rows
    policy = rn.RuleNetPolicy(random_state=0)
    yield "policy", policy.learn(gymnasium.make("CartPole-v1"), 3000), rows


def estimators(random):
    X = pd.DataFrame({"colour": random.choice(["red", "green", "blue"], 90)})
    X["size"] = random.uniform(0, 9, 90).round(1)
    grade = np.where(
        X["size"] > 6, "big", np.where(X["colour"] == "red", "ripe", "raw")
    )
    price = 2 * X["size"] + 5 * (X["colour"] == "red")
    rows = X[:8].to_dict("list")
    yield (
        "classifier",
        rn.LCSClassifier(rn.XCS(**SMALL), trials=300).fit(X, grade),
        rows,
    )
    yield "rulenet-classifier", rn.RuleNetClassifier(random_state=0).fit(X, grade), rows
    yield "rulenet-regressor", rn.RuleNetRegressor(random_state=0).fit(X, price), rows
    days = pd.date_range("2024-01-01", periods=90)
    sales = pd.Series(random.normal(size=90) + 20 * (days.day_of_week == 5), days)
    yield "forecaster", rn.RuleNetForecaster(lags=2, random_state=0).fit(sales), 8


def answers(model, rows):
    if isinstance(model, rn.RuleNetForecaster):
        return model.forecast(rows).tolist()
    if hasattr(model, "predict"):
        return model.predict(pd.DataFrame(rows)).tolist()
    return [model.act(row) for row in rows]


def main():
    folder, random = Path(__file__).parent / str(VERSION), np.random.default_rng(0)
    folder.mkdir()  # A released version's models are never made again.
    expected = {}
    for name, model, rows in [*learners(random), *estimators(random)]:
        model.save(path := folder / f"{name}.rulenet.gz")
        path.write_bytes(gzip.compress(path.read_bytes(), mtime=0))
        rules = model.rules()
        expected[name] = {
            "rows": rows,
            "answers": answers(model, rows),
            "trials": getattr(getattr(model, "learner_", model), "trials_", None),
            "conditions": rules["condition"].tolist(),
            "totals": rules.select_dtypes("number").sum().to_dict(),
        }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n", "utf-8")


if __name__ == "__main__":
    main()
