"""The index of networks that remember: node states last from step to step.

All nodes start an episode at 0. The *memory nodes* come after those of the input bits,
and where the others read a bit, each reads the state that the last step left it in.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.lanes import BYTES, Words
from rulenet.conditions.base import NOBODY, Genomes
from rulenet.conditions.network.dynamics import RunSettings
from rulenet.conditions.network.genome import (
    connectivity,
    entry_of,
    links_at,
    table_at,
    table_mask,
)
from rulenet.conditions.network.panels import ONES, ZEROS, Panels, keep_matching
from rulenet.schema.features import Bits

TRAIL = 32  # The last steps of its episode, which a new rule is run on to catch up.


@inlined
def _whole_table(genome: Genomes, node: int) -> int:
    return table_mask(connectivity(genome[links_at(node)]))


@compiled
class Stepper(NamedTuple):
    """Runs one network, node by node. A state is a byte a node, 0 or 255."""

    settings: RunSettings
    scratch: Bits

    @classmethod
    def of(cls, settings: RunSettings) -> Self:
        return cls(settings, np.zeros((3, settings.nodes), np.uint8))

    def step(self, genome: Genomes, state: Bits, observation: Bits) -> int:
        """Advance `state` by one observation, and give the verdict."""
        settings, verdict = self.settings, ZEROS | ONES
        own, new, held = self.scratch[0], self.scratch[1], self.scratch[2]
        for node in range(settings.nodes):
            own[node] = observation[node] if node < len(observation) else state[node]
            held[node] = ZEROS | ONES
        for cycle in range(settings.cycles):
            is_judged = cycle >= settings.cycles - settings.held_cycles
            for node in range(settings.nodes):
                entry = entry_of(genome, node, own[node], state)
                new[node] = genome[table_at(node)] >> entry & 1
            zeros = ones = 0
            for node in range(settings.nodes):
                state[node], value = 255 * new[node], ZEROS + int(new[node])
                if is_judged and settings.same_nodes:
                    held[node] = value = int(held[node]) & value
                zeros, ones = zeros + (value == ZEROS), ones + (value == ONES)
            if is_judged:
                needed = settings.needed
                verdict &= ZEROS * (zeros >= needed) + ONES * (ones >= needed)
        return verdict


@compiled
class NodeStates(NamedTuple):
    settings: RunSettings
    stepper: Stepper
    panels: Panels  # They hold all verdicts, and run the networks that fit them.
    states: Bits
    is_entered: NDArray[np.bool_]
    trail: Bits  # A ring of observations.
    steps: NDArray[np.int64]  # One number: observations in this episode.
    spare: Bits  # Room for a state.

    @classmethod
    def empty(cls, settings: RunSettings, slots: int, width: int) -> Self:
        panels = Panels.empty(settings, slots)
        states = panels.states.view(np.uint8)
        return cls(
            settings,
            Stepper.of(settings),
            panels,
            states if panels.members else np.zeros(slots * settings.nodes, np.uint8),
            np.zeros(slots, np.bool_),
            np.zeros((TRAIL, width), np.uint8),
            np.zeros(1, np.int64),
            np.zeros(settings.nodes, np.uint8),
        )

    def place(self, slot: int) -> int:
        """Say where in `states` a rule's nodes begin."""
        nodes, members = self.settings.nodes, self.panels.members
        if members:
            return slot // members * BYTES + self.panels.start_of(slot % members)
        return slot * nodes

    def catch_up(self, genome: Genomes, state: Bits) -> int:
        """Run a network on the trail, and give its verdict on the last step."""
        steps, verdict = self.steps[0], 0
        for node in range(self.settings.nodes):
            state[node] = 0
        for step in range(max(0, steps - TRAIL), steps):
            verdict = self.stepper.step(genome, state, self.trail[step % TRAIL])
        return verdict

    def steer(self, genome: Genomes, observation: Bits, goal: Bits) -> None:
        """Invert the nodes that miss their goal. Each may read only earlier ones."""
        state, width = self.spare, len(observation)
        for node in range(len(goal)):
            if node == 0 or node >= width:
                self.catch_up(genome, state)
            if state[node] & 1 != goal[node]:
                genome[table_at(node)] ^= _whole_table(genome, node)
        if self.catch_up(genome, state) not in (ZEROS, ONES):
            for node in range(width, len(goal)):  # A copy can change in judged cycles.
                genome[table_at(node)] = goal[node] * _whole_table(genome, node)

    def forget(self) -> None:
        """Nothing is kept by row."""

    def perceive(self, genomes: Genomes, observation: Bits, is_first: bool) -> None:
        if is_first:
            self.steps[0] = 0
            for at in range(len(self.states)):
                self.states[at] = 0
        for bit, value in enumerate(observation):
            self.trail[self.steps[0] % TRAIL, bit] = value
        self.steps[0] += 1
        if self.panels.members:
            self.panels.run(observation, True)
            return
        verdicts = self.panels.verdicts.view(np.uint8)
        for slot in range(len(genomes)):
            if self.is_entered[slot]:
                genome, state = genomes[slot], self.states[self.place(slot) :]
                verdicts[slot] = self.stepper.step(genome, state, observation)

    def turn_to(self, inputs: Bits, row: int) -> bool:
        return False

    def enter(self, genome: Genomes, slot: int, twin: int) -> None:
        self.is_entered[slot] = True
        if self.panels.members:
            self.panels.enter(genome, slot)
        verdict = self.catch_up(genome, self.states[self.place(slot) :])
        self.panels.verdicts.view(np.uint8)[slot] = verdict

    def match(self, inputs: Bits, row: int, found: Words) -> None:
        keep_matching(self.panels.verdicts, found)

    def side(self, slot: int) -> int:
        return self.panels.side(slot)


@compiled
class NetworkMemory(NamedTuple):
    """What takes all the networks of a population from step to step."""

    genomes: Genomes
    nodes: NodeStates

    def perceive(self, observation: Bits, action: int) -> None:
        self.nodes.perceive(self.genomes, observation, action == NOBODY)

    def show(self, inputs: Bits, row: int) -> tuple[Bits, int]:
        return inputs, row

    def episode(self) -> list[NDArray[Any]]:
        nodes = self.nodes
        return [nodes.states, nodes.panels.verdicts, nodes.trail, nodes.steps]
