from itertools import combinations
from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import naive
from wordmeter.modl.clusters import cost_of_holding, make_clusters, recluster, tally_series
from wordmeter.modl.criterion import grid_cost, log_partitions
from wordmeter.modl.intervals import recut, respace
from wordmeter.modl.points import TIME, VALUE, make_points

seeds = st.integers(0, 2**32)


def scene(seed, n_times=8, noise=1.0):
    """Return points of twelve series in three clusters, with some cuts."""
    rng = np.random.default_rng(seed)
    labels = np.arange(12, dtype=np.int32) % 3
    values = 3 * rng.normal(size=(3, n_times))[labels] + noise * rng.normal(size=(12, n_times))
    points = make_points(np.full(12, n_times), np.tile(np.arange(float(n_times)), 12), values.ravel())
    cuts = tuple(respace(axis, np.array([0, len(axis.starts) - 1]), 3) for axis in points.axes)
    return rng, points, labels, cuts


@given(st.integers(1, 60), st.integers(1, 60))
def test_the_number_of_partitions_is_the_sum_of_stirling_numbers(n, k):
    assert log_partitions(n, min(n, k)) == pytest.approx(log(sum(naive.stirling(n, j) for j in range(1, k + 1))))


@given(seeds, st.integers(0, 11), st.integers(0, 2))
def test_the_cost_of_a_move_is_the_change_in_eq1(seed, series, target):
    _, points, labels, cuts = scene(seed)
    tally, moved = tally_series(points, cuts), labels.copy()
    clusters, moved[series] = make_clusters(tally, labels), target
    change = cost_of_holding(tally, clusters, series, target) - cost_of_holding(tally, clusters, series, labels[series])
    assert change == pytest.approx(grid_cost(points, moved, cuts) - grid_cost(points, labels, cuts), abs=1e-9)


@given(seeds, st.integers(1, 12))
def test_clusters_stay_numbered_without_holes_and_within_the_cap(seed, most):
    rng, points, _, cuts = scene(seed)
    alone = np.arange(12, dtype=np.int32)
    labels = recluster(tally_series(points, cuts), alone, rng, most=most, split_share=1, temperature=1, prior_weight=1)
    assert set(labels) == set(range(labels.max() + 1))
    assert labels.max() < most


@given(seeds, st.integers(1, 8))
def test_dynamic_programming_finds_the_best_cuts_of_a_given_number(seed, size):
    rng, points, labels, (_, value_cuts) = scene(seed)
    everyone = [np.array([0, *inner, 8]) for inner in combinations(range(1, 8), size - 1)]
    found = recut(points, labels, (everyone[0], value_cuts), TIME, rng, allowed=range(size, size + 1), prior_weight=1)
    best = min(grid_cost(points, labels, (cuts, value_cuts)) for cuts in everyone)
    assert grid_cost(points, labels, (found, value_cuts)) == pytest.approx(best, abs=1e-9)


@given(seeds)
def test_new_cuts_never_cost_more(seed):
    rng, points, labels, cuts = scene(seed, n_times=40)
    found = recut(points, labels, cuts, VALUE, rng, allowed=range(1, 100), prior_weight=1)
    assert grid_cost(points, labels, (cuts[TIME], found)) <= grid_cost(points, labels, cuts) + 1e-9


@given(st.lists(st.integers(1, 500), min_size=1, max_size=12), st.integers(1, 12), st.floats(-0.5, 0.5))
def test_respacing_gives_exactly_the_number_asked_whatever_the_ties(ties, size, shift):
    values, size = np.repeat(np.arange(float(len(ties))), ties), min(size, len(ties))
    axis = make_points(np.array([len(values)]), None, values).axes[VALUE]
    cuts = respace(axis, np.array([0, len(ties)]), size, shift)
    assert (len(cuts), cuts[0], cuts[-1]) == (size + 1, 0, len(ties))
    assert (np.diff(cuts) > 0).all()
