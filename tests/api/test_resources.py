from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.servers import eventually, refusal
from wordmeter.synthetic import household_days

DAYS = household_days(12, 6)
X = DAYS.values.reshape(-1, 48)


@pytest.fixture(scope="session")
def dataset(api):
    return api.upload(X, labels=DAYS.labels.tolist(), groups=DAYS.groups.tolist())


@pytest.fixture(scope="session")
def slow_dataset(api):
    return api.upload(household_days(200, 50).values.reshape(-1, 48))


def everything(api, path, limit):
    page = api.get(path, params={"limit": limit}).json()
    items = page["items"]
    while page["next"]:
        page = api.get(path, params={"limit": limit, "cursor": page["next"]}).json()
        items += page["items"]
    return items


def word_length(api, ref):
    return len(api.post(f"/v1/models/{ref}/encode", json={"series": X[:1].tolist()}).json()["words"][0])


def test_a_data_set_comes_back_as_it_was_sent(api):
    series = [[1.5, None, 2], [None], [3, 4], [5]]
    id = api.upload(series, ids=["007", "7", "a", "b"], labels=[1, 2, 1, 2], name="mine")
    items = everything(api, f"/v1/datasets/{id}/series", limit=3)
    assert [(item["id"], item["label"], item["total"]) for item in items[:2]] == [("007", 1, 3.5), ("7", 2, None)]
    assert [item["values"] for item in items] == series
    assert api.get(f"/v1/datasets/{id}").json().items() >= {"n_series": 4, "name": "mine", "labelled": True}.items()
    assert id in [item["id"] for item in everything(api, "/v1/datasets", limit=1)]
    assert api.delete(f"/v1/datasets/{id}").status_code == 204
    assert refusal(api.get(f"/v1/datasets/{id}")).startswith("404")


def test_a_dry_run_shows_the_reading_and_stores_nothing(api):
    file, before = b"time;Wh\n01.02.2030 00:00;1,5\n01.02.2030 00:30;2\n", api.site.stored_files()
    reply = api.post("/v1/datasets?dry_run=true&dayfirst=true", content=file)
    assert (reply.status_code, reply.json()["report"]["decimal"]) == (200, ",")
    assert reply.json()["preview"][0]["id"].endswith("2030-02-01")
    assert api.site.stored_files() == before


def test_erasing_a_meter_removes_its_days_and_no_others(api, name):
    one = api.upload([[1], [2], [3]], ids=[f"{name}/2030-01-01", f"{name}/b/2030-01-01", f"{name}0/2030-01-01"])
    other = api.upload([[4]], groups=[name])
    files = len(api.site.stored_files())
    assert api.delete(f"/v1/meters/{name}").json() == {"n_series": 2, "n_words": 0}
    assert [item["values"] for item in everything(api, f"/v1/datasets/{one}/series", 9)] == [[2], [3]]
    assert api.get(f"/v1/datasets/{other}/series").json() == {"items": [], "next": None}
    assert len(api.site.stored_files()) == files
    assert api.delete(f"/v1/meters/{name}/b").json() == {"n_series": 1, "n_words": 0}


def test_training_is_a_job_that_registers_a_version(api, dataset, name):
    reply = api.post(f"/v1/models/{name}/versions", json={"kind": "saxo", "dataset": dataset})
    assert (reply.status_code, reply.headers["location"]) == (202, f"/v1/jobs/{reply.json()['id']}")
    job = api.ended(reply.json()["id"])
    assert (job["status"], job["progress"], job["result"]) == ("succeeded", 1, {"model": name, "version": 1})
    version = api.get(f"/v1/models/{name}").json()
    assert (version["dataset"], version["aliases"], version["params"]["normalize"]) == (dataset, ["default"], "none")
    assert version["metrics"]["cost"] < version["metrics"]["null_cost"]
    assert version["meaning"]["positions"][0]["letters"][0]["letter"] == "a"
    assert job["id"] in [item["id"] for item in everything(api, "/v1/jobs", limit=2)]
    assert api.delete(f"/v1/jobs/{job['id']}").status_code == 204
    assert word_length(api, name) == len(version["meaning"]["positions"])


def test_retraining_changes_no_words_until_the_alias_moves(api, dataset, name):
    api.train(name, dataset, "hybrid", word_size=3)
    assert word_length(api, f"{name}@latest") == 3
    api.train(name, dataset, "sax", word_size=4)
    assert [word_length(api, f"{name}{tag}") for tag in ("", "@1", "@2", "@latest")] == [3, 3, 4, 4]
    assert api.put(f"/v1/models/{name}/aliases/default", json={"version": 2}).is_success
    assert word_length(api, name) == 4
    assert {"name": name, "versions": [1, 2], "aliases": {"default": 2}} in everything(api, "/v1/models", limit=2)
    assert refusal(api.put(f"/v1/models/{name}/aliases/default", json={"version": 3})).startswith("404")
    assert refusal(api.put(f"/v1/models/{name}/aliases/latest", json={"version": 1})).startswith("422")


def test_a_version_in_use_stays_and_its_number_is_never_used_again(api, dataset, name):
    for _ in range(2):
        api.train(name, dataset, "sax")
    for doomed in (name, f"{name}@1", f"{name}/versions/1"):
        assert refusal(api.delete(f"/v1/models/{doomed}")).startswith(f"409 {name}@1 is in use as default")
    word_length(api, f"{name}@2")
    assert api.delete(f"/v1/models/{name}@2").status_code == 204
    assert refusal(api.post(f"/v1/models/{name}@2/encode", json={"series": [[1]]})).startswith("404")
    assert api.delete(f"/v1/models/{name}/aliases/default").status_code == 204
    assert api.delete(f"/v1/models/{name}").status_code == 204
    assert api.train(name, dataset, "sax") == 3
    assert [item["version"] for item in everything(api, f"/v1/models/{name}/versions", limit=1)] == [3]


def test_a_running_job_shows_progress_holds_its_data_and_can_be_cancelled(api, slow_dataset, dataset, name):
    running, queued = (api.submit(name, slow_dataset, word_size=40) for _ in range(2))
    eventually(lambda: api.job(running)["progress"] > 0)
    assert refusal(api.delete(f"/v1/datasets/{slow_dataset}")).startswith("409 A job is using")
    assert refusal(api.delete(f"/v1/jobs/{running}")).endswith("is running. Cancel it first.")
    assert [api.post(f"/v1/jobs/{id}/cancel").json()["status"] for id in (queued, running)] == ["cancelled"] * 2
    assert api.train(name, dataset, "sax") == 1
    assert api.job(running)["status"] == "cancelled"


def test_a_model_outlives_its_data_set(api, name):
    id = api.upload(X)
    api.train(name, id, "sax")
    assert api.delete(f"/v1/datasets/{id}").status_code == 204
    assert word_length(api, name) == 8


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"kind": "saxophone"}, "422 body: Input tag 'saxophone'"),
        ({"kind": "saxo", "params": {"wordsize": 3}}, "422 body.params.wordsize: No such field"),
        ({"kind": "sax", "params": {"word_size": 49}}, "422 Series 0 has 48 readings"),
        ({"kind": "saxo", "params": {"word_size": 49}}, "422 word_size is 49"),
        ({"kind": "saxo", "params": {"word_size": True}}, "422 body.params.word_size"),
        ({"kind": "sax", "dataset": "nothing"}, "404 There is no data set nothing"),
    ],
)
def test_what_cannot_work_is_refused_before_it_is_queued(api, dataset, name, body, expected):
    assert refusal(api.post(f"/v1/models/{name}/versions", json={"dataset": dataset} | body)).startswith(expected)


def test_an_option_in_the_wrong_place_is_refused(api, dataset, name):
    reply = api.post(f"/v1/models/{name}/versions?word_size=3", json={"kind": "sax", "dataset": dataset})
    assert refusal(reply) == "422 This route takes nothing in the query, and got word_size."


def test_a_job_that_cannot_finish_fails_with_the_cause(api, name):
    job = api.ended(api.submit(name, api.upload([[None] * 8]), "sax", breakpoints="quantile"))
    assert (job["status"], job["attempt"]) == ("failed", 1)
    assert job["error"].startswith("Every reading is missing")
    assert refusal(api.post(f"/v1/jobs/{job['id']}/cancel")).endswith("has already failed.")


def test_an_evaluation_is_a_job_with_scores(api, dataset):
    job = api.ended(api.post("/v1/evaluations", json={"dataset": dataset}).json()["id"])
    assert job["result"]["n_train"] + job["result"]["n_test"] == len(X)
    assert job["result"]["methods"]["saxo"]["auc"] > 0.7
    assert refusal(api.post("/v1/evaluations", json={"dataset": api.upload(X)})).startswith("422 An evaluation needs")


def test_a_repeated_idempotency_key_gives_the_same_job(api, dataset, name):
    def submit(kind):
        body, headers = {"kind": kind, "dataset": dataset}, {"Idempotency-Key": name}
        return api.post(f"/v1/models/{name}/versions", json=body, headers=headers)

    with ThreadPoolExecutor(8) as pool:
        (id,) = {reply.json()["id"] for reply in pool.map(submit, ["sax"] * 8)}
    assert api.ended(id)["result"]["version"] == 1
    assert refusal(submit("saxo")).startswith("422 This Idempotency-Key was used")


def test_a_classifiers_job_is_repeated_too(api, name):
    body = {"kind": "hcw", "dataset": api.upload(X[:8], labels=[0, 1] * 4), "params": {"device": "cuda"}}
    first, second = (
        api.post(f"/v1/models/{name}/versions", json=body, headers={"Idempotency-Key": name}) for _ in "12"
    )
    assert first.json()["id"] == second.json()["id"]
    assert api.post(f"/v1/jobs/{first.json()['id']}/cancel").is_success


def test_a_damaged_model_file_is_named_and_harms_no_other_model(api, dataset, name):
    before = api.site.stored_files()
    api.train(name, dataset, "sax")
    (file,) = (api.site.files / path for path in api.site.stored_files() - before)
    file.write_bytes(file.read_bytes()[:-1] + b"?")
    reply = api.post(f"/v1/models/{name}/encode", json={"series": X[:1].tolist()})
    assert refusal(reply).startswith(f"500 The file of {name}@1 is damaged")
    assert word_length(api, f"{name}@{api.train(name, dataset, 'sax')}") == 8
