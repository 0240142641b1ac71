"""Series as JSON: the form of a request's body, and of a file that holds one."""

import codecs
from dataclasses import replace
from datetime import date, datetime
from itertools import accumulate, chain
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Discriminator, Field, Tag, ValidationError

from wordmeter.errors import InputError, summarize
from wordmeter.kernels import Floats, Ints
from wordmeter.schema import Strict
from wordmeter.series.batch import Batch

Parsed = TypeVar("Parsed", bound=BaseModel)
Item = TypeVar("Item")
# Stopping at the first bad item keeps a huge bad body from making a huge list of errors.
Many = Annotated[list[Item], Field(fail_fast=True)]
Text = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]
Integer = Annotated[int, Field(ge=-(2**63), lt=2**63)]


def _kind_of_stamps(rows: Any) -> str:
    first = rows[0][:1] if isinstance(rows, list) and rows and isinstance(rows[0], list) else []
    # pydantic would take a string of digits for a Unix time.
    if not (first and isinstance(first[0], str)) or first[0].replace(".", "").isdigit():
        return "numbers"
    return "days" if len(first[0]) == len("2024-01-31") else "dates"


class SeriesBody(Strict):
    """A batch of series."""

    series: Many[Many[float | None]]
    """A list of readings for each series. Null is a missing reading."""
    ids: Many[Text | Integer] | None = None
    timestamps: (
        Annotated[
            Annotated[Many[Many[float]], Tag("numbers")]
            | Annotated[Many[Many[datetime]], Tag("dates")]
            | Annotated[Many[Many[date]], Tag("days")],
            Discriminator(_kind_of_stamps),
        ]
        | None
    ) = None
    """For each reading, the start of its interval: all numbers, all ISO 8601 dates with times, or all dates."""
    unit: Annotated[str, Field(max_length=20, pattern=r"^[^\x00]*$")] | None = None
    """The readings' unit, such as kWh. A model converts them to its own."""
    timezone: Text | None = None
    """The zone of local days. Timestamps with an offset are brought to it."""

    def tags(self) -> dict[str, Any]:
        """Return what the body says of each series, beside its readings."""
        return {"ids": self.ids}

    def to_batch(self, timezone: str | None, lifted: tuple[Floats, Ints] | None = None) -> Batch:
        """Return the series. Stamps with an offset go to the body's zone, or else to this one.

        `lifted` are the values and offsets, if they were taken out of the JSON before it was validated.
        """
        values, offsets = lifted or _flat(self.series)
        timezone = self.timezone or timezone
        batch = Batch(values, offsets, unit=self.unit, timezone=timezone)
        if tags := {name: given for name, given in self.tags().items() if given is not None}:
            batch = Batch.of(batch, **tags)
        if self.timestamps is None:
            return batch
        if not timezone:
            batch = replace(batch, utc_offsets=_utc_offsets(self.timestamps))
        return batch.at_times(_on_local_clock(self.timestamps, timezone), [len(row) for row in self.timestamps])


class LabelledBody(SeriesBody):
    """Series to learn from."""

    labels: Many[Text] | Many[Integer] | None = None
    """The class of each series."""
    groups: Many[Text | Integer] | None = None
    """What validation must not split, such as the home."""

    def tags(self) -> dict[str, Any]:
        """Return what the body says of each series, beside its readings."""
        return super().tags() | {"labels": self.labels, "groups": self.groups}


def validated(raw: bytes | dict[str, Any], kind: type[Parsed]) -> Parsed:
    """Return JSON, or what it was parsed into, as a model, or say what is wrong with it."""
    try:
        if isinstance(raw, dict):
            return kind.model_validate(raw, strict=True)
        return kind.model_validate_json(raw.removeprefix(codecs.BOM_UTF8), strict=True)
    except ValidationError as error:
        raise InputError(summarize(error.errors(include_input=False))) from None


def _utc_offsets(rows: list[list[Any]]) -> tuple[int, ...]:
    offsets = {stamp.utcoffset() for row in rows for stamp in row if isinstance(stamp, datetime)}
    return tuple(sorted(round(own.total_seconds()) for own in offsets if own is not None))


def _flat(rows: list[list[Any]]) -> tuple[Any, Any]:
    offsets = [0, *accumulate(map(len, rows))]
    return np.fromiter(chain.from_iterable(rows), float, offsets[-1]), offsets


def _on_local_clock(rows: list[list[Any]], timezone: str | None) -> Any:
    stamps = list(chain.from_iterable(rows))
    if not stamps or not isinstance(stamps[0], date):
        return np.array(stamps, float)
    if not isinstance(stamps[0], datetime):
        return np.array(stamps, "datetime64[us]")
    zone = ZoneInfo(timezone) if timezone else None
    try:
        local = [(at.astimezone(zone) if zone else at).replace(tzinfo=None) if at.tzinfo else at for at in stamps]
    except OverflowError:
        raise InputError("A timestamp lies outside the years 1 to 9999.") from None
    return pa.array(local, pa.timestamp("us")).to_numpy()
