"""Time each call that users make, at a usual size and at ten times that.

python benchmarks/scaling.py
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

import rulenet as rn

TRIALS, ROWS, SINGLES = 10_000, 10_000, 200


def seconds(function, *arguments):
    began = process_time()
    function(*arguments)
    return process_time() - began


def calls(learner, size, path):
    """Give microseconds for a trial, an `act` and a row, then milliseconds."""
    task, model = rn.Multiplexer(20), learner(population_size=size, random_state=0)
    rows = np.random.default_rng(0).integers(2, size=(ROWS, task.bits))
    model.learn(task, TRIALS)
    return [
        1e6 * seconds(model.learn, task, TRIALS) / TRIALS,
        1e6 * seconds(lambda: [model.act(row) for row in rows[:SINGLES]]) / SINGLES,
        1e6 * seconds(model.act, rows) / ROWS,
        1e3 * seconds(model.rules),
        1e3 * seconds(model.save, path),
        1e3 * seconds(rn.load, path),
    ]


def main(path):
    names = "Trial, µs", "One `act`, µs", "Row of a batch, µs", "`rules`, ms"
    print(f"| Learner | Population | {' | '.join(names)} | `save`, ms | `load`, ms |")
    print("|---" * 8 + "|")
    for learner in rn.RBNLCS, rn.YCS, rn.XCS, rn.CXCS:
        calls(learner, 50, path)  # Compile.
        for size in 2000, 20_000:
            cells = " | ".join(f"{time:,.1f}" for time in calls(learner, size, path))
            print(f"| `{learner.__name__}` | {size:,} | {cells} |")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder, "model.rulenet"))
