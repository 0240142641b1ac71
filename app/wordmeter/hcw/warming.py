"""Load the prediction kernels before the first request needs them."""

import numpy as np

from wordmeter.hcw.features import PRESETS, draw_extractor, learn_features
from wordmeter.hcw.forest import ForestScorer
from wordmeter.hcw.hmm import HmmScorer
from wordmeter.hcw.layers import Layers, layer
from wordmeter.hcw.members import MEMBERS
from wordmeter.hcw.signals import Preparer
from wordmeter.series import as_batch


def warm_up() -> None:
    """Run every prediction kernel once on a tiny input, which compiles it or loads it from the cache."""
    batch, tables = as_batch(np.eye(2)), {member.reads for member in MEMBERS.values()}
    signals = Preparer.learn(batch).apply(batch)
    _, features = learn_features(signals, draw_extractor(signals, tables, PRESETS["fast"], np.random.default_rng(0)))
    one_state = {"starts": [[1]], "transitions": [[[1]]], "means": np.zeros((1, 3, 1)), "variances": np.ones((1, 3, 1))}
    HmmScorer(one_state | {"scales": 1.0})(features["frames"])
    Layers([layer(features["sample"], [0, 0])])(features["sample"])
    ForestScorer({"roots": [~0], "links": np.empty((0, 3)), "thresholds": [], "n_classes": 1})(features["quantiles"])
