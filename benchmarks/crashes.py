"""Kill a study, a Dask worker or a save at random moments, and see what is left.

python benchmarks/crashes.py [study | dask | save]... [--kills 20] [--tiny]

Each kill has a new folder. The same command then runs again, and every file must
equal that of an undisturbed run on one worker. A saved model must be whole.
It needs the `dask` extra.
"""

import argparse
import json
import pickle
import random
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import rulenet as rn

STUDY = "compare mux6 parity4 --learner ycs --grid population_size=200,400"
SIZE, RUNS = "--seeds 4 --trials 20000", 16
LOOPBACK = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
SAVER = """
import sys, rulenet as rn
model = rn.YCS(population_size=100_000, random_state=0).learn(rn.Multiplexer(6), 1)
while True:
    model.save(sys.argv[1])
    print(flush=True)
"""


def start(line, *more):
    words = [sys.executable, "-m", *line.split(), *map(str, more)]
    return subprocess.Popen(words, **QUIET)


def study(out, *options):
    return start(f"rulenet {STUDY} {SIZE}", "--out", out, *options)


def finish(process):
    began = time.monotonic()
    if process.wait(600):
        sys.exit(f"{process.args} failed")
    return time.monotonic() - began


def contents(out):
    files = (path for path in out.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(out): path.read_bytes() for path in files}


def is_right(out):
    return contents(out) == contents(out.with_name("one"))


def finished(out):
    return len(list(out.glob("runs/*.json")))


def await_some_runs(process, out):
    due = random.randrange(1, RUNS - 2)
    while process.poll() is None and finished(out) < due:
        time.sleep(0.005)
    time.sleep(random.uniform(0, 0.03))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_study(scratch, kills):
    span = finish(study(out := scratch / "two", "--workers", 2))
    yield is_right(out), "undisturbed, on two workers"
    for number in range(kills):
        for attempt in count():
            process = study(out := scratch / f"{number}-{attempt}", "--workers", 2)
            if number % 4:  # Or most kills would fall in the start and the report.
                await_some_runs(process, out)
            else:
                time.sleep(random.uniform(0, span))
            if process.poll() is None:
                break
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        process.wait()
        killed, kept = time.monotonic(), finished(out)
        while any(map(is_alive, family)):
            if time.monotonic() > killed + 30:
                sys.exit("a worker has outlived its study")
            time.sleep(0.02)
        lingered = time.monotonic() - killed
        finish(study(out, "--workers", 2))
        yield is_right(out), f"{kept} runs kept, workers gone in {lingered:.1f} s"


def kill_worker(scratch, kills):
    with ExitStack() as stack:

        def serve(line, *more):
            process = stack.enter_context(
                start(f"dask {line}", *more, *LOOPBACK.split())
            )
            stack.callback(process.kill)
            return process

        def worker():
            return serve(
                f"worker {address} --no-nanny --nthreads 1 --local-directory", scratch
            )

        serve("scheduler --port 0 --scheduler-file", card := scratch / "scheduler.json")
        while not (card.exists() and card.read_text().endswith("}")):
            time.sleep(0.1)
        address = json.loads(card.read_text())["address"]
        workers = [worker(), worker()]
        finish(study(out := scratch / "cluster", "--scheduler", address))
        yield is_right(out), "undisturbed, on a cluster"
        for number in range(kills):
            process = study(out := scratch / f"dask-{number}", "--scheduler", address)
            await_some_runs(process, out)
            kept = finished(out)
            workers.pop(0).kill()  # The older, which is sure to have joined.
            workers.append(worker())
            finish(process)
            survived = is_right(out)
            finish(study(out, "--scheduler", address))
            yield is_right(out), f"after run {kept}: whole already {survived}"


def kill_save(scratch, kills):
    for number in range(kills):
        (folder := scratch / f"save-{number}").mkdir()
        words = [sys.executable, "-c", SAVER, path := folder / "model"]
        with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            whole = pickle.dumps(rn.load(path))  # The bytes of equal files can differ.
            while process.poll() is None and not any(folder.glob(".*.part")):
                time.sleep(0.0005)
            time.sleep(random.uniform(0, 0.005))
            process.kill()
        left = [draft.stat().st_size for draft in folder.glob(".*.part")]
        yield pickle.dumps(rn.load(path)) == whole, f"leaving drafts of {left} bytes"


def main():
    parts = {"study": kill_study, "dask": kill_worker, "save": kill_save}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--tiny", action="store_true", help="one kill of a save")
    arguments, wrong = parser.parse_args(), 0
    if arguments.tiny:
        arguments.parts, arguments.kills = ["save"], 1
    with TemporaryDirectory() as scratch:
        if arguments.parts != ["save"]:
            finish(study(Path(scratch, "one"), "--workers", 1))
        for part in arguments.parts:
            for is_same, event in parts[part](Path(scratch), arguments.kills):
                wrong += not is_same
                print(
                    f"{part}, {event}: {'same' if is_same else 'DIFFERENT'}", flush=True
                )
    sys.exit(f"{wrong} differ" if wrong else 0)


if __name__ == "__main__":
    main()
