"""A study's picture: for each task, the learning curves and the population sizes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rulenet.checks import unknown
from rulenet.experiments.studies.significance import LEVEL, margin
from rulenet.experiments.studies.tables import StudyTables
from rulenet.plots.curves import WORDS, Chart, plot_rows

LINES = 10  # As many as there are colours.
POINTS = 100


def plot_study(results: StudyTables, tasks: Sequence[str] | None) -> Figure:
    rankings = drawable(results)
    for stranger in set(tasks or ()) - rankings.keys():
        raise unknown("task", stranger, rankings)
    if not rankings:
        raise ValueError("there is nothing to draw: no run has finished")
    arms = results.study.arms
    rows = [  # Trials and steps cannot share an axis.
        _panels(results, alike)
        for task in tasks or rankings
        for unit in ("trial", "step")
        if (alike := [arm for arm in rankings[task] if arms[arm].unit == unit])
        and results.records(alike[0])
    ]
    note = (
        f"Means over {results.study.seeds} seeds, with {1 - LEVEL:.0%} confidence bands"
    )
    return plot_rows(rows, note if results.study.seeds > 1 else "One seed")


def drawable(results: StudyTables) -> dict[str, list[int]]:
    """Give the rankings of the tasks on which some run has finished."""
    rankings = results.rankings().items()
    return {task: arms for task, arms in rankings if results.records(arms[0])}


def _panels(results: StudyTables, ranking: list[int]) -> list[Chart]:
    arms, shown = results.study.arms, sorted(ranking[:LINES])
    task, title = arms[shown[0]].task, arms[shown[0]].task_name
    if len(ranking) > LINES:
        title += f": the best {LINES} of {len(ranking):,}"
    panels = []
    for column, label in ("performance", task.measure), ("rules", WORDS["rules"]):
        means, margins = {}, {}
        for number in shown:  # Failed ones too, so that each keeps its colour.
            runs, name = _runs(results, number, column), arms[number].name
            means[name] = runs.mean(axis=1)
            margins[name] = margin(runs.std(axis=1), max(1, runs.shape[1]))
        lines, bands = (
            pd.DataFrame(part).rename_axis(arms[shown[0]].unit)
            for part in (means, margins)
        )
        panels.append(Chart(lines, label, title, margins=bands))
    if task.lower_is_better and task.reference:
        panels[0] = panels[0]._replace(levels={"best possible": [task.reference]})
    return panels


def _runs(results: StudyTables, arm: int, column: str) -> pd.DataFrame:
    """Give each run a column, with neighbouring points averaged if they are many."""
    curves = [record.curve for record in results.records(arm)]
    if not curves:
        return pd.DataFrame()
    trials = pd.Series(curves[0][results.study.arms[arm].unit])
    groups = np.arange(len(trials)) // -(-len(trials) // POINTS)
    runs = pd.DataFrame(np.transpose([curve[column] for curve in curves]))
    return (
        runs.groupby(groups).mean().set_axis(trials.groupby(groups).mean().to_numpy())
    )
