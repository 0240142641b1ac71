"""Routes that compare new series with a model, and fold them into it."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import Field

from wordmeter.api.access import READ, USE, WRITE
from wordmeter.api.explorer import takes
from wordmeter.api.intake.receiving import Intake, Received
from wordmeter.api.parameters import NAME, Ref, example
from wordmeter.api.records import as_json
from wordmeter.api.routes.words import ONE_DAY
from wordmeter.api.service import Served
from wordmeter.api.submission import Job, OnDataset, Submit
from wordmeter.demo import DEMO
from wordmeter.schema import Strict
from wordmeter.series.body import SeriesBody
from wordmeter.store.registry import LATEST
from wordmeter.words.drift import Drift
from wordmeter.words.model import WordModel

router = APIRouter(prefix="/v1/models/{ref}", tags=["Drift and updates"])

INTAKE = Intake(Strict, SeriesBody)


class Updating(OnDataset):
    """New series for a model."""

    forget: Annotated[float, Field(ge=0, le=1, strict=True)] = 0.0
    """The share of what the model has counted so far that it forgets first."""


@router.post(
    "/drift", response_model=Drift, dependencies=USE, openapi_extra=takes(INTAKE, ONE_DAY), summary="Measure drift"
)
async def measure_drift(ref: Ref, request: Request, service: Served) -> Response:
    """Say how far series have moved from those that the model learned, by position, beside what chance gives."""
    model = (await service.load(ref)).as_a(WordModel, "measure drift")

    def work(received: Received[Strict]) -> Response:
        return as_json(model.drift(received.batch))

    return await INTAKE.answer(request, work, timezone=model.domain_.timezone, quick=False)


@router.get("/drift", dependencies=READ, summary="Measure a data set's drift")
async def measure_dataset_drift(
    ref: Ref, dataset: Annotated[str, Query(pattern=f"^{NAME}$", openapi_examples=example(DEMO))], service: Served
) -> Drift:
    """The same for a stored data set."""
    model = (await service.load(ref)).as_a(WordModel, "measure drift")
    return await service.heavy(lambda: model.drift(service.store.datasets.load(dataset)), lane="storage")


@router.post("/updates", status_code=202, dependencies=WRITE, summary="Update a model with new days")
async def update_model(
    ref: Ref,
    body: Annotated[Updating, Body(openapi_examples=example({"dataset": DEMO, "forget": 0.2}))],
    service: Served,
    submit: Submit,
) -> Job:
    """Start a job that folds a data set into this version's counts, as a new version that gives the same words.

    No alias moves. To build on the last update, ask `name@latest`: such jobs build on each other, also while queued.
    """
    loaded = await service.load(ref)
    model = loaded.as_a(WordModel, "be updated")

    def check() -> None:
        model.check_update(service.store.datasets.load(body.dataset), body.forget)

    pinned = ref if ref.endswith(f"@{LATEST}") else loaded.version.ref
    return await submit("update", {"model": ref} | body.model_dump(), check, pinned=pinned)
