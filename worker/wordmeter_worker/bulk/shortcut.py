"""In a wide table most rows are a whole day already, and need not be taken apart into readings and put together again.

The reader is shown a made-up row for each date. If those come back unchanged, so would every full row. A day that has a
gap or a repeat is left to the reader, along with the days on either side: it looks no further than a full one.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from math import ceil
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from wordmeter.errors import InputError
from wordmeter.kernels import Floats, Ints, frozen, kernel
from wordmeter.reader.columns import Columns
from wordmeter.reader.numbers import LARGEST
from wordmeter.reader.quantity import Quantity
from wordmeter.reader.report import Report
from wordmeter.series import Batch
from wordmeter_worker.bulk.meters import meters_of

Mask = NDArray[np.bool_]
Slots = tuple[Floats, ...]
"""The values of a wide table, a column at a time."""
Reader = Callable[[pl.DataFrame], tuple[Batch, Report]]
Named = Iterable[tuple[pa.Array, Batch]]
"""Batches, each after its ids. Within a batch, those would take a Python string each."""
Trials = dict[tuple[Any, ...], tuple[Batch, Report]]
"""What the reader last made of made-up rows, by their dates. The next part mostly has the same."""
# A batch of this size stays in the processor's cache from its making to its answers.
CELLS_IN_CACHE = 2**18
# A kernel that takes this many columns at once keeps the memory busy, and fills a cache line of each row.
COLUMNS_AT_ONCE = 8
# The reader is also shown one in this many sound rows, to judge their kind. A prime keeps step with no pattern.
SHOWN_ONE_IN = 499


def read_days(frame: pl.DataFrame, columns: Columns, read: Reader, trials: Trials) -> tuple[Named, Report]:
    """Return the series of `read(frame)`, in another order, and the report on those that it did have to read.

    The values must be energy, and no number may stand for a gap.
    """
    plain: Named = []
    if _holds_only_days(frame, columns):
        # The reader meets any fault again in the real rows, which it can name.
        with suppress(InputError):
            plain, frame = _take_plain_days(frame, columns, read, trials)
    batch, report = read(frame)
    # The reader's come first, so that a model which refuses such days can name one.
    return chain([(batch.ids, batch)], plain), report


def _holds_only_days(frame: pl.DataFrame, columns: Columns) -> bool:
    return (
        (columns.layout, len(columns.times), bool(columns.ids)) == ("days", 1, True)
        and not (columns.label or columns.group or columns.unit or columns.flows)
        and all(frame[name].dtype.is_numeric() for name in columns.values)
    )


def _take_plain_days(frame: pl.DataFrame, columns: Columns, read: Reader, trials: Trials) -> tuple[Named, pl.DataFrame]:
    """Return the days that are plain, if any, and the rows that are left."""
    meters, dates = meters_of(frame, columns.ids), frame[columns.times[0]]
    # Values that rise would pass for a register's.
    distinct, pattern = dates.unique().sort(), np.arange(len(columns.values), 0.0, -1)
    if not (trial := trials.get(key := tuple(distinct))):
        examples = frame[dates.arg_unique()].sort(dates.name)
        made_up = dict.fromkeys(columns.ids, pl.int_range(len(examples)).cast(pl.String).str.zfill(9))
        trials.clear()
        trial = trials[key] = read(examples.with_columns(**made_up, **dict(zip(columns.values, pattern, strict=True))))
    shown, per_output = trial[0], Quantity("energy", trial[1].file_unit).per_output
    expected = np.tile(pattern / per_output, len(distinct))
    is_unchanged = len(shown) == len(distinct) and np.array_equal(shown.values, expected)
    if not is_unchanged or shown.starts is None or meters.has_nulls():
        return [], frame

    which = dates.replace_strict(distinct, range(len(distinct))).to_numpy()
    ids = meters + pl.Series(shown.ids, dtype=pl.String).str.extract("/.*", 0).gather(which)
    slots = tuple(frozen(frame[name].cast(pl.Float64).to_numpy(), np.float64) for name in columns.values)
    starts, is_left = shown.starts[which], _is_odd(ids, slots)
    if len(distinct) > 1:
        is_left = _with_neighbours(is_left, meters, starts)
    taken, names = np.flatnonzero(~is_left), ids.to_arrow().filter(~is_left)

    def plain(size: int) -> Iterator[tuple[pa.Array, Batch]]:
        for first in range(0, len(taken), size):
            rows = taken[first : first + size]
            values = _side_by_side(slots, rows).ravel()
            days = replace(
                shown,
                values=values if per_output == 1 else values / per_output,
                offsets=np.arange(len(rows) + 1) * len(slots),
                starts=starts[rows],
                ids=None,
                groups=None,
                totals=None,
            )
            yield names[first : first + size], days

    return plain(ceil(CELLS_IN_CACHE / len(slots))), frame[np.flatnonzero(is_left)]


def _is_odd(ids: pl.Series, slots: Slots) -> Mask:
    """Return which rows have a gap or may be a repeat, and a few of the others."""
    hashes = ids.hash()
    is_sound = np.ones(len(ids), bool) if hashes.n_unique() == len(ids) else hashes.is_unique().to_numpy(writable=True)
    for first in range(0, len(slots), COLUMNS_AT_ONCE):
        _rule_out_gaps(slots[first : first + COLUMNS_AT_ONCE], is_sound)
    is_sound[np.flatnonzero(is_sound)[::SHOWN_ONE_IN]] = False
    return ~is_sound


@kernel
def _rule_out_gaps(slots: Slots, is_sound: Mask) -> None:
    for row in range(len(is_sound)):
        for slot in range(len(slots)):
            is_sound[row] &= abs(slots[slot][row]) <= LARGEST


def _side_by_side(slots: Slots, rows: Ints) -> Floats:
    """Return some rows as a table."""
    table = np.empty((len(rows), len(slots)))
    for first in range(0, len(slots), COLUMNS_AT_ONCE):
        _copy(slots[first : first + COLUMNS_AT_ONCE], rows, table, first)
    return table


@kernel
def _copy(slots: Slots, rows: Ints, table: Floats, first: int) -> None:
    for at, row in enumerate(rows):
        for slot in range(len(slots)):
            table[at, np.uint64(first + slot)] = slots[slot][np.uint64(row)]


def _with_neighbours(is_odd: Mask, meters: pl.Series, starts: Floats) -> Mask:
    """Add each odd day's nearest days of the same meter, before and after, which may tell the reader its step."""
    rows = meters.is_in(meters.filter(is_odd).implode()).arg_true().to_numpy()
    rows = rows[np.lexsort((starts[rows], meters[rows].rank("dense").to_numpy()))]
    widened = is_odd.copy()
    widened[rows[1:]] |= is_odd[rows[:-1]]
    widened[rows[:-1]] |= is_odd[rows[1:]]
    return widened
