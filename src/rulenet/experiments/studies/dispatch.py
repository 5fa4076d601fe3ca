"""Which run goes next: kernels are compiled once, and no worker idles at the end."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from pickle import PicklingError
from typing import NamedTuple

from rulenet.experiments.studies.copies import borrowed
from rulenet.experiments.studies.pools import WorkerPool
from rulenet.experiments.studies.runs import Order, Outcome, failure
from rulenet.learner.base import Learner
from rulenet.storage.parts import OwnPart

DIED = Outcome(error="its worker crashed or was killed, twice; is memory short?")


class Run(NamedTuple):
    arm: int  # Its place in the study.
    seed: int


def dispatch(
    pool: WorkerPool,
    orders: Sequence[Order],
    runs: Sequence[Run],
    meanwhile: Callable[[], object],
) -> Iterator[tuple[Run, Outcome]]:
    """Make the runs, and give each outcome as it comes.

    `meanwhile` is called before each wait for workers. In the first, cores are idle.
    """
    seeds: dict[int, deque[int]] = {}
    for run in runs:
        seeds.setdefault(run.arm, deque()).append(run.seed)

    # One trial of each kind fills the cache, or else every worker would compile it.
    samples = {_kernels(orders[arm]): Run(arm, seeds[arm][0]) for arm in seeds}
    samples.pop(None, None)
    brief = [order._replace(trials=1) for order in orders]
    firsts = [*samples.values()]
    trials = _outcomes(pool, brief, iter(firsts), set(firsts), meanwhile)
    # A trial that kills its worker counts as the first of that run's two tries.
    tried = {run for run, outcome in trials if outcome is DIED}

    seconds: dict[int, float] = {}

    def longest_first() -> Iterator[Run]:
        """Time one run of each arm. After that, leave the shortest to the end."""
        while seeds:
            arm = max(seeds, key=lambda a: (seconds.get(a, math.inf), len(seeds[a])))
            yield Run(arm, seeds[arm].popleft())
            if not seeds[arm]:
                del seeds[arm]

    for run, outcome in _outcomes(pool, orders, longest_first(), tried, meanwhile):
        seconds[run.arm] = outcome.seconds
        yield run, outcome


def _kernels(order: Order) -> object:
    """Give what decides a run's kernels, if it has any. A miss only costs compiling."""
    if not issubclass(order.kind, Learner):
        return None
    parts = (type(v) for v in order.parameters.values() if isinstance(v, OwnPart))
    shape = map(order.parameters.get, order.kind._fixed)
    try:
        with borrowed(order.task) as task:
            form = task.schema.is_multi_step, task.schema.has_quantities
    except Exception:  # An environment is played to find it. Its runs will report this.
        return None
    return order.kind, *shape, *parts, *form, task.measure


def _outcomes(
    pool: WorkerPool,
    orders: Sequence[Order],
    runs: Iterator[Run],
    retried: set[Run],
    meanwhile: Callable[[], object],
) -> Iterator[tuple[Run, Outcome]]:
    """Make runs, and try each again once unless it is among the `retried`."""
    busy: dict[Future[Outcome], Run] = {}
    again: list[Run] = []
    while True:
        width = max(1, pool.width())
        while len(busy) < width and (run := again.pop() if again else next(runs, None)):
            try:
                busy[pool.submit(orders[run.arm], run.seed)] = run
            except PicklingError as error:
                yield run, failure(error)
        if not busy:
            return
        meanwhile()
        for future in wait(busy, timeout=1, return_when=FIRST_COMPLETED).done:
            run = busy.pop(future)
            try:
                outcome = future.result()
            except Exception as error:  # Not the run's own, so once may be bad luck.
                if run not in retried:
                    retried.add(run)
                    again.append(run)
                    continue
                outcome = DIED if isinstance(error, BrokenExecutor) else failure(error)
            yield run, outcome
