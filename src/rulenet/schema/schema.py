"""The one description of inputs and actions that tasks, models and files share."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import accumulate
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.checks import Within, checked
from rulenet.ruleset.conditions import Test, Tests
from rulenet.ruleset.escaping import escaped
from rulenet.ruleset.variables import Indicator, Variable
from rulenet.ruleset.wording import say, say_all, say_test
from rulenet.schema import cuts as cuts  # Its features must be known to `from_json`.
from rulenet.schema.features import ANY as ANY
from rulenet.schema.features import Bit, Bits, Column, Feature, Value
from rulenet.schema.features import Pattern as Pattern
from rulenet.schema.packing import packer
from rulenet.schema.parts import Part, as_rows, flatten
from rulenet.schema.past import PastAction, past
from rulenet.schema.quantities import Quantity, Real, check_numbers

MAX_BITS = 4096
MAX_ACTIONS = 4096
PAYOFF = 1000.0  # Learners count reward in units in which a success pays this.
MAX_REWARD = 1e30
KNOWN_PARTS = 4096  # Rules are many but share their tests, so this many are kept.
Reward = Annotated[float, Within(1e-12, 10**12)]
Unit = Annotated[float, Within(1 / MAX_REWARD, MAX_REWARD)]
Steps = Annotated[int, Within(1, 10**15)]


@dataclass(frozen=True)
class Schema:
    """What a learner sees and what it can do, in the task's own names and values."""

    features: tuple[Feature, ...]
    actions: tuple[Value, ...]
    action_words: tuple[str, ...] = ()  # If the actions are not their own names.
    reward: float = PAYOFF  # What a success pays, in the task's units.
    max_steps: int = 1  # Of a trial.
    parts: tuple[Part, ...] = ()  # How an environment nests its observations.
    is_numeric: bool = False  # Whether rules read numbers as they are, not as bits.
    knows_reward: bool = True  # If not, the first that is not 0 becomes `reward`.
    memory: int = 0  # The steps of the past that `features` include.

    def __post_init__(self) -> None:
        if not 1 <= self.width <= MAX_BITS:
            raise ValueError(f"inputs take 1 to {MAX_BITS:,} bits, not {self.width:,}")
        if not 1 <= len(self.actions) <= MAX_ACTIONS:
            raise ValueError(
                f"a task has 1 to {MAX_ACTIONS:,} actions or classes, "
                f"not {len(self.actions):,}"
            )

    @classmethod
    def of_bits(cls, bits: int, actions: int = 2) -> Self:
        """Describe inputs that have no names of their own."""
        return cls(tuple(Bit(f"x{i}") for i in range(bits)), tuple(range(actions)))

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        features = []
        for kind, fields in saved["features"]:
            frozen = {name: _frozen(value) for name, value in fields.items()}
            features.append(Feature.kinds[kind](**frozen))
        return cls(
            tuple(features),
            tuple(saved["actions"]),
            tuple(saved["action_words"]),
            checked("reward", saved["reward"], Unit),
            checked("max_steps", saved["max_steps"], Steps),
            tuple(Part(*map(tuple, part)) for part in saved.get("parts", ())),
            saved.get("is_numeric", False),
            saved.get("knows_reward", True),
        )

    def to_json(self) -> dict[str, Any]:
        features = [(type(f).__name__, asdict(f)) for f in self.present.features]
        return asdict(self.present) | {"features": features}

    def remembering(self, steps: int) -> Self:
        """Add the last `steps` actions and perceptions to what rules see."""
        if steps == self.memory:
            return self
        present = self.present.features
        actions = tuple(map(self.say_action, range(len(self.actions))))
        features = present + past(present, actions, steps)
        return replace(self, features=features, memory=steps)

    @cached_property
    def present(self) -> Self:
        """The schema of an observation, which has no past."""
        count = (len(self.features) - self.memory) // (self.memory + 1)
        return (
            replace(self, features=self.features[:count], memory=0)
            if self.memory
            else self
        )

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def owners(self) -> NDArray[np.intp]:
        """For each bit, the position of the feature that it encodes."""
        if self.is_numeric:
            return np.arange(len(self.features))
        widths = [feature.width for feature in self.features]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def ages(self) -> NDArray[np.intp]:
        """For each bit or number that rules see, how many steps back it lies."""
        return (self.owners + 1) // (len(self.present.features) + 1)

    @cached_property
    def width(self) -> int:
        """The number of bits, or of numbers, that rules see."""
        return len(self.owners)

    @cached_property
    def is_plain(self) -> bool:
        """Whether observations are bits already."""
        return not any(isinstance(feature, Column) for feature in self.features)

    @cached_property
    def length(self) -> int:
        """The number of values in an observation."""
        return self.width if self.is_plain else len(self.features)

    @cached_property
    def has_quantities(self) -> bool:
        """Whether observations are numbers, which rules could read as they are."""
        return all(isinstance(feature, Quantity) for feature in self.features)

    @cached_property
    def has_reals(self) -> bool:
        return any(isinstance(feature, Real) for feature in self.features)

    @property
    def dtype(self) -> type[Any]:
        """The type of encoded inputs."""
        return np.float64 if self.is_numeric else np.uint8

    @property
    def is_multi_step(self) -> bool:
        return self.max_steps > 1

    @property
    def is_function(self) -> bool:
        """Whether there is nothing to choose, and only a payoff to predict."""
        return bool(self.parts) and not self.is_multi_step

    @cached_property
    def unit(self) -> float:
        """The task's reward for one unit of a learner's."""
        return self.reward / PAYOFF

    @cached_property
    def action_values(self) -> NDArray[Any]:
        is_mixed = len(set(map(type, self.actions))) > 1
        return np.array(self.actions, object if is_mixed else None)

    def read(self, observation: Any) -> tuple[Bits, bool]:
        """Encode one observation or many, and say whether it was many."""
        if self.parts and not hasattr(observation, "columns"):
            numbers, is_batch = as_rows(self.parts, observation)
            if is_batch:
                return self.encode(numbers), True
            row = bytearray(self._packer[1](numbers[0].tolist()))
            return np.frombuffer(row, self.dtype)[None], False
        rows = observation
        if not hasattr(rows, "columns"):
            rows = np.asarray(rows, None if self.is_plain else object)
        if rows.ndim not in (1, 2):
            raise ValueError(
                f"an observation is a row of {self.length} values, and a batch "
                f"has 2 dimensions; this has {rows.ndim}"
            )
        return self.encode(rows[None] if rows.ndim == 1 else rows), rows.ndim == 2

    def encode(self, rows: Any) -> Bits:
        """Turn a 2-D array or a DataFrame of observations into bits."""
        if rows.shape[1] != self.length:
            raise ValueError(
                f"an observation has {self.length} values, "
                f"but this has length {rows.shape[1]}"
            )
        if self.is_plain:
            return _as_bits(np.asarray(rows))
        if isinstance(rows, np.ndarray):
            columns = list(rows.T)
        else:
            self._check_names(list(rows.columns))
            columns = [column.to_numpy() for _, column in rows.items()]
        if self.has_quantities:
            numbers = np.array(np.transpose(columns), np.float64, order="C")
            check_numbers(self.features, numbers)
            if self.is_numeric:
                return numbers  # type: ignore[return-value]
            columns = list(numbers.T)
        pairs: Any = zip(self.features, columns, strict=True)
        return np.ascontiguousarray(np.hstack([f.encode(c) for f, c in pairs]))

    def pack(self, observation: Any) -> bytes:
        """Encode one observation quickly, as the bytes of its row."""
        parts, pack = self._packer
        return pack(flatten(parts, observation))

    @cached_property
    def _packer(self) -> tuple[tuple[Part, ...], Callable[[list[float]], bytes]]:
        pack = packer(self.features, self.is_numeric, self.encode)
        return self.parts or (Part((), (self.length,)),), pack

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def _check_names(self, names: list[Any]) -> None:
        is_named = all(isinstance(name, str) for name in names)
        for given, learned in zip(names, self.names, strict=True):
            if is_named and given != learned:
                raise ValueError(
                    f"found column {given!r} where the model learned {learned!r}; "
                    "the names and their order must be the same"
                )

    @cached_property
    def inputs(self) -> tuple[Variable, ...]:
        """The inputs of a rule set. A past action is given as `act` returned it."""
        return tuple(
            replace(variable, categories=self.actions)
            if isinstance(feature, PastAction)
            else variable
            for feature, column in zip(self.features, self._first_columns, strict=True)
            for variable in feature.variables(column)
        )

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The inputs and then, unless rules see those as they are, each bit."""
        if self.is_numeric or self.is_plain:
            return self.inputs
        bits = [self.tests(ANY - row) for row in np.eye(self.width, dtype=np.uint8)]
        named = (Variable(say(t, self.inputs), formula=Indicator(t)) for t in bits)
        return (*self.inputs, *named)

    @property
    def bit_columns(self) -> range:
        """The place among `variables` of each bit, or number, that rules see."""
        return range(len(self.variables))[-self.width :]

    @cached_property
    def _first_columns(self) -> list[int]:
        counts = (len(feature.variables(0)) for feature in self.features[:-1])
        return [0, *accumulate(counts)]

    def tests(self, pattern: Pattern) -> Tests:
        """Give the tests that inputs pass if they fit a pattern of 0, 1 and `ANY`."""
        bits, first = np.asarray(pattern, np.uint8).tobytes(), self._first_bits
        return tuple(
            test
            for owner in dict.fromkeys(self.owners[pattern != ANY].tolist())
            for test in self._tests_of(owner, bits[first[owner] : first[owner + 1]])
        )

    @cached_property
    def _first_bits(self) -> list[int]:
        return [0, *accumulate(np.bincount(self.owners).tolist())]

    @cached_property
    def _tests_of(self) -> Callable[[int, bytes], Tests]:
        features, columns = self.features, self._first_columns

        @lru_cache(KNOWN_PARTS)
        def tests_of(owner: int, bits: bytes) -> Tests:
            return features[owner].tests(columns[owner], np.frombuffer(bits, np.uint8))

        return tests_of

    def bit_names(self) -> list[str]:
        """Name each bit: by its input, or by the test of a column that sets it."""
        if all(isinstance(feature, Bit) for feature in self.features):
            return list(map(escaped, self.names))
        return [self.say(ANY - row) for row in np.eye(self.width, dtype=np.uint8)]

    def say(self, pattern: Pattern) -> str:
        return say(self.tests(pattern), self.inputs)

    def say_action(self, action: int) -> str:
        return escaped(str((self.action_words or self.actions)[action]))

    def say_rule(self, tests: Tests, action: int) -> str:
        arrow = ": " if self.action_words and not self.is_numeric else " -> "
        return say_all(tests, self._say_test) + arrow + self.say_action(action)

    @cached_property
    def _say_test(self) -> Callable[[Test], str]:
        word = partial(say_test, variables=self.inputs)
        known = lru_cache(KNOWN_PARTS)(word)
        return lambda test: known(test) if isinstance(test, tuple) else word(test)


def as_reward(reward: Any) -> float:
    is_number = np.ndim(reward) == 0 and np.asarray(reward).dtype.kind in "biuf"
    if not (is_number and abs(float(reward)) <= MAX_REWARD):
        raise ValueError(
            f"a reward must be a finite number within ±{MAX_REWARD:g}, not {reward!r}"
        )
    return float(reward)


def _frozen(saved: Any) -> Any:
    return tuple(map(_frozen, saved)) if isinstance(saved, list) else saved


def _as_bits(rows: NDArray[Any]) -> Bits:
    if rows.dtype.kind in "biuf":
        ones = np.equal(rows, 1, order="C")
        if np.count_nonzero(ones) == np.count_nonzero(rows):
            return ones.view(np.uint8)
        is_bit = ones | (rows == 0)
    else:
        is_bit = np.vectorize(_is_bit, [bool])(rows)
    if not is_bit.all():
        row, position = np.argwhere(~is_bit)[0]
        value = rows[row].tolist()[position]
        raise ValueError(f"inputs must be 0 or 1, but input {position} is {value!r}")
    return np.array(rows, np.uint8, order="C")


def _is_bit(value: Any) -> bool:
    return isinstance(value, int | float | np.number | np.bool_) and value in (0, 1)
