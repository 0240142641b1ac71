"""Dilated convolutions, 16 at a time, and the three ways of pooling their responses over time."""

from typing import NamedTuple

import numpy as np

from wordmeter.hcw.simd import LANES, Singles, above, larger, load, root, smaller, spread, store, vectors
from wordmeter.hcw.views import Views
from wordmeter.kernels import Ints, borrowing, kernel

TAPS = 9
REACH = TAPS // 2
RIVALS = 8
"""The number of kernels that compete in one contest."""
# The rivals' responses to this many windows fit the first-level cache together.
TILE = 32
# A window that varies less than this, in deviations of the data set, is flat: its shape is only rounding.
FLAT = 1e-4
VIEW, DILATION, STRIDE, OVERHANG, NORMALISED = range(5)
"""The columns of a bank's plan. The last two are 1 if windows may hang over the ends, and if they are normalised."""


class Bank(NamedTuple):
    """Blocks of 16 kernels. The kernels of a block read the same windows."""

    plan: Ints
    """(block, column)"""
    weights: Singles
    """(block, tap, lane), or (block, rival * tap, lane) for contests."""
    thresholds: Singles
    """(block, threshold, lane)"""


@kernel
def _windows(views: Views, row: int, plan: Ints) -> tuple[Singles, int]:
    """Return a series' view from the start of its first window, and the number of windows."""
    start, count, reach = views.starts[row], views.lengths[row], REACH * plan[DILATION]
    if plan[OVERHANG] or count <= 2 * reach:
        start -= reach
    else:
        count -= 2 * reach
    return views.table[plan[VIEW], start:], (count - 1) // plan[STRIDE] + 1


@borrowing
def _convolve(view: Singles, plan: Ints, weights: Singles, responses: Singles) -> None:
    """Fill each row of `responses` with the 16 kernels' responses to one window."""
    dilation, stride = plan[DILATION], plan[STRIDE]
    # Read before the loop, the weights stay in registers.
    a, b, c, d, e = load(weights, 0), load(weights, 1), load(weights, 2), load(weights, 3), load(weights, 4)
    taps = (a, b, c, d, e, load(weights, 5), load(weights, 6), load(weights, 7), load(weights, 8))
    for window in range(len(responses)):
        # Given wider numbers, LLVM gets each address from the one before, and the products wait for that chain.
        first = np.uint32(window * stride)
        total = a * spread(view[first])
        for tap in range(1, TAPS):
            total = total + taps[tap] * spread(view[first + np.uint32(tap * dilation)])
        store(responses, window, total)


@kernel
def pattern_responses(views: Views, row: int, bank: Bank, block: int, scratch: Singles) -> Singles:
    """Return a block's responses to every window, in the first rows of `scratch`."""
    view, count = _windows(views, row, bank.plan[block])
    _convolve(view, bank.plan[block], bank.weights[block], scratch[:count])
    return scratch[:count]


@kernel
def pool_patterns(views: Views, bank: Bank, features: Singles) -> None:
    """For each threshold: how often the response is above it, by how much, how early, and for how long on end."""
    zero, one, n_thresholds = spread(0), spread(1), bank.thresholds.shape[1]
    for row in range(len(features)):
        own, scratch = features[row], vectors(views.lengths[row])
        for block in range(len(bank.plan)):
            responses = pattern_responses(views, row, bank, block, scratch)
            for index in range(block * n_thresholds, (block + 1) * n_thresholds):
                threshold = load(bank.thresholds, index)
                hits = excess = earliness = run = longest = zero
                for window in range(len(responses)):
                    rise = load(responses, window) - threshold
                    hit = above(rise, zero)
                    hits, excess, run = hits + hit, excess + larger(rise, zero), run * hit + hit
                    earliness, longest = earliness + hits, larger(longest, run)
                share, per_hit = spread(1 / len(responses)), one / larger(hits, one)
                store(own, 4 * index, hits * share)
                store(own, 4 * index + 1, root(excess * per_hit))
                store(own, 4 * index + 2, earliness * per_hit * share)
                store(own, 4 * index + 3, longest * share)


@kernel
def pool_contests(views: Views, bank: Bank, features: Singles) -> None:
    """For each kernel: its mean response where it beats its rivals, and how often it comes last. Both as roots."""
    responses, ends = vectors(RIVALS * TILE), vectors(2 * TILE)
    for row in range(len(features)):
        for block in range(len(bank.plan)):
            totals = features[row, 2 * RIVALS * LANES * block :]
            view, n_windows = _windows(views, row, bank.plan[block])
            for index in range(2 * RIVALS):
                store(totals, index, spread(0))
            _compete(view, n_windows, bank.plan[block], bank.weights[block], responses, ends, totals)
            for index in range(2 * RIVALS):
                store(totals, index, root(larger(load(totals, index), spread(0)) * spread(1 / n_windows)))


@borrowing
def _compete(
    view: Singles, n_windows: int, plan: Ints, weights: Singles, responses: Singles, ends: Singles, totals: Singles
) -> None:
    """Add each rival's winning responses and its last places to `totals`, a tile of windows at a time."""
    for first in range(0, n_windows, TILE):
        count = min(TILE, n_windows - first)
        for rival in range(RIVALS):
            tile = responses[rival * TILE : rival * TILE + count]
            _convolve(view[first * plan[STRIDE] :], plan, weights[rival * TAPS :], tile)
        for window in range(count):
            best = worst = load(responses, window)
            for rival in range(1, RIVALS):
                response = load(responses, rival * TILE + window)
                best, worst = larger(best, response), smaller(worst, response)
            store(ends, 2 * window, best)
            store(ends, 2 * window + 1, worst)
        for rival in range(RIVALS):
            won, lost = load(totals, 2 * rival), load(totals, 2 * rival + 1)
            for window in range(count):
                response = load(responses, rival * TILE + window)
                won = won + (response - response * above(load(ends, 2 * window), response))
                lost = lost + (spread(1) - above(response, load(ends, 2 * window + 1)))
            store(totals, 2 * rival, won)
            store(totals, 2 * rival + 1, lost)


@kernel
def shapelet_distances(views: Views, row: int, bank: Bank, block: int, scratch: Singles) -> Singles:
    """Return the squared distances from a block's shapelets to every window, in the first rows of `scratch`."""
    view, count = _windows(views, row, bank.plan[block])
    _distances(view, bank.plan[block], bank.weights[block], np.empty((2, len(scratch)), np.float32), scratch[:count])
    return scratch[:count]


@borrowing
def _distances(view: Singles, plan: Ints, weights: Singles, spare: Singles, distances: Singles) -> None:
    """Fill a row of `distances` for each window. `spare` has two rows as long as the series."""
    count, dilation, stride, normalised = len(distances), plan[DILATION], plan[STRIDE], plan[NORMALISED]
    _convolve(view, plan, weights, distances)
    own_squares, nothing = spread(0), np.float32(0)
    for tap in range(TAPS):
        own_squares = own_squares + load(weights, tap) * load(weights, tap)
    # Measuring every window, strided or not, lets this loop vectorise.
    gains, squares = spare[0], spare[1]
    for point in range((count - 1) * stride + 1):
        # Measuring from the window's first point keeps its level from swamping its shape.
        origin, total, square = view[np.uint64(point)] if normalised else nothing, nothing, nothing
        for tap in range(TAPS):
            value = view[np.uint64(point + tap * dilation)] - origin
            total, square = total + value, square + value * value
        norm = np.sqrt(max(square - total * total * np.float32(1 / TAPS), nothing))
        shaped = norm > np.float32(FLAT)
        gains[point] = (np.float32(2) / norm if shaped else nothing) if normalised else np.float32(2)
        squares[point] = np.float32(shaped) if normalised else square
    for window in range(count):
        products = load(distances, window) * spread(gains[np.uint64(window * stride)])
        store(distances, window, own_squares + spread(squares[np.uint64(window * stride)]) - products)


@kernel
def pool_shapelets(views: Views, bank: Bank, features: Singles) -> None:
    """For each shapelet: the distance to its best match, where that lies, and the share of windows that are near."""
    zero, one = spread(0), spread(1)
    for row in range(len(features)):
        own, scratch = features[row], vectors(views.lengths[row])
        spare = np.empty((2, len(scratch)), np.float32)
        for block in range(len(bank.plan)):
            view, count = _windows(views, row, bank.plan[block])
            distances = scratch[:count]
            _distances(view, bank.plan[block], bank.weights[block], spare, distances)
            threshold, nearest = load(bank.thresholds, block), load(distances, 0)
            place = near = now = zero
            for window in range(len(distances)):
                distance = load(distances, window)
                place, now = larger(place, above(nearest, distance) * now), now + one
                nearest, near = smaller(nearest, distance), near + above(threshold, distance)
            store(own, 3 * block, root(larger(nearest, zero)))
            store(own, 3 * block + 1, place / now)
            store(own, 3 * block + 2, near / now)
