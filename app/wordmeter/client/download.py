"""A file from the server."""

import os
from typing import Self

import httpx

from wordmeter.output.saving import save_whole


class Download(bytes):
    """The bytes of a picture, a report or a model file. A notebook shows a picture."""

    media_type: str

    @classmethod
    def of(cls, reply: httpx.Response, path: str | os.PathLike[str] | None) -> Self:
        """Return a reply's content, and write it to `path` if given."""
        download = cls(reply.content)
        download.media_type = reply.headers.get("content-type", "").partition(";")[0]
        if path is not None:
            save_whole(path, download)
        return download

    def __repr__(self) -> str:
        return f"<{len(self):,} bytes of {self.media_type}>"

    def _repr_svg_(self) -> str | None:
        return self.decode() if self.media_type == "image/svg+xml" else None

    def _repr_png_(self) -> bytes | None:
        return bytes(self) if self.media_type == "image/png" else None
