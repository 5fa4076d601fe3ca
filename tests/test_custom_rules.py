"""A user's own representation, which the manual's example also runs."""

import copy

import numpy as np
import pytest
from sklearn.base import clone

import rulenet as rn
from rulenet.storage.registry import CLASSES

TASK = rn.BooleanTask(lambda bits: bits[3], 5)
ROWS = np.random.default_rng(0).integers(2, size=(50, 5))


class OneTest(rn.Condition):
    """The genes are a position and the value that it must have."""

    @staticmethod
    def length(inputs):
        return 2

    @staticmethod
    def cover(genes, observation, rng):
        genes[0] = rng.below(len(observation))
        genes[1] = observation[int(genes[0])]

    @staticmethod
    def matches(genes, observation):
        return observation[int(genes[0])] == genes[1]

    @staticmethod
    def mutate(genes, rate, rng):
        if rng.uniform() < rate:
            genes[0] = rng.below(5)

    @staticmethod
    def say(genes, names):
        return f"{names[int(genes[0])]} is {genes[1]:.0f}"


@pytest.fixture
def model():
    return rn.YCS(representation=OneTest(), random_state=0).learn(TASK, 2000)


def test_rules_learn_and_match_as_their_plain_functions_say(model):
    rules = model.rules()
    genes = [np.array(text.split(), float) for text in rules["condition"]]
    plain = [[OneTest.matches(each, row) for each in genes] for row in ROWS]
    assert (model.match(ROWS) == np.where(plain, rules["action"], -1)).all()
    assert model.evaluate(TASK) == 1
    assert set(model.cut(TASK).rules()["text"]) == {"x3 is 0 -> 0", "x3 is 1 -> 1"}


def test_a_model_resumes_and_takes_its_rules_back(model, tmp_path):
    clone(model).learn(TASK, 700).save(tmp_path / "model")
    resumed = copy.deepcopy(rn.load(tmp_path / "model")).learn(TASK, 1300)
    assert resumed.rules().equals(model.rules())
    given = clone(model).set_rules(model.rules(), TASK)
    assert (given.match(ROWS) == model.match(ROWS)).all()


def test_a_file_names_the_class_that_it_needs(model, tmp_path, monkeypatch):
    model.save(tmp_path / "model")
    monkeypatch.delitem(CLASSES, "OneTest")
    with pytest.raises(ValueError, match="needs the class 'OneTest'"):
        rn.load(tmp_path / "model")


def test_an_index_out_of_range_is_an_error(model):
    model.set_rules({"condition": ["1e9 0"], "action": [0]})
    with pytest.raises(IndexError):
        model.act(ROWS)
