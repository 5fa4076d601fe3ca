"""Network rules as tests of a rule set: in NumPy, in words and as Python source."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulenet.compiled.lanes import WORDS, vectors
from rulenet.conditions.base import Genomes
from rulenet.conditions.network.dynamics import Dynamics, RunSettings
from rulenet.conditions.network.formulas import Formula
from rulenet.conditions.network.genome import HEAD, unpack
from rulenet.conditions.network.grown import GrownNetwork
from rulenet.conditions.network.reading import NetworkReader, as_blocks, run_all
from rulenet.conditions.network.search.sets import packed, unpacked
from rulenet.ruleset.conditions import Cells, Floats, Opaque
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema

GROWN_SOURCE = '''\
def grown_network(bits, nodes, output):
    """Wire 2 * i carries bit or node i, and the next wire its opposite.

    A node is true where from `low` to `high` of its wires are; at -1, an odd number.
    """
    wires = [value for bit in bits for value in (bit == 1, bit != 1)]
    for sources, low, high in nodes:
        count = sum(wires[source] for source in sources)
        value = count % 2 == 1 if low == -1 else low <= count <= high
        wires += value, not value
    return wires[output]
'''

AGREEMENT_SOURCE = '''\
def agreed_value(bits, nodes, cycles, held_cycles, needed, same_nodes):
    """Run a network of Bull (2008). Give the value that its nodes agree on, or None."""
    bits = [int(bit) for bit in bits]
    states = [bits]
    for _ in range(cycles):
        now = states[-1]
        new = [
            int(table[bit + sum(now[at] << n for n, at in enumerate(sources, 1))])
            for bit, (table, sources) in zip(bits, nodes)
        ]
        if states == [new] * held_cycles:
            break  # It will never change again.
        states = [*states, new][-held_cycles:]
    agreed = []
    for value in 0, 1:
        if same_nodes:
            count = sum(set(history) == {value} for history in zip(*states))
        else:
            count = min(state.count(value) for state in states)
        if count >= needed:
            agreed.append(value)
    return agreed[0] if len(agreed) == 1 else None
'''


def _bits(cells: Cells, schema: Schema) -> Bits:
    """Give the input bits, one row a bit."""
    return np.array([cells(column) == 1 for column in schema.bit_columns], np.uint8)


def _listed(names: Sequence[str], schema: Schema) -> str:
    return f"[{', '.join(names[column] for column in schema.bit_columns)}]"


@dataclass(frozen=True)
class GrownTest(Opaque):
    """A grown network's output is true."""

    kind = "network rules"
    helpers = GROWN_SOURCE

    network: GrownNetwork
    schema: Schema

    def truth(self, cells: Cells) -> Floats:
        return self.network.holds(_bits(cells, self.schema).T).astype(np.float64)

    def say(self) -> str:
        return Formula(self.network, self.schema).line()

    def python(self, names: Sequence[str]) -> str:
        nodes, output = tuple(map(tuple, self.network.nodes)), self.network.output
        return f"grown_network({_listed(names, self.schema)}, {nodes}, {output})"


@dataclass(frozen=True, eq=False)
class AgreementTest(Opaque):
    """Enough nodes of one of the paper's networks settle at a value."""

    kind = "network rules"
    helpers = AGREEMENT_SOURCE

    genome: Genomes
    value: int
    settings: RunSettings
    reader: NetworkReader

    def truth(self, cells: Cells) -> Floats:
        bits = _bits(cells, self.reader.schema)
        inputs = packed(bits)
        sets = vectors(HEAD, inputs.shape[1] // WORDS)
        run_all(Dynamics.of(self.settings), self.genome, as_blocks(inputs), sets)
        holds = unpacked(sets.reshape(HEAD, -1)[self.value])
        return holds[: bits.shape[1]].astype(np.float64)

    def say(self) -> str:
        extent = self.reader.extent(self.genome, self.value)
        return f"a network settles at {self.value} ({extent})"

    def python(self, names: Sequence[str]) -> str:
        nodes = tuple(map(tuple, unpack(self.genome)))
        settings = ", ".join(map(str, self.settings[1:]))
        bits = _listed(names, self.reader.schema)
        return f"(agreed_value({bits}, {nodes}, {settings}) == {self.value})"
