from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import polars as pl
import pytest

from tests.collecting import collect
from wordmeter import SAX
from wordmeter.model_file import dump_model
from wordmeter.store import Store, collections
from wordmeter.store.erasure import erase
from wordmeter.synthetic import household_days

DAYS = household_days(n_homes=4, n_days=5)


@pytest.fixture
def store(site, monkeypatch):
    monkeypatch.setattr(collections, "ROWS_PER_PART", 7)
    store, model = Store(site.settings), SAX().fit(DAYS)
    store.database.migrate()
    store.registry.register("m", model, dump_model(model))
    return store


def ids(store, collection):
    return sorted(store.collections.read(store.collections.get(collection).parts)["id"].to_pylist())


def test_a_job_cannot_store_a_meter_that_was_erased_while_it_ran(store, site):
    result = collect(store, DAYS, lambda: erase(store, "synthetic-000"))
    assert ids(store, result["collection"]) == DAYS.ids[5:].tolist()
    assert "synthetic-000" not in pl.read_parquet(site.files / "collections")["meter"]


def test_additions_that_cross_each_other_double_no_day(store):
    id = collect(store, DAYS[:5])["collection"]
    result = collect(store, DAYS[3:15], lambda: collect(store, DAYS[10:], collection=id), collection=id)
    assert (result["n_series"], result["n_replaced"]) == (20, 7)
    assert ids(store, id) == DAYS.ids.tolist()


def test_a_correction_rewrites_only_its_own_part(store):
    id = collect(store, DAYS)["collection"]
    before = store.collections.files(id)
    collect(store, replace(DAYS[0], values=DAYS[0].values * 2), collection=id)
    assert store.collections.files(id)[:2] == before[1:]


def test_erasures_at_the_same_time_all_succeed(store):
    id, meters = collect(store, DAYS)["collection"], ["synthetic-000", "synthetic-001", "synthetic-002"]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(partial(erase, store), meters)) == [(5, 5)] * 3
    assert ids(store, id) == store.datasets.load(*store.datasets.ids()).ids.tolist() == DAYS.ids[15:].tolist()
