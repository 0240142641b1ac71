"""What a model's letters stand for, in one form for every kind of model."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from wordmeter.kernels import Floats, Ints
from wordmeter.words import LETTERS

Clock = Literal["index", "number", "date", "share"]


class Described(BaseModel):
    """A model whose attribute docstrings go into its JSON schema."""

    model_config = ConfigDict(use_attribute_docstrings=True)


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


def make_letters(summaries: Floats, n_series: Ints, distributions: Floats | None = None) -> list[Letter]:
    """Describe a position's letters, given a row of each argument for each letter."""
    shares = n_series / max(n_series.sum(), 1)
    rows = [None] * len(shares) if distributions is None else distributions.tolist()
    return [
        Letter(letter=LETTERS[symbol], share=shares[symbol], mean=mean, low=low, high=high, distribution=row)
        for symbol, ((mean, low, high), row) in enumerate(zip(summaries, rows, strict=True))
    ]


def summary_of(values: Floats) -> Floats:
    """Return the mean, first decile and last decile of some values."""
    return np.array([(values / len(values)).sum(), *np.quantile(values, [0.1, 0.9], method="nearest")])


def interval_summaries(values: Floats, bounds: Floats, side: Literal["left", "right"]) -> Floats:
    """Summarise the values in each interval. An interval with none is summarised by its bounds."""
    parts = bounds.searchsorted(values, side)
    members = (values[parts == part] for part in range(len(bounds) + 1))
    return np.array(
        [summary_of(own if len(own) else bounds[max(part - 1, 0) : part + 1]) for part, own in enumerate(members)]
    )
