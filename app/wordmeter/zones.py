"""Timestamps that carry a time zone or an offset. numpy has neither, and would quietly take them to UTC."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wordmeter.errors import InputError


def zoned_stamps(rows: Sequence[Any], timezone: str | None) -> pa.Array | None:
    """Return the timestamps of all series end to end, in `timezone` or else their own. None if they have no zone."""
    zones = {zone for row in rows for zone in _zones_of(row)}
    if not any(zones):
        return None
    if None in zones:
        raise InputError("Some timestamps have a time zone and some have none. Give all of them one, or none.")
    if len(zones) > 1 and not timezone:
        raise InputError("The timestamps have several zones or offsets. Pass `timezone`, such as Europe/London.")
    columns = [pa.array(row) for row in rows]
    kind = pa.timestamp("us", timezone or columns[0].type.tz)
    return pa.concat_arrays([column.cast(kind, safe=False) for column in columns])


def _zones_of(row: Any) -> set[str | None]:
    if isinstance(row, pa.Array | pa.ChunkedArray):
        return {getattr(row.type, "tz", None)}
    # A typed column has one zone, while a list of datetimes may change its offset with the clocks.
    is_typed = str(getattr(row, "dtype", "object")) != "object"
    zones = (getattr(stamp, "tzinfo", None) for stamp in (row[:1] if is_typed else row))
    return {zone and str(zone) for zone in zones}


def on_local_clock(stamps: pa.Array | pa.ChunkedArray, timezone: str | None) -> NDArray[Any]:
    """Return timestamps for numpy. Those with a zone are brought to `timezone`, or else read on their own clock."""
    if getattr(stamps.type, "tz", None):
        stamps = pc.local_timestamp(stamps.cast(pa.timestamp(stamps.type.unit, timezone or stamps.type.tz)))
    return np.asarray(stamps)


def utc_offsets(stamps: pa.Array | pa.ChunkedArray) -> tuple[int, ...]:
    """Return the seconds by which the timestamps' own clock is ever ahead of UTC, or nothing if they have no zone."""
    if not getattr(stamps.type, "tz", None):
        return ()
    ahead = pc.unique(pc.subtract(pc.local_timestamp(stamps), stamps.cast(pa.timestamp(stamps.type.unit))))
    return tuple(sorted(round(own.total_seconds()) for own in ahead.drop_null().to_pylist()))
