"""Network rules as Python sees them: their parameters, and their text."""

import math
from dataclasses import dataclass, fields
from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any, Literal

import numpy as np

from rulenet.checks import Parameters, Rate, Within
from rulenet.conditions.base import Advocacy, Genomes, Representation
from rulenet.conditions.network.answers import Answers
from rulenet.conditions.network.drawing import Wiring, pruned, table_nodes
from rulenet.conditions.network.dynamics import Dynamics, RunSettings
from rulenet.conditions.network.exporting import AgreementTest
from rulenet.conditions.network.genome import (
    HEAD,
    K_SHIFT,
    MAX_CONNECTIVITY,
    Node,
    are_valid,
    pack,
    parse_node,
    table_at,
    unpack,
)
from rulenet.conditions.network.grown import width_of
from rulenet.conditions.network.reading import NetworkReader, run_all
from rulenet.conditions.network.rules import Index, NetworkRules
from rulenet.conditions.network.seating import Seating
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema

Connectivity = Annotated[int, Within(1, MAX_CONNECTIVITY)]
Per = Literal["rule", "node"]
AgreementOf = Literal["same_nodes", "each_cycle"]
Rounding = Literal["up", "down"]
Cycles = Annotated[int, Within(1, 10_000)]


class NetworkParameters(Parameters):
    """The parameters of network rules, with the symbols of Bull (2008).

    Attributes:
        min_connectivity: The lowest K of a new rule.
        max_connectivity: The highest.
        connectivity_per: Whether K is drawn once for a "rule" or for each "node".
        mutate_connectivity: Whether K moves up or down by one, at the mutation rate.
        cycles: T, how long a network runs on an input.
        agreement: φ, the share of nodes that must hold one value for a match.
        agreement_cycles: ψ, for how many of the last cycles they must hold it.
        agreement_of: Whether the "same_nodes" must hold it throughout, or enough
            nodes in "each_cycle".
        agreement_rounding: Whether φN is rounded "up" or "down".
    """

    min_connectivity: Connectivity | None = 1
    max_connectivity: Connectivity | None = 5
    connectivity_per: Per | None = "rule"
    mutate_connectivity: bool | None = False
    cycles: Cycles | None = 100
    agreement: Rate | None = 0.75
    agreement_cycles: Cycles | None = 2
    agreement_of: AgreementOf | None = "same_nodes"
    agreement_rounding: Rounding | None = "up"

    def _check_together(self) -> None:
        super()._check_together()
        given = self._network_settings()
        if given.min_connectivity > given.max_connectivity:
            raise ValueError("min_connectivity must not exceed max_connectivity")
        if given.agreement_cycles > given.cycles:
            raise ValueError("agreement_cycles must not exceed cycles")

    def _usual(self) -> dict[str, Any]:
        """Give the values that None stands for."""
        return {each.name: each.default for each in fields(NetworkParameters)}

    def _network_settings(self) -> SimpleNamespace:
        given = {n: v for n, v in self.get_params().items() if v is not None}
        return SimpleNamespace(**self._usual() | given)


@dataclass(frozen=True)
class Networks(Representation):
    size_name = "mean_k"
    reads_examples = True
    derived_columns = ("text", "k")

    schema: Schema
    parameters: NetworkParameters

    @property
    def nodes(self) -> int:
        return self.schema.width

    @property
    def words(self) -> int:
        return table_at(self.nodes)

    @property
    def settings(self) -> RunSettings:
        given = self.parameters._network_settings()
        rounded = math.ceil if given.agreement_rounding == "up" else math.floor
        share = round(given.agreement * self.nodes, 9)  # So that 0.28 * 25 is 7.
        return RunSettings(
            self.nodes,
            given.cycles,
            given.agreement_cycles,
            max(1, rounded(share)),
            given.agreement_of == "same_nodes",
        )

    def index(self, slots: int) -> Index:
        runners = Dynamics.of(self.settings), Seating.empty(self.settings, slots)
        return Answers.empty(self.nodes, *runners, slots)

    def reader(self, examples: Bits, exact_bits: int) -> NetworkReader:
        run = partial(run_all, Dynamics.of(self.settings))
        return NetworkReader(self.schema, run, examples, exact_bits)

    def node_names(self) -> list[str]:
        """Name what each node reads besides other nodes."""
        return self.schema.bit_names()

    def compile(self, genomes: Genomes) -> NetworkRules:
        parameters = self.parameters._network_settings()
        return NetworkRules(
            genomes,
            self.index(len(genomes)),
            self.schema.width,
            self.settings.needed,
            len(self.schema.actions),
            parameters.min_connectivity,
            parameters.max_connectivity,
            parameters.connectivity_per == "node",
            parameters.mutate_connectivity,
            np.zeros(self.nodes, np.uint8),
        )

    def are_valid(self, genomes: Genomes) -> bool:
        actions = len(self.schema.actions)
        in_order = actions != 2 or (genomes[:, :HEAD] == (0, 1)).all()
        return bool(in_order) and are_valid(genomes, actions)

    def columns(self, genomes: Genomes) -> dict[str, Any]:
        actions = self.schema.actions
        return {
            "condition": [" ".join(map(str, unpack(row))) for row in genomes],
            "action": [f"{actions[a]} or {actions[b]}" for a, b in genomes[:, :HEAD]],
            "k": (genomes[:, HEAD + 1 :: 2] >> K_SHIFT).mean(axis=1),
        }

    def parse(self, condition: str, action: Any) -> Genomes:
        width, texts = self.nodes, condition.split()
        if width_of(condition):
            raise ValueError("a grown network needs RBNLCS(discovery='replay')")
        if len(texts) != width:
            raise ValueError(f"a network has {width} nodes, not {len(texts)}")
        nodes = [parse_node(text, width) for text in texts]
        return pack(nodes, self._pair(str(action)))

    def shape_of(self, condition: str, action: Any) -> tuple[int, list[str]]:
        return len(condition.split()), str(action).split(" or ")

    def _pair(self, text: str) -> list[int]:
        names = list(map(str, self.schema.actions))
        for first, name in enumerate(names[:1] if len(names) == 2 else names):
            second = text.removeprefix(f"{name} or ")
            if second != text and second in names[len(names) == 2 :]:
                return [first, names.index(second)]
        example = f"{names[0]} or {names[-1]}"
        raise ValueError(f"a network's action reads like {example!r}, not {text!r}")

    def advocacy(self, genomes: Genomes, examples: Bits) -> list[Advocacy]:
        settings, reader = self.settings, self.reader(examples, exact_bits=12)
        return [
            [
                ((AgreementTest(genome, side, settings, reader),), int(genome[side]))
                for side in (0, 1)
            ]
            for genome in genomes
        ]

    def summarize(self, genomes: Genomes, examples: Bits) -> list[str]:
        return list(map(self.reader(examples, exact_bits=12).summary, genomes))

    def describe(self, genomes: Genomes, examples: Bits) -> list[str]:
        return list(map(self.reader(examples, exact_bits=20).account, genomes))

    def wiring(self, genome: Genomes, examples: Bits) -> Wiring:
        reader = self.reader(examples, exact_bits=20)
        sets = reader.sets(genome)

        def is_same(nodes: list[Node]) -> bool:
            return np.array_equal(reader.sets(pack(nodes, [0, 1])), sets)

        nodes = unpack(genome)
        if reader.is_whole:  # Other inputs prove nothing of the nodes that look idle.
            nodes = pruned(nodes, is_same)
        live, title = table_nodes(nodes, self.node_names()), reader.summary(genome)
        if fixed := len(nodes) - len(live):
            title += f" ({fixed} of {len(nodes)} nodes are as good as constant)"
        return Wiring(live, title)
