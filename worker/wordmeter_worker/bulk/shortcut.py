"""In a wide table most rows are a whole day already, and need not be taken apart into readings and put together again.

No rule of the reader is repeated here. It is shown a made-up row for each date. If those come back unchanged, so would
every full row. A meter that has a gap or a repeat is left to the reader.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from wordmeter.errors import InputError
from wordmeter.reader.cells import joined, tidy
from wordmeter.reader.columns import Columns
from wordmeter.reader.numbers import LARGEST
from wordmeter.reader.options import ReadOptions
from wordmeter.reader.quantity import Quantity
from wordmeter.reader.report import Report
from wordmeter.reader.scan import ID_JOINT
from wordmeter.series import Batch

Reader = Callable[[pl.DataFrame], tuple[Batch, Report]]


def read_days(frame: pl.DataFrame, columns: Columns, options: ReadOptions, read: Reader) -> tuple[list[Batch], Report]:
    """Return the series of `read(frame)`, in another order, and the report on those that it did have to read."""
    plain: list[Batch] = []
    if options.kind == "energy" and not options.missing and _holds_only_days(frame, columns):
        # The reader meets any fault again in the real rows, which it can name.
        with suppress(InputError):
            plain, frame = _take_plain_days(frame, columns, read)
    batch, report = read(frame)
    return [*plain, batch], report


def _holds_only_days(frame: pl.DataFrame, columns: Columns) -> bool:
    return (
        (columns.layout, len(columns.times), bool(columns.ids)) == ("days", 1, True)
        and not (columns.label or columns.group or columns.unit or columns.flows)
        and all(frame[name].dtype.is_numeric() for name in columns.values)
    )


def _take_plain_days(frame: pl.DataFrame, columns: Columns, read: Reader) -> tuple[list[Batch], pl.DataFrame]:
    """Return the days that are plain, if any, and the rows that are left."""
    meters, dates = tidy(joined(frame, columns.ids, ID_JOINT)), frame[columns.times[0]]
    examples, pattern = frame[dates.arg_unique()], np.arange(1.0, len(columns.values) + 1)
    made_up = dict.fromkeys(columns.ids, pl.int_range(len(examples)).cast(pl.String).str.zfill(9))
    shown, report = read(examples.with_columns(**made_up, **dict(zip(columns.values, pattern, strict=True))))
    per_output = Quantity("energy", report.file_unit).per_output
    expected = np.tile(pattern / per_output, len(examples))
    is_unchanged = len(shown) == len(examples) and np.array_equal(shown.values, expected)
    if not is_unchanged or shown.starts is None or meters.has_nulls():
        return [], frame

    which = dates.replace_strict(examples[dates.name], range(len(examples))).to_numpy()
    ids = meters + pl.Series(shown.ids, dtype=pl.String).str.extract("/.*", 0).gather(which)
    values = frame.select(columns.values).cast(pl.Float64)
    is_full = values.select(pl.all_horizontal(pl.all().abs() <= LARGEST).fill_null(False)).to_series()
    is_odd = ids.is_duplicated() | ~is_full
    # The reader gets one sound meter too, so that it has something to report on.
    is_left = meters.is_in(meters.filter(is_odd.scatter(is_odd.arg_min() or 0, True)).implode())
    if is_left.all():
        return [], frame
    table, taken = values.filter(~is_left).to_numpy(order="c"), ~is_left.to_numpy()
    days = replace(
        shown,
        values=table.ravel() if per_output == 1 else table.ravel() / per_output,
        offsets=np.arange(len(table) + 1) * len(pattern),
        starts=shown.starts[which[taken]],
        ids=ids.filter(taken).to_numpy(),
        groups=None,
        totals=None,
    )
    return [days], frame.filter(is_left)
