"""Time and peak memory of the MODL search as the points grow tenfold, each in a fresh process."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from benchmarks import corpus
from benchmarks.timing import arguments, header, row
from wordmeter.modl import cocluster

CAPS = {"max_clusters": 50, "max_time_intervals": 24, "max_value_intervals": 26}


def measure(folder, n_points, caps):
    rng, days = np.random.default_rng(0), np.concatenate([corpus.days(folder, name) for name in ("sgsc", "swiss")])
    cocluster(days[:100])
    series = days[rng.integers(len(days), size=n_points // 48)]
    series *= rng.lognormal(0, 0.1, series.shape)
    started = time.process_time()
    grid = cocluster(series, **caps)
    return grid.counts.shape, time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main():
    folder = arguments(__doc__).parse_args().data
    header("Points", "Caps", "Grid", "CPU s", "Peak MB")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for caps in (CAPS, {}):
            for n_points in (10**5, 10**6, 10**7):
                shape, seconds, peak = pool.submit(measure, folder, n_points, caps).result()
                grid, limits = (" x ".join(map(str, sizes)) for sizes in (shape, caps.values()))
                row(f"{n_points:,}", limits or "none", grid, f"{seconds:.1f}", f"{peak / 1024:,.0f}")


if __name__ == "__main__":
    main()
