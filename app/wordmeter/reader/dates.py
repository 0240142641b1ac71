"""Text into dates and times, in any of the usual spellings."""

import re

import numpy as np
import polars as pl

from wordmeter.errors import InputError
from wordmeter.reader.cells import as_numbers
from wordmeter.reader.report import Report
from wordmeter.reader.vocabulary import MAX_CELL, MONTHS
from wordmeter.series.batch import SECONDS_PER_DAY
from wordmeter.series.units import SECONDS_PER_HOUR

DAY, HOUR, MINUTE = SECONDS_PER_DAY, SECONDS_PER_HOUR, 60
JOINT = "\x1f"
"""What joins the parts of a time that comes in several columns."""

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
MONTH_NAME = "(?:{})[a-zéû]*".format("|".join(MONTHS))
CLOCK = re.compile(r"\d\d?:\d\d")
LOOKS_DATED = re.compile(
    rf"{_WEEKDAY}(?:\d{{1,4}}[-/]\d\d?[-/]\d{{1,4}}|\d\d?\. ?\d\d?\. ?\d{{2,4}}|\d{{4}}\.\d\d\.\d\d"
    r"|\d{4}[年년] ?\d\d?[月월]|\d{4}\. \d\d?\. \d"
    rf"|\d{{1,4}}[a-z]{{0,2}}(?:[-/. ]*| de ){MONTH_NAME}(?:[-/., ]*| de )\d\d"
    rf"|{MONTH_NAME}[-/. ]+\d\d?[a-z]{{0,2}}[-/, ]+\d\d"
    r"|(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:t|$| \d|[0-2]\d[0-5]\d(?:\d\d)?$))"
)
UNIX_TIME = re.compile(r"[12]\d{9}(\d{3})?")
HOUR_RANGE = re.compile(r"(\d\d?) ?[-\u2013] ?\d\d? ?h?")
# Each rewrites a rarer spelling as a usual one.
REWRITES = (
    (rf"[t ]00:00(?::00(?:\.0+)?)?{JOINT}", " "),
    (rf"{JOINT}(?:1899-12-3[01]|1900-01-01|1970-01-01)[t ]", " "),
    (rf"{JOINT}{HOUR_RANGE.pattern}$", " ${1}:00 to 0"),
    (rf"[\s{JOINT}]+(?:de |klo |kl\.? )?", " "),
    (r"(\d)(?:st|nd|rd|th) ", "${1} "),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)t?(\d\d)(\d\d)(\d\d)(\D|$)", "${1}-${2}-${3} ${4}:${5}:${6}${7}"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)t?(\d\d)(\d\d)(\D|$)", "${1}-${2}-${3} ${4}:${5}${6}"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)(\D|$)", "${1}-${2}-${3}${4}"),
    (rf"^(\d\d?)({MONTH_NAME})(\d)", "${1} ${2} ${3}"),
    (r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]", "${1}-${2}-${3}"),
    (rf"^{_WEEKDAY}({MONTH_NAME} \d\d?) (\d\d:\d\d:\d\d)( [a-z]+)? (\d{{4}})$", "${1} ${4} ${2}${3}"),
    (r" \([a-z ]+ time\)$", ""),
)
# Dates in digits alone that would pass for Unix times in the 2030s or later, or in the 1970s.
_MONTH_TO_HOUR = r"(0[1-9]|1[0-2])([0-3]\d)([01]\d|2[0-4])"
DIGITS_ONLY = (
    (rf"^(20[0-3]\d){_MONTH_TO_HOUR}$", "${1}-${2}-${3} ${4}"),
    (rf"^(2\d){_MONTH_TO_HOUR}([0-5]\d)(?:00)?$", "20${1}-${2}-${3} ${4}:${5}"),
)
ZONES = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2,
    "eet": 2, "eest": 3, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8,
    "pdt": -7, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13,
}  # fmt: skip
STAMP = (
    rf"^{_WEEKDAY}(?P<a>\d{{1,4}}|{MONTH_NAME})[-/. ]+(?P<b>\d\d?|{MONTH_NAME})[-/., ]+(?P<c>\d{{1,4}})\.?"
    r"(?:(?P<joint>t|[-,:_ ]+|,? at )(?P<hour>\d{1,4})"
    r"(?:[:.h ](?P<minute>\d\d?)(?:[:.](?P<second>\d\d?(?:[.,]\d+)?))?)? ?(?:(?P<half>[ap])\.? ?m\.?|uhr|h)?)?"
    rf"(?: ?(?P<zone>{'|'.join(ZONES)}))?(?: ?(?P<sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?"
    r"(?: ?\[[a-z_/]+\])?"
    r"(?P<until>(?: (?:to|-|bis|tot|a|à) | ?[\u2013/~] ?|-\d\d:\d\d:).*\d.*|-\d\d?[:h]\d\d ?[ap]m)?$"
)
ISO = r"(?-u)^(?:19|20)\d\d-\d\d-\d\d[ T](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,9})?(?:Z|[-+]\d\d:\d\d)?$"
# Seconds since 1970 lie in this range from 1973 to 2286. Finer units are whole thousands of times more.
EPOCH_RANGE = (1e8, 1e10)
# A spreadsheet counts days from 30 December 1899. This range is 1970 to 2079.
SERIAL_RANGE = (25_569, 65_536)
YEAR_RANGE = (1800, 2400)
# Two-digit years up to this are in the 2000s, as in POSIX.
LAST_SHORT_YEAR = 68
# The pieces of a text take some twenty times its memory until they are numbers.
TEXTS_PER_SLICE = 50_000
PLAIN_TIME = {"number": pl.lit(None, pl.Float64), "ranged": pl.lit(False), "day_end": pl.lit(False)}


def looks_dated(cell: str) -> bool:
    """Return whether a cell begins as a date does."""
    return bool(LOOKS_DATED.match(cell[:MAX_CELL].lower()))


def parse_dates(texts: pl.Series, dayfirst: bool | None, report: Report) -> pl.DataFrame:
    """Return a row for each text, whose `clock` is null if it is not a date.

    `clock` is seconds since 1970 as written, and `offset` the seconds from UTC if they are given. A bare number
    after the date is left in `number`. `ranged` marks "a to b", and `day_end` the time 24:00.
    """
    if (dates := _from_iso(texts)) is not None:
        report.date_format = "year-month-day"
        return dates
    for pattern, usual in DIGITS_ONLY:
        if texts.str.contains(pattern).all():
            texts = texts.str.replace(pattern, usual)
    starts = range(0, max(len(texts), 1), TEXTS_PER_SLICE)
    parts = pl.concat(_parts(texts.slice(start, TEXTS_PER_SLICE)) for start in starts)
    if parts["c"].null_count() == len(parts):
        return _from_numbers(texts, report)
    dates = parts.with_columns(clock=_midnight(parts, texts, dayfirst, report) + pl.col("time"))
    return _without_false_offsets(dates).select("clock", "offset", *PLAIN_TIME)


def _from_iso(texts: pl.Series) -> pl.DataFrame | None:
    """Return the dates if all are sound and in full ISO form, which is far quicker than taking each one apart."""
    if texts.null_count() == len(texts) or not texts.str.contains(ISO).all():
        return None
    text = pl.col("text")
    date = text.str.slice(0, 10).str.to_date("%Y-%m-%d", strict=False)
    hour, minute = (text.str.slice(at, 2).cast(pl.Float64) for at in (11, 14))
    rest = text.str.slice(17)
    has_offset = rest.str.slice(-3, 1) == ":"
    second = pl.when(has_offset).then(rest.str.head(-6)).otherwise(rest.str.strip_suffix("Z")).cast(pl.Float64)
    written = pl.when(has_offset).then(rest.str.tail(6).str.replace(":", "", literal=True)).cast(pl.Int32)
    offset = written.sign() * (written.abs() // 100 * HOUR + written.abs() % 100 * MINUTE)
    clock = date.cast(pl.Float64) * DAY + (hour * HOUR + minute * MINUTE + second)
    offset = pl.when(rest.str.ends_with("Z")).then(0).otherwise(offset).cast(pl.Float64)
    return texts.to_frame("text").lazy().select(clock=clock, offset=offset, **PLAIN_TIME).collect(engine="streaming")


def _parts(texts: pl.Series) -> pl.DataFrame:
    """Return the numbers in each text: `a`, `b` and `c` of the date, the `time` of day, and so on."""
    text = texts.str.slice(0, 100).str.to_lowercase()
    for pattern, usual in REWRITES:
        text = text.str.replace_all(pattern, usual)
    hour, minute, second = _number("hour"), _number("minute"), _number("second")
    half = pl.col("half")
    # A spreadsheet may write hour 7 as 7.0.
    has_minute = pl.col("minute").is_not_null() & ~pl.lit(text).str.contains(r" \d+\.0$")
    numbered = ~has_minute & half.is_null() & (pl.col("joint") != "t")
    hour = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    time = hour * HOUR + minute.fill_null(0) * MINUTE + second.fill_null(0)
    valid = (time <= DAY) & (minute.fill_null(0) < 60) & (second.fill_null(0) <= 60)
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    named_zone = pl.col("zone").replace_strict(ZONES, default=None, return_dtype=pl.Float64) * HOUR
    written = sign * (_number("zone_hour") * HOUR + _number("zone_minute").fill_null(0) * MINUTE)
    groups = text.str.extract_groups(STAMP).struct.unnest()
    return groups.select(
        pl.col("a", "b", "c").cast(pl.Int32, strict=False),
        month=pl.coalesce(_month("a"), _month("b")),
        time=pl.when(numbered | hour.is_null()).then(0).when(valid).then(time),
        offset=pl.coalesce(written, named_zone),
        number=pl.when(numbered).then(hour),
        ranged=pl.col("until").is_not_null(),
        day_end=(~numbered & (time == DAY)).fill_null(False),
        may_be_range=(pl.col("sign") == "-") & pl.col("second").is_null() & (pl.col("joint") != "t"),
    )


def _number(name: str) -> pl.Expr:
    return as_numbers(pl.col(name))


def _month(name: str) -> pl.Expr:
    prefix = pl.col(name).str.extract("^({})".format("|".join(MONTHS)))
    return prefix.replace_strict(MONTHS, default=None, return_dtype=pl.Int32)


def _midnight(parts: pl.DataFrame, texts: pl.Series, dayfirst: bool | None, report: Report) -> pl.Expr:
    """Return the start of each date, from its three parts."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    year_first = a > 31
    in_doubt = parts.select(a, b, c, text=pl.lit(texts)).drop_nulls().filter(pl.col("a") <= 31)
    if len(in_doubt):
        if dayfirst is None:
            _doubt_the_year(in_doubt, report)
            dayfirst = _day_is_first(in_doubt)
        report.date_format = "day/month/year" if dayfirst else "month/day/year"
    else:
        report.date_format = "year-month-day" if parts.select(year_first.any()).item() else "month by name"
    month_first = a.is_null() | (~year_first & b.is_not_null() & (not dayfirst))
    year = pl.when(year_first).then(a).otherwise(c)
    year = year + pl.when(year <= LAST_SHORT_YEAR).then(2000).when(year < 100).then(1900).otherwise(0)
    month = pl.coalesce("month", pl.when(month_first).then(a).otherwise(b))
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    digits = pl.when(year.is_between(*YEAR_RANGE) & (day <= 31)).then(year * 10_000 + month * 100 + day)
    date = digits.cast(pl.String).str.to_date("%Y%m%d", strict=False)
    return date.cast(pl.Float64) * DAY


def _doubt_the_year(dates: pl.DataFrame, report: Report) -> None:
    """Refuse dates such as 24-01-15, unless they lie closer together with the year last than with it first."""
    a, b, c = (dates[part].to_numpy() for part in "abc")
    if b.max() > 12 or c.max() > 31 or (a == c).all():
        return
    span_if_first, span_if_last = (np.ptp((year * 12 + b) * 31 + day) for year, day in ((a, c), (c, a)))
    doubt = f"The date {_example(dates)} may begin or end with its year."
    # One day shows nothing. With slashes or points the year is last nearly everywhere, but dashes suggest ISO 8601.
    if span_if_first < span_if_last or (span_if_first == span_if_last and re.match(r"\d+-", dates["text"][0])):
        raise InputError(f"{doubt} Write years with four digits, or pass `dayfirst` if the year is last.")
    if span_if_first == span_if_last:
        report.notes.append(f"{doubt} The year is taken to be last. If it is not, write it with four digits.")


def _day_is_first(dates: pl.DataFrame) -> bool:
    days_first, months_first = dates.filter(pl.col("a") > 12), dates.filter(pl.col("b") > 12)
    if len(days_first) and len(months_first):
        raise InputError(
            f"The date {_example(days_first)} has the day first, but {_example(months_first)} "
            "has the month first. Write them all one way: `dayfirst` cannot settle it."
        )
    unsettled = dates.filter(pl.col("a") != pl.col("b"))
    if len(unsettled) and not len(days_first) and not len(months_first):
        raise InputError(
            f"The date {_example(unsettled)} may have the day or the month first, and no other date "
            "tells which. Pass `dayfirst=true` or `dayfirst=false`."
        )
    return not len(months_first)


def _example(dates: pl.DataFrame) -> str:
    return f"{str(dates['text'].min()).replace(JOINT, ' ')!r:.60}"


def _without_false_offsets(dates: pl.DataFrame) -> pl.DataFrame:
    """Take `00:00-00:30` for an interval and not an offset from UTC, if what follows the dash keeps changing."""
    doubtful = dates.filter("may_be_range")
    lengths = (-doubtful["offset"] - doubtful["clock"]) % DAY
    if doubtful["offset"].n_unique() <= max(lengths.n_unique(), 1):
        return dates
    ranged = pl.col("may_be_range").fill_null(False)
    return dates.with_columns(offset=pl.when(~ranged).then("offset"), ranged=pl.col("ranged") | ranged)


def counts_from_epoch(number: float) -> float | None:
    """Return the units in a second, if a number looks like a time since 1970."""
    low, high = EPOCH_RANGE
    return next((units for units in (1.0, 1e3, 1e6, 1e9) if low <= number / units < high), None)


def spelled_out(texts: pl.Series) -> pl.Series:
    """Return dates that are Unix times or serial numbers as year-month-day, and any others as they are."""
    is_count = texts.str.contains(r"^(?:\d{5}|\d{10}|\d{13})(?:\.0+)?$")
    days = _from_numbers(texts.set(~is_count.fill_null(False), None), Report())["clock"] // DAY
    return days.cast(pl.Int32, strict=False).cast(pl.Date).cast(pl.String).fill_null(texts)


def _from_numbers(texts: pl.Series, report: Report) -> pl.DataFrame:
    numbers = as_numbers(texts)
    usual, clock, offset = numbers.median(), pl.lit(None, pl.Float64), None
    if isinstance(usual, float) and (units := counts_from_epoch(usual)):
        seconds = pl.col("n") / units
        clock, offset, report.date_format = pl.when(seconds.is_between(0, EPOCH_RANGE[1])).then(seconds), 0, "Unix"
    elif len(given := numbers.drop_nulls()) and given.is_between(*SERIAL_RANGE).all():
        clock, report.date_format = ((pl.col("n") - SERIAL_RANGE[0]) * DAY).round(), "spreadsheet serial"
    dates = numbers.to_frame("n").with_columns(clock=clock, offset=pl.lit(offset, pl.Float64), **PLAIN_TIME)
    return dates.drop("n")
