import numpy as np
import pytest

from wordmeter import SAXO, Batch
from wordmeter.errors import InputError
from wordmeter.series.domain import Domain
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
        pytest.param([500, 250], [0, 30], "Wh", [0.5, 0.25], id="Wh"),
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
