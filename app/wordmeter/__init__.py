"""Turn load curves, or any time series, into short words."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wordmeter.analysis import Collection
    from wordmeter.client import Client
    from wordmeter.hcw import HCW
    from wordmeter.model_file import load_model, save_model
    from wordmeter.reader.read import read_series
    from wordmeter.sax.model import SAX
    from wordmeter.saxo import SAXO, Hybrid
    from wordmeter.series import Batch

__all__ = ["HCW", "SAX", "SAXO", "Batch", "Client", "Collection", "Hybrid", "load_model", "read_series", "save_model"]

# Each name is imported on first use, so that the command line starts without numba and scikit-learn.
_HOMES = {
    "HCW": "hcw",
    "read_series": "reader.read",
    "SAX": "sax.model",
    "SAXO": "saxo",
    "Hybrid": "saxo",
    "Batch": "series",
    "Client": "client",
    "Collection": "analysis",
    "load_model": "model_file",
    "save_model": "model_file",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'wordmeter' has no attribute {name!r}")
    return getattr(import_module(f"wordmeter.{_HOMES[name]}"), name)
