"""Runs on a Dask cluster. Results come back, so workers need not share a disk."""

import logging
import warnings
from concurrent.futures import BrokenExecutor, Future
from importlib import import_module
from uuid import uuid4

from rulenet.experiments.studies.copies import Packed, pack
from rulenet.experiments.studies.runs import Order, Outcome, run

PATIENCE = 5  # Seconds for a scheduler to answer.


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            dask = import_module("distributed")
        except ImportError:
            raise ValueError(
                "a scheduler needs Dask: pip install 'rulenet[dask]'"
            ) from None
        self._address, self._study = address, f"rulenet-{uuid4()}"
        try:
            self._client = dask.Client(address, timeout=PATIENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ConnectionError(
                f"no Dask scheduler answers at {address}: {error}"
            ) from None
        self._executor = self._client.get_executor(pure=False)
        if not self._client.nthreads():
            warnings.warn(f"waiting for workers to join {address}", stacklevel=1)

    def width(self) -> int:
        """Keep a run in hand for each worker, since workers come and go."""
        if self._client.status != "running":
            raise ConnectionError(f"lost the Dask scheduler at {self._address}")
        return 2 * sum(self._client.nthreads().values())

    def submit(self, order: Order, seed: int) -> Future[Outcome]:
        return self._executor.submit(
            _run_once, self._study, pack(order, travels=True), seed
        )

    def close(self) -> None:
        # A client that is trying to reconnect would log a traceback.
        with import_module("distributed.utils").silence_logging_cmgr(logging.CRITICAL):
            if self._client.status == "running":
                self._client.set_metadata(self._study, None)
            self._client.close()


def _run_once(study: str, order: Packed, seed: int) -> Outcome:
    """Refuse Dask's own retries, with which one bad run would kill many workers.

    The scheduler remembers which runs have begun. The study does its own retrying.
    """
    dask = import_module("distributed")
    client, mark = dask.get_client(), [study, dask.get_worker().get_current_task()]
    if client.get_metadata(mark, False):
        raise BrokenExecutor("its worker died")
    client.set_metadata(mark, True)
    return run(order, seed, _check_wanted)


def _check_wanted(model: object) -> None:
    """End a run whose study has gone. Dask itself cannot stop a running function."""
    worker = import_module("distributed").get_worker()
    if worker.state.tasks[worker.get_current_task()].state == "cancelled":
        raise RuntimeError("the scheduler cancelled this run")
