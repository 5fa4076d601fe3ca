"""What the connectionist learners share: each rule has a weight for each action."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulenet.conditions.base import NOBODY
from rulenet.learner.base import Learner
from rulenet.learner.rulebook import Rulebook
from rulenet.learner.state import State, Statistic
from rulenet.schema.features import Bits
from rulenet.systems.connectionist.output import OutputParameters
from rulenet.systems.connectionist.view import Network
from rulenet.tasks.base import Indices

# A weight that `set_rules` was not given is filled in by `_write`.
WEIGHT = Statistic(np.nan, is_signed=True, per_action=True)


@dataclass(kw_only=True, eq=False, repr=False)
class Connectionist(OutputParameters, Learner):
    """The action that users see for a rule is that of its largest weight."""

    @abstractmethod
    def network(self) -> Network:
        """Give the model as a network whose forward pass picks the action of `act`."""

    def _poll(self, inputs: Bits) -> Indices:
        is_silent = super()._poll(inputs) == NOBODY
        return np.where(is_silent, NOBODY, self._rulebook().genomes[:, 0])

    def _has_advocates(self) -> bool:
        """Say whether a genome holds its rule's action. If not, it holds the first."""
        return False

    def _lead(self, book: Rulebook) -> Any:
        """Give the weight of each rule's own action, where `set_rules` has none."""
        return 1.0

    def _rulebook(self) -> Rulebook:
        book = super()._rulebook()
        book.genomes[:, 0] = book.statistics["weight"].argmax(axis=1)
        return book

    def _write(self, book: Rulebook, state: State) -> None:
        weights = book.statistics["weight"]
        is_own_action = book.genomes[:, :1] == np.arange(weights.shape[1])
        lead = self._lead(book)
        given = np.where(is_own_action, lead, np.where(lead > 0, 0, lead - 1))
        np.copyto(weights, given, where=np.isnan(weights))
        book.genomes[:, 0] = weights.argmax(axis=1) * self._has_advocates()
        super()._write(book, state)
