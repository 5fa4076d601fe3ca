"""A paper's claims beside our measurements, each judged by a stated tolerance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

lazy import pandas as pd

from rulenet.experiments.studies.folder import Folder
lazy from rulenet.experiments.studies.report import markdown

TOLERANCE = 0.2  # What a paper's "about" is taken to allow, either way.


class Claim(NamedTuple):
    claim: str
    paper: str
    ours: str
    verdict: str  # "reproduced" or "not reproduced".
    check: str  # The figure that was judged, and the range that it had to lie in.
    kind: str = "paper"  # A "variant" tests a claim on another system or reading.

    def as_variant(self) -> Claim:
        return self._replace(kind="variant")


class Expectation(NamedTuple):
    """What a paper says, and the measurements that would bear it out."""

    paper: str
    low: float
    high: float


def about(value: float) -> Expectation:
    slack = TOLERANCE * abs(value)
    return Expectation(f"about {figure(value)}", value - slack, value + slack)


def judge(claim: str, target: Expectation, ours: float, words: str = "{}") -> Claim:
    """Give the verdict on a measurement, which takes the place of {} in `words`.

    NaN stands for nothing to measure.
    """
    paper, low, high = target
    verdict = "reproduced" if low <= ours <= high else "not reproduced"
    check = f"{figure(ours)} must be from {figure(low)} to {figure(high)}"
    return Claim(claim, paper, words.format(figure(ours)), verdict, check)


def figure(value: float) -> str:
    """Write a number with the few digits that a comparison needs."""
    if math.isnan(value):
        return "none"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 4):.3g}"


def write_claims(claims: Sequence[Claim], folder: Folder) -> None:
    """Write the paper's own claims as a table to read, and all of them as CSV."""
    folder.write("claims.csv", pd.DataFrame(claims).to_csv(index=False))
    own = (claim[:4] for claim in claims if claim.kind == "paper")
    rows = [[cell.replace("|", r"\|") for cell in claim] for claim in own]
    heading = ["Claim", "Paper", "Ours", "Verdict"]
    folder.write("claims.md", markdown([heading, *rows]) + "\n")
