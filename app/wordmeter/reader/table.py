"""A table of any format, as the rest of the reader sees it: names, and chunks of the columns asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from wordmeter.errors import InputError, TooLargeError
from wordmeter.reader.cells import listed, narrow, tidy
from wordmeter.reader.vocabulary import plain

NO_ROWS = "The file has no rows of readings."
MAX_COLUMNS = 20_000
# A table of readings with no header has a meter, a time, a value and little else. Anything wider is a series.
MAX_LONG_WIDTH = 4
CHUNK_ROWS, CHUNK_CELLS = 200_000, 2_000_000
# A column's type is judged from this many rows, spread over the first chunk.
SAMPLE_ROWS = 2000
BLOCK = "block"
"""A column that the reader adds to a text file whose header repeats: the number of each row's table."""


class NoReadingsError(InputError):
    """The rows hold nothing to read. That is a fault in a file, but not in one part of a larger table."""


@dataclass
class Table:
    """Rows that can be gone through any number of times, a chunk at a time."""

    names: list[str]
    chunks: Callable[[Sequence[str]], Iterator[pl.DataFrame]]
    row_name: Callable[[int], str] = lambda index: str(index + 1)
    """What a message calls a row, after the word "Row"."""
    named: bool = True
    """False if there is no header, so that the columns are numbered from 1."""
    preamble: list[str] = field(default_factory=list)
    """The cells around the header, which may name the unit."""
    texts: list[str] = field(default_factory=list)
    """The columns that a format with types stores as text."""
    has_blocks: bool = False
    is_part: bool = False
    """Whether these are some of a larger table's meters, whose slots were chosen for them all."""

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Table":
        """Wrap a table that is in memory."""
        return cls(frame.columns, lambda names: frame[list(names)].iter_slices(CHUNK_ROWS))

    @property
    def all_names(self) -> list[str]:
        """The file's columns, and any that the reader adds."""
        return [*self.names, BLOCK] if self.has_blocks else self.names

    @cached_property
    def head(self) -> pl.DataFrame:
        """The first chunk."""
        if (head := next(self.chunks(self.names), None)) is None or head.is_empty():
            raise InputError(NO_ROWS)
        return head

    def sample(self, name: str) -> pl.Series:
        """Return some of a column's first cells as text, with no empty ones."""
        cells = self.head[name].drop_nulls()
        # Every nth row could fall on one time of day, or on one of two alternating registers.
        return narrow(tidy(cells.sample(min(len(cells), SAMPLE_ROWS), seed=0)).drop_nulls())

    def find(self, wanted: str, option: str) -> str:
        """Return the column that an option means, whatever its letter case and spacing."""
        if wanted in (names := self.all_names):
            return wanted
        alike = [name for name in names if plain(name).replace(" ", "") == plain(wanted).replace(" ", "")]
        if len(alike) != 1:
            raise InputError(f"`{option}` names the column {wanted!r:.60}, but the file has {listed(self.names)}.")
        return alike[0]

    def rows(self, indices: list[int]) -> Iterator[dict[str, str]]:
        """Yield the cells of some rows, given in order. It reads the file again up to the last of them."""
        for chunk in self.chunks(self.all_names):
            chosen = chunk[[index for index in indices if index < len(chunk)]]
            yield from pl.DataFrame([tidy(cells).fill_null("") for cells in chosen]).iter_rows(named=True)
            if not (indices := [index - len(chunk) for index in indices if index >= len(chunk)]):
                return


def chunk_rows(width: int) -> int:
    """Return how many rows of a Parquet file with this many columns make a chunk."""
    return max(1, min(CHUNK_ROWS, CHUNK_CELLS // max(1, width)))


def distinct_names(names: Sequence[str]) -> list[str]:
    """Return column names with the empty, the repeated and the unusable ones numbered."""
    if len(names) > MAX_COLUMNS:
        raise TooLargeError(f"The table has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}.")
    seen: dict[str, None] = {}
    for number, given in enumerate(names, start=1):
        name = given or f"unnamed {number}"
        # Polars takes `*` and `^...$` for patterns.
        while name in seen or name == "*" or (name.startswith("^") and name.endswith("$")):
            name += f" ({number})"
        seen[name] = None
    return list(seen)
