"""The collections that an API process holds in memory."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakValueDictionary

import polars as pl
from cachetools import TTLCache
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import SQLAlchemyError

from wordmeter.analysis.collection import Collection
from wordmeter.analysis.rows import memory_needed
from wordmeter.errors import NotFoundError
from wordmeter.store.database import ChangedError
from wordmeter.store.tables import PartRow
from wordmeter.words.model import WordModel

if TYPE_CHECKING:
    from wordmeter.api.service import Service

# A collection that no one asks for gives its memory back after this long.
IDLE_SECONDS = 3600
# A meter that another process has erased stays in this one's memory for this long at most.
CHECK_SECONDS = 10


class Held(NamedTuple):
    """A collection, and the files that it was read from."""

    collection: Collection
    files: list[str]
    size: int

    def is_start_of(self, files: list[str]) -> bool:
        """Whether a collection with these files has at most been added to since."""
        return files[: len(self.files)] == self.files


class CollectionCache:
    """The database is asked at each use, so an erased day is never served."""

    def __init__(self, service: "Service") -> None:
        self._service, self._limit = service, service.settings.max_collection_bytes
        self._stored = service.store.collections
        self._held: TTLCache[str, Held] = TTLCache(self._limit, IDLE_SECONDS, getsizeof=lambda held: held.size)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._watcher: asyncio.Task[None] | None = None

    async def get(self, id: str) -> Collection:
        """Return a collection as it is now."""
        files = await run_in_threadpool(self._stored.files, id)
        async with self._locks.setdefault(id, asyncio.Lock()):
            held = self._held[id] = self._current(id, files) or await self._read(id)
        if not self._watcher or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        return held.collection

    def clear(self) -> None:
        """Drop every copy, after something has been erased."""
        self._held.clear()

    def _current(self, id: str, files: list[str]) -> Held | None:
        return held if (held := self._held.get(id)) and held.files == files else None

    async def _read(self, id: str) -> Held:
        """Read what has been added, or all parts if one has been replaced."""
        service = self._service
        while True:
            row = await run_in_threadpool(self._stored.get, id)
            files, old = [part.file for part in row.parts], self._held.pop(id, None)
            old = old if old and old.is_start_of(files) else None
            model = (await service.load(row.ref)).as_a(WordModel, "make words")
            with suppress(ChangedError):
                collection = await service.heavy(self._joined, model, old, row.parts, lane="storage")
                return Held(collection, files, min(memory_needed(model, len(collection), row.readings), self._limit))

    def _joined(self, model: WordModel, old: Held | None, parts: list[PartRow]) -> Collection:
        if not old:
            return Collection(model, pl.DataFrame(self._stored.read(parts)))
        added = parts[len(old.files) :]
        return old.collection.extended(pl.DataFrame(self._stored.read(added))) if added else old.collection

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            self._held.expire()
            for id in list(self._held):
                with suppress(SQLAlchemyError):
                    await self._drop_if_replaced(id)

    async def _drop_if_replaced(self, id: str) -> None:
        try:
            files = await run_in_threadpool(self._stored.files, id)
        except NotFoundError:
            files = []
        if (held := self._held.get(id)) and not held.is_start_of(files):
            self._held.pop(id, None)
