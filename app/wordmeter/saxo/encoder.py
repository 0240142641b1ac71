"""Algorithm 2 for one position: a series gets the letter whose cluster it joins at the least rise in Eq. 1.

For n points joining a cluster of n_c series and m_c points, the part of that rise which depends on the cluster is

    log (m_c + n_c + n)! - log (m_c + n_c - 1)! - log n_c - sum over the points of log (m_cx + r),

where m_cx is the cluster's count in the point's value interval, and the point is the series' r-th in that interval.
Fixed-point tables of these terms name the winner. Whenever rounding could have decided it, the exact sum does.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.typed import List
from numpy.typing import NDArray
from scipy.special import gammaln

from wordmeter.kernels import Floats, Ints, Symbols, borrowing, inlined, kernel
from wordmeter.saxo.lanes import LANES, LOWEST, best_two
from wordmeter.series.timeline import position_span
from wordmeter.words.letters import GAP

N_BUCKETS = 4096
# A score is an int32: nats in steps of 1 / PRECISION, times LANES, plus a remainder that names the lane.
# That leaves room for 4,096 nats, which MAX_DEPTH points cannot use up.
PRECISION = 2**14
MAX_DEPTH = 128
# This many counts can be multiplied before a float might overflow.
FACTORS_PER_LOG = 16
CACHE_LINE = 64
# This many days stay in the cache from one position to the next.
BLOCK_SERIES = 4096


class Tables(NamedTuple):
    """One position's alphabet, laid out for encoding."""

    bounds: Floats
    """The inner value bounds, then infinity."""
    buckets_per_unit: float
    first_interval: NDArray[np.uint16]
    """The lowest value interval that reaches into each of N_BUCKETS even slices between the bounds."""
    counts: Floats
    """Points by (value interval, letter)."""
    n_series: Floats
    n_points: Floats
    depth: int
    """The most points that `scores` covers."""
    scores: NDArray[np.int32]
    """Minus the terms: row `n` for a series of n points, then a row for each r and value interval."""


def make_tables(value_bounds: Floats, counts: Floats, n_series: Floats) -> Tables:
    """Lay out clusters, given their points by (letter, value interval) and their numbers of series."""
    (n_letters, n_intervals), n_points = counts.shape, counts.sum(axis=1)
    bounds = np.append(value_bounds, np.inf)
    with np.errstate(all="ignore"):
        scale = float(np.nan_to_num((N_BUCKETS - 1) / (bounds[max(n_intervals - 2, 0)] - bounds[0]), posinf=0))
    # Gaps only shorten a series, so a quarter above the mean covers nearly all. The rest take the exact sum.
    depth = min(MAX_DEPTH, math.ceil(1.25 * n_points.sum() / n_series.sum()) + 2) if n_letters <= LANES else 0
    scores = _aligned_zeros(depth + 1 + depth * n_intervals)
    if depth:
        steps, start = np.arange(depth + 1)[:, None], n_points + n_series
        by_length = np.log(n_series) + gammaln(start) - gammaln(start + steps + 1)
        by_point = np.log(counts.T + steps[1:, None]).reshape(-1, n_letters)
        scores[: depth + 1] = LOWEST
        scores[:, :n_letters] = np.round(np.vstack([by_length, by_point]) * PRECISION) * LANES
        scores[: depth + 1] += np.arange(LANES, dtype=np.int32)
    first_interval = _first_intervals(bounds, scale)
    sizes = n_series.astype(float), n_points.astype(float)
    return Tables(bounds, scale, first_interval, np.array(counts.T, float, order="C"), *sizes, depth, scores)


def _aligned_zeros(n_rows: int) -> NDArray[np.int32]:
    room = np.zeros(n_rows * LANES + CACHE_LINE, np.int32)
    skip = -room.ctypes.data % CACHE_LINE // room.itemsize
    return room[skip : skip + n_rows * LANES].reshape(n_rows, LANES)


@inlined
def _bucket(value: float, lowest: float, scale: float) -> np.uint32:
    place = (value - lowest) * scale
    return np.uint32(min(place, N_BUCKETS - 1.0) if place > 0 else 0.0)


@kernel
def _first_intervals(bounds: Floats, scale: float) -> NDArray[np.uint16]:
    first, interval = np.empty(N_BUCKETS, np.uint16), 0
    for bucket in range(N_BUCKETS):
        while interval < len(bounds) - 1 and _bucket(bounds[interval], bounds[0], scale) < bucket:
            interval += 1
        first[bucket] = interval
    return first


@inlined
def _interval_of(tables: Tables, value: float) -> np.uint64:
    """Return `np.searchsorted(bounds, value)`, nearly always without a branch."""
    interval = np.uint64(tables.first_interval[_bucket(value, tables.bounds[0], tables.buckets_per_unit)])
    interval += np.uint64(tables.bounds[interval] < value)
    while tables.bounds[interval] < value:
        interval += np.uint64(1)
    return interval


@kernel
def _exact_costs(tables: Tables, readings: Floats) -> tuple[int, Floats]:
    """Return the number of points, and each letter's cost."""
    width = tables.counts.shape[1]
    costs, products, seen = np.zeros(width), np.ones(width), np.zeros(len(tables.counts))
    n = 0
    for value in readings:
        if value == value:
            interval = _interval_of(tables, value)
            seen[interval] += 1
            rank = seen[interval]
            for letter in range(width):
                products[letter] *= tables.counts[interval, letter] + rank
            n += 1
            if n % FACTORS_PER_LOG == 0:
                for letter in range(width):
                    costs[letter], products[letter] = costs[letter] - math.log(products[letter]), 1.0
    for letter in range(width):
        costs[letter] -= math.log(products[letter])
        start = tables.n_points[letter] + tables.n_series[letter]
        costs[letter] += math.lgamma(start + n + 1) - math.lgamma(start) - math.log(tables.n_series[letter])
    return n, costs


def chained(positions: Sequence[Tables]) -> Any:
    """Return the tables as one numba list. A call for each position would cost a small request more than its work."""
    chain = _empty_chain(positions[0])
    for tables in positions:
        _append(chain, tables)
    return chain


@kernel
def _empty_chain(like: Tables) -> Any:
    chain = List()
    chain.append(like)
    chain.clear()
    return chain


@kernel
def _append(chain: Any, tables: Tables) -> None:
    chain.append(tables)


@kernel
def encode_words(chain: Any, values: Floats, offsets: Ints, edges: Ints, out: Symbols, first: int, stop: int) -> None:
    """Write the symbols of the series from `first` up to `stop`."""
    for start in range(first, stop, BLOCK_SERIES):
        for position in range(len(chain)):
            encode_position(
                chain[position], values, offsets, edges, position, start, min(start + BLOCK_SERIES, stop), out
            )


@borrowing
def _encode_by_scores(
    tables: Tables,
    values: Floats,
    offsets: Ints,
    edges: Ints,
    position: int,
    first: int,
    stop: int,
    out: Symbols,
    next_rows: NDArray[np.uint32],
    picks: NDArray[np.uint32],
) -> None:
    """Write the symbols that the fixed-point scores decide, and `GAP` for the others."""
    n_intervals, depth = np.uint32(len(tables.bounds)), np.uint64(tables.depth)
    for row in range(first, stop):
        start, end = position_span(offsets, edges, row, position)
        out[row, position] = GAP
        if end - start <= depth:
            # In a loop of their own, the look-ups need not wait for each other.
            n = np.uint64(0)
            for point in range(start, end):
                if values[point] == values[point]:
                    picks[n] = _interval_of(tables, values[point])
                    n += np.uint64(1)
            for interval in range(n_intervals):
                next_rows[interval] = depth + np.uint64(1) + interval
            for at in range(n):
                found = picks[at]
                picks[at] = next_rows[found]
                next_rows[found] += n_intervals
            picks[n] = n
            best, second = best_two(tables.scores, picks[: n + np.uint64(1)])
            # Each of the n + 1 terms of both scores is off by at most half a step.
            if n and best - second > (np.int64(n) + 2) * LANES:
                out[row, position] = best & (LANES - 1)


@kernel
def encode_position(
    tables: Tables, values: Floats, offsets: Ints, edges: Ints, position: int, first: int, stop: int, out: Symbols
) -> None:
    """Write one column of symbols, for the series from `first` up to `stop`."""
    next_rows, picks = np.empty(len(tables.bounds), np.uint32), np.empty(tables.depth + 1, np.uint32)
    _encode_by_scores(tables, values, offsets, edges, position, first, stop, out, next_rows, picks)
    for row in range(first, stop):
        if out[row, position] != GAP:
            continue
        start, end = position_span(offsets, edges, row, position)
        n_points, costs = _exact_costs(tables, values[start:end])
        out[row, position] = costs.argmin() if n_points else GAP
