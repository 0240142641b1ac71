"""Means and variances that can take in more series, and forget old ones."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wordmeter.kernels import Floats

# Forgetting leaves any count this many series' worth, which is enough for a letter to keep its meaning unused.
FEWEST_KEPT = 10


def share_kept(n_series: NDArray[Any], forget: float) -> Floats:
    """Return what forgetting multiplies each count by."""
    return np.asarray(np.maximum(1 - forget, FEWEST_KEPT / np.maximum(n_series, FEWEST_KEPT)))


@dataclass(frozen=True, eq=False)
class Spread:
    """The weighted mean and variance of each column of a table. Both are 0 for a column of gaps."""

    weight: Floats
    squared_weight: Floats
    """The sum of the squares of the rows' weights."""
    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, table: NDArray[np.floating], weight: float = 1.0) -> Self:
        """Measure a table in which each row stands for `weight` series."""
        seen = ~np.isnan(table)
        count = seen.sum(axis=0)
        mean = np.where(seen, table, 0).sum(axis=0, dtype=float) / np.maximum(count, 1)
        variance = np.square(np.where(seen, table - mean, 0)).sum(axis=0) / np.maximum(count, 1)
        return cls(count * float(weight), count * float(weight) ** 2, mean, variance)

    @property
    def n_independent(self) -> Floats:
        """The number of series of equal weight that would give as sure a mean."""
        return np.asarray(self.weight**2 / np.where(self.weight, self.squared_weight, 1))

    def faded(self, forget: float) -> Self:
        """Return the same with less weight."""
        kept = share_kept(self.weight, forget)
        return replace(self, weight=self.weight * kept, squared_weight=self.squared_weight * kept**2)

    def plus(self, other: Self) -> Self:
        """Return the spread of both tables together."""
        weight, gap = self.weight + other.weight, other.mean - self.mean
        new = other.weight / np.where(weight, weight, 1)
        variance = (1 - new) * (self.variance + new * gap**2) + new * other.variance
        return type(self)(weight, self.squared_weight + other.squared_weight, self.mean + new * gap, variance)
