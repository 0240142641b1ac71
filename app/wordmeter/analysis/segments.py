"""Segments: days, or meters, whose words lie close together."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from wordmeter.analysis.days import Days
from wordmeter.analysis.profiles import profiles, sample_of
from wordmeter.analysis.questions import Likeness, Members
from wordmeter.errors import InputError
from wordmeter.kernels import Floats, Ints, Symbols, Table
from wordmeter.schema import Described
from wordmeter.words.letters import GAP, to_words
from wordmeter.words.model import WordModel

# k-means learns from this many members, and takes the best of this many starts.
SAMPLE_MEMBERS, STARTS = 10_000, 4
TYPICAL_WORDS, WORD_SAMPLE = 5, 20_000
DAYS_AT_ONCE = 2**18


class TypicalWord(Described):
    """A word near a segment's centre."""

    word: str
    share: float
    """Its share of the segment's days."""


class Segment(Described):
    """Days, or meters, that are alike."""

    segment: int
    """Segments are numbered from 0, the largest."""
    size: int
    """The number of its members."""
    share: float
    n_days: int
    total: float | None
    """The energy of a mean day, in the collection's unit. Null unless that is a unit of energy."""
    words: list[TypicalWord]
    profile: list[float | None]
    """The mean reading in each slot."""
    low: list[float | None]
    high: list[float | None]
    """In each slot, a tenth of the readings lie below `low`, and a tenth above `high`."""


class Segmentation(NamedTuple):
    """The segments, and each day's. A day with no reading has -1, unless its meter has a segment."""

    segments: list[Segment]
    labels: Ints


def segment(model: WordModel, days: Days, n: int, of: Members, by: Likeness, adds_up: bool) -> Segmentation:
    """Cluster by k-means, on the levels and spreads that the letters stand for. A meter is the mean of its days."""
    rows = np.flatnonzero((days.symbols != GAP).any(axis=1))
    if not len(rows):
        raise InputError("No series has a reading, so there is nothing to segment.")
    traits = _letter_traits(model, sample_of(days.symbols[rows]))
    chunks = np.array_split(rows, -(-len(rows) // DAYS_AT_ONCE))
    labels = np.full(len(days.symbols), -1)
    lost_size = by == "size" and model.normalizer_.mode == "series"

    def points_of(some: Ints) -> Table:
        points = _points(traits, days.symbols[some], by)
        return _at_size(points, days.values[some], model) if lost_size else points

    if of == "days":
        clusters = _fit(points_of(sample_of(rows, SAMPLE_MEMBERS)), n)
        members = labels[rows] = np.concatenate([clusters.predict(points_of(some)) for some in chunks])
    else:
        counts = np.bincount(days.meters[rows], minlength=days.meters.max() + 1)
        sums = sum(_by_meter(days.meters[some], len(counts)) @ points_of(some) for some in chunks)
        points = np.asarray(sums)[counts > 0] / counts[counts > 0, None]
        members, by_meter = _fit(sample_of(points, SAMPLE_MEMBERS), n).predict(points), np.full(len(counts), -1)
        by_meter[counts > 0] = members
        labels = by_meter[days.meters]
    sizes = np.bincount(members)
    largest_first = np.argsort(-sizes, kind="stable")
    labels = np.append(np.argsort(largest_first), -1)[labels]
    sizes = sizes[largest_first[: np.count_nonzero(sizes)]]
    segments = []
    for label, (mean, low, high) in enumerate(profiles(days.values, labels, len(sizes)).swapaxes(0, 1)):
        own = np.flatnonzero(labels == label)
        sample = sample_of(own, WORD_SAMPLE)
        segments.append(
            Segment(
                segment=label,
                size=sizes[label],
                share=sizes[label] / sizes.sum(),
                n_days=len(own),
                total=np.nansum(mean) if adds_up else None,
                words=_typical_words(days.symbols[sample], _points(traits, days.symbols[sample], "size")),
                profile=mean.tolist(),
                low=low.tolist(),
                high=high.tolist(),
            )
        )
    return Segmentation(segments, labels)


def _letter_traits(model: WordModel, sample: Symbols) -> Table:
    """Return the low, mean and high of each (position, symbol), weighted by span. A gap is the sample's mean.

    Loads are compared by their square roots. Otherwise the few largest would take most of the segments.
    """
    sizes = model.alphabet_sizes_
    letters = np.minimum(np.arange(sizes.max())[:, None], sizes - 1)
    low, high = model.bands(letters)
    levels = np.stack([low, model.decode(letters), high], axis=-1).swapaxes(0, 1)
    if (normalizer := model.normalizer_).mode != "series":
        levels = _rooted(levels * normalizer.deviation + normalizer.mean)
    traits = np.full((len(sizes), GAP + 1, 3), np.nan, np.float32)
    traits[:, : sizes.max()] = levels * _weights(model)[:, None, None]
    traits[:, GAP] = np.ma.masked_invalid(traits[np.arange(len(sizes)), sample]).mean(axis=0).filled(0)
    return traits


def _points(traits: Table, symbols: Symbols, by: Likeness) -> Table:
    points = traits.reshape(-1, 3).take(symbols + np.arange(len(traits)) * (GAP + 1), axis=0).reshape(len(symbols), -1)
    if by == "shape":
        points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), np.finfo(np.float32).tiny)
    return points


def _at_size(points: Table, values: Table, model: WordModel) -> Table:
    """Give the points of normalised series their own mean and deviation back."""
    weights = _weights(model).repeat(3)
    means, deviations = np.nanmean(values, axis=1, keepdims=True), np.nanstd(values, axis=1, keepdims=True)
    return np.asarray(_rooted(points / np.maximum(weights, 1) * deviations + means) * weights, np.float32)


def _weights(model: WordModel) -> Floats:
    return np.sqrt(np.bincount(model.slot_positions_, minlength=len(model.alphabet_sizes_)))


def _rooted(levels: Floats) -> Floats:
    return np.asarray(np.sign(levels) * np.sqrt(np.abs(levels)))


def _by_meter(meters: NDArray[np.int32], n_meters: int) -> csr_array:
    return csr_array((np.ones(len(meters)), (meters, np.arange(len(meters)))), (n_meters, len(meters)))


def _fit(points: Floats | Table, n: int) -> KMeans:
    # With fewer distinct words than segments there are fewer segments, which the result shows.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return KMeans(min(n, len(points)), n_init=STARTS, random_state=0).fit(points)


def _typical_words(symbols: Symbols, points: Table) -> list[TypicalWord]:
    """Rank words by their distance from the centre. Counts would favour the extremes, whose words repeat most."""
    words, first, counts = np.unique(to_words(symbols), return_index=True, return_counts=True)
    squares = np.square(points[first] - points.mean(axis=0)).sum(axis=1)
    best = np.lexsort((squares, (symbols[first] == GAP).sum(axis=1)))[:TYPICAL_WORDS]
    return [TypicalWord(word=words[at], share=counts[at] / len(symbols)) for at in best]
