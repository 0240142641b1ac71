from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import CategoricalNB

from wordmeter import SAXO, Batch
from wordmeter.analysis import evaluate
from wordmeter.analysis.evaluation import naive_bayes_auc, split
from wordmeter.errors import InputError
from wordmeter.synthetic import household_days

DAYS = household_days(30, 8)


def test_all_five_representations_are_scored():
    methods = evaluate(DAYS, saxo=SAXO(word_size=6)).methods
    assert list(methods) == ["saxo", "sax", "hybrid", "equal_frequency", "equal_width"]
    assert all(score.auc > 0.85 for score in methods.values())
    assert [score.compression for score in methods.values()] == [1 - 6 / 48 / 4] * 3 + [0.75] * 2
    assert methods["sax"].alphabet_size == methods["hybrid"].alphabet_size


def test_random_labels_score_near_chance():
    labels = np.random.default_rng(0).integers(0, 2, len(DAYS))
    methods = evaluate(DAYS.values.reshape(-1, 48), labels).methods
    assert all(abs(score.auc - 0.5) < 0.17 for score in methods.values())


def test_the_test_part_does_not_shape_the_models():
    _, _, test = split(DAYS, 0)
    values = DAYS.values.reshape(-1, 48).copy()
    values[test] = np.random.default_rng(0).lognormal(3, 3, (len(test), 48))

    def shapes(batch):
        return [(score.word_size, score.alphabet_size) for score in evaluate(batch).methods.values()]

    assert shapes(replace(DAYS, values=values.ravel())) == shapes(DAYS)


@given(st.integers(0, 2**32))
def test_a_group_is_never_split_and_each_class_is_near_seventy_thirty(seed):
    labels, train, test = split(DAYS, seed)
    assert not set(DAYS.groups[train]) & set(DAYS.groups[test])
    assert np.unique(labels[test], return_counts=True)[1].tolist() == [24] * 3


def test_auc_is_scikit_learns_weighted_one_against_the_rest():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 600, p=[0.6, 0.3, 0.1])
    symbols = ((labels[:, None] + rng.integers(0, 3, (600, 4))) % 4).astype(np.uint8)
    train, test = np.arange(400), np.arange(400, 600)
    probabilities = CategoricalNB(min_categories=5).fit(symbols[train], labels[train]).predict_proba(symbols[test])
    expected = roc_auc_score(labels[test], probabilities, multi_class="ovr", average="weighted")
    assert naive_bayes_auc(symbols, labels, train, test) == pytest.approx(expected, abs=1e-3)


def test_unequal_lengths_gaps_and_blank_labels_work():
    series = [day[: 40 + row % 9].copy() for row, day in enumerate(DAYS.values.reshape(-1, 48))]
    series[0][:20] = np.nan
    result = evaluate(series, np.where(np.arange(len(series)) % 10, DAYS.labels, ""))
    assert result.n_unlabelled == 24
    assert result.methods["saxo"].auc > 0.85


@pytest.mark.parametrize(("labels", "cause"), [(None, "needs labels"), (["a"] * 6, "two classes")])
def test_an_evaluation_needs_classes(labels, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(Batch.of(np.ones((6, 4)), labels=labels))
