"""The distribution of each letter's values, in a fixed size that can take in more values."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from wordmeter.kernels import Floats, frozen, kernel
from wordmeter.words.letters import GAP

# The slices narrow towards both ends, to 0.03% of the values, so that a heavy tail keeps its size.
N_SLICES = 32
EDGES = betainc(3, 3, np.linspace(0, 1, N_SLICES + 1))
WIDTHS, MIDDLES = np.diff(EDGES), (EDGES[1:] + EDGES[:-1]) / 2
BAND = (0.1, 0.9)
MEAN, LOW, HIGH = range(3)


@dataclass(frozen=True, eq=False)
class Sketch:
    """One position's letters. Each one's values are sorted and cut at `EDGES`, and each slice's mean is kept."""

    n_values: Floats
    slices: Floats
    """By (letter, slice). For a letter with no values yet, they are a guess that its first values replace."""

    @classmethod
    def guess(cls, slices: Floats) -> Self:
        """Return letters with no values yet."""
        return cls(np.zeros(len(slices)), slices)

    @classmethod
    def between(cls, bounds: Floats) -> Self:
        """Return a letter with no values yet for each interval. It fills the interval evenly, or sits on its bound."""
        ends = np.r_[bounds[:1], bounds, bounds[-1:]] if len(bounds) else np.zeros(2)
        return cls.guess(np.outer(ends[:-1], 1 - MIDDLES) + np.outer(ends[1:], MIDDLES))

    def plus(self, letters: NDArray[np.integer[Any]], values: Floats, weight: float = 1.0) -> Self:
        """Take in values, each with its letter. Gaps are left out."""
        seen = ~np.isnan(values) & (letters != GAP)
        letters = letters[seen].astype(np.uint8)
        counts = np.bincount(letters, minlength=len(self.n_values))
        by_letter = np.split(values[seen][letters.argsort(kind="stable")], counts.cumsum()[:-1])
        n_values, slices = self.n_values + weight * counts, np.array(self.slices)
        for letter in np.flatnonzero(counts):
            new, total = np.sort(by_letter[letter]), n_values[letter]
            places = new.searchsorted(slices[letter])
            shares = np.insert(np.full(len(new), weight / total), places, WIDTHS * self.n_values[letter] / total)
            _fill_slices(np.insert(new, places, slices[letter]), shares, frozen(EDGES, np.float64), slices[letter])
        return type(self)(n_values, slices)

    def scaled(self, factors: Floats) -> Self:
        """Return the same with each letter's weight multiplied."""
        return replace(self, n_values=self.n_values * factors)

    @property
    def means(self) -> Floats:
        """The mean of each letter's values."""
        return np.asarray(np.clip(self.slices @ WIDTHS, self.slices[:, 0], self.slices[:, -1]))

    def summaries(self) -> Floats:
        """Return a row for each letter: its `MEAN`, its `LOW` decile and its `HIGH` one."""
        above, share = divmod(np.interp(BAND, MIDDLES, np.arange(N_SLICES)), 1)
        low, high = self.slices[:, above.astype(int)], self.slices[:, above.astype(int) + 1]
        return np.column_stack([self.means, np.clip(low * (1 - share) + high * share, low, high)])


@kernel
def _fill_slices(values: Floats, shares: Floats, edges: Floats, slices: Floats) -> None:
    """Pour rising values into one letter's slices. Their shares add up to 1."""
    part, filled = 0, 0.0
    for point, value in enumerate(values):
        left = shares[point]
        while left > 0:
            room = edges[part + 1] - edges[part] - filled if part < N_SLICES - 1 else np.inf
            poured, mean = min(left, room), slices[part] if filled else value
            filled, left = filled + poured, left - poured
            slices[part] = mean + (value * (poured / filled) - mean * (poured / filled))
            if poured == room:
                part, filled = part + 1, 0.0
