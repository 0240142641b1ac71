"""One position's letters, and how they are learned: the loop of Algorithm 1."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from wordmeter.kernels import Floats, Ints, Symbols
from wordmeter.modl import Grid, cocluster
from wordmeter.modl.points import bounds_between
from wordmeter.series import Batch
from wordmeter.series.batch import offsets_of
from wordmeter.series.moments import levels
from wordmeter.words.letters import GAP
from wordmeter.words.sketch import N_SLICES, Sketch
from wordmeter.words.spread import share_kept

# Naming a series' cluster costs about as much as one of its points can save. With fewer points than this per
# series, a bivariate grid therefore finds few letters or none, however much the series differ.
ENOUGH_POINTS = 4
# Means that differ by less than this share of their size differ only by rounding, in single precision at worst.
TIE = 1e-6


@dataclass(frozen=True, eq=False)
class Alphabet:
    """Clusters of series, in order of their mean, each with its distribution over the value intervals."""

    value_bounds: Floats
    counts: Floats
    """Points by (letter, value interval). Updates leave fractions."""
    n_series: Floats
    sketch: Sketch

    @classmethod
    def of(cls, part: Batch, labels: Ints, value_bounds: Floats) -> Self:
        """Make a letter of each cluster. Series with no reading have the label -1."""
        used = np.unique(labels[labels >= 0])
        size, symbols = len(used), np.where(labels >= 0, used.searchsorted(labels), GAP).astype(np.uint8)
        sketch = Sketch.guess(np.zeros((size, N_SLICES)))
        own = cls(value_bounds, np.zeros((size, len(value_bounds) + 1)), np.zeros(size), sketch).updated(part, symbols)
        order = np.argsort(own.sketch.means, kind="stable")
        sketch = Sketch(own.sketch.n_values[order], own.sketch.slices[order])
        return cls(value_bounds, own.counts[order], own.n_series[order], sketch)

    def __len__(self) -> int:
        return len(self.n_series)

    def updated(self, part: Batch, symbols: Symbols, forget: float = 0.0, weight: float = 1.0) -> Self:
        """Forget a share of the counts, and count each series under its symbol."""
        seen, kept = ~np.isnan(part.values), share_kept(self.n_series, forget)
        values, letters = part.values[seen], np.repeat(symbols.astype(np.int64), part.lengths)[seen]
        cells = letters * self.counts.shape[1] + self.value_bounds.searchsorted(values)
        counts = np.bincount(cells, minlength=self.counts.size).reshape(self.counts.shape)
        return type(self)(
            self.value_bounds,
            kept[:, None] * self.counts + weight * counts,
            kept * self.n_series + weight * np.bincount(symbols[symbols != GAP], minlength=len(self)),
            self.sketch.scaled(kept).plus(letters, values, weight),
        )


def letters_by_distribution(part: Batch, most: int, **search: Any) -> Alphabet:
    """Return the clusters of the bivariate grid, as the paper does."""
    grid = cocluster(part, bivariate=True, max_clusters=most, **search)
    return Alphabet.of(part, grid.labels, grid.value_bounds)


def telling_letters(part: Batch, whole: Grid, most: int, **search: Any) -> Alphabet:
    """Return the same, unless a position is too narrow for them and letters by level tell more.

    Letters by level are equally frequent, and as many as the trivariate grid has value intervals. They are used
    only if that grid's clusters do differ in level here, so a position of pure noise stays mute.
    """
    alphabet = letters_by_distribution(part, most, **search)
    size = min(most, whole.counts.shape[2])
    narrow = alphabet.counts.sum() < ENOUGH_POINTS * alphabet.n_series.sum()
    if len(alphabet) >= size or not (narrow or len(alphabet) == 1):
        return alphabet
    means = levels(part).means
    seen = ~np.isnan(means)
    if not _clusters_differ(means[seen], whole.labels[seen], **search):
        return alphabet
    bounds = _equal_frequency_bounds(means[seen], size)
    return max(alphabet, Alphabet.of(part, np.where(seen, bounds.searchsorted(means), -1), bounds), key=len)


def _clusters_differ(means: Floats, labels: Ints, **search: Any) -> bool:
    """Cocluster again, with each cluster as one series whose points are its members' means."""
    sizes = np.unique(labels, return_counts=True)[1]
    pooled = Batch(means[np.argsort(labels, kind="stable")], offsets_of(sizes))
    return cocluster(pooled, bivariate=True, **search).gain > 0


def _equal_frequency_bounds(values: Floats, size: int) -> Floats:
    ordered = np.sort(values)
    gaps = np.diff(ordered)
    steps = np.flatnonzero(gaps > np.minimum(TIE * np.abs(ordered[1:]), gaps.max() / 2))
    wanted = np.arange(1, size) * len(values) / size
    last = np.unique(steps[np.minimum(np.searchsorted(steps + 1, wanted), len(steps) - 1)])
    return bounds_between(ordered[last], ordered[last + 1])
