"""The way in: a file or a data frame into a batch and a report."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pydantic import ValidationError

from wordmeter.errors import InputError, summarize
from wordmeter.frames import ONLY_METER
from wordmeter.reader.bare import read_bare
from wordmeter.reader.cells import MAX_LISTED
from wordmeter.reader.columnar import open_frame
from wordmeter.reader.columns import Columns, find_columns
from wordmeter.reader.formats import open_source
from wordmeter.reader.numbers import Numbers
from wordmeter.reader.options import ReadOptions
from wordmeter.reader.periods import read_periods
from wordmeter.reader.report import Report
from wordmeter.reader.scan import Scan
from wordmeter.reader.source import MAX_BYTES, Source
from wordmeter.reader.table import Table
from wordmeter.series.batch import Batch

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
DAMAGE = (*POLARS_ERRORS, pa.ArrowException, UnicodeError, OverflowError, OSError)


def read_file(path: Path, options: ReadOptions, *, max_bytes: int = MAX_BYTES) -> tuple[Batch, Report]:
    """Return a file's series, and how they were read. `max_bytes` bounds its size once it is unpacked."""
    source = Source(path, max_bytes)
    report = Report(gzipped=source.gzipped)
    return _read(lambda: open_source(source, options, report), options, report)


def read_series(source: str | os.PathLike[str] | Any, **options: Any) -> Batch:
    """Return the series in a file, a data frame or an Arrow table. The options are those of `ReadOptions`."""
    try:
        checked = ReadOptions(**options)
    except ValidationError as error:
        raise InputError(summarize(error.errors())) from error
    if isinstance(source, str | os.PathLike):
        return read_file(Path(source), checked)[0]
    if not hasattr(source, "__arrow_c_stream__"):
        raise InputError(f"Expected a path, a data frame or an Arrow table, not {type(source).__name__}.")
    return read_frame(source, checked)[0]


def read_frame(frame: Any, options: ReadOptions) -> tuple[Batch, Report]:
    """Return the series of a data frame or an Arrow table, and how they were read."""
    return _read(lambda: open_frame(frame, options), options, Report(format="arrow"))


def read_table(table: Table, columns: Columns, options: ReadOptions) -> tuple[Batch, Report]:
    """Return the same for a table whose columns have their parts already."""
    return _read(lambda: table, options, Report(format="arrow"), columns)


def _read(
    open_: Callable[[], Table | Batch], options: ReadOptions, report: Report, columns: Columns | None = None
) -> tuple[Batch, Report]:
    try:
        if isinstance(content := open_(), Batch):
            batch = _as_given(content, options)
        else:
            batch = _from_table(content, columns or find_columns(content, options), options, report)
    except DAMAGE as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise
        # The libraries' own words may name a path.
        raise InputError(
            f"The file cannot be read as {report.format}: it is damaged, cut short, or has columns of an unusual type."
        ) from error
    if report.kind is None and options.kind == "cumulative":
        raise InputError("`kind=cumulative` needs readings with times. Send the differences, or add the times.")
    if report.kind is None and (options.step or options.period):
        raise InputError("`step` and `period` need a table of readings with dates. Leave them out.")
    if options.meter_name:
        batch = _named(batch, options.meter_name)
    report.series, report.rows, report.unit = len(batch), report.rows or len(batch), batch.unit
    report.missing_slots = int(np.count_nonzero(np.isnan(batch.values)))
    return batch, report


def _named(batch: Batch, name: str) -> Batch:
    if batch.ids is None or any(id.partition("/")[0] != ONLY_METER for id in batch.ids):
        raise InputError("`meter_name` is for the dated readings of one meter, with no id column. Leave it out.")
    ids = np.array([name + id.removeprefix(ONLY_METER) for id in batch.ids], object)
    groups = None if batch.groups is None else np.where(batch.groups == ONLY_METER, name, batch.groups)
    return replace(batch, ids=ids, groups=groups)


def _as_given(batch: Batch, options: ReadOptions) -> Batch:
    """Apply the options that mean something for series that came whole."""
    if options.missing:
        batch = replace(batch, values=Numbers(options.missing, None)(pl.Series(batch.values)))
    return replace(batch, unit=options.unit) if options.unit else batch


def _from_table(table: Table, columns: Columns, options: ReadOptions, report: Report) -> Batch:
    report.layout, report.id_columns, report.time_columns = columns.layout, columns.ids, columns.times
    report.label_column, report.group_column = columns.label, columns.group
    is_wide = columns.layout != "long" and len(columns.values) > 2
    report.value_columns = [columns.values[0], columns.values[-1]] if is_wide else columns.values
    needed = set(columns.needed())
    report.ignored_columns = [name for name in table.names if name not in needed][:MAX_LISTED]
    if columns.layout == "meters" and not options.id_column:
        report.notes.append("Each column of numbers is read as a meter. `value_column` overrides that.")
    return (read_periods if columns.times or columns.slots else read_bare)(Scan(table, columns, options, report))
