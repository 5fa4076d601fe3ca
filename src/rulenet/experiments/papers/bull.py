"""The figures and claims of Bull (2008), at the paper's settings."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd
lazy from matplotlib.figure import Figure

from rulenet.conditions.network.kauffman import BooleanNetwork
from rulenet.experiments.papers.claims import Claim, Expectation, about, figure, judge
from rulenet.experiments.papers.paper import Paper
from rulenet.experiments.studies.design import Arm, with_settings
from rulenet.experiments.studies.folder import Folder
from rulenet.learner.base import Learner
from rulenet.systems.ycs import RBNLCS
from rulenet.tasks.boolean.functions import Multiplexer
lazy from rulenet.experiments.studies.report import png
lazy from rulenet.experiments.studies.results import Results
lazy from rulenet.plots.curves import Chart, history_panels, plot_panels

FILES = (
    *("figure1.csv", "figure1.png", "figure2.csv", "figure2.png"),
    *("claims.csv", "claims.md"),
)
# Where the paper can be read another way.
READINGS: dict[str, Any] = {
    "connectivity_per": "node",
    "mutate_connectivity": True,
    "agreement_of": "each_cycle",
    "agreement_rounding": "down",
}


class Problem(NamedTuple):
    bits: int
    population_size: int
    trials: int
    accurate_rules: int  # The paper's count.

    def learner(self) -> RBNLCS:
        return RBNLCS.preset("bull-2008", population_size=self.population_size)

    def arm(self, **reading: Any) -> Arm:
        task, learner = Multiplexer(self.bits), with_settings(self.learner(), **reading)
        return Arm(f"mux{self.bits}", task, "rbn-lcs", learner, self.trials, reading)


SMALL, LARGE = Problem(11, 2000, 60_000, 1500), Problem(20, 5000, 300_000, 4000)
PROBLEMS = SMALL, LARGE
ERROR, MEAN_K = 100, 1.75  # The paper's, on both problems.
OPTIMAL = Expectation("optimal", 0.99, 1)
ACCURATE = 10  # The paper sets no threshold: this is 1% of the reward, as in XCS.


def _arms() -> list[Arm]:
    readings = [SMALL.arm(**{name: way}) for name, way in READINGS.items()]
    return [problem.arm() for problem in PROBLEMS] + readings


def _report(results: Results, folder: Folder) -> list[Claim]:
    """A claim about a curve is judged on the last tenth of its mean over the seeds."""
    seeds = results.study.seeds
    activity, curves = _activity(), {}
    claims = list(_network_claims(activity))
    for arm, problem in enumerate(PROBLEMS):
        curves[problem.bits] = curve = results.mean_curve(arm)
        figures = pd.DataFrame(run.figures for run in results.records(arm)).mean()
        claims += _learning_claims(problem, curve, figures)
    for arm, name in enumerate(READINGS, len(PROBLEMS)):
        claims.append(_reading_claim(name, results.mean_curve(arm)))

    folder.write("figure1.csv", activity.to_csv())
    folder.write("figure2.csv", pd.concat(curves, names=["bits"]).to_csv())
    folder.write("figure1.png", png(_figure_1(activity)))
    folder.write("figure2.png", png(_figure_2(curves, seeds)))
    return claims


def settled_activity(k: int) -> float:
    """Solve d = (1 - (1 - d)^K) / 2 for the share d of nodes that keep changing.

    A node with a changed source is as likely to change as not. With d = 1 - x and
    the root d = 0 divided out, the equation is 1 + x + ... + x^(K-1) = 2.
    """
    if k <= 2:
        return 0.0
    roots = np.roots([1] * (k - 1) + [-1])
    return float(1 - roots[np.isreal(roots)].real.max())


def _activity() -> pd.DataFrame:
    """Figure 1: for each K, the mean over ten networks, each from ten starts."""
    shares = {}
    for k in range(1, 6):
        networks = (BooleanNetwork(1000, k, random_state=10 * k + i) for i in range(10))
        runs = [network.activity(network.draw_states(10), 100) for network in networks]
        shares[f"K={k}"] = np.mean(runs, axis=(0, 2))
    return pd.DataFrame(shares, pd.RangeIndex(1, 101, name="step"))


def _accurate_rules(model: Learner) -> dict[str, float]:
    rules = model.engine_.rulebook()  # `rules()` would write out every network.
    is_accurate = rules.statistics["error"] < ACCURATE
    copies = rules.numerosity[is_accurate]
    each_copy = pd.Series(copies.repeat(copies))
    niche_sizes = pd.Series(rules.statistics["niche_size"][is_accurate].repeat(copies))
    return {
        "accurate_copies": copies.sum(),
        "accurate_rules": len(copies),
        "accurate_niche_size": niche_sizes.mean(),
        "accurate_typical": each_copy.between(2, 20).mean(),
        "accurate_largest": each_copy.max(),
    }


def _network_claims(activity: pd.DataFrame) -> Iterator[Claim]:
    for k, share in enumerate(activity.iloc[-1], 1):
        theory = settled_activity(k)
        paper = "few" if k == 1 else f"many ({figure(theory)} in theory)"
        target = Expectation(paper, max(0, theory - 0.02), theory + 0.02)
        if k == 2:  # Critical, so the theory's 0 is approached too slowly to test.
            target = Expectation("0.05 to 0.15", 0.05, 0.15)
        claim = judge(f"Share of nodes that keep changing, with K = {k}", target, share)
        yield claim if k <= 3 else claim.as_variant()


def _learning_claims(
    problem: Problem, curve: pd.DataFrame, figures: pd.Series[float]
) -> Iterator[Claim]:
    def row(claim: str, target: Expectation, ours: float, words: str = "{}") -> Claim:
        return judge(f"{problem.bits} bits: {claim}", target, ours, words)

    # The paper dates the optimum for 11 bits only: halfway through our runs.
    due = curve.index[-1] // (2 if problem is SMALL else 1)
    performance, end = _level(curve, due)["performance"], _level(curve)
    target = OPTIMAL if problem is SMALL else OPTIMAL._replace(paper="solved")
    yield row(f"accuracy by trial {due:,}", target, performance)
    # The only error that the paper defines is a rule's ε.
    words = f"{{}} (the system's error is {figure(end['error'])})"
    yield row("average error", about(ERROR), end["rule_error"], words)
    yield row("average K", about(MEAN_K), end["mean_k"])
    target = Expectation("no covering is needed", 0, 1 - OPTIMAL.low)
    yield row("share of inputs that no rule matches", target, end["uncovered"])
    target = about(problem.accurate_rules)
    yield row("accurate rules, with copies", target, figures["accurate_copies"])
    if problem is SMALL:
        yield row(
            "size of their action sets", about(70), figures["accurate_niche_size"]
        )
        yield row("most copies of one", about(20), figures["accurate_largest"])
        claim = "share of accurate rules that have 2 to 20 copies"
        typical = Expectation("typical", 0.5, 1)
        yield row(claim, typical, figures["accurate_typical"]).as_variant()


def _reading_claim(name: str, curve: pd.DataFrame) -> Claim:
    claim, end = f"11 bits: average K with {name}={READINGS[name]!r}", _level(curve)
    words = f"{{}} (at an accuracy of {figure(end['performance'])})"
    return judge(claim, about(MEAN_K), end["mean_k"], words).as_variant()


def _level(curve: pd.DataFrame, trial: int | None = None) -> pd.Series[float]:
    """Average the last tenth of a curve, or of its part up to `trial`."""
    points = max(1, int((curve.index <= (trial or curve.index[-1])).sum()))
    return curve.iloc[points * 9 // 10 : points].mean()


def _figure_1(activity: pd.DataFrame) -> Figure:
    theory = {"theory": [settled_activity(k) for k in (3, 4, 5)]}
    title = "Random Boolean networks of 1,000 nodes"
    return plot_panels([Chart(activity, "share of nodes changing", title, theory)])


def _figure_2(curves: dict[int, pd.DataFrame], seeds: int) -> Figure:
    panels = []
    for bits, curve in curves.items():
        shown = curve[["performance", "error", "rule_error", "mean_k"]]
        performance, error, mean_k = history_panels(shown.reset_index())
        panels += [
            performance._replace(title=f"{bits}-bit multiplexer (runs: {seeds})"),
            error._replace(levels={"paper": [ERROR]}),
            mean_k._replace(levels={"paper": [MEAN_K]}),
        ]
    return plot_panels(panels, columns=len(curves))


reproduce = Paper(_arms(), FILES, _report, _accurate_rules).reproduce
