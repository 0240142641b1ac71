"""Room for large requests, and the threads that their work runs in."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Literal, TypeVar

from wordmeter.errors import BusyError
from wordmeter.kernels import thread_count
from wordmeter.settings import Settings

Result = TypeVar("Result")
Lane = Literal["compute", "reading", "storage", "drawing"]

# Bodies held in memory at once may add up to this many of the largest.
BODIES_IN_MEMORY = 2
BUSY = "The service is busy with other large requests. Try again shortly."


class Workload:
    """Each lane has threads of its own, so that a long upload holds up neither a batch of words nor an erasure."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self._large_requests, self._bytes_held = settings, 0, 0
        # matplotlib shares its fonts between figures, and is not safe in two threads at once.
        widths = {"compute": thread_count(), "reading": 2, "storage": 4, "drawing": 1}
        self._lanes = {lane: ThreadPoolExecutor(width) for lane, width in widths.items()}

    @contextmanager
    def room(self) -> Iterator[Callable[[bytes], bytes]]:
        """Hold a place for a large request, or shed it. Yield a function that accounts for a chunk of its body."""
        held = 0

        def hold(chunk: bytes) -> bytes:
            nonlocal held
            if self._bytes_held + len(chunk) > BODIES_IN_MEMORY * self.settings.max_body_bytes:
                raise BusyError(BUSY)
            held, self._bytes_held = held + len(chunk), self._bytes_held + len(chunk)
            return chunk

        if self._large_requests >= self.settings.max_large_requests:
            raise BusyError(BUSY)
        self._large_requests += 1
        try:
            yield hold
        finally:
            self._large_requests, self._bytes_held = self._large_requests - 1, self._bytes_held - held

    async def compute(self, work: Callable[..., Result], *arguments: object, lane: Lane = "compute") -> Result:
        """Run work in a thread, behind other work of its lane. The caller holds `room`."""
        return await asyncio.wrap_future(self._lanes[lane].submit(copy_context().run, work, *arguments))

    async def heavy(self, work: Callable[..., Result], *arguments: object, lane: Lane = "compute") -> Result:
        """Take room, and compute."""
        with self.room():
            return await self.compute(work, *arguments, lane=lane)
