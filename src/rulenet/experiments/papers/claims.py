"""A paper's claims beside our measurements, each judged by a stated tolerance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from rulenet.experiments.studies.folder import Folder
from rulenet.experiments.studies.report import markdown

TOLERANCE = 0.2  # What a paper's "about" is taken to allow, either way.


class Claim(NamedTuple):
    claim: str
    paper: str
    ours: str
    verdict: str


class Target(NamedTuple):
    """What a paper says, and the measurements that would bear it out."""

    paper: str
    low: float
    high: float


def about(value: float) -> Target:
    slack = TOLERANCE * abs(value)
    return Target(f"about {figure(value)}", value - slack, value + slack)


def judge(claim: str, target: Target, ours: float, note: str = "") -> Claim:
    """Give the verdict on a measurement. NaN stands for nothing to measure."""
    paper, low, high = target
    verdict = "reproduced: within" if low <= ours <= high else "not reproduced: outside"
    measured = f"{figure(ours)} ({note})" if note else figure(ours)
    return Claim(claim, paper, measured, f"{verdict} {figure(low)} to {figure(high)}")


def figure(value: float) -> str:
    """Write a number with the few digits that a comparison needs."""
    if math.isnan(value):
        return "none"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 4):.3g}"


def write_claims(claims: Sequence[Claim], folder: Folder) -> None:
    folder.write("claims.csv", pd.DataFrame(claims).to_csv(index=False))
    heading = [name.capitalize() for name in Claim._fields]
    rows = [[cell.replace("|", r"\|") for cell in claim] for claim in claims]
    folder.write("claims.md", markdown([heading, *rows]) + "\n")
