"""The same readings, saved in the ways that people and spreadsheets save them."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from wordmeter.errors import InputError

TIMES = [datetime(2024, 1, 31) + timedelta(minutes=30 * slot) for slot in range(96)]
VALUES = (np.random.default_rng(0).gamma(2, 0.4, 96) * np.tile([1, 1, 1, 2000], 24)).round(2)
ROWS = [f"m1,{time:%Y-%m-%d %H:%M},{value}" for time, value in zip(TIMES, VALUES, strict=True)]
BODY = "\n".join(ROWS) + "\n"
PLAIN = "meter,time,kwh\n" + BODY


def assert_read_right(days):
    assert list(days.ids) == ["m1/2024-01-31", "m1/2024-02-01"]
    assert_array_equal(days.values, VALUES)


SAVED = {
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", " | "),
    "spaces": PLAIN.replace(" ", "T").replace(",", "   "),
    "BOM and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "all quoted": '"' + PLAIN.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "formula ids": PLAIN.replace("m1", '="m1"'),
    "title rows": "sep=,\nUsage report\nExported,2024-03-01\nAccount,12345,\n\n" + PLAIN,
    "a title shaped like data": "Saved,2024-03-01 12:00,96\n" + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n\n,,\n  \n", 3) + ",,\n",
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "a row of units": "METER,Time,Value\n,,kWh\n" + BODY,
    "a totals row": PLAIN + "Total,,1234.5\n",
    "a repeated header": PLAIN + PLAIN,
    "no header": BODY,
    "unknown names": "wer,wann,wieviel\n" + BODY,
    "a number for a name": "meter,time,1001\n" + BODY,
    "other separators in text": "time,meter,kwh,flags\n" + "".join(f"{row[3:19]},m1{row[19:]},A|B\n" for row in ROWS),
    "a row number": ",meter,time,kwh\n" + "".join(f"{at},{row}\n" for at, row in enumerate(ROWS)),
    "a row id": "reading_id,meter,time,kwh\n" + "".join(f"{at},{row}\n" for at, row in enumerate(ROWS)),
    "other columns": "meter,time,kwh,Cost (p),^note.*$\n" + BODY.replace("\n", ',3.5,"two\nlines"\n'),
    "a stray quote": "meter,time,kwh,note\n" + BODY.replace("\n", ',5" pipe\n'),
    "another encoding": "Zähler,time,kwh\n".encode("latin-1") + BODY.encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_an_ordinary_file_needs_no_option(read, way):
    assert_read_right(read(SAVED[way])[0])


@pytest.mark.parametrize(
    ("names", "spelling"),
    [
        ("time", "%Y-%m-%dT%H:%M:%S.0000000"),
        ("time", "%d/%m/%Y %H:%M"),
        ("time", "%m/%d/%y %I:%M:%S %p"),
        ("time", "%d.%m.%Y %H.%M"),
        ("time", "%d-%b-%y %H:%M"),
        ("time", '"%A, %B %d, %Y %I:%M%p"'),
        ("time", "%d%b%Y:%H:%M:%S"),
        ("time", "%Y%m%d%H%M"),
        ("time", "%Y%m%dT%H%M%SZ"),
        ("time", "%Y-%m-%d %H:%M-05:00"),
        ("time,date", "%H:%M,%d/%m/%Y"),
        ("date,time", "%Y-%m-%d 00:00:00,%I:%M %p"),
        ("date,time", "%Y%m%d,%H%M"),
        ("year,month,day,hour,minute", "%Y,%m,%d,%H,%M"),
        ("end,start", "{end:%Y-%m-%d %H:%M},%Y-%m-%d %H:%M"),
        ("date,from,to", "%Y-%m-%d,%H:%M,{end:%H:%M}"),
        ("date,interval", "%Y-%m-%d,%H:%M-{end:%H:%M}"),
        ("period", "%Y-%m-%d %H:%M to {end:%Y-%m-%d %H:%M}"),
    ],
)
def test_the_usual_spellings_of_a_time_are_read(read, names, spelling):
    stamps = [time.strftime(spelling.format(end=time + timedelta(minutes=30))) for time in TIMES]
    rows = [f"m1,{stamp},{value}" for stamp, value in zip(stamps, VALUES, strict=True)]
    assert_read_right(read([f"meter,{names},kwh", *rows])[0])


@pytest.mark.parametrize(
    "spell",
    [
        lambda value: f" {value} ",
        lambda value: f"{value:e}",
        lambda value: f"{value} kWh",
        lambda value: f'"{value:,}"',
        lambda value: f'"{value:_}"'.replace(".", ",").replace("_", "."),
        lambda value: f'"{value:_}"'.replace(".", ",").replace("_", "\u00a0"),
    ],
)
def test_the_usual_spellings_of_a_number_are_read(read, spell):
    rows = [f"m1,{time},{spell(value)}" for time, value in zip(TIMES, VALUES, strict=True)]
    assert_read_right(read(["meter,time,kwh", *rows])[0])


@pytest.mark.parametrize(
    "names",
    [
        [f"{time:%H:%M}" for time in TIMES[:48]],
        [f"{time:%H:%M}" for time in TIMES[1:49]],
        [f"{time:%I:%M %p}" for time in TIMES[:48]],
        [f"{time:%H%M}" for time in TIMES[:48]],
        [f"{TIMES[slot]:%H:%M}-{TIMES[slot + 1]:%H:%M}" for slot in range(48)],
        [f"{slot / 2}" for slot in range(48)],
        [f"{slot + 1}" for slot in range(48)],
        [f"hh_{slot}" for slot in range(48)],
    ],
)
@pytest.mark.parametrize("dates", [("31/01/2024", "01/02/2024"), ("45322", "45323")])
def test_a_row_may_hold_a_day(read, names, dates):
    days = zip(dates, VALUES.reshape(2, 48), strict=True)
    rows = [f"m1,{date},{','.join(map(str, day))},{day.sum()}" for date, day in days]
    assert_read_right(read([f"customer,date,{','.join(names)},total", rows[0], "", rows[1]])[0])


def test_a_row_may_hold_all_of_a_meter(read):
    assert_read_right(read([f"meter,{','.join(map(str, TIMES))}", f"m1,{','.join(map(str, VALUES))}"])[0])


def test_a_file_of_several_tables_is_read_one_at_a_time(read):
    text = "meter,time,kwh\nm1,2024-01-31 00:00,-1\n\nAnother table, for 2 days, at 1 meter\n" + PLAIN
    with pytest.raises(InputError, match="`keep=block=1`"):
        read(text)
    assert_read_right(read(text, keep="block=2")[0])


def test_a_cost_is_no_meter_and_a_revision_is_no_time(read):
    rows = [f"{time},2024-03-01 12:{time.hour:02},1,$0.05" for time in TIMES]
    assert list(read(["date,revision date,usage,cost", *rows])[0].ids) == ["meter/2024-01-31", "meter/2024-02-01"]


def test_stamp_end_takes_the_end_column(read):
    rows = [f"m1,{time},{time + timedelta(minutes=30)},{value}" for time, value in zip(TIMES, VALUES, strict=True)]
    assert_read_right(read(["meter,start,end,kwh", *rows], stamp="end")[0])


def test_dayfirst_settles_dates_that_could_be_either(read):
    lines = ["time,kwh", "01/02/2024 00:00,1", "01/02/2024 00:30,2"]
    with pytest.raises(InputError, match="`dayfirst=true`"):
        read(lines)
    assert [read(lines, dayfirst=way)[0].ids[0] for way in (True, False)] == ["meter/2024-02-01", "meter/2024-01-02"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["time,kwh", "13/02/2024 00:00,1", "02/14/2024 00:00,1"], "day first, but"),
        (["time,kwh", *(f"24-01-{day} 00:00,1" for day in (11, 12, 13))], "four digits"),
        (["time,kwh", "2024-02-28 00:00,1", "2024-02-30 00:00,1"], "Row 3 has the time '2024-02-30"),
        (["time,import,export", "2024-01-01 00:00,1,2"], "`value_column`"),
        (["time,kwh", '2024-01-01 00:00,"1,234"'], "decimals or thousands"),
        (["time;kwh", "2024-01-01 00:00;0,5", "2024-01-01 00:30;0.5"], "decimal commas and decimal points"),
        (["time,kwh", "2024-01-01 00:00,1", "2024-01-01 00:30,0,5"], "Row 3 has more cells"),
        (["time,kwh", "2024-01-01 00:00,1", '2024-01-01 00:30,"1'], "never closed"),
        (["one,other,kwh", "2024-01-01 00:00,2024-01-02 00:00,1"], "`time_column`"),
        (["meter,time,kwh", *ROWS[:2], *(row[2:] for row in ROWS[2:])], "Row 4 and many others"),
        (["time,kwh", "00:00,1", "00:30,2"], "no dates"),
        (["time,kwh"], "no rows"),
        (["time,kwh", "2024-W01-1 00h,1"], "Row 2 has the time"),
        ([f"time,{','.join(f'm{n}' for n in range(24))}", *(str(t) + ",1" * 24 for t in TIMES)], "`value_column`"),
    ],
)
def test_doubt_is_refused_with_its_cause(read, lines, message):
    with pytest.raises(InputError, match=message):
        read(lines)


def test_an_option_that_matches_nothing_says_what_the_file_has(read):
    with pytest.raises(InputError, match="'meter', 'time', 'kwh'"):
        read(PLAIN, value_column="/etc/passwd")
    with pytest.raises(InputError, match="'m1'"):
        read(PLAIN, keep="meter=m2")


@pytest.mark.parametrize("way", ["other columns", "CR", "title rows", "semicolons and decimal commas"])
def test_blocks_may_end_anywhere(read, way, monkeypatch):
    monkeypatch.setattr("wordmeter.reader.source.BLOCK_BYTES", 701)
    assert_read_right(read(SAVED[way])[0])
