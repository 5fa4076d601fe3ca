"""What is said and drawn of a network rule is true."""

import re
from io import BytesIO
from itertools import product

import numpy as np
import pandas as pd
import pytest
from networks import (
    NO_MATCH,
    Words,
    every_row,
    expected_matches,
    model_of,
    random_grown,
)

import rulenet as rn
from rulenet.conditions.network.drawing import table_nodes
from rulenet.conditions.network.genome import Node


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
    accounts = re.split(r"\nRule .*\n", model.describe(20).rpartition("\n...")[0])[1:]
    formulas = 0
    for account, own in zip(accounts, answers[:20], strict=True):
        first, *lines = map(str.strip, account.splitlines())
        if not lines:
            assert (own == NO_MATCH).all()
            continue
        flipped = (own[np.arange(len(own)) ^ 1 << bit] for bit in range(11))
        names = inputs.columns[[(other != own).any() for other in flipped]]
        listed = ", ".join(names) or "no input"
        assert first == f"depends on {listed} ({len(names)} of 11)"
        for part in "\n".join(["", *lines]).split("\nadvocates ")[1:]:
            claim, _, formula = part.partition("\n")
            _, inside, passing = check_claim(claim, inputs, own)
            if formula in ("", "no short formula says where"):
                continue
            pattern = r"(?:there, )?(?:exactly|roughly \(right on (\d+)%\)) where (.+)"
            share, words = re.fullmatch(pattern, formula, re.DOTALL).groups()
            is_right = (Words(inputs).holds(words) == inside)[passing]
            assert int(100 * is_right.mean()) == int(share or 100)
            formulas += not share
    assert formulas > 5


def test_one_of_the_papers_networks_is_named_where_it_has_a_name():
    text = model_of(["01 " * 9]).describe()
    assert "exactly where at least 7 of (x0 = 1, x1 = 1, " in text


def test_the_words_of_a_grown_network_are_true():
    generator = np.random.default_rng(0)
    inputs = pd.DataFrame(every_row(5), columns=[f"x{bit}" for bit in range(5)])
    texts = []
    for _ in range(300):
        rule = {"condition": [random_grown(5, generator)], "action": [1]}
        model = rn.RBNLCS(population_size=2).set_rules(rule)
        texts.append(text := model.describe().partition("advocates 1 ")[2])
        holds = Words(inputs).holds(text.removeprefix("where "))
        np.testing.assert_array_equal(holds, model.match(inputs)[:, 0] == 1)
    for words in "at most", "an even", "exactly", "fewer than", "node 2", "yes if":
        assert words in "".join(texts)


def test_text_from_a_sample_says_so():
    text = model_of(["01 " * 16]).rules()["text"][0]
    assert "of 4,096 sampled inputs" in text


def test_exactly_is_not_claimed_from_a_sample():
    """This rule matches where any 18 of 20 inputs agree, which no one region says."""
    text = model_of(["01 " * 20], agreement=0.9).rules()["text"][0]
    assert "exactly" not in text
    assert "only" not in text


def drawn(model):
    """Give each node's line in the picture, and the links."""
    figure = rn.plot_wiring(model.wiring(0))
    figure.savefig(BytesIO(), format="png", dpi=20)
    axes = figure.axes[0]
    links = next(c for c in axes.collections if c.get_label().startswith("link"))
    return [text.get_text() for text in axes.texts], links.get_offsets().tolist()


def test_only_the_live_nodes_of_a_grown_network_are_drawn():
    network = "4 inputs; n0 = odd of x0 x2; n1 = 2..3 of x1 ~x2 x3; ~n1"
    model = rn.RBNLCS().set_rules({"condition": [network], "action": [1]})
    lines, links = drawn(model)
    assert lines == [
        *("n0 ← x1", "n1 ← x2", "n2 ← x3"),
        *("n3 ← at least 2 of (n0, not n1, n2)", "match ← not n3"),
    ]
    assert links == [[0, 3], [1, 3], [2, 3], [3, 4]]


def test_nodes_that_change_no_answer_are_not_drawn():
    """Node 2 is constant, and node 3 varies but settles at 1 like it."""
    model = model_of(["01 0001:0 11 0111:2"], agreement=1.0)
    assert drawn(model) == (["n0 ← x0", "n1 ← x1 and n0"], [[0, 1]])
    assert "2 of 4 nodes" in model.wiring(0).title


def test_a_large_network_is_reduced_to_its_links():
    wires = " ".join(f"x{bit}" for bit in range(70))
    rule = {"condition": [f"70 inputs; n0 = odd of {wires}; n0"], "action": [1]}
    lines, links = drawn(rn.RBNLCS().set_rules(rule))
    assert (lines, len(links)) == ([], 71)


def test_every_formula_of_three_wires_gives_its_truth_table():
    tables = ["".join(bits) for bits in product("01", repeat=8)][1:-1]
    nodes = table_nodes([Node(table, (1, 2)) for table in tables], ["x"] * 254)
    written = [node.function for node in nodes]
    for table, text in zip(tables, written, strict=True):
        if text != "f(x, n1, n2)":
            # Python's `not` binds more loosely than its xor, so it gets brackets.
            code = re.sub(r"not (\w+)", r"(not \1)", text).replace("xor", "^")
            inputs = product((0, 1), repeat=3)
            outputs = [eval(code, {"x": x, "n1": a, "n2": b}) for b, a, x in inputs]
            assert "".join(str(int(output)) for output in outputs) == table
    assert written[tables.index("01101001")] == "x xor n1 xor n2"
