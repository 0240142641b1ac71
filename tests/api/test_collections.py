import csv
import io

import numpy as np
import polars as pl
import pytest

from tests.servers import refusal
from wordmeter import SAXO
from wordmeter.analysis import Collection
from wordmeter.synthetic import household_days

DAYS = household_days(n_homes=9, n_days=12)
X = DAYS.values.reshape(-1, 48)


@pytest.fixture(scope="module")
def model(api):
    api.train("fleet", upload(api, slice(None), "training"), word_size=4)
    return SAXO(word_size=4).fit(X)


def upload(api, rows, prefix):
    return api.upload(X[rows], ids=[f"{prefix}{id}" for id in DAYS.ids[rows]], unit="kWh")


def finished(api, path, **body):
    reply = api.post(path, json=body)
    assert reply.status_code == 202, reply.text
    job = api.ended(reply.json()["id"])
    assert job["status"] == "succeeded", job
    return job["result"]


def collect(api, dataset, **body):
    id = finished(api, "/v1/collections", dataset=dataset, **{"model": "fleet"} | body)["collection"]
    return f"/v1/collections/{id}"


def exported(api, path, **query):
    return pl.read_parquet(io.BytesIO(api.get(f"{path}/export", params={"format": "parquet", **query}).content))


def test_a_collection_answers_as_python_does_and_outlives_its_data_set(api, model):
    path, local = collect(api, dataset := upload(api, slice(None), "")), Collection.of(model, DAYS)
    assert api.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert exported(api, path).equals(local.words())
    assert exported(api, path, content="counts").equals(local.word_counts())
    for question in ({"series": X[:2].tolist()}, {"ids": [DAYS.ids[4]]}, {"words": ["aaaa"], "since": "2025-01-09"}):
        found = api.post(f"{path}/similar?meters=synthetic-001&meters=synthetic-002", json=question | {"k": 3}).json()
        expected = local.similar(k=3, meters=["synthetic-001", "synthetic-002"], **question)
        assert found["neighbours"] == [[own.model_dump(mode="json") for own in row] for row in expected]
    first = api.get(f"{path}/atypical?limit=4").json()
    second = api.get(f"{path}/atypical?limit=4&cursor={first['next']}").json()
    assert [day["id"] for day in first["items"] + second["items"]] == [day.id for day in local.atypical(8)]
    scored = api.post(f"{path}/score", json={"series": [X[50].tolist()], "ids": [DAYS.ids[50]]}).json()["items"]
    assert scored[0]["score"] == pytest.approx(local.score(DAYS[50])[0].score)
    segments = api.get(f"{path}/segments?n=3&of=meters").json()
    assert [own["size"] for own in segments["segments"]] == [own.size for own in local.segments(3, "meters")]
    assert (segments["unit"], len(segments["slots"])) == ("kWh", 48)
    curves = api.post(f"{path}/decode", json={"words": ["aaaa"]}).json()
    np.testing.assert_allclose(curves["typical"], local.decode("aaaa").typical)


def test_added_days_are_found_at_once_and_never_doubled(api, model):
    path = collect(api, upload(api, slice(60), "=added"))
    assert len(exported(api, path)) == 60
    later = upload(api, slice(50, None), "=added")
    jobs = [api.post(f"{path}/additions", json={"dataset": later}).json()["id"] for _ in range(2)]
    assert [api.ended(job)["status"] for job in jobs] == ["succeeded"] * 2
    assert api.get(path).json()["n_series"] == len(X)
    rows = list(csv.DictReader(api.get(f"{path}/export").text.splitlines()))
    assert sorted((row["id"], row["word"]) for row in rows) == [
        (f"'=added{id}", word) for id, word in zip(DAYS.ids, model.words(X), strict=True)
    ]


def test_erasing_a_meter_leaves_no_copy_in_any_collection(api, model, name):
    paths = [collect(api, upload(api, slice(30), name), readings=readings) for readings in (True, False)]
    finished(api, f"{paths[0]}/additions", dataset=upload(api, slice(30, 60), name))
    assert len(exported(api, paths[0])) == 60
    meter = f"{name}synthetic-002"
    assert api.delete(f"/v1/meters/{meter}").json() == {"n_series": 18, "n_words": 18}
    assert [len(exported(api, path)) for path in paths] == [48, 24]
    assert api.post(f"{paths[0]}/similar", json={"series": [X[25].tolist()]}).json()["neighbours"][0][0]["distance"] > 0
    for file in (api.site.files / "collections").iterdir():
        assert meter not in set(pl.read_parquet(file)["meter"])


def test_a_collection_whose_every_meter_is_erased_still_answers(api, model, name):
    path = collect(api, upload(api, slice(5), name))
    api.delete(f"/v1/meters/{name}synthetic-000")
    assert api.post(f"{path}/similar", json={"series": [X[0].tolist()]}).json() == {"neighbours": [[]]}
    assert api.get(f"{path}/atypical").json() == {"items": [], "next": None}
    assert api.get(f"{path}/summary").json()["n_series"] == 0
    assert refusal(api.get(f"{path}/segments")).startswith("422 No series has a reading")


def test_a_collection_keeps_to_its_version_until_it_is_deleted(api, name):
    dataset = upload(api, slice(None), name)
    for word_size in (3, 5):
        api.train(name, dataset, "sax", word_size=word_size)
    files, path = api.site.stored_files(), collect(api, dataset, model=name)
    api.put(f"/v1/models/{name}/aliases/default", json={"version": 2})
    finished(api, f"{path}/additions", dataset=dataset)
    assert set(exported(api, path)["word"].str.len_chars()) == {3}
    assert refusal(api.delete(f"/v1/models/{name}@1")).startswith(f"409 {name}@1 is in use by the collection")
    assert api.delete(path).status_code == 204
    assert api.site.stored_files() == files
    assert refusal(api.get(f"{path}/atypical")).startswith("404 There is no collection")
    assert api.delete(f"/v1/models/{name}@1").status_code == 204


def test_a_data_set_that_does_not_fit_the_model_is_refused_before_it_is_queued(api, model):
    reply = api.post("/v1/collections", json={"model": "fleet", "dataset": api.upload(X[:3, :24])})
    assert "has 24 readings" in refusal(reply)


def test_drift_is_found_and_an_update_is_a_new_version_that_moves_no_alias(api, model):
    assert not api.post("/v1/models/fleet/drift", json={"series": X.tolist()}).json()["drifted"]
    dataset = api.upload(X * 2)
    assert api.get(f"/v1/models/fleet/drift?dataset={dataset}").json()["direction"] == "up"
    version = finished(api, "/v1/models/fleet/updates", dataset=dataset, forget=0.5)["version"]
    words = api.post(f"/v1/models/fleet@{version}/encode", json={"series": X.tolist()}).json()["words"]
    assert words == model.updated(X * 2, 0.5).words(X)
    assert api.get("/v1/models/fleet").json()["version"] == 1 < version


def test_a_model_scores_series_and_compares_words_as_python_does(api, model):
    scores = api.post("/v1/models/fleet/score", json={"series": X[:3].tolist()}).json()["scores"]
    np.testing.assert_allclose(scores, -model.score_samples(X[:3]))
    words = model.words(X[:3])
    distances = api.post("/v1/models/fleet/distance", json={"words": words, "others": words[:1]}).json()["distances"]
    np.testing.assert_allclose(distances, model.distance(words, words[:1]))
