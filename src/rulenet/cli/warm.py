"""Compiling ahead: by a command, or on a spare core while a first run compiles."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated
lazy from concurrent.futures import ThreadPoolExecutor
lazy from tempfile import TemporaryDirectory

from typer import Argument

from rulenet.cli.options import option
from rulenet.cli.output import note
from rulenet.compiled import COMMON_CPU, COMMON_FEATURES, SHIPPED, compile_listeners
lazy from rulenet.systems.registry import learner_named
lazy from rulenet.workflows.background import in_background

DEFAULTS = "xcs", "rbn-lcs", "rulenet"
# One task of each kind, with trials enough to reach all of a learner's code.
SINGLE_STEP = {"mux11": 3000}
MULTI_STEP = {"maze5": 300, "FrozenLake-v1": 300, "CartPole-v1": 60}


def warm(
    learners: Annotated[
        list[str] | None,
        Argument(
            metavar="[LEARNER]...",
            help=f"By default {', '.join(DEFAULTS)}; the last is for tables.",
        ),
    ] = None,
    shared: Annotated[
        bool,
        option(
            "--shared",
            None,
            "Compile for most CPUs, into the package: for an image or a wheel.",
        ),
    ] = False,
) -> None:
    """Compile now, so that no first run has to wait."""
    environment = dict(os.environ)
    if shared:
        SHIPPED.mkdir(exist_ok=True)
        environment["NUMBA_CACHE_DIR"] = str(SHIPPED)
        environment["NUMBA_CPU_NAME"] = COMMON_CPU
        environment["NUMBA_CPU_FEATURES"] = COMMON_FEATURES

    def run(words: list[str]) -> None:
        command = [sys.executable, "-m", "rulenet", *words, "--seed", "0"]
        done = subprocess.run(
            command, env=environment, capture_output=True, check=False
        )
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ValueError(f"`rulenet {' '.join(words)}` failed: {cause}")
        note(f"ready: {' '.join(words[:1] + words[2:4])} on {Path(words[1]).name}")

    with TemporaryDirectory() as folder:
        commands = [c for name in learners or DEFAULTS for c in _commands(name, folder)]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as threads:
            list(threads.map(run, commands))


@contextmanager
def compiling_ahead(job: Callable[[], object]) -> Iterator[None]:
    """Once anything has to be compiled, do a job for the kernels that it will cache."""

    def work() -> None:
        compile_listeners.clear()
        job()

    with ExitStack() as stack:
        start = cache(lambda: stack.enter_context(in_background([work])))
        compile_listeners.append(start)
        stack.callback(compile_listeners.remove, start)
        yield


def _commands(learner: str, folder: str) -> Iterator[list[str]]:
    """List small runs that between them need a learner's usual kernels."""
    if learner == "rulenet":
        table = Path(folder, "table.csv")
        rows = (
            f"{i % 17},{'abc'[i % 3]},{i % 17 > 5},{i % 17 + i / 99}"
            for i in range(600)
        )
        table.write_text("\n".join(["x,kind,class,amount", *rows]), "utf-8")
        yield from (
            ["fit", str(table), "--target", name] for name in ("class", "amount")
        )
        return
    learner_named(learner)
    tasks = MULTI_STEP if learner.startswith("acs") else SINGLE_STEP | MULTI_STEP
    for task, trials in tasks.items():
        yield ["learn", task, "--learner", learner, "--trials", str(trials)]
