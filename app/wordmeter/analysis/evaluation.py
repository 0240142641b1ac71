"""The SAXO paper's Section IV: how much of a label does each representation keep for a naive Bayes classifier?"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logsumexp
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import CategoricalNB

from wordmeter.errors import InputError
from wordmeter.estimator import Progress, on_one_step, unwatched
from wordmeter.kernels import Floats, Ints, Symbols
from wordmeter.sax.model import SAX
from wordmeter.saxo import SAXO, Hybrid
from wordmeter.schema import Described
from wordmeter.series import Batch, SeriesLike
from wordmeter.series.ids import by_meter, named_by_meter
from wordmeter.words.letters import GAP

TEST_SHARE = 0.3
BASELINE_BINS = 10
# The paper counts 8 bits for a letter and 32 for a reading.
LETTERS_PER_READING = 4


class Score(Described):
    """How one representation did."""

    auc: float
    """The AUC of each class against the rest on the test part, weighted by class size."""
    compression: float
    """The share of the space saved, at 8 bits a letter and 32 a reading."""
    word_size: int
    alphabet_size: int
    """The largest number of letters at one position."""


class Evaluation(Described):
    """The scores of `saxo`, `sax`, `hybrid`, `equal_frequency` and `equal_width` on one split."""

    n_train: int
    n_test: int
    n_unlabelled: int
    """Series with an empty label, which are left out."""
    methods: dict[str, Score]


def evaluate(
    X: SeriesLike,
    y: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    *,
    saxo: SAXO | None = None,
    random_state: int = 0,
    progress: Progress = unwatched,
) -> Evaluation:
    """Compare the five representations on a 70/30 split that keeps each group whole.

    Everything is learned from the training part. SAX and Hybrid take their sizes from SAXO's trivariate grid.
    Labels and groups come from `X` where it carries them.
    """
    batch = Batch.of(named_by_meter(X), labels=y, groups=None if groups is None else np.asarray(groups).tolist())
    saxo = SAXO(**(saxo or SAXO()).checked_params())
    labels, train_rows, test_rows = split(batch, random_state)
    saxo.check(batch)
    batch = on_one_step(batch)
    train = batch.take(train_rows)

    draft = saxo.draft(train, progress)
    _, n_time_intervals, n_value_intervals = draft.grid.counts.shape
    models = [
        saxo.restore(saxo.finish(draft, progress)),
        SAX(min(n_time_intervals, int(batch.lengths.min())), max(2, n_value_intervals)).fit(train),
        Hybrid().restore(Hybrid().finish(draft, progress)),
    ]
    symbols = {model.kind: model.transform(batch) for model in models}
    sizes = {model.kind: int(model.alphabet_sizes_.max()) for model in models}
    symbols["equal_frequency"] = _bin_columns(batch, train_rows, np.quantile)
    symbols["equal_width"] = _bin_columns(batch, train_rows, lambda own, shares: own.min() + shares * np.ptp(own))

    methods = {
        name: Score(
            auc=naive_bayes_auc(own, labels, train_rows, test_rows),
            compression=1
            - (own.size if name in sizes else len(batch.values)) / len(batch.values) / LETTERS_PER_READING,
            word_size=own.shape[1],
            alphabet_size=sizes.get(name, BASELINE_BINS),
        )
        for name, own in symbols.items()
    }
    n_unlabelled = len(batch) - len(train_rows) - len(test_rows)
    return Evaluation(n_train=len(train_rows), n_test=len(test_rows), n_unlabelled=n_unlabelled, methods=methods)


def split(batch: Batch, random_state: int) -> tuple[NDArray[Any], Ints, Ints]:
    """Return the labels, and the rows to train and to test on, with each class near 70/30 and no group in both."""
    if (batch := by_meter(batch)).labels is None:
        raise InputError("An evaluation needs labels, and these series have none.")
    rows = np.flatnonzero(batch.labels != "")
    classes = np.unique(batch.labels[rows], return_inverse=True)[1]
    _, first, groups, sizes = np.unique(
        rows if batch.groups is None else batch.groups[rows], return_index=True, return_inverse=True, return_counts=True
    )
    order, tested = np.random.default_rng(random_state).permutation(len(sizes)), np.zeros(len(sizes), bool)
    for label in np.unique(classes):
        own = order[classes[first[order]] == label]
        tested[own] = sizes[own].cumsum() - sizes[own] / 2 < TEST_SHARE * sizes[own].sum()
    in_test = tested[groups]
    if len(np.intersect1d(classes[in_test], classes[~in_test])) < 2:
        raise InputError(
            "An evaluation needs two classes that are each in both parts of the split. "
            "Send more labelled series, from at least two groups for each class."
        )
    return batch.labels, rows[~in_test], rows[in_test]


def naive_bayes_auc(symbols: Symbols, labels: NDArray[Any], train: Ints, test: Ints) -> float:
    """Return the weighted one-against-the-rest AUC of naive Bayes, with symbols as mere categories."""
    categories = np.zeros(symbols.shape, np.int64)
    for position, column in enumerate(symbols.T):
        # Symbols that training never saw share one category.
        known = np.unique(column[train])
        numbers = np.full(GAP + 1, len(known))
        numbers[known] = np.arange(len(known))
        categories[:, position] = numbers[column]
    bayes = CategoricalNB(min_categories=categories[train].max(axis=0) + 2).fit(categories[train], labels[train])
    joint, total = bayes.predict_joint_log_proba(categories[test]), 0.0
    for label in np.unique(labels[test]):
        own, truth = bayes.classes_ == label, labels[test] == label
        # Log odds rank as probabilities do, but do not round to 0 or 1 on long words.
        odds = joint[:, own][:, 0] - logsumexp(joint[:, ~own], axis=1) if own.any() else np.zeros(len(test))
        total += truth.mean() * roc_auc_score(truth, odds)
    return total


def _bin_columns(batch: Batch, train: Ints, cut: Callable[[Floats, Floats], Floats]) -> Symbols:
    """Bin the first reading of every series, then the second, and so on, by bounds from the training rows."""
    lengths, shares = batch.lengths, np.arange(1, BASELINE_BINS) / BASELINE_BINS
    symbols = np.full((len(batch), lengths.max()), GAP, np.uint8)
    for column in range(symbols.shape[1]):
        values = np.where(column < lengths, batch.values.take(batch.offsets[:-1] + column, mode="clip"), np.nan)
        seen = ~np.isnan(values)
        if seen[train].any():
            symbols[seen, column] = cut(values[train][seen[train]], shares).searchsorted(values[seen])
    return symbols
