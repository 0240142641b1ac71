"""What a collection answers."""

import datetime
from typing import NamedTuple

from wordmeter.analysis.atypical import Reason
from wordmeter.kernels import Floats
from wordmeter.schema import Described


class Day(Described):
    """A series, with what is known of it."""

    id: str
    """Its id, or else its row number."""
    meter: str | None
    date: datetime.date | None
    word: str


class Neighbour(Day):
    """A stored day that is near a query."""

    distance: float


class ScoredDay(Day):
    """How atypical a day is, and why."""

    score: float | None
    """Higher is more atypical. Null if there is no reading, or too little of the meter's past to compare with."""
    reasons: list[Reason] | None
    """The spans of time responsible, strongest first. Only the 1,000 highest scores of an answer have them."""


class Curves(NamedTuple):
    """What words stand for, by (word, slot). Four fifths of such days' readings lie between `low` and `high`."""

    typical: Floats
    low: Floats
    high: Floats


class Summary(Described):
    """What a collection holds, and how much of it the words keep."""

    n_series: int
    n_meters: int
    n_words: int
    """The number of different words."""
    first_date: datetime.date | None
    last_date: datetime.date | None
    unit: str | None
    error: float | None
    """The root mean square difference between the readings and their words' typical curves, on a sample."""
    deviation: float | None
    """The same for one mean curve in place of the words."""
    within_band: float | None
    """The share of the readings that lie within their words' bands."""
