"""Take the readings out of a large JSON body, with no Python object for each."""

import re
import threading
from typing import Any, NamedTuple

import numpy as np
import simdjson
from numpy.typing import NDArray

from wordmeter.kernels import Floats, Ints, kernel

OPENING = re.compile(rb'"series"\s*:\s*\[')
COMMA, OPEN, CLOSE, NINE = b",[]9"
NULL, ZERO, EXPONENTS = tuple(b"null"), tuple(b" 0  "), tuple(b"eE")
# A parser holds on to its buffers, so one that has read more than this is not kept.
KEPT_PARSER_BYTES = 16 * 2**20
_thread = threading.local()


class Lifted(NamedTuple):
    """A body with its `series` emptied, and their readings end to end."""

    rest: bytes
    values: Floats
    offsets: Ints


def lift_series(raw: bytes) -> Lifted | None:
    """Return None for a body that is at all unusual, and leave pydantic to judge it."""
    if not (opening := OPENING.search(raw)):
        return None
    start = opening.end() - 1
    text = np.frombuffer(raw, np.uint8, offset=start).copy()
    size, offsets, gaps = _outline(text, np.flatnonzero(text > NINE))
    if not size or raw.find(b'"series"', start + size) >= 0:
        return None
    if not hasattr(_thread, "parser"):
        _thread.parser = simdjson.Parser()
    parser: Any = _thread.parser if size < KEPT_PARSER_BYTES else simdjson.Parser()
    try:
        values = np.frombuffer(parser.parse(text[:size].data).as_buffer(of_type="d"))
    except (RuntimeError, TypeError, ValueError):
        return None
    # An empty series was counted as one reading.
    if len(values) != offsets[-1]:
        return None
    values[gaps] = np.nan
    return Lifted(raw[:start] + b"[]" + raw[start + size :], values, offsets)


@kernel
def _outline(text: NDArray[np.uint8], marks: Ints) -> tuple[int, Ints, Ints]:
    """Return the size of the list that opens the text, or 0 unless it seems a list of lists of numbers and nulls.

    Also return the offsets of those lists and the places of the nulls, which become zeros in the text. `marks` are
    the brackets and letters. simdjson checks the grammar and refuses strings, but flattens nested lists silently.
    """
    offsets, gaps, depth, size, n_commas, counted = [0], [0][:0], 0, 0, 0, np.uint64(0)
    for at in marks:
        byte, passed = text[at], np.int32(0)
        for place in range(counted, np.uint64(at)):
            passed = np.int32(passed + (text[place] == COMMA))
        n_commas, counted = n_commas + int(passed), np.uint64(at)
        if byte == OPEN and depth < 2 and n_commas == offsets[-1]:
            depth += 1
        elif byte == CLOSE and depth == 2:
            depth = 1
            offsets.append(n_commas + 1)
        elif byte == CLOSE:
            size = (at + 1) * (n_commas + 1 == offsets[-1])
            break
        elif at + 3 < len(text) and (byte, text[at + 1], text[at + 2], text[at + 3]) == NULL:
            text[at], text[at + 1], text[at + 2], text[at + 3] = ZERO
            gaps.append(n_commas)
        elif byte > NINE and byte not in EXPONENTS:
            break
    return size, np.array(offsets), np.array(gaps)
