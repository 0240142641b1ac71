import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordmeter.words.sketch import EDGES, N_SLICES, WIDTHS, Sketch
from wordmeter.words.spread import Spread

EMPTY = Sketch.guess(np.zeros((3, N_SLICES)))


def naive_slices(values):
    """Integrate the quantile function over each slice."""
    integral = np.interp(EDGES, np.linspace(0, 1, len(values) + 1), np.r_[0, np.sort(values).cumsum() / len(values)])
    return np.diff(integral) / np.diff(EDGES)


@given(st.integers(0, 2**32), st.integers(2, 300))
def test_a_slice_is_the_mean_of_its_share_of_the_sorted_values(seed, size):
    rng = np.random.default_rng(seed)
    letters, values = np.arange(size) % 2, rng.lognormal(0, 2, size).round(1) - 1
    sketch = EMPTY.plus(np.r_[letters, 0, 255], np.r_[values, np.nan, 7])
    for letter in (0, 1):
        assert sketch.slices[letter] == pytest.approx(naive_slices(values[letters == letter]), abs=1e-8)
    assert (sketch.n_values.tolist(), sketch.slices[2].any()) == ([size - size // 2, size // 2, 0], False)


def test_many_small_additions_keep_a_heavy_tail():
    values, sketch = np.random.default_rng(0).lognormal(0, 1.5, 20_000), EMPTY
    for part in np.split(values, 100):
        sketch = sketch.plus(np.zeros(len(part), int), part)
    assert sketch.means[0] == pytest.approx(values.mean())
    assert sketch.summaries()[0, 1:] == pytest.approx(np.quantile(values, [0.1, 0.9]), rel=0.1)
    assert np.sqrt(sketch.slices[0] ** 2 @ WIDTHS) == pytest.approx(np.sqrt(np.mean(values**2)), rel=0.1)


def test_a_constant_letter_is_exactly_its_value():
    assert EMPTY.plus(np.zeros(7, int), np.full(7, 0.1)).summaries()[0].tolist() == [0.1] * 3


@given(st.integers(0, 2**32), st.integers(1, 39))
def test_spreads_add_up_to_that_of_the_whole(seed, cut):
    table = np.random.default_rng(seed).normal(1e6, 1, (40, 3))
    table[:20, 1] = table[:, 2] = np.nan
    spread = Spread.of(table[:cut]).plus(Spread.of(table[cut:]))
    assert spread.n_independent.tolist() == [40, 20, 0]
    assert spread.mean[:2] == pytest.approx(np.nanmean(table[:, :2], axis=0), rel=1e-12)
    assert spread.variance == pytest.approx([*np.nanvar(table[:, :2], axis=0), 0])
