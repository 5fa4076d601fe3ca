"""The operators of XCS that users can replace.

Their methods are compiled, so they use loops, numbers and `math`, and make no arrays.
`rng` has `uniform()` and `below(n)`. Annotated numbers in the class are parameters.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from rulenet.checks import Parameters
from rulenet.compiled.jit import compiled
from rulenet.compiled.mirror import mirror
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import Rules
from rulenet.core.loop import Floats
from rulenet.core.roulette import Wheel
from rulenet.schema.features import Bits
from rulenet.storage.parts import OwnPart
from rulenet.tasks.base import Indices


class RuleFigures(NamedTuple):
    """One rule's statistics. Payoffs are in units in which a success pays 1000."""

    prediction: float
    error: float
    fitness: float  # Of all its copies together.
    experience: float
    niche_size: float
    numerosity: int
    size: int  # The inputs that it tests.


@compiled
class RuleArrays(NamedTuple):
    """The statistics of all rules, by slot, to read only. A free slot has no copies."""

    prediction: Floats
    error: Floats
    fitness: Floats
    experience: Floats
    niche_size: Floats
    numerosity: Indices
    timestamp: Indices
    conditions: Rules
    wheel: Wheel

    def size(self, rule: int) -> int:
        """Count the inputs that a rule tests."""
        if not 0 <= rule < len(self.numerosity):
            raise IndexError("there is no such rule")
        return self.conditions.size(rule)

    def draw(self, rng: Rng) -> int:
        """Draw a rule of the whole population, in proportion to its deletion vote."""
        return self.wheel.spin(rng)


class Operator(Parameters, OwnPart, ABC):
    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self):  # A model that holds it would not notice.
            raise AttributeError(f"{name} cannot change: make another operator")
        super().__setattr__(name, value)

    def mirrored(self) -> Any:
        """Give what compiled code sees as `self`."""
        return mirror(type(self), Operator, self.get_params())


class Selection(Operator):
    """How the GA picks a parent, for XCS's `selection`."""

    @abstractmethod
    def select(self, rules: RuleArrays, niche: Indices, rng: Rng) -> int:
        """Give one of the slots that `niche` lists."""


class Deletion(Operator):
    """Which rule loses a copy in a full population, for XCS's `deletion`."""

    def vote(self, rule: RuleFigures) -> float:
        """Give a rule's weight in `rules.draw`. It is asked when the rule changes."""
        return rule.numerosity

    def select(self, rules: RuleArrays, rng: Rng) -> int:
        """Give the slot of the rule that loses a copy."""
        return rules.draw(rng)


class Mutation(Operator):
    """How an offspring's ternary condition changes, for XCS's `mutation`."""

    @abstractmethod
    def mutate(
        self, condition: Indices, observation: Bits, rate: float, rng: Rng
    ) -> None:
        """Change the symbols, which are 0, 1, and 2 for #. `rate` is μ."""


class Crossover(Operator):
    """How two offspring's ternary conditions mix, for XCS's `crossover`."""

    @abstractmethod
    def cross(self, first: Indices, second: Indices, rng: Rng) -> None:
        """Change the symbols of both, which are 0, 1, and 2 for #."""


class Exploration(Operator):
    """How an explore step picks its action, for XCS's `exploration`."""

    @abstractmethod
    def choose(self, values: Floats, time: int, rng: Rng) -> int:
        """Give a position in `values`, which has one for each action on offer.

        `time` counts the explore steps so far.
        """


class Update(Operator):
    """How a rule's estimates follow its payoff, for XCS's `update`."""

    @abstractmethod
    def update(
        self, rule: RuleFigures, payoff: float, rate: float
    ) -> tuple[float, float]:
        """Give its new prediction and error. `rate` is β, and this step is counted."""
