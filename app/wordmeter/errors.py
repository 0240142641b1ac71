"""The errors that wordmeter raises on purpose. Their messages are written for the user."""

from collections.abc import Mapping, Sequence
from typing import Any

MAX_PROBLEMS = 3


class WordmeterError(Exception):
    """The base of every error below."""


class InputError(WordmeterError, ValueError):
    """The series or parameters cannot be used."""


class TooLargeError(InputError):
    """The input is past a stated limit."""


class NotFoundError(WordmeterError):
    """No such data set, job, model, version or alias."""


class ConflictError(WordmeterError):
    """The change would break something that is in use."""


class BusyError(WordmeterError):
    """There is too much work already. The same request can succeed later."""


class UnknownCallerError(WordmeterError):
    """The request needs a valid API key."""


class ForbiddenError(WordmeterError):
    """The caller may not do this."""


class StorageError(WordmeterError):
    """The database or the file storage is full or out of reach."""


class DamagedError(WordmeterError):
    """Something stored cannot be read back."""


class NoStructureWarning(UserWarning):
    """The series do not differ in any way that a word could tell."""


def summarize(problems: Sequence[Mapping[str, Any]]) -> str:
    """Return pydantic's errors as a short message that says where each one lies, and never echoes the input."""
    lines = []
    for problem in problems[:MAX_PROBLEMS]:
        # pydantic also names the branch of a union that it tried, such as `list[int]`.
        steps = [step for step in problem["loc"] if not str(step).startswith(("list[", "constrained-"))]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step:.60}" for step in steps)
        message = "No such field" if problem["type"] == "extra_forbidden" else f"{problem['msg']:.200}"
        lines.append(f"{place.lstrip('.')}: {message}." if place else f"{message}.")
    more = len(problems) - len(lines)
    return " ".join(lines) + (f" And {more} more." if more else "")
