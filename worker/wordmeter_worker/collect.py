"""The job that encodes a data set, and stores its words as a new collection or adds them to one."""

from contextlib import suppress
from typing import cast

import polars as pl

from wordmeter.analysis.rows import fold, rows_to_store
from wordmeter.estimator import Progress
from wordmeter.store import Store
from wordmeter.store.database import ChangedError
from wordmeter.store.jobs import Lease
from wordmeter.store.tables import CollectionRow
from wordmeter.words.model import WordModel

# The rough shares of the time that have passed when the data set is loaded, and when it is encoded.
LOADED, ENCODED = 0.2, 0.5


def collect(store: Store, lease: Lease, progress: Progress) -> None:
    """Encode and store. Start again if a meter was erased, or other days were added, in the meantime."""
    while True:
        with suppress(ChangedError):
            return _collect(store, lease, progress)


def _collect(store: Store, lease: Lease, progress: Progress) -> None:
    request = lease.job.request
    if "collection" in request:
        row = store.collections.get(request["collection"])
        version = store.registry.resolve(row.ref)
    else:
        version = store.registry.resolve(request["pinned"])
        row = CollectionRow(id=lease.job.id, model=version.model, version=version.version, n_added=0)
        row.readings = request["readings"]
    model, dataset = cast("WordModel", store.registry.load(version)), store.datasets.get(request["dataset"])
    batch = store.datasets.load(dataset.id)
    progress(LOADED)
    tables = [rows_to_store(model, batch, row.n_added, row.readings)]
    del batch
    progress(ENCODED)
    replaced: list[str] = []
    if suspects := store.collections.holding(row, tables[0].select("id", "meter", "date").to_arrow()):
        old = pl.concat(map(pl.DataFrame, suspects.values()))
        kept, new = fold(model, old, tables[0])
        if len(kept) < len(old):
            tables, replaced = [kept, new], list(suspects)
    store.collections.add(row, dataset, [table.to_arrow() for table in tables], replaced, lease)
