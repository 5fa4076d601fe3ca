"""Random, mutated and covered networks."""

import numpy as np
import pandas as pd
import pytest
from networks import NO_MATCH, every_row, expected_matches, model_of, nodes_of

import rulenet as rn


def connectivities(model):
    conditions = model.rules(text=False)["condition"]
    return np.array([[1 + len(on) for _, on in nodes_of(c)] for c in conditions])


def test_random_rules_have_one_k_from_1_to_5_and_fair_tables():
    model = rn.RBNLCS(discovery="ga", random_state=0).learn(rn.Multiplexer(11), 0)
    k = connectivities(model)
    assert (k == k[:, :1]).all()
    np.testing.assert_allclose(
        np.bincount(k[:, 0]) / len(k), [0] + [0.2] * 5, atol=0.03
    )
    nodes = [n for c in model.rules(text=False)["condition"] for n in nodes_of(c)]
    tables = [table for table, on in nodes if len(on) == 4]
    np.testing.assert_allclose(np.mean(tables, axis=0), 0.5, atol=0.04)
    sources = np.concatenate([on for _, on in nodes if on])
    np.testing.assert_allclose(np.bincount(sources) / len(sources), 1 / 11, atol=0.01)


@pytest.mark.parametrize("per", ["rule", "node"])
@pytest.mark.parametrize("mutates", [False, True])
def test_k_changes_only_if_asked_and_within_bounds(per, mutates):
    start = " ".join(["00000000:0,1"] * 6)
    model = model_of(
        [start],
        min_connectivity=2,
        max_connectivity=4,
        connectivity_per=per,
        mutate_connectivity=mutates,
        mutation_rate=0.1,
        covering=False,
        ga_threshold=0,
        random_state=0,
    )
    k = connectivities(model.learn(rn.Parity(6), 60))
    assert set(k.ravel()) == ({2, 3, 4} if mutates else {3})
    assert (k != k[:, :1]).any() == (mutates and per == "node")


def test_mutation_flips_entries_and_rewires_nodes_at_its_rate():
    start = " ".join(["00000000:0,0"] * 10)
    rules = {"condition": [start], "action": ["0 or 1"], "numerosity": [30_000]}
    model = rn.RBNLCS(
        population_size=31_000, mutation_rate=0.1, ga_threshold=0, random_state=0
    )
    found = model.set_rules(rules).learn(rn.Parity(10), 250).rules(text=False)
    children = [nodes_of(c) for c in found["condition"] if c != start]
    assert len(children) == pytest.approx(500, abs=2)
    flips = np.array([[table for table, _ in child] for child in children])
    np.testing.assert_allclose(flips.mean(axis=(0, 1)), 0.1, atol=0.015)
    np.testing.assert_allclose(flips.mean(axis=(0, 2)), 0.1, atol=0.015)
    moved = np.array([[on for _, on in child] for child in children]) != 0
    np.testing.assert_allclose(moved.mean(axis=(0, 1)), 0.1 / 2 * 0.9, atol=0.01)


@pytest.mark.parametrize("width", [1, 2, 11, 64, 130])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"agreement": 1.0, "connectivity_per": "node", "max_connectivity": 6},
        {"agreement": 0.2, "agreement_of": "each_cycle"},
        {"cycles": 3, "agreement_cycles": 3, "agreement_rounding": "down"},
    ],
    ids=str,
)
def test_a_covered_network_matches(width, parameters):
    """Only a rule that matches is updated, so its estimates show that it did."""
    model = rn.RBNLCS(population_size=2, ga_threshold=1e9, random_state=0, **parameters)
    task = rn.Parity(width)
    for _ in range(8):
        model.set_rules({"condition": [], "action": []}, task).learn(task, 1)
        rules = model.rules(text=False)
        assert rules["numerosity"].tolist() == [1]
        assert rules["prediction"][0] in (8, 208)


def test_without_covering_an_empty_match_set_is_counted():
    task = rn.Parity(100)
    model = rn.RBNLCS(population_size=10, covering=False, random_state=0)
    before = model.learn(task, 0).rules(text=False)
    assert model.learn(task, 50).history_["uncovered"].tolist() == [1]
    pd.testing.assert_frame_equal(model.rules(text=False), before)


def test_more_than_two_classes():
    rows = every_row(5)
    labels = np.array(["ant", "bee", "cat", "dog"])[rows[:, 0] + 2 * rows[:, 3]]
    task = rn.Table(rows, labels)
    model = rn.RBNLCS(population_size=400, cycles=10, random_state=0)
    assert model.learn(task, 15_000).act(rows).tolist() == labels.tolist()
    expected = expected_matches(model, model.schema_.encode(rows), cycles=10)
    assert set(expected.ravel()) == {NO_MATCH, 0, 1, 2, 3}
    np.testing.assert_array_equal(model.match(rows), expected)
    other = rn.RBNLCS(cycles=10).set_rules(model.rules(), task)
    np.testing.assert_array_equal(other.match(rows), expected)
