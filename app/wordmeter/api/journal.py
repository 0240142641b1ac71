"""The log line and the metrics of each request.

They are written in batches, which costs a small request a third as much as writing its own would.
"""

import asyncio
import atexit
import sys
import time
from collections import deque
from contextlib import suppress
from http import HTTPMethod
from typing import NamedTuple

from starlette.types import Scope

from wordmeter.api.metrics import count_request
from wordmeter.processes import log_line

# A longer batch would hold up the request that comes behind it.
DELAY_SECONDS = 0.01
METHODS = frozenset(HTTPMethod)


class Entry(NamedTuple):
    """A request that has been answered."""

    time: float
    request_id: str
    method: str
    route: str
    status: int
    n_series: int | None
    seconds: float


_waiting: deque[Entry] = deque()


def record(scope: Scope, request_id: str, status: int, seconds: float) -> None:
    """Note a request, on the event loop."""
    if not _waiting:
        asyncio.get_running_loop().call_later(DELAY_SECONDS, flush)
    # The route's template stands for the path, which may hold a meter's id.
    route = getattr(scope.get("route"), "path", "other")
    _waiting.append(Entry(time.time(), request_id, scope["method"], route, status, scope.get("n_series"), seconds))


@atexit.register
def flush() -> None:
    """Write what has been noted."""
    lines = []
    while _waiting:
        at, request_id, method, route, status, n_series, seconds = _waiting.popleft()
        method = method if method in METHODS else "other"
        count_request(method, route, status, seconds, n_series)
        if status >= 400 or not route.startswith(("/health", "/metrics")):
            fields = {"request_id": request_id, "method": method, "route": route, "status": status, "series": n_series}
            lines.append(log_line(at, "info", "request", fields | {"ms": round(seconds * 1e3, 2)}) + "\n")
    with suppress(OSError):
        sys.stderr.write("".join(lines))
