"""`cut` gives a few rules that behave as the whole population did."""

import gymnasium as gym
import numpy as np
import pytest
from worlds import Corridor

import rulenet as rn
from rulenet.systems.registry import LEARNERS

MAZE = rn.Maze("maze4")


@pytest.mark.parametrize(("bits", "most"), [(11, 16), (20, 32)])
@pytest.mark.parametrize("gives_task", [True, False])
def test_a_multiplexer_is_cut_to_its_fewest_rules(bits, most, gives_task):
    task = rn.Multiplexer(bits)
    model = rn.XCS(random_state=1).learn(task, 10_000)
    small = model.cut(task if gives_task else None)
    fresh = np.random.default_rng(1).integers(2, size=(5000, bits))
    assert len(small.rules()) == most < len(model.rules())
    assert (small.act(fresh) == task.answers(fresh)).all()


@pytest.mark.parametrize("learner", LEARNERS.values())
@pytest.mark.parametrize("trials", [2, 100])
def test_any_learner_keeps_its_actions_and_no_idle_rule(learner, trials, tmp_path):
    model = learner(random_state=0).learn(MAZE, trials)
    before, seen = model.rules(text=False), MAZE.observations
    model.cut(MAZE).save(tmp_path / "small")
    small = rn.load(tmp_path / "small")
    assert (small.act(seen) == model.act(seen)).all()
    if learner is rn.CompetitiveNetwork:  # Its rules also act where they do not match.
        assert small.rules(text=False).equals(before)
    else:
        assert (small.match(seen) >= 0).any(axis=0).all()
    assert len(small.rules(text=False)) <= len(before)
    assert model.rules(text=False).equals(before)


def test_a_policy_with_memory_is_cut_to_few_short_rules():
    maze = rn.Maze("maze10")
    model = rn.XCS(memory=2, random_state=0).learn(maze, 10_000)
    small = model.cut(maze)
    assert small.evaluate(maze) == model.evaluate(maze)
    assert len(small.rules()) < 30
    assert small.rules()["condition"].str.count("[01]").max() < 8
    with pytest.raises(ValueError, match="give cut the task"):
        model.cut()


def test_a_model_without_rules_that_match_is_cut_to_none():
    model = rn.XCS().set_rules({"condition": ["01" * 8], "action": [0]}, MAZE)
    assert model.cut(MAZE).rules().empty


def test_a_cut_model_keeps_its_choices_under_action_masks():
    def mask(cell):
        return np.array([1, cell % 2, 1 - cell % 2], np.int8)

    class Gates(gym.Env):
        """Action 1 pays most and action 2 next, but each is allowed only by turns."""

        observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(3)

        def reset(self, *, seed=None, options=None):
            self.time = 0
            return 0, {"action_mask": mask(0)}

        def step(self, action):
            self.time += 1
            info = {"action_mask": mask(self.time)}
            return 0, (0.0, 2.0, 1.0)[action], self.time == 4, False, info

    model = rn.XCS(random_state=0).learn(env := Gates(), 200)
    assert model.cut(env).evaluate(env) == model.evaluate(env) == 6


def test_rules_over_real_numbers_are_merged_into_one_for_each_action(tmp_path):
    env = gym.make("CartPole-v1", max_episode_steps=60)
    model = rn.XCS(random_state=0).learn(env, 200)
    model.cut(env).save(tmp_path / "small")
    small = rn.load(tmp_path / "small")
    assert sorted(small.rules()["text"]) == ["always -> 0", "always -> 1"]
    assert small.evaluate(env) >= model.evaluate(env) > 55


def test_rules_that_no_line_can_replace_are_dropped_while_the_score_holds():
    class Band(gym.Env):
        """Action 1 is right in the middle, and action 0 at both ends."""

        observation_space = gym.spaces.Box(0, 1, (2,), np.float64)
        action_space = gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.seen = self.np_random.random(2)
            return self.seen, {}

        def step(self, action):
            reward = float(action == (0.3 < self.seen[0] < 0.7))
            return self.reset()[0], reward, False, False, {}

    env = gym.wrappers.TimeLimit(Band(), 3)
    model = rn.XCS(random_state=0).learn(env, 300)
    small = model.cut(env)
    assert small.evaluate(env) >= model.evaluate(env) > 2.5
    assert 2 <= len(small.rules()) < len(model.cut().rules())


def test_a_table_of_whole_numbers_is_cut_to_its_policy():
    space = gym.spaces.MultiDiscrete([5, 2])
    env = Corridor(space, lambda cell: np.array([cell, 1]))
    assert rn.XCS(random_state=0).learn(env, 300).cut(env).rules()[
        "action"
    ].tolist() == [1]
