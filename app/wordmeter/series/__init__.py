"""One type for a batch of series, and the ways into it."""

from wordmeter.series.batch import Batch, SeriesLike, as_batch

__all__ = ["Batch", "SeriesLike", "as_batch"]
