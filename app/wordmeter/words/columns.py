"""Words as Arrow columns, with no Python object for each."""

import numpy as np
import pyarrow as pa

from wordmeter.kernels import Symbols
from wordmeter.words.letters import GAP, LETTERS, to_ascii

_SYMBOLS = np.full(256, GAP, np.uint8)
_SYMBOLS[list(LETTERS.encode())] = range(len(LETTERS))


def word_column(symbols: Symbols) -> pa.Array:
    """Return rows of symbols as a column of strings."""
    offsets = np.arange(len(symbols) + 1, dtype=np.int32) * symbols.shape[1]
    return pa.StringArray.from_buffers(len(symbols), pa.py_buffer(offsets), pa.py_buffer(to_ascii(symbols)))


def symbols_of(words: pa.Array, word_size: int) -> Symbols:
    """Undo `word_column`."""
    letters = words.cast(pa.large_binary()).cast(pa.binary(word_size)).buffers()[1] or b""
    return _SYMBOLS.take(np.frombuffer(letters, np.uint8, len(words) * word_size)).reshape(-1, word_size)
