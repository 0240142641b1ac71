"""What every member learns from: the labels, and the folds on which it is scored without having seen them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordmeter.estimator import State
from wordmeter.kernels import Floats, Ints

Mask = NDArray[np.bool_]


class Learned(NamedTuple):
    """A trained member."""

    state: State
    held_out: Floats
    """Each training series' class scores, from a copy of the member that did not learn from its fold."""


@dataclass(frozen=True)
class Lesson:
    """The labels of a training set, as class numbers, and how it may be split."""

    labels: Ints
    groups: Ints
    """Series of one group stay in one fold."""
    kept: Mask
    """False where a series is pruned. It then teaches nothing, but still counts in validation."""

    @property
    def n_classes(self) -> int:
        """The number of classes."""
        return int(self.labels.max()) + 1

    def folds(self, count: int) -> Ints:
        """Return each series' fold. Each class is cut into runs of whole groups, in the order given.

        Neighbours in a file tend to come from one source, so shuffled folds would flatter the model.
        """
        n_groups = int(self.groups.max()) + 1
        members = np.bincount(self.groups * self.n_classes + self.labels, minlength=n_groups * self.n_classes)
        # A group goes with the class that it holds the largest share of, which spreads rare classes out.
        main = (members.reshape(n_groups, -1) / np.bincount(self.labels)).argmax(axis=1)
        folds, start = np.empty(n_groups, np.int64), 0
        for label in range(self.n_classes):
            own = np.flatnonzero(main == label)
            runs = min(count, len(own))
            folds[own] = (start + np.arange(len(own)) * runs // max(len(own), 1)) % count
            start += runs
        return folds[self.groups]

    def splits(self, count: int) -> Iterator[tuple[Mask, Mask]]:
        """Yield the series to learn from and the series to score, for each of at most `count` folds."""
        folds = self.folds(count)
        for fold in np.unique(folds):
            held = folds == fold
            yield ~held & self.kept if (~held & self.kept).any() else ~held, held

    def spread_classes(self) -> Mask:
        """Return which classes occur in more than one group. Validation cannot get the others right."""
        pairs = np.unique(self.groups * self.n_classes + self.labels)
        return np.asarray(np.bincount(pairs % self.n_classes) > 1)

    def learnable(self) -> Mask:
        """Return the series whose held-out scores may guide a choice. One class alone would favour naming it always."""
        spread = self.spread_classes()
        return np.asarray(spread[self.labels] & (spread.sum() > 1))


def numbered(groups: NDArray[Any]) -> Ints:
    """Number groups in the order in which they first appear."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(group, len(numbers)) for group in groups.tolist()], np.int64)
