"""Sending series to a route: all at once, or in parts that the server takes."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import httpx

from wordmeter.client.body import ARROW, FILE, Body
from wordmeter.client.records import Ref
from wordmeter.client.transport import Transport, route
from wordmeter.errors import InputError, TooLargeError
from wordmeter.output.progress import progress

if TYPE_CHECKING:
    import pyarrow as pa

# A part is far below the default limit on a body, and a retry loses little, yet a request's own cost is negligible.
PART_BYTES = 8 * 2**20
# The default limit on a body. A file may be far larger, since the server spools it to disk.
BODY_BYTES = 256 * 2**20
NAMED_ROW = re.compile(r"\bSeries (\d+)")


class Sending(Transport):
    """numpy and pyarrow are imported only once there are series, so that listing and waiting start at once."""

    _part_bytes = PART_BYTES

    def _send_whole(self, path: str, series: Any, options: dict[str, Any], repeatable: bool = True) -> httpx.Response:
        """Return the reply of a route that needs all the series at once."""
        if isinstance(series, str | os.PathLike):
            body = Body.of_file(series)
        else:
            from wordmeter.client.series import sendable, stream

            given = sendable(series, options)
            body = given if isinstance(given, Body) else stream(given)
        if body.media_type == ARROW and body.size <= BODY_BYTES:
            with suppress(TooLargeError):
                return self._request("POST", path, options, body=body, repeatable=repeatable)
        return self._request("POST", path, options, body=replace(body, media_type=FILE), repeatable=repeatable)

    def _for_each_series(self, action: str, ref: Ref | None, series: Any, options: dict[str, Any]) -> "pa.Table":
        """Return the answers of a model's route, or with no `ref` those of `/v1/{action}`."""
        import pyarrow as pa

        from wordmeter.client.series import sendable, stream

        def ask(body: Body) -> pa.Table:
            path = route("/{}", action) if ref is None else route("/models/{}/{}", ref, action)
            return self._ask(path, options, body)

        given = sendable(series, options)
        if isinstance(given, Body):
            return ask(given)
        row_bytes = max(1, given.nbytes // max(1, len(given)))
        answers: list[pa.Table] = []
        done = 0
        with progress(action.capitalize(), shown=self._shows_progress and given.nbytes > PART_BYTES) as bar:
            while not answers or done < len(given):
                part = given.slice(done, max(1, self._part_bytes // row_bytes))
                try:
                    answers.append(ask(stream(part)))
                except InputError as error:
                    if not isinstance(error, TooLargeError) or len(part) < 2 or NAMED_ROW.match(str(error)):
                        raise _counted_from(done, error) from None
                    self._part_bytes = len(part) // 2 * row_bytes
                    continue
                # An alias may move meanwhile, and the other parts must go to the same version.
                facts = answers[0].schema.metadata
                ref = ref and f"{facts[b'model'].decode()}@{facts[b'version'].decode()}"
                done += len(part)
                bar(done / len(given))
        return pa.concat_tables(answers)

    def _ask(self, path: str, options: Mapping[str, Any], body: Body) -> "pa.Table":
        import pyarrow as pa

        reply = self._request("POST", path, options, body=body, headers={"Accept": ARROW})
        return pa.ipc.open_stream(reply.content).read_all()


def _counted_from(first: int, error: InputError) -> InputError:
    """Return an error about a part with its series numbered as in the whole batch."""
    return type(error)(NAMED_ROW.sub(lambda row: f"Series {first + int(row[1])}", str(error), count=1))
