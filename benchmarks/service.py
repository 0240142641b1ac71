"""The service as its clients meet it: start-up, the main job on real days, and the server's CPU per request."""

import json
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks import corpus
from benchmarks.timing import arguments, header, row
from tests.servers import Site
from wordmeter.api.arrow import ARROW, write_arrow

JSON = "application/json"


def as_json(days):
    return json.dumps({"series": np.where(np.isnan(days), None, days.round(3)).tolist()}).encode()


def as_arrow(days):
    return bytes(write_arrow({"values": pa.FixedSizeListArray.from_arrays(days.ravel(), days.shape[1])}, {}))


def server_seconds(api, path, body, media_type, repeats):
    def send():
        api.post(path, content=body, headers={"Content-Type": media_type, "Accept": media_type}).raise_for_status()

    send()
    before = sum(api.process.cpu_times()[:2])
    for _ in range(repeats):
        send()
    return (sum(api.process.cpu_times()[:2]) - before) / repeats


def timed(label, work):
    started = time.monotonic()
    result = work()
    row(label, f"{time.monotonic() - started:.2f}")
    return result


def main():
    days = corpus.days(arguments(__doc__).parse_args().data, "sgsc")
    with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder))) as site:
        site.run("compile")
        header("Step", "Wall s")
        api, body = timed("Start to ready", site.serve), as_json(days)
        dataset = timed(
            f"Upload {len(days):,} days as JSON", lambda: api.post("/v1/datasets", content=body).json()["id"]
        )
        timed("Learn SAXO from them, from request to version", lambda: api.train("homes", dataset))
        small = api.post("/v1/datasets", content=as_json(days[::100])).json()["id"]
        timed("The same from 300 days", lambda: api.train("few", small))

        header("Request", "Days", "Server CPU ms")
        for n_days, repeats in ((1, 3000), (10_000, 40), (100_000, 5)):
            batch = np.resize(days, (n_days, 48))
            for name, path in (("SAXO", "/v1/models/homes/encode"), ("SAX", "/v1/sax")):
                for form, media_type, write in (("JSON", JSON, as_json), ("Arrow", ARROW, as_arrow)):
                    seconds = server_seconds(api, path, write(batch), media_type, repeats)
                    row(f"{name}, {form}", f"{n_days:,}", f"{seconds * 1e3:.2f}")


if __name__ == "__main__":
    main()
