"""A sample of the steps that were taken, for the simulator to learn from."""

from typing import NamedTuple

import numpy as np

from rulenet.compiled.cubics import MAX_COORDINATES
from rulenet.estimators.policy.contests import FIRST_SEED
from rulenet.estimators.policy.episodes import (
    Controller,
    Env,
    Episode,
    begin,
    check_finite,
)
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import Floats, Mask

STEPS, STARTS = 20_000, 200  # That are kept.
RECENCY = 3  # A new step is so many times likelier to be kept than in a fair sample.
GOLDEN = (5**0.5 - 1) / 2
MAX_ACTIONS = 16  # Each discrete one needs steps of its own.


class Transitions(NamedTuple):
    inputs: Floats
    actions: Floats
    changes: Floats  # Of the inputs.
    rewards: Floats
    is_terminal: Mask


class Experience:
    """Adding the same episode again changes nothing, so Ctrl-C cannot spoil it."""

    def __init__(self, interface: Interface) -> None:
        self.edges = np.cumsum([interface.width, interface.action_width] * 2)[:3]
        # With more inputs and actions, no step has near neighbours.
        is_small = self.edges[1] <= MAX_COORDINATES and interface.outputs <= MAX_ACTIONS
        # The simulator knows nothing of masks.
        self.is_kept = bool(is_small) and not interface.has_masks
        self.steps = np.zeros((STEPS * self.is_kept, self.edges[2] + 2), np.float32)
        self.starts = np.zeros((STARTS * self.is_kept, interface.width))

    def draw_starts(self, env: Env, controller: Controller) -> None:
        """See how episodes begin. Rivals share seeds, so play shows few beginnings."""
        for seed, start in enumerate(self.starts, FIRST_SEED):
            controller.see(begin(env, seed)[0])
            check_finite(controller.interface, controller.inputs)
            start[:] = controller.inputs

    def add(self, episode: Episode, seed: int, steps: int) -> None:
        """Sample an episode that comes after so many `steps`."""
        if not self.is_kept:
            return
        inputs, actions, rewards, is_terminal = episode
        slots = steps + np.arange(len(rewards))
        if slots[-1] >= STEPS:
            # Multiples of the golden ratio scatter the steps evenly over the slots.
            shares = (slots + seed % 2**20) * GOLDEN % 1
            drawn = (shares * max(STEPS, steps // RECENCY)).astype(np.intp)
            slots = np.where(slots < STEPS, slots, drawn)
        last = np.zeros((len(rewards), 2))
        last[:, 0], last[-1, 1] = rewards, is_terminal
        before, is_kept = inputs[:-1], slots < STEPS
        rows = np.concatenate((before, actions, inputs[1:] - before, last), axis=1)
        self.steps[slots[is_kept]] = rows[is_kept]

    def transitions(self, steps: int) -> Transitions:
        rows = self.steps[:steps].astype(np.float64)
        inputs, actions, changes, last = np.split(rows, self.edges, axis=1)
        return Transitions(inputs, actions, changes, last[:, 0], last[:, 1] > 0)
