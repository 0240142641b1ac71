"""How fast HCW predicts and trains.

python -m benchmarks.hcw_speed DATA_FOLDER predict AEON_PYTHON   # beside MiniRocket, in series per CPU second
python -m benchmarks.hcw_speed DATA_FOLDER train SET             # wall time and peak memory, imports included
python -m benchmarks.hcw_speed DATA_FOLDER stages 50000          # CPU time of each stage, on so many meter days
python -m benchmarks.hcw_speed DATA_FOLDER cuda 50000            # so many meter days on the GPU, then on the CPU
"""

import cProfile
import pstats
import resource
import sys
import time
import timeit
from pathlib import Path

import numba
import numpy as np

from benchmarks.corpus import days
from benchmarks.hcw_accuracy import official_split
from benchmarks.hcw_peer import minirocket
from wordmeter.hcw import HCW

SETS = ("MixedShapesSmallTrain", "OSULeaf", "ECG200", "ItalyPowerDemand")
BATCH, ROUNDS = 500, 5
STAGES = ("learn_features", "learn_ridge", "learn_autoencoders", "learn_forest", "learn_hmms", "learn_stack")


def predict(folder, python):
    numba.config.NUMBA_NUM_THREADS = 1
    print("| Set | Length | MiniRocket | Default | Fast | One series, default / fast |\n" + "|---" * 6 + "|")
    for name in SETS:
        X_train, y_train, X_test, _ = official_split(folder, name)
        series = np.resize(X_test, (BATCH, X_test.shape[1]))
        models = [HCW(preset=preset).fit(X_train, y_train) for preset in ("default", "fast")]
        with minirocket(python, X_train, y_train, series) as peer:
            rounds = [[peer()[1], *(_cpu_seconds(model, series) for model in models)] for _ in range(ROUNDS)]
        theirs, *ours = BATCH / np.min(rounds, axis=0)
        rates = " | ".join(f"{rate:,.0f} ({rate / theirs:.2f}x)" for rate in ours)
        single = " / ".join(f"{1e3 * _cpu_seconds(model, series[:1], 50):.1f}" for model in models)
        print(f"| {name} | {series.shape[1]:,} | {theirs:,.0f} | {rates} | {single} ms |", flush=True)


def _cpu_seconds(model, series, repeats=1):
    return timeit.timeit(lambda: model.predict(series), number=repeats, timer=time.process_time) / repeats


def _timed_fit(X, y, device):
    start = time.perf_counter()
    return HCW(device=device).fit(X, y), time.perf_counter() - start


def train(folder, name):
    _, seconds = _timed_fit(*official_split(folder, name)[:2], "cpu")
    usage = resource.getrusage(resource.RUSAGE_SELF)
    print(f"{name}: {seconds:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU s, {usage.ru_maxrss / 1e6:.1f} GB")


def _days_by_country(folder, count):
    """Return days, their sources, `count` random rows and the other rows."""
    sources = {name: days(folder, name) for name in ("swiss", "sgsc", "lcl")}
    X, y = np.vstack(list(sources.values())), np.repeat(list(sources), [len(own) for own in sources.values()])
    return X, y, *np.split(np.random.default_rng(0).permutation(len(X)), [int(count)])


def stages(folder, count):
    X, y, rows, _ = _days_by_country(folder, count)
    HCW(device="cpu", preset="fast").fit(X[rows[:200]], y[rows[:200]])
    with cProfile.Profile(time.process_time) as profile:
        HCW(device="cpu").fit(X[rows], y[rows])
    found = pstats.Stats(profile).get_stats_profile()
    seconds = {stage: found.func_profiles[stage].cumtime for stage in STAGES}
    for stage, own in (seconds | {"the rest": found.total_tt - sum(seconds.values())}).items():
        print(f"{stage}: {own:.1f} CPU s, {own / found.total_tt:.1%}")


def cuda(folder, count):
    X, y, rows, spare = _days_by_country(folder, count)
    HCW(device="cuda", preset="fast").fit(X[rows[:200]], y[rows[:200]])
    (on_gpu, gpu_seconds), (on_cpu, cpu_seconds) = (_timed_fit(X[rows], y[rows], own) for own in ("cuda", "cpu"))
    agreement = (on_gpu.predict(X[spare]) == on_cpu.predict(X[spare])).mean()
    print(f"cuda {gpu_seconds:.1f} s, cpu {cpu_seconds:.1f} s: {cpu_seconds / gpu_seconds:.1f} times as fast")
    print(f"The two models give the same label to {agreement:.1%} of {len(spare):,} other days.")


if __name__ == "__main__":
    commands = {"predict": predict, "train": train, "stages": stages, "cuda": cuda}
    commands[sys.argv[2]](Path(sys.argv[1]), sys.argv[3])
