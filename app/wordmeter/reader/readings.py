"""Scanned rows into readings: grouped by meter, in time order, and with each time once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wordmeter.errors import InputError
from wordmeter.frames import ONLY_METER
from wordmeter.kernels import Floats, Ints
from wordmeter.reader import ordering
from wordmeter.reader import vocabulary as words
from wordmeter.reader.banners import refuse_unnamed_meters
from wordmeter.reader.cells import as_numbers, listed, narrow
from wordmeter.reader.codes import NO_CODE, Codes
from wordmeter.reader.dates import DAY, HOUR, JOINT, looks_dated, parse_dates, spelled_out
from wordmeter.reader.scan import Scan
from wordmeter.reader.stamps import Stamps, may_be_clock_change, order_stamps
from wordmeter.reader.table import BLOCK, NoReadingsError
from wordmeter.series.batch import offsets_of

# A totals row or a stray one may lack a time or a meter. More than this, and the file means something by it.
MAX_STRAYS, MAX_STRAY_SHARE = 3, 0.02
# Enough rows to hold a day of each of 100,000 meters.
JUDGED_ROWS = 5_000_000
NO_ORIGINS = np.empty(0, np.int32)


@dataclass
class Readings:
    """Meter `m` has the readings `offsets[m]:offsets[m + 1]`."""

    meters: NDArray[np.object_]
    offsets: Ints
    places: Codes
    """Each reading's time, as a place in `stamps`."""
    values: Floats
    origins: Codes
    """Each reading's place among the scanned values. It is empty once no message or tag needs it."""
    stamps: Stamps
    dated: bool

    @property
    def arrays(self) -> ordering.Arrays:
        """The readings as kernels take them."""
        return ordering.Arrays(self.offsets, self.places, self.values, self.origins)

    def meter_at(self, bounds: Ints) -> Ints:
        """Return the meter of each run of readings."""
        return np.searchsorted(self.offsets, bounds[:-1], side="right") - 1

    def shorten(self) -> None:
        """Drop the unused tail that a kernel leaves when it packs the readings together."""
        size = self.offsets[-1]
        self.places, self.values, self.origins = self.places[:size], self.values[:size], self.origins[:size]


def gather(scan: Scan) -> Readings:
    """Return the readings of a table with times."""
    values, width, report = scan.take_values(), scan.columns.width, scan.report
    n_rows = len(values) // width
    names, meters = _meters(scan, n_rows)
    texts, codes = _times(scan, n_rows)
    stamps, places, dated = _stamps(scan, texts, codes, meters, values)
    counts, usable, broken, strays = ordering.survey(meters, codes, places, values, len(names))
    for origin in np.sort(broken[(broken >= 0) & (usable | ~usable.any())])[:1]:
        raise scan.unreadable(origin // width)
    if not usable.any():
        raise NoReadingsError(f"There is no reading in {listed(scan.columns.values)} that has a time and a meter.")
    if strays[0] > width * MAX_STRAYS + MAX_STRAY_SHARE * counts.sum():
        raise InputError(
            f"Row {scan.row(strays[1] // width)[0]} and many others have a value but no time or no meter. "
            "Fill them in, or name other columns with `time_column` and `id_column`."
        )
    if strays[0]:
        report.notes.append(f"Left out {strays[0]} values with no time or no meter, such as totals.")
    report.rows_skipped = int(len(values) - counts.sum()) // width
    if report.rows_skipped and scan.table.has_blocks and not scan.columns.ids + list(scan.columns.keep):
        refuse_unnamed_meters(scan.table, np.flatnonzero(meters[::width] == NO_CODE).tolist(), n_rows)
    offsets = offsets_of(np.where(usable, counts, 0))
    ordering.route(meters, usable, offsets)
    # One array at a time, so that each old one is freed before the next new one is made.
    values = ordering.moved(values, meters, offsets[-1])
    codes = ordering.moved(codes, meters, offsets[-1])
    is_tidy = not ordering.out_of_order(offsets, codes, 1).any()
    has_tags = bool(scan.columns.label or scan.columns.group)
    origins = NO_ORIGINS
    if has_tags or not is_tidy:
        origins = ordering.moved(np.arange(len(meters), dtype=np.int32), meters, offsets[-1])
    named = counts > 0
    readings = Readings(names[named], np.r_[0, offsets[1:][named]], codes, values, origins, stamps, dated)
    if not is_tidy:
        _put_in_order(readings, scan)
    if not has_tags:
        readings.origins = NO_ORIGINS
    return readings


def _meters(scan: Scan, n_rows: int) -> tuple[NDArray[np.object_], Codes]:
    """Return the meters' names in order, and the place among them of each value's meter."""
    width = scan.columns.width
    if scan.columns.layout == "meters":
        names, order = np.unique(np.array(scan.columns.values, object), return_inverse=True)
        return names, np.tile(order.astype(np.int32), n_rows)
    if "id" not in scan.coded:
        return np.array([ONLY_METER], object), np.zeros(n_rows * width, np.int32)
    names, codes = scan.coded["id"].take_names()
    return names, _repeated(codes, width)


def _repeated(codes: Codes, times: int) -> Codes:
    # `np.repeat` copies even where there is nothing to repeat.
    return codes if times == 1 else np.repeat(codes, times)


def _times(scan: Scan, n_rows: int) -> tuple[pl.Series, Codes]:
    """Return the distinct times as text, and the code of each value's time."""
    slots = pl.Series(scan.columns.slots, dtype=pl.String)
    if "time" not in scan.coded:
        return slots, np.tile(np.arange(len(slots), dtype=np.int32), n_rows)
    texts, codes = narrow(scan.coded["time"].texts()), scan.coded["time"].take()
    if slots.is_empty():
        return texts, _repeated(codes, scan.columns.width)
    pairs = spelled_out(texts).to_frame("row").join(slots.to_frame("slot"), how="cross", maintain_order="left_right")
    spread = codes[:, None] * np.int32(len(slots)) + np.arange(len(slots), dtype=np.int32)
    date, time = ("slot", "row") if looks_dated(slots[0]) else ("row", "slot")
    return pairs[date] + JOINT + pairs[time], spread.ravel()


def _stamps(scan: Scan, texts: pl.Series, codes: Codes, meters: Codes, values: Floats) -> tuple[Stamps, Codes, bool]:
    """Return the stamps, the place of each time's code among them, and whether they are dates."""
    first_use = ordering.first_uses(codes, values, len(texts))
    dates = parse_dates(texts, scan.options.dayfirst, scan.report)
    dated = dates["clock"].is_not_null().any() or as_numbers(texts).is_null().all()
    if not dated:
        numbers = as_numbers(texts)
        dates = dates.with_columns(clock=numbers.set(~numbers.is_finite().fill_null(True), None))
    if (offset := words.offset_in(" ".join(scan.columns.times))) is not None:
        dates = dates.with_columns(pl.col("offset").fill_null(offset))
    if len(scan.columns.times) > 1 and _midnight_closes_its_date(dates, codes, meters):
        at_midnight = pl.col("clock") % DAY == 0
        dates = dates.with_columns(clock=pl.col("clock") + DAY * at_midnight, day_end=at_midnight)
    hourly = any(words.says(words.HOUR, name) for name in scan.columns.times)
    zone = scan.options.timezone if dated else None
    stamps, places = order_stamps(dates.with_columns(used=first_use >= 0), zone, hourly=hourly)
    faulty = np.flatnonzero((places == NO_CODE) & (first_use >= 0))
    # A time with a digit is meant as a date, unless it is a word such as "Total".
    odd = texts.gather(faulty).fill_null("").str.to_lowercase()
    faulty = faulty[(odd.str.contains(rf"^[^{JOINT}]*\d") & ~odd.str.contains(words.TOTAL.pattern)).to_numpy()]
    if len(faulty):
        code = int(faulty[first_use[faulty].argmin()])
        row, _ = scan.row(first_use[code] // scan.columns.width)
        raise InputError(
            f"Row {row} has the time {texts[code].replace(JOINT, ' ')!r:.60}, which is not a date and time. "
            "Write it as 2024-01-31 18:30, or check `time_column` and `dayfirst`."
        )
    return stamps, places, dated


def _midnight_closes_its_date(dates: pl.DataFrame, codes: Codes, meters: Codes) -> bool:
    """Return whether the first meter goes from 23:30 on to 00:00 of the same date, which then means 24:00."""
    own = codes[:JUDGED_ROWS][meters[:JUDGED_ROWS] == meters[0]]
    clock = dates["clock"].to_numpy()[own]
    moves = np.diff(clock)
    onto_midnight = moves[clock[1:] % DAY == 0]
    wraps = (onto_midnight > -DAY) & (onto_midnight <= HOUR - DAY)
    return bool(len(wraps) and wraps.all() and np.count_nonzero(moves > 0) > 0.9 * len(moves))


def _put_in_order(readings: Readings, scan: Scan) -> None:
    arrays = readings.arrays
    _sort(arrays)
    if (readings.stamps.twin != NO_CODE).any():
        ordering.part_twins(arrays, readings.stamps.twin)
        _sort(arrays)
    scan.report.duplicates, first, second = ordering.merge_duplicates(arrays)
    if second >= 0:
        raise _conflict(readings, first, second, scan)
    readings.shorten()


def _sort(arrays: ordering.Arrays) -> None:
    for meter in np.flatnonzero(ordering.out_of_order(arrays.offsets, arrays.places, 0)):
        own = slice(arrays.offsets[meter], arrays.offsets[meter + 1])
        places = arrays.places[own]
        # A file that is newest first has the later of two equal times first.
        newest_first = np.count_nonzero(places[1:] < places[:-1]) > np.count_nonzero(places[1:] > places[:-1])
        way = -1 if newest_first else 1
        order = np.argsort(places[::way], kind="stable")
        column: NDArray[Any]
        for column in (arrays.places, arrays.values, arrays.origins):
            column[own] = column[own][::way][order]


def _conflict(readings: Readings, first: int, second: int, scan: Scan) -> InputError:
    """Return the error for two readings of one meter and time, with the option most likely to tell them apart."""
    columns = scan.columns
    origins = sorted(readings.origins[[first, second]] // columns.width)
    (row, cells), (other_row, other_cells) = (scan.row(origin) for origin in origins)
    differing = [name for name in cells if cells[name] != other_cells[name] and name not in columns.needed()]
    clock = readings.stamps.clock[readings.places[first]]
    may_repeat = readings.dated and clock % DAY <= 4 * HOUR and pl.select(may_be_clock_change(pl.lit(clock))).item()
    advice = "If the file mixes import and export or several meters, pass `keep` or `id_column`."
    if differing:
        name = differing[0]
        advice = f"They also differ in {listed(differing)}: choose rows, as in `keep={name:.60}={cells[name]:.60}`, "
        advice += "or name the meter with `id_column`, or each part of the time with `time_column`."
    if differing == [BLOCK]:
        advice = "The file has several tables. Choose one by its number, as in `keep=block=1`."
    elif may_repeat and scan.options.timezone is None:
        advice = f"If the clocks went back then, pass `timezone`, such as `timezone=Europe/Brussels`. {advice}"
    time = " ".join(cells[name] for name in columns.times)
    return InputError(
        f"Rows {row} and {other_row} have the same meter and time ({time:.60}) but different values: "
        f"{readings.values[first]:g} and {readings.values[second]:g}. {advice}"
    )
