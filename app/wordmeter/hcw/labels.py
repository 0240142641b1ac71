"""Check a training set's labels and groups, and number them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordmeter.errors import InputError, TooLargeError
from wordmeter.hcw.lesson import Lesson, numbered
from wordmeter.series import Batch

# Time, and the size of the model, grow with the number of classes.
MAX_CLASSES = 200


def as_tags(entries: Any, what: str) -> NDArray[Any]:
    """Return one entry per series as an array, without turning the numbers of a mixed list into text."""
    tags = np.asarray(entries) if hasattr(entries, "dtype") else np.array(entries, object)
    if tags.ndim != 1:
        raise InputError(f"The {what} must be a flat list, with one for each series.")
    return tags


def class_array(classes: list[Any]) -> NDArray[Any]:
    """Return the classes as an array that gives them back unchanged."""
    plain = len(set(map(type, classes))) == 1 and not isinstance(classes[0], str) and max(map(abs, classes)) < 2**63
    return np.array(classes, None if plain else object)


def _is_missing(label: Any) -> bool:
    # NaN differs from itself, and pandas' NA will not say.
    return label is None or (label == label) is not True or label == ""


def read_lesson(batch: Batch) -> tuple[list[Any], Lesson]:
    """Return the sorted classes and the lesson that a batch holds, or say why nothing can be learned from it."""
    if batch.labels is None:
        raise InputError("A classifier needs a label for each series. Send labels, or name a label_column.")
    tags = as_tags(batch.labels, "labels")
    if tags.dtype.kind in "mM":
        raise InputError("The labels are dates or durations. Labels are text or integers.")
    labels = [own.item() if isinstance(own, np.generic) else own for own in tags.tolist()]
    for row, label in enumerate(labels):
        if _is_missing(label):
            raise InputError(f"{batch.name(row)} has no label. Label it, or leave it out.")
        if not isinstance(label, str | int) and not (isinstance(label, float) and label.is_integer()):
            raise InputError(f"{batch.name(row)} has the label {label!r:.60}. Labels are text or integers.")
        if isinstance(label, str) != isinstance(labels[0], str):
            raise InputError(f"{batch.name(row)} mixes text and numbers as labels. Use one or the other.")
    classes = sorted(set(labels))
    if len(classes) < 2:
        raise InputError(f"Every series has the label {classes[0]!r:.60}. A classifier needs at least two classes.")
    if len(classes) > MAX_CLASSES:
        raise TooLargeError(f"There are {len(classes)} classes, and the limit is {MAX_CLASSES}. Merge some.")
    numbers = {label: number for number, label in enumerate(classes)}
    groups = np.arange(len(batch)) if batch.groups is None else numbered(as_tags(batch.groups, "groups").astype(str))
    lesson = Lesson(np.array([numbers[label] for label in labels]), groups, np.ones(len(batch), bool))
    if len(classes) == len(batch):
        raise InputError("Every series has a label of its own, so nothing can be validated. Send more of each class.")
    if not lesson.spread_classes().any():
        raise InputError(
            "Each class lies within one group, such as one meter, and validation never splits a group. "
            "Send several groups of each class, or give each series a group of its own."
        )
    return classes, lesson
