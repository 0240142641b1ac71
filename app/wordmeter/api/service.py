"""What one API process holds between requests: the store, models and collections, and room for heavy work."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
import polars as pl
from cachetools import LRUCache
from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from wordmeter.analysis.collection import Collection
from wordmeter.analysis.rows import memory_needed
from wordmeter.api.recent import Recent
from wordmeter.errors import BusyError, InputError, NotFoundError
from wordmeter.estimator import Model
from wordmeter.kernels import thread_count
from wordmeter.store import Store
from wordmeter.store.registry import LATEST
from wordmeter.store.tables import VersionRow
from wordmeter.word_model import WordModel

Result = TypeVar("Result")
Kind = TypeVar("Kind", bound=Model)

# A loaded model is counted as its arrays, and this much for the objects around them.
OVERHEAD_BYTES = 2**18
# Bodies held in memory at once may add up to this many of the largest.
BODIES_IN_MEMORY = 2
BUSY = "The service is busy with other large requests. Try again shortly."


class Loaded(NamedTuple):
    """A version, ready to use."""

    version: VersionRow
    model: Model
    size: int

    @property
    def named(self) -> dict[str, Any]:
        """The fields by which a reply names the version."""
        return {"model": self.version.model, "version": self.version.version}

    def as_a(self, kind: type[Kind], ability: str) -> Kind:
        """Return the model, or refuse if it is of a kind that lacks the ability."""
        if not isinstance(self.model, kind):
            raise InputError(f"{self.version.ref} is of the kind {self.model.kind}, which cannot {ability}.")
        return self.model


class Held(NamedTuple):
    """A collection in memory, and the files that it was read from."""

    collection: Collection
    files: list[str]
    size: int


class Service:
    """Its caches are touched only on the event loop, so they need no locks."""

    def __init__(self, store: Store) -> None:
        self.store, self.settings = store, store.settings
        self._recent = Recent(self._load)
        self._models: LRUCache[str, Loaded] = LRUCache(self.settings.model_cache_bytes, lambda loaded: loaded.size)
        self._collections: LRUCache[str, Held] = LRUCache(self.settings.max_collection_bytes, lambda held: held.size)
        self._reading_collection = asyncio.Lock()
        self._large_requests = self._bytes_held = 0
        # Files have threads of their own, so that a long upload never holds up a batch of words.
        self._compute_threads, self._file_threads = ThreadPoolExecutor(thread_count()), ThreadPoolExecutor(2)

    async def load(self, ref: str) -> Loaded:
        """Return the model that a reference means, as of FRESH_SECONDS ago at most."""
        # A client that has just seen its job succeed expects `latest` to be that version.
        return await (self._load(ref) if ref.endswith(f"@{LATEST}") else self._recent.get(ref))

    async def _load(self, ref: str) -> Loaded:
        version = await run_in_threadpool(self.store.registry.resolve, ref)
        loaded = self._models.get(version.file)
        if loaded is None:
            model = await run_in_threadpool(self.store.registry.load, version)
            loaded = Loaded(version, model, min(_array_bytes(model) + OVERHEAD_BYTES, self.settings.model_cache_bytes))
            self._models[version.file] = loaded
            # No reference may keep alive a model that has just lost its place.
            self._recent.clear()
        return loaded

    async def collection(self, id: str) -> Collection:
        """Return a collection as it is now. The database is asked each time, so an erased day is never served."""
        try:
            files = await run_in_threadpool(self.store.collections.files, id)
        except NotFoundError:
            self._collections.pop(id, None)
            raise
        if (held := self._collections.get(id)) and held.files == files:
            return held.collection
        async with self._reading_collection:
            held = self._collections.pop(id, None)
            if not held or held.files != files:
                del held
                row, table = await self.heavy(self.store.collections.load, id, on_files=True)
                model = (await self.load(row.ref)).as_a(WordModel, "make words")
                collection = await self.heavy(lambda: Collection(model, pl.DataFrame(table)))
                size = min(memory_needed(model, len(collection), row.readings) + 1, self.settings.max_collection_bytes)
                held = Held(collection, [part.file for part in row.parts], size)
            self._collections[id] = held
        return held.collection

    def forget_collections(self) -> None:
        """Drop this process's copies, after something has been erased."""
        self._collections.clear()

    async def change_registry(self, change: Callable[..., list[str] | None], *arguments: object) -> None:
        """Change versions or aliases, and let this process see it at once. A change may return files to forget."""
        for file in await run_in_threadpool(change, *arguments) or ():
            self._models.pop(file, None)
        self._recent.clear()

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

    async def compute(self, work: Callable[..., Result], *arguments: object, on_files: bool = False) -> Result:
        """Run heavy work in a thread, behind other work of its kind. The caller holds `room`."""
        threads = self._file_threads if on_files else self._compute_threads
        return await asyncio.get_running_loop().run_in_executor(threads, partial(work, *arguments))

    async def heavy(self, work: Callable[..., Result], *arguments: object, on_files: bool = False) -> Result:
        """Take room, and compute."""
        with self.room():
            return await self.compute(work, *arguments, on_files=on_files)


def _array_bytes(thing: object) -> int:
    if isinstance(thing, np.ndarray):
        return thing.nbytes
    if isinstance(thing, list | tuple | dict):
        return sum(map(_array_bytes, thing.values() if isinstance(thing, dict) else thing))
    return _array_bytes(vars(thing)) if hasattr(thing, "__dict__") and not isinstance(thing, type) else 0


def service_of(request: Request) -> Service:
    """Return the process's service. The busiest routes call this, and spare themselves a dependency."""
    service: Service = request.app.state.service
    return service


async def _served(request: Request) -> Service:
    # FastAPI would send a plain function to a thread.
    return service_of(request)


Served = Annotated[Service, Depends(_served)]
