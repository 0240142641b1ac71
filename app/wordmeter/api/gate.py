"""The one middleware: every request gets an id, a bound on its body, a problem document, a metric and a log line."""

import asyncio
import random
import re
import time

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wordmeter.api.journal import record
from wordmeter.api.problems import explain
from wordmeter.errors import TooLargeError
from wordmeter.processes import request_id

# Routes that take series raise this with `allow_body`.
DEFAULT_BODY_BYTES = 2**20
# A body up to this size takes less time on the event loop than handing it to a thread would.
SMALL_BYTES = 32 * 2**10
# A stalled upload gives up its place after this long.
IDLE_SECONDS = 60
REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)


def header(scope: Scope, name: bytes, default: str = "") -> str:
    """Return a request's header, or the default. Starlette's own `get` raises and catches an error to find none."""
    for own, value in scope["headers"]:
        if own == name:
            return str(value, "latin-1")
    return default


def is_small(scope: Scope) -> bool:
    """Whether a request declares a body so small that it takes no place from others."""
    return int(header(scope, b"content-length") or SMALL_BYTES + 1) <= SMALL_BYTES


def allow_body(scope: Scope, limit: int) -> None:
    """Set how many bytes of a request's body may be read, and refuse at once one that declares more."""
    scope["body_limit"] = limit
    _check_size(int(header(scope, b"content-length") or 0), limit)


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
        given = header(scope, b"x-request-id")
        request_id.set(own_id := given if given and REQUEST_ID.fullmatch(given) else f"{random.getrandbits(64):016x}")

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
            await self._app(scope, receive if is_small(scope) else bounded_receive, labelled_send)
        except Exception as error:
            if status:
                raise
            await explain(error)(scope, receive, labelled_send)
        finally:
            record(scope, own_id, status, time.perf_counter() - started)
