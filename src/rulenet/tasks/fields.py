"""Walks among real numbers: a corridor, and a square with puddles.

Each coordinate runs from 0 to 1, and the goal is where all of them are 1.
"""

from functools import cached_property
from itertools import product
from typing import Annotated, Any, NamedTuple

import numpy as np

from rulenet.checks import Within, checked
from rulenet.compiled.jit import compiled, inlined
from rulenet.schema.features import Bits
from rulenet.schema.parts import Part
from rulenet.schema.schema import Schema
from rulenet.tasks.base import LESSON, Floats, Indices, Policy
from rulenet.tasks.real import RealInputs

EDGE = 1 - 1e-9  # Strides add up to 1 only within rounding.
# Sutton's (1996) puddles lie around two lines, given as left, bottom, right and top.
PUDDLES = ((0.1, 0.75, 0.45, 0.75), (0.45, 0.4, 0.45, 0.8))
RADIUS, SOAKING = 0.1, 400.0  # The second is the cost of a unit of depth.


@inlined
def step_cost(x: Any, y: Any, puddles: Floats) -> Any:
    """Give the cost of a step that ends at a point, or at each of many."""
    depth = 0.0 * x
    for puddle in puddles:
        left, bottom, right, top = puddle[0], puddle[1], puddle[2], puddle[3]
        across = np.maximum(np.maximum(left - x, x - right), 0.0)
        along = np.maximum(np.maximum(bottom - y, y - top), 0.0)
        depth = np.maximum(depth, RADIUS - np.hypot(across, along))
    return 1 + SOAKING * depth


@compiled
class FieldLesson(NamedTuple):
    """A lesson of walks. Steps write the two rows of `inputs` in turn."""

    inputs: Bits
    order: Indices
    max_steps: int
    starts: Floats  # A point for each turn.
    stride: float
    puddles: Floats
    axes: Indices  # For rules that read bits, the coordinate behind each bit...
    thresholds: Floats  # ...and the value above which it is 1.
    unit: float  # The task's reward for one unit of a learner's.
    position: Floats
    cost: Floats  # One number: of the trial so far.
    rewrites: bool = True

    def start(self, turn: int) -> int:
        for axis in range(len(self.position)):
            self.position[axis] = self.starts[turn, axis]
        self.cost[0] = 0
        return self.show(0)

    def step(self, state: int, action: int) -> tuple[int, float, bool]:
        position, axis = self.position, action // 2
        moved = position[axis] + (self.stride if action % 2 else -self.stride)
        position[axis] = min(max(moved, 0.0), 1.0)
        cost = step_cost(position[0], position[-1], self.puddles)
        self.cost[0] += cost
        is_over = min(position[0], position[-1]) >= EDGE
        return self.show(1 - state), -cost / self.unit, is_over

    def show(self, state: int) -> int:
        for column in range(self.inputs.shape[1]):
            value = self.position[self.axes[column]]
            if len(self.thresholds):
                value = 1.0 * (value > self.thresholds[column])
            self.inputs[state, column] = value
        return state

    def performance(self, steps: int, reward: float) -> float:
        return -float(self.cost[0])


class Terrain(RealInputs):
    """A trial starts anywhere. Each step costs 1, and more in a puddle.

    The score is the mean return from the middle of each square of one stride. Such
    walks keep to a lattice of half strides, so scores and the optimum are exact.
    """

    measure = "return"
    tolerance = 0.05

    def __init__(
        self, strides: int, actions: tuple[str, ...], puddles: tuple[Any, ...] = ()
    ) -> None:
        self.strides: int = checked("strides", strides, Annotated[int, Within(2, 100)])
        self.puddles = np.reshape(puddles, (-1, 4))
        dimensions = len(actions) // 2
        self.bounds = np.tile([0.0, 1.0], (dimensions, 1))
        self.max_steps = 5 * self.strides * dimensions
        self.schema = Schema(
            self._features("xy"[:dimensions]),
            tuple(range(len(actions))),
            tuple(f"go {action}" for action in actions),
            reward=1.0,
            max_steps=self.max_steps,
            parts=(Part((), (dimensions,)),),
            is_numeric=True,
        )

    def __repr__(self) -> str:
        return self._call(str(self.strides))

    def lesson(self, generator: np.random.Generator) -> FieldLesson:
        return self._field(generator.random((2 * LESSON, len(self.bounds))))

    def exam(self) -> FieldLesson:
        return self._field(self._lattice.points[self._lattice.starts])

    def examples(self) -> Bits:
        return self.schema.encode(self._lattice.points)

    def score(self, policy: Policy) -> float:
        lattice = self._lattice
        actions = np.reshape(policy(self.examples()), (-1, 1))
        return self._best_return(np.take_along_axis(lattice.moves, actions, axis=1))

    @cached_property
    def reference(self) -> float:
        return self._best_return(self._lattice.moves)

    def facts(self, score: float) -> dict[str, Any]:
        return {self.measure: score, "optimum": self.reference}

    def _best_return(self, moves: Indices) -> float:
        """Use value iteration, given the moves that are open at each point."""
        lattice = self._lattice
        ahead = np.zeros(len(moves))
        for _ in range(self.max_steps):
            ahead = (lattice.costs + ahead)[moves].min(axis=1)
            ahead[-1] = 0  # The goal.
        return -float(ahead[lattice.starts].mean())

    @cached_property
    def _lattice(self) -> Lattice:
        dimensions, last = len(self.bounds), 2 * self.strides
        nodes = np.array(list(product(range(last + 1), repeat=dimensions)))
        strides = np.kron(np.eye(dimensions, dtype=int), [[-2], [2]])
        after = (nodes[:, None] + strides).clip(0, last)
        moves = after @ (last + 1) ** np.arange(dimensions)[::-1]
        points = nodes / last
        costs = step_cost(points[:, 0], points[:, -1], self.puddles)
        return Lattice(points, moves, costs, np.flatnonzero((nodes % 2).all(axis=1)))

    def _field(self, starts: Floats) -> FieldLesson:
        schema = self.schema
        reals: Any = () if schema.is_numeric else schema.features
        return FieldLesson(
            np.zeros((2, schema.width), schema.dtype),
            np.zeros(len(starts), np.int64),
            self.max_steps,
            starts,
            1 / self.strides,
            self.puddles,
            schema.owners,
            np.array([cut for real in reals for cut in real.thresholds], float),
            schema.unit,
            np.zeros(len(self.bounds)),
            np.zeros(1),
        )


class Lattice(NamedTuple):
    """The points that a scored walk can reach. The last is the goal."""

    points: Floats
    moves: Indices  # [point, action]: the point that it leads to.
    costs: Floats  # Of a step that ends at each.
    starts: Indices


class Corridor(Terrain):
    """Walk to the right end of a line that is so many strides long."""

    def __init__(self, strides: int = 20) -> None:
        super().__init__(strides, ("left", "right"))


class PuddleWorld(Terrain):
    """Walk to the top right corner of a square, around two puddles."""

    def __init__(self, strides: int = 20) -> None:
        super().__init__(strides, ("left", "right", "down", "up"), PUDDLES)
