"""A Dask cluster, started here or joined, that calls methods of an object which it is sent once."""

# mypy: allow-untyped-calls

import logging
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from copy import copy
from importlib import import_module
from typing import Any, TypeVar

import dask
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, as_completed
from distributed.comm.core import CommClosedError
from distributed.system import MEMORY_LIMIT
from distributed.utils import silence_logging_cmgr
from polars.exceptions import PanicException

from wordmeter.errors import InputError, WordmeterError
from wordmeter.processes import reuse_memory, starting_up

Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]
"""A function that is told a stage's name, how many of its tasks are done, and how many there are."""

LOOPBACK = "127.0.0.1"
# A worker with its libraries and a part of the usual size stays below this.
WORKER_BYTES = 1_500_000_000
CONNECT_SECONDS = 10
ENVIRONMENT = {
    # A core runs one worker, so a worker needs one thread.
    "NUMBA_NUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
    # Polars keeps one part's memory for the next. Fresh pages would add a tenth to each.
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:5000,oversize_threshold:0",
}
SETTINGS = {
    # A model may be large, and is sent only once.
    "distributed.admin.large-graph-warning-threshold": "1GB",
    # By default each process takes its own pulse 50 times a second, for a dashboard that is not there.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


class Cluster:
    """Runs the tasks of one stage at a time."""

    def __init__(self, client: Client, shared: object, progress: Progress) -> None:
        self._client, self._progress = client, progress
        self.share(shared)

    def share(self, shared: object) -> None:
        """Send the object that tasks get from now on."""
        # As the result of a task, and unlike scattered data, it outlives the workers that hold it.
        self._shared = self._client.submit(copy, shared, pure=False)

    def run(
        self, stage: str, task: Callable[..., Result], calls: Sequence[tuple[Any, ...]], done: int = 0
    ) -> list[Result]:
        """Return `task(shared, *arguments)` for each call. Dask runs a task again if its worker dies."""
        futures = self._client.map(_call, calls, task=task, shared=self._shared, pure=False)
        self._progress(stage, done, done + len(calls))
        try:
            for count, future in enumerate(as_completed(futures, loop=self._client.loop), done + 1):
                # Fetching a result takes as long as handing out its task, so only a failure is fetched at once.
                if future.status != "finished":
                    future.result()
                self._progress(stage, count, done + len(calls))
            return list(self._client.gather(futures))
        except KilledWorker:
            raise WordmeterError(
                "One task took several workers down with it, most likely for lack of memory. "
                "Give them more, or pass a smaller `--part-size`."
            ) from None
        except (CancelledError, CommClosedError):
            raise WordmeterError(
                "The scheduler is gone. Once it is back, the same command goes on from here."
            ) from None


def _set_up_local_worker() -> None:
    # Ctrl-C reaches the workers too, and each would print a traceback. The command stops them instead.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    reuse_memory()
    # Left to the tasks, one worker would import the models while the others wait for its sample.
    with starting_up():
        import_module("wordmeter_worker.bulk.answers")


def _call(arguments: tuple[Any, ...], task: Callable[..., Result], shared: object) -> Result:
    try:
        return task(shared, *arguments)
    except PanicException as error:
        # It is no `Exception`, so Dask would never report it, and the run would wait for ever.
        raise RuntimeError(f"Polars failed: {error}") from None


@contextmanager
def connect(scheduler: str | None, workers: int | None, most: int) -> Iterator[Client]:
    """Join a scheduler, or start workers on this machine: by default as many as fit, up to `most`."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(SETTINGS))
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
        address = scheduler or stack.enter_context(
            LocalCluster(
                n_workers=workers or max(1, min(most, CPU_COUNT, MEMORY_LIMIT // WORKER_BYTES)),
                threads_per_worker=1,
                host=LOOPBACK,
                dashboard_address=f"{LOOPBACK}:0",
                scheduler_kwargs={"dashboard": False},
                # Dask cannot free a task's memory, and would only pause a worker for good.
                memory_limit=0,
                env=ENVIRONMENT,
                silence_logs=logging.CRITICAL,
            )
        )
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(f"No Dask scheduler answers at {scheduler}. Give it as tcp://HOST:PORT.") from None
        stack.enter_context(client)
        if not scheduler:
            client.run(_set_up_local_worker)
        yield client
