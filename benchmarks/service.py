"""The server's CPU per request, beside a FastAPI route that only parses the same body, and its latency under wrk."""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil
import pyarrow as pa

from benchmarks import corpus
from benchmarks.timing import arguments, cpu_seconds, header, row
from tests.servers import Site, eventually, free_port
from wordmeter import Client, load_model
from wordmeter.api.intake.arrow import ARROW, write_arrow

JSON = "application/json"
ROUNDS = 5
WRK_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("{body}", "rb"):read("*a")
wrk.headers["Content-Type"] = "{media_type}"
wrk.headers["Accept"] = "{media_type}"
done = function(summary, latency)
  io.write(string.format("RESULT %d %d %d %d %d", summary.requests, summary.errors.status, summary.duration,
    latency:percentile(50), latency:percentile(99)))
end
"""


def as_json(days):
    return json.dumps({"series": np.where(np.isnan(days), None, days.round(3)).tolist()}).encode()


def as_arrow(days):
    return bytes(write_arrow({"values": pa.FixedSizeListArray.from_arrays(days.ravel(), days.shape[1])}, {}))


def wrk(process, url, body, media_type=JSON, seconds=1, connections=1):
    """Return the server's CPU per request in ms, the requests a second, and p50 and p99 in ms."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "body").write_bytes(body)
        Path(folder, "post.lua").write_text(WRK_SCRIPT.format(body=f"{folder}/body", media_type=media_type))
        before = sum(process.cpu_times()[:2])
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", f"{folder}/post.lua", url]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    # A request that wrk left in flight is counted as half of one.
    spent, (count, errors, micros, p50, p99) = sum(process.cpu_times()[:2]) - before, _numbers(output)
    assert not errors, output
    time.sleep(2e-6 * p99)
    return spent / (count + connections / 2) * 1e3, count / micros * 1e6, p50 / 1e3, p99 / 1e3


def _numbers(output):
    return map(int, re.search("RESULT (.*)", output)[1].split())


@contextmanager
def bare_server():
    port = free_port()
    options = ["--port", str(port), "--no-access-log", "--log-level", "warning"]
    process = psutil.Popen([sys.executable, "-m", "uvicorn", "benchmarks.bare_route:app", *options])
    try:
        eventually(lambda: httpx.get(f"http://127.0.0.1:{port}/openapi.json", trust_env=False))
        yield process, f"http://127.0.0.1:{port}/parse"
    finally:
        process.terminate()


def timed(label, work):
    started = time.monotonic()
    result = work()
    row(label, f"{time.monotonic() - started:.2f}")
    return result


def main():
    days = corpus.days(arguments(__doc__).parse_args().data, "sgsc")
    with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder))) as site, bare_server() as bare:
        site.run("compile")
        header("Step", "Wall s")
        api, body = timed("Start to ready", site.serve), as_json(days)
        dataset = timed(
            f"Upload {len(days):,} days as JSON", lambda: api.post("/v1/datasets", content=body).json()["id"]
        )
        timed("Learn SAXO from them, from request to version", lambda: api.train("homes", dataset))
        small = api.post("/v1/datasets", content=as_json(days[::100])).json()["id"]
        timed("The same from 300 days", lambda: api.train("few", small))
        whole = days[~np.isnan(days).any(axis=1)][::100]
        api.train("classes", api.upload(whole, labels=(whole.sum(axis=1) > 10).astype(int).tolist()), "hcw")

        def own(path):
            return api.process, f"{api.base_url}/v1/{path}"

        header("Request", "Server CPU ms", "The bare route's", "Ratio")
        for n_days, seconds in ((1, 1), (10_000, 2)):
            batch = days[1 : n_days + 1]
            runs = {"bare": (*bare, as_json(batch), JSON)} | {
                f"{name}, {form}": (*own(path), write(batch), media_type)
                for name, path in (("SAXO", "models/homes/encode"), ("SAX", "sax"))
                for form, media_type, write in (("JSON", JSON, as_json), ("Arrow", ARROW, as_arrow))
            }
            yardstick, *costs = np.median([[wrk(*run, seconds)[0] for run in runs.values()] for _ in range(ROUNDS)], 0)
            for label, cost in zip(list(runs)[1:], costs, strict=True):
                row(f"{label}, {n_days:,}", f"{cost:.3f}", f"{yardstick:.3f}", f"{cost / yardstick:.3f}")
        Client(str(api.base_url)).export("homes", Path(folder, "homes"))
        model = load_model(Path(folder, "homes"))
        accepted = model.accept(batch)
        print(f"\nThe SAXO kernel alone takes {cpu_seconds(lambda: model.encode(accepted))[0] * 1e3:.2f} ms on those.")

        header("One day as JSON", "Connections", "Requests a second", "p50 ms", "p99 ms")
        servers = {"The bare route": bare, "SAXO": own("models/homes/encode"), "HCW": own("models/classes/predict")}
        for label, server in servers.items():
            for connections in (1, 16):
                _, rate, p50, p99 = wrk(*server, as_json(days[1:2]), JSON, 4, connections)
                row(label, connections, f"{rate:,.0f}", f"{p50:.2f}", f"{p99:.2f}")


if __name__ == "__main__":
    main()
