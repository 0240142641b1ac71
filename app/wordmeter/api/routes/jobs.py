"""Routes that start jobs, and follow them."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Header, Query, Response
from pydantic import BaseModel, Field, create_model

from wordmeter.analysis.evaluation import split
from wordmeter.api.access import ANY_KEY, WRITE
from wordmeter.api.bodies import Strict
from wordmeter.api.explorer import NAME, Id, Name, Paging, example
from wordmeter.api.records import Listing, Record, Utc
from wordmeter.api.service import Served, Service
from wordmeter.demo import DEMO
from wordmeter.kinds import KINDS
from wordmeter.saxo import SAXO
from wordmeter.series import Batch
from wordmeter.store import Store
from wordmeter.store.tables import JobRow, Status

router = APIRouter(prefix="/v1", tags=["Jobs"])

IdempotencyKey = Annotated[
    str | None, Header(pattern=r"^[ -~]{1,200}$", description="Repeat it to get the same job, and not a second one.")
]


class OnDataset(Strict):
    """A request for a job."""

    dataset: Annotated[str, Field(pattern=f"^{NAME}$")]


def _with_params(name: str, params: type[BaseModel], **fields: Any) -> type[OnDataset]:
    return create_model(name, __base__=OnDataset, params=(params, Field(default_factory=params)), **fields)


Training = reduce(
    operator.or_,
    [_with_params(f"Train{model.__name__}", model.params_model(), kind=Literal[kind]) for kind, model in KINDS.items()],
)
TRAINING = {"kind": "saxo", "dataset": DEMO, "params": {"word_size": 8}}
Evaluating = _with_params(
    "Evaluate", SAXO.params_model(), random_state=(int, Field(0, ge=0, lt=2**63, description="The seed of the split."))
)


class Job(Record):
    """Work that a worker does."""

    id: str
    kind: Literal["train", "evaluate"]
    status: Status
    progress: float
    """From 0 to 1."""
    result: dict[str, Any] | None
    """After training, `model` and `version`. After an evaluation, its scores."""
    error: str | None
    waiting_for: str | None = None
    """Why a queued job cannot start."""
    request: dict[str, Any]
    queue: str
    attempt: int
    created_at: Utc
    started_at: Utc | None
    finished_at: Utc | None


class JobPaging(Paging):
    """A place in the list of jobs."""

    status: Status | None = None


def _shown(store: Store, rows: Sequence[JobRow]) -> list[Job]:
    jobs = [Job.model_validate(row) for row in rows]
    if queued := [job for job in jobs if job.status == "queued"]:
        served = store.jobs.served_queues()
        for job in queued:
            if job.queue not in served:
                job.waiting_for = (
                    f"No worker is on the {job.queue} queue. Start `wordmeter worker --queue {job.queue}`."
                )
    return jobs


async def _start(
    service: Service,
    response: Response,
    kind: str,
    request: dict[str, Any],
    key: str | None,
    check: Callable[[Batch], object],
) -> Job:
    """Refuse what cannot work, and queue the rest."""

    def work() -> Job:
        store = service.store
        row = store.jobs.repeated(kind, request, key)
        if not row:
            check(store.datasets.load(request["dataset"]))
            row = store.jobs.submit(kind, request, store.jobs.queue_for(request["params"].get("device")), key)
        return _shown(store, [row])[0]

    job = await service.heavy(work, on_files=True)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job


@router.post("/models/{name}/versions", status_code=202, dependencies=WRITE)
async def train(
    name: Name,
    body: Annotated[Training, Body(discriminator="kind", openapi_examples=example(TRAINING))],  # type: ignore[valid-type]
    response: Response,
    service: Served,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Learn a new version of a model. The first version takes the alias `default`; later ones never move it."""
    request: dict[str, Any] = {"model": name} | BaseModel.model_dump(body)
    return await _start(
        service, response, "train", request, idempotency_key, KINDS[request["kind"]](**request["params"]).check
    )


@router.post("/evaluations", status_code=202, dependencies=WRITE)
async def evaluate(
    body: Annotated[Evaluating, Body(openapi_examples=example({"dataset": DEMO}))],  # type: ignore[valid-type]
    response: Response,
    service: Served,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Compare SAXO, SAX, Hybrid and two baselines on a labelled data set. The job's result has their scores."""
    request = BaseModel.model_dump(body)
    return await _start(
        service, response, "evaluate", request, idempotency_key, lambda batch: split(batch, request["random_state"])
    )


@router.get("/jobs", dependencies=ANY_KEY)
def list_jobs(page: Annotated[JobPaging, Query()], service: Served) -> Listing[Job]:
    """List the jobs, oldest first."""
    rows, following = service.store.jobs.page(page.limit, page.cursor, page.status)
    return Listing[Job](items=_shown(service.store, rows), next=following)


@router.get("/jobs/{id}", dependencies=ANY_KEY)
def get_job(id: Name, service: Served) -> Job:
    """Show a job's status and progress, and then its result or its error."""
    return _shown(service.store, [service.store.jobs.get(id)])[0]


@router.post("/jobs/{id}/cancel", dependencies=WRITE)
def cancel_job(id: Id, service: Served) -> Job:
    """Stop a job that is queued or running. It then registers nothing."""
    return Job.model_validate(service.store.jobs.cancel(id))


@router.delete("/jobs/{id}", status_code=204, dependencies=WRITE)
def delete_job(id: Id, service: Served) -> None:
    """Forget a job that has ended. A version that it made stays."""
    service.store.jobs.delete(id)
