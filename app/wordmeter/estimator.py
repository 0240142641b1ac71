"""What every kind of model has in common: checked parameters, and a learned state that is plain data.

A model is a dataclass. Its fields declare each parameter once, for scikit-learn, for error messages and for the API.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from wordmeter.errors import InputError, summarize
from wordmeter.series import Batch, SeriesLike, as_batch
from wordmeter.series.domain import Domain

RandomState = Annotated[
    Annotated[int, Field(ge=0, lt=2**63)] | None,
    Field(description="The same seed and data give the same model. Null draws a new seed."),
]
Progress = Callable[[float], None]
"""A function that is told the share of the work done."""
State = dict[str, Any]
"""What a model has learned, as nested dicts and lists of arrays and JSON values.

It has the key `domain`, and may have `metrics`, which holds JSON values only.
"""


def unwatched(done: float) -> None:
    """Ignore progress."""


def on_one_step(batch: Batch) -> Batch:
    """Return a training set as its model will take it. Series that are coarser than the rest are refused."""
    return batch if batch.times is None or not batch.dated else Domain.of(batch, any_scale=True).conform(batch)


def _column_names(X: SeriesLike) -> list[str]:
    names = list(getattr(X, "columns", []))
    return names if all(isinstance(name, str) for name in names) else []


@dataclass(repr=False, eq=False)
class Model(BaseEstimator, ABC):  # type: ignore[misc]
    """A scikit-learn estimator that the service can learn, store and describe."""

    kind: ClassVar[str]
    rebuilt: ClassVar[tuple[str, ...]] = ()
    """What a pickle leaves to `restore`: the kernels' tables, which would come back in a form to compile anew."""

    @classmethod
    @cache
    def params_model(cls) -> type[BaseModel]:
        """Return the pydantic model of this kind's parameters."""
        declared: dict[str, Any] = {field.name: (field.type, field.default) for field in fields(cls)}
        config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)
        return create_model(f"{cls.__name__}Params", __config__=config, **declared)

    def checked_params(self) -> dict[str, Any]:
        """Return the parameters as plain Python values, or say what is wrong with them."""
        params = {field.name: getattr(self, field.name) for field in fields(self)}
        plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in params.items()}
        try:
            return self.params_model().model_validate(plain).model_dump()
        except ValidationError as error:
            raise InputError(summarize(error.errors())) from None

    def check(self, batch: Batch) -> None:
        """Refuse, quickly and with the cause, what `fit` could not learn from."""
        self.checked_params()
        on_one_step(batch)

    @classmethod
    def warm_up(cls) -> None:
        """Load, or compile, every kernel that using a model of this kind can need."""

    def restore(self, state: State) -> Self:
        """Take on what `fit` learned, here or elsewhere."""
        self.state_, self.domain_ = state, Domain(**state["domain"])
        return self

    def accept(self, X: SeriesLike) -> Batch:
        """Return series as a batch in the model's unit and at its step."""
        self._require_fit()
        # Columns may be named by their dates, so other names are no fault.
        learned = list(getattr(self, "feature_names_in_", [])) if (names := _column_names(X)) else []
        if names != learned and sorted(names) == sorted(learned):
            raise InputError("The columns are in another order than in training. Put them in that order.")
        return self.domain_.conform(as_batch(X))

    @property
    def n_features_in_(self) -> int:
        """The number of readings in each training series, if they all had the same."""
        if self.timeline_.shortest < self.timeline_.longest:
            raise AttributeError("There is no n_features_in_, as the training series differed in length.")
        return int(self.timeline_.longest)

    def _remember_columns(self, X: SeriesLike) -> None:
        self.__dict__.pop("feature_names_in_", None)
        if names := _column_names(X):
            self.feature_names_in_ = np.array(names, object)

    def _require_fit(self) -> None:
        if not hasattr(self, "state_"):
            raise NotFittedError(f"This {type(self).__name__} has learned nothing yet. Call fit first.")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name not in self.rebuilt}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        super().__setstate__(attributes)
        if "state_" in attributes:
            self.restore(self.state_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @abstractmethod
    def fit(self, X: SeriesLike, y: Any = None, *, progress: Progress = unwatched) -> Self:
        """Learn from a 2-D array, a list of series or a batch."""

    @abstractmethod
    def answer(self, batch: Batch) -> dict[str, Any]:
        """Return arrays with an entry for each series of a batch that `accept` has returned. `words` are symbols."""

    @abstractmethod
    def describe(self) -> BaseModel:
        """Say what the model's symbols or classes mean."""
