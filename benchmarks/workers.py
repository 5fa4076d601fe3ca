"""Time a study of about a minute on one worker and on two. It needs two idle cores.

python benchmarks/workers.py [SECONDS]

The ceiling is what this machine gives two processes that share nothing: two whole
studies at once, each on one worker.
"""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

STUDY = (
    "compare mux11 maze5 --learner xcs ycs --grid population_size=1000,2000 --seeds 5"
)


def seconds(trials, workers, copies=1, cache=None):
    """Time the command, from its start to its last file."""
    line = f"-m rulenet {STUDY} --trials {trials} --workers {workers}"
    with TemporaryDirectory() as scratch:
        began = time.perf_counter()
        processes = [
            subprocess.Popen(
                [sys.executable, *line.split(), "--out", f"{scratch}/{copy}"],
                stdout=subprocess.DEVNULL,
                env=os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {}),
            )
            for copy in range(copies)
        ]
        if any([process.wait() for process in processes]):  # noqa: C419
            sys.exit("the study failed")
        return time.perf_counter() - began


def main(target=60.0):
    seconds(1, 2)  # Fills the cache.
    fixed = seconds(1, 1)
    trials = round(2000 * (float(target) - fixed) / (seconds(2000, 1) - fixed))
    print(f"rulenet {STUDY} --trials {trials}\nWith one trial: {fixed:.1f} s")
    one, two = seconds(trials, 1), seconds(trials, 2)
    print(f"One worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times", flush=True)
    print(f"Ceiling: {2 * one / seconds(trials, 1, copies=2):.2f} times", flush=True)
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        one, two = seconds(trials, 1, cache=first), seconds(trials, 2, cache=second)
    print(f"On a cold cache {one:.1f} s and {two:.1f} s: {one / two:.2f} times")


if __name__ == "__main__":
    main(*sys.argv[1:])
