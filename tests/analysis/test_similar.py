import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordmeter.analysis import similar
from wordmeter.analysis.profiles import profiles
from wordmeter.analysis.similar import Index, nearest_words
from wordmeter.synthetic import household_days


def naive_squares(values, query):
    """A stored gap counts as any series' reading there. A query's gaps are skipped, and the rest is scaled up."""
    values, present = values.astype(float), ~np.isnan(query)
    unknown = (query - np.nanmean(values, axis=0)) ** 2 + np.nanvar(values, axis=0)
    return np.where(np.isnan(values), unknown, (values - query) ** 2)[:, present].mean(axis=1) * len(query)


@given(st.integers(0, 999), st.integers(1, 1500), st.integers(1, 70), st.sampled_from([0, 0.2]), st.booleans())
def test_a_small_set_gives_the_true_neighbours(seed, n_series, width, gap_share, filtered):
    rng = np.random.default_rng(seed)
    values = (rng.lognormal(0, 2, (n_series + 3, width)).round(1) * 10.0 ** rng.integers(-6, 7)).astype(np.float32)
    values[1:, 1:][rng.random((n_series + 2, width - 1)) < gap_share] = np.nan
    values, queries = values[:-3], values[-3:]
    allowed = rng.random(n_series) < 0.5 if filtered else None
    rows, squares = Index(values, rng.random((n_series, 2))).search(queries, 7, allowed, exact=False)
    for own_rows, own_squares, query in zip(rows, squares, queries, strict=True):
        truth = naive_squares(values, query)
        expected = np.sort(truth if allowed is None else truth[allowed])[:7]
        np.testing.assert_allclose(own_squares[own_rows >= 0], expected, rtol=1e-4)
        np.testing.assert_allclose(truth[own_rows[own_rows >= 0]], expected, rtol=1e-4)


@pytest.mark.parametrize("filtered", [False, True])
def test_a_shortlist_finds_nearly_all_true_neighbours_and_exact_finds_all(monkeypatch, filtered):
    monkeypatch.setattr(similar, "FEWEST_SERIES", 100)
    days = household_days(n_homes=630, n_days=100).values.reshape(-1, 48).astype(np.float32)
    values, queries = days[:60_000], days[60_000::100]
    index, allowed = Index(values, values.reshape(-1, 3, 16).mean(axis=2)), np.arange(60_000) % 2 < 2 - filtered
    truth = [np.flatnonzero(allowed)[((values[allowed] - query) ** 2).sum(axis=1).argsort()[:10]] for query in queries]
    found = index.search(queries, 10, allowed if filtered else None, exact=False).rows
    assert np.mean([np.isin(own, true) for own, true in zip(found, truth, strict=True)]) >= 0.9
    np.testing.assert_array_equal(index.search(queries, 10, allowed if filtered else None, exact=True).rows, truth)


@pytest.mark.parametrize("filtered", [False, True])
def test_an_extended_index_finds_what_a_new_one_does(monkeypatch, filtered):
    monkeypatch.setattr(similar, "FEWEST_SERIES", 100)
    rng = np.random.default_rng(0)
    values, levels = rng.random((2000, 6), np.float32), rng.random((2000, 2))
    question = values[1890:1910], 5, np.arange(2000) % 3 > 0 if filtered else None, True
    extended = Index(values[:1900], levels[:1900]).extended(values[:1950]).extended(values)
    np.testing.assert_array_equal(extended.search(*question), Index(values, levels).search(*question))


def test_thousands_of_equal_series_give_the_first_ones():
    rows, squares = Index(np.zeros((3000, 4), np.float32), np.zeros((3000, 1))).search(np.ones((1, 4)), 3, None, False)
    assert (rows.tolist(), squares.tolist()) == ([[0, 1, 2]], [[4, 4, 4]])


def test_nearest_words_agree_with_summing_the_tables():
    rng = np.random.default_rng(0)
    tables, symbols = rng.random((4, 256, 256)), rng.integers(0, 5, (500, 4), np.uint8)
    rows, squares = nearest_words(symbols, tables, symbols[:9], 6, None)
    truth = tables[np.arange(4), symbols[:9, None], symbols].sum(axis=2)
    np.testing.assert_array_equal(rows, truth.argsort(axis=1, kind="stable")[:, :6])
    np.testing.assert_allclose(squares, np.sort(truth)[:, :6])


def test_profiles_agree_with_numpy():
    rng = np.random.default_rng(0)
    values, labels = rng.normal(size=(300, 5)).astype(np.float32), rng.integers(-1, 2, 300)
    values[rng.random(values.shape) < 0.1] = np.nan
    found = profiles(values, labels, 3)
    for label in (0, 1):
        own = values[labels == label]
        np.testing.assert_allclose(found[0, label], np.nanmean(own, axis=0), atol=1e-6)
        np.testing.assert_allclose(found[1:, label], np.nanquantile(own, [0.1, 0.9], axis=0, method="nearest"))
    assert np.isnan(found[:, 2]).all()
