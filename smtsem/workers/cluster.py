"""Tasks on a Dask cluster. Each Dask thread hands them to a pool of one, so the same limits hold as with -j."""

from __future__ import annotations

import concurrent.futures
import functools
import logging
import threading
from typing import Any

from smtsem.errors import InputError
from smtsem.workers.pool import Pool
from smtsem.workers.tasks import Slot, Task

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 60
_MIN_IN_FLIGHT = 64


class Cluster:
    """When a Dask worker dies, the scheduler runs its tasks on another."""

    def __init__(self, address: str, megabytes: int) -> None:
        self._client = _connect(address)
        self._executor: concurrent.futures.Executor = self._client.get_executor(pure=False)
        self._capacity = max(_MIN_IN_FLIGHT, 4 * sum(self._client.nthreads().values()))
        self._address = address
        self._megabytes = megabytes
        self._running: dict[concurrent.futures.Future[Slot[Any]], Slot[Any]] = {}

    def has_room(self) -> bool:
        return len(self._running) < self._capacity

    def start(self, slot: Slot[Any]) -> None:
        # Bound beforehand, since Dask would take apart an argument that is a tuple or a dataclass.
        self._running[self._executor.submit(_Call(slot.task, self._megabytes))] = slot

    def wait(self, seconds: float) -> list[Slot[Any]]:
        ready, _ = concurrent.futures.wait(self._running, seconds, concurrent.futures.FIRST_COMPLETED)
        if self._client.status != "running":
            raise InputError(f"lost the connection to the Dask scheduler at {self._address}")
        done = []
        for future in ready:
            slot = self._running.pop(future)
            try:
                remote = future.result()
                slot.answer, slot.error, slot.done = remote.answer, remote.error, True
            except Exception as error:
                slot.lose(f"the cluster could not run it ({type(error).__name__}: {error})")
            done.append(slot)
        return done

    def close(self) -> None:
        self._running.clear()
        self._client.close(timeout=1)


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask", hint="install smtsem with its 'dask' extra") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # It logs tracebacks for what is reported here.
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
    except TimeoutError:
        client.close()
        raise InputError(f"the Dask scheduler at {address} has no workers") from None
    return client


class _Call:
    """What a Dask worker runs."""

    def __init__(self, task: Task[Any], megabytes: int) -> None:
        self._task = task
        self._megabytes = megabytes

    def __call__(self) -> Slot[Any]:
        pool = _pool(threading.get_ident(), self._megabytes)
        slot = Slot(self._task)
        pool.start(slot)
        while not slot.done:
            pool.wait(0.1)
        return slot


@functools.cache
def _pool(thread: int, megabytes: int) -> Pool:
    """One for each thread, kept for as long as the Dask worker lives."""
    return Pool(1, megabytes)
