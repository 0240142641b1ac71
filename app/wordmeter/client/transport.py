"""Requests to the server: their key, their retries, their pages, and their errors."""

import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic_core import to_json
from tenacity import RetryCallState, Retrying, wait_random_exponential

from wordmeter import errors
from wordmeter.client.body import Body
from wordmeter.client.records import Record
from wordmeter.output.progress import progress

Item = TypeVar("Item", bound=Record)

DEFAULT_URL = "http://127.0.0.1:8000"
ERRORS: dict[int, type[errors.WordmeterError]] = {
    401: errors.UnknownCallerError,
    403: errors.ForbiddenError,
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.TooLargeError,
    422: errors.InputError,
    429: errors.BusyError,
    500: errors.DamagedError,
    503: errors.StorageError,
}
PAGE_SIZE = 1000
CONNECT_SECONDS = 10
# A server that has never answered is more likely absent than restarting, so the user hears of it soon.
FIRST_CONTACT_SECONDS = 1.5
# uvicorn closes a connection after 5 idle seconds, and a request that crosses that would be lost.
KEEP_ALIVE_SECONDS = 3
BACKOFF = wait_random_exponential(multiplier=0.1, max=5)
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
# After these, the server may or may not have done the work.
CUT_OFF, OUTAGES = (httpx.NetworkError, httpx.RemoteProtocolError), (502, 503, 504)
UNSURE = " It may have been carried out, so look before you send it again."


class UnreachableError(errors.WordmeterError, ConnectionError):
    """No wordmeter server answered."""


def route(template: str, *names: object) -> str:
    """Return a path under /v1 with each `{}` filled in. A name stays one step of the path, whatever it holds."""
    steps = [str(name) for name in names]
    if any(not step or "/" in step for step in steps):
        raise errors.InputError(f"A name cannot be empty or hold a slash, as in {', '.join(map(repr, steps)):.200}.")
    return "/v1" + template.format(*map(escaped, steps))


def escaped(text: str) -> str:
    """Return text for a path. Dots are escaped too, since `..` would otherwise climb it."""
    return quote(text, safe="@").replace(".", "%2E")


class Transport:
    """The connection that every subject's routes share."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float | None = 3600,
        retry_for: float = 60,
        progress: bool = True,
    ) -> None:
        """Connect to `url` or WORDMETER_URL, with `key` or WORDMETER_KEY.

        A reply may take `timeout` seconds, and a busy or restarting server is tried again for `retry_for` seconds.
        Progress bars show only on a terminal or in a notebook.
        """
        base, key = (
            _checked(url or os.environ.get("WORDMETER_URL") or DEFAULT_URL),
            key or os.environ.get("WORDMETER_KEY"),
        )
        if key and not (key.isascii() and key.strip().isprintable()):
            raise errors.InputError("The API key holds characters that no key has. Copy it again.")
        self.url = str(base.copy_with(userinfo=b"")).rstrip("/")
        self._retry_for, self._shows_progress, self._has_answered = retry_for, progress, False
        self._http = httpx.Client(
            base_url=base,
            headers={"Authorization": f"Bearer {key.strip()}"} if key and key.strip() else None,
            timeout=httpx.Timeout(timeout, connect=CONNECT_SECONDS),
            limits=httpx.Limits(keepalive_expiry=KEEP_ALIVE_SECONDS),
            # Plain HTTP has no use for the certificates, which are slow to load. Redirects are never followed.
            verify=base.scheme == "https",
            # A proxy could not reach this machine's server, and should not see its readings.
            trust_env=base.host not in ("127.0.0.1", "::1", "localhost"),
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections."""
        self._http.close()

    def health(self) -> str:
        """Return `ready`, or raise what keeps the server from being so."""
        return str(self._request("GET", "/health/ready").json()["status"])

    def metrics(self) -> str:
        """Return the server's metrics, in Prometheus's text format."""
        return self._request("GET", "/metrics").text

    def _request(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        *,
        json: object = None,
        body: Body | None = None,
        headers: Mapping[str, str] | None = None,
        repeatable: bool = True,
    ) -> httpx.Response:
        """Return a successful reply. What is not `repeatable` is sent again only if it surely had no effect."""
        params = {name: _in_query(value) for name, value in (query or {}).items() if value is not None}
        if params.get("meters") == []:
            raise errors.InputError("`meters` is empty. Name some, or leave it out for all.")
        if json is not None:
            # The fallback takes numpy's numbers.
            body = Body.of_bytes(to_json(json, fallback=lambda own: own.tolist()), "application/json")
        fields = {**(headers or {}), **(body.headers if body else {})}
        repeatable = repeatable and method != "DELETE"

        def send() -> httpx.Response:
            with progress("Sending", shown=self._shows_progress and bool(body and body.is_large)) as bar:
                content = body.chunks(bar) if body else None
                reply = self._http.request(method, path, params=params or None, content=content, headers=fields)
            self._has_answered = True
            return reply.raise_for_status()

        retrying = Retrying(
            retry=lambda state: _may_pass(_error_of(state), repeatable),
            wait=_pause,
            stop=self._is_too_late,
            reraise=True,
        )
        try:
            reply = retrying(send)
        except httpx.HTTPStatusError as error:
            raise self._refusal(error.response, repeatable) from None
        except httpx.InvalidURL:
            raise errors.TooLargeError("The options are too long for a URL. Ask for fewer meters at a time.") from None
        except NEVER_SENT as error:
            raise UnreachableError(
                f"No server answers at {self.url} ({error}). Start one with `wordmeter serve`, or set WORDMETER_URL."
            ) from None
        except httpx.RequestError as error:
            cause = f"The request to {self.url} got no answer ({error or type(error).__name__})."
            raise UnreachableError(cause + ("" if repeatable else UNSURE)) from None
        # A sign-in page, say, must not be saved as a model or a picture.
        if "x-request-id" not in reply.headers and "html" in reply.headers.get("content-type", ""):
            raise self._stranger(reply)
        return reply

    def _get(self, kind: type[Item], path: str) -> Item:
        return self._read(kind, self._request("GET", path))

    def _items(self, kind: type[Item], path: str, limit: int = PAGE_SIZE, **query: Any) -> Iterator[Item]:
        """Yield everything in a list, fetching a page of `limit` at a time."""
        query["limit"] = limit
        while True:
            page = self._read(_Page, self._request("GET", path, query))
            yield from map(kind.model_validate, page.items)
            if page.next is None:
                return
            query["cursor"] = page.next

    def _read(self, kind: type[Item], reply: httpx.Response) -> Item:
        try:
            return kind.model_validate_json(reply.content)
        except ValueError:
            raise self._stranger(reply) from None

    def _is_too_late(self, state: RetryCallState) -> bool:
        patience = self._retry_for if self._has_answered else min(self._retry_for, FIRST_CONTACT_SECONDS)
        return (state.seconds_since_start or 0) + state.upcoming_sleep > patience

    def _refusal(self, reply: httpx.Response, repeatable: bool) -> errors.WordmeterError:
        status = reply.status_code
        if reply.headers.get("content-type") != "application/problem+json":
            # A proxy's own limit is met by smaller parts, like the server's.
            return (
                errors.TooLargeError("The body is too large for a proxy.") if status == 413 else self._stranger(reply)
            )
        kind, detail = ERRORS.get(status, errors.WordmeterError), reply.json().get("detail", reply.reason_phrase)
        if "X-Request-ID" in detail:
            return errors.WordmeterError(f"{detail} That is {reply.headers.get('x-request-id')}.")
        if status == 401 and "authorization" not in self._http.headers:
            detail += " The client takes it from WORDMETER_KEY."
        return kind(detail + (UNSURE if status in OUTAGES and not repeatable else ""))

    def _stranger(self, reply: httpx.Response) -> UnreachableError:
        return UnreachableError(
            f"The answer from {self.url}, {reply.status_code} {reply.reason_phrase}, is not wordmeter's. "
            "Check the address, and any proxy before the server."
        )


class _Page(Record):
    items: list[Any]
    next: str | None


def _checked(url: str) -> httpx.URL:
    try:
        base = httpx.URL(url if "://" in url else f"http://{url}")
        if base.scheme in ("http", "https") and base.host:
            return base
    except httpx.InvalidURL:
        pass
    raise errors.InputError(f"The server's address must be like {DEFAULT_URL}.")


def _in_query(value: Any) -> Any:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return value.total_seconds() if isinstance(value, timedelta) else value
    return list(map(str, value))


def _error_of(state: RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _may_pass(error: BaseException | None, repeatable: bool) -> bool:
    """Whether the same request could succeed later, and do no harm."""
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code == 429 or (repeatable and error.response.status_code in OUTAGES)
    return isinstance(error, NEVER_SENT) or (repeatable and isinstance(error, CUT_OFF))


def _pause(state: RetryCallState) -> float:
    error = _error_of(state)
    asked = error.response.headers.get("retry-after", "") if isinstance(error, httpx.HTTPStatusError) else ""
    return BACKOFF(state) + (int(asked) if asked.isdecimal() else 0)
