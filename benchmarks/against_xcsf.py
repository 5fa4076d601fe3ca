"""CPU time to a solved task, rulenet beside xcsf, on one thread each.

    python benchmarks/against_xcsf.py [TASK ...] [--seeds 5]

Solved is 99.5% of 2,000 fresh inputs (99% of real ones), or within 5% of a maze's
optimum. Both sides are checked equally often, and checks are not timed.
Each run has a process of its own, and the sides take turns, seed by seed.
"""

import argparse
import os
import resource
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

CHECK_EVERY = {"mux11": 100, "mux20": 500, "mux37": 5000, "mux70": 5000, "mux135": 5000}
LIMIT = {"mux70": 600, "mux135": 1800}  # CPU seconds, where not 300.
# Each of xcsf's modes, beside rulenet's nearest learner. With two actions a reward
# tells the answer, so XCS needs no supervised mode.
BOOLEAN = [("rl", "XCS"), ("rl", "CXCS"), ("supervised", "XCS")]
MAZE = [("general", "CXCS"), ("general", "XCS"), ("table", "CXCS")]
CONTESTS = {
    **dict.fromkeys(["mux11", "mux20", "mux37"], BOOLEAN),
    **dict.fromkeys(["mux70", "mux135"], ((None, "XCS"),)),
    **dict.fromkeys(["maze5", "maze6"], MAZE),
    "real-mux11": [("real", "XCS")],
}


def ours(name, learner, seed):
    import rulenet as rn

    def make():
        return rn.task(name)

    def is_solved():
        if "maze" in name:
            return model.evaluate(task) <= 1.05 * task.optimum
        if "real" in name:
            inputs = fresh.random((2000, task.schema.width))
            return np.mean(model.act(inputs) == task.answers(inputs)) >= 0.99
        inputs = fresh.integers(2, size=(2000, task.bits), dtype=np.uint8)
        return np.mean(model.act(inputs) == task.answers(inputs)) >= 0.995

    began = process_time()
    getattr(rn, learner)().learn(make(), 200 if "maze" in name else 3000)  # Compile.
    starting = process_time() - began
    task, fresh, seconds = make(), np.random.default_rng(seed), 0.0
    model, solved = getattr(rn, learner)(random_state=seed), False
    while not solved and seconds < LIMIT.get(name, 300):
        began = process_time()
        model.learn(task, CHECK_EVERY.get(name, 1000 if "real" in name else 5))
        seconds += process_time() - began
        solved = is_solved()
    run = {"seconds": seconds, "trials": model.trials_, "solved": solved}
    return run | {"rules": model.summary()["rules"], "starting": starting}


def theirs(name, mode, seed):
    import xcsf_runs

    if "real" in name:
        return xcsf_runs.mux(int(name[8:]), seed, 300, mode)
    if "mux" in name:
        return xcsf_runs.mux(int(name[3:]), seed, 300, mode)
    file = Path(__file__).parents[1] / f"src/rulenet/tasks/mazes/{name}.txt"
    run = xcsf_runs.maze(file, seed, 300, mode)
    return run | {"trials": run["episodes"]}


def measured(side, *arguments):
    run = side(*arguments)
    return run | {"memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def apart(side, *arguments):
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return pool.submit(measured, side, *arguments).result()


def medians(runs):
    middle = {name: median(run[name] for run in runs) for name in runs[0]}
    return middle | {"solved": f"{sum(run['solved'] for run in runs)} of {len(runs)}"}


def row(name, system, run, ratio=""):
    seconds, trials = run["seconds"], run["trials"]
    cells = name, system, f"{1000 * seconds:,.1f}", ratio, run["solved"]
    figures = trials, trials / seconds, run["rules"], run["memory"]
    print("|", " | ".join([*cells, *(f"{f:,.0f}" for f in figures)]), "|", flush=True)


def main(names, seeds):
    print(
        "| Task | System | ms | Times faster | Solved | Trials | Trials a second |",
        end="",
    )
    print(" Rules | Peak MB |\n" + "|---" * 9 + "|")
    compiling = {}
    for name in names:
        sides = {}  # A machine's speed drifts, so each seed is run by all in turn.
        for mode, learner in CONTESTS[name]:
            sides |= {mode: theirs, learner: ours} if mode else {learner: ours}
            if (job := f"{learner} on {name.rstrip('0123456789')}") not in compiling:
                compiling[job] = apart(ours, name, learner, 0)["starting"]
        runs = [
            {n: apart(side, name, n, s) for n, side in sides.items()} for s in seeds
        ]
        middle = {system: medians([each[system] for each in runs]) for system in sides}
        for mode, contests in groupby(CONTESTS[name], itemgetter(0)):
            if mode:
                row(name, f"xcsf, {mode}", middle[mode])
            for _, learner in contests:
                run = middle[learner]
                ratio = mode and f"{middle[mode]['seconds'] / run['seconds']:,.0f}"
                row(name, f"`{learner}`", run, ratio or "")
    print(
        "\nCompiling, once:", ", ".join(f"{j} {s:.1f} s" for j, s in compiling.items())
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", help=f"out of {', '.join(CONTESTS)}")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--tiny", action="store_true", help="only see that it runs")
    given = parser.parse_args()
    if given.tiny:
        raise SystemExit(print(ours("mux11", "XCS", 0)))
    with TemporaryDirectory() as cache:
        threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
        os.environ.update(threads, NUMBA_CACHE_DIR=cache)
        main(given.tasks or list(CONTESTS), range(given.seeds))
