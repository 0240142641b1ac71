import subprocess
import sys
import time
from itertools import count
from uuid import uuid4

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.proxy import proxy
from tests.servers import free_port
from wordmeter import HCW, SAX, Client, load_model
from wordmeter.api.problems import STATUSES, problem
from wordmeter.client import JobError, UnreachableError, jobs
from wordmeter.client.transport import ERRORS
from wordmeter.errors import BusyError, ConflictError, InputError, NotFoundError, TooLargeError, UnknownCallerError
from wordmeter.series.batch import to_dates
from wordmeter.synthetic import household_days

pytestmark = pytest.mark.parametrize("api", ["embedded"], indirect=True)

DAYS = household_days(9, 4)
X = DAYS.values.reshape(len(DAYS), -1)
WORDS = SAX().fit(X).words(X)
READINGS = {"meter": DAYS.groups.repeat(48).tolist(), "time": to_dates(DAYS.clock_times()), "kwh": DAYS.values}


@pytest.fixture(scope="module")
def client(api):
    with Client(str(api.base_url)) as client:
        yield client


@pytest.fixture(scope="module")
def dataset(client):
    return client.upload(DAYS)


@pytest.fixture(scope="module")
def versions(client, dataset):
    name = f"client-{uuid4().hex}"
    return client.train(name, dataset, word_size=4), client.train(name, dataset.id, "sax", word_size=np.int64(6))


def refusing(status, detail):
    refusal = problem(status, detail)
    return httpx.Response(status, headers=refusal.headers.items(), content=refusal.body)


def cutting_off_the_first_post():
    posts = count()

    def meddle(request, forward):
        reply = forward(request)
        return None if request.method == "POST" and not next(posts) else reply

    return meddle


def test_every_form_of_series_gives_the_same_words(client, tmp_path):
    pl.DataFrame(READINGS).write_csv(file := tmp_path / "readings.csv")
    bare = [X, np.asfortranarray(X), X.tolist(), iter(X), pd.DataFrame(X), pl.DataFrame(X)]
    named = [DAYS, file, str(file), pd.DataFrame(READINGS), pl.DataFrame(READINGS), pa.table(READINGS)]
    for series in bare + named:
        assert client.sax(series).words == WORDS, type(series)
    assert all(client.sax(series).ids == DAYS.ids.tolist() for series in named)
    assert list(client.sax(X[0])) == WORDS[:1]
    assert list(client.sax(pd.Series(DAYS.values[:96], READINGS["time"][:96]))) == WORDS[:2]


def test_unequal_series_keep_their_gaps_and_ids(client):
    series = [[1, 2, None, None], np.ma.masked_greater([9, 9, 9, 2, 2, 1, 1, 0, 0], 5)]
    answer = client.sax(series, 2, 2, ids=[7, 8], stats=True)
    assert (answer.words, answer.ids, answer.totals.tolist()) == (["b_", "ba"], ["7", "8"], [3, 6])
    assert pl.DataFrame(answer)["word"].to_list() == answer.to_pandas()["word"].tolist() == answer.words


def test_timestamps_with_a_zone_keep_their_local_time(client, versions):
    stamps = pd.date_range("2030-06-01 07:00", periods=24, freq="30min")
    naive, zoned = (
        client.encode(versions[0], X[:1, 14:38], timestamps=[pl.Series(own)]).words
        for own in (stamps, stamps.tz_localize("Australia/Sydney"))
    )
    assert zoned == naive


def test_labels_that_are_whole_floats_or_booleans_come_back_as_integers(client):
    for labels in np.array([1.0, 0.0]), [True, False]:
        assert [own.label for own in client.series(client.upload(X[:2], labels=labels))] == [1, 0]
    with pytest.raises(InputError, match="Labels are text or integers"):
        client.upload(X[:2], labels=[0.5, 1])


def test_a_job_validates_by_the_meters_in_the_ids(client, name):
    version = client.train(name, X, "hcw", ids=DAYS.ids, labels=DAYS.labels, preset="fast", members="values")
    assert version.metrics["n_groups"] == 9


def test_a_frames_index_names_its_days_with_or_without_tags(client):
    days = pd.period_range("2030-01-01", periods=2, name="date")
    frame = pd.DataFrame(X[:2], pd.MultiIndex.from_product([["a"], days], names=["meter", "date"]))
    for given, tags in (frame, {}), (frame, {"labels": [0, 1]}), (frame.loc["a"], {"groups": ["a", "a"]}):
        assert [own.id for own in client.series(client.upload(given, **tags))] == ["a/2030-01-01", "a/2030-01-02"]


def test_neighbours_name_their_queries(client, dataset, versions):
    fleet = client.collect(versions[0], dataset)
    found = client.similar(fleet, pl.DataFrame(READINGS).reverse(), k=1)
    assert found.ids == [nearest.id for (nearest,) in found] and len(found) == len(DAYS)
    with pytest.raises(InputError, match="is after `until`"):
        client.atypical(fleet, since="2025-01-08", until="2025-01-07")
    client.delete_collection(fleet)


def test_read_options_reach_the_reader(client):
    frame = pl.DataFrame(READINGS).with_columns(export=pl.col("kwh") * 2)
    answer = client.sax(frame, value_column=["kwh", "export"], step=pd.Timedelta("1h"), stats=True)
    assert answer.report["step"] == 3600
    np.testing.assert_allclose(answer.totals, 3 * X.sum(axis=1), rtol=1e-6)


def test_a_data_set_comes_back_as_it_was_sent_and_loses_an_erased_meter(client):
    meter, stamps = f"../{uuid4().hex} ?#", [[0, 1, 5], [0, 2]]
    given = {"ids": [meter, "b"], "labels": [3, 4], "groups": ["g", "h"], "timestamps": stamps, "unit": "kW"}
    assert client.preview([[1, None, 3], [4, 5]], **given).n_series == 2
    dataset = client.upload([[1, None, 3], [4, 5]], "two", **given)
    first, _ = client.series(dataset)
    assert (first.id, first.values, first.label, first.group, first.timestamps) == (
        meter,
        [1, None, 3],
        3,
        "g",
        stamps[0],
    )
    assert client.erase_meter(meter).n_series == 1
    assert [(own.name, own.n_series, own.unit) for own in client.datasets() if own.id == dataset.id] == [
        ("two", 1, "kW")
    ]
    client.delete_dataset(dataset)
    with pytest.raises(NotFoundError, match=f"There is no data set {dataset}"):
        client.dataset(dataset)


def test_lists_go_on_past_their_first_page(client):
    assert [series.values for series in client.series(client.upload(np.arange(2500)[:, None]))] == [
        [row] for row in range(2500)
    ]


def test_versions_and_aliases(client, versions):
    first, second = versions
    assert [str(own) for own in client.versions(first.model)] == [str(first), str(second)]
    assert [own.versions for own in client.models() if own.name == first.model] == [[1, 2]]
    alias = client.set_alias(first.model, "stable", second)
    assert (client.encode(alias, X).version, client.version(second).aliases) == (2, ["stable"])
    with pytest.raises(ConflictError, match="in use as stable"):
        client.delete_model(second)
    client.delete_alias(first.model, "stable")
    assert [own.alias for own in client.aliases(first.model)] == ["default"]


def test_an_exported_model_gives_the_same_answers_with_no_server(client, versions, tmp_path, monkeypatch):
    monkeypatch.setattr("wordmeter.client.words.WORDS_BYTES", 100)
    client.export(versions[0], file := tmp_path / "model")
    local, words = load_model(file), client.encode(versions[0], DAYS)
    assert local.words(DAYS) == words.words
    np.testing.assert_array_equal(client.decode(versions[0], words), local.decode(words.words))
    np.testing.assert_allclose(
        client.distance(versions[0], words, words[0]), local.distance(words.words, words.words[:1])
    )
    np.testing.assert_allclose(client.score(versions[0], DAYS).scores, -local.score_samples(DAYS))


def test_a_classifier_fitted_in_python_gives_the_same_answers_on_a_server(client, name):
    local = HCW(members=["values"], preset="fast", device="cpu").fit(DAYS)
    version = client.import_model(name, local)
    assert (str(version), version.aliases, version.dataset, version.job) == (f"{name}@1", ["default"], None, None)
    answer = client.predict(name, DAYS)
    assert (answer.labels, answer.classes) == (local.predict(DAYS).tolist(), local.classes_.tolist())
    np.testing.assert_allclose(answer.probabilities, local.predict_proba(DAYS), atol=1e-6)
    assert b"Imported" in client.report(name)


def test_drift_is_measured_on_series_or_a_data_set_and_an_update_is_a_version(client, dataset, name):
    version = client.train(name, dataset, word_size=2)
    assert (client.drift(version, dataset).drifted, client.drift(version, 3 * X).direction) == (False, "up")
    assert str(client.update(version, dataset, forget=0.5)) == f"{name}@2"


def test_series_that_were_uploaded_for_a_refused_job_are_not_left_behind(client, name):
    before = client.datasets()
    with pytest.raises(InputError, match="wordsize: No such field"):
        client.train(name, X, wordsize=3)
    assert client.datasets() == before


def test_plots_follow_their_file_name_and_pick_one_series(client, versions, tmp_path):
    client.plot(versions[0], DAYS, id=DAYS.ids[5], path=(file := tmp_path / "day.PNG"))
    assert file.read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match=f"there are 36. Choose one with `id`, such as {DAYS.ids[0]}"):
        client.plot(versions[0], DAYS)


def test_parts_fit_the_limit_and_keep_one_version_when_the_alias_moves(api, client, versions):
    name, sizes = versions[0].model, []
    client.set_alias(name, "moving", 1)

    def meddle(request, forward):
        if len(request.content) > 4000:
            return refusing(413, "Send it in parts.")
        sizes.append(len(request.content))
        reply = forward(request)
        client.set_alias(name, "moving", 2)
        return reply

    with proxy(api, meddle) as url:
        answer = Client(url).encode(f"{name}@moving", np.vstack([X, 1e5 * X[:1]]), ids=range(37))
        with pytest.raises(InputError, match="Series 36 has 47 readings"):
            Client(url).encode(versions[0], [*X, X[0, 1:]])
        with pytest.raises(TooLargeError):
            Client(url).sax(np.ones((3, 1000)))
    client.delete_alias(name, "moving")
    assert len(sizes) > 4
    assert (answer.version, answer.out_of_range, answer.ids[-1]) == (1, [36], "36")
    assert answer.words[:36] == client.encode(versions[0], X).words


def test_an_upload_that_is_too_large_for_a_body_goes_as_a_file(api):
    def meddle(request, forward):
        return refusing(413, "Too large.") if "arrow" in request.headers["content-type"] else forward(request)

    with proxy(api, meddle) as url:
        dataset = Client(url).upload(DAYS)
    assert (dataset.n_series, dataset.labelled, dataset.unit, dataset.step) == (len(DAYS), True, "kWh", 1800)


def test_a_busy_server_gets_the_whole_file_again_after_the_pause_that_it_asks_for(api, client, name, tmp_path):
    np.savetxt(file := tmp_path / "days.csv", X, delimiter=",")
    times = []

    def meddle(request, forward):
        times.append(time.monotonic())
        return refusing(429, "Busy.") if len(times) != 2 else forward(request)

    with proxy(api, meddle) as url:
        assert Client(url).upload(file, name).n_series == len(X)
        with pytest.raises(BusyError):
            Client(url, retry_for=0).models()
    assert times[1] - times[0] >= 1
    assert [own.name for own in client.datasets()].count(name) == 1


def test_a_lost_reply_doubles_neither_a_job_nor_a_data_set(api, client, dataset, name):
    with proxy(api, cutting_off_the_first_post()) as url:
        assert Client(url).train(name, dataset, "sax").version == 1
    with (
        proxy(api, cutting_off_the_first_post()) as url,
        pytest.raises(UnreachableError, match="may have been carried"),
    ):
        Client(url).upload(X, name)
    assert [job.request.get("model") for job in client.jobs()].count(name) == 1
    assert [own.name for own in client.datasets()].count(name) == 1


def test_a_job_that_cannot_start_says_why_until_it_is_cancelled(client, dataset, name, caplog, monkeypatch):
    monkeypatch.setattr(jobs, "GRACE_SECONDS", 0)
    job = client.train(name, dataset, "hcw", device="cuda", wait=False)
    with pytest.raises(TimeoutError, match="No worker is on the gpu queue"):
        client.wait(job, timeout=0.2)
    assert caplog.text.count("No worker is on the gpu queue") == 1
    assert client.cancel(job).status == "cancelled"
    with pytest.raises(JobError, match=f"Job {job} was cancelled"):
        client.wait(job)
    client.delete_job(job)


def test_an_evaluation_takes_series_and_gives_scores(client):
    evaluation = client.evaluate(X, labels=DAYS.labels, word_size=2, random_state=1)
    assert (evaluation.n_train + evaluation.n_test, evaluation.methods["saxo"].word_size) == (len(DAYS), 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda client: client.sax(X, wordsize=3), "wordsize: No such field"),
        (lambda client: client.sax([]), "There are no series"),
        (lambda client: client.sax([["a"]]), "lists of numbers"),
        (lambda client: client.sax(np.ones((2, 2, 8))), "2-D array"),
        (lambda client: client.upload(X, labels=[1]), "36 series but 1 labels"),
        (lambda client: client.upload(pl.DataFrame(READINGS), labels=[1]), "label_column"),
        (lambda client: client.upload(pd.Series(DAYS.values, READINGS["time"]), groups=[1]), "group_column"),
        (lambda client: client.delete_model("homes/aliases/default"), "hold a slash"),
        (lambda client: client.train("my homes", X, "sax"), "Use up to 64 letters, digits"),
        (lambda client: client.encode("my homes", X), "Name a model as"),
        (lambda client: Client("ftp://127.0.0.1"), "address must be like"),
        (lambda client: Client(client.url, "two\nlines"), "characters that no key has"),
    ],
)
def test_mistakes_are_named(client, call, message):
    with pytest.raises(InputError, match=message):
        call(client)


def test_each_status_is_raised_as_the_class_that_the_server_raised(api):
    assert {status: kind for kind, status in STATUSES.items()} == ERRORS


def test_the_address_and_key_come_from_the_environment(api, monkeypatch):
    def meddle(request, forward):
        return forward(request) if request.headers.get("authorization") == "Bearer k" else refusing(401, "Send a key.")

    with proxy(api, meddle) as url:
        monkeypatch.setenv("WORDMETER_URL", url)
        monkeypatch.delenv("WORDMETER_KEY", raising=False)
        with pytest.raises(UnknownCallerError, match="WORDMETER_KEY"):
            Client().health()
        monkeypatch.setenv("WORDMETER_KEY", "k\n")
        assert Client().health() == "ready"


def test_no_server_and_a_foreign_server_are_told_apart(api):
    with pytest.raises(UnreachableError, match=r"No server answers at http://127.0.0.1:\d+ .*wordmeter serve"):
        Client(f"user:secret@127.0.0.1:{free_port()}", retry_for=0.1).models()
    with proxy(api, lambda *_: httpx.Response(200, html="<p>Hello")) as url:
        for call in Client(url).models, Client(url).health, lambda: Client(url).export("homes"):
            with pytest.raises(UnreachableError, match="is not wordmeter's"):
                call()


def test_the_client_loads_nothing_of_the_server(client):
    script = f"""
import sys, wordmeter
wordmeter.Client({client.url!r}).sax([range(8)])
print(sorted({{'numba', 'sklearn', 'torch', 'sqlalchemy', 'fastapi'}} & set(sys.modules)))"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
