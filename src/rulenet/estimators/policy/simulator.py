"""Playing policies in a model of the environment, which costs no real steps."""

from typing import Any

import numpy as np

from rulenet.compiled.binding import bound
from rulenet.compiled.jit import kernel
from rulenet.estimators.policy.contests import GLIMPSES, Games, Outcomes
from rulenet.estimators.policy.dynamics import StepModel, learn_dynamics
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import Floats, Indices, follow
from rulenet.estimators.policy.replay import Transitions

TRUST = 2.0  # Standard deviations from a real step, within which the model is trusted.
# Usual rewards lost for each deviation beyond that, up to twice as far. A bold
# rehearsal often fails in the real duel, but brings back steps from where none were.
BOLD, WARY = 0.05, 0.5
MAX_STEPS = 2000  # Of a simulated episode.


class Simulator:
    def __init__(
        self,
        interface: Interface,
        real: Transitions,
        starts: Floats,
        max_steps: int,
        pessimism: float,
    ) -> None:
        self.limits, self.starts = interface.limits, starts
        self.dynamics = dynamics = learn_dynamics(interface, real)
        self.penalty = pessimism * float(np.abs(real.rewards).mean())
        self.steps = 0  # Simulated so far.
        self._trace = np.empty((min(max_steps, MAX_STEPS), interface.width))
        state, point = np.empty((2, dynamics.frame.shape[1]))
        terms, outputs = np.ones(len(dynamics.factors)), np.empty(interface.outputs)
        self._scratch = state, point, terms, outputs
        self._simulate: Any = None

    def play(self, games: Games) -> Outcomes:
        shape = len(games.policies), len(games.seeds)
        figures = np.empty((shape[0], 4, shape[1]))
        glimpses = np.empty((*shape, GLIMPSES, self._trace.shape[1]))
        shared = self.limits, self.starts, games.seeds, self._trace[: games.horizon]
        for policy, *filled in zip(games.policies, figures, glimpses, strict=True):
            arguments = (
                self.dynamics,
                self.penalty,
                *policy,
                *shared,
                *self._scratch,
                *filled,
            )
            self._simulate = self._simulate or bound(_simulate, *arguments)
            self._simulate(*arguments)
        results = Outcomes._make([*figures.swapaxes(0, 1), glimpses])
        self.steps += int(results.steps.sum())
        return results


@kernel
def _simulate(
    dynamics: StepModel,
    penalty: float,
    low: Floats,
    high: Floats,
    weights: Floats,
    limits: Floats,
    starts: Floats,
    seeds: Indices,
    trace: Floats,
    state: Floats,
    point: Floats,
    terms: Floats,
    outputs: Floats,
    figures: Floats,
    glimpses: Floats,
) -> None:
    """Play one policy from each seed, and fill in the fields of `Outcomes`."""
    width = trace.shape[1]
    for game, chance in enumerate(seeds):
        for i in range(width):
            state[i] = starts[chance % len(starts), i]
        total, best, worst, steps, has_ended = 0.0, -np.inf, np.inf, 0, False
        while steps < len(trace) and not has_ended:
            for i in range(width):
                trace[steps, i] = state[i]
            follow(low, high, weights, limits, state, outputs)
            root = 0
            for place in range(len(outputs)):
                if len(state) > width:
                    state[width + place] = outputs[place]
                elif outputs[place] > outputs[root]:
                    root = place
            chance = chance * 48271 % 2147483647  # Park and Miller's generator.
            reward, distance, has_ended = dynamics.advance(
                state, root, chance, point, terms
            )
            total += reward - penalty * min(max(0.0, distance - TRUST), TRUST)
            best, worst, steps = max(best, reward), min(worst, reward), steps + 1
        figures[0, game] = total
        figures[1, game], figures[2, game] = steps, best
        figures[3, game] = best - worst <= 1e-6 * abs(best) and not (has_ended and best)
        for glimpse in range(GLIMPSES):
            step = (glimpse * steps + seeds[game] % steps) // GLIMPSES
            for i in range(width):
                glimpses[game, glimpse, i] = trace[step, i]
