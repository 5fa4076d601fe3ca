import json
import pickle
from dataclasses import replace
from itertools import product

import gymnasium
import numpy as np
import pytest

import rulenet as rn
from rulenet.cli import main
from rulenet.tasks import catalogue
from rulenet.tasks.base import LESSON, all_inputs
from rulenet.tasks.catalogue import register_task, task

NAMES = [f"{name}{size or ''}" for name, (_, size) in catalogue.BUILT_IN.items()]


def number(bits):
    return int("".join(str(int(bit)) for bit in bits), 2)


def multiplexer(bits, k):
    return bits[k + number(bits[:k])]


def lesson(task, seed=0):
    return task.lesson(np.random.default_rng(seed))


def payoffs(quiz, action_of):
    """Play each turn of a lesson, and give its reward."""
    states = map(quiz.start, range(len(quiz.order)))
    return np.array([quiz.step(s, action_of(quiz.inputs[s]))[1] for s in states])


@pytest.fixture
def own_catalogue(monkeypatch):
    monkeypatch.setattr(catalogue, "entries", dict(catalogue.BUILT_IN))


DEFINITIONS = {
    "carry12": lambda x: number(x[:6]) + number(x[6:]) >= 2**6,
    "carry140": lambda x: number(x[:70]) + number(x[70:]) >= 2**70,
    "majority11": lambda x: sum(x) >= 6,
    "majority300": lambda x: sum(x) >= 151,
    "hidden-parity20": lambda x: sum(x[:5]) % 2,
    "count-ones20:relevant=7": lambda x: sum(x[:7]) >= 4,
    "hierarchical-mux18": lambda x: multiplexer(
        [sum(x[i : i + 3]) % 2 for i in range(0, 18, 3)], 2
    ),
    "layered-mux11": lambda x: multiplexer(x, 3),
    "real-mux11": lambda x: multiplexer([value >= 0.5 for value in x], 3),
    "checkerboard": lambda x: sum(int(5 * value) for value in x) % 2,
    "checkerboard2:divisions=3": lambda x: sum(int(3 * value) for value in x) % 2,
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_benchmark_follows_its_definition(name):
    quiz = lesson(task(name))
    rows = quiz.order[:300]
    expected = list(map(DEFINITIONS[name], quiz.inputs[rows].tolist()))
    assert quiz.answers[rows].tolist() == expected


@pytest.mark.parametrize("name", NAMES)
def test_every_task_can_be_copied_played_and_scored(name):
    made = pickle.loads(pickle.dumps(task(name)))
    world = lesson(made)
    state, reward, _ = world.step(world.start(0), 0)
    assert world.inputs[state].shape == (made.schema.width,)
    assert world.inputs.dtype == made.schema.dtype and np.isfinite(reward)
    score = made.score(lambda inputs: np.zeros(len(inputs), int))
    assert not made.is_solved(score)
    assert made.at(10**9).is_solved(made.reference)
    assert json.loads(json.dumps(made.facts(score)))[made.measure] == score


@pytest.mark.parametrize(
    ("name", "overlaps"),
    [
        *((name, False) for name in ("mux6", "parity4", "hidden-parity6")),
        *((name, False) for name in ("hierarchical-mux9", "drifting-mux6")),
        *((name, True) for name in ("carry2", "carry6", "majority4", "count-ones6")),
    ],
)
def test_optimal_rules_are_accurate_maximally_general_and_complete(name, overlaps):
    made = task(name).at(10**9)
    inputs = all_inputs(made.bits)
    answers, (conditions, actions) = made.answers(inputs), made.optimal_rules()

    def matches(condition):
        return ((inputs == condition) | (np.array(condition) == 2)).all(axis=1)

    def is_prime(condition):
        wider = (
            (*condition[:i], 2, *condition[i + 1 :])
            for i in range(made.bits)
            if condition[i] != 2
        )
        is_pure = (len(set(answers[matches(c)])) == 1 for c in (condition, *wider))
        return next(is_pure) and not any(is_pure)

    listed = sorted(set(map(tuple, conditions.tolist())))
    rules = zip(map(tuple, conditions.tolist()), actions, strict=True)
    assert sorted(rules) == list(product(listed, (0, 1)))
    if overlaps:
        assert listed == list(filter(is_prime, product(range(3), repeat=made.bits)))
    else:
        assert all(map(is_prime, listed))
        assert (sum(map(matches, listed)) == 1).all()


def test_optimal_rules_that_are_too_many_are_not_listed():
    assert task("parity600").optimal_rules() is None


def test_a_layered_multiplexer_pays_as_wilsons():
    made = task("layered-mux6")
    quiz, unit = lesson(made), made.schema.unit
    for state, row in enumerate(quiz.inputs.tolist()):
        right = multiplexer(row, 2)
        paid = [quiz.step(state, action)[1] * unit for action in (1 - right, right)]
        low = 200 * number(row[:2]) + 100 * right
        assert paid == [low, low + 300]


@pytest.mark.parametrize("name", ["mux6", "mux20", "real-mux6"])
def test_noise_flips_rewards_afresh_and_leaves_the_score_clean(name):
    made = task(name, noise=0.2)
    quiz = lesson(made)
    paid = payoffs(quiz, lambda row: made.answers(row[None])[0])
    assert set(paid) == {0, 1000} and quiz.performance(1, paid[-1]) == 1
    for half in paid[quiz.answers == 0], paid[quiz.answers == 1]:
        assert half.mean() == pytest.approx(800, abs=25)
    assert made.score(made.answers) == 1


@pytest.mark.parametrize("name", ["mux11", "carry20", "checkerboard"])
def test_imbalance_sets_the_ratio_of_the_answers(name):
    quiz = lesson(task(name, imbalance=9))
    assert quiz.answers[quiz.order].mean() == pytest.approx(0.1, abs=0.012)


def test_imbalance_needs_both_answers():
    with pytest.raises(ValueError, match="needs both answers"):
        lesson(rn.BooleanTask(lambda _: 0, 3, imbalance=2))


def test_a_concept_drifts_at_its_trial():
    made = task("drifting-mux6", after=LESSON + 10)
    for first_trial, old_turns in (0, 2 * LESSON), (LESSON, 20), (2 * LESSON, 0):
        quiz = lesson(made.at(first_trial))
        rows = [*quiz.inputs[:old_turns], *quiz.inputs[old_turns:, ::-1]]
        assert quiz.answers.tolist() == [multiplexer(row, 2) for row in rows]
    old, before = rn.Multiplexer(6).answers, made.at(made.after)
    assert before.score(old) == 1 and not before.is_solved(1)
    assert made.at(made.after + 1).score(lambda x: old(x[:, ::-1])) == 1


def test_a_corridor_is_best_walked_to_the_right():
    made = task("corridor10")
    assert made.score(lambda x: np.ones(len(x), int)) == made.reference == -5.5


def test_the_puddle_worlds_score_equals_its_walks():
    made = task("puddle")

    def right_then_up(points):
        return np.where(points[..., 0] < 0.51, 1, np.where(points[..., 1] < 0.99, 3, 1))

    world, returns = made.exam(), []
    for turn in range(len(world.order)):
        state, is_over, total = world.start(turn), False, 0
        while not is_over:
            action = right_then_up(world.inputs[state])
            state, reward, is_over = world.step(state, action)
            total += reward * made.schema.unit
        assert world.performance(0, 0) == pytest.approx(total)
        returns.append(total)
    assert made.score(right_then_up) == pytest.approx(np.mean(returns))
    assert np.mean(returns) < made.reference < -21  # With no puddles it would be -21.


def test_a_model_of_bits_sees_a_walk_in_its_own_encoding():
    made = task("puddle")
    view = made.seen_through(replace(made.schema, is_numeric=False))
    world = lesson(view)
    for turn in range(20):
        state = world.step(world.start(turn), turn % 4)[0]
        assert (world.inputs[state] == view.schema.encode(world.position[None])).all()


def test_names_ignore_case_and_may_end_in_options():
    assert repr(task("Parity5")) == "Parity(5)"
    assert repr(task("mux11", noise=0.2)) == "Multiplexer(11, noise=0.2)"
    maze = task("woods101.5:slip=0.25:noise-bits=3", noise_bits=4)
    assert repr(maze) == "Maze('woods101.5', slip=0.25, noise_bits=4)"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((name, f"unknown task '{name}'") for name in ("", "mux", "11", "mux-6")),
        ("cary12", "did you mean carry12"),
        ("maze55", "did you mean maze5"),
        ("carry11", "even number"),
        ("hierarchical-mux20", "9, 18, 33"),
        ("hidden-parity4", "relevant must be"),
        ("mux11:slip=0.1", "no option 'slip'; it takes noise, imbalance"),
        ("recall2:noise=0.1", "it takes none"),
        ("mux11:noise=much", "noise must be"),
        ("checkerboard999999", "size must be"),
        ("corridor1", "strides must be"),
    ],
)
def test_a_wrong_name_or_option_is_explained(name, cause):
    with pytest.raises(ValueError, match=cause):
        task(name)


def test_a_user_extends_the_catalogue(own_catalogue, capsys):
    def every(bits, *, noise=0.0):
        """All bits are 1."""
        return rn.BooleanTask(all, bits, noise=noise)

    register_task("every", every, usual_size=4)
    register_task("lake", lambda: gymnasium.make("FrozenLake-v1"))
    assert (task("every7", noise=0.1).bits, task("every7:noise=0.1").noise) == (7, 0.1)
    assert task("lake").measure == "return"
    assert main(["tasks", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["tasks"]
    assert [row["name"] for row in rows] == [*NAMES, "every4", "lake"]
    assert rows[-2] == {"name": "every4", "options": ["noise"], "about": every.__doc__}


@pytest.mark.parametrize("name", ["maze5", "mux", "Mux11", "two words", ""])
def test_a_name_that_is_taken_or_odd_is_refused(own_catalogue, name):
    with pytest.raises(ValueError, match="name"):
        register_task(name, lambda: rn.Parity(2))


@pytest.mark.parametrize(
    "name",
    [
        "mux6:noise=0.2:imbalance=3",
        "drifting-mux6:after=150",
        "woods1:slip=0.3:noise_bits=3",
        "corridor5",
    ],
)
def test_learning_goes_on_exactly_after_a_save(name):
    def new():
        return rn.YCS(population_size=200, random_state=0)

    whole = new().learn(task(name), 300)
    parts = pickle.loads(pickle.dumps(new().learn(task(name), 110)))
    parts.evaluate(task(name))
    parts.learn(task(name), 190)
    assert parts.rules().equals(whole.rules())
    assert parts.evaluate(task(name)) == whole.evaluate(task(name))
