"""Timestamps that carry a time zone. numpy has none, and would quietly take them to UTC."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wordmeter.errors import InputError


def zoned_stamps(rows: Sequence[Any]) -> pa.Array | None:
    """Return the timestamps of all series end to end if they have a zone, and None if they have not."""
    if not any(map(_has_zone, rows)):
        return None
    columns = [pa.array(row) for row in rows]
    if len(zones := {getattr(column.type, "tz", None) for column in columns}) > 1:
        raise InputError("The timestamps are not all in one time zone. Bring them to one, such as Europe/London.")
    kind = pa.timestamp("us", *zones)
    return pa.concat_arrays([column.cast(kind, safe=False) for column in columns])


def _has_zone(row: Any) -> bool:
    if isinstance(row, pa.Array | pa.ChunkedArray):
        return bool(getattr(row.type, "tz", None))
    return getattr(next(iter(row), None), "tzinfo", None) is not None


def on_local_clock(stamps: pa.Array | pa.ChunkedArray, timezone: str | None) -> NDArray[Any]:
    """Return timestamps for numpy. Those with a zone are brought to `timezone`, or else read on their own clock."""
    if pa.types.is_timestamp(stamps.type) and stamps.type.tz:
        stamps = pc.local_timestamp(stamps.cast(pa.timestamp(stamps.type.unit, timezone or stamps.type.tz)))
    return np.asarray(stamps)
