"""Ridge regression from a bank's features to the classes, in torch, on the device that holds the features."""

from functools import reduce

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from wordmeter.hcw.layers import layer
from wordmeter.hcw.lesson import Learned, Lesson, Mask
from wordmeter.kernels import Ints

Penalties = tuple[float, ...]

# Each of these is tried, as a multiple of the number of features.
PENALTIES: Penalties = (0.01, 0.1, 1.0, 10.0)
# A small set cannot spare a fifth of its series, and a large one cannot afford ten solves.
FEW_FOLDS, MANY_FOLDS, LARGE = 5, 10, 2000
# A constant feature of this mean square acts as an intercept that is hardly penalised.
INTERCEPT = 10.0


def _rows(mask: Mask, beside: Tensor) -> Tensor:
    return torch.tensor(mask.nonzero()[0], device=beside.device)


def _products(table: Tensor) -> Tensor:
    """Return the product of each pair of columns. Unlike torch, numpy works out only one half and mirrors it."""
    if not table.is_cpu:
        return table.T @ table
    columns = table.numpy()
    return torch.from_numpy(columns.T @ columns)


def _solve(system: Tensor, penalty: float, targets: Tensor) -> Tensor:
    penalised = system.clone()
    penalised.diagonal().add_(penalty)
    # The system is symmetric, and its transpose is already laid out as the solvers want it.
    factor, failed = torch.linalg.cholesky_ex(penalised.T)
    # Rounding in a huge float32 sum can outweigh a small penalty.
    return _solve(system, 10 * penalty, targets) if failed else torch.cholesky_solve(targets.to(factor), factor)


class _BySeries:
    """The dual form, whose system has a row for each series. Beside the intercept, it needs float64."""

    def __init__(self, features: Tensor, targets: Tensor) -> None:
        self.features, self.targets = features, targets
        self.products = _products(features.T).double().div_(features.shape[1]).add_(INTERCEPT)

    def held_out(self, taught: Mask, held: Tensor, penalties: Penalties) -> list[Tensor]:
        rows = _rows(taught, self.features)
        system, across = self.products[rows[:, None], rows], self.products[held[:, None], rows]
        return [across @ _solve(system, penalty, self.targets[rows]) for penalty in penalties]

    def fit(self, taught: Mask, penalty: float) -> tuple[Tensor, Tensor]:
        rows, duals = _rows(taught, self.features), torch.zeros_like(self.targets)
        solved = _solve(self.products[rows[:, None], rows], penalty, self.targets[rows])
        duals[rows] = solved.float()
        return duals.T @ self.features / self.features.shape[1], INTERCEPT * solved.sum(dim=0)


class _ByFeature:
    """The primal form, whose system has a row for each feature.

    Every fit learns from whole `parts` of the set, so each part's products are worked out once and then added up.
    """

    def __init__(self, features: Tensor, targets: Tensor, parts: Ints) -> None:
        self.features, self.parts = features, parts
        # With these as further columns, the products also hold the right-hand side and each column's sum.
        self.targets_and_ones = torch.hstack([targets, torch.ones_like(targets[:, :1])])
        self.products: dict[int, Tensor] = {}

    def _products_of(self, part: int) -> Tensor:
        if part not in self.products:
            rows = _rows(self.parts == part, self.features)
            self.products[part] = _products(torch.hstack([self.features[rows], self.targets_and_ones[rows]]))
        return self.products[part]

    def _fits(self, taught: Mask, penalties: Penalties) -> list[tuple[Tensor, Tensor]]:
        first, *others = map(self._products_of, np.unique(self.parts[taught]))
        products, count, width = reduce(Tensor.add_, others, first.clone()), int(taught.sum()), self.features.shape[1]
        means = products[-1] / count
        products.addr_(means, means, alpha=-count)
        solved = (_solve(products[:width, :width], own * width, products[:width, width:-1]) for own in penalties)
        return [(weights.T, means[width:-1] - means[:width] @ weights) for weights in solved]

    def held_out(self, taught: Mask, held: Tensor, penalties: Penalties) -> list[Tensor]:
        features = self.features[held]
        return [(features @ weights.T + biases).double() for weights, biases in self._fits(taught, penalties)]

    def fit(self, taught: Mask, penalty: float) -> tuple[Tensor, Tensor]:
        return self._fits(taught, (penalty,))[0]


def learn_ridge(features: Tensor, lesson: Lesson) -> Learned:
    """Fit with the penalty that gives the least squared error on held-out folds."""
    targets = one_hot(torch.tensor(lesson.labels, device=features.device), lesson.n_classes).float()
    n_folds, learnable = FEW_FOLDS if len(features) > LARGE else MANY_FOLDS, lesson.learnable()
    wide, parts = len(features) <= features.shape[1], 2 * lesson.folds(n_folds) + lesson.kept
    form = _BySeries(features, targets) if wide else _ByFeature(features, targets, parts)
    # Until its fold is scored, a series holds its target and so adds no error.
    scores, judges = dict.fromkeys(PENALTIES, targets.double()), _rows(learnable, features)

    def best() -> float:
        return min(scores, key=lambda penalty: float((scores[penalty] - targets)[judges].square().sum()))

    for taught, held in lesson.splits(n_folds):
        rows = _rows(held, features)
        found = zip(scores, form.held_out(taught, rows, tuple(scores)), strict=True)
        scores = {penalty: scores[penalty].index_put((rows,), own) for penalty, own in found}
        if (held & learnable).sum() > LARGE / FEW_FOLDS:
            # So many series settle the penalty, which spares the other folds most of their solves.
            penalty = best()
            scores = {penalty: scores[penalty]}
    penalty = best()
    weights, biases = form.fit(lesson.kept, penalty)
    state = {"layer": layer(weights.cpu().numpy(), biases.cpu().numpy()), "penalty": penalty}
    return Learned(state, scores[penalty].cpu().numpy())
