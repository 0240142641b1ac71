"""Similar days beside an exact scan, and what words cost and keep beside SAX and Parquet."""

import io
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from timeit import timeit

import numba
import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks import corpus
from benchmarks.timing import arguments, cpu_seconds, header, row
from tests.servers import Site
from wordmeter import SAX, SAXO, Client
from wordmeter.analysis import Collection

K, N_QUERIES, BATCH = 10, 200, 25


def homes_apart(folder, name):
    """Return the whole days of three homes in four, and those of the others."""
    days, meters = corpus.days(folder, name), corpus.meters(folder, name)
    whole, others = ~np.isnan(days).any(axis=1), np.isin(meters, np.unique(meters)[::4])
    return days[whole & ~others], days[whole & others]


def scan(values, norms, queries):
    """The quickest exact scan that numpy has: a matrix product in single precision."""
    squares = queries.astype(np.float32) @ values.T
    squares *= -2
    squares += norms
    return np.argpartition(squares, K, axis=1)[:, :K]


def search(folder, n_days):
    header("Days", "Perturbed", "Recall", "Indexing s", "Asked", "Ours ms", "Scan ms", "Times faster")
    for name in corpus.METER_SETS:
        stored, others = homes_apart(folder, name)
        model, rng = SAXO().fit(stored), np.random.default_rng(0)
        queries = others[rng.choice(len(others), N_QUERIES, replace=False)]
        for label, noise, shift in (("5% noise", 0.05, 0), ("20% noise, scaled, shifted", 0.2, 2)):
            fleet = Collection.of(model, corpus.perturbed(stored, n_days, rng, noise, shift))
            values = fleet.days.values
            started = time.process_time()
            fleet.similar(queries[:1])
            indexing, norms = time.process_time() - started, np.square(values).sum(axis=1)
            true = np.concatenate([scan(values, norms, some) for some in np.split(queries, N_QUERIES // BATCH)])
            # Days at the same distance, such as empty ones, are all true neighbours.
            furthest = np.linalg.norm(values[true] - queries[:, None], axis=2).max(axis=1, keepdims=True)
            found = np.array([[day.distance for day in days] for days in fleet.similar(queries, K)])
            recall = f"{(found <= furthest * (1 + 1e-6)).mean():.1%}"
            for asked, parts in (("singly", np.split(queries[:BATCH], BATCH)), (f"by {BATCH}", [queries[:BATCH]])):
                ours, theirs = cpu_seconds(
                    lambda: [fleet.similar(part, K) for part in parts],  # noqa: B023
                    lambda: [scan(values, norms, part) for part in parts],  # noqa: B023
                    repeats=1,
                )
                times = (f"{seconds / BATCH * 1e3:.2f}" for seconds in (ours, theirs))
                row(name, label, recall, f"{indexing:.1f}", asked, *times, f"{theirs / ours:.0f}")


def served(folder, n_days):
    """Ask a server for one day's neighbours at a time, and then again after a small addition."""
    stored, others = homes_apart(folder, "sgsc")
    rng = np.random.default_rng(0)
    values = corpus.perturbed(stored, n_days, rng, 0.05, 0).astype(np.float32)
    queries, norms = others[rng.choice(len(others), N_QUERIES, replace=False)], np.square(values).sum(axis=1)
    header("Over HTTP, with the client", "Wall ms", "Times faster than the scan")
    with tempfile.TemporaryDirectory() as home, closing(Site(Path(home))) as site:
        client = Client(str(site.serve().base_url))
        fleet = client.collect(client.train("homes", stored), values)

        def milliseconds(ask, days):
            return np.median([timeit(partial(ask, day[None]), number=1) for day in days]) * 1e3

        ask = partial(client.similar, fleet)
        row("The first query", f"{milliseconds(ask, queries[:1]):,.0f}", "")
        ours, theirs = milliseconds(ask, queries), milliseconds(partial(scan, values, norms), queries[:BATCH])
        row("One query", f"{ours:.1f}", f"{theirs / ours:.0f}")
        client.add(fleet, others[:1000])
        row("The first after adding 1,000 days", f"{milliseconds(ask, queries[:1]):,.0f}", "")


def parquet_bytes(table):
    table.write_parquet(file := io.BytesIO(), compression="zstd", statistics=False)
    return f"{file.tell() / len(table):.1f}"


def storage(folder):
    header("Days", "Form", "Bytes a day", "Error kWh", "Within the band")
    for name in corpus.METER_SETS:
        stored, others = homes_apart(folder, name)
        row(name, "Readings, zstd Parquet", parquet_bytes(pl.DataFrame({"values": others})), 0, "")
        row(name, "One mean curve", 0, f"{np.sqrt(np.mean((others - stored.mean(axis=0)) ** 2)):.3f}", "")
        saxo = SAXO().fit(stored)
        size = len(saxo.alphabet_sizes_)
        for label, model in {
            f"SAXO, default: {size} letters": saxo,
            f"SAX, {size} letters of 26, on the readings' quantiles": SAX(size, 26, "none", "quantile").fit(stored),
            "SAXO, 16 letters": SAXO(word_size=16).fit(stored),
            "SAX, default: 8 letters of 8, normalised": SAX().fit(stored),
        }.items():
            words = model.words(others)
            typical, low, high = Collection.of(model, stored).decode(words)
            error, within = np.sqrt(np.nanmean((others - typical) ** 2)), ((low <= others) & (others <= high)).mean()
            row(name, label, parquet_bytes(pl.DataFrame({"word": words})), f"{error:.3f}", f"{within:.0%}")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("n_days", type=int, nargs="?", default=2_000_000)
    given = parser.parse_args()
    numba.config.NUMBA_NUM_THREADS = 1
    with threadpool_limits(1):
        search(given.data, given.n_days)
        served(given.data, given.n_days)
    storage(given.data)
