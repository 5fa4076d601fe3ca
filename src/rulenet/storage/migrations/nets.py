"""Migrations of RuleNet's models."""

from typing import Any

import numpy as np

MODELS = "RuleNetClassifier", "RuleNetRegressor"
VARIABLE: dict[str, Any] = {
    "usual": None,
    "unseen": -1,
    "is_date": False,
    "is_long": False,
    "formula": None,
    "words": [],
}


def migrate(header: dict[str, Any], arrays: dict[str, Any], version: int) -> None:
    """Give a model of format 2 the new fields, such that it predicts as it did."""
    if version >= 3 or header.get("model") not in MODELS:
        return
    weights, classes = arrays.pop("weights"), header.pop("classes")
    columns = header.pop("columns")
    conditions: list[list[Any]] = [[], *header.pop("conditions")]
    usual = arrays["overlap"][0].tolist()
    header["rule_set"] = {
        "variables": [{"name": n, "categories": c} | VARIABLE for n, c in columns],
        "rules": list(map(_rule, conditions, weights.tolist(), usual, strict=True)),
        "decision": _decision(classes),
        "combine": "sum",
        "target": header.pop("target"),
        "parts": [],
    }
    if "class_weight" in header:
        header["parameters"]["class_weight"] = header.pop("class_weight")
    arrays["coverage"] = arrays["overlap"][0].copy()
    arrays["importances"] = np.zeros(len(columns))
    for tests, share in zip(
        conditions, _shares(weights, arrays["overlap"]), strict=True
    ):
        for test in tests:
            arrays["importances"][test["column"]] += share / len(tests)
    arrays["importances"] = arrays["importances"].clip(max=1)


def _rule(
    tests: list[dict[str, Any]], weights: list[float], usual: float
) -> dict[str, Any]:
    for test in tests:
        test["is"] = "Bound" if "threshold" in test else "Among"
        otherwise = 0.5 if test.get("margin") else 0.0
        test["if_missing"] = 1.0 if test.pop("or_missing") else otherwise
    outputs = [[place, w] for place, w in enumerate(weights) if w or not tests]
    return {
        "tests": tests,
        "outputs": outputs,
        "vote": 1.0,
        "remark": "",
        "usual": usual,
    }


def _decision(classes: list[Any] | None) -> dict[str, Any]:
    if classes is None:
        limits = {"low": [-np.inf], "high": [np.inf]}
        return {"kind": "Amounts", "shape": [], "words": []} | limits
    return {
        "kind": "Choice",
        "labels": classes,
        "probability": "softmax" if len(classes) > 2 else "logistic",
        "cut_off": 0.5,
        "prior": [],
        "words": [],
        "tie": 0.0,
    }


def _shares(weights: Any, overlap: Any) -> Any:
    """Give each rule's share of the spread of scores. There are no rows to shuffle."""
    variance = (overlap.diagonal() - overlap[0] ** 2).clip(0)
    weights = weights / (np.abs(weights).max() or 1)
    if weights.shape[1] > 1:
        weights = weights - weights.mean(axis=1, keepdims=True)
    spreads = np.sqrt(variance) * np.linalg.norm(weights, axis=1)
    spreads[0] = 0
    return spreads / (spreads.sum() or 1)
