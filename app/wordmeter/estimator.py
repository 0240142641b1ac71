"""What all models that make words have in common.

A model is a dataclass. Its fields declare each parameter once, for scikit-learn, for error messages and for the API.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from wordmeter.errors import InputError, NoStructureWarning, summarize
from wordmeter.kernels import Floats, Ints, Symbols
from wordmeter.meaning import Clock, Meaning, Position
from wordmeter.series import Batch, SeriesLike, as_batch
from wordmeter.series.moments import Normalization, Normalizer
from wordmeter.words import GAP, WordsLike, to_symbols, to_words

MAX_WORD_SIZE = 4096
NO_STRUCTURE = "No structure was found: the series differ by no more than chance, so they all get the same word."

Normalize = Annotated[
    Normalization,
    Field(description="Bring values to mean 0 and deviation 1 in each series, over the data set, or not at all."),
]
Progress = Callable[[float], None]
State = dict[str, Any]
"""What a model has learned, as nested dicts and lists of arrays and JSON values."""


@dataclass(repr=False, eq=False)
class WordModel(TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A scikit-learn transformer from series to rows of symbols."""

    kind: ClassVar[str]

    @classmethod
    @cache
    def params_model(cls) -> type[BaseModel]:
        """Return the pydantic model of this kind's parameters."""
        declared: dict[str, Any] = {field.name: (field.type, field.default) for field in fields(cls)}
        config = ConfigDict(extra="forbid", allow_inf_nan=False)
        return create_model(f"{cls.__name__}Params", __config__=config, **declared)

    def checked_params(self) -> dict[str, Any]:
        """Return the parameters as plain Python values, or say what is wrong with them."""
        params = {field.name: getattr(self, field.name) for field in fields(self)}
        plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in params.items()}
        try:
            return self.params_model().model_validate(plain, strict=True).model_dump()
        except ValidationError as error:
            raise InputError(summarize(error.errors())) from None

    def fit(self, X: SeriesLike, y: object = None, *, progress: Progress = lambda done: None) -> Self:
        """Learn from a 2-D array or a list of series. `progress` is told the share of the work done."""
        self.checked_params()
        self.restore(self._learn(as_batch(X), progress))
        if not self.structured_:
            warnings.warn(NO_STRUCTURE, NoStructureWarning, stacklevel=2)
        return self

    def restore(self, state: State) -> Self:
        """Take on what `fit` learned, here or elsewhere."""
        self.normalizer_ = Normalizer(**state["normalizer"])
        self.unit_: str | None = state["unit"]
        self.alphabet_sizes_: Ints = self._restore(state)
        self.state_ = state
        return self

    def transform(self, X: SeriesLike) -> Symbols:
        """Return a row of symbols for each series. Symbol 255 marks a position with no reading."""
        return self._encode(self._accept(X))

    def words(self, X: SeriesLike) -> list[str]:
        """Return a word for each series."""
        return to_words(self.transform(X))

    def decode(self, words: WordsLike) -> Floats:
        """Return the mean value of each letter, on the model's scale, and NaN for `_`."""
        positions = self.describe().positions
        means = np.full((len(positions), GAP + 1), np.nan)
        for row, position in zip(means, positions, strict=True):
            row[: len(position.letters)] = [letter.mean for letter in position.letters]
        return means[np.arange(len(positions)), to_symbols(words, self.alphabet_sizes_)]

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
            unit=self.unit_ if self.normalizer_.mode == "none" else "standard deviations",
            positions=positions,
        )

    @property
    def structured_(self) -> bool:
        """Whether any position has more than one letter."""
        return bool(self.alphabet_sizes_.max() > 1)

    def _require_fit(self) -> None:
        if not hasattr(self, "state_"):
            raise NotFittedError(f"This {type(self).__name__} has learned nothing yet. Call fit first.")

    def _accept(self, X: SeriesLike) -> Batch:
        self._require_fit()
        batch = as_batch(X)
        if self.unit_ and batch.unit and batch.unit != self.unit_ and self.normalizer_.mode != "series":
            raise InputError(f"The series are in {batch.unit}, but the model was learned on {self.unit_}.")
        return batch

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    @abstractmethod
    def reading_times(self, batch: Batch) -> Floats:
        """Return the middle of each reading of a single series, on the clock that `describe` uses."""

    @abstractmethod
    def _learn(self, batch: Batch, progress: Progress) -> State:
        """Return the state, which includes `normalizer` and `unit`."""

    @abstractmethod
    def _restore(self, state: State) -> Ints:
        """Set the fitted attributes, and return each position's number of letters."""

    @abstractmethod
    def _encode(self, batch: Batch) -> Symbols: ...

    @abstractmethod
    def _positions(self) -> tuple[Clock, list[Position]]: ...
