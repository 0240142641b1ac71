"""Zones, clock changes, and which end of an interval a time is."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from wordmeter.errors import InputError

AUTUMN, SPRING = "2024-10-27", "2024-03-31"
SPELLINGS = {
    "local": lambda moment: f"{moment:%Y-%m-%d %H:%M}",
    "offset": lambda moment: moment.isoformat(),
    "utc": lambda moment: f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
    "unix": lambda moment: f"{moment.timestamp():.0f}",
    "unix ms": lambda moment: f"{moment.timestamp() * 1000:.0f}",
    "named": lambda moment: f"{moment:%d %b %Y %H:%M %Z}",
}


def moments(date, zone="Europe/London", minutes=30):
    """Return the bounds of a local day's intervals."""
    start = datetime.fromisoformat(date).replace(tzinfo=ZoneInfo(zone))
    first, last = start.timestamp(), (start + timedelta(days=1)).timestamp()
    return [datetime.fromtimestamp(at, ZoneInfo(zone)) for at in np.arange(first, last + 1, minutes * 60)]


def table(times, values, spelling="local"):
    rows = (f"{SPELLINGS[spelling](time)},{value}" for time, value in zip(times, values, strict=False))
    return ["time,kwh", *rows]


def by_clock(starts, values, slots=48):
    """Average the readings of each clock slot, the naive way."""
    found = [[] for _ in range(slots)]
    for start, value in zip(starts, values, strict=False):
        found[(start.hour * 60 + start.minute) * slots // 1440].append(value)
    return [np.mean(slot) if slot else np.nan for slot in found]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(("date", "total", "gaps"), [(AUTUMN, 50, []), (SPRING, 46, [2, 3])])
def test_a_day_with_a_clock_change_has_48_slots_and_its_true_total(read, spelling, date, total, gaps):
    days, _ = read(table(moments(date)[:-1], [1] * 50, spelling), timezone="Europe/London")
    assert list(days.ids) == [f"meter/{date}"]
    assert list(np.flatnonzero(np.isnan(days.values))) == gaps
    assert (len(days.values), np.nanmin(days.values), np.nanmax(days.values)) == (48, 1, 1)
    assert days.totals == [total]


@pytest.mark.parametrize("spelling", ["local", "offset", "utc"])
@pytest.mark.parametrize("date", [AUTUMN, SPRING])
@pytest.mark.parametrize("way", ["start", "end", "register"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("minutes", [30, 60])
def test_every_reading_lands_in_its_clock_slot(read, spelling, date, way, order, minutes):
    bounds = moments(date, minutes=minutes)
    energy = np.random.default_rng(0).integers(1, 99, len(bounds) - 1)
    times, values, options = {
        "start": (bounds[:-1], energy, {}),
        "end": (bounds[1:], energy, {"stamp": "end"}),
        "register": (bounds, np.r_[0, energy.cumsum()] + 500, {"kind": "cumulative"}),
    }[way]
    days, _ = read(table(times[::order], values[::order], spelling), timezone="Europe/London", **options)
    assert_allclose(days.values, by_clock(bounds, energy, 1440 // minutes))
    assert days.totals == [energy.sum()]


def test_offsets_alone_keep_the_repeated_hour(read):
    days, report = read(table(moments(AUTUMN)[1:], [1] * 50, "offset"), stamp="end")
    assert (list(days.totals), report.repeated_slots, report.missing_slots) == ([50], 2, 0)


def test_an_interleaved_repeated_hour_keeps_both_readings(read):
    rows = [f"{AUTUMN} 02:{minute:02},{value}" for minute in (0, 15, 30, 45) for value in (1, 3)]
    days, _ = read(["time,kwh", *rows], timezone="Europe/Brussels")
    assert_array_equal(days.values[8:12], 2)
    assert days.totals == [16]


def test_end_stamps_may_write_the_repeated_hour_by_the_clock_that_it_began_on(read):
    times = ["01:30", "02:00", "02:30", "03:00", "02:30", "03:00", "03:30"]
    rows = [f"{AUTUMN} {time},{value}" for time, value in zip(times, [1, 2, 3, 4, 7, 8, 9], strict=True)]
    days, _ = read(["time,kwh", *rows], timezone="Europe/Paris", stamp="end")
    assert_array_equal(days.values[2:7], [1, 2, 5, 6, 9])


def test_an_export_sent_twice_counts_the_repeated_hour_once(read):
    header, *rows = table(moments(AUTUMN)[:-1], np.arange(50) % 7)
    days, report = read([header, *rows, *rows], timezone="Europe/London")
    assert (days.totals, report.duplicates) == ([sum(np.arange(50) % 7)], 50)


def test_a_repeated_hour_with_no_zone_asks_for_one(read):
    with pytest.raises(InputError, match=r"Rows 4 and 6 .* `timezone`"):
        read(table(moments(AUTUMN)[:-1], np.arange(50) % 7))


@pytest.mark.parametrize("stamp", ["start", "end"])
def test_a_file_that_ignores_the_clock_change_keeps_its_clock(read, stamp):
    times = moments(SPRING, "UTC")[stamp == "end" :]
    days, _ = read(table(times, np.arange(48) % 5), timezone="Europe/London", stamp=stamp)
    assert_array_equal(days.values, np.arange(48) % 5)


def test_midnight_ends_the_day_before(read):
    days, _ = read(["time,kwh", "2024-01-01 23:30,1", "2024-01-02 00:00,2"], stamp="end")
    assert (list(days.ids), days.values[-1]) == (["meter/2024-01-01"], 2)


@pytest.mark.parametrize(
    "lines",
    [
        ["time,kwh", "2024/01/01 23:00,1", "2024/01/01 24:00,2"],
        ["interval_end,kwh", "2024-01-01 23:00,1", "2024-01-02 00:00,2"],
        ["time,kwh", "2024-01-01 22:59:59,1", "2024-01-01 23:59:59,2"],
        ["date,hour,kwh", *(f"2024-01-01,{hour},{1 + (hour == 24)}" for hour in range(1, 25))],
        ["date,hhmm_time,kwh", "2024-01-01,2300,1", "2024-01-01,2400,2"],
        table(moments("2024-01-01", minutes=60)[1:], [1] * 23 + [2]),
    ],
)
def test_a_file_can_show_that_its_times_are_ends(read, lines):
    days, report = read(lines)
    assert (list(days.ids), list(days.values[22:]), report.stamp) == (["meter/2024-01-01"], [1, 2], "end")


@pytest.mark.parametrize("options", [{}, {"stamp": "end"}])
@pytest.mark.parametrize(("date", "minutes"), [(AUTUMN, 60), (SPRING, 60), (AUTUMN, 30), ("2024-06-01", 15)])
def test_numbered_periods_count_from_midnight(read, date, minutes, options):
    bounds = moments(date, "Europe/Madrid", minutes)
    energy = np.arange(len(bounds) - 1) % 7
    rows = [f"{date};{number};{value}" for number, value in enumerate(energy, start=1)]
    days, _ = read(["date;period;kwh", *rows], timezone="Europe/Madrid", **options)
    assert_allclose(days.values, by_clock(bounds, energy, 1440 // minutes))


@pytest.mark.parametrize(("date", "hours"), [(AUTUMN, 25), (SPRING, 23)])
def test_a_day_of_23_or_25_numbered_hours_asks_for_the_zone(read, date, hours):
    rows = [f"{day},{hour},1" for day, last in (("2024-01-01", 24), (date, hours)) for hour in range(1, last + 1)]
    with pytest.raises(InputError, match=f"{date}.*`timezone`"):
        read(["date,hour,kwh", *rows])


def test_a_wide_row_may_have_a_spare_column_for_the_25th_hour(read):
    header = "date," + ",".join(f"H{hour}" for hour in range(1, 26))
    days, _ = read([header, "2024-10-26" + ",1" * 24 + ",", AUTUMN + ",1" * 25], timezone="Europe/Madrid")
    assert list(days.totals) == [24, 25]


def test_a_column_named_utc_goes_to_the_zone(read):
    days, _ = read(["time_utc,kwh", "2024-06-30 23:00,1", "2024-06-30 23:30,2"], timezone="Europe/London")
    assert (list(days.ids), list(days.values[:2])) == (["meter/2024-07-01"], [1, 2])


def test_a_midnight_that_follows_the_evening_of_its_date_ends_that_date(read):
    rows = [f"2024-01-0{day},{hour % 24:02}:00,{hour % 5}" for day in (1, 2) for hour in range(1, 25)]
    assert_array_equal(read(["date,time,kwh", *rows])[0].values, np.tile(np.arange(1, 25) % 5, 2))


def test_a_lone_end_stamp_at_midnight_belongs_to_the_day_before(read):
    for options in ({}, {"step": "30min"}):
        days, _ = read(["time,kwh", "2024-01-02 00:00,2"], stamp="end", **options)
        assert (list(days.ids), days.values[-1]) == (["meter/2024-01-01"], 2)
