"""The process in which jobs run, so that the worker can stop one at once and outlive one that dies."""

import logging
import multiprocessing
import os
import signal
from multiprocessing.connection import Connection
from typing import Any

from wordmeter.processes import POT_WITHOUT_TORCH, set_up_process, starting_up
from wordmeter.settings import Settings
from wordmeter.store import Store
from wordmeter.store.jobs import Lease

log = logging.getLogger("wordmeter")

# A child forked from a process with threads can hang or abort.
SPAWN = multiprocessing.get_context("spawn")


class Child:
    """Starts ahead of its first job, so that no job waits for imports and kernels."""

    def __init__(self, settings: Settings) -> None:
        self._pipe, theirs = SPAWN.Pipe()
        self._progress = SPAWN.RawValue("d")
        self._process = SPAWN.Process(target=_serve, args=(settings, theirs, self._progress))
        self._process.start()
        theirs.close()

    @property
    def alive(self) -> bool:
        """Whether the process is still there."""
        return self._process.is_alive()

    @property
    def progress(self) -> float:
        """The share of the current job that is done."""
        return float(self._progress.value)

    def start(self, lease: Lease) -> None:
        """Hand over a job."""
        self._progress.value = 0.0
        self._pipe.send(lease)

    def finished(self, timeout: float) -> bool:
        """Wait for the job to end. Raise EOFError or OSError if the process has died."""
        return self._pipe.poll(timeout) and bool(self._pipe.recv())

    def kill(self) -> None:
        """End the process and any job in it."""
        self._process.kill()
        self._process.join()


def _serve(settings: Settings, pipe: Connection, progress: Any) -> None:
    # Ctrl-C reaches the whole group, and the worker decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    set_up_process()
    # An API process sets this, and its worker inherits it. Training needs POT on torch.
    os.environ.pop(POT_WITHOUT_TORCH, None)
    with starting_up():
        from wordmeter.kinds import warm_up_learning
        from wordmeter_worker.attempt import attempt

        warm_up_learning()
    store = Store(settings)
    while True:
        try:
            lease = pipe.recv()
        except EOFError:
            return
        try:
            attempt(store, lease, lambda done: setattr(progress, "value", done))
        except Exception:
            log.exception("A job's end could not be recorded. Its lease will run out.")
        pipe.send(True)
