"""What a collection can be asked. These models hold the rules for Python and for HTTP alike."""

import datetime
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError

from wordmeter.analysis.atypical import Against
from wordmeter.errors import InputError, summarize
from wordmeter.schema import Strict

Members = Literal["days", "meters"]
Likeness = Literal["size", "shape"]

MAX_NEIGHBOURS, MAX_RANKED, MAX_SEGMENTS = 1000, 1000, 50


def listed(given: Any) -> Any:
    """Return one name, or any kind of collection of them, as a list."""
    return (
        [given]
        if isinstance(given, str | int)
        else [own.item() if isinstance(own, np.generic) else own for own in given]
    )


class Question(Strict):
    """Options that can be checked outside a request too."""

    @classmethod
    def checked(cls, **given: Any) -> Self:
        """Return the question, or say what is wrong with it."""
        try:
            return cls(
                **{name: listed(own) if name == "meters" and own is not None else own for name, own in given.items()}
            )
        except ValidationError as error:
            raise InputError(summarize(error.errors())) from None


class Among(Question):
    """Some of a collection's days."""

    meters: Annotated[list[str | int], Field(min_length=1, fail_fast=True)] | None = None
    """Only these meters."""
    since: datetime.date | None = None
    """Only this date and later ones."""
    until: datetime.date | None = None
    """Only this date and earlier ones."""


class Search(Among):
    """A search for similar days."""

    k: Annotated[int, Field(ge=1, le=MAX_NEIGHBOURS)] = 10
    """How many neighbours to find."""
    exact: bool = False
    """Look at every day, and not only at a shortlist. Up to 50,000 days, that is so anyway."""


class Scoring(Question):
    """What makes a day atypical."""

    against: Against = "both"
    """Compare a day with the fleet that the model learned from, with its meter's own past, or with both."""


class Ranking(Among, Scoring):
    """The most atypical days."""

    limit: Annotated[int, Field(ge=1, le=MAX_RANKED)] = 20
    per_meter: Annotated[int, Field(ge=1, le=MAX_RANKED)] | None = None
    """At most this many days of one meter, so that a single broken meter does not fill the list."""


class Segmenting(Question):
    """How to cluster."""

    n: Annotated[int, Field(ge=1, le=MAX_SEGMENTS)] = 6
    """How many segments to look for."""
    of: Members = "days"
    """What to cluster."""
    by: Likeness = "size"
    """`size` compares how much is used and when. `shape` compares only when."""
