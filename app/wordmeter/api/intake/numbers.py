"""JSON's numbers, read in a kernel. What cannot be read exactly is reported, and left to the caller."""

import numpy as np
from numpy.typing import NDArray

from wordmeter.kernels import borrowing

Bytes = NDArray[np.uint8]

MINUS, PLUS, POINT, ZERO, NINE = b"-+.09"
EXPONENTS = tuple(b"eE")
ONE, TEN = np.uint64(1), np.uint64(10)
# A float holds these powers exactly, and every whole number below EXACT.
POWERS, EXACT = np.array([10**places for places in range(23)], float), np.uint64(2**53)
# One more digit after this could overflow.
FULL = np.uint64(9 * 10**17)
# A correction is good to far more bits than this.
DOUBT = 2.0**-30


@borrowing
def read_number(text: Bytes, at: np.uint64) -> tuple[np.uint64, float]:
    """Return where a number ends, and its nearest float. That is NaN for no number, or one that is hard to round."""
    negative = text[at] == MINUS
    first = at + np.uint64(negative)
    at, digits = _digits(text, first, np.uint64(0))
    sound, places = at - first == ONE or (at > first and text[first] != ZERO), 0
    if text[at] == POINT:
        first = at + ONE
        at, digits = _digits(text, first, digits)
        sound, places = sound and at > first, int(np.int64(at - first))
    if text[at] in EXPONENTS:
        sign = text[at + ONE]
        first = at + ONE + np.uint64(sign in (MINUS, PLUS))
        at, exponent = _digits(text, first, np.uint64(0))
        sound, places = sound and at > first, places + int(np.int64(exponent)) * (1 if sign == MINUS else -1)
    if not sound or not 0 <= places < len(POWERS) or digits >= FULL:
        return at, np.nan
    value = np.float64(np.int64(digits)) / POWERS[places] if digits < EXACT else _quotient(digits, POWERS[places])
    return at, -value if negative else value


@borrowing
def _digits(text: Bytes, at: np.uint64, number: np.uint64) -> tuple[np.uint64, np.uint64]:
    while ZERO <= text[at] <= NINE:
        number, at = min(number, FULL) * TEN + np.uint64(text[at] - ZERO), at + ONE
    return at, number


@borrowing
def _quotient(digits: np.uint64, power: float) -> float:
    """Divide a number that no float holds: roughly, and then its remainder, by Dekker's exact product."""
    rounded = np.float64(np.int64(digits))
    rough = rounded / power
    (one, one_rest), (other, other_rest) = _halves(rough), _halves(power)
    product = rough * power
    error = one * other - product + one * other_rest + one_rest * other + one_rest * other_rest
    correction = (rounded - product - error + (np.int64(digits) - np.int64(rounded))) / power
    low, high = rough + correction * (1 - DOUBT), rough + correction * (1 + DOUBT)
    return float(low) if low == high else np.nan


@borrowing
def _halves(value: float) -> tuple[float, float]:
    spread = value * (2**27 + 1)
    return spread - (spread - value), value - (spread - (spread - value))
