"""Network rules beside a plain reference, written from Bull (2008)."""

import math
import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import rulenet as rn

NO_MATCH = -1


def nodes_of(condition):
    """Read each node as its truth table and the other nodes that it listens to."""
    parts = (re.split("[:,]", node) for node in condition.split())
    return [(np.array(list(table), int), list(map(int, on))) for table, *on in parts]


def reference(
    condition,
    rows,
    cycles=100,
    agreement=0.75,
    agreement_cycles=2,
    agreement_of="same_nodes",
    agreement_rounding="up",
):
    """Give the value that a network settles on for each row, or NO_MATCH."""
    nodes, given = nodes_of(condition), np.asarray(rows, int).T
    states = [given]
    for _ in range(cycles):
        now = states[-1]
        new = [
            table[own + sum(now[other] << wire for wire, other in enumerate(on, 1))]
            for own, (table, on) in zip(given, nodes, strict=True)
        ]
        states = [*states, np.array(new)][-agreement_cycles:]
    rounded = math.ceil if agreement_rounding == "up" else math.floor
    needed = max(1, rounded(Fraction(str(agreement)) * len(nodes)))

    def agrees(value):
        holds = np.array(states) == value  # [cycle, node, row]
        if agreement_of == "same_nodes":
            return holds.all(axis=0).sum(axis=0) >= needed
        return (holds.sum(axis=1) >= needed).all(axis=0)

    zero, one = agrees(0), agrees(1)
    return np.where(zero == one, NO_MATCH, one)


def expected_matches(model, rows, **reading):
    rules = model.rules(text=False)
    names = list(map(str, model.schema_.actions))
    columns = []
    for condition, action in zip(rules["condition"], rules["action"], strict=True):
        numbers = [*map(names.index, action.split(" or ")), NO_MATCH]
        columns.append(np.array(numbers)[reference(condition, rows, **reading)])
    return np.array(columns).T


def random_network(width, k, ones, generator):
    """Make a condition with a share `ones` of 1s. A `k` of None varies by node."""
    nodes = []
    for _ in range(width):
        wires = k or generator.integers(1, 7)
        table = "".join("01"[int(x < ones)] for x in generator.random(2**wires))
        sources = ",".join(map(str, generator.integers(width, size=wires - 1)))
        nodes.append(f"{table}:{sources}".rstrip(":"))
    return " ".join(nodes)


def model_of(conditions, **parameters):
    rules = pd.DataFrame({"condition": conditions, "action": "0 or 1"})
    return rn.RBNLCS(population_size=100, **parameters).set_rules(rules)


def random_rows(count, width):
    return np.random.default_rng(width).integers(2, size=(count, width))


def every_row(width):
    return np.arange(2**width)[:, None] >> np.arange(width) & 1


def assert_matches(model, rows, **reading):
    """Compare, on cases where each of the three answers is common."""
    expected = expected_matches(model, rows, **reading)
    np.testing.assert_array_equal(model.match(rows), expected)
    for answer in 0, 1, NO_MATCH:
        assert np.mean(expected == answer) > 0.02


# Matching


def test_the_reference_on_a_network_worked_by_hand():
    # Node 0 is its input, node 1 copies node 0, and node 2 inverts itself if fed a 1.
    condition, rows = "01 0011:0 0110:2", [[0, 1, 0], [1, 0, 0], [0, 0, 1], [1, 0, 1]]
    for agreement, answers in (1, [0, -1, -1, -1]), (0.6, [0, 1, 0, 1]):
        assert reference(condition, rows, agreement=agreement).tolist() == answers
        model = model_of([condition], agreement=agreement)
        assert model.match(rows).ravel().tolist() == answers


@pytest.mark.parametrize("k", [1, 2, 3, 4, 5, 6, None])
@pytest.mark.parametrize("width", [1, 2, 11, 63, 64, 65, 130])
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


@pytest.mark.parametrize("count", [63, 511, 512, 513, 4096, 4097, 9000])
def test_batches_of_any_size(count):
    generator = np.random.default_rng(0)
    conditions = [random_network(13, 2, p, generator) for p in (0.2, 0.3, 0.7, 0.8) * 2]
    model = model_of(conditions * 2, cycles=20)  # Copies share their answers.
    rows = random_rows(count, 13)
    assert_matches(model, rows, cycles=20)
    np.testing.assert_array_equal(model.match(rows[-1]), model.match(rows)[-1])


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


# Making networks


def connectivities(model):
    conditions = model.rules(text=False)["condition"]
    return np.array([[1 + len(on) for _, on in nodes_of(c)] for c in conditions])


def test_random_rules_have_one_k_from_1_to_5_and_fair_tables():
    model = rn.RBNLCS(random_state=0).learn(rn.Multiplexer(11), 0)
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


# Wording


@pytest.fixture(scope="module")
def evolved():
    """A model, all inputs by name, and the reference's answers to them."""
    model = rn.RBNLCS(population_size=150, cycles=20, random_state=1)
    model.learn(rn.Multiplexer(11), 1500)
    inputs = pd.DataFrame(every_row(11), columns=model.schema_.names)
    return model, inputs, expected_matches(model, inputs, cycles=20).T


def where(inputs, text):
    return inputs.eval(text.replace(" = ", " == ")).to_numpy()


def percent(text):
    return pytest.approx(float(text) / 100, rel=0.006)


def check_claim(claim, inputs, answers):
    """Give the action, its inputs, and the inputs that pass the claim's tests."""
    pattern = r"(\d) on (\S+)% of inputs(?:, (exactly|only) where (.+))?"
    action, share, extent, tests = re.fullmatch(pattern, claim).groups()
    inside = answers == int(action)
    passing = where(inputs, tests) if tests else np.ones(len(inputs), bool)
    assert inside.mean() == percent(share)
    assert passing[inside].all()
    assert not tests or (extent == "exactly") == (passing == inside).all()
    return int(action), inside, passing


def test_the_text_column_is_true(evolved):
    model, inputs, answers = evolved
    texts = model.rules()["text"]
    for text, own in zip(texts, answers, strict=True):
        claims = [] if text == "matches none of the inputs" else text.split("; ")
        actions = {check_claim(claim, inputs, own)[0] for claim in claims}
        assert actions == set(own) - {NO_MATCH}
    assert texts.str.contains("exactly").any()
    assert texts.str.contains("only").any()


def test_describe_is_true(evolved):
    model, inputs, answers = evolved
    accounts = re.split(r"\nRule .*\n", model.describe(40).rpartition("\n...")[0])[1:]
    regions = 0
    for account, own in zip(accounts, answers[:40], strict=True):
        first, *lines = map(str.strip, account.splitlines())
        if not lines:
            assert (own == NO_MATCH).all()
            continue
        flipped = (own[np.arange(len(own)) ^ 1 << bit] for bit in range(11))
        names = inputs.columns[[(other != own).any() for other in flipped]]
        listed = ", ".join(names) or "no input"
        assert first == f"depends on {listed} ({len(names)} of 11)"
        for line in lines:
            if line.startswith("advocates "):
                claim = line.removeprefix("advocates ")
                _, inside, passing = check_claim(claim, inputs, own)
                left = inside
                continue
            pattern = r"(?:(?:there, |or )?if (.+)|or in smaller regions) \((\S+)%\)"
            tests, share = re.fullmatch(pattern, line).groups()
            region = passing & where(inputs, tests) if tests else left
            assert inside[region].all()
            assert (left & region).sum() / inside.sum() == percent(share)
            left, regions = left & ~region, regions + 1
    assert regions > 20


def test_text_from_a_sample_says_so():
    text = model_of(["01 " * 16]).rules()["text"][0]
    assert "of 4,096 sampled inputs" in text


def test_exactly_is_not_claimed_from_a_sample():
    """This rule matches where any 18 of 20 inputs agree, which no one region says."""
    text = model_of(["01 " * 20], agreement=0.9).rules()["text"][0]
    assert "exactly" not in text
    assert "only" not in text


# Other ways to run the same code

DIGEST = """
import hashlib, sys
import numpy as np
import rulenet as rn

learner, trials, size = getattr(rn, sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
for bits in map(int, sys.argv[4:]):
    model = learner(
        population_size=size,
        ga_threshold=1,
        crossover_rate=0.5,
        mutation_rate=0.05,
        random_state=0,
    )
    if learner is rn.RBNLCS:
        model.set_params(cycles=9, max_connectivity=6, mutate_connectivity=True)
    model.learn(rn.Parity(bits), trials)
    rows = np.random.default_rng(0).integers(2, size=(trials, bits))
    found = model.rules(text=False), model.history_
    text = "".join(table.round(6).to_csv() for table in found)
    text += str((model.match(rows).tolist(), model.act(rows).tolist()))
    print(hashlib.sha256(text.encode()).hexdigest())
"""
GENERIC = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
CHECKED, INTERPRETED = {"NUMBA_BOUNDSCHECK": 1}, {"NUMBA_DISABLE_JIT": 1}


@pytest.mark.parametrize(
    ("environment", "arguments"),
    [
        # 510 rules and their two offspring fill the slots exactly.
        pytest.param(GENERIC, "RBNLCS 700 510 1 11 20 65", id="without AVX-512"),
        pytest.param(CHECKED, "RBNLCS 700 510 1 12 20 65", id="bounds checked"),
        pytest.param(INTERPRETED, "RBNLCS 20 6 4 13", id="interpreted"),
        pytest.param(INTERPRETED, "YCS 60 6 4 65", id="interpreted ternary"),
    ],
)
def test_same_answers(environment, arguments, run_python, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["-c", *arguments.split()])
    exec(DIGEST, {})
    here = capsys.readouterr().out
    assert len(here.split()) == len(arguments.split()) - 3
    assert run_python(DIGEST, *arguments.split(), **environment) == here
