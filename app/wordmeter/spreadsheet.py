"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping
from typing import TextIO

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_csv(stream: TextIO, columns: Mapping[str, Iterable[object]]) -> None:
    """Write columns. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*(map(_inert, column) for column in columns.values()), strict=True))


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
