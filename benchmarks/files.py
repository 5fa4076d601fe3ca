"""Time reading beside pandas, and the whole `fit` command beside another install.

python benchmarks/files.py [--tiny] [--beside PYTHON]

Times are seconds on a warm cache: the best of five reads, and of two commands.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import rulenet as rn

SHAPES = (500, 20), (200, 2000), (200, 4000), (1_000_000, 20)


def write_table(path, rows, columns):
    X, y = make_classification(rows, columns, n_informative=6, random_state=0)
    table = pd.DataFrame(X.round(3)).add_prefix("x")
    table["class"] = pd.Index(["a", "b"])[y]
    bare = csv.WriteOptions(quoting_style="none", quoting_header="none")
    csv.write_csv(pa.table(table), path, bare)


def reading_time(read, path):
    began = process_time()
    read(path)
    return process_time() - began


def command_time(python, path):
    """Give the seconds on the clock, and those of CPU in all processes."""
    began = os.times()
    command = [python, "-m", "rulenet", "fit", path, "--seed", "0"]
    subprocess.run(command, capture_output=True, check=True)
    _, _, user, system, elapsed = np.subtract(os.times(), began)
    return elapsed, user + system


def many_classes(path, rows, classes):
    """Time `fit`, and one fit of a forest: by five trees, as 100 need 20 GB."""
    random, y = np.random.default_rng(0), np.arange(rows) % classes
    X = 2 * random.normal(size=(classes, 10))[y] + random.normal(size=(rows, 10))
    table = pd.DataFrame(X.round(3)).add_prefix("x")
    table.assign(label=y).to_csv(path, index=False)
    began = process_time()
    RandomForestClassifier(5, random_state=0).fit(X, y)
    return 20 * (process_time() - began), *command_time(sys.executable, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--beside", help="a Python that has another rulenet")
    given = parser.parse_args()
    pythons = [sys.executable, *filter(None, [given.beside])]
    print("rows, columns: pandas, read_table (CPU); fit and beside it (clock, CPU)")
    with TemporaryDirectory() as folder:
        for rows, columns in [(60, 20)] if given.tiny else SHAPES:
            write_table(path := Path(folder, "table.csv"), rows, columns)
            is_once = given.tiny or rows > 10_000
            reads = [
                min(reading_time(read, path) for _ in range(1 if is_once else 5))
                for read in (pd.read_csv, rn.read_table)
            ]
            fits = [
                min(command_time(python, path) for _ in range(1 if is_once else 2))
                for python in pythons
            ]
            times = ", ".join(f"{seconds:.3g}" for seconds in np.append(reads, fits))
            print(f"{rows:,}, {columns:,}: {times}", flush=True)
        rows, classes = (60, 3) if given.tiny else (20_000, 1000)
        times = ", ".join(f"{t:.3g}" for t in many_classes(path, rows, classes))
        print(f"{classes:,} classes: a forest (CPU); fit (clock, CPU): {times}")
