"""Time each call that users make, and see how learning grows with its size.

python benchmarks/scaling.py [--tiny] [--only PART] [--beside SRC] [--classic]

`--beside` takes the `src` folder of another release. The two then time their calls by
turns, and the table has the ratio of each call's least times. With `--classic` each
learner runs as in release 0.2.0 without a replay, so that one system is compared
whatever the defaults.
"""

import argparse
import json
import os
import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import gymnasium
import numpy as np

import rulenet as rn

ROWS, TURNS = 10_000, 3
LEARNERS = "RBNLCS", "YCS", "XCS", "ACS", "ACS2", "CLCS", "CXCS", "CompetitiveNetwork"


def seconds(function, *arguments, times=1):
    """Give the least of three timings, so that compiling stays out."""
    timings = []
    for _ in range(3):
        began = process_time()
        for _ in range(times):
            function(*arguments)
        timings.append((process_time() - began) / times)
    return min(timings)


def row(*cells):
    words = (f"{c:,.{(c < 100) + (c < 1)}f}" if type(c) is float else c for c in cells)
    print("|", " | ".join(words), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def classic(learner):
    """Give those of the parameters for `--classic` that a learner has."""
    wanted = {"discovery": "ga", "replay_size": 0, "settles": False}
    return {name: wanted[name] for name in wanted.keys() & learner().get_params()}


def calls(path, is_tiny, is_classic):
    """Give, by task and learner, the number of rules and the time of each call."""
    generator = np.random.default_rng(0)
    maze = rn.Maze.random(10, 10, random_state=0)
    tasks = {
        "mux20": (rn.Multiplexer(20), 4000, generator.integers(2, size=(ROWS, 20))),
        "random maze": (maze, 200, generator.choice(maze.observations, ROWS)),
        "CartPole": (
            gymnasium.make("CartPole-v1"),
            20,
            generator.normal(size=(ROWS, 4)),
        ),
    }
    if is_tiny:
        tasks = {"mux20": (rn.Multiplexer(20), 100, tasks["mux20"][2])}
    found = {}
    for name, (task, trials, rows) in tasks.items():
        for learner in (getattr(rn, n) for n in (["YCS"] if is_tiny else LEARNERS)):
            try:
                model = learner(
                    random_state=0, **classic(learner) if is_classic else {}
                ).learn(task, trials)
            except ValueError:  # It does not take this kind of task.
                continue
            micro = [
                seconds(model.learn, task, trials) / trials,
                seconds(model.act, rows[0], times=50),
                seconds(model.act, rows) / ROWS,
            ]
            milli = [
                seconds(model.evaluate, task),
                seconds(model.rules),
                seconds(model.save, path),
                seconds(rn.load, path),
            ]
            times = [1e6 * t for t in micro] + [1e3 * t for t in milli]
            found[f"{name} | {learner.__name__}"] = model.summary()["rules"], *times
    return found


def by_turns(source, is_classic):
    """Time the calls here and in another release, and give the ratios."""
    command, runs = [sys.executable, __file__, "--only", "json"], ([], [])
    command += ["--classic"] * is_classic
    for _ in range(TURNS):
        for side, extra in enumerate([{}, {"PYTHONPATH": str(source.resolve())}]):
            text = subprocess.check_output(command, env=os.environ | extra)
            runs[side].append(json.loads(text))
    ours, theirs = (
        {key: np.min([run[key] for run in side], axis=0) for key in side[0]}
        for side in runs
    )
    return {
        key: [f"{ours[key][0]:,.0f} for {other[0]:,.0f}"]
        + [f"×{ratio:.2f}" for ratio in (ours[key] / other)[1:]]
        for key, other in theirs.items()
    }


def learn(learner, size=2000, bits=20, trials=10_000):
    """Learn the 11-bit multiplexer, among more bits that play no part."""
    task = rn.Parity(bits)
    task.answers, task.optimal_rules = rn.Multiplexer(11).answers, lambda: None
    learner(population_size=size, random_state=0).learn(task, trials)


def peak(function):
    tracemalloc.start()
    function()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most


def growth():
    larger = {"size": 20_000}, {"bits": 200}, {"trials": 100_000}
    trials = "Trials", "Trials, tenfold again", "Memory, with the trials"
    heading("Learner", "Population", "Inputs", *trials)
    for learner in rn.XCS, rn.CXCS, rn.YCS, rn.CLCS, rn.RBNLCS:
        usual = partial(learn, learner)
        base = seconds(usual)
        ratios = [seconds(partial(usual, **change)) / base for change in larger]
        ratios.append(seconds(partial(usual, trials=10**6)) / (base * ratios[-1]))
        row(learner.__name__, *ratios, peak(partial(usual, **larger[2])) / peak(usual))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--only", choices=["calls", "growth", "json"])
    parser.add_argument("--beside", type=Path)
    parser.add_argument("--classic", action="store_true")
    options = parser.parse_args()
    if options.only != "growth":
        with TemporaryDirectory() as folder:
            own = partial(
                calls, Path(folder, "model.rulenet"), options.tiny, options.classic
            )
            found = (
                by_turns(options.beside, options.classic) if options.beside else own()
            )
        if options.only == "json":
            print(json.dumps(found))
            return
        names = "Trial, µs", "`act`, µs", "Row, µs", "`evaluate`, ms", "`rules`, ms"
        heading("Task", "Learner", "Rules", *names, "`save`, ms", "`load`, ms")
        for key, (rules, *times) in found.items():
            row(key, rules if options.beside else f"{rules:,.0f}", *times)
    if options.only != "calls" and not options.tiny:
        growth()


if __name__ == "__main__":
    main()
