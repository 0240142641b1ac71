"""A request's body, which is streamed, and which each retry can read again from its start."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wordmeter.errors import InputError
from wordmeter.output.progress import Bar

ARROW, FILE = "application/vnd.apache.arrow.stream", "application/octet-stream"
CHUNK_BYTES = 2**20
# Anything smaller has gone before a bar could be read.
LARGE_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Body:
    """Bytes in memory or in a file."""

    source: Path | memoryview
    size: int
    media_type: str = FILE

    @classmethod
    def of_bytes(cls, content: bytes | memoryview, media_type: str = FILE) -> Self:
        """Return a body that shares the content's memory."""
        return cls(memoryview(content), len(content), media_type)

    @classmethod
    def of_file(cls, path: str | os.PathLike[str]) -> Self:
        """Return a body that is read as it is sent. A pipe can be read only once, so it is held in memory."""
        file = Path(path)
        return cls(file, file.stat().st_size) if file.is_file() else cls.of_bytes(file.read_bytes())

    @property
    def headers(self) -> dict[str, str]:
        """With the size declared, a server can refuse a body before it is sent."""
        return {"Content-Type": self.media_type, "Content-Length": str(self.size)}

    @property
    def is_large(self) -> bool:
        """Whether it deserves a progress bar."""
        return isinstance(self.source, Path) and self.size > LARGE_BYTES

    def chunks(self, bar: Bar) -> Iterator[bytes]:
        """Yield the bytes. Of a file that is growing, only those that it had at first."""
        starts = range(0, self.size, CHUNK_BYTES)
        if isinstance(self.source, memoryview):
            yield from (self.source[start : start + CHUNK_BYTES].tobytes() for start in starts)
            return
        with self.source.open("rb") as file:
            for start in starts:
                wanted = min(CHUNK_BYTES, self.size - start)
                if len(chunk := file.read(wanted)) < wanted:
                    raise InputError(f"{self.source} became shorter while it was being sent.")
                yield chunk
                bar((start + wanted) / self.size)
        bar(1, "The server is reading it.")
