import re
from io import BytesIO
from itertools import product

import pandas as pd
import pytest

from rulenet import plot_history
from rulenet.learners.ycs import RBNLCS
from rulenet.plots.wiring import MAX_LABELLED, plot_wiring
from rulenet.rules.network.genome import Node, Wiring
from rulenet.tasks.boolean import Multiplexer

AWKWARD = r"$\nonsense$ <script>"  # As mathematics, it would fail to draw.


@pytest.fixture(scope="module")
def model():
    return RBNLCS(population_size=100, random_state=0).learn(Multiplexer(6), 200)


def is_drawn(figure):
    figure.savefig(picture := BytesIO(), format="png", dpi=30)
    return picture.getvalue().startswith(b"\x89PNG")


def functions(figure):
    texts = (text.get_text() for text in figure.axes[0].texts)
    return [text.partition(" ← ")[2] for text in texts if "←" in text]


def marks(figure, label):
    (dots,) = (c for c in figure.axes[0].collections if c.get_label().startswith(label))
    return dots.get_offsets().tolist()


def test_every_column_of_a_history_is_drawn(model):
    history = model.history_
    figure = plot_history(history)
    lines = [line for axes in figure.axes for line in axes.lines]
    assert sorted(list(line.get_ydata()) for line in lines) == sorted(
        list(history[name]) for name in history.columns.drop("trial")
    )
    assert all(list(line.get_xdata()) == list(history["trial"]) for line in lines)
    assert is_drawn(figure)


def test_a_history_may_have_any_columns_on_any_scale():
    history = pd.DataFrame({"trial": [1, 2], "performance": [46, 5], AWKWARD: [0, 1]})
    figure = plot_history(history)
    assert [axes.get_ylabel() for axes in figure.axes] == ["performance", AWKWARD]
    assert figure.axes[0].get_ylim()[1] >= 46
    assert is_drawn(figure)


@pytest.mark.parametrize(
    ("plot", "data", "cause"),
    [
        (plot_history, RBNLCS(), "history_, not a RBNLCS"),
        (plot_history, pd.DataFrame({"error": [1]}), "column 'trial'"),
        (plot_history, pd.DataFrame({"trial": [], "error": []}), "call learn"),
        (plot_wiring, RBNLCS(), "model.wiring"),
    ],
)
def test_bad_input_is_named(plot, data, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        plot(data)


def test_a_learned_rule_is_drawn_with_its_inputs(model):
    figure = plot_wiring(model.wiring(0))
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert labels == ["A0", "A1", "D0", "D1", "D2", "D3"]
    assert is_drawn(figure)


def test_live_wires_are_told_from_idle_ones():
    nodes = [Node("0001", (2,)), Node("1100", (0,)), Node("1111", (1,))]
    figure = plot_wiring(Wiring([AWKWARD, "b", "c"], nodes, AWKWARD))
    assert marks(figure, "live link") == [[2, 0], [0, 1]]
    assert marks(figure, "link with no effect") == [[1, 2]]
    assert marks(figure, "node that reads") == [[0, 0]]
    assert marks(figure, "node that ignores") == [[1, 1]]
    assert marks(figure, "constant") == [[2, 2]]
    assert functions(figure) == ["input and n2", "not n0", "1"]
    assert is_drawn(figure)


def test_every_formula_of_three_wires_gives_its_truth_table():
    tables = ["".join(bits) for bits in product("01", repeat=8)]
    written = []
    for start in range(0, len(tables), 64):
        nodes = [Node(table, (1, 2)) for table in tables[start : start + 64]]
        written += functions(plot_wiring(Wiring(["x"] * 64, nodes, "")))
    for table, text in zip(tables, written, strict=True):
        if text != "f(x, n1, n2)":
            # Python's `not` binds more loosely than its xor, so it gets brackets.
            code = re.sub(r"not (\w+)", r"(not \1)", text).replace("xor", "^")
            inputs = product((0, 1), repeat=3)
            outputs = [eval(code, {"x": x, "n1": a, "n2": b}) for b, a, x in inputs]
            assert "".join(str(int(output)) for output in outputs) == table
    assert written[tables.index("01101001")] == "x xor n1 xor n2"
    assert written[tables.index("00010111")] == "f(x, n1, n2)"


def test_a_wide_network_is_reduced_to_its_links():
    width = MAX_LABELLED + 1
    figure = plot_wiring(Wiring(["x"] * width, [Node("0110", (3,))] * width, "wide"))
    assert len(marks(figure, "live link")) == width
    assert not functions(figure)
    assert is_drawn(figure)
