"""The simulator of a policy's search, beside a plain one that plays game by game."""

import numpy as np
import pytest
from gymnasium import Env, spaces
from gymnasium.wrappers import TimeLimit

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
        smooth = products(point.clip(*model.frame[2:])) @ model.weights[root]
        *change, reward = model.misses[near] + smooth[: len(model.units)] * model.units
        state = state * model.is_smooth + change
        total += reward - courts.penalty * np.clip(distances.min() - TRUST, 0, TRUST)
        if model.is_terminal[near]:
            break
    return total, np.array(trace)


@pytest.mark.parametrize(
    ("width", "actions"),
    [(2, spaces.Box(-2, 2)), (3, spaces.Discrete(3)), (7, spaces.Discrete(2))],
)
def test_many_games_at_once_end_as_each_would_alone(width, actions):
    env = TimeLimit(Drift(width, actions), 30)
    search = rn.RuleNetPolicy(random_state=0).learn(env, 900)._search
    interface, replay = search.interface, search.replay
    real = replay.transitions(search.steps)
    simulator = Simulator(interface, real, replay.starts, 30, WARY)
    generator, policies = np.random.default_rng(0), []
    for rules in 1, 2, 3, 1, 2:
        policy = DecisionList.of_formulas(np.zeros((interface.outputs, 1 + width)))
        for rule in range(rules - 1):
            policy = policy.split(rule, rule, generator.normal(0, 0.3), rule == 0)
        policy.weights[:] = generator.normal(size=policy.weights.shape)
        policies.append(policy)
    seeds = generator.integers(10**6, 2**31, size=COURTS // 2)
    results = simulator.play(Games(policies, seeds, 20))
    assert len(set(results.steps.flat)) > 3
    for place, game in np.ndindex(results.returns.shape):
        seed = int(seeds[game])
        total, trace = plain_game(simulator.courts, policies[place], seed, 20)
        assert results.steps[place, game] == len(trace)
        assert results.returns[place, game] == pytest.approx(total, abs=1e-3)
        moments = (np.arange(GLIMPSES) * len(trace) + seed % len(trace)) // GLIMPSES
        glimpses = results.glimpses[place, game]
        np.testing.assert_allclose(glimpses, trace[moments], atol=1e-3)


def test_a_round_whose_games_have_changed_begins_again(monkeypatch):
    """So it goes with a policy that another release saved amid a round."""
    env = TimeLimit(Drift(2, spaces.Discrete(2)), 30)
    policy = rn.RuleNetPolicy(random_state=0).learn(env, 200)
    before = policy.steps_
    assert not policy._search.has_begun
    monkeypatch.setattr("rulenet.estimators.policy.contests.FIRST_SEED", 10**9)
    assert policy.learn(env, 60).steps_ > before
    assert not policy._search.has_begun
