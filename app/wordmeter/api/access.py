"""Who may call: this machine's own programs until a key is made, and from then on only holders of a key."""

import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from fastapi import Depends
from fastapi.concurrency import run_in_threadpool
from fastapi.requests import HTTPConnection
from fastapi.security import HTTPBearer
from fastapi.security.utils import get_authorization_scheme_param

from wordmeter.api.gate import header
from wordmeter.api.recent import Recent
from wordmeter.errors import ForbiddenError, UnknownCallerError
from wordmeter.settings import Scope
from wordmeter.store.keys import Keys

OTHER_SITES = ("cross-site", "same-site")


def is_loopback(host: str | None) -> bool:
    """Whether a name or address can only mean this machine."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Access:
    """Checks callers against what the database said at most FRESH_SECONDS ago."""

    def __init__(self, keys: Keys) -> None:
        self._keys, self._required = keys, False
        self._any_key, self._scopes = Recent(lambda _: run_in_threadpool(keys.required)), Recent(self._scopes_of)

    async def check(self, request: HTTPConnection, key: str | None, scope: Scope | None) -> None:
        """Refuse a caller who lacks the scope. Without a scope, any valid key will do."""
        if not self._required and await self._any_key.get(""):
            self._required = True
        if not self._required:
            _check_local(request)
            return
        if key is None:
            raise UnknownCallerError("Send an API key as `Authorization: Bearer KEY`.")
        scopes = await self._scopes.get(key)
        if scope and scope not in scopes:
            raise ForbiddenError(f"This needs a key with the scope `{scope}`. Yours has: {', '.join(scopes)}.")

    async def _scopes_of(self, key: str) -> list[str]:
        if (scopes := await run_in_threadpool(self._keys.scopes_of, key)) is None:
            raise UnknownCallerError("This API key is unknown or has been revoked.")
        return scopes


def _check_local(request: HTTPConnection) -> None:
    """Refuse other machines, and other sites' pages, which a browser lets reach loopback."""
    scope = request.scope
    host = header(scope, b"host")
    if not (scope.get("client") and _is_local_call(host, scope["client"][0])):
        raise ForbiddenError("Until a key is made with `wordmeter keys create`, only localhost is served.")
    own = f"{scope['scheme']}://{host}"
    if header(scope, b"origin", own) != own or header(scope, b"sec-fetch-site") in OTHER_SITES:
        raise ForbiddenError("Requests from another site's page are refused.")


@lru_cache(64)
def _is_local_call(host: str, client: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname) and is_loopback(client)
    except ValueError:
        return False


class Needs(HTTPBearer):
    """A route's demand for a scope. It is the bearer scheme too, since each dependency adds to a request's cost."""

    def __init__(self, scope: Scope | None) -> None:
        description = "A key from `wordmeter keys create`. None is needed until one is made."
        super().__init__(scheme_name="key", description=description, auto_error=False)
        self._scope = scope

    async def __call__(self, request: HTTPConnection) -> None:
        scheme, key = get_authorization_scheme_param(header(request.scope, b"authorization"))
        await request.app.state.access.check(request, key if key and scheme.lower() == "bearer" else None, self._scope)


ANY_KEY, USE, READ, WRITE = ([Depends(Needs(scope))] for scope in (None, "use", "read", "write"))
