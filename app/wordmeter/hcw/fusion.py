"""The paper's four ways to join the members' scores (Section 3.3). They learn from held-out scores only.

Scores are (series, class, member). The stacks see one row for each series and class, so that all classes share
their weights and a small training set can support them.
"""

import warnings
from typing import Literal

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning

from wordmeter.estimator import State
from wordmeter.hcw.layers import Layers, layer
from wordmeter.kernels import Floats, Ints

Method = Literal["svm", "dnn", "weighted", "average"]

GREEDY_STEPS = (0.1, 0.01, 0.001)
# The stacks tell the true class from this many of its closest rivals.
RIVALS = 3
# The SVM starts from the members' usual worth. The smaller this is, the more evidence a change of weight needs.
FREEDOM = 0.3
# The SVM's C. Its rows are noisy and far from separable, so the margin is soft.
SOFTNESS = 0.2
# The DNN is small and strongly penalised, since it may have only a few dozen series to learn from.
HIDDEN, DNN_PENALTY, DNN_STEPS = (16, 8), 1.0, 60


def softmax(scores: Floats) -> Floats:
    """Turn scores into probabilities along the class axis."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def sharpness(scores: Floats, labels: Ints) -> float:
    """Return the factor at which the softmax of the scores fits the labels best.

    As in Platt scaling, the targets allow for one more mistake, so that a few right answers do not bring certainty.
    """
    # numpy sums over a few long rows several times as fast as along many short ones.
    by_class = np.ascontiguousarray(scores.T)
    centred = by_class - by_class.mean(axis=0)
    if not centred.any():
        return 1.0
    doubt, unit = 1 / (len(labels) + 2), centred.std()
    targets = np.where(np.arange(len(centred))[:, None] == labels, 1 - doubt, doubt / (len(centred) - 1))
    best = minimize_scalar(
        lambda power: -(targets * log_softmax(centred * (np.exp(power) / unit), axis=0)).sum(),
        bounds=(-4, 4),
        options={"xatol": 0.01},
    )
    return float(np.exp(best.x) / unit)


class Fusion:
    """Turns the members' scores into class probabilities."""

    def __init__(self, state: State) -> None:
        self.state, self.layers = state, Layers(state.get("layers", []))

    def __call__(self, scores: Floats) -> Floats:
        evidence = scores * self.state["sharpness"]
        if self.state["method"] in ("average", "weighted"):
            votes = (softmax(evidence) * self.state["weights"]).sum(axis=2)
            return np.asarray(votes / votes.sum(axis=1, keepdims=True))
        return softmax(self.stacked(evidence) * self.state["confidence"])

    def stacked(self, evidence: Floats) -> Floats:
        """Return the stack's score for each series and class."""
        if self.state["method"] == "svm":
            return np.asarray((evidence * self.state["weights"]).sum(axis=2))
        rows = softmax(evidence).reshape(-1, evidence.shape[2]).astype(np.float32)
        return self.layers(rows).reshape(evidence.shape[:2]).astype(float)


def learn_fusion(method: Method, scores: Floats, labels: Ints, factors: Floats, worth: Floats, seed: int) -> State:
    """Learn to join members whose scores become log probabilities when multiplied by `factors`.

    With fewer than two classes to learn from, a stack weighs the members by their usual `worth`.
    """
    state: State = {"method": method, "sharpness": factors}
    evidence, worth, teachable = scores * factors, worth / worth.sum(), len(np.unique(labels)) > 1
    if method in ("average", "weighted"):
        even = np.full(scores.shape[1:], 1 / scores.shape[2])
        searched = method == "weighted" and teachable
        return state | {"weights": greedy_weights(softmax(evidence), labels, even) if searched else even}
    if not teachable:
        return state | {"method": "svm", "weights": worth, "confidence": 1.0}
    rivals = _closest_rivals(evidence @ worth, labels)
    if method == "svm":
        state["weights"] = _svm_weights(evidence, labels, rivals, worth)
    else:
        state["layers"] = _dnn_layers(softmax(evidence), labels, rivals, seed)
    return state | {"confidence": sharpness(Fusion(state).stacked(evidence), labels)}


def greedy_weights(probabilities: Floats, labels: Ints, start: Floats) -> Floats:
    """Return the weights of Eq. 8, as (class, member), with each class's adding up to 1.

    A member's weight moves in ever smaller steps for as long as the squared error of the blend falls.
    """
    weights, n_members = start.copy(), start.shape[1]
    for label, own in enumerate(weights):
        given = probabilities[:, label]
        products, hits = given.T @ given, given[labels == label].sum(axis=0)
        for step in GREEDY_STEPS:
            moves = step * (np.eye(n_members)[:, None] - np.eye(n_members)).reshape(-1, n_members)
            while True:
                # The first move changes nothing, so it wins once no other gains.
                tried = (own + moves)[(own + moves).min(axis=1) > GREEDY_STEPS[-1] / 2]
                errors = ((tried @ products) * tried).sum(axis=1) - 2 * tried @ hits
                if errors.min() > errors[0] - 1e-9:
                    break
                own[:] = tried[errors.argmin()]
    return weights


def _closest_rivals(blend: Floats, labels: Ints) -> Ints:
    others = np.where(np.arange(blend.shape[1]) == labels[:, None], np.inf, -blend)
    return others.argsort(axis=1)[:, : min(RIVALS, blend.shape[1] - 1)]


def _svm_weights(evidence: Floats, labels: Ints, rivals: Ints, worth: Floats) -> Floats:
    """Return the non-negative weights of a linear SVM that puts the true class above its rivals."""
    from sklearn.svm import LinearSVC

    rows = np.arange(len(labels))[:, None]
    leads = (evidence[rows, labels[:, None]] - evidence[rows, rivals]).reshape(-1, len(worth))
    inputs = np.column_stack([leads @ worth, FREEDOM * leads])
    # Without an intercept, a row and its negative cost the same, so every second row stands for the other class.
    sides, svm = 1 - 2 * (np.arange(len(inputs)) % 2), LinearSVC(C=SOFTNESS, fit_intercept=False, dual=False)
    blend, *changes = svm.fit(inputs * sides[:, None], sides).coef_[0]
    weights = blend * worth + FREEDOM * np.array(changes)
    useful = weights > 0
    if not useful.any():
        return np.asarray(worth / worth.sum())
    if not useful.all():
        # Turning a member's advice around rarely holds on new data, so the others are weighed again without it.
        weights[useful], weights[~useful] = _svm_weights(evidence[..., useful], labels, rivals, worth[useful]), 0
    return np.asarray(weights / weights.sum())


def _dnn_layers(probabilities: Floats, labels: Ints, rivals: Ints, seed: int) -> list[State]:
    """Return a small network that tells from the members' probabilities of a class whether it is the true one."""
    from sklearn.neural_network import MLPClassifier

    classes = np.column_stack([labels, rivals])
    inputs = probabilities[np.arange(len(labels))[:, None], classes].reshape(classes.size, -1)
    network = MLPClassifier(HIDDEN, solver="lbfgs", alpha=DNN_PENALTY, max_iter=DNN_STEPS, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(inputs, (classes == labels[:, None]).ravel())
    return [layer(weights.T, biases) for weights, biases in zip(network.coefs_, network.intercepts_, strict=True)]
