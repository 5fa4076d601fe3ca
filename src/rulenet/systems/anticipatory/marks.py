"""Marks: for each rule and attribute, the set of symbols seen when the rule failed."""

from typing import NamedTuple

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import NOBODY
from rulenet.schema.features import Bits
from rulenet.tasks.base import Indices

# A set is one word, and a symbol's place in it is its bits modulo this prime, which
# keeps apart the one-hot or thermometer codes of up to 59 bits.
PLACES = 61


@compiled
class Marks(NamedTuple):
    sets: Indices  # [slot, attribute]
    present: Indices  # For each attribute, the set of just the symbol now seen.

    def perceive(self, observation: Bits, bounds: Indices) -> None:
        for attribute in range(len(self.present)):
            place = 0
            for bit in range(bounds[attribute], bounds[attribute + 1]):
                place = (2 * place + int(observation[bit])) % PLACES
            self.present[attribute] = 1 << place

    def clear(self, rule: int) -> None:
        for attribute in range(len(self.present)):
            self.sets[rule, attribute] = 0

    def add(self, rule: int) -> None:
        for attribute in range(len(self.present)):
            self.sets[rule, attribute] |= self.present[attribute]

    def is_marked(self, rule: int) -> bool:
        return bool(self.sets[rule, 0])

    def differs_at(self, rule: int, attribute: int) -> bool:
        """Say whether a rule has failed with a symbol other than the present one."""
        return bool(self.sets[rule, attribute] & ~self.present[attribute])

    def differs(self, rule: int) -> bool:
        differs = False
        for attribute in range(len(self.present)):
            differs |= self.differs_at(rule, attribute)
        return differs

    def draw_novelty(self, rule: int, rng: Rng) -> int:
        """Draw an attribute whose set lacks the present symbol, or give NOBODY."""
        drawn, count = NOBODY, 0
        for attribute in range(len(self.present)):
            symbols = self.sets[rule, attribute]
            if symbols and not symbols & self.present[attribute]:
                count += 1
                drawn = drawn if rng.below(count) else attribute
        return drawn
