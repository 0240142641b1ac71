"""Cells and names that look like something else, and would give a wrong result without a word."""

import json
from datetime import datetime, timedelta
from string import ascii_uppercase

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from wordmeter import read_series
from wordmeter.errors import InputError

NAN = np.nan
STEP = timedelta(minutes=30)
TIMES = [datetime(2024, 1, 15) + slot * STEP for slot in range(48)]
KWH = np.tile([0.25, 1.5, 0.75], 16)


def day(header, row="{t},{v}", factor=1):
    cells = ({"t": time, "end": time + STEP, "v": kwh * factor} for time, kwh in zip(TIMES, KWH, strict=True))
    return [*header.split("\n"), *(row.format(**each) for each in cells)]


def assert_is_the_day(batch):
    assert list(batch.ids) == ["meter/2024-01-15"]
    assert_allclose(batch.values, KWH)


@pytest.mark.parametrize(
    ("header", "factor"),
    [
        ("time,Energy (kW-hr)", 1),
        ("time,kW hours", 1),
        ("time,Watt-hrs", 1000),
        ("time,кВт·год", 1),
        ("time,Verbrauch/kWh", 1),
        ("time,kWh/h", 2),
        ("time,kW (hr avg)", 2),
        ("PV system (kW),5.2 kWp\ntime,value", 1),
        ("time,Mains (kWatts)", 2),
        ("time,Wirkleistung", 2),
        ("time,Usage w/ solar", 1),
        ("time,12 W Main St", 1),
        ("Lastgang in kW\ntime,value", 2),
        ("Maßeinheit: kW\ntime,value", 2),
        ("Consumption 2024 (Wh)\ntime,value", 1000),
        ("Contracted power in kW\nConnection of 9 kW\ntime,value", 1),
        ("Name,John W Smith\nAddress,Unit 4 Main St W\nFlat,WH1\ntime,value", 1),
        ("time,Phase 1 W Avg", 2000),
        ("System size (kW): 5.2\nTotal consumption (MWh): 3.2\ntime,value", 1),
        ("Prices in EUR/MWh\nBuilding 7 (W wing)\ntime,value", 1),
        ("time,Phase C / kWh", 1),
        ("time,power w l1", 2000),
        ("time,Meter 1 W Import", 2000),
        ("Verbrauch in KW 3\ntime,value", 1),
        ("Electricity use in W Sussex\nUsage report (W. Smith)\ntime,value", 1),
        ("Datum,Wert\n[TT.MM.JJJJ],[kW]", 2),
    ],
)
def test_a_unit_is_told_from_the_words_around_it(read, header, factor):
    assert_is_the_day(read(day(header, factor=factor))[0])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time,Amount,Tariff (p/kWh)", "{t},{v},28.5"),
        ("Aika;Summa;Spot (c/kWh)", "{t};{v};9.5"),
        ("time,Amount,gCO2/kWh", "{t},{v},180"),
        ("Datum;Wert;Kennzeichen", "{t};{v};W"),
        ("time,kwh,Site temperature", "{t},{v},{t.hour}"),
        ("time,Solar (kWh),irradiance", "{t},{v},{t.hour}"),
        ("Zeit;Verbrauch;Anschlussleistung;Scheinleistung (kVA)", "{t};{v};11;2"),
        ("time,kwh,Meter state", "{t},{v},s{t.minute}"),
        ("date,time,AM/PM,kwh", "{t:%F,%I:%M,%p},{v}"),
        ("time,kwh,Shift", "{t},{v},{t:%p}"),
        ("time,kwh,half", "{t:%F %I:%M %p},{v},{t:%p}"),
        ("Date;Créneau;kWh", "{t:%F;%Hh%M};{v}"),
        ("time,kwh", "{t:%y%m%d%H%M},{v}"),
        ("time,kwh", "{t:%y%m%d%H%M%S},{v}"),
    ],
)
def test_a_column_is_not_given_the_part_that_it_only_resembles(read, header, row):
    assert_is_the_day(read(day(header, row))[0])


@pytest.mark.parametrize("name", ["Endzeit", "Eindtijd", "Sluttid", "Til", "stop_time", "INTERVALENDING", "Horodate"])
def test_a_header_may_say_that_times_are_ends_in_other_words(read, name):
    batch, _ = read([f"{name},kwh", *day("", "{end},{v}")[3:]])
    assert_allclose(batch.values, [NAN, NAN, *KWH[2:]])


def test_a_date_and_an_hour_in_digits_are_no_unix_time(read):
    batch, _ = read(["time,kwh", *(f"20240115{hour:02},{hour % 3}" for hour in range(24))])
    assert (list(batch.ids), batch.step) == (["meter/2024-01-15"], 3600)


def test_times_that_a_spreadsheet_added_up_still_start_their_intervals(read):
    times = [time - timedelta(seconds=at > 2) for at, time in enumerate(TIMES)]
    assert_is_the_day(read(["time,kwh", *(f"{time},{kwh}" for time, kwh in zip(times, KWH, strict=True))])[0])


def test_days_in_utc_are_pointed_out(read):
    assert "`timezone`" in read(day("time,kwh", "{t}Z,{v}"))[1].notes[0]


def wide(corner, name, date="2024-01-15", cell="{v}", factor=1):
    numbered = [name.format(t=time, end=time + STEP, n=at + 1, share=at / 48) for at, time in enumerate(TIMES)]
    return [",".join([corner, *numbered]), ",".join(day(date, cell, factor))]


@pytest.mark.parametrize(
    "lines",
    [
        wide("date", "{end:%H%M}"),
        wide("date", "{share:.6f}"),
        wide("date", "kVArh_{n},kWh_{n}", cell="9,{v}"),
        wide("date", "price_{n},h{n}", cell="9,{v}"),
        wide("date", "{t:%R},q{n}", cell="{v},1"),
        wide("date", "kWh_{n},q{n}", cell="{v},1"),
        wide("date", "{t:%R},{t:%R} flag", cell="{v},A"),
        wide("date", "Voltage {t:%R}"),
        wide("date", "h{n},q{n}", cell="{v},"),
        wide("Date / kW", "{t:%R}", factor=2),
        wide("year,month,day", "p{n}", date="2024,1,15"),
    ],
)
def test_a_row_of_a_day_keeps_its_readings_in_their_slots(read, lines):
    assert_is_the_day(read(lines)[0])


MARCH = [datetime(2024, 3, date) for date in range(1, 21)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (day("Aika,Summa,Solar", "{t},{v},2"), "`value_column`"),
        ([*day("time,kwh,Outdoor", "{t},No data,5"), "2024-01-16 00:00,0.5,5"], "`missing=No data`"),
        (day("time,Value (kWh),unit", "{t},{v},Wh"), "Choose with `unit`"),
        (day("date,Bloque,kwh", "{t:%F,B%H%M},{v}"), "`time_column`"),
        (wide("date", "Q{n},V{n}", cell="1,{v}"), "two sets of columns"),
        (["time\tWh", "2024-01-15 00:00\t656", "2024-01-15 00:30\t1.020"], "decimals or thousands"),
        (wide("date", "{t:%R}", date="01.07.2024"), "The date '01.07.2024 00:00' may"),
        (["date,hour,kwh", "2024-01-15,0,1", "2024-01-15,NaN,2", "2024-01-15,2,3"], "Row 3 has the time"),
        (["time,kwh", "24/01/13 00:00,1", "24/01/14 00:00,2"], "four digits"),
        (["time,kwh", *(f"{date:{'%Y-%d-%m' if date.day <= 12 else '%F'}},1" for date in MARCH)], "swapped"),
        (["Sa 13.01.2024 00:00;0.5", "Sa 13.01.2024 00:30;0.7"], "No times were found"),
        ("\n".join(day("time;Мощность, кВт", "{t};{v}")).encode("cp1251"), "UTF-8"),
        ("东,0.5,0.7\n西,0.2,0.1\n东,0.3,0.4".encode("gbk"), "UTF-8"),
        (["Wh", "1,250", "1,310", "2,040"], "decimals or thousands"),
        (["0.5 W,0.7 W", "1.5 kW,0.2 kW"], "several units"),
    ],
)
def test_what_reads_two_ways_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_the_firsts_of_some_months_are_not_taken_for_swapped_days(read):
    assert len(read(["date,kwh", "2024-01-01,3", "2024-02-01,1", "2024-03-01,2"])[0].values) == 3


@pytest.mark.parametrize("above", [[], ["kwh"]])
@pytest.mark.parametrize("cell", ["0.2x3", "O.25", "12x", "about 0.5", "<0.01", "#VALUE!", "ERR", "-inf"])
def test_a_spoilt_first_reading_is_no_header(read, above, cell):
    lines = [*above, cell, "0.5", "0.25"]
    with pytest.raises(InputError, match=f"Row {len(above) + 1} has the value"):
        read(lines)
    assert_array_equal(read(lines, missing=cell)[0].values, [NAN, 0.5, 0.25])


@pytest.mark.parametrize("first", ["0.2x3,0.5", "ERR,0.5", "#REF!,#REF!"])
def test_a_spoilt_first_series_is_no_title(read, first):
    with pytest.raises(InputError, match="Row 1 has the value"):
        read([first, "0.1,0.2", "0.3,0.4"])


@pytest.mark.parametrize(
    ("lines", "remark"),
    [
        (["oops", "0.5", "0.25"], "'oops' is read as the header"),
        (["x024-01-15 00:00,0.5", "2024-01-15 00:30,0.5", "2024-01-15 01:00,0.7"], "left out: 'x024"),
        (["0.1,0.2,0.3", "0.4,0.5,"], "write a gap there as NaN"),
    ],
)
def test_what_may_have_been_a_reading_is_pointed_out(read, lines, remark):
    assert remark in read(lines)[1].notes[0]


COLUMN = pd.Series([NAN, 0.5, NAN, 0.25, 1.5], name="kwh")


@pytest.mark.parametrize(
    "content",
    [
        COLUMN.to_csv(index=False, header=False),
        COLUMN.to_csv(index=False, header=False, na_rep="#N/A"),
        COLUMN.to_csv(header=False, na_rep="NaN"),
        COLUMN.to_csv(index=False) + "\n\n",
        COLUMN.to_csv() + "\r\n\r\n",
        'My home\n""\n' + COLUMN.to_csv(index=False, header=False, na_rep="NaN"),
        COLUMN.to_csv(index=False).replace("\n", "\n\n"),
        COLUMN.to_csv(index=False, sep=";", decimal=","),
        COLUMN.to_frame().assign(temperature=5, price=0.3).to_csv(index=False),
    ],
)
def test_a_column_keeps_its_gaps_and_gains_nothing(read, content):
    batch, _ = read(content)
    assert len(batch) == 1
    assert_array_equal(batch.values, COLUMN)


def test_a_series_does_not_end_in_its_own_total(read):
    assert_array_equal(read(["night,noon,total", "1,2,3", "4,5,9"])[0].values, [1, 2, 4, 5])


def test_an_index_with_no_header_is_no_reading(read):
    assert_array_equal(read(pd.DataFrame(KWH.reshape(-1, 4)).to_csv(header=False))[0].values, KWH)


@pytest.mark.parametrize(
    ("lines", "values"),
    [
        ([",0.5,0.3", "0.1,0.2,0.4", "0.3,0.2,0.1"], [NAN, 0.5, 0.3, 0.1, 0.2, 0.4, 0.3, 0.2, 0.1]),
        (["a,b,c", ",0,1", "4,5,6", "7,8,9"], [NAN, 0, 1, 4, 5, 6, 7, 8, 9]),
        (["NaN,0.5,0.3", "0,1,2", "0.3,0.2,0.1"], [NAN, 0.5, 0.3, 0, 1, 2, 0.3, 0.2, 0.1]),
        (["-,0.5"], [NAN, 0.5]),
        ([",kwh", "0,1", "1,0.9", "2,0.2"], [1, 0.9, 0.2]),
    ],
)
def test_small_readings_are_not_taken_for_numbered_columns(read, lines, values):
    assert_array_equal(read(lines)[0].values, values)


def test_a_line_that_begins_with_a_gap_or_a_number_sign_is_no_comment(read):
    assert_array_equal(read(["0.1,0.2", "# a remark", "#N/A,0.4"])[0].values, [0.1, 0.2, NAN, 0.4])
    assert list(read(["#1,0.1,0.2", "#2,0.3,0.4"])[0].ids) == ["#1", "#2"]


def test_a_no_break_space_makes_no_second_meter(read):
    lines = ["meter,time,kwh", "Flat 1,2024-01-15 00:00,1", "Flat\u00a01,2024-01-15 00:30,2"]
    assert list(read(lines)[0].groups) == ["Flat 1"]


def test_json_records_may_be_keyed_by_their_numbers(read):
    records = {at: {"time": str(time), "kwh": KWH[at]} for at, time in enumerate(TIMES)}
    assert_is_the_day(read(json.dumps(records))[0])


@pytest.mark.parametrize("mark", ["-999", "-9999", "-999.9"])
@pytest.mark.parametrize("with_times", [True, False])
def test_a_loggers_mark_for_no_reading_is_never_taken_for_an_export(read, mark, with_times):
    lines = day("time,kwh") if with_times else day("kwh", "{v}")
    lines[4] = lines[4].replace("0.25", mark)
    with pytest.raises(InputError, match=f"pass `missing={mark}`"):
        read(lines)
    assert np.isnan(read(lines, missing=[mark])[0].values[3])
    assert read(lines, missing=["none"])[0].values[3] == float(mark)


def test_an_export_of_999_among_others_is_a_reading(read):
    assert_array_equal(read(["Wh", "310", "-999", "-640", "20"])[0].values, [310, -999, -640, 20])


def test_a_row_of_gaps_with_no_id_does_not_shift_the_rows_after_it(read):
    rows = np.array([[0.5, 1.5, 2.5], [NAN, NAN, NAN], [3.5, 4.5, 5.5]])
    assert_array_equal(read([",".join(map(str, row)) for row in rows])[0].values, rows.ravel())
    assert_array_equal(read_series(pd.DataFrame(rows)).values, rows.ravel())


def test_a_labelled_row_of_gaps_is_not_taken_for_padding(read):
    batch, _ = read(["1\t0.5\t1.5", "2\tNaN\tNaN", "1\t2.5\tNaN"])
    assert (batch.lengths.tolist(), batch.labels.tolist()) == ([2, 2, 1], [1, 2, 1])


def test_one_late_stamp_does_not_turn_ends_into_starts(read):
    times = [time + STEP - timedelta(seconds=at != 9) for at, time in enumerate(TIMES)]
    assert_is_the_day(read(["time,kwh", *(f"{time},{kwh}" for time, kwh in zip(times, KWH, strict=True))])[0])


def test_a_data_frame_with_numbered_columns_comes_back_from_its_json(read):
    assert_array_equal(read(pd.DataFrame(KWH.reshape(-1, 16)).to_json())[0].values, KWH)
    by_meter = pd.DataFrame({1001: KWH, 1002: KWH}, TIMES).to_json(date_format="iso")
    assert list(read(by_meter)[0].groups) == ["1001", "1002"]


def test_no_meter_is_lost_for_its_name(read):
    assert len(read(day("time,Kennedy,Blindern", "{t},{v},{v}"), id_column="header")[0]) == 2
    assert len(read([*day("State,time,load", "NSW,{t},{v}"), *day("", "VIC,{t},{v}")[1:]])[0]) == 2


@pytest.mark.parametrize("above", ["# logger v1.2", "##########\n# my data\n##########", "PM2.5", "Room 1.02"])
def test_a_remark_or_a_name_above_a_column_is_no_reading(read, above):
    assert_array_equal(read([above, "0.5", "0.25"])[0].values, [0.5, 0.25])


def test_a_length_in_hours_is_no_time_of_day(read):
    batch, _ = read(["date,hour,kwh,resolution", *(f"2024-01-15,{hour},{hour % 3},1h" for hour in range(24))])
    assert_array_equal(batch.values, np.arange(24) % 3)


def test_between_commas_a_point_marks_decimals(read):
    assert_array_equal(read(["id,a,b,c", "x,100,120,99.125"])[0].values, [100, 120, 99.125])


@pytest.mark.parametrize(("column", "names"), [("Wohneinheit", ["W1", "W2"]), ("Bereich", ["Lager", "Produktion"])])
def test_flats_and_workshops_are_meters_and_no_units_or_exports(read, column, names):
    rows = [row for name in names for row in day("", name + ",{t},{v}")[1:]]
    assert list(read([f"{column},Zeit,kWh", *rows])[0].groups) == names


def test_daily_readings_of_24_places_are_not_the_hours_of_one(read):
    rows = [f"2024-01-{date},{letter}town,{date % 2}" for date in (15, 16) for letter in ascii_uppercase[:24]]
    assert len(set(read(["date,city,kwh", *rows])[0].groups)) == 24


def test_a_few_numbers_after_the_name_of_an_id_are_a_header(read):
    assert list(read(["id,0,8,16", "a,0.1,0.2,0.3", "b,0.2,0.3,0.4"])[0].ids) == ["a", "b"]


def test_json_columns_keyed_by_meter_are_not_taken_for_rows(read):
    with pytest.raises(InputError):
        read(pd.DataFrame(KWH.reshape(2, -1), ["north", "south"]).to_json())


def test_a_json_body_may_give_dates_with_no_times(read):
    body = {"series": [[1, 2]], "timestamps": [["2024-01-15", "2024-01-16"]]}
    midnights = body | {"timestamps": [["2024-01-15T00:00", "2024-01-16T00:00"]]}
    assert_array_equal(read(json.dumps(body))[0].times, read(json.dumps(midnights))[0].times)


@pytest.mark.parametrize("name", ["Demand", "TOTALDEMAND", "peak_demand", "Demanda"])
def test_a_demand_with_no_unit_is_refused_until_its_kind_is_given(read, name):
    with pytest.raises(InputError, match="`kind=power` or `kind=energy`"):
        read(day(f"time,{name}"))
    assert_is_the_day(read(day(f"time,{name}"), kind="energy")[0])
    assert_is_the_day(read(day(f"time,{name}", factor=2), kind="power")[0])
    assert_is_the_day(read(day(f"time,{name}", factor=2), unit="kW")[0])


def test_a_demand_needs_no_option_where_the_file_settles_it(read):
    assert_is_the_day(read(day("time,energy_demand"))[0])
    assert_is_the_day(read(day("time,Power demand", factor=2))[0])
    assert_allclose(read(day("time,Demand")[::2], stamp="start")[0].values, KWH[1::2])


@pytest.mark.parametrize("spelling", ["%y-%m-%d", "%d-%m-%y"])
def test_one_day_with_dashes_does_not_show_where_its_year_is(read, spelling):
    with pytest.raises(InputError, match="begin or end with its year"):
        read(day("time,kwh", f"{{t:{spelling} %R}},{{v}}"))
    assert_is_the_day(read(day("time,kwh", "{t:%d-%m-%y %R},{v}"), dayfirst=True)[0])


def test_days_that_follow_each_other_show_where_their_year_is(read):
    assert read(["time,kwh", "31-12-23 23:30,1", "01-01-24 00:00,2"])[0].ids[0] == "meter/2023-12-31"
    with pytest.raises(InputError, match="begin or end with its year"):
        read(["time,kwh", "23/12/31 23:30,1", "24/01/01 00:00,2"])


@pytest.mark.parametrize(
    ("lines", "remark"),
    [(day("time,load"), "`kind=power`"), (day("time,kwh", "{t:%d/%m/%y %R},{v}"), "year is taken to be last")],
)
def test_the_usual_of_two_meanings_is_taken_and_pointed_out(read, lines, remark):
    batch, report = read(lines)
    assert_is_the_day(batch)
    assert remark in report.notes[0]


@pytest.mark.parametrize(("title", "values"), [("", [310, 520, 480]), ("", [0, 0, 5] * 16), ("My home\n", KWH)])
def test_the_zero_that_pandas_puts_above_a_column_is_not_taken_for_a_reading(read, title, values):
    content = title + pd.Series(values).to_csv(index=False)
    with pytest.raises(InputError, match="header that pandas"):
        read(content)
    assert_array_equal(read(content, label_column="none")[0].values, [0, *values])


@pytest.mark.parametrize("values", [[0, 1, 2, 3], [0, 0, 9, 0, 1], [0, *[7, 5] * 11, 9]])
def test_a_column_may_begin_with_a_zero(read, values):
    assert_array_equal(read(list(map(str, values)))[0].values, values)


@pytest.mark.parametrize(("width", "index"), [(1, True), (2, False), (3, False), (3, True), (8, False)])
def test_a_title_as_wide_as_the_header_of_pandas_is_no_header(read, width, index):
    title = ",".join(["Site", *["Main Street"] * (width + index - 1)])
    assert_array_equal(read([title, pd.DataFrame(KWH.reshape(-1, width)).to_csv(index=index)])[0].values, KWH)


def test_whole_numbers_below_a_title_and_a_line_that_counts_are_refused(read):
    with pytest.raises(InputError, match="header that pandas"):
        read(["Site,Main Street,Leeds", "0,1,2", "310,520,480", "200,90,150"])
    assert_array_equal(read(["v0,v1,v2", "0,1,2", "3,4,5"])[0].values, range(6))


def test_a_failed_formula_does_not_turn_a_long_series_into_a_header(read):
    cells = [f"{value:.3f}" for value in np.linspace(0.1, 0.9, 30)]
    with pytest.raises(InputError, match="Row 1 has the value '#DIV/0!'"):
        read([",".join(["#DIV/0!", *cells[1:]]), *[",".join(cells)] * 3])


FULL_WIDTH = str.maketrans({sign: chr(ord(sign) + 0xFEE0) for sign in "0123456789.:/-"})


@pytest.mark.parametrize(
    "lines", [day("time,kwh"), day("date,time,kwh", "{t:%Y/%m/%d,%R},{v}"), wide("date", "{t:%R}"), day("kwh", "{v}")]
)
def test_full_width_digits_are_read_as_the_usual_ones(read, lines):
    batch, usual = read([line.translate(FULL_WIDTH) for line in lines])[0], read(lines)[0]
    assert_array_equal(batch.values, KWH)
    assert_array_equal(batch.ids, usual.ids)


def test_an_id_keeps_its_full_width_digits_and_a_footnote_is_no_digit(read):
    name = "1".translate(FULL_WIDTH)
    assert read(day("meter,time,kwh", name + ",{t},{v}"))[0].groups == [name]
    with pytest.raises(InputError, match="Row 2 has the value"):
        read(["time,kwh", "2024-01-15 00:00,0.5\N{SUPERSCRIPT ONE}", *day("")[2:]])
