"""A made-up table with every kind of column, and targets of every kind."""

from functools import cache

import numpy as np
import pandas as pd

import rulenet as rn

KINDS = "two classes", "four classes", "number"
WARDS = ["<script>", "[red]", "$x$", "=1+1", "and", "it's", "007", "7", "a, b}", "x\ny"]


def clinic(kind="two classes", rows=400, seed=0):
    generator = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": generator.integers(18, 90, rows),
            "dose (mg)": generator.lognormal(-6, 1, rows),
            "weight": generator.normal(70_000, 9000, rows),
            "ward": generator.choice(WARDS, rows),
            "stage": pd.Categorical(generator.choice([1, 2, 3], rows)),
            "smokes": generator.random(rows) < 0.4,
            "visits": generator.integers(0, 3, rows),
        }
    )
    risk = (
        (X["age"] - 50) / 15
        + 2 * X["ward"].isin(WARDS[::2])
        + 3 * (X["smokes"] & (X["stage"] == 3))
        - 2 * (X["dose (mg)"] > 0.003)
        + 2 * (X["visits"] == 1)
        + generator.normal(0, 0.7, rows)
    )
    for name in "dose (mg)", "weight", "ward":
        X[name] = X[name].mask(generator.random(rows) < 0.1)
    risk += 3 * X["weight"].isna()
    if kind == "number":
        return X, (1000 * risk).rename("cost")
    labels = ["ill", "not ill"] if kind == "two classes" else ["a", "b c", "1", "d:"]
    return X, pd.qcut(risk, len(labels), labels).astype(str).rename("state")


def estimator(kind, **parameters):
    family = rn.RuleNetRegressor if kind == "number" else rn.RuleNetClassifier
    return family(**{"random_state": 0} | parameters)


@cache
def fitted(kind, soft=True):
    return estimator(kind, soft=soft).fit(*clinic(kind))
