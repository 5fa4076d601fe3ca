"""The trees of the last review, as one array that a model file can hold."""

import numpy as np

from rulenet.core.loop import Floats
from rulenet.learner.state import Saved
from rulenet.schema.schema import Schema
from rulenet.storage.file import Arrays
from rulenet.systems.discovery.review import TREES
from rulenet.systems.discovery.tree import Tree


def saved(schema: Schema) -> dict[str, Saved]:
    """Declare it: for each node, the number of its tree and then its fields."""

    def is_sound(nodes: Floats) -> bool:
        is_small = (abs(nodes) < [TREES, 2**31, np.inf, 2**31]).all()
        trees = _unpack(nodes) if is_small else []
        return bool(trees) and all(tree.is_sound(schema.width) for tree in trees)

    shape = 1, 1 + len(Tree._fields)
    kind = Saved(shape, any_length=True, is_sound=is_sound, holds_observations=True)
    return {"forest": kind}


def trees(arrays: Arrays) -> list[Tree]:
    return _unpack(arrays["forest"])


def keep(trees: list[Tree], arrays: Arrays) -> None:
    tables = [np.array([0 * tree.children + n, *tree]) for n, tree in enumerate(trees)]
    arrays["forest"] = np.concatenate(tables, axis=1).T.copy()


def _unpack(nodes: Floats) -> list[Tree]:
    parts = (nodes[nodes[:, 0] == number] for number in range(int(nodes[-1, 0]) + 1))
    return [
        Tree(own[:, 1].astype(np.int64), own[:, 2].copy(), own[:, 3].astype(np.int64))
        for own in parts
    ]
