"""Every learner on every kind of task that it takes, for the shared tests."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest

import rulenet as rn
from rulenet.systems.registry import LEARNERS

SIZE = 60
MAZES_ONLY = ("acs", "acs2")
# The registry's learners, and the settings that run other code.
VARIANTS = dict(LEARNERS) | {
    "rbn-lcs-ga": partial(rn.RBNLCS, discovery="ga"),
    "xcs-ga": partial(rn.XCS, discovery="ga"),
    "cxcs-ga": partial(rn.CXCS, discovery="ga"),
    "xcs-network": partial(rn.XCS, representation="network"),
    "cxcs-accumulation": partial(rn.CXCS, output_rule="accumulation"),
}
# Each task, and another of its shape. A function's inputs are listed once if they are
# few, and drawn ahead if they are many. A low cap keeps a maze's trials short.
TASKS = {
    "mux6": (partial(rn.Multiplexer, 6), partial(rn.Parity, 6)),
    "mux20": (partial(rn.Multiplexer, 20), partial(rn.Parity, 20)),
    "maze": (partial(rn.Maze, "woods1", max_steps=4), partial(rn.Maze, "maze4")),
}


@dataclass(frozen=True)
class Case:
    name: str
    kind: str

    def __str__(self):
        return f"{self.name}-{self.kind}"

    @property
    def learner(self):
        return VARIANTS[self.name]

    @property
    def has_fixed_rules(self):
        return self.learner is rn.CompetitiveNetwork

    @property
    def is_maze(self):
        return self.kind == "maze"

    @property
    def span(self):
        """Trials to a point of the history, at first."""
        return 10 if self.is_maze else 50

    @property
    def task(self):
        return _task(self.kind)

    @property
    def width(self):
        return self.task.schema.width

    def new_task(self, **options):
        return TASKS[self.kind][0](**options)

    def other_task(self):
        return TASKS[self.kind][1]()

    def new(self, seed=0, size=SIZE):
        size = None if self.has_fixed_rules else size
        return self.learner(population_size=size, random_state=seed)

    def trained(self, trials=500, **options):
        return self.new(**options).learn(self.task, trials)

    def inputs(self, rows=40):
        """Random bits, after what is really seen in a maze."""
        bits = np.random.default_rng(1).integers(2, size=(rows, self.width))
        return np.vstack([self.task.examples(), bits])[:rows]

    def uninterrupted(self, trials=500):
        return _uninterrupted(self, trials)


@cache
def _task(kind):
    return TASKS[kind][0]()


@cache
def _uninterrupted(case, trials):
    return outcome(case.trained(trials))


ALL = [
    Case(name, kind)
    for name in VARIANTS
    for kind in TASKS
    if kind == "maze" or name not in MAZES_ONLY
]
SMALL = [case for case in ALL if case.kind != "mux20"]
MAZES = [case for case in ALL if case.is_maze]
# Each learner once, on the simplest task that it takes.
ONCE = [Case(name, "maze" if name in MAZES_ONLY else "mux6") for name in VARIANTS]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=str)


def evolving(cases):
    return [case for case in cases if not case.has_fixed_rules]


def copies(rules):
    return rules["numerosity"].sum() if "numerosity" in rules else len(rules)


def outcome(model):
    """The text of a rule follows from its other columns, and is slow for networks."""
    return model.rules(text=False), model.history_


def assert_outcome(model, expected):
    for ours, theirs in zip(outcome(model), expected, strict=True):
        if not ours.equals(theirs):  # The quick check; the slow one says what differs.
            pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def reloaded(model, folder):
    model.save(folder / "model.rulenet")
    return rn.load(folder / "model.rulenet")
