"""Which columns make up a row's time."""

from wordmeter.errors import InputError
from wordmeter.reader import vocabulary as words
from wordmeter.reader.cells import listed
from wordmeter.reader.contents import Contents
from wordmeter.reader.options import Stamp
from wordmeter.reader.slots import numbered_columns
from wordmeter.reader.vocabulary import is_just, says

TWELVE_HOURS = r"(?:^|[ T])(?:0?[1-9]|1[0-2])(?:[:.]\d\d){0,2}$"


def find_dates(contents: Contents, free: list[str], stamp: Stamp | None) -> list[str]:
    """Return one column, a date and an hour, or a column for each part. A table with no dates has none."""
    parts = {part: name for part, said in words.DATE_PARTS.items() for name in free if is_just(said, name)}
    dates = contents.holding("date", free) or list(filter(contents.counts_time, free))
    if not dates and {"year", "month", "day"} <= parts.keys():
        return list(parts.values())
    hours = contents.holding("clock", free)
    if hours and not dates:
        raise InputError(f"The column {hours[0]!r:.60} has times of day but no dates. Add a date column.")
    if not dates:
        return []
    hours = hours or [name for name in free if name not in dates and _numbers_periods(contents, name)]
    timed, head = list(filter(contents.has_time_of_day, dates)), contents.table.head
    if timed and (not hours or head[timed[0]].n_unique() >= head[hours[0]].n_unique()):
        return _with_half(contents, free, one_time(contents, timed, stamp))
    minutes = [parts["minute"]] if "minute" in parts else []
    clock = _with_half(contents, free, one_time(contents, hours, stamp) + minutes) if hours else []
    return one_time(contents, dates, stamp) + clock


def _with_half(contents: Contents, free: list[str], clock: list[str]) -> list[str]:
    """Add a column of AM and PM, if the times are on a twelve-hour clock and do not say which themselves."""
    halves = contents.holding("half", free)[:1]
    return clock + halves if halves and contents.table.sample(clock[0]).str.contains(TWELVE_HOURS).all() else clock


def undated_times(contents: Contents, free: list[str], *, may_count: bool) -> list[str]:
    """Return the columns that may be the time of a table with no dates. With `may_count`, an index is one."""
    family = numbered_columns(contents.table.names)
    kinds = (words.TIME, words.COUNTER) if may_count else words.TIME
    numbers = [name for name in contents.holding("number", free) if says(kinds, name) and name not in family]
    numbers = [name for name in numbers if not (words.unit_in(name) or says(words.VALUE, name))]
    # Dates in a spelling that we do not know are refused by row, and must not pass for names.
    return numbers or [name for name in contents.holding("text", free) if says(words.TIME, name)]


def one_time(contents: Contents, names: list[str], stamp: Stamp | None) -> list[str]:
    """Choose among time columns: one that changes, a start unless `stamp=end`, and local time before UTC."""
    head = contents.table.head
    wanted_end, other_end = (words.END, words.START) if stamp == "end" else (words.START, words.END)
    tests = (
        lambda name: not says(words.BOOKKEEPING, name),
        lambda name: head[name].n_unique() > 1,
        lambda name: not says(other_end, name) or says(wanted_end, name),
        lambda name: says(wanted_end, name),
        lambda name: not says(words.UTC, name),
    )
    for test in tests:
        names = [name for name in names if test(name)] or names
    if any(not head[name].equals(head[names[0]]) for name in names):
        raise InputError(f"The times could be in {listed(names)}. Choose with `time_column`.")
    return names[:1]


def _numbers_periods(contents: Contents, name: str) -> bool:
    """Return whether a column numbers the hours or periods of a day."""
    if contents.kind(name) != "number" or not says(words.TIME, name) or words.unit_in(name):
        return False
    numbers = contents.numbers(name)
    # An interval that is always the same is a length, but the first rows may well all be of one hour.
    changes = numbers.n_unique() > 1 or says(words.HOUR, name) or bool((numbers <= 1).all())
    return not says(words.NOT_VALUE, name) and changes and bool((numbers % 1 == 0).all())
