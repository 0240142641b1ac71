from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from wordmeter import SAX, SAXO, Batch, plots, read_series
from wordmeter.analysis import Collection
from wordmeter.errors import ConflictError, InputError, NotFoundError
from wordmeter.synthetic import household_days

DAYS = household_days(n_homes=18, n_days=20)
X = DAYS.values.reshape(-1, 48)


@pytest.fixture(scope="module")
def model():
    return SAXO(word_size=4).fit(DAYS)


@pytest.fixture(scope="module")
def fleet(model):
    return Collection.of(model, DAYS)


def test_each_day_has_its_word_meter_and_date(model, fleet):
    words = fleet.words()
    assert words["word"].to_list() == model.words(DAYS)
    assert [f"{meter}/{date}" for meter, date in words.select("meter", "date").rows()] == DAYS.ids.tolist()
    counts = fleet.word_counts(meters=["synthetic-001"], until="2025-01-15")
    assert (counts["count"].sum(), set(counts["meter"])) == (10, {"synthetic-001"})


def test_bare_series_take_their_meter_and_date_from_their_ids(model, fleet):
    assert Collection.of(model, Batch.of(X, ids=DAYS.ids)).words().equals(fleet.words())


def test_a_data_frames_index_names_its_days(model, fleet):
    index = pd.MultiIndex.from_frame(fleet.words().select("meter", "date").to_pandas())
    assert Collection.of(model, pd.DataFrame(X, index)).words().equals(fleet.words())


@pytest.mark.parametrize(
    ("index", "ids", "meters"),
    [
        (pd.date_range("2025-01-01", periods=2, tz="CET"), ["meter/2025-01-01", "meter/2025-01-02"], ["meter"] * 2),
        (pd.Index([7, 8], name="home"), ["7", "8"], ["7", "8"]),
        (pd.Index(["a", "a"]), ["0", "1"], ["a", "a"]),
        (pd.Index([7, 8]), ["0", "1"], [None] * 2),
        (pd.to_datetime(["2025-01-01"] * 2), ["0", "1"], [None] * 2),
    ],
)
def test_an_index_changes_only_what_the_days_are_called(model, index, ids, meters):
    words = Collection.of(model, pd.DataFrame(X[:2], index, range(48, 0, -1))).words()
    assert words.select("id", "meter", "word").rows() == list(zip(ids, meters, model.words(X[:2]), strict=True))


def test_a_plain_data_frame_is_scored_row_by_row(fleet):
    days = np.where([[False], [True], [False]], np.nan, X[:3])
    assert fleet.score(pd.DataFrame(days)) == fleet.score(days)


@pytest.mark.parametrize("n_added", [1, 50])
@pytest.mark.parametrize("kind", [SAX, SAXO])
def test_days_that_are_added_after_a_search_are_found(model, kind, n_added):
    fleet = Collection.of(model if kind is SAXO else SAX().fit(DAYS), DAYS[:-n_added])
    assert fleet.similar(DAYS[-1], 1)[0][0].id != DAYS.ids[-1]
    assert fleet.add(DAYS[-n_added:]).similar(DAYS[-1], 1)[0][0].id == DAYS.ids[-1]
    assert fleet.similar(DAYS[-1], 1)[0][0].id != DAYS.ids[-1]


def test_series_find_their_euclidean_neighbours_in_any_unit(fleet):
    query = X[7] * 1.1
    distances = np.linalg.norm(X - query, axis=1)
    for asked in ([query], Batch.of([query * 1000], unit="Wh")):
        (found,) = fleet.similar(asked, 5)
        assert [own.id for own in found] == DAYS.ids[distances.argsort()[:5]].tolist()
        np.testing.assert_allclose([own.distance for own in found], np.sort(distances)[:5], rtol=1e-5)


def test_a_stored_day_is_not_its_own_neighbour(fleet):
    assert fleet.similar(ids=[DAYS.ids[7]], k=4)[0] == fleet.similar(DAYS[7], 5)[0][1:]


def test_a_word_finds_the_nearest_words(model, fleet):
    word = model.words(DAYS[3])[0]
    distances = [own.distance for own in fleet.similar(words=[word], k=30)[0]]
    np.testing.assert_allclose(distances, np.sort(model.distance(word, model.words(DAYS)))[:30])


def test_filters_narrow_a_search_even_below_k(fleet):
    (found,) = fleet.similar(X[:1], meters=["synthetic-004"], since="2025-01-10", until="2025-01-12")
    assert sorted(own.id for own in found) == [f"synthetic-004/2025-01-{day}" for day in (10, 11, 12)]
    assert fleet.similar(X[:1], since="2030-01-01") == [[]]


def test_a_normalising_model_compares_shapes():
    (found,) = Collection.of(SAX().fit(DAYS), DAYS).similar([X[9] * 5 + 2], 1)
    assert (found[0].id, found[0].distance) == (DAYS.ids[9], pytest.approx(0, abs=1e-4))


@pytest.mark.parametrize(
    ("question", "error", "message"),
    [
        ({}, InputError, "one of series, words and ids"),
        ({"series": X[:1], "k": 0}, InputError, "k: "),
        ({"series": X[:1], "meter": "a"}, InputError, "meter: No such field"),
        ({"series": X[:1], "meters": ["nobody"]}, NotFoundError, "no meter nobody"),
        ({"series": X[:1, :24]}, InputError, "24 readings"),
        ({"series": [[np.nan] * 48]}, InputError, "no reading"),
        ({"words": ["abc"]}, InputError, "4 letters"),
        ({"ids": ["nobody"]}, NotFoundError, "no series nobody"),
    ],
)
def test_a_bad_question_gets_its_cause(fleet, question, error, message):
    with pytest.raises(error, match=message):
        fleet.similar(**question)


@pytest.mark.parametrize("readings", [True, False])
def test_adding_a_day_again_never_doubles_it(model, readings):
    grown = Collection.of(model, DAYS[:200], readings=readings).add(DAYS[150:])
    assert grown.words().sort("id").equals(Collection.of(model, DAYS).words().sort("id"))


def test_a_day_that_arrives_in_two_halves_is_whole(model, fleet):
    mornings, evenings = (
        replace(DAYS, values=np.where(half, X, np.nan).ravel()) for half in (np.arange(48) < 21, np.arange(48) >= 21)
    )
    assert Collection.of(model, mornings).add(evenings).rows.equals(fleet.rows)


def test_without_readings_half_a_day_cannot_be_merged(model):
    evenings = replace(DAYS, values=np.where(np.arange(48) >= 30, X, np.nan).ravel())
    with pytest.raises(ConflictError, match="Send it whole"):
        Collection.of(model, DAYS, readings=False).add(evenings)


def test_a_day_is_one_whether_its_date_is_in_its_id_or_its_timestamps(model, fleet):
    by_meter = replace(DAYS, ids=DAYS.groups)
    assert len(fleet.add(by_meter)) == len(Collection.of(model, by_meter[[0, 0, 1, *range(2, 360)]])) == len(fleet)
    with pytest.raises(InputError, match="repeat the id and date"):
        Collection.of(model, Batch.of(X[:2], ids=["m/2025-01-01"] * 2))
    stored = Collection.of(model, by_meter)
    (day,) = stored.similar(X[15:16], 1)[0]
    np.testing.assert_allclose(stored.in_context(day)[0], X[15], rtol=1e-6)


def test_one_homes_file_never_overwrites_anothers(model):
    times = np.datetime64("2025-03-01", "ms") + np.arange(48) * np.timedelta64(30, "m")
    one, other = (pl.DataFrame({"time": times, "kwh": day}) for day in X[:2])
    stored = Collection.of(model, read_series(one)).add(read_series(one))
    with pytest.raises(ConflictError, match="meter_name"):
        stored.add(read_series(other))
    assert stored.add(read_series(other, meter_name="b/2")).words()["meter"].to_list() == ["meter", "b/2"]


@pytest.mark.parametrize("kind", [SAXO, SAX])
def test_days_in_another_unit_never_replace_stored_ones(kind):
    fleet = Collection.of(kind(word_size=4).fit(DAYS), DAYS)
    with pytest.raises(InputError, match="Check their unit"):
        fleet.add(replace(DAYS, values=DAYS.values * 1000, unit=None))


def test_new_days_are_each_others_past(model, fleet):
    scored = Collection.of(model, DAYS[:22]).score(DAYS[22:40])
    stored = {day.id: day.score for day in fleet.atypical(len(fleet))}
    assert [day.score for day in scored] == pytest.approx([stored[day.id] for day in scored])


def test_undated_series_are_never_overwritten(model):
    assert Collection.of(model, X[:2]).add(X[:2]).words()["id"].to_list() == ["0", "1", "2", "3"]
    named = Batch.of(X[:2], ids=["a", "b"])
    with pytest.raises(ConflictError, match="no date"):
        Collection.of(model, named).add(named)


def test_a_row_number_is_no_meter(model, fleet):
    assert len(Collection.of(model, X[:3]).without("1")) == 3
    assert len(fleet.without("synthetic-001")) == len(fleet) - 20


def test_curves_beat_the_mean_and_their_bands_hold_four_fifths(model, fleet):
    typical, low, high = fleet.decode(model.words(DAYS))
    summary = fleet.summary()
    assert summary.error == pytest.approx(np.sqrt(np.mean((typical - X) ** 2)), rel=1e-4)
    assert summary.error < 0.6 * summary.deviation
    assert 0.75 < summary.within_band < 0.9
    assert (low <= high).all()
    assert np.isnan(fleet.decode("_aaa").typical[0]).tolist() == (model.slot_positions_ == 0).tolist()


def test_words_alone_decode_and_compare_but_do_not_score(model):
    slim = Collection.of(model, DAYS, readings=False)
    np.testing.assert_allclose(slim.decode(["abab"]).typical, model.decode(["abab"])[:, model.slot_positions_])
    assert slim.similar(DAYS[0], 1)[0][0].word == model.words(DAYS[0])[0]
    with pytest.raises(InputError, match="only words"):
        slim.atypical()


def test_a_stuck_day_ranks_first_with_its_hours_and_scores_the_same_when_new(model, fleet):
    values = X.copy()
    values[59, 20:40] = 4.0
    faulty = replace(DAYS, values=values.ravel())
    stored = Collection.of(model, faulty)
    first, *_ = ranked = stored.atypical(30)
    assert first.id == DAYS.ids[59]
    assert first.reasons[0].start <= 11 * 3600 < 19 * 3600 <= first.reasons[0].end
    assert fleet.score(faulty[59])[0].score == pytest.approx(first.score, rel=1e-4)
    assert stored.atypical(10, skip=20) == ranked[20:]
    assert len({day.meter for day in stored.atypical(10, per_meter=1)}) == 10


def test_meters_fall_into_their_routines(fleet):
    assert adjusted_rand_score(fleet.members(3, "meters", "shape")["segment"], DAYS.labels[::20]) > 0.8


def test_segments_by_size_see_the_size_that_a_normalising_model_takes_out():
    scaled = np.r_[X[:40], 2 * X[:40] + 5]
    fleet, is_large = Collection.of(SAX().fit(scaled), scaled), np.arange(80) >= 40
    assert adjusted_rand_score(fleet.members(2, by="size")["segment"], is_large) > 0.9
    assert adjusted_rand_score(fleet.members(2, by="shape")["segment"], is_large) < 0.1


@pytest.mark.parametrize("normalize", ["none", "dataset"])
def test_segments_by_shape_put_a_day_with_its_larger_copy(normalize):
    scaled = np.r_[X, 5 * X]
    labels = Collection.of(SAXO(word_size=8, normalize=normalize).fit(scaled), scaled).members(3, by="shape")["segment"]
    assert (labels[: len(X)] == labels[len(X) :]).mean() > 0.8


def test_a_segment_describes_its_members(fleet):
    labels, segments = fleet.members(4)["segment"].to_numpy(), fleet.segments(4)
    assert [own.size for own in segments] == sorted(np.bincount(labels), reverse=True)
    for own in segments:
        np.testing.assert_allclose(own.profile, X[labels == own.segment].mean(axis=0), rtol=1e-5)
        assert own.total == pytest.approx(X[labels == own.segment].sum(axis=1).mean())
        assert own.words[0].word in set(fleet.words()["word"].filter(labels == own.segment))


def test_fewer_days_than_segments_give_fewer_segments(model):
    assert [own.size for own in Collection.of(model, X[[0, 0, 0]]).segments(6)] == [3]


def test_pictures_show_ids_as_text(model):
    odd = Collection.of(model, replace(DAYS, ids=np.array([f"$<{id}" for id in DAYS.ids], object)))
    for figure in (plots.plot_segments(odd, odd.segments(5)), plots.plot_atypical(odd, odd.atypical(2))):
        assert ElementTree.fromstring(plots.render(figure, "svg")).tag.endswith("svg")
    assert figure.axes[0].get_title("left").startswith("$<synthetic")


@pytest.mark.parametrize("scale", [-1e-3, 1e3, 1e5])
def test_pictures_have_room_for_their_labels_at_any_size_of_reading(scale):
    scaled = replace(DAYS, values=DAYS.values * scale)
    fleet = Collection.of(SAX(4, 4).fit(scaled), scaled)
    for figure in (plots.plot_segments(fleet, fleet.segments(3)), plots.plot_atypical(fleet, fleet.atypical(5))):
        boxes = [part.get_tightbbox() for part in (*figure.axes, *figure.legends, *figure.texts)]
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)
