"""A plain reference for network rules, written from Bull (2008), and random cases."""

import math
import re
from fractions import Fraction

import numpy as np
import pandas as pd

import rulenet as rn

NO_MATCH = -1


def nodes_of(condition):
    """Read each node as its truth table and the other nodes that it listens to."""
    parts = (re.split("[:,]", node) for node in condition.split())
    return [(np.array(list(table), int), list(map(int, on))) for table, *on in parts]


def advance(
    nodes,
    given,
    state,
    cycles=100,
    agreement=0.75,
    agreement_cycles=2,
    agreement_of="same_nodes",
    agreement_rounding="up",
):
    """Run from `state`, with each node's own bit `given`. Both are [node, row].

    Give the last state, and for each row the value agreed on, or NO_MATCH.
    """
    states = [state]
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
    return states[-1], np.where(zero == one, NO_MATCH, one)


def reference(condition, rows, **reading):
    """Give the value that a network settles on for each row, or NO_MATCH."""
    given = np.asarray(rows, int).T
    return advance(nodes_of(condition), given, given, **reading)[1]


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
    for row, answers in zip(rows[:6], expected, strict=False):  # By other code.
        np.testing.assert_array_equal(model.match(row), answers)
    np.testing.assert_array_equal(model.match(rows), expected)
    for answer in 0, 1, NO_MATCH:
        assert np.mean(expected == answer) > 0.02
