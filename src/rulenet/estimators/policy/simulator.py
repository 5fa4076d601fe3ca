"""Playing policies in a model of the environment, which costs no real steps."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from rulenet.compiled.cubics import CUBICS, Singles
from rulenet.compiled.jit import compiled, kernel
from rulenet.compiled.pinning import pinned
from rulenet.estimators.policy.contests import GLIMPSES, Games, Outcomes
from rulenet.estimators.policy.dynamics import StepModel, learn_dynamics
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import DecisionList, Floats, Indices, follow
from rulenet.estimators.policy.replay import Transitions

TRUST = 2.0  # Standard deviations from a real step, within which the model is trusted.
# Usual rewards lost for each deviation beyond that, up to twice as far. A bold
# rehearsal often fails in the real duel, but brings back steps from where none were.
BOLD, WARY = 0.05, 0.5
MAX_STEPS = 2000  # Of a simulated episode.
COURTS = 16  # Games at once. A step mostly waits for memory, while others go on.
GAME, POLICY, STEPS, CHANCE, ROOT, NEAR = COUNTS = range(6)
TOTAL, BEST, WORST = TALLIES = range(3)
EMPTY = -1
ROUNDING = 1e-5  # Rewards within this share are equal in single precision.


class Simulator:
    def __init__(
        self,
        interface: Interface,
        real: Transitions,
        starts: Floats,
        max_steps: int,
        pessimism: float,
    ) -> None:
        dynamics = learn_dynamics(interface, real)
        penalty = pessimism * float(np.abs(real.rewards).mean())
        coordinates, self.width = dynamics.frame.shape[1], interface.width
        self.steps, self.max_steps = 0, min(max_steps, MAX_STEPS)
        self.courts = pinned(
            Courts(
                dynamics,
                penalty,
                interface.limits,
                starts,
                np.zeros((COURTS, len(COUNTS)), np.int64),
                np.zeros((COURTS, len(TALLIES))),
                np.zeros(COURTS, np.int64),
                np.zeros((COURTS, coordinates)),
                np.zeros((COURTS, coordinates), np.float32),
                np.empty((COURTS, self.max_steps, interface.width)),
                np.zeros((COURTS, CUBICS), np.float32),
                np.empty(interface.outputs),
            )
        )

    def play(self, games: Games) -> Outcomes:
        shape = len(games.policies), len(games.seeds)
        schedule = Schedule(
            DecisionList._make(map(np.concatenate, zip(*games.policies, strict=True))),
            np.array([0, *accumulate(policy.rules for policy in games.policies)]),
            games.seeds,
            min(games.horizon, self.max_steps),
            np.empty((4, shape[0] * shape[1])),
            np.empty((shape[0] * shape[1], GLIMPSES, self.width)),
        )
        _simulate(self.courts, pinned(schedule))
        figures = schedule.figures.reshape(-1, *shape)
        glimpses = schedule.glimpses.reshape(*shape, GLIMPSES, -1)
        results = Outcomes._make([*figures, glimpses])
        self.steps += int(results.steps.sum())
        return results


class Schedule(NamedTuple):
    """Each policy is to play each seed. The last two get the fields of `Outcomes`."""

    lists: DecisionList  # The rules of all the policies, one after another.
    first_rules: Indices
    seeds: Indices
    horizon: int
    figures: Floats
    glimpses: Floats


@compiled
class Courts(NamedTuple):
    """The games that are under way. From `counts` to `expected`, each has a row."""

    dynamics: StepModel
    penalty: float
    limits: Floats
    starts: Floats
    counts: Indices
    tallies: Floats  # Of rewards.
    nodes: Indices
    states: Floats
    points: Singles
    traces: Floats
    expected: Singles
    outputs: Floats

    def begin(self, court: int, game: int, schedule: Schedule) -> None:
        counts, tallies, seeds = self.counts[court], self.tallies[court], schedule.seeds
        counts[GAME], counts[POLICY], counts[STEPS] = game, game // len(seeds), 0
        counts[CHANCE] = seeds[game % len(seeds)]
        tallies[TOTAL], tallies[BEST], tallies[WORST] = 0.0, -np.inf, np.inf
        for i in range(self.starts.shape[1]):
            self.states[court, i] = self.starts[counts[CHANCE] % len(self.starts), i]

    def act(self, court: int, schedule: Schedule) -> None:
        counts, state, outputs = self.counts[court], self.states[court], self.outputs
        width, root = self.traces.shape[2], 0
        for i in range(width):
            self.traces[court, counts[STEPS], i] = state[i]
        firsts, policy = schedule.first_rules, counts[POLICY]
        rules = firsts[policy], firsts[policy + 1]
        follow(schedule.lists, rules, self.limits, state, outputs)
        for place in range(len(outputs)):
            if len(state) > width:
                state[width + place] = outputs[place]
            else:
                root = place if outputs[place] > outputs[root] else root
        counts[ROOT] = self.nodes[court] = root
        self.dynamics.measure(state, self.points[court])

    def look_around(self, court: int) -> None:
        counts = self.counts[court]
        counts[CHANCE] = counts[CHANCE] * 48271 % 2147483647  # After Park and Miller.
        counts[NEAR], distance = self.dynamics.neighbours.near(
            self.nodes[court], self.points[court], counts[CHANCE]
        )
        self.tallies[court, TOTAL] -= self.penalty * min(
            max(0.0, distance - TRUST), TRUST
        )

    def expect(self, court: int, polynomial: int) -> None:
        root, point = self.counts[court, ROOT], self.points[court]
        self.dynamics.expect(polynomial, root, point, self.expected[court])

    def pay(self, court: int) -> None:
        tallies, step = self.tallies[court], self.counts[court, NEAR]
        reward = self.dynamics.effect(self.traces.shape[2], self.expected[court], step)
        tallies[TOTAL] += reward
        tallies[BEST] = max(tallies[BEST], reward)
        tallies[WORST] = min(tallies[WORST], reward)

    def step(self, court: int, schedule: Schedule) -> None:
        counts = self.counts[court]
        self.dynamics.advance(self.states[court], self.expected[court], counts[NEAR])
        counts[STEPS] += 1
        has_ended = self.dynamics.is_terminal[counts[NEAR]]
        if has_ended or counts[STEPS] == schedule.horizon:
            self.end(court, schedule, has_ended)

    def end(self, court: int, schedule: Schedule, has_ended: bool) -> None:
        game, steps = self.counts[court, GAME], self.counts[court, STEPS]
        total, best, worst = self.tallies[court]
        figures, seed = schedule.figures, schedule.seeds[game % len(schedule.seeds)]
        figures[0, game], figures[1, game], figures[2, game] = total, steps, best
        figures[3, game] = best - worst <= ROUNDING * abs(best) and not (
            has_ended and best
        )
        for glimpse in range(GLIMPSES):
            step = (glimpse * steps + seed % steps) // GLIMPSES
            for i in range(self.traces.shape[2]):
                schedule.glimpses[game, glimpse, i] = self.traces[court, step, i]
        self.counts[court, GAME] = EMPTY


@kernel
def _simulate(courts: Courts, schedule: Schedule) -> None:
    dynamics, counts, begun, taken = courts.dynamics, courts.counts, 0, COURTS
    for court in range(COURTS):
        counts[court, GAME] = EMPTY
    while taken:
        taken = 0
        for court in range(COURTS):
            if counts[court, GAME] == EMPTY and begun < len(schedule.glimpses):
                courts.begin(court, begun, schedule)
                begun += 1
            if counts[court, GAME] != EMPTY:
                courts.act(court, schedule)
                taken = court + 1
        dynamics.neighbours.descend(courts.nodes[:taken], courts.points)
        for court in range(taken):
            if counts[court, GAME] != EMPTY:
                courts.look_around(court)
        for court in range(taken):  # An empty court does no harm here.
            courts.expect(court, 0)
            courts.pay(court)
        if len(dynamics.weights) > 1:
            for court in range(taken):
                state, point = courts.states[court], courts.points[court]
                dynamics.go_halfway(state, courts.expected[court], point)
            for court in range(taken):
                courts.expect(court, 1)
        for court in range(taken):
            if counts[court, GAME] != EMPTY:
                courts.step(court, schedule)
