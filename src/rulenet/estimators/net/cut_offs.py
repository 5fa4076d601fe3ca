"""Choosing the probability above which the second of two classes is predicted."""

from dataclasses import replace
from typing import Any

import numpy as np

from rulenet.estimators.columns import between
from rulenet.estimators.net.conditions import Flags, Floats
from rulenet.estimators.net.training_set import Target, TrainingSet
from rulenet.ruleset.decisions import Choice
from rulenet.ruleset.ruleset import RuleSet

WAYS = "costs", "recall", "cut_off"  # The parameters that set it.
LEAST = 1e-9


def check(settings: dict[str, Any], target: Target) -> None:
    """Refuse, before any learning, settings that cannot give a cut-off."""
    assert target.classes is not None
    given, classes = (
        [w for w in WAYS if settings[w] is not None],
        target.classes.tolist(),
    )
    if len(given) > 1:
        raise ValueError(f"{given[0]} and {given[1]} both set the cut-off: give one")
    if given and len(classes) != 2:
        raise ValueError(
            f"{given[0]} needs two classes, and {target.name!r} has {len(classes):,}: "
            "class_weight can favour some of more"
        )
    for way in "costs", "recall":
        if strays := (settings[way] or {}).keys() - classes:
            raise ValueError(
                f"{way} names {strays.pop()!r}, which is none of {classes}"
            )
    if settings["recall"] is not None and len(settings["recall"]) != 1:
        raise ValueError("recall should name one class, and the share of it to find")


def applied(settings: dict[str, Any], rules: RuleSet, data: TrainingSet) -> RuleSet:
    """Give the rules the cut-off that the settings ask for."""
    choice = rules.decision
    assert isinstance(choice, Choice)
    cut_off = settings["cut_off"] or 0.5
    if costs := settings["costs"]:  # The least expected cost. An unnamed class costs 1.
        first, second = (costs.get(label, 1) for label in choice.labels)
        cut_off = first / (first + second)
    elif settings["recall"]:
        ((label, recall),) = settings["recall"].items()
        place = choice.labels.index(label)
        chances = rules.predict_proba(data.rows)[:, place]
        cut_off = _for_recall(
            chances, data.target.values == place, data.weights, recall
        )
        cut_off = cut_off if place else round(1 - cut_off, 15)
    cut_off = min(max(cut_off, LEAST), 1 - LEAST)
    return replace(rules, decision=replace(choice, cut_off=cut_off))


def _for_recall(
    chances: Floats, is_wanted: Flags, weights: Floats, recall: float
) -> float:
    """Give the highest chance of a class above which a share `recall` of it is found.

    It aims one standard error higher, so that new rows usually get there too. And since
    the rules were fitted to these rows, it must also do for those that are expected.
    """
    recall += np.sqrt(recall * (1 - recall) / max(int(is_wanted.sum()), 1))
    values, places = np.unique(chances, return_inverse=True)
    lowest = len(values) - 1
    for amounts in weights * is_wanted, weights * chances:
        missed = np.bincount(places, amounts).cumsum()
        allowed = max(1 - recall, 0) * missed[-1]
        lowest = min(lowest, int(missed.searchsorted(allowed, "right")))
    low, high = float(values[lowest - 1]) if lowest else 0.0, float(values[lowest])
    return between(low, high)
