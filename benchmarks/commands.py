"""Wall-clock time of each command, on an empty cache and then on a warm one.

    python benchmarks/commands.py [--beside SRC] [--only WORD ...]

`--beside` takes the `src` folder of another release, and times that too.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import pandas as pd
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
    "fit wide.csv",
    "fit 1000000.csv",
    "fit 500.csv --target x0 --lags 12",
    "predict net 500.csv",
    "predict net 1000000.csv",
    "show net",
    "compare mux6 mux11 --learner xcs ycs --out study{run}",
]
TABLES = {"500.csv": (500, 20), "wide.csv": (200, 2000), "1000000.csv": (10**6, 20)}


def write_table(path, rows, columns):
    X, y = make_classification(rows, columns, n_informative=6, random_state=0)
    table = pd.DataFrame(X.round(3)).add_prefix("x")
    table.assign(label=pd.Categorical.from_codes(y, ["a", "b"])).to_csv(
        path, index=False
    )


def seconds(line, folder, environment):
    began = perf_counter()
    subprocess.run(
        [sys.executable, "-m", "rulenet", *line.split()],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        check=True,
    )
    return perf_counter() - began


def main(lines, sources, root):
    for name, shape in TABLES.items():
        if any(name in line for line in lines):
            write_table(root / name, *shape)
    folders = [root / str(number) for number in range(len(sources))]
    for folder in folders:  # Each release has models of its own.
        folder.mkdir()
        for name in TABLES:
            (folder / name).symlink_to(root / name)
    print("| Command |" + " First, s | Again, s |" * len(sources))
    print("|---" * (1 + 2 * len(sources)) + "|")
    for line in lines:
        print(f"| `{line.format(run='')}` |", end="")
        for source, folder in zip(sources, folders, strict=True):
            with TemporaryDirectory() as cache:
                environment = source | {"NUMBA_CACHE_DIR": cache}
                for run in "ab":
                    print(
                        f" {seconds(line.format(run=run), folder, environment):.1f} |",
                        end="",
                    )
        print(flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="words in the commands")
    parser.add_argument("--tiny", action="store_true", help="only see that it runs")
    given = parser.parse_args()
    words = ["--help"] if given.tiny else given.only
    others = [{"PYTHONPATH": str(given.beside.resolve())}] if given.beside else []
    with TemporaryDirectory() as scratch:
        chosen = [line for line in LINES if any(word in line for word in words)]
        main(chosen, [{}, *others], Path(scratch))
