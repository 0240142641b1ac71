"""The forms of a series that the convolutions read. Each brings out something that the others hide."""

from typing import NamedTuple

import numpy as np

from wordmeter.hcw.signals import Signals
from wordmeter.hcw.simd import Singles
from wordmeter.kernels import Ints, kernel

LEVEL, SLOPE, SMOOTH, ACTIVITY, RANK, N_VIEWS = range(6)
"""The series, its differences, its moving average, the root of the differences' sizes, and its values' ranks."""
# The moving average spans about a 64th of a series.
SMOOTHING_PARTS = 128


class Views(NamedTuple):
    """Each view of some series as one row, with a margin of zeros around every series."""

    table: Singles
    starts: Ints
    lengths: Ints


def smoothing_radius(length: int) -> int:
    """Return how far to each side the moving average reaches, in series of this usual length."""
    return max(length // SMOOTHING_PARTS, 1)


def views_of(signals: Signals, radius: int, margin: int) -> Views:
    """Return the views. Convolutions may read `margin` points beyond either end of a series."""
    lengths = signals.lengths
    starts = np.cumsum(lengths + margin) - lengths
    table = np.zeros((N_VIEWS, starts[-1] + lengths[-1] + margin), np.float32)
    values = signals.values[signals.offsets[0] : signals.offsets[-1]]
    views = Views(table, starts, lengths)
    _fill(values, _orders(values, lengths), radius, views)
    return views


def _orders(values: Singles, lengths: Ints) -> Ints:
    """Return the places of the values, sorted within each series. numpy's SIMD sort far outruns numba's."""
    bits = values.view(np.int32).astype(np.int64)
    keys = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits) + np.repeat(np.arange(len(lengths)) << 32, lengths)
    return keys.argsort()


@kernel
def _fill(values: Singles, orders: Ints, radius: int, views: Views) -> None:
    table, first = views.table, 0
    for row in range(len(views.starts)):
        start, length = views.starts[row], views.lengths[row]
        series, order, sums = (values[first : first + length], orders[first : first + length], np.zeros(length + 1))
        for point in range(length):
            slope = series[point] - series[max(point - 1, 0)]
            sums[point + 1] = sums[point] + series[point]
            table[LEVEL, start + point], table[SLOPE, start + point] = series[point], slope
            table[ACTIVITY, start + point] = np.sqrt(abs(slope))
        for point in range(length):
            low, high = max(point - radius, 0), min(point + radius + 1, length)
            table[SMOOTH, start + point] = (sums[high] - sums[low]) / (high - low)
        low = 0
        for high in range(1, length + 1):
            if high == length or values[order[high]] != values[order[low]]:
                for tied in range(low, high):
                    table[RANK, start + order[tied] - first] = (low + high) / length - 1
                low = high
        first += length
