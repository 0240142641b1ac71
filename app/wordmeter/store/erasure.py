"""Erasing a meter from everything that the service keeps."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from wordmeter.errors import NotFoundError, StorageError, WordmeterError

if TYPE_CHECKING:
    from wordmeter.store import Store


class Erased(NamedTuple):
    """How many series went from data sets, and how many words from collections."""

    n_series: int
    n_words: int


def erase(store: "Store", meter: str) -> Erased:
    """Remove a meter's series wherever that can be done, and then report what could not."""
    failures: list[WordmeterError] = []

    def erase_all(ids: Sequence[str], erase_one: Callable[[str, str], int]) -> int:
        erased = 0
        for id in ids:
            try:
                with suppress(NotFoundError):
                    erased += erase_one(id, meter)
            except WordmeterError as error:
                failures.append(error)
        return erased

    # Data sets go first. A job that has read one either ends before the collections are listed, or starts again.
    n_series = erase_all(store.datasets.ids(), store.datasets.erase)
    n_words = erase_all(store.collections.ids(), store.collections.erase)
    if not store.files.sweep():
        failures.append(StorageError("An old file could not be removed yet. Send the request again."))
    if failures:
        raise type(failures[0])(f"The erasure is not complete. {' '.join(map(str, failures))}")
    return Erased(n_series, n_words)
