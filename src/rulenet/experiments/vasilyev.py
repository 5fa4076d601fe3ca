"""The figures and claims of Vasilyev's paper on connectionist classifier systems."""

import math
from collections.abc import Iterator
from copy import deepcopy
from itertools import product
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from rulenet.checks import Rate, checked
from rulenet.experiments.claims import (
    Claim,
    Target,
    about,
    figure,
    judge,
    write_csv,
    write_markdown,
)
from rulenet.experiments.folder import prepare_folder
from rulenet.experiments.runs import Job, Progress, Seeds, Workers, run_seeds
from rulenet.experiments.tabular import q_table
from rulenet.learners.anticipatory.acs import ACS
from rulenet.learners.base import Learner
from rulenet.learners.connectionist.cxcs import CXCS
from rulenet.learners.xcs import XCS
from rulenet.plots.curves import WORDS, Panel, plot_panels
from rulenet.storage.file import PathLike
from rulenet.tasks.base import Task
from rulenet.tasks.maze import Maze
from rulenet.tasks.mazes import MAX_STEPS

PAPERS: dict[str, Learner] = {
    "XCS, 1995": XCS(  # Wilson's settings for his own maze, Woods2.
        population_size=800,
        learning_rate=0.2,
        discount=0.71,
        error_threshold=10,
        accuracy="exponential",
        accuracy_falloff=0.1,
        cover_actions=1,
        wildcard_probability=0.5,
        initial_estimate=10,
        ga="match_set",
        ga_threshold=25,
        selection="roulette",
        crossover="one_point",
        crossover_rate=0.8,
        mutation="free",
        mutation_rate=0.01,
        deletion_threshold=0,
        ga_subsumption=False,
        action_set_subsumption=False,
    ),
    "CXCS, accumulation": CXCS(output_rule="accumulation"),
    "CXCS, bucket brigade": CXCS(output_rule="bucket_brigade"),
    "ACS, literal": ACS(  # Stolzmann's bucket brigade, with Butz's usual rate.
        learning_rate=0.05,
        reward_rule="bucket_brigade",
        selection="roulette",
        requires_change=False,
    ),
}
OURS: dict[str, Learner] = {
    "XCS, defaults": XCS(),
    "CXCS, delta": CXCS(output_rule="delta"),
    "ACS, defaults": ACS(),
    "Q-table": q_table(),
}
SYSTEMS = PAPERS | OURS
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

TRIALS, QUOTED_TRIAL = 1000, 200  # The paper's text gives only the second.
QUOTED_STEPS = {"XCS, 1995": 32, "CXCS, accumulation": 12, "CXCS, bucket brigade": 12}
MARGIN = 0.05  # Figures closer than this count as equal.
FIGURES = {
    "figure4": ("maze5", "steps"),
    "figure5": ("maze5", "rules"),
    "figure6": ("maze10", "steps"),
    "figure7": ("maze10", "rules"),
}
FILES = (
    *(f"{name}.{kind}" for name in FIGURES for kind in ("csv", "png")),
    *("systems.csv", "claims.csv", "claims.md"),
)


class Outcome(NamedTuple):
    curve: pd.DataFrame
    figures: dict[str, float]


def reproduce(
    out: PathLike,
    *,
    seeds: int = 10,
    workers: int | None = None,
    progress: Progress | None = None,
    scale: float = 1.0,
) -> list[Claim]:
    """Write Figures 4 to 7, each system's figures and the claims to the folder `out`.

    `progress(done, total)` counts runs. `scale` shortens each to that share of its
    trials, for a quick look whose verdicts say nothing about the paper.
    """
    checked("seeds", seeds, Seeds)
    checked("workers", workers, Workers | None)
    trials = max(1, round(checked("scale", scale, Rate) * TRIALS))
    folder = prepare_folder(out, FILES)

    jobs = _jobs(trials)
    runs = run_seeds(jobs, _measure, seeds=seeds, workers=workers, progress=progress)
    curves = {
        key: pd.concat(run.curve for run in outcomes).groupby("trial").mean()
        for key, outcomes in runs.items()
    }
    means = [pd.DataFrame(run.figures for run in runs[key]).mean() for key in runs]
    index = pd.MultiIndex.from_tuples(runs, names=["maze", "system"])
    systems = pd.DataFrame(means, index)
    markov, aliased = (pd.DataFrame(systems.xs(maze)) for maze in ("maze5", "maze10"))
    claims = [*_step_claims(markov), _memory_claim(aliased), *_rule_claims(markov)]
    claims += _ga_claims(markov)

    for name, (maze, column) in FIGURES.items():
        lines = pd.DataFrame({s: curves[maze, s][column] for s in SYSTEMS})
        lines.to_csv(folder / f"{name}.csv")
        _figure(lines, maze, column, seeds).savefig(folder / f"{name}.png", dpi=130)
    systems.to_csv(folder / "systems.csv")
    write_csv(claims, folder / "claims.csv")
    write_markdown(claims, folder / "claims.md")
    return claims


def _jobs(trials: int) -> dict[tuple[str, str], Job]:
    jobs = {
        (maze.name, name): Job(learner, maze, trials)
        for maze in (Maze("maze5"), Maze("maze10"))
        for name, learner in SYSTEMS.items()
    }
    for name, (label, covering) in product((GA_RIVAL, *CXCSS), COVERINGS.items()):
        job, variant = jobs["maze5", name], label.format(name)
        with_ga = deepcopy(job.learner).set_params(**covering)
        without = deepcopy(with_ga).set_params(ga="off")
        jobs["maze5", variant] = job._replace(learner=with_ga)
        jobs["maze5", NO_GA.format(variant)] = job._replace(learner=without)
    return jobs


def _measure(model: Learner, task: Task) -> Outcome:
    curve = model.history_.set_index("trial").rename(columns={"performance": "steps"})
    # A point is a mean of the ten trials up to it, so these two straddle the trial.
    early = curve["steps"].loc[: QUOTED_TRIAL + 10].iloc[-2:].mean()
    figures = {
        "early_steps": early,
        "final_steps": model.evaluate(task),
        "fewest_rules": curve["rules"].min(),
        "most_rules": curve["rules"].max(),
        "final_rules": curve["rules"].iloc[-1],
        "wildcards": 1 - curve["specificity"].iloc[-1],
    }
    return Outcome(curve[["steps", "rules"]], figures)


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
    levels = {"shortest path": [Maze(maze).optimum]} if column == "steps" else {}
    label, place = WORDS.get(column, column), f"{maze.capitalize()} (runs: {seeds})"
    panels = [
        Panel(lines[list(systems)], label, f"{place}: {whose}", levels)
        for whose, systems in (("the paper's systems", PAPERS), ("ours", OURS))
    ]
    picture = plot_panels(panels)
    for axes in picture.axes:  # One scale for both, with room for the legend.
        axes.set_ylim(0, 1.3 * lines.to_numpy().max())
    return picture
