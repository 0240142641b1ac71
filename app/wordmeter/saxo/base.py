"""What SAXO and Hybrid share: a sample of the data, its trivariate grid, and positions in time."""

import time
from abc import abstractmethod
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from wordmeter.errors import InputError
from wordmeter.estimator import Progress, RandomState, State
from wordmeter.kernels import Floats, Ints, kernel, over_rows
from wordmeter.modl import Grid, cocluster
from wordmeter.series import Batch
from wordmeter.series.batch import require_readings
from wordmeter.series.moments import Normalizer, moments
from wordmeter.series.timeline import Timeline, check_overlap, position_span
from wordmeter.words.letters import LETTERS, MAX_WORD_SIZE
from wordmeter.words.meaning import Clock, Letter, Position
from wordmeter.words.model import FEWEST_SERIES, Normalize, WordModel, scales_of

# The default sample holds at most this many readings and series, which bounds the time to learn.
SAMPLE_POINTS = 500_000
SAMPLE_SERIES = 20_000
# The paper's cap on the trivariate grid's value intervals.
MAX_VALUE_INTERVALS = 26
# The last tenth of a percent of the gain does not change the words' quality, so the search is shortened.
EFFORT = 0.5

WordSize = Annotated[
    Annotated[int, Field(ge=1, le=MAX_WORD_SIZE)] | None,
    Field(description="The number of letters in a word. Without it, the data decides. The spans are learned."),
]
MaxAlphabetSize = Annotated[int, Field(ge=2, le=len(LETTERS), description="The most letters at one position.")]
SamplingRate = Annotated[
    Annotated[float, Field(gt=0, le=1)] | None,
    Field(description=f"The share of the series to learn from. Without it, up to {SAMPLE_POINTS:,} readings."),
]
TimeBudget = Annotated[
    Annotated[float, Field(gt=0)] | None,
    Field(description="Seconds after which the search settles for its best so far. The result then may vary."),
]


class Draft(NamedTuple):
    """A model in the making, after lines 1 to 3 of Algorithm 1."""

    sample: Batch
    grid: Grid
    edges: Ints
    state: State
    rng: np.random.Generator
    started: float
    share: float
    """The share of the series that are in the sample."""


@dataclass(repr=False, eq=False)
class GridModel(WordModel):
    """A model whose positions are the time intervals of a trivariate grid."""

    draft_share: ClassVar[float]
    """The share of the progress, and of the time budget, that goes to the trivariate grid."""
    survey_readings: ClassVar[int] = SAMPLE_POINTS

    word_size: WordSize = None
    max_alphabet_size: MaxAlphabetSize = 26
    normalize: Normalize = "none"
    sampling_rate: SamplingRate = None
    time_budget: TimeBudget = None
    random_state: RandomState = 0

    def _training_set(self, batch: Batch) -> Batch:
        """Also refuse series that do not overlap in time, and more positions than there are times."""
        batch = super()._training_set(batch)
        check_overlap(batch)
        require_readings(len(batch.values) - int(np.isnan(batch.values).sum()))
        # A few series nearly always have enough times, which spares sorting them all.
        for some in (batch[:FEWEST_SERIES], batch):
            if (times := len(np.unique(some.elapsed()[~np.isnan(some.values)]))) >= (self.word_size or 0):
                return batch
        raise InputError(f"word_size is {self.word_size}, but the series have readings at only {times} times.")

    def _learn(self, batch: Batch, progress: Progress) -> State:
        return self.finish(self.draft(batch, progress), progress)

    @abstractmethod
    def finish(self, draft: Draft, progress: Progress) -> State:
        """Learn the letters of a draft's positions."""

    def draft(self, batch: Batch, progress: Progress) -> Draft:
        """Sample the series and cocluster them."""
        started, rng = time.monotonic(), np.random.default_rng(self.random_state)
        normalizer = Normalizer.learn(self.normalize, batch)
        sample = normalizer.apply(self._sample(batch, rng))
        grid = cocluster(
            sample,
            min_time_intervals=self.word_size or 1,
            max_time_intervals=self.word_size or MAX_WORD_SIZE,
            max_value_intervals=self._max_value_intervals(),
            effort=EFFORT,
            time_budget=self.time_budget and self.time_budget * self.draft_share,
            random_state=rng,
            progress=lambda done, cost: progress(done * self.draft_share),
        )
        n_clusters, _, n_value_intervals = grid.counts.shape
        state: State = scales_of(batch, normalizer) | {
            "time_bounds": grid.time_bounds,
            "sample_share": int(grid.counts.sum()) / int(np.count_nonzero(batch.values == batch.values)),
            "metrics": {
                "sampled_series": len(sample),
                "sampled_readings": int(grid.counts.sum()),
                "clusters": n_clusters,
                "value_intervals": n_value_intervals,
                "cost": grid.cost,
                "null_cost": grid.null_cost,
            },
        }
        edges = Timeline(**state["timeline"]).edges(sample, grid.time_bounds)
        return Draft(sample, grid, edges, state, rng, started, len(sample) / len(batch))

    def reading_times(self, batch: Batch) -> Floats:
        """Return the middle of each reading of a single series, on the clock that `describe` uses."""
        timeline = self.timeline_
        if timeline.takes_as_bare(batch):
            return (timeline.shared if len(timeline.shared) else batch.index()) + timeline.step / 2
        return batch.elapsed() + timeline.step / 2

    def _restore(self, state: State) -> None:
        self.time_bounds_: Floats = state["time_bounds"]

    def _levels(self, batch: Batch, normalizer: Normalizer) -> Floats:
        return position_means(normalizer.apply(batch), self.timeline_.edges(batch, self.time_bounds_))

    def _max_value_intervals(self) -> int:
        return MAX_VALUE_INTERVALS

    def _sample(self, batch: Batch, rng: np.random.Generator) -> Batch:
        readings = np.add.reduceat(~np.isnan(batch.values), batch.offsets[:-1], dtype=np.int64)
        rows = rng.permutation(np.flatnonzero(readings))
        if self.sampling_rate:
            return batch.take(np.sort(rows[: max(1, round(self.sampling_rate * len(rows)))]))
        # Clusters need series more than points, so very long series are kept and thinned.
        fitting = int(np.searchsorted(readings[rows].cumsum(), SAMPLE_POINTS, side="right"))
        rows = np.sort(rows[: min(max(fitting, FEWEST_SERIES), SAMPLE_SERIES)])
        sample, kept = batch.take(rows), SAMPLE_POINTS / readings[rows].sum()
        if kept >= 1:
            return sample
        return replace(sample, values=np.where(rng.random(len(sample.values)) < kept, sample.values, np.nan))

    def _describe(self, value_bounds: list[Floats], letters: list[list[Letter]]) -> tuple[Clock, list[Position]]:
        timeline = self.timeline_
        spans = pairwise(timeline.starts(self.state_["time_bounds"]))
        return timeline.clock, [
            Position(start=start, end=end, span=timeline.span(start, end), value_bounds=bounds.tolist(), letters=own)
            for (start, end), bounds, own in zip(spans, value_bounds, letters, strict=True)
        ]


def position_means(batch: Batch, edges: Ints) -> Floats:
    """Return each series' mean between each two of its edges, or NaN for no reading."""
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
