"""The few numbers by which series are compared.

A letter sees ranks and not sizes, and ignores the order of its readings. So the traits come from the readings.
"""

import math

import numpy as np
from numpy.typing import NDArray

from wordmeter.kernels import Floats, Ints, Table, frozen, inlined, kernel, over_rows

Singles = NDArray[np.float32]

N_FRAMES = 12
"""The first traits are the means of this many equal frames: two hours each, in a day."""
PEAK, FLOOR, COSINE, SINE, CREST, STILLNESS = range(N_FRAMES, N_FRAMES + 6)
"""The highest and lowest reading, when the load is heavy, the peak above the mean, and the longest constant run."""
N_TRAITS = STILLNESS + 1

_ANGLES = (np.arange(N_FRAMES) + 0.5) * 2 * np.pi / N_FRAMES
_COSINES, _SINES = (np.asarray(wave(_ANGLES) * 2 / N_FRAMES, np.float32) for wave in (np.cos, np.sin))
_ZERO, _ONE, _GAP = np.float32(0), np.float32(1), np.float32(np.nan)


def frames_of(n_slots: int) -> Ints:
    """Return the first slot of each frame and the slot after its last. In a short series, frames share a slot."""
    edges = np.arange(N_FRAMES + 1) * n_slots // N_FRAMES
    return np.column_stack([edges[:-1], np.maximum(edges[1:], edges[:-1] + 1)])


@inlined
def compress(value: np.float32) -> np.float32:
    """Return about the value near 0, and its fourth root far from it. Load is then nearly symmetric, and keeps size."""
    return np.float32(math.copysign(math.sqrt(math.sqrt(_ONE + abs(value))) - _ONE, value))


def expand(values: Floats) -> Floats:
    """Undo `compress`."""
    return np.asarray(np.copysign((1 + np.abs(values)) ** 4 - 1, values))


def traits_of(values: Table, knee: float) -> Table:
    """Return the traits of readings that are measured in `knee`s. NaN is a trait that gaps hide."""
    values, frames = frozen(values, np.float32), frames_of(values.shape[1])
    traits, gain = np.empty((len(values), N_TRAITS), np.float32), np.float32(1 / knee)
    over_rows(
        lambda first, stop: _fill_traits(values[first:stop], frames, gain, traits[first:stop]),
        np.arange(len(values) + 1) * values.shape[1],
    )
    return traits


@kernel
def _fill_traits(values: Table, frames: Ints, gain: np.float32, traits: Table) -> None:
    n_slots = values.shape[1]
    for row in range(len(values)):
        peak, floor, previous, run, longest = np.float32(-np.inf), np.float32(np.inf), _GAP, 0, 0
        for slot in range(n_slots):
            value = values[row, slot]
            peak, floor = value if value > peak else peak, value if value < floor else floor
            run = (run + 1) * (value == previous)
            longest, previous = max(longest, run), value
        for frame in range(N_FRAMES):
            total = count = _ZERO
            for point in range(np.uint64(frames[frame, 0]), np.uint64(frames[frame, 1])):
                value = values[row, point]
                if value == value:
                    total += value
                    count += _ONE
            traits[row, frame] = total / count
        traits[row, PEAK], traits[row, FLOOR] = peak, floor
        for trait in range(FLOOR + 1):
            traits[row, trait] = compress(traits[row, trait] * gain)
        total = count = cosine = sine = _ZERO
        for frame in range(N_FRAMES):
            level = traits[row, frame]
            cosine += level * _COSINES[frame]
            sine += level * _SINES[frame]
            if level == level:
                total += level
                count += _ONE
        traits[row, COSINE], traits[row, SINE] = cosine, sine
        traits[row, CREST] = traits[row, PEAK] - total / count
        traits[row, STILLNESS] = math.sqrt(np.float32(longest) / np.float32(n_slots)) if count else _GAP
        # The peak or the floor may have been in a missing frame.
        if count < N_FRAMES:
            traits[row, PEAK] = traits[row, FLOOR] = _GAP
