"""What a model remembers of its data's step, unit, zone and size, so that other data can be brought to them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wordmeter.errors import InputError
from wordmeter.kernels import Floats, Ints, frozen, kernel
from wordmeter.series.batch import Batch
from wordmeter.series.moments import levels

ENERGY_UNITS = {"Wh": 1.0, "kWh": 1e3, "MWh": 1e6}
POWER_UNITS = {"W": 1.0, "kW": 1e3, "MW": 1e6}
# A series is out of range when its root mean square is this many times beyond that of every training series.
FAR = 4.0
# A meter's clock may slip by this share of a step.
SLIP = 0.1


@dataclass(frozen=True)
class Domain:
    """The kind of data that a model was learned on. A field is None where the data did not say."""

    unit: str | None = None
    timezone: str | None = None
    step: float | None = None
    """The seconds between readings, if the series were dated and kept to a step."""
    smallest: float | None = None
    largest: float | None = None
    """The range of the series' root mean squares, all-zero ones aside."""

    @classmethod
    def of(cls, batch: Batch, *, any_scale: bool = False) -> Self:
        """Describe a training set. A model that normalises each series takes `any_scale` of values."""
        step = batch.step
        if batch.times is not None and batch.dated and len(steps := batch.steps()):
            usual = float(np.median(steps))
            step = None if (steps % usual).any() else usual
        if any_scale:
            return cls(None, batch.timezone, None)
        sizes = _sizes(batch)
        sizes = sizes[sizes > 0]
        return cls(
            batch.unit,
            batch.timezone,
            step,
            *((float(sizes.min()), float(sizes.max())) if len(sizes) else ()),
        )

    def conform(self, batch: Batch) -> Batch:
        """Return the batch in this unit and at this step. Coarser readings are refused."""
        if self.timezone and batch.timezone and self.timezone != batch.timezone:
            raise InputError(f"The series are days in {batch.timezone}, but the model's are in {self.timezone}.")
        if self.step and batch.dated and batch.step != self.step:
            batch = self._to_step(batch, self.step)
        if self.unit and batch.unit and batch.unit != self.unit:
            batch = replace(batch, values=batch.values * self._factor(batch.unit, self.unit), unit=self.unit)
        return batch

    def out_of_range(self, batch: Batch) -> Ints:
        """Return the rows of a conformed batch that lie far outside all training series, as Wh sent for kWh do."""
        if self.smallest is None or self.largest is None:
            return np.empty(0, np.int64)
        sizes = _sizes(batch)
        return np.flatnonzero((sizes / FAR > self.largest) | ((sizes > 0) & (sizes < self.smallest / FAR)))

    def _factor(self, given: str, wanted: str) -> float:
        for units in (ENERGY_UNITS, POWER_UNITS):
            if given in units and wanted in units:
                return units[given] / units[wanted]
        if self.step:
            per_slot = ENERGY_UNITS | {unit: watts * self.step / 3600 for unit, watts in POWER_UNITS.items()}
            if given in per_slot and wanted in per_slot:
                return per_slot[given] / per_slot[wanted]
        raise InputError(f"The series are in {given}, which cannot be converted to the model's {wanted}.")

    def _to_step(self, batch: Batch, step: float) -> Batch:
        times = frozen(batch.clock_times(), np.float64)
        own_steps = np.full(len(batch), batch.step) if batch.step else _own_steps(times, batch.offsets, step)
        per_slot = step / own_steps
        for row in np.flatnonzero((per_slot < 1) | (abs(per_slot - per_slot.round()) > SLIP))[:1]:
            raise InputError(
                f"{batch.name(row)} has a reading every {own_steps[row] / 60:g} minutes, but the model needs "
                f"one every {step / 60:g}. Send readings that add up to that step, and mark gaps with null."
            )
        values, starts, offsets = _pool(
            batch.values, times, batch.offsets, own_steps, step, batch.unit not in POWER_UNITS
        )
        return replace(batch, values=values, offsets=offsets, times=starts, step=None, starts=None)


def _sizes(batch: Batch) -> Floats:
    means, deviations, _ = levels(batch)
    return np.hypot(means, deviations)


@kernel
def _own_steps(times: Floats, offsets: Ints, default: float) -> Floats:
    """Return each series' step: its usual one if that is below the default, and else its shortest."""
    own_steps = np.full(len(offsets) - 1, default)
    for row in range(len(own_steps)):
        steps = np.diff(times[offsets[row] : offsets[row + 1]])
        steps = steps[steps > 0]
        if len(steps):
            usual = np.median(steps)
            own_steps[row] = (
                usual if usual < (1 - SLIP) * default else max(steps.min() * (1 + SLIP) // default, 1) * default
            )
    return own_steps


@kernel
def _pool(
    values: Floats, times: Floats, offsets: Ints, own_steps: Floats, step: float, add: bool
) -> tuple[Floats, Floats, Ints]:
    """Add or average the readings of each slot. A slot that lacks some is a gap, and repeats are averaged."""
    pooled, starts, pooled_offsets = (
        np.empty(len(values)),
        np.empty(len(values)),
        np.zeros(len(offsets), np.int64),
    )
    size = 0
    for row in range(len(own_steps)):
        point, needed = offsets[row], round(step / own_steps[row])
        while point < offsets[row + 1]:
            slot, first, total, count = (times[point] + own_steps[row] / 2) // step, point, 0.0, 0
            while point < offsets[row + 1] and (times[point] + own_steps[row] / 2) // step == slot:
                if values[point] == values[point]:
                    total, count = total + values[point], count + 1
                point += 1
            mean = total / count if count >= needed else np.nan
            pooled[size], starts[size] = (
                mean * needed if add else mean,
                times[first] if needed == 1 else slot * step,
            )
            size += 1
        pooled_offsets[row + 1] = size
    return pooled[:size], starts[:size], pooled_offsets
