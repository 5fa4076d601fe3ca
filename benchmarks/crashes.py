"""Kill a study, or a Dask worker, at random moments, and compare what comes of it.

python benchmarks/crashes.py [study | dask]... [--kills 20]

Each kill has a new folder. The same command then runs again, and every file must
equal that of an undisturbed run on one worker. It needs the `dask` extra.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

STUDY = "compare mux6 parity4 --learner ycs --grid population_size=200,400"
SIZE, RUNS = "--seeds 4 --trials 30000", 16
LOOPBACK = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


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


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_study(scratch, kills):
    span = finish(study(out := scratch / "two", "--workers", 2))
    yield out, "undisturbed, on two workers"
    for number in range(kills):
        out = scratch / f"study-{number}"
        while True:
            process = study(out, "--workers", 2)
            time.sleep(moment := random.uniform(0, span))
            if process.poll() is None:
                break
            span, out = moment, out.with_name(f"{out.name}+")  # It had ended already.
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        process.wait()
        killed, kept = time.monotonic(), len(list(out.glob("runs/*.json")))
        while any(map(is_alive, family)):
            if time.monotonic() > killed + 30:
                sys.exit("a worker has outlived its study")
            time.sleep(0.02)
        lingered = time.monotonic() - killed
        finish(study(out, "--workers", 2))
        yield (
            out,
            f"at {moment:.1f} s: {kept} runs kept, workers gone in {lingered:.1f} s",
        )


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
        yield out, "undisturbed, on a cluster"
        for number in range(kills):
            process = study(out := scratch / f"dask-{number}", "--scheduler", address)
            due = random.randrange(RUNS - 2)  # While the workers have work.
            while process.poll() is None and len(list(out.glob("runs/*.json"))) <= due:
                time.sleep(0.01)
            time.sleep(random.uniform(0, 0.05))
            workers.pop(0).kill()  # The older, which is sure to have joined.
            workers.append(worker())
            finish(process)
            survived = contents(out)
            finish(study(out, "--scheduler", address))
            yield out, f"after run {due + 1}: whole already {survived == contents(out)}"


def main():
    parts = {"study": kill_study, "dask": kill_worker}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--kills", type=int, default=20)
    arguments, wrong = parser.parse_args(), 0
    with TemporaryDirectory() as scratch:
        finish(study(plain := Path(scratch, "one"), "--workers", 1))
        for part in arguments.parts:
            for out, event in parts[part](Path(scratch), arguments.kills):
                is_same = contents(out) == contents(plain)
                wrong += not is_same
                print(
                    f"{part}, {event}: {'same' if is_same else 'DIFFERENT'}", flush=True
                )
    sys.exit(f"{wrong} differ" if wrong else 0)


if __name__ == "__main__":
    main()
