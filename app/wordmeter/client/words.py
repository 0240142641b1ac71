"""Words and classes."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from wordmeter.client.answers import Predictions, Words
from wordmeter.client.records import Ref
from wordmeter.client.sending import Sending
from wordmeter.client.transport import route

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The route takes a megabyte of JSON, in which a word has three more bytes than letters.
DECODE_BYTES = 2**19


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

    def decode(self, model: Ref, words: Iterable[str]) -> "NDArray[Any]":
        """Return the mean value of each letter of each word, and NaN for `_`."""
        import numpy as np

        given, levels = [words] if isinstance(words, str) else list(words), []
        size = DECODE_BYTES // (3 + max(map(len, given), default=0)) + 1
        for first in range(0, max(len(given), 1), size):
            body = {"words": given[first : first + size]}
            reply = self._request("POST", route("/models/{}/decode", model), json=body).json()
            model = f"{reply['model']}@{reply['version']}"
            levels.append(np.array(reply["levels"], float))
        return np.concatenate(levels)
