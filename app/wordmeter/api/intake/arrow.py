"""Arrow streams as request and reply bodies."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from wordmeter.errors import InputError, TooLargeError
from wordmeter.reader.columnar import packed_buffers_size
from wordmeter.series import Batch
from wordmeter.series.arrow import from_table, is_list

ARROW = "application/vnd.apache.arrow.stream"


def holds_series(head: bytes) -> bool:
    """Whether a stream that starts like this has a row per series, and is not a table of readings."""
    try:
        return any(is_list(field.type) for field in pa.ipc.open_stream(head).schema)
    except (pa.ArrowException, OSError):
        return True


def parse_arrow(raw: bytes, timezone: str | None, limit: int) -> Batch:
    """Return the series in a stream that unpacks to at most `limit` bytes."""
    if packed_buffers_size([raw]) > limit:
        raise TooLargeError(f"The Arrow stream unpacks to more than {limit:,} bytes. Send it in parts.")
    try:
        table = pa.ipc.open_stream(raw).read_all()
        table.validate(full=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The body is not a sound Arrow stream: {error!s:.200}") from None
    return from_table(table, timezone)


def write_arrow(columns: Mapping[str, Any], metadata: Mapping[str, str]) -> memoryview:
    """Return a stream of one table. A 2-D array becomes a column of lists, and NaN becomes null."""
    table, sink = (
        pa.table({name: _column(column) for name, column in columns.items()}, metadata=metadata),
        pa.BufferOutputStream(),
    )
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return memoryview(sink.getvalue())


def _column(column: Any) -> pa.Array:
    if not isinstance(column, np.ndarray):
        return column
    flat = pa.array(column.ravel(), mask=np.isnan(column.ravel()) if column.dtype.kind == "f" else None)
    return flat if column.ndim == 1 else pa.FixedSizeListArray.from_arrays(flat, column.shape[1])
