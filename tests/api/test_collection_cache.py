import asyncio
import gc
import weakref

import pytest

from tests.collecting import collect
from wordmeter import SAX
from wordmeter.api import collection_cache
from wordmeter.api.service import Service
from wordmeter.model_file import dump_model
from wordmeter.store import Store
from wordmeter.store.erasure import erase
from wordmeter.synthetic import household_days

DAYS = household_days(n_homes=4, n_days=5)


@pytest.fixture
def store(new_site):
    with new_site() as site:
        store, model = Store(site.settings), SAX().fit(DAYS)
        store.database.migrate()
        store.registry.register("m", model, dump_model(model))
        yield store


def test_after_an_addition_only_the_new_parts_are_read(store):
    async def ask_add_and_ask():
        cache, id = Service(store).collections, collect(store, DAYS[:12])["collection"]
        await cache.get(id)
        (first,) = store.collections.files(id)
        collect(store, DAYS[12:], collection=id)
        (store.settings.embedded("files") / first).unlink()
        return await cache.get(id)

    assert asyncio.run(ask_add_and_ask()).words()["id"].to_list() == list(DAYS.ids)


@pytest.mark.parametrize("how", ["erased", "deleted"])
def test_what_another_process_removes_leaves_memory_unasked(store, monkeypatch, how):
    monkeypatch.setattr(collection_cache, "CHECK_SECONDS", 0.01)

    async def hold_and_remove():
        cache, id = Service(store).collections, collect(store, DAYS)["collection"]
        held = weakref.ref(await cache.get(id))
        await asyncio.sleep(0.05)
        assert held()
        erase(store, "synthetic-001") if how == "erased" else store.collections.delete(id)
        async with asyncio.timeout(60):
            while held():
                await asyncio.sleep(0.01)
                gc.collect()

    asyncio.run(hold_and_remove())
