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


def random_grown(width, generator):
    """Write a random grown network, in which each kind of node is common."""
    names, parts = [f"x{bit}" for bit in range(width)], [f"{width} inputs"]
    for number in range(generator.integers(7)):
        count = generator.integers(6)
        read = generator.choice(names[-generator.integers(3, 9) :], count)
        low, high = sorted(generator.integers(count + 1, size=2))
        kinds = "odd", f"{low}..{high}", *[f"{count}..{count}"] * 3
        wires = ["~" * generator.integers(2) + name for name in read]
        parts.append(" ".join([f"n{number} =", generator.choice(kinds), "of", *wires]))
        names.append(f"n{number}")
    return "; ".join([*parts, "~" * generator.integers(2) + names[-1]])


def grown_reference(condition, row):
    """Say whether a written grown network matches one row."""
    _, *nodes, output = condition.split("; ")
    values = {f"x{bit}": bool(value) for bit, value in enumerate(row)}

    def wire(name):
        return values[name.lstrip("~")] != name.startswith("~")

    for node in nodes:
        name, _, counts, _, *wires = node.split()
        count = sum(map(wire, wires))
        low, _, high = counts.partition("..")
        values[name] = count % 2 if counts == "odd" else int(low) <= count <= int(high)
    return wire(output)


class Words:
    """Works out a printed formula on named inputs, as a person would."""

    COUNTS = (
        (r"at least (\d+) of \(", r"count(lambda n: n >= \1, "),
        (r"at most (\d+) of \(", r"count(lambda n: n <= \1, "),
        (r"exactly (\d+) of \(", r"count(lambda n: n == \1, "),
        (r"(\d+) to (\d+) of \(", r"count(lambda n: \1 <= n <= \2, "),
        (
            r"fewer than (\d+) or more than (\d+) of \(",
            r"count(lambda n: not \1 <= n <= \2, ",
        ),
        (r"an odd number of \(", "count(lambda n: n % 2 == 1, "),
        (r"an even number of \(", "count(lambda n: n % 2 == 0, "),
        (r" counted (\d+) times", r", times(\1)"),
        (r"node (\d+)", r"node\1"),
        (" = ", " == "),
    )

    def __init__(self, inputs):
        self.rows = inputs.to_dict("records")

    def holds(self, text):
        for pattern, code in self.COUNTS:
            text = re.sub(pattern, code, text)
        lines = [line.strip() for line in text.splitlines()]
        program = [line.replace(" is: ", " = ") for line in lines if " is: " in line]
        cases = [line for line in lines if " is: " not in line]
        answer = cases[0]
        if len(cases) > 1:
            answer = " else ".join(cases[1:]).replace("otherwise ", "")
        code = compile("\n".join([*program, f"answer = {answer}"]), "words", "exec")
        known = {"yes": True, "no": False, "always": True, "never": False}
        known |= {"count": self.count, "times": range}
        scopes = [known | row for row in self.rows]
        for scope in scopes:
            exec(code, scope)
        return np.array([bool(scope["answer"]) for scope in scopes])

    @staticmethod
    def count(test, *terms):
        pairs = zip(terms, (*terms[1:], None), strict=False)
        return test(
            sum(
                term * (len(after) if isinstance(after, range) else 1)
                for term, after in pairs
                if not isinstance(term, range)
            )
        )
