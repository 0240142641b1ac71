"""What the values measure: energy, power or a register, and in which unit."""

import re
from dataclasses import dataclass
from itertools import pairwise
from string import ascii_letters

import numpy as np

from wordmeter.errors import InputError
from wordmeter.kernels import Floats, Ints, kernel
from wordmeter.reader import vocabulary as words
from wordmeter.reader.cells import listed
from wordmeter.reader.dates import DAY, HOUR
from wordmeter.reader.numbers import is_number
from wordmeter.reader.options import Kind, ReadOptions, Unit
from wordmeter.reader.readings import Readings
from wordmeter.reader.report import Report
from wordmeter.reader.scan import Scan
from wordmeter.reader.spacing import own_step
from wordmeter.series.units import ENERGY_UNITS, POWER_UNITS

ENERGY_UNIT = "kWh"
# A register may fall now and then, when it drops out or is replaced. A load falls about as often as it rises.
MAX_FALLS_PER_RISE = 0.03
# A load can rise for a morning, but hardly for this many readings.
LONG_RISE, LONG_RAMP = 24, 96
# A register that has run for a while stands far above what it gains in one reading, and so shows sooner.
HIGH_LEVEL, SHORT_RISE = 100, 8
# No load is this steady, so a level this far above the largest rise raises doubt after three readings.
TOWERING_LEVEL = 100_000
# One odd meter among many is no reason to refuse a file.
MIN_REGISTER_SHARE = 0.1
# `KW 3` is a German calendar week, and `W Sussex` or `W. Smith` a name.
UNIT_IN_TITLE = re.compile(r"(?:\b(?:in|en|em|i) |[(\[/] ?)(?!KW ?\d|W\.? [A-Z\d])[kKM]?W[hH]?\b")
OWN_NUMBER = re.compile(r"[:=]\s*\d")
# Another encoding costs a Latin word an accent or two, but a Cyrillic or Japanese one all its letters.
LOST_WORD = re.compile("\ufffd{3}")


@dataclass(frozen=True)
class Quantity:
    """How a file's values become energy."""

    kind: Kind
    unit: Unit | None

    @property
    def per_output(self) -> float:
        """The file's units in one of the output's."""
        return ENERGY_UNITS[ENERGY_UNIT] / (ENERGY_UNITS | POWER_UNITS)[self.unit] if self.unit else 1.0


def named_unit(cells: set[Unit], names: list[str], preamble: list[str], options: ReadOptions) -> Unit | None:
    """Return the unit from the options, else from the cells and the value columns' names, else from the lines above."""
    in_names = words.units_in(names)
    for units in (cells, in_names):
        if len(units) > 1:
            raise InputError(f"The values are in several units: {listed(sorted(units))}. Send one at a time.")
    if options.unit:
        return options.unit
    if units := cells | in_names or _units_around(preamble):
        if len(units) > 1:
            raise InputError(f"The file names several units: {listed(sorted(units))}. Choose with `unit`.")
        return units.pop()
    for name in filter(LOST_WORD.search, names):
        raise InputError(f"The column {name!r:.60} is not in UTF-8, and may name a unit. Save the file as UTF-8.")
    return None


def table_unit(scan: Scan) -> Unit | None:
    """Return the same for a table. Where a row is a day, the corner above the dates may name it."""
    corner = scan.columns.times if scan.columns.slots else []
    return named_unit(scan.units(), scan.columns.values, scan.table.preamble + corner, scan.options)


def _units_around(preamble: list[str]) -> set[Unit]:
    """Return the units that the lines around the header give, as in `Unit: W`, or else as in `Load in kW`."""
    titles = (cell for cell, following in pairwise([*preamble, ""]) if _titles_readings(cell, following))
    return words.units_in(filter(_states_the_unit, preamble)) or words.units_in(titles)


def _titles_readings(cell: str, following: str) -> bool:
    """Tell `Load in kW` from a place, and from a fact with its own number, such as the contract's power or a total."""
    rest, n_units = UNIT_IN_TITLE.subn(" ", cell[: words.MAX_NAME])
    has_number = OWN_NUMBER.search(cell) or is_number(following.rstrip(ascii_letters + " "))
    is_about_readings = words.says((words.VALUE, words.POWER, words.PROFILE, words.TIME), rest)
    return bool(n_units) and is_about_readings and not has_number and not words.says(words.RATING, cell)


def _states_the_unit(cell: str) -> bool:
    """Tell `Unit: W` from an address, a name, or a total."""
    unit, parts = words.unit_in(cell), words.plain(cell).split()
    if unit is None or any(part.isdigit() for part in parts):
        return False
    return unit in ENERGY_UNITS or len(parts) == 1 or words.says(words.UNIT_COLUMN, cell)


def find_quantity(readings: Readings, scan: Scan) -> Quantity:
    """Follow the options, then the unit and the header, then the values themselves."""
    options, report, unit, names = scan.options, scan.report, table_unit(scan), scan.columns.values
    is_power = unit in POWER_UNITS
    if options.kind and options.unit and (options.kind == "power") != is_power:
        raise InputError(f"`kind={options.kind}` and `unit={unit}` contradict each other. Change one of them.")
    if options.kind:
        kind = options.kind
    elif is_power or (unit is None and any(words.says(words.POWER, name) for name in names)):
        kind = "power"
    elif any(words.says(words.CUMULATIVE, name) for name in names):
        kind = "cumulative"
    else:
        kind = _kind_by_values(readings, report) if readings.dated else "energy"
        if kind == "energy" and unit is None and readings.dated:
            _doubt_energy(readings, names, report)
    report.kind, report.file_unit, report.unit = kind, unit, unit and ENERGY_UNIT
    return Quantity(kind, unit)


def _doubt_energy(readings: Readings, names: list[str], report: Report) -> None:
    """Refuse a demand, which is mostly a power, and point out a load, which may be one."""
    names = [name for name in names if words.says((words.DEMAND, words.LOAD), name)]
    # Over an hour the two are the same number, and nobody gives a day's use as a power.
    if not names or words.says(words.ENERGY, names[0]) or (own_step(readings) or [0])[0] in (HOUR, DAY):
        return
    doubt = f"The column {names[0]!r:.60} has no unit, and may hold mean power or the energy of each interval."
    if words.says(words.DEMAND, names[0]):
        raise InputError(f"{doubt} Pass `kind=power` or `kind=energy`, or give the `unit`.")
    report.notes.append(f"{doubt} It is read as energy. `kind=power` overrides that.")


def _kind_by_values(readings: Readings, report: Report) -> Kind:
    rises, falls, levels, mean_rises, top_rises = _trends(readings.offsets, readings.values).T
    rising = falls <= MAX_FALLS_PER_RISE * rises + (rises >= LONG_RISE)
    high = rising & (rises >= SHORT_RISE) & (levels > HIGH_LEVEL * mean_rises)
    # Values that count 1, 2, 3 from nothing are a ramp more often than a register, unless they go on for days.
    long = rising & (rises >= np.where(np.isclose(mean_rises, top_rises), LONG_RAMP, LONG_RISE))
    long |= (falls == 0) & (rises > 1) & (levels > TOWERING_LEVEL * top_rises)
    moves = rises + falls
    any_load = ((moves >= LONG_RISE) & (falls > rises / 2)).any()
    if moves[high].sum() > moves.sum() / 2 and not any_load:
        report.notes.append("The values only rise, so they are read as a register. `kind=energy` overrides that.")
        return "cumulative"
    if moves[high | long].sum() > MIN_REGISTER_SHARE * moves.sum():
        raise InputError(
            f"The values of {readings.meters[np.argmax(high | long)]!r:.60} only rise, as those of a register do. "
            "Pass `kind=cumulative` if they are one, or `kind=energy` if not."
        )
    if (high | long).any():
        report.notes.append(f"The values of {listed(list(readings.meters[high | long]))} only rise, like a register.")
    return "energy"


@kernel
def _trends(offsets: Ints, values: Floats) -> Floats:
    """Return for each meter its rises, its falls, its first value, and its mean and largest rise."""
    trends = np.zeros((len(offsets) - 1, 5))
    for meter in range(len(trends)):
        rises, falls, first, last, gained, most = 0, 0, np.nan, np.nan, 0.0, 0.0
        for value in values[offsets[meter] : offsets[meter + 1]]:
            if value != value or value == 0:
                continue
            if first != first:
                first = last = value
            rise = max(value - last, 0.0)
            rises, falls = rises + (value > last), falls + (value < last)
            last, gained, most = value, gained + rise, max(most, rise)
        trends[meter] = float(rises), float(falls), first, gained / max(rises, 1), most
    return trends
