"""Squared distances between the letters of one position.

In one dimension, the Wasserstein-2 distance is the Euclidean distance between quantile functions. So the letters are
points of a Euclidean space, `_` is given a point there too, and the root of any weighted sum of squares is a metric.
"""

import numpy as np

from wordmeter.kernels import Floats
from wordmeter.words.sketch import WIDTHS, Sketch

# Sums of the squares of values up to this do not overflow.
LARGEST = 1e140


def squared_distances(sketch: Sketch, size: int) -> Floats:
    """Return a table of `size` by `size`, with the letters first and `_` last."""
    # POT takes seconds to import, and loads torch if that is installed.
    from ot import wasserstein_1d

    slices, n_letters = sketch.slices.clip(-LARGEST, LARGEST), len(sketch.slices)
    table, (one, other) = np.zeros((size, size)), np.triu_indices(n_letters, 1)
    if len(one):
        squares = wasserstein_1d(slices[one].T, slices[other].T, WIDTHS, WIDTHS, p=2)
        table[one, other] = table[other, one] = squares
    # `_` is the mean of the letters, moved at a right angle to them all by as much as values vary here.
    shares = sketch.n_values / total if (total := sketch.n_values.sum()) else np.full(n_letters, 1 / n_letters)
    within = shares @ np.square(slices - (slices @ WIDTHS)[:, None]) @ WIDTHS
    table[-1, :n_letters] = table[:n_letters, -1] = table[:n_letters, :n_letters] @ shares + within
    return table
