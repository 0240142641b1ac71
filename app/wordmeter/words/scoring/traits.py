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

# A block of this many readings stays in the first-level cache.
BLOCK_READINGS = 6144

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
    """Turn blocks of rows on their side, so that each step runs across many series in SIMD."""
    size = min(len(values), max(1, BLOCK_READINGS // values.shape[1]))
    readings, own = np.empty((values.shape[1], size), np.float32), np.empty((N_TRAITS, size), np.float32)
    for start in range(0, len(values), max(size, 1)):
        # The last block overlaps the one before it, to be whole.
        first = np.uint64(min(start, len(values) - size))
        for lane in range(np.uint64(size)):
            for slot in range(values.shape[1]):
                readings[slot, lane] = values[first + lane, slot]
        for frame in range(N_FRAMES):
            _average(readings[frames[frame, 0] : frames[frame, 1]], own[frame])
        _scan(readings, own[PEAK], own[FLOOR], own[STILLNESS])
        for trait in range(FLOOR + 1):
            for lane in range(size):
                own[trait, lane] = compress(own[trait, lane] * gain)
        _relate(own)
        for lane in range(np.uint64(size)):
            for trait in range(N_TRAITS):
                traits[first + lane, trait] = own[trait, lane]


@kernel
def _average(rows: Table, means: Singles) -> None:
    counts = np.zeros(len(means), np.float32)
    means[:] = 0
    for row in range(len(rows)):
        for lane in range(len(means)):
            value = rows[row, lane]
            means[lane] += value if value == value else _ZERO
            counts[lane] += _ONE if value == value else _ZERO
    for lane in range(len(means)):
        means[lane] /= counts[lane]


@kernel
def _scan(readings: Table, peaks: Singles, floors: Singles, stillness: Singles) -> None:
    runs = np.zeros(len(peaks), np.float32)
    peaks[:], floors[:], stillness[:] = -np.inf, np.inf, 0
    for slot in range(len(readings)):
        for lane in range(len(peaks)):
            value = readings[slot, lane]
            peaks[lane], floors[lane] = np.fmax(peaks[lane], value), np.fmin(floors[lane], value)
    for slot in range(1, len(readings)):
        for lane in range(len(peaks)):
            run = (runs[lane] + _ONE) * np.float32(readings[slot, lane] == readings[slot - 1, lane])
            runs[lane], stillness[lane] = run, max(stillness[lane], run)
    for lane in range(len(peaks)):
        share = stillness[lane] / np.float32(len(readings))
        stillness[lane] = math.sqrt(share) if peaks[lane] >= floors[lane] else _GAP


@kernel
def _relate(traits: Table) -> None:
    """Fill in the traits that follow from the others."""
    peaks, floors, cosines, sines, crests = traits[PEAK], traits[FLOOR], traits[COSINE], traits[SINE], traits[CREST]
    _average(traits[:N_FRAMES], crests)
    cosines[:], sines[:] = 0, 0
    for frame in range(N_FRAMES):
        for lane in range(len(peaks)):
            cosines[lane] += traits[frame, lane] * _COSINES[frame]
            sines[lane] += traits[frame, lane] * _SINES[frame]
    for lane in range(len(peaks)):
        crests[lane] = peaks[lane] - crests[lane]
        # The true peak or floor may be in a missing frame.
        if cosines[lane] != cosines[lane]:
            peaks[lane] = floors[lane] = _GAP
