"""Errors as RFC 9457 problem documents. This is the one place that knows their status codes."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from wordmeter import errors
from wordmeter.api.parameters import IN_WORDS
from wordmeter.schema import Described

log = logging.getLogger("wordmeter")

MEDIA_TYPE = "application/problem+json"
MAX_DETAIL = 1000
STATUSES: dict[type[Exception], int] = {
    errors.UnknownCallerError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.InputError: 422,
    errors.BusyError: 429,
    errors.DamagedError: 500,
    errors.StorageError: 503,
}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "2"}}


class Problem(Described):
    """What went wrong, and what to do about it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    code: {"description": text, "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for code, text in {"4XX": "The request was refused.", "5XX": "The service could not answer."}.items()
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """Return a problem document."""
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail[:MAX_DETAIL]).model_dump_json()
    return Response(body, status, HEADERS.get(status, {}) | dict(headers or {}), MEDIA_TYPE)


def explain(error: Exception) -> Response:
    """Return the problem document for any error."""
    match error:
        case errors.WordmeterError():
            return problem(next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES), str(error))
        case RequestValidationError():
            return problem(422, errors.summarize([_for_people(own) for own in error.errors()]))
        case HTTPException():
            return problem(error.status_code, f"{error.detail}. See /docs for the routes.", error.headers)
        case ClientDisconnect():
            return problem(400, "The connection closed before the whole body had arrived.")
        case OperationalError() | PoolTimeoutError():
            log.warning("The database is out of reach", exc_info=error)
            return problem(503, "The database is out of reach, busy or full. Try again shortly.")
    log.error("A request failed unexpectedly", exc_info=error)
    return problem(500, "An unexpected error occurred. The log has its stack, under this reply's X-Request-ID.")


def _for_people(fault: dict[str, Any]) -> dict[str, Any]:
    return fault | {"loc": _place(fault["loc"]), "msg": IN_WORDS.get(fault.get("ctx", {}).get("pattern"), fault["msg"])}


def _place(steps: tuple[int | str, ...]) -> tuple[int | str, ...]:
    """Leave out the model's kind, which pydantic puts before the field that is at fault."""
    return (steps[0], *steps[2:]) if steps[2:3] in (("params",), ("dataset",)) else steps


def install(app: FastAPI) -> None:
    """Take over the two errors that FastAPI would answer itself. The gate catches all others."""

    async def handle(request: Request, error: Exception) -> Response:
        return explain(error)

    app.add_exception_handler(RequestValidationError, handle)
    app.add_exception_handler(HTTPException, handle)
