"""ACS and ACS2: each learning case by hand, then whole mazes."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulenet as rn
from rulenet.systems.anticipatory.acs import ACS
from rulenet.systems.anticipatory.acs2 import ACS2

NORTH, EAST = 0, 2
MAZE5 = rn.Maze("maze5")
# In both, a trial is one step east. They look alike but for food to the north-east.
CELL = rn.Maze.from_text("****\n*.F*\n****")
OTHER_CELL = rn.Maze.from_text("*****\n**F**\n*.FF*\n*****")

ANYTHING = "################"
BEFORE, AFTER = "####11######10##", "####10######00##"  # What the step in CELL changes.
FOOD_EAST, WALL_EAST = "####11##########", "####10##########"
WALL_WEST, EMPTY_NORTH = "############10##", "00##############"

both = pytest.mark.parametrize("learner", [ACS, ACS2])
variants = pytest.mark.parametrize(
    ("learner", "parameters"),
    [
        (ACS, {}),
        (ACS, {"reward_rule": "bucket_brigade", "selection": "roulette"}),
        (ACS2, {}),
        (ACS2, {"ga": "niche", "ga_threshold": 10, "unchanging_limit": 2}),
    ],
)


def rule(condition, effect, **statistics):
    usual = {"action": EAST, "quality": 0.6, "prediction": 100.0}
    return {"condition": condition, "effect": effect} | usual | statistics


def greedy(learner, *rules, maze=CELL, **parameters):
    usual = {"explore_rate": 0, "learning_rate": 0.5, "random_state": 0}
    return learner(**usual | parameters).set_rules(list(rules), maze)


def learned(model, column="quality"):
    """Give a column by condition and effect, for the rules that expect a change."""
    rules = model.rules().set_index(["condition", "effect"])
    return rules.query("effect != @ANYTHING")[column].round(9).to_dict()


@both
def test_an_expected_change_raises_quality(learner):
    model = greedy(learner, rule(BEFORE, AFTER)).learn(CELL, 1)
    assert learned(model) == {(BEFORE, AFTER): 0.8}
    # The exploit trial is paid too: 100, then 550, then 775.
    assert learned(model, "prediction") == {(BEFORE, AFTER): 775}


@pytest.mark.parametrize(("learner", "parent"), [(ACS, 0.6), (ACS2, 0.3)])
def test_a_missed_change_is_specified_in_a_child(learner, parent):
    model = greedy(learner, rule(FOOD_EAST, WALL_EAST)).learn(CELL, 1)
    child = 0.5 if learner is ACS else 0.75  # ACS2 covers too, and finds the child.
    assert learned(model) == {(FOOD_EAST, WALL_EAST): parent, (BEFORE, AFTER): child}


def test_acs_cannot_correct_an_attribute_that_it_tests():
    model = greedy(ACS, rule(BEFORE, WALL_EAST)).learn(CELL, 1)
    assert learned(model) == {(BEFORE, WALL_EAST): 0.3}


def test_acs2_covers_when_no_rule_was_right():
    model = greedy(ACS2, rule(WALL_WEST, EMPTY_NORTH)).learn(CELL, 1)
    assert learned(model) == {(WALL_WEST, EMPTY_NORTH): 0.3, (BEFORE, AFTER): 0.5}


@both
def test_an_inadequate_rule_is_deleted_with_all_its_copies(learner):
    poor = rule(WALL_WEST, EMPTY_NORTH, quality=0.15, numerosity=3)
    assert (WALL_WEST, EMPTY_NORTH) not in learned(greedy(learner, poor).learn(CELL, 1))


@pytest.mark.parametrize(("learner", "parent"), [(ACS, 0.65), (ACS2, 0.3)])
def test_a_mark_leads_to_a_test_of_an_unchanging_attribute(learner, parent):
    model = greedy(learner, rule(BEFORE, AFTER)).learn(OTHER_CELL, 1).learn(CELL, 1)
    assert learned(model)[BEFORE, AFTER] == parent
    assert learned(model)["##1011######10##", AFTER] == 0.5


def test_unchanging_limit_caps_such_tests():
    model = greedy(ACS2, rule(BEFORE, AFTER), unchanging_limit=0)
    model.learn(OTHER_CELL, 1).learn(CELL, 1)
    assert [key for key in learned(model) if key[1] == AFTER] == [(BEFORE, AFTER)]


@both
def test_set_rules_clears_the_marks(learner):
    model = greedy(learner, rule(BEFORE, AFTER)).learn(OTHER_CELL, 1)
    model.set_rules([rule(BEFORE, AFTER)]).learn(CELL, 1)
    assert learned(model) == {(BEFORE, AFTER): 0.8}


def test_a_useless_action_fails_in_acs_but_is_an_outcome_in_acs2():
    def bumping(learner):
        rules = learner(random_state=0).learn(CELL, 300).rules()
        return rules[rules.action == NORTH].squeeze()

    assert bumping(ACS).quality < 0.1  # As a root, it is kept.
    assert bumping(ACS2).quality > 0.9
    assert bumping(ACS2).text == "always: go north, then expect no change"


@pytest.mark.parametrize(("experience", "subsumes"), [(30, True), (5, False)])
def test_only_an_experienced_rule_subsumes(experience, subsumes):
    general = rule(FOOD_EAST, AFTER, quality=0.92, experience=experience)
    partial = rule(FOOD_EAST, WALL_EAST, experience=1)
    qualities = learned(greedy(ACS2, general, partial).learn(CELL, 1))
    assert ((BEFORE, AFTER) not in qualities) == subsumes
    assert qualities[FOOD_EAST, AFTER] == (0.98 if subsumes else 0.96)


@pytest.mark.parametrize(
    ("reward_rule", "first"), [("discounted", 0.5 * 0.8 * 400), ("bucket_brigade", 400)]
)
def test_the_reward_rules_of_acs(reward_rule, first):
    """With quality held still, the first of two steps is paid from the second."""
    maze = rn.Maze.from_text("*****\n*..F*\n*****", reward=400)
    far, near = ("####00######10##", "####11######00##"), (FOOD_EAST, WALL_EAST)
    rules = rule(*far), rule(*near, quality=0.8, prediction=400)
    settings = {"learning_rate": 1e-15, "reward_rate": 1, "discount": 0.5}
    model = greedy(ACS, *rules, maze=maze, reward_rule=reward_rule, **settings)
    assert learned(model.learn(maze, 20), "prediction")[far] == pytest.approx(first)


def test_exploration_bias_seeks_what_is_least_known():
    def unevenness(bias):
        models = (ACS2(exploration_bias=bias, random_state=s) for s in range(10))
        rules = (m.set_params(explore_rate=1).learn(CELL, 6).rules() for m in models)
        return np.mean([r.quality.max() - r.quality.min() for r in rules])

    assert unevenness(1) < unevenness(0) / 2


def test_the_ga_generalises_and_keeps_the_model():
    off, on = (
        ACS2(ga=ga, random_state=0).learn(MAZE5, 3000) for ga in ("off", "niche")
    )
    assert on.summary()["specificity"] < off.summary()["specificity"] - 0.1
    assert on.rules().numerosity.max() > 1 == off.rules().numerosity.max()
    assert on.knowledge(MAZE5) > 0.98
    assert on.evaluate(MAZE5) < 1.3 * MAZE5.optimum


def test_the_ga_thins_an_action_set():
    settings = {"ga": "niche", "ga_threshold": 0, "action_set_limit": 5}
    model = greedy(ACS2, rule(BEFORE, AFTER, numerosity=30), **settings)
    assert 3 <= model.learn(CELL, 1).rules().numerosity.sum() <= 5


@pytest.mark.parametrize(("learner", "bar"), [(ACS, 5.5), (ACS2, 4.75)])
def test_maze5_is_solved(learner, bar):
    models = (learner(random_state=seed).learn(MAZE5, 3000) for seed in range(10))
    assert np.mean([model.evaluate(MAZE5) for model in models]) <= bar


@pytest.mark.parametrize("name", ["woods1", "maze4", "maze6", "woods14"])
def test_acs2_learns_the_whole_model_and_the_shortest_paths(name):
    maze = rn.Maze(name)
    model = ACS2(random_state=0).learn(maze, 5000)
    assert model.evaluate(maze) <= 1.05 * maze.optimum
    assert model.knowledge(maze, per_action=True).tolist() == [1] * 8


@both
def test_knowledge_counts_reliable_and_right_rules_only(learner):
    def knowledge(*rules, **options):
        return greedy(learner, *rules).knowledge(CELL, **options)

    right = rule(BEFORE, AFTER, quality=0.95)
    assert knowledge(right) == 1
    assert knowledge(rule(BEFORE, AFTER, quality=0.85)) == 0
    assert knowledge(rule(BEFORE, WALL_EAST, quality=0.95)) == 0
    assert knowledge(right | {"action": NORTH}) == 0
    shares = knowledge(right, per_action=True)
    assert shares[EAST] == 1 and np.isnan(np.delete(shares, EAST)).all()


def test_rules_read_in_words():
    assert greedy(ACS2, rule(BEFORE, AFTER)).rules().text[0] == (
        "food east, wall west: go east, then expect wall east, empty west"
    )


@variants
@pytest.mark.parametrize("size", [None, 50])
def test_learning_resumes_exactly(learner, parameters, size):
    whole, split = (
        learner(random_state=1, population_size=size, **parameters) for _ in range(2)
    )
    split = pickle.loads(pickle.dumps(split.learn(MAZE5, 77)))
    split.evaluate(MAZE5), split.knowledge(MAZE5)
    split.learn(MAZE5, 123), whole.learn(MAZE5, 200)
    pd.testing.assert_frame_equal(split.rules(), whole.rules(), check_exact=True)
    pd.testing.assert_frame_equal(split.history_, whole.history_, check_exact=True)


@variants
@pytest.mark.parametrize("size", [9, 50])
def test_the_limit_holds_after_every_trial(learner, parameters, size):
    totals = []

    def count(model):
        totals.append(model.rules(text=False).numerosity.sum())

    model = learner(population_size=size, random_state=0, **parameters)
    model.learn(MAZE5, 60, callback=count, every=1)
    assert max(totals) == size
    if learner is ACS:
        assert (model.rules().condition == ANYTHING).sum() == 8


@both
def test_the_size_of_the_reward_changes_nothing(learner):
    small = learner(random_state=0).learn(rn.Maze("maze5", reward=1), 100).rules()
    large = learner(random_state=0).learn(MAZE5, 100).rules()
    assert small.text.equals(large.text)
    assert np.allclose(1000 * small.prediction, large.prediction)


@both
def test_rules_survive_a_round_trip(learner):
    model = learner(random_state=0).learn(MAZE5, 200)
    copy = learner().set_rules(model.rules(), MAZE5)
    pd.testing.assert_frame_equal(copy.rules(), model.rules())
    assert copy.evaluate(MAZE5) == model.evaluate(MAZE5)


@variants
def test_any_marks_and_qualities_in_a_file_are_safe(learner, parameters):
    model = learner(random_state=0, population_size=300, **parameters)
    contents = model.learn(MAZE5, 20).to_contents()
    marks = contents.arrays["marks"]
    marks[:] = np.random.default_rng(0).integers(-(2**63), 2**63, marks.shape)
    contents.arrays["quality"][:] = 1e100
    assert learner.from_contents(contents).learn(MAZE5, 50).summary()["rules"] <= 300


@both
@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([{"condition": BEFORE, "action": EAST}], "'effect'"),
        ([rule(BEFORE, "10")], "rule 1: an effect is 16 symbols"),
        ([rule(BEFORE, None)], "rule 1: an effect is 16 symbols"),
        ([rule("1" + ANYTHING[1:], AFTER)], "only some of 'north'"),
        ([rule(BEFORE, AFTER, quality=2)], "quality cannot be above 1"),
        ([rule(BEFORE, AFTER, numerosity=11)], "population_size of 10"),
    ],
)
def test_bad_rules_are_refused(learner, rules, message):
    with pytest.raises(ValueError, match=message):
        learner(population_size=10).set_rules(rules, CELL)


@both
def test_what_makes_no_sense_is_refused(learner):
    model = learner()
    with pytest.raises(ValueError, match="ends after one step"):
        model.learn(rn.Multiplexer(6), 10)
    with pytest.raises(ValueError, match="pass task="):
        model.set_rules([rule(BEFORE, AFTER)])
    with pytest.raises(TypeError, match="on a Maze"):
        model.knowledge(rn.Multiplexer(6))
    with pytest.raises(ValueError, match="no rules yet"):
        model.knowledge(MAZE5)


def test_acs_needs_room_for_more_than_its_roots():
    with pytest.raises(ValueError, match="population_size must be above"):
        ACS(population_size=8).learn(MAZE5, 1)


@pytest.mark.parametrize(("caution", "action"), [(0, 0), (1, 1)])
def test_a_cautious_bid_allows_for_an_unsteady_payoff(caution, action):
    maze = rn.Maze("woods1")
    rule = ACS2(random_state=0).learn(maze, 200).rules().iloc[0]
    twins = [
        {"action": 0, "prediction": 900, "error": 200},
        {"action": 1, "prediction": 800, "error": 0},
    ]
    rules = [rule[["condition", "effect"]].to_dict() | twin for twin in twins]
    model = ACS2(caution=caution).set_rules(rules, maze)
    cell = model.match(maze.observations)[:, 0].argmax()
    assert model.act(maze.observations[cell]) == action


@pytest.mark.parametrize("seed", range(4))
def test_a_rule_that_matches_near_and_far_from_food_makes_no_loop(seed):
    maze = rn.Maze.from_file(Path(__file__).with_name("acs2_loops.txt"))
    model = ACS2(random_state=seed).learn(maze, 2000)
    assert {model.learn(maze, 500).evaluate(maze) for _ in range(8)} == {maze.optimum}
