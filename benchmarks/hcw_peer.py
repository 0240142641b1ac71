"""aeon's MiniRocket as a peer. aeon pins an older numba, so it runs in an environment of its own.

`minirocket` starts this file there as a script, which answers each line of its input with one timed prediction.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


@contextlib.contextmanager
def minirocket(python, X_train, y_train, X_test):
    """Fit the peer. Yield a function that predicts, and returns the labels and the CPU seconds taken."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "series.npz"
        np.savez(path, X_train=X_train, y_train=y_train, X_test=X_test)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([python, __file__, path], env=os.environ | ONE_THREAD, **pipes) as peer:

            def predict():
                print(file=peer.stdin, flush=True)
                labels, seconds = json.loads(peer.stdout.readline())
                return np.array(labels), seconds

            yield predict


def serve(path):
    from aeon.classification.convolution_based import MiniRocketClassifier

    with np.load(path) as file:
        model = MiniRocketClassifier(random_state=0).fit(file["X_train"], file["y_train"])
        series = file["X_test"]
    for _ in sys.stdin:
        start = time.process_time()
        labels = model.predict(series)
        print(json.dumps([labels.tolist(), time.process_time() - start]), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
