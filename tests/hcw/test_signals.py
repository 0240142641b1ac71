import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordmeter.errors import InputError
from wordmeter.hcw.signals import MAX_LENGTH, SLACK, Preparer, Signals
from wordmeter.series import Batch, as_batch

HALF_HOURS = np.datetime64("2024-01-01T00:00") + np.arange(48) * np.timedelta64(30, "m")


def readings(preparer, batch):
    return preparer.apply(batch).values * preparer.deviation + preparer.mean


def test_gaps_are_bridged_by_straight_lines_and_the_ends_are_held():
    batch = as_batch([[None, 1, None, None, 4, None]])
    np.testing.assert_allclose(readings(Preparer.learn(batch), batch), [1, 1, 2, 3, 4, 4], atol=1e-6)


@given(st.integers(1, 40), st.integers(1, 40))
def test_stretching_averages_equal_spans(old, new):
    series = np.random.default_rng(old).normal(size=old).astype(np.float32)
    expected = np.repeat(series, new).reshape(new, old).mean(axis=1)
    np.testing.assert_allclose(Signals(series, np.array([0, old])).stretched(new)[0], expected, atol=1e-5)


def test_readings_with_timestamps_keep_their_time_of_day():
    day, present = np.arange(48.0), np.r_[0:10, 30:48]
    preparer = Preparer.learn(Batch.of([day], timestamps=[HALF_HOURS]))
    holed = Batch.of([day[present]], timestamps=[HALF_HOURS[present] + np.timedelta64(9, "D")])
    for batch in (holed, as_batch([day])):
        np.testing.assert_allclose(readings(preparer, batch), day, atol=1e-4)


def test_series_with_times_of_their_own_are_spaced_evenly():
    batch = Batch.of([[0, 1, 2, 4], [5, 6, 7]], timestamps=[[0, 1, 2, 4], [100, 101, 102]])
    np.testing.assert_allclose(readings(Preparer.learn(batch), batch), [0, 1, 2, 3, 4, 5, 6, 7], atol=1e-5)


def test_a_very_long_series_is_averaged_down():
    batch = as_batch([np.arange(3.0 * MAX_LENGTH)])
    np.testing.assert_allclose(readings(Preparer.learn(batch), batch), np.arange(1, 3 * MAX_LENGTH, 3), atol=0.01)


def test_one_faulty_reading_does_not_set_the_scale():
    series = np.random.default_rng(0).normal(size=(100, 48))
    series[3, 7] = 1e30
    assert Preparer.learn(as_batch(series)).deviation == pytest.approx(1, abs=0.05)


def test_one_faulty_series_does_not_flatten_a_small_set():
    series = np.random.default_rng(0).normal(size=(100, 48))
    series[3] = 999_999_999
    assert Preparer.learn(as_batch(series)).deviation < 500


def test_one_very_long_series_does_not_average_the_others_down():
    batch = as_batch([*np.ones((9, 48)), np.ones(20 * MAX_LENGTH)])
    assert Preparer.learn(batch).apply(batch).lengths.tolist() == [48] * 9 + [SLACK * MAX_LENGTH]


def test_lengths_may_vary_only_if_they_did_in_training():
    ragged = Preparer.learn(as_batch([np.arange(40), np.arange(50)]))
    assert ragged.apply(as_batch([np.arange(55)])).lengths.tolist() == [55]
    with pytest.raises(InputError, match="has 96 readings, but the model was learned on 40 to 50"):
        ragged.apply(as_batch([np.arange(96)]))


@given(st.lists(st.booleans(), min_size=48, max_size=48))
def test_what_is_known_of_a_day_lies_within_an_hour_of_a_reading(present):
    quarters, slots = np.arange(96) / 2 - 0.25, np.flatnonzero(present)
    expected = (abs(quarters[:, None] - slots) < 2).any(axis=1).mean()
    preparer = Preparer.learn(Batch.of([np.arange(48)], timestamps=[HALF_HOURS]))
    day = [np.where(present, 1, np.nan)]
    for batch in as_batch(day), Batch.of(day, timestamps=[HALF_HOURS]):
        assert preparer.known(batch) == pytest.approx([expected])


def test_gaps_that_training_had_too_cost_nothing():
    padded = as_batch([[1] * length + [None] * (48 - length) for length in (12, 12, 30, 48)])
    assert Preparer.learn(padded).known(padded).tolist() == [1] * 4
