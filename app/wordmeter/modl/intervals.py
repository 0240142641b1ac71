"""Moves that change one axis's intervals while the clusters and the other axis stay.

Along the axis, each point then has a class: its cluster, with its interval on the other axis. An interval of m
points, m_c of them in class c, adds log m! - sum log m_c! to Eq. 1.
"""

from typing import NamedTuple

import numpy as np

from wordmeter.kernels import Floats, Ints, inlined, kernel
from wordmeter.modl.criterion import MIN_GAIN, cells_prior
from wordmeter.modl.points import Axis, Cuts, Labels, Points
from wordmeter.modl.tally import Counts, entries, locate, tally_runs

# New bounds are chosen among the old ones and this many random places in each interval, or MIN_PLACES in all.
PLACES_PER_INTERVAL = 4
MIN_PLACES = 16
# A value is frequent if it has this share of its interval's points.
FREQUENT_SHARE = 0.05
# One pass shifts the number of intervals by at most this, which keeps its time linear on very long series.
MAX_DRIFT = 24
# A sliding bound turns back once it is this many nats worse than at the best place that it has passed.
PATIENCE = 20.0


class Sweep(NamedTuple):
    """The classes of the points, in order along one axis."""

    starts: Ints
    classes: Counts
    n_classes: int
    log_factorial: Floats


def recut(
    points: Points,
    labels: Labels,
    cuts: Cuts,
    along: int,
    rng: np.random.Generator,
    *,
    allowed: range,
    prior_weight: float,
) -> Ints:
    """Return better cuts for one axis, with a number of intervals that is allowed."""
    axis, across, old = points.axes[along], cuts[1 - along], cuts[along]
    n_classes = (int(labels.max()) + 1) * (len(across) - 1)
    sweep = Sweep(axis.starts, locate(axis.series, labels, axis.across, across), n_classes, points.log_factorial)
    places = _places(axis, old, rng)
    baseline = np.searchsorted(old, places, side="right") - 1
    # A new interval may cover about two old ones.
    reach = 2 * int(np.bincount(baseline).max()) + 1
    costs = interval_costs(sweep, places, reach)
    new = places[_cheapest_partition(sweep, costs, baseline, allowed[0], allowed[-1], prior_weight)]
    if len(places) < len(axis.starts):
        _slide(sweep, new)
    return new


def respace(axis: Axis, cuts: Ints, size: int, shift: float = 0.0) -> Ints:
    """Return exactly `size` intervals, dense where the old ones are dense, shifted by part of an interval."""
    along = np.r_[0, np.arange(1, size) + shift, size] * (len(cuts) - 1) / size
    wanted = np.searchsorted(axis.starts, np.interp(along, np.arange(len(cuts)), axis.starts[cuts]).round())
    # Ties can send two cuts to one level. Each is pushed along to a level of its own.
    steps = np.arange(size + 1)
    spaced: Ints = np.minimum(np.maximum.accumulate(wanted - steps), cuts[-1] - size) + steps
    return spaced


def _places(axis: Axis, cuts: Ints, rng: np.random.Generator) -> Ints:
    size = len(cuts) - 1
    extra = max(PLACES_PER_INTERVAL, MIN_PLACES // size)
    if cuts[-1] <= (extra + 1) * size:
        return np.arange(cuts[-1] + 1)
    ranks = axis.starts[cuts]
    shares = (np.arange(extra) + rng.random((size, extra))) / extra
    widths = (ranks[1:] - ranks[:-1])[:, None]
    after = np.searchsorted(axis.starts, (ranks[:-1, None] + widths * shares).astype(np.int64), side="right")
    after = np.minimum(after, cuts[-1])
    # A frequent value, such as a round number that some meters favour, may deserve an interval to itself.
    frequent = axis.starts[after] - axis.starts[after - 1] > FREQUENT_SHARE * widths
    return np.unique(np.concatenate([cuts, after.ravel(), after[frequent] - 1]))


@kernel
def interval_costs(sweep: Sweep, places: Ints, reach: int) -> Floats:
    """Return at `[i, j]` the cost of an interval from place `i` to place `i + j + 1`."""
    log_factorial, size = sweep.log_factorial, len(places) - 1
    offsets = sweep.starts[places]
    tally = tally_runs(sweep.classes, offsets, sweep.n_classes, log_factorial)
    costs, counts = np.full((size, reach), np.inf), np.zeros(sweep.n_classes, np.uint32)
    for first in range(size):
        counts[:], cost = 0, 0.0
        for last in range(first, min(first + reach, size)):
            for entry in entries(tally, last):
                before = counts[tally.cells[entry]]
                counts[tally.cells[entry]] = before + tally.counts[entry]
                cost += log_factorial[before] - log_factorial[before + tally.counts[entry]]
            costs[first, last - first] = cost + log_factorial[offsets[last + 1] - offsets[first]]
    return costs


@kernel
def _cheapest_partition(
    sweep: Sweep, costs: Floats, baseline: Ints, fewest: int, most: int, prior_weight: float
) -> Ints:
    """Return the places that bound the best intervals, by dynamic programming.

    `best[place, drift]` is the cost up to a place with `baseline[place] + drift - MAX_DRIFT` intervals.
    """
    (size, reach), width = costs.shape, 2 * MAX_DRIFT + 1
    best, previous = np.full((size + 1, width), np.inf), np.zeros((size + 1, width), np.int64)
    best[0, MAX_DRIFT] = 0.0
    for first in range(size):
        for stop in range(first + 1, min(first + reach, size) + 1):
            shift = 1 - (baseline[stop] - baseline[first])
            lowest_drift = max(0, -shift, MAX_DRIFT - baseline[first])
            for drift in range(lowest_drift, min(width, width - shift)):
                cost = best[first, drift] + costs[first, stop - first - 1]
                if cost < best[stop, drift + shift]:
                    best[stop, drift + shift], previous[stop, drift + shift] = cost, first
    chosen, lowest, before = 0, np.inf, int(baseline[size])
    for count in range(max(fewest, before - MAX_DRIFT), min(most, before + MAX_DRIFT) + 1):
        cost = best[size, count - before + MAX_DRIFT]
        cost += prior_weight * cells_prior(len(sweep.classes), count * sweep.n_classes)
        if cost < lowest:
            chosen, lowest = count, cost
    bounds = np.full(chosen + 1, size)
    for count in range(chosen, 0, -1):
        bounds[count - 1] = previous[bounds[count], count - baseline[bounds[count]] + MAX_DRIFT]
    return bounds


@inlined
def _hand_over(sweep: Sweep, level: int, giver: Counts, taker: Counts) -> float:
    """Pass a level's points to the neighbouring interval, and return the change in -sum log m_c!."""
    log_factorial, one, change = sweep.log_factorial, np.uint32(1), 0.0
    for point in range(np.uint64(sweep.starts[level]), np.uint64(sweep.starts[level + 1])):
        cell = sweep.classes[point]
        change += log_factorial[giver[cell]] - log_factorial[giver[cell] - one]
        change -= log_factorial[taker[cell] + one] - log_factorial[taker[cell]]
        giver[cell] -= one
        taker[cell] += one
    return change


@kernel
def _slide(sweep: Sweep, cuts: Ints) -> None:
    """Move each inner cut in turn, level by level, to the best place near it."""
    starts, log_factorial = sweep.starts, sweep.log_factorial
    left, right = np.zeros(sweep.n_classes, np.uint32), np.zeros(sweep.n_classes, np.uint32)
    for cell in sweep.classes[: starts[cuts[1]]]:
        right[cell] += 1
    for cut in range(1, len(cuts) - 1):
        low, origin, high = cuts[cut - 1], cuts[cut], cuts[cut + 1]
        left, right = right, left
        right[:] = 0
        for cell in sweep.classes[starts[origin] : starts[high]]:
            right[cell] += 1
        at, change = origin, 0.0
        lowest = log_factorial[starts[at] - starts[low]] + log_factorial[starts[high] - starts[at]]
        for step in (-1, 1):
            giver, taker = (left, right) if step < 0 else (right, left)
            while low < at + step < high:
                change += _hand_over(sweep, min(at, at + step), giver, taker)
                at += step
                cost = change + log_factorial[starts[at] - starts[low]] + log_factorial[starts[high] - starts[at]]
                if cost < lowest - MIN_GAIN:
                    cuts[cut], lowest = at, cost
                elif cost > lowest + PATIENCE and (at - origin) * step > 0:
                    break
        for level in range(cuts[cut], at):
            _hand_over(sweep, level, left, right)
