"""Replies with an entry for each series, as JSON or Arrow. They skip pydantic, whose models here give the schema."""

from typing import Any

import numpy as np
from fastapi import Request, Response
from pydantic_core import to_json

from wordmeter.api.gate import header
from wordmeter.api.intake.arrow import ARROW, write_arrow
from wordmeter.api.intake.receiving import JSON, Received
from wordmeter.api.service import Loaded
from wordmeter.reader.report import Report
from wordmeter.schema import Described
from wordmeter.series import Batch
from wordmeter.series.moments import levels
from wordmeter.words.columns import word_column
from wordmeter.words.letters import to_words

# In JSON a field holds a list, and in Arrow the same data is a column, named in the singular.
COLUMNS = {
    "ids": "id",
    "words": "word",
    "means": "mean",
    "deviations": "deviation",
    "totals": "total",
    "labels": "label",
    "scores": "score",
}


class PerSeries(Described):
    """What every such reply may hold."""

    ids: list[str] | None = None
    means: list[float | None] | None = None
    deviations: list[float | None] | None = None
    totals: list[float | None] | None = None
    """These three come with `stats`, and describe the series as they were sent."""
    report: Report | None = None
    """How the file was read, if the body was one."""


class OfVersion(Described):
    """The version that made a reply."""

    model: str
    version: int


class FromModel(OfVersion):
    """What a model says of any series."""

    out_of_range: list[int]
    """The rows of series far outside all that the model has seen. Check their unit."""


class Words(PerSeries):
    """A word for each series."""

    words: list[str]


class ModelWords(Words, FromModel):
    """A model's word for each series."""


class ModelScores(PerSeries, FromModel):
    """How atypical each series is. Null if it has no reading."""

    scores: list[float | None]


class Predictions(PerSeries, FromModel):
    """A class for each series."""

    labels: list[str] | list[int]
    classes: list[str] | list[int]
    probabilities: list[list[float]]
    """For each series, the probability of each of `classes`."""


def provenance(loaded: Loaded, accepted: Batch) -> dict[str, Any]:
    """Return the fields of `FromModel`."""
    return loaded.named | {"out_of_range": loaded.model.domain_.out_of_range(accepted).tolist()}


def reply(request: Request, received: Received[Any], columns: dict[str, Any], **about: Any) -> Response:
    """Return `columns`, which have an entry per series, and facts `about` them all, which are Arrow's metadata."""
    batch, wants_arrow = received.batch, ARROW in header(request.scope, b"accept")
    if "words" in columns:
        columns["words"] = (word_column if wants_arrow else to_words)(columns["words"])
    if batch.ids is not None:
        columns = {"ids": batch.ids} | columns
    if received.options.stats:
        columns |= levels(batch)._asdict()
    if received.report:
        about["report"] = received.report
    if not wants_arrow:
        return Response(to_json(about | columns, inf_nan_mode="null", fallback=np.ndarray.tolist), media_type=JSON)
    if "out_of_range" in about:
        columns["out_of_range"] = np.zeros(len(batch), bool)
        columns["out_of_range"][about.pop("out_of_range")] = True
    metadata = {name: fact if isinstance(fact, str) else to_json(fact).decode() for name, fact in about.items()}
    table = {COLUMNS.get(name, name): column for name, column in columns.items()}
    return Response(write_arrow(table, metadata), media_type=ARROW)
