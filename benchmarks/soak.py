"""Mixed load on a local service: errors, the latency of small requests beside large ones, and memory over time."""

import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks import corpus
from benchmarks.service import as_arrow, as_json
from benchmarks.timing import arguments, header, row
from tests.servers import Site
from wordmeter.api.intake.arrow import ARROW

SAMPLES = 10


def clients(api, days):
    """Return each client's one step, with its pause between steps."""
    one, many, arrow, few = as_json(days[:1]), as_json(days[:10_000]), as_arrow(days[:10_000]), as_json(days[::100])
    file, encode = (
        b"\n".join(b",".join(b"%.3f" % value for value in day) for day in days[:500]),
        "/v1/models/homes/encode",
    )

    def train_and_delete():
        dataset = api.post("/v1/datasets", content=few).json()["id"]
        ref = f"/v1/models/homes@{api.train('homes', dataset)}"
        api.post(f"{ref}/encode", content=one).raise_for_status()
        api.delete(ref).raise_for_status()
        return api.delete(f"/v1/datasets/{dataset}")

    return {
        "One day": (lambda: api.post(encode, content=one), 0.02),
        "Readiness": (lambda: api.get("/health/ready"), 0.1),
        "10,000 days, JSON": (lambda: api.post(encode, content=many), 0.5),
        "10,000 days, Arrow": (lambda: api.post(encode, content=arrow, headers={"Content-Type": ARROW}), 0.3),
        "500 days, CSV": (lambda: api.post(encode, content=file), 2),
        "A picture": (lambda: api.post("/v1/models/homes/plot", content=one), 10),
        "Upload, train, use, delete": (train_and_delete, 5),
    }


def repeat(step, pause, until):
    latencies, statuses = [], Counter()
    while (started := time.monotonic()) < until:
        statuses[step().status_code] += 1
        latencies.append(time.monotonic() - started)
        time.sleep(pause)
    return np.quantile(latencies, [0.5, 0.99]) * 1e3, statuses


def main():
    parser = arguments(__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    options = parser.parse_args()
    days = corpus.days(options.data, "swiss")
    with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder))) as site, ThreadPoolExecutor(8) as pool:
        api = site.serve()
        api.train("homes", api.post("/v1/datasets", content=as_json(days[::10])).json()["id"])
        until = time.monotonic() + options.seconds
        runs = {name: pool.submit(repeat, *client, until) for name, client in clients(api, days).items()}
        header("Seconds", "API MB", "Worker and child MB")
        for sample in range(1, SAMPLES + 1):
            time.sleep(options.seconds / SAMPLES)
            sizes = [own.memory_info().rss / 2**20 for own in (api.process, *api.process.children(recursive=True))]
            row(f"{sample * options.seconds / SAMPLES:.0f}", f"{sizes[0]:.0f}", f"{sum(sizes[1:]):.0f}")
        header("Client", "Statuses", "p50 ms", "p99 ms")
        for name, run in runs.items():
            latencies, statuses = run.result()
            row(name, dict(statuses), *(f"{latency:.1f}" for latency in latencies))


if __name__ == "__main__":
    main()
