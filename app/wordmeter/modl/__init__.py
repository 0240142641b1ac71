"""MODL coclustering of time series: Eq. 1 of Bondu, Boullé and Grossin (2013), and its search."""

from wordmeter.modl.grid import Grid, cocluster

__all__ = ["Grid", "cocluster"]
