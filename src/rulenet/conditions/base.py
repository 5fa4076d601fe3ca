"""The seam between learners and representations.

A rule's genome is a row of words, so that the population copies, compares and saves
rules of any kind alike. Equal rules have equal genomes.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.lanes import Words
from rulenet.compiled.rng import Rng
from rulenet.ruleset.conditions import Tests
from rulenet.schema.features import Bits
from rulenet.schema.schema import MAX_ACTIONS, Schema

Genomes = NDArray[np.int64]
Advocacy = list[tuple[Tests, int]]  # The actions that a rule advocates, and where.
NOBODY = -1


class Rules(Protocol):
    """The compiled side: genetic operators, and an index for matching."""

    @property
    def genomes(self) -> Genomes:
        """One row a slot."""

    def randomize(self, slot: int, rng: Rng) -> None:
        """Write a random rule into a blank genome."""

    def cover(self, slot: int, observation: Bits, action: int, rng: Rng) -> None:
        """Write a rule that advocates `action` at `observation` into a blank genome."""

    def mutate(self, slot: int, observation: Bits, rate: float, rng: Rng) -> None:
        """Mutate a rule that was bred at `observation`."""

    def exchange(self, first: int, second: int, position: int) -> None:
        """Swap the genes of two rules that belong to one input bit."""

    def contains(self, general: int, special: int) -> bool:
        """Say whether a rule does all that another does, and matches more."""

    def size(self, slot: int) -> int:
        """Count a rule's connections."""

    def forget(self) -> None:
        """Drop what the index knows of particular inputs, since others are coming."""

    def turn_to(self, inputs: Bits, row: int) -> bool:
        """Get ready for a row, and say whether all rules must be indexed again."""

    def enter(self, slot: int, twin: int) -> None:
        """Index a rule. `twin` is an equal one that is indexed already, or NOBODY."""

    def match(self, inputs: Bits, row: int, found: Words) -> None:
        """Clear the bit of each rule that does not match a row."""

    def action(self, slot: int, row: int) -> int:
        """Give the action that a matching rule advocates."""


class Representation(ABC):
    """The Python side: allocating, checking, reading and writing rules."""

    size_name: ClassVar[str]  # What to call a rule's connections per input bit.
    reads_examples: ClassVar[bool] = False  # Whether wording needs typical inputs.
    written_columns: ClassVar[tuple[str, ...]] = ("condition", "action")  # To `parse`.
    derived_columns: ClassVar[tuple[str, ...]] = ("text",)  # Not read back.
    schema: Schema

    @property
    @abstractmethod
    def words(self) -> int:
        """The length of a genome."""

    @abstractmethod
    def compile(self, genomes: Genomes) -> Rules:
        """Wrap `genomes`, a multiple of `LANES` in number, with an empty index."""

    @abstractmethod
    def are_valid(self, genomes: Genomes) -> bool:
        """Say whether compiled code can safely run all of these."""

    @abstractmethod
    def columns(self, genomes: Genomes) -> dict[str, Any]:
        """Give the rules' `condition` and `action`, and any more columns."""

    @abstractmethod
    def parse(self, condition: str, action: Any) -> Genomes:
        """Turn a row of `columns` back into a genome."""

    def advocacy(self, genomes: Genomes, examples: Bits) -> list[Advocacy]:
        """Give each rule in the language of rule sets, on the schema's `variables`."""
        raise ValueError(f"{type(self).__name__} rules have no form as plain data")

    def summarize(self, genomes: Genomes, examples: Bits) -> list[str]:
        """Say in a line what each rule does."""
        return [
            "; ".join(self.schema.say_rule(*case) for case in cases)
            for cases in self.advocacy(genomes, examples)
        ]

    @abstractmethod
    def shape_of(self, condition: str, action: Any) -> tuple[int, list[str]]:
        """Give the input bits of a written rule, and the names of its actions."""

    def describe(self, genomes: Genomes, examples: Bits) -> list[str]:
        """Say in full what each rule does."""
        return self.summarize(genomes, examples)

    def widen(self, genome: Genomes, others: Bits) -> Genomes:
        """Drop tests from a rule, so that it matches no more of `others`."""
        return genome

    def enclosing(self, bounds: Any, actions: Any) -> Genomes:
        """Make rules of bounds: [rule, input, what it is above or at most]."""
        raise NotImplementedError

    def confine(self, genomes: Genomes, wider: Schema) -> None:
        """Keep rules to the ranges that they know, when a task's become wider."""
        return

    def wiring(self, genome: Genomes, examples: Bits) -> Any:
        """Give a rule as plain data, for drawing."""
        raise ValueError("only network rules have a wiring")

    def schema_of(self, table: Any) -> Schema:
        """Describe the smallest task of bits that a table of rules suits."""
        shapes = list(
            map(self.shape_of, table["condition"], table["action"], strict=True)
        )
        actions = [action for _, names in shapes for action in names]
        if not shapes or not all(
            a.isdecimal() and int(a) < MAX_ACTIONS for a in actions
        ):
            raise ValueError("these rules do not say what the task is: pass task=")
        return Schema.of_bits(shapes[0][0], 1 + max(1, *map(int, actions)))

    def action_number(self, action: Any) -> int:
        """Find an action by its value, or by its text as a CSV file gives it."""
        actions = self.schema.actions
        if action in actions:
            return actions.index(action)
        if str(action) in (names := list(map(str, actions))):
            return names.index(str(action))
        raise ValueError(f"action {action!r} is not one of {', '.join(names)}")
