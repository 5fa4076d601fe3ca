"""Where runs are made on this machine: in this process, or in joblib's workers."""

import os
import signal
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from multiprocessing import Pipe, resource_tracker
from threading import Thread
from typing import Any, Protocol

from joblib.externals.loky import ProcessPoolExecutor

from rulenet.experiments.studies.copies import pack
from rulenet.experiments.studies.runs import Order, Outcome, run

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}


class WorkerPool(Protocol):
    def width(self) -> int:
        """Give the number of runs to keep under way."""

    def submit(self, order: Order, seed: int) -> Future[Outcome]:
        """Start a run. Its future raises if the worker dies."""

    def close(self) -> None:
        """Let the workers go, and stop any runs that are under way."""


class ThisProcess:
    def width(self) -> int:
        return 1

    def submit(self, order: Order, seed: int) -> Future[Outcome]:
        future = Future[Outcome]()
        future.set_result(run(pack(order, travels=False), seed))
        return future

    def close(self) -> None:
        pass


class Processes:
    """Each worker has an executor to itself, so that its death ends no other's run."""

    def __init__(self, width: int) -> None:
        # joblib replaces a worker that grows, as compiling makes it. No run is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        # The system closes our end of this pipe if we die, which tells the workers.
        self._lifeline, self._our_end = Pipe(duplex=False)
        self._executors = [_executor(self._lifeline) for _ in range(width)]
        self._latest: list[Future[Outcome] | None] = [None] * width

    def width(self) -> int:
        return len(self._executors)

    def submit(self, order: Order, seed: int) -> Future[Outcome]:
        free = [not future or future.done() for future in self._latest].index(True)
        call = run, pack(order, travels=True), seed
        try:
            future = self._executors[free].submit(*call)
        except BrokenExecutor:
            self._executors[free] = _executor(self._lifeline)
            future = self._executors[free].submit(*call)
        self._latest[free] = future
        return future

    def close(self) -> None:
        for executor, future in zip(self._executors, self._latest, strict=True):
            is_busy = bool(future and not future.done())
            executor.shutdown(kill_workers=is_busy)
        self._our_end.close()
        self._lifeline.close()


def _executor(lifeline: Any) -> Any:
    executor = ProcessPoolExecutor(
        1, initializer=_serve, initargs=(lifeline,), env=ONE_THREAD
    )
    with _ctrl_c_held():
        executor.submit(int)  # Starts the worker now, beside the others.
    return executor


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Hold Ctrl-C back for a moment, and for good in a process that starts meanwhile.

    It reaches all of a terminal's processes, and only the study should answer it.
    """
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Which would lift the mask if it started later.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _serve(lifeline: Any) -> None:
    """Make a worker end with the study's process, even if that is killed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    Thread(target=watch, daemon=True).start()
