import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from wordmeter import SAX, SAXO
from wordmeter.errors import InputError, TooLargeError
from wordmeter.words.letters import GAP


def random_words(model, seed, size):
    symbols = np.random.default_rng(seed).integers(-1, model.alphabet_sizes_, (size, len(model.alphabet_sizes_)))
    return np.where(symbols < 0, GAP, symbols)


@given(st.integers(0, 2**32))
def test_the_distance_is_a_metric_with_gaps_too(model, seed):
    words = random_words(model, seed, 25)
    words[1:10, 1:] = words[0, 1:]
    distances = model.distance(words[:, None], words)
    assert (distances == distances.T).all()
    assert ((distances == 0) == (words[:, None] == words).all(axis=2)).all()
    assert (distances[:, None] <= distances[:, :, None] + distances + 1e-9).all()


def test_the_tables_hold_the_terms_of_the_distance(model):
    one, other = random_words(model, 0, 50), random_words(model, 1, 50)
    terms = model.distance_tables_[np.arange(4), one, other]
    assert np.sqrt(terms.sum(axis=1)) == pytest.approx(model.distance(one, other))


def test_the_distance_follows_the_euclidean_one_in_size_and_order(model, days):
    symbols = model.transform(days)
    ours, true = model.distance(symbols[:, None], symbols), cdist(days, days)
    assert 0.6 < ours.mean() / true.mean() < 1.05
    assert np.corrcoef(ours.ravel(), true.ravel())[0, 1] > 0.6


def test_two_letters_lie_as_far_apart_as_their_sorted_values_with_the_tail():
    rng = np.random.default_rng(0)
    low, high = rng.uniform(0, 1, (100, 30)), 2 + rng.lognormal(0, 1, (100, 30))
    saxo = SAXO(word_size=1, max_alphabet_size=2).fit(np.r_[low, high])
    exact = np.sqrt(30 * np.mean((np.sort(low, axis=None) - np.sort(high, axis=None)) ** 2))
    assert saxo.distance("a", "b") == pytest.approx(exact, rel=0.02)


def test_a_band_holds_the_middle_of_a_letters_values(model, days):
    (low, high), means = model.bands(model.words(days)), model.decode(model.words(days))
    values = days if isinstance(model, SAXO) else model._levels(model.accept(days), model.normalizer_)
    columns = model.slot_positions_ if isinstance(model, SAXO) else slice(None)
    assert 0.7 < ((low[:, columns] <= values) & (values <= high[:, columns])).mean() < 0.9
    assert low.shape == means.shape
    assert np.isnan(model.bands("a_aa")).tolist() == [[False, True, False, False]] * 2


def test_words_of_another_model_are_not_compared(model):
    with pytest.raises(InputError, match="4 letters"):
        model.distance("aaaa", "aaaaa")


def test_tables_that_would_take_gigabytes_are_refused():
    with pytest.raises(TooLargeError, match="too long"):
        _ = SAX(600).fit([np.arange(600)]).distance_tables_


def test_only_a_distance_imports_pot():
    script = (
        "import sys; from wordmeter import SAX; X = [[1, 2], [2, 1]]; sax = SAX(2).fit(X).updated(X);"
        "sax.drift(X), sax.score_samples(X), sax.bands(sax.words(X)); assert 'ot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
