"""Using a model that has a memory: each observation is a step of an episode."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rulenet.compiled.binding import bound
from rulenet.compiled.jit import kernel
from rulenet.conditions.base import NOBODY
from rulenet.core import loop
from rulenet.learner.engine import copy_over
from rulenet.learner.state import State
from rulenet.learner.stepped import Stepped
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.tasks.base import External, Task, World


@kernel
def follow(agent: loop.Agent, memory: loop.Memory, inputs: Bits, action: int) -> int:
    """Take one row as the step that `action` led to, and give the greedy action."""
    inputs, row = loop.perceive(agent, memory, inputs, 0, action)
    agent.consult(inputs, row)
    return agent.prediction_array.best()


@kernel
def rehearse(agent: loop.Agent, memory: loop.Memory, world: World, state: int) -> float:
    """Play an episode greedily, learning nothing, and give its performance."""
    steps, action, reward, is_over = 0, NOBODY, 0.0, False
    while not is_over and steps < world.max_steps:
        inputs, row = loop.perceive(agent, memory, world.inputs, state, action)
        agent.consult(inputs, row)
        action = agent.prediction_array.best()
        state, reward, is_over = world.step(state, action)
        steps += 1
    return world.performance(steps, reward)


@dataclass(kw_only=True, eq=False, repr=False)
class Remembering(Stepped):
    # The trials so far at the last `act`, and its action. A trial ends that episode.
    _acted: tuple[int, int] = field(default=(0, NOBODY), init=False)
    _follow: Any = field(default=None, init=False)

    def _blank(self, schema: Schema, limit: int | None = None) -> State:
        if self._has_memory and not schema.is_multi_step:
            raise ValueError(
                "a model with memory needs a task of many steps, such as a maze or "
                "Recall(2); to set_rules, give it as task="
            )
        return super()._blank(schema, limit)

    def _leave_episode(self) -> None:
        super()._leave_episode()
        self._acted = 0, NOBODY

    def _step(self, observation: Any) -> int:
        """Take an observation as the next step, and give the greedy action."""
        state = self._learned()
        inputs, is_batch = state.schema.present.read(observation)
        if is_batch:
            raise ValueError(
                "a model with memory takes the steps of an episode one at a time, "
                "not a batch"
            )
        if self._is_under_way:
            raise RuntimeError(
                "the model's memory holds the episode that choose began: "
                "finish it, or call reset"
            )
        agent, trials = self._live(), state.trials
        action = self._acted[1] if self._acted[0] == trials else NOBODY
        arguments = agent, self._memory, inputs, action
        self._follow = self._follow or bound(follow, *arguments)
        self._acted = trials, int(self._follow(*arguments))
        return self._acted[1]

    def _score_in_steps(self, task: Task) -> float:
        with self._aside():
            if isinstance(task, External):
                return self._mean_return(task)  # type: ignore[arg-type]
            arguments = self._live(), self._memory, (exam := task.exam())
            play = bound(rehearse, *arguments, 0)
            return float(np.mean([play(*arguments, s) for s in exam.order.tolist()]))

    @contextmanager
    def _shown(self, observation: Any) -> Iterator[tuple[Bits, bool]]:
        """Give what `act` would show rules, and whether it is a batch. Take no step."""
        inputs, is_batch = self._learned().schema.present.read(observation)
        if not self._has_memory:
            yield inputs, is_batch
            return
        with self._aside():
            self._step(observation)
            assert self._memory is not None
            inputs, row = self._memory.show(inputs, 0)
            yield inputs[row : row + 1], False

    @contextmanager
    def _aside(self) -> Iterator[None]:
        """Come back to the present episode afterwards."""
        agent, memory, acted = self._live(), self._memory, self._acted
        assert memory is not None
        copies = [array.copy() for array in memory.episode()]
        try:
            yield
        finally:
            copy_over(copies, memory.episode())
            self._memory, self._acted = memory, acted
            agent.population.forget()
