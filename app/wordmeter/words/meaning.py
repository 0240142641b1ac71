"""What a model's letters stand for, in one form for every kind of model."""

from typing import Literal

from wordmeter.kernels import Floats
from wordmeter.schema import Described
from wordmeter.words.letters import LETTERS

Clock = Literal["index", "number", "date", "share"]


class Letter(Described):
    """One symbol of one position."""

    letter: str
    share: float
    """The share of the training series with a reading here that get this letter."""
    mean: float
    low: float
    """A tenth of the letter's values lie below this."""
    high: float
    """A tenth of the letter's values lie above this."""
    distribution: list[float] | None
    """The share of the letter's values in each value interval. Null where the n-th letter is the n-th interval."""


class Position(Described):
    """One place in the word: a span of time, with its own alphabet, ordered from low to high."""

    start: float
    end: float
    """The position holds the readings from `start` up to `end`."""
    span: str
    """The same for people to read."""
    value_bounds: list[float]
    """The inner bounds of the value intervals."""
    letters: list[Letter]


class Meaning(Described):
    """What the words of a model say."""

    structured: bool
    """False if the model found nothing that tells series apart, so that their words say nothing."""
    summary: str
    clock: Clock
    """How time is counted: in readings, in the data's own numbers, in seconds from midnight, or from 0 to 1."""
    unit: str | None
    """The unit of the values: the data's own, or `standard deviations` if they are normalised."""
    positions: list[Position]


def make_letters(summaries: Floats, shares: Floats, distributions: Floats | None = None) -> list[Letter]:
    """Describe a position's letters, given a row of each argument for each letter."""
    rows = [None] * len(summaries) if distributions is None else distributions.tolist()
    return [
        Letter(letter=LETTERS[symbol], share=shares[symbol], mean=mean, low=low, high=high, distribution=row)
        for symbol, ((mean, low, high), row) in enumerate(zip(summaries, rows, strict=True))
    ]
