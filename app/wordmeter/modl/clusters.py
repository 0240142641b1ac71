"""Moves that change the clusters while the intervals stay: split clusters, reassign series, dissolve clusters.

Every move is judged by its exact change of Eq. 1. Only the choice of which moves to try is approximate.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordmeter.kernels import Floats, Ints, inlined, kernel
from wordmeter.modl.criterion import MIN_GAIN, cells_prior, cluster_cost, log_partitions
from wordmeter.modl.points import TIME, VALUE, Cuts, Labels, Points
from wordmeter.modl.tally import Counts, Tally, entries, locate, parts_of, tally_runs

# The best cluster for a series is nearly always among the first few of the rough ranking.
N_RIVALS = 4
# A cluster that is this many nats worse for a series will not win it in the next few sweeps.
HOPELESS = 15.0
# Each reassignment cools through these shares of its temperature, and ends with plain descent.
COOLING = np.array([1, 0.75, 0.5, 0.25, 0, 0])
NO_RIVAL = -1


class Clusters(NamedTuple):
    """A partition of the series, with its counts. The moves update it in place."""

    labels: Labels
    counts: Counts
    """Points by (cluster, cell)."""
    n_points: Ints
    n_series: Ints


def tally_series(points: Points, cuts: Cuts) -> Tally:
    """Count each series' points in the (time, value) cells that the cuts make."""
    time, value = points.axes
    cells = locate(time.levels, parts_of(cuts[TIME]), value.levels, cuts[VALUE])
    n_cells = (len(cuts[TIME]) - 1) * (len(cuts[VALUE]) - 1)
    return tally_runs(cells, points.offsets, n_cells, points.log_factorial)


def recluster(
    tally: Tally,
    labels: Labels,
    rng: np.random.Generator,
    *,
    most: int,
    split_share: float,
    temperature: float,
    prior_weight: float,
) -> Labels:
    """Split a share of the clusters, let the series settle, and dissolve the clusters that do not pay."""
    seed = int(rng.integers(2**31))
    clusters = _split(tally, labels, split_share, seed)
    _reassign(tally, clusters, _shortlist(tally, clusters), temperature * COOLING, HOPELESS)
    while True:
        clusters = _dissolve(tally, clusters, _shortlist(tally, clusters), most, prior_weight)
        if len(clusters.n_series) <= most:
            break
    _reassign(tally, clusters, _shortlist(tally, clusters), temperature * COOLING, HOPELESS)
    return clusters.labels


@kernel
def make_clusters(tally: Tally, labels: Labels) -> Clusters:
    """Count the points of each cluster."""
    size = labels.max() + 1
    counts = np.zeros((size, tally.n_cells), np.uint32)
    clusters = Clusters(labels, counts, np.zeros(size, np.int64), np.zeros(size, np.int64))
    for series in range(len(labels)):
        _add(tally, clusters, series, np.int64(1))
    return clusters


@inlined
def _add(tally: Tally, clusters: Clusters, series: int, sign: np.int64) -> None:
    cluster = np.uint32(clusters.labels[series])
    for entry in entries(tally, series):
        clusters.counts[cluster, tally.cells[entry]] += sign * tally.counts[entry]
    clusters.n_points[cluster] += sign * tally.lengths[series]
    clusters.n_series[cluster] += sign


@inlined
def _move(tally: Tally, clusters: Clusters, series: int, target: int) -> None:
    _add(tally, clusters, series, np.int64(-1))
    clusters.labels[series] = target
    _add(tally, clusters, series, np.int64(1))


@inlined
def cost_of_holding(tally: Tally, clusters: Clusters, series: int, cluster: int) -> float:
    """Return the rise in Eq. 1 from having the series in the cluster, less what is the same for all clusters."""
    log_factorial, length = tally.log_factorial, tally.lengths[series]
    inside = np.uint32(clusters.labels[series] == cluster)
    n_points, n_series = clusters.n_points[cluster] - inside * length, clusters.n_series[cluster] - inside
    cost = cluster_cost(log_factorial, n_points + length, n_series + 1)
    cost -= cluster_cost(log_factorial, n_points, n_series)
    for entry in entries(tally, series):
        count = tally.counts[entry]
        others = clusters.counts[np.uint32(cluster), tally.cells[entry]] - inside * count
        cost -= log_factorial[others + count] - log_factorial[others]
    return cost


def _shortlist(tally: Tally, clusters: Clusters) -> Labels:
    """Return each series' likeliest other clusters, by a product that leaves out the factorials."""
    # Halfway through a series' points, a cell holds its old count and half of the series' own.
    n_points = clusters.n_points.sum()
    halfway = (n_points / tally.starts[-1] + 1) / 2
    counts = np.add(clusters.counts.T, halfway, dtype=np.float32, order="C", casting="unsafe")
    counts /= (clusters.n_points + clusters.n_series + n_points / len(clusters.labels) / 2).astype(np.float32)
    return _best_rivals(tally, clusters.labels, np.log(counts, out=counts))


@kernel
def _best_rivals(tally: Tally, labels: Labels, log_shares: NDArray[np.float32]) -> Labels:
    rivals = np.full((len(labels), N_RIVALS), NO_RIVAL, np.int32)
    scores, best = np.empty(log_shares.shape[1], np.float32), np.empty(N_RIVALS, np.float32)
    for series in range(len(labels)):
        scores[:] = 0
        for entry in entries(tally, series):
            count, cell = np.float32(tally.counts[entry]), tally.cells[entry]
            for cluster in range(len(scores)):
                scores[cluster] += count * log_shares[cell, cluster]
        scores[labels[series]] = best[:] = -np.inf
        for cluster in range(len(scores)):
            place = N_RIVALS - 1
            if scores[cluster] > best[place]:
                while place > 0 and scores[cluster] > best[place - 1]:
                    best[place], rivals[series, place] = best[place - 1], rivals[series, place - 1]
                    place -= 1
                best[place], rivals[series, place] = scores[cluster], cluster
    return rivals


@kernel
def _shuffled(size: int) -> Ints:
    order = np.zeros(size, np.int64)
    for item in range(size):
        place = int(np.random.random() * (item + 1))
        order[item], order[place] = order[place], item
    return order


@kernel
def _split(tally: Tally, labels: Labels, share: float, seed: int) -> Clusters:
    """Deal some clusters into random halves, then let each series choose between the two."""
    np.random.seed(seed)
    size = first_size = labels.max() + 1
    twins, dealt = np.full(2 * size, NO_RIVAL, np.int32), np.zeros(size, np.int64)
    chosen = np.zeros(size, np.bool_)
    for cluster in _shuffled(size)[: math.ceil(share * first_size)]:
        chosen[cluster] = True
    halves = labels.copy()
    for series in _shuffled(len(labels)):
        cluster = labels[series]
        dealt[cluster] += chosen[cluster]
        if dealt[cluster] == 2:
            twins[cluster], twins[size] = size, cluster
            size += 1
        if chosen[cluster] and dealt[cluster] % 2 == 0:
            halves[series] = twins[cluster]
    rivals = np.empty((len(labels), 1), np.int32)
    for series in range(len(labels)):
        rivals[series, 0] = twins[halves[series]]
    clusters = make_clusters(tally, halves)
    _reassign(tally, clusters, rivals, np.zeros(3), np.inf)
    return clusters


@kernel
def _reassign(tally: Tally, clusters: Clusters, rivals: Labels, temperatures: Floats, hopeless: float) -> None:
    """Sweep once per temperature, moving each series to one of its rivals by the Metropolis rule."""
    labels = clusters.labels
    undecided = _shuffled(len(labels))
    for temperature in temperatures:
        kept = 0
        for series in undecided:
            home = labels[series]
            if clusters.n_series[home] == 1:
                continue
            choice, lowest, staying = -1, np.inf, cost_of_holding(tally, clusters, series, home)
            for place in range(rivals.shape[1]):
                if rivals[series, place] != NO_RIVAL:
                    cost = cost_of_holding(tally, clusters, series, rivals[series, place]) - staying
                    if cost > hopeless:
                        rivals[series, place] = NO_RIVAL
                    elif cost < lowest:
                        choice, lowest = place, cost
            if choice < 0:
                continue
            undecided[kept] = series
            kept += 1
            if lowest < -MIN_GAIN or (temperature > 0 and np.random.random() < math.exp(-lowest / temperature)):
                _move(tally, clusters, series, rivals[series, choice])
                rivals[series, choice] = home
        undecided = undecided[:kept]


@kernel
def _scatter(tally: Tally, clusters: Clusters, rivals: Labels, cluster: int, allowance: float) -> float:
    """Send a cluster's series to their best rivals and return the cost. Undo it unless that is allowed."""
    members, n_members, change = np.empty(clusters.n_series[cluster], np.int64), 0, 0.0
    for series in range(len(clusters.labels)):
        if clusters.labels[series] != cluster:
            continue
        target, lowest = NO_RIVAL, np.inf
        for rival in rivals[series]:
            if rival != NO_RIVAL and rival != cluster and clusters.n_series[rival] > 0:
                cost = cost_of_holding(tally, clusters, series, rival)
                if cost < lowest:
                    target, lowest = rival, cost
        change += lowest - cost_of_holding(tally, clusters, series, cluster)
        if target == NO_RIVAL:
            break
        _move(tally, clusters, series, target)
        members[n_members] = series
        n_members += 1
    if change >= allowance:
        for series in members[:n_members]:
            _move(tally, clusters, series, cluster)
    return change


@kernel
def _dissolve(tally: Tally, clusters: Clusters, rivals: Labels, most: int, prior_weight: float) -> Clusters:
    """Dissolve the clusters that cost more than they save, cheapest first, and any past the cap."""
    size = left = len(clusters.n_series)
    n_series, n_points, n_cells = len(clusters.labels), clusters.n_points.sum(), tally.n_cells
    trials = np.empty(size)
    for cluster in range(size):
        trials[cluster] = _scatter(tally, clusters, rivals, cluster, -np.inf)
    for _ in range(size - 1):
        cluster = int(trials.argmin())
        saving = log_partitions(n_series, left) - log_partitions(n_series, left - 1)
        saving += prior_weight * cells_prior(n_points, left * n_cells)
        saving -= prior_weight * cells_prior(n_points, (left - 1) * n_cells)
        if trials[cluster] >= (saving + HOPELESS if left <= most else np.inf):
            break
        # Earlier dissolutions may have made this one dearer, so that another should go in its place.
        trials[cluster] = np.inf
        allowance = saving if left <= most else max(saving, trials.min()) + MIN_GAIN
        cost = _scatter(tally, clusters, rivals, cluster, allowance)
        if cost < allowance:
            left -= 1
        elif left > most:
            trials[cluster] = cost
    numbers, labels = np.cumsum(clusters.n_series > 0), np.empty(n_series, np.int32)
    for series in range(n_series):
        labels[series] = numbers[clusters.labels[series]] - 1
    return make_clusters(tally, labels)
