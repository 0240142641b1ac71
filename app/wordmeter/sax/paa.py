"""Piecewise aggregate approximation, and the symbols of its levels."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from wordmeter.errors import InputError
from wordmeter.kernels import Floats, Ints, Symbols, frozen, inlined, kernel, over_rows, summing
from wordmeter.series import Batch
from wordmeter.series.batch import require_readings
from wordmeter.series.moments import ROUNDING, Normalizer, moments
from wordmeter.words.letters import GAP

# A level this close below a breakpoint, in deviations, is a tie that rounding has moved. Ties go up.
TIE = 1e-12
# A reading that overlaps a segment by less than this share of a step only does so by rounding.
SLIVER = 1e-6
# Rows are taken in blocks of this many levels, which stay in the first-level cache between the two passes.
LEVELS_PER_BLOCK = 1024

_NO_TIMES = frozen([], np.float64)


class Source(NamedTuple):
    """A batch and its normalising, as the kernels take them. `times` is empty for bare series."""

    values: Floats
    offsets: Ints
    times: Floats
    per_series: bool
    mean: float
    deviation: float


@cache
def gaussian_breakpoints(alphabet_size: int) -> Floats:
    """Return the values that cut a standard normal into equally likely parts."""
    return frozen(ndtri(np.arange(1, alphabet_size) / alphabet_size), np.float64)


def quantile_breakpoints(batch: Batch, word_size: int, alphabet_size: int, normalizer: Normalizer) -> Floats:
    """Return the values that cut the batch's own levels into equally likely parts."""
    levels = paa(batch, word_size, normalizer)
    levels = levels[~np.isnan(levels)]
    require_readings(len(levels))
    return frozen(np.quantile(levels, np.arange(1, alphabet_size) / alphabet_size), np.float64)


def paa(batch: Batch, word_size: int, normalizer: Normalizer) -> Floats:
    """Return the normalised mean of each of `word_size` equal spans of each series, or NaN for an empty span."""
    source, levels = _source(batch, word_size, normalizer), np.empty((len(batch), word_size))
    over_rows(lambda first, stop: _fill_levels(source, first, 0.0, levels[first:stop]), batch.offsets)
    return levels


def sax_symbols(batch: Batch, word_size: int, breakpoints: Floats, normalizer: Normalizer) -> Symbols:
    """Return for each level the number of breakpoints at or below it."""
    source, symbols = _source(batch, word_size, normalizer), np.empty((len(batch), word_size), np.uint8)
    over_rows(lambda first, stop: _fill_symbols(source, first, breakpoints, symbols[first:stop]), batch.offsets)
    return symbols


def check_lengths(batch: Batch, word_size: int) -> None:
    """Refuse a series with fewer readings than a word has letters."""
    lengths = batch.lengths
    if lengths[row := int(lengths.argmin())] < word_size:
        raise InputError(
            f"{batch.name(row)} has {lengths[row]} readings, fewer than the word_size of {word_size}. "
            "Use a smaller word_size."
        )


def _source(batch: Batch, word_size: int, normalizer: Normalizer) -> Source:
    check_lengths(batch, word_size)
    times, per_series = _NO_TIMES if batch.times is None else batch.times, normalizer.mode == "series"
    return Source(batch.values, batch.offsets, times, per_series, normalizer.mean, normalizer.deviation)


@kernel
def _fill_symbols(source: Source, first: int, breakpoints: Floats, symbols: Symbols) -> None:
    n_rows, word_size = symbols.shape
    block = max(1, LEVELS_PER_BLOCK // word_size)
    room, ranks = np.empty((block, word_size)), np.empty(block * word_size, np.int64)
    for start in range(0, n_rows, block):
        out = symbols[start : start + block].ravel()
        _fill_levels(source, first + start, 1.0, room[: min(block, n_rows - start)])
        levels = room.ravel()
        for index in range(len(out)):
            ranks[index] = 0 if levels[index] == levels[index] else GAP
        for breakpoint_ in breakpoints:
            for index in range(len(out)):
                ranks[index] += levels[index] >= breakpoint_
        for index in range(len(out)):
            out[index] = ranks[index]


@kernel
def _fill_levels(source: Source, first: int, lift: float, levels: Floats) -> None:
    """Fill in the levels of the rows from `first` on, raised by `lift` times their rounding error."""
    word_size, length = levels.shape[1], 0
    edges, shares = np.empty(word_size, np.uint64), np.empty(word_size)
    for row in range(len(levels)):
        start, stop = source.offsets[first + row], source.offsets[first + row + 1]
        readings, means = source.values[start:stop], levels[row]
        n_readings, scale, mean, deviation = moments(readings)
        if len(source.times):
            _means_by_time(readings, source.times[start:stop], scale, mean, means)
        else:
            if stop - start != length:
                length = stop - start
                for segment in range(word_size):
                    edges[segment], remainder = divmod((segment + 1) * length, word_size)
                    shares[segment] = remainder / word_size
            if n_readings == length:
                _means_by_index(readings, edges, shares, scale, mean, means)
            else:
                _means_by_time(readings, np.arange(float(length)), scale, mean, means)
        error = lift * (ROUNDING * abs(mean) + TIE * deviation)
        if source.per_series:
            stretch = 1 / deviation if deviation else 0.0
            shift = error * stretch
        else:
            stretch = 1 / scale / source.deviation
            shift = ((mean + error) / scale - source.mean + lift * ROUNDING * abs(source.mean)) / source.deviation
        for segment in range(word_size):
            means[segment] = means[segment] * stretch + shift


@summing
def _means_by_index(
    readings: Floats, edges: NDArray[np.uint64], shares: Floats, scale: float, mean: float, means: Floats
) -> None:
    """Average `readings * scale - mean`. A segment ends `shares[i]` of the way through reading `edges[i]`."""
    start, taken, per_reading = np.uint64(0), 0.0, len(means) / len(readings)
    for segment in range(len(means)):
        total, stop = -taken, edges[segment]
        for point in range(start, stop):
            total += _centred(readings[point], scale, mean)
        taken = shares[segment] * _centred(readings[stop], scale, mean) if shares[segment] else 0.0
        means[segment], start = (total + taken) * per_reading, stop


@inlined
def _centred(reading: float, scale: float, mean: float) -> float:
    return reading * scale - mean


@kernel
def _means_by_time(readings: Floats, times: Floats, scale: float, mean: float, means: Floats) -> None:
    """The same where there are gaps or timestamps: each reading lasts one usual step from its time."""
    steps = times[1:] - times[:-1]
    step = steps.max() if len(steps) else 0.0
    if step and steps.min() < step:
        step = np.median(steps[steps > 0])
    step = step or 1.0
    width = ((times[-1] - times[0]) / step + 1) / len(means)
    weights = np.zeros(len(means))
    means[:] = 0
    for point in range(len(readings)):
        if readings[point] == readings[point]:
            start = (times[point] - times[0]) / step
            for segment in range(int(start / width), min(math.ceil((start + 1) / width), len(means))):
                overlap = min(start + 1, (segment + 1) * width) - max(start, segment * width)
                if overlap > SLIVER:
                    means[segment] += overlap * _centred(readings[point], scale, mean)
                    weights[segment] += overlap
    for segment in range(len(means)):
        means[segment] /= weights[segment]
