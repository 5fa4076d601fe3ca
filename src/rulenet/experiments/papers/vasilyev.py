"""The figures and claims of Vasilyev's paper on connectionist classifier systems."""

import math
from collections.abc import Iterator
from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from rulenet.experiments.papers.claims import Claim, Target, about, figure, judge
from rulenet.experiments.papers.paper import Paper
from rulenet.experiments.papers.systems import OURS, PAPERS, SYSTEMS
from rulenet.experiments.studies.design import Arm, with_settings
from rulenet.experiments.studies.folder import Folder
from rulenet.experiments.studies.report import png
from rulenet.experiments.studies.results import Results
from rulenet.experiments.studies.runs import Record
from rulenet.plots.curves import WORDS, Panel, plot_panels
from rulenet.tasks.mazes import MAX_STEPS
from rulenet.tasks.mazes.maze import Maze

XCSS, CXCSS, ACSS = (
    [name for name in SYSTEMS if name.startswith(kind)]
    for kind in ("XCS", "CXCS", "ACS")
)
NO_GA = "{}, no GA"
GA_RIVAL = "XCS, defaults"  # That of 1995 is too near the cap on steps to get worse.
# Rules covered without wildcards are a lookup table, which needs no GA: so try both.
COVERINGS: dict[str, dict[str, float]] = {
    "{}": {},
    "{}, P# 0.33": {"wildcard_probability": 0.33},
}

MAZES = "maze5", "maze10"
TRIALS, QUOTED_TRIAL = 1000, 200  # The paper's text gives only the second.
QUOTED_STEPS = {"XCS, 1995": 32, "CXCS, accumulation": 12, "CXCS, bucket brigade": 12}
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
    markov, aliased = (pd.DataFrame(systems.xs(maze)) for maze in MAZES)
    claims = [*_step_claims(markov), _memory_claim(aliased), *_rule_claims(markov)]
    claims += _ga_claims(markov)

    for name, (maze, column) in FIGURES.items():
        curves = {s: results.mean_curve(numbers[maze, s]) for s in SYSTEMS}
        lines = pd.DataFrame({s: curve[column] for s, curve in curves.items()})
        folder.write(f"{name}.csv", lines.to_csv())
        folder.write(f"{name}.png", png(_figure(lines, maze, column, seeds)))
    folder.write("systems.csv", systems.to_csv())
    return claims


def _arms() -> list[Arm]:
    learners = {(maze, name): SYSTEMS[name] for maze, name in product(MAZES, SYSTEMS)}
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
    for name, quoted in QUOTED_STEPS.items():
        target = (
            about(quoted) if name in XCSS else Target(f"within {quoted}", 0, quoted)
        )
        yield judge(f"Maze5: steps of {name} {when}", target, early[name])
    for name in CXCSS:
        for rival in XCSS:
            claim = f"Maze5: steps of {name} {when}, against {rival}"
            yield judge(claim, _below("CXCS is far better", early[rival]), early[name])
    optimum = Maze("maze5").optimum
    for name in XCSS + CXCSS:
        target = _above(f"short of the optimum, {figure(optimum)}", optimum)
        yield judge(f"Maze5: final steps of {name}", target, final[name])
    for name in ACSS:
        for what, steps in (f"steps {when}", early), ("final steps", final):
            rival = str(steps[list(QUOTED_STEPS)].idxmin())
            target = _below("ACS is best", steps[rival])
            claim = f"Maze5: {what} of {name}, against {rival}"
            yield judge(claim, target, steps[name])


def _memory_claim(systems: pd.DataFrame) -> Claim:
    final = systems["final_steps"]
    target = _above("none finds the optimum", 91 / 18)  # An agent's with full memory.
    claim = "Maze10: final steps of the best system"
    return judge(claim, target, final.min(), str(final.idxmin()))


def _rule_claims(systems: pd.DataFrame) -> Iterator[Claim]:
    rules = systems["final_rules"]
    swing = (systems["most_rules"] / systems["fewest_rules"])[list(PAPERS)]
    yield judge(
        "Maze5: most rules over fewest, in the steadiest of the paper's systems",
        Target("the size varies over time", 1 + MARGIN, math.inf),
        swing.min(),
        str(swing.idxmin()),
    )
    for name in CXCSS:
        for rival in XCSS:
            shares = (figure(systems["wildcards"][each]) for each in (name, rival))
            yield judge(
                f"Maze5: final rules of {name}, against {rival}",
                _below("CXCS needs fewer", rules[rival]),
                rules[name],
                "share of wildcards: {} against {}".format(*shares),
            )


def _ga_claims(systems: pd.DataFrame) -> Iterator[Claim]:
    final = systems["final_steps"]

    def need(name: str) -> float:
        """Doing better without the GA counts as no need of it, which is 1."""
        return max(1.0, final[NO_GA.format(name)] / final[name])

    def both(name: str) -> str:
        return f"{figure(final[NO_GA.format(name)])} and {figure(final[name])}"

    for label, system in product(COVERINGS, CXCSS):
        name, rival = label.format(system), label.format(GA_RIVAL)
        yield judge(
            f"Maze5: factor by which no GA adds steps to {name}, against {rival}",
            _below("CXCS depends on the GA less", need(rival)),
            need(name),
            f"steps without and with: {both(name)}, against {both(rival)}",
        )


def _below(paper: str, value: float) -> Target:
    return Target(paper, 0, (1 - MARGIN) * value)


def _above(paper: str, steps: float) -> Target:
    return Target(paper, (1 + MARGIN) * steps, MAX_STEPS)


def _figure(lines: pd.DataFrame, maze: str, column: str, seeds: int) -> Figure:
    label, levels = WORDS["rules"], {}
    if column == "performance":
        label, levels = "steps", {"shortest path": [Maze(maze).optimum]}
    place = f"{maze.capitalize()} (runs: {seeds})"
    panels = [
        Panel(lines[list(systems)], label, f"{place}: {whose}", levels)
        for whose, systems in (("the paper's systems", PAPERS), ("ours", OURS))
    ]
    picture = plot_panels(panels)
    for axes in picture.axes:  # One scale for both, with room for the legend.
        axes.set_ylim(0, 1.3 * lines.to_numpy().max())
    return picture


reproduce = Paper(_arms(), FILES, _report).reproduce
