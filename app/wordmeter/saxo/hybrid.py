"""The Hybrid estimator: SAX's means on the trivariate grid's bounds."""

from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np

from wordmeter.estimator import Progress, State
from wordmeter.kernels import Floats, Symbols, frozen
from wordmeter.saxo.base import Draft, GridModel, position_means
from wordmeter.series import Batch
from wordmeter.words.letters import GAP
from wordmeter.words.meaning import Clock, Position
from wordmeter.words.sketch import Sketch


@dataclass(repr=False, eq=False)
class Hybrid(GridModel):
    """Names the mean of each learned time interval by the learned value interval that it falls in."""

    kind: ClassVar[str] = "hybrid"
    draft_share: ClassVar[float] = 1.0

    def _max_value_intervals(self) -> int:
        return self.max_alphabet_size

    def finish(self, draft: Draft, progress: Progress) -> State:
        """Take the grid's value intervals as the letters of every position."""
        bounds, means = draft.grid.value_bounds, position_means(draft.sample, draft.edges)
        sketches = map(Sketch.between(bounds).plus, _symbols(means, bounds).T, means.T)
        # A thinned series still has a mean at each position, so here the sample's share is that of the series.
        return draft.state | {
            "value_bounds": bounds,
            "sketches": list(map(asdict, sketches)),
            "sample_share": draft.share,
        }

    @classmethod
    def _smallest(cls, batch: Batch, scales: State) -> "Hybrid":
        bounds = np.empty(0)
        return cls().restore(
            scales | {"time_bounds": bounds, "value_bounds": bounds, "sketches": [asdict(Sketch.between(bounds))]}
        )

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.value_bounds_ = frozen(state["value_bounds"], np.float64)

    @property
    def structured_(self) -> bool:
        """Whether the grid tells any series apart."""
        return bool(self.state_["metrics"]["clusters"] > 1)

    def encode(self, batch: Batch) -> Symbols:
        return _symbols(self._levels(batch, self.normalizer_), self.value_bounds_)

    def _positions(self) -> tuple[Clock, list[Position]]:
        letters = list(map(self._letters, range(len(self.alphabet_sizes_))))
        return self._describe([self.value_bounds_] * len(letters), letters)


def _symbols(means: Floats, bounds: Floats) -> Symbols:
    return np.where(np.isnan(means), GAP, bounds.searchsorted(means)).astype(np.uint8)
