"""A model's parameters, figures and plots, as one HTML page that needs no network."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from wordmeter.estimator import Model
from wordmeter.hcw import HCW
from wordmeter.plots.canvas import render
from wordmeter.plots.classifier import plot_confusion, plot_roc, plot_training
from wordmeter.plots.words import draw_alphabet, plot_model
from wordmeter.reader.options import spoken
from wordmeter.words.meaning import Position
from wordmeter.words.model import WordModel

# However long the word, the page stays at a megabyte or two, and takes seconds to make.
MAX_LISTED_POSITIONS, MAX_DRAWN_POSITIONS = 100, 12


def html_report(model: Model, title: str | None = None, facts: Mapping[str, object] | None = None) -> str:
    """Return the page for a fitted model. `facts` say where it came from."""
    page, parts = ("classifier", _classifier(model)) if isinstance(model, HCW) else ("words", _words(model))
    declared, domain = model.params_model().model_fields, model.domain_
    data = {"Unit": domain.unit, "Step": domain.step and spoken(round(domain.step)), "Time zone": domain.timezone}
    return _PAGES.get_template(f"{page}.html").render(
        title=title or type(model).__name__,
        kind=type(model).__name__,
        facts={name: fact for name, fact in {**(facts or {}), **data}.items() if fact},
        params=[(name, value, declared[name]) for name, value in model.checked_params().items()],
        metrics=model.state_.get("metrics", {}),
        **parts,
    )


def _words(model: WordModel) -> dict[str, Any]:
    meaning = model.describe()
    positions, bits = meaning.positions, [_bits(position) for position in meaning.positions]
    listed = _spread(list(range(len(positions))), MAX_LISTED_POSITIONS)
    drawn = _spread([number for number in listed if len(positions[number].letters) > 1], MAX_DRAWN_POSITIONS)
    return {
        "meaning": meaning,
        "bits": bits,
        "listed": listed,
        "overview": _embedded(plot_model(model)),
        "alphabets": {number: _embedded(draw_alphabet(meaning, number)) for number in drawn},
    }


def _classifier(model: HCW) -> dict[str, Any]:
    meaning = model.describe()
    confusion = np.array(meaning.confusion)
    right, predicted, errors = confusion.diagonal(), confusion.sum(axis=0), confusion - np.diag(confusion.diagonal())
    classes = [
        {
            "label": label,
            "count": meaning.counts[at],
            "recall": right[at] / meaning.counts[at],
            "precision": right[at] / predicted[at] if predicted[at] else None,
            "auc": meaning.roc[at].auc,
            "rival": meaning.classes[errors[at].argmax()],
            "lost": errors[at].max() / meaning.counts[at],
        }
        for at, label in enumerate(meaning.classes)
    ]
    return {
        "meaning": meaning,
        "classes": classes,
        "confusion": _embedded(plot_confusion(model)),
        "roc": _embedded(plot_roc(model)),
        "training": meaning.curves and _embedded(plot_training(model)),
    }


def _bits(position: Position) -> float:
    """Return the entropy of a position's letters."""
    return float(sum(letter.share * np.log2(1 / letter.share) for letter in position.letters if letter.share))


def _spread(numbers: list[int], most: int) -> list[int]:
    return [numbers[round(at)] for at in np.linspace(0, len(numbers) - 1, min(most, len(numbers)))]


def _embedded(figure: Figure) -> str:
    return f"data:image/svg+xml;base64,{b64encode(render(figure, 'svg')).decode()}"


def _shown(value: object, form: str | None = None) -> str:
    """Return a number or a parameter as people read it."""
    if value is None:
        return "\N{EN DASH}"
    if form:
        return format(value, form)
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"
    return ", ".join(value) if isinstance(value, tuple) else str(value)


_PAGES = Environment(
    loader=PackageLoader("wordmeter.plots", "pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters["shown"] = _shown
