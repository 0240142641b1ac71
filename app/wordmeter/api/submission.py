"""Starting a job, and showing one."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

from fastapi import Depends, Header, Response
from pydantic import Field

from wordmeter.api.parameters import NAME
from wordmeter.api.records import Record, Utc
from wordmeter.api.service import Served
from wordmeter.schema import Strict
from wordmeter.store import Store
from wordmeter.store.tables import JobRow, Status

Kind = Literal["train", "evaluate", "update", "collect"]
IdempotencyKey = Annotated[
    str | None, Header(pattern=r"^[ -~]{1,200}$", description="Repeat it to get the same job, and not a second one.")
]


class OnDataset(Strict):
    """A request for a job."""

    dataset: Annotated[str, Field(pattern=f"^{NAME}$")]
    """The id of a data set."""


class Job(Record):
    """Work that a worker does."""

    id: str
    kind: Kind
    status: Status
    progress: float
    """From 0 to 1."""
    result: dict[str, Any] | None
    """`model` and `version` after training or an update, `collection` after collecting, or an evaluation's scores."""
    error: str | None
    waiting_for: str | None = None
    """Why a queued job cannot start."""
    request: dict[str, Any]
    queue: str
    attempt: int
    created_at: Utc
    started_at: Utc | None
    finished_at: Utc | None


def shown(store: Store, rows: Sequence[JobRow]) -> list[Job]:
    """Return jobs as the API shows them."""
    jobs = [Job.model_validate(row) for row in rows]
    if queued := [job for job in jobs if job.status == "queued"]:
        served = store.jobs.served_queues()
        for job in queued:
            if job.queue not in served:
                job.waiting_for = (
                    f"No worker is on the {job.queue} queue. Start `wordmeter worker --queue {job.queue}`."
                )
    return jobs


class Submitter:
    """Starts one request's job."""

    def __init__(self, service: Served, response: Response, idempotency_key: IdempotencyKey = None) -> None:
        self._service, self._response, self._key = service, response, idempotency_key

    async def __call__(self, kind: Kind, request: dict[str, Any], check: Callable[[], object], **pins: str) -> Job:
        """Refuse what cannot work, and queue the rest. `pins` say what the request means now, which may change."""

        def work() -> Job:
            store = self._service.store
            row = store.jobs.repeated(kind, request, self._key)
            if not row:
                check()
                queue = store.jobs.queue_for(request.get("params", {}).get("device"))
                row = store.jobs.submit(kind, request | pins, queue, self._key)
            return shown(store, [row])[0]

        job = await self._service.heavy(work, lane="storage")
        self._response.headers["Location"] = f"/v1/jobs/{job.id}"
        return job


Submit = Annotated[Submitter, Depends()]
