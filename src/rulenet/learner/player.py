"""Stepping an agent from Python: for an environment, or for a user's own loop."""

from collections import deque
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.binding import bound
from rulenet.compiled.jit import kernel
from rulenet.compiled.lanes import LANES
from rulenet.conditions.base import NOBODY, Genomes
from rulenet.core import loop
from rulenet.core.history import History
from rulenet.core.population import MATCHED
from rulenet.learner.engine import Engine
from rulenet.learner.state import State
from rulenet.schema.features import Bits
from rulenet.schema.schema import MAX_REWARD, as_reward
from rulenet.tasks.base import FEW_INPUTS
lazy from rulenet.tasks.gym.environment import Environment

GREEDY, EXPLOIT, EXPLORE = range(3)  # Greedy play learns nothing.
EXPECTED, ERROR, UNCOVERED = range(3)
GOLDEN = (5**0.5 - 1) / 2
KEPT = 8  # Observations of each trial, as examples.


@kernel
def turn(
    agent: loop.Agent,
    memory: loop.Memory | None,
    given: Bits,
    tally: loop.Floats,
    mode: int,
    is_new: bool,
    row: int,
    action: int,
    reward: float,
    after: int,
    number: int,
    is_over: bool,
    is_last: bool,
    chooses: bool,
) -> int:
    """Learn from `action`, unless it is NOBODY. Then, if asked, choose at `after`."""
    population, explores = agent.population, mode == EXPLORE
    inputs, row = loop.show(memory, given, row)
    if action != NOBODY and mode != GREEDY:
        population.match(inputs, row)  # The model may have been consulted meanwhile.
    if is_new:
        population.rules.forget()
    if number == 0 and action == NOBODY:
        loop.begin(agent)
    if number == 0 or action != NOBODY:  # Else it came with the last reward.
        loop.perceive(agent, memory, given, after, action)
    inputs, after = loop.show(memory, given, after)
    if action != NOBODY and mode != GREEDY:
        step = loop.Step(row, action, reward, after, number, is_over, is_last, explores)
        tally[ERROR] += abs(agent.reinforce(inputs, step) - tally[EXPECTED])
    if not chooses:
        return NOBODY
    if mode == GREEDY:
        agent.consult(inputs, after)
        return agent.prediction_array.best()
    chosen = agent.choose(inputs, after, explores)
    tally[EXPECTED] = agent.prediction_array.value(chosen)
    tally[UNCOVERED] += population.counts[MATCHED] == 0
    return chosen


@kernel
def record(
    history: History, performance: float, error: float, uncovered: float, steps: int
) -> None:
    history.record(performance, error, uncovered, steps)


@kernel
def census(agent: loop.Agent, history: History, width: int, optimal: Genomes) -> None:
    loop.take_census(agent, history, width, optimal)


def play(engine: Engine, task: Environment, until: int) -> None:
    """Run trials in an environment, until there have been so many in all.

    An episode's seed depends on its number alone, so learning can resume anywhere.
    """
    player, state = Player(engine), engine.state
    first_seed, episodes, cuts = int(state.arrays["lesson_seed"][0]), 0, 0
    try:
        engine.review()  # If Ctrl-C cut the last one short.
        while (trials := state.trials) < until:
            for player.mode in EXPLORE, EXPLOIT:
                seed = (first_seed + 2 * trials + player.mode) % 2**32
                episodes, cuts = episodes + 1, cuts + task.play(player, seed)[1]
            player.record()
    except BaseException:
        engine.recover()  # The agent is amid an episode that will never end.
        raise
    if 10 * cuts > episodes:  # A few early ones cost nothing, as they look ahead too.
        task.warn_of_cuts("episodes of learning")


def mean_return(engine: Engine, task: Environment) -> float:
    """Play greedily with a second agent, since the first may be amid an episode."""
    running, engine.running = engine.running, None
    try:
        return task.mean_return(Player(engine))
    finally:
        engine.running = running


class Player:
    """Takes a model through episodes, a step at a time.

    Distinct observations get rows of `inputs`, which are reused in turn, so that rules
    keep their answers to a world of few states.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine, self.state, self.mode = engine, engine.state, GREEDY
        self.schema = schema = self.state.schema.present
        self.inputs = np.zeros((LANES, schema.width), schema.dtype)
        self.buffer, self.size = self.inputs.data.cast("B"), self.inputs[0].nbytes
        self.rows: dict[bytes, int] = {}
        self.codes, self.last_row, self.is_new = [b""] * LANES, 0, False
        self.tally, self.optimal = np.zeros(3), engine.optimal[:0]
        self.seen: deque[bytes] = deque(maxlen=FEW_INPUTS)
        self.agent: loop.Agent | None = None
        self.row, self.action, self.steps, self.total = NOBODY, NOBODY, 0, 0.0
        self.is_under_way = False  # Whether an episode has begun and not ended.
        self.allowed: NDArray[np.bool_] | None = None  # At the latest observation.
        self.review_due = self.state.review_due.data  # A memoryview is read faster.

    def begin(self, observation: Any) -> int:
        """Begin an episode. This is the one place where that happens."""
        self.steps, self.total, self.tally[:] = 0, 0.0, 0
        self.seen.clear()
        action, self.is_under_way = self.choose(observation), True
        return action

    def choose(self, observation: Any) -> int:
        after = self._see(observation)
        if self.steps and after != self.row and self.engine.has_memory:
            raise ValueError(
                "with memory, choose takes the observation last given to reward: "
                "call reset to begin another episode"
            )
        self.action = NOBODY
        return self._turn(0.0, after, False, False, True)

    def proceed(
        self, reward: Any, seen: Any, is_over: bool, is_last: bool, chooses: bool = True
    ) -> int:
        """Learn from an action, and choose the next one if the episode goes on."""
        if type(reward) is not float or not -MAX_REWARD <= reward <= MAX_REWARD:
            reward = as_reward(reward)
        after = self.row if is_over and seen is None else self._see(seen)
        if reward and not self.schema.knows_reward and self.mode != GREEDY:
            self._take_as_unit(reward)
        self.seen.append(self._shown())
        chooses = chooses and not is_last
        action = self._turn(reward / self.schema.unit, after, is_over, is_last, chooses)
        self.steps += 1
        self.total += reward
        self.is_under_way = not is_last
        if self.review_due[0] and not is_last and self.mode != GREEDY:
            self._review()
        return action

    def _review(self) -> None:
        """Hold a review amid an episode. A memory of a new depth starts from here."""
        engine, depth = self.engine, self.state.schema.memory
        engine.review()
        if self.state.schema.memory != depth:
            self.seen.clear()
            engine.start()
            if engine.memory:
                engine.memory.perceive(self.inputs[self.row], NOBODY)

    @property
    def waits(self) -> bool:
        """Whether the agent has yet to learn from some steps."""
        waits = self.engine.recipe.waits
        return bool(waits and self.agent is not None and waits(self.agent))

    def pause(self) -> None:
        """Take a greedy step that goes nowhere, so that no earlier one waits longer."""
        self.mode, self.action = EXPLOIT, NOBODY
        self._turn(0.0, self.row, False, False, True)
        self._turn(0.0, self.row, False, False, False)

    def settled_state(self) -> State:
        """Give the state as `pause` would leave it, but leave the episode as it is."""
        if not self.waits:
            return self.state
        twin = copy(self)
        twin.engine, twin.tally = copy(self.engine), self.tally.copy()
        twin.state = twin.engine.state = deepcopy(self.state)
        twin.engine.restart()
        twin.pause()
        return twin.state

    def record(self) -> None:
        """Count the episode as a trial, and keep a few of its observations."""
        state, seen, trials = self.state, self.seen, self.state.trials
        _, error, uncovered = (self.tally / self.steps).tolist()
        self._record(state.history, self.total, error, uncovered, self.steps)
        shift = trials * GOLDEN % 1  # So that no step is always passed over.
        kept = b"".join(seen[int((i + shift) * len(seen) / KEPT)] for i in range(KEPT))
        rows = np.frombuffer(kept, self.schema.dtype).reshape(KEPT, -1)
        if len(state.examples) < FEW_INPUTS:
            state.examples = np.vstack([state.examples, rows])[:FEW_INPUTS]
        else:
            state.examples[trials * KEPT % FEW_INPUTS :][:KEPT] = rows
        self.engine.review()
        self._census(self.engine.agent, state.history, state.schema.width, self.optimal)

    def _shown(self) -> bytes:
        """Give the row that rules were last shown."""
        if not self.state.schema.memory:
            return self.codes[self.row]
        return self.engine.shown(self.inputs, self.row).tobytes()

    def _see(self, observation: Any) -> int:
        """Give the row of `inputs` that holds an observation."""
        code = self.schema.pack(observation)
        row = self.rows.get(code)
        if row is None:
            row = (self.last_row + 1) % LANES
            row = self.last_row = (row + (row == self.row)) % LANES
            self.rows.pop(self.codes[row], None)
            self.rows[code], self.codes[row], self.is_new = row, code, True
            self.buffer[row * self.size : (row + 1) * self.size] = code
        return row

    def _turn(
        self, reward: float, after: int, is_over: bool, is_last: bool, chooses: bool
    ) -> int:
        if self.agent is not self.engine.running or self.agent is None:
            self._bind()
        if is_masked := self.allowed is not None:
            self._flags[:] = self.allowed
        self.action = self._kernel(
            self.agent,
            self.engine.memory,
            self.inputs,
            self.tally,
            self.mode,
            self.is_new,
            self.row,
            self.action,
            reward,
            after,
            self.steps,
            is_over,
            is_last,
            chooses,
        )
        if is_masked:
            self._flags[:] = True
        self.row, self.is_new = after, False
        return self.action

    def _bind(self) -> None:
        engine, flags, history = self.engine, (False,) * 3, self.state.history
        agent = engine.agent
        agent.population.forget()
        engine.lesson = None  # Its inputs are no longer those that rules know.
        step = 0, False, 0, 0, 0.0, 0, 0, *flags
        self._kernel = bound(turn, agent, engine.memory, self.inputs, self.tally, *step)
        self._record = bound(record, history, 0.0, 0.0, 0.0, 0)
        self._census = bound(census, agent, history, 0, self.optimal)
        if self.agent is not None and self.is_under_way and engine.recipe.hand_over:
            engine.recipe.hand_over(self.agent, agent)
        self.agent, self._flags = agent, agent.prediction_array.allowed

    def _take_as_unit(self, reward: float) -> None:
        """Nothing that was learned from rewards of 0 depends on their unit."""
        unit = max(abs(reward), 1 / MAX_REWARD)
        self.engine.change_schema(
            replace(self.state.schema, reward=unit, knows_reward=True)
        )
        self.schema = self.state.schema.present
