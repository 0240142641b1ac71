"""Each row's meter, as the reader names it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from wordmeter.reader.cells import as_text, joined, tidy
from wordmeter.reader.scan import ID_JOINT

# Spaces and quotes come before this byte. So does all that is not ASCII, where bytes are signed.
FIRST_PLAIN = ord("(")


def meters_of(frame: pl.DataFrame, id_columns: Sequence[str]) -> pl.Series:
    """Return the tidied ids. Trimming takes twice as long as decoding, so it is done only if need be, once a run."""
    cells = joined(frame, id_columns, ID_JOINT)
    if cells.dtype == pl.String and _is_tidy(cells):
        return cells
    runs = as_text(cells.rle().struct.field("value"))
    return (runs if _is_tidy(runs) else tidy(runs)).gather(cells.rle_id())


def _is_tidy(text: pl.Series) -> bool:
    letters = np.frombuffer(text.to_arrow().buffers()[-1] or b"", np.int8)
    return letters.min(initial=FIRST_PLAIN) == FIRST_PLAIN and not (text == "").any()
