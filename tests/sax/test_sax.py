from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from tests import naive
from wordmeter import SAX, Batch
from wordmeter.errors import InputError

KWH = [0.010, 0.010, 0.012, 0.012, 0.020, 0.020, 0.014, 0.014]
seeds = st.integers(0, 2**32)


def words(series, word_size, alphabet_size, **params):
    return SAX(word_size, alphabet_size, **params).fit(series).words(series)


@pytest.mark.parametrize(
    ("series", "word_size", "alphabet_size", "word"),
    [
        pytest.param([0.1, 0.1, 0.2, 0.2, 0.5, 0.5, 0.3, 0.3], 4, 4, "abdc", id="normalised by default"),
        pytest.param([0, 0, 9, 0, 1], 2, 8, "de", id="a point on an edge is shared"),
        pytest.param([0.7] * 48, 4, 8, "eeee", id="constant"),
        pytest.param([0.1 + 0.2, 0.3] * 2 + [0.3] * 4, 4, 8, "eeee", id="constant but for rounding"),
        pytest.param([-1, -1, 0, 0, 1, 1], 3, 4, "acd", id="a tie goes up"),
        pytest.param([0, 1, 2, 3], 4, 3, "aacc", id="the deviation divides by n"),
        pytest.param(KWH, 4, 8, "bche", id="a tie within rounding, in kWh"),
        pytest.param(1000 * np.array(KWH), 4, 8, "bche", id="a tie within rounding, in Wh"),
        pytest.param(1e-9 * np.arange(1, 9), 4, 4, "abcd", id="small"),
        pytest.param(1e-200 * np.arange(1, 9), 4, 4, "abcd", id="squares underflow"),
        pytest.param(1e200 * np.arange(1, 9), 4, 4, "abcd", id="squares overflow"),
        pytest.param([-1.7e308, -1.7e308, 1.7e308, 1.7e308], 2, 4, "ad", id="differences overflow"),
        pytest.param((1e7 + np.arange(8)).astype(np.float32), 4, 8, "acfh", id="float32"),
        pytest.param([1, 1, 3, 3, -2, -2, 0, 0], 4, 4, "cdab", id="export is not clamped"),
        pytest.param([1, 2, None, None, 5, 6, 7, 8], 4, 4, "a_cd", id="a gap"),
        pytest.param([None] * 4, 2, 4, "__", id="only gaps"),
    ],
)
def test_known_words(series, word_size, alphabet_size, word):
    assert words([series], word_size, alphabet_size) == [word]


@given(st.floats(allow_nan=False, allow_infinity=False), st.integers(4, 100))
def test_any_constant_is_the_middle_letter(level, length):
    assert words([[level] * length], 4, 8) == ["eeee"]


def test_lengths_may_differ_within_a_batch():
    assert words([[-1, -1, 1, 1], [-1, -1, -1, 1, 1, 1]], 2, 4) == ["ad", "ad"]


def test_integers_give_the_same_word_as_floats():
    integers = np.array([[1, 2, 4, 4, 5]])
    assert words(integers, 2, 8) == words(integers.astype(float), 2, 8) == ["bg"]


@pytest.mark.parametrize(
    ("series", "params", "cause"),
    [
        ([[1, 2, 3]], {"word_size": 4}, "3 readings, fewer than the word_size of 4"),
        ([[1, 2, 3]], {"word_size": 1, "alphabet_size": 1}, "alphabet_size"),
        ([[1, 2, 3]], {"word_size": 1, "alphabet_size": 53}, "alphabet_size"),
        ([[1, 2, 3]], {"word_size": 1.5}, "word_size"),
        ([[1, 2], [1, np.inf]], {"word_size": 1}, "Series 1 holds an infinite value"),
    ],
)
def test_what_has_no_word_is_refused_with_the_cause(series, params, cause):
    with pytest.raises(InputError, match=cause):
        SAX(**params).fit(series)


@given(seeds, st.integers(1, 12), st.integers(2, 52), st.sampled_from([0, 0.3]))
def test_symbols_match_the_naive_version(seed, word_size, alphabet_size, gaps):
    rng = np.random.default_rng(seed)
    series = [rng.normal(5, 2, length) for length in rng.integers(word_size + 3, 70, 6)]
    for own in series:
        own[2:][rng.random(len(own) - 2) < gaps] = np.nan
    levels = np.array([naive.paa(naive.normalized(own), word_size) for own in series])
    breakpoints = norm.ppf(np.arange(1, alphabet_size) / alphabet_size)
    expected = np.where(np.isnan(levels), 255, np.searchsorted(breakpoints, levels + 1e-13, side="right"))
    assert (SAX(word_size, alphabet_size).fit_transform(series) == expected).all()


@given(seeds, st.sampled_from([46, 48, 50]), st.integers(1, 20), st.integers(2, 20))
def test_mindist_never_exceeds_euclidean_distance(seed, length, word_size, alphabet_size):
    rng = np.random.default_rng(seed)
    sax = SAX(word_size, alphabet_size).fit(rng.normal(size=(3, 200)))
    one, other = rng.normal(size=(2, 50, length)).cumsum(axis=2)
    euclidean = [np.linalg.norm(naive.normalized(a) - naive.normalized(b)) for a, b in zip(one, other, strict=True)]
    assert (sax.mindist(sax.transform(one), sax.transform(other), length) <= euclidean).all()


def test_mindist_counts_only_the_gaps_between_letters():
    sax = SAX(4, 4).fit([[1, 2, 3, 4]])
    assert sax.mindist("aab_", "dbca", length=16) == pytest.approx(2 * 2 * norm.ppf(0.75))


def test_timestamps_put_readings_in_their_place():
    batch = Batch.of([[8, 1, 2, 5, 6, 7]], timestamps=[[70, 0, 10, 40, 50, 60]])
    assert words(batch, 4, 4) == ["a_cd"]


def test_without_normalising_the_level_shows():
    assert words([[-2, -2], [0, 0], [0.5, 3]], 2, 4, normalize="none") == ["aa", "cc", "cd"]


def test_a_data_sets_statistics_are_kept_for_later_series():
    sax = SAX(2, 4, normalize="dataset").fit([[90, 110], [110, 90]])
    assert sax.words([[80, 99], [100, 120]]) == ["ab", "cd"]


def test_quantile_breakpoints_make_letters_equally_common():
    skewed = np.random.default_rng(0).lognormal(0, 2, (500, 16))
    symbols = SAX(8, 5, normalize="none", breakpoints="quantile").fit_transform(skewed)
    assert np.bincount(symbols.ravel()) == pytest.approx(800, abs=1)


@pytest.mark.parametrize("breakpoints", ["gaussian", "quantile"])
def test_decoding_a_word_gives_a_series_with_that_word(breakpoints):
    series = np.random.default_rng(0).normal(0, 2, (200, 24))
    sax = SAX(6, 7, normalize="none", breakpoints=breakpoints).fit(series)
    decoded = sax.inverse_transform(sax.words(series))
    assert decoded.shape == series.shape
    assert sax.words(decoded) == sax.words(series)


@pytest.mark.parametrize(("word", "cause"), [("abc", "2 letters"), ("az", "letters a to d"), ("a?", "Position 1")])
def test_a_word_of_another_model_cannot_be_decoded(word, cause):
    with pytest.raises(InputError, match=cause):
        SAX(2, 4).fit([[1, 2]]).decode([word])


def test_large_batches_give_the_same_words_from_many_threads_at_once():
    series = np.random.default_rng(0).normal(size=(20_000, 48))
    sax = SAX().fit(series)
    expected = np.concatenate([sax.transform(part) for part in np.split(series, 20)])
    with ThreadPoolExecutor(6) as pool:
        assert all((symbols == expected).all() for symbols in pool.map(sax.transform, [series] * 12))


def test_it_follows_scikit_learns_conventions():
    copy = clone(SAX(word_size=np.int64(3)).fit([[1, 2, 3]]))
    assert copy.get_params()["word_size"] == 3
    with pytest.raises(NotFittedError):
        copy.transform([[1, 2, 3]])
