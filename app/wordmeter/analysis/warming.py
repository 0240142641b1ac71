"""Loading the kernels that a collection's questions need."""

import numpy as np

from wordmeter.analysis import atypical
from wordmeter.analysis.profiles import profiles
from wordmeter.analysis.similar import Index, nearest_words


def warm_up() -> None:
    """Ask each question of a single series."""
    values, symbols = np.ones((1, 2), np.float32), np.zeros((1, 1), np.uint8)
    for allowed in (None, np.ones(1, bool)):
        Index(values, np.ones((1, 1))).search(values, 1, allowed, exact=False)
    nearest_words(symbols, np.zeros((1, 1, 1)), symbols, 1, None)
    profiles(values, np.zeros(1, np.int64), 1)
    atypical.warm_up()
