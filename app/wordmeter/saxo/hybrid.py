"""The Hybrid estimator: SAX's means on the trivariate grid's bounds."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from wordmeter.estimator import Progress, State
from wordmeter.kernels import Floats, Ints, Symbols, frozen, kernel, over_rows
from wordmeter.meaning import Clock, Position, interval_summaries, make_letters
from wordmeter.saxo.base import Draft, GridModel
from wordmeter.series import Batch
from wordmeter.series.moments import moments
from wordmeter.series.timeline import position_span
from wordmeter.words import GAP, count_letters


@dataclass(repr=False, eq=False)
class Hybrid(GridModel):
    """Names the mean of each learned time interval by the learned value interval that it falls in."""

    kind: ClassVar[str] = "hybrid"
    draft_share: ClassVar[float] = 1.0

    def _max_value_intervals(self) -> int:
        return self.max_alphabet_size

    def finish(self, draft: Draft, progress: Progress) -> State:
        """Take the grid's value intervals as the letters of every position."""
        bounds, means = draft.grid.value_bounds, _position_means(draft.sample, draft.edges)
        return draft.state | {
            "value_bounds": bounds,
            "summaries": np.array([interval_summaries(own[~np.isnan(own)], bounds, "left") for own in means.T]),
            "usage": count_letters(_symbols(means, bounds), len(bounds) + 1),
        }

    @classmethod
    def _smallest(cls, batch: Batch, scales: State) -> "Hybrid":
        return cls().restore(scales | {"time_bounds": np.empty(0), "value_bounds": np.empty(0)})

    def _restore(self, state: State) -> Ints:
        self.time_bounds_: Floats = state["time_bounds"]
        self.value_bounds_ = frozen(state["value_bounds"], np.float64)
        return np.full(len(self.time_bounds_) + 1, len(self.value_bounds_) + 1)

    @property
    def structured_(self) -> bool:
        """Whether the grid tells any series apart."""
        return bool(self.state_["metrics"]["clusters"] > 1)

    def encode(self, batch: Batch) -> Symbols:
        edges = self.timeline_.edges(batch, self.time_bounds_)
        return _symbols(_position_means(self.normalizer_.apply(batch), edges), self.value_bounds_)

    def _positions(self) -> tuple[Clock, list[Position]]:
        letters = list(map(make_letters, self.state_["summaries"], self.state_["usage"]))
        return self._describe([self.value_bounds_] * len(letters), letters)


def _symbols(means: Floats, bounds: Floats) -> Symbols:
    return np.where(np.isnan(means), GAP, bounds.searchsorted(means)).astype(np.uint8)


def _position_means(batch: Batch, edges: Ints) -> Floats:
    means = np.empty((len(batch), edges.shape[1] - 1))
    over_rows(lambda first, stop: _fill_means(batch.values, batch.offsets, edges, first, stop, means), batch.offsets)
    return means


@kernel
def _fill_means(values: Floats, offsets: Ints, edges: Ints, first: int, stop: int, means: Floats) -> None:
    for row in range(first, stop):
        for position in range(means.shape[1]):
            start, end = position_span(offsets, edges, row, position)
            _, scale, mean, _ = moments(values[start:end])
            means[row, position] = mean / scale
