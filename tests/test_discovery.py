"""What default XCS and CXCS learn, where a table of all inputs will not do."""

import gzip
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from cases import assert_outcome, outcome, reloaded

import rulenet as rn
from rulenet.storage.migrations import migrate

each_learner = pytest.mark.parametrize("learner", [rn.XCS, rn.CXCS])


class Disguised(gym.Env):
    """A maze as a user would write it, with its inputs shuffled and in odd units."""

    action_space = gym.spaces.Discrete(8)

    def __init__(self, maze):
        self.inner, width = maze.to_env(), maze.schema.width
        random = np.random.default_rng(0)
        self.order, self.units = (
            random.permutation(width),
            random.lognormal(0, 4, width),
        )
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (width,), np.float64)

    def reset(self, *, seed=None, options=None):
        return self.shown(self.inner.reset(seed=seed)[0]), {}

    def step(self, action):
        seen, _, is_over, is_cut, _ = self.inner.step(action)
        return self.shown(seen), -1.0, is_over, is_cut, {}

    def shown(self, seen):
        return (seen[self.order] - 3.0) * self.units


@each_learner
@pytest.mark.parametrize(
    ("name", "trials", "bar", "most_leaves"),
    [
        ("mux37", 12_000, 1, 100),
        ("parity7", 5000, 1, 128),
        ("layered-mux11", 3000, 1, 24),
        ("mux20:noise=0.2", 30_000, 0.99, 80),
        ("mux11:imbalance=256", 200_000, 0.99, 32),
        ("real-mux11", 6000, 0.99, 50),
        ("checkerboard3", 15_000, 0.95, 200),
    ],
)
def test_single_steps_are_learned_in_few_rules(learner, name, trials, bar, most_leaves):
    model = learner(random_state=0).learn(task := rn.task(name), trials)
    assert model.evaluate(task) >= bar
    assert len(model.rules()) <= most_leaves * (2 if learner is rn.XCS else 1)


def test_overlapping_causes_each_get_a_rule():
    task = rn.BooleanTask(lambda x: x.reshape(5, 4).all(axis=1).any(), 20)
    model = rn.CXCS(random_state=0).learn(task, 20_000)
    assert model.evaluate(task) > 0.995
    causes = {"#" * i + "1111" + "#" * (16 - i) for i in range(0, 20, 4)}
    assert causes <= set(model.rules()["condition"])


@each_learner
@pytest.mark.parametrize(
    "name", ["maze5:noise_bits=30", "maze6:noise_bits=30", "woods2"]
)
def test_a_maze_is_solved_without_its_random_bits(learner, name):
    model = learner(random_state=0).learn(maze := rn.task(name), 1000)
    assert model.evaluate(maze) <= 1.05 * maze.optimum
    rules = model.rules()
    assert len(rules) <= (400 if learner is rn.XCS else 60)
    assert not rules["text"].str.contains("noise").any()


@pytest.mark.parametrize(
    ("name", "memory"), [("maze4:noise_bits=10", 0), ("woods101", "auto")]
)
def test_order_and_units_of_inputs_do_not_matter(name, memory):
    env = Disguised(maze := rn.task(name))
    model = rn.CXCS(memory=memory, random_state=0).learn(env, 700)
    assert -model.evaluate(env) <= 1.1 * maze.optimum_with_memory
    assert len(model.rules()) <= 40


@each_learner
@pytest.mark.parametrize("name", ["maze5", "maze4:slip=0.25", "mux6"])
def test_no_memory_is_used_where_none_is_needed(learner, name):
    model = learner(memory="auto", random_state=0).learn(task := rn.task(name), 1500)
    assert model.schema_.memory == 0
    assert model.act(np.zeros((3, task.schema.width), int)).shape == (3,)


@pytest.mark.parametrize("name", ["woods101", "woods102", "maze7", "mazef4"])
def test_memory_is_used_where_it_is_needed(name):
    model = rn.CXCS(memory="auto", random_state=0).learn(maze := rn.Maze(name), 3000)
    assert model.evaluate(maze) <= 1.05 * maze.optimum_with_memory


def test_memory_reaches_as_far_back_as_the_cue():
    model = rn.XCS(memory="auto", random_state=0).learn(task := rn.Recall(5), 1000)
    assert model.evaluate(task) == 1 and model.schema_.memory == 5


@pytest.mark.parametrize("as_env", [False, True])
def test_a_memory_that_grows_resumes_exactly(as_env, tmp_path):
    task = rn.Maze("woods102").to_env() if as_env else rn.Maze("woods102")
    whole, model = (rn.XCS(memory="auto", random_state=1) for _ in "ab")
    for trials in 1, 30, 70, 99:
        model = reloaded(model.learn(task, trials), tmp_path)
    assert model.schema_.memory
    assert_outcome(model, outcome(whole.learn(task, 200)))


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_model_follows_a_function_that_changes(noise):
    model = rn.XCS(random_state=0).learn(rn.Multiplexer(6, noise=noise), 40_000)
    other = rn.BooleanTask(lambda x: x[0] ^ x[5], 6, noise=noise)
    assert model.learn(other, 2000).evaluate(other) == 1


@pytest.mark.parametrize(("offset", "penalty"), [(1e3, 0), (1e6, 0), (0, 1e5)])
def test_small_differences_are_learned_beside_large_rewards(offset, penalty):
    model = rn.XCS(random_state=0).declare(frozendict(a=2, b=2, c=2), 3)
    rows = np.random.default_rng(0).integers(2, size=(1500, 3)).tolist()
    for a, b, c in rows:
        action = model.choose({"a": a, "b": b, "c": c})
        pay = offset + (action == a ^ b) - penalty * (action == 2)
        model.reward(pay, terminated=True)
    assert all(model.act({"a": a, "b": b, "c": c}) == a ^ b for a, b, c in rows[:50])


def test_memory_grows_in_an_episode_that_never_ends():
    model = rn.XCS(memory="auto", random_state=0).declare(2, 2)
    bits, rewards = np.random.default_rng(0).integers(2, size=3000).tolist(), []
    for step in range(1, len(bits) - 1):
        action = model.choose(bits[step], explore=step < 2900)
        rewards.append(float(action == bits[step - 1]))
        model.reward(rewards[-1], bits[step + 1], truncated=step == len(bits) - 2)
    assert all(rewards[-90:]) and model.schema_.memory == 1


@pytest.mark.parametrize("learner", [rn.XCS, rn.CXCS, rn.RBNLCS])
def test_a_new_model_takes_its_depth_from_given_rules(learner):
    model = learner(memory="auto", random_state=0).learn(maze := rn.Maze("maze7"), 500)
    twin = learner(memory="auto").set_rules(model.rules(), maze)
    assert twin.schema_.memory == model.schema_.memory > 0
    assert twin.evaluate(maze) == model.evaluate(maze)


def test_a_cut_model_holds_no_replay():
    model = rn.XCS(random_state=0).learn(task := rn.Multiplexer(6), 1000)
    small = model.cut(task)
    assert not len(small.to_contents().arrays["replay_inputs"])
    assert small.learn(task, 1000).evaluate(task) == 1


def test_a_model_follows_a_maze_that_changes():
    model = rn.CXCS(random_state=0).learn(rn.Maze("maze4"), 3000)
    other = rn.Maze("maze5")
    assert model.learn(other, 500).evaluate(other) <= 1.05 * other.optimum


def test_cxcs_balances_a_pole():
    env = gym.make("CartPole-v1", max_episode_steps=150)
    model = rn.CXCS(random_state=0).learn(env, 200)
    assert model.evaluate(env) >= 140
    with pytest.raises(ValueError, match="no form as weights on bits"):
        model.network()


def test_given_rules_stay_until_the_replay_does_better():
    task = rn.Multiplexer(20)
    good = rn.XCS(random_state=0).learn(task, 5000).rules()
    model = rn.XCS(random_state=1).set_rules(good, task).learn(task, 3000)
    assert set(model.rules()["condition"]) == set(good["condition"])
    wrong = good.assign(action=1 - good["action"])
    assert model.set_rules(wrong).learn(task, 3000).evaluate(task) == 1


def test_a_small_replay_and_population_keep_their_limits():
    model = rn.XCS(replay_size=200, population_size=24, random_state=0)
    assert model.learn(task := rn.Multiplexer(6), 5000).evaluate(task) == 1
    assert len(model.to_contents().arrays["replay_actions"]) <= 400
    assert len(model.learn(rn.Parity(6), 5000).rules()) <= 24
    with pytest.raises(ValueError, match="replay_size is limited"):
        rn.XCS(replay_size=2**20).learn(rn.Parity(4096), 1)


@pytest.mark.parametrize("name", ["mux6", "maze4"])
def test_a_replay_that_has_gone_round_is_saved_and_resumed(name, tmp_path):
    whole, model = (rn.XCS(replay_size=50, random_state=0) for _ in "ab")
    for _ in range(6):
        model = reloaded(model.learn(task := rn.task(name), 150), tmp_path)
    assert_outcome(model, outcome(whole.learn(task, 900)))


@each_learner
@pytest.mark.parametrize(
    "setting", [{"ga_threshold": 50}, {"replay_size": 0}, {"selection": "tournament"}]
)
def test_a_setting_of_the_ga_is_never_ignored(learner, setting):
    task = rn.Multiplexer(6)
    assert learner(**setting).learn(task, 1).recipe_["discovery"] == "ga"
    for wish in {"discovery": "replay"}, {"memory": "auto"}:
        with pytest.raises(ValueError, match=f"{next(iter(setting))}=.* is for the GA"):
            learner(**setting, **wish).learn(task, 1)


def test_the_ga_can_take_over_from_the_replay():
    model = rn.XCS(random_state=0).learn(task := rn.Multiplexer(6), 1000)
    assert "mutation_rate" not in model.recipe_
    model.set_params(mutation_rate=0.02).learn(task, 1000)
    assert model.recipe_["discovery"] == "ga" and model.evaluate(task) == 1


def released(version, tmp_path):
    packed = Path(__file__).parent / "models" / str(version) / "xcs.rulenet.gz"
    (tmp_path / "xcs").write_bytes(gzip.decompress(packed.read_bytes()))
    return rn.load(tmp_path / "xcs")


def test_a_model_of_format_1_goes_on_with_its_ga(tmp_path):
    assert released(1, tmp_path).recipe_["discovery"] == "ga"


def test_a_model_of_format_2_keeps_its_replay(tmp_path):
    model = released(2, tmp_path)
    arrays = model.to_contents().arrays
    assert len(arrays["replay_actions"]) == model.trials_
    answers = rn.Multiplexer(model.schema_.width).answers(arrays["replay_inputs"])
    assert (
        arrays["replay_rewards"] == 1000 * (arrays["replay_actions"] == answers)
    ).all()


@pytest.mark.parametrize(("actions", "width"), [(20, 6), (2, 600)])
def test_the_largest_replay_of_format_2_fits(actions, width):
    counts = np.full(actions, 2**18 // actions + 64)
    words = np.zeros((actions, width + 1, counts[0] // 64), np.uint64)
    old = {"replay": words, "replayed": counts, "history": np.zeros((1, 6))}
    header = {
        "model": "XCS",
        "population_size": 9,
        "parameters": {"replay_size": 2**18},
    }
    migrate(header, old, 2)
    room = rn.XCS().declare([2] * width, actions).recipe_["replay_size"] * actions
    assert 0.99 * room < len(old["replay_actions"]) <= room


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("forest", (0, 1), 11),
        ("forest", (0, 3), 0),
        ("forest", (1, 3), 1),
        ("replay_actions", 0, 2),
        ("replay_inputs", 0, 2),
    ],
)
def test_a_spoiled_replay_or_tree_is_refused(name, place, value):
    contents = rn.XCS(random_state=0).learn(rn.Multiplexer(11), 500).to_contents()
    contents.arrays[name][place] = value
    with pytest.raises(ValueError, match=name):
        rn.XCS.from_contents(contents)


@pytest.mark.parametrize(("learner", "count"), [(rn.XCS, 2), (rn.CXCS, 1)])
def test_before_its_first_review_a_model_knows_what_each_action_pays(learner, count):
    task = rn.BooleanTask(lambda bits: bits[:3].any(), 12)
    model = learner(random_state=0).learn(task, 400)
    rules, values = model.rules(), model.action_values([0] * 12)
    assert rules.condition.tolist() == ["#" * 12] * count
    assert rules.experience.sum() == 400
    np.testing.assert_allclose(values, [125, 875], atol=70)
    assert sorted(rules.prediction) == pytest.approx(values[-count:])
    np.testing.assert_allclose(rules.error, 2 * 125 * 7 / 8, atol=70)
    assert model.evaluate(task) == 7 / 8
    assert model.learn(task, 100).evaluate(task) == 1
