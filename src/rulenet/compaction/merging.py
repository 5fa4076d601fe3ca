"""Merging many linear rules into one for each action, where those play as well."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rulenet.core.loop import Floats
from rulenet.schema.features import Bits

if TYPE_CHECKING:
    from rulenet.learner.base import Learner
    from rulenet.tasks.gym.environment import Environment

ROUNDS = 12
EPISODES = 8  # That each round's rules play, to find where they stray.
STEPS = 15  # Of Newton's method.
RIDGE = 1e-4


def merge(model: "Learner", inputs: Bits, task: "Environment") -> bool:
    """Fit such rules to the model's actions, and say whether they replaced its own.

    The model is also asked about the states that they stray to, as in DAgger.
    """
    schema = model.schema_
    is_linear = schema.is_numeric and "slope" in model.engine_.state.statistics
    if not is_linear or schema.memory:
        return False
    if len(schema.actions) >= len(model.rules(text=False)):
        return False
    bar, player = model.evaluate(task), _Lines(schema)
    for number in range(ROUNDS):
        player.lines, player.seen = _fit(model, inputs), []
        seeds = range(number * EPISODES, (number + 1) * EPISODES)
        is_near = max(task.play(player, seed)[0] for seed in seeds) >= bar
        inputs = np.vstack([inputs, *player.seen])
        if is_near and task.mean_return(player) >= bar:
            _install(model, player.lines, inputs)
            return True
    return False


class _Lines:
    """Plays the action whose line is highest."""

    lines: Floats  # [1 + input, action]

    def __init__(self, schema: Any) -> None:
        self.schema = schema
        self.seen: list[Bits] = []

    def begin(self, observation: Any) -> int:
        row = np.frombuffer(self.schema.pack(observation), self.schema.dtype)
        self.seen.append(row)
        return int((self.lines[0] + row @ self.lines[1:]).argmax())

    def proceed(self, reward: Any, seen: Any, is_over: bool, is_last: bool) -> int:
        return self.begin(seen)


def _fit(model: "Learner", inputs: Bits) -> Floats:
    """Give lines that follow the model's best value, and differ as its actions do."""
    count = len(model.schema_.actions)
    actions, values = model.engine_.decide(inputs, count)
    centre, spread = inputs.mean(axis=0), inputs.std(axis=0)
    spread[spread == 0] = 1
    rows = np.c_[np.ones(len(inputs)), (inputs - centre) / spread]
    ridge = RIDGE * len(rows) * np.eye(rows.shape[1])
    lines = np.zeros((rows.shape[1], count))
    for action, line in enumerate(lines.T):  # Logistic regression against the others.
        for _ in range(STEPS):
            chance = (1 + np.tanh(rows @ line / 2)) / 2
            slope = rows.T @ (chance - (actions == action)) + ridge @ line
            curve = rows.T * (chance * (1 - chance)) @ rows + ridge
            line -= np.linalg.solve(curve, slope)
    lines *= np.ptp(values, axis=1).mean() / (np.ptp(rows @ lines, axis=1).mean() or 1)
    shortfall = values.max(axis=1) - (rows @ lines).max(axis=1)
    lines += np.linalg.lstsq(rows, shortfall, None)[0][:, None]
    lines[1:] /= spread[:, None]
    lines[0] -= centre @ lines[1:]
    return lines


def _install(model: "Learner", lines: Floats, inputs: Bits) -> None:
    schema, columns = model.schema_, model.rules(text=False)
    lines = lines * schema.unit
    rules = {
        "condition": "#" * schema.width,
        "action": schema.action_values,
        "prediction": lines[0] + inputs.mean(axis=0) @ lines[1:],
        "intercept": lines[0],
    }
    slopes = dict(zip(columns.filter(regex="^slope_"), lines[1:], strict=True))
    model.set_rules(rules | slopes)
