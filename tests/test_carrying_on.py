"""What a model has learned outlasts resets, new parameters and wider tasks."""

import numpy as np
import pytest
from cases import assert_outcome, outcome, reloaded
from gymnasium import spaces
from worlds import Corridor, track

import rulenet as rn


def wander(model, amid=lambda: None, truncates=True):
    """Five episodes of 20 steps, in which action 1 pays above 0.5 and 0 below."""
    generator = np.random.default_rng(0)
    for _ in range(5):
        seen = [generator.random()]
        for step in range(20):
            pay = (seen[0] - 0.5) * (2 * model.choose(seen) - 1)
            if step > 1:
                amid()
            seen = [generator.random()]
            model.reward(pay, seen, truncated=truncates and step == 19)
        model.reset()
    return model.rules()


def explorer():
    model = rn.XCS(prediction="linear", explore_rate=1, random_state=0)
    return model.declare([(0, 1)], 2)


def test_the_replay_is_reviewed_in_an_episode_that_never_ends():
    model = rn.XCS(random_state=0).declare([(0, 1)], 2)
    for seen in np.random.default_rng(0).random((300, 1)):
        model.reward((seen[0] - 0.5) * (2 * model.choose(seen) - 1), [0.5])
    assert model.act([[0.1], [0.9]]).tolist() == [0, 1]


def test_reset_learns_from_waiting_steps_as_truncation_does():
    rules = wander(model := explorer(), truncates=False)
    assert rules.equals(wander(explorer()))
    assert model.act([[0.1], [0.9]]).tolist() == [0, 1]


def test_setting_a_parameter_amid_an_episode_loses_no_step():
    model = explorer()
    rules = wander(model, lambda: model.set_params(explore_rate=1))
    assert rules.equals(wander(explorer()))


def test_the_first_reward_is_shared_with_the_steps_before_it():
    model = rn.CompetitiveNetwork(output_rule="accumulation", random_state=0)
    before = model.declare(4, 1).action_values(0)
    for seen, pay in (0, 0), (3, 1):  # Their bits are opposite, and each has a bias.
        model.choose(seen)
        model.reward(pay, 3, terminated=bool(pay))
    twin = rn.CompetitiveNetwork(output_rule="accumulation", random_state=0)
    twin.declare(4, 1).choose(3)
    twin.reward(1, terminated=True)
    assert model.action_values(0) > max(twin.action_values(0), before)


def test_a_function_is_learned_further_on_other_bounds(tmp_path):
    near, far = (rn.RealFunction(np.sin, [bounds]) for bounds in [(0, 1), (10, 20)])
    model = rn.XCS(random_state=0).learn(near, 3000)
    before = outcome(model)
    assert model.evaluate(far) > 1
    assert_outcome(model, before)
    model = reloaded(model.learn(far, 5000), tmp_path)
    assert model.evaluate(far) < 0.1
    assert model.evaluate(near) < 0.05


class NoInfo(Corridor):
    def reset(self, **options):
        return super().reset(**options)[0]


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (NoInfo(), r"must return \(observation, info\)"),
        (track(step=np.zeros(1)), "a reward must be a finite number"),
        (Corridor(spaces.Discrete(2**62), lambda c: 2**60 + c), "to 9007199254740991"),
    ],
)
def test_an_environment_that_cannot_be_read_says_why(env, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        rn.XCS().learn(env, 1)


def test_a_refusal_shows_both_kinds_of_observation():
    with pytest.raises(ValueError, match=r"\(0 to 2\), not a number \(0 to 4\)"):
        rn.XCS().declare(3, 2).learn(Corridor(), 1)
