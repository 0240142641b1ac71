"""How far each series lies from its own meter's past."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordmeter.kernels import Floats, Ints, Table, frozen, inlined, kernel
from wordmeter.series.batch import FIRST_DATE, SECONDS_PER_DAY
from wordmeter.words.scoring.traits import N_TRAITS

# Each day of a meter weighs this much less than its next, so the past is about a month and follows the seasons.
DECAY = 0.96
# Five days weigh just over this.
LEAST_PAST = 4.5
# A meter's squares include one day that varies as the fleet does, so that like days do not make a small change vast.
PRIOR_SQUARES = 1.0
# A day enters the past as no further out than this many deviations, so that one fault does not hide the next.
FENCE = 4.0

DAY_BITS = 24
UNDATED = 2**DAY_BITS - 1
# A meter's past is a table with these rows, and a column for each trait.
N_STATISTICS = 5
WEIGHT, SUM, SQUARES, MEAN, DEVIATION = range(N_STATISTICS)


class Ledger(NamedTuple):
    """Series' traits, and their order by meter and day."""

    traits: Table
    """In deviations from the fleet's."""
    order: Ints
    keys: Ints
    """The meter and the day of each row in `order`, as one rising number. A meter's undated series come last."""

    @classmethod
    def of(cls, traits: Table, meters: NDArray[np.int32], starts: Floats) -> "Ledger":
        """Put series in order."""
        keys = _keys(frozen(meters, np.int32), frozen(starts, np.float64))
        order = keys.argsort()
        return cls(traits, order, keys[order])


@kernel
def _keys(meters: NDArray[np.int32], starts: Floats) -> Ints:
    keys = np.empty(len(meters), np.int64)
    for row in range(len(keys)):
        day = int((starts[row] - FIRST_DATE) / SECONDS_PER_DAY) if starts[row] == starts[row] else UNDATED
        keys[row] = (np.int64(meters[row]) << DAY_BITS) + day
    return keys


def against_past(days: Ledger, history: Ledger) -> Table:
    """Return each day's traits in deviations from its meter's past, or NaN where there is too little of that."""
    deviations = np.empty(days.traits.shape, np.float32)
    _walk(days, history, days is history, deviations, np.empty((0, N_TRAITS), np.float32))
    return deviations


def usual_traits(days: Ledger, history: Ledger) -> Table:
    """Return the means that those deviations are measured from."""
    means = np.empty(days.traits.shape, np.float32)
    _walk(days, history, days is history, np.empty_like(means), means)
    return means


@kernel
def _walk(days: Ledger, history: Ledger, same: bool, deviations: Table, means: Table) -> None:
    """Go through each meter's days in order, taking in the history that comes before each."""
    past, others = np.empty((N_STATISTICS, N_TRAITS)), np.empty((N_STATISTICS, N_TRAITS))
    meter, read, first_undated = -2, 0, 0
    for place in range(len(days.keys)):
        key, row = days.keys[place], days.order[place]
        if key >> DAY_BITS != meter:
            meter = key >> DAY_BITS
            past[:MEAN], past[MEAN:] = 0.0, np.nan
            while read < len(history.keys) and history.keys[read] >> DAY_BITS < meter:
                read += 1
            first_undated = read
        undated = key & UNDATED == UNDATED
        while meter >= 0 and read < len(history.keys) and history.keys[read] < key + undated:
            if history.keys[read] & UNDATED == UNDATED:
                _take_in(past, history.traits, history.order[read], 1.0, 1.0, np.inf)
            else:
                _take_in(past, history.traits, history.order[read], 1.0, DECAY, FENCE)
                first_undated = read + 1
            read += 1
        # An undated series has now met its whole meter, and must not be measured against itself.
        if undated and meter >= 0 and (same or _among(days.traits, row, history, first_undated, read)):
            for statistic in range(N_STATISTICS):
                for trait in range(N_TRAITS):
                    others[statistic, trait] = past[statistic, trait]
            _take_in(others, days.traits, row, -1.0, 1.0, np.inf)
            _compare(others, days.traits, row, deviations, means)
        else:
            _compare(past, days.traits, row, deviations, means)


@inlined
def _take_in(past: Floats, traits: Table, row: int, weight: float, decay: float, fence: float) -> None:
    for trait in range(N_TRAITS):
        value, mean, reach = np.float64(traits[row, trait]), past[MEAN, trait], fence * past[DEVIATION, trait]
        seen = value == value
        # With too little past, the mean is NaN and neither comparison holds.
        value = mean + reach if value > mean + reach else value
        value = mean - reach if value < mean - reach else value
        kept, added, value = decay if seen else 1.0, weight if seen else 0.0, value if seen else np.float64(0)
        count = past[WEIGHT, trait] = past[WEIGHT, trait] * kept + added
        total = past[SUM, trait] = past[SUM, trait] * kept + added * value
        squares = past[SQUARES, trait] = past[SQUARES, trait] * kept + added * value * value
        mean = total / count
        variance = (abs(squares - total * mean) + PRIOR_SQUARES) / count
        past[MEAN, trait] = mean if count > LEAST_PAST else np.nan
        past[DEVIATION, trait] = np.sqrt(variance)


@inlined
def _compare(past: Floats, traits: Table, row: int, deviations: Table, means: Table) -> None:
    for trait in range(N_TRAITS):
        deviations[row, trait] = (traits[row, trait] - past[MEAN, trait]) / past[DEVIATION, trait]
    for trait in range(N_TRAITS if len(means) else 0):
        means[row, trait] = past[MEAN, trait]


@kernel
def _among(traits: Table, row: int, history: Ledger, first: int, stop: int) -> bool:
    """Say whether a run of the history has a series with the very same traits."""
    for other in history.order[first:stop]:
        for trait in range(N_TRAITS):
            own, theirs = traits[row, trait], history.traits[other, trait]
            if own != theirs and (own == own or theirs == theirs):
                break
        else:
            return True
    return False
