"""A fleet's days as words, and the questions that they answer."""

import datetime
from collections.abc import Iterable
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import TypeAdapter

from wordmeter.analysis.answers import Curves, Day, Neighbour, ScoredDay, Summary
from wordmeter.analysis.atypical import Against, atypical_scores, responsible
from wordmeter.analysis.days import Days
from wordmeter.analysis.profiles import letter_curves, profiles, sample_of
from wordmeter.analysis.questions import (
    MAX_RANKED,
    Among,
    Likeness,
    Members,
    Ranking,
    Scoring,
    Search,
    Segmenting,
    listed,
)
from wordmeter.analysis.rows import NAME, fold, make_rows, rows_to_store, symbols_in, values_in, without_days
from wordmeter.analysis.segments import Segment, Segmentation, segment
from wordmeter.analysis.similar import Index, Mask, Nearest, nearest_words
from wordmeter.errors import InputError, NotFoundError, TooLargeError
from wordmeter.kernels import Floats, Ints, Symbols, Table
from wordmeter.series import SeriesLike
from wordmeter.series.batch import SECONDS_PER_DAY
from wordmeter.series.ids import without_meter
from wordmeter.series.moments import standardized
from wordmeter.series.units import ENERGY_UNITS
from wordmeter.words.letters import GAP, WordsLike, to_symbols
from wordmeter.words.model import WordModel

SHOWN = (NAME, "meter", "date", "word")
NEIGHBOURS = TypeAdapter(list[Neighbour])
# An answer takes about a second and half a gigabyte for this many neighbours in all.
MAX_ANSWERS = 1_000_000
ERROR_SAMPLE = 50_000


class Collection:
    """Series encoded by one model. It never changes: `add` and `without` return a new one.

    `words`, `word_counts`, `similar` and `atypical` can be narrowed by `meters`, `since` and `until`.
    """

    def __init__(self, model: WordModel, rows: pl.DataFrame) -> None:
        self.model, self.rows = model, rows.rechunk()
        self._scores: dict[str, Floats] = {}
        self._segmented: dict[tuple[object, ...], Segmentation] = {}

    @classmethod
    def of(cls, model: WordModel, X: SeriesLike, *, readings: bool = True) -> Self:
        """Encode series. Without `readings` only the words are kept, which is enough to compare and count words."""
        if not isinstance(model, WordModel):
            raise InputError(f"A collection needs a model that makes words, not {type(model).__name__}.")
        return cls(model, rows_to_store(model, X, readings=readings))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def unit(self) -> str | None:
        """The unit of curves and profiles."""
        return self.model.state_["unit"] if self._has_readings else self.model.describe().unit

    @cached_property
    def slots(self) -> list[str]:
        """The time of each value in a curve or a profile."""
        return list(map(self.model.timeline_.label, self.model.timeline_.slot_times))

    def add(self, X: SeriesLike) -> Self:
        """Return the collection with more days. A day that is there already takes the new readings."""
        following = self.rows.select((pl.col("number").max() + 1).fill_null(0)).item()
        new = rows_to_store(self.model, X, max(following, len(self)), self._has_readings)
        kept, new = fold(self.model, self.rows, new)
        return self.extended(new) if len(kept) == len(self) else type(self)(self.model, pl.concat([kept, new]))

    def extended(self, rows: pl.DataFrame) -> Self:
        """Return the collection with rows that repeat none of its days. If they are few, its index goes on serving."""
        longer = type(self)(self.model, pl.concat([self.rows, rows]))
        if "_index" in vars(self) and self._index.has_room_for(len(longer)):
            longer._index = self._index.extended(longer._comparable(values_in(longer.rows)))
        return longer

    def without(self, meter: str | int) -> Self:
        """Return the collection without a meter's days."""
        return type(self)(self.model, pl.DataFrame(without_meter(self.rows.to_arrow(), str(meter))))

    def words(self, **among: Any) -> pl.DataFrame:
        """Return each day's id, meter, date and word."""
        allowed = self._allowed(Among.checked(**among))
        return self._shown.filter(True if allowed is None else allowed)

    def word_counts(self, **among: Any) -> pl.DataFrame:
        """Return how often each meter has each word, the most frequent first."""
        counts = self.words(**among).group_by("meter", "word").len("count")
        return counts.sort("meter", "count", "word", descending=[False, True, False])

    def decode(self, words: WordsLike) -> Curves:
        """Return the typical curve of each word, with a band. Both are NaN under `_`."""
        positions = self.model.slot_positions_
        symbols = self._symbols_of(words)[:, positions]
        return Curves(*self._curves[:, np.minimum(symbols, self._curves.shape[1] - 1), np.arange(len(positions))])

    def summary(self) -> Summary:
        """Say what the collection holds, and measure the words' error."""
        facts = self.rows.select(
            n_series=pl.len(),
            n_meters=pl.col("meter").drop_nulls().n_unique(),
            n_words=pl.col("word").n_unique(),
            first_date=pl.col("date").min(),
            last_date=pl.col("date").max(),
        ).row(0, named=True)
        errors: dict[str, Any] = dict.fromkeys(("error", "deviation", "within_band"))
        if self._has_readings:
            sample = sample_of(np.arange(len(self)), ERROR_SAMPLE)
            values = np.ma.masked_invalid(self.days.values[sample].astype(float))
            if values.count():
                typical, low, high = self.decode(self._symbols[sample])
                errors["error"] = np.sqrt(np.ma.masked_invalid(np.square(values - typical)).mean())
                errors["deviation"] = np.sqrt(np.square(values - values.mean(axis=0)).mean())
                errors["within_band"] = ((low <= values) & (values <= high)).mean()
        return Summary(**facts, **errors, unit=self.unit)

    def similar(
        self,
        series: SeriesLike | None = None,
        k: int = 10,
        *,
        words: WordsLike | None = None,
        ids: Iterable[str | int] | int | None = None,
        **options: Any,
    ) -> list[list[Neighbour]]:
        """Return the `k` nearest days to each of some series, words, or stored days.

        Series are compared by Euclidean distance, words by the model's. A stored day is not its own neighbour.
        A large collection is searched through a shortlist, unless `exact`.
        """
        if sum(given is not None for given in (series, words, ids)) != 1:
            raise InputError("Give one of series, words and ids.")
        search, own = Search.checked(k=k, **options), None if ids is None else self.find(ids)
        if words is not None:
            queries: Symbols | Table = self._symbols_of(words)
        elif series is None:
            queries = (self.days.values if self._has_readings else self._symbols)[own]
        else:
            batch = self.model.accept_readings(series)
            queries = self.model.timeline_.table(batch) if self._has_readings else self.model.encode(batch)
        rows, squares = self._nearest(queries, k + (own is not None), search)
        kept = rows >= 0 if own is None else (rows >= 0) & (rows != own[:, None])
        kept &= kept.cumsum(axis=1) <= k
        found = self._shown[rows[kept]].hstack([pl.Series("distance", np.sqrt(squares[kept]))])
        neighbours, stops = NEIGHBOURS.validate_python(found.to_dicts()), kept.sum(axis=1).cumsum().tolist()
        return [neighbours[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]

    def atypical(self, limit: int = 20, against: Against = "both", *, skip: int = 0, **options: Any) -> list[ScoredDay]:
        """Return the most atypical days, with the hours responsible. `per_meter` caps one meter's days."""
        ranking = Ranking.checked(limit=limit, against=against, **options)
        if against not in self._scores:
            self._scores[against] = atypical_scores(self.model, self.days, against)
        scores, allowed = self._scores[against], self._allowed(ranking)
        rows = np.flatnonzero(~np.isnan(scores) & (True if allowed is None else allowed))
        if ranking.per_meter:
            places = pl.col("score").rank("ordinal", descending=True).over("meter")
            days = pl.DataFrame({"score": scores[rows], "meter": self._codes[rows]})
            rows = rows[days.select(places <= ranking.per_meter).to_series().to_numpy()]
        if skip + limit < len(rows):
            rows = rows[scores[rows] >= -np.partition(-scores[rows], skip + limit - 1)[skip + limit - 1]]
        rows = rows[np.argsort(-scores[rows], kind="stable")][skip : skip + limit]
        return self._explained(rows, scores[rows], against)

    def score(self, X: SeriesLike, against: Against = "both") -> list[ScoredDay]:
        """Score new series as if they were stored. Their ids or groups name their meters."""
        against, new = Scoring.checked(against=against).against, make_rows(self.model, X)
        codes = self._meters.join(new, "meter", "semi")["code"].to_numpy()
        past = self.rows[np.flatnonzero(np.isin(self.days.meters, codes))]
        together = type(self)(self.model, pl.concat([without_days(past, new), new]))
        rows = np.arange(len(together) - len(new), len(together))
        return together._explained(rows, atypical_scores(self.model, together.days, against)[rows], against)

    def segments(self, n: int = 6, of: Members = "days", by: Likeness = "size") -> list[Segment]:
        """Cluster the days, or the meters: by how much they use and when, or by `shape` alone."""
        return self._segment(n, of, by).segments

    def members(self, n: int = 6, of: Members = "days", by: Likeness = "size") -> pl.DataFrame:
        """Return the segment of each day, or of each meter."""
        days = self._shown.with_columns(segment=pl.Series(self._segment(n, of, by).labels).replace(-1, None))
        return days if of == "days" else days.select("meter", "segment").unique("meter", maintain_order=True)

    def find(self, ids: Iterable[str | int] | int) -> Ints:
        """Return the rows of stored days."""
        names = [str(id) for id in listed(ids)]
        if not names:
            raise InputError("There are no ids. Give at least one.")
        suspects = np.flatnonzero(np.isin(self._id_hashes, _hashes(pl.Series(names)), kind="sort"))
        matches = pl.DataFrame({"id": self._shown["id"][suspects], "index": suspects}).filter(pl.col("id").is_in(names))
        rows = dict(zip(matches["id"], matches["index"], strict=True))
        if len(rows) < len(matches):
            twice = matches.filter(pl.col("id").is_duplicated())["id"][0]
            raise InputError(f"Several series have the id {twice:.60}. Send the one that you mean as a series.")
        for name in (name for name in names if name not in rows):
            raise NotFoundError(f"The collection has no series {name:.60}.")
        return np.array([rows[name] for name in names])

    def in_context(self, day: Day) -> tuple[Floats, Curves]:
        """Return a stored day's readings, and the profile of its meter's other days, or of the fleet if it has none."""
        is_it = (pl.col("id") == day.id) & pl.col("date").eq_missing(day.date) & (pl.col("word") == day.word)
        if (row := self._shown.select(is_it.arg_true().first()).item()) is None:
            raise NotFoundError(f"The collection has no series {day.id:.60}.")
        days = self.days
        others = np.flatnonzero((days.meters == days.meters[row]) & (np.arange(len(self)) != row))
        values = days.values[others] if len(others) else sample_of(days.values)
        return days.values[row].astype(float), Curves(*profiles(values, np.zeros(len(values), int), 1)[:, 0])

    @cached_property
    def days(self) -> Days:
        """The collection as arrays."""
        if not self._has_readings:
            raise InputError("This needs the readings, and the collection keeps only words. Make one with `readings`.")
        return Days(values_in(self.rows), self._symbols, self._codes, _starts(self.rows))

    @cached_property
    def _has_readings(self) -> bool:
        return "values" in self.rows.columns

    @cached_property
    def _shown(self) -> pl.DataFrame:
        return self.rows.select(SHOWN)

    @cached_property
    def _id_hashes(self) -> NDArray[np.uint32]:
        return _hashes(self._shown["id"])

    @cached_property
    def _dates(self) -> NDArray[np.int32]:
        """Days since 1970. A series with no date comes before any."""
        return self.rows["date"].to_physical().fill_null(np.iinfo(np.int32).min).to_numpy()

    @cached_property
    def _symbols(self) -> Symbols:
        return symbols_in(self.model, self.rows)

    @cached_property
    def _meters(self) -> pl.DataFrame:
        names = self.rows.select("meter").drop_nulls().unique(maintain_order=True)
        return names.with_columns(code=pl.int_range(pl.len(), dtype=pl.Int32))

    @cached_property
    def _codes(self) -> NDArray[np.int32]:
        codes = self.rows.select("meter").join(self._meters, "meter", "left", maintain_order="left")["code"]
        return codes.fill_null(codes.is_null().cum_sum().cast(pl.Int32) + (len(self._meters) - 1)).to_numpy()

    @cached_property
    def _index(self) -> Index:
        levels = self.model.decode(self._symbols) if len(self) else np.empty((0, 1))
        return Index(self._comparable(self.days.values), levels)

    @cached_property
    def _curves(self) -> Floats:
        return letter_curves(self.model, self.days if self._has_readings else None)

    def _nearest(self, queries: Any, k: int, search: Search) -> Nearest:
        """Search by readings, or by symbols."""
        by_word, allowed = queries.dtype == np.uint8, self._allowed(search)
        if len(queries) * search.k > MAX_ANSWERS:
            raise TooLargeError(f"That asks for more than {MAX_ANSWERS:,} neighbours. Send the queries in parts.")
        if (empty := (queries == GAP if by_word else np.isnan(queries)).all(axis=1)).any():
            raise InputError(f"Query {empty.argmax()} has no reading, so nothing is near it.")
        if by_word:
            return nearest_words(self._symbols, self.model.distance_tables_, queries, k, allowed)
        return self._index.search(self._comparable(queries), k, allowed, search.exact)

    def _symbols_of(self, words: WordsLike) -> Symbols:
        return np.atleast_2d(to_symbols(words, self.model.alphabet_sizes_))

    def _comparable(self, values: Table) -> Table:
        return standardized(values) if self.model.normalizer_.mode == "series" else values

    def _allowed(self, among: Among) -> Mask | None:
        tests = []
        if among.meters:
            names = set(map(str, among.meters))
            known = self._meters.filter(pl.col("meter").is_in(names))
            for meter in sorted(names - set(known["meter"]))[:1]:
                raise NotFoundError(f"The collection has no meter {meter:.60}.")
            tests.append(np.isin(self._codes, known["code"].to_numpy(), kind="sort"))
        if among.since or among.until:
            if len(self) == self.rows["date"].null_count() > 0:
                raise InputError("The collection's series have no dates. Leave out `since` and `until`.")
            first, last = pl.Series([among.since or datetime.date.min, among.until or datetime.date.max]).to_physical()
            if first > last:
                raise InputError(f"`since`, {among.since}, is after `until`, {among.until}.")
            tests.append((first <= self._dates) & (self._dates <= last))
        return reduce(np.logical_and, tests) if tests else None

    def _explained(self, rows: Ints, scores: Floats, against: Against) -> list[ScoredDay]:
        highest = np.argsort(-scores, kind="stable")[:MAX_RANKED]
        spans = responsible(self.model, self.days.take(rows[highest]), against, self.days)
        reasons = dict(zip(highest.tolist(), spans, strict=True))
        shown = self._shown[rows].with_columns(score=pl.Series(scores, nan_to_null=True)).to_dicts()
        return [ScoredDay(**fields, reasons=reasons.get(place)) for place, fields in enumerate(shown)]

    def _segment(self, n: int, of: Members, by: Likeness) -> Segmentation:
        Segmenting.checked(n=n, of=of, by=by)
        if not (result := self._segmented.get((n, of, by))):
            if of == "meters" and self.rows["meter"].has_nulls():
                raise InputError("Some series name no meter. Give them groups, or ids of the form <meter>/<date>.")
            result = segment(self.model, self.days, n, of, by, self.unit in ENERGY_UNITS)
            # Only the last is kept, for its plot and its members.
            self._segmented = {(n, of, by): result}
        return result


def _hashes(ids: pl.Series) -> NDArray[np.uint32]:
    """Return numbers that are equal where ids are, and quicker to search."""
    return ids.hash().to_numpy().astype(np.uint32)


def _starts(rows: pl.DataFrame) -> Floats:
    return (rows["date"].cast(pl.Int32).cast(pl.Float64) * SECONDS_PER_DAY).to_numpy()
