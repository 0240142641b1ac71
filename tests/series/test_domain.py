from contextlib import nullcontext

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from wordmeter import SAX, SAXO, Batch
from wordmeter.errors import InputError
from wordmeter.series.arrow import from_table, to_table
from wordmeter.series.domain import Domain
from wordmeter.series.moments import levels
from wordmeter.synthetic import household_days

DAYS = household_days(12, 8)
X = DAYS.values.reshape(-1, 48)
HALF_HOURLY = Domain("kWh", "Europe/London", 1800)


def stamped(series, minutes, **fields):
    stamps = np.datetime64("2030-02-03") + np.asarray(minutes).astype("timedelta64[m]")
    return Batch.of(series, timestamps=[stamps] * len(series), **fields)


@pytest.mark.parametrize(
    ("values", "minutes", "unit", "expected"),
    [
        pytest.param([1, 2, 3, 4], [0, 15, 30, 45], "kWh", [3, 7], id="energy is added"),
        pytest.param([1, 2, 3, 4], [0, 15, 30, 45], None, [3, 7], id="no unit means the model's"),
        pytest.param([500, 250], [0, 30], "WH", [0.5, 0.25], id="Wh"),
        pytest.param([1000, 3000, 500, 500], [0, 15, 30, 45], "W", [1, 0.25], id="power is averaged"),
        pytest.param([1, None, 3, 4], [0, 15, 30, 45], "kWh", [np.nan, 7], id="half a slot is a gap"),
        pytest.param([1, 2, 3, 5, 6], [0, 15, 30, 60, 75], "kWh", [3, np.nan, 11], id="so is a skipped stamp"),
        pytest.param([1, 2, 4, 5], [0, 30, 30, 60], "kWh", [1, 3, 5], id="the repeated hour is averaged"),
        pytest.param([1, 2, 3], [0, 30, 300], "kWh", [1, 2, 3], id="a long gap is not a coarse step"),
    ],
)
def test_readings_come_to_the_models_step_and_unit(values, minutes, unit, expected):
    assert HALF_HOURLY.conform(stamped([values], minutes, unit=unit)).values == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        (stamped([[1, 2, 3]], [0, 60, 120]), "every 60 minutes, but the model needs one every 30"),
        (stamped([[1, 2, 3]], [0, 60, 180]), "every 60 minutes"),
        (stamped([[1, 2, 3]], [0, 20, 40]), "every 20 minutes"),
        (stamped([[1, 2]], [0, 30], unit="m3"), "m3, which cannot be converted"),
        (stamped([[1, 2]], [0, 30], timezone="Asia/Tokyo"), "Asia/Tokyo"),
    ],
)
def test_what_cannot_be_converted_is_refused(batch, cause):
    with pytest.raises(InputError, match=cause):
        HALF_HOURLY.conform(batch)


def test_quarter_hours_in_wh_give_the_words_of_half_hours_in_kwh():
    saxo = SAXO().fit(DAYS)
    assert saxo.words(stamped(np.repeat(X * 500, 2, axis=1), np.arange(96) * 15, unit="Wh")) == saxo.words(DAYS)


def test_the_wrong_unit_is_out_of_range_and_an_empty_house_is_not():
    probes = Batch.of([X[0], X[0] * 1000, X[0] / 1000, np.zeros(48), np.full(48, np.nan)])
    assert Domain.of(DAYS).out_of_range(probes).tolist() == [1, 2]


@pytest.mark.parametrize("scale", [1e-300, 1e-162, 1, 1e154, 1e300])
def test_out_of_range_goes_by_the_root_mean_square_of_the_readings_present(scale):
    rng = np.random.default_rng(0)
    series = rng.normal(size=(500, 6)) * 10 ** rng.uniform(-2, 2, (500, 1))
    series[::3, 2] = np.nan
    sizes = np.sqrt(np.nanmean(series**2, axis=1))
    found = Domain(smallest=0.1 * scale, largest=10 * scale).out_of_range(Batch.of(series * scale))
    assert found.tolist() == np.flatnonzero((sizes < 0.1) | (sizes > 10)).tolist()


def test_one_wild_meter_in_training_does_not_hide_the_wrong_unit():
    wild = Batch.of(np.vstack([np.tile(X, (3, 1)), X[0] * 400]))
    assert Domain.of(wild).out_of_range(Batch.of([X[0] * 400, X[0] * 1000])).tolist() == [1]


def test_a_power_model_averages_readings_that_name_no_unit():
    assert Domain("kW", None, 1800).conform(stamped([[1, 3]], [0, 15])).values.tolist() == [2]


def test_the_total_of_power_is_energy():
    assert levels(stamped([[2, 2, 2]], [0, 30, 60], unit="kW")).totals.tolist() == [3]


def test_a_lone_reading_does_not_take_its_neighbours_step():
    start = np.datetime64("2030-02-03T00:00")
    batch = Batch.of([[0.3], [1, 2]], timestamps=[[start], [start, start + np.timedelta64(15, "m")]])
    assert HALF_HOURLY.conform(batch).values.tolist() == [0.3, 3]


def test_a_clock_that_slips_by_seconds_changes_nothing():
    slips = np.random.default_rng(0).integers(-3, 4, X.shape).astype("timedelta64[s]")
    slipping = Batch.of(X, timestamps=np.datetime64("2030-02-03") + np.arange(48) * np.timedelta64(30, "m") + slips)
    assert SAXO().fit(slipping).words(slipping) == SAXO().fit(DAYS).words(DAYS)


def test_a_sax_model_keeps_its_letters_on_the_clock():
    sax, late = SAX().fit(DAYS), np.where(np.arange(48) < 6, np.nan, X)
    assert sax.words(stamped(X[:, 6:], np.arange(6, 48) * 30)) == sax.words(late)
    with pytest.raises(InputError, match="every 120 minutes"):
        sax.words(stamped(X[:, ::4], np.arange(12) * 120))


@pytest.mark.parametrize(
    ("starts", "step", "cause"),
    [
        (np.datetime64("2030-06-01T00") - np.arange(8) % 2, np.timedelta64(30, "m"), "pass `timezone`"),
        (np.arange(8) * 86_400 * 2, 1800, "barely overlap"),
    ],
)
def test_series_that_lie_at_different_times_are_not_learned_from(starts, step, cause):
    with pytest.raises(InputError, match=cause):
        SAXO().fit(Batch.of(X[:8], timestamps=starts[:, None] + np.arange(48) * step))


def test_one_short_training_series_does_not_let_in_every_length():
    saxo = SAXO().fit([*X, X[0, :5]])
    with pytest.raises(InputError, match="learned on 5 or 48"):
        saxo.words(X[:1, :24])


def test_even_steps_from_a_utc_start_follow_the_local_clock_when_it_goes_back():
    start = pa.array(np.array(["2024-10-26T23"], "datetime64[s]"), pa.timestamp("s", "UTC"))
    table = pa.table(
        {"values": [np.arange(50.0)], "start": start}, metadata={"step": "1800", "timezone": "Europe/London"}
    )
    assert HALF_HOURLY.conform(from_table(table)).values.tolist() == [0, 1, 3, 4, *range(6, 50)]


def test_a_few_finer_training_series_are_added_up_to_the_common_step():
    stamps = [
        np.datetime64("2030-02-03") + np.arange(0, 1440, step).astype("timedelta64[m]") for step in (15, 30, 30, 30)
    ]
    series = [X[0].repeat(2) / 2, *X[1:4]]
    model = SAX(normalize="none", breakpoints="quantile").fit(Batch.of(series, timestamps=stamps))
    assert model.breakpoints_ == pytest.approx(SAX(normalize="none", breakpoints="quantile").fit(X[:4]).breakpoints_)


def test_days_that_were_cut_in_utc_are_still_refused_after_being_stored():
    stamps = pa.array([[0, 1800]], pa.list_(pa.timestamp("s", "UTC")))
    stored = to_table(from_table(pa.table({"values": [[1, 2]], "timestamps": stamps})))
    with pytest.raises(InputError, match="days in UTC"):
        HALF_HOURLY.conform(from_table(stored, "Europe/London"))


@pytest.mark.parametrize(
    ("start", "clock"),
    [
        ("2030-01-05T00:00Z", None),
        ("2030-07-05T00:00+01:00", None),
        ("2030-07-05T00:00Z", "UTC"),
        ("2030-01-05T00:00+01:00", r"UTC\+1"),
    ],
)
def test_days_with_an_offset_pass_only_if_it_is_the_models_own_on_that_day(start, clock):
    batch = Batch.of(X[:1], timestamps=[pd.date_range(start, periods=48, freq="30min")])
    with pytest.raises(InputError, match=f"days in {clock}, but") if clock else nullcontext():
        assert HALF_HOURLY.conform(batch).values.tolist() == X[0].tolist()
