"""The job that compares SAXO with the other representations on a labelled data set."""

from wordmeter import analysis
from wordmeter.estimator import Progress
from wordmeter.saxo import SAXO
from wordmeter.store import Store
from wordmeter.store.jobs import Lease


def evaluate(store: Store, lease: Lease, progress: Progress) -> None:
    """Run the evaluation, and keep its scores as the job's result."""
    request = lease.job.request
    batch, saxo = store.datasets.load_nameless(request["dataset"]), SAXO(**request["params"])
    evaluation = analysis.evaluate(batch, saxo=saxo, random_state=request["random_state"], progress=progress)
    store.jobs.succeed(lease, evaluation.model_dump())
