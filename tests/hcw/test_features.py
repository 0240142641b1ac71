import numpy as np
import pytest

from wordmeter import kernels
from wordmeter.hcw import features
from wordmeter.hcw.features import CLIP, CONSTANT, PRESETS, Extractor, draw_extractor, learn_features
from wordmeter.hcw.signals import Preparer
from wordmeter.series import as_batch


@pytest.mark.parametrize("threads", [1, 3])
def test_training_gets_the_standardised_features_that_prediction_gets(threads, monkeypatch):
    monkeypatch.setattr(kernels, "thread_count", lambda: threads)
    monkeypatch.setattr(kernels, "POINTS_PER_THREAD", 1)
    monkeypatch.setattr(features, "TRAINING_CHUNK", 7)
    rng = np.random.default_rng(0)
    batch = as_batch([np.r_[0, rng.gamma(2, size=length).round(1)] for length in rng.integers(20, 60, 50)])
    signals = Preparer.learn(batch).apply(batch)
    draft = draw_extractor(signals, {"quantiles"}, PRESETS["fast"], rng)
    state, learned = learn_features(signals, draft)
    np.testing.assert_equal(learned, Extractor(state)(signals))
    for name in ("patterns", "contests", "values"):
        table = Extractor(draft.state).unscaled(signals)[name].astype(float)
        deviations = np.where(table.std(axis=0) > CONSTANT, table.std(axis=0), np.inf)
        np.testing.assert_allclose(
            learned[name], ((table - table.mean(axis=0)) / deviations).clip(-CLIP, CLIP), atol=1e-4
        )
