"""Cells into numbers, whatever their decimal mark, grouping and padding."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from wordmeter.errors import InputError
from wordmeter.kernels import Floats
from wordmeter.reader.cells import as_numbers, narrow, tidy
from wordmeter.reader.options import Unit
from wordmeter.reader.vocabulary import MAX_CELL, NULLS, units_in

# Values whose size passes this overflow when they are added up.
LARGEST = 1e300
UNREADABLE = np.inf
"""Stands for a cell that is neither a number nor a gap, until it is known whether its row matters."""
NUMBER = re.compile(r"[-+\u2212]?(?:\d[\d.,'\s]*|[.,]\d+)(?:e[-+]?\d+)?(?:\s*[km]?wh?)?", re.IGNORECASE)
UNIT_SUFFIX = r"\d\s*([km]?wh?)$"
# `1,234` could be either, but these can only have a decimal comma, or only a decimal point.
SURELY = {
    mark: rf"^[-+]?(?:(?:0?|\d{{4,}})[{mark}]\d+|\d+[{mark}](?:\d\d?|\d{{4,}}|\d+e[-+]?\d+)"
    rf"|\d{{1,3}}(?:[{other}]\d{{3}})+[{mark}]\d+|\d{{1,3}}(?:[{other}]\d{{3}}){{2,}})$"
    for mark, other in (",.", ".,")
}
GROUPED = {mark: rf"^[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^\d{mark}]|$)" for mark in ",."}
# Loggers write such numbers for no reading. A true export of that size has others within this factor of it.
MARK_OF_A_GAP, NEAR_A_MARK = re.compile(r"-9{3,}(\.9+)?"), 10


def is_number(cell: str) -> bool:
    """Return whether a cell is written as a reading may be."""
    return bool(NUMBER.fullmatch(cell[:MAX_CELL]))


class Numbers:
    """Reads the value cells of one file, and holds them to one decimal mark and one unit."""

    def __init__(self, missing: Sequence[str], separator: str | None) -> None:
        self.mark: str | None = None
        self.units: set[Unit] = set()
        self._separator = separator
        tokens = narrow(pl.Series(missing, dtype=pl.String)).str.strip_chars()
        self._nulls = [*NULLS, *tokens.str.to_lowercase()]
        self._null_numbers = as_numbers(tokens).drop_nulls().to_numpy()

    def __call__(self, cells: pl.Series) -> Floats:
        """Return the numbers, with NaN for a gap and `UNREADABLE` for anything else."""
        numbers = cells.cast(pl.Float64) if cells.dtype.is_numeric() else self._from_text(cells)
        values = numbers.to_numpy()
        if len(self._null_numbers):
            stored = self._null_numbers.astype(np.float32 if cells.dtype == pl.Float32 else float)
            values = np.where(np.isin(values, stored), np.nan, values)
        return values

    def _from_text(self, cells: pl.Series) -> pl.Series:
        texts = cells if cells.dtype == pl.String else tidy(cells)
        if self.mark != ".":
            return self._each_once(texts)
        numbers = texts.cast(pl.Float64, strict=False)
        if numbers.null_count() == texts.null_count():
            return numbers
        odd = (numbers.is_null() & texts.is_not_null()).arg_true()
        return numbers.scatter(odd, self._each_once(texts.gather(odd)))

    def _each_once(self, cells: pl.Series) -> pl.Series:
        """Read cells the slow way. Readings repeat a great deal, so each distinct one is read once."""
        distinct = cells.unique()
        text = narrow(tidy(distinct)).str.to_lowercase().fill_null("")
        is_null = text.is_in(self._nulls)
        self.units |= units_in(text.str.extract(UNIT_SUFFIX).drop_nulls().unique())
        text = text.str.replace(r"\s*[km]?wh?$", "").str.replace("\u2212", "-", literal=True)
        text = text.str.replace_all(r"(\d)[\s'\u2019](\d{3})", "${1}${2}")
        self._settle_mark(text.filter(~is_null))
        grouping = "." if self.mark == "," else ","
        text = text.str.replace_all(grouping, "", literal=True).zip_with(text.str.contains(GROUPED[grouping]), text)
        numbers = as_numbers(text).fill_null(UNREADABLE).set(is_null, None)
        return cells.replace_strict(distinct, numbers, return_dtype=pl.Float64)

    def _settle_mark(self, text: pl.Series) -> None:
        sure = {mark: text.filter(text.str.contains(pattern)) for mark, pattern in SURELY.items()}
        marks = {mark for mark, cells in sure.items() if len(cells)} | ({self.mark} if self.mark else set())
        if len(marks) > 1:
            odd = sure["." if self.mark == "," else ","].sort()[0]
            raise InputError(f"The values mix decimal commas and decimal points, as in {odd!r:.40}. Use one of them.")
        self.mark = marks.pop() if marks else self._likely_mark(text)

    def _likely_mark(self, text: pl.Series) -> str | None:
        """Return the mark where every one is followed by three digits, and so might group thousands."""
        commas, points = (text.filter(text.str.contains(GROUPED[mark])).sort() for mark in ",.")
        # Whole hundreds beside `1,234` show a column with no decimals.
        hundreds = text.str.contains(r"^[-+]?[1-9]\d\d$").sum() > len(text) / 10
        if len(commas) and (hundreds or self._separator == ";") and not len(points):
            return "." if hundreds else ","
        if len(commas) or (len(points) and hundreds and self._separator not in (None, ",")):
            raise InputError(
                f"The value {(commas if len(commas) else points)[0]!r:.40} may have decimals or thousands, "
                "and no other value tells which. Save the numbers with a decimal point and no grouping."
            )
        return "." if len(points) else None


def refuse_marks(columns: Sequence[Floats], missing: Sequence[str]) -> None:
    """Refuse values among which one such as -9999 lies far below all others, unless the user has named the marks."""
    if missing:
        return
    lowest = min((np.fmin.reduce(values, initial=0) for values in columns), default=0)
    is_suspect = MARK_OF_A_GAP.fullmatch(mark := f"{lowest:.7g}")
    if is_suspect and all((values[values < lowest / NEAR_A_MARK] == lowest).all() for values in columns):
        raise InputError(
            f"The value {mark} lies far below all others. If it means that there is no reading, "
            f"pass `missing={mark}`, and if it is a reading, `missing=none`."
        )


def unreadable(row: int | str, cell: str) -> InputError:
    """Return the error for a cell that should hold a reading."""
    return InputError(
        f"Row {row} has the value {cell!r:.40}, which is not a finite number. "
        f"If it means that there is no reading, pass `missing={cell:.40}`."
    )
