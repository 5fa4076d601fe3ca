"""Finding a column that gives the target away."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from rulenet.workflows.examples import Examples
from rulenet.workflows.facts import Remarked
from rulenet.workflows.measures import Flags

FEWEST_ROWS, MOST_ROWS = 30, 20_000
SUSPECT = {"classify": 0.8, "regress": 0.95}  # Shares of the target's variation.


def leaks(examples: Examples, names: Iterable[str]) -> Remarked | None:
    """Name those of these columns that nearly settle the target by themselves.

    Sorted by such a column, neighbouring rows have almost the same target. This is
    Chatterjee's (2021) way to measure dependence, and needs no model.
    """
    rows = np.random.default_rng(0).permutation(len(examples.y))[:MOST_ROWS]
    if examples.groups is not None:  # A subject's own rows are alike in any column.
        rows = rows[~examples.groups.iloc[rows].duplicated().to_numpy()]
    y, has_classes = examples.y.iloc[rows], examples.task == "classify"
    values: Any = y.factorize()[0] if has_classes else y.rank().to_numpy(float)
    shares = np.bincount(values) / len(rows) if has_classes else np.zeros(0)
    by_chance = 1 - shares @ shares if has_classes else 2 * values.var()
    found = {}
    for name in names if len(rows) >= FEWEST_ROWS and by_chance else ():
        places = pd.factorize(examples.X[name].iloc[rows], sort=True)[0]
        steps = np.diff(ordered := values[places.argsort(kind="stable")])
        explained = 1 - np.mean(steps != 0 if has_classes else steps**2) / by_chance
        if explained >= SUSPECT[examples.task]:
            found[name] = f"alone it explains {explained:.0%} of the target"
        elif len(shares) == 2 and (sure := _sure(ordered == shares.argmin())) >= 0.5:
            found[name] = f"alone it is sure of {sure:.0%} of the rarer class"
    remark = "if it gives the answer away, or is known only later, --ignore it"
    return Remarked(found, remark) if found else None


def _sure(is_event: Flags) -> float:
    """Give the share of events in long unbroken runs, as a fee for defaults makes."""
    runs = np.bincount((~is_event).cumsum()[is_event])
    return float(runs[runs >= FEWEST_ROWS].sum() / runs.sum())
