"""Which column is what: from the options, else from the names and the first rows, where they leave no doubt."""

from dataclasses import dataclass, field

from wordmeter.errors import InputError
from wordmeter.reader import vocabulary as words
from wordmeter.reader.cells import listed
from wordmeter.reader.contents import Contents
from wordmeter.reader.dates import CLOCK, looks_dated
from wordmeter.reader.id_columns import find_id, named_as_meters
from wordmeter.reader.options import ReadOptions, Stamp
from wordmeter.reader.report import Layout
from wordmeter.reader.slots import numbered_columns, slot_columns
from wordmeter.reader.stamps import PERIODS_PER_DAY
from wordmeter.reader.table import Table
from wordmeter.reader.time_columns import find_dates, one_time, undated_times
from wordmeter.reader.vocabulary import is_just, plain, says

HEADER = "header"
"""As `id_column`, it makes each column of readings a meter, named by its header."""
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
            columns.values = columns.values or self.meter_columns() or self.value()
        else:
            columns.values = columns.values or self.value()
            columns.ids = columns.ids or self.ids()
        if columns.slots:
            self.refuse_spare_slots()
        if columns.layout != "series":
            columns.flows = [name for name in (*self.free(), columns.unit) if name and self.holds_flows(name)]

    def find_layout(self) -> None:
        """Find the times, which may run down a column, along the header, or both."""
        columns, contents = self.columns, self.contents
        slots = self.slots() if self.table.named and not columns.values else None
        columns.values = columns.values or list(slots or [])
        if slots and looks_dated(next(iter(slots))):
            clocks = [name for name in self.free() if contents.kind(name) == "clock" or is_just(words.HOUR, name)]
            columns.times = [] if any(map(CLOCK.search, slots)) else columns.times or self.one_time(clocks)
            columns.layout, columns.slots = "days", list(slots.values())
            return
        columns.times = self.times()
        # Beside a column of whole times, numbered columns are meters or channels.
        if slots and any(map(contents.has_time_of_day, columns.times)):
            slots, columns.values = None, []
        dates = [name for name in columns.times if contents.kind(name) == "date" or contents.counts_time(name)]
        # A date that is in no one column is in three: year, month and day.
        if slots and (dates or len(columns.times) == 3):
            columns.layout, columns.slots, columns.times = "days", list(slots.values()), dates[:1] or columns.times
        elif slots or not columns.times:
            columns.values = columns.values or self.series_values()
            columns.layout, columns.times = "series", []

    def slots(self) -> dict[str, str] | None:
        """Return the columns that are times of day. Temperatures or prices count only where there is nothing else."""
        names = [name for name in self.free() if not says(words.BESIDE_THE_READINGS, name)]
        return slot_columns(names) or (None if any(map(words.names_value, names)) else slot_columns(self.free()))

    def refuse_spare_slots(self) -> None:
        """Refuse a row whose other numbers may be readings too."""
        slots, spare = self.columns.values, self.numeric()
        if spare and len(slots) + 1 in PERIODS_PER_DAY:
            raise InputError(
                f"The header names {len(slots)} times of day, one short of a day, "
                f"and {listed(spare)} is not a time. Name it as the others are, or remove it."
            )
        rivals = [name for name in numbered_columns(spare) if not says(words.NO_READING, name)]
        says_what_it_is = CLOCK.search(slots[0]) or words.names_value(slots[0])
        is_settled = says_what_it_is and not any(map(words.names_value, rivals))
        if not is_settled and len(rivals := self.contents.holding("number", rivals)) >= len(slots):
            raise InputError(
                f"The readings could be in {listed(slots[:2])} and so on, or in {listed(rivals[:2])} and so on. "
                "Remove one of the two sets of columns."
            )

    def has_a_column_per_meter(self) -> bool:
        """Return whether every column of numbers is named as a meter is: `house_a`, `meter 2` or `MT_001`."""
        if self.columns.ids or self.columns.values or self.columns.label or not self.table.named:
            return False
        names = named_as_meters(self.contents, self.free())
        return bool(names) and names == self.meter_columns() and not self.holds_serials(names[0])

    def meter_columns(self) -> list[str]:
        """Return the free columns of numbers, less any total, index or time."""
        others = (words.TOTAL, words.COUNTER, *words.NO_READING)
        return [name for name in self.free_numbers() if not is_just(words.TIME, name) and not says(others, name)]

    def free(self) -> list[str]:
        """Return the columns that have no part yet. A group may also be the id."""
        columns = self.columns
        taken = {*columns.ids, *columns.times, *columns.values, columns.label, columns.unit}
        return [name for name in self.table.names if name not in taken]

    def free_numbers(self) -> list[str]:
        """Return those of them that hold numbers or nothing, and serve no option."""
        names = [name for name in self.free() if name != self.columns.group and name not in self.columns.keep]
        return [name for name in names if self.contents.kind(name) in ("number", "empty")]

    def times(self) -> list[str]:
        """Return the columns that make up a row's time: one, a date and an hour, or a column for each part."""
        if self.columns.times:
            return sorted(self.columns.times, key=lambda name: self.contents.kind(name) != "date")
        free = [name for name in self.free() if name != self.columns.group]
        if (dates := find_dates(self.contents, free, self.stamp)) or self.columns.values[1:]:
            return dates
        return self.one_time(undated_times(self.contents, free, may_count=len(self.numeric()) <= 2))

    def one_time(self, names: list[str]) -> list[str]:
        return one_time(self.contents, names, self.stamp)

    def holds_flows(self, name: str) -> bool:
        return name not in self.columns.keep and self.contents.holds_flows(name)

    def numeric(self) -> list[str]:
        """Return the free columns that could hold readings."""
        names = [name for name in self.free_numbers() if not plain(name).startswith("unnamed")]
        return [name for name in names if words.names_value(name) or not self.names_meter(name)]

    def names_meter(self, name: str) -> bool:
        return (says(words.ID, name) and not says(words.ABOUT_A_READING, name)) or self.holds_serials(name)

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

    def value(self) -> list[str]:
        """Return the one column of readings. A name that says so outranks one that says nothing."""
        numeric, named = self.numeric(), list(filter(words.names_value, self.free()))
        others = (*words.NO_READING, words.LABEL, words.START, words.END)
        unknown = [name for name in numeric if name not in named and not says(others, name)]
        # Readings among many words are refused by row, and must not give way to some other column of numbers.
        names = [name for name in named if name in numeric] or list(filter(self.contents.hides_numbers, named))
        # A file that gives one column its unit would give the load one too.
        if all(says(words.NOT_THE_LOAD, name) and not words.unit_in(name) for name in names):
            names += unknown
        names = [name for name in names if self.contents.kind(name) != "empty" or words.unit_in(name)] or names or named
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
        """Return the columns that make up a series: a numbered family if there is one, else the other readings."""
        numeric = [name for name in self.numeric() if plain(name) != "index"]
        family = list(numbered_columns(self.free()))
        if len(family) > max(1, len(numeric) / 2):
            return family
        names = [name for name in numeric if not says(words.LABEL, name)]
        names = [name for name in names if not says(words.BESIDE_THE_READINGS, name)] or names
        parts = [name for name in names if not says(words.TOTAL, name)]
        if not names:
            raise InputError(
                f"No times or readings were found among {listed(self.table.names)}. "
                "Name them with `time_column` and `value_column`."
            )
        return parts if len(parts) > 1 else names

    def ids(self) -> list[str]:
        """Return the column that tells the meters apart, if there is one."""
        free = [name for name in self.free() if self.contents.kind(name) in ("number", "text")]
        free = [name for name in free if not says(words.CHANNEL, name) and not self.holds_flows(name)]
        named = [name for name in free if self.names_meter(name) and not words.names_value(name)]
        if self.columns.layout == "series":
            texts = [name for name in self.contents.holding("text", free) if not says(words.LABEL, name)]
            return [name for name in named + texts if self.table.head[name].is_unique().all()][:1] or named[:1]
        texts = [name for name in self.contents.holding("text", free) if name not in self.columns.keep]
        return find_id(self.contents, self.columns.times, named, texts, is_long=self.columns.layout == "long")
