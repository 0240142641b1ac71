"""What a series' id says. The reader names a meter's day `<meter>/<date>`."""

from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordmeter.series.batch import Batch, as_batch

ONLY_METER = "meter"
"""The name of the meter in a file with no id column."""
DATE_IN_ID = r"/(\d{4}-\d\d-\d\d)(?:[T ][\d:.]+)?$"


def index_names_rows(frame: Any) -> bool:
    """Whether a pandas index says what its rows are. One of whole numbers with no name only counts them."""
    return bool(any(frame.index.names) or frame.index.dtype.kind != "i")


def named(X: Any) -> Batch:
    """Return series with a pandas index as their ids, or as their meters if its names repeat."""
    batch = as_batch(X)
    if not (hasattr(X, "iloc") and index_names_rows(X)):
        return batch
    if X.index.is_unique:
        return Batch.of(batch, ids=[_id_of(key if isinstance(key, tuple) else (key,)) for key in X.index])
    return batch if X.index.inferred_type.startswith("date") else Batch.of(batch, groups=X.index.get_level_values(0))


def _id_of(parts: tuple[object, ...]) -> str:
    names = [str(part) for part in parts if not isinstance(part, date)]
    days = [str(part).partition(" 00:00:00")[0] for part in parts if isinstance(part, date)]
    return "/".join([*(names or [ONLY_METER]), *days])


def by_meter(batch: Batch) -> Batch:
    """Return labelled series with groups: their own, or else the meters in their ids, if there is more than one."""
    if batch.labels is None or batch.groups is not None or batch.ids is None:
        return batch
    meters = pc.replace_substring_regex(pa.array(list(map(str, batch.ids))), DATE_IN_ID, "")
    return replace(batch, groups=np.asarray(meters)) if len(meters.unique()) > 1 else batch


def without_meter(table: pa.Table, meter: str) -> pa.Table:
    """Drop a meter's series. An id with a date names its meter. Otherwise that is the id, or the group."""
    is_its = np.zeros(len(table), bool)
    for name in {"id", "group"} & set(table.column_names):
        is_its |= pc.equal(table[name], meter).fill_null(False).to_numpy()
    if "id" in table.column_names:
        rows = np.flatnonzero(is_its | pc.starts_with(table["id"], f"{meter}/").fill_null(False).to_numpy())
        ids = table["id"].take(rows).fill_null("")
        names_it = pc.equal(pc.replace_substring_regex(ids, DATE_IN_ID, ""), meter).to_numpy()
        is_dated = pc.match_substring_regex(ids, DATE_IN_ID).to_numpy()
        is_its[rows] = pc.equal(ids, meter).to_numpy() | np.where(is_dated, names_it, is_its[rows])
    return table.filter(~is_its) if is_its.any() else table
