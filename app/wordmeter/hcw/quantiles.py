"""Quantiles of a series over ever finer intervals, as in QUANT. They keep its level and its place in time."""

from functools import lru_cache

import numpy as np
from scipy.fft import rfft
from scipy.ndimage import uniform_filter1d

from wordmeter.hcw.simd import Singles
from wordmeter.kernels import Floats, Ints, kernel

# The finest intervals are a 32nd of the series, and each quantile stands for about four points.
DEPTH, POINTS_PER_QUANTILE = 6, 4
# Neighbouring quantiles of a long interval say the same, and only slow the trees down.
MAX_QUANTILES = 16
# Slopes are averaged over this many points, since their quantiles would otherwise measure only noise.
SMOOTHING = 5


def interval_quantiles(table: Floats) -> list[Singles]:
    """Return the quantiles of each row's values, slopes, bends and spectrum."""
    slopes = rises(table)
    views = (table, uniform_filter1d(slopes, SMOOTHING, output=np.empty_like(slopes)), rises(slopes), abs(rfft(table)))
    return [_quantiles(view, view.argsort(), intervals(view.shape[1])) for view in views]


def rises(table: Floats) -> Floats:
    """Return how far each value lies above the one before it in its row. The first has 0."""
    result = np.zeros(table.shape)
    np.subtract(table[:, 1:], table[:, :-1], out=result[:, 1:])
    return result


@lru_cache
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


@kernel
def _quantiles(table: Floats, orders: Ints, spans: Ints) -> Singles:
    """Return each interval's evenly spaced quantiles, or its median alone. Every second is measured from its mean.

    Dealing a row's sorted values out to their intervals sorts all intervals of a level in one pass.
    """
    length, width = table.shape[1], 0
    for span in range(len(spans)):
        width += spans[span, 2]
    features, owners = np.empty((len(table), width), np.float32), np.empty(length, np.int64)
    dealt, next_place = np.empty(2 * length), np.empty(len(spans) + 1, np.int64)
    first = first_column = 0
    while first < len(spans):
        # A level is a run of intervals that lie end to end. Points outside it go to a spare interval.
        stop = first + 1
        while stop < len(spans) and spans[stop, 0] == spans[stop - 1, 1]:
            stop += 1
        owners[:] = len(spans)
        for span in range(first, stop):
            owners[spans[span, 0] : spans[span, 1]] = span
        column = first_column
        for row in range(len(table)):
            next_place[len(spans)], column = length, first_column
            for span in range(first, stop):
                next_place[span] = spans[span, 0]
            for point in orders[row]:
                owner = np.uint64(owners[np.uint64(point)])
                dealt[np.uint64(next_place[owner])] = table[row, np.uint64(point)]
                next_place[owner] += 1
            for span in range(first, stop):
                start, last, count, mean = spans[span, 0], spans[span, 1] - 1, spans[span, 2], 0.0
                for point in range(start, last + 1):
                    mean += dealt[np.uint64(point)]
                mean /= last + 1 - start
                step = (last - start) / max(count - 1, 1)
                for index in range(count):
                    place = start + step * (index if count > 1 else 0.5)
                    below, beyond = dealt[np.uint64(int(place))], dealt[np.uint64(min(int(place) + 1, last))]
                    quantile = below + (place - int(place)) * (beyond - below)
                    features[row, np.uint64(column + index)] = quantile - mean * (index & 1)
                column += count
        first, first_column = stop, column
    return features
