"""What a model remembers of its data's step, unit, zone and size, so that other data can be brought to them."""

import math
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np

from wordmeter.errors import InputError
from wordmeter.kernels import Floats, Ints, frozen, kernel, summing
from wordmeter.series.batch import SECONDS_PER_DAY, Batch, to_dates
from wordmeter.series.moments import moments
from wordmeter.series.slots import SLIP, own_steps, pooled
from wordmeter.series.units import ENERGY_UNITS, POWER_UNITS, SECONDS_PER_HOUR

# A series is out of range if its size is beyond that of every training series, and this many times beyond that of
# all but the most extreme of them. One wild meter in training thus does not hide every mistake of unit.
FAR, EXTREME_SHARE = 10.0, 0.01


@dataclass(frozen=True)
class Domain:
    """The kind of data that a model was learned on. A field is None where the data did not say."""

    unit: str | None = None
    timezone: str | None = None
    step: float | None = None
    """The seconds between readings, if the series were dated and kept to a step."""
    smallest: float | None = None
    largest: float | None = None
    """The range of a series' size, which is its root mean square. Zero is always in range."""

    @classmethod
    def of(cls, batch: Batch, *, any_scale: bool = False) -> Self:
        """Describe a training set. A model that normalises each series takes `any_scale` of values."""
        step = batch.step
        if batch.times is not None and batch.dated and len(steps := batch.steps()):
            usual = float(np.median(steps))
            # Longer steps are gaps, and series with shorter ones are added up.
            step = None if (np.maximum(steps, usual) % np.minimum(steps, usual)).any() else usual
        if any_scale:
            return cls(None, batch.timezone, step)
        sizes = _sizes(batch.values, batch.offsets)
        if not len(sizes := sizes[sizes > 0]):
            return cls(batch.unit, batch.timezone, step)
        smallest, low, high, largest = np.quantile(sizes, [0, EXTREME_SHARE, 1 - EXTREME_SHARE, 1]).tolist()
        return cls(batch.unit, batch.timezone, step, min(smallest, low / FAR), max(largest, high * FAR))

    def conform(self, batch: Batch) -> Batch:
        """Return the batch in this unit and at this step. Coarser readings are refused."""
        if self.timezone and (zone := batch.timezone or _other_clock(batch, self.timezone)) and zone != self.timezone:
            raise InputError(
                f"The series are days in {zone}, but the model's are in {self.timezone}. "
                f"Read them with `timezone={self.timezone}`."
            )
        if self.step and batch.dated and batch.step != self.step:
            batch = self._to_step(batch, self.step)
        if self.unit and batch.unit and batch.unit != self.unit:
            batch = replace(batch, values=batch.values * self._factor(batch.unit, self.unit), unit=self.unit)
        return batch

    def out_of_range(self, batch: Batch) -> Ints:
        """Return the rows of a conformed batch that lie far outside all training series, as Wh sent for kWh do."""
        if self.smallest is None or self.largest is None:
            return np.empty(0, np.int64)
        return _strays(batch.values, batch.offsets, self.smallest, self.largest)

    def _factor(self, given: str, wanted: str) -> float:
        for units in (ENERGY_UNITS, POWER_UNITS):
            if given in units and wanted in units:
                return units[given] / units[wanted]
        if self.step:
            hours = self.step / SECONDS_PER_HOUR
            per_slot = ENERGY_UNITS | {unit: watts * hours for unit, watts in POWER_UNITS.items()}
            if given in per_slot and wanted in per_slot:
                return per_slot[given] / per_slot[wanted]
        raise InputError(f"The series are in {given}, which cannot be converted to the model's {wanted}.")

    def _to_step(self, batch: Batch, step: float) -> Batch:
        times = frozen(batch.clock_times(), np.float64)
        steps = own_steps(times, batch.offsets, step)
        per_slot = step / steps
        for row in np.flatnonzero((per_slot < 1) | (abs(per_slot - per_slot.round()) > SLIP))[:1]:
            raise InputError(
                f"{batch.name(row)} has a reading every {steps[row] / 60:g} minutes, but the model needs "
                f"one every {step / 60:g}. Send readings that add up to that step, and mark gaps with null."
            )
        is_energy = (batch.unit or self.unit) not in POWER_UNITS
        values, starts, offsets = pooled(batch.values, times, batch.offsets, steps, step, is_energy)
        return replace(batch, values=values, offsets=offsets, times=starts, step=None, starts=None).evenly_spaced()


def _other_clock(batch: Batch, zone: str) -> str | None:
    """Name the clock of dates that came with offsets, unless those are the zone's own on every one of their days."""
    if not batch.utc_offsets:
        return None
    written = {timedelta(seconds=own) for own in batch.utc_offsets}
    days = np.unique(batch.first_times() // SECONDS_PER_DAY)
    # On the day that the clocks change, the offsets of its start and of its noon both count.
    times = to_dates(np.r_[days, days + 0.5] * SECONDS_PER_DAY).tolist()
    if set(map(ZoneInfo(zone).utcoffset, times)) <= written:
        return None
    return " and ".join(f"UTC{own.total_seconds() / SECONDS_PER_HOUR:+g}" if own else "UTC" for own in sorted(written))


@kernel
def _sizes(values: Floats, offsets: Ints) -> Floats:
    sizes = np.empty(len(offsets) - 1)
    for row in range(len(sizes)):
        _, scale, mean, deviation = moments(values[offsets[row] : offsets[row + 1]])
        sizes[row] = math.hypot(mean, deviation) / scale
    return sizes


@summing
def _quick_size(values: Floats, first: int, stop: int) -> float:
    squares = 0.0
    for point in range(np.uint64(first), np.uint64(stop)):
        squares += values[point] * values[point]
    return math.sqrt(squares) / math.sqrt(stop - first)


@kernel
def _strays(values: Floats, offsets: Ints, smallest: float, largest: float) -> Ints:
    is_stray = np.zeros(len(offsets) - 1, np.bool_)
    for row in range(len(is_stray)):
        # The quick size is far too close for a factor of two to hide, and is NaN if there is a gap.
        if not 2 * smallest < _quick_size(values, offsets[row], offsets[row + 1]) < largest / 2:
            size = _sizes(values, offsets[row : row + 2])[0]
            is_stray[row] = size > largest or 0 < size < smallest
    return np.flatnonzero(is_stray)
