"""A collection's rows: how series become them, and how new ones join the old."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from wordmeter.errors import ConflictError, InputError
from wordmeter.frames import ONLY_METER
from wordmeter.kernels import Symbols, Table
from wordmeter.series import Batch, SeriesLike
from wordmeter.series.batch import SECONDS_PER_DAY
from wordmeter.series.ids import DATE_IN_ID, named
from wordmeter.words.columns import symbols_of, word_column
from wordmeter.words.letters import GAP
from wordmeter.words.model import WordModel

# A row has its names and its scores. A reading takes four bytes, one in its fine word, and four if it is normalised.
ROW_BYTES, READING_BYTES, NORMALISED_BYTES = 150, 5, 4
# Fewer series than this may well be outliers, all of them.
FEWEST_TO_JUDGE = 3
DAY = pl.when(pl.col("id").str.contains(DATE_IN_ID)).then("id").otherwise(pl.format("{}/{}", "id", "date"))
"""What tells that two rows are the same day. It is null without an id or a date."""
NAME = pl.coalesce("id", pl.col("number").cast(pl.String)).alias("id")
"""What a row is called: its id, or else its number."""


def make_rows(model: WordModel, X: SeriesLike) -> pl.DataFrame:
    """Return each series' `id` or `number`, its `group`, `meter`, `date` and `word`, and its `values`.

    An id of the form `<meter>/<date>` gives both. Otherwise the meter is the group, or failing that the id.
    """
    given = named(X)
    return _rows(model, given, _accepted(model, given), first_number=0, readings=True)


def _accepted(model: WordModel, given: Batch) -> Batch:
    # A job's error is kept, and must not name a meter that is later erased.
    return model.accept_readings(replace(given, ids=None))


def _rows(model: WordModel, given: Batch, batch: Batch, first_number: int, readings: bool) -> pl.DataFrame:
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
    per_reading = READING_BYTES + NORMALISED_BYTES * (model.normalizer_.mode == "series")
    return n_rows * (ROW_BYTES + 2 * len(model.alphabet_sizes_) + readings * per_reading * model.timeline_.n_slots)


def symbols_in(model: WordModel, rows: pl.DataFrame) -> Symbols:
    """Return the symbols of the rows' words."""
    return symbols_of(rows["word"].to_arrow(), len(model.alphabet_sizes_))


def values_in(rows: pl.DataFrame) -> Table:
    """Return the rows' readings."""
    return np.ascontiguousarray(rows["values"].to_numpy())


def rows_to_store(model: WordModel, X: SeriesLike, first_number: int = 0, readings: bool = True) -> pl.DataFrame:
    """Return `make_rows`, once they are known to be in the model's unit and to give each day once."""
    given = named(X)
    batch = _accepted(model, given)
    if len(batch) >= FEWEST_TO_JUDGE and (readings or model.normalizer_.mode != "series"):
        model.require_in_range(batch)
    rows = _rows(model, given, batch, first_number, readings)
    if (repeated := rows.select(DAY.is_duplicated() & DAY.is_not_null()).to_series()).any():
        rows = rows.filter(~repeated | pl.struct(DAY, *rows.select("^word|values$").columns).is_first_distinct())
        if n_days := rows.select(DAY.drop_nulls().len() - DAY.drop_nulls().n_unique()).item():
            raise InputError(
                f"{n_days:,} series repeat the id and date of another, with other readings. Send each once."
            )
    return rows


def fold(model: WordModel, old: pl.DataFrame, new: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the old rows that no new row repeats, and the new rows, whose gaps are filled from those that they do."""
    undated = [rows.filter(pl.col("date").is_null()) for rows in (new, old)]
    if n_clashes := len(undated[0].join(undated[1], "id", "semi")):
        raise ConflictError(
            f"{n_clashes:,} of the series have the id of a stored one and no date, so nothing tells a correction "
            "from a new day. Send timestamps, or ids of the form <meter>/<YYYY-MM-DD>."
        )
    again = new.join(old, DAY, "semi", maintain_order="left")
    if again.is_empty():
        return old, new
    before = again.select(day=DAY).join(old.with_columns(day=DAY), "day", maintain_order="left")
    merged = _merge(model, before, again)
    return without_days(old, new), pl.concat([merged, without_days(new, again)])


def without_days(rows: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """Drop the rows that have the id and date of one of the others."""
    return rows.join(others, DAY, "anti", maintain_order="left")


def _merge(model: WordModel, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    has_readings, symbols = "values" in new.columns, symbols_in(model, new)
    if has_readings:
        values, earlier = values_in(new), values_in(old)
    else:
        values, earlier = (np.where(own == GAP, np.nan, own) for own in (symbols, symbols_in(model, old)))
    if (np.abs(values - earlier) > 0)[new["meter"].eq_missing(ONLY_METER).to_numpy()].any():
        raise ConflictError(
            "These readings name no meter, and differ from stored ones of the same dates that name none either. "
            "If they are another home's, read them with `meter_name`. To correct the stored ones, first erase the "
            f"meter `{ONLY_METER}`."
        )
    restored = np.isnan(values) & ~np.isnan(earlier)
    if not (changed := restored.any(axis=1)).any():
        return new
    if not has_readings:
        raise ConflictError(
            "A day lacks hours that its stored word has, and the collection keeps no readings. Send it whole."
        )
    values = np.where(restored, earlier, values)
    symbols[changed] = model.transform(model.timeline_.series(values[changed]))
    return new.with_columns(values=values, word=pl.Series(word_column(symbols)))


def _text(entries: Any, size: int) -> pl.Series:
    if entries is None:
        return pl.repeat(None, size, dtype=pl.String, eager=True)
    return pl.Series(entries.tolist()).cast(pl.String)


def _dates(batch: Batch) -> pl.Series:
    return pl.Series((batch.first_times() // SECONDS_PER_DAY).astype(np.int32)).cast(pl.Date)
