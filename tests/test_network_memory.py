"""Networks that remember, beside a plain reference, and the task that needs them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import assert_outcome, outcome, reloaded
from networks import NO_MATCH, advance, every_row, nodes_of, random_network

import rulenet as rn
from rulenet.cli import main

TASK = rn.Recall(2)
ONE_CYCLE = {"cycles": 1, "agreement": 1.0, "agreement_cycles": 1}
DELAY_LINE = "01 0011:0 0011:1"  # Its nodes hold the last three bits.


def reference(condition, episodes, **reading):
    """Give a network's answer at each step of each episode, [episode, step, bit]."""
    nodes, answers = nodes_of(condition), []
    state = np.zeros((len(nodes), len(episodes)), int)
    for seen in np.asarray(episodes, int).transpose(1, 2, 0):
        given = np.vstack([seen, state[len(seen) :]])
        state, answer = advance(nodes, given, state, **ONE_CYCLE | reading)
        answers.append(answer)
    return np.array(answers).T


def expected_matches(model, episode, **reading):
    conditions = model.rules(text=False)["condition"]
    return np.array([reference(c, [episode], **reading)[0] for c in conditions]).T


def greedy(model, episode):
    """Give the action of highest mean prediction at the last step."""
    rules, answers = model.rules(text=False), expected_matches(model, episode)[-1]
    values = [
        np.average(own["prediction"], weights=own["numerosity"]) if len(own) else -1
        for own in (rules[answers == action] for action in (0, 1))
    ]
    return int(values[1] > values[0] + 1e-6)


def new(**parameters):
    usual = {"memory_nodes": 2, "population_size": 300, "random_state": 0}
    return rn.RBNLCS(**usual | parameters)


def given(conditions, width=1, **parameters):
    model = new(**parameters).declare([2] * width, 2)
    return model.set_rules({"condition": conditions, "action": "0 or 1"})


def bits(*shape):
    return np.random.default_rng(shape).integers(2, size=shape)


@pytest.fixture(scope="module")
def learned():
    return new(population_size=600).learn(TASK, 1500)


def test_the_reference_on_a_delay_line():
    episode = [[0], [1], [1], [1], [0], [0], [0]]
    assert reference(DELAY_LINE, [episode]).tolist() == [[0, -1, -1, 1, -1, -1, 0]]


@pytest.mark.parametrize(
    "reading",
    [
        {"agreement": 0.7},
        {"agreement": 0.6, "cycles": 3, "agreement_cycles": 2},
        {
            "agreement": 0.7,
            "cycles": 19,
            "agreement_cycles": 3,
            "agreement_of": "each_cycle",
        },
    ],
    ids=str,
)
@pytest.mark.parametrize(("width", "extra"), [(1, 2), (7, 5), (4, 60), (60, 5)])
def test_random_networks_keep_their_states(width, extra, reading):
    generator, biases = np.random.default_rng(0), (0.15, 0.3, 0.5, 0.7, 0.85)
    conditions = [
        random_network(width + extra, k, ones, generator)
        for k in (2, None)
        for ones in biases
    ]
    model = given(conditions, width, memory_nodes=extra, **reading)
    for episode in bits(2, 5, width):
        expected = expected_matches(model, episode, **reading)
        assert set(expected.ravel()) == {0, 1, NO_MATCH}
        model.reset()
        for seen, answers in zip(episode, expected, strict=True):
            np.testing.assert_array_equal(model.match(seen), answers)
            model.act(seen)


def check_rules_born_in_an_episode_catch_up_with_it(width):
    model = new(memory_nodes=3, population_size=8, ga_threshold=0)
    model.declare([2] * width, 2)
    episode, actions = bits(21, 1).repeat(width, axis=1), set()
    for step, seen in enumerate(episode[:-1]):
        action = model.choose(seen, explore=step % 2 == 0)
        if step % 2:
            assert action == greedy(model, episode[: step + 1])
            actions.add(action)
        model.reward(1.0 + step * action % 3, episode[step + 1])
    assert actions == {0, 1}


def check_a_covered_network_matches(memory_nodes, max_connectivity, **reading):
    """Each step covers one rule, as long as there is room."""
    shape = {"memory_nodes": memory_nodes, "max_connectivity": max_connectivity}
    model = new(cover_actions=1, **shape, **reading).declare([2] * 3, 2)
    episode, known = bits(9, 3), set()
    for step, seen in enumerate(episode[:-1]):
        model.choose(seen)
        conditions = set(model.rules(text=False)["condition"])
        (born,) = conditions - known
        assert reference(born, [episode], **reading)[0, step] != NO_MATCH
        model.reward(0.0, episode[step + 1])
        known = conditions


def check_a_users_own_loop():
    for width in 1, 62:  # The second fits no panel.
        check_rules_born_in_an_episode_catch_up_with_it(width)
    check_a_covered_network_matches(2, 1)
    check_a_covered_network_matches(6, 5)
    check_a_covered_network_matches(6, 2, agreement=0.7)
    check_a_covered_network_matches(5, 5, cycles=3, agreement_cycles=3)
    model = given([DELAY_LINE])
    model.choose([1])
    with pytest.raises(RuntimeError, match="call reset"):
        model.act([1])
    model.reward(1.0, [0])
    with pytest.raises(ValueError, match="given to reward"):
        model.choose([1])


def test_a_users_own_loop(run_python, monkeypatch):
    """It is interpreted, since compiling would take far longer than these few steps."""
    monkeypatch.chdir(Path(__file__).parent)
    code = f"import {__name__} as tests; tests.check_a_users_own_loop()"
    run_python(code, NUMBA_DISABLE_JIT=1)


def test_it_recalls_what_a_policy_without_state_cannot(learned):
    assert learned.evaluate(TASK) >= 0.95
    for policy in np.array([[0, 0], [0, 1], [1, 0], [1, 1]]):  # All that have none.
        score = TASK.score(lambda seen, policy=policy: policy[seen[:, 0]])
        assert score == pytest.approx(0.5, abs=0.04)
    learned.reset()
    shown = bits(300, 1)  # Far longer than any episode that it has seen.
    said = [learned.act(bit) for bit in shown]
    assert np.mean(said[2:] == shown[:-2, 0]) >= 0.95


def test_evaluate_is_the_accuracy_of_act():
    model, exam, hits = new().learn(TASK, 20), TASK.exam(), []
    for start in exam.order:
        model.reset()
        episode = exam.inputs[start : start + exam.max_steps]
        hits.append([model.act(bit) for bit in episode][-1] == episode[-3, 0])
    assert 0.3 < np.mean(hits) == model.evaluate(TASK) < 0.95


def test_only_reset_interrupts_an_episode(learned):
    def said(between):
        learned.reset()
        return [(learned.act(bit), between())[0] for bit in bits(8, 1)]

    plain, before = said(list), outcome(learned)
    assert plain != said(learned.reset)
    assert plain == said(lambda: learned.evaluate(TASK))
    assert plain == said(lambda: (learned.match([1]), learned.action_values([0])))
    assert plain == said(
        lambda: (learned.describe(0), learned.set_params(discount=0.9))
    )
    assert_outcome(learned, before)


def test_resuming_equals_an_unbroken_run(tmp_path):
    model = new().learn(TASK, 130)
    model.act([1])
    model.evaluate(TASK)
    model = reloaded(model.learn(TASK, 70), tmp_path).learn(TASK, 100)
    assert_outcome(model, outcome(new().learn(TASK, 300)))


def test_the_text_of_a_rule_is_true():
    model = new(population_size=30).learn(TASK, 100)
    rules, episodes = model.rules(), every_row(10)
    inputs = pd.DataFrame(episodes, columns=[f"x{lag}" for lag in range(9, -1, -1)])
    assert rules["text"].str.contains(r"exactly where x\[-2\]").any()
    for condition, text in zip(rules["condition"], rules["text"], strict=True):
        answers = reference(condition, episodes[:, :, None])[:, -1]
        claims = re.findall(r"(\d) on (\S+)% of 10-step episodes([^;]*)", text)
        assert {int(claim[0]) for claim in claims} == set(answers) - {NO_MATCH}
        for action, share, place in claims:
            inside = answers == int(action)
            assert inside.mean() == pytest.approx(float(share) / 100, rel=0.006)
            for lag, value in re.findall(r"x(?:\[-(\d)\])? = (\d)", place):
                assert (inputs[f"x{lag or 0}"][inside] == int(value)).all()


def test_misuse_is_refused(learned):
    with pytest.raises(ValueError, match="not a batch"):
        learned.act([[0], [1]])
    with pytest.raises(ValueError, match="memory_nodes cannot change"):
        learned.set_params(memory_nodes=3)
    with pytest.raises(ValueError, match="task of many steps"):
        new().learn(rn.Parity(3), 1)
    with pytest.raises(ValueError, match="delay"):
        rn.Recall(0)


def test_recall_by_name(capsys):
    command = "learn recall2 --learner rbn-lcs --set memory_nodes=2 --trials 2000"
    assert main([*command.split(), "--seed=0", "--json"]) == 0
    assert float(re.search(r'"accuracy": ([\d.]+)', capsys.readouterr().out)[1]) >= 0.95
