from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from rulenet import YCS, Maze, plot_history
from rulenet.plots.maze import plot_maze
from rulenet.plots.network import plot_network
from rulenet.plots.wiring import plot_wiring
from rulenet.systems.connectionist.view import Network
from rulenet.systems.ycs import RBNLCS
from rulenet.tasks.boolean.functions import Multiplexer

AWKWARD = r"$\nonsense$ <script>"  # As mathematics, it would fail to draw.


@pytest.fixture(scope="module")
def model():
    return RBNLCS(population_size=100, random_state=0).learn(Multiplexer(6), 200)


def is_drawn(figure):
    figure.savefig(picture := BytesIO(), format="png", dpi=30)
    return picture.getvalue().startswith(b"\x89PNG")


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


def test_a_maze_shows_each_cells_move_and_value():
    maze = Maze.from_text("***\n*F*\n*.*\n*.*\n***", name=AWKWARD)
    conditions = ["".join(map(str, view)) for view in maze.observations]
    rules = {"condition": conditions, "action": [0, 2], "prediction": [1000, 12.5]}
    figure = plot_maze(maze, YCS().set_rules(rules, maze))
    axes = figure.axes[0]
    assert [text.get_text() for text in axes.texts] == ["F", "1000", "12.5"]
    arrows = {a.get_label(): [*a.Y.round(), *a.U, *a.V] for a in axes.collections}
    assert arrows == {
        "on a shortest path": [2, 0, -0.5],
        "not on a shortest path": [3, 0.5, 0],
    }
    assert "optimum 1.50 steps, YCS 25.50" in figure.get_suptitle()
    assert is_drawn(figure)


def test_a_maze_is_drawn_without_a_model_and_not_with_a_wrong_one(model):
    assert is_drawn(plot_maze(Maze.from_text("F" + "." * 500)))
    with pytest.raises(ValueError, match="6 input bits"):
        plot_maze(Maze("maze5"), model)
    with pytest.raises(TypeError, match="expected a Maze"):
        plot_maze(model, Maze("maze5"))


def test_a_network_shows_its_first_rules_weights():
    hidden = np.array([[1, 0, 1], [-1, 1, 0]], float)
    output = np.array([[1, 6], [-2, 0], [5, 5]], float)
    scale = np.array([[1, 2], [2, 0], [1, 1]], float)
    network = Network(hidden, np.zeros(3), output, np.zeros(2), scale)
    figure = plot_network(network, top=2)
    (links,), (weights, dots) = (axes.collections for axes in figure.axes[:2])
    assert links.get_array().tolist() == [[1, -1], [0, 1]]
    assert weights.get_array().tolist() == [[1, 3], [-1, None]]
    assert dots.get_offsets().tolist() == [[1, 0], [0, 1]]
    assert figure.get_suptitle() == "2 of 3 rules"
    assert is_drawn(figure)
    with pytest.raises(ValueError, match="another task"):
        plot_network(network, Maze("maze5").schema)
