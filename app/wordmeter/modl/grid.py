"""`cocluster`, and the grid that it returns."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wordmeter.errors import InputError
from wordmeter.kernels import Floats, Ints
from wordmeter.modl.criterion import count_cells, grid_cost
from wordmeter.modl.points import TIME, VALUE, Points, make_points
from wordmeter.modl.search import Candidate, Search
from wordmeter.series import Batch, SeriesLike, as_batch
from wordmeter.series.batch import require_readings


@dataclass(frozen=True)
class Grid:
    """Clusters of series, crossed with intervals of time and of value.

    Bounds are the inner ones: a point lies in part `np.searchsorted(bounds, point, side="left")`.
    """

    labels: Ints
    """Each series' cluster, or -1 if it has no reading."""
    time_bounds: Floats
    value_bounds: Floats
    counts: Ints
    """Points by (cluster, time interval, value interval)."""
    cost: float
    """Eq. 1, in nats."""
    null_cost: float
    """The cost of the grid with a single cell."""

    @property
    def gain(self) -> float:
        """The nats that the grid saves. Zero means that it found no structure."""
        return self.null_cost - self.cost


def cocluster(
    X: SeriesLike,
    *,
    bivariate: bool = False,
    max_clusters: int | None = None,
    max_time_intervals: int | None = None,
    max_value_intervals: int | None = None,
    min_time_intervals: int = 1,
    effort: float = 1.0,
    time_budget: float | None = None,
    random_state: int | np.random.Generator | None = 0,
    progress: Callable[[float, float], None] | None = None,
) -> Grid:
    """Find the (series, time, value) grid that minimises Eq. 1, or the (series, value) one if `bivariate`.

    The caps hold throughout the search, so the rest of the grid adapts to them. `effort` scales its length.
    After `time_budget` seconds it returns the best grid so far; otherwise a seed always gives the same grid.
    `progress` is called after each step with the share of the work done and the lowest cost so far.
    """
    deadline = math.inf if time_budget is None else time.monotonic() + time_budget
    caps = {
        "max_clusters": max_clusters,
        "max_time_intervals": max_time_intervals,
        "max_value_intervals": max_value_intervals,
        "min_time_intervals": min_time_intervals,
    }
    for name, cap in caps.items():
        if cap is not None and (cap < 1 or cap != int(cap)):
            raise InputError(f"{name} must be a whole number of at least 1, not {cap}.")
    points, present = _points_of(as_batch(X), bivariate)
    n_times, n_values = (len(axis.starts) - 1 for axis in points.axes)
    most_times = min(n_times, int(max_time_intervals or n_times))
    if min_time_intervals > most_times:
        raise InputError(f"Cannot make {min_time_intervals} time intervals where at most {most_times} fit.")
    allowed = (
        range(int(min_time_intervals), most_times + 1),
        range(1, min(n_values, int(max_value_intervals or n_values)) + 1),
    )
    rng = np.random.default_rng(random_state)
    search = Search(points, int(max_clusters or len(present)), allowed, effort, rng)
    for step, (done, best) in enumerate(search.run()):
        if progress:
            progress(done, best.cost)
        # Step 0 is the grid of one cell, so even a spent budget gets one real step.
        if step and time.monotonic() > deadline:
            break
    return _grid(points, present, best)


def _points_of(batch: Batch, bivariate: bool) -> tuple[Points, NDArray[np.bool_]]:
    seen = ~np.isnan(batch.values)
    require_readings(int(seen.sum()))
    lengths = np.add.reduceat(seen, batch.offsets[:-1], dtype=np.int64)
    times = None if bivariate else batch.elapsed()[seen]
    return make_points(lengths[lengths > 0], times, batch.values[seen]), lengths > 0


def _grid(points: Points, present: NDArray[np.bool_], best: Candidate) -> Grid:
    cost, clusters, cuts = best
    labels = np.full(len(present), -1)
    labels[present] = clusters
    whole = (cuts[TIME][[0, -1]], cuts[VALUE][[0, -1]])
    time_bounds, value_bounds = (axis.bounds[cuts[along][1:-1] - 1] for along, axis in enumerate(points.axes))
    return Grid(
        labels,
        time_bounds,
        value_bounds,
        count_cells(points, clusters, cuts),
        cost,
        grid_cost(points, np.zeros_like(clusters), whole),
    )
