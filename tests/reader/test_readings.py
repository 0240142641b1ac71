"""Readings into series: repeats, gaps, kinds, steps and periods."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from wordmeter.errors import InputError, TooLargeError

NAN = np.nan
START = np.datetime64("2024-01-01T00:00")


def rows(values, minutes=30, meter="a", start=0):
    return [f"{meter},{START + start + minutes * at},{value}" for at, value in enumerate(values)]


def table(values, column="kwh", **options):
    return [f"meter,time,{column}", *rows(values, **options)]


def test_a_repeated_reading_counts_once(read):
    days, report = read(table([1, 2]) + rows([1]))
    assert (days.totals, report.duplicates) == ([3], 1)


def test_two_values_for_one_time_are_refused_by_row(read):
    lines = ["meter,time,kwh,line", "a,2024-01-01 00:00,1,x", "", "a,2024-01-01 00:00,2,y"]
    with pytest.raises(InputError, match=r"Rows 2 and 4 .* 1 and 2\..*`keep=line=x`"):
        read(lines)


def test_import_and_export_rows_are_not_merged_even_where_one_is_empty(read):
    lines = ["time,register,kwh", "2024-01-01 00:00,Import,1", "2024-01-01 00:00,Export,"]
    lines += ["2024-01-01 00:30,Import,", "2024-01-01 00:30,Export,2"]
    with pytest.raises(InputError, match="`keep=register=Import`"):
        read(lines)
    days, report = read(lines, keep="Register=import")
    assert (days.totals, report.rows_filtered) == ([1], 2)


def test_a_null_word_is_a_gap_and_not_a_zero(read):
    days, report = read(table([0.1, "Null", 0.3]))
    assert_array_equal(days.values[:3], [0.1, NAN, 0.3])
    assert report.missing_readings == 1


@pytest.mark.parametrize(("options", "middle"), [({}, -1), ({"missing": -1}, NAN), ({"missing": "-1.0"}, NAN)])
def test_a_negative_value_is_an_export_unless_it_is_named_as_missing(read, options, middle):
    assert_array_equal(read(table([5, -1, 5]), **options)[0].values[:3], [5, middle, 5])


@pytest.mark.parametrize("cell", ["ERR", "inf", "about 3", "1e999"])
def test_a_value_that_is_no_number_is_refused_unless_it_is_named_as_missing(read, cell):
    with pytest.raises(InputError, match=f"Row 3 .*`missing={cell}`"):
        read(table([0.5, cell, 2]))
    assert read(table([0.5, cell, 2]), missing=cell)[0].totals == [2.5]


def test_meter_ids_stay_text(read):
    meters = ["007", "123456789012345678", "123456789012345679", "7"]
    days, _ = read(["meter,time,kwh", *(row for meter in meters for row in rows([1, 2], meter=meter))])
    assert list(days.groups) == meters


def test_a_meter_with_no_usable_reading_is_left_out_and_named(read):
    days, report = read(table([1, 2]) + rows(["", "n/a"], meter="b") + rows(["ERR"], meter="c"))
    assert (list(days.groups), report.meters, report.meters_left_out) == (["a"], 1, 2)
    assert "'b', 'c'" in report.notes[0]


@pytest.mark.parametrize(
    ("register", "energy"),
    [
        ([100, 101, 0, 103], [1, NAN, NAN, NAN]),
        ([100, 101, 0, 0, 103, 105], [1, NAN, NAN, NAN, 2]),
        ([100, 101, 0, 1, 3], [1, NAN, 1, 2]),
        ([100, 101, 9999, 103, 105], [1, NAN, NAN, 2]),
        ([100, 101, "", 103, 105], [1, NAN, NAN, 2]),
        ([99999.001, 99999.003, 99999.013], [0.002, 0.010]),
    ],
)
def test_a_register_gives_what_it_gains_in_each_slot(read, register, energy):
    days, _ = read(table(register), kind="cumulative")
    assert_array_equal(days.values[: len(energy)], energy)


def test_a_register_is_recognised_or_asked_about(read):
    gains = np.random.default_rng(0).integers(1, 9, 48)
    days, report = read(table(np.r_[0, gains.cumsum()] + 5000))
    assert (list(days.values), report.kind) == (list(gains), "cumulative")
    with pytest.raises(InputError, match="`kind=cumulative`"):
        read(table(gains.cumsum()))
    assert read(table(gains.cumsum()), kind="energy")[0].totals == [gains.cumsum().sum()]


@pytest.mark.parametrize(
    ("column", "options", "energy", "unit"),
    [
        ("Energy (Wh)", {}, 0.5, "kWh"),
        ("power_kW", {}, 250, "kWh"),
        ("Energy K Wh", {}, 500, "kWh"),
        ("Watts", {}, 0.25, "kWh"),
        ("value", {"unit": "w"}, 0.25, "kWh"),
        ("power", {}, 250, None),
        ("value", {}, 500, None),
    ],
)
def test_values_come_out_as_energy_and_in_kwh_if_the_unit_is_known(read, column, options, energy, unit):
    days, _ = read(table([500, 500], column), **options)
    assert (days.values[0], days.totals[0], days.unit) == (energy, 2 * energy, unit)


def test_rows_in_two_units_are_refused(read):
    with pytest.raises(InputError, match="`keep=unit="):
        read(["time,value,unit", "2024-01-01 00:00,1,kWh", "2024-01-01 00:30,900,Wh"])


def test_added_columns_leave_a_gap_where_one_is_missing_unless_they_take_turns(read):
    both = ["t1", "t2"]
    assert_array_equal(read(table(["1,2", "3,"], "t1,t2"), value_column=both)[0].values[:2], [3, NAN])
    assert_array_equal(read(table([",2", "3,"], "t1,t2"), value_column=both)[0].values[:2], [2, 3])


def test_a_longer_step_adds_energy_and_leaves_a_part_filled_slot_empty(read):
    days, _ = read(table([1, 2, 3, "", 5, 6], minutes=15), step="30min")
    assert_array_equal(days.values[:3], [3, NAN, 11])
    assert days.totals == [17]


def test_a_step_finer_than_the_readings_is_refused(read):
    with pytest.raises(InputError, match=r"30min apart.*`step`"):
        read(table([1, 2, 1]), step="15min")


@pytest.mark.parametrize("meter", ["a", "b"])
def test_readings_of_two_steps_are_brought_to_the_longer(read, meter):
    days, _ = read(table([4] * 24, minutes=60) + rows([1] * 96, minutes=15, meter=meter, start=1440))
    assert (days.step, list(days.values)) == (3600, [4] * 48)


def test_one_coarse_meter_does_not_coarsen_the_rest(read):
    days, report = read(table([1] * 48 * 60) + rows([2] * 24, minutes=60, meter="b"))
    assert (days.step, len(days), report.readings_left_out, report.meters_left_out) == (1800, 60, 24, 1)


def test_a_clock_that_slips_by_seconds_keeps_its_slots(read):
    slips = np.random.default_rng(0).integers(-20, 20, 48)
    times = START.astype("datetime64[s]") + np.arange(48) * 1800 + slips
    days, _ = read(["time,kwh", *(f"{time},{at % 5}" for at, time in enumerate(times))])
    assert_array_equal(days.values, np.arange(48) % 5)


def test_a_stray_reading_between_slots_is_left_out_and_counted(read):
    days, report = read([*table([1] * 48), "a,2024-01-01T12:37,9"])
    assert (days.totals, report.readings_left_out) == ([48], 1)


def test_weeks_start_on_monday(read):
    weeks, _ = read(table([1] * 24 * 7, minutes=60, start=2 * 1440), period="week")
    assert (list(weeks.ids), list(weeks.totals)) == (["a/2024-01-01", "a/2024-01-08"], [120, 48])


def test_irregular_readings_keep_their_times_or_go_into_slots_on_request(read):
    minutes = np.array([3, 10, 47, 64, 200, 1500, 1777, 3000, 4100, 4107])
    lines = ["id,time,value", *(f"a,{START + minute},{minute % 7}" for minute in minutes)]
    series, _ = read(lines)
    assert list(series.ids) == ["a"]
    assert_array_equal(series.times - series.times[0], (minutes - 3) * 60)
    assert_array_equal(read(lines, step="1h")[0].values[:4], [11, 1, NAN, 4])


@pytest.mark.parametrize("name", ["t", "step"])
def test_times_that_are_plain_numbers_are_kept(read, name):
    series, _ = read([f"id,{name},value", "b,0.5,1", "a,2.25,3", "a,0.1,2"])
    assert (list(series.ids), list(series.times), series.dated) == (["a", "b"], [0.1, 2.25, 0.5], False)


def test_a_century_between_readings_makes_no_days(read):
    lines = table([1, 2]) + rows([3], start=36_525 * 1440)
    assert list(read(lines)[0].totals) == [3, 3]
    with pytest.raises(TooLargeError, match="nearly all of them gaps"):
        read(table([1, 2], minutes=1) + rows([3], start=36_525 * 1440), period="all")


def test_labels_and_groups_follow_their_series(read):
    lines = ["meter,time,kwh,heating,street"]
    for meter, tags in {"a": "gas,x", "b": "pump,x", "c": ",y"}.items():
        lines += [f"{row},{tags}" for row in rows([1, 2], meter=meter)]
    days, report = read(lines, label_column="heating", group_column="street")
    assert (list(days.labels), list(days.groups), report.series_left_out) == (["gas", "pump"], ["x", "x"], 1)
    with pytest.raises(InputError, match="both the label"):
        read([*lines, "a,2024-01-01T01:00,1,pump,x"], label_column="heating")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.dictionaries(st.tuples(st.sampled_from("abc"), st.integers(0, 200)), st.integers(-5, 5), max_size=150),
    st.sampled_from([1, 2, 4]),
    st.randoms(),
)
def test_any_order_repeats_and_gaps_give_what_a_naive_loop_gives(read, readings, pooled, random):
    readings |= {("a", slot): 1 for slot in range(12)}
    lines = [f"{meter},{START + 30 * slot},{value}" for (meter, slot), value in readings.items()]
    lines += random.sample(lines, 5)
    random.shuffle(lines)
    naive = {}
    for (meter, slot), value in sorted(readings.items()):
        naive.setdefault(f"{meter}/2024-01-{slot // 48 + 1:02}", np.full(48, NAN))[slot % 48] = value
    slots = {name: day.reshape(-1, pooled).sum(axis=1) for name, day in naive.items()}
    slots = {name: day for name, day in slots.items() if not np.isnan(day).all()}
    days, report = read(["meter,time,kwh", *lines], step=f"{30 * pooled}min", kind="energy")
    assert (list(days.ids), report.duplicates) == (list(slots), 5)
    assert_array_equal(days.values, np.concatenate(list(slots.values())))
    assert_array_equal(days.totals, [np.nansum(naive[name]) for name in slots])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 5000), min_size=48, max_size=48), st.integers(0, 10**10))
def test_a_sound_register_gives_back_its_gains_exactly(read, gains, first):
    register = [f"{watt_hours / 1000:.3f}" for watt_hours in np.cumsum([first, *gains])]
    days, _ = read(table(register), kind="cumulative")
    assert_allclose(days.values, np.array(gains) / 1000, rtol=0, atol=0)


def test_a_daily_meter_does_not_pass_for_a_half_hourly_one_with_gaps(read):
    days, report = read(table([1] * 48) + rows([20, 30] * 5, minutes=1440, meter="b"))
    assert (list(days.groups), report.readings_left_out) == (["a"], 10)


def test_the_unit_may_stand_above_the_header_or_in_a_column(read):
    assert read(["Unit: W", *table([500, 500], "value")])[0].totals == [0.5]
    assert read(["Contract power (kW),6.9", *table([500, 500], "value")])[0].totals == [1000]
    assert read(table(["2,Import (kW)"] * 2, "value,read type"))[0].totals == [2]


def test_threads_fill_the_same_slots_as_one_does(read, monkeypatch):
    random = np.random.default_rng(0)
    lines = ["meter,time,kwh", *(row for meter in "abc" for row in rows(random.integers(0, 9, 500), meter=meter))]
    alone, _ = read(lines, period="2d")
    monkeypatch.setattr("wordmeter.kernels.POINTS_PER_THREAD", 100)
    monkeypatch.setattr("wordmeter.kernels.thread_count", lambda: 3)
    together, _ = read(lines, period="2d")
    assert_array_equal(together.values, alone.values)
    assert_array_equal(together.totals, alone.totals)
