"""Drop the training series that least resemble their class, by locality-sensitive hashing (the paper's Section 4)."""

import numpy as np
from numpy.random import Generator

from wordmeter.hcw.lesson import Mask
from wordmeter.kernels import Floats, Ints

# Two series share a table's bucket if all of its hyperplanes leave them on the same side.
TABLES, BITS = 64, 4


def cohesion(frames: Floats, labels: Ints, rng: Generator) -> Floats:
    """Return the mean number of classmates that share a series' bucket, over tables of random hyperplanes."""
    sides = (frames - np.median(frames, axis=0)) @ rng.standard_normal((frames.shape[1], TABLES * BITS)) > 0
    buckets = sides.reshape(-1, TABLES, BITS) @ 2 ** np.arange(BITS)
    keys = (labels[:, None] * TABLES + np.arange(TABLES)) * 2**BITS + buckets
    return np.asarray(np.bincount(keys.ravel())[keys].mean(axis=1) - 1)


def survivors(frames: Floats, labels: Ints, share: float, rng: Generator) -> Mask:
    """Return the series that stay when each class loses a share of its own, rounded down."""
    kept = np.ones(len(labels), bool)
    if share:
        scores = cohesion(frames, labels, rng)
        for label in np.unique(labels):
            own = np.flatnonzero(labels == label)
            kept[own[scores[own].argsort(kind="stable")[: int(share * len(own))]]] = False
    return kept
