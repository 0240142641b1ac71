from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordmeter.words.scoring import fleet, past
from wordmeter.words.scoring.traits import N_FRAMES, N_TRAITS, traits_of

pytestmark = pytest.mark.filterwarnings("ignore:Mean of empty slice", "ignore:All-NaN")


def naive_traits(series, knee):
    def compress(value):
        return np.sign(value) * ((1 + np.abs(value) / knee) ** 0.25 - 1)

    edges = np.arange(N_FRAMES + 1) * len(series) // N_FRAMES
    frames = compress(np.array([np.nanmean(series[a : max(b, a + 1)]) for a, b in pairwise(edges)]))
    peak, floor = compress(np.nanmax(series)), compress(np.nanmin(series))
    wave = 2 * np.mean(frames * np.exp(2j * np.pi * (np.arange(N_FRAMES) + 0.5) / N_FRAMES))
    repeats = np.nan if np.isnan(peak) else max(len(list(run)) for _, run in groupby(series)) - 1
    extremes = [np.nan, np.nan] if np.isnan(frames).any() else [peak, floor]
    return [*frames, *extremes, wave.real, wave.imag, peak - np.nanmean(frames), np.sqrt(repeats / len(series))]


@given(st.integers(0, 2**32), st.sampled_from([1, 5, 48, 100, 2500]), st.integers(1, 7), st.sampled_from([0, 0.4, 1]))
def test_traits_are_what_their_definitions_say(seed, length, size, gaps):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((size, length)) < gaps, np.nan, rng.normal(1, 2, (size, length)).round())
    np.testing.assert_allclose(traits_of(values, 0.3), [naive_traits(row, 0.3) for row in values], atol=1e-5)


def test_a_score_is_a_weighted_mean_square_that_leans_towards_too_little():
    deviations = np.random.default_rng(0).normal(size=(20, N_TRAITS)).astype(np.float32)
    deviations[0], deviations[1, :5] = np.nan, np.nan
    parts = fleet.WEIGHTS * np.where(deviations < 0, fleet.BELOW * deviations, deviations) ** 2
    np.testing.assert_allclose(fleet.parts_of(deviations), np.nan_to_num(parts), rtol=1e-5)
    squares = np.where(np.isnan(parts), fleet.WEIGHTS, parts).sum(axis=1)
    np.testing.assert_allclose(fleet.squared_scores(deviations), [np.nan, *squares[1:]], rtol=1e-5)


def naive_deviation(value, dated, undated):
    """Measure one trait against its earlier values, oldest first, and then against undated ones."""
    kept, weights = [], np.empty(0)

    def usual():
        if weights.sum() <= past.LEAST_PAST:
            return np.nan, np.nan
        mean = np.average(kept, weights=weights)
        return mean, np.sqrt((weights @ (kept - mean) ** 2 + past.PRIOR_SQUARES) / weights.sum())

    for earlier in dated[~np.isnan(dated)]:
        mean, deviation = usual()
        kept.append(np.fmin(np.fmax(earlier, mean - past.FENCE * deviation), mean + past.FENCE * deviation))
        weights = np.append(weights * past.DECAY, 1)
    for other in undated[~np.isnan(undated)]:
        kept.append(other)
        weights = np.append(weights, 1)
    mean, deviation = usual()
    return (value - mean) / deviation


@given(st.integers(0, 2**32), st.sampled_from([0, 0.5, 1]), st.booleans())
def test_a_day_meets_its_meters_earlier_days_and_an_undated_one_all_the_others(seed, undated_share, apart):
    rng, size = np.random.default_rng(seed), 40
    traits = np.where(rng.random((size, N_TRAITS)) < 0.1, np.nan, rng.standard_t(2, (size, N_TRAITS))).astype("f4")
    meters = rng.choice([-1, 0, 3, 2**31 - 1], size, p=[0.2, 0.3, 0.1, 0.4])
    starts = np.where(rng.random(size) < undated_share, np.nan, (rng.permutation(size) - 20) * 86400.0)
    # Apart, the first rows are new, the middle ones are on both sides, and the last are only history.
    rows, known = (np.arange(25), np.arange(10, size)) if apart else (np.arange(size),) * 2
    history = past.Ledger.of(traits[known], meters[known], starts[known])
    found = past.against_past(past.Ledger.of(traits[rows], meters[rows], starts[rows]) if apart else history, history)
    for row in rows:
        own = known[(meters[known] == meters[row]) & (meters[row] >= 0) & (known != row)]
        earlier = own[starts[own] < np.nan_to_num(starts[row], nan=np.inf)]
        undated = own[np.isnan(starts[own]) & np.isnan(starts[row])]
        column = traits[:, seed % N_TRAITS].astype(float)
        expected = naive_deviation(column[row], column[earlier[starts[earlier].argsort()]], column[undated])
        assert found[row, seed % N_TRAITS] == pytest.approx(expected, abs=1e-5, rel=1e-5, nan_ok=True)
