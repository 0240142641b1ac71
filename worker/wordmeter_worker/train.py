"""The job that learns a model and registers it as a version."""

import numpy as np

from wordmeter.estimator import Model, Progress
from wordmeter.kinds import KINDS
from wordmeter.series import Batch
from wordmeter.store import Store
from wordmeter.store.jobs import Lease
from wordmeter.store.model_file import dump_model, load_model

PROOF_SERIES = 50


def train(store: Store, lease: Lease, batch: Batch, progress: Progress) -> None:
    """Learn, prove that the stored bytes give the same answers, and register them."""
    request = lease.job.request
    model = KINDS[request["kind"]](**request["params"]).fit(batch, progress=progress)
    content, proof = dump_model(model), batch[:PROOF_SERIES]
    np.testing.assert_array_equal(_answers(load_model(content), proof), _answers(model, proof))
    store.registry.register(request["model"], model, content, request["dataset"], lease)


def _answers(model: Model, batch: Batch) -> object:
    return model.predict_proba(batch) if hasattr(model, "predict_proba") else model.transform(batch)
