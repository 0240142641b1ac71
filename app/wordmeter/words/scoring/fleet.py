"""What is usual for the traits, across the series that a model learned from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from wordmeter.kernels import Floats, Table, inlined, kernel, summing
from wordmeter.series.timeline import LARGEST
from wordmeter.words.scoring.traits import (
    COSINE,
    CREST,
    FLOOR,
    N_FRAMES,
    N_TRAITS,
    PEAK,
    SINE,
    STILLNESS,
    Singles,
    expand,
    frames_of,
    traits_of,
)
from wordmeter.words.spread import Spread

WEIGHTS = np.zeros(N_TRAITS, np.float32)
"""Each trait's part in a score. The frames have much in common, so together they count as three."""
WEIGHTS[:N_FRAMES], WEIGHTS[[PEAK, FLOOR, CREST, STILLNESS]], WEIGHTS[[COSINE, SINE]] = 3 / N_FRAMES, 1, 1 / 2
WEIGHTS /= WEIGHTS.sum()
# Squares of deviations up to this fit in single precision.
FURTHEST = np.float32(LARGEST)
BELOW = np.ones(N_TRAITS, np.float32)
"""What a deviation below the usual counts for, against one above it.

Too little use counts for more: zero bounds how far it can go, and it is what theft and failing meters cause. A series
with no crest or no constant run is not atypical for that.
"""
BELOW[: FLOOR + 1], BELOW[[CREST, STILLNESS]] = 1.5, 0
# A trait that gaps hide counts as an ordinary one, so that gaps neither raise nor lower a score.
HIDDEN = np.float32(1)

# Readings are compressed from this share of their median size on. Data with both signs has no such floor of use,
# so it is compressed only beyond a few times its negative values.
KNEE_SHARE, NEGATIVE_SHARE, NEGATIVE_REACH = 0.1, 0.02, 4
# The baseline takes a trait as no further out than this many deviations, so one wild meter cannot blunt it.
FENCE = 6
# An expected level of zero would otherwise show its rounding.
LEVEL_PLACES = 4
DECILES_APART = 2.563
# No deviation is taken to be less than this share of the frames', nor less than single precision can tell.
LEAST_DEVIATION, LEAST_STILLNESS, PRECISION = 0.1, 0.1, 1e-5


@dataclass(frozen=True, eq=False)
class Baseline:
    """The mean and variance of each trait. It holds no series."""

    knee: float
    traits: Spread

    @classmethod
    def of(cls, values: Table, weight: float) -> Self:
        """Learn from series that each stand for `weight` of them."""
        readings = values[~np.isnan(values)]
        knee = 1.0
        if len(sizes := np.abs(readings[readings != 0])):
            negative = -NEGATIVE_REACH * float(np.quantile(readings, NEGATIVE_SHARE))
            knee = max(KNEE_SHARE * float(np.median(sizes)), negative, 1 / LARGEST)
        traits = traits_of(values, knee)
        low, middle, high = np.transpose([_deciles(column[~np.isnan(column)]) for column in traits.T])
        rough = cls(knee, Spread(np.ones(N_TRAITS), np.ones(N_TRAITS), middle, ((high - low) / DECILES_APART) ** 2))
        return cls(knee, rough._fenced(traits, weight))

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        """Undo `asdict`."""
        return cls(state["knee"], Spread(**{name: own.reshape(N_TRAITS) for name, own in state["traits"].items()}))

    def updated(self, values: Table, forget: float) -> Self:
        """Forget a share of the series, and take in new ones."""
        return replace(self, traits=self.traits.faded(forget).plus(self._fenced(traits_of(values, self.knee), 1.0)))

    def _fenced(self, traits: Table, weight: float) -> Spread:
        # Stillness has bounds of its own.
        reach = np.where(
            (np.arange(N_TRAITS) == STILLNESS) | (self.traits.weight == 0), np.inf, FENCE * self.deviations
        )
        return Spread.of(np.clip(traits, self.traits.mean - reach, self.traits.mean + reach), weight)

    @property
    def deviations(self) -> Floats:
        """The standard deviation of each trait, kept above 0."""
        deviations, size = np.sqrt(self.traits.variance), 1 + np.abs(self.traits.mean).max()
        least = np.full(N_TRAITS, max(LEAST_DEVIATION * deviations[:N_FRAMES].mean(), PRECISION * size))
        least[STILLNESS] = LEAST_STILLNESS
        return np.asarray(np.maximum(deviations, least))

    def standardized(self, values: Table) -> Table:
        """Return each series' traits in deviations from the fleet's."""
        traits = traits_of(values, self.knee)
        # A trait that gaps hid in every training series has no baseline.
        means = np.where(self.traits.weight, self.traits.mean, np.nan)
        _standardize(traits, means.astype(np.float32), (1 / self.deviations).astype(np.float32))
        return traits

    def curves(self, deviations: Table, n_slots: int) -> Floats:
        """Return the stepped series whose frames lie so many deviations from the fleet's."""
        levels = self.knee * expand((self.traits.mean + deviations * self.deviations)[:, :N_FRAMES]).round(LEVEL_PLACES)
        return levels[:, frames_of(n_slots)[:, 0].searchsorted(np.arange(n_slots), side="right") - 1]


def _deciles(values: Singles) -> Floats:
    return np.quantile(values, [0.1, 0.5, 0.9]).astype(float) if len(values) else np.zeros(3)


@summing
def _standardize(traits: Table, means: Singles, gains: Singles) -> None:
    for row in range(len(traits)):
        for trait in range(N_TRAITS):
            traits[row, trait] = (traits[row, trait] - means[trait]) * gains[trait]


@inlined
def _part(deviation: np.float32, trait: int) -> np.float32:
    below = -deviation * BELOW[trait]
    known = min(deviation if deviation > below else below, FURTHEST) if deviation == deviation else HIDDEN
    return np.float32(WEIGHTS[trait] * known * known)


@kernel
def parts_of(deviations: Table) -> Floats:
    """Return what each trait adds to the square of each row's score, with 0 for a hidden one."""
    parts = np.zeros(deviations.shape)
    for row in range(len(deviations)):
        for trait in range(N_TRAITS):
            if deviations[row, trait] == deviations[row, trait]:
                parts[row, trait] = _part(deviations[row, trait], trait)
    return parts


@summing
def squared_scores(deviations: Table) -> Floats:
    """Return the weighted mean square of each row of deviations, or NaN if gaps hide them all."""
    squares = np.empty(len(deviations))
    for row in range(len(deviations)):
        total, n_known = np.float32(0), 0
        for trait in range(N_TRAITS):
            total += _part(deviations[row, trait], trait)
            n_known += deviations[row, trait] == deviations[row, trait]
        squares[row] = total if n_known else np.nan
    return squares
