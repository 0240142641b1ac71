import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import naive
from wordmeter.saxo.alphabet import Alphabet
from wordmeter.saxo.encoder import encode_position, make_tables
from wordmeter.series import as_batch


def encode(alphabet, series):
    batch, tables = as_batch(series), make_tables(alphabet.value_bounds, alphabet.counts, alphabet.n_series)
    out = np.zeros((len(batch), 1), np.uint8)
    encode_position(tables, batch.values, batch.offsets, np.array([[0, 10**9]]), 0, 0, len(batch), out)
    return out[:, 0]


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.integers(1, 5), st.integers(0, 6))
def test_a_letter_is_the_cluster_that_eq1_prefers_after_really_merging(seed, n_letters, n_bounds):
    rng = np.random.default_rng(seed)
    labels = np.arange(15) % n_letters
    known = [10 * label + rng.uniform(-4, 4, rng.integers(1, 12)) for label in labels]
    bounds = np.unique(rng.integers(-3, 10 * n_letters, n_bounds)).astype(float)
    alphabet = Alphabet.of(as_batch(known), labels, bounds)
    new = [rng.normal(5 * n_letters, 12, length).round() for length in (1, 2, 5, 9, 40)]
    new[-2][1] = np.nan

    before = naive.eq1(known, labels, None, bounds)
    rises = np.array(
        [
            [naive.eq1([*known, own], [*labels, letter], None, bounds) - before for letter in range(n_letters)]
            for own in new
        ]
    )
    assert rises[np.arange(len(new)), encode(alphabet, new)] == pytest.approx(rises.min(axis=1), abs=1e-9)


@pytest.mark.parametrize(("n_letters", "length"), [(2, 1), (26, 16), (32, 100), (40, 10), (8, 300)])
def test_the_tables_agree_with_plain_sums_of_logarithms(n_letters, length):
    rng = np.random.default_rng(0)
    bounds = np.sort(np.r_[rng.lognormal(0, 3, 20), 1, 1 + 1e-12, 1 + 2e-12])
    # Letters this alike make near ties common.
    counts = rng.multinomial(50_000 * length, np.full(24, 1 / 24), n_letters)
    alphabet = Alphabet(bounds, counts, np.full(n_letters, 50_000), None)
    series = rng.choice(np.r_[bounds, rng.lognormal(0, 3, 50), -1e300, 1e300], (300, length))

    def cost(own, cells):
        found = np.bincount(np.searchsorted(bounds, own), minlength=24)
        return -sum(np.log(cell + 1 + np.arange(count)).sum() for cell, count in zip(cells, found, strict=True))

    for own, symbol in zip(series[:60], encode(alphabet, series), strict=False):
        costs = [cost(own, cells) for cells in counts]
        assert costs[symbol] == pytest.approx(min(costs), abs=1e-9, rel=0)


def test_no_reading_is_a_gap():
    alphabet = Alphabet.of(as_batch([[1.0, 2.0]]), np.array([0]), np.empty(0))
    assert encode(alphabet, [[np.nan], [np.nan] * 500, [3.0]]).tolist() == [255, 255, 0]
