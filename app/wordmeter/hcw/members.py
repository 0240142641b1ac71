"""The members that a stack can have: what each reads, and how it scores series once it has learned."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordmeter.estimator import State
from wordmeter.hcw.forest import ForestScorer
from wordmeter.hcw.hmm import HmmScorer
from wordmeter.hcw.layers import Layers
from wordmeter.hcw.simd import Singles

Name = Literal["hmm", "cvaewd", "patterns", "contests", "shapelets", "values", "trees"]
Scorer = Callable[[NDArray[Any]], NDArray[Any]]
"""A function from a table of features to a score for each series and class."""


class Member(NamedTuple):
    """One kind of classifier."""

    reads: str
    """The table of features that it takes."""
    scorer: Callable[[State], Scorer]
    worth: float
    """Its weight in the SVM stack until the data say otherwise, from cross-validation over many data sets."""


class AutoencoderScorer:
    """Scores series by the mean logits that the folds' networks give to the expected code."""

    def __init__(self, state: State) -> None:
        self.axes, self.networks = Layers([state["axes"]]), [Layers(own) for own in state["networks"]]

    def __call__(self, features: Singles) -> NDArray[Any]:
        inputs = self.axes(features)
        return np.asarray(sum(network(inputs) for network in self.networks) / len(self.networks))


def _ridge_scorer(state: State) -> Scorer:
    return Layers([state["layer"]])


MEMBERS: dict[str, Member] = {
    "hmm": Member("frames", HmmScorer, 0.6),
    "cvaewd": Member("sample", AutoencoderScorer, 0.6),
    "patterns": Member("patterns", _ridge_scorer, 1.0),
    "contests": Member("contests", _ridge_scorer, 1.0),
    "shapelets": Member("shapelets", _ridge_scorer, 1.4),
    "values": Member("values", _ridge_scorer, 0.4),
    "trees": Member("quantiles", ForestScorer, 1.4),
}
