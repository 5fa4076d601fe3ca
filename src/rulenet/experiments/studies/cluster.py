"""Runs on a Dask cluster. Results come back, so workers need not share a disk."""

import logging
import warnings
from concurrent.futures import Future
from importlib import import_module

from rulenet.experiments.studies.runs import Order, Outcome, pack, run

PATIENCE = 5  # Seconds for a scheduler to answer.


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            dask = import_module("distributed")
        except ImportError:
            raise ValueError(
                "a scheduler needs Dask: pip install 'rulenet[dask]'"
            ) from None
        self._address = address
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
        return self._executor.submit(run, pack(order), seed, _check_wanted)

    def close(self) -> None:
        # A client that is trying to reconnect would log a traceback.
        with import_module("distributed.utils").silence_logging_cmgr(logging.CRITICAL):
            self._client.close()


def _check_wanted(model: object) -> None:
    """End a run whose study has gone. Dask itself cannot stop a running function."""
    worker = import_module("distributed").get_worker()
    if worker.state.tasks[worker.get_current_task()].state == "cancelled":
        raise RuntimeError("the scheduler cancelled this run")
