"""Atypical days: against the fleet and against each meter's own past, with the hours responsible."""

from typing import Literal, get_args

import numpy as np

from wordmeter.analysis.days import Days
from wordmeter.errors import InputError
from wordmeter.kernels import Floats, Table
from wordmeter.schema import Described
from wordmeter.series.timeline import Timeline
from wordmeter.words.model import WordModel
from wordmeter.words.scoring.blame import Stretch, stretches
from wordmeter.words.scoring.fleet import Baseline, parts_of, squared_scores
from wordmeter.words.scoring.past import Ledger, against_past, usual_traits

Against = Literal["fleet", "meter", "both"]

# Homes differ far more than one home's days do, so the past tells most. This share of the fleet's squared score keeps
# a meter that has long been broken from passing as the most typical of all.
FLEET_SHARE = 0.05


class Reason(Described):
    """A span of time that makes a series atypical."""

    start: float
    end: float
    """The span runs from `start` up to `end`, on the model's clock: for days, in seconds from midnight."""
    span: str
    """The same for people to read."""
    observed: float
    """The mean reading in the span."""
    expected: float
    """The mean reading in that span of a usual series."""
    against: Literal["fleet", "meter"]
    """Whose usual series that is."""
    direction: Literal["high", "low"]
    constant: bool
    """Whether the readings stand still for most of the span, as a stuck meter's do."""
    share: float
    """The share of the series' squared deviations that the span accounts for."""


def atypical_scores(model: WordModel, days: Days, against: Against = "both", history: Days | None = None) -> Floats:
    """Return how many deviations each series lies from what is usual. About 1 is ordinary, and higher is atypical.

    A meter's past is its earlier days in `history`, or in `days` if there is no history. For an undated series it is
    all its meter's other series. The score is NaN with no reading, and against "meter" with under five in the past.
    """
    traits = _traits(model, days, against)
    if against == "fleet":
        return np.sqrt(squared_scores(traits))
    own = squared_scores(against_past(*_ledgers(model, traits, days, history)))
    if against == "meter":
        return np.sqrt(own)
    fleet = squared_scores(traits)
    # A product puts first the days that are odd both ways, ahead of an empty home that comes back to ordinary life.
    both = np.cbrt((FLEET_SHARE * fleet + (1 - FLEET_SHARE) * own) ** 2 * (1 + fleet) / 2)
    return np.sqrt(np.where(np.isnan(own), fleet, both))


def responsible(
    model: WordModel, days: Days, against: Against = "both", history: Days | None = None
) -> list[list[Reason]]:
    """Return, for each of a few series, the spans behind its score, strongest first. No score gives no spans."""
    traits = _traits(model, days, against)
    fleet, own, usual = parts_of(traits), np.zeros(traits.shape), np.zeros_like(traits)
    if against != "fleet":
        ledgers = _ledgers(model, traits, days, history)
        own, usual = parts_of(against_past(*ledgers)), usual_traits(*ledgers)
        fleet *= 0 if against == "meter" else np.where(own.any(axis=1, keepdims=True), FLEET_SHARE, 1)
        own *= 1 - FLEET_SHARE
    by_meter = own.sum(axis=1) > fleet.sum(axis=1)
    expected = model.baseline_.curves(np.where(by_meter[:, None], np.nan_to_num(usual), 0), days.values.shape[1])
    return [
        [_reason(model.timeline_, stretch, "meter" if past else "fleet") for stretch in stretches(*row)]
        for past, *row in zip(by_meter, days.values, expected, fleet + own, strict=True)
    ]


def warm_up() -> None:
    """Load, or compile, the kernels that both functions need."""
    values = np.ones((1, 2), np.float32)
    traits = Baseline.of(values, 1.0).standardized(values)
    ledger = Ledger.of(traits, np.zeros(1, np.int32), np.zeros(1))
    parts_of(traits)
    squared_scores(traits)
    against_past(ledger, ledger)


def _traits(model: WordModel, days: Days, against: Against) -> Table:
    if against not in get_args(Against):
        raise InputError(f"against must be fleet, meter or both, not {against!r:.60}.")
    baseline, n_slots = model.baseline_, model.timeline_.n_slots
    if days.values.shape[1:] != (n_slots,) or not len(days.values) == len(days.meters) == len(days.starts):
        raise InputError(f"Expected series of {n_slots} slots, each with a meter and a start.")
    return baseline.standardized(days.values)


def _ledgers(model: WordModel, traits: Table, days: Days, history: Days | None) -> tuple[Ledger, Ledger]:
    ledger = Ledger.of(traits, days.meters, days.starts)
    if history is None or history is days:
        return ledger, ledger
    concerned = np.isin(history.meters, days.meters)
    if not concerned.all():
        history = history.take(concerned)
    return ledger, Ledger.of(_traits(model, history, "meter"), history.meters, history.starts)


def _reason(timeline: Timeline, stretch: Stretch, against: Literal["fleet", "meter"]) -> Reason:
    times = np.r_[timeline.slot_times, timeline.slot_times[-1] + timeline.step]
    start, end = times[stretch.first], times[stretch.stop]
    return Reason(
        start=start,
        end=end,
        span=timeline.span(start, end),
        observed=stretch.observed,
        expected=stretch.expected,
        against=against,
        direction="high" if stretch.observed > stretch.expected else "low",
        constant=stretch.constant,
        share=stretch.share,
    )
