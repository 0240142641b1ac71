"""What the models that make words have in common."""

import warnings
from abc import abstractmethod
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import product
from typing import Annotated, Any, Self, cast

import numpy as np
from pydantic import Field
from sklearn.base import TransformerMixin

from wordmeter.errors import NoStructureWarning
from wordmeter.estimator import Model, Progress, State, on_one_step, unwatched
from wordmeter.kernels import Floats, Ints, Symbols
from wordmeter.meaning import Clock, Meaning, Position
from wordmeter.series import Batch, SeriesLike, as_batch
from wordmeter.series.domain import Domain
from wordmeter.series.moments import Normalization, Normalizer
from wordmeter.series.timeline import Timeline
from wordmeter.words import GAP, WordsLike, to_symbols, to_words

MAX_WORD_SIZE = 4096
NO_STRUCTURE = "No structure was found: the series differ by no more than chance, so their words say nothing."

Normalize = Annotated[
    Normalization,
    Field(description="Bring values to mean 0 and deviation 1 in each series, over the data set, or not at all."),
]


def scales_of(batch: Batch, normalizer: Normalizer) -> State:
    """Return the part of the state that every word model has."""
    return {
        "domain": asdict(Domain.of(batch, any_scale=normalizer.mode == "series")),
        "normalizer": asdict(normalizer),
        "timeline": asdict(Timeline.of(batch)),
    }


@dataclass(repr=False, eq=False)
class WordModel(TransformerMixin, Model):  # type: ignore[misc]
    """A scikit-learn transformer from series to rows of symbols."""

    def fit(self, X: SeriesLike, y: Any = None, *, progress: Progress = unwatched) -> Self:
        """Learn from a 2-D array, a list of series or a batch. Labels play no part."""
        batch = as_batch(X)
        self.check(batch)
        self.restore(self._learn(on_one_step(batch), progress))
        if not self.structured_:
            warnings.warn(NO_STRUCTURE, NoStructureWarning, stacklevel=2)
        return self

    @classmethod
    def warm_up(cls) -> None:
        """Encode a series in each form that time can take, with a model made by hand."""
        stamps = np.array([[0, 1, 2, 4]], "datetime64[m]")
        bare, dated = as_batch([[0.0, 1.0, 2.0, np.nan]]), Batch.of([[0.0, 1.0, 2.0, 3.0]], timestamps=stamps)
        for batch, mode in product((bare, dated), ("series", "none")):
            model = cls._smallest(batch, scales_of(batch, Normalizer(cast("Normalization", mode))))
            model.domain_.out_of_range(model.accept(batch))
            model.transform(batch)

    @classmethod
    @abstractmethod
    def _smallest(cls, batch: Batch, scales: State) -> "WordModel":
        """Return a fitted model of one position that takes the batch, without the kernels that learning needs."""

    def restore(self, state: State) -> Self:
        """Take on what `fit` learned, here or elsewhere."""
        self.normalizer_, self.timeline_ = Normalizer(**state["normalizer"]), Timeline(**state["timeline"])
        for derived in ("_letter_means", "slot_positions_"):
            self.__dict__.pop(derived, None)
        self.alphabet_sizes_: Ints = self._restore(state)
        return super().restore(state)

    def transform(self, X: SeriesLike) -> Symbols:
        """Return a row of symbols for each series. Symbol 255 marks a position with no reading."""
        return self.encode(self.accept(X))

    def words(self, X: SeriesLike) -> list[str]:
        """Return a word for each series."""
        return to_words(self.transform(X))

    def decode(self, words: WordsLike) -> Floats:
        """Return the mean value of each letter, on the model's scale, and NaN for `_`."""
        return self._letter_means[np.arange(len(self._letter_means)), to_symbols(words, self.alphabet_sizes_)]

    @cached_property
    def _letter_means(self) -> Floats:
        positions = self.describe().positions
        means = np.full((len(positions), GAP + 1), np.nan)
        for row, position in zip(means, positions, strict=True):
            row[: len(position.letters)] = [letter.mean for letter in position.letters]
        return means

    def describe(self) -> Meaning:
        """Say what each letter means: its time span, its values and its share of the series."""
        self._require_fit()
        sizes, (clock, positions) = self.alphabet_sizes_, self._positions()
        letters = f"{sizes.min()} to {sizes.max()}" if sizes.min() < sizes.max() else f"{sizes.max()}"
        summary = f"Words of length {len(sizes)}, with {letters} letters to choose from at each position."
        return Meaning(
            structured=self.structured_,
            summary=summary if self.structured_ else NO_STRUCTURE,
            clock=clock,
            unit=self.domain_.unit if self.normalizer_.mode == "none" else "standard deviations",
            positions=positions,
        )

    @cached_property
    def slot_positions_(self) -> Ints:
        """The position that each column of `timeline_.table` belongs to."""
        timeline, (clock, positions) = self.timeline_, self._positions()
        middles = timeline.slot_times + timeline.step / 2
        if clock == "share":
            middles = (middles - timeline.start) / (timeline.end + timeline.step - timeline.start)
        return np.searchsorted([position.end for position in positions[:-1]], middles, side="right")

    @property
    def structured_(self) -> bool:
        """Whether any position has more than one letter."""
        return bool(self.alphabet_sizes_.max() > 1)

    @abstractmethod
    def encode(self, batch: Batch) -> Symbols:
        """Return the symbols of a batch that `accept` has returned."""

    @abstractmethod
    def reading_times(self, batch: Batch) -> Floats:
        """Return the middle of each reading of a single series, on the clock that `describe` uses."""

    @abstractmethod
    def _learn(self, batch: Batch, progress: Progress) -> State: ...

    @abstractmethod
    def _restore(self, state: State) -> Ints:
        """Set the fitted attributes, and return each position's number of letters."""

    @abstractmethod
    def _positions(self) -> tuple[Clock, list[Position]]: ...
