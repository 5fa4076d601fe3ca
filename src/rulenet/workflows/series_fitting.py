"""Fitting a file's series, and testing copies of the model on what came later."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rulenet.estimators.progress import Progress, shares
from rulenet.estimators.series.clock import Indices
from rulenet.estimators.series.forecaster import (
    MOST_SEARCHED,
    SPARE_VALUES,
    RuleNetForecaster,
)
from rulenet.estimators.series.model import Learned, blocks
from rulenet.estimators.series.past import Timeline
from rulenet.estimators.series.rows import Key, Roles, read_rows
from rulenet.estimators.series.training import MOST_CELLS
from rulenet.ruleset.conditions import Floats
from rulenet.tables.names import listed
from rulenet.workflows import fitting, roles
from rulenet.workflows.examples import TrainingFile
from rulenet.workflows.facts import Facts, Remarked
from rulenet.workflows.fitting import FOLDS, Findings
from rulenet.workflows.scoring import Tested
from rulenet.workflows.series_files import against_last, columns_of, is_covered, scores
from rulenet.workflows.series_roles import Choices, complete


def fit_and_test(
    model: RuleNetForecaster,
    file: TrainingFile,
    given: Choices,
    progress: Progress,
    on_fitted: Callable[[], object],
    staged: bool,
) -> Findings:
    """Fit `model` on the whole series. If `staged`, test its first rules alone too."""
    y, others = _target(file, model.lags), file.frame.drop(columns=file.source.target)
    choices = complete(given, others, y)
    columns, lines = _timelines(model, file, choices)
    unused = [name for name in others.columns if name not in choices.names]
    source = replace(file.source, ignore=[*file.source.ignore, *unused])
    tests = _later_steps(lines, model.lags)
    stages = shares(progress, 1 + len(tests))
    panel = model.fit_timelines(columns, lines, source, stages[0]).panel_
    on_fitted()
    parts, covered = [], []
    for test, stage in zip(tests, stages[1:], strict=True):
        before = {key: lines[key].part(0, steps[0]) for key, steps in test.items()}
        copy = RuleNetForecaster(**model.get_params())
        copy.fit_timelines(columns, before, source, stage)
        for key, learned in copy.panel_.models.items():
            line = learned.with_gaps_filled(lines[key].part(0, test[key][-1] + 1))
            parts.append(_tested(learned, line, test[key], staged))
            parts[-1].rivals["autoregression"] = _autoregression(
                lines[key], test[key], model.lags
            )
            covered.append(is_covered(learned, line, test[key], parts[-1]))
    missing = sum(line.end - len(line.known) for line in lines.values())
    facts: Facts = {
        "target": file.target,
        "task": Remarked("forecast", "one step ahead, since --lags is given"),
        "time": choices.time and Remarked(choices.time, f"a step is {panel.clock}"),
        "series": _names(choices.series, f"{len(lines):,}, each with its own rules"),
        "drivers": _names(choices.drivers, "known ahead of each step"),
        "unused": _names(unused, "--driver takes one that is known ahead"),
        "lags": model.lags,
        "rows": len(file.frame),
        "missing_steps": Remarked(missing, "estimates stand in") if missing else None,
        "rules": sum(len(learned.rules) - 1 for learned in panel.models.values()),
        "test": Remarked(
            "in time order", "each stretch is predicted from all that came before it"
        ),
        **scores(parts, covered),
    }
    if not (choices.series or choices.drivers):
        facts["next_value"] = float(model.forecast().iloc[0])
    return Findings(facts, Tested.joined(parts))


def _names(names: Sequence[str], remark: str) -> Remarked | None:
    return Remarked(listed(list(names)), remark) if names else None


def _target(file: TrainingFile, lags: int) -> pd.Series:
    y = file.frame[target := file.source.target]
    roles.refuse_stray_words(y, "another --target")
    if y.dtype == "str":
        raise ValueError(
            f"--lags needs numbers, and {target!r} has none: give --target"
        )
    _require_enough(y.count(), lags)
    return y


def _require_enough(count: int, lags: int) -> None:
    if count < (needed := 3 * lags + 2 * SPARE_VALUES):
        raise ValueError(
            f"testing {lags:,} lags needs {needed:,} values, not {count:,}"
        )


def _timelines(
    model: RuleNetForecaster, file: TrainingFile, choices: Choices
) -> tuple[Roles, dict[Key, Timeline]]:
    frame = file.frame
    times = frame[choices.time] if choices.time else None
    drivers, keys = (
        columns_of(frame, choices.drivers),
        columns_of(frame, choices.series),
    )
    rows = read_rows(frame[file.source.target], times, drivers, keys)
    try:
        return model.timelines(rows, file.source.options.get("day_first"))
    except ValueError as error:
        if "comes twice" not in str(error):
            raise
        remedy = "--ignore the times if the rows are one series, oldest first"
        raise ValueError(f"{error} with --series, or {remedy}") from None


def _later_steps(lines: dict[Key, Timeline], lags: int) -> list[dict[Key, Indices]]:
    """Split each series' later half into stretches, or of much take the last fifth."""
    _require_enough(max(len(line.known) for line in lines.values()), lags)
    examples = {key: line.examples(lags) for key, line in lines.items()}
    is_much = sum(map(len, examples.values())) >= fitting.MANY_ROWS
    is_much = is_much or len(lines) > MOST_SEARCHED
    tests: list[dict[Key, Indices]] = [{} for _ in range(1 if is_much else FOLDS)]
    for key, steps in examples.items():
        if len(steps) < 2 * lags + 2 * SPARE_VALUES:
            continue
        start = len(steps) - len(steps) // FOLDS if is_much else len(steps) // 2
        later = steps[max(start, 2 * lags + SPARE_VALUES) :]
        for test, part in zip(tests, np.array_split(later, len(tests)), strict=True):
            test[key] = part
    return tests


def _tested(learned: Learned, line: Timeline, steps: Indices, staged: bool) -> Tested:
    part = against_last(learned, line, steps)
    if not staged:
        return part
    losses = [
        [np.square(p - line.values[block]).sum() for p in learned.staged(line, block)]
        for block in blocks(steps, learned.layout.lags)
    ]
    return replace(part, losses=np.sum(losses, axis=0).tolist())


def _autoregression(line: Timeline, steps: Indices, lags: int) -> Floats:
    known = line.examples(lags)
    known = known[known < steps[0]][-(4 * MOST_CELLS // lags) :]
    lagged, values = line.lagged(known, lags), line.values[known]
    centre = lagged.mean(axis=0)
    slopes = np.linalg.lstsq(lagged - centre, values - values.mean())[0]
    parts = (
        (line.lagged(block, lags) - centre) @ slopes for block in blocks(steps, lags)
    )
    return np.concatenate(list(parts)) + values.mean()
