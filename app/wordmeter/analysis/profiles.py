"""The typical curve of a set of series, with a band around it."""

from itertools import pairwise, starmap
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from wordmeter.analysis.days import Days
from wordmeter.kernels import Floats, Ints, Table, frozen, kernel
from wordmeter.words.letters import GAP
from wordmeter.words.model import WordModel
from wordmeter.words.sketch import BAND

Scalar = TypeVar("Scalar", bound=np.generic)

# A decile of this many series is off by about half a percentile.
SAMPLE_SERIES = 4000


def sample_of(rows: NDArray[Scalar], size: int = SAMPLE_SERIES) -> NDArray[Scalar]:
    """Return all rows, or if they are many a sample that is the same each time."""
    if len(rows) <= size:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), size, replace=False))]


def profiles(values: Table, labels: Ints, n_labels: int) -> Floats:
    """Return the mean, first decile and last decile, by (statistic, label, slot). NaN where there is no reading."""
    result = np.full((3, n_labels, values.shape[1]), np.nan)
    _fill_means(frozen(values, np.float32), frozen(labels, np.int64), result[0])
    for label in np.flatnonzero(~np.isnan(result[0]).all(axis=1)):
        # Gaps sort last. numpy's own `nanquantile` takes the slots one by one.
        ranked = np.sort(values[sample_of(np.flatnonzero(labels == label))], axis=0)
        places = np.outer(BAND, np.maximum((ranked == ranked).sum(axis=0) - 1, 0)).round().astype(int)
        result[1:, label] = np.take_along_axis(ranked, places, axis=0)
    return result


def letter_curves(model: WordModel, days: Days | None) -> Floats:
    """Return the profile of each letter over its span, by (statistic, symbol, slot). The last symbol is the gap.

    Without days, or for a letter that none of them has, it is the model's own level and band, which are flat.
    """
    sizes, positions = model.alphabet_sizes_, model.slot_positions_
    letters = np.vstack([np.minimum(np.arange(sizes.max())[:, None], sizes - 1), np.full(len(sizes), GAP)])
    curves = np.array([model.decode(letters), *model.bands(letters)])[:, :, positions]
    if days is not None:
        rows, normalizer = sample_of(np.arange(len(days.values)), SAMPLE_SERIES * sizes.max()), model.normalizer_
        values, edges = days.values[rows], positions.searchsorted(np.arange(len(sizes) + 1))
        # A level on each series' own scale cannot be brought back to the readings' unit.
        curves = curves * (np.nan if normalizer.mode == "series" else normalizer.deviation) + normalizer.mean
        for position, span in enumerate(starmap(slice, pairwise(edges))):
            measured = profiles(values[:, span], days.symbols[rows, position], len(letters))
            np.copyto(curves[:, :, span], measured, where=~np.isnan(measured))
    return curves


@kernel
def _fill_means(values: Table, labels: Ints, means: Floats) -> None:
    sums, counts = np.zeros(means.shape), np.zeros(means.shape)
    for row, label in enumerate(labels):
        for slot in range(means.shape[1] if 0 <= label < len(means) else 0):
            value = values[row, slot]
            sums[label, slot] += value if value == value else 0.0
            counts[label, slot] += value == value
    for label in range(len(means)):
        for slot in range(means.shape[1]):
            means[label, slot] = sums[label, slot] / counts[label, slot]
