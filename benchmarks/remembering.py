"""Measure Bull's networks with memory nodes.

python benchmarks/remembering.py [--tiny]
"""

import sys

import numpy as np

import rulenet as rn

SEEDS = range(20, 25)  # Not those that settings were chosen on.
WITHOUT_GA = {"population_size": 1500, "ga_threshold": 1e9, "discount": 0.71}
RUNS = [
    *((rn.Recall(d), 3000, {"memory_nodes": m}) for d, m in [(2, 2), (4, 6), (8, 16)]),
    (rn.Maze("woods101"), 3000, {"memory_nodes": 16, "population_size": 1500}),
    (rn.Maze("woods101"), 6000, {"memory_nodes": 16, **WITHOUT_GA}),
    (rn.Maze("maze7"), 6000, {"memory_nodes": 16, **WITHOUT_GA}),
]

if __name__ == "__main__":
    print("| Task | Trials | Settings | Score |\n|---|---|---|---|")
    for task, trials, settings in RUNS:
        trials = 2 if "--tiny" in sys.argv else trials
        models = (rn.RBNLCS(random_state=seed, **settings) for seed in SEEDS)
        score = np.mean([model.learn(task, trials).evaluate(task) for model in models])
        print(f"| {task!r} | {trials:,} | {settings} | {score:.3f} |", flush=True)
