"""`memory=k`: the window beside a plain list of steps, and what it solves."""

import copy

import gymnasium
import pytest

import rulenet as rn

WOODS = rn.Maze("woods101")
TABLE = {"ga": "off", "explore_rate": 0.85, "random_state": 0}  # A rule a window.


def window(steps, k, actions):
    """Encode (action that led here, observation) pairs as rules should see them."""
    steps = [(None, steps[0][1])] * k + steps
    row = list(steps[-1][1])
    for ago in range(1, k + 1):
        row += [steps[-ago][0] == action for action in range(actions)]
        row += list(steps[-ago - 1][1])
    return "".join(str(int(bit)) for bit in row)


def matching(model, observation):
    conditions = model.rules(text=False)["condition"]
    return set(conditions[model.match(observation) >= 0])


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("as_env", [False, True])
def test_rules_see_the_last_steps_and_a_bump_is_none(k, as_env):
    env = WOODS.to_env()
    model = rn.XCS(memory=k, **TABLE).learn(env if as_env else WOODS, 300)
    for seed in range(10):
        model.reset()
        observation, is_over = env.reset(seed=seed)[0], False
        steps = [(None, observation)]
        while not is_over and len(steps) < 6:
            assert matching(model, observation) == {window(steps, k, 8)}
            action = model.act(observation)
            assert matching(model, observation) == {
                window(steps, k, 8)
            }  # As if bumped.
            observation, _, is_over, *_ = env.step(action)
            steps.append((action, observation))


def test_outside_a_maze_an_unchanged_input_is_a_step():
    task = rn.Recall(2)
    model, steps, action = rn.XCS(memory=2, **TABLE).learn(task, 3000), [], None
    for bit in 1, 1, 1, 0, 0, 1:
        steps.append((action, [bit]))
        assert matching(model, [bit]) == {window(steps, 2, 2)}
        action = model.act([bit])
    assert model.evaluate(task) > 0.95


@pytest.mark.parametrize(
    ("name", "k", "optimum"),
    [("maze10", 2, 91 / 18), ("woods101", 1, 2.9), ("maze7", 1, 39 / 9)],
)
def test_memory_solves_mazes_whose_cells_look_alike(name, k, optimum):
    maze = rn.Maze(name)
    model = rn.XCS(memory=k, random_state=0).learn(maze, 20_000)
    assert optimum - 1e-9 <= model.evaluate(maze) <= 1.05 * optimum
    assert rn.XCS(random_state=0).learn(maze, 300).evaluate(maze) > 2 * optimum


def test_evaluate_agrees_with_acting_from_every_start_and_keeps_the_episode():
    model, layout = rn.XCS(memory=1, random_state=0).learn(WOODS, 30), WOODS.layout
    total = 0
    for cell in range(layout.empty):
        model.reset()
        for _ in range(WOODS.max_steps):
            values = model.action_values(layout.views[cell])
            score = model.evaluate(WOODS)
            assert (model.action_values(layout.views[cell]) == values).all()
            cell, total = layout.moves[cell, model.act(layout.views[cell])], total + 1
            if cell >= layout.empty:
                break
    assert score == pytest.approx(total / layout.empty)


@pytest.mark.parametrize("as_env", [False, True])
def test_learning_resumes_after_a_save(as_env, tmp_path):
    task = WOODS.to_env() if as_env else WOODS
    rn.XCS(memory=2, random_state=0).learn(task, 20).save(tmp_path / "model")
    resumed = rn.load(tmp_path / "model").learn(task, 20)
    whole = rn.XCS(memory=2, random_state=0).learn(task, 40)
    assert resumed.rules().equals(whole.rules())
    assert copy.deepcopy(whole).history_.equals(resumed.history_)


def test_rules_say_what_is_past_and_can_be_given_back():
    model = rn.XCS(memory=2, **TABLE).learn(WOODS, 2000)
    text = "\n".join(model.rules()["text"])
    for words in "wall north (2 steps ago)", "action (1 step ago) = go south", "= none":
        assert words in text
    other = rn.XCS(memory=2).set_rules(model.rules(), WOODS)
    assert other.evaluate(WOODS) == model.evaluate(WOODS)
    assert rn.plot_maze(WOODS, model).axes


def test_memory_refuses_what_it_cannot_do():
    model = rn.XCS(memory=1, random_state=0).learn(WOODS, 1)
    with pytest.raises(ValueError, match="not a batch"):
        model.act(WOODS.observations)
    with pytest.raises(ValueError, match="memory cannot change"):
        model.memory = 2
    with pytest.raises(ValueError, match="many steps"):
        rn.XCS(memory=1).learn(rn.Multiplexer(6), 1)
    with pytest.raises(ValueError, match="memory or memory_nodes"):
        rn.RBNLCS(memory=1, memory_nodes=1)
    wide = gymnasium.spaces.MultiBinary(100)
    with pytest.raises(ValueError, match="4,096 bits"):
        rn.CXCS(memory=64).declare(wide, 2)
