"""The search for the grid of lowest cost: a few random starts race, each shaken and left to settle, over and over."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from wordmeter.kernels import Ints
from wordmeter.modl.clusters import recluster, tally_series
from wordmeter.modl.criterion import MIN_GAIN, grid_cost
from wordmeter.modl.intervals import recut, respace
from wordmeter.modl.points import TIME, VALUE, Cuts, Labels, Points
from wordmeter.modl.tally import Tally

# The search makes this many shakes on up to FULL_EFFORT_POINTS points. Larger inputs get fewer, by the square
# root of their size, because chance makes up less of their gain.
SHAKES = 54
FULL_EFFORT_POINTS = 100_000
SHAKES_PER_START = 11
# Grids with more clusters than this have more local optima, and get up to MAX_STRETCH times the shakes.
FEW_CLUSTERS = 25
MAX_STRETCH = 2.5
# The starts take about this share of the time.
START_SHARE = 0.2
# The last share of the shakes all go to the winner of the race.
FINAL_SHARE = 0.2
# The hardest shake scales the price of a part, and the number of intervals, by a log-normal factor of this spread.
SPREAD = 0.26
# It also multiplies the intervals by about exp(GROWTH). Settling sheds spare intervals easily, but seldom adds one,
# since the clusters have adapted to those that are there.
GROWTH = 0.6
RESPACE_CHANCE = 0.8
# The chance that the other axis then shrinks to pay for it.
TRADE_CHANCE = 0.5
SPLIT_SHARE = 0.7
# Early on, a grid may replace a better one if it is within this share of the gain, which lets it cross ridges.
TOLERANCE = 0.002
# Series move between clusters at this temperature, in nats.
TEMPERATURE = 1.5
# When this many shakes in a row settle back on the best grid, there is no other worth finding.
ENOUGH_RETURNS = 10


class Candidate(NamedTuple):
    """A grid in the search's own terms."""

    cost: float
    labels: Labels
    cuts: Cuts


@dataclass
class Search:
    """One run over some points. Every candidate that it makes keeps within the caps."""

    points: Points
    max_clusters: int
    allowed: tuple[range, range]
    """The numbers of time intervals, and of value intervals, that a grid may have."""
    effort: float
    rng: np.random.Generator

    def run(self) -> Iterator[tuple[float, Candidate]]:
        """Yield the share of the work done and the best grid so far, after every small step."""
        plainest = best = self._score(self._one_cluster(), self._even_cuts(1, 1))
        yield 0.0, best
        shakes = max(1, math.ceil(self.effort * SHAKES * size_discount(self.points.offsets[-1])))
        n_starts = math.ceil(shakes / SHAKES_PER_START)
        runners = []
        for start in range(n_starts):
            for runner in self._start():
                best = _better(best, runner)
                yield START_SHARE * start / n_starts, best
            runners.append(runner)
        returns = 0
        shakes = math.ceil(shakes * min(max(1, (best.labels.max() / FEW_CLUSTERS) ** 0.75), MAX_STRETCH))
        for shake in range(shakes):
            heat = 1 - shake / shakes
            places = math.ceil(n_starts * (max(0, heat - FINAL_SHARE) / (1 - FINAL_SHARE)) ** 2) or 1
            if places < len(runners):
                runners = sorted(runners, key=attrgetter("cost"))[:places]
            turn = shake % len(runners)
            found = self._shake(runners[turn], strength=min(1, 2 * heat) * self.rng.random() ** 0.5)
            if found.cost < runners[turn].cost + TOLERANCE * heat * (plainest.cost - best.cost):
                runners[turn] = found
            returns = returns + 1 if abs(found.cost - best.cost) < MIN_GAIN else 0
            best = _better(best, found)
            yield START_SHARE + (1 - START_SHARE) * (shake + 1) / shakes, best
            if returns == ENOUGH_RETURNS:
                return

    def _start(self) -> Iterator[Candidate]:
        """Cut both axes evenly, double the clusters while that pays, then let the bounds follow."""
        side = self.points.offsets[-1] ** (1 / 3 if self.points.bivariate else 1 / 4)
        cuts = self._even_cuts(*np.maximum(2, side * self.rng.lognormal(0, 0.5, 2)))
        labels, tally = self._one_cluster(), tally_series(self.points, cuts)
        size = 0
        while labels.max() + 1 > 1.5 * size:
            size = labels.max() + 1
            # Two lone clusters often cost more than they save, though more would pay. A free prior keeps them.
            labels = self._recluster(tally, labels, 1.0, 0.0, prior_weight=float(size > 2))
            yield self._score(labels, cuts)
        for _ in range(2):
            labels, cuts = self._improve(labels, cuts, np.ones(3), 1.0, 0.0)
            yield self._score(labels, cuts)

    def _shake(self, grid: Candidate, strength: float) -> Candidate:
        """Respace an axis and trade the parts' prices against each other, then settle at the true prices."""
        cuts = list(grid.cuts)
        if self.rng.random() < RESPACE_CHANCE * min(1, 2 * strength):
            along = VALUE if self.points.bivariate else int(self.rng.integers(2))
            growth = self.rng.lognormal(GROWTH * strength, SPREAD * strength)
            cuts[along] = self._respace(cuts[along], along, growth)
            if self.rng.random() < TRADE_CHANCE * strength:
                cuts[1 - along] = self._respace(cuts[1 - along], 1 - along, 1 / growth)
        tilt = self.rng.normal(0, SPREAD * strength, 3)
        # The last shakes stir the clusters gently, so that a gain in one is not lost among chance losses in others.
        stir = min(max(0.25, 2 * strength), 1)
        weights = np.exp(tilt - tilt.mean())
        shaken = self._improve(grid.labels, (cuts[TIME], cuts[VALUE]), weights, SPLIT_SHARE * stir, TEMPERATURE * stir)
        return self._score(*self._improve(*shaken, np.ones(3), SPLIT_SHARE * stir / 2, TEMPERATURE * strength))

    def _respace(self, cuts: Ints, along: int, growth: float) -> Ints:
        size = self._clip(max(2, (len(cuts) - 1) * growth + self.rng.random()), along)
        return respace(self.points.axes[along], cuts, size, self.rng.random() - 0.5)

    def _improve(
        self, labels: Labels, cuts: Cuts, weights: np.ndarray, split_share: float, temperature: float
    ) -> tuple[Labels, Cuts]:
        """Improve the clusters, then each axis. The weights scale the prior for time, value and clusters."""
        labels = self._recluster(tally_series(self.points, cuts), labels, split_share, temperature, weights[2])
        for along in (TIME, VALUE) if self.rng.random() < 0.5 else (VALUE, TIME):
            if self.allowed[along][-1] > 1:
                allowed, weight = self.allowed[along], weights[along]
                new = recut(self.points, labels, cuts, along, self.rng, allowed=allowed, prior_weight=weight)
                cuts = (new, cuts[VALUE]) if along == TIME else (cuts[TIME], new)
        return labels, cuts

    def _recluster(
        self, tally: Tally, labels: Labels, split_share: float, temperature: float, prior_weight: float
    ) -> Labels:
        return recluster(
            tally,
            labels,
            self.rng,
            most=self.max_clusters,
            split_share=split_share,
            temperature=temperature,
            prior_weight=prior_weight,
        )

    def _one_cluster(self) -> Labels:
        return np.zeros(len(self.points.offsets) - 1, np.int32)

    def _even_cuts(self, *sizes: float) -> Cuts:
        time, value = (
            respace(axis, np.array([0, len(axis.starts) - 1]), self._clip(sizes[along], along))
            for along, axis in enumerate(self.points.axes)
        )
        return time, value

    def _clip(self, size: float, along: int) -> int:
        return min(max(int(size), self.allowed[along][0]), self.allowed[along][-1])

    def _score(self, labels: Labels, cuts: Cuts) -> Candidate:
        return Candidate(grid_cost(self.points, labels, cuts), labels, cuts)


def size_discount(n_points: int) -> float:
    """Return the share of the full number of shakes that an input of this size gets."""
    return math.sqrt(min(1, FULL_EFFORT_POINTS / n_points))


def _better(best: Candidate, other: Candidate) -> Candidate:
    return other if other.cost < best.cost - MIN_GAIN else best
