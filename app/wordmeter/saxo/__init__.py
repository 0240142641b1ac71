"""SAXO and Hybrid: Bondu, Boullé and Grossin (2013)."""

from wordmeter.saxo.hybrid import Hybrid
from wordmeter.saxo.model import SAXO

__all__ = ["SAXO", "Hybrid"]
