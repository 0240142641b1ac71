"""Pictures as replies. matplotlib is loaded with the first one."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, Literal

from fastapi import Response

from wordmeter.api.explorer import gives
from wordmeter.api.workload import Workload
from wordmeter.errors import NotFoundError
from wordmeter.schema import Strict

MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml"}
PICTURES = gives(*MEDIA_TYPES.values())


class PictureOptions(Strict):
    """The kind of image."""

    format: Literal["svg", "png"] = "svg"


def with_matplotlib(module: str) -> ModuleType:
    """Return a module that draws. Use it only in the `drawing` lane."""
    if not find_spec("matplotlib"):
        raise NotFoundError("This server cannot draw. Install wordmeter with the `plots` extra.")
    return import_module(module)


async def draw(workload: Workload, options: PictureOptions, picture: str, *subjects: Any) -> Response:
    """Return what `plots.plot_{picture}` makes of its subjects."""

    def work() -> Response:
        plots = with_matplotlib("wordmeter.plots")
        image = plots.render(getattr(plots, f"plot_{picture}")(*subjects), options.format)
        return Response(image, media_type=MEDIA_TYPES[options.format])

    return await workload.heavy(work, lane="drawing")
