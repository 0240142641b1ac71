import io
import json
import re
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from wordmeter.errors import InputError
from wordmeter.reader import dates
from wordmeter.reader.codes import Coder
from wordmeter.reader.read import read_series
from wordmeter.reader.report import Report

HOUR = timedelta(hours=1)
DAY = [(datetime(2024, 1, 15) + hour * HOUR, [0.25, 1.5, 0.75][hour % 3]) for hour in range(24)]
VALUES = [value for _, value in DAY]
RECORDS = [{"time": str(time), "value": value} for time, value in DAY]


def lines(header, row):
    cells = ({"t": time, "end": time + HOUR, "unix": 1705276800 + 3600 * time.hour, "v": value} for time, value in DAY)
    return [header] * bool(header) + [row.format(**each) for each in cells]


@pytest.mark.parametrize(
    ("header", "row", "meter"),
    [
        ("Consumption (kWh), Start, End", "{v}, {t}, {end}", "meter"),
        ("id,meter_id,read_at,kwh,created_at", "{t.hour},7,{t},{v},{end}", "7"),
        ("tunnus;alkuaika;määrä", "643007572000000001;{t};{v}", "643007572000000001"),
        ("name,time,kwh", "Ann,{t},{v}", "Ann"),
        ("", "1001,{t},{v}", "1001"),
        ("Jahr;Monat;Tag;Stunde;kWh", "{t:%Y;%m;%d;%H};{v}", "meter"),
        ("Dato;Tid;kWh", "{t:%d.%m.%Y;%H.%M};{v}", "meter"),
        ("date,hour,kwh", "{t:%F,%H}-{end:%H},{v}", "meter"),
        ("日時,使用量", "{t.year}年{t.month}月{t.day}日 {t:%H:%M},{v}", "meter"),
        ("fecha;consumo", "15 de enero de 2024 {t:%H:%M};{v}", "meter"),
        ("time,kwh", "Mon Jan 15 {t:%T} 2024,{v}", "meter"),
        ("time,kwh", "Mon Jan 15 2024 {t:%T} GMT+0100 (Central European Standard Time),{v}", "meter"),
        ("time,2024-01-15,2024-01-16", "{t:%H:%M},{v},", "meter"),
    ],
)
def test_an_ordinary_day_needs_no_option(read, header, row, meter):
    batch, _ = read(lines(header, row))
    assert list(batch.ids) == [f"{meter}/2024-01-15"]
    assert_allclose(batch.values, VALUES)


@pytest.mark.parametrize("name", ["{t:%I %p}", "{t.hour}-{end.hour}"])
def test_a_header_may_name_whole_hours(read, name):
    batch, _ = read([",".join(lines("date", name)), ",".join(lines("2024-01-15", "{v}"))])
    assert_allclose(batch.values, VALUES)


@pytest.mark.parametrize(
    ("header", "row", "options", "meters"),
    [
        ("time,house_b,house_a,total", "{t},{v},2,9", {}, ["house_a", "house_b"]),
        (",MT_002,MT_001", "{t},{v},2", {}, ["MT_001", "MT_002"]),
        ("ts,1002,1001", "{unix},{v},2", {}, ["1001", "1002"]),
        ("date,time,bob,ann", "{t:%F,%R},{v},2", {"id_column": "header"}, ["ann", "bob"]),
        ("time,b,a,c", "{t},{v},2,9", {"id_column": "header", "value_column": ["b", "a"]}, ["a", "b"]),
    ],
)
def test_each_column_may_be_a_meter(read, header, row, options, meters):
    batch, report = read(lines(header, row), **options)
    assert (list(batch.groups), report.layout) == (meters, "meters")
    assert_allclose(batch.values, [2] * 24 + VALUES)


@pytest.mark.parametrize("names", ["a,b", "L1,L2", "180,280", "import_kwh,export_kwh", "meter_t1,meter_t2"])
def test_columns_that_may_be_channels_are_not_taken_for_meters(read, names):
    with pytest.raises(InputError, match="value_column"):
        read(lines(f"time,{names}", "{t},{v},2"))


def test_a_column_per_meter_needs_no_times(read):
    batch, _ = read(["meter_1,meter_2", "1,4", "2,", "3,6"])
    assert list(batch.ids) == ["meter_1", "meter_2"]
    assert_array_equal(batch.values, [1, 2, 3, 4, np.nan, 6])


@pytest.mark.parametrize(
    "document",
    [
        [list(record.values()) for record in RECORDS],
        {"data": [[1705276800000 + 3_600_000 * time.hour, value] for time, value in DAY]},
        {str(time): value for time, value in DAY},
        {"value": {str(time): value for time, value in DAY}},
        {name: dict(enumerate(record[name] for record in RECORDS)) for name in RECORDS[0]},
        {"columns": ["value"], "index": [str(time) for time, _ in DAY], "data": [[value] for value in VALUES]},
        {"result": {"readings": RECORDS}},
        {"meters": [{"id": "meter", "readings": RECORDS}]},
    ],
)
def test_json_is_read_in_its_usual_shapes(read, document):
    batch, _ = read(json.dumps(document))
    assert list(batch.ids) == ["meter/2024-01-15"]
    assert_allclose(batch.values, VALUES)


def test_an_envelope_may_name_the_unit_in_a_part_of_its_own(read):
    assert read(json.dumps({"meta": {"unit": "Wh"}, "readings": RECORDS}))[1].file_unit == "Wh"


def test_a_list_of_readings_may_go_by_any_usual_name(read):
    records = [{"meter": "a", "kwh": [1, 2]}, {"meter": "b", "kwh": [3]}]
    for batch in (read(json.dumps(records))[0], read_series(pl.DataFrame(records))):
        assert (list(batch.ids), list(batch.lengths)) == (["a", "b"], [2, 1])


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ('```json\n{"series": [[1, 2]]}\n```', "JSON alone"),
        ("/* two\nlines */\n// more\n[[1, 2]]", "JSON alone"),
        ('{"series": [[1, 2]] // two\n}', "no comments"),
        ('{"serie": [[1, 2]]}', "No such field"),
        ("month,kwh\n2024-01,1\n2024-02,2", "No times were found"),
        ("time,kwh\n2024-01-15 00:00,99999.001\n2024-01-15 01:00,99999.003\n2024-01-15 02:00,99999.013", "cumulative"),
    ],
)
def test_a_refusal_says_what_to_do(read, content, advice):
    with pytest.raises(InputError, match=advice):
        read(content)


def test_a_header_may_give_the_offset_from_utc(read):
    batch, _ = read(lines("Time (GMT-05:00),kwh", "{t},{v}"), timezone="America/New_York")
    assert_allclose(batch.values, VALUES)


def test_milliwatts_are_not_taken_for_megawatts(read):
    batch, _ = read(lines("time,power_mW", "{t},{v}"))
    assert batch.unit is None
    assert_allclose(batch.values, VALUES)


def test_two_numbered_hours_show_their_step(read):
    batch, _ = read(["date,hour,kwh", "2024/01/01,1,1", "2024/01/01,24,2"])
    assert list(batch.ids) == ["meter/2024-01-01"]
    assert_array_equal(batch.values, [1, *[np.nan] * 22, 2])


def test_a_short_table_s_key_is_not_its_meter(read):
    assert len(read(lines("id,time,kwh", "{t.hour},{t},{v}")[:4])[0]) == 1


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("1\n\n3\n4\n", [1, np.nan, 3, 4]),
        ("1\n\n3\n\n4\n", [1, 3, 4]),
        (",kwh\n0,5\n1,7\n", [5, 7]),
        ("[5,7]", [5, 7]),
        ("My home\n\n5\n7\n", [5, 7]),
    ],
)
def test_one_column_is_one_series(read, content, values):
    batch, _ = read(content)
    assert len(batch) == 1
    assert_array_equal(batch.values, values)


def test_serial_numbers_before_readings_are_ids(read):
    assert list(read(["1001,0.1,0.2", "1002,0.2,0.3"])[0].ids) == ["1001", "1002"]


def test_what_pandas_adds_to_parquet_is_ignored(read):
    frame = pl.DataFrame(RECORDS).select("time", x="value", meter=7.0, __index_level_0__=pl.int_range(24))
    frame.write_parquet(file := io.BytesIO())
    assert list(read(file.getvalue())[0].ids) == ["7/2024-01-15"]


LONG = pd.DataFrame(DAY, columns=["time", "kwh"]).assign(meter="meter")
PANDAS = {
    "long": LONG,
    "indexed": LONG.set_index(["meter", "time"]),
    "a column": LONG.set_index("time")["kwh"].rename(None),
    "numbers among words": LONG.assign(kwh=[str(VALUES[0]), *VALUES[1:]]),
    "wide": LONG.assign(date=LONG.time.dt.date, time=LONG.time.dt.time).pivot_table("kwh", ["meter", "date"], "time"),
    "lists": pd.DataFrame({"id": ["meter/2024-01-15"], "values": [VALUES]}, index=[7]),
}


@pytest.mark.parametrize("shape", PANDAS)
def test_pandas_frames_are_read_in_their_usual_shapes(shape):
    batch = read_series(PANDAS[shape])
    assert list(batch.ids) == ["meter/2024-01-15"]
    assert_allclose(batch.values, VALUES)


@pytest.mark.parametrize(("width", "index"), [(2, False), (4, False), (4, True), (1, True)])
def test_the_header_that_pandas_makes_up_is_no_series(read, width, index):
    assert_allclose(read(pd.DataFrame(np.reshape(VALUES, (-1, width))).to_csv(index=index))[0].values, VALUES)


@pytest.mark.parametrize(
    ("content", "doubt"),
    [("1,5\n2\n3\n4", "decimal comma"), ("0,1,2\n5,2,1", "header that pandas"), ("0\n0.5\n1.0", "header that pandas")],
)
def test_bare_numbers_that_read_two_ways_need_an_option(read, content, doubt):
    with pytest.raises(InputError, match=doubt):
        read(content)
    assert_array_equal(read(content, label_column="none")[0].values, np.array(re.split("[,\n]", content), float))


def test_a_line_that_counts_up_can_be_kept_as_a_series(read):
    assert len(read("0,1,2\n0.5,2,1", label_column="none")[0]) == 2


def stacked(*banners):
    tables = [
        [banner, *lines("time,kwh", f"2024-01-{day} {{t:%R}},{{v}}"), "Total,20", ""]
        for day, banner in enumerate(banners, 15)
    ]
    return [line for table in tables for line in table]


@pytest.mark.parametrize("banners", [("Meter: 2001", "Meter: 2002"), ("Meter,A", "Meter,B"), ("Kitchen", "Garage")])
def test_tables_under_different_names_are_not_taken_for_one_meter(read, banners):
    with pytest.raises(InputError, match="different meters"):
        read(stacked(*banners))
    assert list(read(stacked(*banners), id_column="block")[0].ids) == ["1/2024-01-15", "2/2024-01-16"]


@pytest.mark.parametrize("banner", ["Meter 7 page {}", "Meter 7 on 2024-01-{}", "Used {}.5 kWh"])
def test_the_pages_of_one_meter_are_read_as_one(read, banner):
    assert list(read(stacked(banner.format(15), banner.format(16)))[0].groups) == ["meter", "meter"]


def test_the_quick_way_with_iso_times_agrees_with_the_general_one():
    texts = [
        f"{date}{joint}23:59:07{fraction}{zone}"
        for date in ("1969-12-31", "2024-02-29", "2023-02-29")
        for joint in " T"
        for fraction in ("", ".5", ".1234567")
        for zone in ("", "Z", "+05:45", "-00:30", "-03:30")
    ]
    quick = dates.parse_dates(pl.Series(texts), None, Report())
    general = dates.parse_dates(pl.Series([*texts, "Total"]), None, Report())
    assert quick.equals(general[:-1])


def test_a_code_leads_back_to_its_cell_across_chunks():
    coder, random = Coder(), np.random.default_rng(0)
    chunks = [pl.Series(random.integers(size, size=5000)).cast(pl.String) for size in (10, 3000, 50, 9000)]
    for chunk in chunks:
        coder.add(chunk)
    assert coder.texts().gather(coder.take()).equals(pl.concat(chunks))


@pytest.mark.parametrize(
    ("time", "zone", "offsets"),
    [
        ("{t}Z", None, (0,)),
        ("{unix}", None, (0,)),
        ("{t}", None, ()),
        ("{t}+01:00", None, (3600,)),
        ("{t}Z", "UTC", ()),
    ],
)
def test_days_that_are_cut_as_written_for_want_of_a_zone_keep_their_offsets(read, time, zone, offsets):
    assert read(lines("time,kwh", time + ",{v}"), timezone=zone)[0].utc_offsets == offsets


@pytest.mark.parametrize("labels", [["1", "2"], [1, 2]])
@pytest.mark.parametrize("kind", [object, "category"])
def test_a_frames_labels_keep_their_type(labels, kind):
    frame = pd.DataFrame({"class": pd.Series(labels, dtype=kind), "t0": [0.5, 1.5], "t1": [2.5, 3.5]})
    assert read_series(frame, label_column="class").labels.tolist() == labels
