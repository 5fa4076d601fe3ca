"""Wall-clock time of each command, on an empty cache and then on a warm one.

python benchmarks/commands.py
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from sklearn.datasets import make_classification

LINES = [
    "--help",
    "learn mux11",
    "learn mux11 --learner xcs --save xcs",
    "learn mux70",
    "learn maze5",
    "learn CartPole-v1",
    "evaluate xcs mux11",
    "show xcs",
    "fit 500.csv --save net",
    "fit 500.csv --report page.html",
    "fit 1000000.csv",
    "fit 500.csv --target x0 --lags 12",
    "fit 1000000.csv --target x0 --lags 12",
    "predict net 500.csv",
    "predict net 1000000.csv",
    "show net",
    "compare mux6 mux11 --learner xcs ycs --out study{run}",
]


def write_tables(folder):
    X, y = make_classification(10**6, 20, n_informative=6, random_state=0)
    lines = [",".join(f"x{i}" for i in range(20)) + ",class"]
    for row, label in zip(X.round(3).tolist(), y, strict=True):
        lines.append(",".join(map(str, row)) + "," + "ab"[label])
    for rows in 500, 10**6:
        Path(folder, f"{rows}.csv").write_text("\n".join(lines[: rows + 1]), "utf-8")


def seconds(line, folder, cache):
    began = perf_counter()
    subprocess.run(
        [sys.executable, "-m", "rulenet", *line.split()],
        cwd=folder,
        env=os.environ | {"NUMBA_CACHE_DIR": cache},
        capture_output=True,
        check=True,
    )
    return perf_counter() - began


if __name__ == "__main__":
    print("| Command | First, s | Again, s |\n|---|---|---|")
    with TemporaryDirectory() as folder:
        write_tables(folder)
        for line in LINES:
            with TemporaryDirectory() as cache:
                cold, warm = (seconds(line.format(run=r), folder, cache) for r in "ab")
            print(f"| `{line.format(run='')}` | {cold:.1f} | {warm:.1f} |", flush=True)
