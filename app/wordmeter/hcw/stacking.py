"""Learn the fusion from the members' held-out scores, and measure it and each member's part in it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from wordmeter.estimator import State
from wordmeter.hcw import report
from wordmeter.hcw.fusion import Fusion, Method, learn_fusion, sharpness, softmax
from wordmeter.hcw.lesson import Lesson, Mask
from wordmeter.hcw.members import MEMBERS
from wordmeter.kernels import Floats, Ints

FOLDS = 5
# A fusion has a handful of parameters, which this many series settle.
MAX_SERIES = 5000
# Without two classes to validate on, a member's scores get this spread, which gives moderate confidence.
UNTESTED_SPREAD = 1.5


@dataclass(frozen=True)
class _Stacker:
    method: Method
    scores: Floats
    worth: Floats
    lesson: Lesson
    usable: Mask
    seed: int

    def factors(self, rows: Mask) -> Floats:
        scores, labels = self.scores[rows & self.usable], self.lesson.labels[rows & self.usable]
        if len(np.unique(labels)) < 2:
            spreads = (self.scores - self.scores.mean(axis=1, keepdims=True)).std(axis=(0, 1))
            return np.asarray(UNTESTED_SPREAD / np.where(spreads > 0, spreads, 1))
        return np.array([sharpness(scores[..., member], labels) for member in range(len(self.worth))])

    def learn(self, rows: Mask, factors: Floats, members: Ints) -> State:
        scores, labels = self.scores[rows & self.usable][..., members], self.lesson.labels[rows & self.usable]
        return learn_fusion(self.method, scores, labels, factors[members], self.worth[members], self.seed)

    def cross_validate(self, teams: list[Ints]) -> Floats:
        """Return each team of members' probabilities, from fusions that did not learn from the series' fold."""
        probabilities = np.empty((len(teams), *self.scores.shape[:2]))
        for _, held in self.lesson.splits(FOLDS):
            factors = self.factors(~held)
            for own, team in zip(probabilities, teams, strict=True):
                own[held] = Fusion(self.learn(~held, factors, team))(self.scores[held][..., team])
        return probabilities


def learn_stack(method: Method, held_out: dict[str, Floats], lesson: Lesson, rng: Generator) -> State:
    """Return the fusion, its validation and its metrics, as parts of a model's state."""
    scores, labels, everyone = np.stack(list(held_out.values()), axis=2), lesson.labels, np.arange(len(held_out))
    usable = lesson.learnable() & (rng.permutation(len(labels)) < MAX_SERIES)
    worth = np.array([MEMBERS[name].worth for name in held_out])
    stacker = _Stacker(method, scores, worth, lesson, usable, int(rng.integers(2**31)))
    factors = stacker.factors(usable)
    fusion = stacker.learn(usable, factors, everyone)
    lacking = [np.delete(everyone, member) for member in everyone] if len(everyone) > 1 else []
    fused, *without = stacker.cross_validate([everyone, *lacking])

    accuracy, log_loss, members = report.accuracy(fused, labels), report.log_loss(fused, labels), {}
    for member, name in enumerate(held_out):
        alone = softmax(scores[..., member] * factors[member])
        members[name] = {
            "accuracy": report.accuracy(alone, labels),
            "log_loss": report.log_loss(alone, labels),
            "weight": float(fusion["weights"][..., member].mean()) if "weights" in fusion else None,
            "accuracy_added": accuracy - report.accuracy(without[member], labels) if without else None,
            "log_loss_saved": report.log_loss(without[member], labels) - log_loss if without else None,
        }
    validation = report.validation(fused, labels)
    confusion = validation["confusion"]
    metrics = {
        "validation_accuracy": accuracy,
        "balanced_accuracy": float((confusion.diagonal() / confusion.sum(axis=1)).mean()),
        "log_loss": log_loss,
        "mean_confidence": float(fused.max(axis=1).mean()),
        "mean_auc": float(np.mean([roc["auc"] for roc in validation["roc"]])),
        "n_groups": int(lesson.groups.max()) + 1,
        "n_pruned": int((~lesson.kept).sum()),
        "members": members,
    }
    return {"fusion": fusion, "validation": validation, "metrics": metrics}
