"""Pictures of words and models. They need the `plots` extra."""

from wordmeter.plots.canvas import render
from wordmeter.plots.words import plot_alphabet, plot_model, plot_word

__all__ = ["plot_alphabet", "plot_model", "plot_word", "render"]
