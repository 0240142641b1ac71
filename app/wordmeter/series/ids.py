"""What a series' id says. The reader names a meter's day `<meter>/<date>`."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

ONLY_METER = "meter"
"""The name of the meter in a file with no id column."""
DATE_IN_ID = r"/(\d{4}-\d\d-\d\d)(?:[T ][\d:.]+)?$"


def index_names_rows(frame: Any) -> bool:
    """Whether a pandas index says what its rows are. One of whole numbers with no name only counts them."""
    return bool(any(frame.index.names) or frame.index.dtype.kind != "i")


def without_meter(table: pa.Table, meter: str) -> pa.Table:
    """Drop the series that have the meter as their group, as their id, or in their id before a date."""
    is_its = np.zeros(len(table), bool)
    for name in {"id", "group"} & set(table.column_names):
        is_its |= pc.equal(table[name], meter).fill_null(False).to_numpy()
    if "id" in table.column_names:
        rows = np.flatnonzero(pc.starts_with(table["id"], f"{meter}/").fill_null(False))
        is_its[rows] |= pc.equal(pc.replace_substring_regex(table["id"].take(rows), DATE_IN_ID, ""), meter).to_numpy()
    return table.filter(~is_its) if is_its.any() else table
