"""Readings into series: one for each meter and local day or other period."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wordmeter.errors import InputError, TooLargeError
from wordmeter.kernels import Ints
from wordmeter.reader import pooling
from wordmeter.reader.cells import listed
from wordmeter.reader.dates import DAY, HOUR, MINUTE
from wordmeter.reader.options import WHOLE, seconds_in, spoken
from wordmeter.reader.quantity import Quantity, find_quantity
from wordmeter.reader.readings import Readings, gather
from wordmeter.reader.registers import to_gains
from wordmeter.reader.scan import Scan
from wordmeter.reader.spacing import OFF_GRID, Grid, find_stamp, make_grid, own_step
from wordmeter.reader.tags import has_reading, tag_series
from wordmeter.series.batch import Batch, offsets_of

FIRST_MONDAY = 4 * DAY
# Gaps take memory too. Any file may make the floor's worth of slots, and a larger one this many for each reading.
MAX_SLOTS_PER_READING, SLOTS_FLOOR = 12, 8_000_000
# A few days of coarser readings are left out. More, and the whole file is brought to their step, up to an hour.
MAX_COARSE_SHARE = 0.02
# Irregular readings are cut into days only if a usual day has this many.
MIN_READINGS_OF_A_DAY = 8


def read_periods(scan: Scan) -> Batch:
    """Return the series of a table whose readings have times."""
    options, report, readings = scan.options, scan.report, gather(scan)
    quantity = find_quantity(readings, scan)
    if not readings.dated and (options.step or options.period not in (None, WHOLE)):
        raise InputError("`step` and `period` need dates, but the times are plain numbers. Leave them out.")
    grid = _grid(readings, quantity, scan) if readings.dated else None
    starts = grid.starts if grid else np.zeros(len(readings.stamps.clock), np.int64)
    period = seconds_in(options.period or "1d") if readings.dated and options.period != WHOLE else 0
    with_empty_ones = _count_series(readings, starts, period) if grid else 0
    report.missing_readings, report.readings_left_out = pooling.drop_unusable(readings.arrays, starts)
    readings.shorten()
    if not len(readings.values):
        raise InputError("Every reading lies between two of the file's steps. Check `time_column`.")
    if quantity.kind == "cumulative":
        report.register_faults = to_gains(readings.offsets, readings.values)
    if grid is None:
        batch, bounds = _irregular(readings, quantity, period, scan)
    else:
        batch, bounds = _regular(readings, grid, quantity, period, scan)
    report.series_left_out = max(with_empty_ones - len(batch), 0)
    offsets = readings.stamps.utc_offsets
    batch = replace(batch, dated=readings.dated, unit=report.unit, timezone=report.timezone, utc_offsets=offsets)
    empty = np.delete(readings.meters, readings.meter_at(bounds)[has_reading(batch)])
    report.meters, report.meters_left_out = len(readings.meters) - len(empty), len(empty)
    if len(empty):
        report.notes.append(f"Left out these meters, which have no usable reading: {listed(list(empty))}.")
    return tag_series(batch, scan, readings.origins, bounds)


def _grid(readings: Readings, quantity: Quantity, scan: Scan) -> Grid | None:
    """Return the grid that the readings keep to, or else that of `step`, if either is there."""
    options, report = scan.options, scan.report
    report.timezone = options.timezone
    if readings.stamps.utc_offsets == (0,):
        report.notes.append("The times are in UTC, and so are the days. `timezone` makes them local.")
    spacing, asked = own_step(readings), seconds_in(options.step or "")
    # Too few readings may hide the step that their numbers show: hours 1 and 24 are nearly a day apart.
    step = readings.stamps.step
    if step and (spacing is None or (spacing[0] == DAY and np.ptp(readings.stamps.clock % DAY))):
        spacing = step, 0.0
    # A register is read at an instant, which ends one interval and starts the next.
    stamp = "start" if quantity.kind == "cumulative" else find_stamp(readings, spacing, scan)
    if asked and (spacing is None or (spacing[0] > asked and len(readings.places) <= 2 * len(readings.meters))):
        exact = not (readings.stamps.clock % asked).any()
        return make_grid(readings, asked, 0.0 if exact else None, stamp)
    if spacing and abs(spacing[1]) > MINUTE and spacing[0] < DAY:
        report.notes.append(f"The times lie {spacing[1] / MINUTE:+g} minutes from the slots that they were put in.")
    return make_grid(readings, *spacing, stamp) if spacing else None


def _period_keys(starts: NDArray[Any], period: int) -> Ints:
    """Return the start of the period that each time lies in. Weeks start on Monday."""
    if not period:
        return np.zeros(len(starts), np.int64)
    known = np.where(starts == OFF_GRID, 0, starts)
    return np.asarray((known - FIRST_MONDAY) // period * period + FIRST_MONDAY, np.int64)


def _count_series(readings: Readings, starts: NDArray[Any], period: int) -> int:
    # A time off the grid goes with the one before it, so that it starts no series.
    latest = np.maximum.accumulate(starts)
    return len(pooling.cut(readings.offsets, readings.places, _period_keys(latest, period))) - 1


def _regular(readings: Readings, grid: Grid, quantity: Quantity, period: int, scan: Scan) -> tuple[Batch, Ints]:
    """Add the readings up in slots. Return the series, and where each starts among the readings."""
    report = scan.report
    days = pooling.cut(readings.offsets, readings.places, grid.starts // DAY)
    own_steps = np.full(len(days) - 1, grid.step)
    if not grid.loose:
        own_steps = pooling.day_steps(readings.arrays, days, readings.meter_at(days), grid.starts, grid.step)
    step = _slot_length(own_steps, grid.step, scan)
    if period % step:
        raise InputError(
            f"A period of {spoken(period)} is not a whole number of slots of {spoken(step)}. Change `period` or `step`."
        )
    keys = _period_keys(grid.starts, period)
    bounds = days if period == DAY else pooling.cut(readings.offsets, readings.places, keys)
    firsts, lasts = readings.places[bounds[:-1]], readings.places[bounds[1:] - 1]
    starts = keys[firsts] if period else grid.starts[firsts] // DAY * DAY
    lengths = np.full(len(starts), period) if period else (grid.starts[lasts] // DAY + 1) * DAY - starts
    offsets = offsets_of(lengths // step)
    if offsets[-1] > max(SLOTS_FLOOR, MAX_SLOTS_PER_READING * len(readings.values)):
        raise TooLargeError(
            f"{len(readings.values):,} readings would make {offsets[-1]:,} slots of {spoken(step)}, nearly all of "
            "them gaps. Pass a longer `step` or a shorter `period`."
        )
    pool = pooling.Pool(step, quantity.kind == "power", quantity.kind == "cumulative", grid.loose, quantity.per_output)
    layout = pooling.Layout(bounds, starts // step, offsets)
    timing = pooling.Timing(days, own_steps, grid.starts, readings.stamps.instant)
    values, totals, report.repeated_slots, too_long = pooling.fill(readings.arrays, timing, pool, layout)
    report.readings_left_out += too_long
    report.step, report.period = step, period or None
    names = _names(readings, bounds, starts, period)
    return Batch(values, offsets, starts=starts.astype(float), step=float(step), totals=totals, **names), bounds


def _slot_length(own_steps: Ints, finest: int, scan: Scan) -> int:
    """Return `step`, or else the shortest slot that all but a few of the days can fill."""
    steps, counts = np.unique(own_steps, return_counts=True)
    coarser_share = 1 - counts.cumsum() / counts.sum()
    served = steps[: np.argmax(coarser_share <= MAX_COARSE_SHARE) + 1]
    needed = int(np.lcm.reduce(served[served <= HOUR], initial=finest))
    step = seconds_in(scan.options.step or "") or needed
    if scan.table.is_part:
        # The coarser days were found to be few in the whole, however many of them are here.
        needed = int(np.lcm.reduce(served[served <= step], initial=1))
    if step % needed:
        raise InputError(
            f"The readings are {spoken(needed)} apart, so they cannot fill slots of {spoken(step)}. "
            "Make `step` a multiple of that, or send finer readings."
        )
    if len(steps) > 1:
        scan.report.notes.append(
            f"The readings come at steps of {', '.join(spoken(own) for own in steps)}, and the slots are "
            f"{spoken(step)}. Any that are longer than a slot are left out."
        )
    return step


def _irregular(readings: Readings, quantity: Quantity, period: int, scan: Scan) -> tuple[Batch, Ints]:
    """Keep each reading at its own time."""
    clock, report = readings.stamps.clock, scan.report
    keys = _period_keys(np.ceil(clock) - 1 if report.stamp == "end" else clock, period)
    bounds = pooling.cut(readings.offsets, readings.places, keys)
    counts = np.diff(readings.offsets)
    spans_days = len(bounds) - 1 > np.count_nonzero(counts) and counts.max() > 2
    if scan.options.period is None and spans_days and np.median(np.diff(bounds)) < MIN_READINGS_OF_A_DAY:
        period, bounds = 0, np.unique(readings.offsets)
    if readings.dated:
        report.notes.append("The readings keep to no step, so they keep their times. `step` puts them in slots.")
    report.period, values = period or None, readings.values / quantity.per_output
    totals = None
    if quantity.kind == "power":
        # A power holds until its series' next reading.
        hours = np.diff(readings.stamps.instant[readings.places], append=0) / HOUR
        hours[bounds[1:] - 1] = 0
        report.unit, totals = report.unit and "kW", np.add.reduceat(values * hours, bounds[:-1])
    names = _names(readings, bounds, keys[readings.places[bounds[:-1]]], period)
    return Batch(values, bounds, times=clock[readings.places], totals=totals, **names), bounds


def _names(readings: Readings, bounds: Ints, starts: Ints, period: int) -> dict[str, Any]:
    """Return the ids and the groups of the series."""
    which = readings.meter_at(bounds)
    meters = readings.meters[which]
    if not period:
        return {"ids": meters, "groups": meters}
    distinct, places = np.unique(starts, return_inverse=True)
    finest: Literal["s", "m", "D"] = "s" if period % MINUTE else "m" if period % DAY else "D"
    dates = np.datetime_as_string(distinct.astype("datetime64[s]"), finest)
    ids = pl.Series(readings.meters, dtype=pl.String).gather(which) + "/" + pl.Series(dates).gather(places)
    return {"ids": ids.to_numpy(), "groups": meters}
