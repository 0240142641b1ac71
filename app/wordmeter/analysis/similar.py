"""The nearest stored series: by Euclidean distance to a series, and by word distance to a word."""

import math
from collections.abc import Callable
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordmeter.analysis.blocks import BLOCK_SERIES, Blocks, make_blocks
from wordmeter.analysis.profiles import sample_of
from wordmeter.kernels import Floats, Ints, Symbols, Table, frozen, inlined, kernel, over_rows, summing

# A search reads the fine words of this share of the series, and of at least this many. So a small set is read whole.
SHARE, FEWEST_SERIES, SERIES_PER_NEIGHBOUR = 0.03, 50_000, 500
# Reading a series by itself takes about as long as reading this many fine words in a block.
ROW_COST = 8
# Single precision is off by less than this share in the distance to a fine word.
ROUNDING = 1e-3
# Series that come after the blocks were cut are read one by one. Up to this share, the blocks still take most time.
LATE_SHARE = 0.005

Mask = NDArray[np.bool_]
EVERY = np.ones(0, bool)
"""What the kernels take for a mask that allows all."""


class Nearest(NamedTuple):
    """The best so far for each query, nearest first. Row -1 marks a place that nothing has filled."""

    rows: Ints
    squares: Floats

    @classmethod
    def empty(cls, n_queries: int, k: int) -> "Nearest":
        """Return places for `k` neighbours of each query."""
        return cls(np.full((n_queries, k), -1), np.full((n_queries, k), np.inf))


class Stored(NamedTuple):
    """The series, and what a gap in one stands for: any series' reading in that slot."""

    values: Table
    means: NDArray[np.float32]
    variances: NDArray[np.float32]


class Index:
    """Shortlists the blocks nearest to a query, sifts their fine words, and ranks what is left on the readings."""

    def __init__(self, values: Table, levels: Floats) -> None:
        sample = np.ma.masked_invalid(sample_of(values).astype(float))
        means, variances = (own.filled(0).astype(np.float32) for own in (sample.mean(axis=0), sample.var(axis=0)))
        self._stored = Stored(frozen(values, np.float32), means, variances)
        self._blocks = make_blocks(self._stored.values, frozen(np.nan_to_num(levels), np.float32), means)
        self._n_in_blocks = len(values)

    def has_room_for(self, n_series: int) -> bool:
        """Whether it can be extended to this many series, and stay fast."""
        return n_series <= self._n_in_blocks * (1 + LATE_SHARE)

    def extended(self, values: Table) -> Self:
        """Return an index with the same blocks, of series that begin with this one's."""
        index = copy(self)
        index._stored = self._stored._replace(values=frozen(values, np.float32))
        return index

    def search(self, queries: Table, k: int, allowed: Mask | None, exact: bool) -> Nearest:
        """Return the `k` nearest of the allowed series. A query's gaps are skipped, and the rest is scaled up."""
        nearest, queries = Nearest.empty(len(queries), k), frozen(queries, np.float32)
        n_visits, rows = self._plan(k, allowed, exact)
        mask = EVERY if allowed is None else allowed

        def search_one(query: int) -> None:
            if n_visits:
                squares = _to_centres(self._blocks.centres, queries, query)
                chosen = np.argpartition(squares, n_visits - 1)[:n_visits]
                _scan_blocks(
                    self._stored, self._blocks, chosen[squares[chosen].argsort()], mask, queries, query, nearest
                )
            _scan_rows(self._stored, rows, queries, query, nearest)

        _in_threads(search_one, len(queries), n_visits * BLOCK_SERIES + len(rows))
        return Nearest(nearest.rows, nearest.squares / (queries == queries).mean(axis=1, keepdims=True))

    def _plan(self, k: int, allowed: Mask | None, exact: bool) -> tuple[int, Ints]:
        """Return how many of the nearest blocks to visit, and the rows to read one by one."""
        n_series, late = len(self._stored.values), np.arange(self._n_in_blocks, len(self._stored.values))
        n_allowed = n_series if allowed is None else np.count_nonzero(allowed)
        shortlist = n_series if exact else max(SHARE * n_series, FEWEST_SERIES, SERIES_PER_NEIGHBOUR * k)
        share = min(1, shortlist / max(n_allowed, 1))
        if allowed is not None and (n_allowed <= FEWEST_SERIES or ROW_COST * n_allowed <= share * n_series):
            return 0, np.flatnonzero(allowed)
        return math.ceil(share * len(self._blocks.steps)), late if allowed is None else late[allowed[late]]


def nearest_words(symbols: Symbols, tables: Floats, queries: Symbols, k: int, allowed: Mask | None) -> Nearest:
    """Return the `k` nearest of the allowed words, given the squared distances by (position, symbol, symbol)."""
    nearest, positions = Nearest.empty(len(queries), k), np.arange(symbols.shape[1])
    mask = EVERY if allowed is None else allowed

    def scan(query: int) -> None:
        costs = frozen(tables[positions, queries[query]], np.float64)
        _scan_words(frozen(symbols, np.uint8), mask, costs, query, nearest)

    _in_threads(scan, len(queries), len(symbols))
    return nearest


def _in_threads(work: Callable[[int], None], n_queries: int, cost: int) -> None:
    def run(first: int, stop: int) -> None:
        for query in range(first, stop):
            work(query)

    over_rows(run, np.arange(n_queries + 1) * max(cost, 1))


@inlined
def _offer(nearest: Nearest, query: int, row: int, square: float) -> None:
    """Insert a series among the best, if it is one. Of equals, the earlier row comes first."""
    rows, squares, place = nearest.rows, nearest.squares, nearest.rows.shape[1]
    while place and (square, row) < (squares[query, place - 1], rows[query, place - 1]):
        if place < rows.shape[1]:
            rows[query, place], squares[query, place] = rows[query, place - 1], squares[query, place - 1]
        place -= 1
    if place < rows.shape[1]:
        rows[query, place], squares[query, place] = row, square


@summing
def _to_centres(centres: Table, queries: Table, query: int) -> NDArray[np.float32]:
    """Return a query's squared distances. BLAS would share so small a job among threads, and wait for a busy core."""
    squares = np.empty(len(centres), np.float32)
    for block in range(len(centres)):
        total = np.float32(0)
        for slot in range(centres.shape[1]):
            miss = queries[query, slot] - centres[block, slot]
            total += miss * miss if miss == miss else np.float32(0)
        squares[block] = total
    return squares


@summing
def _square(stored: Stored, row: int, queries: Table, query: int) -> float:
    total = 0.0
    for slot in range(queries.shape[1]):
        wanted, value = np.float64(queries[query, slot]), stored.values[row, slot]
        unknown = (wanted - stored.means[slot]) ** 2 + stored.variances[slot]
        square = (wanted - value) ** 2 if value == value else unknown
        total += square if wanted == wanted else 0.0
    return total


@kernel
def _scan_rows(stored: Stored, rows: Ints, queries: Table, query: int, nearest: Nearest) -> None:
    for row in rows:
        _offer(nearest, query, row, _square(stored, row, queries, query))


@kernel
def _scan_words(symbols: Symbols, allowed: Mask, costs: Floats, query: int, nearest: Nearest) -> None:
    worst = np.inf
    for row in range(len(symbols)):
        square = 0.0
        for position in range(len(costs)):
            square += costs[position, symbols[row, position]]
        if square < worst and (len(allowed) == 0 or allowed[row]):
            _offer(nearest, query, row, square)
            worst = nearest.squares[query, -1]


@kernel
def _scan_blocks(
    stored: Stored, blocks: Blocks, visits: Ints, allowed: Mask, queries: Table, query: int, nearest: Nearest
) -> None:
    width, sums = np.uint64(queries.shape[1]), np.empty(BLOCK_SERIES, np.float32)
    for block in visits:
        start, step = np.uint64(blocks.offsets[block]), blocks.steps[block]
        size = np.uint64(blocks.offsets[block + 1]) - start
        sums[:size] = 0
        for slot in range(width):
            wanted, first = queries[query, slot] - blocks.centres[block, slot], start * width + slot * size
            if wanted == wanted:
                for member in range(size):
                    miss = wanted - step * np.float32(blocks.codes[first + member])
                    sums[member] += miss * miss
        # A fine word is at most half a step from each of its readings.
        bound = (math.sqrt(nearest.squares[query, -1]) + step * math.sqrt(width) / 2) ** 2 * (1 + ROUNDING)
        for member in range(size):
            if sums[member] <= bound:
                row = blocks.rows[start + member]
                if row >= 0 and (len(allowed) == 0 or allowed[row]):
                    _offer(nearest, query, row, _square(stored, row, queries, query))
