"""Merging many rules into a linear one for each action, where those play as well."""

from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np

from rulenet.compaction.bar import Bar
from rulenet.compaction.imitation import (
    Demonstration,
    Floats,
    choice_loss,
    fit_formulas,
    imitate,
)
from rulenet.compaction.subject import Mask, Subject
from rulenet.schema.schema import Schema

ROUNDS = 12
EPISODES = 8  # That each round's rules play, to find where they stray.


def merge[AnySubject: Subject](
    model: AnySubject, inputs: Any, bar: Bar
) -> AnySubject | None:
    """Give a model of such rules that imitates this one, if it plays as well."""
    schema, task = model.schema_, bar.task
    if not schema.is_numeric or schema.memory:
        return None
    if len(schema.actions) >= len(model.rules(text=False)):
        return None
    if (holder := _holder(model, task)) is None:
        return None
    seeds = count()

    def practise(student: _Lines) -> Demonstration:
        for seed in islice(seeds, EPISODES):
            task.play(student, seed)
        return _ask(model, np.array(student.seen))

    students = imitate(_ask(model, inputs), partial(_Lines, schema), practise)
    for student in islice(students, ROUNDS):
        if bar.is_reached_by(student):
            holder.set_rules(_as_rules(student.formulas, model, holder, inputs))
            return holder
    return None


def _holder[AnySubject: Subject](model: AnySubject, task: Any) -> AnySubject | None:
    """Give a model that can hold linear rules: this one, or a new one of its class."""
    if "slope" in model.engine_.state.statistics:
        return model
    schema, parameters = model.schema_, model.get_params()
    if not schema.has_reals or parameters.get("prediction", "none") is not None:
        return None
    kind: Any = type(model)
    blank = kind(prediction="linear", random_state=parameters["random_state"])
    rules = {"condition": "#" * schema.width, "action": schema.action_values}
    return blank.set_rules(rules, task)


class _Lines:
    """Plays the allowed action whose formula is highest."""

    def __init__(self, schema: Schema, shown: Demonstration) -> None:
        self.schema, self.formulas = schema, fit_formulas(shown, choice_loss)
        self.allowed: Mask | None = None
        self.seen: list[Floats] = []

    def begin(self, observation: Any) -> int:
        self.seen.append(row := np.frombuffer(self.schema.pack(observation)))
        scores = self.formulas[:, 0] + self.formulas[:, 1:] @ row
        if self.allowed is not None:
            scores[~self.allowed] = -np.inf
        return int(scores.argmax())

    def proceed(self, reward: Any, seen: Any, is_over: bool, is_last: bool) -> int:
        return self.begin(seen)


def _ask(model: Subject, inputs: Any) -> Demonstration:
    actions = model.engine_.decide(inputs)[0]
    places = np.arange(len(model.schema_.actions))
    return Demonstration(inputs, 1.0 * (actions[:, None] == places))


def _as_rules(formulas: Floats, model: Subject, holder: Subject, inputs: Any) -> Any:
    """Scale and shift the formulas to the model's values, which changes no choice."""
    schema, columns = model.schema_, holder.rules(text=False)
    values = model.engine_.decide(inputs, len(schema.actions))[1] * schema.unit
    rows = np.c_[np.ones(len(inputs)), inputs]
    gap, own_gap = (np.ptp(v, axis=1).mean() or 1 for v in (values, rows @ formulas.T))
    lines = formulas.T * gap / own_gap
    shortfall = values.max(axis=1) - (rows @ lines).max(axis=1)
    lines += np.linalg.lstsq(rows, shortfall, None)[0][:, None]
    rules = {
        "condition": "#" * schema.width,
        "action": schema.action_values,
        "prediction": rows.mean(axis=0) @ lines,
        "intercept": lines[0],
    }
    slopes = dict(zip(columns.filter(regex="^slope_"), lines[1:], strict=True))
    return rules | slopes
