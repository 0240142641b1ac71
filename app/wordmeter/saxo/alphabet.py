"""One position's letters, and how they are learned: the loop of Algorithm 1."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from wordmeter.kernels import Floats, Ints
from wordmeter.meaning import Letter, make_letters, summary_of
from wordmeter.modl import Grid, cocluster
from wordmeter.modl.points import bounds_between
from wordmeter.series import Batch
from wordmeter.series.batch import offsets_of
from wordmeter.series.moments import levels

# Naming a series' cluster costs about as much as one of its points can save. With fewer points than this per
# series, a bivariate grid therefore finds few letters or none, however much the series differ.
ENOUGH_POINTS = 4


@dataclass(frozen=True, eq=False)
class Alphabet:
    """Clusters of series, in order of their mean, each with its distribution over the value intervals."""

    value_bounds: Floats
    counts: Ints
    """Points by (letter, value interval)."""
    n_series: Ints
    summaries: Floats
    """The mean, first decile and last decile of each letter's values."""

    @classmethod
    def of(cls, part: Batch, labels: Ints, value_bounds: Floats) -> Self:
        """Make a letter of each cluster. Series with no reading have the label -1."""
        seen = ~np.isnan(part.values)
        values, clusters = part.values[seen], np.repeat(labels, part.lengths)[seen]
        used, n_series = np.unique(labels[labels >= 0], return_counts=True)
        members = [values[clusters == cluster] for cluster in used]
        summaries = np.array([summary_of(own) for own in members])
        width = len(value_bounds) + 1
        counts = np.array([np.bincount(value_bounds.searchsorted(own), minlength=width) for own in members])
        order = np.argsort(summaries[:, 0], kind="stable")
        return cls(value_bounds, counts[order], n_series[order], summaries[order])

    def __len__(self) -> int:
        return len(self.n_series)

    def letters(self) -> list[Letter]:
        """Say what each letter means."""
        return make_letters(self.summaries, self.n_series, self.counts / self.counts.sum(axis=1, keepdims=True))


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
    distinct, counts = np.unique(values, return_counts=True)
    wanted = np.arange(1, size) * len(values) / size
    last = np.unique(np.minimum(np.searchsorted(counts.cumsum(), wanted), len(distinct) - 2))
    return bounds_between(distinct[last], distinct[last + 1])
