"""What every learner promises about its actions, its rules and a user's mistakes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cases import (
    ALL,
    MAZES,
    MAZES_ONLY,
    ONCE,
    SIZE,
    SMALL,
    VARIANTS,
    assert_outcome,
    copies,
    each,
    evolving,
    outcome,
    reloaded,
)
from sklearn.base import clone

import rulenet as rn
from rulenet.tasks.base import LESSON

FEW_RULES = "xcs", "cxcs"  # By default they find too few to fill a population.
each_learner = pytest.mark.parametrize("learner", VARIANTS.values(), ids=list(VARIANTS))
each_on_mux6 = each([case for case in ONCE if not case.is_maze])


def written(rules):
    """Keep the columns that tell one rule from another."""
    return rules.filter(["condition", "action", "effect"])


# Acting


@each(ALL)
def test_acting_and_evaluating_change_nothing(case):
    model = case.trained()
    first, second = (
        (model.evaluate(case.task), model.act(case.inputs()).tolist()) for _ in range(2)
    )
    assert first == second
    assert_outcome(model, case.uninterrupted())


@each(ALL)
def test_single_actions_equal_a_batch(case):
    model, rows = case.trained(2000, size=400), case.inputs(2 * LESSON + 600)
    actions = model.act(rows)
    assert len(set(actions)) > 1
    assert set(actions) <= set(case.task.schema.actions)
    some = np.r_[:16, 16 : len(rows) : 97]
    assert [model.act(row) for row in rows[some]] == actions[some].tolist()
    np.testing.assert_array_equal(model.act(rows[-300:]), actions[-300:])


@each(ONCE)
def test_act_takes_any_kind_of_array(case):
    model, rows = case.trained(), case.inputs()
    frozen = rows.astype(np.uint8)
    frozen.flags.writeable = False
    kinds = [rows.tolist(), rows == 1, rows / 1, np.asfortranarray(rows), frozen]
    for same in [*kinds, pd.DataFrame(rows), pd.DataFrame(rows == 1)]:
        np.testing.assert_array_equal(model.act(same), model.act(rows))
    assert model.act(rows[:0]).shape == (0,)


@each([case for case in SMALL if not case.name.startswith(("rbn", "xcs-net"))])
def test_match_agrees_with_the_table_of_rules(case):
    model, rows = case.trained(), case.inputs()
    rules = model.rules(text=False)
    symbols = np.array([list(condition) for condition in rules["condition"]])
    fits = ((symbols == "#") | (symbols == rows.astype(str)[:, None])).all(axis=2)
    assert fits.any()
    expected = np.where(fits, rules["action"].to_numpy(), -1)
    np.testing.assert_array_equal(model.match(rows), expected)


@each_on_mux6
def test_evaluate_is_the_accuracy_of_act(case):
    model, rows = case.trained(), np.arange(64)[:, None] >> np.arange(6) & 1
    right = [row[2 + 2 * row[0] + row[1]] for row in rows]
    assert model.evaluate(case.task) == np.mean(model.act(rows) == right)


@each(MAZES)
def test_evaluate_is_the_mean_walk_of_act(case):
    model, maze, steps = case.trained(size=400), case.task, 0
    seen = maze.observations
    for cell in range(len(seen)):
        for _ in range(maze.max_steps):
            cell, steps = maze.layout.moves[cell, model.act(seen[cell])], steps + 1
            if cell >= len(seen):
                break
    assert model.evaluate(maze) == steps / len(seen)


@each(SMALL)
def test_evaluating_before_learning_commits_to_nothing(case):
    model = case.new()
    assert 1 <= model.evaluate(rn.Maze("maze4")) <= 50
    if case.name not in MAZES_ONLY:
        assert 0 <= model.evaluate(rn.Multiplexer(11)) <= 1
    assert_outcome(model.learn(case.task, 500), case.uninterrupted())


# The population


@each(evolving(ALL))
@pytest.mark.parametrize("size", [2, 50])
def test_the_population_limit_holds_after_every_trial(case, size):
    if case.name == "acs":  # It keeps a rule for each action, and needs one more.
        size = max(size, 9)
    sizes = []

    def count(model):
        sizes.append(model.to_contents().arrays["numerosity"].sum())

    model = case.new(size=size).learn(case.task, 100, callback=count, every=1)
    assert len(sizes) == 100
    assert 0 < max(sizes) <= size
    assert sizes[-1] == copies(model.rules(text=False))


@each(SMALL)
def test_rules_are_distinct(case):
    assert not written(case.uninterrupted()[0]).duplicated().any()


@each(SMALL)
@pytest.mark.parametrize("trials", [None, 300])
def test_set_rules_round_trips(case, trials):
    model, other = case.trained(), case.new(seed=1)
    if trials:
        other.learn(case.task, trials)
    other.set_rules(rules := model.rules(), case.task)
    pd.testing.assert_frame_equal(other.rules(), rules, check_exact=True)
    np.testing.assert_array_equal(other.act(case.inputs()), model.act(case.inputs()))
    assert copies(other.learn(case.task, 300).rules(text=False)) <= SIZE


@each(SMALL)
def test_set_rules_round_trips_through_csv(case, tmp_path):
    rules = case.trained().rules()
    rules.to_csv(tmp_path / "rules.csv", index=False)
    table = pd.read_csv(tmp_path / "rules.csv", dtype=str)
    pd.testing.assert_frame_equal(case.new().set_rules(table, case.task).rules(), rules)


@each([case for case in evolving(SMALL) if case.name != "rbn-lcs"])  # It has too few.
def test_set_rules_fills_the_limit_and_refuses_more(case):
    source = replace(case, name=f"{case.name}-ga") if case.name in FEW_RULES else case
    rules = written(source.trained(size=200).rules(text=False))
    rules = rules.drop_duplicates("condition")
    model = case.trained(100, size=10).set_rules(rules[:10])
    before = outcome(model)
    assert sorted(written(before[0]).to_numpy().tolist()) == sorted(
        rules[:10].to_numpy().tolist()
    )
    with pytest.raises(ValueError, match=r"11 rules.*population_size of 10"):
        model.set_rules(rules[:11])
    assert_outcome(model, before)


@each(evolving(SMALL))
def test_a_model_without_rules_still_works(case, tmp_path):
    model = case.trained()
    rules = model.rules()
    model = reloaded(model.set_rules(rules[:0]), tmp_path)
    assert (len(model.rules()), list(model.rules())) == (0, list(rules))
    assert "0 distinct rules" in str(model)
    assert model.act([0] * case.width) in case.task.schema.actions
    assert len(model.learn(case.task, 50).rules(text=False)) > 0


@each(ONCE)
def test_bad_rules_are_refused_and_change_nothing(case):
    model = case.trained()
    rules = model.rules()
    spoiled = [
        (rules.drop(columns="action"), "'action'"),
        (rules.assign(condition="what"), "rule 1"),
        (rules.assign(condition=101), "condition"),
        (rules.assign(action="jump"), "jump"),
        (rules.assign(numerosity=0), "numerosity"),
        (rules.assign(numerosity=1.5), "numerosity"),
        (rules.assign(numerosity=np.nan), "numerosity"),
        (rules.assign(numerosity=1e30), "population_size"),
        (rules.assign(colour=1), "colour"),
    ]
    if case.has_fixed_rules:
        spoiled.append((rules[1:], "conditions are fixed"))
    for table, cause in spoiled:
        with pytest.raises(ValueError, match=cause):
            model.set_rules(table)
    assert_outcome(model.learn(case.task, 100), case.uninterrupted(600))


# Parameters and bad input


@each(ONCE)
def test_clone_keeps_the_parameters_and_nothing_learned(case):
    fresh = clone(model := case.trained())
    assert fresh.get_params() == model.get_params()
    assert not hasattr(fresh, "history_")
    assert_outcome(fresh.learn(case.task, 500), outcome(model))


@each_learner
def test_parameters_are_keyword_only(learner):
    with pytest.raises(TypeError, match="positional"):
        learner(100)


@each_learner
def test_a_misspelled_parameter_is_named(learner):
    with pytest.raises((TypeError, ValueError), match="populaton_size"):
        learner(populaton_size=50)
    with pytest.raises(ValueError, match=r"populaton_size.*'population_size'"):
        learner().set_params(populaton_size=50)
    with pytest.raises(ValueError, match="populaton_size"):
        learner().populaton_size = 50


@each_learner
@pytest.mark.parametrize("value", [-0.1, -1, np.nan, "fast", [1]])
def test_every_parameter_refuses_nonsense(learner, value):
    for name in learner().get_params():
        is_allowed = name == "failure_signal" and value in (-0.1, -1)
        with pytest.raises(ValueError, match=name):
            learner(**{name: value - 1 if is_allowed else value})


@each(ONCE)
def test_a_failed_set_params_changes_nothing(case):
    model = case.new()
    with pytest.raises(ValueError, match="population_size"):
        model.set_params(random_state=5, population_size=-1)
    assert model.get_params() == case.new().get_params()


@each(ONCE)
def test_learn_refuses_bad_arguments(case):
    for name, value in [
        ("trials", -1),
        ("trials", 1.5),
        ("trials", True),
        ("task", "mux6"),
        ("callback", 3),
        ("every", 0),
    ]:
        with pytest.raises((TypeError, ValueError), match=name):
            case.new().learn(**{"task": case.task, "trials": 10, name: value})


@each(SMALL)
def test_act_refuses_a_bad_observation(case):
    model, width = case.trained(10), case.width
    start = [0] * (width - 1)
    for observation, cause in [
        (start, f"{width} values.*{width - 1}"),
        (np.zeros((3, width + 1)), f"{width} values.*{width + 1}"),
        ([], f"{width} values.*0"),
        (np.zeros((2, 2, width)), "dimensions"),
        (None, f"{width} values"),
        ([*start, 2], "must be 0 or 1.* 2"),
        ([*start, 256], "256"),
        ([0.5, *start], "must be 0 or 1.* 0.5"),
        ([*start, np.nan], "nan"),
        ([*start, None], "None"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.act(observation)


@each(SMALL)
def test_a_task_of_another_shape_is_refused(case):
    model, own = case.trained(), f"{case.width} input bits"
    with pytest.raises(ValueError, match=f"{own}.*11 input bits"):
        model.learn(rn.Multiplexer(11), 10)
    with pytest.raises(ValueError, match=f"{own}.*5 input bits"):
        model.evaluate(rn.Parity(5))
    assert_outcome(model, case.uninterrupted())


@each([case for case in ONCE if case.name in MAZES_ONLY])
def test_a_learner_of_mazes_says_why_it_refuses_single_steps(case):
    model, task = case.new(), rn.Multiplexer(6)
    with pytest.raises(ValueError, match=r"ends after one step.*use XCS"):
        model.learn(task, 10)
    with pytest.raises(ValueError, match="ends after one step"):
        model.evaluate(task)
    assert_outcome(model.learn(case.task, 500), case.uninterrupted())


@each_on_mux6
def test_a_failed_first_lesson_commits_to_nothing(case):
    model = case.new()
    with pytest.raises(ValueError, match="0 or 1"):
        model.learn(rn.BooleanTask(sum, 3), 10)
    assert_outcome(model.learn(case.task, 500), case.uninterrupted())


@each_learner
def test_calls_before_learning_say_what_to_call(learner):
    with pytest.raises(ValueError, match="call learn"):
        learner().act([0] * 6)
    with pytest.raises(ValueError, match="call learn"):
        learner().rules()
