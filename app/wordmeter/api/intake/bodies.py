"""Each route's JSON body: the series of `series.body`, with the route's own options. They supply the schema."""

from typing import Annotated, Literal, TypeVar

from pydantic import Field

from wordmeter.api.intake.lifting import lift_series
from wordmeter.sax.sizes import Sizes
from wordmeter.schema import Strict
from wordmeter.series import Batch
from wordmeter.series.body import LabelledBody, Many, SeriesBody, Text, validated
from wordmeter.words.letters import MAX_WORD_SIZE

WordList = Annotated[Many[Annotated[str, Field(max_length=MAX_WORD_SIZE)]], Field(min_length=1)]

# Below this, pydantic alone is as quick.
LIFTED_BYTES = 4096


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


class DatasetBody(DatasetOptions, LabelledBody):
    """Series to keep."""


class WordsBody(Strict):
    """Words of one model."""

    words: WordList


Body = TypeVar("Body", bound=SeriesBody)


def parse_json(raw: bytes, kind: type[Body], timezone: str | None) -> tuple[Body, Batch]:
    """Return a body's fields and its series. Stamps with an offset go to the body's zone, or else to this one."""
    lifted = lift_series(raw) if len(raw) > LIFTED_BYTES else None
    body = validated(lifted.rest if lifted else raw, kind)
    return body, body.to_batch(timezone, lifted[1:] if lifted else None)
