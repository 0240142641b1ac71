"""Users' text and numbers, made fit to show."""

import math


def printable(text: object) -> str:
    """Return text on one line, without the control characters that could command a terminal or break an SVG."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def rounded(number: float, beside: float = 0) -> str:
    """Return a number to three digits of itself, or of a larger one `beside` it, as in 13,900 or 0.0547."""
    size = max(abs(number), abs(beside))
    if not 1e-4 <= size < 1e12:
        return f"{number:.3g}"
    return f"{round(number, 2 - math.floor(math.log10(size))) + 0.0:,f}".rstrip("0").rstrip(".")
