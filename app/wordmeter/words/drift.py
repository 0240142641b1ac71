"""How far new series have moved from those that a model learned, and how far chance alone would move them."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy.special import stdtrit

from wordmeter.kernels import Floats, Symbols
from wordmeter.schema import Described
from wordmeter.series.moments import ROUNDING
from wordmeter.series.timeline import LARGEST
from wordmeter.words.letters import count_letters
from wordmeter.words.spread import Spread

# Series drawn independently from the model's own population pass any of the limits less often than this.
FALSE_ALARMS = 0.01
# A mean of many readings can be off by this share through rounding alone.
SUM_ROUNDING = 1e3 * ROUNDING


class Movement(Described):
    """How far the letters and the values have moved."""

    drifted: bool
    """Whether either has moved further than chance explains."""
    n_series: int
    """The new series with a reading here."""
    letters_moved: float
    """The share of the new series that would have to change letter for the shares to be the model's, from 0 to 1."""
    letters_by_chance: float
    """The most that chance would make of `letters_moved`, with this many series."""
    model_mean: float | None
    """The mean reading of the model's series, in the data's unit and not normalised."""
    mean: float | None
    change: float | None
    """`mean` less `model_mean`. Null if either has no reading."""
    change_by_chance: float | None
    """The most that chance would make of `change`, in either direction."""
    direction: Literal["up", "down", "steady"]
    """`steady` if the change is within chance."""


class PositionDrift(Movement):
    """The drift of one position."""

    span: str
    model_shares: list[float]
    shares: list[float]
    """The share of each letter among the new series."""


class Drift(Movement):
    """The drift of whole series, and of each position. Letter figures are means over the positions."""

    summary: str
    unit: str | None
    positions: list[PositionDrift]


@dataclass(frozen=True, eq=False)
class Census:
    """How often each letter is used, and how high the readings are."""

    shares: Floats
    """By (position, letter), among the series with a reading at that position."""
    levels: Spread
    """Of the series' mean readings: at each position, and then as a whole."""

    @classmethod
    def of(cls, symbols: Symbols, n_letters: int, levels: Floats, weight: float = 1.0) -> Self:
        """Count series that each stand for `weight` of them."""
        counts = count_letters(symbols, n_letters)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return cls(shares, Spread.of(np.clip(levels, -LARGEST, LARGEST), weight))

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        """Undo `asdict`."""
        return cls(state["shares"], Spread(**state["levels"]))

    def updated(self, new: Self, forget: float) -> Self:
        """Forget a share of the counts, and add new ones."""
        levels = self.levels.faded(forget).plus(new.levels)
        part = new.levels.weight / np.where(levels.weight, levels.weight, 1)
        return type(self)(self.shares + part[:-1, None] * (new.shares - self.shares), levels)


def measure_drift(old: Census, new: Census, spans: list[str], alphabet_sizes: list[int], unit: str | None) -> Drift:
    """Compare new series with a model's."""
    risk = FALSE_ALARMS / (2 * (len(spans) + 1))
    positions = []
    for at, (span, size) in enumerate(zip(spans, alphabet_sizes, strict=True)):
        before, after = old.shares[at, :size], new.shares[at, :size]
        letters = _letters(before, after, old.levels.n_independent[at], new.levels.weight[at], risk)
        movement = _movement(old.levels, new.levels, at, letters, risk)
        positions.append(PositionDrift(span=span, model_shares=before.tolist(), shares=after.tolist(), **movement))
    compared = [(own.letters_moved, own.letters_by_chance) for own in positions if own.change is not None]
    whole = _movement(old.levels, new.levels, -1, np.mean(compared or [(0, 1)], axis=0).tolist(), risk)
    whole["drifted"] |= any(own.drifted for own in positions)
    return Drift(summary=_summary(Movement(**whole), positions, unit), unit=unit, positions=positions, **whole)


def _letters(before: Floats, after: Floats, n_before: float, n_after: float, risk: float) -> list[float]:
    """Return the total variation distance, then its mean by chance plus McDiarmid's bound on the excess."""
    if not n_before or not n_after:
        return [0.0, 1.0]
    pooled, noise = (n_before * before + n_after * after) / (n_before + n_after), math.sqrt(1 / n_before + 1 / n_after)
    usual = np.sqrt(np.maximum(pooled * (1 - pooled), 0) / (2 * math.pi)).sum()
    return [min(1.0, np.abs(after - before).sum() / 2), min(1.0, noise * (usual + math.sqrt(-math.log(risk) / 2)))]


def _movement(old: Spread, new: Spread, at: int, letters: list[float], risk: float) -> dict[str, Any]:
    n_old, n_new, direction = old.n_independent[at], new.weight[at], "steady"
    change = limit = None
    if n_old and n_new:
        # Load is skewed, so a few series mostly vary less than their population. The model's variance is the floor.
        error = math.sqrt(old.variance[at] / n_old + max(old.variance[at], new.variance[at]) / n_new)
        change = new.mean[at] - old.mean[at]
        limit = -stdtrit(min(n_old, n_new), risk / 2) * error + SUM_ROUNDING * abs(old.mean[at])
        if abs(change) > limit:
            direction = "up" if change > 0 else "down"
    return {
        "drifted": bool(direction != "steady" or letters[0] > letters[1]),
        "n_series": round(n_new),
        "letters_moved": letters[0],
        "letters_by_chance": letters[1],
        "model_mean": old.mean[at] if n_old else None,
        "mean": new.mean[at] if n_new else None,
        "change": change,
        "change_by_chance": limit,
        "direction": direction,
    }


def _summary(whole: Movement, positions: list[PositionDrift], unit: str | None) -> str:
    if not whole.drifted:
        return f"No drift beyond what chance gives with {whole.n_series:,} series."
    level = "The mean reading is steady."
    if whole.direction != "steady":
        ending = f" {unit}." if unit else "."
        level = f"The mean reading is {whole.direction}, from {whole.model_mean:.4g} to {whole.mean:.4g}{ending}"
    drifted = [own for own in positions if own.drifted]
    if not drifted:
        return level
    most, letters = max(drifted, key=lambda own: own.letters_moved - own.letters_by_chance), "The letters are steady."
    if most.letters_moved > most.letters_by_chance:
        letters = f"The letters have moved most at {most.span}, by {most.letters_moved:.0%}."
    return f"{len(drifted)} of {len(positions)} positions have drifted. {level} {letters}"
