"""Which column tells the meters apart, or whether each has a column of its own."""

import re

import polars as pl

from wordmeter.errors import InputError
from wordmeter.reader import vocabulary as words
from wordmeter.reader.cells import listed, tidy
from wordmeter.reader.contents import Contents
from wordmeter.reader.stamps import PERIODS_PER_DAY
from wordmeter.reader.vocabulary import is_just, plain, says

# Over this many times, an id that never comes twice numbers the rows and not the meters.
MIN_TIMES_OF_A_COUNTER = 5
# A column tells meters apart if it makes this many times more distinct rows than the times alone.
MIN_METERS_PER_TIME = 1.2
# Tariffs and phases are `T1` and `L2`, and registers `180` or `1.8.0`. Serial numbers are longer, or padded.
CHANNEL_NUMBER = re.compile(r"\b[tl] \d$")
SERIAL_NAME, LONG_NUMBER = re.compile(r"[A-Za-z_ #-]*\d{3,}"), re.compile(r"\d{4}|0\d\d")


def named_as_meters(contents: Contents, free: list[str]) -> list[str]:
    """Return the columns that are named as several meters are: `house_a`, `meter 2` or `MT_001`."""
    if names := [name for name in free if says(words.ID, name)]:
        alike = len({re.sub(r" (?:\d+|[a-z])\b", " #", plain(name)) for name in names}) == 1
        are_channels = any(CHANNEL_NUMBER.search(plain(name)) or says(words.CHANNEL, name) for name in names)
        return names if len(names) > 1 and alike and not are_channels else []
    names = [name for name in free if SERIAL_NAME.fullmatch(name) and not says(words.VALUE, name)]
    # `t001` and `0030` may as well be the times of a day, so the row must have a time already.
    if len(names) < 2 or len(names) in PERIODS_PER_DAY or not any(map(LONG_NUMBER.search, names)):
        return []
    return names if any(map(contents.has_time_of_day, set(free) - set(names))) else []


def find_id(contents: Contents, times: list[str], named: list[str], texts: list[str], *, is_long: bool) -> list[str]:
    """Return the id of a table of readings: one of the columns `named` like an id, or else one of the `texts`."""
    head = contents.table.head
    rows = head.filter(*(head[name].is_not_null() for name in times), True)
    n_times = rows[times].n_unique() if times else 1
    if is_long or len(named) > 1:
        named = [name for name in named if not _numbers_rows(rows[name], n_times)]
    names = named or [name for name in texts if _could_name_meters(contents, name, rows[[name, *times]], n_times)]
    counts = {name: tidy(rows[name]).n_unique() for name in names}
    finest = sorted(name for name in names if counts[name] == max(counts.values()))
    if names and rows[names].n_unique() > rows[finest[0]].n_unique():
        raise InputError(
            f"The meter could be named in {listed(names)}. Choose with `id_column`, and repeat it to join columns."
        )
    return [min(finest, key=lambda name: "meter" not in plain(name))] if names else []


def _could_name_meters(contents: Contents, name: str, with_times: pl.DataFrame, n_times: int) -> bool:
    """Return whether a column of unknown name tells apart rows of the same time, or holds one serial number."""
    if says(words.NO_READING, name) or is_just(words.TIME, name):
        return False
    if plain(name) == "name":
        return True
    if with_times[name].n_unique() == 1:
        return not contents.table.named or bool(contents.table.sample(name).str.contains(r"^[\w-]*\d[\w-]*$").all())
    # Beside bare dates, 24 or 48 names with numbers are those of the hours, in a spelling that we do not know.
    dates = with_times.columns[1:]
    may_be_hours = with_times[name].n_unique() in PERIODS_PER_DAY and tidy(with_times[name]).str.contains(r"\d").all()
    if dates and may_be_hours and not any(map(contents.has_time_of_day, dates)):
        return False
    return with_times.n_unique() > MIN_METERS_PER_TIME * n_times


def _numbers_rows(cells: pl.Series, n_times: int) -> bool:
    """Return whether a column that is named like an id is a table's key, which no two rows share."""
    name = plain(cells.name)
    if name in ("meter", "meter id") or not cells.is_unique().all():
        return False
    return n_times >= MIN_TIMES_OF_A_COUNTER or (name == "id" and 1 < n_times == len(cells))
