import contextlib
import os
import pickle
import stat

import numpy as np
import pytest
from cases import ONCE, SMALL, Case, assert_outcome, each, outcome
from safetensors.numpy import save_file

import rulenet as rn
from rulenet.storage import file

TASK = rn.Multiplexer(6)


@pytest.fixture(params=[Case("ycs", "mux6"), Case("rbn-lcs", "mux6")], ids=str)
def case(request):
    """Two learners do, where the file's contents play no part."""
    return request.param


@pytest.fixture
def model(case):
    return case.trained(200, size=20)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.rulenet")
    return tmp_path / "model.rulenet"


def assert_refused(path, cause):
    with pytest.raises(ValueError, match=cause) as error:
        rn.load(path)
    assert path.name in str(error.value)


@each(SMALL)
def test_a_model_comes_back_whole(model, path):
    loaded = rn.load(str(path))
    assert (repr(loaded), str(loaded)) == (repr(model), str(model))
    assert_outcome(loaded, outcome(model))
    assert list(path.parent.iterdir()) == [path]


@each(ONCE)
def test_a_model_that_has_not_learned_comes_back(case, tmp_path):
    model = case.learner(discount=0.1, random_state=2**70)
    model.save(tmp_path / "blank")
    loaded = rn.load(tmp_path / "blank")
    assert (loaded.discount, loaded.random_state) == (0.1, 2**70)
    assert repr(loaded) == repr(model)
    assert not hasattr(loaded, "history_")


def test_what_was_saved_can_be_loaded(tmp_path):
    model, path = rn.RBNLCS(population_size=20).learn(TASK, 10), tmp_path / "model"
    model.save(path)
    with contextlib.suppress(ValueError):  # Either step may refuse.
        model.cycles = 1  # Fewer than agreement_cycles.
        model.save(path)
    assert rn.load(path).trials_ == 10


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no such model file.*absent"):
        rn.load(tmp_path / "absent")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "not a rulenet model"),
        (bytes(100), "not a rulenet model"),
        (pickle.dumps({"model": "YCS"}), "not a rulenet model"),
    ],
    ids=["empty", "csv", "zeros", "pickle"],
)
def test_a_file_that_is_no_model(tmp_path, content, cause):
    (tmp_path / "other").write_bytes(content)
    assert_refused(tmp_path / "other", cause)


def test_another_programs_safetensors(tmp_path):
    save_file({"weights": np.ones(3)}, tmp_path / "other")
    assert_refused(tmp_path / "other", "not a rulenet model")


@pytest.mark.parametrize("kept", [4, 8, 200, 5000, -1])
def test_a_truncated_file(path, kept):
    path.write_bytes(path.read_bytes()[:kept])
    assert_refused(path, "cut short")


def test_an_altered_byte_anywhere(path):
    whole = path.read_bytes()
    for position in [*range(0, 1000, 13), *range(1000, len(whole), 3001), -1]:
        altered = bytearray(whole)
        altered[position] ^= 0x40
        path.write_bytes(altered)
        assert_refused(path, "damaged|not a rulenet model")


def test_a_newer_version(model, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(file, "VERSION", file.VERSION + 1)
        model.save(path)
    assert_refused(path, "upgrade rulenet")


# Files whose checksum is right, and whose contents are not.


@each(SMALL)
def test_values_out_of_range(model, path):
    spoilers = [
        ("genomes", np.s_[:, 0], len(model.schema_.actions), "rules"),
        ("genomes", np.s_[:, 0], -1, "rules"),
        ("genomes", np.s_[:, -1], -1, "rules"),
        ("numerosity", 0, -1, "numerosity"),
        ("numerosity", 0, 21, "numerosities"),
        ("numerosity", -1, 1, "numerosities"),
        ("trials", 0, -1, "trials"),
        ("clock", 0, 2**62, "clock"),
        ("rng", np.s_[:], 0, "rng"),
    ]
    header, arrays = file.read(path)
    for name, array in arrays.items():
        if array.dtype.kind == "f":
            spoilers += [(name, 0, value, "numbers") for value in (np.nan, np.inf)]
        if name in ("error", "fitness", "experience", "updates", "quality"):
            spoilers.append((name, np.s_[:], -1, "out of range"))
    for name, index, value, cause in spoilers:
        spoiled = arrays[name].copy()
        spoiled[index] = value
        file.write(path, file.Contents(header, arrays | {name: spoiled}))
        assert_refused(path, cause)


@pytest.mark.parametrize("links", [0, 7 << 60, 2 << 60 | 6, 1 << 60 | 1])
def test_a_network_that_is_wired_to_nowhere(tmp_path, links):
    contents = (
        rn.RBNLCS(population_size=20, discovery="ga").learn(TASK, 0).to_contents()
    )
    contents.arrays["genomes"][0, -2:] = 0, links
    file.write(tmp_path / "model", contents)
    assert_refused(tmp_path / "model", "rules")


@each(ONCE)
def test_each_array_must_be_there_with_its_shape_and_type(path):
    header, arrays = file.read(path)
    for name in arrays.keys() - {"examples"}:
        rest = {other: array for other, array in arrays.items() if other != name}
        cut, narrow = arrays[name][:-1], arrays[name].astype(np.float32)
        for spoiled in rest, rest | {name: cut}, rest | {name: narrow}:
            file.write(path, file.Contents(header, spoiled))
            assert_refused(path, name)


@each(ONCE)
def test_a_wrong_header(path):
    header, arrays = file.read(path)
    changes = [
        ({"model": "Future"}, "Future"),
        ({"parameters": {"speed": 1}}, "speed"),
        ({"parameters": {"random_state": -1}}, "random_state"),
        ({"population_size": 10**12}, "population_size"),
        ({"population_size": 10**6}, "population_size"),
        ({"population_size": 2}, "numerosities|must be (above|at least)"),
        ({"schema": None}, "not a valid"),
    ]
    for change, cause in changes:
        file.write(path, file.Contents(header | change, arrays))
        assert_refused(path, cause)


# Saving


@pytest.mark.parametrize("error", [OSError("disk full"), KeyboardInterrupt()])
def test_a_failed_save_keeps_the_old_file(model, path, monkeypatch, error):
    def fail(_):
        raise error

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(error)):
        model.learn(TASK, 100).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "cause"), [(".", "is a folder"), ("absent/model", "does not exist")]
)
def test_saving_where_no_file_can_be(tmp_path, name, cause):
    with pytest.raises(OSError, match=cause):
        rn.YCS().save(tmp_path / name)


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_saving_through_a_link_keeps_the_link(model, path):
    link = path.with_name("latest")
    link.symlink_to(path)
    model.learn(TASK, 100).save(link)
    assert link.is_symlink()
    assert rn.load(path).trials_ == 300


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_saving_again_keeps_a_private_file_private(tmp_path):
    path = tmp_path / "model"
    path.touch(0o600)
    rn.YCS().save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
