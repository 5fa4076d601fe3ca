"""What every learner promises about learning. One in the registry gets all of these."""

import copy
import pickle
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from cases import (
    ALL,
    MAZES,
    ONCE,
    SMALL,
    Case,
    assert_outcome,
    each,
    outcome,
    reloaded,
)

import rulenet as rn
from rulenet.core.history import POINTS
from rulenet.tasks.base import LESSON

# Seeds


@each(SMALL)
@pytest.mark.parametrize("seed", [0, 7, 2**70])
def test_same_seed_same_model(case, seed):
    first, second = (case.trained(seed=seed) for _ in range(2))
    assert_outcome(first, outcome(second))


@each(ONCE)
@pytest.mark.parametrize("seeds", [(0, 1), (None, None)])
def test_other_seed_or_none_other_model(case, seeds):
    first, second = (case.trained(seed=seed).rules(text=False) for seed in seeds)
    assert not first.equals(second)


@each(SMALL)
def test_models_own_their_random_streams(case):
    first, second = case.new(), case.new(seed=1)
    np.random.seed(0)
    expected = np.random.random()
    np.random.seed(0)
    for _ in range(5):
        first.learn(case.task, 100)
        second.learn(case.task, 100)
    assert np.random.random() == expected
    assert_outcome(first, case.uninterrupted())


ELSEWHERE = """
import pickle, sys
from pathlib import Path

path = Path(sys.argv[1])
jobs = pickle.loads(path.read_bytes())
path.write_bytes(pickle.dumps([model.learn(task, n) for model, task, n in jobs]))
"""


def test_another_process_learns_and_resumes_alike(run_python, tmp_path):
    path = tmp_path / "models.pickle"
    cases = [case for case in ALL if case.kind != "mux6"]
    fresh = [(case.new(), case.new_task(), 500) for case in cases]
    resumed = [(case.trained(200), case.new_task(), 300) for case in cases]
    path.write_bytes(pickle.dumps(fresh + resumed))
    run_python(ELSEWHERE, path)
    for case, model in zip(cases * 2, pickle.loads(path.read_bytes()), strict=True):
        assert_outcome(model, case.uninterrupted())


# Going on


def used(model, case):
    model.act(case.inputs())
    model.reset()
    model.act(case.inputs()[0])
    model.match(case.inputs())
    model.rules(text=False)
    model.describe(top=1)
    return model


def evaluated(model, case, folder):
    model.evaluate(case.task)
    model.evaluate(case.other_task())
    return model


PAUSES = {
    "nothing": lambda model, case, folder: model,
    "save": lambda model, case, folder: reloaded(model, folder),
    "pickle": lambda model, case, folder: pickle.loads(pickle.dumps(model)),
    "deepcopy": lambda model, case, folder: copy.deepcopy(model),
    "use": lambda model, case, folder: used(model, case),
    "evaluate": evaluated,
    "set_params": lambda model, case, folder: model.set_params(**model.get_params()),
}


@each(ALL)
@pytest.mark.parametrize("pause", PAUSES.values(), ids=list(PAUSES))
def test_learning_in_parts_equals_learning_at_once(case, pause, tmp_path):
    model = case.new()
    stops = [0, 0, 1, 777, LESSON - 1, LESSON, LESSON + 1, LESSON + 300]
    for trials in np.diff(stops):
        model = pause(model.learn(case.task, trials), case, tmp_path)
    assert type(model) is type(case.new())
    assert_outcome(model, case.uninterrupted(stops[-1]))


@each(ALL)
def test_a_new_task_object_goes_on_alike(case):
    model = case.new()
    for trials in 333, LESSON - 33:
        model.learn(case.new_task(), trials)
    assert_outcome(model, case.uninterrupted(LESSON + 300))


@each(ALL)
def test_a_change_of_task_leaves_nothing_stale(case):
    model = case.trained(300)
    twin = copy.deepcopy(model)
    for one in model, twin:
        one.learn(case.other_task(), 30 if case.is_maze else 300)
    assert_outcome(model, outcome(twin))


@each(SMALL)
def test_a_model_speaks_of_the_task_that_it_learned_last(case):
    model = case.trained(200).learn(case.other_task(), 0).learn(case.task, 300)
    assert_outcome(model, case.uninterrupted())
    assert str(model) == str(case.trained())


@each(ONCE)
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_shares_nothing(case, duplicate):
    model = case.trained()
    duplicate(model).learn(case.task, 100)
    assert_outcome(model, case.uninterrupted())


@each(ONCE)
def test_editing_the_tables_changes_nothing(case):
    model = case.trained()
    for table in outcome(model):
        for name in table.select_dtypes("number"):
            table.loc[:, name] = 0
    assert_outcome(model, case.uninterrupted())


# The size of the reward


@each(MAZES)
def test_a_reward_of_1_changes_only_the_units(case):
    large, small = (
        case.learner(random_state=0).learn(case.new_task(reward=reward), 100)
        for reward in (1000, 1)
    )
    rows = case.inputs()
    np.testing.assert_array_equal(small.act(rows), large.act(rows))
    assert small.evaluate(case.task) == large.evaluate(case.task)
    assert large.action_values(rows).any()
    np.testing.assert_allclose(
        1000 * small.action_values(rows), large.action_values(rows)
    )
    payoffs = "prediction|error|strength|reward"
    if case.name in ("cxcs", "cxcs-ga"):  # The delta rule's weights are Q-values.
        payoffs += "|weight"
    for ours, theirs in zip(outcome(small), outcome(large), strict=True):
        scaled = list(ours.filter(regex=payoffs))
        np.testing.assert_allclose(1000 * ours[scaled], theirs[scaled])
        pd.testing.assert_frame_equal(
            ours.drop(columns=scaled), theirs.drop(columns=scaled), check_exact=True
        )


# History


@each(SMALL)
def test_history_is_a_curve(case):
    model = case.trained()
    history = model.history_
    assert {"trial", "performance", "error", "rules"} <= set(history)
    assert history["trial"].tolist() == list(range(case.span, 501, case.span))
    bounds = (1, case.task.max_steps) if case.is_maze else (0, 1)
    assert history["performance"].between(*bounds).all()
    assert history["rules"].iloc[-1] == len(model.rules())
    assert np.isfinite(history).all(axis=None)


@each(
    [
        *(
            Case(name, kind)
            for name in ("ycs", "rbn-lcs")
            for kind in ("mux6", "mux20")
        ),
        *(Case(name, "maze") for name in ("cxcs", "acs2", "competitive")),
    ]
)
def test_history_stays_bounded_and_resumes_as_it_merges(case, tmp_path):
    task, span, full = case.task, case.span, POINTS * case.span
    model = case.trained(full - 1, size=20).learn(task, 1)
    fine = model.history_
    for trials in 1, span + 3, 4 * span:
        model = reloaded(model, tmp_path).learn(task, trials)
    coarse, end = model.history_, full + 5 * span + 4
    assert (len(fine), len(coarse)) == (POINTS, POINTS // 2 + 3)
    assert coarse["trial"].iloc[-1] == end
    pairs, merged = fine.groupby(fine.index // 2), coarse[: POINTS // 2]
    for name in "performance", "error":
        np.testing.assert_allclose(merged[name], pairs[name].mean())
    for name in "trial", "rules":
        np.testing.assert_array_equal(merged[name], pairs[name].last())
    assert_outcome(model, outcome(case.trained(end, size=20)))


# Watching and stopping


@each(ALL)
def test_a_callback_changes_nothing(case):
    seen = []

    def watch(model):
        seen.append(used(model, case).history_["trial"].iloc[-1])

    model = case.new().learn(case.task, LESSON + 300, callback=watch, every=1500)
    assert seen == [1500, 3000, LESSON + 300]
    assert_outcome(model, case.uninterrupted(LESSON + 300))


@each(ONCE)
def test_a_callback_stops_learning(case):
    def is_done(model):
        return model.history_["trial"].iloc[-1] >= 500

    model = case.new().learn(case.task, 5000, callback=is_done, every=100)
    assert_outcome(model, case.uninterrupted())


@each(ONCE)
def test_an_error_in_a_callback_leaves_a_whole_model(case):
    model = case.new()
    with pytest.raises(ZeroDivisionError):
        model.learn(case.task, 500, callback=lambda _: 1 / 0, every=200)
    assert_outcome(model.learn(case.task, 300), case.uninterrupted())


INTERRUPTED = """
import pickle, signal, sys, threading, time
from pathlib import Path

def announce():
    while model.trials_ < 5000:
        time.sleep(0.001)
    print("learning", flush=True)

signal.signal(signal.SIGINT, signal.default_int_handler)
model, task = pickle.loads(Path(sys.argv[1]).read_bytes())
threading.Thread(target=announce, daemon=True).start()
try:
    model.learn(task, 10**12)
except KeyboardInterrupt:
    model.save(sys.argv[2])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@each([Case("ycs", "mux20"), Case("rbn-lcs", "mux20"), Case("cxcs", "maze")])
def test_ctrl_c_leaves_a_whole_model(case, tmp_path):
    job, path = tmp_path / "job.pickle", tmp_path / "model.rulenet"
    job.write_bytes(pickle.dumps((case.new(), case.new_task())))
    command = [sys.executable, "-c", INTERRUPTED, job, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "learning\n"
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=120) == 0
        finally:
            child.kill()
    model = rn.load(path).learn(case.task, 100)
    trials = model.history_["trial"].iloc[-1]
    assert trials >= 5100
    assert_outcome(model, case.uninterrupted(trials))
