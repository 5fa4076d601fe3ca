"""XCS's replay beside plain lists of trials, and what induction does for learning."""

import gzip
from pathlib import Path

import numpy as np
import pytest

import rulenet as rn
from rulenet.compiled.rng import Rng
from rulenet.systems.xcs.replay import Replay

WIDTH = 7


def filled(seed, trials, size):
    """Give a replay, and the inputs and outcomes that it should still hold."""
    generator = np.random.default_rng(seed)
    inputs = generator.integers(2, size=(trials, WIDTH), dtype=np.uint8)
    outcomes = generator.integers(2, size=16)[inputs[:, :4] @ [1, 2, 4, 8]] > 0
    saved = Replay.saved(2, WIDTH, size).items()
    replay = Replay.around({name: kind.blank(0) for name, kind in saved}, size)
    for row, outcome in zip(inputs, outcomes, strict=True):
        replay.record(row, 1, outcome)
        replay.record(1 - row, 0, not outcome)  # Another action's trials stay apart.
    replay.aim(1, outcomes[-1])
    return replay, inputs[-size:], outcomes[-size:]


def counted(inputs, outcomes, tests):
    matches = (inputs[:, tests] == inputs[-1, tests]).all(axis=1)
    return matches.sum(), (matches & (outcomes != outcomes[-1])).sum()


SHAPES = pytest.mark.parametrize(
    ("trials", "size"), [(1, 5), (64, 64), (65, 200), (300, 70), (500, 128)]
)


@SHAPES
@pytest.mark.parametrize("count", range(4))
def test_sifting_counts_the_last_trials_that_match(trials, size, count):
    replay, inputs, outcomes = filled(count, trials, size)
    replay.tests[:WIDTH] = np.random.default_rng(count).permutation(WIDTH)
    expected = counted(inputs, outcomes, replay.tests[:count])
    assert replay.sift(inputs[-1], 1, count) == expected


@SHAPES
@pytest.mark.parametrize("seed", range(4))
def test_an_induced_condition_is_right_and_has_no_idle_test(trials, size, seed):
    replay, inputs, outcomes = filled(seed, trials, size)
    rng = Rng(np.random.SeedSequence(seed).generate_state(4, np.uint64))
    count = replay.specialize(inputs[-1], 1, 0, rng)
    count, support = replay.generalize(inputs[-1], 1, count)
    tests = replay.tests[:count]
    assert counted(inputs, outcomes, tests) == (support, 0)
    for test in range(count):
        assert counted(inputs, outcomes, np.delete(tests, test))[1] > 0


@pytest.mark.parametrize(
    ("task", "trials"),
    [
        (rn.Multiplexer(37), 10_000),
        (rn.Parity(7), 10_000),
        (rn.BooleanTask(lambda x: x[::2].sum() > 2, 10), 3000),
    ],
    ids=repr,
)
def test_induction_solves_what_the_ga_alone_does_not_yet(task, trials):
    assert rn.XCS(random_state=0).learn(task, trials).evaluate(task) >= 0.995
    classic = rn.XCS(replay_size=0, random_state=0)
    assert classic.learn(task, trials // 4).evaluate(task) < 0.99


def test_a_model_follows_a_task_that_changes():
    model = rn.XCS(random_state=0).learn(rn.Multiplexer(6), 40_000)
    other = rn.BooleanTask(lambda x: x[0] ^ x[5], 6)
    assert model.learn(other, 5000).evaluate(other) == 1


def test_a_model_of_format_1_goes_on_without_replay(tmp_path):
    packed = Path(__file__).parent / "models" / "1" / "xcs.rulenet.gz"
    (tmp_path / "xcs").write_bytes(gzip.decompress(packed.read_bytes()))
    assert rn.load(tmp_path / "xcs").replay_size == 0


def test_replay_is_limited():
    with pytest.raises(ValueError, match="replay_size is limited to 131,072"):
        rn.XCS(replay_size=2**20).learn(rn.Parity(4096), 1)
