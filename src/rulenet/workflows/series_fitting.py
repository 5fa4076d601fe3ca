"""Fitting a file's series, and testing copies of the model on what came later."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from rulenet.estimators.net.measured import blocks
from rulenet.estimators.progress import Progress, shares
from rulenet.estimators.series.clock import ROWS, Clock, time_column
from rulenet.estimators.series.forecaster import (
    MOST_CELLS,
    SPARE_VALUES,
    RuleNetForecaster,
)
from rulenet.estimators.series.past import Floats, Indices, Timeline, read_series
from rulenet.tables.names import listed, require, tidy_name
from rulenet.workflows import fitting, roles
from rulenet.workflows.examples import TrainingFile
from rulenet.workflows.facts import Facts, Remarked
from rulenet.workflows.fitting import FOLDS, Findings
from rulenet.workflows.scoring import Tested
from rulenet.workflows.series_files import RIVALS, against_last


def fit_and_test(
    model: RuleNetForecaster,
    file: TrainingFile,
    time: str | None,
    progress: Progress,
    on_fitted: Callable[[], object],
    staged: bool,
) -> Findings:
    """Fit `model` on the whole series. If `staged`, test its first rules alone too."""
    target, lags = file.source.target, model.lags
    others = file.frame.drop(columns=target)
    if time is not None:
        require([time := tidy_name(time)], others)
    time = time or time_column(others)
    if time is None:
        _refuse_disorder(others)
    line, clock = _timeline(file, time, lags)
    unused = [name for name in others.columns if name != time]
    source = replace(file.source, ignore=[*file.source.ignore, *unused])
    tests = _later_steps(line, lags)
    stages = shares(progress, 1 + len(tests))
    model.fit_timeline(line, clock, source, stages[0])
    on_fitted()
    parts = []
    for steps, stage in zip(tests, stages[1:], strict=True):
        before, copy = line.until(steps[0]), RuleNetForecaster(**model.get_params())
        learned = copy.fit_timeline(before, clock, source, stage).learned_
        part = against_last(learned, line, steps)
        part.rivals["autoregression"] = _autoregression(before, line, steps, lags)
        if staged:
            chunks = (steps[chunk] for chunk in blocks(len(steps), lags))
            each = [
                [np.square(p - line.values[c]).sum() for p in learned.staged(line, c)]
                for c in chunks
            ]
            part = replace(part, losses=np.sum(each, axis=0).tolist())
        parts.append(part)
    tested = Tested.joined(parts)
    missing = len(line.values) - len(line.known)
    facts: Facts = {
        "target": file.target,
        "task": Remarked("forecast", "one step ahead, since --lags is given"),
        "time": time and Remarked(time, f"a step is {clock or ROWS}"),
        "unused": Remarked(listed(unused), "a series learns from its own past")
        if unused
        else None,
        "lags": lags,
        "rows": len(file.frame),
        "missing_steps": Remarked(missing, "the last known value stands in")
        if missing
        else None,
        "rules": len(model.rule_set_.conditions) - 1,
        "test": Remarked(
            "in time order", "each stretch is predicted from all that came before it"
        ),
        **tested.facts(RIVALS),
        "next_value": float(model.forecast().iloc[0]),
    }
    return Findings(facts, tested)


def _refuse_disorder(others: pd.DataFrame) -> None:
    """Keep rows whose times are not understood from being learned out of order."""
    remedy = "or --ignore that column to take them as they are"
    for place, (name, column) in enumerate(others.items()):
        if column.dtype.kind != "i" or not (falls := column.diff().lt(0)).any():
            continue
        if place == 0 and column.is_monotonic_decreasing:
            raise ValueError(
                f"{name!r} only falls, so the newest row may be first: give --time, "
                f"reverse the rows, {remedy}"
            )
        if str(name).lower() == "year":
            raise ValueError(
                f"{name!r} goes back in row {falls.argmax() + 1:,}: keep the rows of "
                f"one series, oldest first, {remedy}"
            )


def _timeline(
    file: TrainingFile, time: str | None, lags: int
) -> tuple[Timeline, Clock | None]:
    y = file.frame[target := file.source.target]
    roles.refuse_stray_words(y, "another --target")
    if y.dtype == "str":
        raise ValueError(
            f"--lags needs numbers, and {target!r} has none: give --target"
        )
    if y.count() < (needed := 3 * lags + 2 * SPARE_VALUES):
        raise ValueError(
            f"testing {lags:,} lags needs {needed:,} values, not {y.count():,}"
        )
    values, times = read_series(target, y, None if time is None else file.frame[time])
    try:
        clock = None if times is None else Clock.of(times)
    except ValueError as error:
        remedy = "--ignore that column if the rows are one series, oldest first"
        raise ValueError(f"{error}: mend it, or {remedy}") from None
    return Timeline.of_times(values, times, clock), clock


def _later_steps(line: Timeline, lags: int) -> list[Indices]:
    """Split the later half into stretches, or take the last fifth of a long series."""
    steps = line.examples(lags)
    if len(steps) >= fitting.MANY_ROWS:
        return [steps[-(len(steps) // FOLDS) :]]
    start = max(len(steps) // 2, 2 * lags + SPARE_VALUES)
    return np.array_split(steps[min(start, len(steps) - FOLDS) :], FOLDS)


def _autoregression(
    before: Timeline, line: Timeline, steps: Indices, lags: int
) -> Floats:
    known = before.examples(lags)[-(4 * MOST_CELLS // lags) :]
    linear = LinearRegression().fit(before.lagged(known, lags), before.values[known])
    parts = (steps[part] for part in blocks(len(steps), lags))
    return np.concatenate([linear.predict(line.lagged(part, lags)) for part in parts])
