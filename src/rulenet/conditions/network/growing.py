"""Grown networks as a kind of rule: their room, their text and their export."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rulenet.conditions.base import Advocacy, Genomes, Representation
from rulenet.conditions.network.answers import Answers
from rulenet.conditions.network.drawing import Wiring, grown_nodes
from rulenet.conditions.network.exporting import GrownTest
from rulenet.conditions.network.formulas import Formula
from rulenet.conditions.network.grown import (
    ACTION,
    ENTRIES_IN_WORD,
    FIRST_NODE,
    FIRST_WIRE,
    NODES,
    OUTPUT,
    WIRES,
    GrownNetwork,
    parse_network,
    width_of,
)
from rulenet.conditions.network.settling import GrownRules, Settler
from rulenet.conditions.ternary import Ternary
from rulenet.schema.features import Bits
from rulenet.schema.schema import ANY, Schema


@dataclass(frozen=True)
class GrownNetworks(Representation):
    size_name = "mean_k"
    derived_columns = ("text", "k")

    schema: Schema
    least_room: int  # Entries in a genome.

    @property
    def room(self) -> int:
        """There is always room for a node that reads every input."""
        return max(self.least_room, FIRST_NODE + FIRST_WIRE + self.schema.width)

    @property
    def words(self) -> int:
        return -(-self.room // ENTRIES_IN_WORD)

    def compile(self, genomes: Genomes) -> Any:
        settler = Settler.of(genomes, width := self.schema.width)
        return GrownRules(genomes, Answers.empty(width, settler, settler, len(genomes)))

    def rule(self, genome: Genomes) -> tuple[GrownNetwork, int]:
        """Give a rule's network and its action."""
        action = int(genome.view(np.int16)[ACTION])
        return GrownNetwork.from_genome(genome, self.schema.width), action

    def are_valid(self, genomes: Genomes) -> bool:
        try:
            return all(
                network.is_valid()
                and 0 <= action < len(self.schema.actions)
                and np.array_equal(network.to_genome(action, self.words), genome)
                for genome in genomes
                for network, action in [self.rule(genome)]
            )
        except ValueError:  # Its nodes run past the end of a genome.
            return False

    def enclosing(self, bounds: Any, actions: Any) -> Genomes:
        # For each rule and wire, whether that must be true.
        needs = np.stack([bounds[..., 0] >= 0, bounds[..., 1] < 1], axis=2)
        needs = needs.reshape(len(bounds), -1)
        entries = np.zeros((len(needs), self.words * ENTRIES_IN_WORD), np.int16)
        counts, first = needs.sum(axis=1), FIRST_NODE + FIRST_WIRE
        entries[:, ACTION], entries[:, WIRES] = actions, counts
        entries[:, NODES], entries[:, OUTPUT] = 1, 2 * self.schema.width
        entries[:, FIRST_NODE:first] = counts[:, None]  # All of so many wires.
        rules, wires = np.nonzero(needs)
        entries[rules, first + needs.cumsum(axis=1)[needs] - 1] = wires
        return entries.view(np.int64)

    def widen(self, genome: Genomes, others: Bits) -> Genomes:
        """A network that is one "all of" is a ternary rule, and is widened as one."""
        (width, nodes, output), action = self.rule(genome)
        if len(nodes) != 1 or output != 2 * width or not nodes[0].needs_all:
            return genome
        pattern, wires = (
            np.full((1, width), ANY, np.uint8),
            np.array(nodes[0].wires, int),
        )
        pattern[0, wires >> 1] = 1 - wires % 2
        ternary = Ternary(self.schema, 0.0, 0.0)
        wide = ternary.widen(ternary.pack(pattern, action)[0], others)
        is_kept = ternary.patterns(wide[None])[0, wires >> 1] != ANY
        network = GrownNetwork.all_of(width, wires[is_kept].tolist())
        return network.to_genome(action, self.words)

    def columns(self, genomes: Genomes) -> dict[str, Any]:
        rules = list(map(self.rule, genomes))
        return {
            "condition": [str(network) for network, _ in rules],
            "action": [self.schema.actions[action] for _, action in rules],
            "k": genomes.view(np.int16)[:, WIRES] / self.schema.width,
        }

    def parse(self, condition: str, action: Any) -> Genomes:
        network = parse_network(condition, self.schema.width)
        return network.to_genome(self.action_number(action), self.words)

    def shape_of(self, condition: str, action: Any) -> tuple[int, list[str]]:
        return width_of(condition) or 1, [str(action)]

    def advocacy(self, genomes: Genomes, examples: Bits) -> list[Advocacy]:
        rules = map(self.rule, genomes)
        return [[((GrownTest(net, self.schema),), action)] for net, action in rules]

    def describe(self, genomes: Genomes, examples: Bits) -> list[str]:
        accounts = []
        for network, action in map(self.rule, genomes):
            formula = "\n    ".join(Formula(network, self.schema).lines())
            heading = f"advocates {self.schema.say_action(action)}"
            accounts.append(f"{heading} {'where ' * (formula != 'always')}{formula}")
        return accounts

    def wiring(self, genome: Genomes, examples: Bits) -> Wiring:
        nodes = grown_nodes(self.rule(genome)[0], self.schema.bit_names())
        return Wiring(nodes, self.summarize(genome[None], examples)[0])
