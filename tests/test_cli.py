import csv
import subprocess
import sys

from click.testing import CliRunner

from wordmeter.cli import main


def sax(tmp_path, text, *options):
    (file := tmp_path / "readings.csv").write_text(text)
    return CliRunner().invoke(main, ["sax", str(file), *options])


def test_sax_prints_a_word_for_each_meter_day(tmp_path):
    rows = "".join(f"007;01.02.2030 {hour:02}:00;{hour},5;0\n" for hour in range(24))
    options = ["--dayfirst", "--value-column", "import", "--word-size", "4", "--alphabet-size", "4"]
    result = sax(tmp_path, "meter;time;import;export\n" + rows, *options)
    assert (result.exit_code, result.stdout) == (0, "id,word\n007/2030-02-01,abcd\n")


def test_doubt_about_a_file_is_one_line_that_names_the_option(tmp_path):
    result = sax(tmp_path, "time,kwh\n01/02/2030 00:00,1\n01/02/2030 00:30,2\n")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "dayfirst" in result.stderr
    assert "Traceback" not in result.stderr


def test_ids_that_a_spreadsheet_would_run_stay_text(tmp_path):
    ids = ["=1+1", "+x", "@SUM(A1)", "plain"]
    result = sax(tmp_path, "id,t0,t1,t2\n" + "".join(f"{id},1,2,3\n" for id in ids), "--word-size", "3")
    assert [row["id"] for row in csv.DictReader(result.stdout.splitlines())] == ["'=1+1", "'+x", "'@SUM(A1)", "plain"]


def test_importing_the_package_and_its_command_loads_nothing_heavy():
    script = "import sys, wordmeter.cli; print(sorted({'torch', 'matplotlib', 'numba', 'polars'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
