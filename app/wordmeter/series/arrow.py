"""A batch as an Arrow table with a row per series: the form of Arrow bodies and of stored data sets."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wordmeter.errors import InputError
from wordmeter.series.batch import Batch, offsets_of

TAG_COLUMNS = {"id": "ids", "label": "labels", "group": "groups"}
COLUMNS = ("values", "timestamps", *TAG_COLUMNS)


def from_table(table: pa.Table) -> Batch:
    """Return the series in a table's list column `values`, with any of the other known columns."""
    names = table.column_names
    if "values" not in names or len(names) != len(set(names) & set(COLUMNS)):
        raise InputError(
            f"The table has the columns {', '.join(names):.200}. "
            f"It needs a list column `values`, and may have {', '.join(COLUMNS[1:])}."
        )
    values, lengths = _flatten(table, "values")
    if not (
        pa.types.is_floating(values.type) or pa.types.is_integer(values.type) or pa.types.is_null(values.type)
    ):
        raise InputError(f"Column `values` must hold lists of numbers, not of {values.type}.")
    tags: dict[str, Any] = {field: _tags(table, name) for name, field in TAG_COLUMNS.items() if name in names}
    batch = Batch(values.cast(pa.float64(), safe=False).to_numpy(), offsets_of(lengths), **tags)
    if unit := (table.schema.metadata or {}).get(b"unit"):
        batch = replace(batch, unit=unit.decode(errors="replace"))
    if "timestamps" not in names:
        return batch
    stamps, counts = _flatten(table, "timestamps")
    if pa.types.is_timestamp(stamps.type) and stamps.type.tz:
        stamps = pc.local_timestamp(stamps)
    return batch.at_times(stamps.to_numpy(), counts)


def _flatten(table: pa.Table, name: str) -> tuple[pa.ChunkedArray, NDArray[np.int64]]:
    column = table[name]
    if not isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        raise InputError(f"Column `{name}` must hold a list for each series, not {column.type}.")
    return pc.list_flatten(column), pc.list_value_length(column).fill_null(0).to_numpy()


def _tags(table: pa.Table, name: str) -> NDArray[Any]:
    column = table[name]
    if column.null_count:
        raise InputError(f"Column `{name}` has nulls. Give every series one, or leave the column out.")
    keeps_integers = name == "label" and pa.types.is_integer(column.type)
    tags: NDArray[Any] = (column if keeps_integers else column.cast(pa.large_string())).to_numpy()
    return tags
