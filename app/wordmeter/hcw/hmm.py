"""One Gaussian hidden Markov model for each class (the paper's Section 3.1), fitted by hmmlearn and scored here."""

import logging
import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from wordmeter.estimator import State
from wordmeter.hcw.lesson import Learned, Lesson, Mask
from wordmeter.kernels import Floats, frozen, summing, thread_count

# More states or rounds of Baum-Welch add little in cross-validation, and each fold repeats every fit.
STATES, ITERATIONS, FOLDS = 12, 3, 3
# A model has about two hundred parameters, which this many series settle.
SERIES_PER_CLASS = 48
# Imaginary evidence that keeps every probability and variance above zero, whatever the class looks like.
PSEUDO_COUNT, PSEUDO_SQUARES = 0.05, 0.02
# A state that fits a frame this many nats worse than another adds less than rounding does.
NEGLIGIBLE = 45.0


class Hmms(NamedTuple):
    """Models with diagonal covariances. The first axis is the class, and the last is the state."""

    starts: Floats
    transitions: Floats
    means: Floats
    """(class, channel, state)"""
    variances: Floats


def channels(frames: Floats) -> Floats:
    """Return each frame's level, slope and bend, as (series, frame, channel)."""
    table = np.zeros((*frames.shape, 3))
    table[..., 0] = frames
    for order in (1, 2):
        table[:, order:, order] = table[:, order:, order - 1] - table[:, order - 1 : -1, order - 1]
    return table


def _holds_with_priors(record: logging.LogRecord) -> bool:
    """Drop two warnings that ignore priors, under which few points suffice and the likelihood alone may fall."""
    return not record.getMessage().startswith(("Fitting a model with", "Model is not converging"))


def fit_hmm(sequences: Floats, implementation: str = "scaling") -> tuple[Floats, Floats, Floats, Floats]:
    """Run Baum-Welch on one class, starting from states that follow each other in time."""
    from hmmlearn.hmm import GaussianHMM

    n_series, n_frames, n_channels = sequences.shape
    n_states, points = min(STATES, n_frames), sequences.reshape(-1, n_channels)
    spans = [span.reshape(-1, n_channels) for span in np.array_split(sequences, n_states, axis=1)]
    model = GaussianHMM(
        n_states,
        startprob_prior=1 + PSEUDO_COUNT,
        transmat_prior=1 + PSEUDO_COUNT,
        means_prior=points.mean(axis=0),
        means_weight=PSEUDO_COUNT,
        covars_prior=PSEUDO_SQUARES * (1 + n_series),
        covars_weight=1 + PSEUDO_COUNT,
        init_params="",
        n_iter=ITERATIONS,
        implementation=implementation,
    )
    moves = np.eye(n_states) * n_frames / n_states + np.eye(n_states, k=1) + PSEUDO_COUNT
    model.startprob_ = moves[0] / moves[0].sum()
    model.transmat_ = moves / moves.sum(axis=1, keepdims=True)
    model.means_ = np.array([span.mean(axis=0) for span in spans])
    model.covars_ = np.array([span.var(axis=0) for span in spans]) + PSEUDO_SQUARES
    log = logging.getLogger("hmmlearn.base")
    log.addFilter(_holds_with_priors)
    try:
        model.fit(points, [n_frames] * n_series)
    except ValueError:
        if implementation == "log":
            raise
        # Scaled probabilities take a third of the time, but underflow at a frame that is far from every state.
        return fit_hmm(sequences, "log")
    finally:
        log.removeFilter(_holds_with_priors)
    return model.startprob_, model.transmat_, model.means_.T, model.covars_.diagonal(axis1=1, axis2=2).T


def learn_hmms(frames: Floats, lesson: Lesson, rng: Generator) -> Learned:
    """Fit the models on each fold, and then on all series."""
    table = channels(frames)
    typical = np.quantile(np.abs(table - np.median(table, axis=(0, 1))), 0.9, axis=(0, 1))
    scales = np.where(typical > 0.01, typical, 1.0)
    sequences = np.arcsinh(table / scales)

    def fit(rows: Mask) -> State:
        models = []
        for label in range(lesson.n_classes):
            own = rows & (lesson.labels == label)
            chosen = rng.permutation(np.flatnonzero(own if own.any() else rows))[:SERIES_PER_CLASS]
            models.append(fit_hmm(sequences[chosen]))
        return dict(zip(Hmms._fields, map(np.array, zip(*models, strict=True)), strict=True)) | {"scales": scales}

    held_out = np.empty((len(frames), lesson.n_classes))
    # One fold is scored while the next is fitted.
    with ThreadPoolExecutor(thread_count()) as pool:
        scoring = [(held, pool.submit(HmmScorer(fit(taught)), frames[held])) for taught, held in lesson.splits(FOLDS)]
        state = fit(lesson.kept)
    for held, scores in scoring:
        held_out[held] = scores.result()
    return Learned(state, held_out)


class HmmScorer:
    """Scores series by how much less likely each class's model finds them than the best one does."""

    def __init__(self, state: State) -> None:
        self.hmms = Hmms(*(frozen(state[name], np.float64) for name in Hmms._fields))
        self.scales = state["scales"]

    def __call__(self, frames: Floats) -> Floats:
        likelihoods = log_likelihoods(np.arcsinh(channels(frames) / self.scales), self.hmms)
        # Frames are far from independent, so large differences overstate the evidence.
        return np.asarray(-np.log1p(likelihoods.max(axis=1, keepdims=True) - likelihoods))


@summing
def log_likelihoods(sequences: Floats, hmms: Hmms) -> Floats:
    """Return log p(series | class) by the scaled forward algorithm. Every transition must be possible."""
    n_classes, n_channels, n_states = hmms.means.shape
    result = np.empty((len(sequences), n_classes))
    before, now, fits, peaks = np.empty(n_states), np.empty(n_states), np.empty(n_states), np.empty(n_states)
    precisions = np.empty((n_channels, n_states))
    for label in range(n_classes):
        means, transitions = hmms.means[label], hmms.transitions[label]
        for state in range(n_states):
            peaks[state] = 0.0
            for channel in range(n_channels):
                peaks[state] -= math.log(2 * math.pi * hmms.variances[label, channel, state]) / 2
                precisions[channel, state] = 0.5 / hmms.variances[label, channel, state]
        for row in range(len(sequences)):
            total, scale = 0.0, 1.0
            for frame in range(sequences.shape[1]):
                best, mass = -math.inf, 0.0
                for state in range(n_states):
                    fit = peaks[state]
                    for channel in range(n_channels):
                        distance = sequences[row, frame, channel] - means[channel, state]
                        fit -= distance**2 * precisions[channel, state]
                    fits[state], best = fit, max(best, fit)
                for state in range(n_states):
                    now[state] = 0.0
                    if fits[state] < best - NEGLIGIBLE:
                        continue
                    reached = 0.0 if frame else hmms.starts[label, state]
                    for source in range(n_states if frame else 0):
                        reached += before[source] * transitions[source, state]
                    now[state] = reached * math.exp(fits[state] - best)
                    mass += now[state]
                for state in range(n_states):
                    before[state] = now[state] / mass
                total, scale = total + best, scale * mass
                if scale < 1e-200:
                    total, scale = total + math.log(scale), 1.0
            result[row, label] = total + math.log(scale)
    return result
