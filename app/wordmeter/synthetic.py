"""Generated household-like days, for the demo and the tests. No real meter is behind them."""

from typing import Any

import numpy as np

from wordmeter.series import Batch
from wordmeter.series.batch import to_dates

# Each routine is a list of (hour, width in hours, kWh per half hour) bumps over a standby load.
ROUTINES = {
    "commuter": [(7.0, 0.7, 0.45), (19.5, 1.8, 0.6)],
    "at home": [(8.5, 1.0, 0.3), (13.0, 2.5, 0.4), (18.5, 1.5, 0.45)],
    "night heating": [(2.5, 1.8, 1.3), (7.5, 0.7, 0.3), (19.0, 1.8, 0.4)],
}
AWAY_SHARE = 0.06
FIRST_DAY = np.datetime64("2025-01-06")


def household_days(n_homes: int = 60, n_days: int = 28, seed: int = 0) -> Batch:
    """Return days of 48 half-hourly readings in kWh, labelled by routine and grouped by home."""
    rng, hours = np.random.default_rng(seed), np.arange(48) / 2
    routines = [list(ROUTINES)[home % len(ROUTINES)] for home in range(n_homes)]
    homes = []
    for routine in routines:
        days = np.full((n_days, 48), rng.lognormal(np.log(0.07), 0.4))
        size = rng.lognormal(0, 0.35) * (rng.random((n_days, 1)) > AWAY_SHARE)
        for hour, width, height in ROUTINES[routine]:
            centres, heights = (rng.normal(hour, 0.5, (n_days, 1)), rng.lognormal(np.log(height), 0.3, (n_days, 1)))
            days += size * heights * np.exp(-(((hours - centres) / width) ** 2) / 2)
        homes.append(days * rng.lognormal(0, 0.25, days.shape))
    dates = FIRST_DAY + np.arange(n_days)
    names = [f"synthetic-{home:03}" for home in range(n_homes)]
    return Batch.of(
        np.concatenate(homes).round(3),
        timestamps=np.tile(dates[:, None] + np.arange(48) * np.timedelta64(30, "m"), (n_homes, 1)),
        ids=[f"{name}/{date}" for name in names for date in dates],
        labels=np.repeat(routines, n_days),
        groups=np.repeat(names, n_days).tolist(),
        unit="kWh",
    )


def faulty_readings(n_homes: int, n_days: int) -> dict[str, Any]:
    """Return such days as the columns of a file. On the last day one meter sticks, one dies and one spikes."""
    days = household_days(n_homes, n_days)
    values = days.values.reshape(n_homes, n_days, 48).copy()
    values[0, -1, 18:34], values[1, -1, 24:], values[2, -1, 29:31] = 1.8, 0.0, 6.0
    times = to_dates(days.clock_times()).astype("datetime64[m]").astype(str)
    return {"meter": np.asarray(days.groups, str).repeat(48), "time": times, "kWh": values.ravel()}


def example_day() -> list[float]:
    """Return one synthetic day, for examples."""
    day: list[float] = household_days(n_homes=1, n_days=1, seed=1).values.round(2).tolist()
    return day
