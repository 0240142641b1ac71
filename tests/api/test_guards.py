import json
import socket
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.servers import eventually, refusal
from wordmeter.api.gate import IDLE_SECONDS

ONE = {"series": [[1, 2, 3, 4, 5, 6, 7, 8]]}
LIMITS = {
    "max_body_bytes": 200_000,
    "max_file_bytes": 300_000,
    "max_series": 50,
    "max_series_length": 100,
    "max_queued_jobs": 2,
    "max_large_requests": 2,
}


@pytest.fixture(scope="module")
def limited(new_site):
    with new_site(**LIMITS) as site:
        yield site.serve("--no-worker")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Origin": "https://evil.example"},
        {"Origin": ""},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_without_keys_other_sites_are_refused(limited, headers):
    assert refusal(limited.post("/v1/sax", json=ONE, headers=headers)).startswith("403")
    assert refusal(limited.get("/v1/datasets", headers=headers)).startswith("403")


def test_the_explorers_own_page_is_served(limited):
    own = {"Origin": str(limited.base_url).rstrip("/"), "Sec-Fetch-Site": "same-origin"}
    assert limited.post("/v1/sax", json=ONE, headers=own).is_success


def test_without_keys_only_loopback_can_be_listened_on(limited):
    result = limited.site.run("serve", "--host", "0.0.0.0")
    assert result.returncode == 1
    assert "First make a key" in result.stderr


def test_a_port_in_use_is_named(limited):
    assert "Try another --port" in limited.site.run("serve", "--port", limited.base_url.port).stderr


def test_keys_have_scopes_and_stay_required_after_the_last_is_revoked(site):
    api = site.serve("--no-worker")
    dataset = api.upload([[123.456]], ids=["meter-4711"])
    keys = {scope: site.run("keys", "create", scope, "--scope", scope).stdout.strip() for scope in ("use", "read")}

    def statuses(key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        calls = [("POST", "/v1/sax"), ("GET", f"/v1/datasets/{dataset}/series"), ("DELETE", "/v1/meters/meter-4711")]
        calls.append(("POST", "/v1/collections/absent/similar"))
        return [api.request(method, path, json=ONE, headers=headers).status_code for method, path in calls]

    assert [statuses(key) for key in keys.values()] == [[200, 403, 403, 403], [403, 200, 403, 404]]
    assert statuses(None) == statuses("wm_guess") == [401] * 4
    for line in site.run("keys", "list").stdout.splitlines():
        assert site.run("keys", "revoke", line.split()[0]).returncode == 0
    assert statuses(keys["use"]) == statuses(None) == [401] * 4
    assert api.get("/health/ready").is_success
    kept = b"".join(path.read_bytes() for path in site.folder.glob("home/*.db*"))
    assert keys["use"].encode() not in kept
    for secret in (*keys.values(), "123.456", "meter-4711", "hunter2"):
        assert secret not in api.process.log.read_text()


def test_every_route_but_health_checks_its_caller(limited):
    for path, operations in limited.get("/openapi.json").json()["paths"].items():
        assert all(("security" in operation) != path.startswith("/health") for operation in operations.values())


def bomb():
    table, sink = pa.table({"values": [np.zeros(10**6)]}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)
    return {"content": sink.getvalue().to_pybytes(), "headers": {"Content-Type": "application/vnd.apache.arrow.stream"}}


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ({"json": {"series": [[0.12345] * 30_000]}}, "413 The body is larger than the limit of 200,000"),
        ({"content": iter([b"1,2\n" * 50_000] * 2)}, "413 The body is larger than the limit of 300,000"),
        ({"json": {"series": [[1] * 8] * 51}}, "413 There are 51 series"),
        ({"json": {"series": [[1] * 101]}}, "413 Series 0 is longer than the limit of 100"),
        ({"json": ONE | {"word_size": 10**9}}, "422 word_size"),
        (bomb(), "413 The Arrow stream unpacks"),
    ],
)
def test_input_past_a_limit_is_refused(limited, how, expected):
    assert refusal(limited.post("/v1/sax", **how)).startswith(expected)


def test_a_job_says_why_it_waits_and_a_full_queue_takes_no_more(limited):
    dataset = limited.upload(ONE["series"])
    ids = [limited.submit("waiting", dataset, "sax") for _ in range(2)]
    assert limited.job(ids[0])["waiting_for"].startswith("No worker is on the cpu queue")
    reply = limited.post("/v1/models/waiting/versions", json={"kind": "sax", "dataset": dataset})
    assert (refusal(reply)[:3], "retry-after" in reply.headers) == ("429", True)


def test_overload_sheds_large_requests_and_keeps_serving_small_ones(limited):
    large = {"series": [[0.123456789] * 100] * 50}
    head = (
        b"POST /v1/sax HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 99999\r\n\r\n{"
    )
    with ExitStack() as stack:

        def stall_one_more_and_try():
            stack.enter_context(socket.create_connection(("127.0.0.1", limited.base_url.port))).sendall(head)
            return limited.post("/v1/sax", json=large).headers.get("retry-after")

        assert eventually(stall_one_more_and_try, IDLE_SECONDS / 2)
        assert limited.post("/v1/sax", json=ONE).is_success
        assert limited.get("/health/ready").is_success
    assert eventually(lambda: limited.post("/v1/sax", json=large).is_success, IDLE_SECONDS / 2)


def test_the_log_is_json_with_the_replys_request_id(limited):
    id = limited.post("/v1/sax", json=ONE).headers["x-request-id"]
    (line,) = eventually(lambda: [line for line in limited.process.log.read_text().splitlines() if id in line])
    assert json.loads(line).items() >= {"route": "/v1/sax", "status": 200, "series": 1}.items()


def test_metrics_add_up_across_processes(new_site):
    with new_site() as site:
        api = site.serve("--workers", 2, "--no-worker")
        api.submit("counted", api.upload(ONE["series"]), "sax")
        for _ in range(30):
            api.post("/v1/sax", json={"series": ONE["series"] * 2}, headers={"Connection": "close"})

        def samples():
            families = text_string_to_metric_families(api.get("/metrics").text)
            return {
                (one.name, *sorted(one.labels.values())): one.value for family in families for one in family.samples
            }

        eventually(lambda: samples()["wordmeter_series_total", "/v1/sax"] == 60)
        assert samples()["wordmeter_requests_total", "/v1/sax", "200", "POST"] == 30
        assert samples()["wordmeter_queue_depth", "cpu"] == 1
        assert samples()["wordmeter_queue_age_seconds", "cpu"] > 0
