"""Which column is what: from the options, else from the names and the first rows, where they leave no doubt."""

import re
from dataclasses import dataclass, field

import polars as pl

from wordmeter.errors import InputError
from wordmeter.reader import vocabulary as words
from wordmeter.reader.cells import listed, tidy
from wordmeter.reader.contents import Contents
from wordmeter.reader.dates import LOOKS_DATED
from wordmeter.reader.dialect import CLOCK
from wordmeter.reader.options import ReadOptions, Stamp
from wordmeter.reader.report import Layout
from wordmeter.reader.slots import numbered_columns, slot_columns
from wordmeter.reader.stamps import PERIODS_PER_DAY
from wordmeter.reader.table import Table
from wordmeter.reader.vocabulary import plain, says

# Over this many times, an id that never comes twice numbers the rows and not the meters.
MIN_TIMES_OF_A_COUNTER = 5
# A column tells meters apart if it makes this many times more distinct rows than the times alone.
MIN_METERS_PER_TIME = 1.2
HEADER = "header"
"""As `id_column`, it makes each column of readings a meter, named by its header."""
# Tariffs and phases are `T1` and `L2`, and registers `180` or `1.8.0`. Serial numbers are longer, or padded.
CHANNEL_NUMBER = re.compile(r"\b[tl] \d$")
SERIAL_NAME, LONG_NUMBER = re.compile(r"[A-Za-z_ #-]*\d{3,}"), re.compile(r"\d{4}|0\d\d")
# No reading has this many digits and no decimals.
SERIAL_CELL = r"^\d{11,}$"


@dataclass
class Columns:
    """The part that each column plays."""

    layout: Layout = "long"
    ids: list[str] = field(default_factory=list)
    times: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    slots: list[str] = field(default_factory=list)
    """The time of each value column, where a row holds several times."""
    label: str | None = None
    group: str | None = None
    unit: str | None = None
    keep: dict[str, list[str]] = field(default_factory=dict)
    flows: list[str] = field(default_factory=list)
    """Columns that may say whether a row is import or export."""

    @property
    def width(self) -> int:
        """The number of readings with a meter and a time of their own in each row."""
        return len(self.values) if self.layout in ("days", "meters") else 1

    def needed(self) -> list[str]:
        """Return the columns to read."""
        names = (*self.ids, *self.times, *self.values, self.label, self.group, self.unit, *self.keep, *self.flows)
        return list(dict.fromkeys(name for name in names if name is not None))


def find_columns(table: Table, options: ReadOptions) -> Columns:
    """Give the table's columns their parts, or refuse and name the option that settles it."""
    by_header = options.id_column == [HEADER] and HEADER not in table.names
    columns = Columns(
        layout="meters" if by_header else "long",
        ids=[table.find(name, "id_column") for name in options.id_column if not by_header],
        times=[table.find(name, "time_column") for name in options.time_column],
        values=list(dict.fromkeys(table.find(name, "value_column") for name in options.value_column)),
        label=table.find(options.label_column, "label_column") if options.label_column else None,
        group=table.find(options.group_column, "group_column") if options.group_column else None,
    )
    _Finder(table, columns, options.stamp).fill(options.keep)
    return columns


class _Finder:
    """Gives out the parts in turn: times first, since they show the layout, then values, then ids."""

    def __init__(self, table: Table, columns: Columns, stamp: Stamp | None) -> None:
        self.table, self.columns, self.stamp = table, columns, stamp
        self.contents = Contents(table)

    def fill(self, rules: list[str]) -> None:
        columns = self.columns
        if columns.layout == "meters" or self.has_a_column_per_meter():
            columns.layout, columns.times = "meters", self.times()
        else:
            self.find_layout()
        columns.unit = next((name for name in self.free() if self.contents.holds_units(name)), None)
        for rule in rules:
            name, _, value = rule.partition("=")
            columns.keep.setdefault(self.table.find(name.strip(), "keep"), []).append(value)
        if columns.layout == "meters":
            columns.values = columns.values or self.meter_columns()
        columns.values = columns.values or self.value()
        if columns.layout != "meters":
            columns.ids = columns.ids or self.ids()
        if len(columns.slots) + 1 in PERIODS_PER_DAY and (spare := self.numeric()):
            raise InputError(
                f"The header names {len(columns.slots)} times of day, one short of a day, "
                f"and {listed(spare)} is not a time. Name it as the others are, or remove it."
            )
        if columns.layout != "series":
            columns.flows = [name for name in (*self.free(), columns.unit) if name and self.holds_flows(name)]

    def find_layout(self) -> None:
        """Find the times, which may run down a column, along the header, or both."""
        columns = self.columns
        slots = slot_columns(self.free()) if self.table.named and not columns.values else None
        columns.values = columns.values or list(slots or [])
        if slots and LOOKS_DATED.match(next(iter(slots)).lower()):
            clocks = [
                name for name in self.free() if self.contents.kind(name) == "clock" or words.HOUR.fullmatch(plain(name))
            ]
            columns.times = [] if any(map(CLOCK.search, slots)) else columns.times or self.one_time(clocks)
            columns.layout, columns.slots = "days", list(slots.values())
            return
        columns.times = self.times()
        # Beside a column of whole times, numbered columns are meters or channels.
        if slots and any(self.contents.has_time_of_day(name) for name in columns.times):
            slots, columns.values = None, []
        if slots and any(
            self.contents.kind(name) == "date" or self.contents.counts_time(name) for name in columns.times
        ):
            columns.layout, columns.slots, columns.times = "days", list(slots.values()), columns.times[:1]
        elif slots or not columns.times:
            columns.values = columns.values or self.series_values()
            columns.layout, columns.times = "series", []

    def has_a_column_per_meter(self) -> bool:
        """Return whether every column of numbers is named as a meter is: `house_a`, `meter 2` or `MT_001`."""
        if self.columns.ids or self.columns.values or self.columns.label or not self.table.named:
            return False
        free = self.free()
        names = [name for name in free if says(words.ID, name)]
        if names:
            alike = len({re.sub(r" (?:\d+|[a-z])\b", " #", plain(name)) for name in names}) == 1
            alike &= not any(CHANNEL_NUMBER.search(plain(name)) or says(words.CHANNEL, name) for name in names)
            return len(names) > 1 and alike and names == self.meter_columns() and not self.holds_serials(names[0])
        names = [name for name in free if SERIAL_NAME.fullmatch(name) and not says(words.VALUE, name)]
        # `t001` and `0030` may as well be the times of a day, so the row must have a time already.
        if len(names) < 2 or len(names) in PERIODS_PER_DAY or not any(map(LONG_NUMBER.search, names)):
            return False
        return (
            any(self.contents.has_time_of_day(name) for name in set(free) - set(names))
            and names == self.meter_columns()
        )

    def meter_columns(self) -> list[str]:
        """Return the free columns of numbers, less any total, index or time."""
        others = (words.TOTAL, words.COUNTER, words.NOT_VALUE, words.MONEY)
        return [
            name
            for name in self.free()
            if self.contents.kind(name) in ("number", "empty")
            and name not in (self.columns.group, *self.columns.keep)
            and not words.TIME.fullmatch(plain(name))
            and not any(says(kind, name) for kind in others)
        ]

    def free(self) -> list[str]:
        """Return the columns that have no part yet. A group may also be the id."""
        columns = self.columns
        taken = {*columns.ids, *columns.times, *columns.values, columns.label, columns.unit}
        return [name for name in self.table.names if name not in taken]

    def times(self) -> list[str]:
        """Return the columns that make up a row's time: one, a date and an hour, or a column for each part."""
        if self.columns.times:
            return sorted(self.columns.times, key=lambda name: self.contents.kind(name) != "date")
        free = [name for name in self.free() if name != self.columns.group]
        parts = {part: name for part, said in words.DATE_PARTS.items() for name in free if said.fullmatch(plain(name))}
        dates = [name for name in free if self.contents.kind(name) == "date"] or [
            n for n in free if self.contents.counts_time(n)
        ]
        if not dates and {"year", "month", "day"} <= parts.keys():
            return list(parts.values())
        hours = [name for name in free if self.contents.kind(name) == "clock"] or [
            name for name in free if name not in dates and self.numbers_times(name, dated=bool(dates))
        ]
        if not dates:
            if hours and self.contents.kind(hours[0]) == "clock":
                raise InputError(f"The column {hours[0]!r:.60} has times of day but no dates. Add a date column.")
            # Dates in a spelling that we do not know are refused by row, and must not pass for names.
            hours = hours or [name for name in free if says(words.TIME, name) and self.contents.kind(name) == "text"]
            return self.one_time(hours) if hours and not self.columns.values[1:] else []
        timed = [name for name in dates if self.contents.has_time_of_day(name)]
        if timed and (not hours or self.table.head[timed[0]].n_unique() >= self.table.head[hours[0]].n_unique()):
            return self.one_time(timed)
        minutes = [parts["minute"]] if "minute" in parts else []
        return self.one_time(dates) + (self.one_time(hours) + minutes if hours else [])

    def numbers_times(self, name: str, *, dated: bool) -> bool:
        """Return whether a column numbers the hours or periods of a day, or with no dates, counts time at all."""
        counts = not dated and says(words.COUNTER, name) and len(self.numeric()) <= 2
        if not (counts or says(words.TIME, name)) or self.contents.kind(name) != "number" or words.unit_in(name):
            return False
        if not dated:
            return not says(words.VALUE, name) and name not in numbered_columns(self.table.names)
        numbers = self.contents.numbers(name)
        # An interval that is always the same is a length, but the first rows may well all be of one hour.
        changes = numbers.n_unique() > 1 or says(words.HOUR, name) or bool((numbers <= 1).all())
        return not says(words.NOT_VALUE, name) and changes and bool((numbers % 1 == 0).all())

    def one_time(self, names: list[str]) -> list[str]:
        """Choose among time columns: one that changes, a start unless `stamp=end`, and local time before UTC."""
        wanted_end, other_end = (words.END, words.START) if self.stamp == "end" else (words.START, words.END)
        tests = (
            lambda name: not says(words.BOOKKEEPING, name),
            lambda name: self.table.head[name].n_unique() > 1,
            lambda name: not says(other_end, name) or says(wanted_end, name),
            lambda name: says(wanted_end, name),
            lambda name: not says(words.UTC, name),
        )
        for test in tests:
            names = [name for name in names if test(name)] or names
        if any(not self.table.head[name].equals(self.table.head[names[0]]) for name in names):
            raise InputError(f"The times could be in {listed(names)}. Choose with `time_column`.")
        return names[:1]

    def holds_flows(self, name: str) -> bool:
        if self.contents.kind(name) != "text" or name in self.columns.keep or "status" in plain(name):
            return False
        cells = self.table.sample(name).unique().sort().head(20)
        if says(words.ID, name) and not says(words.CHANNEL, name):
            return False
        return any(says(words.IMPORT, cell) != says(words.EXPORT, cell) for cell in cells)

    def numeric(self) -> list[str]:
        """Return the free columns that could hold readings."""
        return [
            name
            for name in self.free()
            if self.contents.kind(name) in ("number", "empty")
            and name not in (self.columns.group, *self.columns.keep)
            and not plain(name).startswith("unnamed")
            and (self.names_value(name) or not self.names_meter(name))
        ]

    def names_meter(self, name: str) -> bool:
        return says(words.ID, name) or self.holds_serials(name)

    def holds_serials(self, name: str) -> bool:
        """Return whether a column's numbers are names: very long, or before the time in a file with no header."""
        if self.columns.layout == "series" or self.contents.kind(name) != "number" or says(words.TIME, name):
            return False
        head, times = self.table.head, self.columns.times
        leads = (
            not self.table.named
            and name == "1"
            and any(self.contents.kind(other) == "number" for other in self.free()[1:] + self.columns.values)
            and (head[name].n_unique() == 1 or (bool(times) and head[times].n_unique() < len(head)))
        )
        return bool(self.table.sample(name).str.contains(r"^\d+$" if leads else SERIAL_CELL).all())

    @staticmethod
    def names_value(name: str) -> bool:
        if says(words.NOT_VALUE, name):
            return bool(words.unit_in(name)) and not says(words.MONEY, name)
        return says(words.VALUE, name) and not says(words.MONEY, name) and not re.search(r"\bid$", plain(name))

    def value(self) -> list[str]:
        """Return the one column of readings. A name that says so outranks one that says nothing."""
        names = self.numeric() or [name for name in self.free() if self.names_value(name)]
        names = [name for name in names if self.names_value(name)] or [
            name
            for name in names
            if not any(says(kind, name) for kind in (words.NOT_VALUE, words.MONEY, words.LABEL, words.START, words.END))
        ]
        names = [name for name in names if self.contents.kind(name) != "empty" or words.unit_in(name)] or names
        if not names:
            raise InputError(
                f"No column of readings was found among {listed(self.table.names)}. Name it with `value_column`."
            )
        if len(names) > 1:
            raise InputError(
                f"The readings could be in {listed(names)}. Choose with `value_column`, and repeat it to add columns. "
                f"If each column is a meter, pass `id_column={HEADER}`."
            )
        return names

    def series_values(self) -> list[str]:
        """Return the columns that make up a series: a numbered family if there is one, else all numbers."""
        numeric = [name for name in self.numeric() if plain(name) != "index"]
        family = list(numbered_columns(self.free()))
        names = family if len(family) > max(1, len(numeric) / 2) else [n for n in numeric if not says(words.LABEL, n)]
        if not names:
            raise InputError(
                f"No times or readings were found among {listed(self.table.names)}. "
                "Name them with `time_column` and `value_column`."
            )
        return names

    def ids(self) -> list[str]:
        """Return the column that tells the meters apart, if there is one."""
        free = [name for name in self.free() if self.contents.kind(name) in ("number", "text")]
        free = [name for name in free if not says(words.CHANNEL, name) and not self.holds_flows(name)]
        named = [name for name in free if self.names_meter(name) and not self.names_value(name)]
        if self.columns.layout == "series":
            texts = [name for name in free if self.contents.kind(name) == "text" and not says(words.LABEL, name)]
            return [name for name in named + texts if self.table.head[name].is_unique().all()][:1] or named[:1]
        rows = self.table.head.filter(*(self.table.head[name].is_not_null() for name in self.columns.times), True)
        n_times = rows[self.columns.times].n_unique() if self.columns.times else 1
        if self.columns.layout == "long" or len(named) > 1:
            named = [name for name in named if not _numbers_rows(rows[name], n_times)]
        texts = [name for name in free if self.contents.kind(name) == "text" and name not in self.columns.keep]
        names = named or [name for name in texts if self.could_name_meters(name, rows, n_times)]
        counts = {name: tidy(rows[name]).n_unique() for name in names}
        finest = sorted(name for name in names if counts[name] == max(counts.values()))
        if names and rows[names].n_unique() > rows[finest[0]].n_unique():
            raise InputError(
                f"The meter could be named in {listed(names)}. Choose with `id_column`, and repeat it to join columns."
            )
        return [min(finest, key=lambda name: "meter" not in plain(name))] if names else []

    def could_name_meters(self, name: str, rows: pl.DataFrame, n_times: int) -> bool:
        """Return whether a column of unknown name tells apart rows of the same time, or holds one serial number."""
        if says(words.MONEY, name) or says(words.NOT_VALUE, name) or words.TIME.fullmatch(plain(name)):
            return False
        if plain(name) == "name":
            return True
        if rows[name].n_unique() == 1:
            return not self.table.named or bool(self.table.sample(name).str.contains(r"^[\w-]*\d[\w-]*$").all())
        return rows[[name, *self.columns.times]].n_unique() > MIN_METERS_PER_TIME * n_times


def _numbers_rows(cells: pl.Series, n_times: int) -> bool:
    """Return whether a column that is named like an id is a table's key, which no two rows share."""
    name = plain(cells.name)
    if name in ("meter", "meter id") or not cells.is_unique().all():
        return False
    return n_times >= MIN_TIMES_OF_A_COUNTER or (name == "id" and 1 < n_times == len(cells))
