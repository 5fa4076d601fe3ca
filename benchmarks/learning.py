"""Measure what the default learners reach, as means over ten seeds.

python benchmarks/learning.py [multiplexers | mazes | output_rules | random_mazes]...
"""

import sys
from collections import namedtuple
from tempfile import TemporaryDirectory

import numpy as np

import rulenet as rn
from rulenet.experiments.papers.systems import q_table
from rulenet.experiments.studies.design import Arm, Study
from rulenet.experiments.studies.study import check_whole, conduct

Job = namedtuple("Job", "learner task trials")
MARKOV = "maze4", "maze5", "maze6", "woods1", "woods14"
PAPER_RULES = "accumulation", "bucket_brigade"


def multiplexers():
    runs = [
        *((rn.RBNLCS(), 11, trials) for trials in (30_000, 60_000)),
        (rn.RBNLCS(), 20, 300_000),
        (rn.YCS(), 11, 30_000),
        (rn.XCS(), 11, 15_000),
        (rn.XCS(), 20, 60_000),
        (rn.XCS(representation="network"), 11, 30_000),
        (rn.CXCS(), 20, 100_000),
    ]
    report([Job(model, rn.Multiplexer(bits), trials) for model, bits, trials in runs])


def mazes():
    maze5 = rn.Maze("maze5")
    jobs = [Job(rn.CXCS(output_rule=rule), maze5, 200) for rule in PAPER_RULES]
    jobs += [Job(rn.CXCS(), maze5, trials) for trials in (200, 1000)]
    jobs += [Job(model, maze5, 3000) for model in (rn.XCS(), rn.YCS(), q_table())]
    jobs += [Job(rn.RBNLCS(), rn.Maze(name), 3000) for name in ("woods1", "maze5")]
    jobs += [
        Job(m, rn.Maze(name), 5000)
        for m in (rn.XCS(), rn.CXCS())
        for name in (*MARKOV, "littman57")
    ]
    report(jobs)


def output_rules():
    models = [rn.CXCS(output_rule=rule) for rule in PAPER_RULES]
    jobs = [Job(model, rn.Maze(name), 5000) for model in models for name in MARKOV]
    for rule in PAPER_RULES:
        for frozen in {}, {"output_rate": 0}:
            model = rn.CXCS(output_rule=rule, ga="off", **frozen)
            jobs.append(Job(model, rn.Maze("maze5"), 1000))
    report(jobs)


def random_mazes():
    shapes = [(side, walls) for side in (8, 10, 12) for walls in (0.3, 0.4, 0.5)]
    tasks = [
        rn.Maze.random(side, side, walls=walls, random_state=7000 + seed)
        for side, walls in shapes
        for seed in range(4)
    ]
    print("| Learner | Mazes within 5% | Worst ratio | Wildcards |\n|---|---|---|---|")
    for model in rn.XCS(), rn.CXCS(), rn.ACS2():
        means = measure([Job(model, task, 5000) for task in tasks])
        ratios = means[:, 0] / [task.optimum for task in tasks]
        print(
            f"| `{model!r}` | {(ratios <= 1.05).sum()} of {len(tasks)} "
            f"| {ratios.max():.3f} | {means[:, 2].mean():.0%} |"
        )


def measure(jobs):
    """Give each job's mean result, distinct rules and share of wildcards."""
    arms = [
        Arm(f"{number}: {task!r}", task, repr(learner), learner, trials)
        for number, (learner, task, trials) in enumerate(jobs)
    ]
    with TemporaryDirectory() as out, conduct(Study(arms, 10), out) as (results, _):
        check_whole(results)
    runs = results.runs.assign(wildcards=1 - results.runs.get("specificity", np.nan))
    means = runs.groupby("task", sort=False)[["score", "rules", "wildcards"]].mean()
    return means.to_numpy()


def report(jobs):
    print("| Learner | Task | Trials | Result | Distinct rules | Wildcards |")
    print("|---|---|---|---|---|---|")
    for job, (result, rules, wildcards) in zip(jobs, measure(jobs), strict=True):
        share = "" if np.isnan(wildcards) else f"{wildcards:.0%}"
        name = (
            "Q-table" if repr(job.learner) == repr(q_table()) else f"`{job.learner!r}`"
        )
        print(
            f"| {name} | {job.task!r} | {job.trials:,} | {result:.3f} "
            f"| {rules:,.0f} | {share} |"
        )


if __name__ == "__main__":
    if "--tiny" in sys.argv:
        report([Job(rn.XCS(), rn.Multiplexer(6), 10)])
    for part in multiplexers, mazes, output_rules, random_mazes:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
            print()
