"""Quantiles of a series over ever finer intervals, as in QUANT. They keep its level and its place in time."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.fft import rfft
from scipy.ndimage import uniform_filter1d

from wordmeter.hcw.simd import Singles
from wordmeter.kernels import Floats, Ints, kernel
from wordmeter.series.batch import offsets_of

# The finest intervals are a 32nd of the series, and each quantile stands for about four points.
DEPTH, POINTS_PER_QUANTILE = 6, 4
# Neighbouring quantiles of a long interval say the same, and only slow the trees down.
MAX_QUANTILES = 16
# Slopes are averaged over this many points, since their quantiles would otherwise measure only noise.
SMOOTHING = 5


# numba need not check these for a count from the end.
Places = NDArray[np.uint32]


class Layout(NamedTuple):
    """How the quantiles of a row are found. Its values are dealt out to their intervals, which then lie end to end.

    One spare interval comes last. It takes the values that belong nowhere, and counts as having a mean of 0.
    """

    spans: Ints
    """What `intervals` returns."""
    owners: Places
    """The intervals that hold each point."""
    firsts: Places
    """Where each interval starts among the dealt values."""
    sources: Places
    """For each quantile: the dealt values below and beyond it, and the interval whose mean it is measured from."""
    shares: Floats
    """How far each quantile lies from the first of those values towards the second."""


def interval_quantiles(table: Floats) -> list[Singles]:
    """Return the quantiles of each row's values, slopes, bends and spectrum."""
    slopes = rises(table)
    views = (table, uniform_filter1d(slopes, SMOOTHING, output=np.empty_like(slopes)), rises(slopes), abs(rfft(table)))
    return [_quantiles(view, view.argsort(), _layout(view.shape[1])) for view in views]


def rises(table: Floats) -> Floats:
    """Return how far each value lies above the one before it in its row. The first has 0."""
    result = np.zeros(table.shape)
    np.subtract(table[:, 1:], table[:, :-1], out=result[:, 1:])
    return result


def intervals(length: int) -> Ints:
    """Return each interval's start, stop and number of quantiles. Each level is followed by its half-shifted copy."""
    spans = []
    for level in range(min(DEPTH, length.bit_length())):
        halves = np.arange(2 ** (level + 1) + 1) * length // 2 ** (level + 1)
        spans.append(np.column_stack([halves[:-2:2], halves[2::2]]))
        if length >= 2 ** (level + 1):
            spans.append(np.column_stack([halves[1:-2:2], halves[3::2]]))
    starts, stops = np.concatenate(spans).T
    return np.column_stack([starts, stops, np.minimum(1 + (stops - starts - 1) // POINTS_PER_QUANTILE, MAX_QUANTILES)])


@lru_cache
def _layout(length: int) -> Layout:
    """Give each interval evenly spaced quantiles, or its median alone. Every second is measured from its mean."""
    spans, points = intervals(length), np.arange(length)[:, None]
    starts, stops, counts = spans.T
    inside, numbers, spare = (starts <= points) & (points < stops), np.arange(len(spans)), len(spans)
    owners = np.sort(np.where(inside, numbers, spare))[:, : inside.sum(axis=1).max()]
    firsts, span = offsets_of(stops - starts), numbers.repeat(counts)
    index, steps = np.arange(len(span)) - offsets_of(counts)[span], counts[span] - 1
    places = firsts[span] + (stops - starts - 1)[span] * np.where(steps, index, 0.5) / np.maximum(steps, 1)
    sources = np.column_stack([np.floor(places), np.ceil(places), np.where(index % 2, span, spare)])
    return Layout(spans, owners.astype(np.uint32), firsts.astype(np.uint32), sources.astype(np.uint32), places % 1)


@kernel
def _quantiles(table: Floats, orders: Ints, layout: Layout) -> Singles:
    """Return each row's quantiles. Dealing its values out in their order sorts all intervals in one pass."""
    spans, owners, firsts, sources, shares = layout
    features, dealt = np.empty((len(table), len(shares)), np.float32), np.empty(owners.size)
    sums, means, free = np.zeros(table.shape[1] + 1), np.zeros(len(firsts)), firsts.copy()
    for row in range(len(table)):
        for span in range(len(firsts)):
            free[span] = firsts[span]
        for rank in range(table.shape[1]):
            point = np.uint64(orders[row, rank])
            value, sums[rank + 1] = table[row, point], sums[rank] + table[row, rank]
            for level in range(owners.shape[1]):
                owner = owners[point, level]
                dealt[free[owner]] = value
                free[owner] += 1
        for span in range(len(spans)):
            start, stop = spans[span, 0], spans[span, 1]
            means[span] = (sums[stop] - sums[start]) / (stop - start)
        for column in range(len(shares)):
            below, beyond = dealt[sources[column, 0]], dealt[sources[column, 1]]
            features[row, column] = below + shares[column] * (beyond - below) - means[sources[column, 2]]
    return features
