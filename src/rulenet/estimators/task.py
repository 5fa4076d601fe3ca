"""The rows of a table as a task: the right class pays 1000, and a wrong one 0."""

from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.estimators.encoding import MAX_COLUMNS, infer_schema
from rulenet.estimators.labels import as_labels, target_name
from rulenet.schema.features import Bits
from rulenet.schema.frames import as_frame
from rulenet.schema.schema import Schema
from rulenet.tasks.base import FEW_INPUTS, Policy, Quiz, Task, quiz_from


class Table(Task):
    """Classify the rows of `X`, a DataFrame or a 2-D array, as `y` does.

    A column of numbers is cut into at most `bins` ranges, by default as many as the
    classes need. A model that has learned keeps its own encoding.
    """

    target = "class"  # The name of `y`, unless it has its own.

    def __init__(self, X: Any, y: Any, *, bins: int | None = None) -> None:
        self.target = target_name(y, self.target)
        self._rows = as_frame(X, MAX_COLUMNS)
        self._labels = as_labels(y, len(self._rows))
        self._encode(infer_schema(self._rows, self._labels, self.target, bins))
        self._view = self

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"a table of {len(self):,} rows"

    def class_shares(self) -> NDArray[np.float64]:
        """Give each class's share of the rows, in the order of the schema's actions."""
        return np.bincount(self._answers) / len(self)

    def part(self, rows: NDArray[np.bool_]) -> Table:
        """Give some of the rows, encoded as the whole table is."""
        part = copy(self)
        part._rows, part._labels = self._rows[rows], self._labels[rows]
        part._inputs, part._answers = self._inputs[rows], self._answers[rows]
        part._view = part
        return part

    def lesson(self, generator: np.random.Generator) -> Quiz:
        if (new := self._answers < 0).any():
            label = self._labels[new].tolist()[0]
            raise ValueError(f"class {label!r} is not one that the model began with")
        return quiz_from(self._inputs, self._answers, generator)

    def score(self, policy: Policy) -> float:
        if (self._answers < 0).all():
            raise ValueError(
                f"no row has a class that the model knows: it learned "
                f"{self.schema.actions[0]!r}, and here is {self._labels.tolist()[0]!r}"
            )
        return float(np.mean(policy(self._inputs) == self._answers))

    def examples(self) -> Bits:
        return self._inputs[
            np.random.default_rng(0).permutation(len(self))[:FEW_INPUTS]
        ]

    def seen_through(self, schema: Schema) -> Table:
        if self._view.schema != schema:
            view = copy(self)
            view._encode(schema)
            self._view = view._view = view  # Else each view would keep the last alive.
        return self._view

    def _encode(self, schema: Schema) -> None:
        self.schema, self._inputs = schema, schema.encode(self._rows)
        self._answers = pd.Index(schema.actions).get_indexer(pd.Index(self._labels))
