"""A table of any format, as the rest of the reader sees it: names, and chunks of the columns asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wordmeter.errors import InputError, TooLargeError
from wordmeter.reader.vocabulary import plain

Codes = NDArray[np.int32]
Cells = TypeVar("Cells", pl.Series, pl.Expr)
NO_CODE = -1
NO_ROWS = "The file has no rows of readings."
MAX_COLUMNS = 20_000
# A table of readings with no header has a meter, a time, a value and little else. Anything wider is a series.
MAX_LONG_WIDTH = 4
CHUNK_ROWS, CHUNK_CELLS = 200_000, 2_000_000
# A column's type is judged from this many rows, spread over the first chunk.
SAMPLE_ROWS = 2000
MAX_LISTED = 8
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
        head = next(self.chunks(self.names), None)
        if head is None or head.is_empty():
            raise InputError(NO_ROWS)
        return head

    def sample(self, name: str) -> pl.Series:
        """Return some of a column's first cells as text, with no empty ones."""
        cells = self.head[name].drop_nulls()
        # Every nth row could fall on one time of day, or on one of two alternating registers.
        return tidy(cells.sample(min(len(cells), SAMPLE_ROWS), seed=0)).drop_nulls()

    def find(self, wanted: str, option: str) -> str:
        """Return the column that an option means, whatever its letter case and spacing."""
        names = self.all_names
        if wanted in names:
            return wanted
        alike = [name for name in names if plain(name).replace(" ", "") == plain(wanted).replace(" ", "")]
        if len(alike) != 1:
            raise InputError(f"`{option}` names the column {wanted!r:.60}, but the file has {listed(self.names)}.")
        return alike[0]

    def row(self, index: int) -> dict[str, str]:
        """Return a row's cells, for a message. It reads the file again up to that row."""
        names = self.all_names
        for chunk in self.chunks(names):
            if index < len(chunk):
                return {name: tidy(chunk[name][index : index + 1])[0] or "" for name in names}
            index -= len(chunk)
        return {}


class Coder:
    """Numbers the distinct cells of a column across chunks, so that each is looked at only once."""

    def __init__(self) -> None:
        self._texts = pl.Series(dtype=pl.String)
        # Polars forgets the categories once no series uses them.
        self._anchor = pl.Series([], dtype=pl.Categorical(pl.Categories.random()))

    def __call__(self, cells: pl.Series) -> Codes:
        """Return each cell's code."""
        if cells.dtype != pl.String:
            distinct = cells.unique()
            which = cells.replace_strict(distinct, pl.int_range(len(distinct), eager=True)).to_numpy()
            return self(as_text(distinct)).take(which)
        # In a sorted column, one look-up serves a whole run.
        top = cells.slice(0, 100)
        if top.rle().len() < len(top) / 4:
            runs = cells.rle().struct
            return np.repeat(self._look_up(runs.field("value")), runs.field("len").to_numpy())
        return self._look_up(cells)

    def _look_up(self, cells: pl.Series) -> Codes:
        cells = cells.fill_null("")
        codes = cells.cast(self._anchor.dtype).to_physical().to_numpy().view(np.int32)
        # Polars hands out its categories one Python string at a time, so the new ones are kept as they come.
        if codes.max(initial=-1) >= len(self._texts):
            new = np.flatnonzero(codes >= len(self._texts))
            self._texts.append(cells.gather(new[np.unique(codes[new], return_index=True)[1]]))
        return codes

    def texts(self) -> pl.Series:
        """Return the cell of each code, tidied."""
        return tidy(self._texts.rechunk())

    def names(self) -> tuple[NDArray[np.object_], Codes]:
        """Return the distinct tidied cells in order, and each code's place among them, if it is not empty."""
        texts = self.texts()
        ranks = texts.rank("dense").cast(pl.Int32) - 1
        places = ranks.fill_null(NO_CODE).to_numpy(writable=True)
        # The entry past the last name takes the empty cells.
        names = np.empty(places.max(initial=NO_CODE) + 2, object)
        names[places] = texts.to_numpy()
        return names[:-1], places


def chunk_rows(width: int) -> int:
    """Return how many rows of a Parquet file with this many columns make a chunk."""
    return max(1, min(CHUNK_ROWS, CHUNK_CELLS // max(1, width)))


def as_text(cells: pl.Series) -> pl.Series:
    """Return cells of any type as text. Lists and the like count as empty."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Duration):
        return pl.Series(cells.name, dtype=pl.String).extend_constant(None, len(cells))
    # pandas turns whole ids and hours into floats as soon as one is missing.
    return cells.cast(pl.String).str.strip_suffix(".0") if cells.dtype.is_float() else cells.cast(pl.String)


def as_numbers(texts: Cells) -> Cells:
    """Return plain numbers with either decimal mark as floats, and anything else as null."""
    return texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def tidy(cells: pl.Series) -> pl.Series:
    """Return cells as text with no padding, quotes or spreadsheet `="..."` around them. Empty ones are null."""
    text = as_text(cells).str.strip_chars().str.strip_prefix('="').str.strip_chars("\"' \t\0")
    return text.replace("", None)


def joined(chunk: pl.DataFrame, names: Sequence[str], joint: str) -> pl.Series:
    """Return some columns as one. It is empty where any part is."""
    if len(names) == 1:
        return chunk[names[0]]
    parts = [as_text(chunk[name]).str.strip_chars('"= ') for name in names]
    return pl.select(pl.concat_str(parts, separator=joint)).to_series()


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


def listed(items: Sequence[Any]) -> str:
    """Return the first few of some names or cells, for a message."""
    shown = ", ".join(f"{item!r:.50}" for item in items[:MAX_LISTED])
    return shown + (f" and {len(items) - MAX_LISTED} more" if len(items) > MAX_LISTED else "")
