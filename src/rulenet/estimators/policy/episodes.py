"""Playing a decision list in an environment."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from rulenet.checks import checked_mask
from rulenet.compiled.binding import bound
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import (
    MAX_VALUE,
    NOT_FINITE,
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
    """Spare each step the search for the kernel that fits its arguments' types."""
    row, table = np.zeros(1), np.zeros((1, 1))
    return bound(decide, table, table, table[None], table, row, row > 0, row)


class Controller:
    """Turns observations into actions, and keeps what it saw and did."""

    def __init__(self, interface: Interface, policy: DecisionList) -> None:
        self.interface, self.policy = interface, policy
        arrays = (np.ascontiguousarray(a, float) for a in (*policy, interface.limits))
        self._decide = partial(_compiled_decide(), *arrays)
        self.inputs: list[Floats] = []
        self.actions: list[Any] = []  # Places of discrete actions, or else numbers.
        self._outputs = np.zeros(interface.outputs)
        self._everything: Any = np.ones(interface.outputs, np.bool_)
        first = interface.parts[0]
        is_row = len(interface.parts) == len(first.shape) == 1 and not first.path
        self._row_shape = first.shape if is_row else None
        self._dtype, decision = np.dtype(interface.dtype), interface.decision
        self._labels = decision.labels if isinstance(decision, Choice) else ()
        self._shape = () if isinstance(decision, Choice) else decision.shape

    def is_row(self, observation: Any) -> bool:
        """Say whether this is the usual kind of observation: one flat array."""
        return type(observation) is np.ndarray and observation.shape == self._row_shape

    def forget(self) -> None:
        """Keep only what the next step needs."""
        del self.inputs[:-1], self.actions[:-1]

    def see(self, observation: Any) -> Floats:
        """Give the inputs for an observation, with those of earlier steps behind it."""
        interface = self.interface
        if self.is_row(observation):
            row = observation.astype(np.float64)
        else:
            row = np.array(flatten(interface.parts, observation), np.float64)
        if not interface.memory:
            return row
        if self.inputs:
            past = np.ravel(self.actions[-1]), self.inputs[-1]
            return np.concatenate((row, *past))[: interface.width]
        # Before an episode nothing was done, and all looked as it does at the start.
        nothing = np.full(interface.action_width, -1.0 if interface.is_discrete else 0)
        return np.concatenate((row, *(nothing, row) * interface.memory))

    def act(self, observation: Any, mask: Any = None) -> Any:
        inputs, outputs, allowed = (
            self.see(observation),
            self._outputs,
            self._everything,
        )
        if mask is not None:
            allowed = checked_mask(mask, len(outputs))
        place = self._decide(inputs, allowed, outputs)
        if place == NOT_FINITE:
            check_finite(self.interface, inputs)
        choice = place if self._labels else outputs.copy()
        self.inputs.append(inputs)
        self.actions.append(choice)
        return self.as_action(choice)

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

    def as_action(self, choice: Any) -> Any:
        """Give an entry of `actions` as the environment takes it."""
        if self._labels:
            return self._labels[choice]
        return choice.astype(self._dtype).reshape(self._shape)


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
    rewards, has_masks = [], controller.interface.is_discrete
    for _ in range(max_steps):
        mask = info.get("action_mask") if has_masks and info else None
        action = act(observation, mask)
        observation, reward, is_terminal, is_truncated, info = step(action)
        if not (isinstance(reward, float) and abs(reward) <= MAX_VALUE):
            reward = as_reward(reward)
        rewards.append(reward)
        if is_terminal or is_truncated:
            break
    last = controller.see(observation)
    check_finite(controller.interface, last)
    inputs = np.concatenate([*controller.inputs, last]).reshape(len(rewards) + 1, -1)
    actions = np.array(controller.actions, np.float64).reshape(len(rewards), -1)
    return Episode(inputs, actions, np.array(rewards), bool(is_terminal))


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
