"""CSV that is safe to open in a spreadsheet."""

from collections.abc import Mapping
from typing import Any, TextIO

import polars as pl

FORMULA = r"^( *[=+\-@\t\r\n])"
# The text of only this many rows is in memory at once.
CHUNK_ROWS = 200_000


def write_csv(stream: TextIO, columns: Mapping[str, Any]) -> None:
    """Write lists or arrays as columns. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    names = pl.Series(list(columns)).str.replace(FORMULA, "'$1")
    table = pl.DataFrame([pl.Series(name, column) for name, column in zip(names, columns.values(), strict=True)])
    for first in range(0, max(len(table), 1), CHUNK_ROWS):
        rows = table.slice(first, CHUNK_ROWS).with_columns(pl.col(pl.String).str.replace(FORMULA, "'$1"))
        stream.write(rows.write_csv(include_header=not first))
