"""Draw the three banks of convolutions for a training set.

The ideas come from MiniRocket and MultiRocket (patterns), Hydra (contests) and the random dilated shapelet
transform (shapelets).
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from wordmeter.hcw import convolution
from wordmeter.hcw.convolution import DILATION, FLAT, NORMALISED, OVERHANG, REACH, RIVALS, TAPS, VIEW, Bank
from wordmeter.hcw.simd import LANES, Singles
from wordmeter.hcw.views import ACTIVITY, LEVEL, RANK, SLOPE, SMOOTH, Views, smoothing_radius
from wordmeter.kernels import Floats, Ints, frozen

# Each kernel's responses are pooled at this many thresholds, since convolving costs more than pooling.
THRESHOLDS = 3
# The other shapelets keep their level, which is all that sets some loads apart.
NORMALISED_SHARE = 0.8
# A window is near a shapelet if it is as close as this share of the windows of some training series.
NEAR = (0.05, 0.1)
# Thresholds move off the responses that they are drawn from, so that flat stretches do not tie with them.
TIE_BREAK = 1e-4
KERNEL_VIEWS = (LEVEL, SLOPE, SMOOTH, LEVEL, ACTIVITY, SLOPE, RANK)
SHAPELET_VIEWS = (LEVEL, SMOOTH, RANK, LEVEL, SMOOTH, SLOPE)


class Drawn(NamedTuple):
    """A bank, and the example that each of its features is cut from, if any."""

    bank: Bank
    sources: Ints | None = None


class Family(NamedTuple):
    """One kind of bank."""

    draw: Callable[[Views, Ints, Generator], Drawn]
    pool: Callable[[Views, Bank, Singles], None]
    width: int
    """The number of features that one block gives."""
    views: tuple[int, ...]
    """The views that its blocks read in turn."""

    def plan(self, n_blocks: int, length: int, rng: Generator) -> Ints:
        """Plan blocks whose dilations grow evenly on a log scale, until a window spans a series."""
        views = np.resize(self.views, n_blocks)
        strides = np.where(views == SMOOTH, smoothing_radius(length), 1)
        widest = widest_dilation(length)
        dilations = strides * ((widest + 0.5) / strides) ** np.linspace(0, 1, n_blocks)
        overhang, normalised = np.arange(n_blocks) // len(self.views) % 2, rng.random(n_blocks) < NORMALISED_SHARE
        return np.column_stack([views, np.minimum(dilations, widest), strides, overhang, normalised]).astype(np.int64)


def widest_dilation(length: int) -> int:
    """Return the dilation at which a window spans a series."""
    return max((length - 1) // (TAPS - 1), 1)


def make_bank(plan: Any, weights: Any, thresholds: Any) -> Bank:
    """Return a bank in the one form that the kernels are compiled for."""
    return Bank(frozen(plan, np.int64), frozen(weights, np.float32), frozen(thresholds, np.float32))


def _with_thresholds(
    respond: Callable[..., Singles], examples: Views, plan: Ints, weights: Floats, shares: Floats, rng: Generator
) -> Bank:
    """Set each threshold at a quantile of its kernel's responses to a random example."""
    bank, thresholds = make_bank(plan, weights, shares), TIE_BREAK * rng.choice([-1, 1], shares.shape)
    scratch, lanes = np.empty((examples.lengths.max(), LANES), np.float32), np.arange(LANES)
    for block, index in np.ndindex(shares.shape[:2]):
        ordered = np.sort(respond(examples, int(rng.integers(len(examples.starts))), bank, block, scratch), axis=0)
        places = shares[block, index] * (len(ordered) - 1)
        below, beyond = (ordered[side(places).astype(int), lanes] for side in (np.floor, np.ceil))
        thresholds[block, index] += below + (beyond - below) * (places % 1)
    return make_bank(plan, bank.weights, thresholds)


def draw_patterns(examples: Views, plan: Ints, rng: Generator) -> Drawn:
    """Draw kernels that weigh three taps against the other six."""
    patterns = np.array([[2 if tap in high else -1 for tap in range(TAPS)] for high in combinations(range(TAPS), 3)])
    weights = np.stack([rng.permutation(patterns)[:LANES].T for _ in plan])
    shares = (np.arange(THRESHOLDS)[:, None] + rng.random((len(plan), 1, LANES))) / THRESHOLDS
    return Drawn(_with_thresholds(convolution.pattern_responses, examples, plan, weights, shares, rng))


def draw_contests(examples: Views, plan: Ints, rng: Generator) -> Drawn:
    """Draw groups of random kernels of mean zero and equal size."""
    weights = rng.standard_normal((len(plan), RIVALS, TAPS, LANES))
    weights -= weights.mean(axis=2, keepdims=True)
    weights /= np.abs(weights).sum(axis=2, keepdims=True)
    plan[:, OVERHANG] = 1
    return Drawn(make_bank(plan, weights.reshape(len(plan), -1, LANES), np.empty((len(plan), 0, LANES))))


def draw_shapelets(examples: Views, plan: Ints, rng: Generator) -> Drawn:
    """Cut dilated windows out of the examples."""
    plan[:, OVERHANG] = 0
    sources, dilations = rng.integers(len(examples.starts), size=(len(plan), LANES)), plan[:, [DILATION]]
    lengths, reach = examples.lengths[sources], REACH * dilations
    inside = lengths > 2 * reach
    firsts = examples.starts[sources] + rng.integers(np.where(inside, 0, -reach), lengths - reach * (1 + inside))
    points = firsts[:, None] + np.arange(TAPS)[:, None] * dilations[:, None]
    weights, normalised = examples.table[plan[:, VIEW, None, None], points].astype(float), plan[:, NORMALISED] == 1
    shapes = weights[normalised] - weights[normalised].mean(axis=1, keepdims=True)
    norms = np.linalg.norm(shapes, axis=1, keepdims=True)
    weights[normalised] = shapes / np.where(norms > FLAT, norms, np.inf)
    shares = rng.uniform(*NEAR, (len(plan), 1, LANES))
    bank = _with_thresholds(convolution.shapelet_distances, examples, plan, weights, shares, rng)
    return Drawn(bank, np.tile(sources, 3).ravel())


FAMILIES = {
    "patterns": Family(draw_patterns, convolution.pool_patterns, 4 * THRESHOLDS * LANES, KERNEL_VIEWS),
    "contests": Family(draw_contests, convolution.pool_contests, 2 * RIVALS * LANES, KERNEL_VIEWS),
    "shapelets": Family(draw_shapelets, convolution.pool_shapelets, 3 * LANES, SHAPELET_VIEWS),
}
