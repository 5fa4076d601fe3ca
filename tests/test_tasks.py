from itertools import product

import joblib
import numpy as np
import pytest

import rulenet as rn
from rulenet.tasks.base import LESSON


def problems(task, seed=0):
    quiz = task.lesson(np.random.default_rng(seed))
    return quiz.inputs[quiz.order], quiz.answers[quiz.order]


@pytest.mark.parametrize(
    ("bits", "k"), [(3, 1), (6, 2), (11, 3), (20, 4), (37, 5), (264, 8), (521, 9)]
)
def test_a_multiplexer_gives_the_addressed_bit(bits, k):
    inputs, answers = problems(rn.Multiplexer(bits))
    expected = [row[k + int("".join(map(str, row[:k])), 2)] for row in inputs[:500]]
    assert answers[:500].tolist() == expected


@pytest.mark.parametrize("bits", [1, 5, 13, 600])
def test_parity_is_1_for_an_odd_count(bits):
    inputs, answers = problems(rn.Parity(bits))
    np.testing.assert_array_equal(answers, np.bitwise_xor.reduce(inputs, axis=1))


@pytest.mark.parametrize("bits", [1, 12, 13, 70])
def test_problems_are_uniform_and_seeded(bits):
    inputs, _ = problems(rn.Parity(bits))
    assert inputs.shape == (2 * LESSON, bits)
    np.testing.assert_allclose(inputs.mean(axis=0), 0.5, atol=0.025)
    np.testing.assert_allclose(np.mean(inputs[1:] == inputs[:-1], 0), 0.5, atol=0.025)
    np.testing.assert_array_equal(inputs, problems(rn.Parity(bits))[0])
    assert (inputs != problems(rn.Parity(bits), seed=1)[0]).any()


def test_a_narrow_task_is_scored_on_every_input():
    seen = []

    def policy(inputs):
        seen.extend(map(tuple, inputs.tolist()))
        return np.zeros(len(inputs), int)

    assert rn.BooleanTask(all, 4).score(policy) == 15 / 16
    assert sorted(seen) == list(product((0, 1), repeat=4))


def test_a_wide_task_is_always_scored_on_the_same_sample():
    first, second = (rn.Multiplexer(37).score(lambda x: x[:, 5]) for _ in range(2))
    assert first == second == pytest.approx(0.5 + 0.5 / 32, abs=0.01)


@pytest.mark.parametrize("kind", [bool, int, float, np.bool_, np.uint8])
def test_a_users_function_is_learned(kind):
    task = rn.BooleanTask(lambda x: kind(x[0] and not x[2]), 3)
    model = rn.YCS(population_size=200, random_state=0).learn(task, 2000)
    assert model.act(list(product((0, 1), repeat=3))).tolist() == [0] * 4 + [1, 0] * 2


def test_a_users_function_may_subtract_and_overwrite():
    def function(x):
        x -= 1
        return x.sum() < -1

    inputs, answers = problems(rn.BooleanTask(function, 2))
    assert set(inputs.ravel()) == {0, 1}
    np.testing.assert_array_equal(answers, ~inputs.any(axis=1))


@pytest.mark.parametrize("answer", [2, -1, 0.5, None, "1", [1], np.nan])
def test_a_users_function_must_give_a_bit(answer):
    with pytest.raises(ValueError, match="must give 0 or 1"):
        rn.YCS().learn(rn.BooleanTask(lambda _: answer, 3), 1)


def test_a_users_function_must_be_callable():
    with pytest.raises(TypeError, match="function must be callable"):
        rn.BooleanTask(3, all)


@pytest.mark.parametrize("bits", [0, 1, 2, 12])
def test_a_multiplexer_of_no_such_size_lists_the_sizes(bits):
    with pytest.raises(ValueError, match=f"3, 6, 11, 20, .*not {bits}"):
        rn.Multiplexer(bits)


@pytest.mark.parametrize("task", [rn.Multiplexer, rn.Parity])
@pytest.mark.parametrize("bits", [-3, 0, 6.5, "6", None, True, 10**9])
def test_bad_sizes_are_refused(task, bits):
    with pytest.raises(ValueError, match="bits"):
        task(bits)


def test_a_size_may_be_a_numpy_integer():
    assert repr(rn.Multiplexer(np.int64(6))) == "Multiplexer(6)"


def test_a_random_function_is_called_afresh_for_each_trial():
    generator = np.random.default_rng(0)
    task = rn.BooleanTask(lambda x: x[0] ^ (generator.random() < 0.2), 4)
    inputs, answers = problems(task)
    patterns, is_flipped = inputs @ [8, 4, 2, 1], answers != inputs[:, 0]
    shares = np.bincount(patterns, is_flipped) / np.bincount(patterns)
    np.testing.assert_allclose(shares, 0.2, atol=0.07)
    assert task.score(lambda x: x[:, 0]) == pytest.approx(0.8, abs=0.02)


def test_a_steady_function_is_not_called_again():
    calls = []
    task = rn.BooleanTask(lambda x: calls.append(x) or x[0], 4)
    problems(task)
    before = len(calls)
    problems(task, seed=1)
    assert len(calls) == before < 2000


def test_a_task_whose_arrays_are_read_only_is_learned(tmp_path):
    task = rn.Multiplexer(6)
    rn.XCS().learn(task, 1)  # It now holds its inputs and answers.
    joblib.dump(task, tmp_path / "task")
    mapped = joblib.load(tmp_path / "task", mmap_mode="r")
    assert rn.XCS(random_state=0).learn(mapped, 2000).evaluate(task) == 1
