"""What the test on unseen rows shows: errors, cut-offs, calibration and size."""

import shlex
from typing import Any

import numpy as np
import pandas as pd

from rulenet.workflows.measures import Jackknife
from rulenet.workflows.report.charts import Axis, SvgChart, Trace, percent, shade
from rulenet.workflows.scoring import Chances, Tested

MOST_IN_MATRIX = 20  # Classes.
MOST_LISTED = 25  # Confusions.
MOST_DOTS, LAST_STEPS = 1500, 200


def confusion(tested: Tested) -> dict[str, Any]:
    both = np.concatenate([tested.actual, tested.predicted])
    places, labels = pd.factorize(both, sort=True)
    size, (actual, predicted) = len(labels), places.reshape(2, -1)
    matrix = np.bincount(actual * size + predicted, minlength=size**2).reshape(size, -1)
    rows, calls, right = matrix.sum(axis=1), matrix.sum(axis=0), matrix.diagonal()
    wrong = (matrix - np.diag(right)).ravel()
    worst = np.argsort(-wrong, kind="stable")[: min(MOST_LISTED, (wrong > 0).sum())]
    shown = np.sort(np.argsort(-rows, kind="stable")[:MOST_IN_MATRIX])
    classes = {"label": labels, "rows": rows, "calls": calls, "right": right}
    return {
        "classes": pd.DataFrame(classes).to_dict("records"),
        "shown": shown.tolist(),
        "matrix": matrix[np.ix_(shown, shown)].tolist(),
        "worst": [(*divmod(pair, size), int(wrong[pair])) for pair in worst.tolist()],
    }


def cut_offs(tested: Tested, chances: Chances) -> dict[str, Any]:
    """Count the rows, and the events among them, above each of many cut-offs."""
    given, weights = chances.table[:, chances.event], tested.jackknife.weights
    weights, is_event = weights / weights.mean(), tested.places == chances.event
    step = 0.01 if np.quantile(given, 0.9) > 0.05 else 0.001
    steps = np.append(np.arange(step, 100 * step, step), np.arange(1, 100) / 100)
    levels = np.union1d(steps.round(3), [chances.cut_off])
    levels = levels[levels <= max(given.max(), chances.cut_off)]
    places = levels.searchsorted(given)
    flagged, found = (
        np.bincount(places, amounts, len(levels) + 1)[::-1].cumsum()[::-1][1:]
        for amounts in (weights, weights * is_event)
    )
    events = weights @ is_event
    precision = found / np.where(flagged >= 10, flagged, np.nan)  # Fewer are noise.
    traces = [
        Trace("found (recall)", levels, found / max(events, 1e-9)),
        Trace("right when flagged (precision)", levels, precision),
        Trace("rows flagged", levels, flagged / len(given)),
    ]
    x, y = Axis("cut-off", 0, levels[-1], percent), Axis("", 0, 1, percent)
    chart = SvgChart("What each cut-off does", x, y, traces)
    return {
        "chart": chart,
        "data": {
            "label": str(chances.labels[chances.event]),
            "quoted": shlex.quote(str(chances.labels[chances.event])),
            "levels": levels.tolist(),
            "across": chart.across(levels).tolist(),
            "flagged": flagged.round(2).tolist(),
            "found": found.round(2).tolist(),
            "rows": len(given),
            "events": float(events),
            "own": int(levels.searchsorted(chances.cut_off)),
        },
    }


def calibration(tested: Tested, chances: Chances) -> SvgChart:
    """Set what happened against what was said, in groups of like probability."""
    given, weights = chances.table[:, chances.event], tested.jackknife.weights
    edges = np.quantile(given, np.linspace(0, 1, min(11, len(given) // 30 + 3)))
    groups = np.unique(edges[1:-1].searchsorted(given), return_inverse=True)[1]
    said, came = (
        np.bincount(groups, weights * values) / np.bincount(groups, weights).clip(1e-99)
        for values in (given, tested.places == chances.event)
    )
    top = max(said.max(), came.max(), 1e-6)
    traces = [
        Trace("ideal", [0, top], [0, top], "guide"),
        Trace("", said, came, "dots"),
    ]
    x, y = Axis("probability given", 0, top, percent), Axis("", 0, top, percent)
    return SvgChart("How often it came true", x, y, traces)


def size(tested: Tested) -> dict[str, Any] | None:
    """Give the score with 0, 1, 2, ... rules, and the fewest that do nearly as well."""
    rivals = {name: tested.score(tested.loss(p)) for name, p in tested.rivals.items()}
    measure = "accuracy" if tested.has_classes else "RMSE"
    scores = list(map(tested.score, tested.losses))
    if (chances := tested.chances) and chances.staged:
        measure, rivals = "AUC", {"guessing": 0.5}
        whole = Jackknife(np.zeros(len(tested.actual), int), tested.jackknife.weights)
        is_event = tested.places == chances.event
        if is_event.all() or not is_event.any():
            return None
        with np.errstate(all="ignore"):  # Without its one block there are no rows.
            scores = [float(whole.ranking(c, is_event)[0][0]) for c in chances.staged]
    if len(scores) < 2:
        return None
    counts, gains = np.arange(len(scores)), np.subtract(scores, scores[0])
    gains *= 1 if tested.has_classes else -1
    traces = [Trace("", counts, scores), Trace("", counts, scores, "dots")]
    traces += [Trace(n, [0, counts[-1]], [v, v], "guide") for n, v in rivals.items()]
    x = Axis("number of rules", 0, counts[-1], least_step=1)
    y = Axis.around("", [*scores, *rivals.values()])
    return {
        "chart": SvgChart(f"{measure} against the number of rules", x, y, traces),
        "measure": measure,
        "scores": scores,
        "enough": int((gains >= 0.95 * gains.max()).argmax()) if gains.max() > 0 else 0,
    }


def residuals(tested: Tested) -> list[SvgChart]:
    """Draw actual against predicted for a sample, and how all the errors spread."""
    actual, predicted = tested.actual, tested.predicted
    errors = actual - predicted
    rows = np.random.default_rng(0).permutation(len(errors))[:MOST_DOTS]
    rows = np.union1d(rows, [errors.argmin(), errors.argmax()])
    y = Axis.around("", [actual[rows], predicted[rows]])
    dots = Trace("", predicted[rows], actual[rows], "dots")
    ideal = Trace("no error", [y.low, y.high], [y.low, y.high], "guide")
    reach = float(np.abs(errors).max()) or 1.0
    x = Axis("actual − predicted", -reach, reach)
    counts, edges = np.histogram(errors, 41, (-reach, reach))
    heights = Axis("", 0, int(counts.max()), least_step=1)
    return [
        SvgChart(
            "Actual against predicted", y._replace(label="predicted"), y, [ideal, dots]
        ),
        SvgChart("Rows by error", x, heights, [shade(edges, counts, heights)]),
    ]


def last_steps(tested: Tested) -> SvgChart:
    """Draw the end of a series, and what was predicted one step before each value."""
    both = np.array([tested.actual[-LAST_STEPS:], tested.predicted[-LAST_STEPS:]])
    steps = np.arange(1 - both.shape[1], 1)
    traces = [Trace("actual", steps, both[0]), Trace("predicted", steps, both[1])]
    x = Axis.around("steps before the last", steps)._replace(least_step=1)
    return SvgChart("The last values", x, Axis.around("", both), traces, width=940)
