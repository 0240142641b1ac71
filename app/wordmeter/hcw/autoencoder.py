"""CVAEWD, the paper's conditional autoencoder with a Wasserstein penalty (Section 3.2), in torch.

One copy learns on each fold. The copies are the first axis of every tensor, so that they train in one pass.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import ot
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot
from torch.optim.adam import adam

from wordmeter.hcw.layers import layer
from wordmeter.hcw.lesson import Learned, Lesson

LATENT, HEAD = 64, (80, 20)
"""The sizes in the paper's Table 3."""
# Twice as many principal components, or twice as many steps, gain nothing in cross-validation.
COMPONENTS, DECODER = 64, 64
FOLDS = 5
# Training takes about this many passes over the series, and enough steps for a tiny set.
EPOCHS, MIN_STEPS = 30, 120
# The codes meet the prior along this many random directions, drawn anew at each step.
DIRECTIONS = 8
# The latent penalty is a mean over dimensions. Cross-validation over many sets favours a weight of 5 to 15.
PENALTY_WEIGHT = 10.0
# Codes start as noise around zero, so that they hold only what training puts there.
FIRST_GAIN, FIRST_LOG_DEVIATION = 0.02, -1.0
# Soft targets keep the logits finite on a set that is easy to separate.
SMOOTHING = 0.05
CURVE_POINTS = 20
# The defaults of torch's class, which its function lacks.
ADAM = partial(adam, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0, amsgrad=False, maximize=False, fused=True)


class Pace(NamedTuple):
    """How the optimiser goes through a set."""

    batch: int
    max_steps: int
    learning_rate: float


NARROW = Pace(64, 1500, 0.01)
# On a GPU a step costs what its launches cost, whatever its size, so a set that can fill few wide steps takes those.
WIDE = Pace(1024, 300, 0.02)


def pace_for(n_series: int, on_gpu: bool) -> Pace:
    """Return the pace that suits a set and a device."""
    return WIDE if on_gpu and EPOCHS * n_series >= WIDE.batch * WIDE.max_steps else NARROW


class Regularisers(NamedTuple):
    """What keeps the network from overfitting."""

    latent_penalty: Literal["wasserstein", "kl"]
    dropout: float
    l2: float


def sliced_wasserstein(codes: Tensor, prior: Tensor, directions: Tensor) -> Tensor:
    """Return the squared 2-Wasserstein distance between two samples, averaged over unit directions.

    Samples are (copy, point, dimension). On a line the transport is exact, so no entropic blur can hide a distance.
    """
    ours, theirs = ((sample @ directions).transpose(0, 1).flatten(1) for sample in (codes, prior))
    squares: Tensor = ot.wasserstein_1d(ours, theirs, p=2)
    return squares.mean()


class Autoencoders:
    """The encoder q(z|x), the decoder p(x|y,z) and the head p(y|z) of each fold."""

    def __init__(self, copies: int, n_inputs: int, n_classes: int, generator: torch.Generator) -> None:
        self.generator, self.device, self.n_classes = generator, generator.device, n_classes
        self.encoder = self._stack(copies, n_inputs, 2 * LATENT)
        self.encoder[0][0].data *= FIRST_GAIN
        self.decoder = self._stack(copies, LATENT + n_classes, DECODER, n_inputs)
        self.head = self._stack(copies, LATENT, *HEAD, n_classes)
        self.layers = self.encoder + self.decoder + self.head

    def _stack(self, copies: int, *sizes: int) -> list[tuple[Tensor, Tensor]]:
        return [
            (
                (self.normal(copies, inputs, outputs) / math.sqrt(inputs)).requires_grad_(),
                torch.zeros(copies, 1, outputs, dtype=torch.float32, device=self.device, requires_grad=True),
            )
            for inputs, outputs in pairwise(sizes)
        ]

    def normal(self, *shape: int) -> Tensor:
        """Draw standard normal noise on the device."""
        return torch.randn(shape, generator=self.generator, dtype=torch.float32, device=self.device)

    def _run(self, stack: list[tuple[Tensor, Tensor]], values: Tensor, dropout: float = 0.0) -> Tensor:
        for weights, biases in stack[:-1]:
            values = torch.baddbmm(biases, values, weights).relu()
            if dropout:
                stays = torch.empty_like(values).uniform_(generator=self.generator).ge_(dropout)
                values = values * stays.div_(1 - dropout)
        return torch.baddbmm(stack[-1][1], values, stack[-1][0])

    def logits(self, inputs: Tensor) -> Tensor:
        """Classify from the expected code, as in the paper's Eq. 6."""
        return self._run(self.head, self._run(self.encoder, inputs)[..., :LATENT])

    def loss(self, inputs: Tensor, labels: Tensor, regularisers: Regularisers) -> Tensor:
        """Return the cross-entropy of the head, plus the decoder's error, plus the penalties."""
        means, raw = self._run(self.encoder, inputs).chunk(2, dim=-1)
        log_deviations = (raw / 4 + FIRST_LOG_DEVIATION).clamp(max=2)
        deviations = log_deviations.exp()
        codes = means + deviations * self.normal(*means.shape)
        if regularisers.latent_penalty == "kl":
            penalty = ((means.square() + deviations.square() - 1) / 2 - log_deviations).mean()
        else:
            directions = self.normal(LATENT, DIRECTIONS)
            penalty = sliced_wasserstein(codes, self.normal(*codes.shape), directions / directions.norm(dim=0))
        rebuilt = self._run(self.decoder, torch.cat([codes, one_hot(labels, self.n_classes)], dim=-1))
        logits = self._run(self.head, codes, regularisers.dropout)
        loss = cross_entropy(logits.flatten(0, 1), labels.flatten(), label_smoothing=SMOOTHING)
        loss = loss + PENALTY_WEIGHT * penalty + (rebuilt - inputs).square().mean()
        if regularisers.l2:
            loss = loss + regularisers.l2 * sum(weights.square().sum() for weights, _ in self.head) / len(inputs)
        return loss

    def export(self, copy: int) -> list[dict[str, np.ndarray]]:
        """Return one copy's way from inputs to logits. The linear encoder merges into the head's first layer."""
        (encoder, shift), (first, biases), *rest = (
            (weights[copy].detach(), biases[copy].detach()) for weights, biases in self.encoder + self.head
        )
        merged = (encoder[:, :LATENT] @ first, shift[:, :LATENT] @ first + biases)
        return [layer(weights.T.cpu().numpy(), biases[0].cpu().numpy()) for weights, biases in (merged, *rest)]


def _adam(parameters: list[Tensor]) -> Callable[[Tensor, float], None]:
    """Return a function that takes a step down a loss. `torch.optim.Adam` would spend a second importing a compiler."""
    means, squares = ([torch.zeros_like(own) for own in parameters] for _ in range(2))
    counts = [own.new_zeros(()) for own in parameters]

    def step(loss: Tensor, learning_rate: float) -> None:
        gradients = [own.contiguous() for own in torch.autograd.grad(loss, parameters)]
        with torch.no_grad():
            ADAM(parameters, gradients, means, squares, [], counts, lr=learning_rate)

    return step


def principal_axes(features: Tensor) -> Tensor:
    """Return the leading principal axes as columns, scaled to a mean variance of 1.

    They are not whitened, which would set the series of a small set at equal distances from each other.
    """
    wide = len(features) < features.shape[1]
    squares, axes = torch.linalg.eigh((features @ features.T if wide else features.T @ features).double())
    squares = squares[-COMPONENTS:].clamp(min=1e-4 * float(squares[-1]) + 1e-9)
    axes = axes[:, -COMPONENTS:].float()
    if wide:
        axes = features.T @ axes / squares.sqrt().float()
    scaled: Tensor = axes * (len(features) / squares.mean()).sqrt().float()
    return scaled


def learn_autoencoders(features: Tensor, lesson: Lesson, regularisers: Regularisers, pace: Pace, seed: int) -> Learned:
    """Train on the device that holds the features. No step waits for it, and only the results leave it."""
    device = features.device
    generator, axes = torch.Generator(device).manual_seed(seed), principal_axes(features)
    inputs, labels = features @ axes, torch.tensor(lesson.labels, device=device)
    splits = torch.tensor(np.array(list(lesson.splits(FOLDS))), device=device).float()
    networks = Autoencoders(len(splits), inputs.shape[1], lesson.n_classes, generator)
    everything = inputs.expand(len(splits), -1, -1)

    steps = int(np.clip(EPOCHS * len(inputs) // pace.batch, MIN_STEPS, pace.max_steps))
    draws = torch.multinomial(splits[:, 0], steps * pace.batch, replacement=True, generator=generator)
    descend = _adam([parameter for pair in networks.layers for parameter in pair])
    marks, curve = np.linspace(0, steps, CURVE_POINTS + 1)[1:].astype(int), []
    for step, rows in enumerate(draws.split(pace.batch, dim=1), 1):  # type: ignore[no-untyped-call]
        learning_rate = pace.learning_rate * min(1, 2 * (1 - (step - 1) / steps))
        descend(networks.loss(inputs[rows], labels[rows], regularisers), learning_rate)
        if step in marks:
            with torch.no_grad():
                logits = networks.logits(everything)
                curve.append(_measure(logits, labels, splits))

    loss, accuracy = torch.stack(curve).cpu().permute(1, 2, 0).tolist()
    state = {
        "axes": layer(axes.T.cpu().numpy(), np.zeros(axes.shape[1])),
        "networks": [networks.export(copy) for copy in range(len(splits))],
        "curves": {
            "steps": marks.tolist(),
            "training_loss": loss[0],
            "validation_loss": loss[1],
            "training_accuracy": accuracy[0],
            "validation_accuracy": accuracy[1],
        },
    }
    return Learned(state, (logits * splits[:, 1, :, None]).sum(dim=0).double().cpu().numpy())


def _measure(logits: Tensor, labels: Tensor, splits: Tensor) -> Tensor:
    """Return the cross-entropy and the accuracy, each on the series taught and on those held out."""
    losses = cross_entropy(logits.transpose(1, 2), labels.expand(len(logits), -1), reduction="none")
    measures = torch.stack([losses, (logits.argmax(dim=-1) == labels).float()])
    return torch.einsum("mcn,csn->ms", measures, splits) / splits.sum(dim=(0, 2))
