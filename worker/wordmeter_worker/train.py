"""The jobs that make a version: learning a model, and updating one."""

from typing import cast

import numpy as np

from wordmeter.estimator import Model, Progress
from wordmeter.kinds import KINDS
from wordmeter.model_file import dump_model, load_model
from wordmeter.series import Batch
from wordmeter.store import Store
from wordmeter.store.jobs import Lease
from wordmeter.words.model import WordModel

PROOF_SERIES = 50


def train(store: Store, lease: Lease, progress: Progress) -> None:
    """Learn a model from the job's data set."""
    request = lease.job.request
    batch = store.datasets.load_nameless(request["dataset"])
    model = KINDS[request["kind"]](**request["params"]).fit(batch, progress=progress)
    _register(store, lease, request["model"], model, batch)


def update(store: Store, lease: Lease, progress: Progress) -> None:
    """Fold the job's data set into the version that it pinned."""
    request = lease.job.request
    batch, base = store.datasets.load_nameless(request["dataset"]), store.registry.resolve(request["pinned"])
    model = cast("WordModel", store.registry.load(base)).updated(batch, request["forget"], progress=progress)
    model.state_["metrics"]["update"]["of_version"] = base.version
    _register(store, lease, base.model, model, batch)


def _register(store: Store, lease: Lease, name: str, model: Model, batch: Batch) -> None:
    """Prove that the stored bytes give the same answers, and register them."""
    content, proof = dump_model(model), model.accept(batch[:PROOF_SERIES])
    np.testing.assert_equal(load_model(content).answer(proof), model.answer(proof))
    store.registry.register(name, model, content, lease.job.request["dataset"], lease)
