"""Cut a table of series into blocks of similar ones, and spell each series finely within its block."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordmeter.kernels import Ints, Table, kernel, summing

# Smaller blocks fit their series better, and take longer to choose among.
BLOCK_SERIES = 256
# The first cuts go by the words' levels. A letter ignores the order of its readings, so later cuts need those.
WORD_CUTS = 3
# Each cut is 2-means on a sample.
SAMPLE_SERIES, ROUNDS = 128, 5
# A block is padded to a multiple of this, so that its scan is all SIMD.
LANES = 32
LARGEST_CODE = 127


class Blocks(NamedTuple):
    """Block `b` holds the series `rows[offsets[b]:offsets[b + 1]]`, among which -1 is padding."""

    rows: Ints
    offsets: Ints
    centres: Table
    steps: NDArray[np.float32]
    codes: NDArray[np.int8]
    """The fine words: for each block, by (slot, series), a reading's distance from the centre in the block's steps."""


def make_blocks(values: Table, levels: Table, fill: NDArray[np.float32]) -> Blocks:
    """Index series, given the levels of their words. A gap is taken to be its slot's `fill`."""
    order, stops = _partition(values, levels, fill)
    sizes = np.diff(stops, prepend=0)
    offsets = np.r_[0, (-(-sizes // LANES) * LANES).cumsum()]
    rows = np.full(offsets[-1], -1)
    rows[np.arange(len(order)) + np.repeat(offsets[:-1] - (stops - sizes), sizes)] = order
    centres, steps = np.zeros((len(sizes), len(fill)), np.float32), np.zeros(len(sizes), np.float32)
    blocks = Blocks(rows, offsets, centres, steps, np.zeros(len(rows) * len(fill), np.int8))
    _spell(values, fill, blocks)
    return blocks


@kernel
def _partition(values: Table, levels: Table, fill: NDArray[np.float32]) -> tuple[Ints, Ints]:
    """Return the rows in the order of their blocks, and where each block stops."""
    order, stops, pending = np.arange(len(values)), [0], [(0, len(values), 0)]
    no_fill = np.zeros(levels.shape[1], np.float32)
    while pending:
        start, stop, depth = pending.pop()
        if stop - start <= BLOCK_SERIES:
            stops.append(stop)
            continue
        rows = order[start:stop]
        cut = _cut(levels, no_fill, rows) if depth < WORD_CUTS else _cut(values, fill, rows)
        # Equal series have no cut, and a run of outliers must not be peeled off one by one.
        middle = start + (cut if len(rows) // SAMPLE_SERIES <= cut < len(rows) else len(rows) // 2)
        pending += [(middle, stop, depth + 1), (start, middle, depth + 1)]
    return order, np.array(stops[1:])


@summing
def _cut(table: Table, fill: NDArray[np.float32], rows: Ints) -> int:
    """Put the rows on one side of a 2-means plane before the others, and return how many they are."""
    width = table.shape[1]
    sample, far = np.empty((SAMPLE_SERIES, width), np.float32), np.empty(SAMPLE_SERIES, np.bool_)
    for pick in range(SAMPLE_SERIES):
        row = rows[pick * len(rows) // SAMPLE_SERIES]
        for slot in range(width):
            sample[pick, slot] = table[row, slot] if table[row, slot] == table[row, slot] else fill[slot]
        far[pick] = pick % 2
    normal, means, threshold = np.zeros(width, np.float32), np.empty((2, width), np.float32), np.float32(0)
    for _ in range(ROUNDS):
        n_far = far.sum()
        if not 0 < n_far < SAMPLE_SERIES:
            break
        means[:] = 0
        for pick in range(SAMPLE_SERIES):
            side, share = int(far[pick]), np.float32(1 / (n_far if far[pick] else SAMPLE_SERIES - n_far))
            for slot in range(width):
                means[side, slot] += sample[pick, slot] * share
        threshold = np.float32(0)
        for slot in range(width):
            normal[slot] = means[1, slot] - means[0, slot]
            threshold += normal[slot] * (means[0, slot] + means[1, slot]) / np.float32(2)
        for pick in range(SAMPLE_SERIES):
            far[pick] = _along(sample, pick, fill, normal) > threshold
    # The rows keep their order on both sides, so that later cuts read memory forwards.
    beyond, n_near = np.empty(len(rows), np.int64), 0
    for place in range(len(rows)):
        row = rows[place]
        rows[n_near] = beyond[place - n_near] = row
        n_near += int(_along(table, row, fill, normal) <= threshold)
    for place in range(n_near, len(rows)):
        rows[place] = beyond[place - n_near]
    return n_near


@summing
def _along(table: Table, row: int, fill: NDArray[np.float32], normal: NDArray[np.float32]) -> np.float32:
    total = np.float32(0)
    for slot in range(len(normal)):
        value, stand_in = table[row, slot], fill[slot]
        total += (value if value == value else stand_in) * normal[slot]
    return total


@summing
def _spell(values: Table, fill: NDArray[np.float32], blocks: Blocks) -> None:
    width = len(fill)
    own = np.empty((width, BLOCK_SERIES), np.float32)
    for block in range(len(blocks.steps)):
        start, stop = blocks.offsets[block], blocks.offsets[block + 1]
        size = 0
        for row in blocks.rows[start:stop]:
            for slot in range(width if row >= 0 else 0):
                own[slot, size] = values[row, slot] if values[row, slot] == values[row, slot] else fill[slot]
            size += row >= 0
        largest = np.float32(0)
        for slot in range(width):
            centre = np.float32(0)
            for member in range(size):
                centre += own[slot, member]
            blocks.centres[block, slot] = centre = centre / np.float32(size)
            for member in range(size):
                own[slot, member] -= centre
                largest = max(largest, abs(own[slot, member]))
        blocks.steps[block] = step = np.float32(largest / LARGEST_CODE)
        for slot in range(width if step else 0):
            codes = blocks.codes[start * width + slot * (stop - start) :]
            for member in range(size):
                codes[member] = np.rint(own[slot, member] / step)
