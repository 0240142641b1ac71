"""Means and deviations that hold for any finite readings, and normalising by them."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from wordmeter.kernels import Floats, Ints, Table, kernel, summing
from wordmeter.series.batch import Batch, as_batch, require_readings
from wordmeter.series.units import POWER_UNITS, SECONDS_PER_HOUR

Normalization = Literal["series", "dataset", "none"]

READINGS_AT_ONCE = 2**18
# Two readings that were equal on paper can differ by this share after rounding and averaging.
ROUNDING = 2 * float(np.finfo(float).eps)


class Moments(NamedTuple):
    """The mean and deviation of `readings * scale`. The scale is 1 unless squares would overflow or vanish."""

    n_readings: int
    scale: float
    mean: float
    deviation: float


@summing
def _shifted_sums(readings: Floats, scale: float, shift: float) -> tuple[float, float, float]:
    count = total = squares = 0.0
    for index in range(len(readings)):
        reading = readings[index]
        distance = reading * scale - shift if reading == reading else 0.0
        count += 1.0 if reading == reading else 0.0
        total += distance
        squares += distance * distance
    return count, total, squares


@kernel
def moments(readings: Floats) -> Moments:
    """Measure the readings that are present. The deviation divides by n, and is 0 if it is only rounding."""
    first = 0.0
    for reading in readings:
        if reading == reading:
            first = reading
            break
    # Measuring from one of the readings keeps a large level from swamping small differences.
    scale = 1.0
    count, total, squares = _shifted_sums(readings, scale, first)
    if not 1e-250 < squares < 1e250:
        largest = 1e-300
        for reading in readings:
            if abs(reading) > largest:
                largest = abs(reading)
        scale = math.ldexp(1.0, -math.frexp(largest)[1])
        count, total, squares = _shifted_sums(readings, scale, first * scale)
    mean = first * scale + total / count
    deviation = math.sqrt(max(squares / count - (total / count) ** 2, 0.0))
    return Moments(int(count), scale, mean, 0.0 if deviation <= ROUNDING * abs(mean) else deviation)


class Levels(NamedTuple):
    """What normalising hides, for each series. NaN where a series has no reading."""

    means: Floats
    deviations: Floats
    totals: Floats


def levels(batch: Batch) -> Levels:
    """Return each series' mean, deviation and total. Power has a total only if the step is known."""
    means, deviations, sums = _levels(batch.values, batch.offsets)
    if batch.totals is not None:
        return Levels(means, deviations, batch.totals)
    if batch.unit in POWER_UNITS:
        sums *= (batch.step or np.nan) / SECONDS_PER_HOUR
    return Levels(means, deviations, sums)


@kernel
def _levels(values: Floats, offsets: Ints) -> Floats:
    table = np.full((3, len(offsets) - 1), np.nan)
    for row in range(len(offsets) - 1):
        readings = values[offsets[row] : offsets[row + 1]]
        count, scale, mean, deviation = moments(readings)
        if count:
            table[0, row], table[1, row] = mean / scale, deviation / scale
            table[2, row] = _shifted_sums(readings, scale, 0.0)[1] / scale
    return table


@kernel
def _standardize(values: Floats, offsets: Ints) -> Floats:
    scores = np.empty(len(values))
    for row in range(len(offsets) - 1):
        _, scale, mean, deviation = moments(values[offsets[row] : offsets[row + 1]])
        for point in range(offsets[row], offsets[row + 1]):
            scores[point] = (values[point] * scale - mean) / (deviation or np.inf)
    return scores


def standardized(table: Table) -> Table:
    """Return each row at mean 0 and deviation 1."""
    result, size = np.empty(table.shape, np.float32), 1 + READINGS_AT_ONCE // table.shape[1]
    for first in range(0, len(table), size):
        rows = as_batch(table[first : first + size])
        result[first : first + size] = _standardize(rows.values, rows.offsets).reshape(-1, table.shape[1])
    return result


@dataclass(frozen=True)
class Normalizer:
    """Takes values to the scale that a model works on: each series' own, a data set's, or as they are."""

    mode: Normalization
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def learn(cls, mode: Normalization, batch: Batch) -> Self:
        """Measure the batch if the mode asks for a data set's statistics."""
        if mode != "dataset":
            return cls(mode)
        count, scale, mean, deviation = moments(batch.values)
        require_readings(count)
        return cls(mode, mean / scale, deviation / scale or 1.0)

    def apply(self, batch: Batch) -> Batch:
        """Return the batch on the model's scale."""
        if self.mode == "series":
            return replace(batch, values=_standardize(batch.values, batch.offsets))
        if self.mode == "dataset":
            return replace(batch, values=(batch.values - self.mean) / self.deviation)
        return batch
