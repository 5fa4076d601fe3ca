"""Sets of rows as packed bits, and what it costs to say which of them are targets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import inlined
from rulenet.compiled.lanes import LANES, WORDS, Words, count_bits

MAX_ROWS = 2**16
GLANCE = 4096  # So many rows are enough to propose a node.
Entropies = NDArray[np.float64]
N_LOG_N: Entropies = np.arange(MAX_ROWS + 1.0)
N_LOG_N[1:] *= np.log2(N_LOG_N[1:])


def packed(flags: NDArray[Any]) -> Words:
    """Pack the last axis, into whole vectors."""
    *shape, rows = flags.shape
    octets = np.zeros((*shape, -(-rows // LANES) * LANES // 8), np.uint8)
    octets[..., : -(-rows // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return octets.view("<u8")


def unpacked(sets: Words) -> NDArray[np.uint8]:
    return np.unpackbits(sets.view(np.uint8), axis=-1, bitorder="little")


def size_of(rows: Words) -> int:
    return int(np.bitwise_count(rows).sum())


def glance(region: Words) -> Words:
    """Give the first vectors of a region, which hold `GLANCE` of its rows."""
    word = np.searchsorted(np.bitwise_count(region).cumsum(), GLANCE)
    return region[: (word // WORDS + 1) * WORDS]


def confusion(regions: Words, target: Words) -> float:
    """Give the bits that it takes to say which rows of some regions are targets."""
    rows = np.bitwise_count(regions).sum(axis=-1, dtype=np.int64)
    hits = np.bitwise_count(regions & target).sum(axis=-1, dtype=np.int64)
    return float(entropy(N_LOG_N, rows, hits).sum())


@inlined
def entropy(n_log_n: Entropies, rows: Any, hits: Any) -> Any:
    """Give the bits that it takes to say which `hits` of so many `rows` are meant."""
    return n_log_n[rows] - n_log_n[hits] - n_log_n[rows - hits]


@inlined
def saving(n_log_n: Entropies, whole: Any, part: Any) -> Any:
    """Give the bits saved by setting a part aside. Each is a pair (rows, hits)."""
    rest = entropy(n_log_n, whole[0] - part[0], whole[1] - part[1])
    inside = entropy(n_log_n, part[0], part[1])
    return entropy(n_log_n, whole[0], whole[1]) - inside - rest


@inlined
def overlap(wire: Words, region: Words, target: Words) -> tuple[int, int]:
    """Count a region's rows where a wire is true, and the targets among those."""
    rows = hits = 0
    for word in range(len(region)):
        both = wire[word] & region[word]
        rows += count_bits(both)
        hits += count_bits(both & target[word])
    return rows, hits
