"""What one API process holds between requests: the store, models and collections, and room for heavy work."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
from cachetools import LRUCache
from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from wordmeter.api.collection_cache import CollectionCache
from wordmeter.api.recent import Recent
from wordmeter.api.workload import Workload
from wordmeter.errors import InputError
from wordmeter.estimator import Model
from wordmeter.store import Store
from wordmeter.store.registry import LATEST
from wordmeter.store.tables import VersionRow

Kind = TypeVar("Kind", bound=Model)

# A loaded model is counted as its arrays, and this much for the objects around them.
OVERHEAD_BYTES = 2**18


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


class Service(Workload):
    """Its caches are touched only on the event loop, so they need no locks."""

    def __init__(self, store: Store) -> None:
        super().__init__(store.settings)
        self.store = store
        self._recent = Recent(self._load)
        self._models: LRUCache[str, Loaded] = LRUCache(self.settings.model_cache_bytes, lambda loaded: loaded.size)
        self.collections = CollectionCache(self)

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

    async def change_registry(self, change: Callable[..., list[str] | None], *arguments: object) -> None:
        """Change versions or aliases, and let this process see it at once. A change may return files to forget."""
        for file in await run_in_threadpool(change, *arguments) or ():
            self._models.pop(file, None)
        self._recent.clear()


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
