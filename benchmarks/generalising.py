"""How default XCS and CXCS do where a table of all inputs will not do.

    python benchmarks/generalising.py [PART ...] [--seeds 10] [--learner XCS CXCS]

Each line gives the mean and the worst of the seeds, the mean rules, and CPU seconds
for a seed.
"""

import argparse
from functools import partial
from time import process_time

import numpy as np

import rulenet as rn

ORHAND = """cassandra4x4 littman57 littman89 maze10 maze4 maze5 maze7 mazea mazeb mazed
mazee1 mazee2 mazef1 mazef2 mazef3 mazef4 miyazakia miyazakib woods100 woods101
woods101.5 woods102 woods14""".split()  # noqa: SIM905
HARDER = "lab1", "mazee3", "mazef8", "mazef9", "sutton"
REVERSAL = 20_480  # The trials before a multiplexer's bits are reversed.


def score(task, trials, learner, **settings):
    model = learner(**settings).learn(task, trials)
    return model.evaluate(task), model


def over_optimum(task, trials, learner, **settings):
    steps, model = score(task, trials, learner, **settings)
    return steps / (task.optimum_with_memory if settings else task.optimum), model


def random_maze(trials, learner):
    seed = learner().random_state
    return over_optimum(
        rn.Maze.random(9, 9, random_state=seed, noise_bits=30), trials, learner
    )


def suite(slip, trials, learner):
    """Give the mean steps over Orhand's mazes, with his cap of 100 steps."""
    mazes = (rn.Maze(name, slip=slip, max_steps=100) for name in ORHAND)
    steps, models = zip(
        *(score(m, trials, learner, memory="auto") for m in mazes), strict=True
    )
    return np.mean(steps), *models


def cut(task, trials, learner):
    small = learner().learn(task, trials).cut(task)
    return small.evaluate(task), small


def rare_recall(trials, learner):
    task = rn.task("mux11:imbalance=256")
    model = learner().learn(task, trials)
    inputs = np.random.default_rng(0).integers(2, size=(10_000, 11), dtype=np.uint8)
    return model.act(inputs)[task.answers(inputs) == 1].mean(), model


def recovery(trials, learner):
    """Count the trials until accuracy is back at .99."""
    task = rn.task(f"drifting-mux20:after={REVERSAL}")
    model = learner().learn(task, REVERSAL)
    model.learn(task, trials, every=100, callback=lambda m: m.evaluate(task) >= 0.99)
    return model.trials_ - REVERSAL, model


def until_solved(task, trials, learner):
    def is_solved(model):
        return task.is_solved(model.evaluate(task))

    model = learner().learn(
        task, trials, every=max(1, trials // 40), callback=is_solved
    )
    return model.evaluate(task), model


def on(measure, name, **settings):
    return lambda trials, learner: measure(rn.task(name), trials, learner, **settings)


# For each part: what is measured, the trials, how, and whether more is better.
PARTS = {
    "mazes": [
        ("maze5, 30 random bits", 2000, on(over_optimum, "maze5:noise_bits=30"), False),
        ("maze6, 30 random bits", 2000, on(over_optimum, "maze6:noise_bits=30"), False),
        ("random mazes, 30 random bits", 2000, random_maze, False),
        (
            "maze5, 300 random bits",
            1000,
            on(over_optimum, "maze5:noise_bits=300"),
            False,
        ),
        ("woods2", 2000, on(over_optimum, "woods2"), False),
        ("maze5", 5000, on(over_optimum, "maze5"), False),
    ],
    "memory": [
        ("Orhand's 23", 5000, partial(suite, 0.0), False),
        ("Orhand's 23, slip 0.25", 5000, partial(suite, 0.25), False),
    ],
    "harder": [
        (name, 5000, on(over_optimum, f"{name}:max_steps=100", memory="auto"), False)
        for name in HARDER
    ],
    "functions": [
        ("real-mux11", 60_000, on(score, "real-mux11"), True),
        ("real-mux20", 200_000, on(score, "real-mux20"), True),
        ("real-mux37", 50_000, on(score, "real-mux37"), True),
        ("checkerboard3", 100_000, on(score, "checkerboard3"), True),
        ("mux20, 20% noise", 100_000, on(score, "mux20:noise=0.2"), True),
        ("mux11 at 256 to 1, recall", 200_000, rare_recall, True),
        ("mux20 reversed, trials to .99", 50_000, recovery, False),
        ("mux37", 50_000, on(score, "mux37"), True),
    ],
    "others": [
        (name, 50_000, on(score, name), True)
        for name in (
            *("carry12", "majority11", "parity11", "hidden-parity20", "count-ones20"),
            *("hierarchical-mux18", "layered-mux20"),
        )
    ],
    "window": [
        (f"{name}, memory={k}", 20_000, on(score, name, memory=k), False)
        for name, k in (("maze10", 2), ("woods101", 1), ("woods102", 1), ("maze7", 1))
    ],
    "cut": [
        (name, 30_000, on(cut, name), True) for name in ("mux11", "mux20", "mux37")
    ],
    "wide": [("mux264", 4_000_000, on(until_solved, "mux264"), True)],
}


def main(parts, learners, seeds, most_trials):
    print(
        "| Task | Trials | Learner | Mean | Worst | Rules | Seconds |\n"
        + "|---" * 7
        + "|"
    )
    for label, trials, measure, is_gain in (row for p in parts for row in PARTS[p]):
        for name in learners:
            began, kind = process_time(), getattr(rn, name)
            runs = [
                measure(min(trials, most_trials), partial(kind, random_state=seed))
                for seed in range(seeds)
            ]
            scores = [run[0] for run in runs]
            rules = np.mean([len(m.rules(text=False)) for run in runs for m in run[1:]])
            print(
                f"| {label} | {trials:,} | {name} | {np.mean(scores):.4g} "
                f"| {(min if is_gain else max)(scores):.4g} | {rules:,.0f} "
                f"| {(process_time() - began) / seeds:.2g} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"out of {', '.join(PARTS)}")
    parser.add_argument("--learner", nargs="+", default=["XCS", "CXCS"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--tiny", action="store_true", help="only see that it runs")
    given = parser.parse_args()
    if given.tiny:
        main(PARTS, ["CXCS"], 1, 2)
    else:
        main(given.parts or PARTS, given.learner, given.seeds, 10**9)
