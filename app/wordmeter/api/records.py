"""The shapes that all replies about stored things share."""

from datetime import UTC, datetime
from typing import Annotated, Generic, TypeVar

from pydantic import AfterValidator, ConfigDict

from wordmeter.meaning import Described

Item = TypeVar("Item")
Utc = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=UTC))]


class Record(Described):
    """A reply that is read off a row."""

    model_config = ConfigDict(from_attributes=True)


class Listing(Record, Generic[Item]):
    """One page of a list."""

    items: list[Item]
    next: str | None
    """The cursor of the next page, or null on the last."""
