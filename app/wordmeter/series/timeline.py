"""What a model knows about time: which series fit it, and where each one's readings divide into positions."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from wordmeter.errors import InputError
from wordmeter.kernels import Floats, Ints, Table, frozen, inlined, kernel
from wordmeter.series.batch import SECONDS_PER_DAY, Batch, as_batch, offsets_of

# A timestamp may lie outside the learned span by this share of it. Further out, it is on some other time scale.
MARGIN = 0.1
NEARLY_ALL = 0.9
# Together, training series may span this many times the longest one. Days that start on either side of midnight span
# about twice a day, while parts of days, however short, still fit into one.
MAX_SPREAD, MAX_DATED_SPREAD, MOST_OF_A_DAY = 10, 1.8, 0.8 * SECONDS_PER_DAY
# A table's values stop here, so that sums of their squares fit in single precision.
LARGEST = 1e15


@dataclass(frozen=True, eq=False)
class Timeline:
    """The times that a model was learned on. With dates, they are seconds from each series' first midnight."""

    clock: Literal["index", "number", "date"]
    start: float
    end: float
    step: float
    """The usual time between two readings."""
    shortest: int
    longest: int
    only_lengths: Ints
    """The lengths seen, if nearly all series had one length. Other lengths then hint at another step."""
    shared: Floats
    """The timestamps of every series, if they all had the same. A bare series is then taken to have them too."""

    @classmethod
    def of(cls, batch: Batch) -> Self:
        """Describe the times of a training set."""
        lengths, counts = np.unique(batch.lengths, return_counts=True)
        shortest, longest = int(lengths[0]), int(lengths[-1])
        only_lengths = lengths if counts.max() >= NEARLY_ALL * len(batch) else lengths[:0]
        if batch.times is None and batch.step is None:
            return cls("index", 0.0, longest - 1.0, 1.0, shortest, longest, only_lengths, np.empty(0))
        batch = _representative(batch)
        times, steps = batch.elapsed(), batch.steps()
        step = batch.step or (float(np.median(steps)) if len(steps) else 1.0)
        alike = shortest == longest and (times.reshape(-1, longest) == times[:longest]).all()
        shared = times[: longest if alike else 0].copy()
        start, end = float(times.min()), float(times.max())
        return cls("date" if batch.dated else "number", start, end, step, shortest, longest, only_lengths, shared)

    @property
    def is_ragged(self) -> bool:
        """Whether the series were bare, and of many lengths."""
        return self.clock == "index" and not len(self.only_lengths)

    def takes_as_bare(self, batch: Batch) -> bool:
        """Whether only the order of the readings counts. It does for even steps if the model knows no clock."""
        return batch.times is None and (batch.step is None or self.clock == "index")

    def edges(self, batch: Batch, bounds: Floats) -> Ints:
        """Return where each position starts within each series, then where the last one stops.

        A single row stands for all series, and its edges may lie past the end of a short one.
        """
        if self.takes_as_bare(batch):
            self._check_lengths(batch)
            edges = np.empty((1, len(bounds) + 2), np.int64)
            edges[0, 0], edges[0, -1] = 0, batch.longest
            edges[0, 1:-1] = bounds + 1 if self.clock == "index" else self.shared.searchsorted(bounds, side="right")
            return edges
        batch = _representative(batch)
        times = batch.elapsed()
        self._check_times(batch, times)
        return _edges(times, batch.offsets, frozen(bounds, np.float64))

    def _check_lengths(self, batch: Batch) -> None:
        if self.clock != "index" and not len(self.shared):
            raise InputError("The model was learned on series with differing timestamps. Send timestamps.")
        if batch.shortest == batch.longest == self.longest:
            return
        # Lengths that varied in training may vary as much again.
        slack, lengths = self.longest - self.shortest, batch.lengths
        unfit = (lengths < self.shortest - slack) | (lengths > self.longest + slack)
        if slack and len(self.only_lengths):
            unfit = ~np.isin(lengths, self.only_lengths)
        if unfit.any():
            row = int(unfit.argmax())
            learned = " or ".join(map(str, self.only_lengths[:5])) or f"{self.shortest} to {self.longest}"
            advice = "Mark gaps with null" if self.clock == "index" else "Send timestamps"
            raise InputError(
                f"{batch.name(row)} has {lengths[row]} readings, but the model was learned on {learned}. "
                f"{advice}, or resample to {learned} readings."
            )

    def _check_times(self, batch: Batch, times: Floats) -> None:
        span = f"{self.label(self.start)} to {self.label(self.end)}"
        if batch.dated != (self.clock == "date"):
            wanted = "dates with times" if self.clock == "date" else f"numbers from {span}"
            raise InputError(f"This model's timestamps are {wanted}. Send those, or no timestamps.")
        if batch.dated and self.shortest * self.step > MAX_DATED_SPREAD * SECONDS_PER_DAY:
            for row in np.flatnonzero(times[batch.offsets[1:] - 1] < SECONDS_PER_DAY)[:1]:
                raise InputError(
                    f"{batch.name(row)} lies within one day, but the model covers {span}. "
                    "Read it with the model's `period`, or mark the other days with null."
                )
        margin = max(MARGIN * (self.end - self.start), self.step)
        outside = (times < self.start - margin) | (times > self.end + margin)
        if outside.any():
            raise InputError(
                f"{batch.name_at(outside)} has a reading at {self.label(times[outside.argmax()])}, "
                f"but the model covers {span}. Send series over that span."
            )

    def fill(self, batch: Batch) -> Batch:
        """Return dated series with a gap in each slot that they skip, if the model's all had the same even slots."""
        slots = len(self.shared)
        if self.clock != "date" or not batch.dated or self.start + (slots - 1) * self.step != self.end:
            return batch
        if (values := self._in_slots(batch)) is batch.values:
            return batch
        return Batch(values, np.arange(len(batch) + 1) * slots, ids=batch.ids, unit=batch.unit)

    @property
    def n_slots(self) -> int:
        """The number of columns in `table`."""
        return len(self.shared) or round((self.end - self.start) / self.step) + 1

    @property
    def slot_times(self) -> Floats:
        """The time of each column of `table`."""
        if len(self.shared):
            return self.shared
        return self.start + self.step * np.arange(self.n_slots)

    def table(self, batch: Batch) -> Table:
        """Return the series side by side, so that they can be compared."""
        values = self._in_slots(batch).reshape(len(batch), -1)
        return np.clip(values, -LARGEST, LARGEST, out=np.empty(values.shape, np.float32))

    def _in_slots(self, batch: Batch) -> Floats:
        """Return each series' slots in turn, with each reading in its nearest one.

        Readings that share a slot are averaged, and those past the learned span are left out.
        """
        slots, first = self.slot_times, _representative(batch)
        if self.takes_as_bare(batch):
            self._check_lengths(batch)
            aligned = batch.shortest == batch.longest == len(slots)
        else:
            self._check_times(first, first.elapsed())
            aligned = len(first) == 1 and np.array_equal(first.elapsed(), slots)
        if aligned:
            return batch.values
        if self.takes_as_bare(batch):
            columns = batch.index().astype(np.int64)
        else:
            edges = np.r_[slots[0] - self.step / 2, (slots[1:] + slots[:-1]) / 2, slots[-1] + self.step / 2]
            columns = edges.searchsorted(batch.elapsed(), side="right") - 1
        kept = (columns >= 0) & (columns < len(slots)) & ~np.isnan(batch.values)
        cells, size = (batch.rows * len(slots) + columns)[kept], len(batch) * len(slots)
        with np.errstate(invalid="ignore"):
            return np.bincount(cells, batch.values[kept], size) / np.bincount(cells, minlength=size)

    def series(self, table: Table) -> Batch:
        """Return the rows of a table as series with the slots' times."""
        batch = as_batch(table)
        if self.clock == "index":
            return batch
        return replace(batch, times=np.tile(self.slot_times, len(table)), dated=self.clock == "date")

    def starts(self, bounds: Floats) -> Floats:
        """Return the time at which each position starts, then the time at which the last one ends."""
        if self.clock == "index":
            bounds = np.floor(bounds) + 1
        elif len(self.shared):
            bounds = self.shared[self.shared.searchsorted(bounds, side="right")]
        return np.array([self.start, *bounds, self.end + self.step])

    def span(self, start: float, end: float) -> str:
        """Return a position's span as people read it."""
        if self.clock == "index":
            return f"reading {start:.0f}" if end == start + 1 else f"readings {start:.0f} to {end - 1:.0f}"
        return f"{self.label(start)} to {self.label(end)}"

    def label(self, time: float) -> str:
        """Return a time as people read it."""
        return clock_time(time) if self.clock == "date" else f"{time:.10g}"


def check_overlap(batch: Batch) -> None:
    """Refuse to learn positions from series that lie at different times, whose words would be mostly gaps."""
    if batch.times is None and batch.step is None:
        return
    batch = _representative(batch)
    times = batch.elapsed()
    whole, longest = np.ptp(times), (times[batch.offsets[1:] - 1] - times[batch.offsets[:-1]]).max()
    if batch.dated and whole > MAX_DATED_SPREAD * max(longest, MOST_OF_A_DAY):
        raise InputError("The series start at different times of day. If they are local days in UTC, pass `timezone`.")
    if not batch.dated and whole > MAX_SPREAD * longest > 0:
        raise InputError("The series' timestamps barely overlap. Count each from its own start, or send dates.")


def _representative(batch: Batch) -> Batch:
    """Return just the first series if all have the same clock times, as meter days do, and else the batch."""
    if batch.starts is None or np.ptp(batch.starts % SECONDS_PER_DAY) or batch.shortest < batch.longest:
        return batch
    return batch.take([0])


def clock_time(seconds: float) -> str:
    """Return seconds from midnight as `07:30`, or `day 2 07:30` after the first 24 hours."""
    minutes, second = divmod(round(seconds), 60)
    day = 0 if minutes <= 24 * 60 else minutes // (24 * 60)
    hour, minute = divmod(minutes - day * 24 * 60, 60)
    return f"{f'day {day + 1} ' if day else ''}{hour:02}:{minute:02}{f':{second:02}' if second else ''}"


@kernel
def _edges(times: Floats, offsets: Ints, bounds: Floats) -> Ints:
    edges = np.zeros((len(offsets) - 1, len(bounds) + 2), np.int64)
    for row in range(len(edges)):
        own, edge = times[offsets[row] : offsets[row + 1]], 0
        for position in range(len(bounds)):
            while edge < len(own) and own[edge] <= bounds[position]:
                edge += 1
            edges[row, position + 1] = edge
        edges[row, -1] = len(own)
    return edges


@inlined
def position_span(offsets: Ints, edges: Ints, row: int, position: int) -> tuple[np.uint64, np.uint64]:
    """Return where a series' readings in one position start and stop among the batch's values."""
    own, start, stop = min(row, len(edges) - 1), offsets[row], offsets[row + 1]
    return (np.uint64(min(start + edges[own, position], stop)), np.uint64(min(start + edges[own, position + 1], stop)))


def cut_out(batch: Batch, edges: Ints, position: int) -> Batch:
    """Return each series' readings in one position. A series with none there gets a single gap."""
    starts, stops = (np.minimum(edges[:, edge], batch.lengths) for edge in (position, position + 1))
    lengths = np.maximum(stops - starts, 1)
    offsets = offsets_of(lengths)
    points = np.arange(offsets[-1]) + np.repeat(batch.offsets[:-1] + starts - offsets[:-1], lengths)
    values = batch.values.take(points, mode="clip")
    values[offsets[:-1][starts == stops]] = np.nan
    return Batch(values, offsets)
