"""The shapes that all replies about stored things share."""

from datetime import UTC, datetime
from typing import Annotated, Generic, TypeVar

from fastapi import Response
from pydantic import AfterValidator, BaseModel, ConfigDict

from wordmeter.schema import Described

Item = TypeVar("Item")
Utc = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=UTC))]


class Record(Described):
    """A reply that is read off a row."""

    model_config = ConfigDict(from_attributes=True)


def as_json(reply: BaseModel) -> Response:
    """Return a reply from the thread that made it, so that the event loop need not write a large one."""
    return Response(reply.model_dump_json(), media_type="application/json")


class Listing(Record, Generic[Item]):
    """One page of a list."""

    items: list[Item]
    next: str | None
    """The cursor of the next page, or null on the last."""
