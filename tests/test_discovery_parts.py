"""The compiled parts of a review, each beside a plain and slow version."""

import numpy as np
import pytest
from scipy import stats

from rulenet.compiled.rng import Rng
from rulenet.systems.discovery import slopes
from rulenet.systems.discovery.evidence import NodeSteps
from rulenet.systems.discovery.growth import Grower, InputFacts
from rulenet.systems.discovery.replay import Steps
from rulenet.systems.discovery.revision import revise
from rulenet.systems.discovery.rules import widened_boxes_of
from rulenet.systems.discovery.tree import Tree, leaves_of
from rulenet.systems.discovery.values import state_values, value

each_seed = pytest.mark.parametrize("seed", range(4))


def steps_of(inputs, actions, rewards, leads_on=False):
    count = len(inputs)
    return Steps(
        inputs,
        actions.astype(np.int16),
        rewards.astype(float),
        np.zeros(count, bool) | leads_on,
        np.zeros(count),
        np.zeros((count, 1), np.uint8),
    )


def quiz(seed, function, count=3000, width=6):
    random = np.random.default_rng(seed)
    inputs = random.integers(2, size=(count, width), dtype=np.uint8)
    actions = random.integers(2, size=count)
    return steps_of(inputs, actions, 1000 * (actions == function(inputs, random)))


def grower_of(steps):
    width, rows = steps.inputs.shape[1], np.argsort(steps.actions, kind="stable")
    facts = InputFacts(np.zeros(width, np.uint8), np.zeros(width, np.int64), 1)
    return Grower(steps, rows, facts, 2, Rng(np.arange(1, 5, dtype=np.uint64)))


def grown(steps, most_leaves=100):
    grower = grower_of(steps)
    grower.aim_at(steps.rewards, 0.0)
    return grower.grow(Tree.blank(), most_leaves)


def either_pair(x, _):
    return x[:, 0] & x[:, 1] | x[:, 2] & x[:, 3]


def leaning(x, random):
    return random.random(len(x)) < 0.2 + x @ random.random(x.shape[1]) / 6


@each_seed
def test_evidence_for_payoffs_of_two_values_is_the_g_test(seed):
    steps = quiz(seed, leaning, 300)
    rows = np.argsort(steps.actions, kind="stable")
    node = NodeSteps(steps, steps.rewards, rows, np.zeros(1), np.zeros((2, 6)))
    groups, _ = node.survey(0, len(rows))
    tables = (
        stats.contingency.crosstab(steps.inputs[own, 1], steps.rewards[own]).count
        for own in (steps.actions == 0, steps.actions == 1)
    )
    tests = (stats.chi2_contingency(t, False, "log-likelihood") for t in tables)
    assert node.evidence(groups, 1, 0.5) == pytest.approx(sum(t[0] for t in tests))


@each_seed
def test_the_root_tests_the_input_that_explains_most(seed):
    steps = quiz(seed, leaning)
    sides = [steps.actions == action for action in (0, 1)]
    explained = [
        sum(
            own.sum() * np.corrcoef(x[own], steps.rewards[own])[0, 1] ** 2
            for own in sides
        )
        for x in steps.inputs.T
    ]
    tree, squares = grown(steps)
    assert tree.is_sound(6) and tree.columns[0] == np.argmax(explained)
    cells = 2 * leaves_of(tree, steps.inputs) + steps.actions
    plain = sum(
        steps.rewards[cells == c].var() * (cells == c).sum() for c in set(cells)
    )
    assert squares == pytest.approx(plain)


@each_seed
def test_noise_is_pruned_away_and_a_limit_is_kept(seed):
    noise = quiz(seed, lambda x, random: random.integers(2, size=len(x)))
    assert len(grown(noise).tree.children) == 1
    assert 1 < len(grown(quiz(seed, either_pair), 4).tree.children) <= 7


@each_seed
def test_a_tests_merit_is_what_crossing_over_would_cost(seed):
    steps = quiz(seed, leaning, 500)
    tree = Tree.complete(np.array([2, 0]), np.full(2, 0.5))
    predictions = value(tree, steps, 2, 0.0).estimates.predictions
    merits = revise(
        tree, steps, np.arange(500), steps.rewards, predictions, np.zeros(6)
    )

    def mean_square(inputs):
        expected = predictions[leaves_of(tree, inputs), steps.actions]
        return np.mean((steps.rewards - expected) ** 2)

    flipped = steps.inputs ^ np.eye(6, dtype=np.uint8)[2]
    assert merits[0] == pytest.approx(mean_square(flipped) - mean_square(steps.inputs))


@each_seed
def test_a_widened_rule_is_exact_and_needs_each_of_its_tests(seed):
    steps = quiz(seed, either_pair)
    tree = Tree.complete(np.random.default_rng(seed).permutation(5), np.full(5, 0.5))
    boxes = widened_boxes_of(tree, value(tree, steps, 2, 0.0).estimates, 6, steps)
    assert len(boxes.bounds) == 6  # The function's prime implicants.
    for bounds, predictions in zip(boxes.bounds, boxes.predictions, strict=True):
        fails = (steps.inputs <= bounds[:, 0]) | (steps.inputs > bounds[:, 1])
        is_wrong = steps.rewards != predictions[steps.actions]
        assert not is_wrong[~fails.any(axis=1)].any()
        for column in np.flatnonzero(fails.any(axis=0)):
            assert is_wrong[fails[:, column] & (fails.sum(axis=1) == 1)].any()


def walk(seed, count=400):
    random = np.random.default_rng(seed)
    leads_on = (random.random(count) < 0.9) & (np.arange(count) < count - 1)
    inputs, actions = random.random((count, 2)), random.integers(3, size=count)
    return steps_of(inputs, actions, random.normal(size=count), leads_on)


@each_seed
def test_state_values_solve_the_sampled_process(seed):
    steps = walk(seed)
    states = (6 * steps.inputs[:, 0]).astype(np.int64)
    values = np.zeros(6)
    for _ in range(150):
        payoffs = steps.rewards + 0.9 * steps.leads_on * values[np.roll(states, -1)]
        values = np.array(
            [
                max(
                    payoffs[(states == s) & (steps.actions == a)].mean()
                    for a in range(3)
                )
                for s in range(6)
            ]
        )
    fast = state_values(states, steps, steps.rewards, 3, 0.9)
    np.testing.assert_allclose(fast, values, rtol=1e-4)


@each_seed
def test_looking_back_gives_the_lambda_return(seed):
    steps = walk(seed)
    steps.values[:] = steps.inputs[:, 0]

    def payoff(row):
        if not steps.leads_on[row]:
            return steps.rewards[row]
        ahead = 0.3 * steps.values[row + 1] + 0.7 * payoff(row + 1)
        return steps.rewards[row] + 0.9 * ahead

    plain = [payoff(row) for row in range(400)]
    np.testing.assert_allclose(slopes.look_back(steps, 0.9, 0.7), plain)


@each_seed
def test_slopes_keep_a_difference_of_states_from_passing_for_one_of_actions(seed):
    steps = walk(seed, 3000)
    numbers = (steps.inputs - 0.5) * 12**0.5
    steps.actions[:] = numbers[:, 0] + 3 * steps.rewards > 0
    payoffs = 5 * numbers[:, 0] - steps.actions
    estimates, _ = slopes.fit(np.zeros(3000, np.int64), (1, 2), steps, numbers, payoffs)
    assert payoffs[steps.actions == 1].mean() > payoffs[steps.actions == 0].mean()
    np.testing.assert_allclose(np.diff(estimates.predictions), -1, atol=0.02)
