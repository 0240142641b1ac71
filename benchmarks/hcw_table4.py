"""The paper's Table 4 on the official split of MixedShapesSmallTrain, as a mean of three seeds.

python -m benchmarks.hcw_table4 DATA_FOLDER
"""

import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.hcw_accuracy import official_split
from wordmeter.hcw import HCW

SEEDS = 3
PAIR = {"members": ("hmm", "cvaewd")}
ROWS = [
    ("HMM", {"members": ("hmm",)}, "84.4%"),
    ("CVAE", {"members": ("cvaewd",), "latent_penalty": "kl"}, "84.1%"),
    ("CVAEWD", {"members": ("cvaewd",)}, "86.4%"),
    ("HCW, simple average", PAIR | {"fusion": "average"}, ""),
    ("HCW, weighted", PAIR | {"fusion": "weighted"}, ""),
    ("HCW, DNN", PAIR | {"fusion": "dnn"}, ""),
    ("HCW, SVM, no dropout", PAIR | {"dropout": 0.0}, "91.1%"),
    ("HCW, SVM, L2 for dropout", PAIR | {"dropout": 0.0, "l2": 0.001}, ""),
    ("HCW, SVM, dropout", PAIR, "92.7%"),
    ("The same, 10% pruned", PAIR | {"pruning": 0.1}, ""),
    ("The default stack", {}, ""),
]


def stored_numbers(state):
    """Count the numbers in a model's arrays: all that prediction needs, the fixed convolutions included."""
    if isinstance(state, dict | list):
        return sum(map(stored_numbers, state.values() if isinstance(state, dict) else state))
    return state.size if isinstance(state, np.ndarray) else 0


def main(folder):
    X_train, y_train, X_test, y_test = official_split(Path(folder), "MixedShapesSmallTrain")
    HCW(preset="fast").fit(X_train, y_train)
    print("| Model | Paper | Accuracy | Parameters | Training, CPU s | Prediction, CPU s |\n" + "|---" * 6 + "|")
    for name, params, paper in ROWS:
        runs = []
        for seed in range(SEEDS):
            start = time.process_time()
            model = HCW(**params, random_state=seed).fit(X_train, y_train)
            fitted = time.process_time()
            score = model.score(X_test, y_test)
            runs.append((score, stored_numbers(model.state_), fitted - start, time.process_time() - fitted))
        score, size, training, prediction = np.mean(runs, axis=0)
        print(f"| {name} | {paper} | {score:.1%} | {size:,.0f} | {training:.1f} | {prediction:.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
