"""The one trial loop, and the other ways in to a learner's compiled code."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import kernel
from rulenet.learners.ballot import Ballot
from rulenet.learners.history import SUMS, History
from rulenet.learners.population import (
    CONNECTIONS,
    COPIES,
    DISTINCT,
    MATCHED,
    Population,
)
from rulenet.tasks.base import LESSON, Indices, Quiz
from rulenet.tasks.features import Bits

Floats = NDArray[np.float64]


class Agent(Protocol):
    """The compiled side of a learner."""

    @property
    def population(self) -> Population: ...

    @property
    def ballot(self) -> Ballot: ...

    def enlist(self, slot: int) -> None:
        """Take up a rule that was saved or given."""

    def populate(self) -> None:
        """Make the rules that learning starts from."""

    def consult(self, inputs: Bits, row: int) -> None:
        """Match a row and fill the ballot, learning nothing."""

    def explore(self, inputs: Bits, row: int) -> int:
        """Choose an action to learn about."""

    def reinforce(self, observation: Bits, action: int, reward: float) -> None:
        """Learn from the outcome of `explore`."""

    def census(self, figures: Floats) -> None:
        """Write the learner's own columns of the history."""


@kernel
def start(agent: Agent, is_new: bool) -> None:
    """Build what is derived from an agent's saved arrays."""
    for slot in range(agent.population.limit):
        if agent.population.numerosity[slot]:
            agent.enlist(slot)
    if is_new:
        agent.populate()


@kernel
def run(agent: Agent, quiz: Quiz, history: History, trials: int) -> None:
    """Run trials, not past the end of the lesson: explore, then exploit to measure."""
    inputs, counts = quiz.inputs, agent.population.counts
    for left in range(trials - 1, -1, -1):
        turn = 2 * (history.trials[0] % LESSON)
        row = quiz.order[turn]
        action = agent.explore(inputs, row)
        agent.reinforce(
            inputs[row], action, quiz.reward * (action == quiz.answers[row])
        )

        row = quiz.order[turn + 1]
        agent.consult(inputs, row)
        action = agent.ballot.best()
        is_right = action == quiz.answers[row]
        error = abs(quiz.reward * is_right - agent.ballot.value(action))
        point = history.record(is_right, error, counts[MATCHED] == 0)

        if not left or history.trials[0] % history.span() == 0:
            figures = history.points[point, SUMS:]
            figures[0] = counts[DISTINCT]
            figures[1] = counts[CONNECTIONS] / max(1, counts[COPIES] * inputs.shape[1])
            agent.census(figures[2:])


@kernel
def decide(agent: Agent, inputs: Bits, actions: Indices, values: Floats) -> None:
    """Give each row's greedy action and, if `values` has room, each action's value."""
    agent.population.rules.forget()
    for row in range(len(inputs)):
        agent.consult(inputs, row)
        actions[row] = agent.ballot.best()
        for action in range(values.shape[1]):
            values[row, action] = agent.ballot.value(action)
    agent.population.rules.forget()


@kernel
def poll(population: Population, inputs: Bits, columns: Indices, out: Indices) -> None:
    """For each row, write each matching rule's action in that rule's column."""
    population.rules.forget()
    for row in range(len(inputs)):
        for member in range(population.match(inputs, row)):
            out[row, columns[population.match_set[member]]] = population.advocated[
                member
            ]
    population.rules.forget()
