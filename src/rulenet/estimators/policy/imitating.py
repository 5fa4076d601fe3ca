"""Turning any teacher into a decision list. Play decides how long the list must be."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, product
from typing import Any

import numpy as np

from rulenet.compaction.imitation import (
    MAX_ROWS,
    Demonstration,
    Loss,
    amount_loss,
    choice_loss,
    fit_formulas,
    imitate,
)
from rulenet.estimators.policy.contests import Contest
from rulenet.estimators.policy.episodes import Controller, Env, Episode, Game, play
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import MAX_VALUE, DecisionList, Floats, Indices
from rulenet.estimators.policy.rounds import Rounds, Standing
from rulenet.estimators.policy.search import (
    OPENING,
    Checkpoint,
    Field,
    OutOfSteps,
    PolicySearch,
)
from rulenet.estimators.policy.simplifying import rounded, simplifications
from rulenet.ruleset.decisions import Choice

TEACHER_SHARE = 0.1  # Of the budget, in which the teacher itself plays.
ROUNDS = 20  # Of practice, at most.
PRACTICE_ROWS = 1000  # States that each round of practice adds.
QUANTILES = np.r_[0.03, np.arange(1, 10) / 10, 0.97]  # Where thresholds are tried.
MAX_COLUMNS = 24  # The most promising inputs, on which they are.
CLOSE_ENOUGH = 0.01  # A mean loss at which no rule is added.
LEAST_ROWS = 20  # On each side of one.


class Classroom:
    """Plays games, and asks the teacher at each step what it would do."""

    def __init__(
        self, teacher: Callable[[Any], Any], env: Env, interface: Interface
    ) -> None:
        self.teacher, self.env, self.interface = teacher, env, interface
        self.teacher_plays, self.episodes = True, 0
        self.states: list[Floats] = []
        self.answers: list[Any] = []

    def play(self, games: Sequence[Game]) -> Iterator[Episode]:
        for game in games:
            controller = Controller(self.interface, game.policy)
            act, self.episodes = partial(self._act, controller), self.episodes + 1
            yield play(self.env, controller, game.seed, game.horizon, act)

    def collect(self, most: int) -> Demonstration:
        """Hand over what has been seen since the last time, thinned to `most` rows."""
        interface, stride = self.interface, len(self.states) // most + 1
        states, answers = self.states[::stride], np.array(self.answers[::stride])
        self.states, self.answers = [], []
        if interface.is_discrete:
            targets = 1.0 * (answers[:, None] == np.arange(interface.outputs))
        else:
            targets = answers.reshape(-1, interface.outputs) - interface.middle
            targets /= interface.reach
        return Demonstration(np.reshape(states, (-1, interface.width)), targets)

    def _act(self, controller: Controller, observation: Any, mask: Any) -> Any:
        action = controller.act(observation, mask)
        answer = self._read(self.teacher(observation))
        self.states.append(controller.inputs.copy())
        self.answers.append(answer)
        if self.teacher_plays and (mask is None or mask[answer]):
            return controller.overrule(answer)
        return action

    def _read(self, given: Any) -> Any:
        """Give a discrete action's place, or a continuous action's numbers."""
        is_pair = isinstance(given, tuple) and len(given) == 2
        if is_pair and isinstance(given[1], tuple | None):
            given = given[0]  # Stable-Baselines3 adds its hidden state.
        decision, numbers = self.interface.decision, np.ravel(given)
        is_sound = numbers.dtype.kind in "biuf" and (np.abs(numbers) <= MAX_VALUE).all()
        if is_sound and len(numbers) == self.interface.action_width:
            if not isinstance(decision, Choice):
                return numbers.astype(np.float64).clip(decision.low, decision.high)
            if numbers[0] in decision.labels:
                return decision.labels.index(numbers[0])
        raise ValueError(
            f"the teacher must give an action of {self.env.action_space}, "
            f"not {given!r:.80}"
        )


def follow_teacher(
    search: PolicySearch, room: Classroom, budget: int, max_rules: int, max_steps: int
) -> None:
    """Let ever better imitations challenge the champion of a new search."""
    field = Field(search, room.play, budget, max_rules, max_steps)
    with suppress(OutOfSteps):
        field.hold(partial(_watch, min(TEACHER_SHARE * budget, MAX_ROWS * 4)))
    shown, room.teacher_plays = room.collect(MAX_ROWS), False
    fit = partial(_decision_lists, search.interface, max_rules)
    length = search.steps / room.episodes
    standing = Standing.around(search.interface, fit(shown)[-1], shown.states, length)
    search.close_round(replace(search.state[0], standing=standing, round=OPENING))

    def practise(students: list[DecisionList]) -> Demonstration:
        field.hold(partial(_examine, students))
        return room.collect(PRACTICE_ROWS)

    with suppress(OutOfSteps):
        for _ in islice(imitate(shown, fit, practise), ROUNDS):
            pass
    search.close_round(search.state[0])


def _watch(steps: float, rounds: Rounds, now: Checkpoint) -> Contest[Checkpoint]:
    """Play for so many steps. The teacher takes the policy's place."""
    referee = rounds.referee(now.standing)
    while steps > 0:
        steps -= (yield referee.games([now.standing.champion], 1)).steps.sum()
    return now


def _examine(
    students: list[DecisionList], rounds: Rounds, now: Checkpoint
) -> Contest[Checkpoint]:
    habitat = rounds.habitat(now.standing)
    challengers = [rounded(student, habitat) for student in students]
    challengers += simplifications(now.standing.champion, habitat)
    standing = yield from rounds.challenge(now.standing, challengers, now.steps)
    return replace(now, standing=replace(standing, draft=standing.champion))


def _decision_lists(
    interface: Interface, max_rules: int, shown: Demonstration
) -> list[DecisionList]:
    """Fit lists of 1, 2 and more rules. Each divides one rule of the list before."""
    loss = choice_loss if interface.is_discrete else amount_loss
    lists = [DecisionList.of_formulas(fit_formulas(shown, loss))]

    def misfit(policy: DecisionList) -> float:
        return loss(policy.scores(shown.states), shown.targets).loss / len(shown.states)

    while len(lists) < max_rules and misfit(lists[-1]) > CLOSE_ENOUGH:
        if not (split := _best_split(lists[-1], shown, loss)):
            break
        longer = lists[-1].split(*split)
        deciders = longer.deciders(shown.states)
        for rule in split[0], split[0] + 1:
            own = Demonstration(*(rows[deciders == rule] for rows in shown))
            longer.weights[rule] = fit_formulas(own, loss)
        lists.append(longer)
    for policy in lists:
        policy.weights[:] *= interface.reach[:, None]
        policy.weights[:, :, 0] += interface.middle
    return lists


def _best_split(
    policy: DecisionList, shown: Demonstration, loss: Loss
) -> tuple[int, int, float, bool] | None:
    """Find the test after which one Newton step on each side would gain most."""
    _, gradient, curvature = loss(policy.scores(shown.states), shown.targets)
    offsets = shown.states - shown.states.mean(axis=0)
    standard = offsets / (offsets.std(axis=0) + 1e-300)
    promise = np.abs(standard.T @ (gradient**2).sum(axis=1))
    columns = np.argsort(-promise, kind="stable")[:MAX_COLUMNS]
    rows = np.c_[np.ones(len(standard)), standard[:, columns]]

    def gain(side: Indices) -> float:
        slope, own = rows[side].T @ gradient[side], rows[side]
        curve = own.T * (curvature[side] + 0.01) @ own + np.eye(own.shape[1])
        return float((slope * np.linalg.solve(curve, slope)).sum())

    best, most, deciders = None, 0.0, policy.deciders(shown.states)
    for rule, column in product(range(policy.rules), columns.tolist()):
        if len(own := np.flatnonzero(deciders == rule)) < 2 * LEAST_ROWS:
            continue
        values = shown.states[own, column]
        for threshold in np.unique(np.quantile(values, QUANTILES)).tolist():
            above, below = own[values > threshold], own[values <= threshold]
            is_even = min(len(above), len(below)) >= LEAST_ROWS
            if is_even and (gained := gain(above) + gain(below)) > most:
                best, most = (rule, column, threshold, len(above) < len(below)), gained
    return best
