"""A tree of tests, whose leaves are the conditions of rules."""

from typing import NamedTuple, Self

import numpy as np

from rulenet.compiled.jit import compiled, kernel
from rulenet.core.loop import Floats
from rulenet.schema.features import Bits
from rulenet.tasks.base import Indices


@compiled
class Tree(NamedTuple):
    """Node 0 is the root, and a node's two children come after it, side by side."""

    columns: Indices  # The input that each node tests.
    thresholds: Floats  # An input above it goes to the second child.
    children: Indices  # The first child, or 0 at a leaf.

    @classmethod
    def blank(cls, nodes: int = 1) -> Self:
        return cls(
            np.zeros(nodes, np.int64), np.zeros(nodes), np.zeros(nodes, np.int64)
        )

    @classmethod
    def complete(cls, columns: Indices, thresholds: Floats) -> Self:
        """Make a tree in which every path has these tests."""
        tree, inner = cls.blank(2 ** (len(columns) + 1) - 1), 2 ** len(columns) - 1
        levels = np.repeat(np.arange(len(columns)), 2 ** np.arange(len(columns)))
        tree.columns[:inner], tree.thresholds[:inner] = (
            columns[levels],
            thresholds[levels],
        )
        tree.children[:inner] = 2 * np.arange(inner) + 1
        return tree

    def copy_to(self, other: Tree) -> None:
        """In Python, overwrite the first nodes of a larger tree."""
        for source, target in zip(self, other, strict=True):
            target[: len(source)] = source

    def is_sound(self, width: int) -> bool:
        """In Python, say whether this is a tree over so many inputs."""
        inner = np.flatnonzero(self.children)
        first = self.children[inner]
        return bool(
            ((self.columns >= 0) & (self.columns < width)).all()
            and np.array_equal(np.sort(first), np.arange(1, len(self.children), 2))
            and len(self.children) % 2
            and (first > inner).all()
        )

    def child(self, node: int, inputs: Bits, row: int) -> int:
        at = np.uint64(node)  # This spares the tests for a negative index.
        is_above = inputs[row, np.uint64(self.columns[at])] > self.thresholds[at]
        return self.children[at] + is_above

    def leaf(self, node: int, inputs: Bits, row: int) -> int:
        """Follow a row down from a node."""
        while self.children[np.uint64(node)]:
            node = self.child(node, inputs, row)
        return node


ROOT = Tree.blank()  # The tree with no test.


def leaves_of(tree: Tree, inputs: Bits) -> Indices:
    """Give the leaf of each row."""
    _route(tree, inputs, leaves := np.empty(len(inputs), np.int64))
    return leaves


@kernel
def _route(tree: Tree, inputs: Bits, leaves: Indices) -> None:
    for row in range(len(inputs)):
        leaves[row] = tree.leaf(0, inputs, row)
