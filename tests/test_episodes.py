"""Action masks, episodes without a time limit, and saving amid a user's own loop."""

import copy

import gymnasium
import numpy as np
import pytest
from cases import VARIANTS, assert_outcome, outcome, reloaded

import rulenet as rn

# Each has its own way of choosing an action.
CHOOSERS = ["xcs", "xcs-ga", "ycs", "clcs", "acs", "acs2"]


class Doors(gymnasium.Env):
    """Three rooms in a row. In each, one door is barred, one leads on and one stays."""

    observation_space = action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.room = 0
        return self.room, self.info()

    def info(self):
        return {"action_mask": (np.arange(3) != self.room).astype(np.int8)}

    def step(self, action):
        assert action != self.room, "that door is barred"
        is_over = (self.room, action) == (2, 0)
        self.room += action == self.room + 1
        return self.room, float(is_over), is_over, False, self.info()


@pytest.mark.parametrize("name", CHOOSERS)
def test_a_masked_action_is_never_taken(name):
    task, model = rn.Environment(Doors(), max_steps=8), VARIANTS[name](random_state=0)
    model.evaluate(task)
    assert model.learn(task, 300).evaluate(task) > task.random_return() or name == "acs"
    for allowed in np.eye(3, dtype=int):
        assert model.act(0, action_mask=allowed) == allowed.argmax()
        assert model.choose(0, action_mask=allowed) == allowed.argmax()
        model.reset()


def test_looking_ahead_leaves_masked_actions_out():
    rules = {
        "condition": ["0", "1", "1"],
        "action": [0, 0, 1],
        "prediction": [0, 10, 900],
    }
    model = rn.XCS.preset("butz-wilson-2001", discount=0.5, cover_actions=1).declare(
        2, 2
    )
    model.set_rules(rules).choose(0)
    model.reward(0, 1, action_mask=[1, 0])
    assert model.action_values(0)[0] == 5


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        ([1, 0], "each of the 3 actions"),
        ([0, 2, 1], "0 or a 1"),
        ([0, 0, 0], "no action"),
    ],
)
def test_a_bad_mask_is_refused(mask, cause):
    model = rn.XCS().declare(3, 3)
    for call in model.act, model.choose:
        with pytest.raises(ValueError, match=cause):
            call(0, action_mask=mask)


class Endless(Doors):
    def step(self, action):
        return 0, 0.0, False, False, {}


def test_learning_says_when_it_cuts_episodes_of_its_own_accord(recwarn):
    rn.XCS().learn(rn.Environment(Endless(), max_steps=5), 1)
    assert not recwarn
    with pytest.warns(UserWarning, match="no time limit.*cut at 1,000 steps"):
        rn.XCS().learn(Endless(), 1)


def test_saving_amid_an_episode_keeps_the_waiting_steps_and_disturbs_nothing(tmp_path):
    def play(model, steps):
        for step in steps:
            model.choose([step / 100])
            model.reward(1.0, [(step + 1) / 100])
        return model

    def begun():
        return play(rn.YCS(random_state=0).declare([(0.0, 1.0)], 2), range(50))

    model, ended = begun(), begun()
    waiting = model.rules(text=False)
    ended.reset()
    assert not ended.rules(text=False).equals(waiting)
    for twin in reloaded(model, tmp_path), copy.deepcopy(model):
        assert_outcome(twin, outcome(ended))
    assert_outcome(play(model, range(50, 400)), outcome(play(begun(), range(50, 400))))


def test_a_file_can_leave_observations_out(tmp_path):
    task = rn.Multiplexer(20)
    model = rn.XCS(random_state=0).learn(task, 5000)
    model.save(path := tmp_path / "model.rulenet", observations=False)
    bare = rn.load(path)
    assert not len(bare.to_contents().arrays["replay_inputs"])
    assert_outcome(bare, outcome(model))
    assert bare.learn(task, 3000).evaluate(task) == 1
