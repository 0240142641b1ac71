"""Letters, and the change between arrays of symbols and words."""

import string
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from wordmeter.errors import InputError
from wordmeter.kernels import Symbols

LETTERS = string.ascii_lowercase + string.ascii_uppercase
MAX_WORD_SIZE = 4096
GAP = 255
"""The symbol of a position with no reading, written `_`."""

_CODES = np.frombuffer(LETTERS.ljust(256, "_").encode(), np.uint8)
_SYMBOLS = {letter: symbol for symbol, letter in enumerate(LETTERS)} | {"_": GAP}

WordsLike = Iterable[str] | NDArray[np.integer]


def to_ascii(symbols: Symbols) -> Symbols:
    """Return each symbol's letter as a byte."""
    return _CODES.take(symbols)


def to_words(symbols: Symbols) -> list[str]:
    """Return a word for each row of symbols."""
    words: list[str] = to_ascii(symbols).astype(np.uint32).view(f"U{symbols.shape[1]}").ravel().tolist()
    return words


def to_symbols(words: WordsLike, alphabet_sizes: NDArray[np.integer]) -> Symbols:
    """Return the symbols of a word, some words or an array of symbols, once they are known to fit a model."""
    size = len(alphabet_sizes)
    given = [words] if isinstance(words, str) else np.asarray(words) if hasattr(words, "__array__") else list(words)
    if isinstance(given, np.ndarray) and given.dtype.kind in "iu":
        symbols = given
    elif all(isinstance(word, str) and len(word) == size for word in given):
        rows = np.array([[_SYMBOLS.get(letter, -1) for letter in word] for word in given], int).reshape(-1, size)
        symbols = rows[0] if isinstance(words, str) else rows
    else:
        symbols = np.empty(0) if any(isinstance(word, str) for word in given) else np.asarray(given)
    if symbols.shape[-1:] != (size,) or symbols.dtype.kind not in "iu":
        raise InputError(f"Expected words of {size} letters, or their symbols.")
    unknown = (symbols != GAP) & ((symbols < 0) | (symbols >= alphabet_sizes))
    if unknown.any():
        position = np.argwhere(unknown)[0, -1]
        raise InputError(f"Position {position} has only the letters a to {LETTERS[alphabet_sizes[position] - 1]}.")
    return symbols.astype(np.uint8)


def count_letters(symbols: Symbols, alphabet_size: int) -> NDArray[np.int64]:
    """Return how many words have each letter, by (position, letter)."""
    return np.array([np.bincount(column, minlength=alphabet_size)[:alphabet_size] for column in symbols.T])
