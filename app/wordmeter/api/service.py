"""What one API process holds between requests: the store, the loaded models, and room for heavy work."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Annotated, NamedTuple, TypeVar

from cachetools import LRUCache, TTLCache
from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from wordmeter.errors import BusyError, InputError
from wordmeter.estimator import Model
from wordmeter.kernels import thread_count
from wordmeter.settings import FRESH_SECONDS
from wordmeter.store import Store
from wordmeter.store.registry import LATEST
from wordmeter.store.tables import VersionRow

Result = TypeVar("Result")
Kind = TypeVar("Kind", bound=Model)

MAX_FRESH_ENTRIES = 10_000
# A loaded model has tables beside its file's arrays, and is counted as this much more than the file.
TABLE_BYTES = 2 * 2**20
# Bodies held in memory at once may add up to this many of the largest.
BODIES_IN_MEMORY = 2


class Loaded(NamedTuple):
    """A version, ready to use."""

    version: VersionRow
    model: Model
    size: int

    def as_a(self, kind: type[Kind], ability: str) -> Kind:
        """Return the model, or refuse if it is of a kind that lacks the ability."""
        if not isinstance(self.model, kind):
            ref = f"{self.version.model}@{self.version.version}"
            raise InputError(f"{ref} is of the kind {self.model.kind}, which cannot {ability}.")
        return self.model


class Service:
    """Its caches are touched only on the event loop, so they need no locks."""

    def __init__(self, store: Store) -> None:
        self.store, self.settings = store, store.settings
        self._versions: TTLCache[str, VersionRow] = TTLCache(MAX_FRESH_ENTRIES, FRESH_SECONDS)
        self._models: LRUCache[str, Loaded] = LRUCache(self.settings.model_cache_bytes, lambda loaded: loaded.size)
        self._large_requests = self._bytes_held = 0
        # Files have threads of their own, so that a long upload never holds up a batch of words.
        self._compute_threads, self._file_threads = ThreadPoolExecutor(thread_count()), ThreadPoolExecutor(2)

    async def load(self, ref: str) -> Loaded:
        """Return the model that a reference means, as of FRESH_SECONDS ago at most."""
        version = self._versions.get(ref)
        if version is None:
            version = await run_in_threadpool(self.store.registry.resolve, ref)
            # A client that has just seen its job succeed expects `latest` to be that version.
            if not ref.endswith(f"@{LATEST}"):
                self._versions[ref] = version
        loaded = self._models.get(version.file)
        if loaded is None:
            model, size = await run_in_threadpool(self.store.registry.load, version)
            loaded = Loaded(version, model, min(2 * size + TABLE_BYTES, self.settings.model_cache_bytes))
            self._models[version.file] = loaded
        return loaded

    async def change_registry(self, change: Callable[..., None], *arguments: object) -> None:
        """Make a change to versions or aliases, and let this process see it at once."""
        await run_in_threadpool(change, *arguments)
        self._versions.clear()

    @contextmanager
    def room(self, memory: int = 0) -> Iterator[None]:
        """Hold a place for a large request that keeps `memory` bytes of body, or shed it."""
        too_many = self._large_requests >= self.settings.max_large_requests
        if too_many or self._bytes_held + memory > BODIES_IN_MEMORY * self.settings.max_body_bytes:
            raise BusyError("The service is busy with other large requests. Try again shortly.")
        self._large_requests, self._bytes_held = self._large_requests + 1, self._bytes_held + memory
        try:
            yield
        finally:
            self._large_requests, self._bytes_held = self._large_requests - 1, self._bytes_held - memory

    async def compute(self, work: Callable[..., Result], *arguments: object, on_files: bool = False) -> Result:
        """Run heavy work in a thread, behind other work of its kind. The caller holds `room`."""
        threads = self._file_threads if on_files else self._compute_threads
        return await asyncio.get_running_loop().run_in_executor(threads, partial(work, *arguments))

    async def heavy(self, work: Callable[..., Result], *arguments: object, on_files: bool = False) -> Result:
        """Take room, and compute."""
        with self.room():
            return await self.compute(work, *arguments, on_files=on_files)


async def service_of(request: Request) -> Service:
    """Return the process's service."""
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(service_of)]
