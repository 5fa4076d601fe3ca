"""Models that a release saved must open, whole, in every later one. Never remake them.

Each folder of `models` is a format version. `expected.json` has what its models did.
"""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from models.make import answers

import rulenet as rn
from rulenet.storage.file import VERSION
from rulenet.systems.registry import LEARNERS

FOLDER = Path(__file__).parent / "models"
FILES = sorted(FOLDER.glob("*/*.rulenet.gz"))


def test_every_learner_has_a_model_of_the_current_format():
    names = {path.name.split(".")[0] for path in (FOLDER / str(VERSION)).iterdir()}
    assert names >= {*LEARNERS, "classifier", "rulenet-regressor", "forecaster"}


@pytest.mark.parametrize("path", FILES, ids=lambda p: f"{p.parent.name}/{p.name}")
def test_a_released_model_opens_whole(path, tmp_path):
    name = path.name.split(".")[0]
    expected = json.loads((path.parent / "expected.json").read_text("utf-8"))[name]
    (tmp_path / name).write_bytes(gzip.decompress(path.read_bytes()))
    model = rn.load(tmp_path / name)
    assert answers(model, expected["rows"]) == pytest.approx(expected["answers"])
    if expected["trials"]:
        history = getattr(model, "learner_", model).history_
        assert history["trial"].iloc[-1] == expected["trials"]
    rules = model.rules()
    assert rules["condition"].tolist() == expected["conditions"]
    for column, total in expected["totals"].items():
        np.testing.assert_allclose(rules[column].sum(), total)
