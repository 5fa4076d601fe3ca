"""RBN-LCS with grown networks: how they match, what they learn, and which kind runs."""

import numpy as np
import pandas as pd
import pytest
from networks import (
    NO_MATCH,
    every_row,
    grown_reference,
    model_of,
    random_grown,
    random_network,
    random_rows,
)

import rulenet as rn
from rulenet.tasks.boolean.functions import Function


class Disguised(Function):
    """A function whose inputs are shuffled, and some of them negated."""

    def __init__(self, name, seed):
        self.plain, generator = rn.task(name), np.random.default_rng(seed)
        super().__init__(self.plain.bits)
        self.order = generator.permutation(self.bits)
        self.flips = generator.integers(2, size=self.bits, dtype=np.uint8)

    def answers(self, inputs):
        return self.plain.answers(inputs[:, self.order] ^ self.flips)


def random_model(width, count=30):
    generator = np.random.default_rng(width)
    conditions = [random_grown(width, generator) for _ in range(count)]
    rules = {"condition": conditions, "action": generator.integers(3, size=count)}
    return rn.RBNLCS().set_rules(rules | {"prediction": generator.random(count)})


@pytest.mark.parametrize(("width", "count"), [(4, 100), (13, 70), (13, 4200)])
def test_matches_agree_with_the_reference(width, count):
    """The sizes take each way of keeping answers."""
    model, rows = random_model(width), random_rows(count, width)
    rules, some = model.rules(text=False), slice(None, None, count // 50)
    holds = [[grown_reference(c, row) for c in rules.condition] for row in rows[some]]
    expected = np.where(holds, rules.action, NO_MATCH)
    assert 0.2 < np.mean(holds) < 0.8
    np.testing.assert_array_equal(model.match(rows[0]), expected[0])
    np.testing.assert_array_equal(model.match(rows)[some], expected)


@pytest.mark.parametrize("reading", [None, "same_nodes", "each_cycle"])
def test_a_rule_set_and_its_python_act_as_the_model(reading):
    model, rows = random_model(6), every_row(6)
    if reading:
        generator = np.random.default_rng(0)
        networks = [random_network(6, None, 0.5, generator) for _ in range(10)]
        model = model_of(networks, cycles=7, agreement=0.6, agreement_of=reading)
        model.set_rules(model.rules().assign(prediction=generator.random(10)))
    rules, module = model.rule_set(), {}
    exec(rules.to_python(), module)
    named = pd.DataFrame(rows, columns=rules.inputs).to_dict("records")
    assert len(set(model.act(rows))) > 1
    assert rules.predict(rows).tolist() == model.act(rows).tolist()
    assert list(map(module["predict"], named)) == model.act(rows).tolist()
    with pytest.raises(ValueError, match="network rules"):
        rules.to_sql()


@pytest.mark.parametrize(
    ("name", "trials", "words"),
    [
        ("majority11", 1000, "at least 6 of"),
        ("parity20", 1000, "an odd number of"),
        ("mux11", 5000, "otherwise"),
        ("carry12", 5000, "otherwise"),
        ("hierarchical-mux18", 5000, "number of"),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_function_comes_down_to_a_network_for_each_answer(name, trials, words, seed):
    task = Disguised(name, seed)
    small = rn.RBNLCS(random_state=seed).learn(task, trials).cut(task)
    assert small.evaluate(task) == 1
    assert len(small.rules(text=False)) == 2
    assert words in str(small)


def test_inputs_may_count_several_times():
    weights = np.array([1, 1, 2, 2, 3, 3, 4, 5, 6, 8])
    task = rn.BooleanTask(lambda bits: bits @ weights > 17, 10)
    small = rn.RBNLCS(random_state=0).learn(task, 5000).cut(task)
    assert small.evaluate(task) == 1
    assert "counted 2 times" in str(small)


def test_a_tables_noise_is_not_learned_by_heart():
    generator = np.random.default_rng(0)
    X = generator.choice(["a", "b"], (400, 12))
    y = (X[:, 0] == "a") ^ (generator.random(400) < 0.2)
    learner = rn.RBNLCS(discovery="replay")
    model = rn.LCSClassifier(learner, random_state=0).fit(pd.DataFrame(X), y)
    np.testing.assert_array_equal(model.predict(pd.DataFrame(X)), X[:, 0] == "a")


def test_a_solved_task_stays_solved():
    task, scores = rn.Multiplexer(37), []
    model = rn.RBNLCS(random_state=0).learn(task, 20_000)
    model.learn(
        task, 120_000, callback=lambda m: scores.append(m.evaluate(task)), every=20_000
    )
    assert scores == [1] * 6


@pytest.mark.parametrize(
    "maze", [rn.Maze("maze5"), rn.Maze.random(10, 10, random_state=1)], ids=repr
)
def test_markov_mazes(maze):
    model = rn.RBNLCS(random_state=0).learn(maze, 1000)
    assert model.evaluate(maze) <= 1.05 * maze.optimum
    assert model.cut(maze).evaluate(maze) == model.evaluate(maze)


def test_a_memory_as_deep_as_is_needed():
    model = rn.RBNLCS(memory="auto", random_state=0).learn(rn.Recall(3), 1000)
    assert model.evaluate(rn.Recall(3)) == 1
    assert model.schema_.memory == 3


def test_noise_is_averaged_and_not_learned():
    task = rn.task("majority11", noise=0.2)
    model = rn.RBNLCS(random_state=0).learn(task, 10_000)
    assert model.evaluate(task) == 1
    predictions = model.rules(text=False)["prediction"]
    np.testing.assert_allclose(predictions, [800, 800, 200, 200], atol=30)


def test_every_level_of_payoff_is_learned():
    task = rn.task("layered-mux11")
    model = rn.RBNLCS(random_state=0).learn(task, 5000)
    assert model.evaluate(task) == 1
    assert model.summary()["error"] == 0


def test_another_task_replaces_the_first():
    model = rn.RBNLCS(random_state=0).learn(rn.Multiplexer(11), 40_000)
    assert model.learn(rn.Parity(11), 4000).evaluate(rn.Parity(11)) == 1


def test_given_rules_that_are_right_stay():
    rules = {"condition": ["2 inputs; n0 = odd of x0 x1; n0"], "action": [1]}
    model = rn.RBNLCS(random_state=0).set_rules(rules).learn(rn.Parity(2), 8)
    assert model.rules()["condition"].tolist() == rules["condition"]


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("3 inputs; x0", "begins with '2 inputs;'"),
        ("2 inputs; x2", "'x2' is no input"),
        ("2 inputs; n0 = odd of n0; n0", "'n0' is no input, and no earlier node"),
        ("2 inputs; n0 = most of x0; n0", "a node reads like"),
        ("2 inputs; n0 = 1..2 of x0; n0", "not exceed its wires"),
        (f"2 inputs; n0 = odd of{' x0' * 5000}; n0", "too large"),
    ],
    ids=lambda text: text[:20],
)
def test_a_badly_written_network_is_refused(condition, cause):
    with pytest.raises(ValueError, match=cause):
        rn.RBNLCS().set_rules({"condition": [condition], "action": [1]}, rn.Parity(2))


def test_no_altered_genome_reaches_compiled_code():
    contents = rn.RBNLCS(random_state=0).learn(rn.Multiplexer(6), 300).to_contents()
    entries = contents.arrays["genomes"].view(np.int16)[0]
    for place, kept in enumerate(entries[:40].tolist()):
        for entries[place] in -7, 30_000:
            with pytest.raises(ValueError, match="rules are out of range"):
                rn.RBNLCS.from_contents(contents)
        entries[place] = kept


@pytest.mark.parametrize(
    ("parameters", "discovery"),
    [
        ({}, "replay"),
        ({"population_size": 50}, "replay"),
        ({"mutation_rate": 0.01}, "ga"),
        ({"max_connectivity": 5}, "ga"),
    ],
)
def test_any_setting_of_the_papers_system_chooses_it(parameters, discovery):
    model = rn.RBNLCS(**parameters).learn(rn.Parity(3), 5)
    assert model.recipe_["discovery"] == discovery
    assert ("mutation_rate" in model.recipe_) == (discovery == "ga")


def test_a_model_with_rules_keeps_its_kind_of_network():
    grown = rn.RBNLCS().learn(rn.Parity(3), 5)
    for change in {"discovery": "ga"}, {"mutation_rate": 0.1}:
        with pytest.raises(ValueError, match="discovery"):
            grown.set_params(**change)
    with pytest.raises(ValueError, match="cycles does nothing"):
        rn.RBNLCS(discovery="replay", cycles=5)
    evolved = rn.RBNLCS(mutation_rate=0.1).learn(rn.Parity(3), 5)
    evolved.set_params(mutation_rate=None).learn(rn.Parity(3), 5)
    assert evolved.recipe_["discovery"] == "ga"
