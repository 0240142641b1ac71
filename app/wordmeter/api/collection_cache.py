"""The collections that an API process holds in memory."""

import asyncio
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakValueDictionary

import polars as pl
from cachetools import TTLCache
from fastapi.concurrency import run_in_threadpool

from wordmeter.analysis.collection import Collection
from wordmeter.analysis.rows import memory_needed
from wordmeter.words.model import WordModel

if TYPE_CHECKING:
    from wordmeter.api.service import Service

# A collection that no one asks for is dropped, and with it any meter that another process has erased meanwhile.
IDLE_SECONDS, CHECK_SECONDS = 3600, 60


class Held(NamedTuple):
    """A collection, and the files that it was read from."""

    collection: Collection
    files: list[str]
    size: int


class CollectionCache:
    """The database is asked at each use, so an erased day is never served."""

    def __init__(self, service: "Service") -> None:
        self._service, self._limit = service, service.settings.max_collection_bytes
        self._held: TTLCache[str, Held] = TTLCache(self._limit, IDLE_SECONDS, getsizeof=lambda held: held.size)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._timer: asyncio.TimerHandle | None = None

    async def get(self, id: str) -> Collection:
        """Return a collection as it is now."""
        files = await run_in_threadpool(self._service.store.collections.files, id)
        async with self._locks.setdefault(id, asyncio.Lock()):
            if id in self._held and self._held[id].files != files:
                del self._held[id]
            held = self._held[id] = self._held.get(id) or await self._read(id)
        if not self._timer:
            self._expire()
        return held.collection

    def clear(self) -> None:
        """Drop every copy, after something has been erased."""
        self._held.clear()

    async def _read(self, id: str) -> Held:
        service = self._service
        row, table = await service.heavy(service.store.collections.load, id, lane="storage")
        model = (await service.load(row.ref)).as_a(WordModel, "make words")
        collection = await service.heavy(lambda: Collection(model, pl.DataFrame(table)), lane="storage")
        size = min(memory_needed(model, len(collection), row.readings), self._limit)
        return Held(collection, [part.file for part in row.parts], size)

    def _expire(self) -> None:
        self._held.expire()
        self._timer = asyncio.get_running_loop().call_later(CHECK_SECONDS, self._expire)
