"""The one middleware: every request gets an id, a bound on its body, a problem document, a metric and a log line."""

import asyncio
import logging
import re
import secrets
import time
from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wordmeter.api.metrics import REQUESTS, SECONDS, SERIES
from wordmeter.api.problems import explain
from wordmeter.errors import TooLargeError
from wordmeter.processes import request_id

log = logging.getLogger("wordmeter")

# Routes that take series raise this with `allow_body`.
DEFAULT_BODY_BYTES = 2**20
# A stalled upload gives up its place after this long.
IDLE_SECONDS = 60
REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)


def allow_body(scope: Scope, limit: int) -> None:
    """Set how many bytes of a request's body may be read, and refuse at once one that declares more."""
    scope["body_limit"] = limit
    _check_size(int(Headers(scope=scope).get("content-length", 0)), limit)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(f"The body is larger than the limit of {limit:,} bytes. Send it in parts.")


class Gate:
    """Plain ASGI, since Starlette's `BaseHTTPMiddleware` would double the cost of a small request."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, received = time.perf_counter(), 0, 0
        given = Headers(scope=scope).get("x-request-id", "")
        request_id.set(own_id := given if REQUEST_ID.fullmatch(given) else secrets.token_hex(8))

        async def bounded_receive() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout(IDLE_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"No more of the body came for {IDLE_SECONDS} s") from None
            received += len(message.get("body", b""))
            _check_size(received, scope.get("body_limit", DEFAULT_BODY_BYTES))
            return message

        async def labelled_send(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", own_id.encode())]
            await send(message)

        try:
            await self._app(scope, bounded_receive, labelled_send)
        except Exception as error:
            if status:
                raise
            await explain(error)(scope, receive, labelled_send)
        finally:
            _record(scope, status, time.perf_counter() - started)


def _record(scope: Scope, status: int, seconds: float) -> None:
    # The route's template stands for the path, which may hold a meter's id.
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
    REQUESTS.labels(method, route, status).inc()
    SECONDS.labels(route).observe(seconds)
    if n_series := scope.get("n_series"):
        SERIES.labels(route).inc(n_series)
    if status >= 400 or not route.startswith(("/health", "/metrics")):
        fields = {"method": method, "route": route, "status": status, "series": n_series, "ms": round(seconds * 1e3, 2)}
        log.info("request", extra={"fields": fields})
