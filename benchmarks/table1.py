"""The SAXO paper's Table I on ten UCR sets: naive Bayes AUC over five 70/30 splits, with the Wilcoxon test."""

import csv
from pathlib import Path

import numpy as np
from scipy.stats import wilcoxon

from benchmarks import corpus
from benchmarks.timing import arguments, header, row
from wordmeter import SAXO
from wordmeter.analysis import evaluate

SPLITS = 5
METHODS = ["saxo", "sax", "hybrid", "equal_frequency", "equal_width"]


def main():
    parser = arguments(__doc__)
    parser.add_argument("table", type=Path, help="the paper's Table I as CSV, with the columns dataset and saxo")
    parser.add_argument("--algorithm", choices=["default", "paper"], default="default")
    options = parser.parse_args()
    with options.table.open() as file:
        published = {line["dataset"]: float(line["saxo"]) for line in csv.DictReader(file)}
    names = [name for name in published if (options.data / "ucr" / f"{name}.npz").exists()]
    saxo, table = SAXO(algorithm=options.algorithm), []

    def scores(name):
        series, labels = corpus.ucr(options.data, name)
        runs = [evaluate(series, labels, saxo=saxo, random_state=seed).methods for seed in range(SPLITS)]
        aucs = [np.mean([run[method].auc for run in runs]) for method in METHODS]
        return aucs, np.mean([run["saxo"].compression for run in runs])

    header("Set", "Paper's SAXO", *METHODS, "Compression")
    for name in names:
        aucs, compression = scores(name)
        table.append([published[name], *aucs])
        row(name, *(f"{auc:.3f}" for auc in table[-1]), f"{compression:.0%}")
    columns = np.array(table).T
    row("Mean", *(f"{auc:.3f}" for auc in columns.mean(axis=1)), "")
    tests = [f"{wilcoxon(columns[1], own).pvalue:.3f}" if place != 1 else "" for place, own in enumerate(columns)]
    row("Wilcoxon p against our SAXO", *tests, "")

    sizes = saxo.fit(corpus.ucr(options.data, "ItalyPowerDemand")[0]).alphabet_sizes_
    auc = scores("ItalyPowerDemand")[0][0]
    print(f"\nItalyPowerDemand: AUC {auc:.3f}, {(sizes == 1).sum()} of {len(sizes)} positions mute")


if __name__ == "__main__":
    main()
