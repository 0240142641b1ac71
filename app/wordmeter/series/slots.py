"""Kernels that put dated readings on a step. Each looks at one series at a time, so a batch never matters."""

import numpy as np

from wordmeter.kernels import Floats, Ints, kernel

# A meter's clock may slip by this share of a step.
SLIP = 0.1
METER_STEPS = 60.0 * np.array([1, 2, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 720, 1440])


@kernel
def snapped(times: Floats, offsets: Ints) -> Floats:
    """Return the times with slips of the clock undone, in each series that otherwise keeps to a meter's step."""
    result = times.copy()
    for row in range(len(offsets) - 1):
        own, shortest = times[offsets[row] : offsets[row + 1]], np.inf
        for point in range(1, len(own)):
            if own[point] > own[point - 1]:
                shortest = min(shortest, own[point] - own[point - 1])
        for step in METER_STEPS:
            if abs(shortest / step - 1) <= 2 * SLIP:
                slots = np.rint(own / step)
                if np.abs(own / step - slots).max() <= SLIP:
                    result[offsets[row] : offsets[row + 1]] = slots * step
    return result


@kernel
def own_steps(times: Floats, offsets: Ints, expected: float) -> Floats:
    """Return each series' step: its usual one if that is finer than expected, and its shortest if that is coarser.

    Two readings far apart show only a gap, so it takes three to show a coarser step.
    """
    found = np.full(len(offsets) - 1, expected)
    for row in range(len(found)):
        steps = np.diff(times[offsets[row] : offsets[row + 1]])
        steps = np.sort(steps[steps > 0])
        if len(steps) and steps[(len(steps) - 1) // 2] < (1 - SLIP) * expected:
            found[row] = steps[(len(steps) - 1) // 2]
        elif len(steps) > 1 and steps[0] > (1 + SLIP) * expected:
            found[row] = steps[0]
    return found


@kernel
def pooled(
    values: Floats, times: Floats, offsets: Ints, steps: Floats, step: float, add: bool
) -> tuple[Floats, Floats, Ints]:
    """Return the values, times and offsets of series whose own `steps` are added, or averaged, up to `step`.

    A slot that lacks some of its readings is a gap, and repeats are averaged.
    """
    sums, starts, new_offsets = np.empty(len(values)), np.empty(len(values)), np.zeros(len(offsets), np.int64)
    size = 0
    for row in range(len(steps)):
        point, needed, half = offsets[row], round(step / steps[row]), steps[row] / 2
        while point < offsets[row + 1]:
            slot, first, total, count = (times[point] + half) // step, point, 0.0, 0
            while point < offsets[row + 1] and (times[point] + half) // step == slot:
                if values[point] == values[point]:
                    total, count = total + values[point], count + 1
                point += 1
            sums[size] = np.nan if count < needed else total / (count / needed if add else count)
            starts[size] = times[first] if needed == 1 else slot * step
            size += 1
        new_offsets[row + 1] = size
    return sums[:size], starts[:size], new_offsets
