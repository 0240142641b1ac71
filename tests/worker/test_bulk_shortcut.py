from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.worker.tables import SLOTS, ZONE, wide
from wordmeter.reader.cells import tidy
from wordmeter.reader.columns import find_columns
from wordmeter.reader.options import ReadOptions
from wordmeter.reader.read import read_table
from wordmeter.reader.table import Table
from wordmeter_worker.bulk.meters import meters_of
from wordmeter_worker.bulk.shortcut import read_days


def listed(named):
    return sorted(
        (str(name), days.starts[at], days.unit, days[at].values.tobytes())
        for ids, days in named
        for at, name in enumerate(ids)
    )


@settings(max_examples=20)
@given(
    seed=st.integers(0, 99),
    day=st.sampled_from([date(2024, 1, 15), date(2024, 3, 30), date(2024, 10, 26)]),
    stamp=st.sampled_from(["start", "end"]),
    unit=st.sampled_from([None, "Wh"]),
)
def test_the_shortcut_for_wide_rows_gives_the_readers_series(seed, day, stamp, unit):
    rng = np.random.default_rng(seed)
    frame = pl.concat([wide(12, day), wide(6, day + timedelta(1))])
    frame = frame.with_columns(frame[slot].scatter(rng.integers(18), None) for slot in rng.choice(SLOTS, 3, False))
    frame = pl.concat([frame, frame.sample(2, seed=seed)]).sample(fraction=1, shuffle=True, seed=seed)
    options, sizes = ReadOptions(kind="energy", stamp=stamp, unit=unit, timezone=ZONE), []
    columns = find_columns(Table.of(frame), options)

    def read(rows):
        sizes.append(len(rows))
        return read_table(Table.of(rows), columns, options)

    expected = read(frame)[0]
    assert listed(read_days(frame, columns, read, {})[0]) == listed([(expected.ids, expected)])
    assert sizes[-1] < len(frame) or stamp == "end" or day.month > 1


@settings(max_examples=25)
@given(seed=st.integers(0, 999))
def test_the_shortcut_shows_the_reader_the_days_that_tell_a_sparse_days_step(seed):
    rng = np.random.default_rng(seed)
    frame = pl.concat(wide(4, date(2024, 1, day)) for day in range(1, 21)).sample(60, shuffle=True, seed=seed)
    # Whole, hourly, two-hourly, sparse and empty days.
    every = rng.choice([1, 2, 4, 12, 49], (len(frame), 1), p=[0.6, 0.15, 0.05, 0.15, 0.05])
    gaps = (np.arange(48) % every > 0) | (every == 49)
    frame = frame.with_columns(pl.DataFrame(np.where(gaps, np.nan, frame[SLOTS].to_numpy()), SLOTS, orient="row"))
    options = ReadOptions(kind="energy", step="30m")
    columns = find_columns(Table.of(frame), options)

    def read(rows):
        return read_table(replace(Table.of(rows), is_part=True), columns, options)

    (found, own), (expected, whole) = read_days(frame, columns, read, {}), read(frame)
    assert listed(found) == listed([(expected.ids, expected)])
    assert (own.readings_left_out, own.series_left_out) == (whole.readings_left_out, whole.series_left_out)
    assert own.rows < whole.rows


def test_the_shortcut_keeps_ids_with_their_days_across_batches_and_parts(monkeypatch):
    monkeypatch.setattr("wordmeter_worker.bulk.shortcut.CELLS_IN_CACHE", 48 * 7)
    monday, tuesday = (wide(30, date(2024, 1, day)) for day in (15, 16))
    with_gaps = tuesday.with_columns(tuesday["12:00"].scatter(range(5, 16), None))
    options, trials = ReadOptions(kind="energy"), {}
    columns = find_columns(Table.of(monday), options)

    def read(rows):
        return read_table(Table.of(rows), columns, options)

    for frame in (monday, tuesday, with_gaps, pl.concat([monday, with_gaps]), pl.concat([with_gaps, monday])):
        found, expected = list(read_days(frame, columns, read, trials)[0]), read(frame)[0]
        assert listed(found) == listed([(expected.ids, expected)])
        assert len(found) > 3


@given(st.lists(st.none() | st.text("a7=\"' \t\0(é\xa0\u2003", max_size=4)) | st.lists(st.none() | st.integers(-2, 2)))
def test_meters_have_the_names_that_the_reader_gives_them(cells):
    frame = pl.DataFrame({"meter": cells})
    assert meters_of(frame, ["meter"]).to_list() == tidy(frame["meter"]).to_list()
