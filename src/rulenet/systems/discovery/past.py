"""`memory="auto"`: a review sees far back, and the model keeps what its rules test."""

import numpy as np

from rulenet.compiled.jit import kernel
from rulenet.conditions.base import NOBODY
from rulenet.learner.window import Window
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.systems.discovery.replay import Steps
from rulenet.systems.discovery.tree import Tree

DEPTH = 8  # The steps that a review looks back,
WIDTH = 1024  # as long as it then has no more inputs than this.


def deeper(schema: Schema) -> Schema:
    """Give the inputs that a review may test."""
    step = schema.present.width + (1 if schema.is_numeric else len(schema.actions))
    depth = min(DEPTH, (WIDTH - schema.present.width) // step)
    return schema.remembering(max(depth, schema.memory))


def with_windows(steps: Steps, schema: Schema) -> Steps:
    """Give each step the inputs that a model with this schema would have seen."""
    if not schema.memory:
        return steps
    windows = np.empty((len(steps.inputs), schema.width), schema.dtype)
    _slide(Window.empty(schema, ignores_bumps=False), steps, windows)
    return steps._replace(inputs=windows)


@kernel
def _slide(window: Window, steps: Steps, windows: Bits) -> None:
    action = NOBODY
    for row in range(len(windows)):
        window.perceive(steps.inputs[row], action)
        shown = window.rows[window.latest[0]]
        for position in range(len(shown)):
            windows[row, position] = shown[position]
        action = steps.actions[row] if steps.leads_on[row] else NOBODY


def fitting(searched: Schema, trees: list[Tree]) -> Schema:
    """Give the inputs as far back as some trees test them."""
    tested = np.concatenate([tree.columns[tree.children > 0] for tree in trees])
    return searched.remembering(int(searched.ages[tested].max(initial=0)))
