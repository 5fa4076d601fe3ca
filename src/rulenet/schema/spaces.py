"""Gymnasium's spaces, as the features and actions of a schema."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from rulenet.schema.features import Bit, Feature, Value
from rulenet.schema.parts import Part
from rulenet.schema.quantities import MAX_VALUE, Real, Whole
from rulenet.schema.schema import MAX_ACTIONS, MAX_BITS, Schema

FEW_VALUES = 64  # A Box of integers with more is read as real numbers.
MARGIN = 0.8  # Of a sample's range, added on each side if the declared bounds allow.


class Slot(NamedTuple):
    """One number of an observation, as its space declares it."""

    name: str
    low: float
    high: float
    is_whole: bool

    def feature(self, sample: NDArray[np.float64]) -> Feature:
        """Go by a sample if it varies, since declared bounds are often far too wide."""
        name, low, high, is_whole = self
        if is_whole:
            return Whole(name, int(low), int(high))
        if len(sample) and np.ptp(sample) > 1 / MAX_VALUE:
            real = Real.like(name, sample)
            if -MAX_VALUE < low < high < MAX_VALUE:  # Skilled play goes further.
                margin = MARGIN * (real.high - real.low)
                low = min(real.low, max(low, real.low - margin))
                high = max(real.high, min(high, real.high + margin))
                return replace(real, low=low, high=high)
            return real
        if -MAX_VALUE < low < high < MAX_VALUE:
            return Real.like(name, np.array([low, high]))
        if not len(sample) and low != high:
            raise ValueError(
                f"{name} has no bounds: declare the range that it mostly lies in, "
                "as (low, high); values beyond it are still taken"
            )
        value = sample[0] if len(sample) else low
        return Real.like(name, value + np.array([-1, 1]) * max(1, abs(value)))


@dataclass(frozen=True)
class Spaces:
    """What can be observed and done, as far as declarations tell."""

    parts: tuple[Part, ...]
    slots: tuple[Slot, ...]
    actions: tuple[Value, ...]

    @classmethod
    def of(cls, observations: Any, actions: Any) -> Self:
        """Read two spaces, or the shorthands that `declare` takes."""
        leaves = list(_leaves(_as_space(observations), ()))
        length = sum(int(np.prod(space.shape)) for _, space in leaves)
        if not 1 <= length <= MAX_BITS:
            raise ValueError(
                f"an observation has 1 to {MAX_BITS:,} numbers, not {length:,}; "
                "reduce it with gymnasium.wrappers.TransformObservation"
            )
        slots: list[Slot] = []
        for path, space in leaves:
            slots += _slots(space, path, len(slots))
        parts = tuple(Part(path, tuple(map(int, s.shape))) for path, s in leaves)
        return cls(parts, tuple(slots), _actions(actions))

    @property
    def has_reals(self) -> bool:
        return not all(slot.is_whole for slot in self.slots)

    def schema(self, sample: NDArray[np.float64], max_steps: int) -> Schema:
        """Describe the task, given rows of typical observations, or none."""
        features = list(map(Slot.feature, self.slots, sample.T, strict=True))
        is_plain = all(slot[1:] == (0, 1, True) for slot in self.slots)
        return Schema(
            tuple(Bit(f.name) if is_plain else f for f in features),
            self.actions,
            max_steps=max(2, max_steps),
            parts=self.parts,
            is_numeric=not is_plain,
            knows_reward=False,
        )

    def check(self, schema: Schema, owner: str) -> None:
        """Refuse a model that has learned with other observations or actions."""
        ours = [slot[1:3] if slot.is_whole else None for slot in self.slots]
        theirs: Sequence[Any] = [(0, 1)] * schema.length
        if not schema.is_plain:
            theirs = [
                (f.low, f.high) if isinstance(f, Whole) else None
                for f in schema.features
            ]
        has_parts = schema.parts == self.parts or (schema.is_plain and not schema.parts)
        if not (has_parts and ours == theirs):
            learned = _worded(schema.parts, theirs)
            raise ValueError(
                f"the model learned other observations than {owner} has: "
                f"{learned:.200}, not {_worded(self.parts, ours):.200}"
            )
        if schema.actions != self.actions:
            raise ValueError(
                f"the model learned other actions than {owner} has: "
                f"{list(schema.actions)!r:.80}, not {list(self.actions)!r:.80}"
            )
        if not schema.is_multi_step:
            raise ValueError(
                f"the model learned a task of one step, unlike {owner}; if its rules "
                "came from set_rules, pass task= there"
            )


def _worded(parts: Sequence[Part], bounds: Sequence[Any]) -> str:
    kinds = ", ".join("{} to {}".format(*pair) if pair else "real" for pair in bounds)
    return f"{', '.join(map(str, parts)) or 'a row'} ({kinds})"


def _as_space(given: Any) -> spaces.Space[Any]:
    if isinstance(given, spaces.Space):
        return given
    if isinstance(given, Mapping):
        return spaces.Dict([(key, _as_space(one)) for key, one in given.items()])
    if isinstance(given, list):
        return spaces.Tuple(map(_as_space, given))
    if isinstance(given, range) and given.step == 1 and given:
        return spaces.Discrete(len(given), start=given.start)
    if _is_count(given):
        return spaces.Discrete(given)
    is_pair = isinstance(given, tuple) and len(given) == 2
    is_pair = is_pair and all(isinstance(n, int | float | np.number) for n in given)
    if is_pair and given[0] < given[1]:
        return spaces.Box(float(given[0]), float(given[1]), (), np.float64)
    raise ValueError(
        "an observation is declared as a number of values, a range, a pair "
        f"(low, high), a list or dict of those, or a Gymnasium space; not as {given!r}"
    )


def _is_count(given: Any) -> bool:
    return isinstance(given, int | np.integer) and given is not True and int(given) > 0


def _leaves(space: Any, path: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        pairs = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, inner in pairs:
            if not isinstance(key, str | int):
                raise ValueError(f"a Dict's keys must be text or integers, not {key!r}")
            yield from _leaves(inner, (*path, key))
    elif isinstance(
        space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.Box
    ):
        yield path, space
    else:
        raise ValueError(
            f"observations from a {type(space).__name__} space are not supported; turn "
            "them into a Discrete, MultiDiscrete, MultiBinary, Box, Tuple or Dict with "
            "gymnasium.wrappers.TransformObservation"
        )


def _slots(space: Any, path: tuple[Any, ...], first: int) -> Iterator[Slot]:
    """Name numbers after their keys, and those without any x0, x1 and so on."""
    is_real = False
    if isinstance(space, spaces.Box):
        low, high, is_real = space.low, space.high, space.dtype.kind == "f"
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape), np.ones(space.shape)
    else:
        low = space.start
        high = low + (getattr(space, "nvec", getattr(space, "n", 0)) - 1)
    key = ".".join(map(str, path)) if any(isinstance(k, str) for k in path) else ""
    bounds = zip(np.ravel(low).tolist(), np.ravel(high).tolist(), strict=True)
    for index, (least, most) in enumerate(bounds):
        name = f"{key}[{index}]" if np.size(low) > 1 else key
        is_wide = isinstance(space, spaces.Box) and most - least >= FEW_VALUES
        is_whole = not (is_real or is_wide)
        yield Slot(name if key else f"x{first + index}", least, most, is_whole)


def _actions(given: Any) -> tuple[Value, ...]:
    if isinstance(given, spaces.Discrete):
        given = range(int(given.start), int(given.start) + int(given.n))
    elif isinstance(given, spaces.Space):
        raise ValueError(
            f"actions must come from a Discrete space, not {given}; choose a few, and "
            "map a Discrete space to them with gymnasium.wrappers.TransformAction"
        )
    elif _is_count(given):
        given = range(given)
    if isinstance(given, list | tuple | range) and 1 <= len(given) <= MAX_ACTIONS:
        values = tuple(a.item() if isinstance(a, np.generic) else a for a in given)
        is_simple = all(isinstance(a, str | int | float) and a == a for a in values)
        if is_simple and len(set(values)) == len(values):
            return values
    raise ValueError(
        f"actions must be a count or a list of 1 to {MAX_ACTIONS:,} different numbers "
        f"or names, not {given!r:.80}"
    )
