"""A study runs the very task that it was given, and knows when that has changed."""

import sys
import threading
from importlib import import_module

import gymnasium as gym
import numpy as np
import pytest

import rulenet as rn
from rulenet.experiments.studies import report
from rulenet.experiments.studies.design import design
from rulenet.experiments.studies.identity import manifest

SOURCE = """
import functools
import gymnasium as gym
lazy import helper

STEPS = []
PRIZES = {"goal": 1.0, "names": {"a", "b", "c"}}

@functools.cache
def bonus(scale=2):
    return 3 * scale

class Base(gym.Env):
    length = 400

    @property
    def toll(self):
        return 0.5

class Far(Base):
    # Random play never reaches this goal.
    observation_space, action_space = gym.spaces.Discrete(401), gym.spaces.Discrete(2)

    def __init__(self):
        self.slope = 0.25

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return 0, {}

    def step(self, action):
        STEPS.append(action)  # A tally must not hide the code around it.
        self.cell = (self.cell + 1) * action
        if self.cell < self.length:
            return self.cell, 0.0, False, False, {}
        from late import TIP
        pay = PRIZES["goal"] + bonus() + helper.extra() + TIP - self.toll + 10
        return self.cell, pay, True, False, {}
"""
FILES = {"far": SOURCE, "helper": "def extra(): return 77", "late": "TIP = 88"}
LOG = []


class Payer(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self, locked=False):
        self.pay, self.lock = 1.0, threading.Lock() if locked else None
        self.paying = self.earnings  # A link back to the environment.
        LOG.append("made")

    def earnings(self):
        return self.pay

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.paying(), True, False, {}

    def close(self):
        self.pay = None
        LOG.append("closed")


class EzPayer(Payer, gym.utils.EzPickle):
    def __init__(self, locked=False):
        Payer.__init__(self, locked)
        gym.utils.EzPickle.__init__(self, locked)


def known(task):
    return manifest(design({"task": task}, "xcs", None, 1, 1))["tasks"]


@pytest.fixture
def scores(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "drawable", lambda results: {})
    gym.register("Payer-v0", Payer, kwargs={"locked": True})
    size = {"seeds": 2, "trials": 20, "workers": 1, "out": tmp_path}
    yield lambda task: rn.compare([task], "xcs", **size).runs["score"].tolist()
    del gym.registry["Payer-v0"]


@pytest.fixture
def edited(tmp_path, monkeypatch):
    """Give the digest of the environment in `SOURCE`, after an edit of its files."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def edited(old="", new=""):
        for name, text in FILES.items():
            (tmp_path / f"{name}.py").write_bytes(text.replace(old, new).encode())
        digest = known(import_module("far").Far())
        for name in FILES:
            sys.modules.pop(name, None)
        return digest

    return edited


@pytest.mark.parametrize(
    "old", ["+ 10", ": 1.0", "3 * ", "scale=2", "= 400", "0.5", "0.25", "77", "88"]
)
def test_any_edit_of_the_users_code_is_a_change(edited, old):
    new = "".join(str(int(c) // 2 + 5) if c.isdigit() else c for c in old)
    assert edited() != edited(old, new.replace("88", "9"))


@pytest.mark.parametrize("edit", [("\n", "\r\n"), ("\n", "\n\n"), ("Random", "Any")])
def test_comments_and_line_ends_are_no_change(edited, edit):
    assert edited() == edited(*edit)


def test_another_process_knows_the_same_tasks(edited, run_python, tmp_path):
    edited()
    code = f"""
import sys; sys.path.append({str(tmp_path)!r})
import far, gymnasium, pandas, rulenet as rn
from rulenet.experiments.studies import design, identity
table = rn.Table(pandas.DataFrame({{"a": [*"xyz"], "b": [1, 2, 3]}}), [*"ppq"])
tasks = [far.Far(), "CartPole-v1", "maze4", "mux6", table]
print(identity.manifest(design.design(tasks, "xcs", None, 1, 1)))
"""
    assert run_python(code, PYTHONHASHSEED=1) == run_python(code, PYTHONHASHSEED=2)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("CartPole-v1"),
        lambda: gym.make("FrozenLake-v1"),
        lambda: rn.Maze("woods1"),
        lambda: rn.BooleanTask(lambda bits: bits[0], 3),
        lambda: rn.Table(np.eye(3), [0, 1, 1]),
    ],
)
def test_a_task_that_has_been_used_is_the_same_task(make):
    rn.XCS(random_state=0).learn(used := make(), 20).evaluate(used)
    assert known(used) == known(make())


def test_the_time_of_day_is_no_part_of_a_task():
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1"))
    assert known(env) == known(env)


@pytest.mark.parametrize(
    "make", [Payer, EzPayer, lambda: EzPayer(locked=True), lambda: gym.make("Payer-v0")]
)
def test_a_study_runs_the_environment_as_it_is_and_leaves_it_open(scores, make):
    (env := make()).unwrapped.pay = 7.0
    assert scores(env) == [7, 7] and env.unwrapped.pay == 7
    env.unwrapped.pay = 8.0
    with pytest.raises(FileExistsError, match="has changed"):
        scores(env)


def test_what_a_study_makes_it_closes(scores):
    LOG.clear()
    assert scores("Payer-v0") == [1, 1]
    assert LOG.count("made") == LOG.count("closed") > 2


def test_what_cannot_be_copied_faithfully_is_refused(scores):
    with pytest.raises(ValueError, match=r"Payer cannot be copied.*lock"):
        scores(Payer(locked=True))

    class Mixed(EzPayer):
        def __init__(self, locked=False):
            super().__init__()
            self.parts = {"lock": threading.Lock(), "pay": 1}

    (env := Mixed()).parts["pay"] = 2
    with pytest.raises(ValueError, match=r"Mixed\.parts has changed"):
        scores(env)
