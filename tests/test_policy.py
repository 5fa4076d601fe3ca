"""RuleNetPolicy learns, keeps its budget, resumes exactly, and is what it prints."""

import pickle
import re
from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

import rulenet as rn
from rulenet.storage import file


class Heater(gym.Env):
    """Hold a room at 293 K, with a power from 0 to 500 W."""

    observation_space = spaces.Box(250, 350, (1,), np.float64)
    action_space = spaces.Box(0, 500, (1,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.heat = self.np_random.uniform(288, 298)
        return np.array([self.heat]), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.heat += float(action[0]) / 250 - 0.05 * (self.heat - 278)
        return np.array([self.heat]), -abs(self.heat - 293), False, False, {}


class Doors(gym.Env):
    """Action 7 pays most where it is allowed, and else the one that a sign shows."""

    observation_space = spaces.Dict(
        sign=spaces.Discrete(2), noise=spaces.Tuple([spaces.Box(0, 1, (2,))])
    )
    action_space = spaces.Discrete(3, start=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.draw()

    def draw(self):
        self.sign, self.is_open, *noise = self.np_random.integers(2, size=4).tolist()
        seen = {"sign": self.sign, "noise": (np.array(noise, np.float32) / 2,)}
        return seen, {"action_mask": np.array([1, 1, self.is_open], np.int8)}

    def step(self, action):
        assert action != 7 or self.is_open
        reward = 2 if action == 7 else int(action == 5 + self.sign)
        seen, info = self.draw()
        return seen, reward, False, False, info


class Counted(gym.Wrapper):
    """Counts steps and seeds, and can spoil one step."""

    def __init__(self, env, at=None, spoil=None):
        super().__init__(env)
        self.steps, self.seeds, self.at, self.spoil = 0, [], at, spoil

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        return super().reset(seed=seed)

    def step(self, action):
        self.steps += 1
        result = list(super().step(action))
        if self.steps == self.at:
            self.spoil(result)
        return tuple(result)


HEATER = EnvSpec("Heater-v0", Heater, max_episode_steps=20)


def heater():
    return gym.make(HEATER, disable_env_checker=True)


def doors():
    return gym.wrappers.TimeLimit(Doors(), 10)


def pole():
    return gym.make("CartPole-v1", max_episode_steps=100)


def new(**parameters):
    return rn.RuleNetPolicy(**{"random_state": 0} | parameters)


def assert_same(one, other):
    (header, arrays), (other_header, other_arrays) = (
        policy.to_contents() for policy in (one, other)
    )
    assert header == other_header
    np.testing.assert_equal(arrays, other_arrays)


def episode(policy, env, seed):
    """Play as a user would. Give the observations, masks, actions and the return."""
    policy.reset()
    (seen, info), steps, total, is_over = env.reset(seed=seed), [], 0, False
    while not is_over:
        mask = info.get("action_mask")
        steps.append((seen, mask, policy.act(seen, action_mask=mask)))
        seen, reward, *ends, info = env.step(steps[-1][2])
        total, is_over = total + reward, any(ends)
    return steps, total


@pytest.fixture(scope="module")
def learned():
    budgets = {heater: 8000, doors: 9000, pole: 4000}
    return {make: new().learn(make(), steps) for make, steps in budgets.items()}


@pytest.mark.parametrize(("make", "bar"), [(heater, -12), (doors, 14.5), (pole, 100)])
def test_it_learns_with_few_numbers(learned, make, bar):
    assert learned[make].evaluate(make()) >= bar
    assert learned[make].summary()["numbers"] <= 8


def test_it_finds_a_goal_that_random_play_never_reaches_and_needs_two_rules_for():
    env = gym.make("MountainCar-v0")
    policies = (rn.RuleNetPolicy(random_state=s).learn(env, 30_000) for s in range(3))
    _, policy, _ = sorted(policies, key=lambda policy: policy.evaluate(env))
    assert policy.evaluate(env) > -110  # One rule returns about -119.
    assert "velocity" in str(policy)
    assert len(new(max_rules=1).learn(env, 9000).rules()) == 1


@pytest.mark.parametrize("make", [heater, doors, pole])
def test_act_the_rule_set_and_exported_code_agree(learned, make):
    policy, module = learned[make], {}
    rules = policy.rule_set()
    exec(rules.to_python(), module)
    steps, _ = episode(policy, make(), 0)
    for seen, mask, action in steps:
        row = [float(column[0]) for column in rules.read(seen).columns]
        row = dict(zip(rules.inputs, row, strict=True))
        exported = module["predict"](row, *[mask.tolist()] if make is doors else [])
        assert np.float32(rules.predict(seen, mask)) == action == np.float32(exported)
    observations = [seen for seen, _, _ in steps]
    np.testing.assert_equal(
        policy.act(observations), list(map(policy.act, observations))
    )


def test_evaluate_is_plain_play_and_numbers_are_short(learned):
    returns = [episode(learned[heater], heater(), seed)[1] for seed in range(100)]
    assert learned[heater].evaluate(heater()) == pytest.approx(np.mean(returns))
    for policy in learned.values():
        numbers = re.findall(r"-?[\d.]+", " ".join(policy.rules()["text"]))
        assert max(map(len, numbers)) <= 8


def test_with_no_budget_it_stops_at_a_policy_that_never_fails():
    policy = new().learn(pole())
    assert policy.steps_ < 20_000
    assert policy.evaluate(pole()) == 100
    assert policy.learn(env := Counted(pole()), 300).steps_ > env.steps <= 300


def test_every_step_counts_and_no_low_seed_is_played():
    policy = new().learn(env := Counted(pole()), 2500)
    assert 2400 < env.steps == policy.steps_ <= 2500
    assert min(env.seeds) >= 10**6
    assert policy.history_["step"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("make", "parts"), [(heater, (30, 1013, 6957)), (pole, (777, 3223))]
)
def test_learning_resumes_exactly_through_a_file(learned, make, parts, tmp_path):
    policy = new()
    for steps in parts:
        policy.learn(make(), steps).save(tmp_path / "policy")
        policy = rn.load(tmp_path / "policy")
    assert_same(policy, learned[make])
    assert_same(pickle.loads(pickle.dumps(policy)), policy)


def test_workers_and_callbacks_change_nothing():
    calls = []
    spec = gym.spec("CartPole-v1")
    many = new().learn(spec, 3000, workers=2, callback=calls.append, every=1000)
    assert_same(many, new().learn(gym.make(spec), 3000))
    assert 2 <= len(calls) <= 4
    assert new().learn(pole(), 10**9, callback=bool, every=200).steps_ < 300


def test_memory_stands_in_for_hidden_speeds():
    space = spaces.Box(-5, 5, (2,))
    env = gym.wrappers.TransformObservation(pole(), lambda seen: seen[::2], space)
    policy = new(memory=1).learn(env, 8000)
    assert policy.evaluate(env) == 100
    rules, (steps, total) = policy.rule_set(), episode(policy, env, 0)
    assert total == 100
    assert rules.inputs[2:] == [f"{n} (1 step ago)" for n in ("action", "x0", "x1")]
    for (before, _, last), (seen, _, action) in pairwise(steps):
        assert rules.predict([*seen.tolist(), last, *before.tolist()]) == action
    with pytest.raises(ValueError, match="one at a time"):
        policy.act(np.zeros((3, 2)))
    with pytest.raises(ValueError, match="memory cannot change"):
        policy.set_params(memory=0)


def test_names_only_word_the_rules(learned):
    task = rn.Environment(pole(), names=list("abcd"), action_names=["L", "R"])
    named = new().learn(task, 4000)
    assert named.rule_set().inputs == list("abcd")
    assert learned[pole].rule_set().inputs[2] == "angle"
    assert named.rule_set().rules == learned[pole].rule_set().rules


def test_it_imitates_a_teacher_that_needs_two_rules():
    def teacher(seen):  # With a hidden state, as Stable-Baselines3 answers.
        cos, sin, spin = seen
        return np.array([-14 * sin - 3 * spin if cos > 0 else 9 * spin]), None

    env = Counted(gym.make("Pendulum-v1", max_episode_steps=100))
    student = new(max_rules=4).imitate(teacher, env, 12_000)
    assert env.steps == student.steps_ <= 12_000
    assert student.evaluate(env) > -200  # One rule returns about -500.
    assert student.learn(env, 500).steps_ > env.steps - 100 * 100 - 1


def test_imitation_works_on_the_class_and_a_bad_teacher_costs_no_rules(learned):
    student = rn.RuleNetPolicy.imitate(learned[pole].act, pole(), 5000)
    assert student.evaluate(pole()) > 95
    before = str(student)
    for teacher in (lambda _: 2), (lambda _: "left"), (lambda _: np.nan), None:
        with pytest.raises((TypeError, ValueError), match="teacher must"):
            student.imitate(teacher, pole())
    assert str(student) == before


def interrupt(result):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("spoil", "error", "cause"),
    [
        (interrupt, KeyboardInterrupt, None),
        (lambda result: result[0].fill(np.nan), ValueError, "position must be finite"),
        (lambda result: result.__setitem__(1, np.nan), ValueError, "reward must be"),
        (lambda result: result.__setitem__(0, np.zeros(3)), ValueError, "must hold"),
    ],
)
def test_a_failure_leaves_a_whole_policy(learned, spoil, error, cause):
    policy = new()
    with pytest.raises(error, match=cause):
        policy.learn(Counted(pole(), 500, spoil), 10**9)
    assert_same(policy.learn(pole(), 4000 - policy.steps_), learned[pole])


def test_mistakes_are_named(learned):
    policy, odd = learned[pole], pole()
    odd.action_space = spaces.MultiBinary(2)
    for call, cause in [
        (lambda: new().learn(odd), "must come from a Discrete space"),
        (lambda: new().learn(rn.Multiplexer(6)), "an environment or a maze"),
        (lambda: new().act([0, 0, 0, 0]), "no rules yet"),
        (lambda: policy.learn(pole(), 99), "must cover one episode"),
        (lambda: policy.learn(pole(), workers=2), "give learn an id"),
        (lambda: policy.evaluate(heater()), "other observations"),
        (lambda: policy.act([0, 0, 0]), "must hold"),
        (lambda: policy.act([[0, 0, np.inf, 0]]), "angle must be finite"),
        (lambda: policy.act(np.zeros(4), action_mask=[0, 0]), "allows no action"),
        (lambda: policy.plot_policy("angel"), "did you mean 'angle'"),
        (lambda: rn.XCS().learn(heater(), 1), "use RuleNetPolicy"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


def test_each_spoiled_array_is_refused_on_loading(learned, tmp_path):
    header, arrays = learned[pole].to_contents()
    for name, array in arrays.items():
        for spoiled in array[..., 1:], array * np.nan:
            if array.size:
                file.write(
                    tmp_path / "bad",
                    file.Contents(header, arrays | {name: spoiled.copy()}),
                )
                with pytest.raises(ValueError, match="not a valid rulenet model"):
                    rn.load(tmp_path / "bad")


def test_pictures_show_the_inputs_and_actions(learned):
    axes = learned[pole].plot_policy("angle", "spin").axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("angle", "spin")
    assert [t.get_text() for t in axes.get_legend().get_texts()] == ["left", "right"]
    assert learned[heater].plot_policy().axes[0].get_xlabel() == "x0"
    curve = learned[doors].plot_history().axes[0].lines[0].get_ydata()
    assert list(curve) == learned[doors].history_["return"].tolist()
