"""A register's readings into the energy between them."""

import numpy as np

from wordmeter.kernels import Floats, Ints, inlined, kernel

# A float holds 15 digits. The last ones of a register, or of a sum of registers, are rounding noise.
SOUND_DIGITS = 13


@kernel
def to_gains(offsets: Ints, values: Floats) -> int:
    """Replace each reading by what the register gains up to the next one, and return the count of faults.

    There must be no gaps among the values. A meter's last reading gains NaN. So does one where the register falls,
    and both sides of a dip or a spike: a stretch after which it goes on from where it was.
    """
    faults = 0
    for meter in range(len(offsets) - 1):
        at, last, before = offsets[meter], offsets[meter + 1] - 1, -np.inf
        while at < last:
            value = values[at]
            if values[at + 1] >= value:
                values[at], before, at = _difference(values[at + 1], value), value, at + 1
                continue
            stop = at + 1
            if values[at + 1] >= before and before > -np.inf and values[at + 1] > 0:
                # The register is back on course, so it was the reading before that was wrong.
                faults, values[at - 1] = faults + 1, np.nan
            else:
                stop = _end_of_dip(values, at, last)
            faults, values[at:stop], before, at = faults + stop - at, np.nan, -np.inf, stop
        if last >= offsets[meter]:
            values[last] = np.nan
    return faults


@inlined
def _end_of_dip(values: Floats, top: int, last: int) -> int:
    """Return the first sound reading after a fall: the one that recovers, or the fallen one if none does."""
    after = top + 2
    while after <= last and values[after] == values[top + 1]:
        after += 1
    return after if after <= last and values[after] >= values[top] else top + 1


@inlined
def _difference(later: float, earlier: float) -> float:
    if later == earlier:
        return 0.0
    digits = SOUND_DIGITS - np.ceil(np.log10(max(abs(later), abs(earlier))))
    scale = 10.0 ** min(max(digits, 0.0), 22.0)
    return float(np.rint((later - earlier) * scale) / scale)
