"""Eq. 1, in nats, and the parts of it that a move changes.

    c(M) = log N + 2 log m + log B(N, kC) + log C(m + k - 1, k - 1) + sum log C(m_c + n_c - 1, n_c - 1)
         + log m! - sum log m_ctx! + sum log m_c! - sum log m_i! + sum log m_t! + sum log m_x!

for N series of m_i points, m in all, in a grid of k = kC kT kX cells. Cluster c has n_c series and m_c points.
The bivariate form has no time: it drops one log m and the sum of log m_t!.
"""

import math

import numpy as np

from wordmeter.kernels import Floats, Ints, inlined, kernel
from wordmeter.modl.points import TIME, VALUE, Cuts, Labels, Points
from wordmeter.modl.tally import Counts, locate, parts_of

# A move must gain this many nats, so that rounding never passes for progress.
MIN_GAIN = 1e-6


@kernel
def log_partitions(n_series: int, n_clusters: int) -> float:
    """Return log B(N, k), the number of ways to part N series into at most k clusters.

    Summing the Stirling numbers' closed forms gives B(N, k) = sum_j j^N / j! * sum_{i <= k - j} (-1)^i / i!,
    in which no j has a negative term, so it takes k steps where the recurrence takes N k.
    """
    total, alternating, step = -np.inf, 0.0, 1.0
    for i in range(n_clusters):
        alternating += step
        step /= -(i + 1)
        j = n_clusters - i
        if alternating > 0:
            total = np.logaddexp(total, n_series * math.log(j) - math.lgamma(j + 1) + math.log(alternating))
    return total


@kernel
def cells_prior(n_points: int, n_cells: int) -> float:
    """Return log C(m + k - 1, k - 1), the price of spreading m points over k cells."""
    return math.lgamma(n_points + n_cells) - math.lgamma(n_cells) - math.lgamma(n_points + 1)


@inlined
def cluster_cost(log_factorial: Floats, n_points: int, n_series: int) -> float:
    """Return a cluster's own terms, log C(m_c + n_c - 1, n_c - 1) + log m_c!."""
    if n_series == 0:
        return 0.0
    return float(log_factorial[n_points + n_series - 1] - log_factorial[n_series - 1])


def count_cells(points: Points, labels: Labels, cuts: Cuts) -> Ints:
    """Return the (kC, kT, kX) table of point counts."""
    shape = (int(labels.max()) + 1, len(cuts[TIME]) - 1, len(cuts[VALUE]) - 1)
    time, value = points.axes
    counts = np.zeros(shape, np.int64)
    _count(points.offsets, labels, locate(time.levels, parts_of(cuts[TIME]), value.levels, cuts[VALUE]), counts)
    return counts


@kernel
def _count(offsets: Ints, labels: Labels, point_cells: Counts, counts: Ints) -> None:
    for series in range(len(labels)):
        cells = counts[labels[series]].ravel()
        for cell in point_cells[offsets[series] : offsets[series + 1]]:
            cells[cell] += 1


def grid_cost(points: Points, labels: Labels, cuts: Cuts) -> float:
    """Return Eq. 1 for the given clusters and intervals."""
    log_factorial, lengths = points.log_factorial, np.diff(points.offsets)
    n_series, n_points = len(labels), int(points.offsets[-1])
    counts, sizes = count_cells(points, labels, cuts), np.bincount(labels)
    cost = math.log(n_series) + log_partitions(n_series, len(sizes)) + cells_prior(n_points, counts.size)
    cost += log_factorial[n_points] - log_factorial[counts].sum() - log_factorial[lengths].sum()
    cost += (log_factorial[counts.sum(axis=(1, 2)) + sizes - 1] - log_factorial[sizes - 1]).sum()
    for along in (VALUE,) if points.bivariate else (TIME, VALUE):
        cost += math.log(n_points) + log_factorial[np.diff(points.axes[along].starts[cuts[along]])].sum()
    return float(cost)
