import subprocess
import sys
from fractions import Fraction
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rulenet as rn
import rulenet.tasks.gym.registration

# Cells, perceptions, the sums of paths without and with memory, and the slip's bound.
FACTS = {
    "cassandra4x4": (15, 11, 34, 34, 3.09),
    "lab1": (76, 57, 850, 864, None),
    "littman57": (14, 9, 52, 52, 4.97),
    "littman89": (22, 19, 83, 83, 5.07),
    "maze10": (18, 10, 82, 91, 6.21),
    "maze4": (26, 26, 91, 91, 4.76),
    "maze5": (36, 36, 166, 166, 6.29),
    "maze6": (36, 36, 187, 187, None),
    "maze7": (9, 8, 37, 39, 5.53),
    "mazea": (22, 22, 93, 93, 5.91),
    "mazeb": (25, 22, 87, 87, 4.79),
    "mazed": (24, 23, 65, 65, 3.71),
    "mazee1": (44, 33, 108, 124, 3.36),
    "mazee2": (48, 17, 112, 143, 3.23),
    "mazee3": (80, 17, 240, 363, None),
    "mazef1": (5, 5, 9, 9, 2.41),
    "mazef2": (6, 6, 15, 15, 3.39),
    "mazef3": (8, 8, 27, 27, 4.57),
    "mazef4": (10, 9, 43, 45, 5.8),
    "mazef8": (18, 9, 147, 177, None),
    "mazef9": (23, 16, 199, 225, None),
    "miyazakia": (29, 25, 88, 88, 4.15),
    "miyazakib": (27, 24, 89, 90, 4.62),
    "sutton": (46, 30, 298, 303, None),
    "woods1": (16, 16, 27, 27, None),
    "woods100": (6, 5, 12, 14, 2.65),
    "woods101": (10, 8, 27, 29, 3.72),
    "woods101.5": (20, 15, 56, 62, 3.85),
    "woods102": (26, 18, 72, 84, 3.88),
    "woods14": (18, 18, 171, 171, 12.66),
    "woods2": (288, 70, 486, 486, None),
}
CORNER = "****\n*.F*\n*.**\n****"
AROUND = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]
CODES = {".": [0, 0], "*": [1, 0], "F": [1, 1]}
PLAIN = [name for name in rn.Maze.names() if name != "woods2"]


class Reference(NamedTuple):
    """A maze walked square by square, with no tables."""

    rows: list[str]

    def find(self, square):
        cells = np.ndindex(len(self.rows), len(self.rows[0]))
        return [cell for cell in cells if self.at(cell) == square]

    def at(self, cell):
        return self.rows[cell[0]][cell[1]]

    def beside(self, cell, action):
        shape = len(self.rows), len(self.rows[0])
        return tuple(np.add(cell, AROUND[action]) % shape)

    def move(self, cell, action):
        return cell if self.at(to := self.beside(cell, action)) == "*" else to

    def see(self, cell):
        return [bit for a in range(8) for bit in CODES[self.at(self.beside(cell, a))]]

    def steps(self, cell, act, cap):
        for step in range(1, cap):
            if self.at(cell := self.move(cell, act(self.see(cell)))) == "F":
                return step
        return cap


@pytest.mark.parametrize("name", rn.Maze.names())
def test_named_mazes_have_the_published_figures(name):
    maze, (cells, perceptions, total, with_memory, bound) = rn.Maze(name), FACTS[name]
    assert (len(maze.distances), maze.distances.sum()) == (cells, total)
    assert maze.optimum == float(Fraction(total, cells))
    assert len(np.unique(maze.observations, axis=0)) == perceptions
    assert maze.is_markov is (cells == perceptions)
    assert maze.optimum_with_memory == maze.reference == with_memory / cells
    assert maze.needs_memory or with_memory == total
    if bound:
        assert round(rn.Maze(name, slip=0.25).optimum, 2) == bound
    assert maze.score(lambda _: maze.best_actions.argmax(axis=1)) == maze.optimum


def test_observations_go_clockwise_from_north():
    first = rn.Maze.from_text(CORNER).observations[0]
    assert "".join(map(str, first)) == "1010111000101010"


@pytest.mark.parametrize("name", ["woods1", "maze5", "maze10"])
def test_the_compiled_walk_and_the_score_equal_a_plain_walk(name):
    maze = rn.Maze(name, max_steps=20)
    plain = Reference(maze.to_text().splitlines())
    starts = plain.find(".")
    assert maze.observations.tolist() == list(map(plain.see, starts))
    model = rn.YCS(random_state=0).learn(maze, 300)
    steps = [plain.steps(start, model.act, 20) for start in starts]
    assert min(steps) < 20
    assert model.evaluate(maze) == np.mean(steps)
    # With learning all but stopped, the curve averages such walks from random starts.
    model.set_params(learning_rate=1e-300, ga_threshold=1e12, covering=False)
    curve = model.learn(maze, 2000).history_["performance"][30:]
    steps = [plain.steps(start, model.act, 20) for start in starts]
    assert curve.mean() == pytest.approx(np.mean(steps), abs=0.7)


@pytest.mark.parametrize("name", PLAIN)
def test_every_move_of_a_lesson_equals_the_plain_one(name):
    maze = rn.Maze(name)
    plain = Reference(maze.to_text().splitlines())
    cells, walk = (
        plain.find(".") + plain.find("F"),
        maze.lesson(np.random.default_rng(0)),
    )
    assert set(walk.order) == set(range(len(maze.distances)))
    for state, action in np.ndindex(len(maze.distances), 8):
        after = plain.move(cells[state], action)
        is_food = plain.at(after) == "F"
        assert walk.step(state, action) == (cells.index(after), 1000 * is_food, is_food)


@pytest.mark.parametrize(
    "text",
    [
        CORNER.replace("\n", "\r\n"),
        CORNER.replace("\n", " \t\n"),
        f"\ufeff{CORNER}",
        f"\n{CORNER}\n\n \n",
    ],
)
def test_how_a_file_was_saved_changes_nothing(text, tmp_path):
    (path := tmp_path / "corner.txt").write_bytes(text.encode())
    assert rn.Maze.from_file(path).to_text() == CORNER
    assert rn.Maze.from_text(text).to_text() == CORNER


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"****\n*.F\n****", "line 2, column 4: this row has 3"),
        (b"\n****\n*.F**\n****", "line 3, column 5: this row has 5"),
        (b"****\n\n*.F*\n****", "line 2, column 1"),
        (b"****\n*.x*\n****", "line 2, column 3: unknown character 'x'"),
        (b"***\n*.*\n***", "no food .* line 1, column 1 to line 3, column 3"),
        (b"***\n*F*\n***", "no empty cell"),
        (b"******\n*F.*.*\n******", "line 2, column 5: this cell cannot reach food"),
        (b" \n", "empty"),
        (CORNER.encode("utf-16"), "UTF-8"),
        (b"F" + 5000 * b".", "up to 4,096 cells"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_the_place(text, cause, tmp_path):
    (path := tmp_path / "bad.txt").write_bytes(text)
    with pytest.raises(ValueError, match=rf"bad\.txt: .*{cause}"):
        rn.Maze.from_file(path)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: rn.Maze("maze55"), "did you mean 'maze5'"),
        (lambda: rn.Maze("maze5", reward=0), "reward"),
        (lambda: rn.Maze("maze5", max_steps=1), "max_steps"),
        (lambda: rn.Maze("maze5", slip=2), "slip"),
        (lambda: rn.Maze("maze5", noise_bits=5000), "noise_bits"),
        (lambda: rn.Maze.from_text("***\n*.G\n***"), "unknown character 'G'"),
        (lambda: rn.Maze.random(100, 5), "rows"),
        (lambda: rn.Maze.random(3, 3), "no room"),
        (lambda: rn.Maze.random(3, 9, walls=0), "found no 3 by 9 maze"),
    ],
)
def test_bad_arguments_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@pytest.mark.parametrize(("rows", "columns"), [(3, 5), (6, 9), (12, 12)])
def test_a_random_maze_is_bordered_connected_and_has_no_look_alikes(rows, columns):
    maze = rn.Maze.random(rows, columns, random_state=0)
    grid = np.array(list(map(list, maze.to_text().splitlines())))
    inside = grid[1:-1, 1:-1]
    assert grid.shape == (rows, columns)
    assert np.sum(grid != "*") == np.sum(inside != "*")
    assert np.sum(inside == "*") == round(0.4 * inside.size)
    assert len(np.unique(maze.observations, axis=0)) == np.sum(grid == ".")
    assert rn.Maze.from_text(maze.to_text()).optimum == maze.optimum


def test_a_seed_decides_a_random_maze():
    a, b, c = (rn.Maze.random(8, 8, random_state=seed).to_text() for seed in (0, 0, 1))
    assert a == b != c


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", rn.Maze.names())
def test_named_mazes_are_sound_environments(name):
    env = gymnasium.make(f"rulenet/{name.capitalize()}-v0")
    check_env(env.unwrapped)
    assert (env.unwrapped.maze.name, env.spec.max_episode_steps) == (name, 50)


@pytest.mark.filterwarnings("error")
def test_an_environment_truncates_pays_and_renders():
    maze = rn.Maze.from_text("****\n*.F*\n****", reward=2, max_steps=3)
    check_env(maze.to_env().unwrapped)
    env = maze.to_env("ansi")
    assert env.reset(seed=0)[0].tolist() == maze.observations[0].tolist()
    assert env.render() == "****\n*AF*\n****\n"
    ends = [env.step(0)[1:4] for _ in range(3)]
    assert ends == [(0, False, False), (0, False, False), (0, False, True)]
    env.reset()
    with pytest.raises(ValueError, match="0 to 7"):
        env.step(-1)
    assert env.step(2)[1:4] == (2, True, False)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(2)


@pytest.mark.parametrize(
    "imports",
    [
        "import gymnasium, rulenet.tasks.gym.registration",
        "import rulenet.tasks.gym.registration; assert 'numpy' not in sys.modules",
    ],
)
def test_mazes_are_registered_in_either_order_of_imports(imports):
    check = "import gymnasium; gymnasium.spec('rulenet/Maze5-v0')"
    subprocess.run(
        [sys.executable, "-c", f"import sys; {imports}; {check}"], check=True
    )


def walked(maze, act, episodes):
    """Average the steps of a policy in the maze's environment."""
    env, steps = maze.to_env(), 0
    env.reset(seed=0)
    for _ in range(episodes):
        seen, ends = env.reset()[0], ()
        while not any(ends):
            seen, _, *ends, _ = env.step(act(seen))
            steps += 1
    return steps / episodes


@pytest.mark.parametrize(
    "options", [{"slip": 0.5}, {"noise_bits": 2}, {"slip": 0.2, "noise_bits": 70}]
)
def test_the_score_under_chance_equals_the_mean_of_many_walks(options):
    maze = rn.Maze.from_text("*****\n*..F*\n*****", max_steps=6, **options)

    def east_unless_misled(seen):
        return 2 + 4 * (seen[..., 16:][..., -2:].sum(axis=-1) == 2)

    score = maze.score(east_unless_misled)
    assert score > 2
    assert score == pytest.approx(walked(maze, east_unless_misled, 1500), rel=0.06)


def test_noise_bits_are_fresh_at_every_step_and_leave_the_last_row_alone():
    maze = rn.Maze("maze5", noise_bits=100)
    walk = maze.lesson(np.random.default_rng(0))
    state = walk.start(7)
    rows = [walk.inputs[state].copy()]
    for _ in range(30):  # West, which soon means into a wall.
        before, state = state, walk.step(state, 6)[0]
        assert (walk.inputs[before] == rows[-1]).all()
        rows.append(walk.inputs[state].copy())
    assert (rows[-1][:16] == maze.observations[walk.cell(state), :16]).all()
    noise = np.array(rows)[:, 16:]
    assert len(np.unique(noise, axis=0)) == 31
    assert noise.mean() == pytest.approx(0.5, abs=0.03)
    assert (walk.inputs[walk.start(7)] == rows[0]).all()


def test_woods2_has_three_bits_a_neighbour():
    maze = rn.Maze("woods2")
    codes = {".": "000", "O": "010", "Q": "011", "F": "110", "G": "111"}
    plain = Reference(maze.to_text().splitlines())
    for cell, seen in zip(plain.find("."), maze.observations, strict=True):
        around = (plain.at(plain.beside(cell, action)) for action in range(8))
        assert "".join(map(str, seen)) == "".join(map(codes.get, around))


def test_a_cap_on_steps_does_not_make_failure_look_solved():
    maze = rn.Maze("woods14", max_steps=3)
    assert not maze.is_solved(maze.score(lambda seen: np.zeros(len(seen), int)))
    assert maze.is_solved(maze.score(lambda _: maze.best_actions.argmax(axis=1)))


def test_a_large_open_maze_falls_back_on_the_shortest_path():
    maze = rn.Maze.from_text("\n".join(["F" + 59 * ".", *59 * [60 * "."]]))
    assert maze.optimum_with_memory is None
    assert maze.reference == pytest.approx(maze.optimum)


def test_a_registered_environment_takes_the_options():
    env = gymnasium.make("rulenet/Maze5-v0", slip=0.25, noise_bits=3)
    check_env(env.unwrapped)
    assert env.reset(seed=0)[0].shape == (19,)
