"""A batch as an Arrow table with a row per series: the form of Arrow bodies and of stored data sets."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wordmeter.errors import InputError
from wordmeter.series.batch import Batch, offsets_of, to_dates, to_seconds
from wordmeter.zones import on_local_clock, utc_offsets

TAG_COLUMNS = {"id": "ids", "label": "labels", "group": "groups"}
COLUMNS = ("values", "timestamps", *TAG_COLUMNS, "start", "total")
NOTES = ("unit", "timezone", "utc_offsets", "step")
"""The fields of a batch that travel in the schema's metadata."""


def to_table(batch: Batch) -> pa.Table:
    """Return the batch as a table, sharing its readings' memory."""
    columns = {"values": pa.LargeListArray.from_arrays(batch.offsets, batch.values)}
    if batch.times is not None:
        stamps = to_dates(batch.times) if batch.dated else batch.times
        columns["timestamps"] = pa.LargeListArray.from_arrays(batch.offsets, stamps)
    if batch.starts is not None:
        columns["start"] = to_dates(batch.starts)
    for name, field in (TAG_COLUMNS | {"total": "totals"}).items():
        if (tags := getattr(batch, field)) is not None:
            columns[name] = tags
    return pa.table(columns, metadata={note: str(text) for note in NOTES if (text := getattr(batch, note))})


def from_table(table: pa.Table, timezone: str | None = None) -> Batch:
    """Return the series in a table's list column `values`, with any of the other known columns.

    Timestamps with a zone are brought to the metadata's, or else to `timezone`, or else read on their own clock.
    """
    names = table.column_names
    if "values" not in names or len(names) != len(set(names) & set(COLUMNS)):
        raise InputError(
            f"The table has the columns {', '.join(names):.200}. "
            f"It needs a list column `values`, and may have {', '.join(COLUMNS[1:])}."
        )
    try:
        return _batch(table, timezone)
    except pa.ArrowException as error:
        raise InputError(f"A column of the table has the wrong type: {error!s:.200}") from None


def _batch(table: pa.Table, timezone: str | None) -> Batch:
    names, metadata = table.column_names, table.schema.metadata or {}
    notes = {note: metadata[note.encode()].decode(errors="replace") for note in NOTES if note.encode() in metadata}
    written = tuple(map(int, re.findall(r"-?\d{1,5}", notes.get("utc_offsets", ""))))
    # Days that were cut on some other clock stay so, whatever zone is asked for.
    timezone = None if written else notes.get("timezone") or timezone
    if not (written or timezone):
        for name in {"timestamps", "start"} & set(names):
            written += utc_offsets(pc.list_flatten(table[name]) if is_list(table[name].type) else table[name])
    values, lengths = _flatten(table, "values")
    if not (pa.types.is_floating(values.type) or pa.types.is_integer(values.type)):
        raise InputError(f"Column `values` must hold lists of numbers, not of {values.type}.")
    fields: dict[str, Any] = {field: _tags(table, name) for name, field in TAG_COLUMNS.items() if name in names}
    if "total" in names:
        fields["totals"] = table["total"].cast(pa.float64()).to_numpy()
    readings = values.cast(pa.float64(), safe=False).to_numpy()
    batch = Batch(
        readings, offsets_of(lengths), unit=notes.get("unit"), timezone=timezone, utc_offsets=written, **fields
    )
    if "timestamps" in names:
        stamps, counts = _flatten(table, "timestamps")
        return batch.at_times(on_local_clock(stamps, timezone), counts)
    if "start" in names:
        starts, step = (
            on_local_clock(table["start"], timezone),
            pa.scalar(notes.get("step", "0")).cast(pa.float64()).as_py(),
        )
        if starts.dtype.kind != "M" or np.isnat(starts).any() or not 0 < step < np.inf:
            raise InputError("Column `start` needs a timestamp in each row, and `step` in seconds in the metadata.")
        if zone := table["start"].type.tz:
            # The steps are even in real time, and so not on a clock that changes.
            moments = replace(batch, starts=to_seconds(table["start"].to_numpy()), step=step, dated=True).clock_times()
            stamps = pa.array(to_dates(moments), pa.timestamp("us", zone))
            return batch.at_times(on_local_clock(stamps, timezone), lengths)
        return replace(batch, starts=to_seconds(starts), step=step, dated=True)
    return batch


def is_list(kind: pa.DataType) -> bool:
    """Whether a column of this type holds a list in each row."""
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _flatten(table: pa.Table, name: str) -> tuple[pa.ChunkedArray, NDArray[np.int64]]:
    column = table[name]
    if not is_list(column.type) or column.type.value_type == pa.null():
        raise InputError(f"Column `{name}` must hold a list of numbers or times for each series, not {column.type}.")
    if getattr(column.type, "list_size", 1) == 0:
        raise InputError(f"The lists in column `{name}` are empty.")
    return pc.list_flatten(column), pc.list_value_length(column).fill_null(0).to_numpy()


def _tags(table: pa.Table, name: str) -> NDArray[Any]:
    column = table[name]
    if column.null_count:
        raise InputError(f"Column `{name}` has nulls. Give every series one, or leave the column out.")
    if name == "label" and (pa.types.is_floating(column.type) or pa.types.is_boolean(column.type)):
        try:
            column = column.cast(pa.int64())
        except pa.ArrowInvalid:
            raise InputError("Column `label` has fractions or NaN. Labels are text or integers.") from None
    keeps_integers = name == "label" and pa.types.is_integer(column.type)
    return np.asarray((column if keeps_integers else column.cast(pa.large_string())).to_numpy())
