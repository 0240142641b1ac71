import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.faults import FAULTS, with_faults
from wordmeter import SAX, Batch
from wordmeter.analysis.atypical import atypical_scores, responsible
from wordmeter.analysis.days import Days
from wordmeter.errors import InputError
from wordmeter.synthetic import household_days

N_DAYS = 30
FLEET = household_days(45, N_DAYS, seed=1)
X = FLEET.values.reshape(-1, 48)
METERS = np.repeat(np.arange(45, dtype=np.int32), N_DAYS)
# An ordinary late day of a home that is in all day.
ROW = 2 * N_DAYS - 1


@pytest.fixture(scope="module")
def model():
    return SAX().fit(household_days(45, 10))


def days_of(values, rows=slice(None), meters=METERS, starts=FLEET.starts):
    symbols = np.zeros((len(values), 8), np.uint8)
    return Days(*(column[rows] for column in (values.astype(np.float32), symbols, meters, starts)))


def changed(slots, change):
    values = X.copy()
    values[ROW, slots] = change(values[ROW, slots])
    return values


@pytest.mark.parametrize("kind", range(len(FAULTS)), ids=[fault.__name__ for fault in FAULTS])
def test_every_kind_of_fault_ranks_above_ordinary_days(model, kind):
    values, kinds = with_faults(X, 0.1, np.random.default_rng(0))
    rows = np.isin(kinds, [-1, kind])
    assert roc_auc_score(kinds[rows] >= 0, atypical_scores(model, days_of(values))[rows]) > 0.75


def test_against_the_fleet_a_score_is_minus_score_samples(model):
    scores = atypical_scores(model, days_of(X), "fleet")
    assert (scores == -model.score_samples(X)).all()
    assert 0.7 < np.median(scores) < 1.2


def test_with_too_little_past_only_the_fleet_counts(model):
    fleet, meter, both = (atypical_scores(model, days_of(X), against) for against in ("fleet", "meter", "both"))
    early = np.arange(len(X)) % N_DAYS < 5
    assert (np.isnan(meter) == early).all()
    assert ((both == fleet) == early).all()


def test_a_day_of_another_home_is_atypical_only_for_the_meter(model):
    days = days_of(changed(slice(None), lambda _: X[2 * N_DAYS]))
    assert atypical_scores(model, days, "fleet")[ROW] < 2 < atypical_scores(model, days, "meter")[ROW]


@pytest.mark.parametrize("starts", [FLEET.starts, FLEET.starts * np.nan], ids=["dated", "undated"])
def test_a_stored_day_scores_the_same_when_it_is_asked_about(model, starts):
    values, rows = changed(slice(10, 20), np.zeros_like), [ROW, 7, 500]
    stored, asked = days_of(values, starts=starts), days_of(values, rows, starts=starts)
    assert atypical_scores(model, asked, "both", stored) == pytest.approx(atypical_scores(model, stored)[rows])
    assert responsible(model, asked, "both", stored)[0][0].span == "05:00 to 10:00"


def test_neither_later_days_nor_the_order_of_rows_change_a_score(model):
    rows = np.random.default_rng(0).permutation(np.flatnonzero(np.arange(len(X)) % N_DAYS < 20))
    assert (atypical_scores(model, days_of(X, rows)) == atypical_scores(model, days_of(X))[rows]).all()


def test_an_unknown_meter_has_no_past(model):
    assert atypical_scores(model, days_of(X, [])).shape == (0,)
    unknown = days_of(X, meters=METERS * 0 - 1)
    assert np.isnan(atypical_scores(model, unknown, "meter", unknown._replace())).all()
    assert responsible(model, days_of(X, [ROW], METERS * 0 - 1), "meter", days_of(X)) == [[]]


@pytest.mark.parametrize("against", ["fleet", "meter", "both"])
@pytest.mark.parametrize(
    ("slots", "change", "span", "direction", "constant"),
    [
        (slice(16, 40), lambda own: own * 0 + 4, "08:00 to 20:00", "high", True),
        (slice(21, 38), np.zeros_like, "10:30 to 19:00", "low", True),
        (slice(7, 8), lambda own: own + 30, "03:30 to 04:00", "high", False),
    ],
)
def test_the_hours_of_a_fault_are_named(model, against, slots, change, span, direction, constant):
    values = changed(slots, change)
    (reasons,) = responsible(model, days_of(values, [ROW]), against, days_of(values))
    first = reasons[0]
    assert (first.span, first.direction, first.constant) == (span, direction, constant)
    assert (first.start, first.end) == (slots.start * 1800, slots.stop * 1800)
    assert first.observed == pytest.approx(values[ROW, slots].mean())
    assert first.against == against.replace("both", "meter")
    assert 0.6 < first.share <= sum(reason.share for reason in reasons) <= 1 + 1e-9


def test_what_is_expected_of_a_meter_is_its_own_level(model):
    values = changed(slice(24, 40), np.zeros_like)
    first = responsible(model, days_of(values, [ROW]), "meter", days_of(values))[0][0]
    assert first.expected == pytest.approx(X[N_DAYS:ROW, 24:40].mean(), rel=0.2)


def test_gaps_neither_raise_a_score_nor_hide_a_fault(model):
    values = changed(slice(30, 44), np.zeros_like)
    values[::2, :12] = values[ROW, :12] = values[8] = np.nan
    scores = atypical_scores(model, days_of(values))
    assert np.flatnonzero(np.isnan(scores)).tolist() == [8]
    assert np.nanmedian(scores[::2]) == pytest.approx(np.median(scores[1::2]), rel=0.2)
    assert scores[ROW] > np.nanquantile(scores, 0.95)
    found = responsible(model, days_of(values, [ROW, 8]), "both", days_of(values))
    assert (found[0][0].span, found[1]) == ("15:00 to 22:00", [])


def test_signed_series_of_any_length_are_scored_and_explained():
    series = np.sin(np.linspace(0, 9, 250)) + np.random.default_rng(0).normal(0, 0.2, (100, 250))
    sax = SAX().fit(series[1:])
    series[0, 100:150] -= 1.5
    assert sax.score_samples(series).argmin() == 0
    first = responsible(sax, days_of(series, [0]), "fleet")[0][0]
    assert (first.start, first.end, first.direction) == (pytest.approx(100, abs=6), pytest.approx(150, abs=6), "low")


def test_what_cannot_be_scored_is_refused_with_the_cause(model):
    with pytest.raises(InputError, match="fleet, meter or both"):
        atypical_scores(model, days_of(X), "street")
    with pytest.raises(InputError, match="48 slots"):
        atypical_scores(model, days_of(X[:, :24]))
    apart = Batch.of(X[:9], timestamps=np.arange(48) + 1e9 * np.arange(9)[:, None])
    with pytest.raises(InputError, match="differ too much"):
        SAX().fit(apart).score_samples(apart)
