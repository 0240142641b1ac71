"""A collection's rows: how series become them, and how new ones join the old."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from wordmeter.errors import ConflictError
from wordmeter.kernels import Symbols, Table
from wordmeter.series import Batch, SeriesLike
from wordmeter.series.batch import SECONDS_PER_DAY, as_batch
from wordmeter.series.ids import DATE_IN_ID
from wordmeter.word_columns import symbols_of, word_column
from wordmeter.word_model import WordModel
from wordmeter.words import GAP

# A row has its names and its scores. A reading takes four bytes, and one more in its fine word.
ROW_BYTES, READING_BYTES = 150, 5
KEY = ("id", "date")
NAME = pl.coalesce("id", pl.col("number").cast(pl.String)).alias("id")
"""What a row is called: its id, or else its number."""


def make_rows(model: WordModel, X: SeriesLike, first_number: int = 0, readings: bool = True) -> pl.DataFrame:
    """Return each series' `id` or `number`, its `group`, `meter`, `date` and `word`, and its `values` if wanted.

    An id of the form `<meter>/<date>` gives both. Otherwise the meter is the group, or failing that the id.
    """
    given = as_batch(X)
    # A job's error is kept, and must not name a meter that is later erased.
    batch = model.accept_readings(replace(given, ids=None))
    rows = pl.DataFrame({"id": _text(given.ids, len(given)), "group": _text(given.groups, len(given))})
    in_id = pl.col("id").str.extract(DATE_IN_ID).str.to_date("%Y-%m-%d", strict=False)
    rows = rows.with_columns(date=in_id).with_columns(
        number=pl.when(pl.col("id").is_null()).then(first_number + pl.int_range(pl.len())),
        meter=pl.when(pl.col("date").is_null())
        .then(pl.coalesce("group", "id"))
        .otherwise(pl.col("id").str.replace(DATE_IN_ID, "")),
        date=_dates(given) if given.dated else pl.col("date"),
        word=pl.Series(word_column(model.encode(batch))),
    )
    return rows.with_columns(values=model.timeline_.table(batch)) if readings else rows


def memory_needed(model: WordModel, n_rows: int, readings: bool) -> int:
    """Return about how many bytes a collection takes once it has been searched and scored."""
    timeline = model.timeline_
    n_slots = len(timeline.shared) or round((timeline.end - timeline.start) / timeline.step) + 1
    return n_rows * (ROW_BYTES + 2 * len(model.alphabet_sizes_) + readings * READING_BYTES * n_slots)


def symbols_in(model: WordModel, rows: pl.DataFrame) -> Symbols:
    """Return the symbols of the rows' words."""
    return symbols_of(rows["word"].to_arrow(), len(model.alphabet_sizes_))


def values_in(rows: pl.DataFrame) -> Table:
    """Return the rows' readings."""
    return np.ascontiguousarray(rows["values"].to_numpy())


def fold(model: WordModel, old: pl.DataFrame, new: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the old rows that no new row repeats, and the new rows, whose gaps are filled from those that they do."""
    undated = [rows.filter(pl.col("date").is_null()) for rows in (new, old)]
    if n_clashes := len(undated[0].join(undated[1], "id", "semi")):
        raise ConflictError(
            f"{n_clashes:,} of the series have the id of a stored one and no date, so nothing tells a correction "
            "from a new day. Send timestamps, or ids of the form <meter>/<YYYY-MM-DD>."
        )
    before = old.join(new, KEY, "semi").unique(KEY, keep="last")
    if before.is_empty():
        return old, new
    again = new.join(before, KEY, "semi", maintain_order="left")
    merged = _merge(model, again.select(KEY).join(before, KEY, maintain_order="left"), again)
    return old.join(new, KEY, "anti", maintain_order="left"), pl.concat([merged, new.join(before, KEY, "anti")])


def _merge(model: WordModel, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    symbols = symbols_in(model, new)
    if "values" not in new.columns:
        symbols = np.where(symbols == GAP, symbols_in(model, old), symbols)
    else:
        values, earlier = values_in(new), values_in(old)
        restored = np.isnan(values) & ~np.isnan(earlier)
        values = np.where(restored, earlier, values)
        if (changed := restored.any(axis=1)).any():
            symbols[changed] = model.transform(model.timeline_.series(values[changed]))
        new = new.with_columns(values=values)
    return new.with_columns(word=pl.Series(word_column(symbols)))


def _text(entries: Any, size: int) -> pl.Series:
    if entries is None:
        return pl.repeat(None, size, dtype=pl.String, eager=True)
    return pl.Series(entries.tolist()).cast(pl.String)


def _dates(batch: Batch) -> pl.Series:
    starts = batch.clock_times()[batch.offsets[:-1]] if batch.starts is None else batch.starts
    return pl.Series((starts // SECONDS_PER_DAY).astype(np.int32)).cast(pl.Date)
