"""A grown network in words: "at least 6 of (...)", a formula, or a list of cases."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from rulenet.conditions.network.grown import ODD, CountingNode, GrownNetwork
from rulenet.schema.schema import ANY, Schema

SHORT = 70  # Characters. A longer formula of many parts is listed case by case.


class Formula:
    """Words a network. A node that is read more than once is named, and said once."""

    def __init__(self, network: GrownNetwork, schema: Schema) -> None:
        self.network, self.schema = network, schema
        readers = Counter(w >> 1 for node in network.nodes for w in set(node.wires))
        sources = range(network.width, network.width + len(network.nodes))
        shared = [source for source in sources if readers[source] > 1]
        self.names = {source: f"node {n}" for n, source in enumerate(shared, 1)}

    def line(self) -> str:
        """Say it all in one line."""
        cases = self._cases()
        text = cases[0] if len(cases) == 1 else f"[{'; '.join(cases)}]"
        return "; ".join([text, *self._definitions()])

    def lines(self) -> list[str]:
        """Give the formula, or else a heading and the cases; then the named nodes."""
        cases = self._cases()
        if len(cases) > 1:
            cases = ["the first case that applies says yes:", *cases]
        return [*cases, *self._definitions()]

    def _definitions(self) -> Iterator[str]:
        for source, name in self.names.items():
            yield f"{name} is: {self._spelled(2 * source)}"

    def _cases(self) -> list[str]:
        """Unroll a chain of "and" and "or" into a decision list, if it is long."""
        wire, cases = self.network.output, []
        while (node := self._joint(wire)) and any(map(self._joint, node.wires)):
            # One false wire settles "all of": as no, or as yes if that is negated.
            verdict = "yes" if wire & 1 else "no"
            parts = (part for w in node.wires[:-1] for part in self._any_of(w ^ 1))
            cases += [f"{verdict} if {self._say(part)}" for part in parts]
            wire = node.wires[-1] ^ wire & 1
        if not cases:
            return [self._say(wire)]
        if self._joint(wire) and wire & 1:
            cases += f"no if {self._say(wire ^ 1)}", "otherwise yes"
        else:
            cases += f"yes if {self._say(wire)}", "otherwise no"
        if len(cases) <= 4 and len(whole := self._say(self.network.output)) <= SHORT:
            return [whole]
        return cases

    def _any_of(self, wire: int) -> list[int]:
        """Take an "or" apart."""
        if wire & 1 and (node := self._joint(wire)):
            return [part for w in node.wires for part in self._any_of(w ^ 1)]
        return [wire]

    def _joint(self, wire: int) -> CountingNode | None:
        """Give a wire's node, if that has no name and is an "and" or an "or"."""
        place = (wire >> 1) - self.network.width
        if place < 0 or wire >> 1 in self.names:
            return None
        node = self.network.nodes[place]
        return node if node.needs_all and node.wires else None

    def _say(self, wire: int) -> str:
        if wire >> 1 in self.names:
            return "not " * (wire & 1) + self.names[wire >> 1]
        if wire >> 1 < self.network.width:
            return self._inputs([wire])
        return self._spelled(wire)

    def _part(self, wire: int) -> str:
        """Word a wire within a larger formula."""
        return f"({self._say(wire)})" if self._joint(wire) else self._say(wire)

    def _inputs(self, wires: Sequence[int]) -> str:
        """Word inputs that are all true, so that a column's bits are said together."""
        pattern = np.full(self.network.width, ANY, np.uint8)
        for wire in wires:
            if pattern[wire >> 1] == wire & 1:
                return "never"
            pattern[wire >> 1] = 1 - (wire & 1)
        return self.schema.say(pattern)

    def _spelled(self, wire: int) -> str:
        node = self.network.nodes[(wire >> 1) - self.network.width]
        if not node.needs_all:
            counts = say_counts(node, bool(wire & 1))
            times = Counter(node.wires).items()
            terms = (self._part(w) + f" counted {n} times" * (n > 1) for w, n in times)
            return f"{counts} of ({', '.join(terms)})"
        if wire & 1:
            return " or ".join(self._part(w ^ 1) for w in node.wires) or "never"
        inputs = [w for w in node.wires if w >> 1 < self.network.width]
        nodes = [self._part(w) for w in node.wires if w >> 1 >= self.network.width]
        return " and ".join([self._inputs(inputs)] * bool(inputs or not nodes) + nodes)


def say_counts(node: CountingNode, is_negated: bool = False) -> str:
    """Word the counts at which a node is true, or with `is_negated` false."""
    wires, low, high = node
    if low == ODD:
        return "an even number" if is_negated else "an odd number"
    if high == len(wires) and low:
        if is_negated:
            return f"at most {low - 1}"
        return "all" if node.needs_all else f"at least {low}"
    if low == 0:
        return f"at least {high + 1}" if is_negated else f"at most {high}"
    if is_negated:
        return f"fewer than {low} or more than {high}"
    return f"exactly {low}" if low == high else f"{low} to {high}"
