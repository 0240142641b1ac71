import copy

import numpy as np
import pytest

from wordmeter import SAX, SAXO, Hybrid
from wordmeter.errors import InputError
from wordmeter.model_file import dump_model, load_model
from wordmeter.saxo import base


def test_an_update_keeps_the_bounds_and_leaves_the_old_model_alone(model, days):
    before, steps = dump_model(model), []
    updated = model.updated(days[:100] * 1.2, progress=steps.append)
    assert (dump_model(model), steps[-1]) == (before, 1)
    for old, new in zip(model.describe().positions, updated.describe().positions, strict=True):
        assert (old.span, old.value_bounds, len(old.letters)) == (new.span, new.value_bounds, len(new.letters))


def test_no_update_changes_a_word(model, days):
    updated = model
    for first in range(0, 100, 10):
        updated = updated.updated(days[first : first + 10] * 1.5, forget=0.5)
    assert updated.words(days) == model.words(days)


def test_shares_and_means_become_those_of_all_the_series(model, days):
    new = days[:120] * 1.5
    updated, both = model.updated(new), model.drift(np.r_[days, new])
    for meant, drift, counted in zip(
        updated.describe().positions, updated.drift(days).positions, both.positions, strict=True
    ):
        assert [letter.share for letter in meant.letters] == pytest.approx(counted.shares)
        assert drift.model_mean == pytest.approx(counted.mean)


def test_saxo_forgets_and_then_adds_each_series_to_its_letter(days):
    saxo = SAXO(word_size=1, max_alphabet_size=3).fit(days)
    old, new = saxo.alphabets_[0], saxo.updated(days[:50], forget=0.25).alphabets_[0]
    counts, symbols = 0.75 * old.counts, saxo.transform(days[:50])[:, 0]
    for day, symbol in zip(days, symbols, strict=False):
        np.add.at(counts[symbol], old.value_bounds.searchsorted(day), 1)
    assert new.counts == pytest.approx(counts)
    assert new.n_series == pytest.approx(0.75 * old.n_series + np.bincount(symbols, minlength=3))


@pytest.mark.parametrize("kind", [SAXO, Hybrid, SAX])
def test_a_new_series_counts_no_more_than_an_old_one_that_a_sample_stood_for(kind, days, monkeypatch):
    monkeypatch.setattr(base, "SAMPLE_POINTS", 12_000)
    monkeypatch.setattr(kind, "survey_readings", 12_000)
    old = kind(word_size=1).fit(np.tile(days, (4, 1)))
    new = old.updated(days)
    assert new.sketches_[0].n_values.sum() / old.sketches_[0].n_values.sum() == pytest.approx(1.25)
    assert new.baseline_.traits.weight / old.baseline_.traits.weight == pytest.approx(1.25)


def test_with_forgetting_everything_follows_the_new_series(model, days):
    new, updated, top = days * 2, model, (model.alphabet_sizes_ - 1)[None]
    before = model.distance(top, top * 0)
    for _ in range(4):
        updated = updated.updated(new, forget=0.8)
    assert model.drift(new).drifted and not updated.drift(new).drifted
    assert (updated.decode(top) > model.decode(top)).all()
    assert updated.distance(top, top * 0) > before
    assert updated.score_samples(new).mean() > model.score_samples(new).mean() + 0.1


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_no_letter_dies_however_long_it_goes_unused(model, days):
    updated = model
    for _ in range(60):
        updated = updated.updated(np.where(model.slot_positions_ == 0, np.nan, days[:1]), forget=1)
    old, new = model.transform(days), updated.transform(days)
    assert [set(column) for column in new.T] == [set(column) for column in old.T]
    assert np.isfinite([*updated.score_samples(days), *updated.distance(new, new[0])]).all()
    assert updated.drift(days).positions[0].model_shares == model.drift(days).positions[0].model_shares


def test_one_wild_series_does_not_blunt_the_baseline(model, days):
    scores = model.updated(np.r_[days[:1], days[:1] * 1e9]).score_samples(days)
    assert scores == pytest.approx(model.score_samples(days), rel=0.15)


def test_an_updated_model_is_stored_whole_and_tells_of_its_update(model, days):
    updated = model.updated(days).updated(days[:200] * 3, forget=0.5)
    loaded = load_model(dump_model(updated))
    assert (loaded.words(days), loaded.describe()) == (updated.words(days), updated.describe())
    assert (loaded.score_samples(days) == updated.score_samples(days)).all()
    metrics = loaded.updated(days[:0:-2] * 5, forget=0.1).state_["metrics"]
    assert (metrics["n_updates"], metrics["update"]["n_series"], metrics["update"]["forget"]) == (3, 180, 0.1)
    assert metrics["update"]["drift"]["direction"] == "up"


def test_partial_fit_learns_at_first_and_then_updates_in_place(model, days):
    assert SAX().partial_fit(days).describe() == SAX().fit(days).describe()
    own, word = copy.copy(model), model.words(days[:1])
    own.decode(word)
    assert own.partial_fit(days * 2, forget=0.5) is own
    assert (own.decode(word) == model.updated(days * 2, forget=0.5).decode(word)).all()


@pytest.mark.parametrize(
    ("change", "forget", "cause"),
    [
        (np.asarray, 1.5, "from 0 to 1"),
        (np.asarray, np.nan, "from 0 to 1"),
        (lambda days: days * np.nan, 0, "Every reading is missing"),
        (lambda days: days[:, :24], 0, "has 24 readings"),
        (lambda days: days * 1000, 0, "Check their unit"),
    ],
)
def test_what_cannot_be_counted_is_refused_before_the_work(model, days, change, forget, cause):
    with pytest.raises(InputError, match=cause):
        model.check_update(change(days), forget)
