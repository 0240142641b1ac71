"""From the user's series to bodies: a table with a row per series, or else a file for the server's reader."""

import os
import sys
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from wordmeter.client.body import ARROW, FILE, Body
from wordmeter.errors import InputError
from wordmeter.frames import has_a_row_per_reading, index_tags, without_periods

Sendable: TypeAlias = pa.Table | Body

TAG_COLUMNS = {"ids": "id", "labels": "label", "groups": "group", "timestamps": "timestamps"}


def sendable(series: Any, options: dict[str, Any]) -> Sendable:
    """Return series ready to send. Their `ids`, `labels`, `groups` and `timestamps` are taken out of `options`."""
    tags = {name: given for name in TAG_COLUMNS if (given := options.pop(name, None)) is not None}
    zone = options.get("timezone")
    # Until its module is loaded nothing is a batch, and loading it would bring in numba.
    if (batches := sys.modules.get("wordmeter.series")) and isinstance(series, batches.Batch):
        from wordmeter.series.arrow import to_table

        return _tagged(to_table(series), tags, zone)
    if hasattr(series, "to_frame") and getattr(getattr(series, "index", None), "inferred_type", "") == "datetime64":
        series = series.to_frame(series.name or "value")
    is_path, is_frame = isinstance(series, str | os.PathLike), hasattr(series, "columns")
    if not (is_path or is_frame):
        return _tagged(_from_rows(series), tags, zone)
    frame = None if is_path else _as_table(series)
    if frame is not None and tags and _holds_only_series(series, frame):
        return _tagged(_from_rows(np.asarray(series, float)), index_tags(series, tags.get("groups")) | tags, zone)
    if tags:
        raise InputError(
            f"`{next(iter(tags))}` goes with an array or a list of series. For a file or a data frame, "
            "name its `id_column`, `label_column`, `group_column` or `time_column`."
        )
    return Body.of_file(series) if frame is None else stream(frame, FILE)


def stream(table: pa.Table, media_type: str = ARROW) -> Body:
    """Return a table as an Arrow stream. Sent as a `FILE`, it goes through the reader, whose limit is higher."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return Body.of_bytes(memoryview(sink.getvalue()), media_type)


def _from_rows(series: Any) -> pa.Table:
    try:
        if not hasattr(series, "shape"):
            series = list(series)
        if np.ndim(next(iter(series), [])) == 0:
            series = [series]
        if isinstance(series, np.ndarray) and series.ndim == 2:
            values = series if series.dtype == np.float32 else series.astype(float, copy=False)
            lengths = np.full(len(series), series.shape[1])
            return pa.table({"values": _lists(np.ravel(np.ma.filled(values, np.nan)), lengths)})
        rows = [
            np.ma.filled(row.astype(float), np.nan) if np.ma.isMA(row) else np.asarray(row, float) for row in series
        ]
    except (TypeError, ValueError) as error:
        raise InputError(f"Series must be lists of numbers: {error}.") from None
    if any(row.ndim != 1 for row in rows):
        raise InputError("Expected a 2-D array or a list of series.")
    return pa.table({"values": _lists(np.concatenate(rows or [np.empty(0)]), [len(row) for row in rows])})


def _lists(flat: Any, lengths: ArrayLike) -> pa.Array:
    return pa.LargeListArray.from_arrays(np.r_[0, np.cumsum(lengths, dtype=np.int64)], flat)


def _tagged(table: pa.Table, tags: dict[str, Any], timezone: str | None) -> pa.Table:
    for name, given in tags.items():
        try:
            column = _stamps(given, timezone) if name == "timestamps" else pa.array(given)
        except InputError:
            raise
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"`{name}` must hold one kind of value: {error!s:.200}") from None
        if len(column) != len(table):
            raise InputError(f"There are {len(table)} series but {len(column)} {name}. Send one for each.")
        replaced = {TAG_COLUMNS[name]} & set(table.column_names)
        table = table.drop_columns(list(replaced)).append_column(TAG_COLUMNS[name], column)
    return table


def _stamps(given: Any, timezone: str | None) -> pa.Array:
    from wordmeter.zones import zoned_stamps

    rows = list(given)
    if (zoned := zoned_stamps(rows, timezone)) is not None:
        return _lists(zoned, [len(row) for row in rows])
    flat = np.concatenate(rows)
    if flat.dtype.kind in "UO":
        # A time with an offset is refused here, where numpy would quietly take it to UTC.
        flat = pa.array(flat.astype(str)).cast(pa.timestamp("us")).to_numpy()
    return _lists(flat.astype("datetime64[us]") if flat.dtype.kind == "M" else flat, [len(row) for row in rows])


def _as_table(frame: Any) -> pa.Table:
    try:
        return pa.table(without_periods(frame) if hasattr(frame, "iloc") else frame)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"The data frame cannot be sent as Arrow: {error!s:.200}") from None


def _holds_only_series(frame: Any, table: pa.Table) -> bool:
    # Arrow puts a pandas index after the columns.
    kinds = table.schema.types[: len(frame.columns)]
    are_numbers = all(pa.types.is_floating(kind) or pa.types.is_integer(kind) for kind in kinds)
    return are_numbers and not has_a_row_per_reading(frame)
