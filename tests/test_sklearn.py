import pickle

import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from wordmeter import HCW, SAX, SAXO, Hybrid
from wordmeter.errors import InputError
from wordmeter.synthetic import household_days

pytestmark = pytest.mark.filterwarnings("ignore::wordmeter.errors.NoStructureWarning")

DAYS = household_days(12, 8)
X = DAYS.values.reshape(-1, 48)
FRAME = pd.DataFrame(X, index=DAYS.ids, columns=[f"{slot // 2:02}:{slot % 2 * 30:02}" for slot in range(48)])
# The checks' tables have as few as one column.
MODELS = [SAX(word_size=1), SAXO(), Hybrid()]
# One cheap member keeps the checks' hundred fits short.
CLASSIFIER = HCW(preset="fast", members=("values",), fusion="average")


def expected_failures(model):
    reasons = {
        "check_dtype_object": "What is not a number is an InputError, like all bad input, and not a TypeError.",
        "check_estimators_empty_data_messages": "The error speaks of an empty series, and not of 0 features.",
        "check_n_features_in_after_fitting": "The error for another length speaks of readings, and not of features.",
    }
    any_length = "SAX takes series of any length."
    if isinstance(model, SAX):
        reasons |= {"check_n_features_in_after_fitting": any_length, "check_transformer_general": any_length}
    if isinstance(model, HCW):
        worded = ("check_classifiers_regression_target", "check_fit2d_1sample", "check_requires_y_none")
        reasons |= dict.fromkeys(worded, "The labels are refused, in other words than scikit-learn looks for.")
        reasons["check_supervised_y_2d"] = "Labels in a column are refused, and not flattened with a warning."
    return reasons


@parametrize_with_checks([*MODELS, CLASSIFIER], expected_failed_checks=expected_failures, xfail_strict=True)
def test_a_model_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_a_model_names_its_output_as_scikit_learn_does(model, check):
    check(type(model).__name__, clone(model))


@pytest.mark.parametrize("model", [SAX, SAXO, Hybrid])
def test_a_grid_search_tunes_the_words_of_a_pipeline(model):
    pipeline = make_pipeline(model(), OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    name = f"{model.kind}__word_size"
    search = GridSearchCV(pipeline, {name: [1, 6]}, cv=2, error_score="raise").fit(FRAME, DAYS.labels)
    assert search.best_params_ == {name: 6}
    assert pickle.loads(pickle.dumps(search)).score(FRAME, DAYS.labels) > 0.9


def test_a_frame_of_symbols_keeps_the_index_and_serves_as_words():
    saxo = SAXO(word_size=3).set_output(transform="pandas").fit(FRAME)
    symbols, words = saxo.transform(FRAME), saxo.words(FRAME)
    assert (list(symbols), list(symbols.index)) == (["saxo0", "saxo1", "saxo2"], list(DAYS.ids))
    assert (saxo.decode(symbols) == saxo.decode(pd.Series(words))).all()
    assert saxo.updated(FRAME).transform(FRAME).index.equals(FRAME.index)


def test_columns_in_another_order_are_refused():
    sax = SAX().fit(FRAME)
    with pytest.raises(InputError, match="another order"):
        sax.transform(FRAME.iloc[:, ::-1])
    assert sax.words(FRAME.add_prefix("next day ")) == sax.words(X)
    assert not hasattr(sax.fit(X), "feature_names_in_")


def test_pandas_own_gaps_are_gaps():
    frame = pd.DataFrame({"a": [1, None], "b": [2.5, 3]}).convert_dtypes()
    assert SAX(2, 2).fit(frame).words(frame) == ["ab", "_b"]


def test_series_of_unequal_length_have_no_number_of_features():
    assert SAX().fit(X).n_features_in_ == 48
    assert not hasattr(SAX(2).fit([[1, 2], [1, 2, 3]]), "n_features_in_")


@pytest.mark.parametrize(("series", "cause"), [(sparse.csr_array(X), "sparse"), (X * 1j, "Complex")])
def test_an_array_that_would_lose_its_meaning_is_refused(series, cause):
    with pytest.raises(InputError, match=cause):
        SAX().fit(series)
