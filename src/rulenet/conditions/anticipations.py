"""Rules that anticipate: a condition, an action, and the effect that it will have.

A genome is a ternary rule's, followed by the words of its effect, packed like a
condition. Rules test and change whole *attributes*: all the bits of one feature.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rulenet.compiled.jit import compiled
from rulenet.compiled.lanes import Words
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import Advocacy, Genomes, Representation
from rulenet.conditions.ternary import SYMBOLS, Ternary, TernaryRules
from rulenet.schema.features import Bits
from rulenet.schema.schema import ANY, Pattern, Schema
from rulenet.tasks.base import Indices


@compiled
class AnticipationRules(NamedTuple):
    genomes: Genomes
    conditions: TernaryRules  # Over the same genomes.
    bounds: Indices  # The first bit of each attribute, and then the width.
    # For each 64 bits of the last step observed: a mask of the attributes that
    # changed, what those were before, and what they are now.
    change: Indices

    def attributes(self) -> int:
        return len(self.bounds) - 1

    def specify(self, slot: int, attribute: int, observation: Bits) -> None:
        for bit in range(self.bounds[attribute], self.bounds[attribute + 1]):
            self.conditions.set_symbol(slot, bit, int(observation[bit]))

    def generalize(self, slot: int, attribute: int) -> None:
        for bit in range(self.bounds[attribute], self.bounds[attribute + 1]):
            self.conditions.set_symbol(slot, bit, ANY)

    def effect(self, slot: int, word: int) -> tuple[int, int]:
        """Give the bits that a rule expects to change, and their new values."""
        column = 1 + 2 * (len(self.change) + word)
        return self.genomes[slot, column], self.genomes[slot, column + 1]

    def expects_change(self, slot: int) -> bool:
        named = 0
        for word in range(len(self.change)):
            named |= self.effect(slot, word)[0]
        return named != 0

    def have_same_effect(self, first: int, second: int) -> bool:
        same = True
        for word in range(len(self.change)):
            same &= self.effect(first, word) == self.effect(second, word)
        return same

    def observe(self, before: Bits, after: Bits) -> bool:
        """Take in a step, for the methods below, and say whether anything changed."""
        change, has_changed = self.change, False
        for word in range(len(change)):
            change[word, 0] = change[word, 1] = change[word, 2] = 0
        for attribute in range(self.attributes()):
            start, stop = self.bounds[attribute], self.bounds[attribute + 1]
            differs = False
            for bit in range(start, stop):
                differs |= before[bit] != after[bit]
            for bit in range(start, stop if differs else start):
                change[bit >> 6, 0] |= np.int64(1) << (bit & 63)
                change[bit >> 6, 1] |= np.int64(before[bit]) << (bit & 63)
                change[bit >> 6, 2] |= np.int64(after[bit]) << (bit & 63)
            has_changed |= differs
        return has_changed

    def tests_unchanging(self, slot: int, attribute: int) -> bool:
        bit = self.bounds[attribute]
        has_changed = self.change[bit >> 6, 0] >> (bit & 63) & 1
        return not has_changed and self.conditions.symbol(slot, bit) != ANY

    def is_expected(self, slot: int) -> bool:
        """Say whether a rule's effect is exactly the change."""
        same, change = True, self.change
        for word in range(len(change)):
            same &= self.effect(slot, word) == (change[word, 0], change[word, 2])
        return same

    def is_correctable(self, slot: int) -> bool:
        """Say whether all of a rule's effect came true, though more may have."""
        wrong, change = 0, self.change
        for word in range(len(change)):
            named, values = self.effect(slot, word)
            wrong |= named & (~change[word, 0] | values ^ change[word, 2])
        return wrong == 0

    def missed(self, slot: int, word: int) -> int:
        return int(self.change[word, 0] & ~self.effect(slot, word)[0])

    def tests_missed_change(self, slot: int) -> bool:
        tested = 0
        for word in range(len(self.change)):
            tested |= self.genomes[slot, 1 + 2 * word] & self.missed(slot, word)
        return tested != 0

    def correct(self, slot: int) -> None:
        """Add the changes that a rule missed to its condition and its effect."""
        genome, change = self.genomes[slot], self.change
        for word in range(len(change)):
            missed, effect = self.missed(slot, word), 1 + 2 * (len(change) + word)
            genome[1 + 2 * word] |= missed
            genome[2 + 2 * word] |= missed & change[word, 1]
            genome[effect] |= missed
            genome[effect + 1] |= missed & change[word, 2]

    def advocate(self, slot: int, action: int) -> None:
        self.genomes[slot, 0] = action

    def randomize(self, slot: int, rng: Rng) -> None:
        self.advocate(slot, rng.below(self.conditions.actions))

    def cover(self, slot: int, observation: Bits, action: int, rng: Rng) -> None:
        """The rule tests nothing and expects no change, until it is corrected."""
        self.advocate(slot, action)

    def mutate(self, slot: int, observation: Bits, rate: float, rng: Rng) -> None:
        """Mutation only generalises."""
        for attribute in range(self.attributes()):
            if rng.uniform() < rate:
                self.generalize(slot, attribute)

    def exchange(self, first: int, second: int, position: int) -> None:
        """An attribute goes where its first bit does."""
        for attribute in range(self.attributes()):
            if self.bounds[attribute] == position:
                for bit in range(position, self.bounds[attribute + 1]):
                    self.conditions.exchange(first, second, bit)

    def contains(self, general: int, special: int) -> bool:
        is_wider = self.conditions.contains(general, special)
        return is_wider and self.have_same_effect(general, special)

    def size(self, slot: int) -> int:
        return self.conditions.size(slot)

    def forget(self) -> None:
        """The index holds for all inputs."""

    def turn_to(self, inputs: Bits, row: int) -> bool:
        return False

    def enter(self, slot: int, twin: int) -> None:
        self.conditions.enter(slot, twin)

    def match(self, inputs: Bits, row: int, found: Words) -> None:
        self.conditions.match(inputs, row, found)

    def action(self, slot: int, row: int) -> int:
        return self.conditions.action(slot, row)


@dataclass(frozen=True)
class Anticipations(Representation):
    size_name = "specificity"
    written_columns = ("condition", "action", "effect")

    schema: Schema

    @cached_property
    def ternary(self) -> Ternary:
        """Conditions and effects are each read and written as a ternary rule is."""
        return Ternary(self.schema, 1.0, 1.0)

    @cached_property
    def bounds(self) -> Indices:
        attributes = np.arange(len(self.schema.features) + 1)
        return np.searchsorted(self.schema.owners, attributes).astype(np.int64)

    @property
    def words(self) -> int:
        return 2 * self.ternary.words - 1

    def compile(self, genomes: Genomes) -> AnticipationRules:
        change = np.zeros((self.ternary.words // 2, 3), np.int64)
        conditions = self.ternary.compile(genomes)
        return AnticipationRules(genomes, conditions, self.bounds, change)

    def halves(self, genomes: Genomes) -> tuple[Genomes, Genomes]:
        """Give ternary genomes of the conditions, and of the effects."""
        words = self.ternary.words
        return genomes[:, :words], np.hstack([genomes[:, :1], genomes[:, words:]])

    def effects(self, genomes: Genomes) -> Pattern:
        return self.ternary.patterns(self.halves(genomes)[1])

    def effects_between(self, before: Bits, after: Bits) -> Pattern:
        """Give the effect that leads from each row of `before` to that of `after`."""
        return np.where(self._whole(before != after), after, ANY).astype(np.uint8)

    def _whole(self, flags: Any) -> Any:
        """Spread each flag over all the bits of its attribute."""
        flagged = np.logical_or.reduceat(flags, self.bounds[:-1], axis=-1)
        return flagged[..., self.schema.owners]

    def are_valid(self, genomes: Genomes) -> bool:
        return all(map(self.ternary.are_valid, self.halves(genomes)))

    def columns(self, genomes: Genomes) -> dict[str, Any]:
        conditions, effects = map(self.ternary.columns, self.halves(genomes))
        return conditions | {"effect": effects["condition"]}

    def parse(self, condition: str, action: Any, effect: Any = None) -> Genomes:
        width, halves = self.schema.width, []
        for what, text in ("a condition", condition), ("an effect", effect):
            if not isinstance(text, str) or len(text) != width or text.strip(SYMBOLS):
                raise ValueError(
                    f"{what} is {width} symbols out of 0, 1 and #, not {text!r}"
                )
            is_given = np.array(list(text)) != SYMBOLS[ANY]
            if (is_split := is_given != self._whole(is_given)).any():
                name = self.schema.names[self.schema.owners[is_split.argmax()]]
                raise ValueError(
                    f"{what} gives all the bits of an input or none, "
                    f"but {text!r} gives only some of {name!r}"
                )
            halves.append(self.ternary.parse(text, action))
        return np.concatenate([halves[0], halves[1][1:]])

    def shape_of(self, condition: str, action: Any) -> tuple[int, list[str]]:
        return self.ternary.shape_of(condition, action)

    def schema_of(self, table: Any) -> Schema:
        raise ValueError("these rules do not say what the task is: pass task=")

    def advocacy(self, genomes: Genomes, examples: Bits) -> list[Advocacy]:
        return self.ternary.advocacy(self.halves(genomes)[0], examples)

    def summarize(self, genomes: Genomes, examples: Bits) -> list[str]:
        rules = super().summarize(genomes, examples)
        outcomes = (
            "no change" if (effect == ANY).all() else self.schema.say(effect)
            for effect in self.effects(genomes)
        )
        return [f"{r}, then expect {o}" for r, o in zip(rules, outcomes, strict=True)]
