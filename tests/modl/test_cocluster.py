from itertools import combinations, pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import naive
from wordmeter import Batch
from wordmeter.errors import InputError
from wordmeter.modl import cocluster
from wordmeter.synthetic import household_days


def planted(seed=0, n=30):
    """Three kinds of series: low then high, high then low, and low throughout."""
    rng = np.random.default_rng(seed)
    kinds = np.arange(n) % 3
    shapes = np.repeat([[0, 5], [5, 0], [0, 0]], [8, 12], axis=1)
    return shapes[kinds] + rng.random((n, 20)), kinds


def subsets(numbers):
    middles = [(low + high) / 2 for low, high in pairwise(sorted(set(numbers)))]
    return [chosen for size in range(len(middles) + 1) for chosen in combinations(middles, size)]


def test_planted_clusters_and_bounds_are_found():
    series, kinds = planted()
    grid = cocluster(series)
    assert len(set(zip(grid.labels, kinds, strict=True))) == len(set(grid.labels)) == 3
    assert grid.time_bounds.tolist() == [7.5]
    assert len(grid.value_bounds) == 1
    assert 1 < grid.value_bounds[0] < 5


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.booleans(), st.booleans())
def test_cost_is_eq1_for_ragged_series_with_gaps_and_ties(seed, bivariate, stamped):
    rng = np.random.default_rng(seed)
    series = [
        (rng.normal(row % 2 * 3, 1, n) + np.arange(n) / 5).round() for row, n in enumerate(rng.integers(1, 40, 12))
    ]
    for own in series[1:]:
        own[rng.random(len(own)) < 0.2] = np.nan
    times = [np.sort(rng.integers(0, 30, len(own))) for own in series] if stamped else None
    grid = cocluster(Batch.of(series, timestamps=times), bivariate=bivariate, effort=0.2)
    time_bounds = None if bivariate else grid.time_bounds
    assert grid.cost == pytest.approx(naive.eq1(series, grid.labels, time_bounds, grid.value_bounds, times), abs=1e-8)
    assert grid.null_cost == pytest.approx(naive.eq1(series, [0] * 12, None if bivariate else [], [], times), abs=1e-8)
    assert grid.cost <= grid.null_cost


@pytest.mark.parametrize("bivariate", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_the_optimum_is_found_where_every_grid_can_be_listed(seed, bivariate):
    rng = np.random.default_rng(seed)
    times = [np.repeat([0, 1, 2], rng.integers(2, 8))] * 5
    habits = rng.dirichlet([0.25] * 3, (3, 3))
    series = [[rng.choice(3, p=habits[kind, time]) for time in times[0]] for kind in rng.integers(0, 3, 5)]
    grids = product(naive.partitions(5), [None] if bivariate else subsets(times[0]), subsets(np.ravel(series)))
    optimum = min(naive.eq1(series, *grid, times) for grid in grids)
    assert cocluster(Batch.of(series, timestamps=times), bivariate=bivariate).cost == pytest.approx(optimum, abs=1e-8)


@pytest.mark.parametrize("series", [np.random.default_rng(0).random((40, 30)), np.ones((5, 9)), [[1.0]]])
def test_no_structure_gives_the_grid_of_one_cell(series):
    grid = cocluster(series)
    assert (grid.counts.shape, grid.gain) == ((1, 1, 1), 0)


def test_a_series_with_no_reading_has_no_cluster():
    series, _ = planted()
    series[4] = np.nan
    assert np.flatnonzero(cocluster(series).labels < 0).tolist() == [4]


def test_a_seed_gives_the_same_grid():
    days = household_days(12, 10)
    one, other = cocluster(days, random_state=5), cocluster(days, random_state=5)
    assert (one.cost, one.labels.tolist()) == (other.cost, other.labels.tolist())


@pytest.mark.parametrize("caps", [(1, 3, 4), (2, 1, 9), (4, 5, 2), (3, 2, 1)])
def test_caps_hold(caps):
    names = ["max_clusters", "max_time_intervals", "max_value_intervals"]
    grid = cocluster(household_days(12, 10), **dict(zip(names, caps, strict=True)))
    assert (np.array(grid.counts.shape) <= caps).all()


def test_a_cap_on_clusters_leaves_room_for_finer_intervals():
    days = household_days(30, 10)
    free, capped = cocluster(days).counts.shape, cocluster(days, max_clusters=3).counts.shape
    assert capped[0] == 3 < free[0]
    assert capped[1] * capped[2] > free[1] * free[2]


def test_a_time_budget_returns_the_best_grid_so_far():
    days, costs, hurried_costs = household_days(12, 10), [], []
    cocluster(days, progress=lambda done, cost: costs.append(cost))
    hurried = cocluster(days, time_budget=0, progress=lambda done, cost: hurried_costs.append(cost))
    assert costs == sorted(costs, reverse=True)
    assert len(hurried_costs) < len(costs) / 10
    assert hurried.cost == hurried_costs[-1] < hurried.null_cost


def test_more_distinct_values_than_levels_still_count_in_the_right_cells():
    rng = np.random.default_rng(0)
    series = rng.random((200, 500)) * rng.integers(1, 3, (200, 1)) * (rng.random((200, 500)) < 0.8)
    grid = cocluster(series, effort=0.05)
    assert (grid.counts.sum(axis=(0, 1)) == np.bincount(np.searchsorted(grid.value_bounds, series.ravel()))).all()


def test_neighbouring_floats_can_be_parted():
    grid = cocluster([[1.0] * 30, [np.nextafter(1.0, 2)] * 30])
    assert grid.value_bounds.tolist() == [1.0]


@pytest.mark.parametrize(
    ("series", "options", "cause"),
    [
        ([[np.nan]], {}, "Every reading is missing"),
        ([[1, 2]], {"max_clusters": 0}, "max_clusters"),
        ([[1, 2]], {"min_time_intervals": 3}, "at most 2"),
    ],
)
def test_impossible_requests_are_refused(series, options, cause):
    with pytest.raises(InputError, match=cause):
        cocluster(series, **options)
