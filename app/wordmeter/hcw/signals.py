"""Series as the members see them: evenly spaced, without gaps, and on one scale for the whole data set."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from wordmeter.estimator import State
from wordmeter.hcw.lesson import Mask
from wordmeter.hcw.simd import Singles
from wordmeter.kernels import Floats, Ints, frozen, kernel
from wordmeter.series import Batch
from wordmeter.series.batch import offsets_of
from wordmeter.series.moments import Normalizer
from wordmeter.series.timeline import Timeline

# All series are averaged down alike until most are this short, which bounds their time and memory.
MAX_LENGTH = 4096
# The usual length of a set's series is this quantile of their lengths.
USUAL_SHARE = 0.75
# No series gets more than this many times `MAX_LENGTH` points, nor times the readings of the longest in training.
SLACK = 4
# Readings are clipped at this many deviations, so that their squares fit float32.
MAX_DEVIATIONS = 1e6
# The scale leaves out this share of the readings at each end, so that a faulty one cannot flatten the rest.
FAULTY_SHARE = 0.001
# One faulty series can hold more than that share of a small set. So the scale also leaves out what lies this many
# times their range beyond the bulk of the readings, which are all but this share at each end.
WILD, TAIL_SHARE = 1000.0, 0.05
# A straight line stands in well for a gap of up to this share of a series.
BRIDGED_SHARE = 1 / 12
# Validation vouches for series with as much known as all but this share of the training set has.
PATCHY_SHARE = 0.1


class Signals(NamedTuple):
    """Prepared series, laid end to end."""

    values: Singles
    offsets: Ints

    @property
    def lengths(self) -> Ints:
        """The number of points in each series."""
        return self.offsets[1:] - self.offsets[:-1]

    def rows(self, first: int, stop: int) -> "Signals":
        """Return a run of the series, without copying."""
        return Signals(self.values, self.offsets[first : stop + 1])

    def take(self, rows: Ints) -> "Signals":
        """Return a copy of the given series."""
        parts = [self.values[self.offsets[row] : self.offsets[row + 1]] for row in rows]
        return Signals(np.concatenate(parts), offsets_of(self.lengths[rows]))

    def stretched(self, length: int) -> Floats:
        """Return the series as the rows of a table, each averaged down or stretched to one length."""
        return _stretch_all(self.values, self.offsets, length)


@dataclass(frozen=True)
class Preparer:
    """Turns a batch into signals. All series share one shift and one scale, so their levels stay apart."""

    timeline: Timeline
    mean: float
    deviation: float
    pooling: int
    """The number of readings that are averaged into one point."""
    least_known: float = 1.0
    """The least share of a training series that lies outside long gaps, the patchiest aside."""

    @classmethod
    def learn(cls, batch: Batch) -> Self:
        """Measure a training set."""
        shares = [FAULTY_SHARE, TAIL_SHARE, 1 - TAIL_SHARE, 1 - FAULTY_SHARE]
        lowest, low, high, highest = np.nanquantile(batch.values, shares, method="nearest").tolist()
        if low < high:
            lowest, highest = max(lowest, low - WILD * (high - low)), min(highest, high + WILD * (high - low))
        usual = batch.values.clip(lowest, highest) if lowest < highest else batch.values
        scale = Normalizer.learn("dataset", Batch(usual, batch.offsets))
        own = cls(Timeline.of(batch), scale.mean, scale.deviation, math.ceil(usual_length(batch.lengths) / MAX_LENGTH))
        return replace(own, least_known=float(np.quantile(own.known(batch), PATCHY_SHARE)))

    @classmethod
    def restore(cls, state: State) -> Self:
        """Rebuild a preparer from its fields."""
        fields: State = state | {"timeline": Timeline(**state["timeline"])}
        return cls(**fields)

    def apply(self, batch: Batch) -> Signals:
        """Return the signals, or refuse a series whose length or times do not fit the training set's."""
        times, spans = self._timing(batch)
        offsets = offsets_of(np.minimum(-(-spans[:, 2].astype(np.int64) // self.pooling), SLACK * MAX_LENGTH))
        return Signals(_prepare(batch.values, times, batch.offsets, spans, offsets, self.mean, self.deviation), offsets)

    def known(self, batch: Batch) -> Floats:
        """Return how much of each series lies outside long gaps, from 0 for none to 1 for as much as in training."""
        times, spans = self._timing(batch)
        shares = _outside_gaps(batch.values, times, batch.offsets, spans, float(self.timeline.step))
        return np.asarray(np.minimum(shares / self.least_known, 1))

    def _timing(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the readings' times, unless those are their places, and each series' start, end and size."""
        line = self.timeline
        line.edges(batch, np.empty(0))
        if not line.takes_as_bare(batch):
            times = batch.elapsed()
        else:
            times = batch.values[:0] if line.clock == "index" else np.tile(line.shared, len(batch))
        if not len(times):
            starts, ends = np.zeros(len(batch)), batch.lengths - 1.0
        elif line.clock == "number" and not len(line.shared):
            starts, ends = times[batch.offsets[:-1]], times[batch.offsets[1:] - 1]
        else:
            starts, ends = np.full(len(batch), line.start), np.full(len(batch), line.end)
        # Bursts of close timestamps would otherwise ask for a grid far finer than the readings fill.
        sizes = np.minimum(np.rint((ends - starts) / line.step) + 1, SLACK * line.longest)
        return frozen(times, np.float64), np.column_stack([starts, ends, sizes])


def usual_length(lengths: Ints) -> int:
    """Return a length that most series do not exceed."""
    return int(np.quantile(lengths, USUAL_SHARE))


def unpadded(batch: Batch, shortest: int = 1) -> Batch:
    """Return bare series without the gaps at their ends, down to some length."""
    if batch.times is not None or batch.step or not np.isnan(batch.values[batch.offsets[1:] - 1]).any():
        return batch
    index = batch.index()
    lengths = np.maximum.reduceat(np.where(np.isnan(batch.values), 0, index + 1), batch.offsets[:-1])
    lengths = np.minimum(np.maximum(lengths, shortest), batch.lengths)
    return replace(batch, values=batch.values[index < np.repeat(lengths, batch.lengths)], offsets=offsets_of(lengths))


def has_readings(batch: Batch) -> Mask:
    """Return which series have at least one reading."""
    return np.asarray(np.logical_or.reduceat(~np.isnan(batch.values), batch.offsets[:-1]))


@kernel
def _outside_gaps(values: Floats, times: Floats, offsets: Ints, spans: Floats, step: float) -> Floats:
    """Each reading vouches for the time around it, up to the longest gap that can be bridged."""
    shares = np.zeros(len(spans))
    for row in range(len(spans)):
        start, end = spans[row, 0] - step / 2, spans[row, 1] + step / 2
        reach, reached, missed = max(step, BRIDGED_SHARE * (end - start)) / 2, start, 0.0
        for point in range(offsets[row], offsets[row + 1]):
            if not np.isnan(values[point]):
                time = times[point] if len(times) else point - offsets[row]
                missed, reached = missed + max(0.0, time - reach - reached), time + reach
        shares[row] = 1 - (missed + max(0.0, end - reached)) / (end - start)
    return shares


@kernel
def _prepare(
    values: Floats, times: Floats, offsets: Ints, spans: Floats, new_offsets: Ints, mean: float, deviation: float
) -> Singles:
    """Scale each series, and read it off at even times, along straight lines between its readings."""
    prepared = np.zeros(new_offsets[-1], np.float32)
    for row in range(len(spans)):
        first, length, count = offsets[row], offsets[row + 1] - offsets[row], 0
        known_times, known = np.empty(length), np.empty(length)
        for point in range(length):
            if not np.isnan(values[first + point]):
                known_times[count] = times[first + point] if len(times) else point
                known[count] = min(max((values[first + point] - mean) / deviation, -MAX_DEVIATIONS), MAX_DEVIATIONS)
                count += 1
        if not count:
            continue
        even, before = np.empty(int(spans[row, 2]), np.float32), 0
        step = (spans[row, 1] - spans[row, 0]) / max(len(even) - 1, 1)
        for point in range(len(even)):
            time = spans[row, 0] + point * step
            while before + 1 < count and known_times[before + 1] <= time:
                before += 1
            value = known[before]
            if before + 1 < count and time > known_times[before]:
                share = (time - known_times[before]) / (known_times[before + 1] - known_times[before])
                value += share * (known[before + 1] - value)
            even[point] = value
        _stretch(even, prepared[new_offsets[row] : new_offsets[row + 1]])
    return prepared


@kernel
def _stretch(series: Singles, result: Singles) -> None:
    """Fill `result` with the means of equal spans of the series. A point on an edge is shared by weight."""
    old, new, source = len(series), len(result), 0
    if old == new:
        for point in range(new):
            result[point] = series[point]
        return
    # Time counts in units of 1 / (old * new), so that every edge is a whole number.
    for point in range(new):
        time, total = point * old, 0.0
        while time < (point + 1) * old:
            stop = min((point + 1) * old, (source + 1) * new)
            total += float(series[source]) * (stop - time)
            source += stop == (source + 1) * new
            time = stop
        result[point] = total / old


@kernel
def _stretch_all(values: Singles, offsets: Ints, length: int) -> Floats:
    table = np.empty((len(offsets) - 1, length), np.float32)
    for row in range(len(table)):
        _stretch(values[offsets[row] : offsets[row + 1]], table[row])
    return table.astype(np.float64)
