"""The lines between stacked tables, which may be all that tells one meter from the next."""

import re
from collections.abc import Iterable
from itertools import groupby

from wordmeter.errors import InputError
from wordmeter.reader import vocabulary as words
from wordmeter.reader.cells import listed
from wordmeter.reader.dates import LOOKS_DATED, MONTH_NAME
from wordmeter.reader.table import Table

MAX_JUDGED_ROWS = 1000
# What changes from one of a meter's tables to the next: dates, times, page numbers and amounts.
PASSING = re.compile(
    rf"{LOOKS_DATED.pattern}\d*|\b(?:{MONTH_NAME}|q\d|year) \d{{4}}\b|\b20\d\d-\d\d\b|\d+(?:[:.,]\d+)+"
    r"|\b(?:page|week|day|part|seite|pagina) \d+"
)


def refuse_unnamed_meters(table: Table, skipped: list[int], n_rows: int) -> None:
    """Refuse a file with no id column whose tables stand under different names. `skipped` are its rows with no time."""
    header, first = set(table.names), _names(table.preamble)
    rows = zip(skipped, table.rows(skipped[:MAX_JUDGED_ROWS]), strict=False)
    # Rows that follow each other make one banner.
    for _, run in groupby(enumerate(rows), lambda found: found[1][0] - found[0]):
        indices, lines = zip(*((index, [row[name] for name in table.names]) for _, (index, row) in run), strict=True)
        cells = [cell for line in lines if not words.says(words.TOTAL, " ".join(line)) for cell in line]
        own = _names(cell for cell in cells if cell not in header)
        opens_table = header.intersection(cells) or any(words.says(words.ID, cell) for cell in own)
        if indices[0] == 0:
            first |= own
        elif opens_table and indices[-1] < n_rows - 1 and own - first and first - own:
            raise InputError(
                f"The table at row {table.row_name(indices[-1])} stands under {listed(sorted(own - first))}, and the "
                f"first under {listed(sorted(first - own))}, so they may be different meters. Name the meter in a "
                "column. If each table has a header, `id_column=block` numbers them, and `keep=block=1` chooses one."
            )


def _names(cells: Iterable[str]) -> set[str]:
    lasting = (PASSING.sub("", cell[: words.MAX_NAME].lower()).strip(" :-=*#") for cell in cells)
    return {text for text in lasting if words.plain(text)}
