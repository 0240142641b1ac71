"""HCW's accuracy and probabilities on the official splits of UCR sets, with what each member scores alone.

python -m benchmarks.hcw_accuracy DATA_FOLDER [--preset fast] [--seeds 3] [--published CSV] [--sets NAME ...]

The CSV has a `dataset` column and a column of accuracies for each method. Only the sets that it lists are run.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from wordmeter.hcw import HCW
from wordmeter.hcw.members import MEMBERS
from wordmeter.hcw.report import accuracy, log_loss

# Confidence is judged on sets with this many training series, and as many to test on.
LARGER = 300


def official_split(folder, name):
    """Return X_train, y_train, X_test and y_test. Series that are padded with NaN lose their padding."""
    with np.load(folder / "ucr" / f"{name}.npz") as file:
        parts = [file[key] for key in ("X_train", "y_train", "X_test", "y_test")]
    for index in (0, 2):
        if np.isnan(parts[index]).any():
            parts[index] = [row[: np.flatnonzero(~np.isnan(row))[-1] + 1] for row in parts[index]]
    return parts


def measure(split, preset, seed):
    X_train, y_train, X_test, y_test = split
    model = HCW(preset=preset, random_state=seed).fit(X_train, y_train)
    scores, labels = model.member_scores(model.accept(X_test)), model.classes_.searchsorted(y_test)
    probabilities, metrics = model.fusion_(scores), model.state_["metrics"]
    members = {name: accuracy(scores[..., index], labels) for index, name in enumerate(model.scorers_)}
    favourite = max(members, key=lambda name: metrics["members"][name]["accuracy"])
    return {
        "HCW": accuracy(probabilities, labels),
        "confidence": probabilities.max(axis=1).mean(),
        "log loss": log_loss(probabilities, labels),
        "validation": metrics["validation_accuracy"],
        **members,
        "best in CV": members[favourite],
        "best on test": max(members.values()),
    } | {f"{name} saves": metrics["members"][name]["log_loss_saved"] for name in members}


def mean_of(rows):
    return {key: np.mean([row[key] for row in rows]) for key in rows[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--published", type=Path)
    parser.add_argument("--sets", nargs="+")
    options = parser.parse_args()
    names, published = options.sets or sorted(path.stem for path in options.folder.glob("ucr/*.npz")), {}
    if options.published:
        published = {row.pop("dataset"): row for row in csv.DictReader(options.published.read_text().splitlines())}
        names = [name for name in names if name in published]

    columns = ["HCW", "confidence", "log loss", "validation", *MEMBERS, "best in CV", "best on test"]

    def show(name, row):
        print(f"| {name} | " + " | ".join(f"{row[column]:.4f}" for column in columns) + " |", flush=True)

    print("| Set | " + " | ".join(columns) + " |\n" + "|---" * (len(columns) + 1) + "|")
    runs, larger = {}, []
    for name in names:
        split = official_split(options.folder, name)
        runs[name] = [measure(split, options.preset, seed) for seed in range(options.seeds)]
        show(name, mean_of(runs[name]))
        larger += [name] * (min(len(split[1]), len(split[3])) >= LARGER)
    means = {name: mean_of(own) for name, own in runs.items()}
    overall = mean_of(list(means.values()))
    show(f"Mean of {len(names)}", overall)
    if larger:
        show(f"Mean of the {len(larger)} larger", mean_of([means[name] for name in larger]))
    print("\nEach seed:", *(f"{mean_of(own)['HCW']:.4f}" for own in zip(*runs.values(), strict=True)))
    print("Confidence less accuracy:", *(f"{n} {means[n]['confidence'] - means[n]['HCW']:+.3f}" for n in larger))
    print("Validation log loss saved:", *(f"{name} {overall[f'{name} saves']:.4f}" for name in MEMBERS))
    if published:
        theirs = mean_of([{method: float(cell or "nan") for method, cell in published[n].items()} for n in names])
        print("Published:", *(f"{method} {value:.4f}" for method, value in theirs.items()))


if __name__ == "__main__":
    main()
