"""Learning where Python takes the steps: an environment's, or a user's own."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from rulenet.checks import checked
from rulenet.conditions.base import NOBODY
from rulenet.learner.engine import Engine
from rulenet.learner.player import EXPLOIT, EXPLORE, Player
from rulenet.learner.state import State

if TYPE_CHECKING:
    from rulenet.tasks.gym.environment import Environment


@dataclass(kw_only=True, eq=False, repr=False)
class Stepped(Engine):
    _player: Player | None = field(default=None, init=False)  # Of the user's loop.
    _is_under_way: bool = field(default=False, init=False)  # Its episode.

    def declare(self, observations: Any, actions: Any) -> Self:
        """Say what `choose` will be given, and what it may give back.

        `observations` is a Gymnasium space or else a count of values, a range, a pair
        (low, high) for a real number, or a list or dict of those. `actions` is a
        Discrete space, a count, or a list of numbers or names.
        """
        from rulenet.schema.spaces import Spaces
        from rulenet.tasks.gym.environment import MAX_STEPS

        spaces = Spaces.of(observations, actions)
        if self._state:
            spaces.check(self._state.schema.present, "this declaration")
        else:
            schema = spaces.schema(np.empty((0, len(spaces.slots))), MAX_STEPS)
            self._begin(self._suited(schema), populate=True)
        return self

    def choose(self, observation: Any, *, explore: bool = True) -> Any:
        """Choose an action in order to learn from it: `reward` must come next.

        With `explore=False` it is the best that the model knows.
        """
        if self._state is None:
            raise RuntimeError("call declare(observations, actions) before choose")
        mode = EXPLORE if checked("explore", explore, bool) else EXPLOIT
        player = self._player = self._player or Player(self)
        if player.action != NOBODY:
            raise RuntimeError(
                "call reward for the last action before you choose another, "
                "or reset to give up the episode"
            )
        player.mode = mode
        action = (player.choose if self._is_under_way else player.begin)(observation)
        self._is_under_way = True
        return player.schema.actions[action]

    def reward(
        self,
        reward: float,
        observation: Any = None,
        *,
        terminated: bool = False,
        truncated: bool = False,
    ) -> None:
        """Give the reward for the chosen action, and the observation that it led to.

        After `terminated` nothing more is expected, and only ACS and ACS2 need an
        observation. `truncated` ends an episode that could have gone on. Either
        completes a trial.
        """
        if (player := self._player) is None or player.action == NOBODY:
            raise RuntimeError("call choose(observation) before reward")
        is_over = checked("terminated", terminated, bool)
        is_last = checked("truncated", truncated, bool) or is_over
        if observation is None and not is_over:
            raise ValueError("give reward the next observation, or terminated=True")
        if observation is None and self._anticipates:
            raise ValueError(
                f"{type(self).__name__} learns what each action leads to: give reward "
                "the next observation, even with terminated=True"
            )
        player.proceed(reward, observation, is_over, is_last, False)
        if is_last:
            self._is_under_way = False
            player.record()

    def _leave_episode(self) -> None:
        """Give up the user's episode, and whatever the agent remembers of it."""
        if self._is_under_way:
            self._running = None
        self._player, self._is_under_way = None, False

    def _play(self, task: "Environment", state: State, until: int) -> None:
        """An episode depends on its number alone, so learning can resume anywhere."""
        player, first_seed = Player(self), int(state.arrays["lesson_seed"][0])
        try:
            while (trials := state.trials) < until:
                for player.mode in EXPLORE, EXPLOIT:
                    task.play(player, (first_seed + 2 * trials + player.mode) % 2**32)
                player.record()
        except BaseException:
            self._running = None
            raise

    def _mean_return(self, task: "Environment") -> float:
        """Play greedily with an agent apart, since one may be amid an episode."""
        running, self._running = self._running, None
        try:
            return task.mean_return(Player(self))
        finally:
            self._running = running
