"""The compiled side of a maze."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.schema.features import Bits
from rulenet.schema.schema import PAYOFF
from rulenet.tasks.base import Indices
from rulenet.tasks.mazes.layout import MazeLayout

SEED_WORDS = 4  # The state of an `Rng`.


@compiled
class MazeLesson(NamedTuple):
    """A lesson in a maze. A state is a cell, and those from `goal` on hold food.

    With noise bits each cell has a second row, `cells` further on. Steps use the two
    in turn, so that a learner still has the last observation beside the new one.
    """

    inputs: Bits
    order: Indices
    max_steps: int
    moves: Indices
    goal: int
    cells: int
    slip: float
    first_noise_bit: int
    seeds: NDArray[np.uint64]  # A row for each turn, or none if nothing is random.
    rng: Rng
    rewrites: bool

    @classmethod
    def of(
        cls,
        layout: MazeLayout,
        starts: Indices,
        max_steps: int,
        slip: float,
        noise_bits: int,
        generator: np.random.Generator,
    ) -> Self:
        inputs, (cells, sensed) = layout.views, layout.views.shape
        if noise_bits:
            inputs = np.zeros((2 * cells, sensed + noise_bits), np.uint8)
            inputs[:cells, :sensed] = inputs[cells:, :sensed] = layout.views
        turns = len(starts) if slip or noise_bits else 0
        return cls(
            inputs,
            starts,
            max_steps,
            layout.moves,
            layout.empty,
            cells,
            slip,
            sensed,
            generator.bit_generator.random_raw((turns, SEED_WORDS)),
            Rng(np.ones(SEED_WORDS, np.uint64)),
            noise_bits > 0,
        )

    def start(self, turn: int) -> int:
        if len(self.seeds):
            for word in range(SEED_WORDS):
                self.rng.state[word] = self.seeds[turn, word]
        return self.enter(self.order[turn])

    def step(self, state: int, action: int) -> tuple[int, float, bool]:
        if self.slip and self.rng.uniform() < self.slip:
            action = self.rng.below(self.moves.shape[1])
        after = self.moves[self.cell(state), action]
        is_over = after >= self.goal
        if self.rewrites and state < self.cells:
            after += self.cells
        return self.enter(after), PAYOFF * is_over, is_over

    def cell(self, state: int) -> int:
        return state - self.cells if state >= self.cells else state

    def enter(self, state: int) -> int:
        """Draw a state's noise bits afresh."""
        row = self.inputs[state]
        for first in range(self.first_noise_bit, len(row), 64):
            word = self.rng.word()
            for bit in range(min(64, len(row) - first)):
                row[first + bit] = word >> np.uint64(bit) & np.uint64(1)
        return state

    def performance(self, steps: int, reward: float) -> float:
        return steps
