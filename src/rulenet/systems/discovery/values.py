"""What each leaf predicts, where its steps are as good as one state."""

from typing import NamedTuple

import numpy as np

from rulenet.compiled.jit import kernel
from rulenet.conditions.base import NOBODY
from rulenet.core.loop import Floats
from rulenet.core.prediction_array import TINY
from rulenet.systems.discovery.replay import Actions, Steps
from rulenet.systems.discovery.tree import Tree, leaves_of
from rulenet.tasks.base import Indices

SWEEPS = 500
PRECISION = 1e-6


class LeafEstimates(NamedTuple):
    """Each is indexed by [node, action]."""

    predictions: Floats
    experience: Floats
    errors: Floats  # The mean distance of a payoff from its prediction.


class Valuation(NamedTuple):
    estimates: LeafEstimates
    payoffs: Floats  # Of each step.
    squares: float  # The sum of the squared errors.
    leaves: Indices  # Of each step.


def value(tree: Tree, steps: Steps, actions: int, discount: float) -> Valuation:
    """Work out each step's payoff: its reward, and the value of the leaf it led to."""
    leaves, shape = leaves_of(tree, steps.inputs), (len(tree.children), actions)
    if not steps.leads_on.any():
        return estimate(leaves, steps, steps.rewards, shape)[0]
    states = _states(leaves, steps)
    doubts: Floats | float = 0.0
    for _ in range(2):  # The first pass shows how much payoffs vary.
        ahead = state_values(states, steps, steps.rewards - doubts, actions, discount)
        payoffs = steps.rewards.copy()
        payoffs[:-1] += discount * ahead[states[1:]] * steps.leads_on[:-1]
        valuation, table = estimate(leaves, steps, payoffs, shape)
        if valuation.squares <= PRECISION:
            break
        doubts = table[leaves, steps.actions]
    return valuation


def estimate(
    leaves: Indices, steps: Steps, payoffs: Floats, shape: tuple[int, int]
) -> tuple[Valuation, Floats]:
    """Average the payoffs of each leaf and action. Also give the doubt in each."""
    predictions, experience, errors, doubts = np.zeros((4, *shape))
    estimates = LeafEstimates(predictions, experience, errors)
    squares = _average(leaves, steps.actions, payoffs, estimates, doubts)
    return Valuation(estimates, payoffs, squares, leaves), doubts


@kernel
def _average(
    leaves: Indices,
    actions: Actions,
    payoffs: Floats,
    estimates: LeafEstimates,
    doubts: Floats,
) -> float:
    """The best of several seldom tried actions is mostly luck, so each loses a doubt.

    An action that was never tried is put just below the worst.
    """
    predictions, experience, errors = estimates
    for row in range(len(leaves)):
        if actions[row] != NOBODY:
            predictions[leaves[row], actions[row]] += payoffs[row]
            experience[leaves[row], actions[row]] += 1
    squares = 0.0
    for row in range(len(leaves)):
        if actions[row] != NOBODY:
            cell = leaves[row], actions[row]
            error = payoffs[row] - predictions[cell] / experience[cell]
            errors[cell] += abs(error) / experience[cell]
            doubts[cell] += error * error
    for node in range(len(predictions)):
        square, count, worst = 0.0, 0.0, np.inf
        for action in range(predictions.shape[1]):
            square, count = (
                square + doubts[node, action],
                count + experience[node, action],
            )
        squares += square
        for action in range(predictions.shape[1]):
            tried = experience[node, action]
            if tried:
                doubts[node, action] = np.sqrt(square / count) / tried
                predictions[node, action] /= tried
                predictions[node, action] -= doubts[node, action]
                worst = min(worst, predictions[node, action])
        for action in range(predictions.shape[1]):
            if count and not experience[node, action]:
                predictions[node, action] = worst - PRECISION * (abs(worst) + 1)
    return squares


def doubt_the_untried(estimates: LeafEstimates) -> None:
    """Where a leaf has not tried an action, expect no more than it pays on average."""
    predictions, experience, _ = estimates
    usual = (predictions * experience).sum(axis=0) / (experience.sum(axis=0) + TINY)
    np.minimum(predictions, usual, out=predictions, where=experience == 0)


def _states(leaves: Indices, steps: Steps) -> Indices:
    """Tell apart the steps of a leaf that had other masks, as their values differ."""
    if not steps.ruled_out.any():
        return leaves
    states = leaves
    for byte in steps.ruled_out.T:
        states = np.unique(256 * states + byte, return_inverse=True)[1]
    return states


def state_values(
    states: Indices, steps: Steps, rewards: Floats, actions: int, discount: float
) -> Floats:
    """Give each state's value in the Markov process that the steps are a sample of."""
    count = int(states.max()) + 1
    process = Process(
        np.zeros(count * actions),
        np.zeros(count * actions),
        np.zeros(count * actions + 1, np.int64),
        np.empty(len(states), np.int64),
        np.empty(len(states)),
    )
    values = np.zeros(count)
    latest, earlier = np.full(count * actions, NOBODY), np.empty(len(states), np.int64)
    _count(process, states, steps, rewards, discount, latest, earlier, values)
    _iterate(process, values)
    return values


class Process(NamedTuple):
    """A move is a state and an action, worth (reward + Σ weight × value) / mass."""

    rewards: Floats  # Summed over a move's steps.
    masses: Floats  # Its steps, less the weight of those that stay in their state.
    starts: Indices  # Where each move's entries begin in the next two.
    successors: Indices
    weights: Floats  # The discount, summed over the steps to that successor.


@kernel
def _count(
    process: Process,
    states: Indices,
    steps: Steps,
    rewards: Floats,
    discount: float,
    latest: Indices,
    earlier: Indices,
    sums: Floats,
) -> None:
    actions, size = len(latest) // len(sums), 0
    for row in range(len(states)):  # Chain the steps of each move.
        if steps.actions[row] != NOBODY:
            move = states[row] * actions + steps.actions[row]
            earlier[row], latest[move] = latest[move], row
    for move in range(len(latest)):
        row = latest[move]
        while row != NOBODY:
            process.rewards[move] += rewards[row]
            process.masses[move] += 1
            if steps.leads_on[row] and discount:
                after = states[row + 1]
                if after == states[row]:
                    process.masses[move] -= min(discount, 1 - PRECISION)
                else:
                    process.successors[size] = after
                    size += sums[after] == 0
                    sums[after] += discount
            row = earlier[row]
        for entry in range(process.starts[move], size):
            after = process.successors[entry]
            process.weights[entry], sums[after] = sums[after], 0
        process.starts[move + 1] = size


@kernel
def _iterate(process: Process, values: Floats) -> None:
    """Value iteration, in place (Gauss-Seidel)."""
    actions = len(process.masses) // len(values)
    for _ in range(SWEEPS):
        change = largest = 0.0
        for state in range(len(values)):
            best = -np.inf
            for move in range(state * actions, (state + 1) * actions):
                if process.masses[move]:
                    total = process.rewards[move]
                    for entry in range(process.starts[move], process.starts[move + 1]):
                        total += (
                            process.weights[entry] * values[process.successors[entry]]
                        )
                    best = max(best, total / process.masses[move])
            if best > -np.inf:
                change = max(change, abs(best - values[state]))
                values[state], largest = best, max(largest, abs(best))
        if change <= PRECISION * largest:
            break
