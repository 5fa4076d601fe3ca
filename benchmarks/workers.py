"""Time a study of a minute on one worker and on two. It needs two idle cores.

python benchmarks/workers.py [--seconds 60] [--cold] [--tiny]

The ceiling is what this machine gives two processes that share nothing: two whole
studies at once, each on one worker.
"""

import argparse
import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

STUDY = "compare mux11 mux20 --learner xcs ycs --grid population_size=1000,2000"


def seconds(trials, workers, copies=1, **environment):
    """Time the command, from its start to its last file."""
    line = f"-m rulenet {STUDY} --trials {trials} --workers {workers}"
    with TemporaryDirectory() as scratch:
        began = time.perf_counter()
        processes = [
            subprocess.Popen(
                [sys.executable, *line.split(), "--out", f"{scratch}/{copy}"],
                stdout=subprocess.DEVNULL,
                env=os.environ | environment,
            )
            for copy in range(copies)
        ]
        statuses = [process.wait() for process in processes]
        if any(statuses):
            sys.exit("the study failed")
        return time.perf_counter() - began


def report(cache, one, two):
    times = f"one worker {one:.1f} s, two {two:.1f} s"
    print(f"{cache} cache: {times}: {one / two:.2f} times", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--cold", action="store_true", help="with compiling, too")
    parser.add_argument("--tiny", action="store_true", help="one very short study")
    arguments, trials = parser.parse_args(), 10_000
    if arguments.tiny:
        print(f"With one trial: {seconds(1, 1):.1f} s")
        return
    seconds(1, 2)  # Fills the cache.
    fixed = seconds(1, 1)
    while (one := seconds(trials, 1)) < 0.9 * arguments.seconds:
        trials = int(trials * min(20, arguments.seconds / max(one - fixed, 0.1)))
    print(f"rulenet {STUDY} --trials {trials}\nWith one trial: {fixed:.1f} s")
    report("Warm", one, seconds(trials, 2))
    print(f"Ceiling: {2 * one / seconds(trials, 1, copies=2):.2f} times", flush=True)
    if arguments.cold:
        with TemporaryDirectory() as caches:
            cold = (seconds(trials, n, NUMBA_CACHE_DIR=f"{caches}/{n}") for n in (1, 2))
            report("Cold", *cold)


if __name__ == "__main__":
    main()
