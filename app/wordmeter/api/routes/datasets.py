"""Routes for data sets, and for erasing a meter from them."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from pydantic import Field

from wordmeter.api.access import ANY_KEY, READ, WRITE
from wordmeter.api.explorer import takes
from wordmeter.api.intake.bodies import DatasetBody, DatasetOptions
from wordmeter.api.intake.receiving import Intake, Received
from wordmeter.api.parameters import DemoId, Id, NumberPaged, Paged
from wordmeter.api.records import Listing, Record, Utc, as_json
from wordmeter.api.service import Served
from wordmeter.reader.report import Report
from wordmeter.schema import Described
from wordmeter.series import Batch
from wordmeter.series.arrow import to_table
from wordmeter.series.moments import levels
from wordmeter.store.erasure import erase
from wordmeter.synthetic import example_day

router = APIRouter(prefix="/v1", tags=["Data sets"])

INTAKE = Intake(DatasetOptions, DatasetBody)
PREVIEW_SERIES = 3


class Dataset(Record):
    """A stored batch of series."""

    id: str
    name: str | None
    created_at: Utc
    n_series: int
    n_readings: int
    labelled: bool
    unit: str | None
    timezone: str | None
    step: float | None
    """The seconds between readings, where the series are dated and evenly spaced."""


class NewDataset(Dataset):
    """A data set that has just been stored."""

    report: Report | None = None
    """How the file was read, if the body was one."""


class Series(Described):
    """One series of a data set."""

    id: str
    """Its id, or else its row number."""
    values: list[float | None]
    total: float | None
    label: str | int | None = None
    group: str | None = None
    start: Any = Field(None, json_schema_extra={"type": ["string", "null"]})
    """The local time of its first reading, where the readings are evenly spaced."""
    timestamps: list[Any] | None = None
    """The time of each reading, where they are not."""


class DryRun(Described):
    """What would have been stored."""

    n_series: int
    report: Report | None
    preview: list[Series]


class Erased(Described):
    """What an erasure removed."""

    n_series: int
    """From data sets."""
    n_words: int
    """From collections."""


def _listed(batch: Batch, first: int) -> list[Series]:
    rows = zip(to_table(batch).to_pylist(), levels(batch).totals.tolist(), strict=True)
    return [Series(**{"id": str(row)} | own | {"total": total}) for row, (own, total) in enumerate(rows, first)]


@router.post(
    "/datasets",
    status_code=201,
    responses={200: {"model": DryRun, "description": "A dry run."}, 201: {"model": NewDataset}},
    response_model=None,
    dependencies=WRITE,
    openapi_extra=takes(INTAKE, {"name": "one synthetic day", "series": [example_day()], "unit": "kWh"}),
)
async def create_dataset(request: Request, service: Served) -> Response:
    """Store series to learn from. Send JSON, Arrow, or a file of readings as a utility exports it."""

    def work(received: Received[DatasetOptions]) -> Response:
        batch, options, report = received
        if options.dry_run:
            dry_run = DryRun(n_series=len(batch), report=report, preview=_listed(batch[:PREVIEW_SERIES], 0))
            return as_json(dry_run)
        dataset = NewDataset.model_validate(service.store.datasets.create(batch, options.name))
        dataset.report = report
        return Response(dataset.model_dump_json(), 201, {"Location": f"/v1/datasets/{dataset.id}"}, "application/json")

    return await INTAKE.answer(request, work, quick=False)


@router.get("/datasets", dependencies=ANY_KEY)
def list_datasets(page: Paged, service: Served) -> Listing[Dataset]:
    """List the data sets, oldest first."""
    return Listing[Dataset].model_validate(service.store.datasets.page(page.limit, page.cursor))


@router.get("/datasets/{id}", dependencies=ANY_KEY)
def get_dataset(id: DemoId, service: Served) -> Dataset:
    """Describe a data set."""
    return Dataset.model_validate(service.store.datasets.get(id))


@router.get("/datasets/{id}/series", dependencies=READ, response_model=Listing[Series])
async def list_series(id: DemoId, page: NumberPaged, service: Served) -> Response:
    """List a data set's series, in the order that they were stored."""

    def work() -> Response:
        first = int(page.cursor or 0)
        batch, n_series = service.store.datasets.series(id, page.limit, first)
        items = _listed(batch, first) if batch else []
        following = str(first + len(items)) if first + len(items) < n_series else None
        return as_json(Listing[Series](items=items, next=following))

    return await service.heavy(work)


@router.delete("/datasets/{id}", status_code=204, dependencies=WRITE)
def delete_dataset(id: Id, service: Served) -> None:
    """Delete a data set, unless a job still needs it. Models learned from it keep working."""
    service.store.datasets.delete(id)


@router.delete("/meters/{meter:path}", dependencies=WRITE)
async def erase_meter(meter: Annotated[str, Path(min_length=1, max_length=200)], service: Served) -> Erased:
    """Erase one meter's series from every data set, and its words and readings from every collection."""
    try:
        return Erased(**(await service.heavy(erase, service.store, meter, lane="storage"))._asdict())
    finally:
        service.collections.clear()
