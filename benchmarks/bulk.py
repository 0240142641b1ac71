"""`wordmeter bulk` on one day of many meters, resampled from real days, beside Dask with pyts. Needs pyts."""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks import corpus
from benchmarks.timing import arguments, header, row
from wordmeter import SAX, SAXO
from wordmeter.model_file import save_model
from wordmeter.series import Batch

METERS_PER_FILE = 500_000
TIMES = np.datetime64("2025-01-15", "ms") + np.arange(48) * np.timedelta64(30, "m")
SLOTS = [f"{slot // 2:02}:{slot % 2 * 30:02}" for slot in range(48)]
# The peer checks nothing, takes each row for a whole day, and reads gaps as zeros, since pyts refuses them.
PEER = """
import sys, warnings
from pathlib import Path
import polars as pl
from distributed import Client

def encode(path, target):
    from pyts.approximation import PiecewiseAggregateApproximation, SymbolicAggregateApproximation
    from pyts.preprocessing import StandardScaler
    warnings.simplefilter("ignore")
    frame = pl.read_parquet(path)
    days = StandardScaler().transform(frame.drop("meter", "date").fill_nan(0).to_numpy())
    means = PiecewiseAggregateApproximation(window_size=None, output_size=8).transform(days)
    letters = SymbolicAggregateApproximation(n_bins=8, strategy="normal").transform(means)
    words = pl.Series(letters.copy(order="C").view("U8").ravel())
    frame.select(id=pl.format("{}/{}", "meter", "date"), word=words).write_parquet(target / path.name)

if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:])
    target.mkdir()
    with Client(threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", memory_limit=0) as client:
        client.gather(client.map(encode, sorted(source.iterdir()), target=target))
"""


def write_wide(folder: Path, days: np.ndarray, n_meters: int) -> None:
    """Write a row for each meter. The ids have 13 digits, and are in no order."""
    rng = np.random.default_rng(0)
    ids = rng.permutation(n_meters) + 10**12
    for first in range(0, n_meters, METERS_PER_FILE):
        meters = pl.Series("meter", ids[first : first + METERS_PER_FILE]).cast(pl.String)
        frame = pl.DataFrame(days[rng.integers(len(days), size=len(meters))], SLOTS, orient="row")
        frame.select(meters, pl.lit(TIMES[0].item().date()).alias("date"), pl.all()).write_parquet(
            folder / f"{first}.parquet"
        )


def write_long(folder: Path, days: np.ndarray, n_meters: int) -> None:
    """Write a file for each half hour, so that every day spans 48 files."""
    rng = np.random.default_rng(0)
    meters, chosen = (
        pl.Series(rng.permutation(n_meters) + 10**12).cast(pl.String),
        rng.integers(len(days), size=n_meters),
    )
    for slot, stamp in enumerate(TIMES):
        frame = pl.DataFrame({"meter": meters, "time": np.full(n_meters, stamp), "kwh": days[chosen, slot]})
        frame.write_parquet(folder / f"{slot}.parquet")


def measure(name: str, *command) -> None:
    """Run a command that ends with its output folder, and print its time and the peak memory of all its processes."""
    started, cpu, peak = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), 0
    process = psutil.Popen([sys.executable, *map(str, command)], stderr=subprocess.PIPE, text=True)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.1)
    seconds, cpu = time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu
    if process.returncode:
        sys.exit(process.stderr.read())
    n_days = pl.scan_parquet(command[-1]).select(pl.len()).collect().item()
    row(name, f"{n_days:,}", f"{seconds:.1f} s", f"{cpu:.1f} s", f"{peak / 1e6:,.0f} MB")


def main():
    parser = arguments(__doc__)
    parser.add_argument(
        "--meters", type=int, default=2_000_000, help="in the wide folder; 35 million take 3 GB of disk"
    )
    parser.add_argument("--long-meters", type=int, default=1_000_000, help="in the long folder")
    given = parser.parse_args()
    days = np.concatenate([corpus.days(given.data, name) for name in ("sgsc", "lcl", "swiss")]).round(3)
    days = days[~np.isnan(days).all(axis=1)]
    with tempfile.TemporaryDirectory() as scratch:
        model, peer, wide, long = (Path(scratch, name) for name in ("saxo.safetensors", "peer.py", "wide", "long"))
        learned = days[::20]
        save_model(SAXO(word_size=8, random_state=0).fit(Batch.of(learned, timestamps=[TIMES] * len(learned))), model)
        peer.write_text(PEER)
        for folder, write, n_meters in (wide, write_wide, given.meters), (long, write_long, given.long_meters):
            folder.mkdir()
            write(folder, days, n_meters)
        subprocess.run([sys.executable, "-m", "wordmeter", "compile"], check=True)
        header("Work", "Days", "Wall time", "CPU time", "Peak memory")
        measure("SAXO, wide", "-m", "wordmeter", "bulk", model, wide, Path(scratch, "wide-words"))
        save_model(SAX().fit(days), sax := Path(scratch, "sax.safetensors"))
        measure("SAX, wide", "-m", "wordmeter", "bulk", sax, wide, Path(scratch, "sax-words"))
        measure("Dask, Polars and pyts's SAX, wide", peer, wide, Path(scratch, "peer-words"))
        measure(
            "SAXO, long, a file for each half hour", "-m", "wordmeter", "bulk", model, long, Path(scratch, "long-words")
        )


if __name__ == "__main__":
    main()
