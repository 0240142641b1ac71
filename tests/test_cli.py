import csv
import io
import json
import os
import pty
import signal
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner

from tests.servers import eventually, free_port
from wordmeter import HCW, SAX, load_model, save_model
from wordmeter.cli import main
from wordmeter.output import spreadsheet
from wordmeter.output.spreadsheet import write_csv
from wordmeter.series.batch import to_dates
from wordmeter.store import Store
from wordmeter.synthetic import household_days

DAYS = household_days(9, 4)
COMMAND = [sys.executable, "-m", "wordmeter"]
# No worker takes such a job, so it stays queued.
FOR_A_GPU = "days.csv --label-column routine --kind hcw -p device=cuda --no-wait"
on_a_server = pytest.mark.parametrize("api", ["embedded"], indirect=True)


def sax(tmp_path, text, *options):
    (file := tmp_path / "readings.csv").write_text(text)
    return CliRunner().invoke(main, ["sax", str(file), *options])


def test_sax_prints_a_word_for_each_meter_day(tmp_path):
    rows = "".join(f"007;01.02.2030 {hour:02}:00;{hour},5;0\n" for hour in range(24))
    options = ["--dayfirst", "--value-column", "import", "--word-size", "4", "--alphabet-size", "4"]
    result = sax(tmp_path, "meter;time;import;export\n" + rows, *options)
    assert (result.exit_code, result.stdout) == (0, "id,word\n007/2030-02-01,abcd\n")


@pytest.mark.parametrize("breakpoints", ["gaussian", "quantile"])
@pytest.mark.parametrize("normalize", ["series", "dataset", "none"])
def test_sax_gives_the_estimators_words(tmp_path, normalize, breakpoints):
    days = household_days(3, 4).values.reshape(-1, 48)
    text = "".join(",".join(map(str, day)) + "\n" for day in days)
    result = sax(tmp_path, text, "--normalize", normalize, "--breakpoints", breakpoints, "--json")
    assert json.loads(result.stdout)["words"] == SAX(8, 8, normalize, breakpoints).fit(days).words(days)


def test_sax_refuses_an_alphabet_of_one_letter(tmp_path):
    result = sax(tmp_path, "1,2\n3,4\n", "--alphabet-size", "1")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "alphabet_size" in result.stderr


def test_doubt_about_a_file_is_one_line_that_names_the_option(tmp_path):
    result = sax(tmp_path, "time,kwh\n01/02/2030 00:00,1\n01/02/2030 00:30,2\n")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "dayfirst" in result.stderr
    assert "Traceback" not in result.stderr


def test_ids_that_a_spreadsheet_would_run_stay_text(tmp_path):
    ids = ["=1+1", "+x", "@SUM(A1)", "plain"]
    result = sax(tmp_path, "id,t0,t1,t2\n" + "".join(f"{id},1,2,3\n" for id in ids), "--word-size", "3")
    assert [row["id"] for row in csv.DictReader(result.stdout.splitlines())] == ["'=1+1", "'+x", "'@SUM(A1)", "plain"]


def test_csv_is_utf_8_whatever_the_locale(tmp_path):
    (file := tmp_path / "readings.csv").write_bytes("id,t0,t1\nZoë,1,2\n".encode())
    result = CliRunner(charset="ascii").invoke(main, ["sax", str(file), "--word-size", "2"])
    assert result.stdout_bytes.decode() == "id,word\nZoë,bg\n"


def test_importing_the_package_and_its_command_loads_nothing_heavy():
    script = "import sys, wordmeter.cli; print(sorted({'torch', 'matplotlib', 'numba', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_csv_keeps_any_text_whole_across_its_chunks(monkeypatch):
    monkeypatch.setattr(spreadsheet, "CHUNK_ROWS", 2)
    write_csv(stream := io.StringIO(), {"=name": ['a,"b"', "c\rd\ne", "  -1", "é", "\t=x"], "n": [-1, 2, None, 4, 5]})
    assert list(csv.reader(io.StringIO(stream.getvalue(), newline=""))) == [
        ["'=name", "n"],
        ['a,"b"', "-1"],
        ["c\rd\ne", "2"],
        ["'  -1", ""],
        ["é", "4"],
        ["'\t=x", "5"],
    ]


@pytest.fixture
def run(api, tmp_path, monkeypatch):
    """Run a command against the server, in a folder with days.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WORDMETER_URL", str(api.base_url))
    tags = {"meter": DAYS.groups.repeat(48).tolist(), "routine": DAYS.labels.repeat(48)}
    pl.DataFrame(tags | {"time": to_dates(DAYS.clock_times()), "kwh": DAYS.values}).write_csv("days.csv")
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


@on_a_server
def test_a_day_of_work(run, name, tmp_path):
    dataset = run("upload days.csv --label-column routine").stdout.strip()
    assert run(f"train {name} {dataset} --word-size 4").stdout == f"{name}@1\n"
    second = run(f"train {name} days.csv --kind sax --kind energy -p alphabet_size=3 --json")
    assert json.loads(second.stdout)["params"]["alphabet_size"] == 3
    assert f"wordmeter alias {name} default 2" in second.stderr
    assert run(f"alias {name} stable 2").exit_code == 0
    assert [own["aliases"] for own in json.loads(run(f"list versions {name} --json").stdout)] == [
        ["default"],
        ["stable"],
    ]
    for listed, entry in {"datasets": dataset, "models": "default=1 stable=2", "jobs": name}.items():
        assert entry in run(f"list {listed}").stdout

    assert run(f"export {name}@stable").stdout == f"{name}@stable.safetensors\n"
    assert "exists" in run(f"export {name}@stable").stderr
    words = load_model(f"{name}@stable.safetensors").words(DAYS)
    rows = list(csv.reader(run(f"encode {name}@stable days.csv").stdout.splitlines()))
    assert rows == [["id", "word"], *map(list, zip(DAYS.ids, words, strict=True))]
    assert json.loads(run(f"encode {name}@stable days.csv --json").stdout)["words"] == words
    assert run(f"plot {name} --position 0 -o -").stdout_bytes.startswith(b"<?xml")
    job = run(f"evaluate {dataset} --word-size 2 --no-wait").stdout
    assert run(f"wait {job}").stdout.splitlines()[1].startswith("saxo ")


@on_a_server
def test_an_imported_classifier_predicts_and_reports(run, name, tmp_path):
    save_model(model := HCW(members=["values"], preset="fast", device="cpu").fit(DAYS), "classifier")
    assert run(f"import {name} classifier").stdout == f"{name}@1\n"
    table = pl.read_csv(run(f"predict {name} days.csv --stats").stdout_bytes)
    assert table["label"].to_list() == model.predict(DAYS).tolist()
    assert table["p_commuter"].to_numpy() == pytest.approx(model.predict_proba(DAYS)[:, 1], abs=1e-4)
    assert table.columns[-1] == "total"
    assert json.loads(run(f"report {name} -o report.html --json").stdout) == {"file": "report.html"}
    assert "What each member adds" in (tmp_path / "report.html").read_text()


@on_a_server
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("encode absent days.csv", "There is no model absent"),
        ("train m absent.csv", "absent.csv: No such file"),
        ("train m absent", "There is no data set absent"),
        ("train m absent --timezone UTC", "`timezone` is for reading a file"),
        ("upload days.csv --timezone Mars", "No such time zone"),
        ("import m days.csv", "not a wordmeter model file"),
        ("list models --url 127.0.0.1:{port}", "No server answers"),
    ],
)
def test_an_error_is_one_line_and_exit_code_1(run, line, message):
    result = run(line.format(port=free_port()))
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr


@on_a_server
def test_a_failed_job_is_exit_code_1(api, run, name):
    job, jobs = run(f"train {name} {FOR_A_GPU}").stdout.strip(), Store(api.site.settings).jobs
    jobs.fail(jobs.claim(job), "Out of\nmemory.")
    result = run(f"wait {job} --json")
    assert (result.exit_code, result.stdout, result.stderr) == (1, "", f"Error: Job {job} failed: Out of memory.\n")


@on_a_server
def test_a_terminal_gets_a_bar_and_ctrl_c_names_the_job_which_goes_on(api, run, name):
    job = run(f"train {name} {FOR_A_GPU}").stdout.strip()
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def shows(text):
        shown.extend(os.read(screen, 10_000))
        return text.encode() in shown

    with subprocess.Popen(
        [*COMMAND, "wait", job],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        # A test run in the background inherits a shell's order to ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as waiting:
        try:
            eventually(lambda: shows("queued"))
        finally:
            waiting.send_signal(signal.SIGINT)
        eventually(lambda: shows(f"wordmeter wait {job}"))
    os.close(screen)
    os.close(terminal)
    assert (waiting.returncode, api.job(job)["status"]) == (130, "queued")
    assert (run(f"cancel {job}").exit_code, run(f"wait {job}").exit_code) == (0, 1)


@on_a_server
def test_a_closed_pipe_is_quiet(run, api, name):
    api.train(name, api.upload([range(48)]), "sax")
    with subprocess.Popen(
        [*COMMAND, "encode", name, "days.csv"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as own:
        own.stdout.close()
        assert own.stderr.read() == b""
