import json
import logging
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from distributed import LocalCluster

from tests.servers import eventually
from tests.worker.tables import SLOTS, ZONE, readings, wide
from wordmeter import HCW, SAX, read_series
from wordmeter.cli import main
from wordmeter.model_file import dump_model, load_model, save_model
from wordmeter.store import Store
from wordmeter.synthetic import household_days
from wordmeter_worker.bulk.output import Output, Recipe


def chunks(frame, count):
    return list(frame.iter_slices(-(-len(frame) // count)))


def table(folder):
    return pl.read_parquet(folder).sort("id")


def written(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("part-*")}


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **options) as running:
        yield running


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "sax.safetensors"
    days = read_series(readings(), timezone=ZONE)
    save_model(SAX(word_size=24, alphabet_size=16, normalize="none", breakpoints="quantile").fit(days), path)
    return path


@pytest.fixture
def bulk(cluster, model_file, tmp_path):
    """Write any frames to the folder `in`, and run the command on it with small parts."""

    def run(frames=(), *options, model=model_file, source="in", output="out", part_size=1000):
        for name, frame in frames.items() if isinstance(frames, dict) else enumerate(frames):
            frame.write_parquet(tmp_path / "in" / f"{name}.parquet", mkdir=True)
        arguments = [model, tmp_path / source, tmp_path / output, "--scheduler", cluster.scheduler_address]
        return CliRunner().invoke(main, ["bulk", *map(str, [*arguments, "--part-size", part_size, *options])])

    return run


@pytest.fixture
def sampling_the_first(monkeypatch):
    """Have a run draw its sample from the first piece alone, as a large run passes over most of its pieces."""
    monkeypatch.setattr("wordmeter_worker.bulk.run.MAX_SAMPLED_PIECES", 1)


@pytest.fixture
def agrees(model_file, tmp_path):
    """Check a run against the reader and the model on one table of all the rows."""

    def check(result, whole, **options):
        assert result.exit_code == 0, result.output
        days = read_series(whole, timezone=ZONE, **options)
        expected = sorted(zip(days.ids, load_model(model_file).words(days), strict=True))
        assert table(tmp_path / "out").select("id", "word").rows() == expected
        assert len(list((tmp_path / "out").iterdir())) > 1

    return check


@pytest.mark.parametrize("stored_as", [pl.Float64, pl.String])
def test_a_mark_for_no_reading_is_refused_in_any_part(bulk, stored_as):
    days = wide().with_columns(wide()["12:00"].scatter(41, -9999.0).cast(stored_as))
    assert "pass `missing=-9999`" in bulk(chunks(days, 3), "--step", "30min").output
    assert bulk((), "--missing", "-9999", output="again").exit_code == 0


def test_a_registered_model_gives_the_answers_of_the_api(api, name, bulk, model_file, tmp_path, monkeypatch):
    Store(api.site.settings).registry.register(name, load_model(model_file), model_file.read_bytes())
    for variable, value in api.site.environment().items():
        monkeypatch.setenv(variable, value)
    whole = readings().with_columns(pl.col("time").dt.convert_time_zone("UTC"))
    whole = whole.with_columns(pl.col("kwh") * pl.when(pl.col("meter") == "m03").then(1000).otherwise(1))
    whole.write_parquet(tmp_path / "whole")
    reply = api.post(f"/v1/models/{name}/encode", content=(tmp_path / "whole").read_bytes()).json()

    assert f"{name}@1 for 36 series" in bulk(chunks(whole, 7), model=name).output
    found = table(tmp_path / "out")
    assert (found["id"].to_list(), found["word"].to_list()) == (reply["ids"], reply["words"])
    assert found["out_of_range"].arg_true().to_list() == reply["out_of_range"] == [9, 10, 11]
    assert pd.read_parquet(tmp_path / "out").shape == pq.read_table(tmp_path / "out").shape == found.shape


NAIVE = readings().with_columns(pl.col("time").dt.replace_time_zone(None))
SPLITS = {
    "by time, through the repeated hour": chunks(NAIVE, 35),
    "by meter": NAIVE.partition_by("meter"),
    "at random": chunks(readings().sample(fraction=1, shuffle=True, seed=0), 5),
    "with rows that come again": [readings()[:1000], readings()[800:]],
    "in one file": [readings().sort("meter", "time")],
    "a register": chunks(readings().with_columns(pl.col("kwh").cum_sum().over("meter") + 5000), 6),
    "times that end their interval": chunks(readings().with_columns(pl.col("time") + timedelta(minutes=30)), 4),
    "wide, by meter": chunks(wide(), 2),
    "wide, by day": [wide(day=date(2024, 1, day)) for day in (15, 16)],
    "wide, with one row again": [wide(), wide()[:1]],
    "wide, by half a day": [wide().drop(SLOTS[24:]), wide().drop(SLOTS[:24])],
    "a column for each meter": chunks(
        readings().with_columns("house_" + pl.col("meter").str.slice(1)).pivot("literal", index="time", values="kwh"), 3
    ),
}


@pytest.mark.parametrize("split", SPLITS)
def test_it_does_not_matter_how_rows_are_split_among_files(bulk, agrees, split):
    agrees(bulk(SPLITS[split]), pl.concat(SPLITS[split], how="diagonal"))


def test_one_part_needs_no_cluster(model_file, tmp_path, monkeypatch):
    monkeypatch.delattr("wordmeter_worker.bulk.cluster.LocalCluster")
    readings().write_parquet(tmp_path / "in.parquet")
    result = CliRunner().invoke(main, ["bulk", *map(str, [model_file, tmp_path / "in.parquet", tmp_path / "out"])])
    assert "for 36 series" in result.output
    days = read_series(readings(), timezone=ZONE)
    assert table(tmp_path / "out")["word"].to_list() == load_model(model_file).words(days)


def test_rows_in_order_of_meter_are_cut_between_meters(bulk, agrees, tmp_path):
    whole = readings().sort("meter", "time")
    agrees(bulk(chunks(whole, 5), part_size=1300), whole)
    ids = pl.read_parquet(tmp_path / "out")["id"]
    assert ids.is_sorted(), "Rows that are dealt out would come in the order of their meters' hashes."


def test_a_few_meters_with_another_step_are_read_as_in_one_file(bulk, agrees):
    def day(name, n_meters, every="30m"):
        return readings(n_meters, date(2024, 1, 15), 1, every).with_columns(pl.col("meter") + name)

    # The hourly meters are over 2% of their own part, and well under that of any sample.
    files = [*(day(name, 200) for name in "abc"), pl.concat([day("d", 70), day("e", 1, "15m"), day("f", 2, "1h")])]
    result = bulk(files, part_size=200 * 48 * 3)
    agrees(result, pl.concat(files))
    assert "Readings left out, which fit no slot: 48." in result.output


def dated(text, day=1):
    return wide(20).with_columns(pl.col("meter") + 100 * day, date=pl.lit(text))


@pytest.mark.usefixtures("sampling_the_first")
def test_dates_that_only_some_parts_settle_are_read_alike_in_all(bulk, agrees):
    files = [dated("13/02/2024", 13), dated("01/02/2024")]
    agrees(bulk(files), pl.concat(files))


LOADS = readings(4, date(2024, 1, 15), 2)
REGISTERS = LOADS.with_columns(pl.col("meter") + "r", pl.col("kwh").cum_sum().over("meter") + 5000)
WIDE_REGISTERS = wide(20).with_columns(
    pl.col("meter") + 100, *(pl.sum_horizontal(5000, *SLOTS[: at + 1]).alias(slot) for at, slot in enumerate(SLOTS))
)
UNLIKE = {
    "loads among registers": ([REGISTERS, LOADS], "look like `kind=energy`"),
    "registers among loads": ([LOADS, REGISTERS], "look like `kind=cumulative`"),
    "registers among wide loads": ([wide(20), WIDE_REGISTERS], "look like `kind=cumulative`"),
    "ends among starts": (
        [LOADS, LOADS.with_columns(pl.col("meter") + "e", pl.col("time") + timedelta(minutes=30))],
        "look like `stamp=end`",
    ),
    "a date that the sample cannot settle": ([dated("01/01/2024"), dated("01/02/2024", 2)], "Pass `dayfirst=true`"),
}


@pytest.mark.usefixtures("sampling_the_first")
@pytest.mark.parametrize("case", UNLIKE)
def test_a_part_that_the_sample_does_not_speak_for_is_refused(bulk, case):
    files, advice = UNLIKE[case]
    assert advice in bulk(files, part_size=files[0].height * files[0].width).output


@pytest.mark.usefixtures("sampling_the_first")
def test_options_settle_what_parts_disagree_on(bulk, agrees):
    files, _ = UNLIKE["ends among starts"]
    agrees(bulk(files, "--stamp", "start", part_size=LOADS.height * LOADS.width), pl.concat(files), stamp="start")


def test_folders_and_file_names_can_name_the_meters(bulk, agrees, tmp_path):
    meters = {meter: frame.drop("meter") for (meter,), frame in readings().group_by("meter")}
    agrees(bulk({f"year=2024/meter={meter}/0": frame for meter, frame in meters.items()}), readings())
    (tmp_path / "in").rename(tmp_path / "hive")
    assert "Rows 1 of m00.parquet and 1 of m01.parquet" in bulk(meters, output="refused").output
    assert bulk((), "--id-column", "file", output="named").exit_code == 0
    assert table(tmp_path / "named").equals(table(tmp_path / "out"))


@pytest.mark.usefixtures("sampling_the_first")
def test_files_may_differ_in_their_types_and_hold_nothing(bulk, agrees):
    first, second = chunks(wide(), 2)
    blank = wide(30).with_columns(pl.col("meter") + 500, pl.col(SLOTS) * np.nan)
    agrees(
        bulk(
            [
                first,
                second.cast({"meter": pl.String, "00:30": pl.String, "01:00": pl.Decimal(30, 20)}),
                blank,
                first[:0],
            ],
            part_size=500,
        ),
        wide(),
    )


def test_keep_chooses_rows_from_all_files(bulk, agrees):
    keep = [f"meter=m0{number}" for number in range(4)]
    agrees(bulk(chunks(readings(), 3), *(f"--keep={rule}" for rule in keep)), readings(), keep=keep)
    assert "No row matches" in bulk((), "--keep", "meter=nobody", output="none").output


@pytest.mark.parametrize("as_lists", [False, True])
def test_series_with_no_id_are_named_by_file_and_row(bulk, model_file, tmp_path, as_lists):
    series = wide().select(SLOTS).to_numpy()
    frame = pl.DataFrame({"values": series}) if as_lists else pl.DataFrame(series, orient="row")
    assert bulk({"a": frame[:25], "b": frame[25:]}).exit_code == 0
    found = pl.read_parquet(tmp_path / "out")
    assert found["id"].gather([0, 24, 25]).to_list() == ["a.parquet:1", "a.parquet:25", "b.parquet:1"]
    assert found["word"].to_list() == load_model(model_file).words(series)


def test_a_classifier_gives_labels_and_probabilities(bulk, tmp_path):
    days = household_days(n_homes=9, n_days=3)
    model = HCW(preset="fast", device="cpu", random_state=0).fit(days, days.labels)
    save_model(model, tmp_path / "hcw")
    assert bulk(chunks(wide(), 2), model=tmp_path / "hcw", part_size=2000).exit_code == 0
    found, expected = table(tmp_path / "out"), model.predict_proba(read_series(wide()))
    np.testing.assert_allclose(found["probabilities"].to_list(), expected, atol=1e-5)
    assert found["label"].to_list() == model.classes_[expected.argmax(axis=1)].tolist()
    assert json.loads(pq.read_table(tmp_path / "out").schema.metadata[b"classes"]) == model.classes_.tolist()


def test_a_fault_is_reported_with_its_file(bulk, tmp_path):
    good = chunks(readings(), 2)
    twice = good[0][4:5].with_columns(kwh=9.0)
    assert "Rows 5 of 0.parquet and 1 of 2.parquet have the same meter" in bulk([*good, twice]).output
    assert "2.parquet lacks the columns 'kwh'" in bulk({2: twice.drop("kwh")}).output
    (tmp_path / "in" / "2.parquet").write_bytes((tmp_path / "in" / "1.parquet").read_bytes()[:-20])
    assert "2.parquet is not Parquet, or is damaged" in bulk().output
    (tmp_path / "in" / "2.parquet").rename(tmp_path / "in" / "_2.parquet")
    (tmp_path / "in" / "more.csv").write_text("meter,time,kwh")
    assert "Passed over 'more.csv'" in bulk(output="mended").output


def test_parts_in_different_units_are_refused(bulk):
    frames = [frame.with_columns(unit=pl.lit("kWh")) for frame in chunks(wide(90), 3)]
    result = bulk([*frames[:2], frames[2].with_columns(unit=pl.lit("Wh"))], part_size=30 * 51)
    assert result.exit_code == 1
    assert "unit" in result.output


def test_only_the_same_run_may_add_to_an_output(bulk, model_file, tmp_path):
    assert bulk([wide()], output="in/out").exit_code == 0
    whole = table(tmp_path / "in/out")
    (tmp_path / "in/out/part-00001.parquet").unlink()
    (tmp_path / "other").write_bytes(dump_model(SAX().fit(read_series(wide()))))
    assert "another model, sax.safetensors" in bulk(output="in/out", model=tmp_path / "other").output
    assert "other options" in bulk((), "--unit", "Wh", output="in/out").output
    assert bulk(output="in/out").exit_code == 0
    assert table(tmp_path / "in/out").equals(whole)
    assert "files that have changed" in bulk([wide(61)], output="in/out").output


def test_a_folder_with_other_files_is_left_alone(bulk, tmp_path):
    wide().write_parquet(theirs := tmp_path / "out" / "part-00000.parquet", mkdir=True)
    assert "holds part-00000.parquet" in bulk([wide()]).output
    assert list(theirs.parent.iterdir()) == [theirs]
    assert pl.read_parquet(theirs).equals(wide())
    assert "holds 0.parquet" in bulk(output="in").output


def test_two_runs_never_write_to_one_folder(bulk, tmp_path):
    with Output(tmp_path / "out", Recipe(model="", options="", input="", software="")).claimed():
        assert "Another run" in bulk([wide()]).output


def test_a_missing_extra_or_model_file_is_named(bulk, monkeypatch):
    assert "no model file" in bulk([wide()], model="models/sax.safetensors").output
    monkeypatch.setattr("wordmeter.cli.bulk.find_spec", lambda name: None)
    assert "wordmeter[bulk]" in bulk().output


def test_a_run_outlives_a_killed_worker(bulk, agrees, cluster, tmp_path):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(bulk, chunks(readings(24), 3), part_size=400)
        eventually(lambda: running.done() or any(tmp_path.glob("out/part-*")))
        finished = written(tmp_path / "out")
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        agrees(running.result(), readings(24))
    assert finished.items() <= written(tmp_path / "out").items()


COMMAND_THAT_HALTS = """
import contextlib, os, signal
from wordmeter.cli import bulk, main

def halt(stage, done, total):
    if (stage, done) == ("Writing parts", 1):
        os.kill(os.getpid(), signal.SIGSTOP)

bulk._stages = lambda title: contextlib.nullcontext(halt)
main()
"""


def test_a_killed_local_run_goes_on_from_its_finished_parts(bulk, agrees, model_file, tmp_path):
    wide().write_parquet(tmp_path / "in" / "0.parquet", mkdir=True)
    arguments = ["bulk", model_file, tmp_path / "in", tmp_path / "out", "--part-size=500", "--workers=1"]
    with psutil.Popen([sys.executable, "-c", COMMAND_THAT_HALTS, *arguments]) as process:
        try:
            eventually(lambda: process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE))
            family = [process, *process.children(recursive=True)]
            sockets = [socket for member in family for socket in member.net_connections()]
        finally:
            process.kill()
    assert {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    eventually(lambda: not any(map(is_alive, family)))
    # The worker may have been quick, and there must be work left.
    (tmp_path / "out" / "part-00005.parquet").unlink(missing_ok=True)
    finished = written(tmp_path / "out")
    agrees(bulk(part_size=500), wide())
    assert finished.items() < written(tmp_path / "out").items()
    assert finished
