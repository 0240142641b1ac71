"""What the models that make words have in common."""

import copy
import math
import warnings
from abc import abstractmethod
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import product
from typing import Annotated, Any, ClassVar, Self, cast

import numpy as np
from pydantic import Field
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from wordmeter.errors import InputError, NoStructureWarning, TooLargeError
from wordmeter.estimator import Model, Progress, State, on_one_step, unwatched
from wordmeter.kernels import Floats, Ints, Symbols, frozen
from wordmeter.series import Batch, SeriesLike, as_batch
from wordmeter.series.batch import require_readings
from wordmeter.series.domain import Domain
from wordmeter.series.moments import Normalization, Normalizer, levels
from wordmeter.series.timeline import Timeline
from wordmeter.words.distance import squared_distances
from wordmeter.words.drift import Census, Drift, measure_drift
from wordmeter.words.letters import GAP, WordsLike, to_symbols, to_words
from wordmeter.words.meaning import Clock, Letter, Meaning, Position, make_letters
from wordmeter.words.scoring.fleet import Baseline, squared_scores
from wordmeter.words.sketch import HIGH, LOW, MEAN, Sketch
from wordmeter.words.spread import share_kept

# `distance_tables_` takes half a megabyte for each position.
MAX_TABLED_POSITIONS = 512
# Where series are very long, a sample still has this many.
FEWEST_SERIES = 200
# Series are laid side by side only if that takes at most this many slots for each of their readings.
MAX_SLOTS_PER_READING = 20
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
class WordModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Model):  # type: ignore[misc]
    """A scikit-learn transformer from series to rows of symbols.

    Beside the bounds of its kind, its state has three parts that updates add to: a sketch of each letter's values,
    a census of letters and levels, and the baseline that atypical series are measured against.
    """

    survey_readings: ClassVar[int]
    """The census and the baseline are taken on a sample of about this many readings."""

    def fit(self, X: SeriesLike, y: Any = None, *, progress: Progress = unwatched) -> Self:
        """Learn from a 2-D array, a list of series or a batch. Labels play no part."""
        batch = self._training_set(as_batch(X))
        self.restore(self._learn(batch, progress))._survey(batch)
        self._remember_columns(X)
        if not self.structured_:
            warnings.warn(NO_STRUCTURE, NoStructureWarning, stacklevel=2)
        return self

    def check(self, batch: Batch) -> None:
        """Refuse, quickly and with the cause, what `fit` could not learn from."""
        self._training_set(batch)

    def _training_set(self, batch: Batch) -> Batch:
        self.checked_params()
        return on_one_step(batch)

    def _survey_sample(self, batch: Batch) -> Batch:
        size = max(math.ceil(len(batch) * self.survey_readings / len(batch.values)), FEWEST_SERIES)
        if size >= len(batch):
            return batch
        return batch.take(np.sort(np.random.default_rng(0).choice(len(batch), size, replace=False)))

    def _survey(self, batch: Batch) -> None:
        sample, timeline = self._survey_sample(batch), self.timeline_
        weight, n_slots = len(batch) / len(sample), (timeline.end - timeline.start) / timeline.step
        lined_up = len(timeline.shared) or n_slots <= MAX_SLOTS_PER_READING * batch.lengths.mean()
        self.state_ = self.state_ | {
            "unit": batch.unit,
            "readings": asdict(Domain.of(sample)) if self.normalizer_.mode == "series" else self.state_["domain"],
            "census": asdict(self._census(sample, self.encode(sample), weight)),
            "baseline": asdict(Baseline.of(timeline.table(sample), weight)) if lined_up else None,
        }

    @classmethod
    def warm_up(cls) -> None:
        """Use a model made by hand on a series in each form that time can take."""
        stamps = np.array([[0, 1, 2, 4]], "datetime64[m]")
        bare, dated = as_batch([[0.0, 1.0, 2.0, np.nan]]), Batch.of([[0.0, 1.0, 2.0, 3.0]], timestamps=stamps)
        for batch, mode in product((bare, dated), ("series", "none")):
            model = cls._smallest(batch, scales_of(batch, Normalizer(cast("Normalization", mode))))
            model.domain_.out_of_range(model.accept(batch))
            model._survey(batch)
            model.score_samples(batch)

    @classmethod
    @abstractmethod
    def _smallest(cls, batch: Batch, scales: State) -> "WordModel":
        """Return a fitted model of one position that takes the batch, without the kernels that learning needs."""

    def restore(self, state: State) -> Self:
        """Take on what `fit` learned, here or elsewhere."""
        self.normalizer_, self.timeline_ = Normalizer(**state["normalizer"]), Timeline(**state["timeline"])
        for derived in ("_summaries", "_distances", "distance_tables_", "slot_positions_"):
            self.__dict__.pop(derived, None)
        self.sketches_ = [Sketch(**sketch) for sketch in state["sketches"]]
        self.alphabet_sizes_: Ints = np.array([len(sketch.slices) for sketch in self.sketches_])
        self._n_features_out = len(self.sketches_)
        self._restore(state)
        return super().restore(state)

    def transform(self, X: SeriesLike) -> Symbols:
        """Return a row of symbols for each series. Symbol 255 marks a position with no reading."""
        return self.encode(self.accept(X))

    def answer(self, batch: Batch) -> dict[str, Any]:
        return {"words": self.encode(batch)}

    def words(self, X: SeriesLike) -> list[str]:
        """Return a word for each series."""
        return to_words(self.encode(self.accept(X)))

    def decode(self, words: WordsLike) -> Floats:
        """Return the mean value of each letter, on the model's scale, and NaN for `_`."""
        return self._look_up(words, MEAN)

    def bands(self, words: WordsLike) -> tuple[Floats, Floats]:
        """Return the first and last decile of each letter's values, laid out as `decode` lays out their mean."""
        return self._look_up(words, LOW), self._look_up(words, HIGH)

    def _look_up(self, words: WordsLike, statistic: int) -> Floats:
        self._require_fit()
        symbols = to_symbols(words, self.alphabet_sizes_)
        return np.asarray(self._summaries[statistic, np.arange(symbols.shape[-1]), symbols.view(np.int8)])

    @cached_property
    def _summaries(self) -> Floats:
        """By (statistic, position, letter). `_` comes last, where its symbol points when it is read as signed."""
        summaries = np.full((3, len(self.sketches_), self.alphabet_sizes_.max() + 1), np.nan)
        for position, sketch in enumerate(self.sketches_):
            summaries[:, position, : len(sketch.slices)] = sketch.summaries().T
        return summaries

    def distance(self, words: WordsLike, others: WordsLike) -> Floats:
        """Return a metric between words, on the scale of the Euclidean distance between series. They broadcast.

        It is `sqrt(sum(n * W2 ** 2))` over the positions, for a span of n readings and the Wasserstein-2 distance
        between two letters' values. `_` is as far from a letter as the position's values are on the whole.
        """
        self._require_fit()
        one, other = (to_symbols(given, self.alphabet_sizes_).view(np.int8) for given in (words, others))
        return np.asarray(np.sqrt(self._distances[np.arange(one.shape[-1]), one, other].sum(axis=-1)))[()]

    @cached_property
    def distance_tables_(self) -> Floats:
        """The terms of that sum, by (position, symbol, symbol), for all 256 symbols."""
        self._require_fit()
        if (n_positions := len(self.alphabet_sizes_)) > MAX_TABLED_POSITIONS:
            raise TooLargeError(f"Words of over {MAX_TABLED_POSITIONS} letters are too long to search by.")
        symbols, tables = np.r_[: self.alphabet_sizes_.max(), GAP], np.zeros((n_positions, GAP + 1, GAP + 1))
        tables[:, symbols[:, None], symbols] = self._distances
        return frozen(tables, np.float64)

    @cached_property
    def _distances(self) -> Floats:
        timeline, (clock, positions), size = self.timeline_, self._positions(), self.alphabet_sizes_.max() + 1
        per_reading = 1 / timeline.longest if clock == "share" else timeline.step
        n_readings = np.array([position.end - position.start for position in positions]) / per_reading
        return np.asarray(n_readings[:, None, None] * [squared_distances(own, size) for own in self.sketches_])

    def score_samples(self, X: SeriesLike) -> Floats:
        """Return minus how many deviations each series lies from those that the model learned. Higher is more typical.

        About -1 is ordinary, with or without gaps. A series with no reading gets NaN.
        """
        traits = self.baseline_.standardized(self.timeline_.table(self.accept_readings(X)))
        return -np.sqrt(squared_scores(traits))

    @property
    def baseline_(self) -> Baseline:
        """What is usual for the model's series."""
        self._require_fit()
        if self.state_["baseline"] is None:
            raise InputError(
                "The model's series differ too much in length or in their times to be compared reading by reading. "
                "Learn a model from series that cover the same span."
            )
        return Baseline.restore(self.state_["baseline"])

    def accept_readings(self, X: SeriesLike) -> Batch:
        """Return what `accept` does, in the training set's unit even if normalising makes the words blind to that."""
        batch, unit = self.accept(X), self.state_["unit"]
        return batch if batch.unit in (None, unit) else replace(self.domain_, unit=unit).conform(batch)

    def drift(self, X: SeriesLike) -> Drift:
        """Say how far series have moved from the model's, and how far chance would move as many independent ones."""
        batch = self.accept_readings(X)
        return self._drift(self._census(batch, self.encode(batch)))

    def _census(self, batch: Batch, symbols: Symbols, weight: float = 1.0) -> Census:
        means = np.column_stack([self._levels(batch, Normalizer("none")), levels(batch).means])
        return Census.of(symbols, int(self.alphabet_sizes_.max()), means, weight)

    def _drift(self, new: Census) -> Drift:
        if not new.levels.weight.any():
            raise InputError("Every reading is missing, so there is nothing to compare with the model.")
        old, spans = Census.restore(self.state_["census"]), [position.span for position in self._positions()[1]]
        return measure_drift(old, new, spans, self.alphabet_sizes_.tolist(), self.state_["unit"])

    def check_update(self, X: SeriesLike, forget: float = 0.0) -> Batch:
        """Refuse, quickly and with the cause, what `updated` could not take in. Return the series as it takes them."""
        if not 0 <= forget <= 1:
            raise InputError(f"forget is {forget}, but must be a share from 0 to 1.")
        batch = self.accept_readings(X)
        require_readings(len(batch.values) - int(np.isnan(batch.values).sum()))
        if self.state_["baseline"] is not None:
            self.timeline_.edges(batch, np.empty(0))
        self.require_in_range(batch)
        return batch

    def require_in_range(self, batch: Batch) -> None:
        """Refuse an accepted batch that lies mostly far outside the training set, as one in another unit does."""
        if len(rows := Domain(**self.state_["readings"]).out_of_range(batch)) > len(batch) / 2:
            raise InputError(
                f"{len(rows):,} of the {len(batch):,} series are far larger or smaller than any in training. "
                "Check their unit, or learn a new model."
            )

    def updated(self, X: SeriesLike, forget: float = 0.0, *, progress: Progress = unwatched) -> Self:
        """Return a model that has also counted these series, after forgetting a share of what it had counted.

        Every series keeps its word. The letters' values and shares follow the new series.
        """
        batch = self.check_update(X, forget)
        symbols, state = self.encode(batch), self.state_
        census, metrics = self._census(batch, symbols), state.get("metrics", {})
        drift = self._drift(census).model_dump(exclude={"positions"})
        update = {"n_series": drift["n_series"], "forget": float(forget), "drift": drift}
        changed = self._recount(batch, symbols, forget, progress) | {
            "census": asdict(Census.restore(state["census"]).updated(census, forget)),
            "baseline": state["baseline"] and asdict(self.baseline_.updated(self.timeline_.table(batch), forget)),
            "metrics": metrics | {"n_updates": metrics.get("n_updates", 0) + 1, "update": update},
        }
        return copy.copy(self).restore(state | changed)

    def partial_fit(self, X: SeriesLike, y: Any = None, *, forget: float = 0.0) -> Self:
        """Do what `updated` does, in place. The first call is a `fit`, which settles the letters."""
        return self.restore(self.updated(X, forget).state_) if hasattr(self, "state_") else self.fit(X)

    def _recount(self, batch: Batch, symbols: Symbols, forget: float, progress: Progress) -> State:
        """Return the parts of the state that describe the letters. Here, a letter's values are its spans' means."""
        means, sketches = self._levels(batch, self.normalizer_), []
        for sketch, letters, values in zip(self.sketches_, symbols.T, means.T, strict=True):
            faded = sketch.scaled(share_kept(sketch.n_values, forget))
            sketches.append(asdict(faded.plus(letters, values, self.state_["sample_share"])))
            progress(len(sketches) / len(self.sketches_))
        return {"sketches": sketches}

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

    def _letters(self, position: int, distributions: Floats | None = None) -> list[Letter]:
        return make_letters(
            self.sketches_[position].summaries(), self.state_["census"]["shares"][position], distributions
        )

    @property
    def structured_(self) -> bool:
        """Whether any position has more than one letter."""
        return bool(self.alphabet_sizes_.max() > 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    @abstractmethod
    def encode(self, batch: Batch) -> Symbols:
        """Return the symbols of a batch that `accept` has returned."""

    @abstractmethod
    def reading_times(self, batch: Batch) -> Floats:
        """Return the middle of each reading of a single series, on the clock that `describe` uses."""

    @abstractmethod
    def _learn(self, batch: Batch, progress: Progress) -> State:
        """Return the bounds and `sketches`, with `sample_share`: the share of the readings that those have counted.

        Updates weigh new series by that share, so that every series counts alike.
        """

    @abstractmethod
    def _restore(self, state: State) -> None:
        """Set the fitted attributes of this kind."""

    @abstractmethod
    def _levels(self, batch: Batch, normalizer: Normalizer) -> Floats:
        """Return each series' mean at each position, or NaN for no reading."""

    @abstractmethod
    def _positions(self) -> tuple[Clock, list[Position]]: ...
