"""How numba kernels are compiled, and how a large batch is spread over the cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Symbols = NDArray[np.uint8]
Table = NDArray[np.float32]
"""Readings by (series, slot), with NaN for a gap."""

Function = TypeVar("Function", bound=Callable[..., Any])

# Starting a thread costs about as much as encoding a tenth of this many readings.
POINTS_PER_THREAD = 200_000


def _compiler(**options: Any) -> Callable[[Function], Function]:
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    return cast("Callable[[Function], Function]", compile_)


kernel = _compiler()
"""Compile a function, cache it on disk, and run it without the GIL."""

inlined = _compiler(forceinline=True)
"""The same for a step of a hot loop, where a call would cost more than the work."""

borrowing = _compiler(forceinline=True, _nrt=False)
"""The same without numba's counting of references, which costs five times a tiny step.

The step must neither make an array nor return one, not even a slice: its caller would free that once too often.
"""

summing = _compiler(fastmath={"reassoc", "nsz"})
"""The same, with sums free to be reordered for SIMD. NaN and infinity keep their meaning."""


def thread_count() -> int:
    """Return the number of usable cores, or `NUMBA_NUM_THREADS` if that is set."""
    return int(numba.config.NUMBA_NUM_THREADS)


def over_rows(work: Callable[[int, int], None], offsets: Ints) -> None:
    """Call `work(first, stop)` on runs of rows that cover a batch, in threads if it is large.

    numba's own `parallel=True` can abort the process when two requests use it at once.
    """
    n_rows, n_points = len(offsets) - 1, int(offsets[-1])
    threads = min(thread_count(), n_points // POINTS_PER_THREAD)
    if threads < 2:
        work(0, n_rows)
        return
    cuts = np.searchsorted(offsets, np.linspace(0, n_points, threads + 1)).tolist()
    with ThreadPoolExecutor(threads) as pool:
        for run in [pool.submit(work, first, stop) for first, stop in pairwise(cuts)]:
            run.result()


def frozen(array: Any, dtype: type[np.generic]) -> NDArray[Any]:
    """Return a contiguous, read-only view, copying only if need be.

    numba compiles a kernel again for each layout and for read-only arrays, so every input takes this form.
    """
    view = np.asarray(array, dtype, order="C")
    view = view.view() if view.flags.aligned else view.copy()
    view.flags.writeable = False
    return view
