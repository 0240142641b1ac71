"""Jobs, and the lease that lets exactly one attempt end each of them."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from wordmeter.errors import BusyError, ConflictError, InputError, NotFoundError
from wordmeter.settings import Settings
from wordmeter.store.database import Database, Page
from wordmeter.store.datasets import no_dataset
from wordmeter.store.queue import Queue
from wordmeter.store.tables import ACTIVE, JobRow, QueueRow, Status, utc_now

# A job that brings down its worker this many times is taken to be the cause.
MAX_FAILURES = 3
# After its n-th failure, a job waits n times this share of a lease.
BACKOFF = 0.2


class LeaseLostError(Exception):
    """The job was cancelled, or given to another worker."""


@dataclass(frozen=True)
class Lease:
    """The right of one attempt to change a job. Every write checks that it still holds."""

    job: JobRow

    def write(self, session: Session, **values: Any) -> bool:
        """Change the job, and return whether the lease held."""
        mine = update(JobRow).filter_by(id=self.job.id, attempt=self.job.attempt, status="running")
        return session.scalar(mine.values(values).returning(JobRow.id)) is not None

    def succeed(self, session: Session, result: dict[str, Any]) -> None:
        """End the job, in the transaction that stores what it made."""
        if not self.write(session, **_ending("succeeded"), progress=1.0, result=result):
            raise LeaseLostError


class Jobs:
    """The API submits, reads and cancels. Workers claim, renew and end."""

    def __init__(self, database: Database, queue: Queue, settings: Settings) -> None:
        self._database, self._queue, self._settings = database, queue, settings
        self._lease_end = database.now + settings.lease_seconds

    def repeated(self, kind: str, request: dict[str, Any], idempotency_key: str | None) -> JobRow | None:
        """Return the job that was made with this key before, if any."""
        if idempotency_key is None:
            return None
        with self._database.begin() as session:
            job = session.scalar(select(JobRow).filter_by(idempotency_key=idempotency_key))
        # The stored request may also hold what it pinned.
        if job and (job.kind != kind or job.request != job.request | request):
            raise InputError("This Idempotency-Key was used for a different request. Send a new key.")
        return job

    def submit(
        self,
        kind: str,
        request: dict[str, Any],
        queue: str = "cpu",
        idempotency_key: str | None = None,
        id: str | None = None,
    ) -> JobRow:
        """Record a job on the request's `dataset`, then tell the workers."""
        job = JobRow(id=id, kind=kind, request=request, queue=queue, idempotency_key=idempotency_key)
        job.held_dataset, job.due = request["dataset"], self._lease_end
        try:
            with self._database.begin() as session:
                queued = session.scalars(select(func.count()).where(JobRow.status == "queued")).one()
                if queued >= self._settings.max_queued_jobs:
                    raise BusyError(f"{queued} jobs are already waiting, which is the limit. Try again later.")
                session.add(job)
        except IntegrityError:
            if twin := self.repeated(kind, request, idempotency_key):
                return twin
            raise no_dataset(request["dataset"]) from None
        self._queue.send(queue, job.id)
        return job

    def get(self, id: str) -> JobRow:
        """Return a job's row."""
        with self._database.begin() as session:
            if job := session.get(JobRow, id):
                return job
        raise NotFoundError(f"There is no job {id}. GET /v1/jobs lists them.")

    def page(self, limit: int, cursor: str | None, status: Status | None = None) -> Page[JobRow]:
        """List jobs, oldest first."""
        query = select(JobRow).filter_by(status=status) if status else select(JobRow)
        return self._database.page(query, JobRow.id, limit, cursor)

    def cancel(self, id: str) -> JobRow:
        """End a job at once. Its worker notices at the next renewal, and can no longer store a result."""
        with self._database.begin() as session:
            session.execute(
                update(JobRow).where(JobRow.id == id, JobRow.status.in_(ACTIVE)).values(_ending("cancelled"))
            )
        job = self.get(id)
        if job.status != "cancelled":
            raise ConflictError(f"Job {id} has already {job.status}.")
        return job

    def delete(self, id: str) -> None:
        """Forget a job that has ended. What it made stays."""
        with self._database.begin() as session:
            ended = delete(JobRow).where(JobRow.id == id, JobRow.status.not_in(ACTIVE))
            if session.scalar(ended.returning(JobRow.id)):
                return
        raise ConflictError(f"Job {id} is {self.get(id).status}. Cancel it first.")

    def claim(self, id: str) -> Lease | None:
        """Start an attempt, unless the job has gone to another worker or ended."""
        claim = update(JobRow).filter_by(id=id, status="queued").returning(JobRow)
        values = {"status": "running", "attempt": JobRow.attempt + 1, "due": self._lease_end, "started_at": utc_now()}
        with self._database.begin() as session:
            job = session.scalar(claim.values(values))
        return Lease(job) if job else None

    def renew(self, lease: Lease, progress: float) -> bool:
        """Extend a lease, and return whether it still holds."""
        with self._database.begin() as session:
            return lease.write(session, due=self._lease_end, progress=progress)

    def succeed(self, lease: Lease, result: dict[str, Any]) -> None:
        """End a job whose result is all that it makes."""
        with self._database.begin() as session:
            lease.succeed(session, result)

    def fail(self, lease: Lease, error: str) -> None:
        """End a job that another attempt would not mend."""
        with self._database.begin() as session:
            lease.write(session, **_ending("failed"), error=error)

    def hand_back(self, lease: Lease) -> None:
        """Return a job to the queue through no fault of its own."""
        with self._database.begin() as session:
            lease.write(session, status="queued", progress=0.0, due=self._lease_end)
        self._queue.send(lease.job.queue, lease.job.id)

    def retry(self, lease: Lease, cause: str) -> None:
        """Count a failure, and queue the job again after a pause unless it has had too many."""
        failures = lease.job.failures + 1
        if failures < MAX_FAILURES:
            due = self._database.now + failures * BACKOFF * self._settings.lease_seconds
            values = {"status": "queued", "progress": 0.0, "due": due}
        else:
            values = _ending("failed") | {"error": f"Gave up after {failures} attempts. {cause}"}
        with self._database.begin() as session:
            lease.write(session, failures=failures, **values)

    def sweep(self, queue: str, *, resend: bool) -> None:
        """Take back the jobs of silent workers and, if `resend`, send again the queued ones that are due."""
        overdue = select(JobRow).where(JobRow.due < self._database.now).order_by(JobRow.id)
        with self._database.begin() as session:
            abandoned = session.scalars(overdue.filter_by(status="running")).all()
        for job in abandoned:
            self.retry(Lease(job), "Its worker stopped answering.")
        if resend:
            stale = update(JobRow).filter_by(status="queued", queue=queue).where(JobRow.due < self._database.now)
            with self._database.begin() as session:
                ids = session.scalars(stale.values(due=self._lease_end).returning(JobRow.id)).all()
            for id in sorted(ids):
                self._queue.send(queue, id)

    def announce(self, queue: str) -> None:
        """Record that a worker listens to a queue."""
        insert = self._database.insert(QueueRow).values(name=queue, due=self._lease_end)
        with self._database.begin() as session:
            session.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"due": self._lease_end}))

    def served_queues(self) -> set[str]:
        """Return the queues that a worker has listened to within the last lease."""
        with self._database.begin() as session:
            return set(session.scalars(select(QueueRow.name).where(QueueRow.due > self._database.now)))

    def queue_for(self, device: str | None) -> str:
        """Return the queue for a job that asks for a device. `auto` takes a GPU if there is a worker with one."""
        return "gpu" if device == "cuda" or (device == "auto" and "gpu" in self.served_queues()) else "cpu"

    def census(self) -> dict[tuple[str, str], tuple[int, float]]:
        """Return for each queue and status the number of jobs, and the age of the oldest in seconds."""
        query = select(JobRow.queue, JobRow.status, func.count(), func.min(JobRow.created_at))
        with self._database.begin() as session:
            rows = session.execute(query.group_by(JobRow.queue, JobRow.status)).all()
        return {(queue, status): (count, (utc_now() - oldest).total_seconds()) for queue, status, count, oldest in rows}


def _ending(status: Status) -> dict[str, Any]:
    return {"status": status, "finished_at": utc_now(), "held_dataset": None}
