"""Kauffman's random Boolean network, to run by itself: it reads no input."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulenet.checks import Count, Seed, Within, checked
from rulenet.schema.features import Bits

MAX_CELLS = 10**8  # In the tables, a batch of states, or a trajectory.
Nodes = Annotated[int, Within(1, 10**6)]
Connectivity = Annotated[int, Within(1, 20)]


class Attractor(NamedTuple):
    transient: int  # Steps from the start to the first state on the cycle.
    length: int  # States on the cycle: 1 for a fixed point.


class BooleanNetwork:
    """N `nodes` that update together, each by a random function of K distinct nodes.

    A state is a row of N zeros and ones. Every method also takes a batch of them.

    Attributes:
        sources: For each node, the K nodes that it reads.
        tables: For each node, its 2^K outputs: it gives entry
            `first source + 2 * second + 4 * third + ...`.
    """

    def __init__(
        self, nodes: int, connectivity: int, *, random_state: int | None = None
    ) -> None:
        nodes = checked("nodes", nodes, Nodes)
        k = checked("connectivity", connectivity, Connectivity)
        if k > nodes:
            raise ValueError(f"connectivity must not exceed nodes ({nodes}), not {k}")
        _check_cells("nodes × 2^connectivity", nodes * 2**k)
        self._generator = generator = _generator(random_state)
        self.tables: Bits = generator.integers(2, size=(nodes, 2**k), dtype=np.uint8)
        self.sources: NDArray[np.int64] = np.empty((nodes, k), np.int64)
        for position, highest in enumerate(range(nodes - k, nodes)):  # Floyd's sample.
            drawn = generator.integers(highest + 1, size=nodes)
            is_taken = (self.sources[:, :position] == drawn[:, None]).any(axis=1)
            self.sources[:, position] = np.where(is_taken, highest, drawn)

    @classmethod
    def from_tables(
        cls, sources: ArrayLike, tables: ArrayLike, *, random_state: int | None = None
    ) -> Self:
        """Build your own network. `random_state` seeds only `draw_states`."""
        sources, tables = _array("sources", sources), _array("tables", tables)
        if sources.ndim != 2:
            raise ValueError("sources must have a row of K nodes for each node")
        nodes = checked("the number of nodes", len(sources), Nodes)
        k = checked("the number of a node's sources", sources.shape[1], Connectivity)
        if tables.shape != (nodes, 2**k):
            raise ValueError(
                f"tables must have shape {nodes, 2**k}, not {tables.shape}"
            )
        _check_below("sources", sources, nodes)
        _check_below("tables", tables, 2)
        network = cls.__new__(cls)
        network.sources = sources.astype(np.int64)
        network.tables = tables.astype(np.uint8)
        network._generator = _generator(random_state)
        return network

    @property
    def nodes(self) -> int:
        return len(self.sources)

    @property
    def connectivity(self) -> int:
        return int(self.sources.shape[1])

    def __repr__(self) -> str:
        return f"BooleanNetwork({self.nodes}, {self.connectivity})"

    def draw_states(self, count: int | None = None) -> Bits:
        """Draw one random state, or a batch of `count`, from the network's stream."""
        rows = () if count is None else (checked("count", count, Count),)
        _check_cells("count × nodes", sum(rows) * self.nodes)
        return self._generator.integers(2, size=(*rows, self.nodes), dtype=np.uint8)

    def step(self, state: ArrayLike) -> Bits:
        """Give the next state."""
        return self._next(self._read(state))

    def trajectory(self, start: ArrayLike, steps: int) -> Bits:
        """Give the start and the next `steps` states, with time on the first axis."""
        start, steps = self._read(start), checked("steps", steps, Count)
        _check_cells("(steps + 1) × starts × nodes", (steps + 1) * start.size)
        states = np.empty((steps + 1, *start.shape), np.uint8)
        for time, state in enumerate(islice(self._walk(start), steps + 1)):
            states[time] = state
        return states

    def activity(self, start: ArrayLike, steps: int) -> NDArray[np.float64]:
        """Give the share of nodes that change at each step, keeping no trajectory."""
        start, steps = self._read(start), checked("steps", steps, Count)
        _check_cells("steps × starts", steps * start.size // self.nodes)
        shares = np.empty((steps, *start.shape[:-1]))
        pairs = islice(pairwise(self._walk(start)), steps)
        for time, (before, after) in enumerate(pairs):
            shares[time] = (before != after).mean(axis=-1)
        return shares

    def attractor(self, start: ArrayLike, max_steps: int = 10_000) -> Any:
        """Give the `Attractor` that a start falls into, or a list for a batch.

        A start from which no state repeats within `max_steps` gives None.
        """
        start = self._read(start)
        limit = checked("max_steps", max_steps, Annotated[int, Within(1, 10**15)])
        found = [self._attractor(row, limit) for row in np.atleast_2d(start)]
        return found if start.ndim == 2 else found[0]

    def _attractor(self, start: Bits, limit: int) -> Attractor | None:
        if length := self._cycle_length(start, limit):
            ahead = islice(self._walk(start), length, limit + 1)
            pairs = zip(self._walk(start), ahead, strict=False)
            for transient, (state, later) in enumerate(pairs):
                if state.tobytes() == later.tobytes():
                    return Attractor(transient, length)
        return None

    def _cycle_length(self, state: Bits, limit: int) -> int | None:
        """Brent's search, which remembers one state, however long the cycle."""
        for power in range((limit - 1).bit_length() + 1):
            mark = state.tobytes()
            for length in range(1, min(2**power, limit) + 1):
                state = self._next(state)
                if state.tobytes() == mark:
                    return length
        return None

    def _walk(self, state: Bits) -> Iterator[Bits]:
        while True:
            yield state
            state = self._next(state)

    def _next(self, state: Bits) -> Bits:
        # The node's number, then its sources' bits: an index into all the tables.
        entries = np.arange(self.nodes)
        for column in self.sources.T[::-1]:
            entries = 2 * entries + state.take(column, axis=-1)
        return self.tables.take(entries)

    def _read(self, state: ArrayLike) -> Bits:
        state = _array("a state", state)
        if state.ndim not in (1, 2) or state.shape[-1] != self.nodes:
            raise ValueError(
                f"expected a state of {self.nodes} nodes, or rows of them, "
                f"not shape {state.shape}"
            )
        _check_below("a state", state, 2)
        return state.astype(np.uint8)


def _generator(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(checked("random_state", seed, Seed | None))


def _check_cells(name: str, cells: int) -> None:
    checked(name, cells, Annotated[int, Within(0, MAX_CELLS)])


def _array(name: str, values: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"the rows of {name} must be equally long") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold numbers, not {array.dtype.name}")
    _check_cells(f"the size of {name}", array.size)
    return array


def _check_below(name: str, values: NDArray[Any], limit: int) -> None:
    wrong = values[(values < 0) | (values >= limit) | (values != values.round())]
    if wrong.size:
        raise ValueError(
            f"{name} must hold whole numbers from 0 up to {limit - 1}, not {wrong[0]}"
        )
