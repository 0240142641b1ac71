import json
import re
import shlex
import subprocess
import sys

import psutil
import pytest

from tests.servers import eventually


@pytest.fixture(scope="module")
def demo(new_site):
    with new_site() as site:
        yield site.serve("--demo")


def example_of(part):
    return next(iter(part["examples"].values()))["value"] if "examples" in part else None


def test_the_printed_curl_line_works(demo):
    line = eventually(lambda: re.search(r"^curl .*", demo.process.log.read_text(), re.MULTILINE))[0]
    _, url, *_, body = shlex.split(line)
    assert len(demo.post(url, content=body).json()["words"][0]) == 6
    assert "synthetic" in demo.process.log.read_text()


def test_the_explorer_loads_nothing_from_other_hosts(demo):
    links = re.findall(r'(?:src|href)="([^"]+)"', demo.get("/docs").text)
    assert links
    assert all(link.startswith("/") and demo.get(link).is_success for link in links)


def test_every_example_runs_as_it_stands(demo):
    without_example = []
    for path, operations in demo.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            names = {own["name"]: example_of(own) for own in operation.get("parameters", []) if own["in"] == "path"}
            if None in names.values():
                without_example.append(operation["operationId"])
                continue
            body = operation.get("requestBody", {}).get("content", {}).get("application/json")
            reply = demo.request(method, path.format(**names), json=body and example_of(body))
            assert reply.is_success, (path, reply.text)
            if reply.status_code == 202:
                assert demo.ended(reply.json()["id"])["status"] == "succeeded"
    # Only what destroys something has no example, so that no one runs it by accident.
    assert all(name.startswith(("delete", "cancel", "erase")) for name in without_example)


def test_schemathesis_finds_no_crash_and_no_breach_of_the_schema(demo, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--checks", checks, "--max-examples", "15", "--seed", "1", "--phases", "coverage,fuzzing"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{demo.base_url.join('openapi.json')}", *options]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-5000:]


def test_sigterm_ends_every_process_and_the_log_stays_json(demo):
    family = [demo.process, *demo.process.children(recursive=True)]
    demo.process.terminate()
    assert demo.process.wait(60) == 0
    eventually(lambda: all(not own.is_running() or own.status() == psutil.STATUS_ZOMBIE for own in family), 20)
    lines = [json.loads(line) for line in demo.process.log.read_text().splitlines() if line.startswith("{")]
    assert not [line for line in lines if line["level"] == "error"]
