"""Each feature through each door, at a small size, a usual size and ten times that, with peak memory."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import psutil

from benchmarks import corpus
from benchmarks.timing import arguments, header, row
from tests.servers import Site
from wordmeter import HCW, SAX, SAXO, Client, Collection, plots, read_series, save_model
from wordmeter.analysis import evaluate

SIZES = (200, 20_000, 200_000)
DAYS_PER_METER, SLOTS = 50, 96
# Classifiers are trained, and representations compared, on one day in this many.
LABELLED = 20
N_QUERIES = 100
PYTHON, HTTP, JOB, COMMAND = "Python", "HTTP", "Job", "Command"


def readings(folder, n_days):
    """Return quarter-hourly readings with gaps: real days of all three sets, perturbed and split in two."""
    rng = np.random.default_rng(n_days)
    real = np.concatenate([corpus.days(folder, name)[::3] for name in corpus.METER_SETS])
    halves = corpus.perturbed(real, n_days, rng)[:, :, None] * rng.dirichlet([4, 4], (n_days, SLOTS // 2))
    meters, slots = np.divmod(np.arange(n_days * SLOTS), DAYS_PER_METER * SLOTS)
    stamps = np.datetime64("2026-04-01", "ms") + slots * np.timedelta64(15, "m")
    table = pl.DataFrame({"meter": meters, "time": stamps, "kwh": halves.round(3).ravel()}).drop_nans()
    return table.with_columns(meter=pl.format("M{}", "meter"))


def steps(case, client, command):
    """Yield each feature, door and what to time. What a step returns is kept in `case` under the feature's name."""
    yield "read", PYTHON, lambda: read_series(case.file)
    yield "upload", HTTP, lambda: client.upload(case.file)
    yield "upload", COMMAND, command("upload", case.file)
    days, dataset = case.read, case.upload
    yield "sax", PYTHON, lambda: SAX().fit(days).words(days)
    yield "sax", HTTP, lambda: client.sax(days).words
    yield "sax", COMMAND, command("sax", case.file)
    yield "train", PYTHON, lambda: SAXO().fit(days)
    yield "train", JOB, lambda: client.train(case.name, dataset)
    model, name = case.train, case.name
    yield "encode", PYTHON, lambda: model.words(days)
    yield "encode", HTTP, lambda: client.encode(name, days).words
    yield "encode", COMMAND, command("encode", name, case.file)
    save_model(model, case.folder / "model")
    yield "bulk", COMMAND, command("bulk", case.folder / "model", case.folder / "parts", case.folder / "words")
    yield "score", PYTHON, lambda: model.score_samples(days)
    yield "score", HTTP, lambda: client.score(name, days)
    yield "drift", PYTHON, lambda: model.drift(days)
    yield "drift", HTTP, lambda: client.drift(name, dataset)
    yield "drift", COMMAND, command("drift", name, dataset)
    yield "update", PYTHON, lambda: model.updated(days, 0.1)
    yield "update", JOB, lambda: client.update(name, dataset, 0.1)
    yield "plot", PYTHON, lambda: plots.render(plots.plot_model(model), "png")
    yield "plot", HTTP, lambda: client.plot(name, format="png")
    yield "report", HTTP, lambda: client.report(name)
    yield from fleet_steps(case, client, command)
    yield from classifier_steps(case, client, command)
    yield "erase", HTTP, lambda: client.erase_meter("M1")


def fleet_steps(case, client, command):
    days, model = case.read, case.train
    yield "collect", PYTHON, lambda: Collection.of(model, days)
    yield "collect", JOB, lambda: vars(case).setdefault("stored", client.collect(case.name, case.upload))
    fleet, stored, queries = case.collect, case.stored, days[:N_QUERIES]
    yield f"add {N_QUERIES} days", PYTHON, lambda: fleet.add(queries)
    yield f"add {N_QUERIES} days", JOB, lambda: client.add(stored, queries)
    for feature in ("first similar", f"similar to {N_QUERIES}"):
        yield feature, PYTHON, lambda: fleet.similar(queries)
        yield feature, HTTP, lambda: client.similar(stored, queries)
    yield "similar to one", COMMAND, command("similar", stored, "--id", days.ids[0])
    yield "atypical", PYTHON, fleet.atypical
    yield "atypical", HTTP, lambda: client.atypical(stored)
    yield "atypical", COMMAND, command("atypical", stored)
    yield "segments", PYTHON, fleet.segments
    yield "segments", HTTP, lambda: client.segments(stored)
    yield "segments", COMMAND, command("segments", stored, "--of", "meters")
    yield "plot 50 segments", HTTP, lambda: client.plot_segments(stored, n=50)
    yield "plot 24 atypical days", HTTP, lambda: client.plot_atypical(stored, limit=24)
    yield "export", HTTP, lambda: client.export_words(stored)
    yield "export", COMMAND, command("words", stored, "--counts")


def classifier_steps(case, client, command):
    days, name = case.read, f"{case.name}-classes"
    some = days[:: LABELLED if len(days) > SIZES[0] else 2]
    # Whether a day peaks in its first half.
    labels = np.array([np.argmax(some[day].values) < SLOTS // 2 for day in range(len(some))], int)
    dataset = client.upload(some, labels=labels)
    yield "evaluate", PYTHON, lambda: evaluate(some, labels)
    yield "evaluate", JOB, lambda: client.evaluate(dataset)
    yield "train HCW", PYTHON, lambda: HCW(preset="fast").fit(some, labels)
    yield "train HCW", JOB, lambda: client.train(name, dataset, "hcw", preset="fast")
    yield "predict", PYTHON, lambda: vars(case)["train HCW"].predict(days)
    yield "predict", HTTP, lambda: client.predict(name, days)
    yield "predict", COMMAND, command("predict", name, case.file)


def measured(work, watched):
    """Return the result, the seconds, and the watched processes' resident MB, at their peak and at the start."""
    peak, done = [], threading.Event()

    def watch():
        while True:
            with suppress(psutil.Error):
                peak.append(sum(process.memory_info().rss for process in watched()))
            if done.wait(0.02):
                return

    before = sum(process.memory_info().rss for process in watched())
    (watcher := threading.Thread(target=watch)).start()
    started = time.perf_counter()
    try:
        return work(), time.perf_counter() - started, max([before, *peak]) / 1e6, before / 1e6
    finally:
        done.set()
        watcher.join()


def run(data, n_days, site, api, results):
    folder, running = site.folder / str(n_days), []
    (folder / "parts").mkdir(parents=True)
    case = SimpleNamespace(folder=folder, file=folder / "readings.csv", name=f"days-{n_days}")
    (table := readings(data, n_days)).write_csv(case.file, datetime_format="%Y-%m-%d %H:%M")
    for number, part in enumerate(table.iter_slices(len(table) // 4 + 1)):
        part.write_parquet(folder / "parts" / f"{number}.parquet")
    del table

    def command(*arguments):
        def call():
            line = [sys.executable, "-m", "wordmeter", *map(str, arguments)]
            running[:] = [psutil.Popen(line, env=os.environ | {"WORDMETER_URL": str(api.base_url)}, **quiet)]
            assert not running[0].wait(), line
            running.clear()

        return call

    quiet, workers = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}, api.process.children(True)
    watched = {
        PYTHON: lambda: [psutil.Process()],
        HTTP: lambda: [api.process],
        JOB: lambda: workers,
        COMMAND: lambda: [own for process in running for own in (process, *process.children(True))],
    }
    for feature, door, work in steps(case, Client(str(api.base_url)), command):
        workers[:] = api.process.children(True)
        result, *figures = measured(work, watched[door])
        vars(case).setdefault(feature, result)
        results.setdefault((feature, door), []).append(figures)


def main():
    parser = arguments(__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=SIZES, help="numbers of days")
    given, results = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder))) as site:
        site.run("compile")
        api = site.serve()
        # A first round loads the libraries and kernels that are loaded on first use.
        run(given.data, SIZES[0] - 1, site, api, {})
        for n_days in given.sizes:
            run(given.data, n_days, site, api, results)
        seconds = min(measured(lambda: site.run("--help"), list)[1] for _ in range(5))
    header("Feature", "Door", *(f"{n_days:,} days, s" for n_days in given.sizes), "Peak MB", "Its rise")
    for (feature, door), runs in results.items():
        _, peak, before = runs[-1]
        row(feature, door, *(f"{seconds:.3g}" for seconds, *_ in runs), f"{peak:,.0f}", f"{peak - before:,.0f}")
    print(f"\n`wordmeter --help` takes {seconds:.2f} s.")


if __name__ == "__main__":
    main()
