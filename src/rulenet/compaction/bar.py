"""Telling on few episodes whether a smaller model plays as well as the whole one."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rulenet.compaction.situations import Situations, Witness
from rulenet.compaction.subject import Subject
from rulenet.tasks.base import Indices
lazy from rulenet.tasks.gym.environment import EPISODES, Actor

LEAST_EPISODES = 4  # Before a rival is given up.


class Playthrough(NamedTuple):
    total: float
    situations: Situations
    actions: Indices


class Bar:
    """A model's score in the episodes that `evaluate` plays, while it loses rules."""

    def __init__(self, model: Subject, task: Any) -> None:
        self.model, self.task = model, task
        self.plays = {seed: self._play(seed) for seed in range(EPISODES)}
        self.least = math.fsum(play.total for play in self.plays.values())
        self.episodes = 0  # Played since.

    def is_reached_by(self, actor: Actor) -> bool:
        return self._is_reached(list(self.plays), lambda s: self.task.play(actor, s)[0])

    def is_still_reached(self) -> bool:
        """Test the model again. Only episodes in which an action changes are played."""
        engine, plays = self.model.engine_, dict(self.plays)

        def play(seed: int) -> float:
            plays[seed] = self._play(seed)
            return plays[seed].total

        changed = [
            seed
            for seed, (_, situations, actions) in plays.items()
            if (situations.actions(engine) != actions).any()
        ]
        if is_reached := self._is_reached(changed, play):
            self.plays = plays
        return is_reached

    def _is_reached(self, seeds: Sequence[int], play: Callable[[int], float]) -> bool:
        """Give up once the mean gain is a standard error short of what is needed."""
        totals = [play.total for play in self.plays.values()]
        lead, gains = math.fsum(totals) - self.least, []
        for seed in seeds:
            totals[seed], self.episodes = play(seed), self.episodes + 1
            gains.append(totals[seed] - self.plays[seed].total)
            hope = np.mean(gains) + np.std(gains) / math.sqrt(len(gains))
            if len(gains) >= LEAST_EPISODES and lead + hope * len(seeds) < 0:
                return False
        return math.fsum(totals) >= self.least

    def _play(self, seed: int) -> Playthrough:
        witness = Witness(self.model)
        total, met = self.task.play(witness, seed)[0], witness.situations()
        return Playthrough(total, met, met.actions(self.model.engine_))
