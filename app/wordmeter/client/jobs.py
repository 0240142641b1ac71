"""Starting jobs, and waiting for them."""

import logging
import time
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from wordmeter.client.records import Job, Status
from wordmeter.client.transport import Transport, UnreachableError, route
from wordmeter.errors import StorageError, WordmeterError
from wordmeter.output.progress import progress

log = logging.getLogger("wordmeter")

# A job is asked about after a tenth of the time waited so far, within these bounds.
SHORTEST_POLL, LONGEST_POLL = 0.02, 1.0
# A worker that started with its server may take this long to announce itself.
GRACE_SECONDS = 3


class JobError(WordmeterError):
    """A job failed, or was cancelled."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        return f"Job {self.job.id} " + (
            f"failed: {self.job.error}" if self.job.status == "failed" else "was cancelled."
        )


class Jobs(Transport):
    """A job goes on when its client stops waiting."""

    def jobs(self, status: Status | None = None) -> list[Job]:
        """List the jobs, oldest first."""
        return list(self._items(Job, route("/jobs"), status=status))

    def job(self, job: str | Job) -> Job:
        """Return a job as it is now."""
        return self._get(Job, route("/jobs/{}", job))

    def cancel(self, job: str | Job) -> Job:
        """Stop a job that is queued or running."""
        return self._read(Job, self._request("POST", route("/jobs/{}/cancel", job)))

    def delete_job(self, job: str | Job) -> None:
        """Forget a job that has ended. What it made stays."""
        self._request("DELETE", route("/jobs/{}", job))

    def wait(self, job: str | Job, timeout: float | None = None) -> Job:
        """Return a job once it has succeeded. Raise `JobError` if it does not, or `TimeoutError` after `timeout` s."""
        started, told = time.monotonic(), None
        try:
            now = self.job(job)
            with progress(f"Job {now.id}", shown=self._shows_progress and not now.finished_at) as bar:
                while now.status in ("queued", "running"):
                    waited = time.monotonic() - started
                    if timeout is not None and waited >= timeout:
                        why = now.waiting_for or ""
                        raise TimeoutError(f"Job {now.id} is still {now.status} after {timeout:g} s. {why}".strip())
                    if waited > GRACE_SECONDS and now.waiting_for not in (None, told):
                        log.warning("Job %s waits. %s", now.id, told := now.waiting_for)
                    bar(now.progress, now.status)
                    time.sleep(min(max(waited / 10, SHORTEST_POLL), LONGEST_POLL))
                    now = self.job(now)
        except (KeyboardInterrupt, UnreachableError, StorageError) as error:
            error.add_note(f"Job {job} was not cancelled. Follow it with `wordmeter wait {job}`.")
            raise
        if now.status != "succeeded":
            raise JobError(now)
        return now

    def _start(self, path: str, request: Mapping[str, Any]) -> Job:
        """Queue a job. Every retry carries the same key, so there is only ever one."""
        return self._read(Job, self._request("POST", path, json=request, headers={"Idempotency-Key": uuid4().hex}))
