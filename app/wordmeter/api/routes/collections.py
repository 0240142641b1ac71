"""Routes that make, extend, export and delete collections."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Response
from pydantic import Field

from wordmeter.analysis.answers import Summary
from wordmeter.analysis.questions import Among
from wordmeter.analysis.rows import memory_needed, rows_to_store
from wordmeter.api.access import READ, WRITE
from wordmeter.api.downloads import TABLES, Formatted, download
from wordmeter.api.parameters import REF, REF_HELP, CollectionId, Id, Paged, example
from wordmeter.api.records import Listing, Record, Utc
from wordmeter.api.service import Served, Service
from wordmeter.api.submission import Job, OnDataset, Submit
from wordmeter.demo import DEMO
from wordmeter.errors import TooLargeError
from wordmeter.schema import Described
from wordmeter.words.model import WordModel

router = APIRouter(prefix="/v1/collections", tags=["Collections"])

# This many series are encoded before a job is queued, which finds a wrong step, unit or length.
TRIAL_SERIES = 1000


class Collecting(OnDataset):
    """A data set to turn into words."""

    model: Annotated[str, Field(pattern=REF, description=REF_HELP)]
    readings: Annotated[bool, Field(strict=True)] = True
    """Keep a copy of the readings, to rank similar days exactly and to find atypical days and segments."""


class Sizes(Described):
    """Bytes on disk."""

    word: int
    names: int
    """Ids, meters and dates."""
    values: int
    """The copy of the readings."""


class Collection(Record):
    """The words of one version for many series."""

    id: str
    model: str
    version: int
    created_at: Utc
    n_series: int
    readings: bool
    sizes: Sizes


class Exporting(Formatted, Among):
    """What to export."""

    content: Literal["words", "counts"] = "words"
    """Each day's word, or how often each meter has each word."""


def _check(service: Service, model: WordModel, dataset: str, n_stored: int, readings: bool) -> None:
    some, n_series = service.store.datasets.series(dataset, TRIAL_SERIES, 0)
    needed, limit = memory_needed(model, n_stored + n_series, readings), service.settings.max_collection_bytes
    if needed > limit:
        raise TooLargeError(
            f"The collection would take about {needed:,} bytes of memory, and the limit is {limit:,}. "
            "Start another one, or keep no readings."
        )
    rows_to_store(model, some or service.store.datasets.load(dataset), readings=readings)


@router.post("", status_code=202, dependencies=WRITE, summary="Encode a data set as a collection")
async def create_collection(
    body: Annotated[Collecting, Body(openapi_examples=example({"model": DEMO, "dataset": DEMO}))],
    service: Served,
    submit: Submit,
) -> Job:
    """Start a job that stores a data set's words. The collection keeps to the version that `model` means now."""
    loaded = await service.load(body.model)
    model = loaded.as_a(WordModel, "make words")
    check = partial(_check, service, model, body.dataset, 0, body.readings)
    return await submit("collect", body.model_dump(), check, pinned=loaded.version.ref)


@router.post("/{id}/additions", status_code=202, dependencies=WRITE, summary="Add days to a collection")
async def add_to_collection(
    id: CollectionId,
    body: Annotated[OnDataset, Body(openapi_examples=example({"dataset": DEMO}))],
    service: Served,
    submit: Submit,
) -> Job:
    """Start a job that adds a data set's days. A day that is there already takes the new readings."""
    row = await service.heavy(service.store.collections.get, id)
    model = (await service.load(row.ref)).as_a(WordModel, "make words")
    check = partial(_check, service, model, body.dataset, row.n_series, row.readings)
    return await submit("collect", {"collection": id, "dataset": body.dataset}, check)


@router.get("", dependencies=READ, summary="List collections")
def list_collections(page: Paged, service: Served) -> Listing[Collection]:
    """List the collections, oldest first."""
    return Listing[Collection].model_validate(service.store.collections.page(page.limit, page.cursor))


@router.get("/{id}", dependencies=READ, summary="Describe a collection")
def get_collection(id: CollectionId, service: Served) -> Collection:
    """Show a collection's version, its number of series and its size on disk."""
    return Collection.model_validate(service.store.collections.get(id))


@router.get("/{id}/summary", dependencies=READ, summary="Measure a collection")
async def summarize_collection(id: CollectionId, service: Served) -> Summary:
    """Count a collection's meters and words, and measure how far the words' typical curves lie from the readings."""
    return await service.heavy((await service.collections.get(id)).summary)


@router.get("/{id}/export", dependencies=READ, summary="Export words or word counts", **TABLES)
async def export_collection(id: CollectionId, query: Annotated[Exporting, Query()], service: Served) -> Response:
    """Download each day's word, or the word counts of each meter, as CSV or Parquet."""
    collection = await service.collections.get(id)
    table = collection.words if query.content == "words" else collection.word_counts
    among = query.model_dump(include=set(Among.model_fields))
    return await service.heavy(lambda: download(table(**among), f"{id}-{query.content}", query), lane="storage")


@router.delete("/{id}", status_code=204, dependencies=WRITE, summary="Delete a collection")
async def delete_collection(id: Id, service: Served) -> None:
    """Delete a collection's words and readings."""
    await service.heavy(service.store.collections.delete, id, lane="storage")
    service.collections.clear()
