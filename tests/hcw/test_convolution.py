from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from wordmeter.hcw.banks import FAMILIES, widest_dilation
from wordmeter.hcw.convolution import FLAT, REACH, RIVALS, TAPS
from wordmeter.hcw.quantiles import _layout, _quantiles, intervals
from wordmeter.hcw.signals import Signals
from wordmeter.hcw.simd import LANES
from wordmeter.hcw.views import views_of
from wordmeter.series.batch import offsets_of

LENGTH, RADIUS = 300, 2
tied_series = st.lists(st.integers(-3, 3).map(lambda whole: whole / 2), min_size=1, max_size=70)


def views(series):
    signals = Signals(np.concatenate(series).astype(np.float32), offsets_of([len(own) for own in series]))
    return views_of(signals, RADIUS, REACH * widest_dilation(LENGTH))


def naive_views(series):
    series = np.array(series, np.float32).astype(float)
    slopes = np.diff(series, prepend=series[0])
    smooth = [series[max(point - RADIUS, 0) : point + RADIUS + 1].mean() for point in range(len(series))]
    return np.array([series, slopes, smooth, np.abs(slopes) ** 0.5, (2 * rankdata(series) - 1) / len(series) - 1])


def windows(series, view, dilation, stride, overhang, _):
    own, reach = naive_views(series)[view], REACH * dilation
    own = np.pad(own, reach) if overhang or len(own) <= 2 * reach else own
    return np.array([own[start::dilation][:TAPS] for start in range(0, len(own) - 2 * reach, stride)])


def naive_patterns(seen, _, weights, thresholds):
    for threshold in thresholds:
        rises = seen @ weights - threshold
        hits, count = rises > 0, np.maximum((rises > 0).sum(axis=0), 1)
        yield hits.mean(axis=0)
        yield np.sqrt((rises * hits).sum(axis=0) / count)
        yield np.linspace(1, 0, len(seen), endpoint=False) @ hits / count
        yield np.array([max(sum(run) for _, run in groupby(lane)) for lane in hits.T]) / len(seen)


def naive_contests(seen, _, weights, __):
    responses = seen @ weights.reshape(RIVALS, TAPS, LANES)
    for own in responses:
        yield np.sqrt(np.maximum((own * (own == responses.max(axis=0))).mean(axis=0), 0))
        yield np.sqrt((own == responses.min(axis=0)).mean(axis=0))


def naive_shapelets(seen, plan, weights, thresholds):
    if plan[-1]:
        seen = seen - seen.mean(axis=1, keepdims=True)
        norms = np.linalg.norm(seen, axis=1, keepdims=True)
        seen = seen / np.where(norms > FLAT, norms, np.inf)
    distances = ((seen[:, :, None] - weights) ** 2).sum(axis=1)
    tied = (distances < distances.min(axis=0) + 1e-5).sum(axis=0) > 1
    places = np.where(tied, np.nan, distances.argmin(axis=0) / len(seen))
    return np.sqrt(distances.min(axis=0)), places, (distances < thresholds).mean(axis=0)


@pytest.mark.parametrize(
    ("name", "naive"), [("patterns", naive_patterns), ("contests", naive_contests), ("shapelets", naive_shapelets)]
)
def test_a_bank_pools_what_a_naive_convolution_does(name, naive):
    rng, family = np.random.default_rng(0), FAMILIES[name]
    examples = views(rng.normal(size=(4, LENGTH)))
    bank = family.draw(examples, family.plan(16, LENGTH, rng), rng).bank
    series = [*(rng.normal(size=length) for length in (LENGTH, 33, 1, 9, 411)), np.zeros(50)]
    features = np.empty((len(series), 16 * family.width), np.float32)
    family.pool(views(series), bank, features)
    for own, row in zip(series, features, strict=True):
        blocks = [list(naive(windows(own, *block[0]), *block)) for block in zip(*bank, strict=True)]
        # Rounding may tip a near tie, which moves a count.
        assert np.isfinite(row).all() and (np.abs(row - np.ravel(blocks)) > 2e-3).mean() < 0.002


@given(st.lists(tied_series, min_size=1, max_size=4))
def test_views_match_their_definitions_and_have_zeros_between(series):
    table, starts, _ = views(series)
    for start, own in zip(starts, series, strict=True):
        np.testing.assert_allclose(table[:, start : start + len(own)], naive_views(own), atol=1e-6)
        table[:, start : start + len(own)] = 0
    assert not table.any()


@given(tied_series)
def test_interval_quantiles_match_numpy(series):
    table, expected = np.array([series, series[::-1]]), []
    for start, stop, count in intervals(len(series)):
        quantiles = np.quantile(table[:, start:stop], np.linspace(0, 1, count) if count > 1 else [0.5], axis=1)
        quantiles[1::2] -= table[:, start:stop].mean(axis=1)
        expected.append(quantiles.T)
    np.testing.assert_allclose(_quantiles(table, table.argsort(), _layout(len(series))), np.hstack(expected), atol=1e-6)
