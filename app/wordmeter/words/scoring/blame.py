"""From the traits that raise one series' score to the stretches of time that are to blame."""

from typing import NamedTuple

import numpy as np

from wordmeter.kernels import Floats
from wordmeter.words.scoring.traits import COSINE, CREST, FLOOR, N_FRAMES, PEAK, SINE, STILLNESS, Singles, frames_of

MOST_STRETCHES, LEAST_SHARE = 3, 0.1
# A slot extends a stretch only if it bears this share of the mean blame.
WORTH_A_SLOT = 0.4
# Readings that come this far from the expected value towards the peak or the floor are part of it.
NEAR_EXTREME = 0.75
# Fewer equal readings than this happen all the time.
SHORTEST_STANDSTILL = 4


class Stretch(NamedTuple):
    """The slots from `first` up to `stop`."""

    first: int
    stop: int
    observed: float
    expected: float
    constant: bool
    share: float


def stretches(values: Singles, expected: Floats, parts: Floats) -> list[Stretch]:
    """Return the runs of slots that bear most of the traits' parts, strongest first. Each is high or low as a whole."""
    seen = ~np.isnan(values)
    if not parts.any():
        return []
    excess, still = np.where(seen, values - expected, 0), _longest_standstill(values)
    blame = _blame(np.where(seen, values, expected), expected, still, parts) * seen
    blame, signs = blame / parts.sum(), np.sign(excess)
    if still.stop - still.start >= SHORTEST_STANDSTILL:
        signs[still] = np.sign(excess[still].sum())
    found: list[Stretch] = []
    gains = np.outer([1, -1], np.where(signs, signs, 1) * blame) - WORTH_A_SLOT * seen / seen.sum()
    while len(found) < MOST_STRETCHES:
        gain, first, stop = max(map(_best_run, gains))
        share, own = float(blame[first:stop].sum()), first + np.flatnonzero(seen[first:stop])
        if gain <= 0 or (found and share < LEAST_SHARE):
            break
        n_still = min(stop, still.stop) - max(first, still.start)
        constant = n_still >= max(SHORTEST_STANDSTILL, len(own) / 2)
        means = float(values[own].mean(dtype=float)), float(expected[own].mean())
        found.append(Stretch(int(own[0]), int(own[-1]) + 1, *means, constant, min(share, 1.0)))
        # No later run gains by crossing this one.
        gains[:, first:stop] = -2
    return sorted(found, key=lambda stretch: -stretch.share)


def _blame(values: Floats, expected: Floats, still: slice, parts: Floats) -> Floats:
    """Share out each trait's part among the slots that cause it."""
    excess, blame = values - expected, np.zeros(len(values))
    for part, (first, stop) in zip(parts[:N_FRAMES], frames_of(len(values)), strict=True):
        own = excess[first:stop]
        blame[first:stop] += part * _shares(own * np.sign(own.sum()))
    # When the load is heavy is a matter of the frames. So is a peak that is too low, or a floor that is too high.
    everywhere = _shares(blame)
    blame += (parts[COSINE] + parts[SINE]) * everywhere
    blame += parts[CREST] * _near_extreme(values, expected)
    blame += parts[PEAK] * (_near_extreme(values, expected) if excess.max() > -excess.min() else everywhere)
    blame += parts[FLOOR] * (_near_extreme(-values, -expected) if excess.sum() < 0 else everywhere)
    blame[still] += parts[STILLNESS] / (still.stop - still.start)
    return blame


def _shares(weights: Floats) -> Floats:
    weights = np.maximum(weights, 0)
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))


def _near_extreme(values: Floats, expected: Floats) -> Floats:
    top = values.argmax()
    return _shares(1.0 * (values >= values[top] - (1 - NEAR_EXTREME) * abs(values[top] - expected[top])))


def _longest_standstill(values: Singles) -> slice:
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1], True])
    longest = np.diff(starts).argmax()
    return slice(int(starts[longest]), int(starts[longest + 1]))


def _best_run(gains: Floats) -> tuple[float, int, int]:
    """Return the largest sum of a run of gains, with the run's first slot and the slot after its last."""
    totals = np.r_[0, gains.cumsum()]
    stop = int((totals - np.minimum.accumulate(totals)).argmax())
    first = int(totals[: stop + 1].argmin())
    return float(totals[stop] - totals[first]), first, stop
