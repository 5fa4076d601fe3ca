"""What learners promise in Gymnasium environments, and in a user's own loop."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from cases import assert_outcome, outcome, reloaded
from gymnasium import spaces
from worlds import Corridor, Treadmill, short_pole, track

import rulenet as rn
from rulenet.systems.registry import LEARNERS

BOX = spaces.Box(-1, 1, (2,))
ENVS = {"lake": lambda: gym.make("FrozenLake-v1"), "pole": short_pole}
each_env = pytest.mark.parametrize("make", ENVS.values(), ids=list(ENVS))
# The others are stepped as the last is, and each takes seconds to compile.
RUNS = [("xcs", "pole"), ("xcs", "lake"), ("ycs", "pole"), ("competitive", "lake")]


def xcs(**parameters):
    return rn.XCS(random_state=0, **parameters)


@pytest.mark.parametrize(("name", "env"), RUNS)
def test_learning_in_parts_equals_learning_at_once(name, env, tmp_path):
    size = None if name == "competitive" else 300
    whole, model = (LEARNERS[name](random_state=3, population_size=size) for _ in "ab")
    whole.learn(ENVS[env](), 150)
    for trials in 0, 1, 60, 50:
        model = reloaded(model.learn(ENVS[env](), trials), tmp_path)
    score = model.evaluate(ENVS[env]())
    model.learn(ENVS[env](), 39)
    assert_outcome(model, outcome(whole))
    assert 0 <= score <= 60
    assert "distinct rules" in str(model)


@each_env
def test_evaluate_is_the_mean_return_of_act(make):
    env, total = make(), 0
    model = xcs().learn(env, 400)
    for seed in range(100):
        seen, has_ended = env.reset(seed=seed)[0], False
        while not has_ended:
            seen, reward, *ends, _ = env.step(model.act(seen))
            total, has_ended = total + reward, any(ends)
    assert model.evaluate(env) == total / 100 > 0


@each_env
def test_an_untrained_model_plays_legal_actions_and_stays_new(make):
    model = xcs()
    assert model.evaluate(make()) >= 0
    assert not hasattr(model, "history_")


SHOWN = [
    (spaces.Discrete(5, start=-2), lambda cell: cell - 2),
    (spaces.MultiDiscrete([2, 3]), lambda cell: np.array(divmod(cell, 3))),
    (spaces.MultiBinary(5), lambda cell: np.eye(5, dtype=np.int8)[cell]),
    (spaces.Tuple([spaces.Discrete(3)] * 2), lambda cell: divmod(cell, 3)),
    (spaces.Box(0, 4, (1, 1), np.int8), lambda cell: np.array([[cell]], np.int8)),
    (spaces.Box(0, 1e-6, (), np.float64), lambda cell: np.array(cell * 2e-7)),
    (
        spaces.Dict(at=spaces.Box(0, np.inf, (1,)), bits=spaces.MultiBinary(2)),
        lambda cell: {"at": np.array([cell * 1e6]), "bits": np.array([cell % 2, 1])},
    ),
]


@pytest.mark.parametrize(("space", "show"), SHOWN, ids=lambda given: str(given)[:9])
def test_each_kind_of_observation_is_learned(space, show, tmp_path):
    env = Corridor(space, show)
    assert env.is_solved_by(reloaded(xcs().learn(env, 300), tmp_path))


@pytest.mark.parametrize("make", [Corridor, track])
@pytest.mark.parametrize(("step", "goal"), [(0, 1), (-1, -1), (-1, 50)])
def test_rewards_of_any_scale_or_sign_are_learned_alike(make, step, goal):
    values = []
    for scale in 2.0**-30, 2.0**30:
        env = make(step=step * scale, goal=goal * scale)
        model = xcs().learn(env, 300)
        assert env.is_solved_by(model)
        values.append(model.action_values(env.show(0)) / scale)
    np.testing.assert_allclose(*values)


def test_a_sure_world_gives_exact_q_values():
    model = xcs(discount=0.5).learn(Corridor(goal=8.0), 300)
    expected = [[0.5, 1], [0.5, 2], [1, 4], [2, 8]]
    np.testing.assert_allclose(model.action_values([0, 1, 2, 3]), expected, rtol=0.01)


@pytest.mark.parametrize("space", [spaces.Discrete(2), BOX])
@pytest.mark.parametrize(("terminates", "value"), [(True, 1), (False, 2)])
def test_only_truncation_bootstraps(space, terminates, value):
    env = Treadmill(space, terminates)
    model = xcs(discount=0.5).learn(env, 4000)
    assert model.action_values(env.seen).max() == pytest.approx(value, rel=0.02)


@pytest.mark.parametrize(
    ("name", "trials", "bar"),
    [("FrozenLake-v1", 2000, 0.6), ("CliffWalking-v1", 300, -13)],
)
def test_defaults_solve_tasks_of_whole_numbers(name, trials, bar):
    env = gym.make(name)
    assert xcs().learn(env, trials).evaluate(env) >= bar


@pytest.mark.parametrize("seed", range(4))
def test_a_goal_that_is_seldom_reached_is_learned(seed):
    env = gym.make("CliffWalking-v1", max_episode_steps=100)
    assert rn.XCS(random_state=seed).learn(env, 300).evaluate(env) == -13


def test_speeds_are_read_from_memory_by_lines():
    env = gym.make("CartPole-v1")
    assert rn.XCS(memory=1).learn(env, 0).recipe_["prediction"] == "linear"
    assert rn.XCS(memory="auto").learn(env, 0).recipe_["discovery"] == "replay"


def test_a_policy_that_cannot_be_bettered_is_left_alone():
    env = short_pole()
    model = xcs().learn(env, 150)
    before = model.rules()
    assert model.learn(env, 100).evaluate(env) == 60
    pd.testing.assert_frame_equal(model.rules(), before)
    assert not model.set_params(rests=False).learn(env, 100).rules().equals(before)


def test_interval_rules_can_test_the_past():
    blind = gym.wrappers.TransformObservation(short_pole(), lambda seen: seen[::2], BOX)
    model = xcs(memory=1).learn(blind, 150)
    assert model.rules()["text"].str.contains("1 step ago").any()
    assert model.evaluate(blind) > 50


def test_an_interrupted_episode_leaves_a_whole_model(tmp_path):
    def interrupt(reward):
        if model.trials_ == 20:
            raise KeyboardInterrupt
        return reward

    model, env = xcs(), short_pole()
    with pytest.raises(KeyboardInterrupt):
        model.learn(gym.wrappers.TransformReward(env, interrupt), 10**9)
    twin = reloaded(model, tmp_path)
    assert twin.trials_ == 20
    assert_outcome(model.learn(env, 30), outcome(twin.learn(env, 30)))


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (gym.make("Pendulum-v1"), "Discrete space, not Box.*TransformAction"),
        (Corridor(spaces.Text(3)), "Text space.*TransformObservation"),
        (Corridor(spaces.Box(0, 1, (99, 99))), "9,801.*TransformObservation"),
        (gym.make_vec("CartPole-v1"), "make_vec"),
    ],
)
def test_an_unsupported_space_is_refused_before_training(env, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        (model := xcs()).learn(env, 10)
    assert not hasattr(model, "history_")


def test_another_kind_of_task_is_refused():
    model = xcs().learn(short_pole(), 1)
    function = rn.RealFunction(sum, [(0, 1)] * 4)
    for task in Corridor(), rn.Maze("maze4"), rn.Multiplexer(6), function:
        with pytest.raises(ValueError, match="the model learned"):
            model.learn(task, 1)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("covariance", -1, "covariance"),
        ("covariance", 1e200, "covariance"),
        ("record", 1e200, "record"),
        ("slope", 1e200, "statistics"),
        ("genomes", -1, "rules"),
    ],
)
def test_spoiled_arrays_are_refused_on_loading(name, value, cause):
    contents = xcs(prediction="linear").learn(short_pole(), 5).to_contents()
    contents.arrays[name][:] = value
    with pytest.raises(ValueError, match=cause):
        rn.XCS.from_contents(contents)


# A user's own loop


def test_a_loop_learns_named_actions_and_their_payoffs():
    model = xcs().declare({"heat": (0, 40), "people": 3}, ["cool", "warm"])
    generator = np.random.default_rng(0)
    for _ in range(3000):
        heat = generator.uniform(0, 40)
        action = model.choose({"heat": heat, "people": generator.integers(3)})
        model.reward(heat - 20 if action == "cool" else 0, terminated=True)
    assert model.trials_ == 3000
    rooms = [{"heat": heat, "people": 1} for heat in (10, 30)]
    assert model.act(rooms).tolist() == ["warm", "cool"]
    np.testing.assert_allclose(model.action_values(rooms), [[-10, 0], [10, 0]], atol=1)


@pytest.mark.parametrize("make", [Corridor, track])
def test_looking_at_the_model_amid_a_loop_changes_nothing(make):
    env, models = make(), []
    declared = [(1000, 1001)] if make is track else 5
    for looks in False, True:
        models.append(model := xcs().declare(declared, 2))
        for seed in range(200):
            seen, is_over, is_cut = env.reset(seed=seed)[0], False, False
            while not (is_over or is_cut):
                action = model.choose(seen, explore=seed % 5 > 0)
                if looks:
                    model.act([3] if make is Corridor else [1000.7])
                seen, reward, is_over, is_cut, _ = env.step(action)
                model.reward(reward, seen, terminated=is_over, truncated=is_cut)
    assert_outcome(models[0], outcome(models[1]))
    assert (models[0].action_values([1000.75] if make is track else 3)).argmax() == 1


def test_calls_out_of_order_say_what_to_call():
    model = xcs()
    with pytest.raises(RuntimeError, match="call choose"):
        model.reward(1, terminated=True)
    with pytest.raises(RuntimeError, match="call declare"):
        model.choose(0)
    model.declare(3, 2).choose(0)
    with pytest.raises(RuntimeError, match="call reward"):
        model.choose(0)
    model.reward(1, terminated=True)
    with pytest.raises(RuntimeError, match="call choose"):
        model.reward(1, terminated=True)
    model.choose(0)
    model.reset()
    assert model.choose(1) in (0, 1)


def test_bad_input_to_a_loop_is_refused_and_can_be_put_right():
    model = xcs().declare([(0, 1), 3], 2)
    for seen, cause in [([np.nan, 0], "finite"), ([0, 3], "0 to 2"), ([0], "hold")]:
        with pytest.raises(ValueError, match=cause):
            model.choose(seen)
    model.choose([0.5, 1])
    for reward, seen, cause in [
        (np.inf, [0, 0], "finite"),
        ("1", [0, 0], "finite"),
        (1, None, "next observation"),
        (1, [0, 0.5], "whole"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.reward(reward, seen)
    model.reward(1, [0, 0], truncated=True)
    assert model.trials_ == 1


def test_wild_values_leave_a_model_that_loads(tmp_path):
    model, generator = xcs().declare([(0, 1e-9)] * 2, 2), np.random.default_rng(0)
    values = generator.choice([-1, 1], (3000, 3)) * 10 ** generator.uniform(
        -30, 29, (3000, 3)
    )
    for number, (reward, *seen) in enumerate(values.tolist()):
        model.choose(seen)
        model.reward(reward, seen, truncated=number % 9 == 0)
    assert np.isfinite(reloaded(model, tmp_path).action_values([0, 0])).all()
