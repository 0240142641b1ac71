"""Words and classes."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from wordmeter.client.answers import Predictions, Scores, Words
from wordmeter.client.records import Ref
from wordmeter.client.sending import Sending
from wordmeter.client.transport import route
from wordmeter.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

# These routes take a megabyte of JSON, in which a word has three more bytes than letters.
WORDS_BYTES = 2**19


class WordsAndClasses(Sending):
    """`options` are the read options, `stats`, and for an array or a list also `ids` and `timestamps`."""

    def sax(self, series: Any, word_size: int = 8, alphabet_size: int = 8, **options: Any) -> Words:
        """Turn each series into a SAX word, with no model. `normalize="none"` takes the values as they are."""
        sizes = {"word_size": word_size, "alphabet_size": alphabet_size}
        return Words(self._for_each_series("sax", None, series, sizes | options))

    def encode(self, model: Ref, series: Any, **options: Any) -> Words:
        """Turn each series into a model's word."""
        return Words(self._for_each_series("encode", model, series, options))

    def predict(self, model: Ref, series: Any, **options: Any) -> Predictions:
        """Give each series a class, with the probability of every class."""
        return Predictions(self._for_each_series("predict", model, series, options))

    def score(self, model: Ref, series: Any, **options: Any) -> Scores:
        """Say how atypical each series is, among those that the model learned."""
        return Scores(self._for_each_series("score", model, series, options))

    def decode(self, model: Ref, words: Iterable[str]) -> "NDArray[Any]":
        """Return the mean value of each letter of each word, and NaN for `_`."""
        return self._for_each_word("decode", model, "levels", words=words)

    def distance(self, model: Ref, words: Iterable[str], others: Iterable[str]) -> "NDArray[Any]":
        """Return the distance within each pair of a model's words. Either side may be a single word."""
        return self._for_each_word("distance", model, "distances", words=words, others=others)

    def _for_each_word(self, action: str, model: Ref, field: str, **given: Iterable[str]) -> "NDArray[Any]":
        import numpy as np

        lists, answers = {name: [own] if isinstance(own, str) else list(own) for name, own in given.items()}, []
        if len(counts := {len(own) for own in lists.values()} - {1}) > 1:
            raise InputError(f"The lists have {min(counts)} and {max(counts)} words. Send as many in each, or one.")
        size = 1 + WORDS_BYTES // sum(3 + max(map(len, own), default=0) for own in lists.values())
        for first in range(0, max([1, *counts]), size):
            part = {name: own if len(own) == 1 else own[first : first + size] for name, own in lists.items()}
            reply = self._request("POST", route("/models/{}/{}", model, action), json=part).json()
            model = f"{reply['model']}@{reply['version']}"
            answers.append(np.array(reply[field], float))
        return np.concatenate(answers)
