import numpy as np
import pytest

from wordmeter.errors import NotFoundError
from wordmeter.hcw import HCW
from wordmeter.plots.canvas import render
from wordmeter.plots.classifier import MAX_NAMED_CURVES, plot_confusion, plot_roc, plot_training


@pytest.fixture(scope="module")
def crowded():
    labels = [f"_$\\broken{{{number % 40}$" for number in range(120)]
    return HCW(members=("values",)).fit(np.random.default_rng(0).normal(size=(120, 8)), labels)


def test_the_plots_show_the_numbers_of_the_report(fitted):
    report = fitted.describe()
    counts = [int(text.get_text()) for text in plot_confusion(fitted).axes[0].texts]
    assert counts == [count for row in report.confusion for count in row if count]
    assert len(plot_roc(fitted).axes[0].get_legend().get_texts()) == 3
    assert list(plot_training(fitted).axes[0].lines[1].get_ydata()) == report.curves.validation_loss


def test_many_labels_that_look_like_formulas_are_drawn_as_text(crowded):
    roc = plot_roc(crowded)
    assert len(roc.axes[0].get_legend().get_texts()) == MAX_NAMED_CURVES
    assert all(render(figure, "png").startswith(b"\x89PNG") for figure in (roc, plot_confusion(crowded)))


def test_a_model_without_cvaewd_says_why_it_has_no_training_curves(crowded):
    with pytest.raises(NotFoundError, match="cvaewd is not one of its members"):
        plot_training(crowded)
