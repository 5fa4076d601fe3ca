"""What a policy sees and does, in the environment's own names and values."""

import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Box, Discrete

from rulenet.checks import Count, checked
from rulenet.estimators.policy.known import known_words
from rulenet.estimators.policy.lists import MAX_VALUE, DecisionList, Floats, Mask
from rulenet.ruleset.base import Output, Rule
from rulenet.ruleset.conditions import Bound
from rulenet.ruleset.decisions import Amounts, Choice, Decision
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.variables import Linear, Variable
from rulenet.schema.parts import Part
from rulenet.schema.spaces import Spaces
from rulenet.tasks.gym.environment import Environment

MAX_WEIGHTS = 2**16  # Of one rule: inputs times outputs.


@dataclass(frozen=True)
class Interface:
    parts: tuple[Part, ...]  # How an observation nests its numbers.
    names: tuple[str, ...]  # Of those numbers.
    wholes: tuple[bool, ...]  # Whether each is a whole number.
    decision: Decision
    dtype: str  # Of an action.
    memory: int  # Earlier steps that rules see.
    has_masks: bool = False  # Whether the environment rules actions out.

    def __post_init__(self) -> None:
        length = sum(math.prod(part.shape) for part in self.parts)
        if not length == len(self.names) == len(self.wholes):
            raise ValueError("its inputs do not fit its observations")
        if self.width * self.outputs > MAX_WEIGHTS:
            raise ValueError(
                f"inputs times actions is limited to {MAX_WEIGHTS:,}, and this is "
                f"{self.width:,} times {self.outputs:,}"
            )

    @classmethod
    def of(cls, task: Environment, memory: int) -> Self:
        env, space = task.env, task.env.action_space
        spaces = Spaces.of(env.observation_space, 1)
        known_inputs, known_actions = known_words(env)
        names = task.names or tuple(known_inputs)
        if len(names) != len(spaces.slots):
            names = tuple(slot.name for slot in spaces.slots)
        decision = _decision(space)
        if len(words := task.action_names or known_actions) == decision.outputs:
            decision = replace(decision, words=tuple(words))
        wholes = tuple(slot.is_whole for slot in spaces.slots)
        return cls(spaces.parts, names, wholes, decision, str(space.dtype), memory)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        fields: Any = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in saved["decision"].items()
        }
        return cls(
            tuple(Part(*map(tuple, part)) for part in saved["parts"]),
            tuple(saved["names"]),
            tuple(saved["wholes"]),
            Choice(**fields) if "labels" in fields else Amounts(**fields),
            str(np.dtype(saved["dtype"])),
            checked("memory", saved["memory"], Count),
            bool(saved["has_masks"]),
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def check(self, task: Environment) -> None:
        """Refuse an environment with other observations or actions."""
        other = self.of(task, self.memory)
        if (other.parts, other.wholes) != (self.parts, self.wholes):
            raise ValueError(
                f"the policy learned other observations than {task!r} has: "
                f"{', '.join(map(str, self.parts))}, not {task.env.observation_space}"
            )
        if replace(other.decision, words=()) != replace(self.decision, words=()):
            raise ValueError(
                f"the policy learned other actions than {task!r} has, "
                f"which are {task.env.action_space}"
            )

    @cached_property
    def is_discrete(self) -> bool:
        return isinstance(self.decision, Choice)

    @cached_property
    def outputs(self) -> int:
        return self.decision.outputs

    @cached_property
    def action_width(self) -> int:
        """The numbers in an action. A discrete one is its place among the actions."""
        return 1 if self.is_discrete else self.outputs

    @cached_property
    def width(self) -> int:
        """The number of inputs, past ones included."""
        return len(self.names) + self.memory * (self.action_width + len(self.names))

    @cached_property
    def inputs(self) -> list[str]:
        """For each step back come the action, and what was seen before it."""
        actions: Any = ["action"]
        if self.action_width > 1:
            actions = [f"action[{place}]" for place in range(self.outputs)]
        return list(self.names) + [
            f"{name} ({ago} step{'s' * (ago > 1)} ago)"
            for ago in range(1, self.memory + 1)
            for name in (*actions, *self.names)
        ]

    @cached_property
    def past_observations(self) -> list[slice]:
        """Where each earlier observation lies among the inputs."""
        now, step = len(self.names), len(self.names) + self.action_width
        return [slice(start, start + now) for start in range(step, self.width, step)]

    @cached_property
    def is_whole(self) -> Mask:
        step = (self.is_discrete,) * self.action_width + self.wholes
        return np.array(self.wholes + step * self.memory)

    @cached_property
    def limits(self) -> Floats:
        """The lowest and the highest of each output."""
        if isinstance(self.decision, Amounts):
            return np.c_[self.decision.low, self.decision.high]
        return np.tile([-np.inf, np.inf], (self.outputs, 1))

    @cached_property
    def reach(self) -> Floats:
        """Half of each output's range, or 1 where it has none."""
        half = np.ptp(self.limits, axis=1) / 2
        return np.where((half > 0) & (half < MAX_VALUE), half, 1.0)

    @cached_property
    def middle(self) -> Floats:
        """The middle of each output's range or, if that is open, the nearest to 0."""
        low, high = self.limits.T
        return np.zeros(self.outputs).clip(low + self.reach, high - self.reach)

    def rule_set(self, policy: DecisionList) -> RuleSet:
        rules = []
        for low, high, weights in zip(*(part.tolist() for part in policy), strict=True):
            tests = tuple(
                Bound(column, is_above, threshold)
                for column, pair in enumerate(zip(low, high, strict=True))
                for is_above, threshold in zip((True, False), pair, strict=True)
                if math.isfinite(threshold)
            )
            rules.append(Rule(tests, dict(enumerate(map(_formula, weights)))))
        variables = tuple(map(Variable, self.inputs))
        parts = () if self.memory else self.parts
        return RuleSet(variables, tuple(rules), self.decision, "first", parts=parts)


def _formula(weights: list[float]) -> Output:
    constant, *slopes = weights
    terms = tuple((column, slope) for column, slope in enumerate(slopes) if slope)
    return Linear(constant, terms) if terms else constant


def _decision(space: Any) -> Decision:
    if isinstance(space, Discrete) and space.n <= MAX_WEIGHTS:
        start = int(space.start)
        return Choice(tuple(range(start, start + int(space.n))), tie=0.0)
    if isinstance(space, Box) and space.dtype.kind == "f" and space.low.size:
        # Through text, a float32 bound of 0.4 stays 0.4.
        low, high = (
            tuple(map(float, bounds.ravel().astype(str)))
            for bounds in (space.low, space.high)
        )
        return Amounts(low, high, tuple(map(int, space.shape)))
    raise ValueError(
        f"actions must come from a Discrete space of up to {MAX_WEIGHTS:,} or a Box of "
        f"floats, not {space}; map one to them with gymnasium.wrappers.TransformAction"
    )
