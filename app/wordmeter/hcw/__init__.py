"""HCW: a stack of hidden Markov models and a Wasserstein autoencoder, with further members."""

from wordmeter.hcw.model import HCW
from wordmeter.hcw.report import Classes

__all__ = ["HCW", "Classes"]
