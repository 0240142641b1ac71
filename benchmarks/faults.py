"""Put faults of varied sizes and lengths into days of 48 half-hourly readings."""

import numpy as np


def _stretch(rng, shortest, longest):
    """Return a random run of slots."""
    length = rng.integers(shortest, longest + 1)
    start = rng.integers(48 - length + 1)
    return slice(start, start + length)


def stuck_high(day, rng):
    """For 3 to 16 hours, the load stays at 0.8 to 3 times the day's peak. Half of the time it wavers by 5%."""
    run = _stretch(rng, 6, 32)
    day[run] = np.nanmax(day) * rng.uniform(0.8, 3) * rng.normal(1, rng.choice([0, 0.05]), run.stop - run.start)


def flat_zero(day, rng):
    """Nothing is counted for 3 to 24 hours."""
    day[_stretch(rng, 6, 48)] = 0


def halved_use(day, rng):
    """Only 40 to 60% is counted: all day as a rule, and else for at least 12 hours."""
    day[_stretch(rng, rng.choice([24, 48, 48]), 48)] *= rng.uniform(0.4, 0.6)


def spike(day, rng):
    """One or two readings are 2 to 8 times the day's peak."""
    day[_stretch(rng, 1, 2)] = np.nanmax(day) * rng.uniform(2, 8)


def night_and_day_swapped(day, rng):
    """The clock is off by 10 to 14 hours."""
    day[:] = np.roll(day, rng.integers(20, 29))


FAULTS = (stuck_high, flat_zero, halved_use, spike, night_and_day_swapped)


def with_faults(days, share, rng):
    """Return a copy with a fault in a share of the days that have any use, and each day's fault, or -1."""
    days, kinds = days.copy(), np.full(len(days), -1)
    rows = rng.choice(np.flatnonzero(np.nansum(days, axis=1) > 0), round(share * len(days)), replace=False)
    kinds[rows] = np.arange(len(rows)) % len(FAULTS)
    for row in rows:
        FAULTS[kinds[row]](days[row], rng)
    return days.round(3), kinds
