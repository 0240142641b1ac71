"""Routes that start jobs, and follow them."""

import operator
from functools import reduce
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, Field, create_model

from wordmeter.analysis.evaluation import split
from wordmeter.api.access import ANY_KEY, WRITE
from wordmeter.api.parameters import DemoId, Id, Name, Paging, example
from wordmeter.api.records import Listing
from wordmeter.api.service import Served
from wordmeter.api.submission import Job, OnDataset, Submit, shown
from wordmeter.demo import DEMO
from wordmeter.kinds import KINDS
from wordmeter.saxo import SAXO
from wordmeter.store.tables import Status

router = APIRouter(prefix="/v1", tags=["Jobs"])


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


class JobPaging(Paging):
    """A place in the list of jobs."""

    status: Status | None = None


@router.post("/models/{name}/versions", status_code=202, dependencies=WRITE, summary="Train a model")
async def train(
    name: Name,
    body: Annotated[Training, Body(discriminator="kind", openapi_examples=example(TRAINING))],  # type: ignore[valid-type]
    service: Served,
    submit: Submit,
) -> Job:
    """Learn a new version of a model. The first version takes the alias `default`; later ones never move it."""
    request: dict[str, Any] = {"model": name} | BaseModel.model_dump(body, mode="json")
    model = KINDS[request["kind"]](**request["params"])
    return await submit("train", request, lambda: model.check(service.store.datasets.load(request["dataset"])))


@router.post("/evaluations", status_code=202, dependencies=WRITE, summary="Evaluate the representations")
async def evaluate(
    body: Annotated[Evaluating, Body(openapi_examples=example({"dataset": DEMO}))],  # type: ignore[valid-type]
    service: Served,
    submit: Submit,
) -> Job:
    """Compare SAXO, SAX, Hybrid and two baselines on a labelled data set. The job's result has their scores."""
    request = BaseModel.model_dump(body, mode="json")
    return await submit(
        "evaluate", request, lambda: split(service.store.datasets.load(request["dataset"]), request["random_state"])
    )


@router.get("/jobs", dependencies=ANY_KEY)
def list_jobs(page: Annotated[JobPaging, Query()], service: Served) -> Listing[Job]:
    """List the jobs, oldest first."""
    rows, following = service.store.jobs.page(page.limit, page.cursor, page.status)
    return Listing[Job](items=shown(service.store, rows), next=following)


@router.get("/jobs/{id}", dependencies=ANY_KEY)
def get_job(id: DemoId, service: Served) -> Job:
    """Show a job's status and progress, and then its result or its error."""
    return shown(service.store, [service.store.jobs.get(id)])[0]


@router.post("/jobs/{id}/cancel", dependencies=WRITE)
def cancel_job(id: Id, service: Served) -> Job:
    """Stop a job that is queued or running. It then registers nothing."""
    return Job.model_validate(service.store.jobs.cancel(id))


@router.delete("/jobs/{id}", status_code=204, dependencies=WRITE)
def delete_job(id: Id, service: Served) -> None:
    """Forget a job that has ended. A version that it made stays."""
    service.store.jobs.delete(id)
