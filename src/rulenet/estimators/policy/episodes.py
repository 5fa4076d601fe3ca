"""Playing a decision list in an environment."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from rulenet.checks import checked_mask
from rulenet.compiled.binding import bound
from rulenet.compiled.pinning import pinned
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import (
    MAX_VALUE,
    NOT_FINITE,
    Decision,
    DecisionList,
    Floats,
    decide,
)
from rulenet.ruleset.decisions import Choice
from rulenet.schema.parts import flatten
from rulenet.schema.schema import as_reward

Env = gymnasium.Env[Any, Any]


@cache
def _compiled_decide() -> Callable[..., int]:
    """Spare each step the search for the kernel that fits its argument's type."""
    row, table = np.zeros(1), np.zeros((1, 1))
    policy = DecisionList(table, table, table[None])
    return bound(decide, pinned(Decision(policy, table, row, row, row > 0)))


class Controller:
    """Turns observations into actions, and keeps what it saw and did.

    A step is a row of numbers: the action, and then the inputs. Each step reuses one
    array, since making arrays would take longer than a light environment does.
    """

    def __init__(self, interface: Interface, policy: DecisionList) -> None:
        self.interface, self.policy = interface, policy
        self.steps: list[bytes] = []
        self._step = step = np.zeros(interface.action_width + interface.width)
        self.inputs = step[interface.action_width :]
        self._now = self.inputs[: len(interface.names)]
        first, decision = interface.parts[0], interface.decision
        is_row = len(interface.parts) == len(first.shape) == 1 and not first.path
        self._row_shape = first.shape if is_row else None
        self._plain_shape = None if interface.memory else self._row_shape
        self._dtype, self._memory = np.dtype(interface.dtype), interface.memory
        if isinstance(decision, Choice):
            self._labels, outputs = decision.labels, np.zeros(interface.outputs)
        else:
            self._labels, outputs = (), step[: interface.outputs]
            self._amounts = outputs.reshape(decision.shape)
        self._allowed, self._is_masked = np.ones(interface.outputs, np.bool_), False
        own = DecisionList._make(np.ascontiguousarray(a, float) for a in policy)
        limits = np.ascontiguousarray(interface.limits, float)
        arrays = Decision(own, limits, self.inputs, outputs, self._allowed)
        self._decide = partial(_compiled_decide(), pinned(arrays))

    def is_row(self, observation: Any) -> bool:
        """Say whether this is the usual kind of observation: one flat array."""
        return type(observation) is np.ndarray and observation.shape == self._row_shape

    def forget(self) -> None:
        """Keep only what the next step needs."""
        del self.steps[:-1]

    def see(self, observation: Any) -> None:
        """Fill `inputs` with an observation, and the earlier steps behind it."""
        if self.is_row(observation):
            self._now[...] = observation
        else:
            self._now[...] = flatten(self.interface.parts, observation)
        if not self._memory:
            return
        past = self.inputs[len(self._now) :]
        if self.steps:
            past[:] = np.frombuffer(self.steps[-1], count=len(past))
        else:  # Before an episode nothing was done, and all looked as it does now.
            nothing = [-1 if self._labels else 0] * self.interface.action_width
            past[:] = np.tile(np.concatenate((nothing, self._now)), self._memory)

    def act(self, observation: Any, mask: Any = None) -> Any:
        if type(observation) is np.ndarray and observation.shape == self._plain_shape:
            self._now[...] = observation  # As `see` would, without the cost of a call.
        else:
            self.see(observation)
        if mask is not None or self._is_masked:
            allowed = checked_mask(mask, len(self._allowed))
            self._is_masked = allowed is not None
            self._allowed[:] = True if allowed is None else allowed
        place = self._decide()
        if place == NOT_FINITE:
            check_finite(self.interface, self.inputs)
        if self._labels:
            self._step[0] = place
        self.steps.append(self._step.tobytes())
        return (
            self._labels[place] if self._labels else self._amounts.astype(self._dtype)
        )

    def overrule(self, choice: Any) -> Any:
        """Replace the last action by another's place or numbers, and give that."""
        self._step[: self.interface.action_width] = choice
        self.steps[-1] = self._step.tobytes()
        return (
            self._labels[choice] if self._labels else self._amounts.astype(self._dtype)
        )

    def act_on_each(self, rows: Floats, mask: Any) -> Any:
        """Give an array of actions, for the rows of many observations' numbers."""
        interface = self.interface
        if interface.memory:
            raise ValueError(
                "a policy with memory takes the steps of an episode one at a time, "
                "not a batch"
            )
        for row in rows[~(np.abs(rows) <= MAX_VALUE).all(axis=1)]:
            check_finite(interface, row)
        allowed = checked_mask(mask, interface.outputs)
        actions = interface.rule_set(self.policy).predict(rows, allowed)
        return actions.astype(self._dtype)


class Game(NamedTuple):
    policy: DecisionList
    seed: int
    horizon: int  # Steps, after which it is cut short.

    @property
    def key(self) -> int:
        return zlib.crc32(self.policy.weights.tobytes(), self.seed)


class Episode(NamedTuple):
    inputs: Floats  # [step, input], and a last row for what the last step led to
    actions: Floats  # [step, number]
    rewards: Floats
    is_terminal: bool  # If not, it was cut short.


def begin(env: Env, seed: int) -> tuple[Any, Any]:
    start = env.reset(seed=seed)
    if not (isinstance(start, tuple) and len(start) == 2):
        raise TypeError(f"reset must return (observation, info), not {start!r:.80}")
    return start


def play(
    env: Env,
    controller: Controller,
    seed: int,
    max_steps: int,
    act: Callable[[Any, Any], Any] | None = None,
) -> Episode:
    """Play an episode. `act` may choose in the controller's place."""
    (observation, info), step, act = begin(env, seed), env.step, act or controller.act
    rewards, interface = [], controller.interface
    has_masks = interface.is_discrete
    for _ in range(max_steps):
        mask = info.get("action_mask") if has_masks and info else None
        action = act(observation, mask)
        observation, reward, is_terminal, is_truncated, info = step(action)
        rewards.append(reward if isinstance(reward, float) else as_reward(reward))
        if is_terminal or is_truncated:
            break
    paid = np.array(rewards)
    as_reward(paid[abs(paid).argmax()].item())  # It checks all: NaN counts as largest.
    controller.see(observation)
    check_finite(interface, controller.inputs)
    steps = np.frombuffer(b"".join(controller.steps)).reshape(len(rewards), -1)
    actions, inputs = (
        steps[:, : interface.action_width],
        steps[:, interface.action_width :],
    )
    inputs = np.concatenate((inputs, controller.inputs[None]))
    return Episode(inputs, actions, paid, bool(is_terminal))


def play_all(
    env: Env, interface: Interface, games: Sequence[Game]
) -> Iterator[Episode]:
    for policy, seed, horizon in games:
        yield play(env, Controller(interface, policy), seed, horizon)


def check_finite(interface: Interface, inputs: Floats) -> None:
    if not (is_sound := np.abs(inputs) <= MAX_VALUE).all():
        column = is_sound.argmin()
        raise ValueError(
            f"{interface.inputs[column]} must be finite, and within ±{MAX_VALUE:g}, "
            f"but an observation has {inputs[column]:g}"
        )
