"""How well a classifier does on series that it did not learn from."""

from typing import Any

import numpy as np

from wordmeter.estimator import State
from wordmeter.kernels import Floats, Ints
from wordmeter.schema import Described

# Enough for a curve to look smooth, and few enough for 200 classes to fit one response.
ROC_POINTS = 60
# A probability of zero would make the log loss infinite.
LEAST_PROBABILITY = 1e-15

Label = bool | int | float | str


class Roc(Described):
    """How well one class is told from all others, as the threshold on its probability moves."""

    label: Label
    auc: float
    """The area under the whole curve, before it is thinned."""
    false_positive_rates: list[float]
    true_positive_rates: list[float]


class Curves(Described):
    """The cross-entropy and accuracy of the CVAEWD member as it learns, over its folds."""

    steps: list[int]
    training_loss: list[float]
    validation_loss: list[float]
    training_accuracy: list[float]
    validation_accuracy: list[float]


class Classes(Described):
    """What a classifier tells apart, and how well it does so in cross-validation."""

    summary: str
    classes: list[Label]
    counts: list[int]
    """The number of training series in each class."""
    accuracy: float
    confusion: list[list[int]]
    """A row for each true class, and a column for each predicted one."""
    roc: list[Roc]
    curves: Curves | None
    """Null if CVAEWD is not a member."""


def accuracy(scores: Floats, labels: Ints) -> float:
    """Return the share of series whose class scores highest."""
    return float((scores.argmax(axis=1) == labels).mean())


def log_loss(probabilities: Floats, labels: Ints) -> float:
    """Return the mean of minus the natural log of the true class's probability."""
    return float(-np.log(np.maximum(probabilities[np.arange(len(labels)), labels], LEAST_PROBABILITY)).mean())


def validation(probabilities: Floats, labels: Ints) -> State:
    """Return the confusion matrix and each class's ROC curve."""
    size = probabilities.shape[1]
    confusion = np.bincount(labels * size + probabilities.argmax(axis=1), minlength=size**2).reshape(size, size)
    return {"confusion": confusion, "roc": [_roc(labels == label, probabilities[:, label]) for label in range(size)]}


def _roc(truth: Any, scores: Floats) -> State:
    from sklearn.metrics import auc, roc_curve

    false, true, _ = roc_curve(truth, scores)
    # Points lie evenly along the curve, and not along one axis, so that its corner keeps its shape.
    shown = np.unique(np.searchsorted(false + true, np.linspace(0, 2, ROC_POINTS)))
    shown = np.arange(len(false)) if len(false) <= ROC_POINTS else shown
    return {
        "auc": float(auc(false, true)),
        "false_positive_rates": false[shown].round(5).tolist(),
        "true_positive_rates": true[shown].round(5).tolist(),
    }


def describe(state: State) -> Classes:
    """Put a model's stored validation into words and numbers."""
    classes, confusion, metrics = state["classes"], state["validation"]["confusion"], state["metrics"]
    held = "groups" if metrics["n_groups"] < confusion.sum() else "series"
    return Classes(
        summary=f"{len(classes)} classes, learned from {confusion.sum():,} series. "
        f"{metrics['validation_accuracy']:.1%} right on held-out {held}.",
        classes=classes,
        counts=confusion.sum(axis=1).tolist(),
        accuracy=metrics["validation_accuracy"],
        confusion=confusion.tolist(),
        roc=[Roc(label=label, **roc) for label, roc in zip(classes, state["validation"]["roc"], strict=True)],
        curves=state["members"].get("cvaewd", {}).get("curves"),
    )
