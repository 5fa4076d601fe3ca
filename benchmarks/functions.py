"""XCS with replay and with its GA, on Boolean functions outside the catalogue.

python benchmarks/functions.py
"""

import sys
from statistics import median
from time import process_time

import numpy as np

import rulenet as rn
from rulenet.tasks.boolean.functions import Function

# The limit is in CPU seconds.
SEEDS, LIMIT = (range(1), 0.01) if "--tiny" in sys.argv else (range(3), 4)


def number(bits):
    return bits @ 2 ** np.arange(bits.shape[1])


def tree(depth):
    def answers(x):
        generator, node = np.random.default_rng(depth), np.ones(len(x), int)
        tests = generator.integers(x.shape[1], size=2**depth)
        for _ in range(depth):
            node = 2 * node + x[np.arange(len(x)), tests[node]]
        return generator.integers(2, size=2**depth)[node - 2**depth]

    return answers


FUNCTIONS = {
    "A random tree of depth 7": (40, tree(7)),
    "A random tree of depth 4": (400, tree(4)),
    "One byte exceeds another": (16, lambda x: number(x[:, :8]) > number(x[:, 8:])),
    "Divisible by 3": (10, lambda x: number(x) % 3 == 0),
    "One of six groups is all ones": (24, lambda x: x.reshape(-1, 6, 4).all(2).any(1)),
    "The ends mirror each other": (30, lambda x: (x[:, :3] == x[:, :-4:-1]).all(1)),
    "Parity of four bits": (50, lambda x: x[:, [3, 17, 22, 41]].sum(1) % 2),
}


def seconds_to_solve(model, task):
    seconds = 0.0
    while seconds < LIMIT and model.evaluate(task) < 0.995:
        began = process_time()
        model.learn(task, max(200, model.trials_ // 5))
        seconds += process_time() - began
    return seconds


def main():
    print(
        "| Function | Bits | `XCS()`, ms | `XCS(discovery='ga')`, ms |\n"
        + "|---" * 4
        + "|"
    )
    for name, (bits, function) in FUNCTIONS.items():
        task, cells = Function(bits), []
        task.answers = lambda x, function=function: function(x).astype(np.int64)
        for way in "replay", "ga":
            rn.XCS(discovery=way).learn(task, 1)  # Compile.
            models = (rn.XCS(discovery=way, random_state=seed) for seed in SEEDS)
            seconds = median(seconds_to_solve(model, task) for model in models)
            cells.append(f"{1000 * seconds:,.0f}" if seconds < LIMIT else "unsolved")
        print(f"| {name} | {bits} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
