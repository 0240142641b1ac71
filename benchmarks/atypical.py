"""Atypical scores on real days with faults put in, beside scikit-learn's isolation forest. One thread."""

import numba
import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from benchmarks.faults import FAULTS, with_faults
from benchmarks.timing import arguments, cpu_seconds, header, row
from wordmeter import SAXO
from wordmeter.analysis.atypical import atypical_scores
from wordmeter.analysis.days import Days

SETS = ("lcl", "sgsc", "swiss")
FAULTY_SHARE, ROUNDS = 0.025, 5


def load(folder, name):
    """Return the days that have a reading, in random order, with their meters and midnights."""
    with np.load(folder / "meters" / f"{name}_days.npz") as file:
        series, meters = file["X"].astype(float), np.unique(file["meter"], return_inverse=True)[1].astype(np.int32)
        starts = file["date"].astype("datetime64[s]").astype(float)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(series).all(axis=1)))
    return series[rows], meters[rows], starts[rows]


def scorers(saxo, forest, series, meters, starts):
    """Return each way to score the series, as a function of nothing."""
    days = Days(series.astype(np.float32), saxo.transform(series), meters, starts)
    return {
        "Isolation forest": lambda: -forest.score_samples(days.values),
        "Fleet": lambda: -saxo.score_samples(series),
        "Both": lambda: atypical_scores(saxo, days, "both"),
    }


def measure(known, series, meters, starts, rng):
    """Return, for each way to score, its AUC on each fault and its microseconds per day."""
    saxo, forest, aucs = SAXO().fit(known), IsolationForest(random_state=0).fit(known), []
    for _ in range(ROUNDS):
        faulty, kinds = with_faults(series, FAULTY_SHARE, rng)
        ways = scorers(saxo, forest, faulty, meters, starts)
        aucs.append([aucs_by_fault(score(), kinds) for score in ways.values()])
    micros = np.array(cpu_seconds(*ways.values())) / len(series) * 1e6
    return dict(zip(ways, np.column_stack([np.mean(aucs, axis=0), micros]), strict=True))


def aucs_by_fault(scores, kinds):
    """Return how well each fault is told from the untouched days."""
    contests = (np.isin(kinds, [-1, kind]) for kind in range(len(FAULTS)))
    return [roc_auc_score(kinds[rows] >= 0, scores[rows]) for rows in contests]


def report(name, results):
    for way, (*aucs, micros) in results.items():
        cells = (f"{auc:.3f}" for auc in (*aucs, np.mean(aucs)))
        row(name, way, *cells, f"{micros:.2f}", f"{results['Isolation forest'][-1] / micros:.1f}")


def main():
    folder, rng, runs = arguments(__doc__).parse_args().data, np.random.default_rng(1), []
    numba.config.NUMBA_NUM_THREADS = 1
    faults = (fault.__name__.replace("_", " ").capitalize() for fault in FAULTS)
    header("Set, and what the model learned", "Score", *faults, "Mean AUC", "µs per day", "Times as fast")
    for name in SETS:
        series, meters, starts = load(folder, name)
        for split, known in (("other homes", meters % 2 == 0), ("earlier days", starts < np.median(starts))):
            runs.append(measure(series[known], series[~known], meters[~known], starts[~known], rng))
            report(f"{name}, {split}", runs[-1])
    report("Mean", {way: np.mean([run[way] for run in runs], axis=0) for way in runs[0]})


if __name__ == "__main__":
    main()
