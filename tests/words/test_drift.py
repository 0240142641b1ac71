import numpy as np
import pytest

from wordmeter import SAX, Batch
from wordmeter.errors import InputError


def test_a_model_has_not_drifted_from_its_own_series(model, days):
    drift = model.drift(days)
    assert (drift.drifted, drift.direction, drift.letters_moved, drift.n_series) == (False, "steady", 0, len(days))
    assert drift.summary == "No drift beyond what chance gives with 360 series."


@pytest.mark.parametrize("size", [1, 10, 300])
def test_chance_alone_seldom_passes_for_drift(size):
    rng = np.random.default_rng(0)

    def draw(n):
        return rng.lognormal(0, 1, (n, 1)) * rng.lognormal(0, 0.5, (n, 8))

    sax = SAX(4, normalize="none", breakpoints="quantile").fit(draw(1000))
    assert sum(sax.drift(draw(size)).drifted for _ in range(100)) <= 2


@pytest.mark.parametrize(("change", "direction"), [(0.5, "up"), (-0.3, "down")])
def test_drift_is_found_where_it_is_with_its_size(model, days, change, direction):
    drift = model.drift(days + change * (model.slot_positions_ == 2))
    assert [own.direction for own in drift.positions] == ["steady", "steady", direction, "steady"]
    assert [own.drifted for own in drift.positions] == [False, False, True, False]
    assert drift.positions[2].change == pytest.approx(change)
    assert drift.change == pytest.approx(change * np.mean(model.slot_positions_ == 2))
    assert drift.drifted and drift.positions[2].span in drift.summary


def test_letters_can_drift_while_the_mean_stays(model, days):
    drift = model.drift(np.tile(days.mean(axis=0), (200, 1)))
    assert (drift.drifted, drift.direction) == (True, "steady")
    for own in drift.positions:
        assert own.letters_moved == pytest.approx(np.abs(np.subtract(own.shares, own.model_shares)).sum() / 2)


def test_chance_shrinks_as_the_series_grow_in_number(model, days):
    few, many = model.drift(days[::18]), model.drift(days)
    assert few.letters_by_chance > 2 * many.letters_by_chance
    assert few.change_by_chance > 2 * many.change_by_chance


def test_a_position_with_no_new_reading_has_no_figures(model, days):
    drift = model.drift(np.where(model.slot_positions_ == 0, np.nan, days))
    first = drift.positions[0]
    assert (first.n_series, first.mean, first.change, first.drifted) == (0, None, None, False)
    with pytest.raises(InputError, match="Every reading is missing"):
        model.drift(days * np.nan)


def test_a_normalising_model_measures_levels_in_the_unit_that_it_learned(days):
    sax, in_wh = SAX().fit(Batch.of(days, unit="kWh")), Batch.of(days * 1000, unit="Wh")
    assert not sax.drift(in_wh).drifted
    assert sax.score_samples(in_wh) == pytest.approx(sax.score_samples(days), rel=1e-4)
    doubled = sax.drift(days * 2)
    assert (doubled.unit, doubled.direction, doubled.letters_moved) == ("kWh", "up", 0)
