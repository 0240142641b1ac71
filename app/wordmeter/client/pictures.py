"""Pictures and reports."""

import os
from pathlib import Path
from typing import Any, Literal

from wordmeter.client.download import Download
from wordmeter.client.records import Ref
from wordmeter.client.sending import Sending
from wordmeter.client.transport import route
from wordmeter.errors import InputError


class Pictures(Sending):
    """Each is returned as bytes, and written to `path` if that is given."""

    def plot(
        self,
        model: Ref,
        series: Any = None,
        *,
        position: int | None = None,
        picture: Literal["confusion", "roc", "training"] | None = None,
        path: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> Download:
        """Draw the whole model, one series over its word, the letters of one `position`, or a classifier's `picture`.

        Of several series, `id` chooses one. `format` is `svg` or `png`, and follows the path's suffix.
        """
        if sum(given is not None for given in (series, position, picture)) > 1:
            raise InputError("A plot shows a series, a position or a classifier's picture. Give only one.")
        if options.get("format") is None and path is not None:
            options["format"] = Path(path).suffix.lower().removeprefix(".") or None
        if position is not None:
            target = route("/models/{}/positions/{}/plot", model, position)
        else:
            target = route("/models/{}/plots/{}", model, picture) if picture else route("/models/{}/plot", model)
        reply = self._request("GET", target, options) if series is None else self._send_whole(target, series, options)
        return Download.of(reply, path)

    def report(self, model: Ref, path: str | os.PathLike[str] | None = None) -> Download:
        """Return a version's parameters, figures and plots as one HTML page that needs no network."""
        return Download.of(self._request("GET", route("/models/{}/report", model)), path)
