"""A user's own kind of condition, written as a few functions of its genes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.checks import Within, checked
from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.lanes import Words, lowest_bit
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import Advocacy, Genomes, Representation
from rulenet.ruleset.conditions import Cells, Opaque
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.storage.parts import OwnPart

Genes = NDArray[np.float64]
GENES_AN_INPUT = 8  # At most, with as many again to spare.


class Condition(OwnPart, ABC):
    """A kind of condition, for the `representation` of XCS or YCS.

    Its genes are floats. `cover`, `matches` and `mutate` are compiled, so they use
    loops, numbers and `math`, and make no arrays. `rng` has `uniform()` and `below(n)`.
    """

    @staticmethod
    @abstractmethod
    def length(inputs: int) -> int:
        """Give the number of genes, for observations of so many inputs."""

    @staticmethod
    @abstractmethod
    def cover(genes: Genes, observation: Any, rng: Rng) -> None:
        """Make genes, which start at 0, into a condition that matches."""

    @staticmethod
    @abstractmethod
    def matches(genes: Genes, observation: Any) -> bool:
        """Say whether an observation meets a condition."""

    @staticmethod
    @abstractmethod
    def mutate(genes: Genes, rate: float, rng: Rng) -> None:
        """Change each gene with chance `rate`."""

    @staticmethod
    @abstractmethod
    def say(genes: Genes, names: list[str]) -> str:
        """Word a condition, given the names of the inputs."""

    @classmethod
    def python(cls, genes: list[float], names: list[str]) -> str:
        """Write a condition as an expression, which may use `math`, for `to_python`."""
        raise ValueError(f"{cls.__name__} needs a method `python` to be exported")


@cache
def _rules(kind: type[Condition]) -> Any:
    cover, matches, mutate = map(inlined, (kind.cover, kind.matches, kind.mutate))

    class CustomRules(NamedTuple):
        """A genome is the action, then the genes. Matching tries each rule in turn."""

        genomes: Genomes
        genes: Genes  # The same memory, as floats.
        example: Bits  # Where a random rule is covered.
        actions: int

        def randomize(self, slot: int, rng: Rng) -> None:
            for position in range(len(self.example)):
                self.example[position] = rng.below(2)
            self.cover(slot, self.example, rng.below(self.actions), rng)

        def cover(self, slot: int, observation: Bits, action: int, rng: Rng) -> None:
            self.genomes[slot, 0] = action
            cover(self.genes[slot, 1:], observation, rng)
            if not matches(self.genes[slot, 1:], observation):
                raise ValueError("cover made a condition that does not match")

        def mutate(self, slot: int, observation: Bits, rate: float, rng: Rng) -> None:
            mutate(self.genes[slot, 1:], rate, rng)
            if rng.uniform() < rate:
                action = self.genomes[slot, 0]
                self.genomes[slot, 0] = rng.other_than(action, self.actions)

        def exchange(self, first: int, second: int, position: int) -> None:
            one, other = self.genomes[first], self.genomes[second]
            for gene in range(1 + position, len(one), len(self.example)):
                one[gene], other[gene] = other[gene], one[gene]

        def contains(self, general: int, special: int) -> bool:
            return False

        def size(self, slot: int) -> int:
            count = 0
            for gene in self.genes[slot, 1:]:
                count += gene != 0
            return count

        def forget(self) -> None:
            """There is no index."""

        def turn_to(self, inputs: Bits, row: int) -> bool:
            return False

        def enter(self, slot: int, twin: int) -> None:
            pass

        def match(self, inputs: Bits, row: int, found: Words) -> None:
            for word in range(len(found)):
                members = found[word]
                while members:
                    bit = lowest_bit(members)
                    if not matches(self.genes[64 * word + bit, 1:], inputs[row]):
                        found[word] ^= np.uint64(1) << np.uint64(bit)
                    members &= members - np.uint64(1)

        def action(self, slot: int, row: int) -> int:
            return int(self.genomes[slot, 0])

    CustomRules.__module__ = kind.__module__  # There is one for each kind.
    return compiled(CustomRules)


@dataclass(frozen=True)
class Custom(Representation):
    size_name = "nonzero_genes"

    schema: Schema
    condition: Condition

    @property
    def words(self) -> int:
        inputs = self.schema.width
        allowed = Annotated[int, Within(1, GENES_AN_INPUT * (inputs + 1))]
        return 1 + checked("length", self.condition.length(inputs), allowed)

    def compile(self, genomes: Genomes) -> Any:
        example = np.zeros(self.schema.width, self.schema.dtype)
        arrays = genomes, genomes.view(np.float64), example
        return _rules(type(self.condition))(*arrays, len(self.schema.actions))

    def are_valid(self, genomes: Genomes) -> bool:
        actions = genomes[:, 0]
        return np.array_equal(actions, actions % len(self.schema.actions))

    def columns(self, genomes: Genomes) -> dict[str, Any]:
        rows = genomes.view(np.float64)[:, 1:].tolist()
        return {
            "condition": [" ".join(map(repr, genes)) for genes in rows],
            "action": self.schema.action_values[genomes[:, 0]],
        }

    def parse(self, condition: str, action: Any) -> Genomes:
        genes = np.array(condition.split(), np.float64)
        if len(genes) != self.words - 1:
            raise ValueError(
                f"a condition is {self.words - 1} numbers, not {condition!r}"
            )
        return np.append(self.action_number(action), genes.view(np.int64))

    def shape_of(self, condition: str, action: Any) -> tuple[int, list[str]]:
        raise ValueError("these rules do not say what the task is: pass task=")

    def advocacy(self, genomes: Genomes, examples: Bits) -> list[Advocacy]:
        schema = self.schema
        names = schema.names if schema.is_numeric else schema.bit_names()
        all_genes = genomes.view(np.float64)[:, 1:].copy()
        return [
            [((CustomTest(self.condition, genes, schema, names),), action)]
            for genes, action in zip(all_genes, genomes[:, 0].tolist(), strict=True)
        ]


@dataclass(frozen=True, eq=False)
class CustomTest(Opaque):
    """One rule's condition of a user's kind, as a test in a rule set."""

    condition: Condition
    genes: Genes
    schema: Schema
    names: list[str]

    kind = "rules of a user's own Condition"
    helpers = "import math"

    def truth(self, cells: Cells) -> Genes:
        rows = np.column_stack(list(map(cells, self.schema.bit_columns)))
        matches, rows = self.condition.matches, rows.astype(self.schema.dtype)
        return np.array([bool(matches(self.genes, row)) for row in rows], np.float64)

    def say(self) -> str:
        return self.condition.say(self.genes.copy(), self.names)

    def python(self, names: Sequence[str]) -> str:
        inputs = [names[column] for column in self.schema.bit_columns]
        return self.condition.python(self.genes.tolist(), inputs)
