"""Collections, and the questions that they answer."""

import datetime
import os
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self, overload

from pydantic import Field

from wordmeter.client.download import Download
from wordmeter.client.records import Identified, Job, Record, Ref
from wordmeter.client.training import Training
from wordmeter.client.transport import PAGE_SIZE, route
from wordmeter.errors import InputError

Where = str | os.PathLike[str] | None


class Collection(Identified):
    """The words of one version for many series. `sizes` are bytes on disk.

    One that a job has just made or added to has `n_replaced`, and neither `sizes` nor `created_at`.
    """

    model: str
    version: int
    n_series: int
    readings: bool
    created_at: datetime.datetime | None = None
    sizes: dict[str, int] | None = None
    n_replaced: int | None = None

    @classmethod
    def made_by(cls, job: Job) -> Self:
        """Return the collection in a job's result, which needs no scope to read."""
        facts = dict(job.result or {})
        return cls(id=facts.pop("collection"), **facts)


class Day(Record):
    """A series, with its word."""

    id: str
    meter: str | None
    date: datetime.date | None
    word: str


class Neighbour(Day):
    """A stored day that is near a query."""

    distance: float


class Neighbours(list[list[Neighbour]]):
    """The nearest days to each query. `ids` are those of the series that were asked about, if they had any."""

    def __init__(self, neighbours: list[list[Neighbour]], ids: list[str] | None) -> None:
        super().__init__(neighbours)
        self.ids = ids


class ScoredDay(Day):
    """How atypical a day is, and the spans of time responsible. A score of 1 is ordinary."""

    score: float | None
    reasons: list[dict[str, Any]] | None


class Segment(Record):
    """Days, or meters, that are alike."""

    segment: int
    size: int
    share: float
    n_days: int
    total: float | None
    words: list[dict[str, Any]]
    profile: list[float | None] = Field(repr=False)
    low: list[float | None] = Field(repr=False)
    high: list[float | None] = Field(repr=False)


class Reply(Record):
    """The fields of a reply, as attributes."""


class Collections(Training):
    """`similar`, `atypical` and `export_words` can be narrowed by `meters`, `since` and `until`."""

    @overload
    def collect(self, model: Ref, dataset: Any, *, wait: Literal[True] = ..., **options: Any) -> Collection: ...
    @overload
    def collect(self, model: Ref, dataset: Any, *, wait: Literal[False], **options: Any) -> Job: ...
    def collect(self, model: Ref, dataset: Any, *, wait: bool = True, **options: Any) -> Collection | Job:
        """Store a model's words for a data set, or for series to upload. `readings=False` keeps the words alone."""
        request = {"model": str(model), "readings": options.pop("readings", True)}
        return self._collect(route("/collections"), request, dataset, options, wait)

    @overload
    def add(self, collection: object, dataset: Any, *, wait: Literal[True] = ..., **options: Any) -> Collection: ...
    @overload
    def add(self, collection: object, dataset: Any, *, wait: Literal[False], **options: Any) -> Job: ...
    def add(self, collection: object, dataset: Any, *, wait: bool = True, **options: Any) -> Collection | Job:
        """Add days to a collection. A day that is there already takes the new readings."""
        return self._collect(route("/collections/{}/additions", collection), {}, dataset, options, wait)

    def collections(self) -> list[Collection]:
        """List the collections, oldest first."""
        return list(self._items(Collection, route("/collections")))

    def collection(self, collection: object) -> Collection:
        """Return a collection as it is now."""
        return self._get(Collection, route("/collections/{}", collection))

    def delete_collection(self, collection: object) -> None:
        """Delete a collection's words and readings."""
        self._request("DELETE", route("/collections/{}", collection))

    def summary(self, collection: object) -> Reply:
        """Count a collection's meters and words, and measure the words' `error`."""
        return self._get(Reply, route("/collections/{}/summary", collection))

    def curves(self, collection: object, words: Iterable[str]) -> Reply:
        """Return each word's `typical` curve, with its `low` and `high`, over `slots`."""
        path = route("/collections/{}/decode", collection)
        return self._read(Reply, self._request("POST", path, json={"words": _listed(words)}))

    def similar(
        self,
        collection: object,
        series: Any = None,
        k: int = 10,
        *,
        words: Iterable[str] | None = None,
        ids: Iterable[str] | None = None,
        **options: Any,
    ) -> Neighbours:
        """Return the `k` nearest days to each of some series, words, or ids of stored days."""
        if sum(given is not None for given in (series, words, ids)) != 1:
            raise InputError("Give one of series, words and ids.")
        path, options["k"] = route("/collections/{}/similar", collection), k
        if series is None:
            named = {name: _listed(given) for name, given in (("words", words), ("ids", ids)) if given is not None}
            reply = self._request("POST", path, options, json=named)
        else:
            reply = self._send_whole(path, series, options)
        answer = self._read(_Neighbours, reply)
        return Neighbours(answer.neighbours, answer.ids)

    def atypical(self, collection: object, limit: int = 20, **options: Any) -> list[ScoredDay]:
        """Return the most atypical days. `against` is `both`, `fleet` or `meter`, and `per_meter` caps one meter's."""
        path = route("/collections/{}/atypical", collection)
        return list(islice(self._items(ScoredDay, path, min(limit, PAGE_SIZE), **options), max(limit, 1)))

    def score_days(self, collection: object, series: Any, **options: Any) -> list[ScoredDay]:
        """Score new series against the fleet and their meters' stored days."""
        return self._read(_Scores, self._send_whole(route("/collections/{}/score", collection), series, options)).items

    def segments(self, collection: object, n: int = 6, **options: Any) -> list[Segment]:
        """Cluster `of="days"` or `"meters"`, `by="size"` or `"shape"`."""
        path = route("/collections/{}/segments", collection)
        return self._read(_Segments, self._request("GET", path, options | {"n": n})).segments

    def export_words(self, collection: object, path: Where = None, **options: Any) -> Download:
        """Return each day's word, or with `content="counts"` each meter's word counts, as CSV or Parquet."""
        return self._download(route("/collections/{}/export", collection), path, options)

    def export_segments(self, collection: object, path: Where = None, **options: Any) -> Download:
        """Return the segment of each day, or of each meter, as CSV or Parquet."""
        return self._download(route("/collections/{}/segments/members", collection), path, options)

    def plot_segments(self, collection: object, path: Where = None, **options: Any) -> Download:
        """Draw what `segments` returns."""
        return self._download(route("/collections/{}/segments/plot", collection), path, options)

    def plot_atypical(self, collection: object, path: Where = None, **options: Any) -> Download:
        """Draw what `atypical` returns."""
        return self._download(route("/collections/{}/atypical/plot", collection), path, options)

    def _collect(
        self, path: str, request: dict[str, Any], dataset: Any, options: dict[str, Any], wait: bool
    ) -> Collection | Job:
        with self.stored(dataset, **options) as stored:
            job = self._start(path, request | {"dataset": str(stored)})
        return Collection.made_by(self.wait(job)) if wait else job

    def _download(self, target: str, path: Where, options: dict[str, Any]) -> Download:
        suffix = Path(path or "").suffix.lower().removeprefix(".")
        return Download.of(self._request("GET", target, {"format": suffix or None} | options), path)


class _Neighbours(Record):
    neighbours: list[list[Neighbour]]
    ids: list[str] | None = None


class _Scores(Record):
    items: list[ScoredDay]


class _Segments(Record):
    segments: list[Segment]


def _listed(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
