"""The jobs that make a version: learning a model, and updating one."""

from contextlib import suppress

import numpy as np

from wordmeter.errors import InputError
from wordmeter.estimator import Model, Progress
from wordmeter.kinds import KINDS
from wordmeter.model_file import dump_model, load_model
from wordmeter.series import Batch
from wordmeter.store import Store
from wordmeter.store.database import ChangedError
from wordmeter.store.jobs import Lease
from wordmeter.store.registry import LATEST
from wordmeter.words.model import WordModel

PROOF_SERIES = 50


def train(store: Store, lease: Lease, progress: Progress) -> None:
    """Learn a model from the job's data set."""
    request = lease.job.request
    batch = store.datasets.load_nameless(request["dataset"])
    model = KINDS[request["kind"]](**request["params"]).fit(batch, progress=progress)
    _register(store, lease, request["model"], model, batch)


def update(store: Store, lease: Lease, progress: Progress) -> None:
    """Fold the job's data set into the version that it pinned. For `latest`, start again if a newer one comes first."""
    request = lease.job.request
    batch, follows = store.datasets.load_nameless(request["dataset"]), request["pinned"].endswith(f"@{LATEST}")
    while True:
        base = store.registry.resolve(request["pinned"])
        if not isinstance(old := store.registry.load(base), WordModel):
            raise InputError(f"{base.ref} is of the kind {old.kind}, which cannot be updated.")
        model = old.updated(batch, request["forget"], progress=progress)
        model.state_["metrics"]["update"]["of_version"] = base.version
        with suppress(ChangedError):
            return _register(store, lease, base.model, model, batch, base.version if follows else None)


def _register(store: Store, lease: Lease, name: str, model: Model, batch: Batch, after: int | None = None) -> None:
    """Prove that the stored bytes give the same answers, and register them."""
    content, proof = dump_model(model), model.accept(batch[:PROOF_SERIES])
    np.testing.assert_equal(load_model(content).answer(proof), model.answer(proof))
    store.registry.register(name, model, content, lease.job.request["dataset"], lease, after)
