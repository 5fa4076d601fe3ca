"""Time a trial with the manual's examples of users' code, beside the built-in parts.

python benchmarks/extending.py [--tiny]
"""

import argparse
import re
from functools import partial
from pathlib import Path
from statistics import median
from time import process_time

import rulenet as rn

PAGE = Path(__file__).parents[1] / "docs/extending.md"


def example(name):
    """Define a class as the manual does."""
    source = re.search(
        rf"^class {name}\(.*?\n\n\n", PAGE.read_text("utf-8"), re.M | re.S
    )
    scope = {"rn": rn, "__name__": "__main__"}
    exec(source[0], scope)
    return scope[name]


def microseconds(make, task, trials, seed):
    start = process_time()
    make(random_state=seed).learn(task, trials)
    return 1e6 * (process_time() - start) / trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true")
    trials, seeds = (500, 1) if parser.parse_args().tiny else (60_000, 5)
    xcs = partial(rn.XCS.preset, "butz-wilson-2001")
    pairs = {
        "deletion": (partial(xcs, deletion=example("Unfit")()), xcs),
        "learner": (example("MyYCS"), rn.YCS),
    }
    print("| A user's | Task | µs a trial | Built-in | Ratio |\n|---|---|---|---|---|")
    for name, makers in pairs.items():
        for task in rn.Multiplexer(11), rn.Multiplexer(20):
            for make in makers:
                make().learn(task, 1)  # Compile.
            runs = [
                [microseconds(m, task, trials, s) for m in makers] for s in range(seeds)
            ]
            own, built_in = map(median, zip(*runs, strict=True))
            cells = f"{own:.2f} | {built_in:.2f} | {own / built_in:.2f}"
            print(f"| {name} | {task} | {cells} |")


if __name__ == "__main__":
    main()
