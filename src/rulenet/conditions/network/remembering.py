"""Networks that remember, as Python sees them: they are worded over short episodes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import numpy as np

from rulenet.checks import Rate, Within
from rulenet.compiled.jit import kernel
from rulenet.compiled.lanes import LANES, WORDS, Words
from rulenet.conditions.base import Advocacy, Genomes
from rulenet.conditions.network.genome import HEAD
from rulenet.conditions.network.memory import NodeStates, Stepper
from rulenet.conditions.network.panels import ONES, ZEROS
from rulenet.conditions.network.reading import NetworkReader
from rulenet.conditions.network.representation import (
    AgreementOf,
    Connectivity,
    Cycles,
    NetworkParameters,
    Networks,
    Per,
    Rounding,
)
from rulenet.schema.features import Bits
from rulenet.schema.schema import MAX_BITS

EXACT_BITS = 10  # Episodes of so many bits are all run, to word a rule.
LEAST_STEPS = 3
SAMPLE = 2048  # Episodes made up of seen inputs.


class MemoryParameters(NetworkParameters):
    """`NetworkParameters`, for networks that may remember.

    Attributes:
        memory_nodes: Nodes that read no input. With any, all nodes keep their states
            from step to step within an episode.
        cycles: T. By default 100, or 1 with memory nodes.
        agreement: φ. By default 0.75, or 1 with memory nodes.
        agreement_cycles: ψ. By default 2, or 1 with memory nodes.
    """

    memory_nodes: Annotated[int, Within(0, 64)] = 0
    # None, so that RBNLCS can tell which were given.
    min_connectivity: Connectivity | None = None
    max_connectivity: Connectivity | None = None
    connectivity_per: Per | None = None
    mutate_connectivity: bool | None = None
    cycles: Cycles | None = None
    agreement: Rate | None = None
    agreement_cycles: Cycles | None = None
    agreement_of: AgreementOf | None = None
    agreement_rounding: Rounding | None = None

    def _usual(self) -> dict[str, Any]:
        # A network that settles forgets, so one that remembers takes a cycle a step.
        brief = {"cycles": 1, "agreement": 1.0, "agreement_cycles": 1}
        return super()._usual() | (brief if self.memory_nodes else {})


@kernel
def _run_episodes(
    stepper: Stepper,
    episode: Bits,
    state: Bits,
    genome: Genomes,
    inputs: Words,
    sets: Words,
) -> None:
    """As `run_all` does, where an input is an episode and its last step is judged."""
    words, (steps, width) = len(sets) // HEAD, episode.shape
    for lane in range(64 * words):
        word, bit = lane >> 6, np.uint64(lane & 63)
        first, verdict = lane // LANES * episode.size * WORDS + word % WORDS, 0
        for node in range(len(state)):
            state[node] = 0
        for step in range(steps):
            for node in range(width):
                at = first + (step * width + node) * WORDS
                episode[step, node] = inputs[at] >> bit & np.uint64(1)
            verdict = stepper.step(genome, state, episode[step])
        sets[word] |= np.uint64(verdict == ZEROS) << bit
        sets[words + word] |= np.uint64(verdict == ONES) << bit


@dataclass(frozen=True)
class RememberingNetworks(Networks):
    parameters: MemoryParameters

    def __post_init__(self) -> None:
        if self.nodes > MAX_BITS:
            raise ValueError(
                f"input bits and memory_nodes come to at most {MAX_BITS:,}, "
                f"not {self.nodes:,}"
            )

    @property
    def nodes(self) -> int:
        return self.schema.width + self.parameters.memory_nodes

    def index(self, slots: int) -> NodeStates:
        return NodeStates.empty(self.settings, slots, self.schema.width)

    def advocacy(self, genomes: Genomes, examples: Bits) -> list[Advocacy]:
        raise ValueError("networks with memory_nodes keep a state, so have no rule set")

    def node_names(self) -> list[str]:
        names = super().node_names()
        return names + [f"n{node}[-1]" for node in range(len(names), self.nodes)]

    def reader(self, examples: Bits, exact_bits: int) -> NetworkReader:
        """Read an episode as one input, in which `x[-2]` is `x` two steps ago."""
        schema, width = self.schema, self.schema.width
        steps = min(max(EXACT_BITS // width, LEAST_STEPS), MAX_BITS // width)
        features = tuple(
            replace(feature, name=feature.name + (f"[{lag}]" if lag else ""))
            for lag in range(1 - steps, 1)
            for feature in schema.features
        )
        noun = f"{steps}-step episodes"
        if len(examples):
            drawn = np.random.default_rng(0).choice(examples, (SAMPLE, steps))
            examples = drawn.reshape(SAMPLE, -1)
            noun = f"{SAMPLE:,} random runs of {steps} seen inputs"
        scratch = np.zeros((steps, width), np.uint8), np.zeros(self.nodes, np.uint8)
        run = partial(_run_episodes, Stepper.of(self.settings), *scratch)
        lagged = replace(schema, features=features, parts=())
        return NetworkReader(lagged, run, examples, EXACT_BITS, noun)
