"""Sparse counts: the cells that a run of points occupies, and how many points fall in each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordmeter.kernels import Floats, Ints, inlined, kernel
from wordmeter.modl.points import Labels, Levels

# Indices are unsigned in the hot loops, which spares numba its check for negative ones.
Counts = NDArray[np.uint32]


class Tally(NamedTuple):
    """Run `i` has `counts[e]` points in `cells[e]` for each `e` in `entries(tally, i)`."""

    starts: Ints
    cells: Counts
    counts: Counts
    lengths: Ints
    n_cells: int
    log_factorial: Floats


@kernel
def parts_of(cuts: Ints) -> Labels:
    """Return the interval of each level. Interval `i` holds the levels from `cuts[i]` up to `cuts[i + 1]`."""
    parts = np.empty(cuts[-1], np.int32)
    for part in range(len(cuts) - 1):
        for level in range(cuts[part], cuts[part + 1]):
            parts[level] = part
    return parts


@kernel
def locate(keys: Levels | Counts, rows: Labels, levels: Levels, cuts: Ints) -> Counts:
    """Return each point's cell in a table: its row is `rows[key]`, and its column its level's interval."""
    columns, width = parts_of(cuts), len(cuts) - 1
    cells = np.empty(len(keys), np.uint32)
    for point in range(len(keys)):
        cells[point] = rows[keys[point]] * width + columns[levels[point]]
    return cells


@kernel
def tally_runs(point_cells: Counts, offsets: Ints, n_cells: int, log_factorial: Floats) -> Tally:
    """Count by cell the points of each run, from `offsets[i]` up to `offsets[i + 1]`."""
    starts, lengths = np.zeros(len(offsets), np.int64), np.empty(len(offsets) - 1, np.int64)
    cells, counts = np.empty(len(point_cells) + 1, np.uint32), np.empty(len(point_cells), np.uint32)
    seen = np.zeros(n_cells, np.uint32)
    size = np.uint64(0)
    for run in range(len(lengths)):
        for cell in point_cells[offsets[run] : offsets[run + 1]]:
            # Writing every cell and keeping only the new ones avoids a branch that cannot be predicted.
            cells[size] = cell
            size += np.uint64(seen[cell] == 0)
            seen[cell] += 1
        for entry in range(np.uint64(starts[run]), size):
            counts[entry] = seen[cells[entry]]
            seen[cells[entry]] = 0
        starts[run + 1], lengths[run] = size, offsets[run + 1] - offsets[run]
    return Tally(starts, cells, counts, lengths, n_cells, log_factorial)


@inlined
def entries(tally: Tally, run: int) -> range:
    """Return where a run's cells and counts lie."""
    return range(np.uint64(tally.starts[run]), np.uint64(tally.starts[run + 1]))
