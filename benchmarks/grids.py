"""The MODL search beside Khiops, both scored by Eq. 1.

Khiops needs an environment of its own: `pip install khiops==11.0.1.1 scipy psutil`. It takes about 40 minutes,
so its results are kept in a folder. Delete one to run Khiops on that input again.
"""

import json
import subprocess
import time
from pathlib import Path

import numpy as np

from benchmarks import corpus
from benchmarks.timing import arguments, header, row
from wordmeter.modl import cocluster
from wordmeter.modl.criterion import grid_cost
from wordmeter.modl.points import make_points

KHIOPS_CPU_LIMIT = 600
SEEDS = 5


def khiops(python, folder, name, series, variables):
    result = folder / f"{name}.json"
    if not result.exists():
        np.save(source := folder / f"{name}.npy", series)
        runner = Path(__file__).with_name("khiops_runner.py")
        subprocess.run([python, runner, source, result, variables, str(KHIOPS_CPU_LIMIT)], check=True)
    return json.loads(result.read_text())


def cost_of(grid, series, bivariate):
    """Score a grid of Khiops's: with each point replaced by its interval, every level is an interval."""
    rows, columns = np.nonzero(np.isfinite(series))
    times, values = np.searchsorted(grid["T"], columns), np.searchsorted(grid["X"], series[rows, columns])
    present, lengths = np.unique(rows, return_counts=True)
    points = make_points(lengths, None if bivariate else times.astype(float), values.astype(float))
    labels = np.unique(np.array(grid["C"])[present], return_inverse=True)[1].astype(np.int32)
    return grid_cost(points, labels, tuple(np.arange(len(axis.starts)) for axis in points.axes))


def ours(series, bivariate, seed):
    trace, started = [], time.process_time()

    def note(done, cost):
        trace.append((time.process_time() - started, cost))

    return cocluster(series, bivariate=bivariate, random_state=seed, progress=note), trace


def time_to(trace, cost):
    return next(
        (f"{seconds:.2g}" if seconds < 10 else f"{seconds:.0f}" for seconds, own in trace if own <= cost), "never"
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--khiops", required=True, help="the Python of the environment with Khiops")
    parser.add_argument("--results", required=True, type=Path, help="the folder for Khiops's results")
    options = parser.parse_args()
    options.results.mkdir(exist_ok=True)
    cocluster(corpus.days(options.data, "lcl")[:100])
    header(
        "Input", "Gain, seed 0", f"Worst of {SEEDS} seeds", "Our CPU s", "Khiops's", "Ratio", "s to 99%", "s to 99.9%"
    )
    for name, (series, variables) in corpus.grid_inputs(options.data).items():
        bivariate, peer = variables == "CX", khiops(options.khiops, options.results, name, series, variables)
        peer_trace = [(grid["cpu"], cost_of(grid, series, bivariate)) for grid in peer["grids"]]
        runs = [ours(series, bivariate, seed) for seed in range(SEEDS)]
        (grid, trace), seconds = runs[0], np.mean([trace[-1][0] for _, trace in runs])
        gain = grid.null_cost - min(cost for _, cost in peer_trace)
        shares = [f"{own / gain:.2%}" for own in (grid.gain, min(grid.gain for grid, _ in runs))]
        goals = [grid.null_cost - share * gain for share in (0.99, 0.999)]
        row(
            name,
            *(shares if gain > 0 else [f"{grid.gain:.0f} nats against {gain:.0f}", ""]),
            f"{seconds:.2f}",
            f"{peer['cpu']:.0f}" + ("" if peer["finished"] else ", stopped"),
            f"{peer['cpu'] / seconds:.0f}",
            *(f"{time_to(trace, goal)} / {time_to(peer_trace, goal)}" for goal in goals),
        )


if __name__ == "__main__":
    main()
