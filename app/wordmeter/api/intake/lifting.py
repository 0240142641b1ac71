"""Take the readings out of a large JSON body, with no Python object for each, and without the GIL."""

import re
from typing import NamedTuple

import numpy as np
from pydantic_core import from_json

from wordmeter.api.intake.numbers import ONE, Bytes, read_number
from wordmeter.kernels import Floats, Ints, borrowing, kernel

OPENING = re.compile(rb'"series"\s*:\s*(?=\[)')
COMMA, OPEN, CLOSE, SPACE = b",[] "
NULL, LINE_SPACES = tuple(b"null"), tuple(b"\t\n\r")


class Lifted(NamedTuple):
    """A body with its `series` emptied, and their readings end to end."""

    rest: bytes
    values: Floats
    offsets: Ints


def lift_series(raw: bytes) -> Lifted | None:
    """Return None for a body that is at all unusual, and leave pydantic to judge it."""
    if not (opening := OPENING.search(raw)) or raw.rfind(b"}") < opening.end():
        return None
    start = opening.end()
    text = np.frombuffer(raw, np.uint8, offset=start)
    values = np.empty(np.count_nonzero(text == COMMA) + 1)
    size, offsets, hard = _read(text, values)
    if not size or raw.find(b'"series"', start + size) >= 0:
        return None
    places, firsts, stops = hard.reshape(-1, 3).T
    try:
        numbers = (raw[first:stop] for first, stop in zip(firsts + start, stops + start, strict=True))
        values[places] = from_json(b"[%b]" % b",".join(numbers))
    except (ValueError, OverflowError):
        return None
    return Lifted(raw[:start] + b"[]" + raw[start + size :], values[: offsets[-1]], offsets)


@kernel
def _read(text: Bytes, values: Floats) -> tuple[int, Ints, Ints]:
    """Read the list of lists that opens the text. Return its size in bytes, or 0 if it is none, and the offsets.

    Also return the place, first byte and end of each number that `read_number` leaves. No step passes a closing
    brace, so the text's end needs no check.
    """
    offsets, hard, at, n_values, size = [0], [0][:0], np.uint64(0), 0, 0
    while True:
        at = _past_spaces(text, at + ONE)
        if text[at] != OPEN:
            break
        while n_values == offsets[-1] or text[at] == COMMA:
            first = _past_spaces(text, at + ONE)
            at, value = (first + np.uint64(len(NULL)), np.nan) if _is_null(text, first) else read_number(text, first)
            if at == first:
                return 0, np.array(offsets), np.array(hard)
            if value != value and text[first] != NULL[0]:
                hard.extend((n_values, int(np.int64(first)), int(np.int64(at))))
            values[n_values], n_values, at = value, n_values + 1, _past_spaces(text, at)
        if text[at] != CLOSE:
            break
        offsets.append(n_values)
        at = _past_spaces(text, at + ONE)
        if text[at] != COMMA:
            size = np.int64(at + ONE) * (text[at] == CLOSE)
            break
    return size, np.array(offsets), np.array(hard)


@borrowing
def _is_null(text: Bytes, at: np.uint64) -> bool:
    for letter in NULL:
        if text[at] != letter:
            return False
        at += ONE
    return True


@borrowing
def _past_spaces(text: Bytes, at: np.uint64) -> np.uint64:
    while text[at] == SPACE or (text[at] < SPACE and text[at] in LINE_SPACES):
        at += ONE
    return at
