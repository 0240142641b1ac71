"""The SAX estimator."""

from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import ndtri

from wordmeter.errors import InputError
from wordmeter.estimator import Progress, State
from wordmeter.kernels import Floats, Symbols, frozen
from wordmeter.sax.paa import check_lengths, gaussian_breakpoints, paa, quantile_breakpoints, sax_symbols
from wordmeter.sax.sizes import AlphabetSize, WordSize
from wordmeter.series import Batch, SeriesLike
from wordmeter.series.moments import Normalizer
from wordmeter.series.timeline import Timeline
from wordmeter.words.letters import GAP, WordsLike, to_symbols
from wordmeter.words.meaning import Clock, Position
from wordmeter.words.model import Normalize, WordModel, scales_of
from wordmeter.words.sketch import MIDDLES, Sketch

Breakpoints = Annotated[
    Literal["gaussian", "quantile"],
    Field(description="Cut a standard normal into equally likely letters, or the training set's own levels."),
]


@dataclass(repr=False, eq=False)
class SAX(WordModel):
    """Cuts a series into equal spans and names each span's mean with a letter.

    A reading on the edge of two spans is shared by weight. Series may differ in length and have gaps.
    """

    kind: ClassVar[str] = "sax"
    # A small sample keeps fitting instant.
    survey_readings: ClassVar[int] = 100_000

    word_size: WordSize = 8
    alphabet_size: AlphabetSize = 8
    normalize: Normalize = "series"
    breakpoints: Breakpoints = "gaussian"

    def mindist(self, words: WordsLike, others: WordsLike, length: ArrayLike) -> Floats:
        """Return a lower bound on the Euclidean distance between normalised series of the given length.

        It is `sqrt(length / word_size * sum(gap ** 2))`, where a gap is the distance between two letters'
        intervals. `_` adds nothing. The arguments broadcast.
        """
        self._require_fit()
        if np.min(length) < len(self.alphabet_sizes_):
            raise InputError(f"length must be the series' number of readings, at least {len(self.alphabet_sizes_)}.")
        one, other = (to_symbols(given, self.alphabet_sizes_) for given in (words, others))
        floors, ceilings = np.full(GAP + 1, -np.inf), np.full(GAP + 1, np.inf)
        floors[1 : len(self.breakpoints_) + 1] = ceilings[: len(self.breakpoints_)] = self.breakpoints_
        gaps = np.maximum(0, np.maximum(floors[one] - ceilings[other], floors[other] - ceilings[one]))
        return np.asarray(np.sqrt(np.asarray(length) * (gaps**2).mean(axis=-1)))[()]

    def inverse_transform(self, words: WordsLike, length: int | None = None) -> Floats:
        """Return stepped series on the model's scale, as long as the longest in training unless told otherwise."""
        levels = self.decode(words)
        length = length or self.timeline_.longest
        return levels[..., (2 * np.arange(length) + 1) * levels.shape[-1] // (2 * length)]

    def reading_times(self, batch: Batch) -> Floats:
        """Return the middle of each reading of a single series, as a share of the series' span."""
        own = Timeline.of(batch)
        return (batch.elapsed() - own.start + own.step / 2) / (own.end - own.start + own.step)

    def _training_set(self, batch: Batch) -> Batch:
        """Also refuse series that are shorter than a word."""
        check_lengths(batch := super()._training_set(batch), self.word_size)
        return batch

    def _learn(self, batch: Batch, progress: Progress) -> State:
        normalizer = Normalizer.learn(self.normalize, batch)
        if self.breakpoints == "gaussian":
            breakpoints = gaussian_breakpoints(self.alphabet_size)
            guess = Sketch.guess(ndtri((np.arange(self.alphabet_size)[:, None] + MIDDLES) / self.alphabet_size))
        else:
            breakpoints = quantile_breakpoints(batch, self.word_size, self.alphabet_size, normalizer)
            guess = Sketch.between(breakpoints)
        sample = self._survey_sample(batch)
        symbols = sax_symbols(sample, self.word_size, breakpoints, normalizer)
        sketches = map(guess.plus, symbols.T, paa(sample, self.word_size, normalizer).T)
        return scales_of(batch, normalizer) | {
            "breakpoints": breakpoints,
            "sketches": list(map(asdict, sketches)),
            "sample_share": len(sample) / len(batch),
        }

    @classmethod
    def _smallest(cls, batch: Batch, scales: State) -> WordModel:
        return cls().restore(scales | {"breakpoints": np.zeros(1), "sketches": [asdict(Sketch.between(np.zeros(1)))]})

    def _restore(self, state: State) -> None:
        self.breakpoints_ = frozen(state["breakpoints"], np.float64)

    def check_update(self, X: SeriesLike, forget: float = 0.0) -> Batch:
        """Also refuse series that are shorter than a word."""
        check_lengths(batch := super().check_update(X, forget), len(self.alphabet_sizes_))
        return batch

    def accept(self, X: SeriesLike) -> Batch:
        """Also give dated series the training set's slots, so that skipped readings do not shift the letters."""
        return self.timeline_.fill(batch) if (batch := super().accept(X)).dated else batch

    def encode(self, batch: Batch) -> Symbols:
        return sax_symbols(batch, len(self.alphabet_sizes_), self.breakpoints_, self.normalizer_)

    def _levels(self, batch: Batch, normalizer: Normalizer) -> Floats:
        return paa(batch, len(self.alphabet_sizes_), normalizer)

    def _positions(self) -> tuple[Clock, list[Position]]:
        return "share", [
            Position(
                start=start,
                end=end,
                span=f"{start:.1%} to {end:.1%} of the series",
                value_bounds=self.breakpoints_.tolist(),
                letters=self._letters(position),
            )
            for position, (start, end) in enumerate(pairwise(np.linspace(0, 1, len(self.alphabet_sizes_) + 1)))
        ]
