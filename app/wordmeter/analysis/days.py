"""Encoded series in the form that the analyses share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordmeter.kernels import Floats, Symbols, Table


class Days(NamedTuple):
    """Series side by side, in no particular order. They are meter days as a rule, but any series will do."""

    values: Table
    """The readings in the model's unit, not normalised."""
    symbols: Symbols
    meters: NDArray[np.int32]
    """Each series' meter, numbered from 0. A series with no meter has a number to itself."""
    starts: Floats
    """Each series' first midnight, in seconds since 1970 on the local clock. NaN where it has no date."""

    def take(self, rows: NDArray[np.integer | np.bool_]) -> "Days":
        """Return some of the series."""
        return Days(self.values[rows], self.symbols[rows], self.meters[rows], self.starts[rows])
