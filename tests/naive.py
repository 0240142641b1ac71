"""Slow, literal versions of the methods, to test the kernels against."""

from collections import Counter
from fractions import Fraction
from functools import cache
from math import comb, factorial, log

import numpy as np


def paa(series, word_size):
    """Repeat each reading word_size times, so that every segment is a whole number of copies."""
    segments = np.ma.masked_invalid(np.repeat(series, word_size).reshape(word_size, -1))
    return segments.mean(axis=1).filled(np.nan)


def normalized(series):
    series = np.asarray(series, float)
    return (series - np.nanmean(series)) / np.nanstd(series)


@cache
def stirling(n, k):
    return int(n == k) if n == 0 or k == 0 else k * stirling(n - 1, k) + stirling(n - 1, k - 1)


def eq1(series, labels, time_bounds, value_bounds, times=None):
    """Eq. 1 in exact arithmetic. It is bivariate if time_bounds is None."""
    times = times or [range(len(own)) for own in series]
    points = [
        (
            row,
            labels[row],
            sum(bound < time for bound in ([] if time_bounds is None else time_bounds)),
            sum(bound < value for bound in value_bounds),
        )
        for row, own in enumerate(series)
        for time, value in zip(times[row], own, strict=True)
        if not np.isnan(value)
    ]
    by_series, by_cluster, by_time, by_value = (Counter(point[axis] for point in points) for axis in range(4))
    sizes = Counter(labels[row] for row in by_series)
    n, m = len(by_series), len(points)
    k = len(sizes) * (1 if time_bounds is None else len(time_bounds) + 1) * (len(value_bounds) + 1)

    odds = Fraction(n * m * sum(stirling(n, parts) for parts in range(1, len(sizes) + 1)))
    odds *= comb(m + k - 1, k - 1) * factorial(m)
    for cluster, size in sizes.items():
        odds *= comb(by_cluster[cluster] + size - 1, size - 1) * factorial(by_cluster[cluster])
    for count in [*Counter(point[1:] for point in points).values(), *by_series.values()]:
        odds /= factorial(count)
    for count in by_value.values():
        odds *= factorial(count)
    if time_bounds is not None:
        odds *= m
        for count in by_time.values():
            odds *= factorial(count)
    return log(odds.numerator) - log(odds.denominator)


def partitions(n):
    """Yield the labels of every partition of n things."""
    if n == 1:
        yield [0]
        return
    for labels in partitions(n - 1):
        for label in range(max(labels) + 2):
            yield [*labels, label]
