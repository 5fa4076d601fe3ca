"""Boolean functions as tasks: the right answer pays 1000, and the wrong one 0."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice, product
from typing import Annotated, Any, TypedDict, Unpack

import numpy as np

from rulenet.checks import Count, Probability, Within, checked
from rulenet.schema.features import Bit, Bits
from rulenet.schema.schema import ANY, MAX_BITS, Pattern, Schema
from rulenet.tasks.base import (
    FEW_INPUTS,
    LESSON,
    Indices,
    Policy,
    Quiz,
    Task,
    all_inputs,
    quiz_from,
    random_inputs,
)

EXAM = 2**15  # The most inputs that a score is taken on.
MAX_NICHES = 2048  # Beyond so many, a task does not list its optimal rules.
PROBES = 1024  # Calls that tell whether a user's function is random.
Ratio = Annotated[float, Within(1e-6, 10**6)]
Niche = dict[int, int]  # The value of each bit that a condition tests.


class Hardships(TypedDict, total=False):
    """What makes any question harder to learn. See `Question`."""

    noise: float
    imbalance: float


def exam_inputs(bits: int) -> Bits:
    """Give every input or, if they are too many, always the same random ones."""
    if 2**bits <= EXAM:
        return all_inputs(bits)
    return random_inputs(EXAM, bits, np.random.default_rng(0))


class Question(Task):
    """A task of one step, whose answer is 0 or 1.

    With the chance `noise`, a trial pays for the wrong answer and not for the right.
    With `imbalance`, inputs whose answer is 0 come that many times as often as the
    others. The score ignores both: it is the accuracy on uniformly drawn inputs.
    """

    def __init__(self, *, noise: float = 0.0, imbalance: float | None = None) -> None:
        self.noise: float = checked("noise", noise, Probability)
        self.imbalance: float | None = checked("imbalance", imbalance, Ratio | None)

    def __repr__(self) -> str:
        return self._call(self._size(), noise=self.noise, imbalance=self.imbalance)

    @property
    def reference(self) -> float:
        return 1.0

    def lesson(self, generator: np.random.Generator) -> Quiz:
        quiz = self._quiz(generator)
        if self.imbalance:
            quiz = quiz.turn_by_turn(self._unevenly(quiz, self.imbalance, generator))
        if self.noise:
            quiz = quiz.turn_by_turn(quiz.order)
            is_flipped = generator.random(len(quiz.order)) < self.noise
            quiz.payoffs[is_flipped] = quiz.payoffs[is_flipped, ::-1]
        return quiz

    def _size(self) -> str:
        """Word the arguments that come before the hardships."""
        return str(self.schema.length)

    def _quiz(self, generator: np.random.Generator) -> Quiz:
        """Draw a lesson without hardships."""
        raise NotImplementedError

    def _unevenly(
        self, quiz: Quiz, imbalance: float, generator: np.random.Generator
    ) -> Indices:
        counts = np.bincount(quiz.answers, minlength=2)
        if not counts.all():
            raise ValueError(
                f"imbalance needs both answers, but {self!r} gave {counts.argmax()} "
                f"for all of {counts.max():,} inputs"
            )
        chances = (np.array([imbalance, 1]) / (imbalance + 1) / counts)[quiz.answers]
        return generator.choice(len(chances), 2 * LESSON, p=chances)


class Function(Question):
    """A function of bits. A subclass gives `answers` and, if it can, `niches`."""

    def __init__(self, bits: int, **hardships: Unpack[Hardships]) -> None:
        super().__init__(**hardships)
        self.bits: int = checked("bits", bits, Annotated[int, Within(1, MAX_BITS)])
        self.schema = Schema.of_bits(self.bits)

    def answers(self, inputs: Bits) -> Indices:
        """Give the right action for each row of bits."""
        raise NotImplementedError

    def niches(self) -> Iterable[Niche]:
        """List the conditions of the optimal rules."""
        return ()

    def optimal_rules(self) -> tuple[Pattern, Indices] | None:
        niches = list(islice(self.niches(), MAX_NICHES + 1))
        if not 0 < len(niches) <= MAX_NICHES:
            return None
        conditions = np.full((len(niches), self.bits), ANY, np.uint8)
        for row, niche in enumerate(niches):
            for bit, value in niche.items():
                conditions[row, bit] = value
        return conditions.repeat(2, axis=0), np.arange(2 * len(niches)) % 2

    def score(self, policy: Policy) -> float:
        inputs, answers = self._exam
        return float(np.mean(policy(inputs) == answers))

    @property
    def _is_listed(self) -> bool:
        """Whether every input's answer is worked out once, and kept."""
        return bool(2**self.bits <= FEW_INPUTS)

    def _quiz(self, generator: np.random.Generator) -> Quiz:
        if self._is_listed:
            return quiz_from(*self._exam, generator)
        inputs = random_inputs(2 * LESSON, self.bits, generator)
        return Quiz.of(inputs, self.answers(inputs), np.arange(len(inputs)))

    @cached_property
    def _exam(self) -> tuple[Bits, Indices]:
        inputs = exam_inputs(self.bits)
        return inputs, self.answers(inputs)


def every_value(positions: Iterable[int]) -> Iterable[Niche]:
    """List the niches that test just these bits."""
    tested = list(positions)
    for values in product((0, 1), repeat=len(tested)):
        yield dict(zip(tested, values, strict=True))


class Multiplexer(Function):
    """A multiplexer: k address bits, highest first, choose among 2^k data bits."""

    def __init__(self, bits: int, **hardships: Unpack[Hardships]) -> None:
        sizes = [k + 2**k for k in range(1, MAX_BITS.bit_length() - 1)]
        if checked("bits", bits, Count) not in sizes:
            raise ValueError(
                f"a multiplexer has k + 2^k bits ({', '.join(map(str, sizes))}), "
                f"not {bits}"
            )
        super().__init__(bits, **hardships)
        self.address_bits = sizes.index(bits) + 1
        names = [f"A{i}" for i in range(self.address_bits)]
        names += [f"D{i}" for i in range(2**self.address_bits)]
        self.schema = Schema(tuple(map(Bit, names)), (0, 1))

    def addresses(self, inputs: Bits) -> Indices:
        k = self.address_bits
        return inputs[:, :k] @ 2 ** np.arange(k)[::-1]

    def answers(self, inputs: Bits) -> Indices:
        positions = self.address_bits + self.addresses(inputs)
        starts = np.arange(len(inputs)) * inputs.shape[1]
        return inputs.take(starts + positions).astype(np.int64)

    def niches(self) -> Iterable[Niche]:
        k = self.address_bits
        for position, address in enumerate(every_value(range(k)), k):
            yield from (address | data for data in every_value([position]))


class Parity(Function):
    """The answer is 1 where an odd number of the bits are 1."""

    def answers(self, inputs: Bits) -> Indices:
        return inputs.sum(axis=1, dtype=np.int64) % 2

    def niches(self) -> Iterable[Niche]:
        return every_value(range(self.bits))


class BooleanTask(Function):
    """Your own function: it takes a 1-D array of `bits` zeros and ones, and gives
    0 or 1 (or a Boolean).

    If it is random, it is called afresh for each trial, and scored against its own
    noisy answers. To be scored against the clean ones, give the chance as `noise`.
    """

    def __init__(
        self, function: Callable[[Any], Any], bits: int, **hardships: Unpack[Hardships]
    ) -> None:
        if not callable(function):
            raise TypeError(f"function must be callable, not {function!r}")
        super().__init__(bits, **hardships)
        self.function = function

    def answers(self, inputs: Bits) -> Indices:
        # Wide integers, so that a user's arithmetic on them does not wrap around.
        return np.array(list(map(self._answer, inputs.astype(np.int64))), np.int64)

    def _answer(self, row: Indices) -> Any:
        answer = self.function(row)
        if not (np.isscalar(answer) and answer in (0, 1)):
            raise ValueError(f"the function must give 0 or 1, not {answer!r} for {row}")
        return answer

    @property
    def _is_listed(self) -> bool:
        return super()._is_listed and len(self._exam[0]) == 2**self.bits

    @cached_property
    def _exam(self) -> tuple[Bits, Indices]:
        """List few inputs once if their answers never change, and else many times."""
        inputs, answers = super()._exam
        if len(inputs) > FEW_INPUTS:
            return inputs, answers
        repeats = range(-(-PROBES // len(inputs)))
        if all((self.answers(inputs) == answers).all() for _ in repeats):
            return inputs, answers
        inputs = np.tile(inputs, (2 * FEW_INPUTS // len(inputs), 1))
        return inputs, self.answers(inputs)
