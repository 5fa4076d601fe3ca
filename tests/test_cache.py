"""Compiled kernels on disk. Each test's processes have a cache folder of their own."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import rulenet

# Matching is the least that can be compiled. This prints an answer, then whether it
# had to compile.
MATCH = """
import rulenet as rn
from rulenet.compiled import compile_listeners

heard = []
compile_listeners.append(lambda: heard.append(True))
model = rn.YCS().set_rules({"condition": ["1#"], "action": [1]})
print(model.match([[1, 0], [0, 0]]).ravel().tolist(), bool(heard))
"""
COLD, WARM = "[1, -1] True\n", "[1, -1] False\n"


COUNT = """
from rulenet.core import loop

print(sum(len(kernel.stats.cache_misses) for kernel in (loop.start, loop.poll)))
"""


@pytest.fixture(scope="module")
def race(run_python, tmp_path_factory):
    """Fill a cache from two processes at once."""
    folder = tmp_path_factory.mktemp("cache")
    with ThreadPoolExecutor() as threads:
        calls = [
            threads.submit(run_python, MATCH + COUNT, NUMBA_CACHE_DIR=folder)
            for _ in "ab"
        ]
    return folder, [call.result().splitlines(keepends=True) for call in calls]


@pytest.fixture
def filled(race):
    return race[0]


def test_two_processes_compile_each_kernel_once_between_them(race):
    folder, outputs = race
    assert {answer for answer, _ in outputs} in ({COLD}, {COLD, WARM})
    assert sum(int(compiled) for _, compiled in outputs) == 2
    assert {path.suffix for path in folder.iterdir()} == {".rulenet-kernel"}


def test_a_second_process_compiles_nothing(run_python, filled):
    before = sorted(filled.rglob("*"))
    assert run_python(MATCH, NUMBA_CACHE_DIR=filled) == WARM
    assert sorted(filled.rglob("*")) == before


EVERYTHING = """
import rulenet as rn
from rulenet.compiled import compile_listeners
from rulenet.systems.registry import LEARNERS

heard = []
compile_listeners.append(lambda: heard.append(True))
for name, learner in LEARNERS.items():
    task = rn.Maze(maze) if name.startswith("acs") else rn.Multiplexer(bits)
    model = learner(population_size=size).learn(task, 10)
    model.evaluate(task), model.act([0] * task.schema.width), model.rules()
print(len(heard))
"""


def test_other_sizes_need_no_other_kernels(run_python):
    # This fills the usual cache.
    exec(EVERYTHING, {"size": 10, "bits": 6, "maze": "woods1"})
    sizes = "size, bits, maze = 600, 20, 'maze5'"
    assert run_python(f"{sizes}\n{EVERYTHING}") == "0\n"


WARMED = """
import rulenet as rn
from rulenet.systems.discovery import growth, past, revision, rules, values

task, memory = rn.task(name), "auto" if name == "maze4" else 0
model = rn.XCS(memory=memory, random_state=0)
model.make_recipe(task.schema).warm_up()
kernels = growth._grow, past._slide, revision._cross, rules._widen, values._count
before = [kernel.signatures for kernel in kernels]
model.learn(task, 500)
print(before == [kernel.signatures for kernel in kernels])
"""


@pytest.mark.parametrize("name", ["maze4", "mux6"])
def test_what_is_compiled_ahead_is_what_reviews_need(run_python, name):
    assert run_python(f"name = {name!r}\n{WARMED}") == "True\n"


def test_a_read_only_install_and_cache_only_cost_time(run_python, tmp_path):
    site = tmp_path / "site"
    shutil.copytree(Path(rulenet.__file__).parent, site / "rulenet")
    before = sorted(site.rglob("*"))
    (tmp_path / "file").touch()  # Not even root can make a folder below a file.
    output = run_python(
        f"{MATCH}print(rn.__path__[0])",
        PYTHONPATH=site,
        PYTHONDONTWRITEBYTECODE=1,
        NUMBA_CACHE_DIR=tmp_path / "file" / "cache",
    )
    assert output == f"{COLD}{site / 'rulenet'}\n"
    assert sorted(site.rglob("*")) == before  # So it needs no right to write there.


def test_a_damaged_cache_is_rebuilt_and_an_old_one_deleted(
    run_python, filled, tmp_path
):
    folder = shutil.copytree(filled, tmp_path / "cache")
    for path in folder.iterdir():
        path.write_bytes(b"")  # As a power cut can leave it.
    stale = folder / "old.rulenet-kernel"
    for path in stale, folder / "new.rulenet-kernel", folder / "of-another.nbc":
        path.touch()
        if path.stem != "new":
            os.utime(path, (0, 0))
    before = set(folder.iterdir())
    assert run_python(MATCH, NUMBA_CACHE_DIR=folder) == COLD
    assert run_python(MATCH, NUMBA_CACHE_DIR=folder) == WARM
    assert set(folder.iterdir()) == before - {stale}


def test_only_an_edit_to_a_kernels_own_source_compiles_it_again(
    run_python, filled, tmp_path
):
    site = shutil.copytree(Path(rulenet.__file__).parent, tmp_path / "site/rulenet")
    folder = shutil.copytree(filled, tmp_path / "cache")
    for path in site.rglob("*.py"):  # As Git checks them out on Windows.
        path.write_text(path.read_text("utf-8"), "utf-8", newline="\r\n")
    for edited, output in ("cli/output.py", WARM), ("compiled/lanes.py", COLD):
        with (site / edited).open("a") as file:
            file.write("# Edited.\n")
        answer = run_python(MATCH, PYTHONPATH=site.parent, NUMBA_CACHE_DIR=folder)
        assert answer == output
