"""SAX: Lin, Keogh, Lonardi and Chiu (2003)."""

from wordmeter.sax.model import SAX

__all__ = ["SAX"]
