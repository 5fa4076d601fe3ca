"""Studies over several processes: joblib's, Dask's, and those that are killed."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import Future
from contextlib import ExitStack, suppress

import psutil
import pytest

import rulenet as rn
from rulenet.cli import main
from rulenet.experiments.studies.copies import pack
from rulenet.experiments.studies.design import design
from rulenet.experiments.studies.dispatch import Run, dispatch
from rulenet.experiments.studies.runs import Order, Outcome, run

STUDY = "compare mux6 parity3 --learner ycs --seeds 5 --trials 20000"
ENDLESS = f"compare mux6 --learner ycs --trials {10**12}"
LOOPBACK = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"


def contents(out):
    return {p.relative_to(out): p.read_bytes() for p in out.rglob("[!.]*.*")}


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def finished(out):
    return len(list(out.glob("runs/*.json")))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    out = tmp_path_factory.mktemp("plain")
    assert main([*STUDY.split(), "--workers", "1", "--out", str(out)]) == 0
    return contents(out)


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Start `python -m LINE` in the test's folder, in a process group of its own."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def start(line, stderr=subprocess.DEVNULL):
            words = [sys.executable, "-m", *line.split()]
            process = subprocess.Popen(words, stderr=stderr, text=True, process_group=0)
            stack.callback(stack.enter_context(process).kill)
            return process

        yield start


def test_a_killed_study_leaves_no_worker_and_goes_on(expected, start, tmp_path):
    line, out = f"{STUDY} --workers 2 --out out", tmp_path / "out"
    for moment in out.exists, lambda: finished(out) >= 2:
        study = start(f"rulenet {line}")
        until(moment)
        family = psutil.Process(study.pid).children(recursive=True)
        study.kill()
        study.wait()
        until(lambda family=family: not any(map(is_alive, family)))
    assert len(family) >= 2
    assert main(line.split()) == 0
    assert contents(out) == expected


def test_ctrl_c_stops_every_worker(start):
    study = start(f"rulenet {ENDLESS} --workers 2 --out out", subprocess.PIPE)

    def workers():
        children = psutil.Process(study.pid).children()
        return [child for child in children if "--process-name" in child.cmdline()]

    until(lambda: len(workers()) == 2)
    family = workers()
    os.killpg(study.pid, signal.SIGINT)  # As a terminal does.
    (message,) = study.communicate(timeout=120)[1].splitlines()
    assert "the same command goes on" in message and study.returncode == 130
    assert not any(map(is_alive, family))


def test_a_crash_ends_only_its_own_run(tmp_path):
    study = os.getpid()

    class Crash(rn.Parity):
        def score(self, policy):
            return 1 if os.getpid() == study else os._exit(9)

    with socket.socket() as unpicklable, pytest.warns(UserWarning, match="2 of 3"):
        tasks = Crash(3), rn.BooleanTask(lambda _: bool(unpicklable), 3), "mux6"
        results = rn.compare(tasks, "ycs", seeds=1, trials=9, workers=2, out=tmp_path)
    crashed, stuck = results.failures["error"]
    assert "crashed or was killed" in crashed and "cannot be sent" in stuck
    assert results.runs["task"].tolist() == ["mux6"]


def test_a_worker_that_grows_is_replaced_without_a_word(tmp_path, recwarn):
    study = os.getpid()

    class Hoard(rn.Parity):
        def score(self, policy):
            if os.getpid() != study:
                sys.hoard = b"x" * 400_000_000
                time.sleep(1.1)  # Memory is checked once a second.
            return os.getpid()

    results = rn.compare(Hoard(3), "ycs", seeds=4, trials=9, workers=2, out=tmp_path)
    assert results.runs["score"].nunique() > 2
    assert not recwarn


def test_a_cluster_gives_the_same_and_outlives_a_worker(expected, start, tmp_path):
    from distributed import Client

    scheduler = start(f"dask scheduler --port 0 --scheduler-file card {LOOPBACK}")
    options = "--scheduler-file card --no-nanny --nthreads 1 --local-directory ."
    workers = [start(f"dask worker {options} {LOOPBACK}") for _ in range(2)]
    until((tmp_path / "card").exists)
    with Client(scheduler_file="card", timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        there = f"--scheduler {client.scheduler.address}"
        study = start(f"rulenet {STUDY} {there} --out out")
        until(lambda: finished(tmp_path / "out"))
        workers[0].kill()
        assert study.wait(120) == 0
        assert contents(tmp_path / "out") == expected

        def busy():
            counts = client.run(lambda dask_worker: dask_worker.state.executing_count)
            return sum(counts.values())

        for victim in "study", "scheduler":
            study = start(f"rulenet {ENDLESS} {there} --out endless", subprocess.PIPE)
            until(lambda: sum(map(len, client.processing().values())) == 2 and busy())
            if victim == "study":
                study.kill()
                until(lambda: not busy())
    scheduler.kill()
    (message,) = study.communicate(timeout=120)[1].splitlines()
    assert "lost the Dask scheduler" in message and study.returncode == 2


def test_an_unreachable_scheduler_gets_one_line(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("rulenet.experiments.studies.cluster.PATIENCE", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert (
            main([*STUDY.split(), "--scheduler", address, "--out", str(tmp_path)]) == 2
        )
    (message,) = capsys.readouterr().err.splitlines()
    assert f"no Dask scheduler answers at {address}" in message


def test_a_worker_with_other_code_makes_no_run():
    arm = design("mux6", "ycs", None, 1, 1).arms[0]
    outcome = run(
        pack(Order.of(arm)._replace(versions={"numpy": "0.1"}), travels=True), 0
    )
    assert not outcome.record and "the study 0.1" in outcome.error


def test_each_kind_is_compiled_once_and_short_runs_come_last():
    class Notebook(list):
        def width(self):
            return 1

        def submit(self, order, seed):
            (name,) = (arm.task_name for arm in arms if arm.task is order.task)
            self.append(f"{name} {seed if order.trials > 1 else 'brief'}")
            (future := Future()).set_result(Outcome(seconds=order.task.schema.width))
            return future

    arms = design(["mux6", "mux20", "woods1"], "ycs", None, 2, 100).arms
    runs = [Run(arm, seed) for arm in range(3) for seed in range(2)]
    list(dispatch(pool := Notebook(), list(map(Order.of, arms)), runs, int))
    assert pool == [
        *("mux20 brief", "woods1 brief", "mux6 0", "mux20 0", "woods1 0"),
        *("mux20 1", "woods1 1", "mux6 1"),
    ]


def test_a_run_that_kills_its_worker_kills_only_two(start, tmp_path):
    from distributed import Client

    class Crash(rn.Parity):
        def lesson(self, generator):
            with (tmp_path / "deaths").open("a") as deaths:
                deaths.write("x")
            os._exit(9)

    start(f"dask scheduler --port 0 --scheduler-file card {LOOPBACK}")
    options = "--scheduler-file card --no-nanny --nthreads 1 --local-directory ."
    for _ in range(3):
        start(f"dask worker {options} {LOOPBACK}")
    until((tmp_path / "card").exists)
    with Client(scheduler_file="card", timeout=120, set_as_default=False) as client:
        client.wait_for_workers(3, timeout=120)
        there = {"scheduler": client.scheduler.address, "out": "out"}
        with pytest.warns(UserWarning, match="crashed or was killed, twice"):
            rn.compare(Crash(3), "ycs", seeds=1, trials=9, **there)
    assert (tmp_path / "deaths").read_text() == "xx"
