"""Made-up readings for bulk runs, long and wide."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

ZONE = "Europe/London"
SLOTS = [f"{slot // 2:02}:{slot % 2 * 30:02}" for slot in range(48)]


def readings(n_meters=12, first=date(2024, 10, 26), n_days=3, every="30m"):
    """Return readings in time order, by default across the day on which the clocks go back."""
    start = datetime.combine(first, datetime.min.time())
    times = pl.datetime_range(start, start + timedelta(n_days), every, closed="left", time_zone=ZONE, eager=True)
    meters = pl.DataFrame({"meter": [f"m{number:02}" for number in range(n_meters)]})
    frame = times.to_frame("time").join(meters, how="cross", maintain_order="left")
    return frame.with_columns(kwh=np.random.default_rng(0).gamma(2, 0.15, len(frame)).round(3))


def wide(n_meters=60, day=date(2024, 1, 15)):
    days = pl.DataFrame(np.random.default_rng(day.day).gamma(2, 0.15, (n_meters, 48)), SLOTS, orient="row")
    return days.select(pl.int_range(1000, 1000 + n_meters).alias("meter"), pl.lit(day).alias("date"), pl.all())
