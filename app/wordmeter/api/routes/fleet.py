"""Routes that question a collection: similar days, atypical days, segments and typical curves."""

from operator import not_
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import Field

from wordmeter.analysis.answers import Neighbour, ScoredDay
from wordmeter.analysis.questions import Ranking, Scoring, Search, Segmenting
from wordmeter.analysis.segments import Segment
from wordmeter.api.access import READ
from wordmeter.api.downloads import TABLES, Formatted, download
from wordmeter.api.drawing import PICTURES, PictureOptions, draw
from wordmeter.api.explorer import takes
from wordmeter.api.intake.bodies import WordList, WordsBody
from wordmeter.api.intake.receiving import JSON, Intake, Received
from wordmeter.api.parameters import CollectionId, NumberedPaging, example
from wordmeter.api.records import Listing, as_json
from wordmeter.api.routes.words import ONE_DAY
from wordmeter.api.service import Served, service_of
from wordmeter.errors import TooLargeError
from wordmeter.reader.report import Report
from wordmeter.schema import Described
from wordmeter.series.body import Integer, Many, SeriesBody, Text

router = APIRouter(prefix="/v1/collections/{id}", tags=["Similar days, atypical days and segments"], dependencies=READ)

# Each comes with its band, so the reply is about 45 MB.
MAX_CURVE_VALUES = 1_000_000


class SearchBySeries(Search, SeriesBody):
    """Series to find the nearest days to."""


class SearchByName(Search):
    """Words, or stored days, to find the nearest days to. Give one of the two."""

    words: WordList | None = None
    ids: Many[Text | Integer] | None = None


class ScoreBody(Scoring, SeriesBody):
    """New series. Ids of the form `<meter>/<date>` say whose past to compare them with."""

    groups: Many[Text | Integer] | None = None
    """Each series' meter, where its id does not name it."""

    def tags(self) -> dict[str, Any]:
        return super().tags() | {"groups": self.groups}


class RankingPage(Ranking, NumberedPaging):
    """A place among the most atypical days."""


class RankingPicture(PictureOptions, Ranking):
    """The most atypical days to draw."""

    limit: Annotated[int, Field(ge=1, le=24)] = 6


class SegmentPicture(PictureOptions, Segmenting):
    """The segments to draw."""


class SegmentMembers(Formatted, Segmenting):
    """The segments to list the members of."""


class Neighbours(Described):
    """The nearest days to each query, nearest first."""

    neighbours: list[list[Neighbour]]
    ids: list[str] | None = Field(None, exclude_if=not_)
    """The queries' own ids, if they are series that have any."""
    report: Report | None = Field(None, exclude_if=not_)
    """How the file was read, if the body was one."""


class Scores(Described):
    """A score for each series, in the order that they were sent."""

    items: list[ScoredDay]


class OverSlots(Described):
    """What the curves of a reply are measured in."""

    unit: str | None
    slots: list[str]
    """The time of each value in a curve."""


class Segments(OverSlots):
    """Segments, the largest first."""

    segments: list[Segment]


class TypicalCurves(OverSlots):
    """For each word, the mean reading of the days with its letters. Four fifths lie between `low` and `high`."""

    typical: list[list[float | None]]
    low: list[list[float | None]]
    high: list[list[float | None]]


SEARCH_INTAKE, SCORE_INTAKE = Intake(Search, SearchBySeries), Intake(Scoring, ScoreBody)
SEARCHES = takes(SEARCH_INTAKE, ONE_DAY | {"k": 3})
JSON_SEARCHES = SEARCHES["requestBody"]["content"][JSON]
JSON_SEARCHES["schema"] = {"anyOf": [JSON_SEARCHES["schema"], SearchByName.model_json_schema()]}
JSON_SEARCHES["examples"] |= {
    "word": {"summary": "A word", "value": {"words": ["abaaba"], "k": 3}},
    "day": {"summary": "A stored day", "value": {"ids": ["synthetic-000/2025-01-06"], "since": "2025-01-20"}},
}


def _fields(question: Any, kind: type[Described]) -> dict[str, Any]:
    return {name: getattr(question, name) for name in kind.model_fields}


@router.post("/similar", response_model=Neighbours, openapi_extra=SEARCHES, summary="Find similar days")
async def similar_days(id: CollectionId, request: Request) -> Response:
    """Find the nearest stored days to each of some `series`, `words` or `ids` of stored days.

    Series and stored days are compared by Euclidean distance, and words by the model's distance between words.
    """
    collection = await service_of(request).collections.get(id)

    def by_series(received: Received[Search]) -> Response:
        batch, search, report = received
        ids = None if batch.ids is None else batch.ids.tolist()
        return as_json(Neighbours(neighbours=collection.similar(batch, **dict(search)), ids=ids, report=report))

    def by_name(search: SearchByName) -> Response:
        return as_json(Neighbours(neighbours=collection.similar(**dict(search))))

    timezone = collection.model.domain_.timezone
    return await SEARCH_INTAKE.answer(
        request, by_series, timezone=timezone, quick=False, otherwise=(SearchByName, by_name)
    )


@router.get("/atypical", summary="Rank atypical days")
async def atypical_days(id: CollectionId, page: Annotated[RankingPage, Query()], service: Served) -> Listing[ScoredDay]:
    """List the days from the most atypical down, each with the hours responsible. A score of 1 is ordinary."""
    collection, skip = await service.collections.get(id), int(page.cursor or 0)
    days = await service.heavy(lambda: collection.atypical(skip=skip, **_fields(page, Ranking)))
    return Listing[ScoredDay](items=days, next=str(skip + page.limit) if len(days) == page.limit else None)


@router.get("/atypical/plot", summary="Draw atypical days", **PICTURES)
async def plot_atypical(id: CollectionId, query: Annotated[RankingPicture, Query()], service: Served) -> Response:
    """Draw the most atypical days over their meters' usual ones, with the hours responsible."""
    collection = await service.collections.get(id)
    days = await service.heavy(lambda: collection.atypical(**_fields(query, Ranking)))
    return await draw(service, query, "atypical", collection, days)


@router.post("/score", response_model=Scores, openapi_extra=takes(SCORE_INTAKE, ONE_DAY), summary="Score new days")
async def score_days(id: CollectionId, request: Request, service: Served) -> Response:
    """Say how atypical new series are, as if they were stored. Nothing is stored."""
    collection = await service.collections.get(id)

    def work(received: Received[Scoring]) -> Response:
        return as_json(Scores(items=collection.score(received.batch, received.options.against)))

    return await SCORE_INTAKE.answer(request, work, timezone=collection.model.domain_.timezone, quick=False)


@router.get("/segments", summary="Find segments")
async def segments(id: CollectionId, query: Annotated[Segmenting, Query()], service: Served) -> Segments:
    """Cluster the days or the meters, and give each segment's size, typical words and profile."""
    collection = await service.collections.get(id)
    found = await service.heavy(lambda: collection.segments(**dict(query)))
    return Segments(unit=collection.unit, slots=collection.slots, segments=found)


@router.get("/segments/plot", summary="Draw segments", **PICTURES)
async def plot_segments(id: CollectionId, query: Annotated[SegmentPicture, Query()], service: Served) -> Response:
    """Draw each segment's profile, with its band."""
    collection = await service.collections.get(id)
    found = await service.heavy(lambda: collection.segments(**_fields(query, Segmenting)))
    return await draw(service, query, "segments", collection, found)


@router.get("/segments/members", summary="Export the members of segments", **TABLES)
async def segment_members(id: CollectionId, query: Annotated[SegmentMembers, Query()], service: Served) -> Response:
    """Download the segment of each day, or of each meter, as CSV or Parquet."""
    collection = await service.collections.get(id)
    return await service.heavy(
        lambda: download(collection.members(**_fields(query, Segmenting)), f"{id}-segments", query), lane="storage"
    )


@router.post("/decode", response_model=TypicalCurves, summary="Turn words into typical curves")
async def typical_curves(
    id: CollectionId,
    body: Annotated[WordsBody, Body(openapi_examples=example({"words": ["abaaba"]}))],
    service: Served,
) -> Response:
    """Give each word's typical curve with a band, measured on the collection's own days."""
    collection = await service.collections.get(id)
    if len(body.words) * len(collection.slots) > MAX_CURVE_VALUES:
        raise TooLargeError(f"That is more than {MAX_CURVE_VALUES:,} values in all. Send the words in parts.")

    def work() -> Response:
        curves = {name: curve.tolist() for name, curve in collection.decode(body.words)._asdict().items()}
        return as_json(TypicalCurves(unit=collection.unit, slots=collection.slots, **curves))

    return await service.heavy(work)
