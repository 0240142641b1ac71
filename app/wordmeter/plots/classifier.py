"""A classifier's confusion matrix, its ROC curves (the paper's Figure 7), and how CVAEWD learned (Figure 6)."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from rich.cells import cell_len, set_cell_size

from wordmeter.errors import NotFoundError
from wordmeter.hcw import HCW
from wordmeter.output.text import printable
from wordmeter.plots.canvas import ACCENT, FAINT, INK, new_figure
from wordmeter.plots.fonts import as_written

# In Latin letters, of which a Chinese character takes the room of two.
LABEL_WIDTH, LETTERS_ACROSS = 24, 90
# With more classes than these, the cells have no room for counts, and the axes none for every label.
MAX_COUNTED, MAX_LABELLED = 20, 30
# The colour cycle has ten colours.
MAX_NAMED_CURVES = 10


def plot_confusion(model: HCW) -> Figure:
    """Draw what each class is taken for in cross-validation."""
    report = model.describe()
    confusion, names = np.array(report.confusion), [_name(label) for label in report.classes]
    shares = confusion / confusion.sum(axis=1, keepdims=True)
    figure = new_figure("What each class is taken for", report.summary)
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    figure.colorbar(image, label="Share of the true class", format=PercentFormatter(1))
    ticks = range(0, len(names), -(-len(names) // MAX_LABELLED))
    shown = [names[tick] for tick in ticks]
    slant: dict[str, Any] = {}
    if len(shown) * max(map(cell_len, shown)) > LETTERS_ACROSS:
        slant = {"rotation": 35, "rotation_mode": "anchor", "ha": "right"}
    axes.set_xticks(ticks, shown, **slant, **as_written(*shown))
    axes.set_yticks(ticks, shown, size=10 if len(shown) <= MAX_COUNTED else 7, **as_written(*shown))
    axes.set(xlabel="Predicted class", ylabel="True class")
    if len(names) <= MAX_COUNTED:
        for row, column in np.argwhere(confusion):
            color = "white" if shares[row, column] > 0.55 else INK
            axes.text(column, row, f"{confusion[row, column]:,}", ha="center", va="center", color=color, size=9)
    return figure


def plot_roc(model: HCW) -> Figure:
    """Draw each class against the rest. Where there are many, the hardest are named and the others are grey."""
    curves = sorted(model.describe().roc, key=lambda roc: roc.auc)
    figure = new_figure(
        f"ROC curves, with a mean AUC of {np.mean([roc.auc for roc in curves]):.3f}",
        "Each class against all others, in cross-validation. The top left is perfect, and the dotted line chance.",
    )
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=FAINT, linestyle=":", linewidth=1)
    for roc in curves[MAX_NAMED_CURVES:]:
        axes.plot(roc.false_positive_rates, roc.true_positive_rates, color="#c9ced4", linewidth=0.8)
    named = curves[:MAX_NAMED_CURVES]
    lines = [axes.plot(roc.false_positive_rates, roc.true_positive_rates)[0] for roc in named]
    title = "Class (AUC)" if len(named) == len(curves) else f"The {len(named)} hardest classes (AUC)"
    texts = [f"{_name(roc.label)} ({roc.auc:.3f})" for roc in named]
    legend = axes.legend(lines, texts, title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text in legend.get_texts():
        text.set(**as_written(*texts))
    axes.set(xlabel="False positive rate", ylabel="True positive rate", xlim=(-0.01, 1), ylim=(0, 1.02))
    return figure


def plot_training(model: HCW) -> Figure:
    """Draw the loss and accuracy of the CVAEWD member as it learns, beside the accuracy of the whole stack."""
    report = model.describe()
    if (curves := report.curves) is None:
        raise NotFoundError("This model has no training curves, because cvaewd is not one of its members.")
    figure = new_figure(
        "How the CVAEWD member learned", "A held-out loss that climbs while the training loss falls is overfitting."
    )
    loss, accuracy = figure.subplots(1, 2)
    for axes, name, taught, held in (
        (loss, "Cross-entropy", curves.training_loss, curves.validation_loss),
        (accuracy, "Accuracy", curves.training_accuracy, curves.validation_accuracy),
    ):
        axes.plot(curves.steps, taught, color=INK, label="Training series")
        axes.plot(curves.steps, held, color=ACCENT, label="Held-out series")
        axes.set(xlabel="Step", ylabel=name)
    loss.set_ylim(bottom=0)
    accuracy.axhline(report.accuracy, color=FAINT, linestyle="--", linewidth=1, label="The whole stack, held out")
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*accuracy.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _name(label: object) -> str:
    text = " ".join(printable(str(label)).split())
    return text if cell_len(text) <= LABEL_WIDTH else set_cell_size(text, LABEL_WIDTH - 1) + "…"
