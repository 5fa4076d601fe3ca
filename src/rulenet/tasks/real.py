"""Tasks whose inputs are real numbers, and a user's function of them to approximate."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from rulenet.schema.features import Bits
from rulenet.schema.parts import Part
from rulenet.schema.quantities import MAX_VALUE, Real
from rulenet.schema.schema import MAX_BITS, MAX_REWARD, Schema
from rulenet.tasks.base import LESSON, Floats, Quiz, Task

EXAM = 4096  # The points that an error is taken on.
NO_ANSWER = -1  # A prediction is near or far, never right or wrong.


class RealInputs(Task):
    """A task whose inputs are real numbers. A model may read them as bits."""

    bounds: Floats  # A row (low, high) for each input.

    def seen_through(self, schema: Schema) -> Self:
        if _kind(schema) != _kind(self.schema):
            raise ValueError(
                f"the model learned another kind of task than {self!r}, which has "
                f"{len(self.bounds)} real numbers"
            )
        if schema.is_numeric:  # Rules tell values apart only within these ranges.
            pairs: Any = zip(schema.features, self.bounds.tolist(), strict=True)
            features = tuple(
                replace(real, low=min(real.low, low), high=max(real.high, high))
                for real, (low, high) in pairs
            )
            schema = replace(schema, features=features)
        view = self if schema == self.schema else copy(self)
        view.schema = schema
        return view

    def _features(self, names: Iterable[str]) -> tuple[Real, ...]:
        return tuple(map(Real.like, names, self.bounds, strict=True))


def _kind(schema: Schema) -> tuple[Any, ...]:
    kinds = list(map(type, schema.features))
    return kinds, len(schema.actions), schema.is_multi_step, schema.is_function


class RealFunction(RealInputs):
    """Your own function, to approximate: it takes a 1-D array and gives a number.

    `bounds` has a pair (low, high) for each input, in a list or in a dict by name.
    Points are drawn uniformly. `model.action_values(x)[..., 0]` is the approximation.
    """

    measure = "error"
    lower_is_better = True

    def __init__(self, function: Callable[[Any], Any], bounds: Any) -> None:
        if not callable(function):
            raise TypeError(f"function must be callable, not {function!r}")
        self.function, self.bounds = function, _as_bounds(bounds)
        count = len(self.bounds)
        names = bounds if isinstance(bounds, dict) else (f"x{i}" for i in range(count))
        self._exam = self._sample(EXAM, np.random.default_rng(0))
        values = self._exam[1]
        self.schema = Schema(
            self._features(map(str, names)),
            (0,),
            ("payoff",),
            reward=float(np.clip(np.ptp(values) or 1, 1 / MAX_REWARD, MAX_REWARD)),
            parts=(Part((), (count,)),),
            is_numeric=True,
        )

    def __repr__(self) -> str:
        name = getattr(self.function, "__name__", type(self.function).__name__)
        return f"RealFunction({name}, {self.bounds.tolist()})"

    def lesson(self, generator: np.random.Generator) -> Quiz:
        points, values = self._sample(2 * LESSON, generator)
        answers, order = np.full(len(points), NO_ANSWER), np.arange(len(points))
        quiz = Quiz.of(self.schema.encode(points), answers, order)
        return quiz._replace(payoffs=np.column_stack(2 * [values / self.schema.unit]))

    def score(self, policy: Callable[[Bits], Any]) -> float:
        """Give the mean absolute error of predicted payoffs, on the same points."""
        return float(np.abs(policy(self.examples()) - self._exam[1]).mean())

    def examples(self) -> Bits:
        return self.schema.encode(self._exam[0])

    def _sample(self, count: int, generator: np.random.Generator) -> tuple[Any, Any]:
        low, high = self.bounds.T
        points = generator.uniform(low, high, (count, len(low)))
        return points, np.array([self._value(point) for point in points.copy()])

    def _value(self, point: Floats) -> float:
        value = self.function(point)
        if not isinstance(value, float):
            array = np.asarray(value)
            if array.size == 1 and array.dtype.kind in "biuf":
                value = float(array.item())
        if not (isinstance(value, float) and abs(value) <= MAX_REWARD):
            raise ValueError(
                f"the function must give a finite number within ±{MAX_REWARD:g}, "
                f"not {value!r} for {point}"
            )
        return value


def _as_bounds(given: Any) -> Floats:
    try:
        pairs = np.array(list(given.values()) if isinstance(given, dict) else given)
        pairs = np.atleast_2d(pairs).astype(float, casting="same_kind")
    except TypeError, ValueError:
        pairs = np.empty(0)
    if not (
        pairs.shape[1:] == (2,)
        and 1 <= len(pairs) <= MAX_BITS
        and (np.abs(pairs) <= MAX_VALUE).all()
        and (np.diff(pairs) > 1 / MAX_VALUE).all()
    ):
        raise ValueError(
            f"bounds must be 1 to {MAX_BITS:,} finite pairs (low, high) with low below "
            f"high, in a list or a dict, not {given!r:.80}"
        )
    return pairs
