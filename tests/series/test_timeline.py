import numpy as np
import pytest
from numpy.testing import assert_array_equal

from wordmeter import SAXO
from wordmeter.errors import InputError
from wordmeter.series import Batch
from wordmeter.series.timeline import Timeline

HOURS = np.datetime64("2024-01-15T00:00") + np.arange(4) * np.timedelta64(1, "h")


def test_filled_series_and_the_table_put_readings_in_the_same_slots():
    timeline = Timeline.of(Batch.of([[1, 2, 3, 4]], timestamps=[HOURS]))
    patchy = Batch.of([[1, 2, 4, 5], [6, 7]], timestamps=[HOURS[[0, 1, 1, 3]], HOURS[2:]])
    slots = [[1, 3, np.nan, 5], [np.nan, np.nan, 6, 7]]
    assert_array_equal(timeline.table(patchy), slots)
    assert_array_equal(timeline.fill(patchy).values, np.ravel(slots))


def test_a_model_of_weeks_does_not_take_a_single_day_for_its_monday():
    week = np.datetime64("2024-01-15T00:00") + np.arange(168) * np.timedelta64(1, "h")
    series = np.random.default_rng(0).random((30, 168)) + np.arange(30)[:, None]
    model = SAXO(word_size=7).fit(Batch.of(series, timestamps=[week] * 30))
    with pytest.raises(InputError, match="lies within one day"):
        model.words(Batch.of(series[:1, 48:72], timestamps=[week[48:72]]))
