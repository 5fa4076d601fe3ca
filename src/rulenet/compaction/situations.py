"""The inputs at which a model's behaviour matters."""

import math
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from rulenet.conditions.base import NOBODY
from rulenet.schema.features import Bit, Bits
from rulenet.schema.quantities import Whole
from rulenet.tasks.base import External, Indices, Task
from rulenet.tasks.boolean.functions import EXAM, exam_inputs

if TYPE_CHECKING:
    from rulenet.learner.base import Learner


def situations(model: "Learner", task: Task | None) -> Bits:
    """List those that it kept, that greedy play meets and, if they are few, all."""
    schema, witness = model.schema_, _Witness(model)
    seen, features = witness.seen, schema.features
    seen.append(model.engine_.state.examples)
    wholes = [range(f.low, f.high + 1) for f in features if isinstance(f, Whole)]
    if len(wholes) == len(features) and not schema.memory:
        if math.prod(map(len, wholes)) <= EXAM:
            seen.append(schema.encode(np.array(list(product(*wholes)))))
    elif not (task or len(seen[0])) and all(isinstance(f, Bit) for f in features):
        seen.append(exam_inputs(schema.width))
    if task and schema.memory:
        witness.follow(task)
    elif task:
        task.score(witness.decide)
    inputs = np.unique(np.concatenate(seen), axis=0)
    if not len(inputs):
        raise ValueError("the model has kept no typical inputs: give cut the task")
    return inputs[:: -(-len(inputs) // EXAM)].copy()


class _Witness:
    """Plays greedily, and notes what rules are shown."""

    def __init__(self, model: "Learner") -> None:
        self.model = model
        self.seen: list[Bits] = []

    def decide(self, inputs: Bits) -> Indices:
        self.seen.append(inputs)
        return self.model.engine_.decide(inputs)[0]

    def follow(self, task: Any) -> None:
        if isinstance(task, External):
            task.mean_return(self)  # type: ignore[attr-defined]
            return
        world = task.exam()
        for state in world.order:
            action = self.begin(world.inputs[state])
            for _ in range(world.max_steps - 1):
                state, reward, is_over = world.step(state, action)
                if is_over:
                    break
                action = self.proceed(reward, world.inputs[state], False, False)

    def begin(self, observation: Any) -> int:
        self.model.reset()
        return self.proceed(0, observation, False, False)

    def proceed(self, reward: Any, seen: Any, is_over: bool, is_last: bool) -> int:
        if is_last:
            return NOBODY
        action, window = self.model.engine_.step(seen), self.model.engine_.memory
        self.seen.append(window.rows[window.latest])  # type: ignore[union-attr]
        return action
