"""A batch of series of any lengths, held in flat arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordmeter.errors import InputError
from wordmeter.kernels import Floats, Ints, frozen, kernel
from wordmeter.series.slots import snapped
from wordmeter.series.units import spelled

SECONDS_PER_DAY = 86_400
FIRST_DATE, LAST_DATE = np.array(["1000", "9000"], "datetime64[s]").astype(float).tolist()
TAGS = ("ids", "labels", "groups", "starts", "totals")
"""The optional fields that hold one entry per series."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Series laid end to end: series `i` is `values[offsets[i]:offsets[i + 1]]`, and NaN is a gap.

    Time comes in one of three forms. In a bare series it is the reading's index. Evenly spaced, dated series have
    `starts` and a `step`. Any others have `times`, and are kept in time order. Dates are seconds since 1970 on the
    local clock, so every day is 86,400 of them.
    """

    values: Floats
    offsets: Ints
    times: Floats | None = None
    starts: Floats | None = None
    step: float | None = None
    dated: bool = False
    """Whether the times are dates, and not just numbers."""
    timezone: str | None = None
    utc_offsets: tuple[int, ...] = ()
    """The offsets, in seconds, of dates that came with no zone to bring them to, and so may not be local days."""
    ids: NDArray[Any] | None = None
    labels: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None
    totals: Floats | None = None
    """Each series' energy, where that is not the sum of its values: on the day that the clocks go back."""
    unit: str | None = None
    shortest: int = field(init=False)
    longest: int = field(init=False)
    """The fewest and the most readings in a series, gaps included."""

    def __post_init__(self) -> None:
        self._freeze("values", self.values, np.float64)
        self._freeze("offsets", self.offsets, np.int64)
        if len(self) < 1:
            raise InputError("There are no series. Send at least one.")
        for tag in TAGS:
            if (entries := getattr(self, tag)) is not None and len(entries) != len(self):
                raise InputError(f"There are {len(self)} series but {len(entries)} {tag}. Send one for each.")
        shortest, longest, any_infinite = _survey(self.values, self.offsets)
        vars(self).update(shortest=shortest, longest=longest)
        if shortest < 1:
            raise InputError(f"{self.name(int(self.lengths.argmin()))} is empty. A series needs at least one reading.")
        if any_infinite:
            culprit = self.name_at(np.isinf(self.values))
            raise InputError(f"{culprit} holds an infinite value. Mark a missing reading with null or NaN.")
        if self.times is not None:
            self._put_in_time_order(frozen(self.times, np.float64))
        dates = self.starts if self.times is None else self.times
        if self.dated and dates is not None and not FIRST_DATE <= dates.min() <= dates.max() < LAST_DATE:
            raise InputError(
                "A timestamp lies outside the years 1000 to 9000. Check its unit: seconds, or milliseconds?"
            )
        if self.unit:
            object.__setattr__(self, "unit", spelled(self.unit))
        if self.timezone:
            _check_zone(self.timezone)

    def _freeze(self, name: str, array: ArrayLike, dtype: type[np.generic]) -> None:
        object.__setattr__(self, name, frozen(array, dtype))

    def _put_in_time_order(self, times: Floats) -> None:
        if not np.isfinite(times).all():
            raise InputError(f"{self.name_at(~np.isfinite(times))} has a missing or infinite timestamp.")
        backwards = times[1:] < times[:-1]
        backwards[self.offsets[1:-1] - 1] = False
        if backwards.any():
            order = np.lexsort((times, self.rows))
            times = times[order]
            self._freeze("values", self.values[order], np.float64)
        self._freeze("times", times, np.float64)

    @classmethod
    def of(
        cls,
        series: "SeriesLike",
        *,
        timestamps: Iterable[ArrayLike] | None = None,
        ids: Sequence[str | int] | None = None,
        labels: ArrayLike | None = None,
        groups: Sequence[str | int] | None = None,
        unit: str | None = None,
        timezone: str | None = None,
    ) -> "Batch":
        """Make a batch from a 2-D array or a list of series. Timestamps with a zone are brought to `timezone`."""
        batch = as_batch(series)
        if timestamps is not None:
            batch = batch._stamped(list(timestamps), timezone)
        classes = None if labels is None else _unaltered(labels)
        given = {"ids": _text(ids), "labels": classes, "groups": _text(groups), "unit": unit, "timezone": timezone}
        fields: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        return replace(batch, **fields) if fields else batch

    def _stamped(self, rows: list[Any], timezone: str | None) -> Self:
        from wordmeter.zones import on_local_clock, utc_offsets, zoned_stamps

        lengths, placed = [len(row) for row in rows], replace(self, timezone=timezone or self.timezone)
        if (zoned := zoned_stamps(rows, placed.timezone)) is None:
            return self.at_times(np.concatenate(rows) if rows else np.empty(0), lengths)
        placed = placed if placed.timezone else replace(placed, utc_offsets=utc_offsets(zoned))
        return placed.at_times(on_local_clock(zoned, None), lengths)

    def at_times(self, stamps: NDArray[Any], lengths: ArrayLike) -> Self:
        """Return these series with timestamps, given end to end along with each series' number of them."""
        counts = np.asarray(lengths)
        if len(counts) != len(self):
            raise InputError(f"There are {len(self)} series but {len(counts)} lists of timestamps.")
        for row in np.flatnonzero(counts != self.lengths)[:1]:
            raise InputError(f"{self.name(row)} has {self.lengths[row]} readings but {counts[row]} timestamps.")
        if stamps.dtype.kind == "M":
            dated = replace(self, times=to_seconds(stamps), starts=None, step=None, dated=True)
            return replace(dated, times=snapped(dated.clock_times(), self.offsets)).evenly_spaced()
        if stamps.dtype.kind not in "iuf":
            raise InputError(f"Timestamps must be numbers or datetime64, not {stamps.dtype}.")
        return replace(self, times=stamps, starts=None, step=None, dated=False)

    def evenly_spaced(self) -> Self:
        """Return the batch with starts and a step in place of its times, if they say the same."""
        steps = self.steps()
        if len(steps) == len(self.values) - len(self) > 0 and steps.min() == steps.max():
            return replace(self, times=None, starts=self.clock_times()[self.offsets[:-1]], step=float(steps[0]))
        return self

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def shape(self) -> tuple[int]:
        """With this, scikit-learn splits a batch as it does an array."""
        return (len(self),)

    @property
    def lengths(self) -> Ints:
        """The number of readings in each series, gaps included."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def rows(self) -> Ints:
        """The series that each reading belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def index(self) -> Floats:
        """Return each reading's place in its series."""
        return np.asarray(np.arange(len(self.values)) - np.repeat(self.offsets[:-1], self.lengths), float)

    def clock_times(self) -> Floats:
        """Return each reading's time, in whichever form the batch holds it."""
        if self.times is not None:
            return self.times
        if self.starts is None or self.step is None:
            return self.index()
        return np.repeat(self.starts, self.lengths) + self.index() * self.step

    def first_times(self) -> Floats:
        """Return the time of each series' first reading."""
        return self.clock_times()[self.offsets[:-1]] if self.starts is None else self.starts

    def elapsed(self) -> Floats:
        """Return each reading's time as models see it. Dates count from their series' first midnight."""
        times = self.clock_times()
        if self.dated:
            times = times - np.repeat(times[self.offsets[:-1]] // SECONDS_PER_DAY * SECONDS_PER_DAY, self.lengths)
        return frozen(times, np.float64)

    def steps(self) -> Floats:
        """Return the times from each reading to the next one in its series, where they are above zero."""
        steps = np.delete(np.diff(self.clock_times()), self.offsets[1:-1] - 1)
        return steps[steps > 0]

    def take(self, rows: ArrayLike) -> Self:
        """Return the given series, in the given order."""
        chosen = np.asarray(rows, np.int64)
        lengths = self.lengths[chosen]
        offsets = offsets_of(lengths)
        points = np.arange(offsets[-1]) + np.repeat(self.offsets[chosen] - offsets[:-1], lengths)
        tags = {tag: entries[chosen] for tag in TAGS if (entries := getattr(self, tag)) is not None}
        times = None if self.times is None else self.times[points]
        return replace(self, values=self.values[points], offsets=offsets, times=times, **tags)

    def __getitem__(self, rows: Any) -> Self:
        return self.take(np.atleast_1d(np.arange(len(self))[rows]))

    def name(self, row: int) -> str:
        """Return how a message refers to a series."""
        return f"Series {row}" if self.ids is None else f"Series {row} ({self.ids[row]!s:.60})"

    def name_at(self, faulty: NDArray[np.bool_]) -> str:
        """Return how a message refers to the series that holds the first faulty reading."""
        return self.name(int(np.searchsorted(self.offsets, faulty.argmax(), side="right")) - 1)


SeriesLike: TypeAlias = Batch | ArrayLike | Iterable[Sequence[float | None]]


def as_batch(series: SeriesLike) -> Batch:
    """Return a batch as it is, and make one from a 2-D array, a data frame or a list of series."""
    if isinstance(series, Batch):
        return series
    if hasattr(series, "nnz"):
        raise InputError("Series cannot be a sparse matrix. Make it dense with toarray().")
    try:
        if hasattr(series, "__array__") and (table := _dense(series)).ndim == 2:
            values = np.ma.filled(table.astype(float, copy=False), np.nan)
            return Batch(np.ravel(values), np.arange(len(table) + 1) * table.shape[1])
        rows = [np.asarray(row, float) for row in series]  # type: ignore[union-attr]
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"Series must be lists of numbers: {error}. `read_series` reads files and tables.") from error
    if any(row.ndim != 1 for row in rows):
        raise InputError("Expected a 2-D array or a list of series. Reshape your data. Wrap a single series in a list.")
    return Batch(np.concatenate(rows) if rows else np.empty(0), offsets_of([len(row) for row in rows]))


def _dense(series: Any) -> NDArray[Any]:
    table = np.asanyarray(series)
    if table.dtype.kind == "c":
        raise InputError("Complex data not supported. Readings are real numbers.")
    # pandas has a gap of its own, which numpy cannot convert.
    return np.where(series.isna(), np.nan, table) if table.dtype == object and hasattr(series, "isna") else table


def to_seconds(stamps: NDArray[np.datetime64]) -> Floats:
    """Return dates as a batch holds them."""
    return (stamps - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def to_dates(seconds: Floats) -> NDArray[np.datetime64]:
    """Return a batch's dates as numpy holds them."""
    return np.round(seconds * 1e6).astype("datetime64[us]")


def require_readings(count: int) -> None:
    """Refuse to learn from gaps alone."""
    if not count:
        raise InputError("Every reading is missing, so there is nothing to learn from.")


def offsets_of(lengths: ArrayLike) -> Ints:
    """Return where each of some runs starts when they lie end to end, and then where the last one stops."""
    counts = np.asarray(lengths, np.int64)
    offsets = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=offsets[1:])
    return offsets


def _check_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(f"There is no time zone {name:.60}. Give a name such as Europe/London.") from None


def _unaltered(labels: Any) -> NDArray[Any]:
    """Return labels as an array. numpy alone would turn a mixed list into text, and huge integers into floats."""
    plain = np.asarray(labels)
    return plain if hasattr(labels, "dtype") or plain.tolist() == list(labels) else np.array(labels, object)


def _text(entries: Sequence[str | int] | None) -> NDArray[np.object_] | None:
    return None if entries is None else np.array([str(entry) for entry in entries], object)


@kernel
def _survey(values: Floats, offsets: Ints) -> tuple[int, int, bool]:
    """Return the least and the greatest length, and whether any value is infinite."""
    shortest, longest, n_infinite = len(values), 0, 0
    for row in range(len(offsets) - 1):
        length = offsets[row + 1] - offsets[row]
        shortest, longest = min(shortest, length), max(longest, length)
    for point in range(len(values)):
        n_infinite += abs(values[point]) == np.inf
    return shortest, longest, n_infinite > 0
