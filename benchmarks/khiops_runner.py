"""Cocluster an array with Khiops, and record each grid that it reports on the way.

Khiops pins an older scikit-learn, so this script runs in an environment of its own:

    python khiops_runner.py SERIES.npy RESULT.json {CTX,CX} CPU_SECONDS
"""

import contextlib
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

os.environ["KHIOPS_PROC_NUMBER"] = "1"
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

from khiops import core

DICTIONARY = "Dictionary points { Categorical C; Numerical T; Numerical X; };"


def train(folder, series, variables):
    rows, columns = np.nonzero(np.isfinite(series))
    table = np.column_stack([rows, columns, series[rows, columns]])
    np.savetxt(folder / "points.tsv", table, "%d\t%d\t%.10g", header="C\tT\tX", comments="")
    (folder / "points.kdic").write_text(DICTIONARY)
    paths = [str(folder / name) for name in ("points.kdic", "points.tsv", "grid.khcj")]
    core.train_coclustering(paths[0], "points", paths[1], list(variables), paths[2], max_cores=1)


def watch(folder, training, limit):
    """Collect each report with the CPU time at which it appeared. Stop Khiops at the limit."""
    reports, cpu, peak = {}, 0.0, 0
    while True:
        done = training.done()
        with contextlib.suppress(psutil.NoSuchProcess, ValueError):
            children = psutil.Process().children(recursive=True)
            engine = max(children, key=lambda child: child.cpu_times().user)
            cpu = max(cpu, sum(engine.cpu_times()[:2]))
            peak = max(peak, engine.memory_info().rss)
            if cpu > limit:
                engine.kill()
        for path in folder.glob("*.khcj"):
            # A report may be half written, or already replaced by the next one.
            with contextlib.suppress(OSError, ValueError):
                if path.name not in reports:
                    reports[path.name] = (cpu, json.loads(path.read_bytes()))
        if done:
            return list(reports.values()), cpu, peak
        time.sleep(0.1)


def grid_of(report, n_series):
    grid = {"C": [0] * n_series, "T": [], "X": []}
    for axis in report.get("coclusteringReport", {}).get("dimensionPartitions", []):
        if axis["name"] != "C":
            grid[axis["name"]] = [interval["bounds"][1] for interval in axis["intervals"][:-1]]
        for label, group in enumerate(axis.get("valueGroups", [])):
            for member in group["values"]:
                grid["C"][int(member)] = label
    return grid


def main(source, target, variables, limit):
    series = np.load(source)
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(1) as pool:
        training = pool.submit(train, Path(name), series, variables)
        reports, cpu, peak = watch(Path(name), training, float(limit))
    finished = cpu <= float(limit)
    if finished:
        training.result()
    grids = [{"cpu": at, **grid_of(report, len(series))} for at, report in reports]
    Path(target).write_text(json.dumps({"cpu": cpu, "peak": peak, "finished": finished, "grids": grids}))


if __name__ == "__main__":
    main(*sys.argv[1:])
