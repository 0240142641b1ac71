"""Pictures of words and models. They need the `plots` extra."""

from wordmeter.plots.canvas import render
from wordmeter.plots.classifier import plot_confusion, plot_roc, plot_training
from wordmeter.plots.fleet import plot_atypical, plot_segments
from wordmeter.plots.words import plot_alphabet, plot_model, plot_word

__all__ = [
    "plot_alphabet",
    "plot_atypical",
    "plot_confusion",
    "plot_model",
    "plot_roc",
    "plot_segments",
    "plot_training",
    "plot_word",
    "render",
]
