"""Tell a Swiss home's heating from its days, beside MiniRocket. No home is in both training and test.

python -m benchmarks.hcw_meters DATA_FOLDER AEON_PYTHON
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from sklearn.model_selection import GroupKFold

from benchmarks.hcw_peer import minirocket
from wordmeter.hcw import HCW

FOLDS = 3


def commonest(labels):
    return Counter(labels).most_common(1)[0][0]


def main(folder, python):
    with np.load(Path(folder) / "meters" / "swiss_days.npz") as file:
        # MiniRocket takes no gaps.
        usable = (file["heating_type"] != "") & ~np.isnan(file["X"]).any(axis=1)
        X, y, homes = (file[key][usable] for key in ("X", "heating_type", "meter"))
    print(f"{len(y):,} days of {len(set(homes))} homes:", dict(Counter(y.tolist())))
    guesses, claims = defaultdict(lambda: np.empty_like(y)), defaultdict(list)
    for train, test in GroupKFold(FOLDS, shuffle=True, random_state=0).split(X, y, homes):
        guesses["The commonest class"][test] = commonest(y[train])
        with minirocket(python, X[train], y[train], X[test]) as peer:
            guesses["MiniRocket"][test] = peer()[0]
        for preset in ("default", "fast"):
            model, name = HCW(preset=preset).fit(X[train], y[train], homes[train]), f"HCW, {preset}"
            probabilities = model.predict_proba(X[test])
            guesses[name][test] = model.classes_[probabilities.argmax(axis=1)]
            claims[name].append((model.state_["metrics"]["validation_accuracy"], probabilities.max(axis=1).mean()))

    print("| Model | Days right | Homes right, by their days' vote | Its own validation | Mean confidence |")
    print("|---" * 5 + "|")
    for name, labels in guesses.items():
        voted = np.mean([commonest(labels[homes == home]) == y[homes == home][0] for home in set(homes)])
        claimed = [f"{share:.1%}" for share in np.mean(claims[name], axis=0)] if name in claims else ["", ""]
        print(f"| {name} | {(labels == y).mean():.1%} | {voted:.1%} | {' | '.join(claimed)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
