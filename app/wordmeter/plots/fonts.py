"""Users' text in a picture: never a formula, and in fonts that have its letters."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties, findfont, fontManager
from matplotlib.ft2font import FT2Font


def as_written(*texts: str) -> dict[str, Any]:
    """Return the properties with which matplotlib shows these texts. It falls back from one family to the next."""
    letters = frozenset(letter for text in texts for letter in text if letter.isprintable() and not letter.isascii())
    return {"parse_math": False, "fontfamily": [*rcParams["font.family"], *_fallbacks(letters)]}


@lru_cache
def _fallbacks(letters: frozenset[str]) -> list[str]:
    """Return installed families that have those of the letters that the usual font lacks."""
    families: list[str] = []
    lacking = _lacking(findfont(FontProperties()), letters)
    for font in sorted(fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)):
        # Last Resort has a box for every letter.
        if lacking and not font.name.startswith("Last Resort") and (rest := _lacking(font.fname, lacking)) != lacking:
            families, lacking = [*families, font.name], rest
    return families


def _lacking(path: str, letters: frozenset[str]) -> frozenset[str]:
    # matplotlib's list of fonts is a cache, and may name one that is gone.
    with suppress(OSError):
        font = FT2Font(path)
        return frozenset(letter for letter in letters if not font.get_char_index(ord(letter)))
    return letters
