import gc
import multiprocessing
import os
import shutil
import signal
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import event, select, text, update
from sqlalchemy.exc import OperationalError

from tests.servers import program
from wordmeter import SAX, SAXO, Batch, Hybrid, model_file
from wordmeter.errors import ConflictError, DamagedError, StorageError
from wordmeter.model_file import dump_model, load_model
from wordmeter.store import Store, datasets
from wordmeter.store.erasure import erase
from wordmeter.store.jobs import LeaseLostError
from wordmeter.store.tables import Base, DatasetRow, JobRow, LooseFileRow, VersionRow
from wordmeter.synthetic import household_days
from wordmeter_worker.attempt import attempt

DAYS = household_days(6, 4)
FORKSERVER = multiprocessing.get_context("forkserver")
FORKSERVER.set_forkserver_preload(["tests.store.test_store"])


def opened(site):
    store = Store(site.settings)
    store.database.migrate()
    return store


@pytest.fixture
def store(site):
    return opened(site)


def submit(store, dataset):
    return store.jobs.submit("train", {"model": "m", "kind": "sax", "dataset": dataset, "params": {}}).id


def upload_and_train(store):
    attempt(store, store.jobs.claim(submit(store, store.datasets.create(DAYS).id)), lambda done: None)


def expire(store, table):
    with store.database.begin() as session:
        session.execute(update(table).values(due=0))


def test_replicas_that_start_together_migrate_to_exactly_the_tables(site):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: site.run("keys", "list"), range(4)))
    assert [result.stderr for result in results] == [""] * 4
    store = Store(site.settings)
    with store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_database_from_a_newer_release_is_refused(store):
    with store.database.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ConflictError, match="newer wordmeter"):
        store.database.migrate()


def test_a_store_that_is_dropped_closes_its_connections(site):
    store, closed = opened(site), []
    event.listen(store.database.engine, "close", lambda connection, _: closed.append(connection))
    del store
    gc.collect()
    assert len(closed) == 1


def test_only_the_latest_attempt_can_register(store, site):
    id = submit(store, store.datasets.create(DAYS).id)
    stale, model = store.jobs.claim(id), SAX().fit(DAYS)
    assert store.jobs.claim(id) is None
    expire(store, JobRow)
    store.jobs.sweep("cpu", resend=True)
    fresh = store.jobs.claim(id)
    assert not store.jobs.renew(stale, 0.5)
    with pytest.raises(LeaseLostError):
        store.registry.register("m", model, dump_model(model), "d", stale)
    assert store.registry.register("m", model, dump_model(model), "d", fresh) == 1
    assert len(site.stored_files()) == 2


def die_at(settings, moment):
    store, moments = Store(settings), count()

    def tick(*_):
        if next(moments) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    for name in ("begin", "commit"):
        event.listen(store.database.engine, name, tick)
    upload_and_train(store)


def test_kill_9_around_any_transaction_leaves_nothing_half_written(store, site):
    upload_and_train(store)
    for moment in count():
        process = FORKSERVER.Process(target=die_at, args=(site.settings, moment))
        process.start()
        process.join()
        for table in (JobRow, LooseFileRow):
            expire(store, table)
        store.jobs.sweep("cpu", resend=False)
        store.files.sweep()
        for job in store.jobs.page(100, None, "queued").items:
            attempt(store, store.jobs.claim(job.id), lambda done: None)
        with store.database.begin() as session:
            jobs, versions, sets = (session.scalars(select(table)).all() for table in (JobRow, VersionRow, DatasetRow))
        assert {job.status for job in jobs} == {"succeeded"}
        assert sorted(version.version for version in versions) == list(range(1, len(jobs) + 1))
        assert site.stored_files() == {row.file for row in [*versions, *sets]}
        if process.exitcode == 0:
            break
    assert moment > 10


def test_a_file_that_was_swept_meanwhile_cannot_be_kept(store, site):
    with pytest.raises(StorageError, match="took so long"), store.files.draft("models", "") as file:
        expire(store, LooseFileRow)
        store.files.sweep()
        with store.files.write(file) as stream:
            stream.write(b"late")
        with store.database.begin() as session:
            store.files.keep(session, file)
    assert site.stored_files() == set()


def test_pages_of_series_run_across_chunks(store, monkeypatch):
    monkeypatch.setattr(datasets, "READINGS_PER_CHUNK", 48 * 5)
    id, found = store.datasets.create(DAYS).id, []
    while page := store.datasets.series(id, 7, len(found))[0]:
        found += page.ids.tolist()
    assert found == DAYS.ids.tolist()


def test_a_damaged_data_set_is_named_and_stops_no_erasure_from_others(store, site):
    row = store.datasets.create(Batch.of([[1.0]]))
    (site.files / row.file).write_bytes(b"rubbish" * 9)
    with pytest.raises(DamagedError, match=f"data set {row.id} is damaged"):
        store.datasets.load(row.id)
    healthy = store.datasets.create(Batch.of([[1.0], [2.0]], ids=["a", "b"]))
    with pytest.raises(DamagedError, match=f"not complete.*{row.id}"):
        erase(store, "a")
    assert store.datasets.load(healthy.id).ids.tolist() == ["b"]


def test_an_erased_meter_goes_from_the_name_of_its_data_set(store):
    id = store.datasets.create(Batch.of([[1.0]], ids=["7"]), "2027_7.csv").id
    erase(store, "7")
    assert store.datasets.get(id).name == "2027_….csv"


def test_updates_of_the_latest_version_build_on_each_other_though_they_cross(store):
    upload_and_train(store)
    request = {"pinned": "m@latest", "dataset": store.datasets.create(DAYS).id, "forget": 0}
    first, *pending = (store.jobs.claim(store.jobs.submit("update", request).id) for _ in range(2))
    attempt(store, first, lambda done: pending and attempt(store, pending.pop(), lambda done: None))
    latest = store.registry.resolve("m@latest")
    assert (latest.version, latest.job, latest.metrics["n_updates"]) == (3, first.job.id, 2)


def test_a_connection_that_postgresql_ends_for_idling_counts_as_an_outage(new_site):
    with new_site("production") as site, pytest.raises(OperationalError), opened(site).database.begin() as session:
        session.execute(text("SET idle_in_transaction_session_timeout = '10ms'"))
        time.sleep(0.3)
        session.execute(text("SELECT 1"))


@pytest.mark.parametrize("model", [SAX(breakpoints="quantile", normalize="dataset"), SAXO(), Hybrid()], ids=str)
def test_a_model_file_gives_back_the_model(model):
    copy = load_model(dump_model(model.fit(DAYS)))
    assert (copy.get_params(), copy.describe(), copy.words(DAYS)) == (
        model.get_params(),
        model.describe(),
        model.words(DAYS),
    )


def test_a_model_file_from_a_newer_release_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT", model_file.FORMAT + 1)
        content = dump_model(SAX().fit(DAYS))
    with pytest.raises(DamagedError, match="newer wordmeter"):
        load_model(content)


def test_a_backup_restores_whole(store, site, new_site):
    upload_and_train(store)
    backend = "production" if site.settings.database_url else "embedded"
    with new_site(backend) as fresh:
        if backend == "production":
            dump = site.folder / "wordmeter.dump"
            subprocess.run(
                [program("pg_dump"), "--format=custom", "--file", dump, site.given["database_url"]], check=True
            )
            subprocess.run(
                [program("pg_restore"), "--no-owner", "--dbname", fresh.given["database_url"], dump], check=True
            )
        else:
            source, target = (sqlite3.connect(own.settings.embedded("wordmeter.db")) for own in (site, fresh))
            with closing(source), closing(target):
                source.backup(target)
        shutil.copytree(site.files, fresh.files)
        restored = opened(fresh)
        version = restored.registry.resolve("m")
        assert restored.registry.load(version).words(DAYS) == SAX().fit(DAYS).words(DAYS)
        np.testing.assert_array_equal(restored.datasets.load(version.dataset).values, DAYS.values)
