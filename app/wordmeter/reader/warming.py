"""Load the reader's kernels before the first request needs them."""

import pyarrow as pa

from wordmeter.reader.read import read_series


def warm_up() -> None:
    """Run every kernel once on a table in memory, which compiles it or loads it from the cache."""
    # A named register, with a label, across the hour that repeats takes every path that has a kernel.
    rows = [
        {"meter": "a", "time": f"2024-10-27 {hour:02}:00", "kwh": 1000 + at, "class": "b"}
        for at, hour in enumerate((0, 1, *range(1, 10)))
    ]
    read_series(pa.Table.from_pylist(rows), timezone="Europe/London", label_column="class")
