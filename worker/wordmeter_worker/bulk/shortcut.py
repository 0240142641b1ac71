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
from wordmeter.kernels import Floats
from wordmeter.reader.columns import Columns
from wordmeter.reader.numbers import LARGEST
from wordmeter.reader.options import ReadOptions
from wordmeter.reader.quantity import Quantity
from wordmeter.reader.report import Report
from wordmeter.series import Batch
from wordmeter_worker.bulk.meters import meters_of

Mask = NDArray[np.bool_]
Reader = Callable[[pl.DataFrame], tuple[Batch, Report]]
Named = Iterable[tuple[pa.Array, Batch]]
"""Batches, each after its ids. Within a batch, those would take a Python string each."""
Trials = dict[tuple[Any, ...], tuple[Batch, Report]]
"""What the reader last made of made-up rows, by their dates. The next part mostly has the same."""
# A batch of this size stays in the processor's cache from its making to its answers.
CELLS_IN_CACHE = 2**18


def read_days(
    frame: pl.DataFrame, columns: Columns, options: ReadOptions, read: Reader, trials: Trials
) -> tuple[Named, Report]:
    """Return the series of `read(frame)`, in another order, and the report on those that it did have to read."""
    plain: Named = []
    if options.kind == "energy" and not options.missing and _holds_only_days(frame, columns):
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
    distinct, pattern = dates.unique().sort(), np.arange(1.0, len(columns.values) + 1)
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
    slots = [frame[name].cast(pl.Float64).to_numpy() for name in columns.values]
    names, starts = ids.to_arrow(), shown.starts[which]
    is_left = _with_neighbours(_is_odd(ids, slots), meters, starts)

    def plain(size: int) -> Iterator[tuple[pa.Array, Batch]]:
        for rows in (slice(first, first + size) for first in range(0, len(frame), size)):
            if (taken := ~is_left[rows]).any():
                table = np.array([values[rows] for values in slots]).T[taken]
                days = replace(
                    shown,
                    values=table.ravel() if per_output == 1 else table.ravel() / per_output,
                    offsets=np.arange(len(table) + 1) * len(slots),
                    starts=starts[rows][taken],
                    ids=None,
                    groups=None,
                    totals=None,
                )
                yield names[rows].filter(taken), days

    return plain(ceil(CELLS_IN_CACHE / len(slots))), frame[np.flatnonzero(is_left)]


def _is_odd(ids: pl.Series, slots: list[Floats]) -> Mask:
    """Return which rows have a gap or may be a repeat. A sound one is added, to give the reader something to report."""
    hashes = ids.hash()
    is_sound = np.ones(len(ids), bool) if hashes.n_unique() == len(ids) else hashes.is_unique().to_numpy(writable=True)
    for values in slots:
        is_sound &= abs(values) <= LARGEST
    is_sound[is_sound.argmax()] = False
    return ~is_sound


def _with_neighbours(is_odd: Mask, meters: pl.Series, starts: Floats) -> Mask:
    """Add each odd day's nearest days of the same meter, before and after, which may tell the reader its step."""
    rows = meters.is_in(meters.filter(is_odd).implode()).arg_true().to_numpy()
    rows = rows[np.lexsort((starts[rows], meters[rows].rank("dense").to_numpy()))]
    widened = is_odd.copy()
    widened[rows[1:]] |= is_odd[rows[:-1]]
    widened[rows[:-1]] |= is_odd[rows[1:]]
    return widened
