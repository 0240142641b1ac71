import numpy as np
import pyarrow as pa
import pytest

from tests.servers import refusal
from wordmeter.synthetic import household_days

DAYS, NEW = household_days(18, 5), household_days(9, 2, seed=1)
X, UNSEEN = DAYS.values.reshape(-1, 48), NEW.values.reshape(-1, 48).tolist()
NUMBERS = {"commuter": 7, "at home": -1, "night heating": 300}


@pytest.fixture(scope="session")
def dataset(api):
    return api.upload(X, labels=[NUMBERS[label] for label in DAYS.labels], groups=DAYS.groups.tolist())


@pytest.fixture(scope="session")
def routines(api, dataset):
    api.train("routines", dataset, "hcw", preset="fast")
    return "/v1/models/routines"


def test_labels_come_back_as_they_were_sent_with_probabilities(api, routines):
    reply = api.post(f"{routines}/predict", json={"series": UNSEEN}).json()
    assert (reply["model"], reply["version"], reply["classes"]) == ("routines", 1, [-1, 7, 300])
    assert np.mean(np.array(reply["labels"]) == [NUMBERS[label] for label in NEW.labels]) > 0.8
    assert np.sum(reply["probabilities"], axis=1) == pytest.approx(1)

    arrow = api.post(
        f"{routines}/predict", json={"series": UNSEEN}, headers={"Accept": "application/vnd.apache.arrow.stream"}
    )
    table = pa.ipc.open_stream(arrow.content).read_all()
    assert (table["label"].to_pylist(), table["probabilities"].to_pylist()) == (reply["labels"], reply["probabilities"])


def test_a_version_keeps_its_validation_as_numbers_and_plots(api, routines):
    version = api.get(routines).json()
    assert version["metrics"]["validation_accuracy"] > 0.8
    assert version["meaning"]["classes"] == [-1, 7, 300]
    for picture in ("confusion", "roc", "training"):
        assert b"<svg" in api.get(f"{routines}/plots/{picture}").content
    assert refusal(api.post(f"{routines}/encode", json={"series": UNSEEN})).endswith("which cannot make words.")


@pytest.mark.parametrize("labels", [None, ["only"] * len(X)])
def test_a_set_without_classes_is_refused_before_it_is_queued(api, name, labels):
    body = {"kind": "hcw", "dataset": api.upload(X, labels=labels)}
    assert refusal(api.post(f"/v1/models/{name}/versions", json=body)).startswith("422")


def test_a_cuda_job_waits_for_a_gpu_worker_and_says_so(api, dataset, name):
    job = api.job(api.submit(name, dataset, "hcw", device="cuda"))
    assert (job["status"], job["queue"]) == ("queued", "gpu")
    assert "wordmeter worker --queue gpu" in job["waiting_for"]
    assert api.post(f"/v1/jobs/{job['id']}/cancel").is_success
