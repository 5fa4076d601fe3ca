"""What a model is and how good, in plain sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rulenet.ruleset.escaping import literal
from rulenet.workflows.facts import Estimate, Facts, plain
from rulenet.workflows.report.charts import number, percent
from rulenet.workflows.scoring import Chances, Tested


def summary(facts: Facts, tested: Tested, importances: dict[str, float]) -> list[str]:
    values = plain(facts)
    sentences = [*_what(values, importances), _how_tested(values)]
    if tested.chances and len(tested.chances.labels) == 2:
        sentences += _of_two(facts, tested, tested.chances)
    elif tested.has_classes:
        sentences.append(
            f"It names the right class {_with_range(facts['accuracy'])} of the time. "
            f"Always naming the commonest gets {values['baseline']:.0%}."
        )
    else:
        sentences += _of_numbers(facts, tested)
    return [*sentences, *_trust(facts)]


def cautions(facts: Facts, tested: Tested) -> Iterator[str]:
    """Say what should stop a reader from using the model as it is."""
    values = plain(facts)
    for name, why in (values.get("possible_leak") or {}).items():
        yield (
            f"Check the column {literal(name)}: {why}. If it is only known once the "
            "outcome is, the scores here are too good, and it must be left out."
        )
    if tested.has_classes:
        auc = facts.get("auc")
        is_useless = auc and auc.low <= 0.5
    else:
        is_useless = facts["rmse"].value >= values["baseline_rmse"]
    if is_useless:
        yield "The test does not show that this model is better than a simple guess."


def _what(values: dict[str, Any], importances: dict[str, float]) -> Iterator[str]:
    count = values["rules"]
    yield (
        f"This model predicts {literal(values['target'])} with {count:,} "
        f"rule{'s' * (count != 1)}{' and its last values' * ('lags' in values)}, "
        f"learned from {values['rows']:,} rows."
    )
    if chief := [literal(name) for name, share in importances.items() if share > 0.05]:
        *first, last = chief[:4]
        yield f"It leans most on {', '.join(first)}{' and ' * bool(first)}{last}."


def _how_tested(values: dict[str, Any]) -> str:
    remark = values["notes"].get("test")
    return (
        f"The scores are on {values['tested_rows']:,} rows, each predicted by a copy "
        f"of the model that had not seen it{f' ({remark})' if remark else ''}. "
        "Ranges in brackets are 95% intervals."
    )


def _of_two(facts: Facts, tested: Tested, chances: Chances) -> Iterator[str]:
    label = chances.labels[chances.event]
    event = f"{literal(plain(facts)['target'])} = {literal(label)}"
    is_event = tested.places == chances.event
    if not facts["auc"]:
        yield "The tested rows are all of one class, so they show little."
        return
    yield (
        f"Of those rows, {percent(is_event.mean())} have {event}. Given one that has "
        f"and one that has not, it tells which is which {_with_range(facts['auc'])} of "
        "the time, where guessing gets 50%. This is the AUC."
    )
    given = chances.table[:, chances.event]
    is_top = given > np.quantile(given, 0.8)
    if is_top.mean() > 0.05:
        yield (
            f"The {is_top.mean():.0%} of rows that it rates highest hold "
            f"{is_top[is_event].mean():.0%} of all those with {event}."
        )
    start = f"It flags a row when its probability is above {percent(chances.cut_off)}."
    if precision := facts["precision"]:
        yield (
            f"{start} That finds {_with_range(facts['recall'])} of them, and "
            f"{_with_range(precision)} of the flagged rows are right."
        )
    else:
        yield f"{start} No tested row is that high, so choose a lower cut-off below."


def _of_numbers(facts: Facts, tested: Tested) -> Iterator[str]:
    simple = np.abs(tested.rivals["baseline"] - tested.actual)
    rival = "repeating the last value" if "lags" in facts else "always giving the mean"
    yield (
        f"On average it is off by {_with_range(facts['mae'], number)}, where {rival} "
        f"is off by {number(np.average(simple, weights=tested.weights))}."
    )
    if (r2 := facts["r2"]) and r2.low > 0:
        yield f"It explains {_with_range(r2)} of the variation. This is R²."


def _trust(facts: Facts) -> Iterator[str]:
    slope, ratio = facts.get("calibration_slope"), facts.get("calibration_ratio")
    if not slope:
        return
    if slope.high < 1:
        yield "Its probabilities are too sure: the truth is nearer the average."
    elif slope.low > 1:
        yield "Its probabilities are cautious: the truth is further from the average."
    elif ratio and not ratio.low <= 1 <= ratio.high:
        yield f"Its probabilities run too {'low' if ratio.value > 1 else 'high'}."
    else:
        yield "The test found no sign that its probabilities are too sure or too timid."


def _with_range(estimate: Estimate, say: Any = None) -> str:
    is_fine = estimate.high - estimate.low < 0.03  # Else 99.6% would be said to be all.
    say = say or ("{:.1%}" if is_fine else "{:.0%}").format
    return f"{say(estimate.value)} ({say(estimate.low)} to {say(estimate.high)})"
