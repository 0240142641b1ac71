"""What a series' id says. The reader names a meter's day `<meter>/<date>`."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordmeter.frames import DATE, index_tags
from wordmeter.series.batch import Batch

DATE_IN_ID = f"/{DATE}"


def named(X: Any) -> Batch:
    """Return series with the ids or groups that their pandas index gives them."""
    tags: dict[str, Any] = index_tags(X)
    return Batch.of(X, **tags)


def named_by_meter(X: Any) -> Batch:
    """Return series with the meters of their pandas index as ids, from which `by_meter` makes groups if it can."""
    tags = index_tags(X)
    return Batch.of(X, ids=tags.get("groups", tags.get("ids")))


def by_meter(batch: Batch) -> Batch:
    """Return labelled series with groups: their own, or else the meters in their ids.

    Where no class spans two meters, as with one home's days, only days can be held out.
    """
    if batch.labels is None or batch.groups is not None or batch.ids is None:
        return batch
    meters = np.asarray(pc.replace_substring_regex(pa.array(list(map(str, batch.ids))), DATE_IN_ID, ""))
    labels = list(map(str, batch.labels))
    return replace(batch, groups=meters) if len(set(zip(labels, meters, strict=True))) > len(set(labels)) else batch


def mention_of(meter: str) -> re.Pattern[str]:
    """Return what finds a meter's name in a longer one, as in `7-import` or `2027_7.csv`."""
    return re.compile(rf"(?<![^\W_]){re.escape(meter)}(?![^\W_])")


def without_meter(table: pa.Table, meter: str) -> pa.Table:
    """Drop the series that have the meter as their id, in it before a date, or as their group.

    A group may also be a region with the number of some meter, so it yields to a dated id that names another.
    """
    ids, groups = (
        table[name] if name in table.column_names else pa.chunked_array([pa.nulls(len(table), pa.string())])
        for name in ("id", "group")
    )
    suspected = pc.or_kleene(
        pc.or_kleene(pc.equal(ids, meter), pc.starts_with(ids, f"{meter}/")), pc.equal(groups, meter)
    )
    rows, is_its = np.flatnonzero(suspected.fill_null(False)), np.zeros(len(table), bool)
    for row, id, group in zip(rows, ids.take(rows).to_pylist(), groups.take(rows).to_pylist(), strict=True):
        owner, is_dated = re.subn(DATE_IN_ID, "", id or "")
        is_its[row] = meter in (id, owner) or (
            group == meter and (not is_dated or bool(mention_of(meter).search(owner)))
        )
    return table.filter(~is_its) if is_its.any() else table
