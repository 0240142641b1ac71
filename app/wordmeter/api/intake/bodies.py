"""The JSON bodies that carry series. These models hold every rule, and supply the schema."""

import codecs
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import accumulate, chain
from typing import Annotated, Any, Literal, TypeVar
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Discriminator, Field, Tag, ValidationError

from wordmeter.api.intake.lifting import lift_series
from wordmeter.errors import InputError, summarize
from wordmeter.sax.sizes import Sizes
from wordmeter.schema import Strict
from wordmeter.series import Batch
from wordmeter.words.letters import MAX_WORD_SIZE

Item = TypeVar("Item")
# Stopping at the first bad item keeps a huge bad body from making a huge list of errors.
Many = Annotated[list[Item], Field(fail_fast=True)]
Text = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]
Integer = Annotated[int, Field(ge=-(2**63), lt=2**63)]
WordList = Annotated[Many[Annotated[str, Field(max_length=MAX_WORD_SIZE)]], Field(min_length=1)]

# Below this, pydantic alone is as quick.
LIFTED_BYTES = 4096


def _kind_of_stamps(rows: Any) -> str:
    first = rows[0][:1] if isinstance(rows, list) and rows and isinstance(rows[0], list) else []
    # pydantic would take a string of digits for a Unix time.
    return "dates" if first and isinstance(first[0], str) and not first[0].replace(".", "").isdigit() else "numbers"


class SeriesBody(Strict):
    """A batch of series."""

    series: Many[Many[float | None]]
    """A list of readings for each series. Null is a missing reading."""
    ids: Many[Text | Integer] | None = None
    timestamps: (
        Annotated[
            Annotated[Many[Many[float]], Tag("numbers")] | Annotated[Many[Many[datetime]], Tag("dates")],
            Discriminator(_kind_of_stamps),
        ]
        | None
    ) = None
    """For each reading, the start of its interval: all numbers, or all ISO 8601 dates with times."""
    unit: Annotated[str, Field(max_length=20, pattern=r"^[^\x00]*$")] | None = None
    """The readings' unit, such as kWh. A model converts them to its own."""
    timezone: Text | None = None
    """The zone of local days. Timestamps with an offset are brought to it."""

    def tags(self) -> dict[str, Any]:
        """Return what the body says of each series, beside its readings."""
        return {"ids": self.ids}


class WordOptions(Strict):
    """What a reply with words holds."""

    stats: bool = False
    """Add each series' mean, deviation and total."""


class SaxOptions(Sizes, WordOptions):
    """SAX with nothing learned."""

    normalize: Literal["series", "none"] = "series"
    """Bring each series to mean 0 and deviation 1, or not. To normalise over a data set, train a `sax` model."""


class DatasetOptions(Strict):
    """How a data set is stored."""

    name: Text | None = None
    dry_run: bool = False
    """Only say how the series were read, and show the first few."""


class EncodeBody(WordOptions, SeriesBody):
    """Series to turn into a model's words."""


class SaxBody(SaxOptions, SeriesBody):
    """Series to turn into SAX words."""


class DatasetBody(DatasetOptions, SeriesBody):
    """Series to keep."""

    labels: Many[Text] | Many[Integer] | None = None
    """The class of each series."""
    groups: Many[Text | Integer] | None = None
    """What validation must not split, such as the home."""

    def tags(self) -> dict[str, Any]:
        """Return what the body says of each series, beside its readings."""
        return super().tags() | {"labels": self.labels, "groups": self.groups}


class WordsBody(Strict):
    """Words of one model."""

    words: WordList


Body = TypeVar("Body", bound=SeriesBody)
Parsed = TypeVar("Parsed", bound=BaseModel)


def validated(raw: bytes, kind: type[Parsed]) -> Parsed:
    """Return JSON as a model, or say what is wrong with it."""
    try:
        return kind.model_validate_json(raw.removeprefix(codecs.BOM_UTF8), strict=True)
    except ValidationError as error:
        raise InputError(summarize(error.errors(include_input=False))) from None


def parse_json(raw: bytes, kind: type[Body], timezone: str | None) -> tuple[Body, Batch]:
    """Return a body's fields and its series. Stamps with an offset go to the body's zone, or else to this one."""
    lifted = lift_series(raw) if len(raw) > LIFTED_BYTES else None
    body = validated(lifted.rest if lifted else raw, kind)
    values, offsets = lifted[1:] if lifted else _flat(body.series)
    timezone = body.timezone or timezone
    batch = Batch(values, offsets, unit=body.unit, timezone=timezone)
    if tags := {name: given for name, given in body.tags().items() if given is not None}:
        batch = Batch.of(batch, **tags)
    if body.timestamps is None:
        return body, batch
    if not timezone and all(_is_utc(stamp) for row in body.timestamps for stamp in row):
        batch = replace(batch, in_utc=True)
    return body, batch.at_times(_on_local_clock(body.timestamps, timezone), [len(row) for row in body.timestamps])


def _is_utc(stamp: float | datetime) -> bool:
    return isinstance(stamp, datetime) and stamp.utcoffset() == timedelta(0)


def _flat(rows: list[list[Any]]) -> tuple[Any, Any]:
    return np.array(list(chain.from_iterable(rows)), float), [0, *accumulate(map(len, rows))]


def _on_local_clock(rows: list[list[Any]], timezone: str | None) -> Any:
    stamps = list(chain.from_iterable(rows))
    if not stamps or not isinstance(stamps[0], datetime):
        return np.array(stamps, float)
    zone = ZoneInfo(timezone) if timezone else None
    try:
        local = [(at.astimezone(zone) if zone else at).replace(tzinfo=None) if at.tzinfo else at for at in stamps]
    except OverflowError:
        raise InputError("A timestamp lies outside the years 1 to 9999.") from None
    return pa.array(local, pa.timestamp("us")).to_numpy()
