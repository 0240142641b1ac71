import pickle

import numba
import numpy as np
import pytest

from wordmeter import SAXO, Batch, Hybrid
from wordmeter.errors import InputError, NoStructureWarning
from wordmeter.saxo import base
from wordmeter.synthetic import household_days

DAYS = household_days(24, 12)
X = DAYS.values.reshape(-1, 48)
HALF_HOURS = np.datetime64("2031-05-05") + np.arange(48) * np.timedelta64(30, "m")


@pytest.fixture(scope="module", params=[SAXO, Hybrid])
def bare(request):
    return request.param().fit(X)


@pytest.fixture(scope="module")
def dated():
    return SAXO().fit(DAYS)


def test_a_word_never_depends_on_the_rest_of_the_batch(bare):
    assert [bare.words([day])[0] for day in X[:40]] == bare.words(np.tile(X, (40, 1)))[-len(X) :][:40]


@pytest.mark.parametrize("model", [SAXO(), SAXO(word_size=16), Hybrid(word_size=16)])
def test_words_do_not_depend_on_how_round_readings_were_stored(model):
    learned, new = X[::2].round(2), X[1::2].round(3)
    words = model.fit(learned).words(new)
    assert model.words(new.astype(np.float32)) == model.words((new * 1000).round() * 0.001) == words


def test_symbols_run_from_low_to_high(bare):
    for position, size in zip(bare.describe().positions, bare.alphabet_sizes_, strict=True):
        means = [letter.mean for letter in position.letters]
        assert means == sorted(means)
        assert len(means) == size <= 26


def test_a_model_says_what_each_letter_means(dated):
    meaning = dated.describe()
    assert (meaning.clock, meaning.unit, meaning.structured) == ("date", "kWh", True)
    assert meaning.positions[0].span.startswith("00:00 to ")
    assert meaning.positions[-1].span.endswith(" to 24:00")
    for position in meaning.positions:
        assert sum(letter.share for letter in position.letters) == pytest.approx(1)
        for letter in position.letters:
            assert len(letter.distribution) == len(position.value_bounds) + 1
            assert sum(letter.distribution) == pytest.approx(1)


def test_decoded_levels_follow_the_real_ones(dated):
    edges = [round(position.start / 1800) for position in dated.describe().positions]
    real = np.add.reduceat(X, edges, axis=1) / np.diff([*edges, 48])
    assert np.corrcoef(dated.decode(dated.words(DAYS)).ravel(), real.ravel())[0, 1] > 0.9


def test_level_counts_unless_series_are_normalised(bare):
    assert bare.words(X[:9] * 4) != bare.words(X[:9])
    shapes = type(bare)(normalize="series").fit(X)
    assert shapes.words(X[:9] * 4) == shapes.words(X[:9])


def test_a_position_with_no_reading_is_a_gap(bare):
    day = X[0].copy()
    day[: round(bare.describe().positions[0].end)] = np.nan
    assert bare.words([day]) == ["_" + bare.words(X[:1])[0][1:]]


@pytest.mark.parametrize("length", [24, 47, 96])
def test_a_bare_series_of_another_length_is_refused(bare, length):
    with pytest.raises(InputError, match=f"Series 1 has {length} readings, but the model was learned on 48"):
        bare.transform([np.ones(48), np.ones(length)])


def test_timestamps_and_nulls_mark_the_same_gaps(dated):
    kept = np.random.default_rng(0).random(48) < 0.7
    stamped = Batch.of(X[:20, kept][:, ::-1], timestamps=[HALF_HOURS[kept][::-1]] * 20)
    assert dated.words(stamped) == dated.words(np.where(kept, X[:20], np.nan))


def test_dates_on_any_day_give_the_words_of_bare_series(dated, bare):
    stamped = Batch.of(X[:20], timestamps=[HALF_HOURS] * 20)
    assert dated.words(stamped) == dated.words(X[:20])
    assert bare.words(stamped) == bare.words(X[:20])


@pytest.mark.parametrize(
    ("stamps", "cause"),
    [(np.arange(48), "timestamps are dates"), (HALF_HOURS + np.timedelta64(12, "h"), "covers 00:00 to 23:30")],
)
def test_timestamps_on_another_clock_are_refused(dated, stamps, cause):
    with pytest.raises(InputError, match=cause):
        dated.transform(Batch.of(X[:1], timestamps=[stamps]))


def test_irregular_series_are_learned_by_their_timestamps():
    rng = np.random.default_rng(0)
    times = [np.sort(rng.uniform(0, 10, length)) for length in rng.integers(30, 60, 40)]
    series = [5.0 * ((own < 3) == row % 2) + rng.random(len(own)) for row, own in enumerate(times)]
    saxo = SAXO().fit(batch := Batch.of(series, timestamps=times))
    assert saxo.time_bounds_ == pytest.approx([3], abs=0.05)
    assert saxo.words(batch) == ["ab", "ba"] * 20
    with pytest.raises(InputError, match="Send timestamps"):
        saxo.transform(series)


def test_unequal_bare_series_are_learned_and_end_in_gaps():
    series = [day[: 20 + row % 29] for row, day in enumerate(X)]
    words = SAXO(word_size=6).fit(series).words(series)
    assert words[0].endswith("_")
    assert "_" not in words[28]


@pytest.mark.parametrize("model", [SAXO, Hybrid])
@pytest.mark.parametrize("word_size", [1, 11, 48])
def test_word_size_is_obeyed(model, word_size):
    assert model(word_size=word_size).fit_transform(X[:90]).shape == (90, word_size)


def test_word_size_beyond_the_readings_is_refused():
    with pytest.raises(InputError, match="only 48 times"):
        SAXO(word_size=49).fit(X)


def test_alphabets_keep_to_their_caps():
    assert SAXO(max_alphabet_size=3).fit(X).alphabet_sizes_.max() == 3
    paper = SAXO(algorithm="paper").fit(X)
    assert paper.alphabet_sizes_.max() <= paper.state_["metrics"]["value_intervals"] <= 26


def test_narrow_positions_speak_unless_they_hold_only_noise():
    rng = np.random.default_rng(0)
    series = rng.normal(0, 3, (4, 8))[np.arange(400) % 4] + rng.normal(0, 0.3, (400, 8))
    series[:, 5] = rng.normal(0, 3, 400)
    assert (SAXO(word_size=8).fit(series).alphabet_sizes_ > 1).tolist() == [position != 5 for position in range(8)]
    with pytest.warns(NoStructureWarning):
        assert SAXO(word_size=8, algorithm="paper").fit(series).alphabet_sizes_.max() == 1


@pytest.mark.parametrize("model", [SAXO, Hybrid])
@pytest.mark.parametrize(
    "series",
    [np.random.default_rng(0).normal(size=(100, 48)), np.tile(X[0], (50, 1)), X[:1]],
    ids=["noise", "identical", "one"],
)
def test_a_model_with_no_structure_says_so(model, series):
    with pytest.warns(NoStructureWarning):
        fitted = model().fit(series)
    assert not fitted.describe().structured
    assert "No structure" in fitted.describe().summary
    assert len(set(fitted.words(series))) == 1


def test_the_number_of_threads_changes_nothing(monkeypatch):
    def learn(threads):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        return SAXO(word_size=8, random_state=3).fit(X).describe()

    assert learn(1) == learn(4)


def test_the_sample_follows_the_rate_or_else_a_bound(monkeypatch):
    assert SAXO(sampling_rate=0.25).fit(X).state_["metrics"]["sampled_series"] == len(X) / 4
    monkeypatch.setattr(base, "SAMPLE_POINTS", 12_000)
    assert SAXO().fit(X).state_["metrics"]["sampled_series"] == 250
    long = SAXO().fit(np.repeat(X[:30], 100, axis=1)).state_["metrics"]
    assert (long["sampled_series"], long["sampled_readings"]) == (30, pytest.approx(12_000, rel=0.05))


def test_a_spent_time_budget_still_gives_a_model():
    assert len(set(SAXO(time_budget=1e-6).fit(X).words(X))) > 1


def test_an_unusual_series_scores_low(dated):
    scores = dated.score_samples(np.vstack([X, np.tile([0.0, 9.0], 24)]))
    assert scores[-1] < np.quantile(scores, 0.02)


def test_a_pickled_model_gives_the_same_words(dated):
    assert pickle.loads(pickle.dumps(dated)).words(X) == dated.words(X)


def test_hybrid_names_each_mean_by_its_value_interval():
    hybrid = Hybrid().fit(X)
    parts = np.split(X, hybrid.time_bounds_.astype(int) + 1, axis=1)
    means = np.column_stack([part.mean(axis=1) for part in parts])
    clear = np.abs(means[..., None] - hybrid.value_bounds_).min(axis=2) > 1e-12
    assert (hybrid.transform(X) == np.searchsorted(hybrid.value_bounds_, means))[clear].all()
