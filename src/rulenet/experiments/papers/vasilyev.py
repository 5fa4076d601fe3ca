"""The figures and claims of Vasilyev's paper on connectionist classifier systems."""

from collections.abc import Iterator
from itertools import product

lazy import pandas as pd
lazy from matplotlib.figure import Figure

from rulenet.experiments.papers.claims import Claim, Expectation, about, figure, judge
from rulenet.experiments.papers.paper import Paper
from rulenet.experiments.papers.systems import OURS, PAPERS, SYSTEMS, WILSON
from rulenet.experiments.studies.design import Arm, with_settings
from rulenet.experiments.studies.folder import Folder
from rulenet.experiments.studies.runs import Record
from rulenet.tasks.mazes import MAX_STEPS
from rulenet.tasks.mazes.maze import Maze
lazy from rulenet.experiments.studies.report import png
lazy from rulenet.experiments.studies.results import Results
lazy from rulenet.plots.curves import WORDS, Chart, plot_panels

XCSS, CXCSS, ACSS = (
    [name for name in SYSTEMS if name.startswith(kind)]
    for kind in ("XCS", "CXCS", "ACS")
)
EXACT_XCS = "XCS, 1995, with Wilson's own updates and covering"
NO_GA = "{}, no GA"
GA_RIVAL = "XCS, tuned"  # That of 1995 is too near the cap on steps to get worse.
# Rules covered without wildcards are a lookup table, which needs no GA: so try both.
COVERINGS: dict[str, dict[str, float]] = {
    "{}": {},
    "{}, P# 0.33": {"wildcard_probability": 0.33},
}

MAZES = "maze5", "maze10"
TRIALS, QUOTED_TRIAL = 1000, 200  # The paper's text gives only the second.
QUOTED_XCS, QUOTED_CXCS = 32, 12  # Steps at that trial.
# The paper's claims are judged on these. Rows about other systems are variants.
XCS, CXCS, ACS = "XCS, 1995", "CXCS, accumulation", "ACS, literal"
MARGIN = 0.05  # Figures closer than this count as equal.
FIGURES = {
    "figure4": ("maze5", "performance"),
    "figure5": ("maze5", "rules"),
    "figure6": ("maze10", "performance"),
    "figure7": ("maze10", "rules"),
}
FILES = (
    *(f"{name}.{kind}" for name in FIGURES for kind in ("csv", "png")),
    *("systems.csv", "claims.csv", "claims.md"),
)


def _report(results: Results, folder: Folder) -> list[Claim]:
    """Write Figures 4 to 7 and each system's figures."""
    arms, seeds = results.study.arms, results.study.seeds
    numbers = {(arm.task_name, arm.name): n for n, arm in enumerate(arms)}
    systems = pd.DataFrame(
        [
            pd.DataFrame(map(_sum_up, results.records(n))).mean()
            for n in numbers.values()
        ],
        pd.MultiIndex.from_tuples(numbers, names=["maze", "system"]),
    )
    maze5 = pd.DataFrame(systems.xs("maze5"))
    claims = [*_step_claims(maze5), *_rule_claims(maze5), *_ga_claims(maze5)]

    for name, (maze, column) in FIGURES.items():
        curves = {s: results.mean_curve(numbers[maze, s]) for s in SYSTEMS}
        lines = pd.DataFrame({s: curve[column] for s, curve in curves.items()})
        folder.write(f"{name}.csv", lines.to_csv())
        folder.write(f"{name}.png", png(_figure(lines, maze, column, seeds)))
    folder.write("systems.csv", systems.to_csv())
    return claims


def _arms() -> list[Arm]:
    learners = {(maze, name): SYSTEMS[name] for maze, name in product(MAZES, SYSTEMS)}
    learners["maze5", EXACT_XCS] = WILSON
    for name, (label, covering) in product((GA_RIVAL, *CXCSS), COVERINGS.items()):
        variant, learner = label.format(name), with_settings(SYSTEMS[name], **covering)
        learners["maze5", variant] = learner
        learners["maze5", NO_GA.format(variant)] = with_settings(learner, ga="off")
    return [
        Arm(maze, Maze(maze), name, learner, TRIALS)
        for (maze, name), learner in learners.items()
    ]


def _sum_up(run: Record) -> dict[str, float]:
    curve = pd.DataFrame(run.curve).set_index("trial")
    # A point is a mean of the ten trials up to it, so these two straddle the trial.
    early = curve["performance"].loc[: QUOTED_TRIAL + 10].iloc[-2:].mean()
    return {
        "early_steps": early,
        "final_steps": run.figures["score"],
        "fewest_rules": curve["rules"].min(),
        "most_rules": curve["rules"].max(),
        "final_rules": curve["rules"].iloc[-1],
        "wildcards": 1 - curve["specificity"].iloc[-1],
    }


def _step_claims(systems: pd.DataFrame) -> Iterator[Claim]:
    early, final = systems["early_steps"], systems["final_steps"]
    when = f"at trial {QUOTED_TRIAL}"
    for name in XCS, EXACT_XCS:
        yield _of(judge(f"Steps of XCS {when}", about(QUOTED_XCS), early[name]), name)
    for name in CXCSS:
        target = Expectation(f"within {QUOTED_CXCS}", 0, QUOTED_CXCS)
        yield _of(judge(f"Steps of CXCS {when}", target, early[name]), name)
    for name, rival in product(CXCSS, XCSS):
        claim = f"CXCS takes fewer steps than XCS {when}"
        paper = f"{QUOTED_CXCS} against {QUOTED_XCS}"
        yield _of(_less(claim, paper, early[name], early[rival]), name, rival)
    optimum = Maze("maze5").optimum
    for name in XCSS + CXCSS:
        claim = f"{name.partition(',')[0]} ends short of the optimum"
        target = Expectation("no figure", (1 + MARGIN) * optimum, MAX_STEPS)
        words = f"{{}} steps against {figure(optimum)}"
        yield _of(judge(claim, target, final[name], words), name)
    for name in ACSS:
        for time, steps in ("at the end", final), (when, early):
            best = steps[[rival for rival in PAPERS if rival not in ACSS]].min()
            claim = f"ACS takes fewer steps than XCS and CXCS {time}"
            row = _of(_less(claim, "no figure", steps[name], best), name)
            yield row if steps is final else row.as_variant()


def _rule_claims(systems: pd.DataFrame) -> Iterator[Claim]:
    rules, claim = systems["final_rules"], "CXCS needs fewer rules than XCS"
    for name, rival in product(CXCSS, XCSS):
        yield _of(_less(claim, "no figure", rules[name], rules[rival]), name, rival)


def _ga_claims(systems: pd.DataFrame) -> Iterator[Claim]:
    final = systems["final_steps"]

    def need(name: str) -> float:
        """Doing better without the GA counts as no need of it, which is 1."""
        return max(1.0, final[NO_GA.format(name)] / final[name])

    def both(name: str) -> str:
        return f"{figure(final[NO_GA.format(name)])} against {figure(final[name])}"

    for label, system in product(COVERINGS, CXCSS):
        name, rival = label.format(system), label.format(GA_RIVAL)
        claim = "CXCS depends on the GA less than XCS"
        row = _less(claim, "no figure", need(name), need(rival))
        ours = f"steps without it and with it: CXCS {both(name)}, XCS {both(rival)}"
        yield _of(row._replace(ours=ours), name)


def _of(claim: Claim, *systems: str) -> Claim:
    """Make a claim a variant, with its systems' names, unless they are the usual."""
    if set(systems) <= {XCS, CXCS, ACS}:
        return claim
    return claim._replace(claim=f"{claim.claim} ({'; '.join(systems)})").as_variant()


def _less(claim: str, paper: str, ours: float, rival: float) -> Claim:
    target = Expectation(paper, 0, (1 - MARGIN) * rival)
    return judge(claim, target, ours, f"{{}} against {figure(rival)}")


def _figure(lines: pd.DataFrame, maze: str, column: str, seeds: int) -> Figure:
    label, levels = WORDS["rules"], {}
    if column == "performance":
        label, levels = "steps", {"shortest path": [Maze(maze).optimum]}
    place = f"{maze.capitalize()} (runs: {seeds})"
    panels = [
        Chart(lines[list(systems)], label, f"{place}: {whose}", levels)
        for whose, systems in (("the paper's systems", PAPERS), ("ours", OURS))
    ]
    picture = plot_panels(panels)
    for axes in picture.axes:  # One scale for both, with room for the legend.
        axes.set_ylim(0, 1.3 * lines.to_numpy().max())
    return picture


reproduce = Paper(_arms(), FILES, _report).reproduce
