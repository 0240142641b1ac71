"""The SAXO estimator."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from wordmeter.estimator import Progress, State
from wordmeter.kernels import Symbols, over_rows, thread_count
from wordmeter.modl.search import size_discount
from wordmeter.saxo.alphabet import Alphabet, letters_by_distribution, telling_letters
from wordmeter.saxo.base import Draft, GridModel
from wordmeter.saxo.encoder import chained, encode_words, make_tables
from wordmeter.series import Batch
from wordmeter.series.timeline import cut_out
from wordmeter.words.meaning import Clock, Position
from wordmeter.words.sketch import Sketch

Algorithm = Annotated[
    Literal["default", "paper"],
    Field(
        description="`paper` is Algorithm 1 as printed, with the paper's caps. `default` lifts the cap that ties "
        "alphabets to the value intervals, and gives letters by level to positions that would be nearly mute."
    ),
]

# Each position's search gets this share of the effort that all the readings together would.
POSITION_EFFORT = 0.3


@dataclass(repr=False, eq=False)
class SAXO(GridModel):
    """Learns the spans of a word and, for each span, letters that stand for typical distributions of values.

    Series may differ in length and timestamps, and have gaps. A series' word never depends on its batch.
    """

    kind: ClassVar[str] = "saxo"
    rebuilt: ClassVar[tuple[str, ...]] = ("_tables", "_chain")
    draft_share: ClassVar[float] = 0.6

    algorithm: Algorithm = "default"

    def finish(self, draft: Draft, progress: Progress) -> State:
        """Learn each position's alphabet, in parallel."""
        n_positions = draft.grid.counts.shape[1]
        alphabets = []
        # Each position has its own generator, so the number of threads changes nothing.
        with ThreadPoolExecutor(thread_count()) as pool:
            rngs = draft.rng.spawn(n_positions)
            for alphabet in pool.map(lambda at: self._learn_position(draft, at, rngs[at]), range(n_positions)):
                alphabets.append(alphabet)
                progress(self.draft_share + (1 - self.draft_share) * len(alphabets) / n_positions)
        return draft.state | _first_state_of(alphabets)

    def _learn_position(self, draft: Draft, position: int, rng: np.random.Generator) -> Alphabet:
        part, (_, n_positions, n_value_intervals) = (
            cut_out(draft.sample, draft.edges, position),
            draft.grid.counts.shape,
        )
        effort = POSITION_EFFORT * size_discount(draft.grid.counts.sum()) / size_discount(len(part.values))
        search: dict[str, Any] = {"effort": effort, "random_state": rng}
        if self.time_budget:
            left = draft.started + self.time_budget - time.monotonic()
            search["time_budget"] = left * min(1, thread_count() / (n_positions - position))
        if self.algorithm == "paper":
            return letters_by_distribution(part, min(self.max_alphabet_size, n_value_intervals), **search)
        return telling_letters(part, draft.grid, self.max_alphabet_size, **search)

    @classmethod
    def _smallest(cls, batch: Batch, scales: State) -> "SAXO":
        alphabet = Alphabet(np.empty(0), np.ones((1, 1)), np.ones(1), Sketch.between(np.empty(0)))
        return cls().restore(scales | {"time_bounds": np.empty(0)} | _first_state_of([alphabet]))

    def _restore(self, state: State) -> None:
        super()._restore(state)
        parts = zip(state["alphabets"], self.sketches_, strict=True)
        self.alphabets_ = [Alphabet(**alphabet, sketch=sketch) for alphabet, sketch in parts]
        self._tables = [make_tables(**own) for own in state["encoder"]]
        self._chain = chained(self._tables)

    def encode(self, batch: Batch) -> Symbols:
        edges, values = self.timeline_.edges(batch, self.time_bounds_), self.normalizer_.apply(batch).values
        symbols = np.empty((len(batch), len(self._tables)), np.uint8)
        over_rows(partial(encode_words, self._chain, values, batch.offsets, edges, symbols), batch.offsets)
        return symbols

    def _recount(self, batch: Batch, symbols: Symbols, forget: float, progress: Progress) -> State:
        edges, scaled = self.timeline_.edges(batch, self.time_bounds_), self.normalizer_.apply(batch)
        alphabets, weight = [], self.state_["sample_share"]
        for position, alphabet in enumerate(self.alphabets_):
            alphabets.append(alphabet.updated(cut_out(scaled, edges, position), symbols[:, position], forget, weight))
            progress(len(alphabets) / len(self.alphabets_))
        return _state_of(alphabets)

    def _positions(self) -> tuple[Clock, list[Position]]:
        distributions = (own.counts / own.counts.sum(axis=1, keepdims=True) for own in self.alphabets_)
        letters = [self._letters(position, own) for position, own in enumerate(distributions)]
        return self._describe([own.value_bounds for own in self.alphabets_], letters)


def _state_of(alphabets: list[Alphabet]) -> State:
    plain = list(map(asdict, alphabets))
    return {"sketches": [own.pop("sketch") for own in plain], "alphabets": plain}


def _first_state_of(alphabets: list[Alphabet]) -> State:
    """The encoder keeps these counts for good. Fed its own answers, it would cluster anew, and words would wander."""
    state = _state_of(alphabets)
    return state | {"encoder": state["alphabets"]}
