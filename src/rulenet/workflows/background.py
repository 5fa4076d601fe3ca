"""Running jobs on the other cores, while this process does one of its own.

A forked process starts at once, with the table and all imports in place. A pool of
fresh ones would take longer to start than a small table takes to fit.
"""

import multiprocessing
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain, cycle
from multiprocessing.connection import Connection

from rulenet.compiled import compile_listeners


def spare_workers() -> int:
    """Count the processes worth forking. Only on Linux is forking safe."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    return 0 if multiprocessing.current_process().daemon else cores - 1


@contextmanager
def in_background[Result](
    jobs: Sequence[Callable[[], Result]],
) -> Iterator[Iterator[Result]]:
    """Start the jobs, and give their results in order. Leaving ends what still runs."""
    spare = spare_workers()
    kept = max((len(jobs) + 1) // (spare + 1) - 1, 0)  # We have one of our own too.
    own, jobs = (job() for job in jobs[:kept]), jobs[kept:]
    if not (count := min(spare, len(jobs))):
        yield own
        return
    context, pipes = multiprocessing.get_context("fork"), list[Connection]()
    with ExitStack() as stack:
        for first in range(count):
            ours, theirs = context.Pipe(duplex=False)
            share = jobs[first::count], theirs, [*pipes, ours]
            worker = context.Process(target=_work, args=share, daemon=True)
            with warnings.catch_warnings(action="ignore"), theirs:  # Of idle threads.
                worker.start()
            pipes.append(stack.enter_context(ours))
            stack.callback(worker.join)
            stack.callback(worker.kill)
        yield chain(own, map(_result, jobs, cycle(pipes)))


def _work(
    jobs: Sequence[Callable[[], object]], pipe: Connection, ends: list[Connection]
) -> None:
    for end in ends:  # Else we would wait for ever to write to a parent that has died.
        end.close()
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.SIG_IGN)  # The parent gets them too, and ends us.
    warnings.simplefilter("ignore")  # They would repeat the parent's.
    # Rather than compile what the parent is compiling, leave the jobs to it.
    compile_listeners[:] = [partial(os._exit, 0)]
    # All are done before any is sent, since a full pipe would hold up the next job.
    with suppress(BrokenPipeError):
        try:
            results = [job() for job in jobs]
        except Exception as error:
            results = [error]
        for result in results:
            pipe.send(result)


def _result[Result](job: Callable[[], Result], pipe: Connection) -> Result:
    try:
        result: Result = pipe.recv()
    except EOFError:  # The worker has given up, or was killed for lack of memory.
        return job()
    if isinstance(result, Exception):
        raise result
    return result
