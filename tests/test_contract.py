"""What every learner promises. A learner in the registry gets all of these."""

import copy
import pickle
import signal
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import rulenet as rn
from rulenet.learners.history import POINTS
from rulenet.learners.registry import LEARNERS
from rulenet.tasks.base import LESSON

SIZE = 60
SPAN = 50  # Single-step trials to a point of the history, at first.
MUX6 = rn.Multiplexer(6)
# A task's inputs are listed once if they are few, and drawn ahead if they are many.
few_and_many_inputs = pytest.mark.parametrize("bits", [6, 20])


@pytest.fixture(params=LEARNERS.values(), ids=list(LEARNERS))
def learner(request):
    return request.param


@pytest.fixture
def model(learner):
    return new(learner).learn(MUX6, 500)


def new(learner, seed=0, size=SIZE):
    return learner(population_size=size, random_state=seed)


def inputs(bits, rows=40):
    return np.random.default_rng(1).integers(2, size=(rows, bits))


def copies(rules):
    return rules["numerosity"].sum() if "numerosity" in rules else len(rules)


def outcome(model):
    return model.rules(), model.history_


@cache
def uninterrupted(learner, bits, trials):
    return outcome(new(learner).learn(rn.Multiplexer(bits), trials))


def assert_outcome(model, expected):
    for ours, theirs in zip(outcome(model), expected, strict=True):
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


# Seeds


@pytest.mark.parametrize("seed", [0, 7, 2**70])
def test_same_seed_same_model(learner, seed):
    first, second = (new(learner, seed).learn(MUX6, 500) for _ in range(2))
    assert_outcome(first, outcome(second))


@pytest.mark.parametrize("seeds", [(0, 1), (None, None)])
def test_other_seed_or_none_other_model(learner, seeds):
    first, second = (new(learner, seed).learn(MUX6, 500) for seed in seeds)
    assert not first.rules().equals(second.rules())


def test_models_own_their_random_streams(learner):
    first, second = new(learner), new(learner, seed=1)
    np.random.seed(0)
    expected = np.random.random()
    np.random.seed(0)
    for _ in range(5):
        first.learn(MUX6, 100)
        second.learn(MUX6, 100)
    assert np.random.random() == expected
    assert_outcome(first, uninterrupted(learner, 6, 500))


ELSEWHERE = """
import pickle, sys
from pathlib import Path
import rulenet as rn

path = Path(sys.argv[1])
jobs = pickle.loads(path.read_bytes())
path.write_bytes(pickle.dumps([m.learn(rn.Multiplexer(20), n) for m, n in jobs]))
"""


def test_another_process_learns_and_resumes_alike(learner, run_python, tmp_path):
    task, path = rn.Multiplexer(20), tmp_path / "models.pickle"
    jobs = [(new(learner), 500), (new(learner).learn(task, 200), 300)]
    path.write_bytes(pickle.dumps(jobs))
    run_python(ELSEWHERE, path)
    fresh, resumed = pickle.loads(path.read_bytes())
    assert_outcome(fresh, uninterrupted(learner, 20, 500))
    assert_outcome(resumed, uninterrupted(learner, 20, 500))


# Going on


def reloaded(model, task, folder):
    model.save(folder / "model.rulenet")
    return rn.load(folder / "model.rulenet")


def used(model, task, folder):
    model.act(inputs(task.bits))
    model.reset()
    model.act(inputs(task.bits)[0])
    model.rules()
    str(model)
    return model


def evaluated(model, task, folder):
    model.evaluate(task)
    model.evaluate(rn.Parity(task.bits))
    return model


PAUSES = {
    "nothing": lambda model, task, folder: model,
    "save": reloaded,
    "pickle": lambda model, task, folder: pickle.loads(pickle.dumps(model)),
    "deepcopy": lambda model, task, folder: copy.deepcopy(model),
    "use": used,
    "evaluate": evaluated,
    "set_params": lambda model, task, folder: model.set_params(**model.get_params()),
}


@few_and_many_inputs
@pytest.mark.parametrize("pause", PAUSES.values(), ids=list(PAUSES))
def test_learning_in_parts_equals_learning_at_once(learner, bits, pause, tmp_path):
    model, task = new(learner), rn.Multiplexer(bits)
    stops = [0, 0, 1, 777, LESSON - 1, LESSON, LESSON + 1, LESSON + 300]
    for trials in np.diff(stops):
        model = pause(model.learn(task, trials), task, tmp_path)
    assert type(model) is learner
    assert_outcome(model, uninterrupted(learner, bits, stops[-1]))


@few_and_many_inputs
def test_a_new_task_object_goes_on_alike(learner, bits):
    model = new(learner)
    for trials in 333, LESSON - 33:
        model.learn(rn.Multiplexer(bits), trials)
    assert_outcome(model, uninterrupted(learner, bits, LESSON + 300))


@few_and_many_inputs
def test_a_change_of_task_leaves_nothing_stale(learner, bits):
    model = new(learner).learn(rn.Multiplexer(bits), 300)
    twin = copy.deepcopy(model)
    for each in model, twin:
        each.learn(rn.Parity(bits), 300)
    assert_outcome(model, outcome(twin))


def test_a_model_speaks_of_the_task_that_it_learned_last(learner):
    model = new(learner).learn(MUX6, 200).learn(rn.Parity(6), 0).learn(MUX6, 300)
    assert_outcome(model, uninterrupted(learner, 6, 500))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_shares_nothing(learner, model, duplicate):
    duplicate(model).learn(MUX6, 100)
    assert_outcome(model, uninterrupted(learner, 6, 500))


def test_editing_the_tables_changes_nothing(learner, model):
    for table in outcome(model):
        table.iloc[:, -2] = table.iloc[0, -2] * 0
    assert_outcome(model, uninterrupted(learner, 6, 500))


# History


def test_history_is_a_curve(model):
    history = model.history_
    assert {"trial", "performance", "error", "rules"} <= set(history)
    assert history["trial"].tolist() == list(range(SPAN, 501, SPAN))
    assert history["performance"].between(0, 1).all()
    assert history["rules"].iloc[-1] == len(model.rules())


@few_and_many_inputs
def test_history_stays_bounded_and_resumes_as_it_merges(learner, bits, tmp_path):
    task, full = rn.Multiplexer(bits), POINTS * SPAN
    model = new(learner, size=20).learn(task, full - 1).learn(task, 1)
    fine = model.history_
    for trials in 1, SPAN + 19, 200:
        model = reloaded(model, task, tmp_path).learn(task, trials)
    coarse = model.history_
    assert (len(fine), len(coarse)) == (POINTS, POINTS // 2 + 3)
    assert coarse["trial"].iloc[-1] == full + SPAN + 220
    pairs, merged = fine.groupby(fine.index // 2), coarse[: POINTS // 2]
    for name in "performance", "error":
        np.testing.assert_allclose(merged[name], pairs[name].mean())
    for name in "trial", "rules":
        np.testing.assert_array_equal(merged[name], pairs[name].last())
    at_once = new(learner, size=20).learn(task, full + SPAN + 220)
    assert_outcome(model, outcome(at_once))


# Watching and stopping


@few_and_many_inputs
def test_a_callback_changes_nothing(learner, bits):
    task, seen = rn.Multiplexer(bits), []

    def watch(model):
        seen.append(used(model, task, None).history_["trial"].iloc[-1])

    model = new(learner).learn(task, LESSON + 300, callback=watch, every=1500)
    assert seen == [1500, 3000, LESSON + 300]
    assert_outcome(model, uninterrupted(learner, bits, LESSON + 300))


def test_a_callback_stops_learning(learner):
    def is_done(model):
        return model.history_["trial"].iloc[-1] >= 500

    model = new(learner).learn(MUX6, 5000, callback=is_done, every=100)
    assert_outcome(model, uninterrupted(learner, 6, 500))


def test_an_error_in_a_callback_leaves_a_whole_model(learner):
    model = new(learner)
    with pytest.raises(ZeroDivisionError):
        model.learn(MUX6, 500, callback=lambda _: 1 / 0, every=200)
    assert_outcome(model.learn(MUX6, 300), uninterrupted(learner, 6, 500))


INTERRUPTED = """
import signal, sys, threading, time
import rulenet as rn

def announce():
    while model.trials_ < 5000:
        time.sleep(0.001)
    print("learning", flush=True)

signal.signal(signal.SIGINT, signal.default_int_handler)
model = rn.load(sys.argv[1])
threading.Thread(target=announce, daemon=True).start()
try:
    model.learn(rn.Multiplexer(20), 10**12)
except KeyboardInterrupt:
    model.save(sys.argv[1])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_leaves_a_whole_model(learner, tmp_path):
    path = tmp_path / "model.rulenet"
    new(learner).save(path)
    command = [sys.executable, "-c", INTERRUPTED, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "learning\n"
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=120) == 0
        finally:
            child.kill()
    model = rn.load(path).learn(rn.Multiplexer(20), 100)
    trials = model.history_["trial"].iloc[-1]
    assert trials >= 5100
    assert_outcome(model, uninterrupted(learner, 20, trials))


# Acting


@few_and_many_inputs
def test_acting_and_evaluating_change_nothing(learner, bits):
    task = rn.Multiplexer(bits)
    model = new(learner).learn(task, 500)
    first, second = (
        (model.evaluate(task), model.act(inputs(bits)).tolist()) for _ in range(2)
    )
    assert first == second
    assert_outcome(model, uninterrupted(learner, bits, 500))


@few_and_many_inputs
def test_single_actions_equal_a_batch(learner, bits):
    model = new(learner, size=400).learn(rn.Multiplexer(bits), 2000)
    rows = inputs(bits, 2 * LESSON + 600)
    actions = model.act(rows)
    assert set(actions) == {0, 1}
    assert [model.act(row) for row in rows[::97]] == actions[::97].tolist()
    np.testing.assert_array_equal(model.act(rows[-300:]), actions[-300:])


def test_act_takes_any_kind_of_array(model):
    rows = inputs(6)
    frozen = rows.astype(np.uint8)
    frozen.flags.writeable = False
    kinds = [rows.tolist(), rows == 1, rows / 1, np.asfortranarray(rows), frozen]
    for same in [*kinds, pd.DataFrame(rows), pd.DataFrame(rows == 1)]:
        np.testing.assert_array_equal(model.act(same), model.act(rows))
    assert model.act(rows[:0]).shape == (0,)


def test_evaluate_is_the_accuracy_of_act(model):
    rows = np.arange(64)[:, None] >> np.arange(6) & 1
    right = [row[2 + 2 * row[0] + row[1]] for row in rows]
    assert model.evaluate(MUX6) == np.mean(model.act(rows) == right)


def test_evaluating_before_learning_commits_to_nothing(learner):
    model = new(learner)
    assert 0 <= model.evaluate(rn.Multiplexer(11)) <= 1
    assert_outcome(model.learn(MUX6, 500), uninterrupted(learner, 6, 500))


# The population


@few_and_many_inputs
@pytest.mark.parametrize("size", [2, 50])
def test_the_population_limit_holds_after_every_trial(learner, bits, size):
    sizes = []
    new(learner, size=size).learn(
        rn.Multiplexer(bits),
        100,
        callback=lambda model: sizes.append(copies(model.rules(text=False))),
        every=1,
    )
    assert len(sizes) == 100
    assert 0 < max(sizes) <= size


def test_rules_are_distinct(model):
    assert not model.rules().duplicated(["condition", "action"]).any()


@pytest.mark.parametrize("trials", [None, 300])
def test_set_rules_round_trips(learner, model, trials):
    other = new(learner, seed=1)
    if trials:
        other.learn(MUX6, trials)
    other.set_rules(model.rules(), MUX6)
    pd.testing.assert_frame_equal(other.rules(), model.rules(), check_exact=True)
    np.testing.assert_array_equal(other.act(inputs(6)), model.act(inputs(6)))
    assert copies(other.learn(MUX6, 300).rules()) <= SIZE


def test_set_rules_round_trips_through_csv(learner, model, tmp_path):
    model.rules().to_csv(tmp_path / "rules.csv", index=False)
    table = pd.read_csv(tmp_path / "rules.csv", dtype=str)
    other = new(learner).set_rules(table, MUX6)
    pd.testing.assert_frame_equal(other.rules(), model.rules())


def test_set_rules_fills_the_limit_and_refuses_more(learner):
    rules = new(learner, size=200).learn(MUX6, 500).rules()[["condition", "action"]]
    model = new(learner, size=10).learn(MUX6, 100).set_rules(rules[:10])
    before = outcome(model)
    assert sorted(model.rules()["condition"]) == sorted(rules["condition"][:10])
    with pytest.raises(ValueError, match=r"11 rules.*population_size of 10"):
        model.set_rules(rules[:11])
    assert_outcome(model, before)


def test_a_model_without_rules_still_works(model, tmp_path):
    columns = list(model.rules())
    model = reloaded(model.set_rules(model.rules()[:0]), MUX6, tmp_path)
    assert (len(model.rules()), list(model.rules())) == (0, columns)
    assert "0 distinct rules" in str(model)
    assert model.act([0] * 6) in (0, 1)
    assert len(model.learn(MUX6, 50).rules()) > 0


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rules: rules.drop(columns="action"), "'action'"),
        (lambda rules: rules.assign(condition="what"), "rule 1"),
        (lambda rules: rules.assign(condition=101), "condition"),
        (lambda rules: rules.assign(action="jump"), "jump"),
        (lambda rules: rules.assign(numerosity=0), "numerosity"),
        (lambda rules: rules.assign(numerosity=1.5), "numerosity"),
        (lambda rules: rules.assign(numerosity=np.nan), "numerosity"),
        (lambda rules: rules.assign(numerosity=1e30), "population_size"),
        (lambda rules: rules.assign(colour=1), "colour"),
    ],
)
def test_bad_rules_are_refused_and_change_nothing(learner, model, spoil, cause):
    with pytest.raises(ValueError, match=cause):
        model.set_rules(spoil(model.rules()))
    assert_outcome(model.learn(MUX6, 100), uninterrupted(learner, 6, 600))


# Parameters and bad input


def test_clone_keeps_the_parameters_and_nothing_learned(learner, model):
    fresh = clone(model)
    assert fresh.get_params() == model.get_params()
    assert not hasattr(fresh, "history_")
    assert_outcome(fresh.learn(MUX6, 500), outcome(model))


def test_parameters_are_keyword_only(learner):
    with pytest.raises(TypeError, match="positional"):
        learner(100)


def test_a_misspelled_parameter_is_named(learner):
    with pytest.raises((TypeError, ValueError), match="populaton_size"):
        learner(populaton_size=50)
    with pytest.raises(ValueError, match=r"populaton_size.*'population_size'"):
        learner().set_params(populaton_size=50)
    with pytest.raises(ValueError, match="populaton_size"):
        learner().populaton_size = 50


@pytest.mark.parametrize("value", [-0.1, -1, np.nan, "fast", [1]])
def test_every_parameter_refuses_nonsense(learner, value):
    for name in learner().get_params():
        with pytest.raises(ValueError, match=name):
            learner(**{name: value})


def test_a_failed_set_params_changes_nothing(learner):
    model = new(learner)
    with pytest.raises(ValueError, match="population_size"):
        model.set_params(random_state=5, population_size=-1)
    assert model.get_params() == new(learner).get_params()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"trials": -1}, "trials"),
        ({"trials": 1.5}, "trials"),
        ({"trials": True}, "trials"),
        ({"task": "mux6"}, "task"),
        ({"callback": 3}, "callback"),
        ({"every": 0}, "every"),
    ],
)
def test_learn_refuses_bad_arguments(learner, arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        new(learner).learn(**{"task": MUX6, "trials": 10} | arguments)


@pytest.mark.parametrize(
    ("observation", "cause"),
    [
        ([0] * 5, "6 values.*5"),
        (np.zeros((3, 7)), "6 values.*7"),
        ([], "6 values.*0"),
        (np.zeros((2, 2, 6)), "dimensions"),
        (None, "6 values"),
        ([0, 0, 0, 0, 0, 2], "must be 0 or 1.* 2"),
        ([0, 0, 0, 0, 0, 256], "256"),
        ([0.5, 0, 0, 0, 0, 0], "must be 0 or 1.* 0.5"),
        ([0, 0, 0, 0, 0, np.nan], "nan"),
        ([0, 0, 0, 0, 0, None], "None"),
    ],
)
def test_act_refuses_a_bad_observation(model, observation, cause):
    with pytest.raises(ValueError, match=cause):
        model.act(observation)


def test_a_task_of_another_shape_is_refused(learner, model):
    with pytest.raises(ValueError, match=r"6 input bits.*11 input bits"):
        model.learn(rn.Multiplexer(11), 10)
    with pytest.raises(ValueError, match=r"6 input bits.*5 input bits"):
        model.evaluate(rn.Parity(5))
    assert_outcome(model, uninterrupted(learner, 6, 500))


def test_a_failed_first_lesson_commits_to_nothing(learner):
    model = new(learner)
    with pytest.raises(ValueError, match="0 or 1"):
        model.learn(rn.BooleanTask(sum, 3), 10)
    assert_outcome(model.learn(MUX6, 500), uninterrupted(learner, 6, 500))


def test_calls_before_learning_say_what_to_call(learner):
    with pytest.raises(ValueError, match="call learn"):
        learner().act([0] * 6)
    with pytest.raises(ValueError, match="call learn"):
        learner().rules()
