"""Every way of matching network rules, beside the plain reference."""

from dataclasses import replace

import numpy as np
import pytest
from networks import (
    NO_MATCH,
    assert_matches,
    expected_matches,
    model_of,
    random_network,
    random_rows,
    reference,
)

import rulenet as rn
from rulenet.compiled.gates import COLUMNS, NO_SWITCH, Wirer, apply_gates
from rulenet.compiled.jit import kernel
from rulenet.compiled.lanes import WORDS, vectors


def test_the_reference_on_a_network_worked_by_hand():
    # Node 0 is its input, node 1 copies node 0, and node 2 inverts itself if fed a 1.
    condition, rows = "01 0011:0 0110:2", [[0, 1, 0], [1, 0, 0], [0, 0, 1], [1, 0, 1]]
    for agreement, answers in (1, [0, -1, -1, -1]), (0.6, [0, 1, 0, 1]):
        assert reference(condition, rows, agreement=agreement).tolist() == answers
        model = model_of([condition], agreement=agreement)
        assert model.match(rows).ravel().tolist() == answers


@pytest.mark.parametrize("k", [1, 2, 3, 4, 5, 6, None])
@pytest.mark.parametrize("width", [1, 2, 11, 16, 17, 32, 33, 63, 64, 65, 130])
def test_random_networks(width, k):
    generator = np.random.default_rng([width, k or 0])
    # Wide networks that are unbiased never agree; these sit around the threshold.
    biases = [0.1, 0.16, 0.22, 0.78, 0.84, 0.9]
    if width <= 11:
        biases = [*biases, 0.3, 0.4, 0.5, 0.6, 0.7] * 3
    conditions = [random_network(width, k, ones, generator) for ones in biases]
    conditions.append(" ".join(f"1100:{node}" for node in range(width)))  # It blinks.
    reading = {"cycles": 100 if width <= 11 else 31}
    assert_matches(model_of(conditions, **reading), random_rows(70, width), **reading)


@pytest.mark.parametrize("agreement_of", ["same_nodes", "each_cycle"])
@pytest.mark.parametrize(
    "reading",
    [
        {"cycles": 1, "agreement_cycles": 1},
        {"cycles": 2},
        {"cycles": 3},
        {"cycles": 7, "agreement_cycles": 7, "agreement": 0.6},
        {"cycles": 9},
        {"cycles": 18, "agreement_cycles": 3},
        {"cycles": 41, "agreement_cycles": 1},
        {"cycles": 30, "agreement": 1.0},
        {"cycles": 30, "agreement": 0.3},
        {"cycles": 30, "agreement_rounding": "down"},
        {"cycles": 30, "agreement": 0.01, "agreement_rounding": "down"},
    ],
    ids=str,
)
def test_other_readings(reading, agreement_of):
    generator, reading = (
        np.random.default_rng(0),
        reading | {"agreement_of": agreement_of},
    )
    conditions = [
        random_network(10, k, ones, generator)
        for k in (1, 2, 3, None)
        for ones in (0.04, 0.1, 0.25, 0.5, 0.75, 0.9, 0.96)
    ]
    assert_matches(model_of(conditions, **reading), random_rows(100, 10), **reading)


@pytest.mark.parametrize("width", [2, 3, 4, 5, 7, 12, 13])
def test_skipping_ahead_keeps_the_phase(width):
    """A ring of nodes passes its inputs round, and one inverter doubles the period."""
    ring = [f"0011:{(node - 1) % width}" for node in range(width)]
    conditions = [" ".join(ring), " ".join([f"1100:{width - 1}", *ring[1:]])]
    rows = random_rows(60, width)
    for cycles in [*range(1, 30), 51, 100]:
        reading = {"cycles": cycles, "agreement": 0.6, "agreement_cycles": 1}
        model = model_of(conditions, **reading)
        expected = expected_matches(model, rows, **reading)
        np.testing.assert_array_equal([model.match(row) for row in rows], expected)
        np.testing.assert_array_equal(model.match(rows), expected)


@pytest.mark.parametrize(
    ("width", "agreement", "rounding", "needed"),
    [
        (11, 0.75, "up", 9),
        (11, 0.75, "down", 8),
        (20, 0.75, "up", 15),
        (25, 0.56, "up", 14),  # As floats, the product is just above 14.
        (100, 0.57, "down", 57),  # And this one just below 57.
        (64, 1.0, "up", 64),
        (130, 0.985, "up", 129),
    ],
)
def test_the_number_of_nodes_that_must_agree(width, agreement, rounding, needed):
    model = model_of(["01 " * width], agreement=agreement, agreement_rounding=rounding)
    expected = np.full(width + 1, NO_MATCH)
    expected[needed:], expected[: width - needed + 1] = 1, 0
    rows = np.tri(width + 1, width, -1)
    np.testing.assert_array_equal(model.match(rows).ravel(), expected)


@pytest.mark.parametrize("count", [16, 17, 64, 65, 511, 512, 513, 4096, 4097, 9000])
def test_batches_of_any_size(count):
    generator = np.random.default_rng(0)
    conditions = [random_network(13, 2, p, generator) for p in (0.2, 0.3, 0.7, 0.8) * 2]
    model = model_of(conditions * 2, cycles=20)  # Copies share their answers.
    rows = random_rows(count, 13)
    assert_matches(model, rows, cycles=20)
    np.testing.assert_array_equal(model.match(rows[-1]), model.match(rows)[-1])


@pytest.mark.parametrize(
    "reading",
    [
        {"cycles": 2},
        {"cycles": 14},
        {"cycles": 41, "agreement_of": "each_cycle", "agreement_cycles": 3},
        {"cycles": 52, "agreement_cycles": 1},
        {"cycles": 20, "agreement_cycles": 9},
    ],
    ids=str,
)
@pytest.mark.parametrize("count", [1000, 2600, 3500])
def test_several_blocks_at_once(count, reading):
    """Gates run up to four blocks at a time, and the last run may have fewer."""
    generator, reading = np.random.default_rng(count), reading | {"agreement": 0.6}
    conditions = [
        random_network(13, k, ones, generator)
        for k in (3, 4, 5, 6, None)
        for ones in (0.1, 0.3, 0.7)
    ]
    model, rows = model_of(conditions, **reading), random_rows(count, 13)
    expected = expected_matches(model, rows[::23], **reading)
    np.testing.assert_array_equal(model.match(rows)[::23], expected)


@kernel
def _run_gates(wirer, gates, values, runs, outputs):
    wirer.end(gates[1])
    for table in range(len(wirer.forms)):
        for adds in range(2):
            switch = runs[4] if adds else NO_SWITCH
            wirer.wire(gates[0], wirer.forms[table], runs[:4], runs[5], switch)
            apply_gates(gates, values, 1)
            outputs[table, adds] = values[6 * WORDS - 1]


def test_a_gate_computes_each_function_of_four_inputs():
    gates, values = np.zeros((2, COLUMNS), np.int64), vectors(6)
    values[: 5 * WORDS] = np.repeat([0xAAAA, 0xCCCC, 0xF0F0, 0xFF00, 0x1234], WORDS)
    tables, outputs = np.arange(2**16), np.zeros((2**16, 2), np.uint16)
    runs = tuple(values[run * WORDS :].ctypes.data for run in range(6))
    _run_gates(Wirer.shared(), gates, values, runs, outputs)
    np.testing.assert_array_equal(outputs.T, [tables, tables & ~0x1234])


class TestedApart(rn.RBNLCS):
    """Its exploit trials have inputs of their own."""

    __test__ = False

    def make_recipe(self, schema):
        return replace(super().make_recipe(schema), tests_first=False)


@pytest.mark.parametrize(
    "task",
    [rn.Multiplexer(6), rn.Multiplexer(20), rn.Multiplexer(6, noise=0.2, imbalance=3)],
    ids=repr,
)
def test_testing_on_the_next_input_changes_nothing_that_is_learned(task):
    shared, apart = (
        kind.preset("bull-2008", population_size=200, random_state=0).learn(task, 4200)
        for kind in (rn.RBNLCS, TestedApart)
    )
    assert shared.rules(text=False).equals(apart.rules(text=False))
    curves = shared.history_.performance, apart.history_.performance
    assert not curves[0].equals(curves[1])
    assert curves[0].mean() == pytest.approx(curves[1].mean(), abs=0.04)


def test_an_input_is_tested_before_it_is_learned_from():
    quiz = rn.Multiplexer(37).lesson(np.random.default_rng(0)).tested_first()
    asked = [row.tobytes() for row in quiz.inputs[quiz.order]]
    assert asked[1:-1:2] == asked[2::2]
    assert len(set(asked[::2])) == len(asked) // 2


def test_rules_born_amid_a_lesson_learn_as_if_each_trial_were_matched_anew():
    whole, parts = (
        rn.RBNLCS.preset("bull-2008", population_size=200, cycles=14, random_state=0)
        for _ in range(2)
    )
    task = rn.Multiplexer(20)
    whole.learn(task, 1500)
    for _ in range(15):
        parts.learn(task, 100).act(random_rows(1, 20))  # This drops the kept answers.
    assert parts.rules(text=False).equals(whole.rules(text=False))


def test_single_rows_stay_right_while_rules_come_and_go():
    """Each step shows new random bits, so rules are matched row by row throughout."""
    task = rn.task("woods1", noise_bits=4)
    model = rn.RBNLCS.preset("bull-2008", population_size=60, random_state=0)
    reading, rows = {"cycles": 12, "agreement": 0.55}, random_rows(6, 20)
    model.set_params(**reading, ga_threshold=1, mutation_rate=0.05)
    earlier = set()
    for _ in range(8):
        expected = expected_matches(model.learn(task, 10), rows, **reading)
        np.testing.assert_array_equal([model.match(row) for row in rows], expected)
        present = set(model.rules(text=False)["condition"])
        assert len(present - earlier) > 20
        assert np.mean(expected != NO_MATCH) > 0.1
        earlier = present


@pytest.mark.parametrize("width", [9, 10, 12, 13])
def test_calls_of_any_size_in_any_order(width):
    """Their size picks the way of matching, and no way may leave stale answers."""
    generator = np.random.default_rng(width)
    conditions = [random_network(width, None, p, generator) for p in (0.2, 0.8) * 8]
    model, rows = model_of(conditions, cycles=9), random_rows(4200, width)
    expected = expected_matches(model, rows, cycles=9)
    for start, count in enumerate([100, 300, 1, 70, 2, 1, 4100, 1, 100, 2]):
        some = slice(start, start + count)
        np.testing.assert_array_equal(model.match(rows[some]), expected[some])


def test_a_single_row_among_many_rules():
    """They fill many panels, which settle after different times."""
    reading = {"cycles": 30, "agreement": 0.51}
    model = rn.RBNLCS(population_size=80, initial_population="random", random_state=0)
    model.set_params(**reading).learn(rn.Parity(33), 0)
    assert_matches(model, random_rows(6, 33), **reading)


@pytest.mark.parametrize(
    ("bits", "parameters"),
    [
        (6, {}),
        (20, {}),
        (11, {"connectivity_per": "node", "max_connectivity": 6}),
        (11, {"mutate_connectivity": True, "crossover_rate": 0.5}),
    ],
)
def test_evolved_networks(bits, parameters):
    model = rn.RBNLCS(population_size=150, cycles=25, random_state=0, **parameters)
    model.learn(rn.Multiplexer(bits), 3000)
    assert_matches(model, random_rows(64, bits), cycles=25)


@pytest.mark.parametrize(
    ("condition", "action", "cause"),
    [
        ("01 011", "0 or 1", "'011'"),
        ("01 0110:2", "0 or 1", "below 2"),
        ("01 01:0", "0 or 1", "'01:0'"),
        ("01 " + "0" * 128 + ":0,0,0,0,0,0", "0 or 1", "up to 6"),
        ("01", "0 or 1", "2 nodes, not 1"),
        ("01 01", "1", "0 or 1"),
    ],
)
def test_a_badly_written_network_is_refused(condition, action, cause):
    rules = {"condition": [condition], "action": [action]}
    with pytest.raises(ValueError, match=cause):
        rn.RBNLCS().set_rules(rules, rn.Parity(2))


@pytest.mark.parametrize(
    "parameters", [{"min_connectivity": 6}, {"agreement_cycles": 101}]
)
def test_contradictory_parameters_are_refused(parameters):
    with pytest.raises(ValueError, match=f"{next(iter(parameters))} must not exceed"):
        rn.RBNLCS(**parameters)
