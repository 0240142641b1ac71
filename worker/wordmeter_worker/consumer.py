"""The worker's loop: sweep, take a job, and keep its lease while the child runs it."""

import logging
import math
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec

from sqlalchemy.exc import OperationalError

from wordmeter.errors import InputError
from wordmeter.processes import set_up_process
from wordmeter.settings import Settings
from wordmeter.store import Store
from wordmeter.store.jobs import Lease
from wordmeter_worker.child import Child

log = logging.getLogger("wordmeter")

POLL_SECONDS = 0.05
# Renewals also carry progress and notice a cancellation, so they come far more often than the lease needs.
RENEW_SECONDS = 0.25
SWEEP_SECONDS = 1.0
# After a job this long, a fresh child is cheap by comparison, and gives the job's memory back.
RECYCLE_SECONDS = 20


def check_device(queue: str) -> None:
    """Refuse to take the `gpu` queue's jobs without a GPU."""
    if queue == "gpu" and not (find_spec("torch") and import_module("torch").cuda.is_available()):
        raise InputError("The gpu queue needs the `hcw` extra and a CUDA device, and this machine lacks one of them.")


def run_worker(settings: Settings, queue: str, until_ended: Sequence[str] = ()) -> None:
    """Work until SIGTERM or SIGINT, and then hand back the job in hand. Or work until some jobs have ended."""
    set_up_process()
    store = Store(settings)
    Consumer(store, queue).run(lambda: bool(until_ended) and all(store.jobs.get(id).finished_at for id in until_ended))


class Consumer:
    """Runs the jobs of one queue, one at a time."""

    def __init__(self, store: Store, queue: str) -> None:
        self._store, self._queue = store, queue
        self._stopping, self._swept = False, -math.inf
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "_stopping", True))
        self._child = Child(store.settings)

    def run(self, done: Callable[[], bool]) -> None:
        """Loop until done or told to stop. A database that is down only pauses the work."""
        log.info("Worker ready", extra={"fields": {"queue": self._queue}})
        try:
            while not self._stopping and not done():
                try:
                    self._step()
                except OperationalError:
                    log.warning("The database is out of reach", exc_info=True)
                    time.sleep(SWEEP_SECONDS)
        finally:
            self._child.kill()

    def _step(self) -> None:
        job_id = self._store.queue.receive(self._queue)
        # Sending again only when the queue is empty keeps copies from piling up in it. Files wait for the time
        # between jobs, since slow storage must not cost a job its lease.
        if self._sweep(resend=job_id is None):
            self._store.files.sweep()
        if job_id is None:
            time.sleep(POLL_SECONDS)
        elif lease := self._store.jobs.claim(job_id):
            log.info("Job started", extra={"fields": {"job": job_id, "attempt": lease.job.attempt}})
            self._supervise(lease)

    def _supervise(self, lease: Lease) -> None:
        if not self._child.alive:
            self._child = Child(self._store.settings)
        started, reusable = time.monotonic(), False
        try:
            self._child.start(lease)
            reusable = self._watch(lease, started) and time.monotonic() - started < RECYCLE_SECONDS
        except (EOFError, OSError):
            if not self._stopping:
                self._store.jobs.retry(lease, "Its process was killed, most likely for running out of memory.")
        finally:
            if not reusable:
                self._child.kill()
                if not self._stopping:
                    self._child = Child(self._store.settings)
        if self._stopping:
            self._store.jobs.hand_back(lease)

    def _watch(self, lease: Lease, started: float) -> bool:
        """Renew the lease until the job ends, and return True, or until it must be stopped, and return False."""
        jobs, limit = self._store.jobs, self._store.settings.max_job_seconds
        while not self._stopping:
            if self._child.finished(RENEW_SECONDS):
                return True
            if time.monotonic() - started > limit:
                jobs.fail(lease, f"The job ran past the limit of {limit:g} s. Use less data, or a time_budget.")
                return False
            with suppress(OperationalError):
                if not jobs.renew(lease, self._child.progress):
                    # The child itself may have just ended the job.
                    return self._child.finished(RENEW_SECONDS)
                self._sweep(resend=False)
        return False

    def _sweep(self, *, resend: bool) -> bool:
        """Look after the jobs table if that is due, and return whether it was."""
        if is_due := time.monotonic() - self._swept > SWEEP_SECONDS:
            self._swept = time.monotonic()
            self._store.jobs.announce(self._queue)
            self._store.jobs.sweep(self._queue, resend=resend)
        return is_due
