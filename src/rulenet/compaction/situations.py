"""The inputs at which a model's behaviour matters."""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from rulenet.compaction.subject import Decider, Mask, Subject
from rulenet.conditions.base import NOBODY
from rulenet.schema.features import Bit, Bits
from rulenet.schema.quantities import Whole
from rulenet.tasks.base import External, Indices, Task
from rulenet.tasks.boolean.functions import EXAM, exam_inputs


class Situations(NamedTuple):
    """Inputs, each with the action mask under which it was met."""

    inputs: Bits
    masks: list[Mask | None]  # The distinct ones.
    mask_of: Indices  # For each input, the place of its mask.

    def actions(self, engine: Decider, rows: Indices | slice = slice(None)) -> Indices:
        """Give the greedy action in each of these situations."""
        inputs, mask_of = self.inputs[rows], self.mask_of[rows]
        if len(self.masks) == 1 and self.masks[0] is None:
            return engine.decide(inputs)[0]
        actions = np.empty(len(inputs), np.int64)
        for place in np.unique(mask_of):
            with engine.masked(self.masks[place]):
                actions[mask_of == place] = engine.decide(inputs[mask_of == place])[0]
        return actions


def situations(model: Subject, task: Task | None) -> Situations:
    """List those that it kept, that greedy play meets and, if they are few, all."""
    schema, witness = model.schema_, Witness(model)
    seen, features = witness.seen.setdefault(b"", []), schema.features
    seen.append(model.engine_.state.examples)
    wholes = [range(f.low, f.high + 1) for f in features if isinstance(f, Whole)]
    if len(wholes) == len(features) and not schema.memory:
        if math.prod(map(len, wholes)) <= EXAM:
            seen.append(schema.encode(np.array(list(product(*wholes)))))
    elif not (task or len(seen[0])) and all(isinstance(f, Bit) for f in features):
        seen.append(exam_inputs(schema.width))
    if task:
        witness.follow(task)
    inputs, masks, mask_of = witness.situations()
    if not len(inputs):
        raise ValueError("the model has kept no typical inputs: give cut the task")
    stride = -(-len(inputs) // EXAM)
    return Situations(inputs[::stride].copy(), masks, mask_of[::stride])


class Witness:
    """Plays greedily, and notes what rules are shown."""

    def __init__(self, model: Subject) -> None:
        self.model = model
        self.allowed: Mask | None = None
        self.seen: dict[bytes, list[Bits]] = {}  # By the mask's bytes, if any.

    def situations(self) -> Situations:
        groups = [
            np.unique(np.concatenate(rows), axis=0) for rows in self.seen.values()
        ]
        masks = [np.frombuffer(mask, np.bool_) if mask else None for mask in self.seen]
        mask_of = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        return Situations(np.concatenate(groups), masks, mask_of)

    def follow(self, task: Any) -> None:
        if isinstance(task, External):
            task.mean_return(self)  # type: ignore[attr-defined]
        elif self.model.schema_.memory:
            self._walk(task.exam())
        else:
            task.score(self._decide)

    def begin(self, observation: Any) -> int:
        self.model.reset()
        return self.proceed(0, observation, False, False)

    def proceed(self, reward: Any, seen: Any, is_over: bool, is_last: bool) -> int:
        if is_last:
            return NOBODY
        engine, schema = self.model.engine_, self.model.schema_
        with engine.masked(self.allowed):
            if not schema.memory:
                return int(self._decide(schema.read(seen)[0])[0])
            action = engine.step(seen)
        self._note(engine.memory.rows[engine.memory.latest])
        return action

    def _walk(self, world: Any) -> None:
        for turn in range(len(world.order)):
            state = world.start(turn)
            action = self.begin(world.inputs[state])
            for _ in range(world.max_steps - 1):
                state, reward, is_over = world.step(state, action)
                if is_over:
                    break
                action = self.proceed(reward, world.inputs[state], False, False)

    def _decide(self, inputs: Bits) -> Indices:
        self._note(inputs)
        return self.model.engine_.decide(inputs)[0]

    def _note(self, inputs: Bits) -> None:
        key = b"" if self.allowed is None else self.allowed.tobytes()
        self.seen.setdefault(key, []).append(inputs.copy())  # Worlds reuse their rows.
