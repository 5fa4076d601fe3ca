"""The replay: the latest steps, in the order in which they were taken."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled
from rulenet.conditions.base import NOBODY
from rulenet.core.loop import Floats, Step
from rulenet.learner.state import MAX_STATISTIC, Saved, are_counts
from rulenet.schema.features import Bits
from rulenet.schema.quantities import MAX_VALUE
from rulenet.schema.schema import Schema
from rulenet.storage.file import Arrays
from rulenet.tasks.base import Indices

Flags = NDArray[np.bool_]
Actions = NDArray[np.int16]


class Steps(NamedTuple):
    """A row for each step. One that `leads_on` led to the inputs of the next row.

    Where an episode was cut short, a row with no action holds its last inputs.
    """

    inputs: Bits
    actions: Actions
    rewards: Floats
    leads_on: Flags
    values: Floats  # What rules last expected of the best action there.
    ruled_out: Bits  # A bit for each action that a mask forbade there.


@compiled
class Replay(NamedTuple):
    """A ring of rows, in which the newest overwrites the oldest.

    With `memory="auto"` a row holds only the present: the start of what rules see.
    """

    steps: Steps
    written: Indices  # One number: the rows so far.

    @staticmethod
    def saved(schema: Schema, size: int) -> dict[str, Saved]:
        count, most = len(schema.actions), MAX_VALUE if schema.is_numeric else 1
        kinds = {
            "inputs": Saved((schema.width,), schema.dtype, is_sound=_up_to(most)),
            "actions": Saved(
                (), np.int16, is_sound=lambda a: ((a >= NOBODY) & (a < count)).all()
            ),
            "rewards": Saved(is_sound=_up_to(MAX_STATISTIC)),
            "leads_on": Saved((), np.bool_),
            "values": Saved(is_sound=_up_to(MAX_STATISTIC)),
            "ruled_out": Saved((-(-count // 8),), np.uint8),
        }
        saved = {
            f"replay_{name}": kind._replace(
                shape=(size, *kind.shape),
                used=lambda arrays: min(int(arrays["replay_written"][0]), size),
                holds_observations=True,
            )
            for name, kind in kinds.items()
        }
        written = Saved((1,), np.int64, is_sound=are_counts, holds_observations=True)
        return saved | {"replay_written": written}

    @classmethod
    def around(cls, arrays: Arrays) -> Self:
        steps = Steps(*(arrays[f"replay_{name}"] for name in Steps._fields))
        return cls(steps, arrays["replay_written"])

    def record(self, observation: Bits, step: Step) -> None:
        """Keep a step, in the row that the last one led to if it was taken there."""
        steps, row = self.steps, (self.written[0] - 1) % len(self.steps.actions)
        is_there = (
            step.number > 0 and self.written[0] > 0 and steps.actions[row] == NOBODY
        )
        for position in range(steps.inputs.shape[1] if is_there else 0):
            is_there &= steps.inputs[row, position] == observation[position]
        if not is_there:
            row = self.add(observation)
        steps.actions[row], steps.rewards[row] = step.action, step.reward
        steps.leads_on[row] = not step.is_over

    def arrive(self, observation: Bits, value: float, allowed: Flags) -> None:
        """Keep what the last step led to."""
        row = self.add(observation)
        self.steps.values[row] = value
        for action in range(len(allowed)):
            bit = int(not allowed[action]) << (action & 7)
            self.steps.ruled_out[row, action >> 3] |= bit

    def add(self, observation: Bits) -> int:
        steps, row = self.steps, self.written[0] % len(self.steps.actions)
        self.written[0] += 1
        for position in range(steps.inputs.shape[1]):
            steps.inputs[row, position] = observation[position]
        steps.actions[row], steps.leads_on[row] = NOBODY, False
        steps.rewards[row] = steps.values[row] = 0.0
        for byte in range(steps.ruled_out.shape[1]):
            steps.ruled_out[row, byte] = 0
        return row

    def kept(self) -> int:
        return min(int(self.written[0]), len(self.steps.actions))

    def latest(self, count: int) -> Steps:
        """In Python, drop all but the latest `count` rows, and give those in order."""
        written, size = int(self.written[0]), len(self.steps.actions)
        count = min(count, self.kept())
        if count < written:
            rows = np.arange(written - count, written) % size
            for array in self.steps:
                array[:count] = array[rows]
            self.written[0] = count
        steps = Steps._make(array[:count] for array in self.steps)
        steps.leads_on[-1:] = False  # Only an altered file could say otherwise.
        return steps


def _up_to(most: float) -> Callable[[NDArray[Any]], bool]:
    return lambda values: -most <= values.min() and values.max() <= most
