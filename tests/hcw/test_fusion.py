import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordmeter.hcw.fusion import Fusion, greedy_weights, sharpness, softmax
from wordmeter.hcw.lesson import Lesson, numbered
from wordmeter.hcw.pruning import survivors
from wordmeter.hcw.report import ROC_POINTS, validation
from wordmeter.hcw.stacking import learn_stack

LABELS = np.arange(600) % 3
TRUTH = np.eye(3)[LABELS]


def stack(method, **strengths):
    rng = np.random.default_rng(0)
    held_out = {name: own * TRUTH + rng.normal(size=TRUTH.shape) for name, own in strengths.items()}
    lesson = Lesson(LABELS, np.arange(len(LABELS)), np.ones(len(LABELS), bool))
    return learn_stack(method, held_out, lesson, rng), np.stack(list(held_out.values()), axis=2)


@pytest.mark.parametrize("method", ["svm", "dnn", "weighted", "average"])
def test_each_fusion_beats_two_members_that_err_independently(method):
    state, scores = stack(method, hmm=1.2, cvaewd=1.2)
    metrics = state["metrics"]
    for member in metrics["members"].values():
        assert metrics["validation_accuracy"] > member["accuracy"] + 0.04
        assert member["accuracy_added"] > 0.04 and member["log_loss_saved"] > 0
    np.testing.assert_allclose(Fusion(state["fusion"])(scores).sum(axis=1), 1)


@pytest.mark.parametrize("method", ["svm", "dnn", "weighted"])
def test_a_learned_fusion_ignores_a_useless_member_and_knows_how_sure_to_be(method):
    metrics = stack(method, hmm=2, trees=0)[0]["metrics"]
    assert metrics["validation_accuracy"] > metrics["members"]["hmm"]["accuracy"] - 0.015
    assert metrics["mean_confidence"] == pytest.approx(metrics["validation_accuracy"], abs=0.04)


def test_the_simple_average_is_equation_7():
    state, scores = stack("average", hmm=1, cvaewd=2)
    members = softmax(scores * state["fusion"]["sharpness"])
    np.testing.assert_allclose(Fusion(state["fusion"])(scores), (members[..., 0] + members[..., 1]) / 2)


def test_the_greedy_search_finds_each_class_its_weights_to_a_thousandth():
    wanted = np.array([0.392, 0.566, 0.8])
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, TRUTH.shape)
    probabilities = np.stack([TRUTH + noise * (1 - wanted), TRUTH - noise * wanted], axis=2)
    weights = greedy_weights(probabilities, LABELS, np.full((3, 2), 0.5))
    np.testing.assert_allclose(weights, np.column_stack([wanted, 1 - wanted]), atol=1e-9)


def test_a_few_right_answers_do_not_bring_certainty():
    assert softmax(TRUTH[:6] * sharpness(TRUTH[:6], LABELS[:6])).max() == pytest.approx(7 / 8, abs=0.01)


def test_a_thinned_roc_curve_keeps_its_ends_and_its_area():
    scores = softmax(TRUTH + np.random.default_rng(0).normal(size=TRUTH.shape))
    for roc in validation(scores, LABELS)["roc"]:
        false, true = roc["false_positive_rates"], roc["true_positive_rates"]
        assert len(false) <= ROC_POINTS and (false[0], true[0], false[-1], true[-1]) == (0, 0, 1, 1)
        assert np.trapezoid(true, false) == pytest.approx(roc["auc"], abs=0.005)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=2), st.integers(2, 10))
def test_folds_hold_out_every_series_once_and_never_split_a_group(pairs, count):
    labels, groups = (numbered(column) for column in np.array([*pairs, (0, 99)]).T)
    splits = list(Lesson(labels, groups, np.ones(len(labels), bool)).splits(count))
    assert 2 <= len(splits) <= count
    assert (sum(held for _, held in splits) == 1).all()
    assert all(taught.any() and not set(groups[taught]) & set(groups[held]) for taught, held in splits)


def test_every_fold_gets_its_share_of_a_rare_class():
    labels = np.repeat([0, 1], [95, 5])
    folds = Lesson(labels, np.arange(100), np.ones(100, bool)).folds(5)
    assert sorted(folds[labels == 1]) == [0, 1, 2, 3, 4] and (np.bincount(folds) == 20).all()


def test_pruning_drops_the_series_that_look_like_another_class(loads):
    series, _ = loads(60)
    labels = np.arange(60) % 3
    labels[:3] = [1, 2, 0]
    assert np.flatnonzero(~survivors(series, labels, 0.05, np.random.default_rng(0))).tolist() == [0, 1, 2]
