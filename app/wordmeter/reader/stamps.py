"""A file's distinct times, put on the local clock and in the order in which they happened."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wordmeter.errors import InputError
from wordmeter.kernels import Floats
from wordmeter.reader.codes import NO_CODE, Codes
from wordmeter.reader.dates import DAY, HOUR, MINUTE
from wordmeter.reader.options import Stamp

PERIODS_PER_DAY = (24, 48, 96, 144, 288)
# Clocks change on a Sunday of these months nearly everywhere.
CHANGE_MONTHS = (3, 4, 9, 10, 11)
SUNDAY = 7


@dataclass(frozen=True)
class Stamps:
    """Times in order. A reading holds its time as a place in these arrays."""

    clock: Floats
    """Seconds since 1970 on the local clock."""
    instant: Floats
    """Seconds on a clock that never changes."""
    closing: Floats
    """The time as the end of an interval, which differs from `clock` at the moment that the clocks change."""
    twin: Codes
    """Where a time with no offset comes round again, because the clocks went back. Else `NO_CODE`."""
    shown: Stamp | None = None
    """Which end of its interval the spelling shows a time to be."""
    fixed: bool = False
    """Whether the times are starts whatever the options say, as those of numbered hours and of ranges are."""
    step: int | None = None
    """The length of a numbered hour or period."""
    utc_offsets: tuple[int, ...] = ()
    """The offsets that the times came with, if no zone was given to bring them to."""


def order_stamps(dates: pl.DataFrame, zone: str | None, *, hourly: bool) -> tuple[Stamps, Codes]:
    """Return parsed dates as stamps, and the place of each. `used` marks the dates that have a reading."""
    _refuse_swapped_days(dates["clock"])
    fixed = bool(dates["ranged"].any())
    shown: Stamp | None = "start" if fixed else "end" if dates["day_end"].any() else None
    step = None
    if dates["number"].null_count() < len(dates):
        dates, shown, fixed, step = _from_numbered(dates, zone, hourly=hourly)
    frame = dates.select("used", "offset", written="clock", clock=_local_clock(dates, zone))
    frame = frame.with_row_index("code").drop_nulls("clock")
    first, second = _instants(frame, zone)
    twice = second > first
    clocks = frame["clock"].to_numpy()
    both = pl.DataFrame({"instant": np.r_[first, second[twice]], "clock": np.r_[clocks, clocks[twice]]})
    ranks = both.select(pl.struct("instant", "clock").rank("dense")).to_series().to_numpy().astype(np.int32) - 1
    instant, clock = np.empty((2, ranks.max(initial=-1) + 1))
    instant[ranks], clock[ranks] = both["instant"], both["clock"]
    twin = np.full(len(clock), NO_CODE, np.int32)
    twin[ranks[: len(frame)][twice]] = ranks[len(frame) :]
    _pair_closing_times(twin, clock, instant)
    places = np.full(len(dates), NO_CODE, np.int32)
    places[frame["code"].to_numpy()] = ranks[: len(frame)]
    offsets = () if zone else tuple(frame["offset"].drop_nulls().cast(pl.Int64).unique().sort())
    return Stamps(clock, instant, _closing(clock, instant, zone), twin, shown, fixed, step, offsets), places


def _local_clock(dates: pl.DataFrame, zone: str | None) -> pl.Series:
    """Return the dates on the zone's clock. Those with no offset are on it already."""
    if zone is None:
        return dates["clock"]
    moments = _datetime(pl.col("clock") - pl.col("offset")).dt.replace_time_zone("UTC")
    local = _seconds(moments.dt.convert_time_zone(zone).dt.replace_time_zone(None))
    return dates.select(pl.coalesce(local, "clock")).to_series()


def may_be_clock_change(clock: pl.Expr) -> pl.Expr:
    """Return whether a time is on a day when some country's clocks change."""
    date = _datetime(clock)
    return (date.dt.weekday() == SUNDAY) & date.dt.month().is_in(CHANGE_MONTHS)


def _refuse_swapped_days(clock: pl.Series) -> None:
    """Refuse dates that were read month first wherever they could be, as a spreadsheet or pandas may leave them."""
    days = (clock // DAY).unique().drop_nulls().cast(pl.Int32, strict=False).cast(pl.Date).to_frame("day")
    year, month, day = pl.col("day").dt.year(), pl.col("day").dt.month(), pl.col("day").dt.day()
    moved = days.filter(day <= 12, day != month)
    if len(moved) < 2 or days.filter(day > 12).is_empty() or _are_unbroken(days["day"]):
        return
    if _are_unbroken(pl.concat([days.join(moved, "day", "anti"), moved.select(day=pl.date(year, day, month))])["day"]):
        raise InputError(
            f"Dates such as {moved['day'].max()!s} seem to have their day and month swapped: the other way round, "
            "they fill every gap. Export the file again, and do not let a spreadsheet convert its dates."
        )


def _are_unbroken(days: pl.Series) -> bool:
    return bool((days.to_physical().sort().diff() == 1).all())


def _datetime(seconds: pl.Expr) -> pl.Expr:
    return (seconds * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))


def _seconds(moments: pl.Expr) -> pl.Expr:
    return moments.dt.epoch("us") / 1e6


def _offset_at(clock: pl.Expr, zone: str, which: str) -> pl.Expr:
    """Return the zone's offset at a local time: null if the clocks skip it, and `which` if they repeat it."""
    moments = _datetime(clock).dt.replace_time_zone(zone, ambiguous=pl.lit(which), non_existent="null")
    return (clock - _seconds(moments)).round()


def _instants(frame: pl.DataFrame, zone: str | None) -> tuple[Floats, Floats]:
    """Return the first and the last instant that each time can mean."""
    given = pl.col("written") - pl.col("offset")
    if zone is None:
        instants = frame.select(pl.coalesce(given, "clock")).to_series().to_numpy()
        return instants, instants
    clock, early = pl.col("clock"), pl.col("early")
    frame = frame.with_row_index("at").sort("clock")
    frame = frame.with_columns(early=_offset_at(clock, zone, "earliest"), late=_offset_at(clock, zone, "latest"))
    # A file with times in the skipped hour does not put its clock forward, so no time is lost there.
    offset = early.forward_fill().backward_fill().fill_null(0)
    unskipped = pl.when(early.shift().is_null()).then(offset.diff()).fill_null(0).cum_sum()
    first = clock - offset + unskipped
    second = first + (early - pl.col("late")).fill_null(0)
    frame = frame.select("at", first=pl.coalesce(given, first), second=pl.coalesce(given, second)).sort("at")
    return frame["first"].to_numpy(), frame["second"].to_numpy()


def _closing(clock: Floats, instant: Floats, zone: str | None) -> Floats:
    changes, gaps = np.diff(clock - instant, prepend=np.nan), np.diff(instant, prepend=np.nan)
    if zone and len(clock):
        # The first time has none before it to show a change, so the zone is asked.
        shown = _local_clock(pl.DataFrame({"clock": instant[:1] - 1, "offset": 0.0}), zone)[0]
        changes[0], gaps[0] = clock[0] - 1 - shown, 1
    # Times that share an instant come from meters in different zones, and show no change.
    at_change = (abs(changes) > MINUTE) & (gaps <= HOUR) & (gaps != 0).all()
    return clock - np.where(at_change, changes.round(), 0)


def _pair_closing_times(twin: Codes, clock: Floats, instant: Floats) -> None:
    """Let the time that closes the repeated hour come twice, as it does where stamps end their intervals.

    Its first coming is the instant at which the clocks go back, which is the twin of the hour's opening time.
    """
    repeats = twin[twin != NO_CODE]
    after = np.setdiff1d(repeats + 1, repeats)
    for closing in after[after < len(twin)]:
        opening = np.searchsorted(instant, instant[closing] - HOUR)
        if opening in repeats and clock[closing] - clock[opening] == HOUR:
            twin[closing] = opening


def _from_numbered(
    dates: pl.DataFrame, zone: str | None, *, hourly: bool
) -> tuple[pl.DataFrame, Stamp | None, bool, int | None]:
    """Turn the number after each date into a time: an hour, a period of the day, or `1830` for 18:30."""
    number, midnight = pl.col("number"), pl.col("clock")
    numbers: NDArray[np.float64] = dates.drop_nulls("clock")["number"].drop_nulls().to_numpy()
    lowest, highest = numbers.min(initial=1), numbers.max(initial=0)
    is_clock = highest >= 100 and (numbers % 100 < 60).all()
    per_day = next((count for count in PERIODS_PER_DAY if highest <= count * 25 / 24), None)
    if is_clock or per_day is None:
        time = pl.when((number % 100 < 60) & (number <= 2400)).then(number // 100 * HOUR + number % 100 * MINUTE)
        return dates.with_columns(clock=midnight + time), "end" if highest == 2400 else None, False, None
    if per_day - highest > per_day / 24 + (lowest == 0) and not (hourly and per_day == 24):
        raise InputError(
            f"The times are numbered up to {highest:g}, which does not show how long each one is. "
            "Write them as times of day, or send a whole day."
        )
    step = DAY // per_day
    last = pl.when("used").then(number - lowest + 1).max().over(midnight)
    elapsed = (number - lowest) * step
    if zone is None:
        short = (last == per_day * 23 / 24) & may_be_clock_change(midnight) & (last.max() >= per_day)
        if odd := dates.filter((last > per_day) | short).select(_datetime(midnight).dt.date().min()).item():
            raise InputError(
                f"The numbered times of {odd} do not make 24 hours, as when the clocks change. "
                "Pass `timezone`, such as `timezone=Europe/Madrid`."
            )
        offset = pl.col("offset")
    else:
        # On the day of a clock change, numbers count the time since midnight, if there are as many as that.
        opening, closing = (_offset_at(midnight + shift, zone, "earliest") for shift in (-1, DAY + 3 * HOUR))
        counts_elapsed = (last * step == DAY + opening - closing) & (opening != closing)
        offset = pl.when(counts_elapsed).then(opening).otherwise("offset")
    fits = (elapsed < DAY) | (offset.is_not_null() & (elapsed < last * step))
    dates = dates.with_columns(clock=pl.when(fits).then(midnight + elapsed), offset=offset)
    return dates, "end" if lowest else None, bool(lowest), step
