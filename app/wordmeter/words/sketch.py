"""The distribution of each letter's values, in a fixed size that can take in more values."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from wordmeter.kernels import Floats, Ints, frozen, kernel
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
        letters, values = letters[seen].astype(np.int64), values[seen]
        added = weight * np.bincount(letters, minlength=len(self.n_values))
        n_values, touched = self.n_values + added, np.flatnonzero(added)
        weights = np.r_[np.full(len(values), weight), np.outer(self.n_values[touched], WIDTHS).ravel()]
        letters, values = np.r_[letters, touched.repeat(N_SLICES)], np.r_[values, self.slices[touched].ravel()]
        slices = np.array(self.slices)
        _fill_slices(values.argsort(), letters, values, weights / n_values[letters], frozen(EDGES, np.float64), slices)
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
def _fill_slices(order: Ints, letters: Ints, values: Floats, shares: Floats, edges: Floats, slices: Floats) -> None:
    """Pour the values, in rising order, into their letters' slices. The shares of a letter add up to 1."""
    current, filled = np.zeros(len(slices), np.int64), np.zeros(len(slices))
    for point in order:
        letter, left = letters[point], shares[point]
        while left > 0:
            part = current[letter]
            room = edges[part + 1] - edges[part] - filled[letter] if part < N_SLICES - 1 else np.inf
            poured = min(left, room)
            mean = slices[letter, part] if filled[letter] else values[point]
            filled[letter] += poured
            share = poured / filled[letter]
            slices[letter, part] = mean + (values[point] * share - mean * share)
            left -= poured
            if poured == room:
                current[letter], filled[letter] = part + 1, 0.0
