"""Formats other than plain text, series with no dates, limits and options."""

import gzip
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pydantic import ValidationError

from wordmeter.errors import InputError, TooLargeError
from wordmeter.reader.options import ReadOptions
from wordmeter.reader.read import read_series

NAN = np.nan
VALUES = np.random.default_rng(0).integers(0, 40, 48) / 8
TIMES = [datetime(2024, 7, 1) + timedelta(minutes=30 * slot) for slot in range(48)]
FRAME = pl.DataFrame({"meter": 7, "time": TIMES, "kwh": VALUES})


def saved(frame, writer):
    file = io.BytesIO()
    getattr(frame, f"write_{writer}")(file)
    return file.getvalue()


def rows_of(batch):
    return [list(row) for row in np.split(batch.values, batch.offsets[1:-1])]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("writer", ["csv", "parquet", "ipc", "ipc_stream", "json", "ndjson"])
def test_every_format_gives_the_same_day(read, writer, pack):
    days, report = read(pack(saved(FRAME, writer)))
    assert (list(days.ids), days.step, days.unit) == (["7/2024-07-01"], 1800, "kWh")
    assert_array_equal(days.values, VALUES)
    assert (report.format, report.gzipped) == ("arrow" if "ipc" in writer else writer, pack is not bytes)


def test_typed_columns_of_other_kinds_are_read(read):
    zoned = pl.col("time").dt.replace_time_zone("Europe/Paris")
    frames = [
        FRAME.with_columns(zoned, pl.col("meter").cast(pl.String).cast(pl.Categorical)),
        FRAME.with_columns(zoned.dt.convert_time_zone("UTC"), pl.col("kwh").cast(pl.Decimal(8, 3))),
        FRAME.with_columns(date=pl.col("time").dt.date(), time=pl.col("time").dt.time(), extra=[1, 2]),
    ]
    for frame in frames:
        assert_array_equal(read(saved(frame, "parquet"), timezone="Europe/Paris")[0].values, VALUES)


def test_a_list_column_holds_whole_series(read):
    series, _ = read(saved(pl.DataFrame({"values": [[1.0, 2.0], [3.0]], "label": [4, 5]}), "parquet"))
    assert (rows_of(series), list(series.labels)) == ([[1, 2], [3]], [4, 5])


def test_read_series_takes_paths_frames_and_arrow_tables(tmp_path):
    FRAME.write_csv(tmp_path / "day.csv")
    for source in (tmp_path / "day.csv", str(tmp_path / "day.csv"), FRAME, pa.table(FRAME)):
        assert read_series(source, step=timedelta(hours=1)).values[0] == VALUES[:2].sum()
    with pytest.raises(InputError, match="time_zone: No such field"):
        read_series(FRAME, time_zone="UTC")


def test_json_may_be_a_body_or_an_array_of_series(read):
    body = {"series": [[1, None], [2.5]], "ids": ["a", 7], "labels": ["x", "y"]}
    series, _ = read(json.dumps(body, indent=1))
    assert (list(series.ids), list(series.labels), list(series.lengths)) == (["a", "7"], ["x", "y"], [2, 1])
    assert rows_of(read("[[1, 2],\n[3]]")[0]) == rows_of(read("[1, 2]\n[3]\n")[0]) == [[1, 2], [3]]


def test_json_timestamps_go_to_the_zone(read):
    body = {"series": [[1, 2]], "timestamps": [["2024-06-30T23:00Z", "2024-06-30T23:30Z"]]}
    series, _ = read(json.dumps(body), timezone="Europe/London")
    assert (series.starts % 86_400, series.step) == ([0], 1800)


def test_json_records_may_sit_in_an_envelope_that_names_the_unit(read):
    records = [{"start": str(time), "value": 500} for time in TIMES]
    assert read(json.dumps({"unit": "Wh", "readings": records}))[0].totals == [24]


@pytest.mark.parametrize(
    "text",
    [
        "1\t0.5\t0.25\t1.5\n2\t1.5\tNaN\tNaN\n",
        "1\t0,5\t0,25\t1,5\n2\t1,5\n",
        "   1.0000000e+00   5.0e-01   2.5e-01   1.5e+00\n   2.0000000e+00   1.5e+00\n",
        "#A set\n@problemName x\n@classLabel true 1 2\n@data\n0.5,0.25,1.5:1\n1.5:2\n",
    ],
)
def test_the_ucr_archives_files_have_labels_and_any_lengths(read, text):
    series, _ = read(text)
    assert (rows_of(series), list(series.labels)) == ([[0.5, 0.25, 1.5], [1.5]], [1, 2])


@pytest.mark.parametrize(
    ("lines", "options", "ids", "labels"),
    [
        (["1,2,3", "4,,6"], {}, None, None),
        (["1\t2\t3", "4\t\t6"], {}, None, None),
        (["a,1,2,3", "b,4,,6"], {}, ["a", "b"], None),
        (["8,1,2,3", "9,4,,6"], {"label_column": "1"}, None, [8, 9]),
        (["id,v10,v8,v9", "a,3,1,2", "b,6,4,", "Total,9,5,2"], {}, ["a", "b"], None),
        (["x,y,z", "1,2,3", "4,,6"], {}, None, None),
        (["id,0,1,2", "007,1,2,3", "7,4,,6"], {}, ["007", "7"], None),
        (["name,v1,v2,v3,label", "a,1,2,3,0", "b,4,,6,1"], {}, ["a", "b"], None),
        (["t0,t1,t2,kind", "1,2,3,x", "4,,6,x"], {"label_column": "kind"}, None, ["x", "x"]),
        (["id,00:00,08:00,16:00", "a,1,2,3", "b,4,,6"], {}, ["a", "b"], None),
        (["id,value", "a,1", "b,4", "a,2", "b,", "a,3", "b,6"], {}, ["a", "b"], None),
    ],
)
def test_series_with_no_dates_are_bare(read, lines, options, ids, labels):
    series, _ = read(lines, **options)
    assert_array_equal(rows_of(series), [[1, 2, 3], [4, NAN, 6]])
    assert [None if tags is None else list(tags) for tags in (series.ids, series.labels)] == [ids, labels]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"1\t#REF!\t0.5\t0.5\n" + b"2\t0.5\t0.5\t0.5\n" * 3, "Row 1 has the value"),
        (b"100,NEM12,202401010000,A,B\n200,N1,E1,E1,E1,,S,kWh,30,\n", "NEM12"),
        (b"PK\x03\x04 and so on", "spreadsheet"),
        ("time,kwh\n".encode("utf-16"), "UTF-8"),
        (saved(FRAME, "parquet")[:-20], "cannot be read as parquet"),
        (gzip.compress(saved(FRAME, "csv"))[:-20], "gzip"),
        (b'{"series": [[1, "2"]]}', r"series\[0\]\[1\]"),
        (b"[" * 100_000, "not valid JSON"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.sampled_from(["csv", "json", "ndjson", "parquet"]), st.integers(0, 999), st.integers(0, 40), st.data())
def test_a_damaged_file_raises_only_our_own_error(read, writer, at, cut, data):
    content = saved(FRAME.head(6), writer)
    filling = data.draw(st.binary(max_size=4) | st.text('0123456789,;:-."\n eT', max_size=6).map(str.encode))
    at %= len(content)
    with suppress(InputError):
        assert len(read(content[:at] + filling + content[at + cut :])[0])


@pytest.mark.parametrize("filling", [b"0", b"a,2024-01-01 00:00,1\n"])
def test_a_gzip_bomb_is_stopped_early(read, filling):
    member = gzip.compress(filling * (4_000_000 // len(filling)))
    with pytest.raises(TooLargeError):
        read(gzip.compress(b"meter,time,kwh\na,2024-01-01 00:00,1\n") + member * 500, max_bytes=1 << 40)


def test_a_parquet_bomb_is_stopped_before_it_is_read(read):
    with pytest.raises(TooLargeError, match="unpacks"):
        read(saved(pl.select(kwh=pl.repeat(0, 10_000_000, dtype=pl.Int8)), "parquet"))


@pytest.mark.parametrize("compression", ["lz4", "zstd"])
def test_an_arrow_bomb_is_stopped_before_it_is_unpacked(read, compression, monkeypatch):
    file = io.BytesIO()
    pl.select(kwh=pl.repeat(0.0, 100_000)).write_ipc_stream(file, compression=compression)
    monkeypatch.delattr(pa.ipc, "open_stream")
    with pytest.raises(TooLargeError):
        read(file.getvalue(), max_bytes=500_000)


def test_the_size_limit_counts_unpacked_bytes(read):
    with pytest.raises(TooLargeError, match="1,000 bytes"):
        read(gzip.compress(saved(FRAME, "csv")), max_bytes=1000)


def test_threads_do_not_mix_their_meters(read):
    files = [saved(FRAME.with_columns(meter=meter), "csv") for meter in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert [days.groups[0] for days, _ in pool.map(read, files)] == list("01234567")


def test_options_validate_from_query_strings():
    options = ReadOptions.model_validate({"id_column": "a", "dayfirst": "true", "step": "PT15M", "unit": "KWH"})
    assert (options.id_column, options.dayfirst, options.step, options.unit) == (["a"], True, "15min", "kWh")


@pytest.mark.parametrize("bad", [{"timezone": "../etc"}, {"step": "7min"}, {"period": "1month"}, {"keep": "a"}])
def test_a_bad_option_is_refused(bad):
    with pytest.raises(ValidationError):
        ReadOptions(**bad)


def test_the_options_and_the_report_load_no_heavy_library():
    code = "import sys, wordmeter.reader.report; sys.exit(bool({'numpy', 'polars', 'numba'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
