"""How far apart the readings are, and where on that grid each time lies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wordmeter.kernels import Floats, Ints, kernel
from wordmeter.reader import vocabulary as words
from wordmeter.reader.codes import Codes
from wordmeter.reader.dates import DAY, HOUR, MINUTE
from wordmeter.reader.options import Stamp
from wordmeter.reader.readings import Readings
from wordmeter.reader.scan import Scan

STEPS = np.array(
    [1, 2, 5, 10, 15, 20, 30]
    + [minutes * MINUTE for minutes in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)]
    + [hours * HOUR for hours in (1, 2, 3, 4, 6, 8, 12, 24)]
)
# A meter's clock may slip by this share of a step. Neighbouring steps differ by more than twice as much.
SLIP = 0.08
# A step is established by this many readings in unbroken runs of it.
MIN_RUN_READINGS = 6
# Readings keep to a step if this share of them lie on its grid, and this share are one step apart.
ON_GRID, ONE_APART = 0.9, 0.2
OFF_GRID = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Grid:
    """The finest step that the readings keep to."""

    step: int
    starts: Ints
    """For each stamp, the start of the step that it stands for, on the local clock. Or `OFF_GRID`."""
    loose: bool = False
    """Whether the readings keep to no step, so that a slot takes however many fall in it."""


def own_step(readings: Readings) -> tuple[int, float] | None:
    """Return the readings' step and how far past its multiples they lie, or None if they are irregular."""
    clock = readings.stamps.clock
    apart, in_runs, uses, n_pairs = _count_gaps(readings.offsets, readings.places, clock)
    established = np.flatnonzero(in_runs >= MIN_RUN_READINGS)
    common = np.flatnonzero(apart >= max(1, ONE_APART * n_pairs))
    for index in [*established, *common]:
        step = int(STEPS[index])
        phase = _phase(clock, uses, step)
        on_grid = uses[_on_grid(clock - phase, step)].sum() >= ON_GRID * uses.sum() - (index in established)
        # Any times lie on a grid that is fine enough, so most gaps must be this step or an established multiple.
        explained = apart[index] + apart[established[STEPS[established] > step]].sum()
        if on_grid and explained >= (ONE_APART if step > MINUTE else 0.5) * n_pairs:
            return step, phase
    return None


def find_stamp(readings: Readings, spacing: tuple[int, float] | None, scan: Scan) -> Stamp:
    """Return which end of its interval a time is, from the options or else from what the file shows."""
    stamps, names, options, report = readings.stamps, scan.columns.times, scan.options, scan.report
    if stamps.fixed:
        report.stamp = stamps.shown
        return "start"
    step, phase = spacing or (DAY, 0.0)
    says_start = any(words.says(words.START, name) for name in names)
    # Times that a spreadsheet adds up start on the step, and slip to just before it.
    drifts = not stamps.clock.min() % step
    spans_days = step < DAY and _spans_days_by_ends(readings, step)
    evidence = {
        "The header says so": any(words.says(words.END, name) for name in names) and not says_start,
        "The header is that of Enedis": list(map(words.plain, names)) == ["horodate"],
        "The file has the time 24:00": stamps.shown == "end",
        "The times fall just before each step": step > 2 * MINUTE and phase in (-1, -MINUTE) and not drifts,
        "Every meter starts one step after midnight and stops at midnight": spans_days and not says_start,
    }
    reason = next((reason for reason, found in evidence.items() if found), None)
    if reason and options.stamp is None:
        report.notes.append(f"{reason}, so a time ends its interval. `stamp=start` overrides that.")
    report.stamp = options.stamp or ("end" if reason else "start")
    return report.stamp


def make_grid(readings: Readings, step: int, phase: float | None, stamp: Stamp) -> Grid:
    """Place the stamps on a step's grid. With no phase, they are irregular, and fall where they may."""
    clock = readings.stamps.closing if stamp == "end" else readings.stamps.clock
    if phase is None:
        steps = np.ceil(clock / step) - 1 if stamp == "end" else clock // step
        return Grid(step, steps.astype(np.int64) * step, loose=True)
    # A day's reading belongs to its date, at whatever hour it was taken.
    shift = step if step == DAY and phase < -MINUTE else 0
    steps = np.rint((clock - phase - shift) / step).astype(np.int64) - (stamp == "end")
    return Grid(step, np.where(_on_grid(clock - phase, step), steps * step, OFF_GRID))


def _phase(clock: Floats, uses: Ints, step: int) -> float:
    """Return the usual time past a multiple of the step, from minus half a step up to half a step."""
    past = clock % step
    distinct, which = np.unique(past.round(), return_inverse=True)
    weights = np.bincount(which, uses)
    if weights.max() > ON_GRID * weights.sum():
        usual = distinct[weights.argmax()]
    else:
        usual = np.angle((uses * np.exp(2j * np.pi * past / step)).sum()) / (2 * np.pi) * step % step
    return float(usual - step if usual > step / 2 else usual)


def _on_grid(clock: Floats, step: int) -> NDArray[np.bool_]:
    return abs(clock / step - np.rint(clock / step)) <= SLIP


def _spans_days_by_ends(readings: Readings, step: int) -> bool:
    filled = np.diff(readings.offsets) > 0
    first = readings.stamps.clock[readings.places[readings.offsets[:-1][filled]]]
    last = readings.stamps.clock[readings.places[readings.offsets[1:][filled] - 1]]
    return bool(((first % DAY == step) & (last % DAY == 0)).sum() >= ON_GRID * len(first))


@kernel
def _count_gaps(offsets: Ints, places: Codes, clock: Floats) -> tuple[Ints, Ints, Ints, int]:
    """Count neighbours that are each of `STEPS` apart, those of them in runs, each stamp's uses, and all pairs."""
    apart, in_runs = np.zeros(len(STEPS) + 1, np.int64), np.zeros(len(STEPS) + 1, np.int64)
    uses = np.zeros(len(clock), np.int64)
    last_gap, index = -1.0, len(STEPS)
    for meter in range(len(offsets) - 1):
        run = 0
        for at in range(offsets[meter], offsets[meter + 1]):
            uses[places[at]] += 1
            if at == offsets[meter]:
                continue
            gap, last_index = clock[places[at]] - clock[places[at - 1]], index
            if gap != last_gap:
                last_gap, index = gap, 0
                while index < len(STEPS) and abs(gap - STEPS[index]) > SLIP * STEPS[index]:
                    index += 1
            run = run + 1 if index == last_index else 1
            apart[index] += 1
            in_runs[index] += run >= 3
    return apart[:-1], in_runs[:-1], uses, apart.sum()
