"""A short way to the routes that a client may call thousands of times a second.

FastAPI's routing and dependency solving cost more than encoding a day does. The routes below are declared like any
other, and whatever this module does not recognise, such as a malformed name, takes FastAPI's way to the same function.
"""

import re
from typing import Any

from fastapi import FastAPI, Request
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from wordmeter.api.gate import Gate
from wordmeter.api.parameters import NAME, REF
from wordmeter.api.routes import fleet, words

ENDPOINTS = (words.encode, words.sax, words.predict, words.score, fleet.similar_days)
PARAMETERS = {"ref": f"(?P<ref>{REF.strip('^$')})", "id": f"(?P<id>{NAME})"}


class Express:
    """Calls an endpoint that takes only the request and a name from its path, after its route's dependencies."""

    def __init__(self, app: FastAPI) -> None:
        self._app, self._gated = app, Gate(self._call)
        self._routes = [
            (re.compile(route.path.format_map(PARAMETERS)), route)
            for route in (*words.router.routes, *fleet.router.routes)
            if isinstance(route, APIRoute) and route.endpoint in ENDPOINTS
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST":
            for pattern, route in self._routes:
                if match := pattern.fullmatch(scope["path"]):
                    scope.update(app=self._app, route=route, path_params=match.groupdict())
                    return await self._gated(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _call(self, scope: Scope, receive: Receive, send: Send) -> None:
        route: Any = scope["route"]
        request = Request(scope, receive)
        for demand in route.dependencies:
            await demand.dependency(request)
        response = await route.endpoint(request=request, **scope["path_params"])
        await response(scope, receive, send)
