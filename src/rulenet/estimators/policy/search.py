"""A search that can stop after any episode, and go on exactly where it stopped.

What happens never depends on the budget, which only says how far to go. A round is a
generator and cannot be saved. So the results of its episodes are kept in a log, and a
search resumes by running the round again on that log.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.estimators.policy.contests import (
    FIRST_SEED,
    GLIMPSES,
    Contest,
    Games,
    Outcomes,
)
from rulenet.estimators.policy.episodes import Controller, Episode, Game, begin
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import DecisionList
from rulenet.estimators.policy.replay import Experience
from rulenet.estimators.policy.rounds import Rounds, Standing, hold
from rulenet.estimators.policy.simulator import BOLD, WARY, Simulator
from rulenet.tasks.gym.environment import Environment

# Rehearsals that do not raise the return may simulate so many steps in all: some from
# the start, and some more for each real step.
VAIN_AT_FIRST, VAIN_PER_STEP = 2_000_000, 14
# Those hold for so many inputs and continuous actions, and scale between these factors.
USUAL_COORDINATES, NARROWEST, BROADEST = 4, 0.75**4, 3.5
LEAST_COST = 400_000  # That a rehearsal counts as, however short its episodes.
OPENING = 1  # The round after the survey.


class Entry(NamedTuple):
    """One episode of the round that is under way."""

    key: int  # Of its game.
    steps: int  # Of the whole search, up to its end.
    figures: tuple[float, ...]  # As the first fields of `Outcomes`.
    glimpses: NDArray[np.float32]


@dataclass(frozen=True)
class Checkpoint:
    """A search at the start of a round."""

    standing: Standing
    round: int = 0
    steps: int = 0
    vain_steps: int = 0  # Simulated in rehearsals that did not help.
    last_rehearsal: int = 0  # Steps simulated for the challengers.
    plan: int = 0  # For the next real round.
    challengers: tuple[DecisionList, ...] = ()  # From a rehearsal.
    history: tuple[tuple[float, ...], ...] = ()  # Steps, return, rules and numbers.


class OutOfSteps(Exception):
    """The next episode might not fit into the budget."""


class LogMisfit(Exception):
    """The log is of other games: the settings or the machine have changed."""


Player = Callable[[Sequence[Game]], Iterator[Episode]]


class PolicySearch:
    def __init__(self, interface: Interface, seed: int) -> None:
        self.interface, self.seed = interface, seed
        self.replay = Experience(interface)
        # One attribute, so that Ctrl-C cannot come between changing the two.
        self.state = Checkpoint(Standing.blank(interface)), list[Entry]()

    @classmethod
    def of(cls, task: Environment, memory: int, seed: int) -> Self:
        """Begin a search. It resets the environment, but takes no step."""
        interface = Interface.of(task, memory)
        has_masks = "action_mask" in (begin(task.env, FIRST_SEED)[1] or ())
        search = cls(replace(interface, has_masks=has_masks), seed)
        controller = Controller(interface, search.standing.champion)
        search.replay.draw_starts(task.env, controller)
        return search

    @property
    def standing(self) -> Standing:
        return self.state[0].standing

    @property
    def steps(self) -> int:
        checkpoint, log = self.state
        return log[-1].steps if log else checkpoint.steps

    @property
    def has_begun(self) -> bool:
        """Whether the champion is more than a first guess."""
        return self.state[0].round > OPENING

    @property
    def most_rules(self) -> int:
        """Count the rules of the longest policy that may yet be the champion."""
        standing, challengers = self.standing, self.state[0].challengers
        return max(p.rules for p in (standing.champion, standing.draft, *challengers))

    def close_round(self, checkpoint: Checkpoint) -> None:
        """Begin the next round from `checkpoint`."""
        history, standing, log = checkpoint.history, checkpoint.standing, self.state[1]
        if log and not np.isnan(standing.score):
            champion = standing.champion
            history += ((self.steps, standing.score, champion.rules, champion.numbers),)
        checkpoint = replace(
            checkpoint,
            round=checkpoint.round + 1,
            steps=self.steps,
            history=history,
        )
        self.state = checkpoint, []

    def next_round(self, rounds: Rounds, now: Checkpoint) -> Contest[Checkpoint]:
        standing = now.standing
        if now.round <= OPENING:
            begin = rounds.opening if now.round else rounds.survey
            return replace(now, standing=(yield from begin(standing)))
        if now.challengers:
            contest = rounds.duels(standing, now.challengers, now.steps)
            standing = yield from contest
            refund = now.last_rehearsal * min(self._breadth, 1) * standing.has_risen
            vain = now.vain_steps - round(refund)
            return replace(now, standing=standing, challengers=(), vain_steps=vain)
        if self.replay.is_kept and now.vain_steps < self._allowance(now):
            return self._rehearse(rounds, now)
        standing = yield from rounds.real(standing, now.plan, now.steps)
        plan = now.plan + (not standing.has_risen)  # A plan is kept while it works.
        return replace(now, standing=standing, plan=plan)

    def _allowance(self, now: Checkpoint) -> float:
        """Give the simulated steps that may have been spent in vain by now."""
        if now.standing.is_perfect:  # The simulator could show nothing better.
            return 0
        breadth = self._breadth
        return VAIN_AT_FIRST * breadth + VAIN_PER_STEP * min(breadth, 1) * now.steps

    @property
    def _breadth(self) -> float:
        """Weigh the space of inputs and actions. A small one is soon searched."""
        interface = self.interface
        coordinates = interface.width + interface.outputs * (not interface.is_discrete)
        return min(max((coordinates / USUAL_COORDINATES) ** 4, NARROWEST), BROADEST)

    def _rehearse(self, rounds: Rounds, now: Checkpoint) -> Checkpoint:
        """This round plays no real episode, so the replay cannot change under it."""
        real, starts = self.replay.transitions(now.steps), self.replay.starts
        pessimism = BOLD if rounds.generator.random() < 1 / 3 else WARY
        simulator = Simulator(self.interface, real, starts, rounds.max_steps, pessimism)
        challengers = tuple(rounds.rehearse(now.standing, simulator.play, now.steps))
        cost = max(simulator.steps, LEAST_COST)
        vain = now.vain_steps + cost
        return replace(
            now, challengers=challengers, vain_steps=vain, last_rehearsal=cost
        )


@dataclass
class Field:
    """Plays a round's games: from the log as far as that goes, and then for real."""

    search: PolicySearch
    player: Player
    budget: int  # Of steps, those of earlier calls included.
    max_rules: int
    max_steps: int  # Of an episode.
    after_episode: Callable[[], None] = lambda: None
    used: int = 0  # Entries of the log.
    cuts: int = 0  # Episodes that reached `max_steps`.

    def run(self, until_solved: bool) -> None:
        """Search for as long as one more episode is sure to fit into the budget."""
        with suppress(OutOfSteps):
            while True:
                self.hold(self.search.next_round)
                if until_solved and self.search.standing.is_solved:
                    return

    def hold(self, round_: Callable[[Rounds, Checkpoint], Contest[Checkpoint]]) -> None:
        search, checkpoint, self.used = self.search, self.search.state[0], 0
        generator = np.random.default_rng([search.seed, checkpoint.round])
        rounds = Rounds(search.interface, self.max_rules, self.max_steps, generator)
        try:
            search.close_round(hold(round_(rounds, checkpoint), self.play))
        except LogMisfit:  # The round is to begin again, and its steps still count.
            search.state = replace(checkpoint, steps=search.steps), []

    def play(self, wanted: Games) -> Outcomes:
        seeds, log = wanted.seeds.tolist(), self.search.state[1]
        games = [
            Game(p, seed, wanted.horizon) for p in wanted.policies for seed in seeds
        ]
        start, self.used = self.used, self.used + len(games)
        if any(
            game.key != entry.key
            for game, entry in zip(games, log[start:], strict=False)
        ):
            raise LogMisfit
        while len(log) < self.used:
            if (room := (self.budget - self.search.steps) // self.max_steps) < 1:
                raise OutOfSteps
            batch = games[len(log) - start :][:room]
            for game, episode in zip(batch, self.player(batch), strict=True):
                self._note(game, episode)
                self.after_episode()
        entries, shape = log[start : self.used], (len(wanted.policies), len(seeds))
        figures = np.array([entry.figures for entry in entries]).T.reshape(-1, *shape)
        glimpses = np.array([entry.glimpses for entry in entries], np.float64)
        return Outcomes._make([*figures, glimpses.reshape(*shape, GLIMPSES, -1)])

    def _note(self, game: Game, episode: Episode) -> None:
        search, rewards = self.search, episode.rewards
        log, before, steps = search.state[1], search.steps, len(rewards)
        search.replay.add(episode, game.seed, before)
        total, best = rewards.sum(), rewards.max()
        self.cuts += steps == self.max_steps and not episode.is_terminal
        is_blank = best == rewards.min() and not (episode.is_terminal and best)
        moments = (np.arange(GLIMPSES) * steps + game.seed % steps) // GLIMPSES
        figures = total, steps, best, float(is_blank)
        glimpses = episode.inputs[moments].astype(np.float32)
        log.append(Entry(game.key, before + steps, figures, glimpses))
