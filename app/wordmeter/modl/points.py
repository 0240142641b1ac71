"""The readings as the search sees them: points (series, time level, value level), sorted along each axis."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from wordmeter.kernels import Floats, Ints
from wordmeter.series.batch import offsets_of

Levels = NDArray[np.uint16]
Labels = NDArray[np.int32]

# Up to this many distinct numbers, a bound can fall between any two. Beyond, it falls between equal-frequency
# runs of them, which keeps every look-up table in the processor's cache.
MAX_LEVELS = 2**16

Cuts = tuple[Ints, Ints]
"""The first level of each interval, and then the number of levels: for time, and for value."""

TIME, VALUE = 0, 1
# A midpoint of round readings is itself round, so other readings and means hit it, and rounding picks their side.
OFF_CENTRE = 0.5 + np.pi / 300


class Axis(NamedTuple):
    """Time or value. A level is a distinct number, so ties always share an interval."""

    levels: Levels
    """Each point's level, series by series."""
    starts: Ints
    """Where each level starts among the points sorted by level."""
    series: NDArray[np.uint32]
    """The series of each sorted point."""
    across: Levels
    """The level of each sorted point on the other axis."""
    bounds: Floats
    """The number that parts each level from the next."""


class Points(NamedTuple):
    """Every reading, with the series that have none left out."""

    offsets: Ints
    axes: tuple[Axis, Axis]
    log_factorial: Floats
    bivariate: bool


def make_points(lengths: Ints, times: Floats | None, values: Floats) -> Points:
    """Rank the readings of series laid end to end. Without times, the points are bivariate."""
    series = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
    time_levels, time_bounds = _rank(np.zeros(len(values)) if times is None else times, 0.5)
    value_levels, value_bounds = _rank(values, OFF_CENTRE)
    axes = (
        _sort(time_levels, time_bounds, series, value_levels),
        _sort(value_levels, value_bounds, series, time_levels),
    )
    log_factorial = gammaln(np.arange(1.0, len(values) + len(lengths) + 3))
    return Points(offsets_of(lengths), axes, log_factorial, bivariate=times is None)


def _rank(numbers: Floats, share: float) -> tuple[Levels, Floats]:
    ordered = np.sort(numbers)
    steps = np.flatnonzero(ordered[1:] != ordered[:-1])
    if len(steps) >= MAX_LEVELS:
        # Both ends of the tie around each quantile are kept, so that a frequent number has a level to itself.
        after = np.searchsorted(steps, np.linspace(0, steps[-1], MAX_LEVELS // 2 - 1))
        steps = steps[np.union1d(after, np.maximum(after - 1, 0))]
    bounds = bounds_between(ordered[steps], ordered[steps + 1], share)
    return np.searchsorted(bounds, numbers).astype(np.uint16), bounds


def bounds_between(below: Floats, above: Floats, share: float = OFF_CENTRE) -> Floats:
    """Return numbers that share of the way up, or the lower one where two are so close that no float lies between."""
    middles = below * (1 - share) + above * share
    return np.where((below <= middles) & (middles < above), middles, below)


def _sort(levels: Levels, bounds: Floats, series: NDArray[np.uint32], across: Levels) -> Axis:
    order = np.argsort(levels, kind="stable")
    return Axis(levels, offsets_of(np.bincount(levels)), series[order], across[order], bounds)
