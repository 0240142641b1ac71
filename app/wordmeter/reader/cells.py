"""Cells of any type as text and as plain numbers, and as a message quotes them."""

from collections.abc import Sequence
from typing import Any, TypeVar

import polars as pl

Cells = TypeVar("Cells", pl.Series, pl.Expr)
MAX_LISTED = 8
# Unicode's own normal form would also turn a footnote's raised digit into part of the number.
FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(ord("!"), ord("~") + 1)} | {"\u3000": " "}


def as_text(cells: pl.Series) -> pl.Series:
    """Return cells of any type as text. Lists and the like count as empty."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Duration):
        return pl.Series(cells.name, dtype=pl.String).extend_constant(None, len(cells))
    # pandas turns whole ids and hours into floats as soon as one is missing.
    return cells.cast(pl.String).str.strip_suffix(".0") if cells.dtype.is_float() else cells.cast(pl.String)


def as_numbers(texts: Cells) -> Cells:
    """Return plain numbers with either decimal mark as floats, and anything else as null."""
    return texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def tidy(cells: pl.Series) -> pl.Series:
    """Return cells as text with no padding, quotes or spreadsheet `="..."` around them. Empty ones are null."""
    text = as_text(cells).str.strip_chars().str.strip_prefix('="').str.strip_chars("\"' \t\0")
    return text.str.replace_all("\N{NO-BREAK SPACE}", " ", literal=True).replace("", None)


def narrow(texts: pl.Series) -> pl.Series:
    """Return texts with the full-width digits and signs of East Asian keyboards as the usual ones."""
    is_ascii = texts.str.len_bytes().sum() == texts.str.len_chars().sum()
    return texts if is_ascii else texts.str.replace_many(FULL_WIDTH)


def joined(chunk: pl.DataFrame, names: Sequence[str], joint: str) -> pl.Series:
    """Return some columns as one. It is empty where any part is."""
    if len(names) == 1:
        return chunk[names[0]]
    parts = [as_text(chunk[name]).str.strip_chars('"= ') for name in names]
    return pl.select(pl.concat_str(parts, separator=joint)).to_series()


def listed(items: Sequence[Any]) -> str:
    """Return the first few of some names or cells, for a message."""
    shown = ", ".join(f"{item!r:.50}" for item in items[:MAX_LISTED])
    return shown + (f" and {len(items) - MAX_LISTED} more" if len(items) > MAX_LISTED else "")
