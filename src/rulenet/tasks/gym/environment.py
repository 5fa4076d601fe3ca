"""Any Gymnasium environment, as a task that Python steps."""

import math
import warnings
from collections.abc import Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol, Self

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from rulenet.checks import checked, checked_mask
from rulenet.schema.parts import flatten
from rulenet.schema.quantities import check_numbers
from rulenet.schema.schema import Schema, Steps, as_reward
from rulenet.schema.spaces import Spaces
from rulenet.tasks.base import External, Policy
from rulenet.tasks.gym.maze_env import MazeEnv

MAX_STEPS = 1000  # Of an episode, where the environment has no time limit.
EPISODES = 100  # That a score is taken on.
SURVEY = 2000  # Steps of random play, which show the range of real observations.


class Actor(Protocol):
    """What plays an episode. It gives the number of an action, not its value."""

    allowed: NDArray[np.bool_] | None  # Set from `info["action_mask"]`, if any.

    def begin(self, observation: Any) -> int:
        """Choose the first action of an episode."""

    def proceed(self, reward: Any, seen: Any, is_over: bool, is_last: bool) -> int:
        """Take what came of an action, and choose the next unless it was the last."""


class Environment(External):
    """A Gymnasium environment, or the id of one.

    `learn` and `evaluate` take an environment as it is. Wrap it to give `names` to the
    numbers of an observation and `action_names` to the actions, or to set `max_steps`:
    by default the environment's time limit or, if it has none, 1,000.
    """

    measure = "return"

    def __init__(
        self,
        env: gymnasium.Env[Any, Any] | str | EnvSpec,
        *,
        names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
        max_steps: int | None = None,
    ) -> None:
        self.env = _made(env) if isinstance(env, str | EnvSpec) else env
        if isinstance(self.env, gymnasium.vector.VectorEnv):
            raise TypeError("expected one environment: use make, not make_vec")
        if not isinstance(self.env, gymnasium.Env):
            raise TypeError(f"expected a Gymnasium environment or its id, not {env!r}")
        inputs, space = Spaces.of(self.env.observation_space, 1), self.env.action_space
        self.names = _names("names", names, len(inputs.slots))
        is_box = isinstance(space, gymnasium.spaces.Box)
        count = math.prod(space.shape or ()) if is_box else len(self.spaces.actions)
        self.action_names = _names("action_names", action_names, count)
        self._limit = checked("max_steps", max_steps, Steps | None) or _limit(self.env)
        self.max_steps = self._limit or MAX_STEPS

    def __repr__(self) -> str:
        spec = self.env.unwrapped.spec
        return spec.id if spec else type(self.env.unwrapped).__name__

    @property
    def reference(self) -> float | None:
        """The return at which Gymnasium counts the environment as solved."""
        spec = self.env.unwrapped.spec
        return spec.reward_threshold if spec else None

    @cached_property
    def spaces(self) -> Spaces:
        """What a classifier system sees and does. It takes no continuous actions."""
        if isinstance(space := self.env.action_space, gymnasium.spaces.Box):
            raise ValueError(
                f"actions must come from a Discrete space, not {space}; use "
                "RuleNetPolicy, or map a Discrete space to a few actions with "
                "gymnasium.wrappers.TransformAction"
            )
        spaces = Spaces.of(self.env.observation_space, space)
        pairs = zip(spaces.slots, self.names, strict=False)
        named = tuple(slot._replace(name=name) for slot, name in pairs)
        return replace(spaces, slots=named or spaces.slots)

    @cached_property
    def schema(self) -> Schema:  # type: ignore[override]
        schema, env = self.spaces.schema(self._survey(), self.max_steps), self.env
        words, inner = self.action_names, env.unwrapped
        if isinstance(inner, MazeEnv) and (
            env.observation_space is inner.observation_space
            and env.action_space is inner.action_space
        ):
            schema = replace(schema, features=inner.maze.schema.features)
            words = words or inner.maze.schema.action_words
        return replace(schema, action_words=words)

    def seen_through(self, schema: Schema) -> Self:
        self.spaces.check(schema, repr(self))
        view = copy(self)
        view.schema = schema
        return view

    def play(self, actor: Actor, seed: int) -> tuple[float, bool]:
        """Play an episode. Give its return, and whether `max_steps` cut it short."""
        step, proceed, actions = self.env.step, actor.proceed, self.spaces.actions
        start = self.env.reset(seed=seed)
        if not (isinstance(start, tuple) and len(start) == 2):
            raise TypeError(
                f"{self!r}.reset must return (observation, info), not {start!r:.80}"
            )
        actor.allowed = self._mask(start[1], False)
        action, total = actor.begin(start[0]), 0.0
        for left in reversed(range(self.max_steps)):
            seen, reward, is_over, is_truncated, info = step(actions[action])
            has_ended = bool(is_over or is_truncated)
            actor.allowed = self._mask(info, has_ended) if info else None
            action = proceed(reward, seen, bool(is_over), has_ended or not left)
            total += float(reward)
            if has_ended:
                break
        return total, not has_ended

    def mean_return(self, actor: Actor) -> float:
        """Play the episodes that the seeds from 0 to 99 begin."""
        returns, cuts = zip(
            *(self.play(actor, seed) for seed in range(EPISODES)), strict=True
        )
        if any(cuts):
            self.warn_of_cuts(f"{sum(cuts)} of {EPISODES} episodes")
        return math.fsum(returns) / EPISODES

    def warn_of_cuts(self, episodes: str) -> None:
        """Say that episodes were cut short, unless a user's own limit did it."""
        if not self._limit:
            warnings.warn(
                f"{self!r} has no time limit, so {episodes} were cut at "
                f"{MAX_STEPS:,} steps: see Environment's max_steps",
                stacklevel=5,
            )

    def _mask(self, info: Any, has_ended: bool) -> NDArray[np.bool_] | None:
        mask = info.get("action_mask") if isinstance(info, dict) else None
        return checked_mask(mask, len(self.spaces.actions), has_ended)

    def score(self, policy: Policy) -> float:
        return self.mean_return(_Reflex(self.schema, policy))

    def random_return(self) -> float:
        """Score uniformly random actions."""
        if isinstance(self.env.action_space, gymnasium.spaces.Box):
            return self._with_random_amounts().random_return()
        limited = copy(self)
        limited._limit = self.max_steps  # Nobody needs a warning about these.
        return limited.mean_return(_Wanderer(self.spaces, (0.0,)))

    def _with_random_amounts(self) -> Environment:
        """Give this task with one discrete action, which draws a continuous one."""
        space = deepcopy(self.env.action_space)
        space.seed(0)
        env = gymnasium.wrappers.TransformAction(
            self.env, lambda _: space.sample(), gymnasium.spaces.Discrete(1)
        )
        return Environment(env, max_steps=self.max_steps)

    def _survey(self) -> Any:
        """Wander, at times holding an action for long, to see far-flung states too."""
        wanderer, seed = _Wanderer(self.spaces, (0.0, 0.8, 0.95)), 0
        wanderer.seen = []
        short = copy(self)
        while self.spaces.has_reals and len(wanderer.seen) < SURVEY:
            short.max_steps = min(self.max_steps, SURVEY // 5)
            short.play(wanderer, seed)
            seed += 1
        sample = np.array(wanderer.seen, float).reshape(-1, len(self.spaces.slots))
        check_numbers(self.spaces.slots, sample)
        return sample


class _Reflex:
    allowed: NDArray[np.bool_] | None = None

    def __init__(self, schema: Schema, policy: Policy) -> None:
        self.schema, self.policy = schema, policy

    def begin(self, observation: Any) -> int:
        return int(self.policy(self.schema.read(observation)[0])[0])

    def proceed(self, reward: Any, seen: Any, is_over: bool, is_last: bool) -> int:
        return self.begin(seen)


class _Wanderer:
    """Random play. Each episode has one of `habits`: the chance to repeat an action."""

    def __init__(self, spaces: Spaces, habits: tuple[float, ...]) -> None:
        self.spaces, self.habits = spaces, habits
        self.generator = np.random.default_rng(0)
        self.seen: list[list[float]] | None = None
        self.allowed: NDArray[np.bool_] | None = None

    def begin(self, observation: Any) -> int:
        self.habit = 0.0
        action = self.proceed(0, observation, False, False)
        self.habit = self.generator.choice(self.habits)
        return action

    def proceed(self, reward: Any, seen: Any, is_over: bool, is_last: bool) -> int:
        as_reward(reward)
        if self.seen is not None:
            self.seen.append(flatten(self.spaces.parts, seen))
        if self.generator.random() >= self.habit:
            self.action = int(self.generator.integers(len(self.spaces.actions)))
        if self.allowed is not None and not self.allowed[self.action]:
            self.action = int(self.generator.choice(np.flatnonzero(self.allowed)))
        return self.action


def _made(name: str | EnvSpec) -> gymnasium.Env[Any, Any]:
    try:
        return gymnasium.make(name)
    except (gymnasium.error.Error, ImportError) as error:
        raise ValueError(f"cannot make {name!r}: {error}") from None


def _limit(env: gymnasium.Env[Any, Any]) -> int | None:
    """Find the time limit, which `spec` lacks where `make` did not add it."""
    limits = []
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.wrappers.TimeLimit):
            limits.append(env._max_episode_steps)
        env = env.env
    return checked("the time limit", min(limits), Steps) if limits else None


def _names(what: str, names: Any, count: int) -> tuple[str, ...]:
    if names is None:
        return ()
    given = () if isinstance(names, str) else tuple(names)
    is_text = all(isinstance(name, str) and name for name in given)
    if not (is_text and len(given) == len(set(given)) == count):
        raise ValueError(f"{what} must be {count} different texts, not {names!r}")
    return given
