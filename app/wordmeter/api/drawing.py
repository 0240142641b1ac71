"""Pictures as replies. matplotlib is loaded with the first one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, Literal

from fastapi import Response

from wordmeter.api.bodies import Strict
from wordmeter.api.explorer import BINARY
from wordmeter.errors import NotFoundError

MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml"}
PICTURES: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": dict.fromkeys(MEDIA_TYPES.values(), BINARY)}},
}

# matplotlib shares its fonts between figures, and is not safe in two threads at once.
_lock = threading.Lock()


class PictureOptions(Strict):
    """The kind of image."""

    format: Literal["svg", "png"] = "svg"


@contextmanager
def drawing(module: str) -> Iterator[ModuleType]:
    """Yield a module that draws, to one thread at a time."""
    if not find_spec("matplotlib"):
        raise NotFoundError("This server cannot draw. Install wordmeter with the `plots` extra.")
    with _lock:
        yield import_module(module)


def draw(options: PictureOptions, picture: str, *subjects: Any) -> Response:
    """Return what `plots.plot_{picture}` makes of its subjects."""
    with drawing("wordmeter.plots") as plots:
        image = plots.render(getattr(plots, f"plot_{picture}")(*subjects), options.format)
    return Response(image, media_type=MEDIA_TYPES[options.format])
