import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordmeter import Batch
from wordmeter.errors import InputError
from wordmeter.series import as_batch
from wordmeter.series.arrow import from_table, to_table
from wordmeter.series.moments import levels
from wordmeter.synthetic import household_days

ragged = st.lists(st.lists(st.floats(-1e6, 1e6) | st.none(), min_size=1, max_size=9), min_size=1, max_size=6)


@pytest.mark.parametrize(
    ("series", "extra", "cause"),
    [
        ([], {}, "no series"),
        ([[1], []], {}, "Series 1 is empty"),
        (np.ones((2, 0)), {}, "Series 0 is empty"),
        (np.ones(5), {}, "Wrap a single series"),
        (np.ones((2, 3, 4)), {}, "2-D array"),
        ([["a"]], {}, "lists of numbers"),
        ([[1], [2]], {"ids": ["x"]}, "2 series but 1 ids"),
        ([[1], [2]], {"timestamps": [[0]]}, "2 series but 1 lists"),
        ([[1, 2]], {"timestamps": [[0]]}, "2 readings but 1 timestamps"),
        ([[1, 2]], {"timestamps": [[0, np.nan]]}, "missing or infinite timestamp"),
    ],
)
def test_bad_series_are_refused_with_the_cause(series, extra, cause):
    with pytest.raises(InputError, match=cause):
        Batch.of(series, **extra)


def test_the_callers_array_stays_writable_and_any_layout_reads_alike():
    array = np.arange(6.0).reshape(2, 3)
    assert as_batch(array).values.tolist() == as_batch(np.asfortranarray(array)).values.tolist()
    assert array.flags.writeable


def test_masked_readings_are_gaps():
    assert np.isnan(as_batch(np.ma.masked_equal([[1, -1]], -1)).values).tolist() == [False, True]


@given(ragged)
def test_levels_match_numpy(series):
    for own, *found in zip(series, *levels(as_batch(series)), strict=True):
        present = np.array([reading for reading in own if reading is not None])
        expected = [present.mean(), present.std(), present.sum()] if len(present) else [np.nan] * 3
        assert found == pytest.approx(expected, abs=1e-7, nan_ok=True)


@given(ragged, st.data())
def test_taking_rows_keeps_each_series_with_its_id(series, data):
    rows = data.draw(st.lists(st.integers(0, len(series) - 1), min_size=1))
    taken = Batch.of(series, ids=range(len(series)))[rows]
    np.testing.assert_array_equal(taken.values, as_batch([series[row] for row in rows]).values)
    assert taken.ids.tolist() == [str(row) for row in rows]


@pytest.mark.parametrize(
    "batch",
    [
        household_days(2, 2),
        Batch.of([[1, None], [3]], timestamps=[[0.5, 7], [2]], labels=[7, 8]),
        Batch.of([[1, 2]], timestamps=[pd.date_range("2030-10-27 00:30", periods=2, freq="3h", tz="America/St_Johns")]),
        Batch.of([[1, 2, 3]], timestamps=np.array([[0, 1, 1234567]], "datetime64[ms]"), timezone="UTC"),
    ],
)
def test_a_batch_survives_arrow(batch):
    np.testing.assert_equal(vars(from_table(to_table(batch))), vars(batch))


@pytest.mark.parametrize("labels", [["a", 1, "1"], [2**63, 2**63 + 1, -1], [1, 2, 3], ["a", "b", "c"]])
def test_labels_stay_as_they_were_given(labels):
    assert Batch.of([[1], [2], [3]], labels=labels).labels.tolist() == labels


SUMMER = pd.date_range("2030-06-01 07:00", periods=2, freq="30min", tz="Europe/London")


@pytest.mark.parametrize("stamps", [SUMMER, pd.Series(SUMMER), pl.Series(SUMMER), list(SUMMER.to_pydatetime())])
def test_timestamps_with_a_zone_keep_their_clock_or_go_to_the_one_asked_for(stamps):
    for zone, offsets, hour in (None, (3600,), 7), ("Europe/Paris", (), 8):
        batch = Batch.of([[1, 2]], timestamps=[stamps], timezone=zone)
        assert (batch.timezone, batch.utc_offsets, batch.elapsed()[0] / 3600) == (zone, offsets, hour)
    with pytest.raises(InputError, match="some have none"):
        Batch.of([[1, 2]] * 2, timestamps=[stamps, SUMMER.tz_localize(None)])
