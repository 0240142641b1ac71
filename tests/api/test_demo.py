import json
import re
import shlex
import subprocess
import sys

import polars as pl
import psutil
import pytest

from tests.browser import Explorer, offline_page
from tests.manual import run_page
from tests.servers import PATIENCE, eventually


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


def test_a_newcomer_uploads_trains_encodes_and_predicts_in_the_explorer_with_no_network(demo, tmp_path):
    readings = "".join(
        f"2030-01-0{1 + slot // 48} {slot // 2 % 24:02}:{slot % 2 * 3}0,{slot % 7}\n" for slot in range(96)
    )
    (file := tmp_path / "readings.csv").write_text("time,kwh\n" + readings)
    with offline_page() as page:
        explorer = Explorer(page, demo.base_url)
        dataset = explorer.run("create_dataset", file=file, name="mine")
        assert (dataset["name"], dataset["n_series"]) == ("mine", 2)
        job = explorer.run("train", name="mine", replace={'"demo"': f'"{dataset["id"]}"'})
        demo.ended(job["id"])
        assert explorer.run("get_job", id=job["id"])["result"] == {"model": "mine", "version": 1}
        assert len(explorer.run("encode", ref="mine")["words"][0]) == 8
        assert not explorer.route("encode").locator("[data-param-name=id_column]").is_visible()
        assert explorer.run("predict")["labels"] == ["commuter"]
        assert explorer.run("sax", media_type="text/csv")["ids"] == ["home-1/2025-01-06"]


def test_every_route_has_a_described_group_a_summary_and_an_id_of_its_own(demo):
    document = demo.get("/openapi.json").json()
    operations = [operation for own in document["paths"].values() for operation in own.values()]
    assert {operation["tags"][0] for operation in operations} == {group["name"] for group in document["tags"]}
    assert all(" " in operation["summary"] and not operation["summary"].istitle() for operation in operations)
    assert len({operation["operationId"] for operation in operations}) == len(operations)


def test_every_example_runs_as_it_stands(demo):
    without_example = []
    for path, operations in demo.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            names = {own["name"]: example_of(own) for own in operation.get("parameters", []) if own["in"] == "path"}
            if None in names.values():
                without_example.append(operation["operationId"])
                continue
            body = operation.get("requestBody", {}).get("content", {}).get("application/json")
            # An import takes nothing but a file, which no example can hold.
            file = demo.get("/v1/models/demo/export").content if operation["operationId"] == "import_model" else None
            query = {own["name"]: example_of(own) for own in operation.get("parameters", []) if "examples" in own}
            params = {name: value for name, value in query.items() if name not in names}
            reply = demo.request(
                method, path.format(**names), params=params, content=file, json=body and example_of(body)
            )
            assert reply.is_success, (path, reply.text)
            if reply.status_code == 202:
                assert demo.ended(reply.json()["id"])["status"] == "succeeded"
    # Only what destroys something has no example, so that no one runs it by accident.
    assert all(name.startswith(("delete", "cancel", "erase")) for name in without_example)


def test_the_tutorial_finds_the_routines_and_the_faults(demo, tmp_path):
    output = run_page("docs/tutorial.md", "sh", demo, tmp_path)
    for home in range(2):
        assert re.search(rf"^synthetic-00{home}/2025-02-02 .* is usual", output, re.MULTILINE)
    assert (pl.read_csv(tmp_path / "segments.csv")["segment"].to_numpy().reshape(-1, 3).std(axis=0) == 0).all()
    assert all((tmp_path / f"{name}.png").read_bytes()[1:4] == b"PNG" for name in ("word", "segments", "atypical"))
    run_page("docs/collections.md", "python", demo, tmp_path)


def test_the_clients_page_runs_as_it_stands(demo, tmp_path):
    (tmp_path / "readings.csv").write_text(demo.site.run("sample", "--homes", 6, "--days", 8).stdout)
    for language in ("sh", "python"):
        run_page("docs/client.md", language, demo, tmp_path)
    assert pl.read_csv(tmp_path / "words.csv").shape == (48, 2)
    assert (
        pl.read_parquet(tmp_path / "counts.parquet")["count"].sum() == demo.get("/v1/datasets/demo").json()["n_series"]
    )


def test_schemathesis_finds_no_crash_and_no_breach_of_the_schema(demo, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--checks", checks, "--max-examples", "5", "--seed", "1", "--phases", "coverage,fuzzing"]
    options += ["--request-timeout", str(PATIENCE), "--suppress-health-check", "too_slow"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{demo.base_url.join('openapi.json')}", *options]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-5000:]


def test_sigterm_ends_every_process_and_the_log_stays_json(demo):
    family = [demo.process, *demo.process.children(recursive=True)]
    demo.process.terminate()
    assert demo.process.wait(PATIENCE) == 0
    eventually(lambda: all(not own.is_running() or own.status() == psutil.STATUS_ZOMBIE for own in family))
    lines = [json.loads(line) for line in demo.process.log.read_text().splitlines() if line.startswith("{")]
    assert not [line for line in lines if line["level"] == "error"]
