"""The one trial loop, and the other ways in to a learner's compiled code."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import inlined, kernel
from rulenet.conditions.base import NOBODY, Genomes
from rulenet.core.history import COUNTED, SUMS, UNKNOWN, History
from rulenet.core.population import (
    CONNECTIONS,
    COPIES,
    DISTINCT,
    MATCHED,
    MATCHED_ROW,
    Population,
)
from rulenet.core.prediction_array import PredictionArray
from rulenet.schema.features import Bits
from rulenet.tasks.base import LESSON, Indices, World

Floats = NDArray[np.float64]


class Step(NamedTuple):
    """What came of an action. `row` and `after` are rows of the lesson's inputs."""

    row: int
    action: int
    reward: float
    after: int
    number: int  # Within its trial, from 0.
    is_over: bool  # The task has ended, so nothing more is to be expected.
    is_last: bool  # It is over, or cut short by the cap on steps.
    explores: bool


class Agent(Protocol):
    """The compiled side of a learner."""

    @property
    def population(self) -> Population: ...

    @property
    def prediction_array(self) -> PredictionArray: ...

    def enlist(self, slot: int) -> None:
        """Take up a rule that was saved or given."""

    def populate(self) -> None:
        """Make the rules that learning starts from."""

    def consult(self, inputs: Bits, row: int) -> None:
        """Match a row and fill the prediction array, learning nothing."""

    def choose(self, inputs: Bits, row: int, explores: bool) -> int:
        """Choose an action in a trial. An exploit trial fills the prediction array."""

    def reinforce(self, inputs: Bits, step: Step) -> float:
        """Learn from the outcome of `choose`, and give the payoff that it was worth."""

    def census(self, figures: Floats) -> None:
        """Write the learner's own columns of the history."""


class Memory(Protocol):
    """What a model keeps from step to step. A model without one has None."""

    def perceive(self, observation: Bits, action: int) -> None:
        """Take the step that `action` led to. With NOBODY, an episode begins."""

    def show(self, inputs: Bits, row: int) -> tuple[Bits, int]:
        """Give what rules are shown for the row that was last perceived."""

    def episode(self) -> list[NDArray[Any]]:
        """In Python, list the arrays that `perceive` changes."""


@inlined
def show(memory: Memory | None, inputs: Bits, row: int) -> tuple[Bits, int]:
    if memory is None:  # Settled when compiling.
        return inputs, row
    return memory.show(inputs, row)


@inlined
def perceive(
    agent: Agent, memory: Memory | None, inputs: Bits, row: int, action: int
) -> tuple[Bits, int]:
    """Take a row as the next step, and give what rules are shown of it."""
    if memory is not None:
        memory.perceive(inputs[row], action)
        agent.population.forget()
    return show(memory, inputs, row)


@kernel
def start(agent: Agent, is_new: bool) -> None:
    """Build what is derived from an agent's saved arrays."""
    for slot in range(agent.population.limit):
        if agent.population.numerosity[slot]:
            agent.enlist(slot)
    if is_new:
        agent.populate()


@inlined
def begin(agent: Agent) -> None:
    """Begin an episode, in a compiled world or in one that Python steps."""
    agent.population.counts[MATCHED_ROW] = NOBODY


@inlined
def enter(
    agent: Agent, memory: Memory | None, world: World, state: int, action: int
) -> tuple[Bits, int]:
    """Perceive the state of a world that `action` led to."""
    if world.rewrites:
        agent.population.forget()
    return perceive(agent, memory, world.inputs, state, action)


@inlined
def take_census(agent: Agent, history: History, width: int, optimal: Genomes) -> None:
    counts, figures = agent.population.counts, history.points[history.latest(), SUMS:]
    found = 0
    for rule in range(len(optimal)):
        found += agent.population.holds(optimal[rule])
    figures[0] = counts[DISTINCT]
    figures[1] = counts[CONNECTIONS] / max(1, counts[COPIES] * width)
    figures[2] = found / len(optimal) if len(optimal) else UNKNOWN
    agent.census(figures[COUNTED:])


@inlined
def play(
    agent: Agent, memory: Memory | None, world: World, history: History, turn: int
) -> None:
    """Play an episode. Even turns explore; odd ones exploit, and enter the history."""
    steps, reward, error, uncovered, is_last = 0, 0.0, 0.0, 0, False
    state, explores = world.start(turn), turn % 2 == 0
    begin(agent)
    inputs, row = enter(agent, memory, world, state, NOBODY)
    while not is_last:
        action = agent.choose(inputs, row, explores)
        expected = agent.prediction_array.value(action)
        uncovered += agent.population.counts[MATCHED] == 0
        state, reward, is_over = world.step(state, action)
        inputs, after = enter(agent, memory, world, state, action)
        is_last = is_over or steps + 1 == world.max_steps
        step = Step(row, action, reward, after, steps, is_over, is_last, explores)
        error += abs(agent.reinforce(inputs, step) - expected)
        row, steps = after, steps + 1
    if not explores:
        performance = world.performance(steps, reward)
        history.record(performance, error / steps, uncovered / steps, steps)


@kernel
def run(
    agent: Agent,
    memory: Memory | None,
    world: World,
    history: History,
    optimal: Genomes,
    review_due: Indices,
    trials: int,
) -> None:
    """Run trials, each a turn that explores and a turn that exploits to measure.

    They must not pass the end of the lesson. It stops early when a review is due.
    """
    width = show(memory, world.inputs, 0)[0].shape[1]
    turn = 2 * (history.trials[0] % LESSON)
    end = turn + 2 * trials
    while True:  # Each round ends with a census, at the end of a point or of the run.
        while turn < end:
            play(agent, memory, world, history, turn)
            turn += 1
            if turn % 2 == 0 and review_due[0]:
                end = turn
            if turn % 2 == 0 and history.trials[0] % history.span() == 0:
                break
        take_census(agent, history, width, optimal)
        if turn == end:
            return


@kernel
def follow(agent: Agent, memory: Memory, inputs: Bits, action: int) -> int:
    """Take one row as the step that `action` led to, and give the greedy action."""
    inputs, row = perceive(agent, memory, inputs, 0, action)
    agent.consult(inputs, row)
    return agent.prediction_array.best()


@kernel
def rehearse(
    agent: Agent, memory: Memory, world: World, first: int, stop: int
) -> float:
    """Play these turns greedily, learning nothing, and add up their performance."""
    total = 0.0
    for turn in range(first, stop):
        state, steps, action, reward, is_over = world.start(turn), 0, NOBODY, 0.0, False
        while not is_over and steps < world.max_steps:
            inputs, row = enter(agent, memory, world, state, action)
            agent.consult(inputs, row)
            action = agent.prediction_array.best()
            state, reward, is_over = world.step(state, action)
            steps += 1
        total += world.performance(steps, reward)
    return total


@kernel
def decide(agent: Agent, inputs: Bits, actions: Indices, values: Floats) -> None:
    """Give each row's greedy action and, if `values` has room, each action's value."""
    agent.population.forget()
    for row in range(len(inputs)):
        agent.consult(inputs, row)
        actions[row] = agent.prediction_array.best()
        for action in range(values.shape[1]):
            values[row, action] = agent.prediction_array.value(action)
    agent.population.forget()


@kernel
def poll(population: Population, inputs: Bits, columns: Indices, out: Indices) -> None:
    """For each row, write each matching rule's action in that rule's column."""
    population.forget()
    for row in range(len(inputs)):
        for member in range(population.match(inputs, row)):
            out[row, columns[population.match_set[member]]] = population.advocated[
                member
            ]
    population.forget()
