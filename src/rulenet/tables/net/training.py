"""From a table to a rule set."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.tables.net.columns import infer_columns
from rulenet.tables.net.conditions import Bound, merged
from rulenet.tables.net.growth import State, bias_only, grow
from rulenet.tables.net.library import build_library
from rulenet.tables.net.model import RuleSet, blocks, strengths
from rulenet.tables.net.output import Loss
from rulenet.tables.net.sample import draw_sample
from rulenet.tables.net.search import Search


class Problem(NamedTuple):
    rows: pd.DataFrame
    target: str
    classes: NDArray[Any] | None
    targets: NDArray[Any]
    counts: NDArray[np.float64]


def train(
    problem: Problem,
    max_rules: int,
    max_tests: int,
    is_soft: bool,
    generator: np.random.Generator,
    keep: Callable[[RuleSet], None],
    progress: Callable[[int, int], object] | None,
) -> None:
    """Learn rules and hand them to `keep`, also if an exception cuts learning short."""
    rows, target, classes, targets, counts = problem
    columns = infer_columns(rows)
    sample = draw_sample(
        rows,
        columns,
        targets,
        counts,
        0 if classes is None else len(classes),
        generator,
    )
    centre, scale = 0.0, 1.0
    if classes is None:
        centre = np.average(sample.targets, weights=sample.counts)
        scale = (
            math.sqrt(np.average((sample.targets - centre) ** 2, weights=sample.counts))
            or 1.0
        )
        sample = sample._replace(targets=(sample.targets - centre) / scale)
    state: State = [], bias_only(Loss(sample))
    try:
        library = build_library(sample, columns)
        if library.tests and sample.classes != 1:
            search = Search(sample, library, max_tests, is_soft, generator)
            for step, state in enumerate(grow(search, state[1], max_rules)):
                if progress:
                    progress(min(step, 3 * max_rules), 3 * max_rules)
    finally:
        rules, layer = state
        layer.refit(10)
        conditions = ((), *(merged(rule.condition) for rule in rules))
        weights = layer.weights.astype(np.float64) * scale
        weights[0] += centre
        held = layer.held.astype(np.float64)
        shares = sample.counts / sample.counts.sum()
        overlap = ((held * shares) @ held.T).clip(0, 1)
        if classes is None:
            precision = held @ (shares * sample.targets) / overlap[0] * scale + centre
        else:
            right = sample.targets == RuleSet.outcomes(weights)[:, None]
            precision = ((held * right) @ shares / overlap[0]).clip(0, 1)
        keep(RuleSet(columns, target, classes, conditions, weights, overlap, precision))
