"""Random settings, tasks and calls. `test_bounds.py` runs these with bounds checks on.

EXAMPLES=500 NUMBA_BOUNDSCHECK=1 pytest tests/random_settings.py  # A longer search
"""

import copy
import os
from functools import partial
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import gymnasium
import numpy as np
import pytest
from cases import copies
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rulenet as rn
from rulenet.compiled.jit import kernel

# These choose other compiled code, which the cases cover, or only make a run long.
HELD = {"representation", "output_rule", "prediction", "memory", "memory_nodes"}
HELD |= {"discovery"}
HIGHEST = {"population_size": 600, "cycles": 30, "random_state": 2**70}


def values(name, kind):
    """Draw whatever a parameter's annotation allows, its bounds included."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return st.one_of(*(values(name, part) for part in parts))
    if origin is Literal:
        return st.sampled_from(parts)
    if origin is not Annotated:
        return st.none() if kind is NoneType else st.booleans()
    number, bounds = parts
    high = HIGHEST.get(name, bounds.high)
    if number is int:
        return st.integers(bounds.low, high)
    return st.floats(bounds.low, high, exclude_min=bounds.above)


BITS = st.builds(rn.Parity, st.sampled_from([1, 2, 5, 13, 63, 64, 65, 130]))
MAZES = st.builds(
    rn.Maze,
    st.sampled_from(rn.Maze.names()),
    reward=st.floats(1e-12, 1e12),
    max_steps=st.integers(2, 12),
)
ENVIRONMENTS = st.builds(
    gymnasium.make,
    st.sampled_from(["CartPole-v1", "MountainCar-v0"]),
    max_episode_steps=st.integers(2, 12),
)
# Each kind of agent, rule, world and memory at least once. Each pair is compiled anew.
PAIRS = {
    "xcs-ga": (partial(rn.XCS, discovery="ga"), BITS),
    "xcs-control": (partial(rn.XCS, discovery="replay"), ENVIRONMENTS),
    "cxcs-memory": (partial(rn.CXCS, memory="auto"), MAZES),
    "rbn-lcs-ga": (partial(rn.RBNLCS, discovery="ga"), BITS),
    "clcs": (rn.CLCS, MAZES),
    "acs2": (rn.ACS2, MAZES),
}
if "EXAMPLES" in os.environ:
    PAIRS |= {
        "xcs": (partial(rn.XCS, discovery="replay"), BITS),
        "xcs-maze": (rn.XCS, MAZES),
        "xcs-pilot": (partial(rn.XCS, prediction="linear"), ENVIRONMENTS),
        "cxcs-window": (partial(rn.CXCS, memory=2), MAZES),
        "rbn-lcs": (rn.RBNLCS, BITS),
        "xcs-network": (partial(rn.XCS, representation="network"), BITS),
        "cxcs-accumulation": (partial(rn.CXCS, output_rule="accumulation"), MAZES),
        "ycs": (rn.YCS, BITS),
        "ycs-control": (partial(rn.YCS, memory=1), ENVIRONMENTS),
        "rbn-lcs-memory": (partial(rn.RBNLCS, memory_nodes=2), MAZES),
        "competitive": (rn.CompetitiveNetwork, MAZES),
        "acs": (rn.ACS, MAZES),
    }


def test_bounds_are_checked():
    with pytest.raises(IndexError):
        kernel(lambda array: array[3])(np.zeros(3))


@pytest.mark.parametrize("name", PAIRS)
@given(data=st.data())
@settings(max_examples=int(os.getenv("EXAMPLES", 20)), deadline=None, derandomize=True)
def test_any_settings_keep_the_limit_and_finite_statistics(name, data):
    learner, tasks = PAIRS[name]
    size = None if name == "competitive" else data.draw(st.integers(2, 100))
    model, task = learner(population_size=size, random_state=0), data.draw(tasks)
    kinds = {name: kind for name, kind in model._kinds().items() if name not in HELD}
    for name in data.draw(st.lists(st.sampled_from(sorted(kinds)), max_size=12)):
        value = data.draw(values(name, kinds[name]), label=name)
        try:
            model.set_params(**{name: value})
        except ValueError:  # It contradicts another.
            continue
    try:
        model.learn(task, 0)
    except ValueError:  # It does not suit the task.
        assume(False)
    for trials in data.draw(st.lists(st.integers(0, 60), min_size=1, max_size=3)):
        rules = model.learn(task, trials).rules(text=False)
        assert copies(rules) <= model.to_contents().header["population_size"]
        for table in rules, model.history_:
            assert np.isfinite(table.select_dtypes("number").to_numpy(float)).all()
        assert model.act([0] * model.schema_.present.length) in model.schema_.actions
        model = copy.deepcopy(model)  # Which checks all that loading does.
