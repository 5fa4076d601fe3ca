"""A sample of the steps that were taken, for the simulator to learn from."""

from typing import NamedTuple

import numpy as np

from rulenet.estimators.policy.episodes import Episode
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import Floats, Mask

STEPS, STARTS = 20_000, 200  # That are kept.
RECENCY = 3  # A new step is so many times likelier to be kept than in a fair sample.
MAX_ACTIONS = 16  # Each discrete one needs steps of its own.
MAX_COORDINATES = 8  # With more inputs and actions, no step has near neighbours.


class Transitions(NamedTuple):
    inputs: Floats
    actions: Floats
    changes: Floats  # Of the inputs.
    rewards: Floats
    is_terminal: Mask


class Replay:
    """Adding the same episode again changes nothing, so Ctrl-C cannot spoil it."""

    def __init__(self, interface: Interface) -> None:
        self.edges = np.cumsum([interface.width, interface.action_width] * 2)[:3]
        is_small = self.edges[1] <= MAX_COORDINATES and interface.outputs <= MAX_ACTIONS
        # The simulator knows nothing of masks.
        self.is_kept = bool(is_small) and not interface.has_masks
        self.steps = np.zeros((STEPS * self.is_kept, self.edges[2] + 2), np.float32)
        self.starts = np.zeros((STARTS * self.is_kept, interface.width))

    def add(self, episode: Episode, seed: int, steps: int, episodes: int) -> None:
        """Sample an episode that comes after so many `steps` and `episodes`."""
        if not self.is_kept:
            return
        inputs, actions, rewards, is_terminal = episode
        self.starts[episodes % STARTS] = inputs[0]
        slots = steps + np.arange(len(rewards))
        if slots[-1] >= STEPS:
            generator = np.random.default_rng([seed, steps])
            drawn = generator.integers(max(STEPS, steps // RECENCY), size=len(slots))
            slots = np.where(slots < STEPS, slots, drawn)
        last = np.zeros((len(rewards), 2))
        last[:, 0], last[-1, 1] = rewards, is_terminal
        rows = np.hstack((inputs[:-1], actions, inputs[1:] - inputs[:-1], last))
        self.steps[slots[slots < STEPS]] = rows[slots < STEPS]

    def transitions(self, steps: int) -> Transitions:
        rows = self.steps[:steps].astype(np.float64)
        inputs, actions, changes, last = np.split(rows, self.edges, axis=1)
        return Transitions(inputs, actions, changes, last[:, 0], last[:, 1] > 0)
