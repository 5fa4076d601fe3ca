"""The simulator of a policy's search, beside a plain one that plays game by game."""

from math import cos, sin

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import Env, spaces
from gymnasium.wrappers import TimeLimit, TransformObservation

import rulenet as rn
from rulenet.compiled.cubics import CUBICS, MAX_COORDINATES, set_cubics, terms_of
from rulenet.compiled.jit import kernel
from rulenet.estimators.policy.contests import GLIMPSES, Games
from rulenet.estimators.policy.dynamics import DRAWS
from rulenet.estimators.policy.lists import DecisionList
from rulenet.estimators.policy.simulator import COURTS, TRUST, WARY, Simulator


@kernel
def _cubics(weights, point, totals):
    set_cubics(weights, point, totals)


def products(point):
    return np.array([np.prod(point[list(term)]) for term in terms_of(len(point))])


@pytest.mark.parametrize("coordinates", range(1, MAX_COORDINATES + 1))
def test_cubics_are_the_weighted_sums_of_their_terms(coordinates):
    generator = np.random.default_rng(coordinates)
    point = generator.standard_normal(coordinates, np.float32)
    terms = products(point.astype(float))
    assert len(terms) == (coordinates + 1) * (coordinates + 2) * (coordinates + 3) // 6
    weights = generator.standard_normal((len(terms), CUBICS), np.float32)
    compiled, interpreted = np.empty((2, CUBICS), np.float32)
    _cubics(weights, point, compiled)
    set_cubics(weights, point, interpreted)
    np.testing.assert_array_equal(compiled, interpreted)
    np.testing.assert_allclose(compiled, terms @ weights, atol=1e-4)


class Drift(Env):
    """Numbers that drift, pushed by the action, until the first strays too far."""

    def __init__(self, width, action_space):
        self.observation_space = spaces.Box(-9, 9, (width,), float)
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.normal(0, 0.3, self.observation_space.shape)
        return self.state, {}

    def step(self, action):
        push = 0.2 * (float(np.sum(action)) - 0.7)
        self.state = 0.9 * self.state + 0.1 * np.sin(self.state[::-1]) + push
        return self.state, self.state[-1], abs(self.state[0]) > 1, False, {}


def expect(model, polynomial, root, point):
    totals = products(point.clip(*model.frame[2:])) @ model.weights[polynomial, root]
    return totals[: len(model.units)] * model.units


def moved(model, state, effects, share):
    after = state * (model.is_smooth | (share < 1)) + share * effects[:-1]
    for x, y in model.angles:
        angle = np.arctan2(state[y], state[x]) + share * 4 * np.arctan(effects[x])
        after[[x, y]] = np.hypot(*state[[x, y]]) * np.array([cos(angle), sin(angle)])
    return after


def simulator_of(env, steps):
    search = rn.RuleNetPolicy(random_state=0).learn(env, steps)._search
    real = search.replay.transitions(search.steps)
    return Simulator(search.interface, real, search.replay.starts, 500, WARY)


def plain_game(courts, policy, seed, horizon):
    """Give the return, and the states that were passed."""
    model, tree, total, chance = courts.dynamics, courts.dynamics.neighbours, 0, seed
    state, trace = courts.starts[seed % len(courts.starts)], []
    for _ in range(horizon):
        trace.append(state)
        outputs = policy.scores(state[None])[0].clip(*courts.limits.T)
        is_discrete = model.frame.shape[1] == len(state)
        node = root = outputs.argmax() if is_discrete else 0
        point = np.r_[state, [] if is_discrete else outputs]
        point = (point - model.frame[0]) * model.frame[1]
        while tree.child[node] != node:
            node = tree.child[node] + (point[tree.column[node]] > tree.threshold[node])
        chance = chance * 48271 % (2**31 - 1)
        shares = np.array([chance >> 7 * draw & 1023 for draw in range(DRAWS)])
        drawn = tree.first[node] + shares * tree.steps[node] // 1024
        distances = np.linalg.norm(tree.points[drawn] - point, axis=1)
        near = drawn[distances.argmin()]
        expected = expect(model, 0, root, point)
        reward = expected[-1] + model.misses[near, -1]
        if len(model.weights) == 2:
            middle = moved(model, state, expected, 0.5)
            point[: len(state)] += (middle - state) * model.frame[1, : len(state)]
            expected = expect(model, 1, root, point)
        state = moved(model, state, expected + model.misses[near], 1)
        total += reward - courts.penalty * np.clip(distances.min() - TRUST, 0, TRUST)
        if model.is_terminal[near]:
            break
    return total, np.array(trace)


@pytest.fixture(scope="module")
def acrobot():
    return simulator_of(gym.make("Acrobot-v1"), 9000)


@pytest.mark.parametrize(
    ("width", "actions"),
    [(2, spaces.Box(-2, 2)), (3, spaces.Discrete(3)), (7, spaces.Discrete(2))],
)
def test_many_games_at_once_end_as_each_would_alone(width, actions):
    results = compare_games(simulator_of(TimeLimit(Drift(width, actions), 30), 900))
    assert len(set(results.steps.flat)) > 3


def test_so_do_games_with_an_input_that_is_a_whole_number():
    def with_a_sign(seen):
        return np.r_[seen, seen[0] > 0]

    space = spaces.Box(-9, 9, (3,), float)
    env = TransformObservation(Drift(2, spaces.Discrete(2)), with_a_sign, space)
    simulator = simulator_of(TimeLimit(env, 30), 900)
    assert simulator.courts.dynamics.is_smooth.tolist() == [True, True, False]
    compare_games(simulator)


def test_so_do_games_with_angles_and_a_second_polynomial(acrobot):
    model = acrobot.courts.dynamics
    assert (model.angles.tolist(), len(model.weights)) == ([[0, 1], [2, 3]], 2)
    compare_games(acrobot)


def test_simulated_angles_stay_on_their_circles(acrobot):
    weights = np.zeros((3, 7))
    weights[2, -1], weights[0, -1] = 1, -1  # It swings up.
    games = Games([DecisionList.of_formulas(weights)], np.arange(1, 9), 300)
    states = acrobot.play(games).states
    assert states[:, 2].min() < 0
    np.testing.assert_allclose(np.hypot(states[:, 0:4:2], states[:, 1:4:2]), 1, 1e-5)


def compare_games(simulator):
    width, outputs = simulator.width, len(simulator.courts.outputs)
    generator, policies = np.random.default_rng(0), []
    for rules in 1, 2, 3, 1, 2:
        policy = DecisionList.of_formulas(np.zeros((outputs, 1 + width)))
        for rule in range(rules - 1):
            policy = policy.split(rule, rule, generator.normal(0, 0.3), rule == 0)
        policy.weights[:] = generator.normal(size=policy.weights.shape)
        policies.append(policy)
    seeds = generator.integers(10**6, 2**31, size=COURTS // 2)
    results = simulator.play(Games(policies, seeds, 20))
    for place, game in np.ndindex(results.returns.shape):
        seed = int(seeds[game])
        total, trace = plain_game(simulator.courts, policies[place], seed, 20)
        assert results.steps[place, game] == len(trace)
        assert results.returns[place, game] == pytest.approx(total, abs=1e-3)
        moments = (np.arange(GLIMPSES) * len(trace) + seed % len(trace)) // GLIMPSES
        glimpses = results.glimpses[place, game]
        np.testing.assert_allclose(glimpses, trace[moments], atol=1e-3)
    return results


def test_a_round_whose_games_have_changed_begins_again(monkeypatch):
    """So it goes with a policy that another release saved amid a round."""
    env = TimeLimit(Drift(2, spaces.Discrete(2)), 30)
    policy = rn.RuleNetPolicy(random_state=0).learn(env, 200)
    before = policy.steps_
    assert not policy._search.has_begun
    monkeypatch.setattr("rulenet.estimators.policy.contests.FIRST_SEED", 10**9)
    assert policy.learn(env, 60).steps_ > before
    assert not policy._search.has_begun
