"""What a column holds, judged from its name and its first cells, whatever part it goes on to play."""

from functools import cache
from typing import Literal

import polars as pl

from wordmeter.reader import vocabulary as words
from wordmeter.reader.cells import as_numbers
from wordmeter.reader.dates import CLOCK, DAY, HOUR_RANGE, LOOKS_DATED, SERIAL_RANGE, counts_from_epoch
from wordmeter.reader.numbers import NUMBER
from wordmeter.reader.table import Table
from wordmeter.reader.vocabulary import is_just, plain, says

Content = Literal["date", "clock", "half", "number", "text", "empty"]
"""A `half` of the day is AM or PM."""
PLAIN_CLOCK = rf"^(?:[0-2]\d\.[0-5][05]|{HOUR_RANGE.pattern})$"
"""`18.30` and `18-19`, which are times only in a column that says so."""
UNIT_CELL = r"(?i)^[km]?w(?:h|atts?)?$|[(\[][km]?wh?[)\]]|\bkwh\b"


class Contents:
    """Answers questions about one column at a time."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.kind = cache(self._kind)

    def _kind(self, name: str) -> Content:
        """Return what most of a column's first cells are."""
        cells = self.table.sample(name).str.slice(0, words.MAX_CELL).str.to_lowercase()
        cells = cells.filter(~cells.is_in(words.NULLS) & (cells != name.lower()))
        if cells.is_empty():
            return "empty"
        numeric = cells.str.contains(f"^(?:{NUMBER.pattern})$")
        dated = cells.str.contains(f"^(?:{LOOKS_DATED.pattern})")
        # An id or a register can look like a date in digits.
        if not says(words.TIME, name) and self.table.named:
            dated &= ~cells.str.contains(r"^\d+$")
        clock = cells.str.contains(rf"^(?:{CLOCK.pattern}|\d\d? ?[ap]m|\d\d?h\d\d)")
        # `1h` in every row is a length.
        if cells.n_unique() > 1:
            clock |= cells.str.contains(r"^\d\d?h$")
        if is_just(words.TIME, name) and cells.str.contains(PLAIN_CLOCK).all():
            return "clock"
        if cells.is_in(["am", "pm"]).all():
            return "half"
        shares: dict[Content, pl.Series] = {"date": dated, "clock": clock, "number": numeric}
        # Banners between the rows of a small file can outnumber its dates.
        needed = {"date": 0.3, "clock": 0.5, "number": 0.5}
        return next((kind for kind, found in shares.items() if found.sum() >= needed[kind] * len(cells)), "text")

    def holding(self, kind: Content, names: list[str]) -> list[str]:
        """Return those of some columns that are of one kind."""
        return [name for name in names if self.kind(name) == kind]

    def numbers(self, name: str) -> pl.Series:
        """Return the numbers among a column's first cells."""
        return as_numbers(self.table.sample(name)).drop_nulls().drop_nans()

    def counts_time(self, name: str) -> bool:
        """Return whether a column holds Unix times or a spreadsheet's day numbers."""
        named = says((words.TIME, words.START, words.END), name)
        if self.kind(name) != "number" or (self.table.named and not named):
            return False
        if not isinstance(usual := self.numbers(name).median(), float):
            return False
        return bool(counts_from_epoch(usual)) or (named and SERIAL_RANGE[0] <= usual <= SERIAL_RANGE[1])

    def has_time_of_day(self, name: str) -> bool:
        """Return whether a column shows several times of day."""
        if self.kind(name) == "number":
            if not self.counts_time(name):
                return is_just(words.HOUR, name) and self.numbers(name).n_unique() > 1
            numbers = self.numbers(name).unique().sort()
            per_day = DAY * (counts_from_epoch(numbers[-1]) or 1 / DAY) if len(numbers) else 1
            return bool((numbers.diff() < per_day / 2).any())
        times = self.table.sample(name).str.extract(r"(?:[ T]\d\d?[.h]|\d\d?:)\d\d", 0).drop_nulls()
        return times.n_unique() > 1

    def hides_numbers(self, name: str) -> bool:
        """Return whether a column is mostly words, but has cells that begin as readings do."""
        return self.kind(name) == "text" and self.table.sample(name).str.contains(r"^-?\d+[.,]\d").any()

    def holds_units(self, name: str) -> bool:
        """Return whether a column gives the unit of each row."""
        if self.kind(name) != "text" or not any(map(words.unit_in, self._some_distinct(name))):
            return False
        # In German exports, the status of a measured value is W.
        is_all_units = not says(words.NOT_VALUE, name) and self.table.sample(name).str.contains(UNIT_CELL).all()
        return is_all_units or says(words.UNIT_COLUMN, name)

    def holds_flows(self, name: str) -> bool:
        """Return whether a column may say of each row that it is import or export."""
        names_meter = says(words.ID, name) and not says(words.CHANNEL, name)
        if self.kind(name) != "text" or "status" in plain(name) or names_meter:
            return False
        return any(says(words.IMPORT, cell) != says(words.EXPORT, cell) for cell in self._some_distinct(name))

    def _some_distinct(self, name: str) -> pl.Series:
        return self.table.sample(name).unique().sort().head(20)
