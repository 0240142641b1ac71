import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from wordmeter import kernels
from wordmeter.errors import InputError
from wordmeter.hcw import HCW, features
from wordmeter.series import Batch

QUICK = {"preset": "fast", "members": ("patterns", "values"), "device": "cpu"}


@pytest.fixture
def tf32():
    products = torch.backends.cuda.matmul
    before, products.fp32_precision = products.fp32_precision, "tf32"
    yield
    products.fp32_precision = before


def stored(state):
    """Return a state as a store gives it back: through JSON, with sorted keys and read-only arrays."""
    arrays = []

    def put(array):
        assert array.dtype.kind in "fiub"
        arrays.append(kernels.frozen(array.copy(), array.dtype.type))
        return {"array": len(arrays) - 1}

    text = json.dumps(state, default=put, allow_nan=False, sort_keys=True)
    return json.loads(text, object_hook=lambda fields: arrays[fields["array"]] if "array" in fields else fields)


def test_new_series_get_their_labels_with_confidence(fitted, loads):
    series, labels = loads(60, seed=1)
    probabilities = fitted.predict_proba(series)
    assert fitted.classes_.tolist() == ["morning", "night", "noon"]
    assert fitted.predict(series).tolist() == labels.tolist()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.max(axis=1).mean() > 0.9


def test_a_result_depends_neither_on_the_batch_nor_on_other_threads(fitted, loads, monkeypatch):
    series = loads(150, seed=2)[0] * np.linspace(0, 3, 150)[:, None]
    monkeypatch.setattr(kernels, "thread_count", lambda: 2)
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(fitted.predict_proba, series[:, None]))
    np.testing.assert_array_equal(np.vstack(alone), fitted.predict_proba(series))


def test_a_stored_state_gives_the_same_answers(fitted, loads):
    restored, (series, _) = HCW(**fitted.checked_params()).restore(stored(fitted.state_)), loads(20, seed=3)
    np.testing.assert_array_equal(restored.predict_proba(series), fitted.predict_proba(series))
    assert restored.describe() == fitted.describe()


def test_a_warm_process_predicts_without_torch_and_loads_no_further_kernel(fitted, tmp_path):
    (tmp_path / "models").write_bytes(pickle.dumps((stored(fitted.state_), fitted)))
    script = """
import pickle, sys, numpy as np
from wordmeter.hcw import HCW
def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("wordmeter.hcw")]
    return sum(len(getattr(own, "signatures", ())) for module in modules for own in vars(module).values())
HCW.warm_up()
before, (state, unpickled) = signatures(), pickle.load(open(sys.argv[1], "rb"))
for model in (HCW().restore(state), unpickled):
    model.predict(np.ones((1, 48))), model.predict(np.ones((70, 48))), model.describe()
assert 0 < before == signatures() and not {"torch", "hmmlearn", "ot"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "models"], check=True)


def test_the_same_seed_gives_the_same_model(fitted, loads):
    series, labels = loads(45)
    shares = []
    again = clone(fitted).fit(series, labels, progress=shares.append)
    np.testing.assert_array_equal(again.predict_proba(series), fitted.predict_proba(series))
    assert shares == sorted(shares) and shares[-1] == 1 and is_classifier(again)


@pytest.mark.parametrize("device", ["pretend", "cuda"], indirect=True)
def test_a_model_trained_on_a_gpu_serves_the_same_labels_on_a_cpu(fitted, loads, device, tf32):
    precisions, (series, _) = [], loads(60, seed=1)
    model = HCW()
    model.fit(*loads(45), progress=lambda _: precisions.append(torch.backends.cuda.matmul.fp32_precision))
    assert model.state_["metrics"]["device"] == device.type
    assert set(precisions[1:-1]) == {"ieee"} and precisions[-1] == "tf32"
    served = HCW().restore(stored(model.state_))
    assert served.predict(series).tolist() == fitted.predict(series).tolist()
    ours, theirs = (own.member_scores(own.accept(series)) for own in (served, fitted))
    ridges = [index for index, name in enumerate(fitted.members) if "layer" in fitted.state_["members"][name]]
    np.testing.assert_allclose(ours[..., ridges], theirs[..., ridges], atol=0.01)


def test_the_callers_torch_settings_do_not_change_the_model(loads, request):
    series, labels = loads(15)
    model = HCW(preset="fast", members=["cvaewd", "values"], device="cpu")
    expected = model.fit(series, labels).predict_proba(series)
    request.addfinalizer(lambda: torch.set_default_dtype(torch.float32))
    torch.set_default_dtype(torch.float64)
    with torch.inference_mode(), torch.autocast("cpu"):
        np.testing.assert_array_equal(model.fit(series, labels).predict_proba(series), expected)


def test_a_grid_search_tunes_a_pipeline_that_survives_pickling(loads):
    series, labels = loads(30)
    pipeline = make_pipeline(FunctionTransformer(np.sqrt), HCW(**QUICK))
    grid = {"hcw__members": [["values"], ("patterns", "values")]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=2, error_score="raise").fit(series, labels)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(search)).predict_proba(series), search.predict_proba(series)
    )
    assert search.predict(series).tolist() == labels.tolist()


def test_a_frames_columns_are_remembered(loads):
    series, labels = loads(15)
    frame = pd.DataFrame(series).add_prefix("slot ")
    model = pickle.loads(pickle.dumps(HCW(**QUICK).fit(frame, pd.Series(labels))))
    assert model.n_features_in_ == 48 and model.score(frame, labels) == 1
    with pytest.raises(InputError, match="another order"):
        model.predict(frame.iloc[:, ::-1])


def test_training_refuses_the_coarser_readings_that_prediction_would(loads):
    series, labels = loads(15)
    times = np.datetime64("2024-01-01T00:00") + np.arange(48) * np.timedelta64(30, "m")
    mixed = Batch.of([series[0, ::2], *series[1:]], timestamps=[times[::2]] + [times] * 14)
    with pytest.raises(InputError, match="Series 0 has a reading every 60 minutes"):
        HCW(**QUICK).fit(mixed, labels)


def test_the_report_covers_every_class_and_member(fitted):
    report, metrics = fitted.describe(), fitted.state_["metrics"]
    assert report.counts == [15, 15, 15] and [roc.label for roc in report.roc] == report.classes
    assert np.trace(report.confusion) / 45 == report.accuracy == metrics["validation_accuracy"]
    assert report.curves.training_loss[-1] < report.curves.training_loss[0]
    assert tuple(metrics["members"]) == fitted.members
    assert sum(member["weight"] for member in metrics["members"].values()) == pytest.approx(1)


@pytest.mark.parametrize("fusion", ["svm", "dnn", "weighted", "average"])
def test_the_papers_two_members_learn_with_each_fusion(fusion, loads):
    model = HCW(preset="fast", members=["hmm", "cvaewd"], fusion=fusion).fit(*loads(30))
    assert model.restore(stored(model.state_)).score(*loads(30, seed=1)) == 1


@pytest.mark.parametrize(
    "classes", [[7, -1, 2**70], [10, 2, 1], ["007", "7", "$é$"], [1.0, 2.0, 3.0], [2**53 + 1, 1.0, 2]]
)
def test_labels_come_back_as_they_were_sent(classes, loads):
    series, labels = loads(15)[0], classes * 5
    model = HCW(**QUICK).fit(series, labels)
    assert repr(model.restore(stored(model.state_)).predict(series).tolist()) == repr(labels)
    assert repr(model.describe().classes) == repr(sorted(classes))


@pytest.mark.parametrize("unit", [1e-12, 1, 1e200])
def test_level_alone_tells_classes_apart_in_any_unit(unit):
    shapes, labels = np.random.default_rng(0).gamma(9, size=(60, 24)), np.arange(60) % 2
    series = unit * shapes * (1 + labels[:, None])
    assert HCW(**QUICK).fit(series[:30], labels[:30]).score(series[30:], labels[30:]) == 1


def test_unequal_lengths_gaps_constants_imbalance_and_a_single_example_work_together(loads):
    rng = np.random.default_rng(0)
    series = [loads(3, length, seed=length)[0][int(length % 6 == 0)] for length in range(30, 66)]
    series = [np.where(rng.random(len(own)) < 0.1, np.nan, own) for own in series]
    series += [np.full(length, 0.3) for length in (35, 40, 45)] + [np.linspace(3, 0, 50), np.full(40, np.nan)]
    labels = [int(length % 6 == 0) for length in range(30, 66)] + [2, 2, 2, 3, 0]
    model = HCW().fit(series, labels)
    assert model.predict(series).tolist() == labels
    np.testing.assert_allclose(model.predict_proba(series)[-1], np.array([30, 6, 3, 1]) / 40)


def test_padding_changes_neither_a_model_nor_its_answers(loads):
    series = [loads(3, length, seed=length)[0][length % 2] for length in range(30, 60)]
    padded = np.array([np.pad(own, (0, 60 - len(own)), constant_values=np.nan) for own in series])
    plain, from_padded = (HCW(**QUICK).fit(own, [0, 1] * 15) for own in (series, padded))
    for model, given in (plain, padded), (from_padded, series), (from_padded, padded):
        np.testing.assert_array_equal(model.predict_proba(given), plain.predict_proba(series))


@pytest.mark.parametrize("fusion", ["svm", "dnn", "weighted"])
def test_one_example_against_one_other_class_is_still_recognised(fusion, loads):
    series = loads(30)[0][[0, 3, 6, 9, 12, 15, 1]]
    labels = ["usual"] * 6 + ["odd"]
    assert HCW(preset="fast", fusion=fusion).fit(series, labels).predict(series).tolist() == labels


@pytest.mark.parametrize("length", [1, 2, 9])
def test_identical_series_of_any_length_give_even_odds(length):
    model = HCW(preset="fast").fit(np.ones((20, length)), [0, 1] * 10)
    np.testing.assert_allclose(model.restore(stored(model.state_)).predict_proba(np.ones((1, length))), 0.5, atol=0.1)


def test_wild_readings_get_finite_probabilities(fitted):
    assert np.isfinite(fitted.predict_proba([[1e308, -1e308] * 24, [1e-320] * 48, [None] * 47 + [5]])).all()


def test_validation_by_home_is_not_fooled_by_days_that_resemble_each_other():
    rng, homes = np.random.default_rng(0), np.tile(np.arange(40), 4)
    series = rng.normal(size=(40, 24))[homes] + rng.normal(0, 0.05, (160, 24))
    ids = [f"{home}/2030-01-0{1 + row // 40}" for row, home in enumerate(homes)]
    by_day, by_home, by_id = (
        HCW(**QUICK).fit(Batch.of(series, labels=homes % 2, **tags)).describe()
        for tags in ({}, {"groups": homes}, {"ids": ids})
    )
    assert by_day.accuracy > 0.95 and by_home.accuracy < 0.7 and "held-out groups" in by_home.summary
    assert by_id == by_home


def test_confidence_falls_as_a_gap_grows(fitted, loads):
    series = loads(30, seed=1)[0]
    shares = np.linspace(0, 1, series.shape[1], endpoint=False)
    whole, eighth, none = (fitted.predict_proba(np.where(shares < kept, series, np.nan)) for kept in (1, 1 / 8, 0))
    assert eighth.max() < 0.5 < whole.max(axis=1).min()
    np.testing.assert_allclose(none, [fitted.class_prior_] * len(series))


def test_pruned_series_still_count_in_validation(loads):
    series, labels = loads(60)
    labels[:3] = labels[[1, 2, 0]]
    model = HCW(**QUICK, pruning=0.05).fit(series, labels)
    assert model.state_["metrics"]["n_pruned"] == 3 and model.describe().accuracy == 57 / 60
    assert (model.predict(series[:3]) != labels[:3]).all()


def test_banks_shrink_for_a_large_set(loads, monkeypatch):
    monkeypatch.setattr(features, "MAX_SIDE", 300)
    model = HCW(members=("patterns", "contests", "shapelets")).fit(*loads(330))
    assert all(own["layer"]["weights"].shape[1] <= 300 for own in model.state_["members"].values())
    assert model.score(*loads(60, seed=1)) == 1


@pytest.mark.parametrize(
    ("params", "tags", "cause"),
    [
        ({}, {}, "needs a label for each series"),
        ({}, {"labels": ["a"] * 4}, "at least two classes"),
        ({}, {"labels": ["a", "b", "", "a"]}, "Series 2 has no label"),
        ({}, {"labels": [1, 2, np.nan, 1]}, "Series 2 has no label"),
        ({}, {"labels": np.array(["a", "b", pd.NA, "a"], object)}, "Series 2 has no label"),
        ({}, {"labels": np.array([1, 2, 2, 1], "M8[ns]")}, "dates or durations"),
        ({}, {"labels": [1, 2, 2.5, 1]}, "Labels are text or integers"),
        ({}, {"labels": np.array([1, "b", 1, "b"], object)}, "mixes text and numbers"),
        ({}, {"labels": np.eye(4)}, "must be a flat list"),
        ({}, {"labels": [1, 2, 3, 4]}, "a label of its own"),
        ({}, {"labels": [1, 1, 2, 2], "groups": list("aabb")}, "Each class lies within one group"),
        ({}, {"labels": [1, 1, 2, 3]}, "Every reading of the class 3 is missing"),
        ({"members": []}, {}, "members"),
        ({"members": ["lstm"]}, {}, r"members\[0\]"),
        ({"dropout": 1.0}, {}, "dropout"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(params, tags, cause):
    with pytest.raises(InputError, match=cause):
        HCW(**params).check(Batch.of([[1, 2], [2, 1], [3, 3], [None, None]], **tags))


def test_prediction_refuses_another_length_and_an_unfitted_model(fitted):
    with pytest.raises(InputError, match="Series 0 has 96 readings, but the model was learned on 48"):
        fitted.predict(np.ones((1, 96)))
    with pytest.raises(NotFittedError):
        HCW().predict(np.ones((1, 48)))


def test_cuda_passes_the_check_anywhere_and_fails_in_training_without_a_gpu(loads, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    series, labels = loads(9)
    HCW(device="cuda").check(Batch.of(series, labels=labels))
    with pytest.raises(InputError, match="finds no GPU"):
        HCW(device="cuda").fit(series, labels)
