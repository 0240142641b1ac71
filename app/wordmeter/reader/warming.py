"""Load the reader's kernels before the first request needs them."""

from datetime import datetime

import pyarrow as pa

from wordmeter.reader.read import read_series


def warm_up() -> None:
    """Run every kernel once on tables in memory, which compiles it or loads it from the cache."""
    # A named register, with a label, across the hour that repeats takes every path of a table that has a kernel.
    rows = [
        {"meter": "a", "time": f"2024-10-27 {hour:02}:00", "kwh": 1000 + at, "class": "b"}
        for at, hour in enumerate((0, 1, *range(1, 10)))
    ]
    read_series(pa.Table.from_pylist(rows), timezone="Europe/London", label_column="class")
    read_series(pa.table({"values": [[0, 1]], "timestamps": [[datetime(2024, 1, 1, hour) for hour in (0, 1)]]}))
