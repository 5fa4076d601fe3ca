"""How the scores that rules give become an answer.

Scores have a row for each row of inputs. One that no rule has given is NaN.
"""

from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rulenet.ruleset.conditions import Floats
from rulenet.ruleset.spelling import Value

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Choice:
    """The label of highest score wins: the first in a tie, or if none has a score.

    A classifier also has `probability`, which says what its scores are:

    - "logistic": one score, the log odds of the second of two labels. That label wins
      where its probability is above `cut_off`.
    - "softmax": a score for each label, its log probability plus a constant.
    - "shares": the reward expected of each label. The largest share of their sum wins,
      and where none is expected the shares are `prior`.
    """

    labels: tuple[Value, ...]
    probability: Literal["logistic", "softmax", "shares"] | None = None
    cut_off: float = 0.5
    prior: tuple[float, ...] = ()
    words: tuple[str, ...] = ()  # If the labels are not their own names.
    tie: float = 1e-9  # Each later label must win by this, so rounding never decides.

    @property
    def outputs(self) -> int:
        return 1 if self.probability == "logistic" else len(self.labels)

    @property
    def log_odds(self) -> float:
        """The score that `cut_off` stands for."""
        return log(self.cut_off / (1 - self.cut_off))

    @cached_property
    def values(self) -> NDArray[Any]:
        kinds = set(map(type, self.labels))
        return np.array(self.labels, object if len(kinds) > 1 or str in kinds else None)

    def places(self, scores: Floats, mask: Mask | None = None) -> NDArray[np.intp]:
        """Give the place of each row's winner, among the labels that `mask` allows."""
        if self.probability == "logistic":
            return (scores[:, 0] > self.log_odds + self.tie) * (len(self.labels) - 1)
        if self.probability == "shares":
            scores = self.probabilities(scores)
        ranks = scores - self.tie * np.arange(self.outputs)
        ranks[np.isnan(ranks)] = np.finfo(np.float64).min
        return (ranks if mask is None else np.where(mask, ranks, -np.inf)).argmax(1)

    def answers(self, scores: Floats, mask: Mask | None = None) -> NDArray[Any]:
        return self.values[self.places(scores, mask)]

    def probabilities(self, scores: Floats) -> Floats:
        if self.probability is None:
            raise ValueError("only a classifier has probabilities")
        if self.probability != "shares":
            return softmax(scores) if len(self.labels) > 1 else np.ones_like(scores)
        rewards = np.nan_to_num(scores)
        rewards -= rewards.min(axis=1, keepdims=True, initial=0)  # Some have a sign.
        rewards[~rewards.any(axis=1)] = self.prior
        return rewards / rewards.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Amounts:
    """The scores are the answer, each kept within its bounds. No score counts as 0."""

    low: tuple[float, ...] = (-np.inf,)
    high: tuple[float, ...] = (np.inf,)
    shape: tuple[int, ...] = ()  # Of one answer: a number, or an array of them.
    words: tuple[str, ...] = ()  # A name for each number.

    @property
    def outputs(self) -> int:
        return len(self.low)

    def answers(self, scores: Floats, mask: Mask | None = None) -> Floats:
        amounts = np.where(np.isnan(scores), 0, scores).clip(self.low, self.high)
        return amounts.reshape(len(scores), *self.shape)


Decision = Choice | Amounts


def softmax(scores: NDArray[Any]) -> NDArray[Any]:
    """Turn rows of scores into chances. A lone score is the second class's log odds."""
    if scores.shape[1] == 1:
        scores = np.hstack([np.zeros_like(scores), scores])
    chances = scores - scores.max(axis=1, keepdims=True)
    np.exp(chances, out=chances)
    chances /= chances.sum(axis=1, keepdims=True)
    return chances
