import asyncio

from wordmeter.api.service import OVERHEAD_BYTES, Service
from wordmeter.store import Store
from wordmeter.synthetic import household_days
from wordmeter_worker.attempt import attempt


def test_the_model_cache_drops_what_was_used_longest_ago(new_site):
    with new_site(model_cache_bytes=int(2.5 * OVERHEAD_BYTES)) as site:
        store = Store(site.settings)
        store.database.migrate()
        request = {"model": "m", "kind": "sax", "dataset": store.datasets.create(household_days(3, 2)).id, "params": {}}
        for _ in range(3):
            attempt(store, store.jobs.claim(store.jobs.submit("train", request).id), lambda done: None)

        async def use(versions):
            service = Service(store)
            return [(await service.load(f"m@{version}")).model for version in versions]

        first, second, first_again, _, first_later, second_later = asyncio.run(use([1, 2, 1, 3, 1, 2]))
        assert first is first_again is first_later
        assert second is not second_later
