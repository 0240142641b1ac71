"""Give series their labels and groups, and leave out those that are of no use."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wordmeter.errors import InputError
from wordmeter.kernels import Ints
from wordmeter.reader.codes import NO_CODE, Codes
from wordmeter.reader.report import Report
from wordmeter.reader.scan import Scan
from wordmeter.reader.table import NoReadingsError
from wordmeter.series.batch import TAGS, Batch, offsets_of


def tag_series(batch: Batch, scan: Scan, origins: Codes, bounds: Ints) -> Batch:
    """Tag series, where series `i` comes from the scanned values `origins[bounds[i]:bounds[i + 1]]`."""
    wanted = np.ones(len(batch), bool)
    for part in (part for part in scan.coded if part in ("label", "group")):
        names, places = scan.coded[part].take_names()
        codes = places[origins // scan.columns.width]
        highest = np.maximum.reduceat(codes, bounds[:-1])
        lowest = np.minimum.reduceat(np.where(codes == NO_CODE, len(names), codes), bounds[:-1])
        for row in np.flatnonzero(lowest < highest)[:1]:
            raise InputError(
                f"{batch.name(row)} has both the {part} {names[lowest[row]]!r:.60} and "
                f"{names[highest[row]]!r:.60}. `{part}_column` must not change within a series."
            )
        if not len(names):
            raise NoReadingsError(f"The column that `{part}_column` names is empty.")
        if untagged := np.count_nonzero(highest == NO_CODE):
            scan.report.notes.append(f"Left out {untagged} series with no {part}.")
        wanted &= highest != NO_CODE
        may_be_numbers = part == "label" and scan.columns.label not in scan.table.texts
        tags: dict[str, Any] = {f"{part}s": as_labels(names, highest) if may_be_numbers else names[highest]}
        batch = replace(batch, **tags)
    return without_empty(batch, scan.report, wanted)


def as_labels(names: NDArray[np.object_], codes: NDArray[Any]) -> NDArray[Any]:
    """Return the names with these codes: as integers if all are, however they are written, and else as text."""
    used = np.unique(codes[codes != NO_CODE])
    texts = pl.Series(names, dtype=pl.String)
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    whole = (abs(numbers[used]) < 1e15).all() and not (numbers[used] % 1).any()
    if whole and not texts.gather(used).str.contains(r"^0\d").any():
        return np.asarray(numbers[np.where(codes == NO_CODE, used[0], codes)], np.int64)
    return names.take(codes)


def without_empty(batch: Batch, report: Report, wanted: NDArray[np.bool_] | bool = True) -> Batch:
    """Return the wanted series that have a reading, and count the others.

    Series with no ids are known only by their numbers, so an empty one keeps its place.
    """
    kept = has_reading(batch) & wanted
    if not kept.any():
        raise NoReadingsError("No series has a reading. Check `value_column`, `kind` and `step`.")
    kept |= (batch.ids is None) & wanted
    report.series_left_out += int(np.count_nonzero(~kept))
    if kept.all():
        return batch
    # `Batch.take` would make index arrays of several times the batch's size.
    points = np.repeat(kept, batch.lengths)
    tags = {tag: entries[kept] for tag in TAGS if (entries := getattr(batch, tag)) is not None}
    times = None if batch.times is None else batch.times[points]
    return replace(batch, values=batch.values[points], offsets=offsets_of(batch.lengths[kept]), times=times, **tags)


def has_reading(batch: Batch) -> NDArray[np.bool_]:
    """Return which series have a value that is not a gap."""
    return np.asarray(~np.isnan(np.fmax.reduceat(batch.values, batch.offsets[:-1])))
