"""What a window of past steps solves, and how few rules the cut leaves.

python benchmarks/memory.py
"""

from time import process_time

import numpy as np

import rulenet as rn

SEEDS, TRIALS = range(10), 20_000
# The window, and the optimum of an agent that remembers all but must find its place.
MAZES = {
    "maze10": (2, 91 / 18),
    "woods101": (1, 29 / 10),
    "maze7": (1, 39 / 9),
    "woods102": (1, 84 / 26),
    "woods100": (1, 14 / 6),
    "mazef4": (1, 45 / 10),
    "woods101.5": (2, 62 / 20),
    "littman57": (2, 52 / 14),
    "maze6": (2, 187 / 36),
}


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def rules(models):
    return f"{np.mean([len(model.rules(text=False)) for model in models]):,.0f}"


def mazes():
    row("Maze", "`memory`", "Optimum", "Learner", "Steps", "Rules", "Cut", "Seconds")
    row(*["---"] * 8)
    for name, (k, optimum) in MAZES.items():
        maze = rn.Maze(name)
        for learner in rn.XCS, rn.CXCS:
            learner(memory=k).learn(maze, 1)  # Compile.
            began = process_time()
            models = [
                learner(memory=k, random_state=s).learn(maze, TRIALS) for s in SEEDS
            ]
            seconds = (process_time() - began) / len(SEEDS)
            steps = [model.evaluate(maze) for model in models]
            cuts = [model.cut(maze) for model in models]
            assert [cut.evaluate(maze) for cut in cuts] == steps
            figures = (
                f"{np.mean(steps):.3f}",
                rules(models),
                rules(cuts),
                f"{seconds:.2f}",
            )
            row(name, k, f"{optimum:.3f}", learner.__name__, *figures)


def multiplexers():
    row(
        "Multiplexer",
        "Trials",
        "Rules",
        "Cut, at most",
        "Accuracy of the cut, at least",
    )
    row(*["---"] * 5)
    for bits, trials in (11, 15_000), (20, 60_000), (37, 60_000):
        task = rn.Multiplexer(bits)
        fresh = np.random.default_rng(1).integers(2, size=(100_000, bits))
        models = [rn.XCS(random_state=s).learn(task, trials) for s in SEEDS]
        cuts = [model.cut(task) for model in models]
        accuracy = min(np.mean(cut.act(fresh) == task.answers(fresh)) for cut in cuts)
        most = max(len(cut.rules()) for cut in cuts)
        row(bits, f"{trials:,}", rules(models), most, f"{accuracy:.4f}")


if __name__ == "__main__":
    mazes()
    print()
    multiplexers()
