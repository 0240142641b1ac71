"""Ridge regression from a bank's features to the classes, in torch, on the device that holds the features."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from wordmeter.hcw.layers import layer
from wordmeter.hcw.lesson import Learned, Lesson, Mask

Penalties = tuple[float, ...]

# Each of these is tried, as a multiple of the number of features.
PENALTIES: Penalties = (0.01, 0.1, 1.0, 10.0)
# A small set cannot spare a fifth of its series, and a large one cannot afford ten solves.
FEW_FOLDS, MANY_FOLDS, LARGE = 5, 10, 2000
# A constant feature of this mean square acts as an intercept that is hardly penalised.
INTERCEPT = 10.0


def _solve(system: Tensor, penalty: float, targets: Tensor) -> Tensor:
    penalised = system.to(torch.float64, copy=True)
    penalised.diagonal().add_(penalty)
    factor, failed = torch.linalg.cholesky_ex(penalised)
    # Rounding in a huge float32 sum can outweigh a small penalty.
    return _solve(system, 10 * penalty, targets) if failed else torch.cholesky_solve(targets.double(), factor)


class _BySeries:
    """The dual form, whose system has a row for each series."""

    def __init__(self, features: Tensor, targets: Tensor) -> None:
        self.features, self.targets = features, targets
        self.products = (features @ features.T).double().div_(features.shape[1]).add_(INTERCEPT)

    def held_out(self, taught: Tensor, held: Tensor, penalties: Penalties) -> list[Tensor]:
        system, across = self.products[taught[:, None], taught], self.products[held[:, None], taught]
        return [across @ _solve(system, penalty, self.targets[taught]) for penalty in penalties]

    def fit(self, taught: Tensor, penalty: float) -> tuple[Tensor, Tensor]:
        duals = torch.zeros_like(self.targets)
        solved = _solve(self.products[taught[:, None], taught], penalty, self.targets[taught])
        duals[taught] = solved.float()
        return duals.T @ self.features / self.features.shape[1], INTERCEPT * solved.sum(dim=0)


class _ByFeature:
    """The primal form, whose system has a row for each feature."""

    def __init__(self, features: Tensor, targets: Tensor) -> None:
        self.features, self.targets, self.products = features, targets, features.T @ features

    def _fits(self, taught: Tensor, penalties: Penalties) -> list[tuple[Tensor, Tensor]]:
        used = torch.zeros_like(self.targets[:, 0]).index_fill_(0, taught, 1)
        means, shares = used @ self.features / len(taught), self.targets[taught].mean(dim=0)
        # Taking out the few series that are left out costs less than adding up the others.
        left_out = self.features[used == 0]
        system = self.products.addmm(left_out.T, left_out, alpha=-1).addr_(means, means, alpha=-len(taught))
        moments = self.features.T @ (used[:, None] * (self.targets - shares))
        solved = (_solve(system, penalty * len(system), moments).float() for penalty in penalties)
        return [(weights.T, shares - means @ weights) for weights in solved]

    def held_out(self, taught: Tensor, held: Tensor, penalties: Penalties) -> list[Tensor]:
        features = self.features[held]
        return [(features @ weights.T + biases).double() for weights, biases in self._fits(taught, penalties)]

    def fit(self, taught: Tensor, penalty: float) -> tuple[Tensor, Tensor]:
        return self._fits(taught, (penalty,))[0]


def learn_ridge(features: Tensor, lesson: Lesson) -> Learned:
    """Fit with the penalty that gives the least squared error on held-out folds."""

    def rows(mask: Mask) -> Tensor:
        return torch.tensor(mask.nonzero()[0], device=features.device)

    targets = one_hot(torch.tensor(lesson.labels, device=features.device)).float()
    form = (_BySeries if len(features) <= features.shape[1] else _ByFeature)(features, targets)
    large, learnable = len(features) > LARGE, lesson.learnable()
    # Until its fold is scored, a series holds its target and so adds no error.
    scores = dict.fromkeys(PENALTIES, targets.double())

    def best() -> float:
        return min(scores, key=lambda penalty: float((scores[penalty] - targets)[rows(learnable)].square().sum()))

    for taught, held in lesson.splits(FEW_FOLDS if large else MANY_FOLDS):
        found = zip(scores, form.held_out(rows(taught), rows(held), tuple(scores)), strict=True)
        scores = {penalty: scores[penalty].index_put((rows(held),), own) for penalty, own in found}
        if (held & learnable).sum() > LARGE / FEW_FOLDS:
            # So many series settle the penalty, which spares the other folds most of their solves.
            penalty = best()
            scores = {penalty: scores[penalty]}
    penalty = best()
    weights, biases = form.fit(rows(lesson.kept), penalty)
    state = {"layer": layer(weights.cpu().numpy(), biases.cpu().numpy()), "penalty": penalty}
    return Learned(state, scores[penalty].cpu().numpy())
