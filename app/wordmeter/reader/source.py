"""The bytes of a file, unpacked if they are gzipped, and never more of them than allowed."""

import gzip
import zlib
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path

from wordmeter.errors import InputError, TooLargeError

MAX_BYTES = 8 << 30
# A block is parsed in one call. This size stays in the processor's cache, yet hides the cost of the call.
BLOCK_BYTES = 4 << 20
# Meter data packs 5 to 30 times. A file may grow this much, and any file may grow to the floor.
MAX_GROWTH = 200
GROWTH_FLOOR = 32 << 20
MAX_LINE_BYTES = 16 << 20
GZIP_MAGIC = b"\x1f\x8b"
BOM = b"\xef\xbb\xbf"


def check_size(unpacked: int, packed: int, max_bytes: int) -> None:
    """Refuse data that is too large, or out of all proportion to the file that holds it."""
    if unpacked > max_bytes:
        raise TooLargeError(f"The file holds more than the limit of {max_bytes:,} bytes. Send it in parts.")
    if unpacked > max(GROWTH_FLOOR, MAX_GROWTH * packed):
        raise TooLargeError(
            f"The file unpacks to more than {MAX_GROWTH} times its size, which readings do not. "
            "If it is sound, send it without compression."
        )


class Source:
    """A file that can be read from its start any number of times."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        self.path, self.max_bytes = path, max_bytes
        with path.open("rb") as file:
            self.gzipped = file.read(len(GZIP_MAGIC)) == GZIP_MAGIC
        self.size = path.stat().st_size
        check_size(self.size, self.size, max_bytes)
        head = next(self.blocks(), b"")
        self.line_end = b"\r" if b"\r" in head and b"\n" not in head else b"\n"
        self.head = head.replace(self.line_end, b"\n")

    def blocks(self) -> Iterator[bytes]:
        """Yield the unpacked bytes, less a byte-order mark."""
        with self.path.open("rb") as file:
            stream, unpacked = gzip.GzipFile(fileobj=file) if self.gzipped else file, 0
            try:
                while block := stream.read(BLOCK_BYTES):
                    check_size(unpacked + len(block), file.tell(), self.max_bytes)
                    yield block if unpacked else block.removeprefix(BOM)
                    unpacked += len(block)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError("The gzip file is damaged or cut short. Pack it again.") from error

    def whole(self, limit: int, advice: str) -> bytes:
        """Return all the bytes, for a format that cannot be read in parts."""
        blocks, size = [], 0
        for block in self.blocks():
            blocks.append(block)
            if (size := size + len(block)) > limit:
                raise TooLargeError(f"A file of this kind may hold {limit:,} bytes at most. {advice}")
        return b"".join(blocks)

    def runs_of_lines(self, skip: int = 0) -> Iterator[bytes]:
        """Yield blocks of whole lines that end in a line feed, less the first `skip` and any empty last ones."""
        rest = b""
        for block, following in pairwise(chain(self.blocks(), [b""])):
            if self.line_end != b"\n":
                block = block.replace(self.line_end, b"\n")
            if skip:
                *skipped, block = block.split(b"\n", skip)
                if skip := skip - len(skipped):
                    continue
            if not following:
                rest += block
            elif cut := block.rfind(b"\n") + 1:
                yield b"".join((rest, memoryview(block)[:cut]))
                rest = block[cut:]
            elif len(rest := rest + block) > MAX_LINE_BYTES:
                raise TooLargeError(f"A line is longer than the limit of {MAX_LINE_BYTES:,} bytes.")
        if rest := rest.rstrip(b"\r\n"):
            yield rest + b"\n"
