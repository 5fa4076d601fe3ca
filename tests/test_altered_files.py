"""A thousand spoiled model files: each gives a clear error or a model that works.

Most get a right checksum again, so that they reach the checks behind it.
"""

import contextlib
import copy
import gzip
import json
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pytest
from models.make import answers

import rulenet as rn
from rulenet.storage import file

FOLDER = Path(__file__).parent / "models" / str(file.VERSION)
FILES = sorted(FOLDER.glob("*.rulenet.gz"))
NUMBERS = [0, 1, -1, 2, 63, 4097, 10**6, 2**31, 2**62, 0.5, 1e300, np.nan, np.inf]
ODDITIES = [*NUMBERS, 10**400, None, True, "", "x", "__import__('os')", [], [[]], {}]
MEMORY = 200 * 2**20


def pick(random, choices):
    return choices[random.integers(len(choices))]


def spoil_header(node, random):
    """Change, drop or repeat one value, at a random depth."""
    key = pick(random, list(node) if isinstance(node, dict) else range(len(node)))
    if isinstance(node[key], dict | list) and node[key] and random.random() < 0.85:
        spoil_header(node[key], random)
    elif (draw := random.random()) < 0.15:
        del node[key]
    elif draw < 0.3 and isinstance(node, list):
        node.append(node[key])
    else:
        node[key] = copy.deepcopy(pick(random, ODDITIES))


def spoil_array(arrays, random):
    array = arrays[name := pick(random, sorted(arrays))].copy()
    if not array.size or random.random() < 0.2:
        arrays[name] = pick(random, [array[1:], array[None], array.ravel()[:1] > 0])
        return
    with np.errstate(all="ignore"):
        value = np.array(pick(random, NUMBERS)).astype(array.dtype)
    array.flat[random.integers(min(array.size, 40), size=3)] = value
    arrays[name] = array


def spoil(path, whole, random):
    path.write_bytes(whole)
    if (draw := random.random()) < 0.1:
        path.write_bytes(whole[: random.integers(len(whole))])
    elif draw < 0.2:
        at = random.integers(min(len(whole), 4000))
        path.write_bytes(whole[:at] + random.bytes(1) + whole[at + 1 :])
    else:
        header, arrays = file.read(path)
        spoil_header(header, random) if draw < 0.65 else spoil_array(arrays, random)
        file.write(path, file.Contents(header, arrays))


@pytest.mark.parametrize("packed", FILES, ids=lambda path: path.name.split(".")[0])
def test_a_spoiled_file_is_refused_or_works(packed, tmp_path, request):
    name, path = packed.name.split(".")[0], tmp_path / "model"
    rows = json.loads((FOLDER / "expected.json").read_text("utf-8"))[name]["rows"]
    whole, random = gzip.decompress(packed.read_bytes()), np.random.default_rng(0)
    path.write_bytes(whole)
    rn.load(path)  # Imports stay out of the count of memory.
    for _ in range(-(-request.config.getoption("--spoiled") // len(FILES))):
        spoil(path, whole, random)
        tracemalloc.start()
        try:
            model = rn.load(path)
        except ValueError as error:
            assert str(path) in str(error)
            continue
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert peak < MEMORY
        with warnings.catch_warnings(action="ignore"):
            assert str(model)
            assert "condition" in model.rules()
            model.save(path)
            with contextlib.suppress(ValueError):  # Its inputs may now be others.
                assert len(answers(model, rows))
