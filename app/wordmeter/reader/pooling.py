"""Kernels that cut readings into series and add them up in slots."""

from typing import NamedTuple

import numpy as np

from wordmeter.kernels import Floats, Ints, inlined, kernel, over_rows
from wordmeter.reader.codes import Codes
from wordmeter.reader.dates import DAY, HOUR
from wordmeter.reader.ordering import Arrays
from wordmeter.reader.spacing import OFF_GRID

# A day with this many readings, none of them next to another, has a longer step and not just gaps.
MIN_READINGS_OF_A_STEP = 8


class Pool(NamedTuple):
    """How readings are added up."""

    step: int
    is_power: bool
    is_register: bool
    loose: bool
    per_output: float


class Timing(NamedTuple):
    """Where each meter's day starts among the readings and its own step, then each stamp's start and instant."""

    days: Ints
    own_steps: Ints
    starts: Ints
    instants: Floats


class Layout(NamedTuple):
    """For each series: where its readings start, the number of its first slot, and where its slots start."""

    bounds: Ints
    first_slots: Ints
    offsets: Ints


@kernel
def drop_unusable(arrays: Arrays, starts: Ints) -> tuple[int, int]:
    """Pack the readings without their gaps and those off the grid, and return how many there were of each."""
    offsets, places, values, origins = arrays
    size, start, gaps = 0, 0, 0
    for meter in range(len(offsets) - 1):
        for at in range(start, offsets[meter + 1]):
            if values[at] != values[at]:
                gaps += 1
            elif starts[places[at]] != OFF_GRID:
                places[size], values[size] = places[at], values[at]
                if len(origins):
                    origins[size] = origins[at]
                size += 1
        start, offsets[meter + 1] = offsets[meter + 1], size
    return gaps, start - size - gaps


@kernel
def cut(offsets: Ints, places: Codes, keys: Ints) -> Ints:
    """Return where each run of one meter's readings with one key starts, and then where the last one stops."""
    bounds, size = np.empty(offsets[-1] + 1, np.int64), 0
    for meter in range(len(offsets) - 1):
        for at in range(offsets[meter], offsets[meter + 1]):
            if at == offsets[meter] or keys[places[at]] != keys[places[at - 1]]:
                bounds[size], size = at, size + 1
    bounds[size] = offsets[-1]
    return bounds[: size + 1].copy()


def day_steps(arrays: Arrays, days: Ints, meters: Ints, starts: Ints, finest: int) -> Ints:
    """Return the step of each meter's day. A day with too few readings to tell follows its meter's others."""
    steps, shortest = _steps(days, arrays.places, starts, finest)
    # With one reading every few hours, a day may just have gaps. Only a whole meter shows such a step.
    steps[steps > max(HOUR, finest)] = 0
    _carry_on(steps, meters, shortest)
    if not steps.all():
        steps = np.where(steps, steps, _steps(arrays.offsets, arrays.places, starts, finest)[0][meters])
    return np.where(steps, steps, finest)


@kernel
def _steps(bounds: Ints, places: Codes, starts: Ints, finest: int) -> tuple[Ints, Ints]:
    """Return the step of each run of readings, or 0 if they do not show it, and their shortest gap."""
    steps, shortest = np.zeros(len(bounds) - 1, np.int64), np.full(len(bounds) - 1, DAY)
    for run in range(len(steps)):
        first, stop = bounds[run], bounds[run + 1]
        for at in range(first + 1, stop):
            gap = starts[places[at]] - starts[places[at - 1]]
            if 0 < gap < shortest[run]:
                shortest[run] = gap
            if gap == finest:
                steps[run] = finest
                break
        if not steps[run] and stop - first >= MIN_READINGS_OF_A_STEP and DAY % shortest[run] == 0:
            uneven = 0
            for at in range(first + 1, stop):
                uneven += (starts[places[at]] - starts[places[at - 1]]) % shortest[run] != 0
            steps[run] = finest if uneven else shortest[run]
    return steps, shortest


@kernel
def _carry_on(steps: Ints, meters: Ints, shortest: Ints) -> None:
    """Give each day with no step that of its meter's day before, or else after, if its readings allow."""
    last = len(steps) - 1
    for first, stop, way in ((1, last + 1, 1), (last - 1, -1, -1)):
        for day in range(first, stop, way):
            if not steps[day] and meters[day] == meters[day - way] and steps[day - way] <= shortest[day]:
                steps[day] = steps[day - way]


def fill(arrays: Arrays, timing: Timing, pool: Pool, layout: Layout) -> tuple[Floats, Floats, int, int]:
    """Return all the slots, each series' energy, and the counts of averaged slots and of over-long readings.

    A slot that readings do not cover is a gap, and one that they cover twice holds their mean.
    """
    output, totals = np.empty(layout.offsets[-1]), np.empty(len(layout.first_slots))
    slots, counts = timing.starts // pool.step, []

    def fill_some(first: int, stop: int) -> None:
        day = np.searchsorted(timing.days, layout.bounds[first], side="right") - 1
        counts.append(_fill(arrays, timing, slots, pool, layout, (first, stop, day), output, totals))

    over_rows(fill_some, layout.offsets)
    repeated, too_long = np.sum(counts, axis=0).tolist()
    return output, totals, repeated, too_long


@kernel
def _fill(
    arrays: Arrays,
    timing: Timing,
    slots: Ints,
    pool: Pool,
    layout: Layout,
    part: tuple[int, int, int],
    output: Floats,
    totals: Floats,
) -> tuple[int, int]:
    _, places, values, _ = arrays
    days, own_steps, starts, instants = timing
    bounds, first_slots, offsets = layout
    first, stop, day = part
    repeated, too_long = 0, 0
    for series in range(first, stop):
        row, total = output[offsets[series] : offsets[series + 1]], 0.0
        row[:], covered = 0.0, np.zeros(len(row))
        for at in range(bounds[series], bounds[series + 1]):
            while at >= days[day + 1]:
                day += 1
            value, place, length = values[at], places[at], float(own_steps[day])
            if value != value:
                continue
            if pool.is_register:
                length = _span(instants[places[at + 1]] - instants[place], length, starts[place], pool)
            if length > pool.step:
                too_long += 1
                continue
            energy = (value * (length / HOUR) if pool.is_power else value) / pool.per_output
            slot = slots[place] - first_slots[series]
            row[slot], covered[slot], total = row[slot] + energy, covered[slot] + length, total + energy
        for slot in range(len(row)):
            if covered[slot] < pool.step:
                row[slot] = np.nan
            elif covered[slot] > pool.step and (pool.is_power or not pool.loose):
                if pool.loose:
                    total -= row[slot] * (1 - pool.step / covered[slot])
                row[slot], repeated = row[slot] * pool.step / covered[slot], repeated + (not pool.loose)
        totals[series] = total
    return repeated, too_long


@inlined
def _span(gap: float, own_step: float, start: int, pool: Pool) -> float:
    """Return how much of its slot a register's gain covers, or infinity if it runs past the slot's end."""
    # Irregular readings straddle the slots. Rounding lets a day have 23 or 25 hours.
    length = max(gap, pool.step) if pool.loose else np.rint(gap / own_step) * own_step
    return length if start % pool.step + length <= pool.step else np.inf
