"""Measure networks that remember, beside the same learner without state.

    python benchmarks/remembering.py [recall | mazes | cartpole | SERIES.csv]...

A series is the last column of a CSV file, in time order.
"""

import sys
from time import process_time

import gymnasium
import numpy as np
import pandas as pd

import rulenet as rn
from rulenet.schema.features import Bit
from rulenet.schema.schema import Schema
from rulenet.tasks.base import LESSON, Task
from rulenet.tasks.boolean.recall import Stream

SEEDS = range(20, 25)  # Not those that settings were chosen on.
LEVELS, STEPS, TAUGHT = 4, 12, 0.8
WITHOUT_GA = {"population_size": 1500, "ga_threshold": 1e9, "discount": 0.71}


class Rises(Task):
    """See which quartiles a value exceeds, and say whether the next will be higher.

    It teaches the first 80% of the series, and is scored on the rest.
    """

    def __init__(self, values):
        self.split = int(TAUGHT * len(values))
        cuts = np.quantile(values[: self.split], np.arange(1, LEVELS) / LEVELS)
        self.inputs = (values[:, None] > cuts).astype(np.uint8)
        self.answers = (np.diff(values) > 0).astype(np.int64)
        self.tested = np.arange(self.split, len(self.answers))
        features = tuple(Bit(f"q{level}") for level in range(1, LEVELS))
        self.schema = Schema(features, (0, 1), max_steps=STEPS)

    def lesson(self, generator):
        starts = generator.integers(self.split - STEPS, size=2 * LESSON)
        return Stream(self.inputs, self.answers, starts, STEPS)

    def exam(self):
        return Stream(self.inputs, self.answers, self.tested - STEPS + 1, STEPS)

    def score(self, policy):
        return np.mean(policy(self.inputs[self.tested]) == self.answers[self.tested])

    def linear_score(self):
        """Score least squares on the same bits of a whole episode."""
        lags = [np.roll(self.inputs, lag, axis=0) for lag in range(STEPS)]
        rows = np.column_stack([*lags, np.ones(len(self.inputs))])
        taught = slice(STEPS, self.split - 1)
        weights = np.linalg.lstsq(rows[taught], self.answers[taught])[0]
        return np.mean((rows[self.tested] @ weights > 0.5) == self.answers[self.tested])


def report(name, task, trials, **settings):
    began = process_time()
    models = (rn.RBNLCS(random_state=seed, **settings) for seed in SEEDS)
    scores = [model.learn(task, trials).evaluate(task) for model in models]
    seconds = (process_time() - began) / len(SEEDS)
    print(
        f"| {name} | {trials:,} | {settings} | {np.mean(scores):.3f} "
        f"| {min(scores):.3f} to {max(scores):.3f} | {seconds:.1f} |",
        flush=True,
    )


def recall():
    for delay, nodes in (2, 0), (2, 2), (4, 6), (8, 16):
        report(f"Recall({delay})", rn.Recall(delay), 3000, memory_nodes=nodes)


def mazes():
    woods = rn.Maze("woods101")
    for nodes in 0, 16:
        report("Woods101", woods, 3000, memory_nodes=nodes, population_size=1500)
    for name in "woods101", "maze7":
        report(name.title(), rn.Maze(name), 6000, memory_nodes=16, **WITHOUT_GA)


def cartpole():
    task = rn.Environment(gymnasium.make("CartPole-v1"))
    print(f"| CartPole-v1 | | random actions | {task.random_return():.1f} | | |")
    for nodes in 0, 4:
        report("CartPole-v1", task, 500, memory_nodes=nodes, population_size=1000)


def series(path):
    task = Rises(pd.read_csv(path).iloc[:, -1].to_numpy(float))
    print(f"| Series | | least squares | {task.linear_score():.3f} | | |")
    for nodes in 0, 4:
        report("Series", task, 3000, memory_nodes=nodes, discount=0, learning_rate=0.02)


if __name__ == "__main__":
    print("| Task | Trials | Settings | Score | Range | CPU seconds |")
    print("|---" * 6 + "|")
    parts = {part.__name__: part for part in (recall, mazes, cartpole)}
    for name in sys.argv[1:] or parts:
        parts[name]() if name in parts else series(name)
