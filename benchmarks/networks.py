"""Compare grown networks with ternary rules: accuracy, rules after `cut`, and time.

    python benchmarks/networks.py [--tiny] [--seeds N] [--seconds S] [NAME...]

Each seed shuffles a function's inputs and negates about half of them. A learner runs
with its defaults until its score is perfect, or its CPU seconds are used up. Only
`learn` is timed. The table gives the worst score and the median rules and time.
"""

import argparse
from time import process_time

import numpy as np

import rulenet as rn
from rulenet.systems.registry import LEARNERS
from rulenet.tasks.boolean.functions import Function

MOST_TRIALS, MAZE_TRIALS = 2**22, 5000
WEIGHTS = np.array([1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 10])


def number(bits):
    return bits.astype(int) @ 2 ** np.arange(bits.shape[1])


def blocks(bits, size):
    return bits.reshape(len(bits), -1, size).sum(axis=2)


# Beside those of the catalogue: each has its bits, and its answers for rows of them.
FUNCTIONS = {
    "exactly-7-of-15": (15, lambda x: x.sum(axis=1) == 7),
    "weighted-vote15": (15, lambda x: x @ WEIGHTS > WEIGHTS.sum() / 2),
    "vote-of-votes15": (15, lambda x: (blocks(x, 5) > 2).sum(axis=1) > 1),
    "sum-bit12": (12, lambda x: (number(x[:, :6]) + number(x[:, 6:])) >> 5 & 1),
    "inner-product16": (16, lambda x: (blocks(x, 2) == 2).sum(axis=1) % 2),
    "multiple-of-3-18": (18, lambda x: x.sum(axis=1) % 3 == 0),
}
# The search was designed on the first line, on weighted votes, and on three functions
# that are not listed here.
NAMES = """
    mux11 mux20 mux37 majority11 parity11 carry12 hierarchical-mux18
    mux70 majority31 parity20 carry32 hidden-parity20 count-ones20 layered-mux11
"""


class Disguised(Function):
    def __init__(self, bits, answers, seed):
        super().__init__(bits)
        generator, self.plain = np.random.default_rng(seed), answers
        self.order = generator.permutation(bits)
        self.flips = generator.integers(2, size=bits, dtype=np.uint8)

    def answers(self, inputs):
        return self.plain(inputs[:, self.order] ^ self.flips).astype(np.int64)


def make(name, seed):
    if name in FUNCTIONS:
        return Disguised(*FUNCTIONS[name], seed)
    if name == "random-maze":
        return rn.Maze.random(12, 12, random_state=seed)
    task = rn.Multiplexer(int(name[3:])) if name.startswith("mux") else rn.task(name)
    if isinstance(task, Function) and not name.startswith("layered"):
        return Disguised(task.bits, task.answers, seed)
    return task


def run(model, task, limit):
    """Give the score, the rules after a cut, the seconds and the trials."""
    seconds, score, is_maze = 0.0, 0.0, task.schema.is_multi_step
    most = MAZE_TRIALS if is_maze else MOST_TRIALS
    while score < 1 and seconds < limit and model.trials_ < most:
        trials = min(max(64, model.trials_ // 4), most - model.trials_)
        began = process_time()
        model.learn(task, trials)
        seconds += process_time() - began
        score = model.evaluate(task)
        score = round(task.optimum / score, 9) if is_maze else score
    rules = len(model.cut(task).rules(text=False)) if score > 0.95 else np.nan
    return score, rules, seconds, model.trials_


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [*NAMES.split(), *FUNCTIONS, "maze5", "random-maze"]
    parser.add_argument("names", nargs="*", default=usual)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--only", choices=LEARNERS)
    parser.add_argument("--tiny", action="store_true")
    given = parser.parse_args()
    if given.tiny:
        given.names, given.seeds, given.seconds = ["mux6", "vote-of-votes15"], 1, 0.05
    print("| Task | Learner | Score | Rules | Seconds | Trials |\n" + "|---" * 6 + "|")
    for name in given.names:
        for learner in [given.only] if given.only else ["rbn-lcs", "xcs"]:
            kind = LEARNERS[learner]
            kind().learn(make(name, 0), 300)  # Compile.
            runs = [
                run(kind(random_state=seed), make(name, seed), given.seconds)
                for seed in range(100, 100 + given.seeds)
            ]
            _, rules, seconds, trials = np.median(runs, axis=0)
            print(
                f"| {name} | {learner} | {min(runs)[0]:.4f} | {rules:,.0f} "
                f"| {seconds:.3f} | {trials:,.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
