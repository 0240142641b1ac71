"""SAX and SAXO in Python on one thread, beside pyts. Needs `pip install pyts`."""

import resource
import time

import numba
import numpy as np
from pyts.approximation import PiecewiseAggregateApproximation, SymbolicAggregateApproximation
from pyts.preprocessing import StandardScaler
from sklearn.pipeline import make_pipeline

from benchmarks import corpus
from benchmarks.timing import arguments, cpu_seconds, header, row
from wordmeter import SAX, SAXO


def compare(name, model, series, word_size):
    # These steps learn nothing, so fitting them costs nothing.
    peer = make_pipeline(
        StandardScaler(),
        PiecewiseAggregateApproximation(window_size=None, output_size=word_size),
        SymbolicAggregateApproximation(n_bins=8, strategy="normal"),
    )
    ours, theirs = cpu_seconds(lambda: model.transform(series), lambda: peer.fit_transform(series))
    row(name, f"{len(series):,}", f"{len(series) / ours:,.0f}", f"{len(series) / theirs:,.0f}", f"{theirs / ours:.1f}")


def main():
    folder = arguments(__doc__).parse_args().data
    numba.config.NUMBA_NUM_THREADS = 1
    sgsc = corpus.days(folder, "sgsc")
    SAXO().fit(sgsc[:100])
    started = time.process_time()
    saxo = SAXO().fit(sgsc)
    seconds, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Learning from {len(sgsc):,} days: {seconds:.1f} s of CPU, {peak:.0f} MB at the peak")

    # pyts refuses gaps and warns of constant series, so both sides get the days without them.
    days = np.concatenate([sgsc, corpus.days(folder, "swiss"), corpus.days(folder, "lcl")])
    days = days[np.ptp(days, axis=1) > 0]
    long = np.ascontiguousarray(corpus.ucr(folder, "MixedShapesSmallTrain")[0])
    header("Work", "Series", "Ours per second", "pyts's SAX per second", "Ratio")
    for series in (days[:1], days, np.tile(days, (10, 1))):
        compare("SAX, 48 points", SAX().fit(series), series, 8)
        compare("SAXO, 48 points", saxo, series, 8)
    for series in (long, np.tile(long, (10, 1))):
        compare("SAX, 1,024 points", SAX(32).fit(series), series, 32)
    compare("The same, stored by columns", SAX(32).fit(long), np.asfortranarray(long), 32)


if __name__ == "__main__":
    main()
