"""Time the reader beside Polars' own parse-and-sum, and show that hostile shapes stay cheap.

Run `python -m benchmarks.reader [--rows N] [--meters N]`. Each measurement has a process of its own, so that its
peak memory is its own. It includes the libraries, which are warmed up on a small file first.
"""

import argparse
import gzip
import json
import multiprocessing
import re
import resource
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

from tests.servers import Site
from wordmeter.errors import InputError

STAMP_FORMAT = "%Y-%m-%d %H:%M:%S"
HEADER = b"meter,timestamp,kwh\n"
ROWS_PER_WRITE = 1_000_000
TICK = 0.005


def write_readings(path: Path, rows: int, meters: int) -> None:
    """Write half-hourly readings in time order, with the meters mixed."""
    random = np.random.default_rng(0)
    names = pl.Series([f"MAC{meter:06}" for meter in random.permutation(meters)])
    times = np.datetime64("2024-01-01", "ms") + np.arange(rows // meters + 1) * np.timedelta64(30, "m")
    stamps = pl.Series(times).dt.strftime(STAMP_FORMAT)
    with path.open("wb") as file:
        file.write(HEADER)
        for first in range(0, rows, ROWS_PER_WRITE):
            slot, meter = np.divmod(np.arange(first, min(first + ROWS_PER_WRITE, rows)), meters)
            kwh = random.gamma(2, 0.15, len(slot)).round(3)
            part = pl.DataFrame({"meter": names.gather(meter), "timestamp": stamps.gather(slot), "kwh": kwh})
            part.write_csv(file, include_header=False)


def write_bomb(path: Path, filling: bytes, gigabytes: int) -> None:
    """Write a gzip file that unpacks to this size, as many copies of one packed member."""
    member = gzip.compress(filling * (10_000_000 // len(filling)))
    path.write_bytes(gzip.compress(HEADER) + member * 100 * gigabytes)


def engine(path: Path) -> str:
    """Parse the file and sum it by meter and day, in the fastest way that we know for Polars."""
    day = pl.col("timestamp").str.to_datetime(STAMP_FORMAT).dt.date()
    days = pl.scan_csv(path).group_by("meter", day).agg(pl.col("kwh").sum()).collect(engine="streaming")
    return f"{len(days):,} days, {days['kwh'].sum():,.3f} kWh"


def reader(path: Path) -> str:
    from wordmeter.reader.read import read_series

    try:
        days = read_series(path)
    except InputError as error:
        return f"refused: {error!s:.50}"
    return f"{len(days):,} days, {days.totals.sum():,.3f} kWh"


def measure(work, path: Path, small: Path):
    """Return the wall and CPU seconds, the peak megabytes, the longest wait of another thread, and the outcome."""
    work(small)
    waits, done = [0.0], threading.Event()

    def tick() -> None:
        while not done.is_set():
            before = time.perf_counter()
            time.sleep(TICK)
            waits.append(time.perf_counter() - before - TICK)

    ticker = threading.Thread(target=tick)
    ticker.start()
    wall, cpu = time.perf_counter(), time.process_time()
    outcome = work(path)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    done.set()
    ticker.join()
    return wall, cpu, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3 * 1.024, max(waits), outcome


def upload(path: Path, small: Path):
    """Return the same for a data set made over HTTP, with the server's CPU and memory and its slowest health check."""
    with closing(Site(path.parent)) as site, ThreadPoolExecutor(1) as pool:
        api, waits = site.serve("--no-worker"), [0.0]
        api.post("/v1/datasets", content=small.read_bytes()).raise_for_status()
        wall, cpu = time.perf_counter(), sum(api.process.cpu_times()[:2])
        command = ["curl", "-sS", "-X", "POST", "--upload-file", path, str(api.base_url.join("/v1/datasets"))]
        reply = pool.submit(subprocess.check_output, command)
        while wait([reply], timeout=0.1).not_done:
            waits.append(api.get("/health/ready").elapsed.total_seconds())
        wall, cpu = time.perf_counter() - wall, sum(api.process.cpu_times()[:2]) - cpu
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{api.process.pid}/status").read_text())[1]) * 1.024e-3
        return wall, cpu, peak, max(waits), f"{json.loads(reply.result())['n_series']:,} days"


def show(title, wall, cpu, peak, longest_wait, outcome) -> None:
    print(f"{title:34}{wall:8.2f}{cpu:8.2f}{peak:9.0f}{longest_wait * 1e3:9.0f}  {outcome}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--meters", type=int, default=5000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        small, large, century, rows, line = (Path(name) / str(number) for number in range(5))
        write_readings(small, 1000, 2)
        write_readings(large, arguments.rows, arguments.meters)
        century.write_bytes(
            HEADER + b"".join(b"a,%d-01-01 00:%02d,1\n" % (y, m) for y in (1924, 2024) for m in (0, 30))
        )
        write_bomb(rows, b"a,2024-01-01 00:00,1\n", 4)
        write_bomb(line, b"0", 4)
        cases = [
            ("Polars, parse and sum", engine, large),
            ("Reader", reader, large),
            ("Reader, readings a century apart", reader, century),
            ("Reader, 4 GB of one row, gzipped", reader, rows),
            ("Reader, 4 GB of one line, gzipped", reader, line),
        ]
        print(f"{arguments.rows:,} rows, {arguments.meters:,} meters, {large.stat().st_size / 1e6:,.0f} MB")
        print(f"{'':34}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}{'wait ms':>9}")
        for title, work, path in cases:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                show(title, *pool.submit(measure, work, path, small).result())
        show("Upload over HTTP", *upload(large, small))


if __name__ == "__main__":
    main()
