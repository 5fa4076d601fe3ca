import numpy as np
import pytest

from rulenet import BooleanNetwork


def plain_step(network, state):
    return tuple(
        int(table[sum(int(state[node]) << i for i, node in enumerate(sources))])
        for sources, table in zip(network.sources, network.tables, strict=True)
    )


def plain_attractor(network, start):
    state, seen = tuple(start), {}
    while state not in seen:
        seen[state], state = len(seen), plain_step(network, state)
    return seen[state], len(seen) - seen[state]


@pytest.mark.parametrize("k", [1, 2, 3, 5, 9])
def test_runs_as_a_plain_network_does(k):
    network = BooleanNetwork(12, k, random_state=k)
    starts = network.draw_states(4)
    expected = [starts]
    for _ in range(6):
        expected.append([plain_step(network, state) for state in expected[-1]])
    expected = np.array(expected)
    shares = (expected[1:] != expected[:-1]).mean(axis=2)

    assert np.array_equal(network.step(starts.astype(bool)), expected[1])
    assert np.array_equal(network.trajectory(starts, 6), expected)
    assert np.array_equal(network.trajectory(starts[0], 6), expected[:, 0])
    assert np.array_equal(network.activity(starts, 6), shares)
    assert np.array_equal(network.activity(starts[0].tolist(), 6), shares[:, 0])


@pytest.mark.parametrize("seed", range(30))
def test_an_attractor_is_found_exactly_when_it_closes_within_the_limit(seed):
    network = BooleanNetwork(10, 1 + seed % 5, random_state=seed)
    starts = network.draw_states(3)
    expected = [plain_attractor(network, start) for start in starts]
    assert network.attractor(starts) == expected
    for start, attractor in zip(starts, expected, strict=True):
        steps = sum(attractor)
        assert network.attractor(start, max_steps=steps) == attractor
        if steps > 1:
            assert network.attractor(start, max_steps=steps - 1) is None


def test_sources_are_distinct_and_uniform():
    sources = np.concatenate(
        [BooleanNetwork(6, 3, random_state=seed).sources for seed in range(300)]
    )
    assert all(len(set(row)) == 3 for row in sources)
    assert np.bincount(sources.ravel()) / len(sources) == pytest.approx(0.5, abs=0.04)


def test_the_seed_fixes_the_network_and_its_states():
    def drawn(seed):
        network = BooleanNetwork(30, 2, random_state=seed)
        return [
            array.tolist()
            for array in (network.sources, network.tables, network.draw_states())
        ]

    assert drawn(0) == drawn(0)
    assert all(a != b for a, b in zip(drawn(0), drawn(1), strict=True))


NETWORK = BooleanNetwork(3, 2, random_state=0)
own = BooleanNetwork.from_tables


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: BooleanNetwork(0, 1), "nodes must be"),
        (lambda: BooleanNetwork(3, 4), "must not exceed nodes"),
        (lambda: BooleanNetwork(10**6, 20), r"2\^connectivity must be"),
        (lambda: BooleanNetwork(3, 2, random_state=-1), "random_state must be"),
        (lambda: own([0], [[0, 1]]), "a row of K nodes"),
        (lambda: own([[0], [0, 1]], [[0, 1]]), "equally long"),
        (lambda: own([[1]], [[0, 1]]), "sources must hold .* not 1"),
        (lambda: own([[0]], [[0, 1, 1]]), r"shape \(1, 2\)"),
        (lambda: own([[0]], [[0, 2]]), "tables must hold .* not 2"),
        (lambda: NETWORK.step([0, 1]), "a state of 3 nodes"),
        (lambda: NETWORK.step([0, 1, 0.5]), "not 0.5"),
        (lambda: NETWORK.step([0, 1, np.nan]), "not nan"),
        (lambda: NETWORK.step("011"), "must hold numbers"),
        (lambda: NETWORK.draw_states(10**12), "count × nodes"),
        (lambda: NETWORK.trajectory([0, 1, 1], 10**12), "starts × nodes"),
        (lambda: NETWORK.activity([0, 1, 1], 10**12), "steps × starts"),
        (lambda: NETWORK.attractor([0, 1, 1], max_steps=0), "max_steps must be"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
