"""Replay: the last single-step trials of each action, as bitsets to try rules on."""

import math
from typing import NamedTuple, Self

import numpy as np

from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.lanes import WORDS, Words, count_bits
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import NOBODY
from rulenet.learner.state import Saved, are_counts
from rulenet.schema.features import Bits
from rulenet.storage.file import Arrays
from rulenet.tasks.base import Indices

SUCCESS = -1  # The column after those of the input bits.


@inlined
def _flip(value: int) -> np.uint64:
    """Give the word that turns a column, by XOR, into the trials that had `value`."""
    return np.uint64(0) if value else ~np.uint64(0)


@compiled
class Replay(NamedTuple):
    """The trials, and one condition in hand: some `tests` of an observation's bits."""

    columns: Words  # [action, input bit, 64 trials]
    recorded: Indices  # How many trials each action has ever had.
    size: int
    tests: Indices  # Their positions. The condition's first `count` are in use.
    matched: Words  # The trials that pass all tests,
    nearly: Words  # those that fail at most one,
    contrary: Words  # and those that did not end as the condition should predict.

    @staticmethod
    def saved(actions: int, width: int, size: int) -> dict[str, Saved]:
        words = -(-size // 64) + WORDS  # A power of two would crowd one cache set.
        return {
            "replay": Saved(
                (actions, width + 1, words), np.uint64, holds_observations=True
            ),
            "replayed": Saved(
                (actions,), np.int64, is_sound=are_counts, holds_observations=True
            ),
        }

    @classmethod
    def around(cls, arrays: Arrays, size: int) -> Self:
        columns, recorded = arrays["replay"], arrays["replayed"]
        _, width, words = columns.shape
        matched, nearly, contrary = np.zeros((3, words), np.uint64)
        tests = np.zeros(width, np.int64)
        return cls(columns, recorded, size, tests, matched, nearly, contrary)

    def record(self, observation: Bits, action: int, is_success: bool) -> None:
        trial, columns = self.recorded[action] % self.size, self.columns[action]
        word, bit = trial >> 6, np.uint64(trial & 63)
        others = ~(np.uint64(1) << bit)
        for position in range(len(observation)):
            value = np.uint64(observation[position]) << bit
            columns[position, word] = columns[position, word] & others | value
        value = np.uint64(is_success) << bit
        columns[SUCCESS, word] = columns[SUCCESS, word] & others | value
        self.recorded[action] += 1

    def trials(self, action: int) -> int:
        return min(self.recorded[action], self.size)

    def words(self, action: int) -> int:
        return (self.trials(action) + 63) >> 6

    def aim(self, action: int, is_success: bool) -> None:
        """Say what the condition should predict."""
        outcomes, flip = self.columns[action, SUCCESS], _flip(not is_success)
        for word in range(self.words(action)):
            self.contrary[word] = outcomes[word] ^ flip

    def sift(self, observation: Bits, action: int, count: int) -> tuple[int, int]:
        """Find the trials that match, and count them and the contrary among them."""
        matched, nearly, words = self.matched, self.nearly, self.words(action)
        for word in range(words):
            matched[word] = nearly[word] = ~np.uint64(0)
        spare = np.uint64(-self.trials(action) & 63)
        if spare:
            matched[words - 1] = nearly[words - 1] = ~np.uint64(0) >> spare
        for position in self.tests[:count]:
            column, flip = self.columns[action, position], _flip(observation[position])
            for word in range(words):
                nearly[word] = nearly[word] & (column[word] ^ flip) | matched[word]
                matched[word] &= column[word] ^ flip
        return self.tally(matched[:words], matched, np.uint64(0))

    def tally(self, trials: Words, column: Words, flip: np.uint64) -> tuple[int, int]:
        """Count the trials that pass a test, and the contrary among them."""
        support = against = 0
        for word in range(len(trials)):
            passed = trials[word] & (column[word] ^ flip)
            support += count_bits(passed)
            against += count_bits(passed & self.contrary[word])
        return support, against

    def specialize(self, observation: Bits, action: int, count: int, rng: Rng) -> int:
        """Add tests until no contrary trial matches. Give their count, or NOBODY."""
        width, matched = len(observation), self.matched[: self.words(action)]
        support, against = self.sift(observation, action, count)
        while against:
            best, highest, position = NOBODY, -math.inf, rng.below(width)
            for _ in range(width):  # From a random start, so that ties go anywhere.
                position = position + 1 if position + 1 < width else 0
                column = self.columns[action, position]
                kept, wrong = self.tally(matched, column, _flip(observation[position]))
                # The fall in the share of contrary trials, in standard errors.
                gain = (kept * against - wrong * support) / math.sqrt(kept)
                if wrong < against and gain > highest:
                    best, highest = position, gain
            if best == NOBODY:  # This very input has ended both ways.
                return NOBODY
            self.tests[count], count = best, count + 1
            support, against = self.sift(observation, action, count)
        return count

    def generalize(self, observation: Bits, action: int, count: int) -> tuple[int, int]:
        """Drop the tests that keep no contrary trial out, the narrowest first.

        Give the count of those that are left, and of the trials that pass them.
        """
        nearly = self.nearly[: self.words(action)]
        while True:
            support = self.sift(observation, action, count)[0]
            best, most = NOBODY, -1
            for test, position in enumerate(self.tests[:count]):
                column = self.columns[action, position]
                gained, wrong = self.tally(
                    nearly, column, ~_flip(observation[position])
                )
                if not wrong and gained > most:
                    best, most = test, gained
            if best == NOBODY:
                return count, support
            count -= 1
            self.tests[best] = self.tests[count]
